"""Layer normalization (Ba, Kiros and Hinton, 2016)."""

import math
from typing import Any

from gradbook.arrays import Array
from gradbook.layers import arguments
from gradbook.layers.layer import Layer
from gradbook.layers.shortcuts import column_sums, row_dots, row_sums
from gradbook.layers.slots import Parameter
from gradbook.parameters import Shape
from gradbook.support import inputs


class LayerNorm(Layer):
    """y = γ ⊙ x̂ + β, where x̂ = (x − μ) / √(σ² + ε), with μ and σ² over the last axes.

    Args:
        normalized_shape: The length of the last axis, or the lengths of the last few.
        elementwise_affine: Whether there are a γ and a β, named `weight` and `bias`.
        bias: Whether there is a β.
    """

    def __init__(
        self,
        normalized_shape: int | Shape,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        given: Any = normalized_shape
        lengths = given if isinstance(given, tuple | list) and given else [given]
        shape = tuple(inputs.whole_number(n, "normalized_shape", 1) for n in lengths)
        self.normalized_shape = shape
        self.eps = arguments.positive(eps, "eps")
        self.elementwise_affine = arguments.flag(
            elementwise_affine, "elementwise_affine"
        )
        gamma, beta = (Parameter(start, shape, penalized=False) for start in (1.0, 0.0))
        self.weight = gamma if elementwise_affine else None
        self.bias = beta if elementwise_affine and bias else None

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, ..., *self.normalized_shape)
        D = math.prod(self.normalized_shape)
        rows = x.reshape(-1, D)
        centred = rows - row_sums(rows) / D
        r = (row_dots(centred, centred) / D + self.eps) ** -0.5
        y = x_hat = centred * r
        if self.weight is not None:
            y = x_hat * self.weight.ravel()
            if self.bias is not None:
                y += self.bias.ravel()
        return y.reshape(x.shape), (x_hat, r)

    def backward(self, G: Array, saved: Any) -> Array:
        x_hat, r = saved
        shape, D, G = G.shape, x_hat.shape[1], G.reshape(x_hat.shape)
        if self.bias is not None:
            self.grad["bias"] += column_sums(G).reshape(self.bias.shape)
        if self.weight is not None:
            self.grad["weight"] += column_sums(G * x_hat).reshape(self.weight.shape)
            G = G * self.weight.ravel()
        # Every x moves μ and σ², so G loses its parts along 1 and along x̂.
        G = G - row_sums(G) / D - row_dots(G, x_hat) / D * x_hat
        return (r * G).reshape(shape)
