"""Update rules, what combines with them, and schedules for their rates."""

from gradbook.optimizers.rules import Optimizer

__all__ = ["Optimizer"]
