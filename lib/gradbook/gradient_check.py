"""Test a gradient against finite differences of the objective."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from gradbook import backprop
from gradbook.activations import ACTIVATIONS
from gradbook.arrays import Array, to_host
from gradbook.network import REPORTED, TRAINED, Network
from gradbook.parameters import Parameters
from gradbook.support import inputs, overrides

STEP = 1e-5
TOLERANCE = 1e-6


def central_difference(f: Callable[[float], float], h: float) -> float:
    """The slope of f at 0, with an error of order h²."""
    return (f(h) - f(-h)) / (2 * h)


class Entry(NamedTuple):
    """One parameter, with its derivative as claimed and as measured."""

    name: str
    claimed: float
    measured: float


@dataclass
class GradientReport:
    """The parameters that `check_gradient` tried, sorted by verdict.

    Attributes:
        right: Entries on which the two derivatives agree.
        wrong: Entries on which they do not.
        kinks: Entries whose nudge moved a ReLU across 0. Finite differences
            measure no derivative there, so these are neither right nor wrong.
    """

    right: list[Entry] = field(default_factory=list)
    wrong: list[Entry] = field(default_factory=list)
    kinks: list[Entry] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether no entry is wrong."""
        return not self.wrong

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [f"{len(self.right)} derivatives agree, {len(self.wrong)} are wrong."]
        lines += [
            f"  {name}: claimed {claimed:.6g}, measured {measured:.6g}"
            for name, claimed, measured in self.wrong[:3]
        ]
        if self.kinks:
            lines.append(
                f"{len(self.kinks)} sit at a kink, where there is no derivative to "
                f"measure; the first is {self.kinks[0].name}."
            )
        return "\n".join(lines)


def check_gradient(
    net: Network,
    X: Array,
    y: Array,
    gradient: Parameters | None = None,
    *,
    entries: int = 100,
    seed: int = 0,
) -> GradientReport:
    """Compare a gradient with central differences, taken on a float64 copy of `net`.

    A subclass is tested on its own objective. If that is random, as with dropout, keep
    the generator in an attribute: every evaluation then starts from a copy of it.

    Args:
        gradient: The gradient to test, with ``.weights`` and ``.biases``. By
            default, the one from ``net.loss_and_gradient``.
        entries: At most this many entries of each weight matrix and bias vector
            are tried. Each costs a few forward passes, so keep X small.
        seed: Fixes which entries those are.
    """
    inputs.whole_number(entries, "entries", 1)
    net.require_chain("check_gradient", any_objective=True)
    twin = net.converted("cpu", "float64")
    X, y = twin.checked_data(X, y)
    objective = _objective_for(twin, X, y)
    if (loss := objective()) != (again := objective()) and np.isfinite(loss):
        raise ValueError(
            f"the objective was {loss} and then {again} at the same point, so no slope "
            "can be measured. Keep any random generator in an attribute of the network."
        )
    _, claims = twin.copy().loss_and_gradient(X, y)
    eps = claimed_eps = np.finfo("float64").eps
    if gradient is not None:
        claims.weights[:], claims.biases[:] = gradient.weights, gradient.biases
        claimed_eps = max(
            eps, np.finfo(np.result_type(to_host(gradient.weights[0]), 1.0)).eps
        )
    largest = np.abs(claims.flat[np.isfinite(claims.flat)]).max(initial=0)
    # A small loss is a difference of large logits, and inherits their rounding.
    scale = (1 + abs(loss)) * (1 + np.abs(twin.copy().last_sums(X)).max())
    rounding = 10 * (eps * scale / STEP + claimed_eps * (scale + largest))

    report = GradientReport()
    for name, index in _sample(twin.theta, entries, seed):
        sides: set[bytes] = set()
        nudged = partial(_nudged_objective, objective, twin, X, name, index, sides)
        measured = central_difference(nudged, STEP)
        # Doubling the step shows how far the difference itself can be trusted.
        doubt = rounding + abs(central_difference(nudged, 2 * STEP) - measured)
        claimed = float(claims.named()[name][index])
        entry = Entry(f"{name}{list(index)}", claimed, measured)
        if len(sides) > 1 and np.isfinite(claimed):
            report.kinks.append(entry)
        elif abs(claimed - measured) <= TOLERANCE * abs(measured) + doubt:
            report.right.append(entry)
        else:
            report.wrong.append(entry)
    return report


def _objective_for(net: Network, X: Array, y: Array) -> Callable[[], float]:
    """What the gradient should be the slope of, at whatever θ then holds."""
    own = overrides.of(net)

    def objective() -> float:
        fresh = net.copy() if own else net  # the same random draws each time
        if own & TRAINED and not own & REPORTED:
            return fresh.loss_and_gradient(X, y)[0]  # `objective` knows nothing of it
        return fresh.objective(X, y)

    return objective


def _sample(
    theta: Parameters, entries: int, seed: int
) -> Iterator[tuple[str, tuple[int, ...]]]:
    rng = np.random.default_rng(seed)
    for name, view in theta.named().items():
        for k in sorted(rng.choice(view.size, min(entries, view.size), replace=False)):
            yield name, tuple(map(int, np.unravel_index(k, view.shape)))


def _nudged_objective(
    objective: Callable[[], float],
    net: Network,
    X: Array,
    name: str,
    index: tuple[int, ...],
    sides: set[bytes],
    h: float,
) -> float:
    """The objective with one parameter moved by h. Notes which ReLUs were on."""
    view = net.theta.named()[name]
    original = view[index]
    view[index] = original + h
    hidden = ACTIVATIONS[net.activation]
    Z, _ = backprop.forward(net.theta, X, hidden.f)
    value = objective()
    view[index] = original
    functions = [hidden] * (len(Z) - 2) + [ACTIVATIONS[net.output or "identity"]]
    kinked = [z for z, f in zip(Z[1:], functions, strict=True) if f.kinked]
    sides.add(b"".join((z > 0).tobytes() for z in kinked))
    return value
