"""Networks and data drawn at random."""

import math
from collections.abc import Iterator

import numpy as np

from gradbook.arrays import Array


def networks(
    seed: int, count: int, depths: range, widest: int, largest_batch: int
) -> Iterator[tuple[list[int], int]]:
    """Networks with so many hidden layers, and batches, that nobody has tuned for."""
    rng = np.random.default_rng(seed)

    def between(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    for _ in range(count):
        hidden = [between(16, widest) for _ in range(depths[rng.integers(len(depths))])]
        sizes = [between(16, 2 * widest), *hidden, between(2, 100)]
        yield sizes, between(32, largest_batch)


def clusters(rows: int, features: int, classes: int) -> tuple[Array, Array]:
    """Classes that overlap, so that the gradient neither stays large nor vanishes."""
    normal, y = np.random.default_rng(0).standard_normal, np.arange(rows) % classes
    centres = normal((classes, features), "float32") * (12 / features) ** 0.5
    return centres[y] + normal((rows, features), "float32"), y
