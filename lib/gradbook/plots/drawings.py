"""Pictures of data, of what a classifier makes of it, and of objectives."""

from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gradbook.arrays import Array
from gradbook.plots.style import COLORS, INK, PALE, SIGNED


def draw_points(
    ax: Axes, X: Array, y: Array, names: Iterable[str] = (), size: float = 16
) -> None:
    """Points in the plane, each class with a colour and a marker of its own."""
    labels = dict(enumerate(names))
    for k, color, marker in zip(range(int(y.max()) + 1), cycle(COLORS), cycle("o^sDv")):
        u, v = X[y == k].T
        ax.scatter(
            u, v, size, color, marker=marker, label=labels.get(k), ec="white", lw=0.4
        )


def draw_regions(ax: Axes, scores: Callable[[Array], Array]) -> None:
    """Tint the visible plane by the winning class, given a function such as
    `net.logits`. A single column of scores is the logit of class 1."""
    u, v = np.meshgrid(
        np.linspace(*ax.get_xlim(), 160), np.linspace(*ax.get_ylim(), 160)
    )
    z = scores(np.column_stack([u.ravel(), v.ravel()])).reshape(*u.shape, -1)
    if z.shape[-1] == 1:
        z = np.dstack([np.zeros_like(z), z])
    for k, color in zip(range(z.shape[-1]), cycle(COLORS)):
        lead = z[..., k] - np.delete(z, k, axis=-1).max(axis=-1)
        ax.contourf(u, v, lead, [0, np.inf], colors=[color], alpha=0.13, zorder=0)
        if lead.min() < 0 < lead.max():
            ax.contour(u, v, lead, [0], colors=[INK], linewidths=0.8, zorder=0.5)


def draw_images(
    axes: Iterable[Axes], rows: Array, titles: Iterable[str] = (), signed: bool = False
) -> None:
    """Rows of 784 numbers as pictures. Signed: blue below 0 and orange above."""
    labels, limit = dict(enumerate(titles)), float(np.quantile(abs(rows), 0.995))
    colors, low, high = (SIGNED, -limit, limit) if signed else ("gray_r", 0, 1)
    for k, (ax, row) in enumerate(zip(axes, rows, strict=True)):
        ax.imshow(
            row.reshape(28, 28), colors, vmin=low, vmax=high, interpolation="none"
        )
        ax.set_title(labels.get(k, ""), fontsize=9.5)
        ax.axis("off")


def draw_valley(ax: Axes, H: Array, us: Array, vs: Array, levels: Any) -> None:
    """A bare contour map of √(θᵀHθ) over a grid, with a star at the minimum."""
    grid = np.dstack(np.meshgrid(us, vs))
    height = np.sqrt((grid @ H * grid).sum(axis=-1))
    ax.contour(us, vs, height, levels, colors=PALE, linewidths=0.9, zorder=0)
    ax.plot(0, 0, "*", color=INK, ms=11, zorder=2.5)
    ax.axis("off")
