"""One epoch: its order, the plain way to run it, and the choice of a faster way."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from gradbook.activations import ACTIVATIONS
from gradbook.arrays import Array, array_module
from gradbook.backends.cpu import compiled, replay
from gradbook.backends.cpu.recording import Recording
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import is_plain
from gradbook.training import eligibility
from gradbook.training.batches import Batches

AfterSteps: TypeAlias = Callable[[int], object]
Runner: TypeAlias = Callable[[Array, AfterSteps], Array]

STEPS_AT_ONCE = 64  # between two chances for the progress bar, and for Ctrl-C
WORTH_RECORDING = 12  # steps in an epoch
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
    plain = partial(run_epoch, batches, optimizer, batch_size)
    # Judged by one epoch, so that a run rounds alike however it is split into calls.
    pays = len(data[0]) >= WORTH_RECORDING * batch_size
    if net.device == "gpu":
        pays &= net.is_chain and batch_size * len(net.theta.flat) <= MOST_FUSED_WORK
    if not eligibility.take_tuned_path(batches, optimizer, tuned, pays):
        return plain
    table = eligibility.coefficients_ahead(net, optimizer)
    if net.device == "gpu" and isinstance(net, Network):
        from gradbook.backends.gpu.fused import Chain, FusedStep
        from gradbook.backends.gpu.graphs import CapturedEpoch

        activation, loss = ACTIVATIONS[net.activation], net.loss_function()
        chain = Chain(net.theta, activation, loss, net.weight_decay)
        return CapturedEpoch(FusedStep(chain, data, optimizer, batch_size), table)
    step = Recording(net.objective_at, net.theta, data, optimizer, batch_size)
    take_steps = compiled.compiler(step) if tuned == "numba" else replay.replayer(step)
    return partial(recorded_epoch, step, take_steps, table, plain)


def recorded_epoch(
    step: Recording,
    take_steps: Callable[[Array, Array], float],
    table: Callable[[int], Array],
    plain: Runner,
    order: Array,
    after_steps: AfterSteps,
) -> Array:
    optimizer, size = step.optimizer, len(step.batch[0])
    whole = len(order) - len(order) % size
    # A user's function may look at the weights, or write to them, before each step.
    rows = size * (STEPS_AT_ONCE if is_plain(optimizer.lr) else 1)
    total = np.zeros(())
    for start in range(0, whole, rows):
        batches = order[:whole][start : start + rows].reshape(-1, size)
        coefficients = table(len(batches))
        if step.point is not step.theta:
            step.point[...] = optimizer.probe(step.theta, *step.state)
        total += size * take_steps(batches, coefficients)
        optimizer.steps += len(batches)
        after_steps(len(batches))
    if short := len(order) - whole:
        total += short * plain(order[whole:], after_steps)
    return total / len(order)
