"""The test problems and the diagram of the chapter on neurons."""

from collections.abc import Callable
from typing import Any

import numpy as np

import gradbook as gb
from gradbook import plots
from gradbook.activations import ACTIVATIONS
from gradbook.arrays import Array
from gradbook.checks import symbols


def assert_library_has(name: str, f: Callable[[Any], Any], grid: Array) -> None:
    """The library's activation is the SymPy function f, and its slope is SymPy's."""
    z = symbols("z")
    for ours, formula in zip(ACTIVATIONS[name][:2], [f(z), f(z).diff(z)], strict=True):
        exact = [float(formula.subs(z, value)) for value in grid]
        assert np.allclose(ours(grid), exact, rtol=1e-9, atol=1e-12)


def sums_after(X: Array, alpha: float) -> Array:
    """A ReLU's z after one step on sample 0, with a target that makes its error 0.5."""
    net = gb.Network([784, 1], loss="squared_error", output="relu", dtype="float64")
    net.biases[0][:] = 3
    if alpha:
        gb.train(net, X[:1], net.predict(X[:1]) - 0.5, gb.SGD(lr=alpha))
    return net.logits(X)[:, 0]


def draw_gate(w: list[float], b: float, x: list[float]) -> None:
    """A sigmoid neuron over the plane, and where the input x falls on its curves."""
    plane, *curves = plots.figure(3, height=2.6)
    u, v = np.meshgrid(np.linspace(-3, 3, 40), np.linspace(-3, 3, 40))
    sums, z = w[0] * u + w[1] * v + b, np.dot(w, x) + b
    shades = np.linspace(0, 1, 11)
    plane.contourf(u, v, gb.sigmoid(sums), shades, cmap=plots.SIGNED, alpha=0.4)
    plane.contour(u, v, sums, [0], colors=plots.INK, linewidths=1.2)
    plane.arrow(0, 0, *w, width=0.04, head_width=0.25, color=plots.INK)
    plane.plot(*x, "o", c=plots.PURPLE)
    plane.text(w[0] + 0.4, w[1] + 0.2, "$w$")
    plane.text(x[0] + 0.2, x[1] + 0.2, "$x$")
    plane.set(xlabel="$x_0$", ylabel="$x_1$", aspect="equal")
    line, titles = np.linspace(-6, 6, 121), ["activation $f(z)$", "slope $f'(z)$"]
    for ax, f, title in zip(curves, ACTIVATIONS["sigmoid"][:2], titles, strict=True):
        ax.plot(line, f(line))
        ax.plot(z, f(z), "o", c=plots.PURPLE)
        ax.set(xlabel="$z$", title=title)
