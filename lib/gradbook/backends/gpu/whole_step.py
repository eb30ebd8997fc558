"""Any model's own step, with CuPy's kernels, in a form that a graph can capture."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import cupy
import numpy as np

from gradbook.arrays import Array
from gradbook.backends.gpu import kernels
from gradbook.backends.gpu.staging import Batch
from gradbook.backends.gpu.tiling import blocks_for
from gradbook.layers.step import Step
from gradbook.optimizers.rules import Optimizer

# From a point, a batch and its Step to the objective and its gradient.
Objective: TypeAlias = Callable[[Array, Sequence[Array], Step], tuple[Array, Array]]

THREADS, DRAWS_EACH = 256, 64  # a thread's first leap costs about as much as its draws


@dataclass
class CapturedStep(Step):
    """A `Step` that never waits for the card, and finds its seed there."""

    state: Any = None  # of `rng`, as `generator_state` gives it
    faults: Any = None
    drawn: int = 0
    checks: bool = False

    def random(self, like: Array) -> Array:
        u = cupy.empty(like.shape, "float32")
        blocks = blocks_for(u.size + 1, THREADS * DRAWS_EACH)
        arguments = self.state, self.drawn, u.size, u
        kernels.uniform().compiled()((blocks,), (THREADS,), arguments)
        self.drawn += u.size
        return u

    def finds(self, bad: Array) -> bool:
        self.faults |= bad.any()
        self.checks = True
        return False


def generator_state(seed: int, number: int) -> Array:
    """The state and the increment of a step's generator, as two words each."""
    state = Step(seed, number, 0).rng.bit_generator.state["state"]
    words = [*divmod(state["state"], 2**64), *divmod(state["inc"], 2**64)]
    return np.array(words, "uint64")


class WholeStep:
    """Called with a batch, runs the plain path's own lines on it.

    Attributes:
        totals: The sum of the rows' losses so far.
        faults: Whether any layer has been given what it should have refused.
        checks: Whether any layer looks for that.
        draws: Whether any layer wants random numbers.
    """

    def __init__(
        self, objective: Objective, theta: Array, optimizer: Optimizer
    ) -> None:
        self.objective, self.theta, self.optimizer = objective, theta, optimizer
        self.totals, self.faults = cupy.zeros(1), cupy.zeros((), bool)
        self.checks = self.draws = False

    def __call__(self, batch: Batch) -> None:
        rows = len(batch.data[0])
        step = CapturedStep(0, 0, rows, state=batch.seed, faults=self.faults)

        def gradient(point: Array) -> Array:
            loss, g = self.objective(point, batch.data, step)
            self.totals += loss * rows
            return g

        # The rule reads its coefficients from the card, where they can change.
        twin = copy.copy(self.optimizer)
        vars(twin).update(steps=0, coefficients=lambda t: tuple(batch.coefficients))
        twin.step(self.theta, gradient)
        self.draws |= step.drawn > 0
        self.checks |= step.checks
