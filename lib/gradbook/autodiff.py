"""Reverse-mode automatic differentiation, on NumPy or CuPy arrays."""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from itertools import count
from operator import eq, ge, gt, le, lt, ne
from typing import Any, TypeAlias

from gradbook.activations import Activation, sigmoid_prime, tanh_prime
from gradbook.arrays import Array, array_module, as_floats

# An operand, and the rule that turns the result's gradient G into the operand's share.
Route: TypeAlias = tuple[Any, Callable[[Array], Array]]
Axes: TypeAlias = int | tuple[int, ...] | None

_births = count()


def comparison(test: Callable[[Any, Any], Array]) -> Any:
    """A method that gives a plain array, since True and False have no slope."""
    return lambda node, other: test(node.value, value_of(other))


COMPARISONS = tuple(map(comparison, (eq, ne, lt, le, gt, ge)))


class Node:
    """An array that remembers how it was made. Wrap each parameter as ``Node(array)``.

    Nodes, arrays and numbers combine by ``+``, ``-``, ``*``, ``/`` and ``@``. Comparing
    them gives a plain array. The node's own array is `value`. It is not copied, so
    leave it alone until you have the gradient.
    """

    __array_ufunc__ = None  # makes `array + node` come here, and not go to NumPy

    def __init__(self, value: Any, *routes: Route) -> None:
        if value is None or isinstance(value, Node):
            raise ValueError(f"a Node holds an array of numbers, not {value!r}")
        self.xp, self.value = as_floats(value)
        self.routes = [(x, rule) for x, rule in routes if isinstance(x, Node)]
        self.birth = next(_births)

    def __add__(self, other: Any) -> "Node":
        a, b = self.value, value_of(other)
        return Node(a + b, (self, lambda G: G), (other, lambda G: G))

    def __mul__(self, other: Any) -> "Node":
        a, b = self.value, value_of(other)
        return Node(a * b, (self, lambda G: G * b), (other, lambda G: G * a))

    def __pow__(self, p: float) -> "Node":
        if isinstance(p, Node):
            raise TypeError("the power must be a number; use (p * x.log()).exp()")
        a = self.value
        return Node(a**p, (self, lambda G: times_power(G * p, a, p - 1 if p else 0)))

    def __matmul__(self, other: Any) -> "Node":
        return matmul(self, other)

    def __rmatmul__(self, other: Any) -> "Node":
        return matmul(other, self)

    def __neg__(self) -> "Node":
        return self * -1

    def __sub__(self, other: Any) -> "Node":
        return -(-self + other)

    def __rsub__(self, other: Any) -> "Node":
        return -self + other

    def __truediv__(self, other: Any) -> "Node":
        return divide(self, other)

    def __rtruediv__(self, other: Any) -> "Node":
        return divide(other, self)

    __radd__, __rmul__ = __add__, __mul__
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = COMPARISONS
    __hash__ = object.__hash__

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise TypeError("NumPy would lose the graph: use a Node's own methods")

    def __getitem__(self, index: Any) -> "Node":
        """Entries, chosen as in NumPy. A node of whole numbers may be an index."""
        parts = index if isinstance(index, tuple) else (index,)
        a, index = self.value, tuple(map(as_index, parts))
        return Node(a[index], (self, lambda G: scatter(G, index, a.shape)))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array."""
        return self.value.shape

    @property
    def T(self) -> "Node":
        """The transpose."""
        return Node(self.value.T, (self, lambda G: G.T))

    def swapaxes(self, i: int, j: int) -> "Node":
        """Two axes exchanged. ``swapaxes(-1, -2)`` transposes a stack of matrices."""
        return Node(self.value.swapaxes(i, j), (self, lambda G: G.swapaxes(i, j)))

    def reshape(self, *shape: Any) -> "Node":
        """The same entries in another shape."""
        return Node(self.value.reshape(*shape), (self, lambda G: G.reshape(self.shape)))

    def sum(self, axis: Axes = None) -> "Node":
        """The total, or the totals along some axes, which are kept with length 1."""
        total = self.value.sum(axis, keepdims=axis is not None)
        return Node(total, (self, lambda G: self.xp.broadcast_to(G, self.shape)))

    def mean(self, axis: Axes = None) -> "Node":
        """The mean, with axes as for `sum`."""
        total = self.sum(axis)
        return total / (self.value.size // total.value.size)

    def max(self, axis: Axes = None) -> "Node":
        """The maximum, with axes as for `sum`. Entries that tie share the gradient."""
        top = self.value.max(axis, keepdims=axis is not None)
        won = self.value == top
        return Node(top, (self, lambda G: G * won / won.sum(axis, keepdims=True)))

    def exp(self) -> "Node":
        """The exponential of each entry."""
        e = self.xp.exp(self.value)
        return Node(e, (self, lambda G: G * e))

    def log(self) -> "Node":
        """The logarithm of each entry."""
        return Node(self.xp.log(self.value), (self, lambda G: G / self.value))

    def apply(self, activation: Activation) -> "Node":
        """A function of each entry, such as ``ACTIVATIONS["tanh"]``."""
        z = self.value
        return Node(activation.f(z), (self, lambda G: times_slope(G, z, activation)))


def value_of(x: Any) -> Any:
    """A node's array. Anything else is a constant, and is its own value."""
    return x.value if isinstance(x, Node) else x


