"""A second right answer to each part, in another style than the reference's."""

import math
from collections import Counter

import numpy as np


def center_and_scale(X, X_new):
    average, spread = X.sum(0) / len(X), math.sqrt(X.var(0).mean())
    return [A / spread - average / spread for A in (X, X_new)]


def logistic_probabilities(w, b, X):
    return (1 + np.tanh((np.dot(X, w) + b) / 2)) / 2


def logistic_loss(w, b, X, y, decay):
    total, dw, db = 0, np.zeros(len(w)), 0
    for x, label, p in zip(X, y, logistic_probabilities(w, b, X), strict=True):
        margin = (x.dot(w) + b) * (1 if label else -1)
        total += max(-margin, 0) + math.log1p(math.exp(-abs(margin)))
        dw += (p - label) * x
        db += p - label
    N = len(y)
    return total / N + 0.5 * decay * sum(w**2), dw / N + decay * w, db / N


def softmax_log_probabilities(W, b, X):
    columns = W.dot(X.T) + b[:, None]
    return (columns - np.logaddexp.reduce(columns)).T


def softmax_loss(W, b, X, y, decay):
    logs = softmax_log_probabilities(W, b, X)
    own = y[:, None] == np.arange(b.size)
    slopes = (np.exp(logs) - own) / y.size
    loss = decay * np.linalg.norm(W) ** 2 / 2 - logs[own].sum() / y.size
    return loss, np.einsum("nk,nj->kj", slopes, X) + decay * W, slopes.sum(0)


def epoch_batches(N, B, rng):
    rows = np.arange(N)
    rng.shuffle(rows)
    return np.split(rows, range(B, N, B))


def fit_by_sgd(loss_of, W, b, X, y, decay, alpha, B, epochs, rng):
    W, history = W.copy(), np.zeros(epochs)
    for epoch in range(epochs):
        batches = epoch_batches(y.size, B, rng)
        for batch in batches:
            found = loss_of(W, b, X.take(batch, 0), y.take(batch), decay)
            history[epoch] += found[0] / len(batches)
            W -= alpha * found[1]
            b = b - alpha * found[2]
    return W, b, history


def confusion_counts(y, predicted, K):
    pairs = Counter(zip(y, predicted, strict=True))
    return [[pairs[i, j] for j in range(K)] for i in range(K)]


def cross_validate(classify, X, y, folds):
    def score(k):
        others = [j for j in range(folds) if j != k]
        rest = [np.concatenate([A[j::folds] for j in others]) for A in (X, y)]
        return 1 - np.mean(classify(*rest, X[k::folds]) != y[k::folds])

    return np.array([score(k) for k in range(folds)])


def learn_with_softmax(X, y, X_new):
    """Raw pixels, a random start and no decay."""
    rng = np.random.default_rng(7)
    start = rng.normal(0, 0.01, (y.max() + 1, len(X.T))), np.zeros(y.max() + 1)
    W, b, _ = fit_by_sgd(softmax_loss, *start, X, y, 0, 0.2, 32, 15, rng)
    return [int(row.argmax()) for row in softmax_log_probabilities(W, b, X_new)]
