"""From images to rows."""

from gradbook.arrays import Array, array_module
from gradbook.layers.layer import Layer
from gradbook.support import inputs

MOST_AXES = 64  # in NumPy


class Flatten(Layer):
    """The axes from `start_dim` to `end_dim` become one. The samples' axis stays."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim = inputs.whole_number(start_dim, "start_dim", -MOST_AXES)
        self.end_dim = inputs.whole_number(end_dim, "end_dim", -MOST_AXES)
        if 0 in (start_dim, end_dim):
            raise ValueError("axis 0 holds the samples, so it cannot be flattened")

    def forward(self, x: Array) -> tuple[Array, Array]:
        start, end = (k + x.ndim * (k < 0) for k in (self.start_dim, self.end_dim))
        if not 0 < start <= end < x.ndim:
            raise ValueError(
                f"a sample has no axes from {self.start_dim} to {self.end_dim}"
            )
        return x.reshape(*x.shape[:start], -1, *x.shape[end + 1 :]), x

    def backward(self, G: Array, x: Array) -> Array:
        # Arithmetic on the two is several times faster if they lie alike in memory.
        back = array_module(x).empty_like(x)
        back[...] = G.reshape(x.shape)
        return back
