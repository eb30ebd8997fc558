"""A convolution's three products, on patches that are never copied out of the image."""

from typing import Any

import numpy as np

from gradbook import layers
from gradbook.arrays import Array
from gradbook.backends.cpu import kernels
from gradbook.backends.cpu.images import Image, each_run
from gradbook.backends.cpu.product import product
from gradbook.backends.cpu.programs import kernel, launch, padded
from gradbook.backends.cpu.vectors import Matrix, Value
from gradbook.layers.patches import samples_first, samples_last
from gradbook.layers.shortcuts import row_sums

WORTH_A_KERNEL = 10**6  # multiplications
SHORTEST_RUN = 16


def convolve(
    t: Value, image: Matrix, taps: Matrix, runs: Matrix, W: Matrix, Z: Matrix
) -> None:
    """Z += WA."""
    for A, first in each_run(image, taps, runs, Z.columns):
        product(t, W, A, Z.part(0, first, Z.rows, A.columns), adds=True)


def to_pixels(
    t: Value, image: Matrix, taps: Matrix, runs: Matrix, WT: Matrix, G: Matrix
) -> None:
    """A += WᵀG. Since A's rows overlap, a pixel gets the sum over its copies."""
    for A, first in each_run(image, taps, runs, G.columns):
        product(t, WT, G.part(0, first, G.rows, A.columns), A, adds=True)


def to_filters(
    t: Value, image: Matrix, taps: Matrix, runs: Matrix, GT: Matrix, dWT: Matrix
) -> None:
    """dWᵀ += AGᵀ."""
    for A, first in each_run(image, taps, runs, GT.rows):
        product(t, A, GT.part(first, 0, A.columns, GT.columns), dWT, adds=True)


class Conv2d(layers.Conv2d):
    """Stands in for the library's layer, and leaves it the small and grouped cases."""

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, "N", self.in_channels, "H", "W")
        down, across = self.axes(x.shape)
        columns = down.stops * across.stops * len(x)
        run = len(x) * (across.stops if across.taps[0].step == 1 else 1)
        is_small = columns * self.weight.size < WORTH_A_KERNEL or run < SHORTEST_RUN
        if is_small or self.groups > 1:
            return super().forward(x)
        image, W = Image(self, x.shape, x.dtype), self.weight
        image.inside[...] = x
        Z = np.empty((len(W), columns), x.dtype)
        Z[...] = 0 if self.bias is None else self.bias[:, None]
        image.run(convolve, W.reshape(len(W), -1), Z)
        return samples_first(Z.reshape(len(W), *image.stops)), image

    def backward(self, G: Array, saved: Any) -> Any:
        if not isinstance(image := saved, Image):
            return super().backward(G, saved)
        W, dtype = self.weight.reshape(self.out_channels, -1), image.flat.dtype
        rows = padded(len(W), G.size // len(W), dtype)
        rows.reshape(len(W), *image.stops)[...] = samples_last(G)
        columns, dWT = padded(rows.shape[1], len(W), dtype), np.zeros(W.T.shape, dtype)
        launch(kernel(kernels.transpose, dtype), 0, rows, columns)
        image.run(to_filters, columns, dWT)
        self.grad["weight"] += dWT.T.reshape(self.weight.shape)
        if self.bias is not None:
            self.grad["bias"] += row_sums(rows).ravel()
        if not self.sends_back:
            return None
        image.flat[...] = 0  # it now holds the gradient
        image.run(to_pixels, W.T, rows)
        return image.inside
