"""Messages between ranks, acted out and timed, and the chapter's diagrams."""

from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib.axes import Axes

from gradbook import plots
from gradbook.arrays import Array
from gradbook.experiments.ring import ring_rounds


def clock(rounds: Iterable[Iterable[Array]], tau: float, c: float) -> float:
    """The time of some rounds of messages. Each lasts as long as its longest."""
    return sum(max(tau + c * len(message) for message in sent) for sent in rounds)


def ring_clock(R: int, M: int, tau: float, c: float) -> float:
    """Act out the ring, and time the messages that it sends."""
    return clock(ring_rounds(np.ones((R, M))), tau, c)


def step_clock(R: int, B: int, u: float, q: float, M: int, **link: float) -> float:
    """Act out a step: the largest share, the ring, and the update."""
    busiest = max(len(range(r, B, R)) for r in range(R))
    return q * busiest + ring_clock(R, M, **link) + u


def doubling_rounds(vectors: Array) -> Iterator[Array]:
    """Like `ring_rounds`, but pairs of ranks swap all that they have."""
    ranks = np.arange(len(vectors))
    for t in range(len(vectors).bit_length() - 1):
        yield vectors.copy()
        vectors += vectors[ranks ^ 2**t]


def draw_shared_batch() -> None:
    """Twelve samples' gradients end to end, and the same sum in three shares."""
    pulls = np.random.default_rng(4).normal([0.9, 0], [0.25, 0.3], size=(12, 2))
    pulls[:, 1] += np.repeat([1.1, 0.25, -0.45], [3, 5, 4])
    corners = np.vstack([[0, 0], pulls.cumsum(axis=0)])
    left, right = axes = plots.figure(2, height=2.3)
    shares = [(0, 3, (-1.3, 0)), (3, 8, (-1, 0.4)), (8, 12, (1, 0.4))]
    for r, (first, last, shift) in enumerate(shares):
        for n in range(first, last):
            plots.draw_arrow(left, corners[n], corners[n + 1], plots.COLORS[r], lw=1.7)
        plots.draw_arrow(right, corners[first], corners[last], plots.COLORS[r], lw=1.7)
        middle = corners[[first, last]].mean(axis=0) + shift
        right.text(*middle, f"worker {r}", color=plots.COLORS[r], ha="center")
    for ax, title in zip(axes, ["one worker", "three workers"], strict=True):
        plots.draw_arrow(ax, corners[0], corners[-1], plots.INK, lw=1.7, ls="--")
        ax.text(*corners[-1] / 2 + [0, -0.8], "the batch's gradient")
        ax.set(title=title, xlim=(-0.8, corners[-1, 0] + 0.6))
        ax.set_ylim(-0.3, corners[:, 1].max() + 0.8)
        ax.axis("off")


def draw_ring() -> None:
    """How many ranks' numbers each chunk holds, after each round among four."""
    top, bottom = plots.figure(4, 2, height=3.9)
    counts = np.ones((4, 4), int)
    _draw_counts(top[0], counts, -1)
    top[0].set(xlabel="chunk", ylabel="rank", xticks=range(4), yticks=range(4))
    for t, _ in enumerate(ring_rounds(counts)):
        _draw_counts([*top[1:], *bottom[1:]][t], counts, t)
    bottom[0].axis("off")


def _draw_counts(ax: Axes, counts: Array, t: int) -> None:
    shades = plots.SIGNED(0.5 - 0.075 * (counts - 1))
    for (r, j), count in np.ndenumerate(counts):
        fresh = t >= 0 and j == (r - 1 - t) % 4
        [cell] = ax.bar(j, 1, 1, r - 0.5, color=shades[r, j], clip_on=False)
        edge = plots.ORANGE if fresh else plots.PALE
        cell.set(ec=edge, lw=1 + fresh, zorder=1 + fresh)
        ax.text(j, r, count, ha="center", va="center")
    title = f"round {t}: {'add' if t < 3 else 'copy'}" if t >= 0 else "at the start"
    ax.set(title=title, xlim=(-0.5, 3.5), ylim=(3.5, -0.5), aspect="equal")
    ax.set(xticks=[], yticks=[], frame_on=False)
