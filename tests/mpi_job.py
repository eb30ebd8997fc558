"""What each rank runs in test_parallel.py: `python mpi_job.py JOB ARGUMENT`."""

import os
import pickle
import runpy
import signal
import sys
import time
from itertools import count, product
from pathlib import Path

import numpy as np

import designs
import gradbook as gb
from gradbook.backends import ranks

N = 43
rng = np.random.default_rng(0)
X, LABELS, TARGETS = (
    rng.normal(size=(N, 4)),
    rng.integers(3, size=N),
    rng.random((N, 3)),
)
WEIGHTS = rng.uniform(0.1, 5, N) * (np.arange(N) >= 7)  # one shard counts for nothing
CUTS = {1: [], 2: [0], 3: [7, 7], 5: [7, 8, 30, N]}  # all but one have an empty shard

# Batches of 10 leave 3 rows over, and batches of 3 leave 1: too few for every rank.
CASES = {
    "SGD": (lambda: gb.SGD(0.1), {}),
    "small batches": (lambda: gb.Momentum(0.02), {"batch_size": 3}),
    "one batch": (lambda: gb.RMSProp(0.01), {"batch_size": 100}),
    "in order": (lambda: gb.AdaGrad(0.1), {"shuffle": False}),
    "weighted": (lambda: gb.Nesterov(0.05), {"sample_weight": WEIGHTS}),
    "regression": (lambda: gb.Adam(gb.Warmup(0.02, 4)), {"y": TARGETS}),
    "tuned": (lambda: gb.Nesterov(gb.Cosine(0.1, 9)), {"tuned": True, "batch_size": 8}),
    "tuned, weighted": (gb.AdamW, {"tuned": True, "sample_weight": WEIGHTS}),
    "Muon": (lambda: gb.Muon(0.02), {}),
    "sharded": (lambda: gb.Nesterov(0.05), {"sharded": True}),
    "sharded, weighted": (gb.AdamW, {"sharded": True, "sample_weight": WEIGHTS}),
}
GPU_CASES = ["weighted", "sharded, weighted"]


class Watched(gb.Network):
    """Notes the first feature of the rows whose gradient it is asked for."""

    def objective_at(self, theta, X, *rest):
        self.seen.append(np.array(gb.to_host(X))[:, 0].tolist())
        return super().objective_at(theta, X, *rest)


def run_case(name, comm=None, device="cpu"):
    """With no `comm`, this is the plain run in one process that all must match."""
    make_optimizer, changes = CASES[name]
    call = {"X": X, "y": LABELS, "epochs": 2, "batch_size": 10, "seed": 3} | changes
    call["validation"] = X[:9], call["y"][:9]
    loss = "squared_error" if call["y"] is TARGETS else "cross_entropy"
    net = (gb.Network if call.get("tuned") else Watched)(
        [4, 5, 3], "tanh", loss, weight_decay=0.03, dtype="float64", device=device
    )
    net.seen = []
    if comm is None:
        call |= {"tuned": False, "sharded": False}
    for key in {"X", "y", "sample_weight"} & set(call):
        if call.get("sharded"):
            call[key] = np.split(call[key], CUTS[comm.size])[comm.rank]
        call[key] = gb.to_device(call[key], device)
    history = gb.train(net, optimizer=make_optimizer(), comm=comm, **call)
    theta = gb.to_host(net.theta.flat)
    return {"theta": theta, "history": vars(history), "seen": net.seen}


def jitter(X, y, rng):
    """Like mixup, it mixes the rows of the whole batch."""
    return X + 0.1 * rng.permutation(X) * (X.dtype.kind == "f"), y


def run_design(name, sharded, comm=None):
    """Batches of 7 leave 2 rows over, so some ranks have no part in the last."""
    net, X, y = designs.made(name)
    call = {"X": X, "y": y, "sample_weight": WEIGHTS[-len(X) :]}
    if sharded and comm:
        call = {k: np.split(a, CUTS[comm.size])[comm.rank] for k, a in call.items()}
        call["sharded"] = True
    call |= {"epochs": 2, "batch_size": 7, "transform": None if sharded else jitter}
    optimizer = gb.Nesterov(0.05).using(gb.Clip(1.0))
    history = gb.train(net, optimizer=optimizer, comm=comm, **call)
    return np.hstack([history.loss, designs.contents(net)])


def plain_call(comm, **changes):
    call = {"net": gb.Network([4, 3]), "X": X, "y": LABELS, "batch_size": 10}
    return call | {"optimizer": gb.SGD(lambda t: 0.1), "comm": comm} | changes


