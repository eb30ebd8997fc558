"""Batch normalization (Ioffe and Szegedy, 2015)."""

from typing import Any

import numpy as np

from gradbook.arrays import Array, array_module
from gradbook.layers import arguments
from gradbook.layers.layer import Layer
from gradbook.layers.slots import Buffer, Parameter
from gradbook.support import inputs


class BatchNorm(Layer):
    """y = γx̂ + β, where x̂ = (x − μ) / √(σ² + ε), for each channel apart.

    In training, μ and σ² are those of the whole batch, however many ranks share it.
    In evaluation they are running means of these.

    Args:
        momentum: The weight of each new batch in the running means. With None, all
            batches weigh the same.
        affine: Whether there are a γ and a β, which are named `weight` and `bias`.
        track_running_stats: If False, evaluation too takes μ and σ² from the rows at
            hand. A model predicts in blocks, so a row's output depends on its block.
        bias: Whether there is a β.
    """

    running_mean: Any
    running_var: Any
    num_batches_tracked: Any

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        bias: bool = True,
    ) -> None:
        self.num_features = C = inputs.whole_number(num_features, "num_features", 1)
        self.eps = arguments.positive(eps, "eps")
        if momentum is not None and inputs.non_negative(momentum, "momentum") > 1:
            raise ValueError(f"momentum must be at most 1, or None, not {momentum}")
        self.momentum = None if momentum is None else float(momentum)
        self.affine = arguments.flag(affine, "affine")
        self.weight = Parameter(1.0, C) if affine else None
        self.bias = Parameter(0.0, C) if affine and bias else None
        tracks = arguments.flag(track_running_stats, "track_running_stats")
        self.track_running_stats = tracks
        self.running_mean = Buffer(0.0, C) if tracks else None
        self.running_var = Buffer(1.0, C) if tracks else None
        self.num_batches_tracked = Buffer(np.int64(0)) if tracks else None

    def forward(self, x: Array) -> tuple[Array, Any]:
        if self.training or not self.track_running_stats:
            m = self._count(x)
            mean = (self._add_up(total(x, "float64")) / m).astype(x.dtype)
            centred = x - along(mean, x)
            var = self._add_up(total(centred * centred)) / m
            if self.training and self.track_running_stats:
                self._track(mean, var * m / (m - 1))
        else:
            centred, var = x - along(self.running_mean, x), self.running_var
        r = (var + self.eps) ** -0.5
        y = x_hat = centred * along(r, x)
        if self.weight is not None:
            y = along(self.weight, x) * x_hat
            if self.bias is not None:
                y += along(self.bias, x)
        return y, (x_hat, r)

    def backward(self, G: Array, saved: Any) -> Any:
        x_hat, r = saved
        sums = array_module(G).stack([total(G), total(G * x_hat)])
        if self.bias is not None:
            self.grad["bias"] += sums[0]
        if self.weight is not None:
            self.grad["weight"] += sums[1]
            r = r * self.weight
        if not self.sends_back:
            return None
        # Every x moves μ and σ², so G loses its parts along 1 and along x̂.
        mean_G, mean_Gx = self._add_up(sums) / self._count(G)
        return along(r, G) * (G - along(mean_G, G) - along(mean_Gx, G) * x_hat)

    def _count(self, x: Array) -> int:
        """The number of values in each channel, on all ranks."""
        m = round(x.size // self.num_features / (self.step.share if self.step else 1))
        if m == 1 and self.training:
            raise ValueError("batch normalization needs more than one value a channel")
        return m

    def _add_up(self, sums: Array) -> Array:
        return self.step.add_up(sums) if self.step else sums

    def _track(self, mean: Array, var: Array) -> None:
        self.num_batches_tracked += 1
        rate = 1 / self.num_batches_tracked if self.momentum is None else self.momentum
        self.running_mean = (1 - rate) * self.running_mean + rate * mean
        self.running_var = (1 - rate) * self.running_var + rate * var


class BatchNorm1d(BatchNorm):
    """Batch normalization of (N, C) or (N, C, L). `BatchNorm` has the arguments."""

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, "N", self.num_features, *["L"] * (x.ndim > 2))
        return super().forward(x)


class BatchNorm2d(BatchNorm):
    """Batch normalization of (N, C, H, W). `BatchNorm` has the arguments."""

    def forward(self, x: Array) -> tuple[Array, Any]:
        self.require_shape(x, "N", self.num_features, "H", "W")
        return super().forward(x)


def total(x: Array, dtype: str | None = None) -> Array:
    """The sum of each channel."""
    return x.sum(axis=(0, *range(2, x.ndim)), dtype=dtype)


def along(values: Array, x: Array) -> Array:
    """A value for each channel, shaped to broadcast against x."""
    return values.reshape(-1, *[1] * (x.ndim - 2))
