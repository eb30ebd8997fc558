"""Right answers that take another route than the references do."""

import math
from decimal import Decimal

import numpy as np


def perplexity_of(q):
    return 1 / math.prod(share**share for share in q)


def accuracy_gap_error(q_a, N_a, q_b, N_b):
    def mean_square(q, N):
        return (N * q + N * (N - 1) * q**2) / N**2

    square = mean_square(q_a, N_a) - 2 * q_a * q_b + mean_square(q_b, N_b)
    return math.sqrt(square - (q_a - q_b) ** 2)


def measured_jacobian(f, x, epsilon):
    jacobian = np.zeros((len(f(x)), len(x)))
    for j in range(len(x)):
        offsets, values = [-epsilon, 0, epsilon], []
        for offset in offsets:
            moved = x.copy()
            moved[j] += offset
            values.append(f(moved))
        jacobian[:, j] = np.polyfit(offsets, values, 1)[0]
    return jacobian


def log_mean_probability(log_P):
    return [
        float((sum(Decimal(z).exp() for z in row) / len(row)).ln()) for row in log_P
    ]


def unit_length_gradient(W, x, grad_u):
    def loss(x):
        z = W @ x
        return grad_u @ z / np.sqrt(np.sum(z * z))

    return [loss(x + 1e-30j * e).imag * 1e30 for e in np.eye(len(x))]


def least_divergent_forecast(log_Q):
    power = 1 / Decimal(len(log_Q))
    roots = [math.prod(Decimal(z).exp() for z in column) ** power for column in log_Q.T]
    return [float(root / sum(roots)) for root in roots]


def forecast_surprise(q, z):
    log_p = z - np.logaddexp.reduce(z)
    pairs = [(a, b) for a, b in zip(q, log_p, strict=True) if a]
    return {
        "divergence": sum(a * (np.log(a) - b) for a, b in pairs),
        "entropy": sum(a * np.log(1 / a) for a, _ in pairs),
        "cross_entropy": sum(-a * b for a, b in pairs),
    }
