"""Notice a run that has gone wrong: it has blown up, or its schedule has run out."""

import math
from bisect import bisect
from collections.abc import Callable
from typing import NamedTuple

from gradbook.arrays import Array, array_module
from gradbook.base_model import BaseModel
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import NIL, is_plain, stays_zero
from gradbook.support import overrides

BLOW_UP = 1e6  # a loss that has grown by this factor is not coming back
LARGE = 1e3  # a weight of this size may mean that the last step blew up


class DivergenceError(ArithmeticError):
    """The loss or the weights blew up, which nearly always means too high a rate."""


class ScheduleError(ValueError):
    """The rate has fallen to 0 for good, and there is training still to do."""


class Objectives(NamedTuple):
    """On the call's data. Each takes a pass over it, so is asked for only on cause."""

    now: Callable[[], float]
    limit: Callable[[], float]  # beyond which the run has diverged


def largest(net: BaseModel, optimizer: Optimizer) -> Array:
    """The largest parameter's size or, if any state overflowed, NaN.

    It stays on the model's device, so that a GPU is not waited for.
    """
    theta, xp = net.theta.flat, array_module(net.theta.flat)
    size = xp.maximum(theta.max(), -theta.min())
    for array in (*optimizer.state_for(theta), *net.state.values()):
        size = xp.where(xp.isfinite(array).all(), size, math.nan)
    return size


def is_calm(loss: float, largest: float) -> bool:
    """Whether an epoch needs no closer look."""
    return loss <= BLOW_UP and largest <= LARGE


def check_epoch(
    net: BaseModel,
    optimizer: Optimizer,
    steps: int,
    objectives: Objectives,
    loss: float,
    largest: float,
) -> None:
    """Raise if the epoch just taken, of this many steps, should not stand."""
    trouble = "" if math.isfinite(loss + largest) else _overflow(net, loss)
    if not trouble and largest > LARGE:  # the last step is in no batch's loss
        loss = max(objectives.now(), loss)
    if not (trouble or loss <= BLOW_UP or loss <= objectives.limit()):
        trouble = f"the loss rose to {loss:.3g}"
    if trouble:
        lr = optimizer.rate(optimizer.steps - 1)
        raise DivergenceError(
            f"training diverged in epoch {optimizer.epochs + 1}: {trouble}. Either the "
            f"learning rate (lr={lr:g}) is too high, so try a tenth of it, or the "
            "inputs and targets need scaling to about 1."
        )
    # A user's function may count its calls, so it is asked about the future only once
    # it has given us cause. One step at 0 gives none: a cycle may touch 0 and rise.
    end, t = optimizer.zero_since, optimizer.steps
    suspect = callable(optimizer.lr) and 0 < end <= min(_too_early(t, steps), t - 2)
    if suspect and stays_zero(optimizer.rate, t):
        raise run_out(int(end), t, steps)


def early_end(optimizer: Optimizer, epochs: int, steps: int) -> int | None:
    """Where one of the library's schedules reaches 0, if too soon for these epochs."""
    lr = optimizer.lr
    if not (epochs and callable(lr) and is_plain(lr)):
        return None
    t = _too_early(optimizer.steps + epochs * steps, steps)
    if (
        lr(t) > NIL
        or lr(0) <= NIL
        or overrides.of(optimizer) & {"rate", "coefficients"}
    ):
        return None
    return bisect(range(t), False, key=lambda step: lr(step) <= NIL)


def run_out(end: int, last: int, steps: int) -> ScheduleError:
    """The error for a rate that is 0 from step `end`, in a run of `last` steps."""
    return ScheduleError(
        f"the schedule has run out: the rate is 0 from step {end} on, but the run goes "
        f"on to step {last}. A schedule counts steps, of which an epoch has {steps}, "
        "over all calls of train. Lengthen it, set optimizer.lr, or make a new "
        "optimizer."
    )


def _too_early(last: int, steps: int) -> int:
    """An end by this step wastes a whole epoch, or half the run. Less is rounding."""
    return max(last - steps, last // 2)


def _overflow(net: BaseModel, loss: float) -> str:
    isfinite, arrays = array_module(net.theta.flat).isfinite, net.arrays().values()
    if math.isfinite(loss) and all(isfinite(array).all() for array in arrays):
        return f"the optimizer's state overflowed {net.dtype}"
    return "the numbers overflowed"
