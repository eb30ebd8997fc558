"""Right answers that take another route than the references do."""

import math

import numpy as np


def complex_step(function, point):
    found = np.zeros(point.shape)
    for index in np.ndindex(point.shape):
        nudged = point.astype(complex)
        nudged[index] += 1e-30j
        found[index] = function(nudged).imag * 1e30
    return found


def huber_output_errors(Z, Y, c):
    def loss(Z):
        size = (Z - Y) * np.sign(Z.real - Y)
        return np.where(size.real <= c, size**2 / 2, c * (size - c / 2)).sum()

    return complex_step(loss, Z)


def mish_hidden_errors(Z, W, Delta_next):
    def loss(Z):
        return np.sum((Z * np.tanh(np.log(1 + np.exp(Z)))) @ W.T * Delta_next)

    return complex_step(loss, Z)


def gradient_by_input(weights, biases, x, y):
    def loss(a):
        for W, b in zip(weights, biases, strict=True):
            z = W @ a + b
            a = np.tanh(z)
        return np.log(np.exp(z).sum()) - z[y]

    return complex_step(loss, x)


def residual_block_backward(A, W0, W1, G):
    def loss(A, W0, W1):
        return np.sum(G * (A + np.tanh(A @ W0.T) @ W1.T))

    return [
        complex_step(lambda M: loss(M, W0, W1), A),
        complex_step(lambda M: loss(A, M, W1), W0),
        complex_step(lambda M: loss(A, W0, M), W1),
    ]


def sample_gradient_lengths(A, Delta):
    return [
        math.hypot(*np.outer(delta, a).flat, *delta)
        for a, delta in zip(A, Delta, strict=True)
    ]


def layer_norm_errors(Z, G, epsilon):
    def loss(Z):
        centred = Z - Z.mean(axis=1, keepdims=True)
        v = np.mean(centred**2, axis=1, keepdims=True)
        return np.sum(G * centred / np.sqrt(v + epsilon))

    return complex_step(loss, Z)


def network_gradients(weights, biases, X, y, decay):
    Ws, bs = [W + 0j for W in weights], [b + 0j for b in biases]

    def objective():
        z = Ws[0] @ X.T + bs[0][:, None]
        for W, b in zip(Ws[1:], bs[1:], strict=True):
            z = W @ np.tanh(z) + b[:, None]
        J = np.log(np.exp(z).sum(axis=0)) - z[y, range(len(y))]
        return J.mean() + decay / 2 * sum((W * W).sum() for W in Ws)

    def slopes(array):
        found = np.zeros(array.shape)
        for i in np.ndindex(array.shape):
            array[i] += 1e-30j
            found[i] = objective().imag * 1e30
            array[i] = array[i].real
        return found

    return {"dW": [slopes(W) for W in Ws], "db": [slopes(b) for b in bs]}
