"""Compare what an answer did with what the reference and each known mistake did."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from gradbook.exercises.observing import Observation
from gradbook.exercises.values import decode, decode_result, describe


class KnownMistake(TypedDict):
    """A wrong implementation, known only by what it did."""

    name: str
    lesson: str
    seen: list[Observation]


class Sheet(TypedDict):
    """All that is needed to judge one exercise: plain data, with no reference in it."""

    name: str
    parameters: list[str]
    lent: list[str]
    several: bool  # whether the result is a tuple or list of arrays
    tolerances: list[float]  # relative, absolute
    inputs: list[Any]  # smallest first
    ordinary: int  # the inputs after this many have extreme values
    expected: list[Observation]
    mistakes: list[KnownMistake]
    starter: list[Observation] | None  # what the code given for debugging does


RIGHT, WRONG, NOT_ATTEMPTED = "right", "wrong", "not attempted"
REVIEW = "needs review"  # only the grader says so


@dataclass
class Verdict:
    """What was found. It is true if the answer is right."""

    name: str
    status: str
    message: str
    details: str = ""
    mistake: str = ""

    def __bool__(self) -> bool:
        return self.status == RIGHT

    def __repr__(self) -> str:
        return f"{self.name}: {self.status}. {self.message}\n{self.details}".strip()

    def html(self) -> str:
        """A box that reads well on a light or a dark page."""
        color = {RIGHT: "#0a8a63", WRONG: "#d1560a"}.get(self.status, "#6c7480")
        head = html.escape(f"{self.name}: {self.status}.")
        body = re.sub("`([^`]*)`", r"<code>\1</code>", html.escape(self.message))
        if self.details:
            style = "margin: 0.6em 0 0; overflow-x: auto"
            body += f'<pre style="{style}">{html.escape(self.details)}</pre>'
        style = f"border-left: 4px solid {color}; padding: 0.4em 0.8em"
        return f'<div style="{style}"><strong>{head}</strong> {body}</div>'

    def _ipython_display_(self) -> None:
        """`check` has shown it already."""


def refusal(sheet: Sheet, calls: list[str]) -> Verdict:
    """The verdict on an answer that uses what it may not."""
    allowed = ["NumPy", "plain Python", *(f"gb.{name}" for name in sheet["lent"])]
    message = (
        f"It uses {', '.join(calls)}. This exercise permits only: {', '.join(allowed)}."
    )
    return Verdict(sheet["name"], WRONG, message)


def judge(sheet: Sheet, seen: list[Observation]) -> Verdict:
    """The verdict on an answer that did `seen` on the sheet's inputs."""
    name, everything = sheet["name"], len(sheet["inputs"])
    right = list(agreement(sheet, seen, sheet["expected"]))
    if all(right):
        return Verdict(name, RIGHT, f"It passed all {everything} tests.")
    if all(_error_kind(one) == "NotImplementedError" for one in seen):
        return Verdict(
            name, NOT_ATTEMPTED, "Write your answer in place of the `raise`."
        )
    first = right.index(False)
    details = _example(sheet, first, seen[first])
    if sheet["starter"] and all(agreement(sheet, seen, sheet["starter"])):
        message = "It still behaves as the code that you were given."
        return Verdict(name, NOT_ATTEMPTED, message, details)
    # A familiar mistake is still that mistake if the answer also overflows.
    for count in [everything] + [sheet["ordinary"]] * (first < sheet["ordinary"]):
        for mistake in sheet["mistakes"]:
            if all(agreement(sheet, seen[:count], mistake["seen"][:count])):
                return Verdict(name, WRONG, mistake["lesson"], details, mistake["name"])
    return Verdict(name, WRONG, _symptom(sheet, first, seen[first]), details)


def agreement(
    sheet: Sheet, ours: list[Observation], theirs: list[Observation]
) -> Iterator[bool]:
    """For each input, whether two answers did the same."""
    return (
        _alike(a, b, *sheet["tolerances"]) for a, b in zip(ours, theirs, strict=True)
    )


def _error_kind(seen: Observation) -> str:
    return seen.get("error", "").partition(":")[0]


def _alike(a: Observation, b: Observation, rtol: float, atol: float) -> bool:
    if "result" not in a or "result" not in b:
        return _error_kind(a) == _error_kind(b) != ""
    ours, theirs = decode_result(a["result"]), decode_result(b["result"])
    if a.get("changed") != b.get("changed") or _shapes(ours) != _shapes(theirs):
        return False
    with np.errstate(all="ignore"):
        return all(
            # One way of overflowing gives inf, and another NaN.
            np.where(
                np.isfinite(y), abs(x - y) <= atol + rtol * abs(y), ~np.isfinite(x)
            ).all()
            for x, y in zip(ours, theirs, strict=True)
        )


def _shapes(parts: list[Any]) -> list[tuple[int, ...]]:
    return [part.shape for part in parts]


def _symptom(sheet: Sheet, case: int, seen: Observation) -> str:
    if "error" in seen:
        return f"It raised {seen['error']}"
    if "unusable" in seen:
        forgot = " Is a `return` missing?" * seen["unusable"].startswith("None")
        return f"It returned {seen['unusable']}.{forgot}"
    if "changed" in seen:
        return (
            f"It changed its argument `{sheet['parameters'][seen['changed']]}`, "
            "which the caller still needs. `a -= b` and `a[i] = b` work in place: "
            "make a new array."
        )
    found = decode_result(seen["result"])
    expected = decode_result(sheet["expected"][case]["result"])
    if len(found) != len(expected):
        return f"It should return {len(expected)} things, and returned {len(found)}."
    if _shapes(found) != _shapes(expected):
        wanted, given = (" and ".join(map(str, _shapes(p))) for p in (expected, found))
        return f"The result should have shape {wanted}, and has shape {given}."
    finite = all(np.isfinite(part).all() for part in found)
    if case >= sheet["ordinary"]:
        fault = "loses its accuracy" if finite else "overflows to infinity or NaN"
        return (
            f"The formula is right on ordinary inputs, but {fault} on extreme ones. "
            "Look for exp of a large number, or the log of one that has rounded to 0."
        )
    if not finite:
        return "The result holds NaN or infinity. Look for a division by 0, or log(0)."
    return "The result has the right shape, and the wrong value."


def _example(sheet: Sheet, case: int, seen: Observation) -> str:
    arguments = zip(sheet["parameters"], decode(sheet["inputs"][case]), strict=True)
    lines = ["The smallest input on which it fails:"]
    lines += [
        f"  {name} = {describe(value, len(name) + 5)}" for name, value in arguments
    ]
    for label, one in [("expected:", sheet["expected"][case]), ("actual:  ", seen)]:
        if "result" in one and "changed" not in seen:
            parts = [describe(part, 10) for part in decode_result(one["result"])]
            lines.append(f"{label} " + ",\n          ".join(parts))
    if "printed" in seen:
        lines.append(f"On that input it printed:\n{seen['printed']}")
    return "\n".join(lines)
