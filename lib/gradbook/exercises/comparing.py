"""The marking sheet, and whether two answers did the same on its inputs."""

from collections.abc import Collection, Iterator
from typing import Any, TypedDict

import numpy as np

from gradbook.exercises.bounds import Limit, moved, within
from gradbook.exercises.observing import Observation
from gradbook.exercises.values import Form, Part, decode_result


class KnownMistake(TypedDict):
    """A wrong implementation, known only by what it did."""

    name: str
    lesson: str
    seen: list[Observation]


class Extras(TypedDict, total=False):
    """What a sheet has only if its exercise asks for it."""

    driver: str  # the source of `def driver(answer, *inputs)`
    support: list[str]  # the modules whose `__all__` answers may use
    builds_on: list[str]  # every earlier part that it may call, in order
    points: dict[str, float]  # of each output
    bounds: list[dict[str, Limit]]  # for each input, by output
    seconds: float  # of processor time, for all the inputs
    judge: str  # the dotted name of a function that stands in for `judge`
    task: Any  # what that judge needs to know


class Sheet(Extras):
    """All that is needed to judge one exercise: plain data, with no reference in it."""

    name: str
    parameters: list[str]
    lent: list[str]
    several: Form  # False if the result is one array, and otherwise its form
    tolerances: list[float]  # relative, absolute
    inputs: list[Any]  # smallest first
    ordinary: int  # the inputs after this many have extreme values
    expected: list[Observation]
    mistakes: list[KnownMistake]
    starter: list[Observation] | None  # what the code given for debugging does


def agreement(
    sheet: Sheet,
    ours: list[Observation],
    theirs: list[Observation],
    outputs: Collection[str] = (),
) -> Iterator[bool]:
    """For each input, whether two answers did the same, in these outputs or in all."""
    return (
        _alike(a, b, limits_on(sheet, case), sheet["tolerances"], outputs)
        for case, (a, b) in enumerate(zip(ours, theirs, strict=True))
    )


def earned(sheet: Sheet, seen: list[Observation]) -> list[str]:
    """The outputs with points of their own that are right on every input seen.

    Doing nothing is within any budget, so that counts only if the rest are right.
    """
    expected, points = sheet["expected"][: len(seen)], sheet.get("points", {})
    right = [name for name in points if all(agreement(sheet, seen, expected, [name]))]
    budgets = {name for name, b in limits_on(sheet, 0).items() if not b["measure"]}
    done = set(points) - budgets <= set(right)
    return [name for name in right if done or name not in budgets]


def relaxed(sheet: Sheet, margins: float = 1) -> Sheet:
    """The sheet with its bounds made easier by what luck could account for."""
    easier = sheet.copy()
    if "bounds" in sheet:
        easier["bounds"] = [
            {output: moved(limit, margins) for output, limit in limits.items()}
            for limits in sheet["bounds"]
        ]
    return easier


def limits_on(sheet: Sheet, case: int) -> dict[str, Limit]:
    return sheet["bounds"][case] if "bounds" in sheet else {}


def holds_back(sheet: Sheet) -> bool:
    """Whether it is a training task's."""
    return any(limit["measure"] for limit in limits_on(sheet, 0).values())


def output_of(part: Part) -> str:
    """The output that a part belongs to: ``gradient``, for ``gradient[0]``."""
    return part.get("name", "").partition("[")[0]


def error_kind(seen: Observation) -> str:
    return seen.get("error", "").partition(":")[0]


def same_part(
    ours: Part, theirs: Part, limits: dict[str, Limit], tolerances: list[float]
) -> bool:
    """Two values that are both within their bound are as good as equal."""
    if ours == theirs:
        return True
    (x, y), (rtol, atol) = decode_result([ours, theirs]), tolerances
    if ours.get("name") != theirs.get("name") or np.shape(x) != np.shape(y):
        return False
    if isinstance(x, str) or isinstance(y, str):
        return type(x) is type(y) and x.strip() == y.strip()
    limit = limits.get(output_of(theirs))
    if limit and within(y, limit):
        return within(x, limit)
    with np.errstate(all="ignore"):
        # One way of overflowing gives inf, and another NaN.
        close = abs(x - y) <= atol + rtol * abs(y)
        return bool(np.where(np.isfinite(y), close, ~np.isfinite(x)).all())


def _alike(
    a: Observation,
    b: Observation,
    limits: dict[str, Limit],
    tolerances: list[float],
    outputs: Collection[str],
) -> bool:
    if not outputs and ("result" not in a or "result" not in b):
        return error_kind(a) == error_kind(b) != ""
    ours, theirs = (
        [
            part
            for part in seen.get("result") or seen.get("partial", [])
            if not outputs or output_of(part) in outputs
        ]
        for seen in (a, b)
    )
    return (
        a.get("changed") == b.get("changed")
        and len(ours) == len(theirs)
        and all(
            same_part(x, y, limits, tolerances)
            for x, y in zip(ours, theirs, strict=True)
        )
    )
