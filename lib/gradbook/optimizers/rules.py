"""Optimizers. Each is a little state and one update rule, applied in place."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self, TypeAlias

from gradbook.arrays import Array, array_module, flush_tiny
from gradbook.optimizers.schedules import NIL, Rate, rate_at
from gradbook.optimizers.transforms import Transform
from gradbook.support import inputs

Gradient: TypeAlias = Callable[[Array], Array]

# A decaying value would turn subnormal, stick there, and slow all arithmetic on it.
FLUSH_EVERY = 16

# What one optimizer or another calls a setting, here or in other libraries.
SETTINGS = {"momentum", "beta", "beta1", "beta2", "betas", "eps", "weight_decay"}
SETTINGS |= {"l1", "max_length", "learning_rate", "alpha", "nesterov"}


class Optimizer(ABC):
    """What all optimizers share: a rate, state arrays, and a place in the run.

    Attributes:
        lr: The rate α: a number, or a function of the step number, from 0.
        state: Arrays of θ's shape, by name. They start at zero.
        steps: The number of steps taken.
        epochs: The number of epochs that `train` has completed.
        first_theta: Where `train` began, on the host. Divergence is judged against it.
        transforms: What `using` has combined with the rule.
    """

    coefficient_names: tuple[str, ...] = ("alpha",)
    state_names: tuple[str, ...] = ()
    setting_names: tuple[str, ...] = ()
    first_theta: Array | None = None
    transforms: tuple[Transform, ...] = ()
    weights = slice(None)  # the part of θ that is penalized; `train` spares the biases
    zero_since = math.inf  # the step from which the rates asked for have all been 0

    def __init__(self, lr: Rate) -> None:
        self.lr = lr if callable(lr) else inputs.non_negative(lr, "lr")
        self.state: dict[str, Array] = {}
        self.steps = 0
        self.epochs = 0

    def __setattr__(self, name: str, value: Any) -> None:
        kind = type(self)
        if name in SETTINGS and kind.__module__.startswith("gradbook."):
            if name not in self.setting_names:
                known = ", ".join(["lr", *self.setting_names])
                raise AttributeError(f"{kind.__name__} has no {name}, only {known}")
            if name in vars(self):  # a change must pass the constructor's own check
                value = getattr(kind(self.lr, **{name: value}), name)
        super().__setattr__(name, value)

    def using(self, *transforms: Transform) -> Self:
        """A copy that also clips or penalizes, as in ``Adam().using(Clip(1.0))``."""
        for transform in transforms:
            if not isinstance(transform, Transform):
                raise TypeError(f"expected one such as Clip(1.0), not {transform!r}")
        twin = copy.deepcopy(self, {id(self.lr): self.lr})
        twin.transforms = (*self.transforms, *transforms)
        if len(set(map(type, twin.transforms))) < len(twin.transforms):
            raise ValueError(f"{twin.transforms} has two of a kind")
        return twin

    def rate(self, t: int | None = None) -> float:
        """The rate α of step t, by default the next."""
        t = self.steps if t is None else t
        alpha = inputs.non_negative(rate_at(self.lr, t), f"lr at step {t}")
        self.zero_since = math.inf if alpha > NIL else min(self.zero_since, t)
        return alpha

    def coefficients(self, t: int) -> tuple[float, ...]:
        """The numbers that the rule needs at step t. For most, that is α alone."""
        return (self.rate(t),)

    def step(self, theta: Array, gradient: Gradient) -> None:
        """Move θ one step, in place. `gradient(point)` must return ∇L there."""
        coefficients, state = self.coefficients(self.steps), self.state_for(theta)
        g = gradient(self.probe(theta, *state))
        if g.shape != theta.shape:
            raise ValueError(f"θ has shape {theta.shape}, but its gradient {g.shape}")
        for transform in self.transforms:
            g = transform.before(theta[self.weights], g, coefficients[0])
        self.update(theta, g, *coefficients, *state)
        for transform in self.transforms:
            transform.after(theta[self.weights], self, coefficients)
        self.steps += 1
        if self.steps % FLUSH_EVERY == 0:
            for array in (theta, *state):
                flush_tiny(array)

    # Subclasses name their own state, and `**_` tells the type checker to let them.

    def probe(self, theta: Array, /, *state: Any, **_: Any) -> Array:
        """The point at which to take the gradient."""
        return theta

    @abstractmethod
    def update(
        self, theta: Array, g: Array, alpha: float, /, *state: Any, **_: Any
    ) -> None:
        """Apply the rule to θ and the state, given the gradient g."""

    def state_for(self, theta: Array) -> list[Array]:
        """The state arrays, in the order of `state_names`."""
        if not hasattr(theta, "dtype") or theta.dtype.kind != "f" or theta.ndim == 0:
            raise ValueError("θ changes in place, so it must be an array of floats")
        for name in self.state_names:
            if name not in self.state:
                self.state[name] = array_module(theta).zeros_like(theta)
            if self.state[name].shape != theta.shape:
                raise ValueError(
                    f"this optimizer has been training {self.state[name].size} "
                    f"parameters, not {theta.size}; make a new one for each network"
                )
        return [self.state[name] for name in self.state_names]


class SGD(Optimizer):
    """θ ← θ − α∇L(θ)."""

    def update(self, theta: Array, g: Array, alpha: float) -> None:
        theta -= alpha * g


class Momentum(Optimizer):
    """V ← μV − α∇L(θ), then θ ← θ + V, starting from V = 0 (Polyak, 1964)."""

    state_names = ("velocity",)
    setting_names = ("momentum",)

    def __init__(self, lr: Rate, momentum: float = 0.9) -> None:
        super().__init__(lr)
        self.momentum = inputs.below_one(momentum, "momentum")

    def update(self, theta: Array, g: Array, alpha: float, V: Array) -> None:
        V *= self.momentum
        V -= alpha * g
        theta += V


class Nesterov(Momentum):
    """V ← μV − α∇L(θ + μV), then θ ← θ + V (Sutskever and others, 2013)."""

    def probe(self, theta: Array, V: Array) -> Array:
        return theta + self.momentum * V
