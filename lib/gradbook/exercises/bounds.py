"""Outputs that must stay within a limit, and need not agree with the reference's."""

from typing import Any, NamedTuple, TypedDict

import numpy as np

# For each row, from its prediction and its held-back target.
MEASURES: dict[str, Any] = {
    "accuracy": np.equal,
    "mean squared error": lambda predicted, target: (predicted - target) ** 2,
}
AT_LEAST, AT_MOST = "at least", "at most"
SIDES = {"accuracy": AT_LEAST, "mean squared error": AT_MOST}  # on which good is


class Bound(NamedTuple):
    """See `at_least` and `at_most`, which make one."""

    side: str
    limit: Any
    measure: str


class Limit(TypedDict):
    """A bound on one input."""

    side: str
    limit: float
    measure: str
    targets: list[Any]  # held back: only the judge sees them
    margin: float  # how far the luck of the draw can move the measure


def at_least(limit: Any, measure: str = "") -> Bound:
    """The output, one number, must be no less than `limit`.

    Args:
        limit: A number, or a function of the exercise's arguments that gives one.
        measure: ``"accuracy"``, or for `at_most` ``"mean squared error"``, makes a
            training task. The output is then an array of predictions, the exercise's
            `inputs` returns their targets as one more item, and the limit is on that
            measure.
    """
    return Bound(AT_LEAST, limit, measure)


def at_most(limit: Any, measure: str = "") -> Bound:
    """The output must be no more than `limit`. See `at_least`."""
    return Bound(AT_MOST, limit, measure)


def measured(value: Any, limit: Limit) -> float:
    """The number that the limit is on, or NaN if the value has the wrong shape."""
    if np.shape(value) != (np.shape(limit["targets"]) if limit["measure"] else ()):
        return float("nan")
    if limit["measure"]:
        with np.errstate(all="ignore"):
            value = np.mean(MEASURES[limit["measure"]](value, limit["targets"]))
    return float(value)


def within(value: Any, limit: Limit) -> bool:
    number = measured(value, limit)
    return (
        number >= limit["limit"]
        if limit["side"] == AT_LEAST
        else number <= limit["limit"]
    )


def moved(limit: Limit, margins: float) -> Limit:
    """The limit made easier by so many margins."""
    easier, step = limit.copy(), margins * limit["margin"]
    easier["limit"] += step if limit["side"] == AT_MOST else -step
    return easier
