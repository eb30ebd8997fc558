"""Right answers that take another route than the references do."""

import itertools
import math

import numpy as np


def warmup_cosine_rates(alpha, K, T):
    climb = [alpha * k / K for k in range(1, K + 1)]
    fall = [alpha * math.cos(math.pi / 2 * k / (T - K)) ** 2 for k in range(T - K)]
    return climb + fall


def exact_line_search_rate(X, y, w):
    g = np.mean([(x @ w - target) * x for x, target in zip(X, y, strict=True)], axis=0)
    return np.linalg.lstsq((X @ g)[:, None], X @ w - y)[0][0]


def shuffled_epoch(X, y, w, order, B, alpha):
    waiting = []
    for n in order:
        waiting.append((X[n] @ w - y[n]) * X[n])
        if len(waiting) == B or n == order[-1]:
            w, waiting = w - alpha * np.mean(waiting, axis=0), []
    return w


def backtracking_step(objective, gradient, theta, alpha):
    g = gradient(theta)
    for halvings in itertools.count():
        rate = alpha / 2**halvings
        v = -rate * g
        ceiling = objective(theta) + g @ v + v @ v / (2 * rate)
        if objective(theta + v) <= ceiling:
            return theta + v, rate


def power_iteration_curvature(gradient, v, steps):
    H = np.array([gradient(e) - gradient(-e) for e in np.eye(len(v))]) / 2
    h, Q = np.linalg.eigh(H)
    return np.average(h, weights=(h**steps * (v @ Q)) ** 2)


def bowl_noise_floor(H, G, alpha, B):
    disagreements = G - G.mean(axis=0)
    push = alpha**2 * disagreements.T @ disagreements / (len(G) * B)
    pull = np.eye(len(H)) - alpha * H
    moments = np.linalg.solve(np.eye(H.size) - np.kron(pull, pull), push.ravel())
    return H.ravel() @ moments / 2


def minibatch_sgd(gradient, theta, X, y, orders, B, rate):
    batches = [b for row in orders for b in np.split(row, range(B, len(row), B))]
    theta = theta.copy()
    for t, batch in enumerate(batches):
        theta -= rate(t) * gradient(theta, X.take(batch, axis=0), y.take(batch))
    return theta
