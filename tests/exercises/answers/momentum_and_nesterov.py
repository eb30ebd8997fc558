"""Right answers that take another route than the references do."""

import numpy as np


def step_matrix(h, alpha, mu, nu):
    """What one step does to (w, V), with the gradient taken at w + ν μ V."""
    velocity = np.array([0, mu]) - alpha * h * np.array([1, nu * mu])
    return np.array([velocity + np.array([1, 0]), velocity])


def from_stored_look_ahead(phi, U, alpha, mu):
    return np.linalg.solve([[1, mu], [0, -1 / alpha]], [phi, U])


def momentum_gradient_shares(rates, mu):
    theta = V = np.zeros(len(rates))
    for alpha, g in zip(rates, np.eye(len(rates)), strict=True):
        V = mu * V - alpha * g
        theta = theta + V
    return -theta


def nesterov_with_decay(gradient, theta, alpha, mu, decay, steps):
    phi, U = theta, 0
    for _ in range(steps):
        g = gradient(phi) + decay * phi
        U = mu * U + g
        phi = phi - alpha * (g + mu * U)
    return phi + alpha * mu * U


def momentum_with_restarts(gradient, theta, alpha, mu, steps):
    before = theta
    for _ in range(steps):
        g = gradient(theta)
        start = theta if g @ theta > g @ before else (1 + mu) * theta - mu * before
        before, theta = theta, start - alpha * g
    return theta, theta - before


def partial_look_ahead_stability(h, alpha, mu, nu):
    def factor(rate):
        return abs(np.linalg.eigvals([step_matrix(c, rate, mu, nu) for c in h])).max()

    low, high = 0, 5 / max(h)
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if factor(middle) < 1 else (low, middle)
    return low, factor(alpha)


def momentum_noise_floors(h, alpha, mu, variance):
    floors = []
    for nu in [0, 1]:
        M = step_matrix(h, alpha, mu, nu)
        push = np.full(4, alpha**2 * variance)
        floors.append(h / 2 * np.linalg.solve(np.eye(4) - np.kron(M, M), push)[0])
    return floors


def momentum_and_nesterov(gradient, theta, alpha, mu, steps):
    x = x_before = y = y_before = theta
    for _ in range(steps):
        x, x_before = x + mu * (x - x_before) - alpha * gradient(x), x
        ahead = (1 + mu) * y - mu * y_before
        y, y_before = ahead - alpha * gradient(ahead), y
    return {"momentum": x, "nesterov": y}
