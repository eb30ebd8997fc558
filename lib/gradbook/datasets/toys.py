"""Points in the plane that no straight line separates."""

import numpy as np

from gradbook.arrays import Array
from gradbook.support import inputs


def xor() -> tuple[Array, Array]:
    """The corners of the unit square, labelled 1 where the two coordinates differ."""
    return np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def spirals(
    per_class: int = 100, classes: int = 3, noise: float = 0.2, seed: int = 0
) -> tuple[Array, Array]:
    """Arms that wind out from the origin to radius 1, each a class of its own.

    `noise` is the standard deviation of each point's angle, in radians.
    """
    inputs.whole_number(per_class, "per_class", 1)
    y = np.repeat(np.arange(inputs.whole_number(classes, "classes", 1)), per_class)
    radius = np.tile(np.linspace(0.05, 1, per_class), classes)
    jitter = np.random.default_rng(seed).normal(0, noise, len(y))
    angle = 2 * np.pi * y / classes + 4 * radius + jitter
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), y
