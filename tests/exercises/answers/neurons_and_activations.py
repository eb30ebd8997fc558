"""Right answers that take another route than the references do."""

import math
from decimal import Decimal, localcontext

import numpy as np


def switch_through(x0, a0, x1, a1):
    return np.linalg.solve([[x0, 1], [x1, 1]], 2 * np.arctanh([2 * a0 - 1, 2 * a1 - 1]))


def tanh_open_range(w, b, least):
    inside, outside = 0, 20
    for _ in range(60):
        z = (inside + outside) / 2
        inside, outside = (z, outside) if math.cosh(z) ** -2 > least else (inside, z)
    return np.sort([(z - b) / w, (-z - b) / w], axis=0)


def softplus_inverse(a):
    with localcontext(prec=50):
        return [float((Decimal(value).exp() - 1).ln()) for value in a]


def swish_slopes(z, beta):
    def swish(z, beta):
        return z * (1 + np.tanh(beta * z / 2)) / 2

    return swish(z + 1e-30j, beta).imag * 1e30, swish(z, beta + 1e-30j).imag * 1e30


def learned_leak_gradient(X, w, b, gamma, requests):
    def loss(theta):
        z = X @ theta[:-2] + theta[-2]
        return np.mean(requests * np.where(z.real > 0, z, theta[-1] * z))

    theta = np.append(w, [b, gamma])
    g = [loss(theta + 1e-30j * e).imag * 1e30 for e in np.eye(len(theta))]
    return g[:-2], g[-2], g[-1]


def corners_and_slopes(w, b, v):
    corners = sorted(-b / w)
    x = np.array([corners[0] - 1, *corners, corners[-1] + 1])
    heights = np.maximum(np.outer(x, w) + b, 0) @ v
    return corners, np.diff(heights) / np.diff(x)


def neuron_and_gradient(x, w, b, activation, request):
    z = np.sum(w * x) + b + 1e-30j
    if activation == "relu":
        a = z if z.real > 0 else 0j
    elif activation == "softplus":
        a = np.log(1 + np.exp(z))
    else:
        a = np.tanh(z) if activation == "tanh" else (1 + np.tanh(z / 2)) / 2
    db = request * a.imag * 1e30
    return {"a": a.real, "dw": [db * one for one in x], "db": db}
