"""Dropout."""

from typing import Any

from gradbook.arrays import Array
from gradbook.layers.layer import Layer
from gradbook.support import inputs


class Dropout(Layer):
    """In training, each entry is 0 with probability p, or else is divided by 1 − p.

    That keeps its mean. In evaluation, the layer does nothing.
    """

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        self.inplace = bool(inplace)  # accepted as in PyTorch, and changes nothing
        self.p = inputs.below_one(p, "p")

    def forward(self, x: Array) -> tuple[Array, Any]:
        if self.step is None or self.p == 0:
            return x, None
        mask = (self.step.random(x) >= self.p) / x.dtype.type(1 - self.p)
        return x * mask, mask

    def backward(self, G: Array, mask: Any) -> Array:
        return G if mask is None else G * mask
