"""Diagrams: arrows, and networks with circles for units and arrows for weights."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from gradbook.arrays import Array
from gradbook.plots.style import GREY, INK, ORANGE

Unit: TypeAlias = tuple[int, int]  # (l, i): unit i of layer l
Link: TypeAlias = tuple[int, int, int]  # (l, i, j): W[l][i, j], from unit j to unit i

RADIUS = 0.36


def draw_arrow(
    ax: Axes, tail: Any, tip: Any, color: str, gap: float = 0, **look: Any
) -> None:
    """An arrow that stops `gap` points short at each end. `look` goes to its patch."""
    usual = {"arrowstyle": "-|>", "lw": 1.8, "shrinkA": gap, "shrinkB": gap}
    ax.annotate("", tip, tail, arrowprops=usual | {"color": color} | look)


def draw_network(
    ax: Axes,
    sizes: Sequence[int],
    units: Mapping[Unit, str] | None = None,
    links: Mapping[Link, str] | None = None,
    titles: Sequence[str] = (),
    backward: bool = False,
    gap: float = 2.4,
) -> dict[Unit, Array]:
    """Draw layers from left to right, and return the centre of every unit.

    Args:
        units: Text for the unit ``(l, i)``.
        links: Arrows to pick out, each with its text, which may be empty. The key
            ``(l, i, j)`` means the weight ``W[l][i, j]``.
        titles: A caption under each layer.
        backward: Point the picked arrows from right to left.
        gap: The distance between layers; units of one layer are 1 apart.
    """
    units, links = units or {}, links or {}
    centres = {
        (l, i): np.array([l * gap, (width - 1) / 2 - i])
        for l, width in enumerate(sizes)
        for i in range(width)
    }
    for l in range(len(sizes) - 1):
        for i, j in product(range(sizes[l + 1]), range(sizes[l])):
            start, end, text = centres[l, j], centres[l + 1, i], links.get((l, i, j))
            if backward and text is not None:
                start, end = end, start
            _draw_link(ax, start, end, text)
    for unit, (x, y) in centres.items():
        ax.add_patch(Circle((x, y), RADIUS, fc="white", ec=INK, lw=1.2, zorder=3))
        ax.text(x, y, units.get(unit, ""), ha="center", va="center", size=11, zorder=4)
    top = max(sizes) / 2
    for l, title in enumerate(titles):
        ax.text(l * gap, -top - 0.05, title, ha="center", va="top")
    ax.set_xlim(-0.8, (len(sizes) - 1) * gap + 0.8)
    ax.set_ylim(-top - (0.6 if titles else 0), top)
    ax.set_aspect("equal")
    ax.axis("off")
    return centres


def _draw_link(ax: Axes, start: Array, end: Array, text: str | None) -> None:
    inset = RADIUS * (end - start) / np.linalg.norm(end - start)
    color, width, depth = (GREY, 0.7, 1) if text is None else (ORANGE, 1.8, 2)
    arrow = FancyArrowPatch(
        tuple(start + inset), tuple(end - inset), arrowstyle="-|>", mutation_scale=10
    )
    arrow.set(color=color, linewidth=width, zorder=depth)
    ax.add_patch(arrow)
    if text:
        x, y = start + 0.36 * (end - start)  # off centre, where arrows cross
        box = {"fc": "white", "ec": "none", "pad": 1}
        ax.text(x, y, text, color=color, ha="center", va="center", bbox=box, zorder=5)