def matmul(left: Any, right: Any) -> Node:
    """The product of two matrices, or of each pair in two stacks of them."""
    A, B = value_of(left), value_of(right)
    if getattr(A, "ndim", 0) < 2 or getattr(B, "ndim", 0) < 2:
        raise ValueError("@ needs two matrices; give a vector the shape (n, 1)")
    At, Bt = A.swapaxes(-1, -2), B.swapaxes(-1, -2)
    return Node(A @ B, (left, lambda G: G @ Bt), (right, lambda G: At @ G))


def maximum(left: Any, right: Any) -> Node:
    """The larger of each pair of entries. A tie gives half of the gradient to each."""
    a, b = value_of(left), value_of(right)
    xp, share = array_module(a > b), (a > b) + (a == b) / 2
    routes = (left, lambda G: G * share), (right, lambda G: G * (1 - share))
    return Node(xp.maximum(a, b), *routes)


def as_index(x: Any) -> Any:
    """A node's numbers as integers. Any other index is left as it is."""
    if isinstance(x, Node) and (x.value % 1).any():
        raise IndexError("a Node that is an index must hold whole numbers")
    return x.value.astype("int64") if isinstance(x, Node) else x


def scatter(G: Array, index: Any, shape: tuple[int, ...]) -> Array:
    """Return each entry of G to its place. An entry chosen twice gets both."""
    xp = array_module(G)
    total = xp.zeros(shape, G.dtype)
    xp.add.at(total, index, G)
    return total


def divide(top: Any, bottom: Any) -> Node:
    """The quotient a / b, whose slopes are 1 / b and −a / b²."""
    a, b = value_of(top), value_of(bottom)

    def by_bottom(G: Array) -> Array:
        xp = array_module(G)
        # In two halves, as in `times_power`. A power of 2 near √|a| rounds nothing.
        _, exponent = xp.frexp(xp.asarray(a, G.dtype))
        root = xp.exp2(exponent // 2, dtype=G.dtype)
        return -G * (root / b) * (a / root / b)

    return Node(a / b, (top, lambda G: G / b), (bottom, by_bottom))


def times_power(G: Array, a: Array, p: float) -> Array:
    """G aᵖ, in two halves, since aᵖ alone may be out of range where G aᵖ is not."""
    a, half = a.astype(G.dtype), p / 2 if p % 1 else p // 2  # a whole p stays exact
    return G * a**half * a ** (p - half)


def times_slope(G: Array, z: Array, activation: Activation) -> Array:
    """G f′(z), with all its digits even where f′ is tiny."""
    z = z.astype(G.dtype)
    if activation.f_prime is tanh_prime:  # 1 − tanh² z is quicker, but rounds to 0
        return G * (4 * sigmoid_prime(2 * z))
    return G * activation.f_prime(z)


def unbroadcast(G: Array, shape: tuple[int, ...]) -> Array:
    """Add up G over the copies that broadcasting made of an array of this shape."""
    padded = (1,) * (G.ndim - len(shape)) + shape
    copied = tuple(axis for axis, length in enumerate(padded) if length == 1)
    return G.sum(axis=copied).reshape(shape)


def gradient(L: Node, nodes: Sequence[Node]) -> list[Array]:
    """The gradient of the single number L by each of the nodes, in that node's type."""
    if isinstance(nodes, Node) or not all(isinstance(x, Node) for x in [L, *nodes]):
        raise TypeError("gradient(L, nodes) takes a Node and a list of Nodes")
    if L.value.size != 1:
        raise ValueError(f"L must be one number, but has shape {L.value.shape}")
    # A gradient on the way may be out of float32's range, though the last is within it.
    wide = L.xp.promote_types(L.value.dtype, "float64")
    G, waiting = {L: L.xp.ones_like(L.value, wide)}, [(-L.birth, L)]
    while waiting:
        _, node = heappop(waiting)  # the youngest: all that used it have had their turn
        for x, rule in node.routes:
            if x not in G:
                heappush(waiting, (-x.birth, x))
            G[x] = G.get(x, 0) + unbroadcast(rule(G[node]), x.value.shape)
    return [
        (G.get(x, 0) + x.xp.zeros_like(x.value)).astype(x.value.dtype) for x in nodes
    ]
