"""Update rules, what combines with them, and schedules for their rates."""

from gradbook.optimizers.rules import SGD, Momentum, Nesterov, Optimizer

__all__ = ["SGD", "Momentum", "Nesterov", "Optimizer"]
