"""Logistic or softmax regression on fixed data, as a function to minimize."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gradbook.arrays import Array, array_module, to_host
from gradbook.backends.cpu import sweeps
from gradbook.losses import Loss, cross_entropy_for, weighted
from gradbook.solvers.outliers import wild_features


class Point(NamedTuple):
    """A value of θ, with what one pass over the data found there."""

    theta: Array  # a row for each output: its weights, and then its bias
    L: float
    gradient: Array
    scores: list[Array]  # of each chunk


class Problem:
    """The mean loss, with rows counted `w` times (mean 1), plus λ/2 Σ W².

    The data may be on either device. θ is small, and stays on the host in float64.
    """

    def __init__(
        self,
        X: Any,
        y: Array,
        w: Array | None,
        outputs: int,
        weight_decay: float,
        has_bias: bool,
        workers: tuple[sweeps.Mapper, int] = (map, 1),
    ) -> None:
        self.X, self.y, self.w, self.xp = X, y, w, array_module(y)
        (self.N, self.d), self.K = X.shape, outputs
        self.weight_decay, self.has_bias = weight_decay, has_bias
        self.passes = 0  # over the data, so far
        self.map, threads = self.workers = workers
        self.chunks = [(rows, X[rows]) for rows in sweeps.chunks(X, outputs, threads)]
        self.compiled = sweeps.suits_our_product(X, outputs)
        centre, square, self.fourth = self._moments()
        self.moments = centre, square
        self.wild, usual = wild_features(X, square, weight_decay)
        centre[self.wild] = has_bias * usual  # their means are far from most rows

    def at(self, theta: Array) -> Point:
        """The objective and its gradient."""
        return self.sweep(theta, cross_entropy_for(self.K), self.y)

    def sweep(self, theta: Array, row_loss: Loss, targets: Array) -> Point:
        """The same for any loss of the scores and these targets."""
        W, b = (self.xp.array(a, self.X.dtype) for a in (theta[:, :-1], theta[:, -1]))

        def sums(chunk: tuple[slice, Any]) -> tuple[Array, ...]:
            rows, X = chunk
            loss = row_loss if self.w is None else weighted(row_loss, self.w[rows])
            with np.errstate(all="ignore"):  # the line search rejects an overflow
                z = sweeps.times_transpose(X, W, self.compiled) + b
                J, delta = loss(z, targets[rows])
                by_weight = sweeps.transpose_times(delta, X, self.compiled)
                return z, J.sum(dtype="float64"), by_weight, delta.sum(axis=0)

        self.passes += 1
        L, gradient, scores = 0.0, np.zeros_like(theta), []
        for z, J, by_weight, by_bias in self.map(sums, self.chunks):
            scores.append(z)
            L += float(J)
            gradient[:, :-1] += to_host(by_weight)
            gradient[:, -1] += self.has_bias * to_host(by_bias)
        decayed = self.decayed(theta)
        L = L / self.N + float(np.vdot(decayed, theta)) / 2
        return Point(theta, L, gradient / self.N + decayed, scores)

    def decayed(self, theta: Array) -> Array:
        """The penalty's gradient."""
        return self.penalties * theta

    def centred_gradient(self, g: Array) -> Array:
        """What this gradient would be if the features were centred."""
        return g - g[:, -1:] * np.append(self.moments[0], 0)

    def in_float64(self) -> "Problem":
        """The same problem, with a copy of X only if it has another type."""
        X = self.X.astype("float64", copy=False)
        design = self.K, self.weight_decay, self.has_bias
        return Problem(X, self.y, self.w, *design, self.workers)

    @cached_property
    def penalty(self) -> Array:
        """The penalty's Hessian, for one row of θ."""
        return np.diag(self.penalties)

    @cached_property
    def penalties(self) -> Array:
        """λ for each weight of a row of θ, and 0 for its bias."""
        return np.append(np.full(self.d, self.weight_decay), 0.0)

    @cached_property
    def has_room(self) -> bool:
        """Whether X's type can square X, and resolve each feature's usual values."""
        (centre, square), limits = self.moments, np.finfo(self.X.dtype)
        size = np.maximum(abs(centre), np.sqrt(square))
        swamped = (square > 0) & (np.sqrt(square) < 0.01 * size)
        blurred = limits.bits < 64 and (swamped.any() or len(self.wild) > 0)
        return bool(size.max() < float(limits.max) ** 0.22 and not blurred)

    @np.errstate(over="ignore", invalid="ignore")  # `has_room` reports it
    def _moments(self) -> tuple[Array, Array, Array]:
        """Each feature's centre (0 with no bias), and its second and fourth moments."""
        if sweeps.is_sparse(self.X):
            columns, values = self.X.indices, self.X.data.astype("float64")
            mean, square, fourth = (
                np.bincount(columns, powers, self.d) / self.N
                for powers in (values, values**2, (values**2) ** 2)
            )
            centre = self.has_bias * mean
            square, spike = np.maximum(square - centre**2, 0), square > 2 * centre**2
            return centre, square, spike * fourth
        sample = self.X[:: self.N // 1000 + 1]
        centre = self.has_bias * to_host(sample.mean(axis=0, dtype="float64"))
        shift = self.xp.asarray(centre, self.X.dtype)

        @np.errstate(over="ignore")
        def powers(chunk: tuple[slice, Any]) -> Array:
            A = chunk[1] - shift
            ones = self.xp.ones(len(A), A.dtype)
            return np.array(
                [to_host(ones @ self.xp.square(A, out=A)) for _ in range(2)]
            )

        square, fourth = sum(self.map(powers, self.chunks), np.zeros(1)) / self.N
        return centre, square, fourth

    def centred(self, rows: Any, dtype: Any = None) -> Array:
        """These rows less the centre, dense, and a column of ones for the bias."""
        X = self.X[rows]
        A = self.xp.empty((X.shape[0], self.d + 1), dtype or X.dtype)
        centre = self.xp.asarray(self.moments[0], A.dtype)
        X = X.toarray() if sweeps.is_sparse(X) else X
        self.xp.subtract(X, centre, out=A[:, :-1])
        A[:, -1] = self.has_bias
        return A
