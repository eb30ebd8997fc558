"""Stand-ins for `gb.train` and `gb.solve`, which the emulator is too slow to run.

The GPU works on a few rows, and must agree with the CPU. The CPU goes on to do the full
run, so that a chapter's claims still hold.
"""

import copy
import os
from contextlib import contextmanager
from functools import partial

import gradbook as gb
from gradbook.lab import assert_agreement

real_train, real_solve = gb.train, gb.solve

# Columns of an image that bring the solver to each of its methods.
COLUMNS = {"newton": slice(400, 404), "blocks": slice(300, 375)}


def install():
    """Put the stand-ins in place, if `GRADBOOK_SMALL` gives a number of rows."""
    if rows := int(os.environ.get("GRADBOOK_SMALL") or 0):
        gb.train, gb.solve = partial(train, rows), partial(solve, rows)


def arrays(net):
    """All that training may change in a model."""
    return [net.theta.flat, *net.state.values()]


@contextmanager
def on_the_cpu(net):
    """A copy to work on. However the work ends, the model gets what it came to."""
    twin = net.copy("cpu")
    try:
        yield twin
    finally:
        for ours, theirs in zip(arrays(net), arrays(twin), strict=True):
            ours[...] = gb.to_device(theirs, "gpu")


def train(rows, net, X, y, optimizer, **options):
    if net.device == "cpu":
        return real_train(net, X, y, optimizer, **options)
    short = options | {"epochs": 1, "batch_size": rows * 2 // 5, "validation": None}
    if options.get("sample_weight") is not None:
        short["sample_weight"] = options["sample_weight"][:rows]
    trials = [net.copy("gpu"), net.copy("cpu")]
    for trial in trials:
        real_train(trial, X[:rows], y[:rows], copy.deepcopy(optimizer), **short)
    with on_the_cpu(net) as twin:
        for on_gpu, on_cpu, start in zip(*map(arrays, [*trials, twin]), strict=True):
            assert_agreement(on_gpu, on_cpu, start)
        return real_train(twin, X, y, optimizer, **options)


def solve(rows, net, X, y, **options):
    if net.device == "cpu":
        return real_solve(net, X, y, **options)
    for method, columns in COLUMNS.items():
        few, labels = X[:rows, columns], y[:rows] % 7
        small = gb.Network([few.shape[1], 7], weight_decay=0.1)
        on_gpu, on_cpu = (
            real_solve(small.copy(d), few, labels) for d in ("gpu", "cpu")
        )
        assert_agreement(on_gpu.theta, on_cpu.theta)
        assert on_gpu.method == method
    with on_the_cpu(net) as twin:
        return real_solve(twin, X, y, **options)
