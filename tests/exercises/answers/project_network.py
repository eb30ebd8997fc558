"""A second right answer to each part, in another style than the reference's."""

import math
from itertools import pairwise

import numpy as np


def initial_parameters(sizes, rng):
    weights = [rng.standard_normal((m, n)) / (n / 2) ** 0.5 for n, m in pairwise(sizes)]
    return [array for W in weights for array in (W, np.zeros(len(W)))]


def layer_activations(theta, X):
    W, b, *rest = theta
    sums = np.einsum("ij,nj->ni", W, X) + b
    return [X, *layer_activations(rest, sums.clip(min=0))] if rest else [X, sums]


def loss_and_errors(Z, y):
    totals = np.logaddexp.reduce(Z, axis=1)
    errors, loss = np.exp(Z - totals[:, None]), 0
    for n, label in enumerate(y):
        errors[n, label] -= 1
        loss += (totals[n] - Z[n, label]) / len(y)
    return loss, errors


def back_through_layer(W, A, Delta):
    both = Delta.T.dot(np.c_[A, np.ones(len(A))]) / len(Delta)
    return both[:, :-1], both[:, -1], W.T.dot(Delta.T).T


def backpropagate(theta, X, y, decay):
    *inputs, scores = layer_activations(theta, X)
    loss, errors = loss_and_errors(scores, y)
    backwards = []
    for W in theta[-2::-2]:
        below = inputs.pop()
        dW, db, errors = back_through_layer(W, below, errors)
        errors[below <= 0] = 0
        backwards += [db, dW + W * decay]
    penalty = sum(np.vdot(W, W) for W in theta[::2])
    return loss + 0.5 * decay * penalty, backwards[::-1]


def gradient_check(loss_of, theta, claimed, eps):
    def slope(k, nudge):
        up, down = (
            [*theta[:k], theta[k] + d, *theta[k + 1 :]] for d in (nudge, -nudge)
        )
        return (loss_of(up) - loss_of(down)) / eps / 2

    def gap(g, n):
        lengths = [math.hypot(*a.flat) for a in (g - n, g, n)]
        return lengths[0] / max(lengths[1] + lengths[2], 1e-300)

    numeric = [
        np.reshape(
            [slope(k, eps * e.reshape(a.shape)) for e in np.eye(a.size)], a.shape
        )
        for k, a in enumerate(theta)
    ]
    return numeric, np.array([*map(gap, claimed, numeric)])


class MomentumOptimizer:
    """In the form that frameworks use: a sum of gradients, scaled at the end."""

    def __init__(self, alpha, mu):
        self.rate, self.fade, self.sums = alpha, mu, {}

    def step(self, theta, gradient):
        self.sums = {
            k: g + self.fade * self.sums.get(k, 0) for k, g in enumerate(gradient)
        }
        return [a - self.rate * self.sums[k] for k, a in enumerate(theta)]


class AdamOptimizer:
    """On one long vector, with weighted means that need no correction."""

    def __init__(self, alpha, beta1=0.9, beta2=0.999, eps=1e-8):
        self.rate, self.eps, self.fades = alpha, eps, np.array([[beta1], [beta2]])
        self.totals = self.weights = 0

    def step(self, theta, gradient):
        g = np.concatenate([a.ravel() for a in gradient])
        self.totals = self.fades * self.totals + [g, g * g]
        self.weights = self.fades * self.weights + 1
        mean, square = self.totals / self.weights
        ends = np.cumsum([a.size for a in theta])
        moves = np.split(self.rate * mean / (square**0.5 + self.eps), ends[:-1])
        return [a - d.reshape(a.shape) for a, d in zip(theta, moves, strict=True)]


def train_network(theta, X, y, decay, optimizer, B, epochs, rng):
    losses = np.zeros((epochs, math.ceil(len(y) / B)))
    for epoch, k in np.ndindex(losses.shape):
        if k == 0:
            order = rng.permutation(len(y))
            images, labels = X[order], y[order]
        losses[epoch, k], slopes = backpropagate(theta, images[:B], labels[:B], decay)
        theta, images, labels = optimizer.step(theta, slopes), images[B:], labels[B:]
    return theta, losses.mean(axis=1)


def learn_with_network(X, y, X_new):
    """Two hidden layers, standardized pixels and momentum."""
    rng, mean, spread = np.random.default_rng(3), X.mean(), X.std()
    start = initial_parameters([len(X.T), 48, 32, y.max() + 1], rng)
    optimizer = MomentumOptimizer(0.02, 0.9)
    theta, _ = train_network(start, (X - mean) / spread, y, 0, optimizer, 64, 12, rng)
    return np.argmax(layer_activations(theta, (X_new - mean) / spread).pop(), 1)
