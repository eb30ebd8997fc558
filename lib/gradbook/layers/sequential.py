"""Layers in a row: the chain rule, one layer at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.layers.layer import Layer

HINTS = {
    "read-only": "A layer may not change x or G, or a buffer unless self.training",
    "is not among": "Only an attribute that holds an nn.Parameter has a gradient",
    "has no attribute 'random'": "In evaluation there is no step: test self.training",
    "is not callable": "To run an inner layer, write y, saved = self.inner.forward(x)",
}


class LayerError(ValueError):
    """A layer cannot take what it was given, or gave back what cannot be right."""

    @classmethod
    def about(cls, layer: Layer, x: Array, trouble: object) -> "LayerError":
        where = f"layer {layer.name}, {layer!r}, was given the shape {shape_of(x)}"
        return cls(f"{where}: {trouble}")


class Sequential(Layer):
    """Each layer's output is the next one's input. They are named 0, 1, 2 and so on."""

    def __init__(self, *layers: Layer) -> None:
        for k, layer in enumerate(layers):
            if not isinstance(layer, Layer):
                kind = f"{type(layer).__module__}.{type(layer).__name__}"
                raise TypeError(
                    "expected layers of gradbook.layers, such as nn.ReLU(), one to an "
                    f"argument, not the {kind.removeprefix('builtins.')} {layer!r}"
                )
            setattr(self, str(k), layer)

    def forward(self, x: Array) -> tuple[Array, Any]:
        trail = []
        for layer in self:
            y, saved = checked_forward(layer, x)
            trail.append((layer, x, saved))
            x = y
        return x, trail

    def backward(self, G: Array, trail: Any) -> Any:
        for layer, x, saved in reversed(trail):
            G = attempt(layer, x, partial(layer.backward, read_only(G), saved))
            if not layer.sends_back:
                return None
            G = checked_gradient(layer, x, G)
        return G

    def __iter__(self) -> Iterator[Layer]:
        return (layer for key, layer in vars(self).items() if key.isdigit())

    def __getitem__(self, k: int) -> Any:
        return list(self)[k]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def settings(self) -> dict[str, Any]:
        return {"layers": list(self)}


class Residual(Sequential):
    """x + f(x), where f is these layers in a row: a skip connection around them."""

    def forward(self, x: Array) -> tuple[Array, Any]:
        y, trail = super().forward(x)
        if y.shape != x.shape:
            raise ValueError(f"its layers make {shape_of(y)}, which cannot be added")
        return x + y, trail

    def backward(self, G: Array, trail: Any) -> Array:
        return G + super().backward(G, trail)


def attempt(layer: Layer, x: Array, one_pass: Callable[[], Any]) -> Any:
    """Run a layer's pass, and put its name to whatever goes wrong."""
    try:
        return one_pass()
    except LayerError:
        raise
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        hints = [hint for words, hint in HINTS.items() if words in str(error)]
        raise LayerError.about(layer, x, ". ".join([str(error), *hints])) from error


def read_only(x: Array) -> Array:
    """A view that a layer cannot write to by mistake. CuPy has none."""
    if isinstance(x, np.ndarray):
        x = x.view()
        x.flags.writeable = False
    return x


def checked_forward(layer: Layer, x: Array) -> tuple[Array, Any]:
    """A layer's output, in the type of its input, and what it saved."""
    result = attempt(layer, x, partial(layer.forward, read_only(x)))
    if not (isinstance(result, tuple) and len(result) == 2):
        raise LayerError.about(layer, x, "forward must return a pair (output, saved)")
    return result[0].astype(x.dtype, copy=False), result[1]


def checked_gradient(layer: Layer, x: Array, G: Any) -> Array:
    """One of another shape might broadcast, and be wrong in silence."""
    if getattr(G, "shape", None) != x.shape:
        found = shape_of(G) if hasattr(G, "shape") else type(G).__name__
        raise LayerError.about(layer, x, f"backward must return that, not {found}")
    return G.astype(x.dtype, copy=False)


def shape_of(batch: Array) -> str:
    return f"({', '.join(map(str, ['N', *batch.shape[1:]]))})"
