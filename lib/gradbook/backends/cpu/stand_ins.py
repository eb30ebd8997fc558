"""Compiled equals of the slowest parts of a `Model`'s step."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from gradbook import layers
from gradbook.arrays import Array
from gradbook.backends import rule
from gradbook.backends.cpu import kernels
from gradbook.backends.cpu.chain import without_constants
from gradbook.backends.cpu.convolution import Conv2d
from gradbook.backends.cpu.pooling import MaxPool2d
from gradbook.backends.cpu.programs import kernel, launch
from gradbook.backends.tracing import Statement, trace
from gradbook.optimizers.rules import Optimizer


class GELU(layers.GELU):
    """Finds the value and the slope in one pass, by the library's own lines."""

    def forward(self, z: Array) -> tuple[Array, Any]:
        a, slope = z.copy(order="C"), np.empty(z.shape, z.dtype)
        activate = kernel(kernels.activate, z.dtype, _gelu(self.approximate, z.dtype))
        no_bias = np.zeros((1, 1), z.dtype)
        launch(activate, 0, no_bias, a.reshape(1, -1), slope.reshape(1, -1))
        return a, slope

    def backward(self, G: Array, saved: Any) -> Array:
        return G * saved


@cache
def _gelu(approximate: str, dtype: Any) -> tuple[Statement, ...]:
    def both(z: Array) -> tuple[Array, Array]:
        a, saved = layer.forward(z)
        return a, layer.backward(np.ones((), dtype), saved)

    layer = layers.GELU(approximate)
    return tuple(trace(both, ["z"], ["a", "slope"], dtype))


LAYERS: dict[type, type] = {
    kind.__bases__[0]: kind for kind in (Conv2d, MaxPool2d, GELU)
}


@contextmanager
def updating(optimizer: Optimizer, dtype: Any) -> Iterator[None]:
    """Meanwhile, `optimizer.update` takes one pass over θ."""
    formula, constants = without_constants(rule.statements(optimizer, dtype))
    numbers, count = optimizer.coefficient_names, len(optimizer.coefficient_names)
    fixed = formula, (*numbers, *constants), (*optimizer.state_names, "theta"), False
    compiled = kernel(kernels.update, dtype, *fixed)

    def apply(theta: Array, g: Array, *rest: Any) -> None:
        table = np.array([[*rest[:count], *constants.values()]], dtype)
        arrays = g, g, *rest[count:], theta  # the second, for a penalty, goes unused
        launch(compiled, 0, table, *(array[None] for array in arrays))

    vars(optimizer)["update"] = apply
    try:
        yield
    finally:
        del vars(optimizer)["update"]
