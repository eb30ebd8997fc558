"""Right answers that take another route than the references do."""

import numpy as np


def logistic_slope(A, theta, decay, y):
    p = 1 / (1 + np.exp(-A @ theta))
    return (p - y) @ A / len(A) + decay * np.append(theta[:-1], 0)


def nudged_hessian(A, theta, decay):
    nudges = 1e-20j * np.eye(len(theta))
    return np.imag([logistic_slope(A, theta + e, decay, 0) for e in nudges]) / 1e-20


def logistic_newton_step(A, theta, decay, y):
    inverse = np.linalg.inv(nudged_hessian(A, theta, decay))
    return theta - inverse @ logistic_slope(A, theta, decay, y)


def standardized_step(g_w, g_b, m, sigma):
    U = np.diag(np.append(1 / sigma, 1))
    U[-1, :-1] = -m / sigma
    step = -U @ U.T @ np.append(g_w, g_b)
    return step[:-1], step[-1]


def two_loop_product(g, S, U, gamma):
    # BFGS can also be written as an update of the Hessian itself.
    H = np.eye(len(g)) / gamma
    for s, u in zip(S, U, strict=True):
        H = H - np.outer(H @ s, H @ s) / (s @ H @ s) + np.outer(u, u) / (s @ u)
    return np.linalg.solve(H, g)


def softmax_hessian_product(A, P, v):
    blocks = [
        np.kron(np.diag(p) - np.outer(p, p), np.outer(a, a))
        for a, p in zip(A, P, strict=True)
    ]
    return (np.mean(blocks, axis=0) @ v.ravel()).reshape(v.shape)


def capped_chances(c, wanted):
    corners = np.append(0, np.sort(1 / c))
    totals = [np.minimum(1, c * scale).sum() for scale in corners]
    return np.minimum(1, c * np.interp(wanted, totals, corners))


def fixed_bound_factor(A, theta, decay):
    # At θ = 0 every sample is as doubtful as it can be, so the Hessian is the bound.
    U = np.linalg.cholesky(np.linalg.inv(nudged_hessian(A, 0 * theta, decay)))
    H = U.T @ nudged_hessian(A, theta, decay) @ U
    return np.linalg.norm(np.eye(len(H)) - H, 2)


def newtons_method(objective, gradient, hessian, theta, steps):
    if not steps:
        return theta
    h, Q = np.linalg.eigh(hessian(theta))
    trials = (theta - 0.5**k * Q @ (Q.T @ gradient(theta) / h) for k in range(2000))
    best = next(point for point in trials if objective(point) <= objective(theta))
    return newtons_method(objective, gradient, hessian, best, steps - 1)
