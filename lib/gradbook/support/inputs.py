"""Check what users pass in, once, so that the formulas can trust their arguments."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from gradbook.arrays import Array, array_module

T = TypeVar("T")
ENTRIES_AT_ONCE = 2**20  # overlapping windows of a text must never be copied whole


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
    if array.dtype == bool and array.view("uint8").max() > 1:
        array = array.view("uint8") > 0  # a kernel would read Pillow's True as 255
    limit = float(xp.finfo(dtype).max)
    if not _all_within(array, limit):
        bad = ~(abs(array.astype("float64")) <= limit)
        place = _first(bad)
        value = float(array[tuple(place)])
        cause = "NaN" if math.isnan(value) else "infinity"
        if math.isfinite(value):
            cause = f"{value:g}, too large for {dtype}"
        raise ValueError(f"{name}{place} is {cause}; every value must be finite")
    return array


def _first(bad: Array) -> list[int]:
    return list(map(int, np.unravel_index(int(bad.argmax()), bad.shape)))


def _all_within(array: Array, limit: float) -> bool:
    """Each test passes NaN on, and needs no temporary as large as the data."""
    if array.dtype.kind != "f":
        return True
    if array.itemsize in (4, 8) and isinstance(array, np.ndarray) and array.flags.forc:
        flat = array.ravel("K")
        with np.errstate(all="ignore"):
            if math.sqrt(flat @ flat) <= limit:  # one pass, on every core
                return True
    # On a GPU, a finite sum takes one pass and one wait, where the extremes take two.
    fits = array_module(array) is not np and float(np.finfo(array.dtype).max) <= limit
    if fits and math.isfinite(array.sum()):
        return True
    return -limit <= float(array.min()) <= float(array.max()) <= limit


def matrix(array: Array, name: str) -> Array:
    """The array, if it has just a row for each sample."""
    if array.ndim != 2:
        raise ValueError(
            f"{name} must have two dimensions, one row for each sample, but its shape "
            f"is {array.shape}; use {name}.reshape(number_of_samples, -1)"
        )
    return array


def targets(values: Any, shape: tuple[int, ...], name: str, dtype: str) -> Array:
    """Regression targets of exactly the outputs' shape, so that nothing broadcasts."""
    y = one_per_row(numbers(values, name, dtype), shape[0], name)
    if (*y.shape, 1) == shape:
        y = y[..., None]
    if y.shape != shape:
        raise ValueError(
            f"{name} has shape {y.shape}, but squared error needs one target for "
            f"each output: shape {shape}"
        )
    return y


def labels(values: Any, shape: tuple[int, ...], name: str) -> Array:
    """A class number for each row of logits of this shape. Arrays are not copied."""
    y = one_per_row(numbers(values, name), shape[0], name)
    wanted, classes = shape[:-1], max(shape[-1], 2)
    if y.squeeze().shape != tuple(n for n in wanted if n != 1):
        each = "row" if len(wanted) == 1 else "position"
        hint = f". For one-hot rows, use {name}.argmax(axis=-1)" * (y.shape == shape)
        raise ValueError(
            f"{name} has shape {y.shape}, but cross-entropy needs one class number "
            f"for each {each} of the logits {shape}: shape {wanted}{hint}"
        )
    y, rows = y.reshape(wanted), ENTRIES_AT_ONCE * len(y) // y.size + 1
    for start in range(0, len(y), rows):
        block = y[start : start + rows]
        bad = (block < 0) | (block >= classes)  # an index could wrap silently
        if y.dtype.kind == "f":
            bad |= block != block.round()
        if bad.any():
            place = _first(bad)
            place[0] += start
            raise ValueError(
                f"{name}{place} is the label {y[tuple(place)]}, but with {classes} "
                f"classes a label must be a whole number from 0 to {classes - 1}"
            )
    return y


def sample_weights(values: Any, rows: int, dtype: str) -> Array:
    """A weight for each row, scaled to a mean of 1."""
    w = one_per_row(numbers(values, "sample_weight"), rows, "sample_weight")
    if w.ndim != 1:
        raise ValueError(f"sample_weight must be a vector, one a row, not {w.shape}")
    if w.min() < 0 or w.max() == 0:
        raise ValueError(
            "sample_weight must be a vector with no negative weight, not all zero"
        )
    w = w.astype("float64") / w.max()
    return (w / w.mean()).astype(dtype)


def one_per_row(y: Array, rows: int, name: str) -> Array:
    """y, if it is as long as X."""
    if len(y) != rows:
        raise ValueError(f"lengths differ: {rows} rows, but {name} has length {len(y)}")
    return y


def not_a_model(given: object, wanted: str) -> TypeError:
    """The error for something that was passed in a model's place."""
    advice = ". load returns a pair: write net, _ = load(...)" * (type(given) is tuple)
    return TypeError(f"expected {wanted}, not a {type(given).__name__}{advice}")
