"""A second right answer to each part, in another style than the reference's."""

import math
from collections import Counter, deque
from functools import reduce
from itertools import pairwise

import numpy as np


def unbroadcast(G, shape):
    """Number the entries, broadcast the numbers, and total G by number."""
    size = math.prod(shape)
    owner = np.broadcast_to(np.arange(size).reshape(shape), np.shape(G))
    return np.bincount(owner.ravel(), np.ravel(G), size).reshape(shape)


def as_node(x):
    return x if isinstance(x, Node) else Node(x)


class Node:
    """Constants become leaves, values are copied, and rules undo broadcasting."""

    __slots__ = ("routes", "value")
    __array_ufunc__ = None

    def __init__(self, value, *routes):
        self.value = np.array(value, np.float64)
        self.routes = tuple(route for route in routes if isinstance(route[0], Node))

    def _entrywise(self, other, value, mine, theirs):
        def rule(x, slope):
            return x, lambda G: unbroadcast(np.multiply(G, slope), x.value.shape)

        return Node(value, rule(other, theirs), rule(self, mine))

    def __add__(self, other):
        other = as_node(other)
        return self._entrywise(other, self.value + other.value, 1, 1)

    def __sub__(self, other):
        other = as_node(other)
        return self._entrywise(other, self.value - other.value, 1, -1)

    def __mul__(self, other):
        other = as_node(other)
        return self._entrywise(other, self.value * other.value, other.value, self.value)

    def __pow__(self, p):
        return Node(self.value**p, (self, lambda G: p * self.value ** (p - 1) * G))

    def __truediv__(self, other):
        return self * as_node(other) ** -1

    def __matmul__(self, other):
        other = as_node(other)
        return Node(
            np.dot(self.value, other.value),
            (other, lambda G: np.dot(G.T, self.value).T),
            (self, lambda G: np.dot(other.value, G.T).T),
        )

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other):
        return Node(other) - self

    def __rtruediv__(self, other):
        return self**-1 * other

    def __rmatmul__(self, other):
        return (self.T @ Node(other).T).T

    T = property(lambda self: Node(np.transpose(self.value), (self, np.transpose)))

    def sum(self, axis=None):
        total = np.sum(self.value, axis)
        total = total if axis is None else np.expand_dims(total, axis)
        return Node(total, (self, lambda G: np.ones_like(self.value) * G))


def topological_order(L):
    """Kahn's algorithm."""
    users, unopened = Counter(), [L]
    while unopened:
        for operand, _ in unopened.pop().routes:
            users[operand] += 1
            if users[operand] == 1:
                unopened.append(operand)
    ready, order = deque([L]), deque()
    while ready:
        order.appendleft(ready.popleft())
        for operand, _ in order[0].routes:
            users[operand] -= 1
            if not users[operand]:
                ready.append(operand)
    return list(order)


def walk_back(L, nodes):
    order = topological_order(L)
    totals = {node: np.zeros_like(node.value) for node in [*order, *nodes]}
    totals[L] += 1
    while order:
        user = order.pop()
        for operand, rule in user.routes:
            share, total = rule(totals[user]), totals[operand]
            fits = np.shape(share) == total.shape
            total += share if fits else unbroadcast(share, total.shape)
    return tuple(totals[node] for node in nodes)


def relu_node(Z):
    return Z * np.heaviside(Z.value, 0)


def cross_entropy_node(Z, y):
    """The mean of log-sum-exp minus the label's score, as several nodes."""
    totals = np.logaddexp.reduce(Z.value, axis=1)[:, None]
    log_sum = Node(totals, (Z, lambda G: np.exp(Z.value - totals) * G))
    chosen = np.arange(Z.value.shape[1]) == y[:, None]
    return (log_sum - (Z * chosen).sum(1)).sum() / len(y)


class LinearLayer:
    def __init__(self, n_in, n_out, rng):
        reach = math.sqrt(6 / n_in)
        self.b = Node([0] * n_out)
        self.W = Node(rng.uniform(-reach, reach, (n_in, n_out)).T)

    def __call__(self, A):
        return self.b + (self.W @ A.T).T

    def parameters(self):
        return self.W, self.b


class ReLUNetwork:
    def __init__(self, sizes, rng):
        self.steps = []
        for pair in pairwise(sizes):
            self.steps += [relu_node, LinearLayer(*pair, rng)]
        del self.steps[0]

    def __call__(self, X):
        return reduce(lambda A, step: step(A), self.steps, X)

    def parameters(self):
        found = []
        for layer in self.steps[::2]:
            found.extend(layer.parameters())
        return found


class NodeOptimizer:
    def __init__(self, parameters, lr, momentum):
        self.velocities = {p: np.zeros_like(p.value) for p in parameters}
        self.lr, self.mu = lr, momentum

    def step(self, L):
        gradients = walk_back(L, list(self.velocities))
        for (p, velocity), g in zip(self.velocities.items(), gradients, strict=True):
            velocity *= self.mu
            velocity -= self.lr * g
            p.value += velocity


def train_with_autodiff(X, y, X_new):
    """Centred pixels, two hidden layers, and batches drawn with replacement."""
    generator, centre = np.random.default_rng(7), X.mean(axis=0)
    model = ReLUNetwork([196, 40, 20, 10], generator)
    descent = NodeOptimizer(model.parameters(), 0.08, 0.8)
    for _ in range(150):
        chosen = generator.integers(len(y), size=64)
        descent.step(cross_entropy_node(model(Node(X[chosen] - centre)), y[chosen]))
    return [int(np.argmax(row)) for row in model(X_new - centre).value]
