"""Real MPI jobs on this machine. Starting one is dear, so most hold many cases."""

import os
import pickle
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradbook as gb
import hardware
import mpi_job
from designs import DESIGNS
from gradbook import launching
from gradbook.backends.ranks import fair_share
from mpi_job import CASES, CUTS, DIFFERENCES, GPU_CASES, LABELS, X, run_case

MANUAL = (Path(__file__).parents[2] / "docs/many-machines.md").read_text("utf-8")
TOGETHER, CUT, SHARDED, CHOOSE_GPU = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
OVERRAN = "TIMED OUT|time limit"  # as MPICH and Open MPI say it
any_size = pytest.mark.parametrize("size", CUTS)


def launch(size, *arguments, timeout=120, **variables):
    if not launching.mpiexec():
        pytest.skip("needs the program mpiexec")
    # With more ranks than cores, one that waits should sleep and not spin.
    variables |= {"MPIR_CVAR_ENABLE_HEAVY_YIELD": 1, "OPENBLAS_NUM_THREADS": 1}
    variables = {name: str(value) for name, value in variables.items()}
    return launching.launch(size, *arguments, timeout=timeout, **variables)


def reports(job, size, folder, **options):
    launch(size, mpi_job.__file__, job, folder, **options)
    return [pickle.loads((folder / str(rank)).read_bytes()) for rank in range(size)]


@pytest.fixture(scope="module")
def seen_by(tmp_path_factory):
    """What each rank of a job of this size saw."""
    return cache(lambda n: reports("everything", n, tmp_path_factory.mktemp("ranks")))


def assert_like_one_process(runs, case):
    alone = run_case(case)
    for run in runs:
        assert_allclose(run["theta"], alone["theta"], rtol=0, atol=1e-12)
        for name, values in alone["history"].items():
            assert_allclose(run["history"][name], values, rtol=1e-12)


@any_size
@pytest.mark.parametrize("case", CASES)
def test_every_rank_ends_where_one_process_does(seen_by, size, case):
    runs = [rank[case] for rank in seen_by(size)]
    assert_like_one_process(runs, case)
    for run in runs:
        assert_array_equal(run["theta"], runs[0]["theta"])


@any_size
@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize("name", DESIGNS)
def test_so_does_any_model_with_its_masks_and_statistics(seen_by, size, name, sharded):
    alone = mpi_job.run_design(name, sharded)
    for rank in seen_by(size):
        assert_allclose(rank[name, sharded], alone, rtol=0, atol=1e-11)


@any_size
def test_a_job_can_hold_two_teams(seen_by, size):
    assert_like_one_process([rank["in two teams"] for rank in seen_by(size)], "SGD")


@any_size
def test_a_rank_works_on_its_share_of_each_batch_alone(seen_by, size):
    batches, shards = run_case("SGD")["seen"], np.split(X[:, 0], CUTS[size])
    for r, rank in enumerate(seen_by(size)):
        dealt = [batch[r::size] for batch in batches]
        held = [[x for x in batch if x in shards[r]] for batch in batches]
        assert rank["SGD"]["seen"] == [share for share in dealt if share]
        assert rank["sharded"]["seen"] == [share for share in held if share]


@pytest.mark.parametrize("name", DIFFERENCES)
def test_ranks_that_disagree_are_all_told_how(seen_by, name):
    for rank in seen_by(3):
        error, untouched = rank[name, "differs"]
        assert isinstance(error, ValueError) and untouched
        told = re.match(r"rank 2 differs from rank 0 in: (.*?)\.", str(error))
        assert name in told[1].split(", ")


@any_size
@pytest.mark.parametrize(("lr", "words"), [(1e3, "rose to"), (1e30, "overflowed")])
def test_every_rank_sees_divergence_and_undoes_the_epoch(seen_by, size, lr, words):
    for rank in seen_by(size):
        error, untouched = rank[lr]
        assert isinstance(error, gb.DivergenceError) and untouched
        assert words in str(error)


@pytest.mark.parametrize(
    ("how", "cause", "verdict"),
    [
        ("bad data", "is NaN", "failed"),
        ("bad weights", "this rank has 43 rows", "failed"),
        ("schedule", "list index out of range", "failed"),
        ("exception", "the disk is full", "failed"),
        ("exit", "there is no data here", "exited"),
        ("one call short", "waited for it in train", "exited"),
    ],
)
def test_one_rank_going_wrong_ends_the_job_with_its_message(how, cause, verdict):
    with pytest.raises(ChildProcessError, match="ended with status") as failure:
        launch(2, mpi_job.__file__, "fail", how)
    output = str(failure.value)
    assert cause in output and f"Rank 1 {verdict}" in output
    assert not re.search(OVERRAN, output)


def test_a_late_rank_is_waited_for_and_one_that_has_finished_may_leave():
    assert launch(3, mpi_job.__file__, "dawdle", "") == "finished\n"


def test_a_job_that_overruns_is_ended():
    with pytest.raises(ChildProcessError, match=OVERRAN):
        launch(2, "-c", "import time; time.sleep(600)", timeout=1)


