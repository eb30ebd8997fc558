"""Pooling: each patch of each channel becomes one number."""

import math
from typing import Any

from gradbook.arrays import Array, array_module
from gradbook.layers import arguments
from gradbook.layers.arguments import Size, pair
from gradbook.layers.patches import Axis, Sliding, outline, samples_first, samples_last


class Pool(Sliding):
    """The arguments that both kinds of pooling take."""

    def __init__(
        self, kernel_size: Size, stride: Size | None, padding: Size, ceil_mode: bool
    ) -> None:
        self.kernel_size = arguments.size(kernel_size, "kernel_size", 1)
        self.stride = None if stride is None else arguments.size(stride, "stride", 1)
        self.padding = arguments.size(padding, "padding", 0)
        self.ceil_mode = arguments.flag(ceil_mode, "ceil_mode")
        sizes = zip(pair(self.padding), pair(self.kernel_size), strict=True)
        if any(2 * pad > kernel for pad, kernel in sizes):
            raise ValueError(
                f"padding={padding} must be at most half of kernel_size={kernel_size}"
            )


class MaxPool2d(Pool):
    """The largest entry of each patch. It alone gets the gradient; in a tie, the first.

    Args:
        stride: By default `kernel_size`, so that the patches do not overlap.
        ceil_mode: Whether to keep a last patch that overhangs the edge.
    """

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        dilation: Size = 1,
        *,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode)
        self.dilation = arguments.size(dilation, "dilation", 1)

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, "N", "C", "H", "W")
        patches = self.unfold(x, fill=-math.inf)
        y = patches.max(axis=1)
        return samples_first(y), (patches == y[:, None], outline(patches), x.shape)

    def backward(self, G: Array, saved: Any) -> Array:
        is_largest, _, shape = saved
        G = array_module(G).ascontiguousarray(samples_last(G))
        return self.fold(only_first(is_largest) * G[:, None], shape)


def only_first(marks: Array) -> Array:
    """Along axis 1, the first mark alone."""
    first, seen = marks.copy(), marks[:, 0].copy()
    for k in range(1, marks.shape[1]):
        first[:, k] &= ~seen
        seen |= marks[:, k]
    return first


class AvgPool2d(Pool):
    """The mean of each patch. Its entries share the gradient equally.

    Args:
        stride: By default `kernel_size`, so that the patches do not overlap.
        ceil_mode: Whether to keep a last patch that overhangs the edge.
        count_include_pad: Whether the padding's zeros count in the mean.
    """

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode)
        self.count_include_pad = arguments.flag(count_include_pad, "count_include_pad")

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, "N", "C", "H", "W")
        patches = self.unfold(x)
        down, across = (self._counts(axis, x) for axis in self.axes(x.shape))
        count = down[:, None] * across
        y = samples_first(patches.sum(axis=1)) / count
        return y, (count, outline(patches), x.shape)

    def backward(self, G: Array, saved: Any) -> Array:
        count, patches, shape = saved
        xp = array_module(G)
        share = xp.ascontiguousarray(samples_last(G / count))
        return self.fold(xp.broadcast_to(share[:, None], patches.shape), shape)

    def _counts(self, axis: Axis, x: Array) -> Array:
        """How many pixels count at each stop. An overhang never does."""
        low, high = axis.image.start, axis.image.stop
        if self.count_include_pad:
            low, high = 0, high + low
        starts = array_module(x).arange(axis.length, dtype=x.dtype)[axis.taps[0]]
        return (starts + len(axis.taps)).clip(None, high) - starts.clip(low, None)
