"""The same problem with features at right angles, for when rounding is the enemy.

The Hessian squares the features, so it loses what two columns differ by if that is
under 10⁻⁸ of their spread, as between a start and an end time. A QR factorization
keeps it, and also finds the features that only repeat others.
"""

from functools import cached_property

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.backends.cpu.sweeps import one_thread
from gradbook.solvers.problem import Problem

QR_ERROR = 1e-13  # of a column's spread
QR_ENTRIES = 2**16  # in a piece that stays in the cache


class Whitened(Problem):
    """Features [X − centre, 1] T. The bias is among them, and the penalty is a matrix.

    It leaves out the directions in which X varies by under `precision` of its size.
    `blurred` counts those that float64 could have kept.
    """

    def __init__(self, source: Problem, precision: float) -> None:
        with one_thread():
            self.R, self.T, self.blurred = _factors(source, precision)
        self.centre, xp = source.moments[0], source.xp
        X, T = xp.empty((source.N, len(self.R))), xp.asarray(self.T)
        for rows in _pieces(source):
            X[rows] = source.centred(rows, "float64") @ T
        design = source.K, source.weight_decay, False
        super().__init__(X, source.y, source.w, *design, source.workers)

    def from_source(self, theta: Array) -> Array:
        """The θ that gives the scores which this one gives the source."""
        W, b = theta[:, :-1], theta[:, -1]
        theta = np.column_stack([W, b + W @ self.centre]) @ self.R.T
        return np.column_stack([theta, 0 * b])

    def to_source(self, theta: Array) -> Array:
        """The other way."""
        theta = theta[:, :-1] @ self.T.T
        theta[:, -1] -= theta[:, :-1] @ self.centre
        return theta

    def decayed(self, theta: Array) -> Array:
        return theta @ self.penalty

    def centred_gradient(self, g: Array) -> Array:
        return g[:, :-1] @ self.R

    @cached_property
    def penalty(self) -> Array:
        T = np.column_stack([self.T[:-1], np.zeros(len(self.T) - 1)])
        return self.weight_decay * T.T @ T

    @cached_property
    def penalties(self) -> Array:
        return self.penalty.diagonal()


def _factors(problem: Problem, precision: float) -> tuple[Array, Array, int]:
    """R, with a row for each direction kept; the least T with RT = I; and `blurred`.

    RᵀR is the mean of w a aᵀ over the centred rows a, plus the penalty's Hessian.
    """
    from scipy.linalg import lapack

    (centre, square), d = problem.moments, problem.d
    R = np.diag(np.sqrt(problem.N * problem.penalties))
    for rows in _pieces(problem):
        A = problem.centred(rows, "float64")
        A = to_host(A if problem.w is None else A * problem.w[rows, None] ** 0.5)
        R = lapack.dtpqrt(0, min(d + 1, 16), R, A)[0]
    R /= problem.N**0.5
    size = np.hypot(centre, square**0.5)
    size[problem.wild] = abs(centre[problem.wild])
    noise = precision * size + QR_ERROR * square**0.5
    noise = np.append(noise + QR_ERROR * problem.weight_decay**0.5, QR_ERROR)
    noise[noise == 0] = 1
    # Wild features go first, or they would spread the others over their usual rows.
    scale, wild = noise.copy(), problem.wild
    scale[wild] = QR_ERROR * square[wild] ** 0.5 / 10
    R, order, *_ = lapack.dgeqp3(R / scale)
    R, order = np.triu(R), order - 1
    clarity = abs(R.diagonal()) * (scale / noise)[order]
    blurred = (clarity * precision > QR_ERROR) & (clarity <= 1)
    R = R[clarity > 1][:, np.argsort(order)]
    Q, S = np.linalg.qr(R.T)
    return R * scale, np.linalg.solve(S, Q.T).T / scale[:, None], int(blurred.sum())


def _pieces(problem: Problem) -> list[slice]:
    height = max(500, QR_ENTRIES // (problem.d + 1))
    return [slice(start, start + height) for start in range(0, problem.N, height)]
