"""The deeper models of the benchmark, written once for gradbook and for PyTorch."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch

from gradbook.arrays import Array

TOKENS = 65


class Residual(torch.nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return x + super().forward(x)


class SelfAttention(torch.nn.Module):  # type: ignore[misc]
    """On PyTorch's fused kernel, as in nanoGPT."""

    def __init__(self, width: int, heads: int, causal: bool) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.in_proj = torch.nn.Linear(width, 3 * width)
        self.out_proj = torch.nn.Linear(width, width)

    def forward(self, x: Any) -> Any:
        parts = self.in_proj(x).chunk(3, 2)
        Q, K, V = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts
        )
        y = torch.nn.functional.scaled_dot_product_attention(
            Q, K, V, is_causal=self.causal
        )
        return self.out_proj(y.transpose(1, 2).flatten(2))


TORCH_LAYERS = SimpleNamespace(
    **vars(torch.nn), Residual=Residual, SelfAttention=SelfAttention
)


def cnn(nn: Any) -> list[Any]:
    return [
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    ]


def resnet(nn: Any) -> list[Any]:
    def unit(before: int, after: int, stride: int = 1) -> list[Any]:
        convolution = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        return [convolution, nn.BatchNorm2d(after)]

    layers = []
    for before, C, stride in (3, 16, 1), (16, 32, 2), (32, 64, 2):
        block = nn.Residual(*unit(C, C), nn.ReLU(), *unit(C, C))
        layers += [*unit(before, C, stride), nn.ReLU(), block, nn.ReLU()]
    return [*layers, nn.AvgPool2d(8), nn.Flatten(), nn.Linear(64, 10)]


def gpt(nn: Any, width: int = 128, heads: int = 4, gelu: str = "tanh") -> list[Any]:
    layers = [nn.Embedding(TOKENS, width)]
    for _ in range(4):
        attention = nn.SelfAttention(width, heads, causal=True)
        up, down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        layers.append(nn.Residual(nn.LayerNorm(width), attention))
        layers.append(nn.Residual(nn.LayerNorm(width), up, nn.GELU(gelu), down))
    return [*layers, nn.LayerNorm(width), nn.Linear(width, TOKENS)]


class Case(NamedTuple):
    """A model, the shape of one sample, and the size of a batch."""

    layers: Callable[[Any], list[Any]]
    shape: tuple[int, ...]
    batch: int

    def data(self, rows: int) -> tuple[Array, Array]:
        """Random images with a label each, or random tokens with a label for each."""
        rng, shape = np.random.default_rng(0), (rows, *self.shape)
        if len(self.shape) == 1:
            return rng.integers(TOKENS, size=shape), rng.integers(TOKENS, size=shape)
        return rng.random(shape, "float32"), rng.integers(10, size=rows)


CASES = {
    "CNN": Case(cnn, (1, 28, 28), 64),
    "GPT": Case(gpt, (64,), 12),
    "ResNet": Case(resnet, (3, 32, 32), 32),
    "GPT, exact GELU": Case(partial(gpt, gelu="none"), (64,), 12),
    "GPT, wider and longer": Case(partial(gpt, width=384, heads=6), (256,), 4),
}
