"""Random inputs with two decimals, so that a failing case can be worked by hand."""

from typing import Any

import numpy as np

from gradbook.arrays import Array


def numbers(rng: np.random.Generator, *shape: int, limit: float = 2) -> Array:
    """An array of numbers between −limit and limit, none of them near 0."""
    return rng.choice([-1, 1], shape) * rng.uniform(0.05 * limit, limit, shape).round(2)


def number(rng: np.random.Generator, low: float, high: float) -> float:
    """One number between low and high."""
    return round(rng.uniform(low, high), 2)


def distribution(rng: np.random.Generator, *shape: int) -> Array:
    """Positive probabilities that add up to 1 along the last axis."""
    *rows, K = shape
    shares = rng.dirichlet(np.ones(K), tuple(rows))
    return (rng.multinomial(100 - K, shares) + 1) / 100


def like(drawn: Any, value: Any) -> Any:
    """The value, in the type of a drawn argument. A number fills an array or list."""
    if isinstance(drawn, np.ndarray):
        if np.isscalar(value):
            return np.full_like(drawn, value)
        return np.array(value, drawn.dtype)
    if isinstance(drawn, list) and np.isscalar(value):
        return [like(item, value) for item in drawn]
    return float(value) if isinstance(drawn, float) else value
