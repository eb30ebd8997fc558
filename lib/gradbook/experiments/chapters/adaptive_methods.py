"""The test problems of the chapter on adaptive methods."""

import numpy as np

import gradbook as gb
from gradbook.arrays import Array
from gradbook.checks.values import walk


def corrected(values: Array, beta: float) -> Array:
    """Row t is the mean of the first t values, with shares in proportion to β^age."""
    shares = [beta ** np.arange(t)[::-1] for t in range(1, len(values) + 1)]
    return np.array([0, *(np.average(values[: len(w)], weights=w) for w in shares)])


def corrected_means(g: Array) -> dict[str, Array]:
    """Values for a check: Adam's corrected means, with β₁ = 0.7 and β₂ = 0.9."""
    return {r"\hat{m}": corrected(g, 0.7), r"\hat{s}": corrected(g**2, 0.9)}


def ravine(kappa: float, degrees: float) -> tuple[Array, Array]:
    """The Hessian of a ravine turned by this angle, and a start that turns with it."""
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[c, -s], [s, c]])
    return turn @ np.diag([1, kappa]) @ turn.T, turn @ [-3, 1]


def steps_needed(H: Array, start: Array) -> int:
    """Adam's steps to come within 0.01 and stay, at the best of five rates."""
    paths = (walk(gb.Adam(lr), H.dot, start, 1000)[0] for lr in np.logspace(-1, 1, 5))
    return min(np.flatnonzero(np.linalg.norm(p, axis=1) > 0.01)[-1] + 1 for p in paths)
