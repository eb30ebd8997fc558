"""Derivatives that owe nothing to backpropagation, and the chapter's diagram."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gradbook import backprop, plots
from gradbook.arrays import Array
from gradbook.checks import complex_step
from gradbook.checks.references import plain_cross_entropy, plain_sigmoid
from gradbook.checks.values import network_of
from gradbook.network import Network
from gradbook.parameters import Parameters, parameter_count
from gradbook.plots import BLUE, GREEN, GREY, ORANGE

# For a second forward pass, which takes complex numbers and can start from any layer.
PLAIN: dict[str, Callable[[Any], Any]] = {
    "identity": lambda z: z,
    "sigmoid": plain_sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: z * (z.real > 0),
}


class Measured:
    """The values in a network for one sample, and its derivatives by complex step."""

    def __init__(self, net: Network, x: Any, y: Any) -> None:
        self.f, self.output, self.y = PLAIN[net.activation], net.output, y
        self.W = W = [W.copy() for W in net.weights]
        self.b = b = [b.copy() for b in net.biases]
        self.z, self.a = z, a = [np.array(x, "float64")], [np.array(x, "float64")]
        for l in range(len(W)):
            z.append(W[l] @ a[l] + b[l])
            a.append(self.f(z[l + 1]))
        self.J = self.loss_from(len(W), z[-1])
        by_layer = map(self.slopes, range(len(W)))
        delta, self.dW, self.db, self.da = zip(*by_layer, strict=True)
        self.delta = [0 * z[0], *delta]  # the input has no error: this holds its place
        self.values: dict[str, Any] = {"W": W, "b": b, "z": z, "a": a}
        self.values |= {r"\delta": self.delta, "f'": self.f_prime}

    def f_prime(self, z: Array) -> Array:
        return np.imag(self.f(z + 1e-30j)) / 1e-30

    def loss_from(self, l: int, z: Array) -> Any:
        """J, if layer l's weighted sums were z."""
        if l < len(self.W):
            return self.loss_from(l + 1, self.W[l] @ self.f(z) + self.b[l])
        if self.output:
            return np.sum((PLAIN[self.output](z) - self.y) ** 2) / 2
        return plain_cross_entropy(z if len(z) > 1 else np.append(0, z), self.y)

    def slopes(self, l: int) -> tuple[Array, ...]:
        """The gradients of J by z in layer l + 1, and by W, b and a in layer l."""
        W, b, a = self.W[l], self.b[l], self.a[l]
        return (
            complex_step(lambda z: self.loss_from(l + 1, z), self.z[l + 1]),
            complex_step(lambda W: self.loss_from(l + 1, W @ a + b), W),
            complex_step(lambda b: self.loss_from(l + 1, W @ a + b), b),
            complex_step(lambda a: self.loss_from(l + 1, W @ a + b), a),
        )


class MeasuredBatch:
    """The same for a batch. `dJ_dW` is by sample, and `dW` and `db` are L's."""

    def __init__(self, net: Network, X: Array, y: Array) -> None:
        each = [Measured(net, *sample) for sample in zip(X, y, strict=True)]

        def stacked(name: str) -> list[Array]:
            layers = zip(*(getattr(m, name) for m in each), strict=True)
            return [np.array(rows) for rows in layers]

        decay, W, self.dJ_dW = net.weight_decay, each[0].W, stacked("dW")
        penalty = [complex_step(lambda W: decay / 2 * np.sum(W**2), W_l) for W_l in W]
        self.dW = [G.mean(0) + P for G, P in zip(self.dJ_dW, penalty, strict=True)]
        self.db = [G.mean(0) for G in stacked("db")]
        self.values = {"W": W, "f'": each[0].f_prime, r"\lambda": decay, "N": len(X)}
        self.values |= {"Z": stacked("z"), "A": stacked("a")}
        self.values |= {r"\Delta": stacked("delta"), r"\mathbf{1}": np.ones(len(X))}


