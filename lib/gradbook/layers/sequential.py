"""Layers in a row: the chain rule, one layer at a time."""

from collections.abc import Iterator
from typing import Any

from gradbook.arrays import Array
from gradbook.layers.layer import Layer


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
                raise TypeError(f"expected a layer, such as nn.ReLU(), not {layer!r}")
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
            G = layer.backward(G, saved)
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


def checked_forward(layer: Layer, x: Array) -> tuple[Array, Any]:
    """A layer's forward pass, with its name put to whatever goes wrong."""
    try:
        result = layer.forward(x)
    except LayerError:
        raise
    except (ValueError, IndexError) as error:
        raise LayerError.about(layer, x, error) from error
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
