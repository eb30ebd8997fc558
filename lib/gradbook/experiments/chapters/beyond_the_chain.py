"""Second forward passes for wired and recurrent networks, and diagrams."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from gradbook import plots
from gradbook.arrays import Array
from gradbook.autodiff import Node, gradient
from gradbook.checks import complex_step
from gradbook.checks.references import plain_cross_entropy
from gradbook.linked_networks import RecurrentNetwork, WiredNetwork

Pass: TypeAlias = tuple[Any, list[Array], list[Array]]  # J for the label 1, z and a


def wired(net: WiredNetwork, x: Array, **nudges: Array) -> Pass:
    """With every link and tanh. z2=v adds v to z[2], and likewise a2=v and W02=v."""
    W, z, a = net.theta.links, [x], [x]
    for l, b in enumerate(net.biases, start=1):
        terms = [(W[k, l] + nudges.get(f"W{k}{l}", 0)) @ a[k] for k in range(l)]
        z.append(sum(terms) + b + nudges.get(f"z{l}", 0))
        a.append(np.tanh(z[l]) + nudges.get(f"a{l}", 0))
    return plain_cross_entropy(z[-1], 1), z, a


def looped(net: RecurrentNetwork, x: Array, **nudges: Array) -> Pass:
    """With tanh. R=v adds v to R at every tick, and R2=v at tick 2."""
    (U, W), R, (b, c), T = net.weights, net.theta.links[1, 1], net.biases, len(x)
    z, a = [np.zeros(len(b))], [np.zeros(len(b))]
    for t in range(T):
        both = np.hstack([U + nudges.get("U", 0), R + nudges.get("R", 0)])
        extra = nudges.get("b", 0) + nudges.get(f"z{t + 1}", 0)
        extra = extra + nudges.get(f"R{t}", 0 * R) @ a[t]
        z.append(both @ np.append(x[t], a[t]) + b + extra)
        a.append(np.tanh(z[-1]))
    z.append(W @ a[T] + c + nudges.get(f"z{T + 1}", 0))
    return plain_cross_entropy(z[-1], 1), z, a


def slope(run: Callable[..., Pass], name: str, like: Array) -> Array:
    """The gradient of a pass's J, by the nudge that has this name and shape."""
    return complex_step(lambda nudge: run(**{name: nudge})[0], 0 * like)


def both_ways(operation: Callable[..., Any], A: Array, B: Array) -> tuple[Array, Any]:
    """G_C, and the operands' gradients by complex step and then by the library."""

    def L(C: Array) -> Any:
        return np.exp(C * C / 9).sum()

    nodes = [Node(A), Node(B)]
    C = operation(*nodes)
    G_A = complex_step(lambda A: L(operation(A, B)), A)
    G_B = complex_step(lambda B: L(operation(A, B)), B)
    library = gradient((C * C / 9).exp().sum(), nodes)
    return complex_step(L, C.value), [(G_A, G_B), library]


def draw_three_wirings() -> None:
    """A mask, skip links and loops, on one small network."""
    axes = plots.figure(3, height=2.3)
    for ax, title in zip(axes, ["a mask", "skip links", "loops"], strict=True):
        heights = [-0.9, -0.3, 0.3, 0.9] if title == "a mask" else [-0.5, 0.5]
        for i, hidden in enumerate([(1, -0.5), (1, 0.5)]):
            for j, height in enumerate(heights):
                cut = title == "a mask" and j // 2 != i
                color, style = (plots.ORANGE, ":") if cut else (plots.GREY, "-")
                plots.draw_arrow(ax, (0, height), hidden, color, 7, lw=1, ls=style)
            plots.draw_arrow(ax, hidden, (2, 0), plots.GREY, 7, lw=1)
        for place in [*((0, v) for v in heights), (1, -0.5), (1, 0.5), (2, 0)]:
            _circle(ax, place, size=0.55)
        ax.set(title=title, xlim=(-0.2, 2.2), ylim=(-1.2, 1.2))
        ax.axis("off")
    for side in [-1, 1]:
        _arc(axes[1], (0, side / 2), (2, 0), -0.65 * side, gap=7)
        _arc(axes[2], (1, side / 2), (1, -side / 2), -0.3, gap=7)
        _arc(axes[2], (0.92, 0.57 * side), (1.08, 0.57 * side), -3.5 * side)


