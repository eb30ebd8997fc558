"""Right answers that take another route than the references do."""

import math

import numpy as np


def log_total(z):
    m = z.real.max()
    return m + np.log(np.exp(z - m).sum())


def slopes(f, z, *arguments):
    return [f(z + 1e-30j * e, *arguments).imag * 1e30 for e in np.eye(len(z))]


def softmax_among_allowed(Z, allowed):
    P = np.zeros(Z.shape)
    for n, k in np.argwhere(allowed):
        odds = [math.exp(min(z - Z[n, k], 500)) for z in Z[n, allowed[n]]]
        P[n, k] = 1 / sum(odds)
    return P


def class_precision_recall(y, predicted, K):
    precision = [
        np.mean(y[predicted == k] == k) if k in predicted else 0 for k in range(K)
    ]
    return precision, [np.mean(predicted[y == k] == k) for k in range(K)]


def label_smoothing_loss(Z, y, epsilon):
    def loss(z, label):
        return log_total(z) - (1 - epsilon) * z[label] - epsilon * z.mean()

    samples = list(zip(Z, y, strict=True))
    return [loss(*s) for s in samples], [slopes(loss, *s) for s in samples]


def distance_to_region_edge(X, W, b):
    distances = []
    for x in X:
        z = W @ x + b
        k = z.argmax()
        moves = [
            np.linalg.lstsq([W[i] - W[k]], [z[k] - z[i]])[0]
            for i in range(len(W))
            if i != k
        ]
        distances.append(min(math.hypot(*move) for move in moves))
    return distances


def temperature_slope(Z, y, T):
    rows = zip(Z / (T + 1e-30j), y, strict=True)
    return np.mean([log_total(z) - z[label] for z, label in rows]).imag * 1e30


def label_set_loss(Z, allowed):
    def loss(z, inside):
        return log_total(z) - log_total(z[inside])

    samples = list(zip(Z, allowed, strict=True))
    return [loss(*s) for s in samples], [slopes(loss, *s) for s in samples]


def softmax_objective_and_gradient(X, y, W, b, decay):
    L, dW, db = decay * np.linalg.norm(W) ** 2 / 2, decay * W, np.zeros(len(b))
    for x, label in zip(X, y, strict=True):
        z = W @ x + b
        total = np.logaddexp.reduce(z)
        L += (total - z[label]) / len(y)
        for k in range(len(b)):
            error = (np.exp(z[k] - total) - (k == label)) / len(y)
            dW[k] += error * x
            db[k] += error
    return {"objective": L, "dW": dW, "db": db}
