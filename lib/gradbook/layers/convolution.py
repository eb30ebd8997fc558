"""Convolution: one fully connected layer, applied to every patch of an image."""

import math
from typing import Any

from gradbook.arrays import Array
from gradbook.layers import arguments
from gradbook.layers.arguments import Size, pair
from gradbook.layers.patches import Sliding, outline, samples_first, samples_last
from gradbook.layers.shortcuts import row_sums
from gradbook.layers.slots import Parameter, uniform
from gradbook.support import inputs


class Conv2d(Sliding):
    """Z = WA + b, where each column of A is a patch, and each row of W a filter.

    It takes (N, in_channels, H, W) to (N, out_channels, H′, W′).

    Args:
        kernel_size: The filters' size. Like the next three, one number or a pair.
        stride: The distance from one patch to the next.
        padding: The zeros added on each side; or "valid", for none; or "same", for as
            many as keep the image's size.
        dilation: The distance between the pixels of a patch.
        groups: The channels, in and out, split into this many separate convolutions.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        self.in_channels = inputs.whole_number(in_channels, "in_channels", 1)
        self.out_channels = inputs.whole_number(out_channels, "out_channels", 1)
        self.kernel_size = arguments.size(kernel_size, "kernel_size", 1)
        self.stride = arguments.size(stride, "stride", 1)
        if isinstance(padding, str):
            inputs.choice(padding, dict.fromkeys(["same", "valid"]), "padding")
            self.padding = padding
        else:
            self.padding = arguments.size(padding, "padding", 0)
        if padding == "same" and pair(self.stride) != (1, 1):
            raise ValueError(f"padding='same' needs a stride of 1, not {stride}")
        self.dilation = arguments.size(dilation, "dilation", 1)
        self.groups = inputs.whole_number(groups, "groups", 1)
        if in_channels % groups or out_channels % groups:
            raise ValueError(
                f"groups={groups} must divide both in_channels={in_channels} and "
                f"out_channels={out_channels}"
            )
        patch = self.in_channels // self.groups, *pair(self.kernel_size)
        start = uniform(math.prod(patch) ** -0.5)
        self.weight = Parameter(start, (out_channels, *patch))
        self.bias = Parameter(start, out_channels) if bias else None

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, "N", self.in_channels, "H", "W")
        patches = self.unfold(x)
        W = self.weight.reshape(self.groups, self.out_channels // self.groups, -1)
        A = patches.reshape(self.groups, W.shape[2], -1)
        Z = (W @ A).reshape(self.out_channels, *patches.shape[2:])
        if self.bias is not None:
            Z += self.bias[:, None, None, None]
        # A is many times the size of x, and is quicker to make again than to keep.
        return samples_first(Z), (x, W, outline(patches))

    def backward(self, G: Array, saved: Any) -> Any:
        x, W, patches = saved
        G = samples_last(G).reshape(*W.shape[:2], -1)
        A = self.unfold(x).reshape(self.groups, W.shape[2], -1)
        self.grad["weight"] += (A @ G.mT).mT.reshape(self.weight.shape)  # GAᵀ
        if self.bias is not None:
            self.grad["bias"] += row_sums(G).ravel()
        del A  # its memory can now hold dA
        if not self.sends_back:
            return None
        dA = W.mT @ G if W.shape[1] > 1 else W.mT * G  # a sum of one term is slow
        return self.fold(dA.reshape(patches.shape), x.shape)
