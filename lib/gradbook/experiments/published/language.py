"""Tiny Shakespeare as nanoGPT trains it on a CPU, and recipes with half the tokens."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import gradbook as gb
from gradbook import gpt
from gradbook.arrays import Array

PUBLISHED_LOSS = 1.88  # in nanoGPT's README, estimated from 20 batches
CONTEXT = 64
STAGES = 10  # `follow` pauses so many times, for a look at the loss


@dataclass(frozen=True)
class Recipe:
    """Settings for `follow`. The defaults are nanoGPT's.

    Attributes:
        floor: The last rate, as a share of the peak.
        overlap: Whether windows start anywhere and may repeat, or are all distinct.
    """

    method: type[gb.AdamW] | type[gb.Muon] = gb.AdamW
    peak: float = 0.001
    floor: float = 0.1
    steps: int = 2000
    batch_size: int = 12
    overlap: bool = True

    @property
    def tokens(self) -> int:
        """How many are predicted in training."""
        return self.steps * self.batch_size * CONTEXT


def split(tokens: Array) -> tuple[Array, Array]:
    """The first nine tenths, and the last."""
    cut = int(0.9 * len(tokens))
    return tokens[:cut], tokens[cut:]


def untrained(seed: int, device: str = "cpu") -> gb.Model:
    """nanoGPT's model for a CPU, which has no biases."""
    return gpt.model(65, CONTEXT, 128, 4, 4, bias=False, seed=seed, device=device)


def follow(
    recipe: Recipe, net: gb.Model, tokens: Array, seed: int, stages: int = STAGES
) -> Iterator[float]:
    """Train `net` on the tokens, and yield the mean loss of each stage as it ends."""
    context = net.layers[1].context
    X, y = gb.windows(tokens, context, stride=1 if recipe.overlap else context)
    rng, B = np.random.default_rng([seed, 1]), recipe.batch_size
    order = rng.choice(len(X), recipe.steps * B, replace=recipe.overlap)

    warmup = min(100, recipe.steps // 10)
    cosine = gb.Cosine(recipe.peak, recipe.steps - warmup, recipe.floor * recipe.peak)
    rule = recipe.method(gb.Warmup(cosine, warmup), beta2=0.99, weight_decay=0.1)
    rule = rule.using(gb.Clip(1.0))
    for rows in np.split(order, stages):
        history = gb.train(net, X[rows], y[rows], rule, batch_size=B, progress=False)
        yield history.loss[0]


NANOGPT = Recipe()
HALF = Recipe(steps=1000, floor=0.0, overlap=False)
# Each optimizer's candidates. All of them read half as many tokens as nanoGPT does.
CANDIDATES = {
    "adamw": {
        f"{peak:g}-by-{B}": replace(HALF, peak=peak, batch_size=B, steps=12_000 // B)
        for peak, B in [(0.002, 12), (0.004, 12), (0.002, 6)]
    },
    "muon": {
        f"{peak:g}-by-12": replace(HALF, method=gb.Muon, peak=peak)
        for peak in (0.006, 0.012)
    },
}
