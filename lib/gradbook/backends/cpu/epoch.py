"""An epoch of compiled steps, a few milliseconds of them at a time."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from threading import Event
from time import perf_counter

import numpy as np

from gradbook.arrays import Array
from gradbook.backends.cpu import threads
from gradbook.backends.cpu.chain import CompiledStep
from gradbook.backends.cpu.pace import Pace
from gradbook.backends.rule import Chain
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import is_plain

# Work is counted in multiplications, of which a core does about 10¹¹ a second.
WORK_AT_ONCE = 10**9  # between two chances for the progress bar, and for Ctrl-C
MOST_STEPS = 256  # at once, so that their losses can be added up in float32
WORTH_A_THREAD = 5 * 10**5  # in each step. With less, it is not even tried


@lru_cache(64)
def _pace(most: int, *job: object) -> Pace:
    """What one call of `train` has learned serves the next."""
    return Pace(most)


class CompiledEpoch:
    """Given an order of the rows, takes the steps and returns their mean loss."""

    def __init__(
        self,
        model: Chain,
        data: Sequence[Array],
        optimizer: Optimizer,
        B: int,
        table: Callable[[int], Array],
    ) -> None:
        self.optimizer, self.B, self.table = optimizer, B, table
        sizes, parameters = model.theta.sizes, len(model.theta.flat)
        work = (2 * B + 30) * parameters + 50 * B * sum(sizes)
        most = max(1, min(threads.cores(), work // WORTH_A_THREAD))
        self.pace = _pace(most, work, model.theta.flat.dtype, len(data[0]))
        # A user's function may look at the weights, or write to them, before each step.
        self.at_once = min(WORK_AT_ONCE // work + 1, MOST_STEPS)
        if not is_plain(optimizer.lr):
            self.at_once = 1
        self.step = CompiledStep(model, data, optimizer, B, self.at_once)
        self.programs = cache(self.step.programs)

    def __call__(self, order: Array, after_steps: Callable[[int], object]) -> Array:
        optimizer, step, total = self.optimizer, self.step, 0.0
        whole, short = np.split(order, [len(order) - len(order) % self.B])
        batches = whole.reshape(-1, self.B)
        pieces = np.array_split(batches, -(-len(batches) // self.at_once))
        for piece in pieces + [short[None]] * bool(len(short)):
            (steps, B), table = piece.shape, self.table(len(piece))
            step.order[:steps, :B], step.table[:steps, : table.shape[1]] = piece, table
            is_stale = piece is pieces[0] or not is_plain(optimizer.lr)
            if is_stale and step.point is not step.model.theta:
                theta = step.model.theta.flat
                step.point.flat[...] = optimizer.probe(
                    theta, *optimizer.state_for(theta)
                )
            self._take(steps, B)
            total += B * step.take_loss()
            optimizer.steps += steps
            after_steps(steps)
        return np.array(total / len(order))

    def _take(self, steps: int, B: int) -> None:
        count = self.pace.choose() if B == self.B else self.pace.best
        programs, called_off = self.programs(B, count), Event()
        programs[0].counts[...] = 0
        start = perf_counter()
        threads.together(
            lambda me: programs[me].run(steps, called_off), count, called_off.set
        )
        if B == self.B:
            self.pace.note(count, steps, perf_counter() - start)
