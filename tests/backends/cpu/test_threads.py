"""How many threads there are, and that they leave the process as they found it."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import designs
import gradbook as gb
import hardware
from chapters import run
from gradbook import base_model
from gradbook.backends.cpu import threads
from problems import blobs


def blas_threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """The cores to use, given the affinity, BLAS's threads and the cgroup's files."""
    layouts = [[tmp_path / os.path.relpath(f, "/") for f in x] for x in threads.QUOTAS]
    monkeypatch.setattr(threads, "QUOTAS", layouts)

    def cores(affinity, blas, files):
        for name, text in files.items():
            path = tmp_path / "sys/fs/cgroup" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")
        threads.quota.cache_clear()
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(affinity)))
        with threadpool_limits(blas):
            return threads.cores()

    yield cores
    threads.quota.cache_clear()


def first_version(time):
    return {"cpu/cpu.cfs_quota_us": time, "cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("affinity", "blas", "files", "expected"),
    [
        (3, 6, {}, 3),
        (8, 2, {}, 2),
        (8, 6, {"cpu.max": "max 100000"}, 6),
        (8, 6, {"cpu.max": "350000 100000"}, 3),
        (8, 6, {"cpu.max": "50000 100000"}, 1),
        (2, 6, {"cpu.max": "400000 100000"}, 2),
        (8, 6, {"cpu.max": ""}, 6),
        (8, 6, first_version("400000"), 4),
        (8, 6, first_version("-1"), 6),
    ],
)
def test_the_tightest_limit_sets_the_cores(machine, affinity, blas, files, expected):
    assert machine(affinity, blas, files) == expected


def test_a_team_runs_side_by_side_on_the_same_threads_each_time():
    meeting = threading.Barrier(3)

    def work(me):
        meeting.wait(60)
        return threading.current_thread()

    with threads.team():
        seen = [threads.together(work, 3, lambda: None) for _ in range(20)]
    assert len({thread for each in seen for thread in each}) == 3


def test_an_error_in_any_piece_is_raised(cores):
    cores(3)
    assert threads.each(divmod, range(50), [7] * 50) == [
        divmod(k, 7) for k in range(50)
    ]
    with pytest.raises(ZeroDivisionError):
        threads.each(divmod, range(50), range(-30, 20))


@pytest.mark.parametrize("name", ["chain", "convolutions"])
@pytest.mark.parametrize("rate", [0.01, 1e200])
def test_train_leaves_no_thread_and_gives_blas_back(name, rate, cores):
    cores(3)
    net, X, y = designs.made(name)
    before, diverged = threading.enumerate(), False
    with threadpool_limits(3):
        try:
            gb.train(net, X, y, gb.SGD(rate), batch_size=2 if name == "chain" else 8)
        except gb.DivergenceError:
            diverged = True
        assert blas_threads() == {3}
    assert diverged == (rate > 1) and threading.enumerate() == before


def test_of_two_calls_that_overlap_the_last_gives_blas_back():
    inside, may_end = threading.Event(), threading.Event()

    def waiting(step):
        inside.set()
        may_end.wait(60)
        return 0.1

    def train(lr):
        gb.train(gb.Network([4, 3]), *blobs(), gb.SGD(lr))

    def starting(step):
        if not inside.is_set():
            other.start()
            inside.wait(60)
        return 0.1

    other = threading.Thread(target=train, args=[waiting])
    with threadpool_limits(3):
        train(starting)
        held = blas_threads()
        may_end.set()
        other.join()
        assert (1 in held, blas_threads()) == (True, {3})


def test_after_train_another_thread_can_still_limit_blas():
    def limited():
        with threadpool_limits(5):
            return blas_threads()

    gb.train(gb.Network([4, 3]), *blobs(), gb.SGD(0.1))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(limited).result() == {5}


@pytest.mark.parametrize("name", designs.DESIGNS)
def test_threads_predict_what_one_does(name, cores, monkeypatch):
    monkeypatch.setattr(base_model, "BLOCK_ROWS", 4)
    monkeypatch.setattr("gradbook.network.BLOCK_ROWS", 4)
    (net, X, y), found, teams = designs.made(name), [], []
    together = threads.together
    monkeypatch.setattr(
        threads, "together", lambda *words: teams.append(words[1]) or together(*words)
    )
    for count in 1, 3:
        cores(count)
        found.append([net.logits(X), net.predict(X), net.objective(X, y)])
        found[-1] += [net.accuracy(X, y)] if net.classifies else []
    np.testing.assert_equal(*found)
    assert (3 in teams) == (name not in designs.OWN_CODE)


ON_TWO_THREADS = """
import multiprocessing, threading, threadpoolctl, numpy as np, gradbook as gb
from gradbook.backends.cpu import pace, threads
threads.cores, pace.Pace.choose = lambda: 2, lambda self: self.ladder[-1]
rng = np.random.default_rng(0)
X, y = rng.normal(size=(2100, 200)), rng.integers(3, size=2100)

def trained(**options):
    net = gb.Network([200, 200, 3])
    gb.train(net, X, y, gb.SGD(0.01), **options)
    return net.objective(X, y)

def in_a_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(trained).get(30)

def forking(X, y, rng):
    trained()
    print(in_a_child() == first)
    return X, y

def blas_threads():
    return [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]

def child_has_blas_threads():
    usual = blas_threads()
    with threads.team(), multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply_async(blas_threads).get(30) == usual)

def late():
    threading.main_thread().join()
    print(trained() == first)

first = trained()
"""


@pytest.mark.parametrize(
    "line",
    [
        "print(in_a_child() == first)",
        "trained(transform=forking, batch_size=2100)",
        "threading.Thread(target=late).start()",
        "child_has_blas_threads()",
    ],
    ids=["fork after train", "fork inside train", "after the main thread", "BLAS"],
)
def test_training_works_where_the_old_threads_are_gone(line):
    script = ON_TWO_THREADS + line
    result = run(sys.executable, "-Wignore", "-c", script, PYTHONPATH=hardware.LIB)
    assert set(result.stdout.split()) == {"True"}, result.stdout
