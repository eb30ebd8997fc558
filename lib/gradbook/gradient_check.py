"""Test a gradient against finite differences of the objective."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.base_model import REPORTED, TRAINED, BaseModel
from gradbook.model import Model
from gradbook.parameters import NamedParameters
from gradbook.support import inputs, overrides

Index: TypeAlias = tuple[int, ...]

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
        kinks: Entries whose nudge made the slope jump, as when a ReLU crosses 0 or a
            maximum changes hands. Finite differences measure no derivative there, so
            these are neither right nor wrong.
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
    net: BaseModel,
    X: Array,
    y: Array,
    gradient: Any = None,
    *,
    entries: int = 100,
    seed: int = 0,
) -> GradientReport:
    """Compare a gradient with central differences, taken on a float64 copy of `net`.

    The objective is the one that is trained, a subclass's own included. Every
    evaluation starts from a copy, so dropout repeats the masks of the latest
    ``loss_and_gradient``, and a generator kept in an attribute repeats its draws.

    Args:
        gradient: The gradient to test: arrays by name or, for a `Network`, anything
            with ``.weights`` and ``.biases``. By default, the model's own.
        entries: At most this many entries of each array of parameters are tried.
            Each costs a few passes, so keep X small.
        seed: Fixes which entries those are.
    """
    inputs.whole_number(entries, "entries", 1)
    twin = net.converted("cpu", "float64")
    if isinstance(twin, Model):
        twin.passes = max(twin.passes - 1, 0)
    X, y = twin.checked_data(X, y)
    loss, again = (_objective(twin.copy(), X, y) for _ in range(2))
    if loss != again and np.isfinite(loss):
        raise ValueError(
            f"the objective was {loss} and then {again} at the same point, so no slope "
            "can be measured. Keep any random generator in an attribute of the network."
        )
    _, claims = twin.copy().loss_and_gradient(X, y)
    eps = claimed_eps = float(np.finfo("float64").eps)
    if gradient is not None:
        claimed_eps = max(eps, _copy_claims(gradient, claims))
    largest = np.abs(claims.flat[np.isfinite(claims.flat)]).max(initial=0)
    # A small loss is a difference of large logits, and inherits their rounding.
    scale = (1 + abs(loss)) * (1 + np.abs(twin.copy().logits(X)).max())
    rounding = 10 * (eps * scale / STEP + claimed_eps * (scale + largest))

    report = GradientReport()
    for name, index in _sample(twin.theta, entries, seed):
        nudged = partial(_nudged, twin, X, y, name, index)
        slope, claimed = partial(_slope, name, index), float(claims[name][index])
        entry, verdict = _judge(nudged, slope, claimed, rounding)
        getattr(report, verdict).append(Entry(f"{name}{list(index)}", *entry))
    return report


def _judge(
    nudged: Callable[[Callable[..., Any], float], Any],
    slope: Callable[..., float],
    claimed: float,
    rounding: float,
) -> tuple[tuple[float, float], str]:
    """`nudged(f, h)` is f of the model and the data, with one parameter moved by h."""
    measured = central_difference(partial(nudged, _objective), STEP)
    error, allowed = abs(claimed - measured), TOLERANCE * abs(measured) + rounding
    verdict = "right"
    if not error <= allowed:
        left, here, right = (nudged(slope, h) for h in (-2 * STEP, 0, 2 * STEP))
        bend = abs(left - 2 * here + right)  # a smooth slope is nearly straight here
        # Doubling the step shows how far the difference itself can be trusted.
        doubt = abs(
            central_difference(partial(nudged, _objective), 2 * STEP) - measured
        )
        if bend > allowed + abs(right - left) / 10 and np.isfinite(claimed):
            verdict = "kinks"
        elif not error <= allowed + doubt + bend:
            verdict = "wrong"
    return (claimed, measured), verdict


def _objective(net: BaseModel, X: Array, y: Array) -> float:
    """What the gradient should be the slope of."""
    own = overrides.of(net)
    if (net.uses_step or own & TRAINED) and not own & REPORTED:
        return net.loss_and_gradient(X, y)[0]  # `objective` knows nothing of training
    return net.objective(X, y)


def _slope(name: str, index: Index, net: BaseModel, X: Array, y: Array) -> float:
    return float(net.loss_and_gradient(X, y)[1][name][index])


def _copy_claims(gradient: Any, claims: Any) -> float:
    """Fill `claims`, and return the precision of what it was filled from."""
    if not hasattr(gradient, "keys"):
        claims.weights, claims.biases = gradient.weights, gradient.biases
        given = gradient.weights[0]
    elif missing := [name for name in claims if name not in gradient]:
        raise ValueError(f"the gradient has no {missing[0]}")
    else:
        for name in claims:
            claims[name] = given = gradient[name]
    return float(np.finfo(np.result_type(to_host(given), 1.0)).eps)


def _sample(
    theta: NamedParameters, entries: int, seed: int
) -> Iterator[tuple[str, Index]]:
    rng = np.random.default_rng(seed)
    for name, view in theta.items():
        for k in sorted(rng.choice(view.size, min(entries, view.size), replace=False)):
            yield name, tuple(map(int, np.unravel_index(k, view.shape)))


def _nudged(
    net: BaseModel,
    X: Array,
    y: Array,
    name: str,
    index: Index,
    f: Callable[..., float],
    h: float,
) -> float:
    if net.uses_step or overrides.of(net):  # a pass may draw numbers, or change state
        net = net.copy()
    view = net.theta[name]
    original, view[index] = view[index], view[index] + h
    value, view[index] = f(net, X, y), original
    return value
