"""Values to give a formula: arrays by index, outcomes, small networks and runs."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product
from operator import getitem
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.checks.parser import Indexed
from gradbook.network import Network
from gradbook.optimizers import Optimizer


def entries(array: Any, indices: Sequence[str]) -> Indexed:
    """An array as a value that depends on indices: with "ij", it is ``array[i][j]``."""
    return Indexed(lambda *at: reduce(getitem, at, array), indices)


def by_outcome(values: Any) -> Indexed:
    """A random quantity, given its value in each of the equally likely outcomes."""
    return entries(values, ["outcome"])


def all_draws(values: Iterable[float], count: int) -> Array:
    """Every outcome of `count` independent draws from the values, one to a row."""
    return np.array(list(product(values, repeat=count)), dtype="float64")


def network_of(weights: Any, biases: Any, **design: Any) -> Network:
    """A float64 network with exactly these parameters."""
    net = Network([len(weights[0][0]), *map(len, biases)], dtype="float64", **design)
    net.weights, net.biases = weights, biases
    return net


def random_network(
    sizes: Sequence[int], activation: str = "tanh", **design: Any
) -> Network:
    """A float64 network in which every weight and bias is random, so none is zero."""
    net = Network(sizes, activation, dtype="float64", **design)
    net.theta.flat[:] = np.random.default_rng(1).normal(0, 0.7, net.theta.flat.size)
    return net


def walk(
    optimizer: Optimizer, gradient: Callable[[Array], Array], start: Any, steps: int
) -> Array:
    """Step an optimizer from a number or an array, and return θ and then its state.

    Row t of each is its value after t steps: ``theta, V = walk(Momentum(0.1), ...)``.
    """
    theta, rows = np.array(start, "float64", ndmin=1), []
    for t in range(steps + 1):
        if t:
            optimizer.step(theta, gradient)
        rows.append(np.array([theta, *optimizer.state_for(theta)]))
    return np.swapaxes(rows, 0, 1).reshape(-1, steps + 1, *np.shape(start))


def feed(optimizer: Optimizer, gradients: Any) -> Array:
    """`walk` from θ = 0, with a gradient for each step that is given in advance."""
    coming, start = map(np.atleast_1d, gradients), np.zeros_like(gradients[0])
    return walk(optimizer, lambda _: next(coming), start, len(gradients))
