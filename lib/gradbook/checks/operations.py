"""The operations that take one route for floats and another for SymPy's symbols."""

from typing import Any

import numpy as np
import sympy

from gradbook.algebra.arithmetic import FormulaError

__all__ = ["FormulaError", "derivative", "elementwise", "is_symbolic", "power", "prime"]


def is_symbolic(x: Any) -> bool:
    """Whether x is a SymPy expression or an array of them."""
    return np.asarray(x).dtype == object


def elementwise(name: str, x: Any) -> Any:
    """The function that both NumPy and SymPy know by this name, on every entry."""
    if is_symbolic(x):
        return np.frompyfunc(getattr(sympy, name), 1, 1)(x)
    return getattr(np, name)(x)


def power(a: Any, exponent: Any) -> Any:
    """A matrix power for a matrix, and entry by entry otherwise."""
    if np.ndim(a) < 2:
        return np.power(a, exponent)
    if is_symbolic(a):
        return np.array(sympy.Matrix(a) ** exponent)
    return np.linalg.matrix_power(a, int(exponent))


def derivative(y: Any, x: Any) -> Any:
    """SymPy's derivative of y by x: a number, a gradient or a Jacobian."""
    if not all(isinstance(s, sympy.Symbol) for s in np.ravel(x)):
        raise FormulaError("can differentiate only by symbols; give this one a value")
    return np.frompyfunc(sympy.diff, 2, 1).outer(y, x)


def prime(f: Any) -> Any:
    """SymPy's derivative of a function of one number."""
    t = sympy.Dummy(real=True)
    return np.frompyfunc(sympy.Lambda(t, sympy.diff(f(t), t)), 1, 1)
