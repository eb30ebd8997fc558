"""The fully connected layer."""

from typing import Any

from gradbook.arrays import Array
from gradbook.layers.layer import Layer
from gradbook.layers.shortcuts import column_sums
from gradbook.layers.slots import Parameter, uniform
from gradbook.support import inputs


class Linear(Layer):
    """z = Wx + b along the last axis. W has the shape (out_features, in_features)."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        self.in_features = inputs.whole_number(in_features, "in_features", 1)
        self.out_features = inputs.whole_number(out_features, "out_features", 1)
        start = uniform(self.in_features**-0.5)
        self.weight = Parameter(start, (out_features, in_features))
        self.bias = Parameter(start, out_features) if bias else None

    def forward(self, x: Array) -> tuple[Array, Array]:
        self.require_shape(x, ..., self.in_features)
        Z = x.reshape(-1, self.in_features) @ self.weight.T
        if self.bias is not None:
            Z += self.bias
        return Z.reshape(*x.shape[:-1], -1), x

    def backward(self, G: Array, x: Array) -> Any:
        G, A = G.reshape(-1, self.out_features), x.reshape(-1, self.in_features)
        self.grad["weight"] += G.T @ A
        if self.bias is not None:
            self.grad["bias"] += column_sums(G)
        return (G @ self.weight).reshape(x.shape) if self.sends_back else None
