"""The course's own way to train on images, and the candidates it was chosen from."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

import gradbook as gb
from gradbook.arrays import Array
from gradbook.datasets import Images
from gradbook.optimizers.rules import Optimizer


@dataclass(frozen=True)
class Recipe:
    """Settings for `follow`. `shift` is the share of the images moved in an epoch."""

    hidden: tuple[int, ...] = (512, 256)
    method: type[gb.Nesterov] | type[gb.AdamW] = gb.Nesterov
    peak: float = 0.1
    decay: float = 0.0
    shift: float = 0.0
    epochs: int = 15
    batch_size: int = 250


def shifted(X: Array, share: float, rng: np.random.Generator) -> Array:
    """A copy of the images, with about `share` of them moved by one pixel."""
    images = X.reshape(-1, 28, 28)
    moved, chosen = images.copy(), rng.random(len(X)) < share
    corners = [corner for corner in product(range(3), repeat=2) if corner != (1, 1)]
    ways = rng.integers(len(corners), size=len(X))
    for way, (i, j) in enumerate(corners):
        rows = chosen & (ways == way)
        framed = np.pad(images[rows], [(0, 0), (1, 1), (1, 1)])
        moved[rows] = framed[:, i : i + 28, j : j + 28]
    return moved.reshape(X.shape)


def follow(recipe: Recipe, data: Images, seed: int, device: str = "cpu") -> gb.Network:
    """Train on the training set alone. The network that results takes plain pixels."""
    X, y, B = data.X_train, data.y_train, recipe.batch_size
    steps = math.ceil(len(y) / B)
    rate = gb.Warmup(gb.Cosine(recipe.peak, (recipe.epochs - 1) * steps), steps)
    net = gb.Network([784, *recipe.hidden, 10], seed=seed, device=device)
    optimizer: Optimizer
    if recipe.method is gb.AdamW:
        optimizer = gb.AdamW(rate, weight_decay=recipe.decay)
    else:
        optimizer, net.weight_decay = gb.Nesterov(rate), recipe.decay

    mean, rng = X.mean(axis=0), np.random.default_rng([seed, 1])
    for _ in range(recipe.epochs):
        fresh = shifted(X, recipe.shift, rng)
        fresh -= mean
        gb.train(net, fresh, y, optimizer, batch_size=B, seed=seed, progress=False)
    net.biases[0] -= net.weights[0] @ gb.to_device(mean, net.device)
    return net


ADAMW = Recipe(method=gb.AdamW, peak=0.003, decay=0.1)
CANDIDATES = {
    "nesterov": Recipe(),
    "nesterov-decay": Recipe(decay=2e-4),
    "adamw": ADAMW,
    "adamw-quarter-shifted": replace(ADAMW, shift=0.25),
    "adamw-mostly-shifted": replace(ADAMW, shift=0.75),
    "adamw-quarter-shifted-long": replace(ADAMW, shift=0.25, epochs=40),
    "adamw-mostly-shifted-long": replace(ADAMW, shift=0.75, epochs=40),
}
