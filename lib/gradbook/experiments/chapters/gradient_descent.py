"""The test problems and diagrams of the chapter on gradient descent."""

from itertools import permutations, product
from typing import Any

import numpy as np

import gradbook as gb
from gradbook import plots
from gradbook.arrays import Array
from gradbook.checks import Indexed
from gradbook.checks.values import by_outcome, walk


def late_factor(H: Array, alpha: float) -> float:
    """How much two late steps in a bowl shrink the distance, for each step."""
    [path] = walk(gb.SGD(alpha), H.dot, [1, -2, 3], 60)
    return np.sqrt(np.linalg.norm(path[-1]) / np.linalg.norm(path[-3]))


def every_batch(B: int, replace: bool) -> dict[str, Any]:
    """Values for a check: the library's gradient on every batch from five samples."""
    net = gb.Network([2, 3, 2], "tanh", weight_decay=0.1, dtype="float64")
    X, y = np.random.default_rng(0).normal(size=(5, 2)), np.array([0, 1, 1, 0, 1])

    def gradient(*rows: int) -> Array:
        return net.loss_and_gradient(X[list(rows)], y[list(rows)])[1].flat

    G, whole = [gradient(n) for n in range(5)], gradient(*range(5))
    epsilon = [G_n - whole for G_n in G]
    batches = [*(product(range(5), repeat=B) if replace else permutations(range(5), B))]
    return {
        "outcome": range(len(batches)),
        "g": by_outcome([gradient(*rows) for rows in batches]),
        "n_i": Indexed(lambda outcome, i: batches[outcome][i]),
        "n_j": Indexed(lambda outcome, j: batches[outcome][j]),
        "c": np.mean([epsilon[rows[0]] @ epsilon[rows[-1]] for rows in batches]),
        r"\sigma^2": np.var(G, axis=0).sum(),
        r"\nabla L": whole,
        r"\varepsilon": epsilon,
        **{"G": G, "N": 5, "B": B, "n": range(5), "m": range(5)},
        **{"i": range(B), "j": range(B)},
    }


def settled(alpha: float, B: int) -> float:
    """The mean square after many noisy steps, with h = 2 and a variance of 1."""
    m = 0.0
    for _ in range(2000):
        m = (1 - 2 * alpha) ** 2 * m + alpha**2 / B
    return m


def draw_best_rate() -> None:
    """Descent in a valley with curvatures 1 and 10, and each direction's factor."""
    left, right = plots.figure(2, height=2.9, width_ratios=[1.25, 1])
    turn = np.array([[np.cos(0.35), -np.sin(0.35)], [np.sin(0.35), np.cos(0.35)]])
    valley = turn @ np.diag([1, 10]) @ turn.T
    plane = np.stack(np.meshgrid(np.linspace(-5, 3, 70), np.linspace(-2.8, 2.4, 70)))
    height = np.einsum("iab,ij,jab->ab", plane, valley, plane) / 2
    left.contour(*plane, height, [0.3, 1.5, 4, 8, 14], colors=plots.PALE, linewidths=1)
    [path] = walk(gb.SGD(2 / 11), valley.dot, turn @ [-4, 1], 14)
    left.plot(*path.T, "o-", color=plots.INK, lw=1, ms=3)
    for axis, name, color in [
        (2 * turn[:, 0], "flat", plots.BLUE),
        (1.5 * turn[:, 1], "sharp", plots.ORANGE),
    ]:
        left.arrow(0, 0, *axis, width=0.03, head_width=0.16, color=color, zorder=3)
        left.text(*(1.1 * axis + [0, 0.25]), name, color=color, ha="center")
    left.set(aspect="equal", xlabel=r"$\theta_0$", ylabel=r"$\theta_1$")
    rates = np.linspace(0, 0.22, 221)
    right.plot(rates, abs(1 - rates))
    right.plot(rates, abs(1 - 10 * rates), "--")
    right.axhline(1, color=plots.GREY, ls=":", lw=1)
    right.plot(2 / 11, 9 / 11, "o", color=plots.INK)
    right.text(0.187, 0.69, "best")
    right.text(0.09, 0.79, "flat, $h = 1$", color=plots.BLUE, ha="center")
    right.text(0.135, 0.18, "sharp, $h = 10$", color=plots.ORANGE)
    right.set(xlabel=r"rate $\alpha$", ylabel=r"size of $1 - \alpha h$", ylim=(0, 1.2))
