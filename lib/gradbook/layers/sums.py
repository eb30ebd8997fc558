"""Sums written as products, which NumPy does several times faster on short rows."""

import numpy as np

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
