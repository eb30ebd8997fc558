"""Small learning tasks. The network estimators' defaults were tuned on the first set.

The second was written at the same time, and not run until the defaults were frozen.
Each task draws so many rows, and is scored on rows that it was not trained on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets as sets

from gradbook.arrays import Array

Draw = Callable[[np.random.Generator, int], tuple[Array, Array]]


class Task(NamedTuple):
    """How to draw data, how many rows to train on, and scikit-learn's score for it."""

    draw: Draw
    rows: int
    score: str


def curve(f: Callable[[Array], Any], features: int, noise: float, rows: int) -> Task:
    """Targets f(x) on the cube [−1, 1], with noise as a share of their deviation."""

    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        X = rng.uniform(-1, 1, (n, features))
        y = np.transpose(f(X.T))
        y = (y - y.mean(axis=0)) / y.std(axis=0)
        return X, y + noise * rng.normal(size=y.shape)

    return Task(draw, rows, "r2")


def rule(f: Callable[[Array], Any], features: int, flips: float, rows: int) -> Task:
    """Classes f(x) of normal features, with a share of the labels shuffled."""

    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        X = rng.normal(size=(n, features))
        y = np.asarray(f(X.T), int)
        return X, np.where(rng.random(n) < flips, rng.permutation(y), y)

    return Task(draw, rows, "balanced_accuracy")


def rare(every: int, features: int, apart: float, rows: int) -> Task:
    """One row in so many is positive, and its mean is `apart` from the others'."""

    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        y = (np.arange(n) % every == 0).astype(int)
        return rng.normal(size=(n, features)) + y[:, None] * apart / features**0.5, y

    return Task(draw, rows, "balanced_accuracy")


def made(make: Any, rows: int, score: str = "balanced_accuracy", **how: Any) -> Task:
    """From one of scikit-learn's generators."""

    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        X, y = make(n_samples=n, random_state=int(rng.integers(2**31)), **how)
        return X, (y - y.mean(axis=0)) / y.std(axis=0) if score == "r2" else y

    return Task(draw, rows, score)