def advanced(**counts):
    optimizer = gb.SGD(0.1)
    vars(optimizer).update(counts)
    return optimizer


DIFFERENCES = {
    "the network": lambda: {"net": gb.Network([4, 3], seed=1)},
    "the optimizer": lambda: {"optimizer": gb.SGD(0.2)},
    "the steps taken": lambda: {"optimizer": advanced(epochs=1)},
    "the data": lambda: {"X": X[1:], "y": LABELS[1:]},
    "transform": lambda: {"transform": jitter},
    "epochs": lambda: {"epochs": 2},
    "batch_size": lambda: {"batch_size": 9},
    "seed": lambda: {"seed": 1},
    "shuffle": lambda: {"shuffle": False},
    "tuned": lambda: {"tuned": True},
    "sharded": lambda: {"sharded": True},
    "sample_weight": lambda: {"sample_weight": WEIGHTS},
    "the weights after an epoch": lambda: {"optimizer": gb.SGD(lambda t: 0.2)},
}


def caught(call):
    """The error that the call raises, and whether it left the weights alone."""
    before = call["net"].theta.flat.copy()
    try:
        gb.train(**call)
    except (ValueError, gb.DivergenceError) as error:
        return error, np.array_equal(call["net"].theta.flat, before)
    return None, False


def everything(comm, folder):
    """The errors come first, to show that the ranks are still in step after them."""
    seen, last = {}, comm.rank == comm.size - 1
    for name, change in DIFFERENCES.items() if comm.size == 3 else []:
        seen[name, "differs"] = caught(plain_call(comm, **(change() if last else {})))
    rows = np.split(np.arange(N), CUTS[comm.size])[comm.rank]
    for lr in (1e3, 1e30):
        net, optimizer = gb.Network([4, 3], loss="squared_error"), gb.SGD(lr)
        call = plain_call(comm, net=net, optimizer=optimizer, sharded=True)
        seen[lr] = caught(call | {"X": X[rows], "y": TARGETS[rows]})
    seen |= {name: run_case(name, comm) for name in CASES}
    for name, sharded in product(designs.DESIGNS, [False, True]):
        seen[name, sharded] = run_design(name, sharded, comm)
    seen["in two teams"] = run_case("SGD", comm.Split(comm.rank % 2))
    Path(folder, str(comm.rank)).write_bytes(pickle.dumps(seen))


def on_the_gpu(comm, folder):
    runpy.run_path(str(Path(folder, "example.py")))
    seen = {name: run_case(name, comm, "gpu") for name in GPU_CASES}
    Path(folder, str(comm.rank)).write_bytes(pickle.dumps(seen))


def fail(comm, how):
    """Rank 1 goes wrong, while rank 0 trains twice."""
    call = plain_call(comm)
    if comm.rank == 1:
        match how:
            case "bad data":
                call["X"] = np.where(X > 1, np.nan, X)
            case "bad weights":
                call |= {"sharded": True, "sample_weight": WEIGHTS[1:]}
            case "schedule":
                call["optimizer"] = gb.SGD(lambda t: [0.1, 0.1, 0.1][t])
            case "exception":
                raise OSError("the disk is full")
            case "exit":
                sys.exit("there is no data here")
            case "one call short":
                gb.train(**call)
                return
    elif how == "bad weights":
        call |= {"sharded": True, "sample_weight": WEIGHTS}
    try:
        gb.train(**call)
        gb.train(**call)
    except Exception:  # swallowing an error must not leave the others waiting
        time.sleep(600)


def dawdle(comm, _):
    """Rank 2 is in no team and leaves at once. Rank 1 is late, and leaves next."""
    team = comm.Split(comm.rank // 2)
    if comm.rank < 2:
        time.sleep(comm.rank * 3 * ranks.PATIENCE)
        gb.train(**plain_call(team))
    if comm.rank == 0:
        time.sleep(ranks.PATIENCE)
        print("finished")


def killed(comm, script):
    """Run a script, and kill rank 1 as it adds up for the 25th time."""
    add_up, calls = ranks.Team.add_up, count(1)

    def add_up_or_die(team, message):
        if next(calls) == 25 and comm.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        add_up(team, message)

    ranks.Team.add_up = add_up_or_die
    runpy.run_path(script)


if __name__ == "__main__":
    from mpi4py import MPI

    globals()[sys.argv[1]](MPI.COMM_WORLD, sys.argv[2])
