"""Losses. Each gives the loss J of every row of z, and the error δ = ∂J/∂z."""

from collections.abc import Callable
from typing import TypeAlias

from gradbook.activations import ACTIVATIONS, Activation, sigmoid, softplus
from gradbook.arrays import Array, array_module, as_floats
from gradbook.support import inputs

Loss: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]


def softmax(z: Array) -> Array:
    """exp(z) / Σ exp(z) over the last axis, with no overflow."""
    xp, z = as_floats(z)
    e = xp.exp(z - z.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def log_softmax(z: Array) -> Array:
    """z − log Σ exp(z) over the last axis: right even where softmax rounds to 0."""
    xp, z = as_floats(z)
    z = z - z.max(axis=-1, keepdims=True)
    return z - xp.log(xp.exp(z).sum(axis=-1, keepdims=True))


def binary_cross_entropy(z: Array, y: Array) -> tuple[Array, Array]:
    """J and δ = σ(z) − y, for a column of logits z and a vector of labels 0 or 1."""
    y = y.astype(z.dtype).reshape(z.shape)
    J = softplus((1 - 2 * y) * z)
    return J.ravel(), sigmoid(z) - y


def softmax_cross_entropy(z: Array, y: Array) -> tuple[Array, Array]:
    """J = −log p[y] and δ = p − onehot(y), for rows of logits z and labels y."""
    xp = array_module(z)
    log_p = log_softmax(z)
    rows = xp.arange(len(y))
    delta = xp.exp(log_p)
    delta[rows, y] -= 1
    return -log_p[rows, y], delta


def squared_error(z: Array, y: Array, output: Activation) -> tuple[Array, Array]:
    """J = ‖g(z) − y‖² / 2 and δ = (g(z) − y) ⊙ g′(z), for the output function g."""
    residual = output.f(z) - y
    return (residual**2).sum(axis=1) / 2, residual * output.f_prime(z)


def weighted(loss: Loss, w: Array) -> Loss:
    """The same loss, with row n counted w[n] times."""

    def weighted_loss(z: Array, y: Array) -> tuple[Array, Array]:
        J, delta = loss(z, y)
        return w * J, w[:, None] * delta

    return weighted_loss


def cross_entropy_for(outputs: int) -> Loss:
    """One output is the logit of class 1; several are one logit for each class."""
    return binary_cross_entropy if outputs == 1 else softmax_cross_entropy


def cross_entropy_by_position(z: Array, y: Array) -> tuple[Array, Array]:
    """Each sample's J is the mean over its T positions, and its δ is one long row."""
    N, K, T = len(z), z.shape[-1], y.size // len(y)
    J, delta = cross_entropy_for(K)(z.reshape(-1, K), y.ravel().astype("int64"))
    return J.reshape(N, T).sum(axis=1) / T, delta.reshape(N, T * K) / T


def squared_error_by_sample(z: Array, y: Array) -> tuple[Array, Array]:
    """Squared error, with all of a sample's outputs as one long row."""
    z, y = z.reshape(len(z), -1), y.reshape(len(y), -1).astype(z.dtype)
    return squared_error(z, y, ACTIVATIONS["identity"])


def cross_entropy(logits: Array, labels: Array) -> float:
    """The mean cross-entropy of N rows of K logits against N labels in 0..K−1.

    A single column of logits means two classes, as in logistic regression. Logits of
    shape (N, T, K) take a label for each position, in the shape (N, T).
    """
    xp, z = as_floats(inputs.numbers(logits, "logits"))
    z = z if z.ndim > 2 else inputs.matrix(z, "logits")
    y = xp.asarray(inputs.labels(labels, z.shape, "labels"))
    return float(cross_entropy_by_position(z, y)[0].mean(dtype="float64"))
