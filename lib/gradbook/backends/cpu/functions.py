"""The functions that formulas call, on whole vectors. C's take one number at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradbook.backends.cpu.vectors import (
    Value,
    floats,
    intrinsic,
    maximum,
    minimum,
    now,
    where,
)
from gradbook.backends.tracing import Statement

# ln 2 in two parts. The first has so few bits that its multiples are exact.
LN2, LN2_REST = 355 / 512, -2.1219444005469058e-4


def evaluate(
    statements: Sequence[Statement], values: dict[str, Value]
) -> dict[str, Value]:
    """Run a traced formula on these, and return all the values that it ends with."""
    names: dict[str, Any] = {f.__name__: f for f in (exp, log, log1p, tanh, ndtr)}
    names |= {"maximum": maximum, "minimum": minimum, "T": floats}
    names["sqrt"] = lambda x: intrinsic("sqrt", x)
    for target, expression, _ in statements:
        values[target] = eval(expression, names, values)  # the library's own text
    return values


def exp(x: Value) -> Value:
    """eˣ. It may be 0 if subnormal, and ∞ if within √2 of the largest float."""
    power, rest = _split(x)
    return power * (1 + rest)


def tanh(z: Value) -> Value:
    """Through e^(−2|z|) − 1, which keeps its digits near 0."""
    power, rest = _split(-2 * abs(z))
    below_one = power * rest + (power - 1)
    return intrinsic("copysign", below_one / (below_one + 2), z)


def log(x: Value) -> Value:
    """Of x = 2ⁿ m, where m is near 1: log m = 2 artanh((m − 1) / (m + 1))."""
    digits, is_subnormal = np.finfo(now().dtype).nmant, x < np.finfo(now().dtype).tiny
    bits = where(is_subnormal, x * 2**digits, x).bits()
    n = (bits - floats(0.5**0.5).bits()) >> digits
    m = (bits - (n << digits)).bits()
    s = (m - 1) / (m + 1)
    series = _polynomial([2 / (2 * k + 1) for k in range(digits // 5 + 1)], s * s)
    found = floats(where(is_subnormal, n - digits, n)) * math.log(2) + s * series
    at_the_ends = where(x < 0, math.nan, where(x.equals(0), -math.inf, x))
    return where(x > 0, where(x < math.inf, found, x), at_the_ends)


def log1p(u: Value) -> Value:
    """log(1 + u), with what the sum rounded away put back."""
    x = 1 + u
    return log(x) + where(abs(u) < 1, (u - (x - 1)) / x, 0)


def ndtr(z: Value) -> Value:
    """Φ(z). The tail is e^(−z²/2) times a smooth function of t = 4 / (4 + |z|)."""
    from scipy.special import erfcx

    def smooth(u: Any) -> Any:
        t = (u + 1) / 2
        return erfcx((4 / t - 4) / math.sqrt(2)) / 2 / t

    chebyshev, degree = np.polynomial.chebyshev, np.finfo(now().dtype).nmant // 2
    u = chebyshev.chebpts1(degree + 1)  # `chebinterpolate` would lose a digit
    coefficients = chebyshev.cheb2poly(chebyshev.chebfit(u, smooth(u), degree))
    t = 4 / (4 + abs(z))
    tail = exp(-0.5 * z * z) * t * _polynomial(list(coefficients), 2 * t - 1)
    return where(z > 0, 1 - tail, tail)


def _split(x: Value) -> tuple[Value, Value]:
    """2ⁿ and eʳ − 1, where x = n ln 2 + r and r is small."""
    digits, bias = np.finfo(now().dtype).nmant, np.finfo(now().dtype).maxexp - 1
    x = minimum(maximum(x, -bias * math.log(2)), (bias + 1) * math.log(2))
    big = 1.5 * 2**digits + bias  # adding it leaves n + bias in the last bits
    rounded = x * (1 / math.log(2)) + big
    n = rounded - big
    r = x - n * LN2 - n * LN2_REST
    taylor = [1 / math.factorial(k) for k in range(1, digits // 5 + 4)]
    return (rounded.bits() << digits).bits(), r * _polynomial(taylor, r)


def _polynomial(coefficients: Sequence[float], x: Value) -> Value:
    total = floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total
