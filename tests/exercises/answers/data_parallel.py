"""Right answers that take another route than the references do."""

import numpy as np


def combine_shares(gradients, counts):
    return np.repeat(gradients, counts, axis=0).mean(axis=0)


def rank_messages(X, y, owner, R, w, decay):
    each_sample = (X @ w - y)[:, None] * X + decay * w
    return np.eye(R)[owner].T @ each_sample / len(X)


def rates_for_larger_batch(rates, k, warm):
    new = np.diff(np.cumsum(rates)[k - 1 :: k], prepend=0)
    for t in range(min(warm, len(new))):
        new[t] *= (t + 1) / warm
    return new


def ring_after_rounds(x, rounds):
    held, R = x.copy(), len(x)
    for j in range(R):
        route = (j + np.arange(rounds + 1)) % R
        held[route, j] = np.cumsum(x[route, j])
    return held


def half_ring(ranks, length, link):
    return sum(link @ [1, length / ranks] for _ in range(1, ranks))


def two_level_all_reduce_times(n, k, M, near, far):
    there = half_ring(k, M, near) + half_ring(n, M / k, far)
    return 2 * there, 2 * half_ring(n * k, M, far)


def quickest_batch(S, B0, R, M, u, q, tau, c):
    def run(B):
        return S * (1 + B0 / B) * (u + q * B / R + 2 * half_ring(R, M, np.r_[tau, c]))

    low, high = 1, 1e5
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if run(middle + 1e-4) < run(middle) else (low, middle)
        )
    return low, run(low)


def ring_all_reduce(x):
    R = len(x)
    chunks = np.split(x, R, axis=1)

    def message(t, r):
        return sum(chunks[(r - t) % R][(r - k) % R] for k in range(min(t + 1, R)))

    sent = [[message(t, r) for r in range(R)] for t in range(2 * R - 2)]
    return {"sent": sent, "held": np.tile(x.sum(axis=0), (R, 1))}
