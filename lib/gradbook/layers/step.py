"""What a layer may know of the training step that it is part of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gradbook.arrays import Array, array_module

MASKS, TRANSFORM = 1, 2  # streams of random numbers, apart from the shuffles'


def generator(seed: int, *key: int) -> np.random.Generator:
    """Random numbers that depend on the seed and the key, and on nothing else."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


@dataclass
class Step:
    """One training step. A layer that draws and sums through it works on many ranks.

    Attributes:
        number: The count of steps before this one.
        rows: The size of the whole batch.
        places: Which of its rows this rank has, or None if there is only one rank.
        add_up: A function that returns the sum of an array over the ranks.
        stand_ins: For some of the library's layers, a faster class to be used.
    """

    seed: int
    number: int
    rows: int
    places: Array | None = None
    add_up: Callable[[Array], Array] = lambda array: array
    stand_ins: Mapping[type, type] = field(default_factory=dict)

    @cached_property
    def rng(self) -> np.random.Generator:
        """A generator fixed by the seed and the step, and the same on every rank."""
        return generator(self.seed, MASKS, self.number)

    @property
    def share(self) -> float:
        """This rank's fraction of the batch."""
        return 1 if self.places is None else len(self.places) / self.rows

    def finds(self, bad: Array) -> bool:
        """Whether any entry is marked. A graph cannot wait to know, and tells later."""
        return bool(bad.any())

    def random(self, like: Array) -> Array:
        """A uniform number in [0, 1) for each entry of a batch, on the same device."""
        if self.places is None:
            u = self.rng.random(like.size, "float32")
        else:  # the numbers that these rows would get in one process
            shape = self.rows, like.size // len(self.places)
            u = self.rng.random(shape, "float32")[self.places]
        return array_module(like).asarray(u.reshape(like.shape))
