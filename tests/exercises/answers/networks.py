"""Right answers that take another route than the references do."""

import math

import numpy as np


def widest_within_budget(d, K, hidden, budget):
    square, linear, spare = hidden - 1, d + hidden + K, budget - K
    if not square:
        return spare // linear
    return (math.isqrt(linear**2 + 4 * square * spare) - linear) // (2 * square)


def absorb_input_scaling(W, b, mean, spread):
    def layer(x):
        return W @ ((x - mean) / spread) + b

    origin = layer(np.zeros(len(mean)))
    return np.transpose([layer(e) - origin for e in np.eye(len(mean))]), origin


def split_hidden_unit(W0, b0, W1, i, share):
    units = [*range(len(b0)), i]
    fractions = [1 - share * (j == i) for j in range(len(b0))] + [share]
    return W0[units], b0[units], W1[:, units] * fractions


def signal_with_random_biases(widths, deviations, bias_deviation, m):
    gains = np.array(widths[:-1]) * deviations**2 / 2
    return [
        2 * m * math.prod(gains[:end])
        + bias_deviation**2 * sum(math.prod(gains[j + 1 : end]) for j in range(end))
        for end in range(1, len(widths))
    ]


def patch_linear_model(weights, biases, x):
    def scores(a):
        for W, b in zip(weights, biases, strict=True):
            z = W @ a + b
            a = np.where(z.real > 0, z, 0)
        return z

    P = np.transpose([scores(x + 1e-30j * e).imag * 1e30 for e in np.eye(len(x))])
    return P, scores(x) - P @ x


def cheapest_layer_scales(weights):
    """Minimize over one hidden layer's factor at a time, until they settle."""
    squares = [float(np.vdot(W, W)) for W in weights]
    grown = [1.0] * (len(weights) + 1)
    for _ in range(60):
        for j in range(1, len(weights)):
            ratio = squares[j] / squares[j - 1]
            grown[j] = math.sqrt(grown[j - 1] * grown[j + 1]) * ratio**0.25
    return np.divide(grown[1:], grown[:-1]), grown[1:]


def network_forward_pass(weights, biases, X, y, decay):
    def sums(x, l):
        a = sums(x, l - 1).clip(0) if l else x
        return weights[l] @ a + biases[l]

    scores = [sums(x, len(weights) - 1) for x in X]
    losses = [np.logaddexp.reduce(z) - z[k] for z, k in zip(scores, y, strict=True)]
    theta = np.concatenate(weights, axis=None)
    return {"scores": scores, "objective": np.mean(losses) + decay * theta @ theta / 2}
