"""Activation functions as layers."""

import math
from typing import Any

from gradbook.activations import ACTIVATIONS, Activation
from gradbook.arrays import Array, array_module
from gradbook.layers import arguments
from gradbook.layers.layer import Layer
from gradbook.layers.shortcuts import normal_cdf
from gradbook.support import inputs

A = math.sqrt(2 / math.pi)  # Φ(z) ≈ (1 + tanh(Az + Bz³)) / 2
B = 0.044715 * A


class Entrywise(Layer):
    """a = f(z), entry by entry. So the gradient is multiplied by f′(z)."""

    activation: Activation

    def forward(self, z: Array) -> tuple[Array, Any]:
        return self.activation.f(z), z

    def backward(self, G: Array, z: Array) -> Array:
        return G * self.activation.f_prime(z)


class ReLU(Layer):
    """max{0, z}. PyTorch's `inplace` is accepted, and changes nothing."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = arguments.flag(inplace, "inplace")

    def forward(self, z: Array) -> tuple[Array, Array]:
        return z.clip(0, math.inf), z

    def backward(self, G: Array, z: Array) -> Array:
        return G * (z > 0)


class Tanh(Entrywise):
    """tanh z."""

    activation = ACTIVATIONS["tanh"]


class Sigmoid(Entrywise):
    """σ(z) = 1 / (1 + exp(−z))."""

    activation = ACTIVATIONS["sigmoid"]


class GELU(Layer):
    """z Φ(z), where Φ is the normal distribution function (Hendrycks and Gimpel, 2016).

    Args:
        approximate: "none", or "tanh" for GPT-2's stand-in for Φ.
    """

    def __init__(self, approximate: str = "none") -> None:
        inputs.choice(approximate, dict.fromkeys(["none", "tanh"]), "approximate")
        self.approximate = approximate

    def forward(self, z: Array) -> tuple[Array, Any]:
        if self.approximate == "tanh":
            Phi = (array_module(z).tanh((A + B * z * z) * z) + 1) * 0.5
        else:
            Phi = normal_cdf(z)
        return z * Phi, (z, Phi)

    def backward(self, G: Array, saved: Any) -> Array:
        """The slope is Φ(z) + z Φ′(z)."""
        z, Phi = saved
        if self.approximate == "tanh":  # Φ′ = (2A + 6Bz²)(1 − Φ)Φ
            return ((2 * A + 6 * B * z * z) * z * (1 - Phi) + 1) * Phi * G
        density = array_module(z).exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
        return (density * z + Phi) * G
