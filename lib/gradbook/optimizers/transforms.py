"""Clipping and penalties, which combine with any rule: ``Adam().using(Clip(1.0))``."""

from dataclasses import dataclass
from typing import Any

from gradbook.arrays import Array, array_module
from gradbook.support import inputs


def clipped(g: Array, max_length: float) -> Array:
    """g, shortened to this length if it is longer."""
    xp = array_module(g)
    length = xp.sqrt(xp.square(g, dtype="float64").sum())  # float32 could overflow
    return g * (max_length / xp.maximum(length, max_length)).astype(g.dtype)


def soft_threshold(w: Array, tau: Any) -> Array:
    """Move each entry τ toward 0, and stop it if it gets there. Return what it lost."""
    xp = array_module(w)
    pull = xp.minimum(xp.maximum(w, -tau), tau)
    w -= pull
    return pull


class Transform:
    """Something done around a rule's update. `weights` is θ without its biases."""

    def before(self, weights: Array, g: Array, alpha: float) -> Array:
        """Return the gradient that the rule is to use."""
        return g

    def after(self, weights: Array, rule: Any, coefficients: Any) -> None:
        """Change the weights in place, once the rule has taken its step."""


@dataclass(frozen=True)
class Clip(Transform):
    """Shorten the whole gradient to `max_length`, if it is longer."""

    max_length: float = 1.0

    def before(self, weights: Array, g: Array, alpha: float) -> Array:
        return clipped(g, self.max_length)

    def __post_init__(self) -> None:
        if inputs.non_negative(self.max_length, "max_length") == 0:
            raise ValueError("max_length must be above 0, or no step would move")


@dataclass(frozen=True)
class WeightDecay(Transform):
    """w ← (1 − αλ)w before the rule's step, apart from the gradient, as in AdamW."""

    strength: float = 0.01

    def before(self, weights: Array, g: Array, alpha: float) -> Array:
        weights *= 1 - alpha * self.strength
        return g

    def __post_init__(self) -> None:
        inputs.non_negative(self.strength, "strength")
