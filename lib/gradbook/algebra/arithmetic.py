"""Arithmetic as mathematicians write it: on floats or objects, with no broadcasting."""

from typing import Any

import numpy as np


class FormulaError(AssertionError):
    """A formula is false, or means nothing, for the values given."""


def same_shape(a: Any, b: Any) -> None:
    """Refuse two arrays of different shapes. A scalar goes with anything."""
    if np.ndim(a) and np.ndim(b) and np.shape(a) != np.shape(b):
        raise FormulaError(f"shapes {np.shape(a)} and {np.shape(b)} do not match")


def add(a: Any, b: Any) -> Any:
    """a + b."""
    same_shape(a, b)
    return np.add(a, b)


def subtract(a: Any, b: Any) -> Any:
    """a − b."""
    return add(a, -b)


def hadamard(a: Any, b: Any) -> Any:
    """a ⊙ b."""
    same_shape(a, b)
    return np.multiply(a, b)


def divide(a: Any, b: Any) -> Any:
    """a / b."""
    same_shape(a, b)
    return np.divide(a, b)


def multiply(a: Any, b: Any) -> Any:
    """The matrix product. A vector is a column, and a 1 by 1 result is a number."""
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    left, right = a.reshape(len(a), -1), b.reshape(len(b), -1)
    if left.shape[1] != right.shape[0]:
        raise FormulaError(f"cannot multiply shapes {left.shape} and {right.shape}")
    product = left @ right
    if product.size == 1:
        return product[0, 0]
    return product[:, 0] if b.ndim == 1 else product


def transpose(a: Any) -> Any:
    """aᵀ. A column becomes a row."""
    return np.atleast_2d(a) if np.ndim(a) == 1 else np.transpose(a)


def entry(a: Any, *indices: Any) -> Any:
    """a[i][j]..., counting from 0. Negative indices do not wrap."""
    for index in indices:
        if index < 0 or index != int(index):
            raise FormulaError(f"{index} is not an index")
        a = a[int(index)]
    return a


def matrix(rows: list[list[Any]]) -> Any:
    """A matrix written out in full. A single column is a vector."""
    array = np.array(rows)
    return array[:, 0] if array.shape[1] == 1 else array
