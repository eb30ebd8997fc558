"""Ranks that differ anywhere are refused. Run as a script, this file is the job."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradbook as gb
from gradbook import launching
from gradbook.training import parallel

N = 1000


class Tempered(gb.Network):
    """Has a setting of its own, and state that a tuned path would freeze."""

    temperature = 1.0

    def objective_at(self, theta, X, *rest):
        self._calls = getattr(self, "_calls", 0) + 1
        return super().objective_at(theta, X / self.temperature / self._calls, *rest)


def new_call(kind=gb.Network):
    rng = np.random.default_rng(0)
    call = {"net": kind([4, 3], dtype="float64"), "optimizer": gb.Momentum(0.1)}
    call |= {"X": rng.normal(size=(N, 4)), "y": rng.integers(3, size=N)}
    return call | {"sample_weight": np.ones(N), "batch_size": 80}


def decaying(net):
    def schedule(t):
        net.weight_decay = 0.1
        return 0.1

    return schedule


# What all ranks run, what rank 1 alone runs next, and what they must be told.
CASES = {
    "every fourth row": ("", "X[1::4] += 1", "the data"),
    "one bit": ("", "X[777, 3] = np.nextafter(X[777, 3], 9)", "the data"),
    "two rows swapped": ("", "X[[1, 2]] = X[[2, 1]]", "the data"),
    "a label": ("", "y[501] = (y[501] + 1) % 3", "the data"),
    "a sample weight": ("", "sample_weight[-1] = 2", "the data"),
    "a bias": ("", "net.biases[0][2] = 1e-9", "the network"),
    "weight decay": ("", "net.weight_decay = 1e-9", "the network"),
    "a subclass": ("", "net.__class__ = Tempered", "the network"),
    "its setting": (
        "net.__class__ = Tempered; net.temperature = 1.0",
        "net.temperature = 2.0",
        "the network",
    ),
    "its array": ("net.scale = np.ones(4)", "net.scale[1] = 2", "the network"),
    "a patch": ("", "optimizer.update = lambda *_: None", "the code"),
    "momentum": ("", "optimizer.momentum = 0.8", "the optimizer"),
    "state": ("", "optimizer.state['velocity'] = np.ones(15)", "optimizer's state"),
    "a schedule's end": ("", "optimizer.lr = gb.Cosine(0.1, 2)", "the schedule"),
    "a callback": (
        "optimizer.lr = lambda t: 0.1",
        "optimizer.lr = decaying(net)",
        "the settings after an epoch",
    ),
    "a schedule's later part": (
        "optimizer.lr = gb.Staircase(0.1, 100)",
        "optimizer.lr.factor = 0.5",
        "the optimizer",
    ),
    "all run out": ("optimizer.lr = gb.Cosine(0.1, 2)", "", "run out"),
    "all run out later": ("optimizer.lr = lambda t: 0.1 * (t < 2)", "", "run out"),
}


def job(comm, folder):
    seen = {}
    for name, (by_all, by_one, _) in CASES.items():
        call = new_call()
        exec(by_all + "\n" + by_one * comm.rank, globals(), call)
        try:
            gb.train(**call, comm=comm)
        except ValueError as error:
            seen[name] = [str(error), call["optimizer"].steps]
    try:
        gb.train(**new_call(Tempered), comm=comm.Split(comm.rank), tuned=True)
    except ValueError as error:
        seen["demanded"] = str(error)
    call = new_call(Tempered)
    call["X"] = call["X"].copy("CF"[comm.rank])  # the same numbers, stored differently
    gb.train(**call, comm=comm)
    seen["subclass"] = call["net"].theta.flat.tolist()
    Path(folder, str(comm.rank)).write_text(json.dumps(seen), "utf-8")


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    if not launching.mpiexec():
        pytest.skip("needs the program mpiexec")
    folder = tmp_path_factory.mktemp("ranks")
    launching.launch(2, __file__, folder, timeout=120, OPENBLAS_NUM_THREADS="1")
    return [json.loads((folder / rank).read_text("utf-8")) for rank in "01"]


@pytest.mark.parametrize("name", CASES)
def test_every_rank_is_told_and_no_step_stands(ranks, name):
    for seen in ranks:
        message, steps = seen[name]
        assert CASES[name][2] in message and steps == 0


def test_ranks_run_a_subclass_as_one_plain_process_does(ranks):
    call = new_call(Tempered)
    gb.train(**call, tuned=False)
    for seen in ranks:
        assert_allclose(seen["subclass"], call["net"].theta.flat, atol=1e-12)
        assert "code of your own: Tempered.objective_at" in seen["demanded"]


@pytest.mark.parametrize("order", "CF")
def test_every_entry_of_every_block_counts(order, monkeypatch):
    monkeypatch.setattr(parallel, "CHECKSUM_BYTES", 50)
    X = np.zeros((11, 3), order=order)
    team = SimpleNamespace(sharded=False)
    batches = parallel.SharedBatches(gb.Network([3, 2]), [X], team=team)
    found = set()
    for index in np.ndindex(X.shape):
        X[index] = 1
        found.add(str(parallel.describe_job(batches, gb.SGD(0.1))))
    assert len(found) == X.size


if __name__ == "__main__":
    from mpi4py import MPI

    job(MPI.COMM_WORLD, sys.argv[1])
