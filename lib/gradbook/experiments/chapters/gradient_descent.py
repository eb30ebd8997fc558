"""The test problems and diagrams of the chapter on gradient descent."""

from itertools import cycle, permutations, product
from typing import Any

import numpy as np

import gradbook as gb
from gradbook import plots
from gradbook.arrays import Array
from gradbook.checks import Indexed
from gradbook.checks.values import by_outcome, walk
from gradbook.training.shuffles import epoch_order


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
    """The second moment after many noisy steps, with h = 3 and a variance of 1."""
    m = 0.0
    for _ in range(2000):
        m = (1 - 3 * alpha) ** 2 * m + alpha**2 / B
    return m


def draw_batches() -> None:
    """Fourteen samples as they are stored, and as two epochs deal them."""
    ax = plots.canvas(1.7, xlim=(-2.8, 16.2), ylim=(-2.5, 1.1))
    orders = {"as stored": np.arange(14)}
    orders |= {f"epoch {k}": epoch_order(14, 0, k) for k in [0, 1]}
    for row, (name, order) in enumerate(orders.items()):
        ax.text(-0.8, -row, name, ha="right", va="center")
        for place, n in enumerate(order):
            color, marker = (plots.BLUE, "o") if n < 7 else (plots.ORANGE, "s")
            at = place + 0.8 * (place // 4), -row
            ax.plot(*at, marker, ms=19, mfc="white", mec=color, mew=1.5)
            ax.text(*at, n, color=color, ha="center", va="center")
    for step, centre in enumerate([1.5, 6.3, 11.1, 14.9]):
        ax.text(centre, 0.7, f"batch {step}", ha="center")


def draw_parabolas() -> None:
    """Four steps on a parabola, at each of four rates."""
    axes, grid = plots.figure(4, height=2.2, sharey=True), np.linspace(-2.2, 2.2, 60)
    cases = {0.25: "creeps", 1: "lands", 1.7: "zigzags", 2.2: "diverges"}
    arrows = {"angles": "xy", "scale_units": "xy", "scale": 1, "color": plots.ORANGE}
    for ax, (alpha, verb) in zip(axes, cases.items(), strict=True):
        [path] = walk(gb.SGD(alpha), np.copy, -1.4 if alpha < 2 else -1, 4)
        points = np.array([path, path**2 / 2])
        ax.plot(grid, grid**2 / 2, color=plots.GREY, lw=1.2)
        ax.quiver(*points[:, :-1], *np.diff(points), width=0.014, zorder=3, **arrows)
        ax.plot(*points[:, 0], "o", color=plots.INK, ms=4, zorder=4)
        ax.set(title=rf"$\alpha h = {alpha}$: {verb}", xlabel=r"$\theta$", yticks=[])
    axes[0].set_ylabel("$L$")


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


def draw_ceiling() -> None:
    """A wavy objective under the parabola of the descent lemma."""

    def wave(theta: Any) -> Any:
        return np.cos(theta) + 0.05 * theta**2  # its curvature is at most 1.1

    here, grid = 1.3, np.linspace(-1.2, 5.6, 120)
    g = 0.1 * here - np.sin(here)
    there = here - g / 1.1
    ceiling = wave(here) + g * (grid - here) + 1.1 / 2 * (grid - here) ** 2
    ax = plots.figure(height=2.6)
    ax.plot(grid, wave(grid), label="objective $L$")
    ax.plot(grid, ceiling, "--", label="ceiling")
    ax.plot([there] * 2, [ceiling.min(), wave(there)], "o:", c=plots.INK, lw=1, ms=5)
    ax.plot(here, wave(here), "o", color=plots.INK, ms=5)
    ax.text(here + 0.06, wave(here) + 0.1, "we are here")
    ax.text(there + 0.05, ceiling.min() + 0.17, "promised", ha="center")
    ax.text(there - 0.08, wave(there) - 0.15, "delivered", ha="right")
    ax.set_xticks([here, there], [r"$\theta$", r"$\theta - g / h_{\max}$"])
    ax.set(ylim=(-0.8, 1.7), yticks=[])
    ax.legend(loc="lower left")


def draw_variances(
    sizes: Array, measured: dict[bool, list[float]], sigma2: float, full: float, N: int
) -> None:
    """Variances with and without replacement, and the squared gradient `full`."""
    ax, B = plots.figure(height=2.9), np.geomspace(1, sizes[-1], 300)
    for replace, name, fraction, marker, style, color in [
        (True, "with", 1, "o", "-", plots.BLUE),
        (False, "without", (N - B) / (N - 1), "^", "--", plots.ORANGE),
    ]:
        ax.loglog(B, sigma2 / B * fraction, style, c=color, lw=1.2)
        label = f"{name} replacement"
        ax.loglog(sizes, measured[replace], marker, c=color, ms=5, label=label)
    ax.axhline(full, color=plots.GREY, ls=":", lw=1)
    ax.text(sizes[-1], 1.3 * full, r"$\Vert \nabla L \Vert^2$", ha="right")
    ax.set(xlabel="batch size $B$", ylabel="variance of $g$")
    ax.legend(loc="lower left")


def draw_floors(
    gaps: dict[tuple[float, float], list[float]], floors: dict[float, float]
) -> None:
    """The height above the minimum for each rate and decay, and the noise floors."""
    ax = plots.figure(height=2.9)
    for ((alpha, decay), gap), style in zip(gaps.items(), cycle(["-", "--", "-."])):
        rate = f"{alpha} / (1 + {decay} t)" if decay else alpha
        # A logarithmic axis cannot reach the end of a run that overflows.
        shown = np.where(np.less(gap, 1e100), gap, np.nan)
        ax.semilogy(shown, style, lw=1.5, label=rf"$\alpha_t = {rate}$")
    for floor in floors.values():
        ax.axhline(floor, color=plots.INK, ls=":", lw=1)
    ax.set(xlabel="step", ylabel="mean of $L - L^*$")
    ax.legend()