def shared_weight(name: str, w: float, x: float, y: float) -> dict[str, Any]:
    """Values for a check: a chain that uses w three times, and its derivative."""
    net = network_of([[[w]]] * 3, [[0]] * 3, activation=name, loss="squared_error")
    m, f = Measured(net, [x], y), PLAIN[name]
    dw = complex_step(lambda w: (w * f(w * f(w * x)) - y) ** 2 / 2, w)
    values = {"a": np.ravel(m.a), r"\delta": np.ravel(m.delta), "w": w, "x": x}
    return values | {r"\frac{\partial J}{\partial w}": dw}


def count_products(sizes: list[int]) -> int:
    """Run the library's two passes on stand-ins for numbers, and count."""

    class Tally:
        count = 0

        def __mul__(self, other: object) -> Self:
            Tally.count += isinstance(other, Tally)
            return self

        def __add__(self, other: object) -> Self:
            return self

    theta = Parameters(sizes, np.full(parameter_count(sizes), Tally()))
    Z, A = backprop.forward(theta, np.full((1, sizes[0]), Tally()), lambda z: z)
    backprop.backward(
        theta, Z, A, Z[-1], lambda z: np.ones(z.shape), theta.empty_like()
    )
    return Tally.count


def nudging_gap(net: Network, batch: Any, h: float, dtype: str, central: bool) -> Any:
    """How far finite differences in this type are from backpropagation, relatively."""
    exact = net.loss_and_gradient(*batch)[1].flat
    twin = Network(net.sizes, net.activation, dtype=dtype)

    def objective(nudge: Array | float) -> float:
        twin.theta.flat[:] = net.theta.flat + nudge
        return twin.objective(*batch)

    nudges = h * np.eye(exact.size)
    rises = [objective(v) - objective(-v if central else 0) for v in nudges]
    estimate = np.array(rises) / (2 * h if central else h)
    return np.linalg.norm(estimate - exact) / np.linalg.norm(exact)


def draw_both_passes() -> None:
    """Values flow right, errors flow left, and each gradient takes one of each."""
    ax = plots.canvas(3, xlim=(-0.4, 6.4), ylim=(-0.45, 2.45))

    def box(place: Any, text: str, color: str) -> None:
        frame = {"boxstyle": "round,pad=0.35", "fc": "white", "ec": color, "lw": 1.3}
        ax.text(*place, f"${text}$", ha="center", va="center", size=11, bbox=frame)

    def join(tail: Any, tip: Any, color: str, text: str, off: Any = (0, 0.12)) -> None:
        style = ":" if color == GREY else "-"
        plots.draw_arrow(ax, tail, tip, color, gap=17, lw=1.3, ls=style)
        ax.text(*np.add(tail, tip) / 2 + off, text, c=color, ha="center", size=10)

    for l in range(3):
        u = 2 * l
        box((u, 2), f"a^{{({l})}}", BLUE)
        box((u + 1, 2), f"z^{{({l + 1})}}", BLUE)
        box((u + 1, 0), rf"\delta^{{({l + 1})}}", ORANGE)
        box((u + 0.15, 1), rf"\nabla_{{W^{{({l})}}}} J", GREEN)
        join((u, 2), (u + 1, 2), BLUE, f"$W^{{({l})}}$")
        join((u + 1, 2), (u + 2, 2), BLUE, "$f$" if l < 2 else "loss")
        join((u, 2), (u + 0.15, 1), GREEN, "")
        join((u + 1, 0), (u + 0.25, 0.88), GREEN, "")
        if l < 2:
            join((u + 1, 2), (u + 1, 0), GREY, r"$\odot f'$", (0.25, 0))
            transposed = rf"$(W^{{({l + 1})}})^\top$"
            join((u + 3, 0), (u + 1, 0), ORANGE, transposed, (0, -0.3))
    box((6, 2), "J", BLUE)
    join((6, 2), (5, 0), ORANGE, r"$\partial J / \partial z^{(3)}$", (0.45, -0.15))
