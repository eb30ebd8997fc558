"""Activation functions as layers."""

import math
from typing import Any

from gradbook.activations import ACTIVATIONS, Activation, normal_cdf
from gradbook.arrays import Array, array_module
from gradbook.layers import arguments
from gradbook.layers.layer import Layer
from gradbook.support import inputs


class Entrywise(Layer):
    """a = f(z), entry by entry. So the gradient is multiplied by f′(z)."""

    activation: Activation

    def forward(self, z: Array) -> tuple[Array, Any]:
        return self.activation.f(z), z

    def backward(self, G: Array, z: Array) -> Array:
        return G * self.activation.f_prime(z)


class ReLU(Entrywise):
    """max{0, z}. PyTorch's `inplace` is accepted, and changes nothing."""

    activation = ACTIVATIONS["relu"]

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = arguments.flag(inplace, "inplace")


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
        inputs.choice(approximate, GELUS, "approximate")
        self.approximate = approximate

    def forward(self, z: Array) -> tuple[Array, Array]:
        return GELUS[self.approximate](z)

    def backward(self, G: Array, slope: Array) -> Array:
        return G * slope


def exact_gelu(z: Array) -> tuple[Array, Array]:
    """z Φ(z), and its slope Φ(z) + z φ(z)."""
    Phi, phi = normal_cdf(z), array_module(z).exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return z * Phi, Phi + z * phi


def tanh_gelu(z: Array) -> tuple[Array, Array]:
    """The same with Φ(z) ≈ (1 + tanh(az + bz³)) / 2."""
    a = math.sqrt(2 / math.pi)
    b, square = 0.044715 * a, z * z
    Phi = 0.5 + 0.5 * array_module(z).tanh(z * (a + b * square))
    y = z * Phi
    return y, Phi + y * (1 - Phi) * (2 * a + 6 * b * square)


GELUS = {"none": exact_gelu, "tanh": tanh_gelu}
