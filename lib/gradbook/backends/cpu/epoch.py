"""An epoch of compiled steps, a few milliseconds of them at a time."""

from collections.abc import Callable, Sequence
from functools import cache
from threading import Event
from time import perf_counter

import numpy as np

from gradbook.arrays import Array
from gradbook.backends.cpu import threads
from gradbook.backends.cpu.chain import CompiledStep
from gradbook.backends.rule import Chain
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import is_plain

# Work is counted in multiplications, of which a core does about 10¹¹ a second.
WORK_AT_ONCE = 10**9  # between two chances for the progress bar, and for Ctrl-C
MOST_STEPS = 256  # at once, so that their losses can be added up in float32
WORTH_A_THREAD = 4 * 10**5  # in each step
STALLED = 0.25  # of the time, if a thread sleeps so long waiting for another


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
        self.threads = max(1, min(threads.cores(), work // WORTH_A_THREAD))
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
        pieces = np.split(batches, range(self.at_once, len(batches), self.at_once))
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
        count = threads.courtesy.allows(self.threads)
        programs, called_off = self.programs(B, count), Event()
        programs[0].counts[...] = 0
        start = perf_counter()
        slept = threads.together(
            lambda me: programs[me].run(steps, called_off), count, called_off.set
        )
        if count > 1:
            stalled = max(slept) > STALLED * (perf_counter() - start) + 1e-3
            threads.courtesy.note(count, stalled)
