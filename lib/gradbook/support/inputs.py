"""Check what users pass in, once, so that the formulas can trust their arguments."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from gradbook.arrays import Array, array_module

T = TypeVar("T")


def choice(value: Any, options: Mapping[str, T], name: str) -> T:
    """The option that `value` names."""
    if not isinstance(value, str) or value not in options:
        known = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {known}, not {value!r}")
    return options[value]


def whole_number(value: Any, name: str, least: int) -> int:
    """An integer, `least` or more."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be an integer, {least} or more, not {value!r}")
    return int(value)


def non_negative(value: Any, name: str) -> float:
    """A finite number, 0 or more."""
    if not isinstance(value, float | Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number, 0 or more, not {value!r}")
    return float(value)


def below_one(value: Any, name: str) -> float:
    """A number from 0 up to, and not including, 1."""
    if non_negative(value, name) >= 1:
        raise ValueError(f"{name} must be below 1, not {value}")
    return float(value)


def numbers(values: Any, name: str, dtype: str = "float64") -> Array:
    """An array of real numbers, all finite in `dtype`. Arrays are not copied."""
    xp = array_module(values)
    try:
        array = xp.atleast_1d(xp.asarray(values))
        if array.dtype == object:  # a data frame whose columns differ in type
            array = array.astype("float64")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a dense array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.size == 0:
        missing = "columns" if len(array) else "rows"
        raise ValueError(f"{name} is empty: it has no {missing}")
    limit = float(xp.finfo(dtype).max)
    if not _all_within(array, limit):
        bad = ~(abs(array.astype("float64")) <= limit)
        place = xp.argwhere(bad)[0].tolist()
        value = float(array[tuple(place)])
        cause = "NaN" if math.isnan(value) else "infinity"
        if math.isfinite(value):
            cause = f"{value:g}, too large for {dtype}"
        raise ValueError(f"{name}{place} is {cause}; every value must be finite")
    return array


def _all_within(array: Array, limit: float) -> bool:
    """Each test passes NaN on, and needs no temporary as large as the data."""
    if array.dtype.kind != "f":
        return True
    if array.itemsize in (4, 8) and isinstance(array, np.ndarray) and array.flags.forc:
        flat = array.ravel("K")
        with np.errstate(all="ignore"):
            if math.sqrt(flat @ flat) <= limit:  # one pass, on every core
                return True
    return -limit <= float(array.min()) <= float(array.max()) <= limit


def table(values: Any, name: str, dtype: str = "float64") -> Array:
    """A matrix with one row for each sample."""
    array = numbers(values, name, dtype)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must have two dimensions, one row for each sample, but its shape "
            f"is {array.shape}; use {name}.reshape(number_of_samples, -1)"
        )
    return array


def targets(values: Any, rows: int, outputs: int, name: str, dtype: str) -> Array:
    """Regression targets of exactly the outputs' shape, so that nothing broadcasts."""
    y = _one_per_row(numbers(values, name, dtype), rows, name)
    if y.ndim == 1 and outputs == 1:
        y = y[:, None]
    if y.shape != (rows, outputs):
        raise ValueError(
            f"{name} has shape {y.shape}, but squared error needs one target for "
            f"each output: shape {(rows, outputs)}"
        )
    return y.astype(dtype, copy=False)


def labels(values: Any, rows: int, outputs: int, name: str) -> Array:
    """A vector of class numbers. Out of range, an index could wrap silently."""
    y = _one_per_row(numbers(values, name), rows, name)
    if y.size != rows:
        raise ValueError(
            f"{name} has shape {y.shape}, but cross-entropy needs one class number "
            f"for each row; for one-hot rows, use {name}.argmax(axis=1)"
        )
    y, classes = y.ravel(), max(outputs, 2)
    bad = (y < 0) | (y >= classes)
    if y.dtype.kind == "f":
        bad |= y != y.round()
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"{name}[{row}] is the label {y[row]}, but with {classes} classes "
            f"a label must be a whole number from 0 to {classes - 1}"
        )
    return y.astype("int64", copy=False)


def sample_weights(values: Any, rows: int, dtype: str) -> Array:
    """A weight for each row, scaled to a mean of 1."""
    w = _one_per_row(numbers(values, "sample_weight"), rows, "sample_weight")
    if w.ndim != 1 or w.min() < 0 or w.max() == 0:
        raise ValueError(
            "sample_weight must be a vector with no negative weight, not all zero"
        )
    w = w.astype("float64") / w.max()
    return (w / w.mean()).astype(dtype)


def _one_per_row(y: Array, rows: int, name: str) -> Array:
    if len(y) != rows:
        raise ValueError(f"lengths differ: {rows} rows, but {name} has length {len(y)}")
    return y
