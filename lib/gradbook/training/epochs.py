"""One epoch: its order, the plain way to run it, and the choice of a faster way."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from gradbook.activations import ACTIVATIONS
from gradbook.arrays import Array, array_module
from gradbook.backends import cpu
from gradbook.backends.rule import Chain
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.training import eligibility, split
from gradbook.training.batches import Batches

AfterSteps: TypeAlias = Callable[[int], object]
Runner: TypeAlias = Callable[[Array, AfterSteps], Array]

WORTH_TUNING = 12  # steps in an epoch
MOST_FUSED_WORK = 10**9  # rows times parameters; well past it, cuBLAS is faster


def epoch_order(N: int, seed: int, epoch: int) -> Array:
    """A shuffle of 0..N−1 that depends on the seed and the epoch, and nothing else."""
    stream = np.random.SeedSequence(seed, spawn_key=(epoch,))
    return np.random.default_rng(stream).permutation(N)


def run_epoch(
    batches: Batches,
    optimizer: Optimizer,
    batch_size: int,
    order: Array,
    after_steps: AfterSteps,
) -> Array:
    """Take one step for each batch of `order`, and return the mean loss."""
    net, order = batches.net, batches.placed(order)
    total = array_module(net.theta.flat).zeros(())

    def batch_gradient(rows: Array, point: Array) -> Array:
        loss, gradient = batches.objective_at(point, rows, optimizer.steps)
        total[...] += loss * len(rows)  # a short batch counts for less
        return gradient

    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        optimizer.step(net.theta.flat, partial(batch_gradient, rows))
        after_steps(1)
    return total / len(order)


def choose_runner(
    batches: Batches, optimizer: Optimizer, batch_size: int, tuned: bool | str | None
) -> Runner:
    """`run_epoch`, or an equal that is faster."""
    net, data = batches.net, batches.data
    if tuned not in (None, False, True, "numba"):
        raise ValueError(f"tuned must be True, False, None or 'numba', not {tuned!r}")
    if tuned == "numba" and net.device == "gpu":
        raise ValueError("tuned='numba' is for the CPU; on the GPU, use tuned=True")
    if tuned and (tuned == "numba" or net.device == "gpu") and not net.is_chain:
        raise ValueError(
            f"on the {net.device.upper()}, tuned={tuned!r} needs a plain Network, not "
            f"a {type(net).__name__}. Leave tuned out."
        )
    if tuned == "numba" and not cpu.can_compile():
        raise ImportError("tuned='numba' needs pip install 'numba>=0.61'")
    # Judged by one epoch, so that a run rounds alike however it is split into calls.
    pays = len(data[0]) >= WORTH_TUNING * batch_size
    if net.device == "gpu":
        pays &= batch_size * len(net.theta.flat) <= MOST_FUSED_WORK
    is_tuned = eligibility.take_tuned_path(batches, optimizer, tuned, pays)
    is_tuned &= net.is_chain and (net.device == "gpu" or cpu.can_compile())
    if not (is_tuned and isinstance(net, Network)):
        return _by_formulas(batches, optimizer, batch_size, tuned is not False)
    table = eligibility.coefficients_ahead(net, optimizer)
    activation, loss = ACTIVATIONS[net.activation], net.loss_function()
    chain = Chain(net.theta, activation, loss, net.weight_decay)
    if net.device == "gpu":
        from gradbook.backends.gpu.fused import FusedStep
        from gradbook.backends.gpu.graphs import CapturedEpoch

        return CapturedEpoch(FusedStep(chain, data, optimizer, batch_size), table)
    from gradbook.backends.cpu.epoch import CompiledEpoch

    return CompiledEpoch(chain, data, optimizer, int(batch_size), table)


def _by_formulas(
    batches: Batches, optimizer: Optimizer, B: int, may_split: bool
) -> Runner:
    """`run_epoch`, with large steps of the library's own code split among the cores."""
    net = batches.net
    if may_split and net.device == "cpu" and (parts := split.parts_for(batches, B)) > 1:
        design = net, batches.data, batches.seed, batches.transform
        batches = split.SplitBatches(*design, parts=parts)
    return partial(run_epoch, batches, optimizer, B)
