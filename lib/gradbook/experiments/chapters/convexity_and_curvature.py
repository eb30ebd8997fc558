"""A second logistic and softmax regression, to which the chapter holds the solver."""

from collections.abc import Callable

import numpy as np

from gradbook.arrays import Array
from gradbook.checks import complex_step
from gradbook.checks.references import plain_softmax
from gradbook.solvers.problem import Problem


class Regression:
    """Regression with K outputs, from earlier chapters' formulas alone. θ is flat."""

    def __init__(self, X: Array, y: Array, K: int = 1, decay: float = 0.0) -> None:
        self.A, self.y, self.K = np.c_[X, np.ones(len(X))], y, K
        self.decay = np.tile(np.r_[np.full(self.A.shape[1] - 1, decay), 0], K)
        self.problem = Problem(self.A[:, :-1], y, None, K, decay, True)

    def P(self, theta: Array) -> Array:
        """The probabilities, with a column for class 0 even if K is 1."""
        Z = self.A @ theta.reshape(self.K, -1).T
        Z = np.c_[0 * Z, Z] if self.K == 1 else Z
        return plain_softmax(Z - Z.real.max(axis=1, keepdims=True))

    def L(self, theta: Array) -> float:
        J = -np.log(self.P(theta)[np.arange(len(self.y)), self.y])
        return J.mean() + self.decay @ theta**2 / 2

    def g(self, theta: Array) -> Array:
        P = self.P(theta)
        delta = (P - np.eye(P.shape[1])[self.y])[:, -self.K :]
        return (delta.T @ self.A).ravel() / len(P) + self.decay * theta

    def H(self, theta: Array) -> Array:
        """The Hessian, by nudging the gradient."""
        return complex_step(self.g, theta)

    def fixed_bound(self) -> Array:
        """A matrix that curves at least as much as the Hessian does anywhere."""
        block = self.A.T @ self.A / len(self.A) / (4 if self.K == 1 else 2)
        return np.kron(np.eye(self.K), block) + np.diag(self.decay)

    def walk(self, step: Callable[[Array], Array], count: int) -> Array:
        """Row t is θ_t, from θ = 0. `step` is a function of θ."""
        path = [np.zeros(len(self.decay))]
        for _ in range(count):
            path.append(path[-1] + step(path[-1]))
        return np.array(path)

    def newton_step(self, theta: Array) -> Array:
        return -np.linalg.solve(self.H(theta), self.g(theta))


def toy(K: int = 1, decay: float = 0.0) -> Regression:
    """Nine random samples with two features."""
    X = np.random.default_rng(0).normal(1, size=(9, 2))
    return Regression(X, np.arange(9) % max(K, 2), K, decay)
