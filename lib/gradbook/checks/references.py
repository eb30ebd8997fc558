"""Routes to a value that share nothing with the derivation that they test."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from gradbook.arrays import Array
from gradbook.checks.operations import elementwise


def symbols(name: str, *shape: int, positive: bool | None = None) -> Any:
    """A real SymPy symbol, or an array of them if a shape is given."""
    return sympy.symarray(name, shape, real=True, positive=positive)[()]


def complex_step(f: Callable[[Array], Any], x: Any) -> Array:
    """Every partial derivative of f at x, to machine precision: Im f(x + ih) / h.

    The result has the axes of f(x), then those of x. f must be analytic as written:
    use ``z * (z.real > 0)`` for ReLU, and no ``abs``, ``maximum`` or ``norm``.
    """
    x, h = np.asarray(x, "float64"), 1e-30
    nudges = np.eye(x.size).reshape(x.size, *x.shape)
    slopes = np.stack([np.imag(f(x + 1j * h * nudge)) / h for nudge in nudges], axis=-1)
    return slopes.reshape(slopes.shape[:-1] + x.shape)[()]


def measured_slope(f: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The slope of f, from its values on either side. f need not be analytic."""
    return lambda z: (f(z + 1e-6) - f(z - 1e-6)) / 2e-6


def plain_sigmoid(z: Any) -> Any:
    """The formula as it stands, which takes symbols and complex numbers too."""
    return 1 / (1 + elementwise("exp", -z))


def plain_softmax(z: Array) -> Array:
    """Likewise the softmax, over the last axis."""
    powers = elementwise("exp", z)
    return powers / powers.sum(axis=-1, keepdims=True)


def plain_cross_entropy(z: Array, label: int) -> Any:
    """The loss of one sample's scores, which may be complex."""
    return np.log(np.exp(z).sum()) - z[label]
