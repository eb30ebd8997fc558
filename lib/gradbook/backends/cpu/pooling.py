"""Max pooling, on patches that are never copied out of the image."""

import math
from typing import Any

import numpy as np

from gradbook import layers
from gradbook.arrays import Array
from gradbook.backends.cpu.images import Image, each_run
from gradbook.backends.cpu.vectors import (
    Matrix,
    Value,
    Variable,
    across,
    floats,
    maximum,
    span,
    where,
)
from gradbook.layers.patches import samples_first, samples_last


def largest(
    t: Value, image: Matrix, taps: Matrix, runs: Matrix, Y: Matrix, first: Matrix
) -> None:
    """Y gets each patch's largest entry, and `first` the first tap to have it."""
    K = taps.columns // Y.rows
    for A, start in each_run(image, taps, runs, Y.columns):
        y, tap = (x.part(0, start, x.rows, A.columns) for x in (Y, first))
        for c in span(0, Y.rows):
            for j in across(A.columns):
                top, at = Variable(A[c * K, j]), Variable(floats(0))
                for k in span(1, K):
                    a = A[c * K + k, j]
                    at.set(where(a > top, floats(k), at))
                    top.set(where(a.equals(a), maximum(top, a), a))  # NaN wins
                y[c, j], tap[c, j] = top, at


def to_largest(
    t: Value, image: Matrix, taps: Matrix, runs: Matrix, G: Matrix, first: Matrix
) -> None:
    """Add each entry of G to the pixel that was largest."""
    K = taps.columns // G.rows
    for A, start in each_run(image, taps, runs, G.columns):
        g, tap = (x.part(0, start, x.rows, A.columns) for x in (G, first))
        for c in span(0, G.rows):
            for k in span(0, K):
                for j in across(A.columns):
                    A[c * K + k, j] += g[c, j] * tap[c, j].equals(k)


class MaxPool2d(layers.MaxPool2d):
    """Stands in for the library's layer."""

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, "N", "C", "H", "W")
        image, C = Image(self, x.shape, x.dtype), x.shape[1]
        if image.flat.size > x.size:
            image.flat[...] = -math.inf
        image.inside[...] = x
        Y, first = (np.empty((C, math.prod(image.stops)), x.dtype) for _ in range(2))
        image.run(largest, Y, first)
        return samples_first(Y.reshape(C, *image.stops)), (image, first)

    def backward(self, G: Array, saved: Any) -> Array:
        image, first = saved
        image.flat[...] = 0  # it now holds the gradient
        G = np.ascontiguousarray(samples_last(G)).reshape(first.shape)
        image.run(to_largest, G, first)
        return image.inside
