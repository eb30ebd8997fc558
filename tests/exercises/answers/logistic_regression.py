"""Right answers that take another route than the references do."""

import math

import numpy as np

import gradbook as gb


def after_evidence(p, factor):
    return gb.sigmoid(np.log(p) - np.log1p(-p) + math.log(factor))


def nearest_undecided(X, w, b):
    return [x - np.linalg.lstsq(w[None], [x @ w + b])[0] for x in X]


def weighted_binary_loss(z, y, weight):
    total = 0
    for score, label in zip(z, y, strict=True):
        loss = max(score, 0) - score * label + math.log1p(math.exp(-abs(score)))
        total += weight * loss if label else loss
    return total / len(z)


def decayed_step(X, y, w, b, alpha, decay):
    def objective(theta):
        z = X @ theta[:-1] + theta[-1]
        penalty = decay / 2 * theta[:-1] @ theta[:-1]
        return np.mean(np.log(1 + np.exp(z)) - y * z) + penalty

    theta = np.append(w, b)
    g = [objective(theta + 1e-30j * e).imag * 1e30 for e in np.eye(len(theta))]
    theta = theta - alpha * np.array(g)
    return [theta[:-1], theta[-1]]


def noisy_label_delta(z, y, epsilon):
    p = (1 + np.tanh((z + 1e-30j) / 2)) / 2
    q = (1 - epsilon) * p + epsilon * (1 - p)
    return -np.log(np.where(y, q, 1 - q)).imag * 1e30


def logistic_hessian_product(X, y, w, b, v):
    p = 1 / (1 + np.exp(-X @ (w + 1e-30j * v) - b))
    return (X.T @ (p - y)).imag * 1e30 / len(X)


def train_logistic_regression(X, y, alpha, decay, steps):
    A = np.c_[X, np.ones(len(X))]

    def objective(theta):
        p = 1 / (1 + np.exp(-A @ theta))
        return -np.log(np.where(y, p, 1 - p)).mean() + decay / 2 * sum(theta[:-1] ** 2)

    theta = np.zeros(A.shape[1])
    for _ in range(steps):
        g = [objective(theta + 1e-30j * e).imag * 1e30 for e in np.eye(len(theta))]
        theta -= alpha * np.array(g)
    return {"w": theta[:-1], "b": theta[-1], "objective": objective(theta)}