def draw_unrolling() -> None:
    """A loop, beside the chain that it makes in three ticks."""
    ax = plots.canvas(2.1, xlim=(-0.5, 8), ylim=(-0.35, 1.7))

    def link(tail: Any, tip: Any, text: str, color: str, shift: Any) -> None:
        plots.draw_arrow(ax, tail, tip, color, gap=15, lw=1.3)
        ax.text(*np.add(tail, tip) / 2 + shift, text, c=color, ha="center", size=11)

    ticks = [(3.9 + 1.2 * t, f"a^{{({t + 1})}}", f"x^{{({t})}}") for t in range(3)]
    for u, state, source in [(0, "a", "x"), *ticks]:
        _circle(ax, (u, 1), f"${state}$", size=1.2)
        _circle(ax, (u, 0), f"${source}$", size=1.2)
        link((u, 0), (u, 1), "$U$", plots.BLUE, (0.17, -0.08))
        if u:
            link((u - 1.2, 1), (u, 1), "$R$", plots.ORANGE, (0, 0.1))
    _circle(ax, (2.7, 1), "$a^{(0)}$", size=1.2)
    for u, name in [(0, "z"), (6.3, "z^{(4)}")]:
        _circle(ax, (u + 1.2, 1), f"${name}$", size=1.2)
        link((u, 1), (u + 1.2, 1), "$W$", plots.GREEN, (0, 0.1))
    _arc(ax, (-0.14, 1.18), (0.14, 1.18), -2)
    ax.text(0.3, 1.45, "$R$", c=plots.ORANGE, size=11)


def draw_worked_graph() -> None:
    """The example's graph, with its values and then with its gradients."""
    places = {"w": (0, 1), "x": (0, 0), "u": (1, 1), "v": (1.6, 0), "L": (2.6, 1)}
    shares = {"wu": 45, "xu": 30, "xv": 6, "uv": 6, "uL": 9, "vL": 6}
    left, right = plots.figure(2, height=2.2)
    for ax, numbers in [(left, [2, 3, 6, 9, 54]), (right, [45, 36, 15, 6, 1])]:
        for (name, place), number in zip(places.items(), numbers, strict=True):
            _circle(ax, place, str(number))
            label = f"${name}$" if ax is left else f"$G_{name}$"
            ax.text(place[0], 1.66 * place[1] - 0.33, label, ha="center", va="center")
        ax.set(xlim=(-0.3, 2.9), ylim=(-0.5, 1.5))
        ax.axis("off")
    for link, share in shares.items():
        operand, user = (places[name] for name in link)
        plots.draw_arrow(left, operand, user, plots.BLUE, gap=13, lw=1.3)
        plots.draw_arrow(right, user, operand, plots.ORANGE, gap=13, lw=1.3)
        frame = {"fc": "white", "ec": "none", "pad": 1}
        middle = np.add(operand, user) / 2
        right.text(*middle, share, c=plots.ORANGE, ha="center", va="center", bbox=frame)


def _circle(ax: Axes, place: Any, text: str = "", size: float = 1) -> None:
    ax.plot(*place, "o", ms=24 * size, mfc="white", mec=plots.INK, mew=1.2, zorder=3)
    ax.text(place[0], place[1], text, ha="center", va="center", size=10, zorder=4)


def _arc(ax: Axes, tail: Any, tip: Any, bend: float, gap: float = 0) -> None:
    curve = f"arc3,rad={bend}"
    plots.draw_arrow(ax, tail, tip, plots.ORANGE, gap, lw=1.3, connectionstyle=curve)
