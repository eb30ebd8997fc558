"""Forms of a few plain operations that NumPy does faster."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gradbook import activations, losses
from gradbook.arrays import Array, array_module


def column_sums(A: Array) -> Array:
    """A.sum(axis=0), for a matrix."""
    return np.ones(len(A), A.dtype) @ A if array_module(A) is np else A.sum(axis=0)


def row_sums(A: Array) -> Array:
    """A.sum(axis=-1, keepdims=True)."""
    if array_module(A) is np:
        return (A @ np.ones(A.shape[-1], A.dtype))[..., None]
    return A.sum(axis=-1, keepdims=True)


def row_dots(A: Array, B: Array) -> Array:
    """(A * B).sum(axis=-1, keepdims=True)."""
    return np.vecdot(A, B)[..., None] if array_module(A) is np else row_sums(A * B)


def softmax(S: Array) -> Array:
    """`losses.softmax`, with one new array in place of three."""
    if array_module(S) is not np:
        return losses.softmax(S)
    P = S - S.max(axis=-1, keepdims=True, initial=-math.inf)  # quicker with `initial`
    np.exp(P, out=P)
    P /= row_sums(P)
    return P


@contextmanager
def small_buffers() -> Iterator[None]:
    """Have NumPy add to a slice where it lies, and not copy it out and back."""
    with np.errstate():  # this restores the size
        np.setbufsize(1024)
        yield


def normal_cdf(z: Array) -> Array:
    """Φ(z). In float32, to within 4e-7, by Abramowitz and Stegun's formula 26.2.17."""
    if z.dtype != "float32" or array_module(z) is not np:
        return activations.normal_cdf(z)
    t = 1 / (1 + 0.2316419 * abs(z))
    tail = np.exp(-0.5 * z * z)
    series = 1.330274429 * t
    for b in (-1.821255978, 1.781477937, -0.356563782, 0.319381530):
        series += b
        series *= t
    tail *= series
    tail /= math.sqrt(2 * math.pi)
    return abs(tail - (z > 0))
