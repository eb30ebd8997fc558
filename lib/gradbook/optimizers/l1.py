"""The L1 penalty under any rule. `sparsity` has the simplest case, which is SGD."""

from dataclasses import dataclass
from typing import Any

from gradbook.adaptive import AdaGrad, Adam, RMSProp
from gradbook.arrays import Array
from gradbook.optimizers.rules import Momentum, Optimizer
from gradbook.optimizers.transforms import Transform, soft_threshold
from gradbook.support import inputs


@dataclass(frozen=True)
class L1(Transform):
    """Add λ₁ Σ|w| to what is minimized, by a step that leaves weights at exactly 0.

    Each weight moves toward 0 as far as a gradient of λ₁ would move it, so the strength
    means the same under every rule. The losses reported leave this penalty out.
    """

    strength: float = 0.001

    def after(self, weights: Array, rule: Optimizer, coefficients: Any) -> None:
        alpha, *corrections = coefficients
        tau = alpha * self.strength
        if isinstance(rule, AdaGrad | RMSProp | Adam):
            s = rule.state["square"][rule.weights] / [1, *corrections][-1]
            tau = tau / (s**0.5 + rule.eps)
        pull = soft_threshold(weights, tau)
        if isinstance(rule, Momentum):  # the velocity is the whole of the last step
            rule.state["velocity"][rule.weights] -= pull

    def __post_init__(self) -> None:
        inputs.non_negative(self.strength, "strength")
