"""Activation functions as layers."""

from typing import Any

from gradbook.activations import ACTIVATIONS, Activation
from gradbook.arrays import Array
from gradbook.layers.layer import Layer


class Entrywise(Layer):
    """a = f(z), entry by entry. So the gradient is multiplied by f′(z)."""

    activation: Activation

    def forward(self, z: Array) -> tuple[Array, Any]:
        return self.activation.f(z), z

    def backward(self, G: Array, z: Array) -> Array:
        return G * self.activation.f_prime(z)


class ReLU(Entrywise):
    """max{0, z}."""

    activation = ACTIVATIONS["relu"]


class Tanh(Entrywise):
    """tanh z."""

    activation = ACTIVATIONS["tanh"]


class Sigmoid(Entrywise):
    """σ(z) = 1 / (1 + exp(−z))."""

    activation = ACTIVATIONS["sigmoid"]
