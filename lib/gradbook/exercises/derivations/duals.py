"""Dual numbers, which carry a derivative along with a value, exact up to rounding."""

import math
from collections.abc import Callable
from functools import total_ordering
from typing import Any

import numpy as np


@total_ordering
class Dual:
    """value + slope ε. Each derivative within another has an ε of a higher `level`."""

    __slots__ = ("level", "slope", "value")

    def __init__(self, value: Any, slope: Any, level: int) -> None:
        self.value, self.slope, self.level = value, slope, level

    def _with(self, other: Any) -> tuple[Any, ...]:
        level = max(self.level, getattr(other, "level", 0))
        return *dual_parts(self, level), *dual_parts(other, level), level

    def __add__(self, other: Any) -> "Dual":
        a, da, b, db, level = self._with(other)
        return Dual(a + b, da + db, level)

    def __mul__(self, other: Any) -> "Dual":
        a, da, b, db, level = self._with(other)
        return Dual(a * b, da * b + a * db, level)

    def __truediv__(self, other: Any) -> "Dual":
        a, da, b, db, level = self._with(other)
        return Dual(a / b, (da - a / b * db) / b, level)

    def __rtruediv__(self, other: Any) -> "Dual":
        return Dual(other, 0.0, self.level) / self

    def __neg__(self) -> "Dual":
        return Dual(-self.value, -self.slope, self.level)

    def __sub__(self, other: Any) -> "Dual":
        return self + -other

    def __rsub__(self, other: Any) -> "Dual":
        return -self + other

    def __abs__(self) -> "Dual":
        return -self if self < 0 else self

    def __float__(self) -> float:
        return float(self.value)

    def __eq__(self, other: Any) -> bool:
        return float(self) == float(other)

    def __lt__(self, other: Any) -> bool:
        return float(self) < float(other)

    __radd__, __rmul__ = __add__, __mul__


def dual_parts(x: Any, level: int) -> tuple[Any, Any]:
    """The value and the slope of x, for the ε of this level."""
    if isinstance(x, Dual) and x.level == level:
        return x.value, x.slope
    return x, 0.0


SLOPES: dict[str, Callable[[Any], Any]] = {
    "exp": lambda x: elementary("exp", x),
    "log": lambda x: 1 / x,
    "sqrt": lambda x: 0.5 / elementary("sqrt", x),
    "tanh": lambda x: 1 - raised(elementary("tanh", x), 2),
    "sinh": lambda x: elementary("cosh", x),
    "cosh": lambda x: elementary("sinh", x),
    "sin": lambda x: elementary("cos", x),
    "cos": lambda x: -elementary("sin", x),
}


def elementary(name: str, x: Any) -> Any:
    """The function of `math` that has this name."""
    if not isinstance(x, Dual):
        return getattr(math, name)(x)
    return Dual(elementary(name, x.value), SLOPES[name](x.value) * x.slope, x.level)


def raised(base: Any, exponent: Any) -> Any:
    """A power, in floats: a huge one overflows at once."""
    if isinstance(exponent, Dual):
        return elementary("exp", exponent * elementary("log", base))
    if not isinstance(base, Dual):
        return math.pow(base, exponent)
    slope = exponent * raised(base.value, exponent - 1) if exponent else 0.0
    return Dual(raised(base.value, exponent), slope * base.slope, base.level)


def entrywise(function: Callable[[Any], Any], x: Any) -> Any:
    """A function of a number, on a number or on each entry of an array."""
    if isinstance(x, np.ndarray):
        return np.frompyfunc(function, 1, 1)(x)
    return function(x)
