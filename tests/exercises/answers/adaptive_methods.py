"""Right answers that take another route than the references do."""

import numpy as np


def fading_sums(values, beta):
    """Row t adds up rows 0 to t, each times (1 − β) β^age."""
    age = np.subtract.outer(np.arange(len(values)), np.arange(len(values)))
    return np.tril((1 - beta) * beta ** abs(age)) @ values


def adam_saved_step(m, s, t, alpha, beta1, beta2, eps):
    c1, c2 = (fading_sums(np.ones(t), beta)[-1] for beta in (beta1, beta2))
    return -alpha * c2**0.5 / c1 * m / (s**0.5 + eps * c2**0.5)


def restarting_cosine(peak, length, steps):
    rounds = np.arange(steps) / length + 1
    return peak * np.cos(np.pi / 2 * (rounds / 2 ** np.floor(np.log2(rounds)) - 1)) ** 2


def adamw_run(theta, G, alpha, decay):
    m = fading_sums(G, 0.9) / fading_sums(np.ones_like(G), 0.9)
    s = fading_sums(G * G, 0.999) / fading_sums(np.ones_like(G), 0.999)
    kept = (1 - alpha * decay) ** np.arange(len(G), -1, -1)
    return kept @ np.vstack([theta, -alpha * m / np.sqrt(s)])


def amsgrad_run(G, alpha, beta):
    records = np.maximum.accumulate(fading_sums(G * G, beta))
    return -alpha * (G / np.sqrt(records)).sum(axis=0)


def changing_memory_correction(betas):
    shares = np.array([(1 - b) * np.prod(betas[t + 1 :]) for t, b in enumerate(betas)])
    return shares.sum(), np.sum((shares / shares.sum()) ** 2)


def rmsprop_drift(g, alpha, beta):
    same = np.eye(len(g))
    s = np.linalg.solve(same - beta * np.roll(same, 1, axis=0), (1 - beta) * g**2)
    return -alpha * np.sum(g / np.sqrt(s))


def run_adam(gradient, theta, alpha, beta1, beta2, eps, steps):
    seen = []
    for t in range(steps):
        seen.insert(0, gradient(theta))
        first, second = beta1 ** np.arange(t + 1), beta2 ** np.arange(t + 1)
        mean = np.average(seen, 0, first)
        square = np.average(np.square(seen), 0, second)
        theta = theta - alpha * mean / (square**0.5 + eps)
    m, s = (1 - beta1) * first @ seen, (1 - beta2) * second @ np.square(seen)
    return {"theta": theta, "m": m, "s": s}
