"""The counts and drawings of the chapter on kernels and graphs."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from gradbook import plots
from gradbook.arrays import Array
from gradbook.experiments import costs
from gradbook.experiments.costs import Operation
from gradbook.losses import softmax
from gradbook.network import Network
from gradbook.optimizers.rules import SGD


def tree(values: Any, combine: Callable[[Array, Array], Array] = np.add) -> list[Array]:
    """The threads' values before each round of a tree reduction, and after the last."""
    rounds = [np.asarray(values)]
    while len(rounds[-1]) > 1:
        rounds.append(combine(*np.split(rounds[-1], 2)))
    return rounds


def tile_reads(M: int, N: int, K: int, H: int, W: int, D: int) -> int:
    """How many entries a product fetches, if a block fetches each once in a round."""
    fetches = set()
    for i, j, k in product(range(M), range(N), range(K)):
        block_and_round = i // H, j // W, k // D
        fetches |= {(block_and_round, "A", i, k), (block_and_round, "B", k, j)}
    return len(fetches)


def banded_layer() -> dict[str, Any]:
    """A small softmax regression's arrays, cut into bands and tiles two wide."""
    rng, net = np.random.default_rng(0), Network([6, 4], dtype="float64")
    A, y = rng.normal(size=(5, 6)), rng.integers(4, size=5)
    Z, gradient = net.logits(A), net.loss_and_gradient(A, y)[1].weights[0]

    def tiles(W: Array) -> Array:
        return W.reshape(2, 2, 3, 2).swapaxes(1, 2)

    def bands(M: Array) -> list[Array]:
        return np.hsplit(M, M.shape[1] // 2)

    delta = softmax(Z) - np.eye(4)[y]
    cut = {"Z": bands(Z), "A": bands(A), "Delta": bands(delta), "B": len(A)}
    return cut | {"W": tiles(net.weights[0]), "gradient": tiles(gradient)}


def draw_launches() -> None:
    """What the host must launch for a step: eager, fused, and in a graph."""
    eager = costs.eager_step([784, 256, 10], SGD(0.1), 64)
    fused = costs.fused_step([784, 256, 10], SGD(0.1), 64)

    def hues(step: Sequence[Operation]) -> list[str]:
        return [plots.ORANGE if op.name == "product" else plots.BLUE for op in step]

    ax = plots.canvas(2.5, xlim=(-0.2, 35), ylim=(-0.3, 2.6))
    outline = {"ec": plots.INK, "lw": 0.8}
    for row, step in [(2, eager), (1, fused)]:
        ax.barh(row, 0.8, 0.42, range(len(step)), color=hues(step), **outline)
    lefts = np.ravel(0.2 + 2.16 * np.arange(16)[:, None] + 0.2 * np.arange(10))
    ax.barh(0, 0.2, 0.3, lefts, color=hues(fused) * 16)
    ax.barh(0, 34.8, 0.42, 0, fill=False, **outline)
    counted = f"{len(eager)} operations, each at least one launch"
    ax.text(0, 2.32, f"one step, eager: {counted}")
    ax.text(0, 1.32, f"one step, fused: {len(fused)} launches")
    ax.text(0, 0.32, "16 steps in a graph: 1 launch")


def draw_threads() -> None:
    """Three blocks of eight threads, over twenty entries."""
    ax = plots.canvas(1.8, xlim=(-3.8, 25), ylim=(-0.3, 1.7))
    for i in range(24):
        b, t = divmod(i, 8)
        x, color = i + 0.6 * b, plots.COLORS[b] if i < 20 else plots.GREY
        ax.text(x, 1, t, ha="center", va="center", bbox={"fc": "white", "ec": color})
        if i < 20:
            ax.plot([x, i + 0.6], [1, 0], color=color, lw=1, zorder=0)
            box = {"fc": plots.PALE, "lw": 0}
            ax.text(i + 0.6, 0, i, ha="center", va="center", size=8, bbox=box)
    for b, color in enumerate(plots.COLORS[:3]):
        ax.text(8.6 * b + 3.5, 1.4, f"block $b = {b}$", ha="center", color=color)
    ax.text(-1, 1, "thread $t$", ha="right", va="center")
    ax.text(-1, 0, "entry $i$", ha="right", va="center")


def draw_update_bytes(counts: dict[str, tuple[int, int, int]]) -> None:
    """For each optimizer: its launches, and its bytes when eager and when fused."""
    launches, apart, together = np.transpose(list(counts.values()))
    ax, places = plots.figure(height=2.7), np.arange(len(counts))
    bars = ax.bar(places - 0.2, apart, 0.38, label="eager")
    ax.bar_label(bars, [f"{m} launches" for m in launches], size=9)
    bars = ax.bar(places + 0.2, together, 0.38, label="fused", hatch="//", ec="w")
    ax.bar_label(bars, ["1"] * len(counts), size=9)
    ax.set_xticks(places, counts)
    ax.set(ylabel="bytes for each parameter", ylim=(0, 1.12 * apart.max()))
    ax.legend(loc="upper left")


def draw_tree() -> None:
    """Eight threads add eight numbers."""
    ax = plots.canvas(2.7, xlim=(-0.5, 8.3), ylim=(-3.5, 0.8))
    for r, row in enumerate(tree([3, 1, 4, 1, 5, 9, 2, 6])):
        for t, value in enumerate(row):
            box = {"boxstyle": "circle", "fc": "white", "ec": plots.BLUE}
            ax.text(t, -r, value, ha="center", va="center", bbox=box)
            if r:
                ax.plot([t, t], [1 - r, -r], color=plots.BLUE, lw=1.2)
                ax.plot([t + len(row), t], [1 - r, -r], color=plots.ORANGE, lw=1.2)
        ax.plot([-0.4, 7.4], [-r - 0.3] * 2, ":", color=plots.GREY, lw=1)
        ax.text(7.5, -r - 0.3, "barrier", va="center", color=plots.GREY, size=9)
    for t in range(8):
        ax.text(t, 0.45, f"$t = {t}$", ha="center", size=9)


def draw_tiles() -> None:
    """One tile of a product, and the pieces of the factors that it needs."""
    ax = plots.canvas(3.7, aspect="equal", xlim=(-1.5, 19.5), ylim=(-1.4, 15.2))

    def box(left: int, bottom: int, width: int, height: int, **look: Any) -> None:
        ax.bar(left, height, width, bottom, align="edge", **look)

    box(0, 0, 8, 6, fc="white", ec=plots.GREY)
    box(9, 0, 9, 6, fc="white", ec=plots.GREY)
    box(9, 7, 9, 8, fc="white", ec=plots.GREY)
    box(12, 2, 3, 2, fc=plots.GREEN)
    for r in range(4):
        look = {"alpha": 1, "hatch": "//"} if r == 1 else {"alpha": 0.35}
        box(2 * r, 2, 2, 2, fc=plots.BLUE, ec="white", **look)
        box(12, 13 - 2 * r, 3, 2, fc=plots.ORANGE, ec="white", **look)
    words = [(1, 5, "$A$"), (10, 14, "$B$"), (10, 5, "$C$"), (3.0, 1.3, "$D$")]
    words += [(15.7, 12, "$D$"), (15.7, 3, "$H$"), (13.5, 1.3, "$W$"), (-0.8, 3, "$M$")]
    words += [(4, -0.8, "$K$"), (18.8, 11, "$K$"), (13.5, -0.8, "$N$")]
    for x, height, word in words:
        ax.text(x, height, word, ha="center", va="center")
