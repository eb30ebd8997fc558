"""A window that slides over images: what convolution and pooling have in common.

Images have the shape (N, C, H, W), but these layers lay them out in memory with the
samples last. Then each copy and sum runs along long rows, however few the channels.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gradbook.arrays import Array, array_module
from gradbook.layers.arguments import Size, pair
from gradbook.layers.layer import Layer
from gradbook.layers.shortcuts import small_buffers
from gradbook.parameters import Shape


def samples_last(x: Array) -> Array:
    return x.transpose(1, 2, 3, 0)


def samples_first(x: Array) -> Array:
    return x.transpose(3, 0, 1, 2)


def outline(patches: Array) -> Array:
    """Their shape and size, by which a model judges its blocks, with no memory."""
    return np.broadcast_to(np.zeros((), patches.dtype), patches.shape)


class Axis(NamedTuple):
    """How the window moves down a padded image, or across it."""

    length: int  # with the padding
    image: slice
    stops: int
    taps: list[slice]  # the pixels that each entry of the window meets on its way


class Sliding(Layer):
    """A layer that looks at one patch of an image at a time."""

    kernel_size: Size
    stride: Size | None
    padding: Size | str
    dilation: Size = 1
    ceil_mode = False

    def unfold(self, x: Array, fill: float = 0) -> Array:
        """The patches, as (C, K, H′, W′, N), where a window has K entries."""
        xp, (N, C, H, W) = array_module(x), x.shape
        down, across = self.axes(x.shape)
        padded = samples_last(x)
        if (down.length, across.length) != (H, W):
            padded = xp.full((C, down.length, across.length, N), fill, x.dtype)
            padded[:, down.image, across.image] = samples_last(x)
        taps = list(product(down.taps, across.taps))
        patches = xp.empty((C, len(taps), down.stops, across.stops, N), x.dtype)
        for k, (rows, columns) in enumerate(taps):
            patches[:, k] = padded[:, rows, columns]
        return patches

    def fold(self, patches: Array, shape: Shape) -> Array:
        """The transpose of `unfold`: each pixel gets the sum over all of its copies."""
        xp, (N, C, _, _) = array_module(patches), shape
        down, across = self.axes(shape)
        padded = xp.zeros((C, down.length, across.length, N), patches.dtype)
        with small_buffers():
            for k, (rows, columns) in enumerate(product(down.taps, across.taps)):
                padded[:, rows, columns] += patches[:, k]
        return samples_first(padded[:, down.image, across.image])

    def axes(self, shape: Shape) -> list[Axis]:
        """The window's way down images of this shape, and its way across."""
        stride = self.stride or self.kernel_size
        settings = map(pair, (self.kernel_size, stride, self.padding, self.dilation))
        return list(map(self._axis, shape[2:], *settings))

    def _axis(self, n: int, kernel: int, stride: int, pad: Any, dilation: int) -> Axis:
        span = dilation * (kernel - 1) + 1
        padding = span - 1 if pad == "same" else 0 if pad == "valid" else 2 * pad
        start, length = padding // 2, n + padding
        stops = (length - span) // stride + 1
        if self.ceil_mode and (length - span) % stride and stops * stride < start + n:
            length, stops = stops * stride + span, stops + 1  # the last one overhangs
        if stops < 1:
            raise ValueError(
                f"its window spans {span} pixels, but the padded image only {length}"
            )
        way = (stops - 1) * stride + 1
        taps = [slice(k, k + way, stride) for k in range(0, span, dilation)]
        return Axis(length, slice(start, start + n), stops, taps)
