"""Awkward regression problems, and answers that share no code with the solver."""

import numpy as np
from scipy.optimize import linprog
from scipy.special import log_softmax


def _near_copy(rng, Z, X, j):
    X[:, j] = X[:, j - 1] + 10 ** rng.uniform(-7, -2) * X[:, j - 1].std() * Z[:, j]


def _offset(rng, Z, X, j):
    X[:, j] += 10 ** rng.uniform(2, 7)


def _scaled(rng, Z, X, j):
    X[:, j] *= 10 ** rng.uniform(-6, 8)


def _repeated(rng, Z, X, j):
    Z[:, j], X[:, j] = 0, rng.choice([1, -2, 0.3]) * X[:, j - 1]


def _rare_dummy(rng, Z, X, j):
    Z[:, j] = X[:, j] = rng.permutation(len(Z)) < rng.integers(1, 30)


def _heavy_tailed(rng, Z, X, j):
    X[:, j] = rng.standard_cauchy(len(Z)) ** rng.integers(1, 3)
    Z[:, j] = X[:, j] if rng.random() < 0.5 else np.tanh(X[:, j])


def _times(rng, Z, X, j):
    X[:, j - 1] = 1.7e9 + rng.uniform(0, 3e7, len(Z))
    X[:, j] = X[:, j - 1] + 60 * Z[:, j]


FLAWS = [_near_copy, _offset, _scaled, _repeated, _rare_dummy, _heavy_tailed, _times]


def awkward(rng, rows, features, classes):
    """Labels that depend on tame features, and a disguise of those with a few flaws."""
    Z = rng.normal(size=(rows, features))
    X = Z.copy()
    for j in np.sort(rng.permutation(np.arange(1, features))[: rng.integers(1, 6)]):
        FLAWS[rng.integers(len(FLAWS))](rng, Z, X, j)
    z = Z @ rng.normal(size=(features, classes)) * 2 / features**0.5
    y = (z + rng.gumbel(size=z.shape)).argmax(axis=1)
    y[:classes] = range(classes)
    return X, y


def objective(theta, X, y, decay, w=None):
    """In extended precision where there is one, since the terms may cancel."""
    W, b = theta[:, :-1].astype(np.longdouble), theta[:, -1]
    z = (X.astype(np.longdouble) @ W.T + b).astype(float)
    z = np.c_[0 * z, z] if len(theta) == 1 else z
    loss = np.average(-log_softmax(z, axis=1)[np.arange(len(y)), y], weights=w)
    return float(loss + decay / 2 * (W**2).sum())


def _axes(X, decay, precision):
    """T, which gives [X, 1] T orthonormal columns if the penalty counts as rows."""
    X = X.astype(float)
    middle, (N, d) = np.median(X, axis=0), X.shape
    A = np.r_[np.c_[X - middle, np.ones(N)] / N**0.5, decay**0.5 * np.eye(d, d + 1)]
    sizes = np.r_[np.sqrt((X**2).mean(axis=0) + decay), 1] + 1e-300
    _, s, V = np.linalg.svd(A / sizes, full_matrices=False)
    T = V[s > precision].T / s[s > precision] / sizes[:, None]
    whole = A[:N] @ T * N**0.5
    T[-1] -= middle @ T[:-1]
    return whole, T


def newton(X, y, outputs, decay, w=None, precision=1e-13):
    """θ by Newton's method on principal axes, with halving."""
    A, T = _axes(X, decay, precision)
    N, n, K = *A.shape, max(2, outputs)
    w = np.full(N, 1 / N) if w is None else w / w.sum()
    # Of all θ with the same probabilities, that which sums to 0 is penalized least.
    C = np.eye(2)[:, 1:] if outputs == 1 else np.eye(K)[:, 1:] - 1 / K
    penalty, Y = decay * np.kron(C.T @ C, T[:-1].T @ T[:-1]), np.eye(K)[y]

    def value(v):
        log_p = log_softmax(A @ (C @ v.reshape(-1, n)).T, axis=1)
        return -w @ log_p[Y == 1] + v @ penalty @ v / 2, np.exp(log_p)

    v = np.zeros((K - 1) * n)
    for _ in range(100):
        L, P = value(v)
        g = ((w * (P - Y).T)[1:] @ A).ravel() + penalty @ v
        bends = [
            [w * P[:, k] * ((k == i) - P[:, i]) for i in range(1, K)]
            for k in range(1, K)
        ]
        H = np.block([[(A.T * c) @ A for c in row] for row in bends]) + penalty
        step = np.linalg.lstsq(H, g, 1e-15)[0]
        while value(v - step)[0] > L * (1 + 1e-14):
            step /= 2
        v -= step
        if g @ step < 1e-18:
            break
    return (C @ v.reshape(-1, n))[-outputs:] @ T.T


def separable(X, y):
    """By a linear program: can some lead widen while none narrows?"""
    A, onehot = _axes(X, 0, 1e-13)[0], np.eye(y.max() + 1)
    n, rival = np.nonzero(onehot[y] == 0)
    signs = (onehot[y[n]] - onehot[rival])[:, 1:]
    gains = (signs[:, :, None] * A[n, None, :]).reshape(len(n), -1)
    total, limits = gains.sum(axis=0), np.r_[np.zeros(len(n)), len(n)]
    found = linprog(-total, np.r_[-gains, [total]], limits, bounds=(None, None))
    return bool(found.success and -found.fun > 1)