def real(
    load: Any, rows: int, score: str = "balanced_accuracy", column: Any = None
) -> Task:
    """One of scikit-learn's data sets. With `column`, predict that from the others."""

    def draw(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        X, y = load(return_X_y=True)
        if column is not None:
            X, y = np.delete(X, column, axis=1), X[:, column]
        order = rng.permutation(len(y))
        y = (y - y.mean(axis=0)) / y.std(axis=0) if score == "r2" else y
        return X[order], y[order]

    return Task(draw, rows, score)


TUNING = {
    "sine": curve(lambda x: np.sin(3 * np.pi * x[0]), 1, 0, 1000),
    "noisy sine": curve(lambda x: np.sin(5 * x[0]), 2, 0.5, 150),
    "line in noise": curve(lambda x: x[0] + x[1], 15, 1.0, 200),
    "tiny line": curve(lambda x: x[0] - 2 * x[1], 5, 0.5, 25),
    "tiny bowl": curve(lambda x: x[0] ** 2 + x[1], 2, 0.1, 40),
    "tiny and noisy": curve(lambda x: x[0] + x[1] * x[2], 6, 1.0, 30),
    "tiny wave": curve(lambda x: np.sin(3 * x[0]), 1, 0.2, 20),
    "long wave": curve(lambda x: np.sin(6 * x[0]) * x[1], 4, 0.5, 2500),
    "product": curve(lambda x: x[0] * x[1], 8, 0.3, 300),
    "two targets": curve(lambda x: [abs(x[0]), x[1] * x[2]], 4, 0.2, 400),
    "faint": curve(lambda x: np.cos(3 * x[0]), 3, 2.0, 600),
    "friedman 1": made(sets.make_friedman1, 300, "r2", noise=1),
    "wide line": made(sets.make_regression, 100, "r2", n_features=60, noise=30),
    "diabetes": real(sets.load_diabetes, 250, "r2"),
    "tiny diabetes": real(sets.load_diabetes, 60, "r2"),
    "9 in 900": rare(100, 10, 3.0, 900),
    "1 in 20": rare(20, 4, 2.0, 400),
    "moons": made(sets.make_moons, 200, noise=0.3),
    "tiny moons": made(sets.make_moons, 40, noise=0.15),
    "clusters": made(sets.make_classification, 500, n_informative=8, n_classes=3),
    "skewed": made(sets.make_classification, 600, n_informative=5, weights=[0.95]),
    "xor": rule(lambda x: x[0] * x[1] > 0, 8, 0.1, 300),
    "noisy plane": rule(lambda x: x[0] + x[1] > 0, 10, 0.5, 300),
    "tiny plane": rule(lambda x: x[0] + x[1] > 0, 4, 0.3, 50),
    "stripes": rule(lambda x: np.sin(4 * x[0]) > 0, 2, 0, 600),
    "cancer": real(sets.load_breast_cancer, 200),
    "digits": real(sets.load_digits, 400),
    "iris": real(sets.load_iris, 90),
}

FRESH = {
    "chirp": curve(lambda x: np.sin(4 * (x[0] + 1) ** 2), 1, 0.1, 700),
    "ripples": curve(lambda x: np.cos(8 * np.hypot(x[0], x[1])), 2, 0.1, 1500),
    "sawtooth": curve(lambda x: (2 * x[0]) % 1, 1, 0.2, 300),
    "steps": curve(lambda x: np.sign(x[:3]).sum(axis=0), 5, 0.3, 500),
    "tiny growth": curve(lambda x: np.exp(2 * x[0]), 1, 0.3, 15),
    "tiny plane": curve(lambda x: x.sum(axis=0), 8, 0.7, 45),
    "needle in noise": curve(lambda x: x[0], 30, 1.5, 400),
    "noisy peak": curve(lambda x: np.exp(-4 * (x**2).sum(axis=0)), 2, 1.0, 120),
    "three targets": curve(
        lambda x: [np.sin(3 * x[0]), x.max(axis=0), x[1]], 3, 0.3, 250
    ),
    "many targets": made(
        sets.make_regression, 150, "r2", n_features=12, n_targets=6, noise=60
    ),
    "friedman 2": made(sets.make_friedman2, 200, "r2", noise=120),
    "friedman 3": made(sets.make_friedman3, 800, "r2", noise=0.1),
    "wine's alcohol": real(sets.load_wine, 110, "r2", column=0),
    "a tumour's texture": real(sets.load_breast_cancer, 300, "r2", column=1),
    "a digit's pixels": real(sets.load_digits, 600, "r2", column=[20, 36, 43]),
    "1 in 50": rare(50, 6, 2.5, 1000),
    "1 in 200": rare(200, 20, 4.0, 2000),
    "4 in 100": rare(25, 3, 3.0, 100),
    "circles": made(sets.make_circles, 150, noise=0.15, factor=0.6),
    "shells": made(sets.make_gaussian_quantiles, 600, n_features=5, n_classes=4),
    "eight blobs": made(sets.make_blobs, 120, n_features=3, centers=8, cluster_std=3),
    "hastie": made(sets.make_hastie_10_2, 400),
    "wide": made(sets.make_classification, 120, n_features=200, n_redundant=30),
    "uneven classes": made(
        sets.make_classification,
        700,
        n_informative=6,
        n_classes=3,
        weights=[0.85, 0.12],
    ),
    "chessboard": rule(lambda x: np.floor(x).sum(axis=0) % 2, 2, 0.05, 1200),
    "parity of 3": rule(lambda x: x[:3].prod(axis=0) > 0, 4, 0, 250),
    "noisy winner": rule(lambda x: x[:3].argmax(axis=0), 12, 0.4, 500),
    "tiny corner": rule(lambda x: x[:2].min(axis=0) > -0.5, 3, 0.1, 30),
    "wine": real(sets.load_wine, 60),
}
