"""Rates that change with the step number t, which counts from 0. Pass one as `lr`."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from gradbook.support import inputs, overrides

Rate: TypeAlias = float | Callable[[int], float]

NIL = 1e-38  # a rate that has decayed this far is as good as 0


def rate_at(lr: Rate, t: int) -> float:
    """The value at step t of a rate that may be constant."""
    return lr(t) if callable(lr) else lr


def is_plain(lr: object) -> bool:
    """Whether a rate is known to depend on t alone, and to do nothing else."""
    if not callable(lr):
        return True
    return not overrides.of(lr) and all(map(is_plain, vars(lr).values()))


def stays_zero(lr: Rate, t: int) -> bool:
    """Whether the rate is 0 at step t, and at ever more distant steps after it."""
    with suppress(LookupError, StopIteration):  # a list of rates has an end
        for gap in sorted({int(1.05**k) - 1 for k in range(300)}):
            if rate_at(lr, t + gap) > NIL:
                return False
    return True


@dataclass
class Cosine:
    """Half a cosine, from `peak` at step 0 down to `floor` at `steps`, then flat.

    `steps` counts batches, not epochs. `train` refuses to go on at a floor of 0.
    """

    peak: float
    steps: int
    floor: float = 0.0

    def __call__(self, t: int) -> float:
        angle = math.pi * min(t / self.steps, 1)
        return self.floor + (self.peak - self.floor) * (1 + math.cos(angle)) / 2

    def __post_init__(self) -> None:
        self.peak = inputs.non_negative(self.peak, "peak")
        self.steps = inputs.whole_number(self.steps, "steps", 1)
        self.floor = inputs.non_negative(self.floor, "floor")
        if self.floor > self.peak:
            raise ValueError(f"floor ({self.floor}) is above peak ({self.peak})")


@dataclass
class Staircase:
    """Begin at `start`, and multiply by `factor` after each `every` steps."""

    start: float
    every: int
    factor: float = 0.1

    def __call__(self, t: int) -> float:
        return self.start * self.factor ** (t // self.every)

    def __post_init__(self) -> None:
        self.start = inputs.non_negative(self.start, "start")
        self.every = inputs.whole_number(self.every, "every", 1)
        self.factor = inputs.non_negative(self.factor, "factor")
        if self.factor > 1:
            raise ValueError(f"factor must be at most 1, not {self.factor}")


@dataclass
class Warmup:
    """Rise in a line for `steps` steps, and then follow the rate `then` from its 0."""

    then: Rate
    steps: int

    def __call__(self, t: int) -> float:
        if t < self.steps:
            return rate_at(self.then, 0) * (t + 1) / self.steps
        return rate_at(self.then, t - self.steps)

    def __post_init__(self) -> None:
        if not callable(self.then):
            self.then = inputs.non_negative(self.then, "then")
        self.steps = inputs.whole_number(self.steps, "steps", 0)


SCHEDULES: dict[str, type] = {k.__name__: k for k in (Cosine, Staircase, Warmup)}
