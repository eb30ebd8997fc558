"""Random numbers for an exercise's symbols, the same on every machine."""

import math
import random
from typing import Any

import numpy as np

from gradbook.exercises.derivations.points import STEPS

DOMAINS = {
    "real": "",
    "positive": "positive",
    "fraction": "between 0 and 1",
    "binary": "0 or 1",
    "distribution": "positive, and adding up to 1",
    "one-hot": "all 0 but for one 1",
    "label": "",
    "noise": "random and uncorrelated, each with mean 0 and variance 1",
    "function": "any smooth function, applied entry by entry",
    "loss": "any smooth function from an array to a number",
}
# Equal sizes come first, so that a transposed index gives numbers to show.
SIZES = ((2, 2, 2), (3, 2, 4), (2, 4, 3), (4, 3, 2), (3, 3, 2), (2, 3, 3))
# A fraction is well below 1, so that its powers die away within the longest sum.
INTERVALS = {"real": (0.2, 1.6), "positive": (0.3, 1.9), "fraction": (0.15, 0.8)}


def drawn_numbers(
    symbols: list[tuple[str, str, list[str]]], sizes: list[str], turn: int, seed: str
) -> dict[str, Any]:
    """`symbols` has each one's name, domain and sizes. Discrete choices take turns."""
    rng = random.Random(f"{turn} {seed}")
    numbers: dict[str, Any] = {
        size: SIZES[turn % len(SIZES)][k % 3] for k, size in enumerate(sizes)
    }
    lengths = numbers | {"steps": 2 * len(STEPS) + 1}
    shapes = {name: [lengths[size] for size in axes] for name, _, axes in symbols}
    noisy = [name for name, domain, _ in symbols if domain == "noise"]
    numbers["outcomes"] = 1 + sum(math.prod(shapes[name]) for name in noisy)
    noise = _uncorrelated(rng, numbers["outcomes"])
    for place, (name, domain, _) in enumerate(symbols):
        shape = [3] if domain in ("function", "loss") else shapes[name]
        low, high = INTERVALS.get(domain, INTERVALS["real"])
        count = math.prod(shape)
        draws = np.array([low + (high - low) * rng.random() for _ in range(count)])
        x = draws.round(2).reshape(shape)
        if domain == "real":
            signs = [(turn >> place % 2) % 2] + [rng.random() < 0.5 for _ in draws[1:]]
            x = x * np.where(signs, -1, 1).reshape(shape)
        elif domain == "binary":
            x = (np.arange(count) + (turn + 1) // 2).reshape(shape) % 2
        elif domain == "distribution":
            x = x / x.sum(axis=-1, keepdims=True)
        elif domain == "one-hot":
            x = np.eye(shape[-1])[x.argmax(axis=-1)]
        elif domain == "label":  # its last size is that of the classes
            x = x.argmax(axis=-1)
        elif domain == "noise":
            x = np.reshape([noise.pop() for _ in range(count)], [*shape, -1])
        numbers[name] = x.tolist()
    return numbers


def _uncorrelated(rng: random.Random, outcomes: int) -> list[Any]:
    """Vectors with mean 0 and variance 1, and at right angles, by Gram–Schmidt."""
    found = [np.ones(outcomes)]
    while len(found) < outcomes:
        x = np.array([rng.random() for _ in range(outcomes)])
        for other in found * 2:  # the second pass mends the first one's rounding
            x = x - other * (x @ other) / outcomes
        found.append(x / np.sqrt(x @ x / outcomes))
    return found[1:]
