"""One epoch: the plain way to run it, and the choice of a faster way."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from gradbook.arrays import Array, array_module
from gradbook.backends import cpu
from gradbook.optimizers.rules import Optimizer
from gradbook.training import eligibility
from gradbook.training.batches import Batches
from gradbook.training.split import SplitBatches

AfterSteps: TypeAlias = Callable[[int], object]
Runner: TypeAlias = Callable[[Array, AfterSteps], Array]

WORTH_TUNING = 12  # steps in an epoch
WORTH_A_COMPILED_RULE = 10**5  # parameters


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
    batches: Batches, optimizer: Optimizer, B: int, tuned: bool | str | None
) -> Runner:
    """`run_epoch`, or an equal that is faster."""
    net, data = batches.net, batches.data
    if tuned not in (None, False, True, "numba"):
        raise ValueError(f"tuned must be True, False, None or 'numba', not {tuned!r}")
    if tuned == "numba" and net.device == "gpu":
        raise ValueError("tuned='numba' is for the CPU; on the GPU, use tuned=True")
    if tuned == "numba" and not net.is_chain:
        raise ValueError(
            f"tuned='numba' needs a plain Network, not a {type(net).__name__}. Leave "
            "tuned out."
        )
    if tuned == "numba" and not cpu.has_numba():
        raise ImportError("tuned='numba' needs pip install 'numba>=0.61'")
    # Judged by one epoch, so that a run rounds alike however it is split into calls.
    pays = len(data[0]) >= WORTH_TUNING * B
    is_tuned = eligibility.take_tuned_path(batches, optimizer, tuned, pays)
    if is_tuned and net.device == "gpu":
        from gradbook.training.gpu_epochs import tuned_runner  # it imports CuPy

        return tuned_runner(batches, optimizer, B)
    chain = eligibility.chain(net, optimizer) if is_tuned else None
    if chain and chain.theta.sizes[-1] <= cpu.MOST_OUTPUTS and cpu.can_compile():
        from gradbook.backends.cpu.epoch import CompiledEpoch  # it imports llvmlite

        table = eligibility.coefficients_ahead(net, optimizer)
        return CompiledEpoch(chain, data, optimizer, B, table)
    return _by_formulas(batches, optimizer, B, tuned is False)


def _by_formulas(
    batches: Batches, optimizer: Optimizer, B: int, as_written: bool
) -> Runner:
    """`run_epoch`, with a large step of the library's own code made faster on a CPU."""
    net = batches.net
    if net.device == "gpu":
        return partial(run_epoch, batches, optimizer, B)
    design = net, batches.data, batches.seed, batches.transform
    batches = SplitBatches(*design, as_written or not net.is_ours())
    run = partial(run_epoch, batches, optimizer, B)
    is_long = not as_written and len(net.theta.flat) >= WORTH_A_COMPILED_RULE
    if is_long and eligibility.is_entrywise(net, optimizer) and cpu.can_compile():
        from gradbook.backends.cpu.stand_ins import updating  # it imports llvmlite

        return updating(optimizer, net.dtype)(run)
    return run
