"""One function for each published experiment. It trains from a seed, and marks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import gradbook as gb
from gradbook import layers as nn
from gradbook.arrays import Array
from gradbook.base_model import BaseModel
from gradbook.datasets import Images
from gradbook.experiments.published.pieces import (
    SharedSigmoids,
    WeightsOnlySGD,
    hold_out,
    plain_lbfgs,
    standardized,
)


class Run(NamedTuple):
    """Which test samples ended up right, and perhaps each epoch's test accuracy."""

    marks: Array
    curve: Sequence[float] = ()


def marks_of(net: BaseModel, data: Images) -> Array:
    """True for each test sample that the network gets right."""
    return net.predict(data.X_test) == data.y_test


def ufldl_logistic(data: Images, seed: int) -> Run:
    """Class 0 against class 1, with no penalty."""
    train, test = data.y_train < 2, data.y_test < 2
    X, y, X_test, y_test, names = data
    data = Images(X[train], y[train], X_test[test], y_test[test], names[:2])
    data = standardized(data, cushion=0.1)
    net = gb.Network([784, 1], dtype="float64")
    net.theta.flat[...] = np.random.default_rng(seed).uniform(0, 0.001, 785)
    plain_lbfgs(net, data.X_train.astype("float64"), data.y_train, slice(None))
    return Run(marks_of(net, data))


def ufldl_softmax(data: Images, seed: int) -> Run:
    """Weight decay and no biases."""
    net = gb.Network([784, 10], weight_decay=1e-4)
    net.weights[0] = np.random.default_rng(seed).normal(0, 0.005, (10, 784))
    plain_lbfgs(net, data.X_train, data.y_train, slice(net.weights[0].size))
    return Run(marks_of(net, data))


def cmu_softmax(data: Images, seed: int, shuffle: bool = False) -> Run:
    """A start at zero, no biases, and the samples in their stored order."""
    net = gb.Network([784, 10], init="zeros")
    X, y, sgd = data.X_train, data.y_train, WeightsOnlySGD(0.2, net)
    gb.train(
        net,
        X,
        y,
        sgd,
        epochs=10,
        batch_size=100,
        seed=seed,
        shuffle=shuffle,
        progress=False,
    )
    return Run(marks_of(net, data))


def cmu_network(data: Images, seed: int) -> Run:
    """NumPy's old generator draws the start, so seed 0 gives the source's own."""
    net, rng = gb.Network([784, 400, 10]), np.random.RandomState(seed)
    net.weights = [rng.randn(*W.T.shape).T / np.sqrt(len(W)) for W in net.weights]
    X, y, sgd = data.X_train, data.y_train, WeightsOnlySGD(0.2, net)
    gb.train(net, X, y, sgd, epochs=20, batch_size=100, shuffle=False, progress=False)
    return Run(marks_of(net, data))


def nielsen(data: Images, seed: int, xavier: bool = False) -> Run:
    """Sigmoids throughout, and a start with variance 1 unless `xavier` is set."""
    X, y, *_ = hold_out(data)
    design = [784, 30, 10], "sigmoid", "squared_error"
    net = gb.Network(*design, output="sigmoid", seed=seed)
    if not xavier:
        net.theta.flat[...] = np.random.default_rng(seed).normal(
            size=len(net.theta.flat)
        )
    optimizer, Y, curve = gb.SGD(3.0), np.eye(10)[y], []
    for _ in range(30):
        gb.train(net, X, Y, optimizer, batch_size=10, seed=seed)
        marks = net.logits(data.X_test).argmax(axis=1) == data.y_test
        curve.append(marks.mean())
    return Run(marks, curve)


def simard(data: Images, seed: int) -> Run:
    """A shorter run than the paper's, with ReLU, and its rate for each of 100 rows."""
    X, y, *_ = hold_out(data)
    net = gb.Network(
        [784, 800, 10], init=lambda rng, *shape: rng.normal(0, 0.05, shape), seed=seed
    )
    rate = gb.Staircase(100 * 0.005, every=10 * len(y) // 100, factor=0.3)
    gb.train(net, X, y, gb.SGD(rate), epochs=30, batch_size=100, seed=seed)
    return Run(marks_of(net, data))


def fashion_paper(data: Images, seed: int) -> Run:
    """What scikit-learn's `MLPClassifier` did in 2017, on standardized pixels."""
    X, y, X_test, y_test, _ = data = standardized(data)
    net = gb.Network([784, 100, 10], weight_decay=1e-4 / 200)
    rng = np.random.default_rng(seed)
    for W, b in zip(net.weights, net.biases, strict=True):
        limit = np.sqrt(6 / sum(W.shape))
        W[...], b[...] = (rng.uniform(-limit, limit, a.shape) for a in (W, b))
    optimizer, least, stalls, curve = gb.Adam(0.001), np.inf, 0, []
    while stalls < 3 and optimizer.epochs < 200:
        (loss,) = gb.train(net, X, y, optimizer, batch_size=200, seed=seed).loss
        stalls = stalls + 1 if loss > least - 1e-4 else 0
        least = min(least, loss)
        curve.append(net.accuracy(X_test, y_test))
    return Run(marks_of(net, data), curve)


def fashion_readme(data: Images, seed: int) -> Run:
    """Three layers of tanh with dropout, on a random four fifths of the data."""
    N = len(data.y_train)
    rows = np.random.default_rng([seed, 2]).permutation(N)[: N * 4 // 5]
    X, y = data.X_train[rows], data.y_train[rows]
    sizes = [784, 256, 128, 100, 10]
    *hidden, last = (nn.Linear(n_in, n_out) for n_in, n_out in pairwise(sizes))
    thinned = (nn.Sequential(layer, nn.Tanh(), nn.Dropout(0.4)) for layer in hidden)
    net = SharedSigmoids([*thinned, last])
    net.theta.flat = gb.Network(sizes, init="he", seed=seed).theta.flat
    optimizer = gb.Nesterov(lambda t: 0.01 / (1 + 2e-6 * t), momentum=0.975)
    plan: Any = {"epochs": 100, "batch_size": 100, "seed": seed}
    watched = data.X_test, data.y_test
    history = gb.train(net, X, y, optimizer, validation=watched, **plan)
    return Run(marks_of(net, data), history.validation_accuracy)


def cs231n_spirals(seed: int) -> Images:
    """Arms that start 4 radians apart. The same points serve as the test set."""
    y, radius = np.repeat(np.arange(3), 100), np.tile(np.linspace(0, 1, 100), 3)
    angle = 4 * (y + radius) + 0.2 * np.random.RandomState(seed).randn(300)
    X = radius[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])
    return Images(X, y, X, y, tuple("012"))


def cs231n(data: Images, seed: int, sizes: list[int], steps: int) -> Run:
    """Full-batch descent at rate 1, from small weights."""
    net = gb.Network(
        sizes,
        weight_decay=1e-3,
        init=lambda rng, *shape: rng.normal(0, 0.01, shape),
        dtype="float64",
        seed=seed,
    )
    X, y = data.X_train, data.y_train
    gb.train(net, X, y, gb.SGD(1.0), epochs=steps, batch_size=len(y), shuffle=False)
    return Run(marks_of(net, data))
