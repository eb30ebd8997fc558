"""An optimizer's step as the tuned paths take it: one visit to each parameter."""

from typing import Any, NamedTuple

import numpy as np

from gradbook.activations import Activation
from gradbook.arrays import Array, flush_tiny
from gradbook.backends.tracing import Statement, trace
from gradbook.losses import Loss
from gradbook.optimizers.rules import Optimizer
from gradbook.parameters import Parameters


class Chain(NamedTuple):
    """What the kernels must know of a network."""

    theta: Parameters
    activation: Activation
    loss: Loss
    weight_decay: float


def statements(optimizer: Optimizer, dtype: Any) -> list[Statement]:
    """Update `theta` and the state from `g`, and leave the next probe in `point`."""

    def rule(theta: Array, g: Array, *rest: Any) -> Array:
        state = rest[len(optimizer.coefficient_names) :]
        optimizer.update(theta, g, *rest)
        for array in (theta, *state):
            flush_tiny(array)  # free, while the value is in a register
        return optimizer.probe(theta, *state)

    names = ["theta", "g", *optimizer.coefficient_names, *optimizer.state_names]
    return trace(rule, names, ["point"], dtype)


def looks_ahead(optimizer: Optimizer) -> bool:
    """Whether the gradient is taken somewhere other than at θ."""
    return type(optimizer).probe is not Optimizer.probe


def coefficient_table(optimizer: Optimizer, steps: int, dtype: Any) -> Array:
    """A row of coefficients for each of the coming steps."""
    if len(optimizer.coefficient_names) == 1 and not callable(optimizer.lr):
        return np.full((steps, 1), optimizer.rate(), dtype)
    coming = range(optimizer.steps, optimizer.steps + steps)
    return np.array([optimizer.coefficients(t) for t in coming], dtype)
