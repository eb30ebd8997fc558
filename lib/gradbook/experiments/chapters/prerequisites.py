"""The diagrams of the prerequisites."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gradbook import plots
from gradbook.arrays import Array


def draw_steepest(L: Callable[[Any], Any], theta: Array, gradient: Array) -> None:
    """The gradient on a map of L, and the slope of L in every direction from θ."""
    left, right = plots.figure(2, height=2.9, width_ratios=[1.25, 1])
    grid = np.meshgrid(np.linspace(-1.5, 4, 90), np.linspace(-1.2, 2.5, 90))
    left.contour(*grid, L(grid), [1.2, 3.7, 11.5, 17], colors=plots.PALE, linewidths=1)
    left.contour(*grid, L(grid), [7], colors=plots.GREY, linewidths=1.4)
    unit = gradient / np.linalg.norm(gradient)
    style = {"width": 0.035, "head_width": 0.17, "length_includes_head": True}
    left.arrow(*theta, *unit, color=plots.ORANGE, zorder=3, **style)
    left.arrow(*theta, *-unit, color=plots.BLUE, zorder=3, **style)
    label = {"size": 11, "bbox": {"fc": "white", "ec": "none", "pad": 1}}
    left.text(2.6, 1.95, r"$\nabla L$", c=plots.ORANGE, **label)
    left.text(1.2, -0.15, r"$-\nabla L$", c=plots.BLUE, **label)
    left.plot(*theta, "o", 0, 0, "*", c=plots.INK, ms=7, zorder=4)
    left.text(0, -0.12, "minimum", ha="center", va="top", size=9)
    left.set(xlabel=r"$\theta_0$", ylabel=r"$\theta_1$", aspect="equal")
    degrees = np.arange(0, 361, 5)
    bearings = np.arctan2(unit[1], unit[0]) + np.radians(degrees)
    around = theta[:, None] + 1e-6 * np.array([np.cos(bearings), np.sin(bearings)])
    slopes = (L(around) - L(theta)) / 1e-6
    right.axhline(0, c=plots.PALE, lw=1)
    right.plot(degrees, slopes, c=plots.GREY)
    right.plot([0, 360], slopes[[0, -1]], "^", c=plots.ORANGE, ms=8)
    right.plot(180, slopes[36], "v", c=plots.BLUE, ms=8)
    right.set_xlabel(r"angle $\phi$ from the gradient, in degrees")
    right.set(ylabel="slope of $L$", xticks=[0, 90, 180, 270, 360])


def draw_jacobians() -> None:
    """The paths from one input to one output, as a row times a column."""
    left, right = plots.figure(2, height=2.6, width_ratios=[1, 1.3])
    sizes = [4, 3, 2]
    units = {(l, i): f"${'xuy'[l]}_{i}$" for l in range(3) for i in range(sizes[l])}
    paths = [(0, k, 1) for k in range(3)] + [(1, 0, k) for k in range(3)]
    plots.draw_network(left, sizes, units, dict.fromkeys(paths, ""), gap=2)
    for arrow in left.patches[12:15]:  # the arrows into y_0
        arrow.set_color(plots.BLUE)
    for top, bottom, start, (rows, columns), picked, color in [
        ("y", "x", 0, (2, 4), [(0, 1)], plots.GREEN),
        ("y", "u", 5.4, (2, 3), [(0, k) for k in range(3)], plots.BLUE),
        ("u", "x", 9.1, (3, 4), [(k, 1) for k in range(3)], plots.ORANGE),
    ]:
        for i, j in np.ndindex(rows, columns):
            fill = color if (i, j) in picked else "white"
            right.bar(start + j + 0.5, 1, 1, rows / 2 - i - 1, fc=fill, ec=plots.GREY)
        middle = start + columns / 2
        right.text(middle, 2, rf"$\partial {top} / \partial {bottom}$", ha="center")
        right.text(middle, -2.5, f"{rows} × {columns}", ha="center")
    right.text(4.7, 0, "=", ha="center", va="center", size=13)
    right.set(xlim=(-0.2, 13.3), ylim=(-3, 3), aspect="equal")
    right.axis("off")