def test_an_overrun_is_a_failure_even_with_status_0():
    with pytest.raises(ChildProcessError, match="status 0"):
        launch(1, "-c", "print('APPLICATION TIMED OUT')")


def test_the_first_example_learns():
    assert float(launch(2, "-m", "mpi4py", "-c", TOGETHER)) > 0.7


def test_a_killed_job_resumes_on_other_ranks_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(CUT, {})
    Path("sharded.py").write_text(SHARDED, "utf-8")
    with pytest.raises(ChildProcessError) as failure:
        launch(2, mpi_job.__file__, "killed", "sharded.py")
    assert not re.search(OVERRAN, str(failure.value))
    assert gb.load("run.safetensors")[1].epochs == 2
    assert re.findall(r"epoch (\d)", launch(3, "sharded.py")) == ["3", "4"]

    data, alone = gb.datasets.fashion_sample(), gb.Network([784, 32, 10], "tanh")
    optimizer = gb.Nesterov(gb.Warmup(0.05, steps=10))
    gb.train(alone, data.X_train, data.y_train, optimizer, epochs=4, batch_size=1000)
    resumed, _ = gb.load("run.safetensors")
    assert_allclose(resumed.theta.flat, alone.theta.flat, atol=1e-5)


def test_ranks_with_gpu_arrays_end_where_one_process_does(cupy, tmp_path):
    (tmp_path / "example.py").write_text(CHOOSE_GPU, "utf-8")
    seen = reports("on_the_gpu", 3, tmp_path, timeout=400, **hardware.gpu_environment())
    for case in GPU_CASES:
        assert_like_one_process([rank[case] for rank in seen], case)


def test_a_rank_keeps_its_share_of_blas_threads():
    script = """if True:
        import gradbook as gb
        from mpi4py import MPI
        from threadpoolctl import threadpool_info, threadpool_limits

        def rate(step):
            print(max(pool["num_threads"] for pool in threadpool_info()))
            return 0.1

        gb.backends.ranks.allowed_cores = lambda: {0, 1, 2}
        with threadpool_limits(3):
            gb.train(gb.Network([1, 2]), [[1]], [0], gb.SGD(rate), comm=MPI.COMM_WORLD)
    """
    assert launch(1, "-c", script).split()[-1] == "3"


def test_options_that_do_not_fit_are_refused():
    script = """if True:
        from mpi4py import MPI
        from mpi_job import gb, plain_call
        for change in [
            {"comm": "world"},
            {"comm": MPI.COMM_NULL},
            {"tuned": "numba"},
            {"X": [], "y": [], "sharded": True},
        ]:
            try:
                gb.train(**plain_call(MPI.COMM_WORLD) | change)
            except (TypeError, ValueError) as error:
                print(error)
    """
    told = launch(1, "-c", script, PYTHONPATH=hardware.TESTS).splitlines()
    causes = 2 * ["must be a communicator"] + ["cannot be used", "number of rows"]
    assert all(cause in line for cause, line in zip(causes, told, strict=True))
    with pytest.raises(ValueError, match="needs comm"):
        gb.train(gb.Network([4, 3]), X, LABELS, gb.SGD(0.1), sharded=True)


def test_with_no_mpi_the_remedy_is_named(monkeypatch):
    monkeypatch.setattr(launching, "find_spec", lambda name: None)
    with pytest.raises(FileNotFoundError, match="pip install mpi4py"):
        launching.launch(2, "script.py")


def test_a_launcher_whose_ranks_stay_apart_is_passed_over(tmp_path, monkeypatch):
    own = launching.mpiexec() or pytest.skip("needs the program mpiexec")
    foreign = tmp_path / "mpiexec"
    foreign.write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    foreign.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert str(foreign) in launching.launchers()
    monkeypatch.setattr(launching, "launchers", lambda: [str(foreign), own])
    assert launching.mpiexec() == own
    monkeypatch.setattr(launching, "launchers", lambda: [str(foreign)])
    with pytest.raises(FileNotFoundError, match="ranks are apart"):
        launching.launch(2, "script.py")


def test_ranks_that_another_mpi_started_do_not_each_train_alone():
    pytest.importorskip("mpi4py")
    script = """if True:
        import os
        from mpi4py import MPI
        from mpi_job import gb, plain_call
        os.environ["OMPI_COMM_WORLD_SIZE"] = "2"
        gb.train(**plain_call(MPI.COMM_WORLD))
    """
    job = subprocess.run(
        [sys.executable, "-c", script], cwd=hardware.TESTS, capture_output=True
    )
    assert job.returncode and b"2 ranks were started, but each is alone" in job.stderr


@pytest.mark.parametrize(
    ("cores", "threads"),
    [
        (2 * [range(8)], [4, 4]),  # however many more the machine has
        (3 * [range(9)], [3, 3, 3]),
        ([range(4), range(4, 6)], [4, 2]),  # bound by the launcher
        ([range(4), range(4), range(4, 8)], [2, 2, 4]),  # bound to sockets
        (5 * [range(2)], 5 * [1]),
    ],
)
def test_threads_are_shared_out_by_the_cores_that_the_job_may_use(cores, threads):
    cores = list(map(set, cores))
    assert [fair_share(cores, rank) for rank in range(len(cores))] == threads
