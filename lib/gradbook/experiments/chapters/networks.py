"""The test problems and drawings of the chapter on networks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gradbook import plots
from gradbook.arrays import Array
from gradbook.network import Network


def with_theta(net: Network, theta: Array) -> Network:
    """A network of the same design, with the parameters θ."""
    other = net.copy()
    other.theta.flat[:] = theta
    return other


def objective_of(net: Network, X: Array, y: Array) -> Callable[[Array], float]:
    """L as a function of θ."""
    return lambda theta: with_theta(net, theta).objective(X, y)


def reordering(net: Network, order: Any) -> Array:
    """The matrix S that puts the first hidden layer's units in this order."""
    size = net.theta.flat.size
    places = with_theta(net, np.arange(size))
    places.weights[0] = places.weights[0][order]
    places.biases[0] = places.biases[0][order]
    places.weights[1] = places.weights[1][:, order]
    return np.eye(size)[places.theta.flat.astype(int)]


def draw_spirals(ax: Axes, X: Array, y: Array, title: str) -> None:
    """The points, as pixels so that the page stays light."""
    plots.draw_points(ax, X, y, size=13)
    for marks in ax.collections:
        marks.set_rasterized(True)
    ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xticks=[], yticks=[])
    ax.set(aspect="equal", title=title)


def draw_switches(ax: Axes, net: Network, width: float = 0.5) -> None:
    """The line on which each hidden unit switches on."""
    for w, b in zip(net.weights[0], net.biases[0], strict=True):
        point, along = -b * w / (w @ w), np.array([-w[1], w[0]])
        ax.axline(point, point + along, c=plots.GREY, lw=width, zorder=0)
