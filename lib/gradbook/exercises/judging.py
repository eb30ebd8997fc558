"""Compare what an answer did with what the reference and each known mistake did."""

import html
import math
import re
from dataclasses import dataclass

from gradbook.exercises.carrying import load
from gradbook.exercises.comparing import (
    Sheet,
    agreement,
    earned,
    error_kind,
    limits_on,
    output_of,
    relaxed,
)
from gradbook.exercises.observing import Observation
from gradbook.exercises.symptoms import example, particulars, standing, symptom
from gradbook.notebook import show

__all__ = ["Sheet", "Verdict", "agreement", "judge"]

RIGHT, PARTLY, WRONG, NOT_ATTEMPTED = "right", "partly right", "wrong", "not attempted"
UNDECIDED = "undecided"  # only `check` says so
REVIEW = "needs review"  # only the grader says so
BLANK = "Write your answer in place of the `raise`."
AS_GIVEN = "It still behaves as the code that you were given."


@dataclass
class Verdict:
    """What was found. It is true if the answer is right."""

    name: str
    status: str
    message: str
    details: str = ""
    mistake: str = ""
    share: float = 0  # of the points, if it is partly right

    @property
    def credit(self) -> float:
        """The share of the exercise's points that it earns, from 0 to 1."""
        return 1 if self else self.share

    def __bool__(self) -> bool:
        return self.status == RIGHT

    def __repr__(self) -> str:
        return f"{self.name}: {self.status}. {self.message}\n{self.details}".strip()

    def html(self) -> str:
        """A box that reads well on a light or a dark page."""
        colors = {RIGHT: "#0a8a63", PARTLY: "#b07d00", WRONG: "#d1560a"}
        color = colors.get(self.status, "#6c7480")
        head = html.escape(f"{self.name}: {self.status}.")
        body = re.sub("`([^`]*)`", r"<code>\1</code>", html.escape(self.message))
        if self.details:
            style = "margin: 0.6em 0 0; overflow-x: auto"
            body += f'<pre style="{style}">{html.escape(self.details)}</pre>'
        style = f"border-left: 4px solid {color}; padding: 0.4em 0.8em"
        return f'<div style="{style}"><strong>{head}</strong> {body}</div>'

    def show(self) -> None:
        """Display it in a notebook, and print it anywhere else."""
        show(repr(self), self.html())

    def _ipython_display_(self) -> None:
        """`check` has shown it already."""


def refusal(sheet: Sheet, calls: list[str]) -> Verdict:
    """The verdict on an answer that uses what it may not."""
    allowed = ["NumPy", "plain Python", *(f"gb.{name}" for name in sheet["lent"])]
    allowed += [
        f"the {name.split('.')[-1]} module" for name in sheet.get("support", [])
    ]
    allowed += [f"your {part}" for part in sheet.get("builds_on", [])]
    message = (
        f"It uses {', '.join(calls)}. This exercise permits only: {', '.join(allowed)}."
    )
    return Verdict(sheet["name"], WRONG, message)


def judge(sheet: Sheet, seen: list[Observation]) -> Verdict:
    """The verdict on an answer that did `seen` on the sheet's inputs."""
    name = sheet["name"]
    if "judge" in sheet and all("result" in one for one in seen):
        module, _, function = sheet["judge"].rpartition(".")
        return getattr(load(module), function)(sheet, seen)
    right = list(agreement(sheet, seen, sheet["expected"]))
    if all(right):
        return Verdict(name, RIGHT, passed(sheet, seen, len(seen)))
    outputs = earned(sheet, seen)
    if not outputs and all(error_kind(one) == "NotImplementedError" for one in seen):
        # A class has several, so say which.
        elsewhere = not seen[0].get("line", "").startswith(f"It stopped in {name},")
        shows = "printed" in seen[0] or ("driver" in sheet and elsewhere)
        details = example(sheet, 0, seen[0]) if shows else ""
        return Verdict(name, NOT_ATTEMPTED, BLANK, details)
    first = right.index(False)
    details = example(sheet, first, seen[first])
    if sheet["starter"] and all(agreement(sheet, seen, sheet["starter"])):
        return Verdict(name, NOT_ATTEMPTED, AS_GIVEN, details)
    message, mistake = _lesson(sheet, seen, first) or (symptom(sheet, first, seen), "")
    if mistake and (found := particulars(sheet, first, seen[first])):
        message += f"\n{found}"
    if is_near(sheet, seen):
        message += " That is close enough to be luck, so a person would review it."
    points = sheet.get("points", {})
    total, gained = sum(points.values()), sum(points[output] for output in outputs)
    if not 0 < gained < total:
        status = UNDECIDED if is_near(sheet, seen) else WRONG
        return Verdict(name, status, message, details, mistake)
    which = " and ".join(f"`{output}`" for output in outputs)
    message = f"It earns {gained:g} of {total:g} points, for {which}. {message}"
    return Verdict(name, PARTLY, message, details, mistake, gained / total)


def passed(sheet: Sheet, seen: list[Observation], tests: int) -> str:
    """What to tell a student whose answer is right."""
    limits = limits_on(sheet, 0)
    return " ".join(
        standing(part, limits[output_of(part)])
        for part in seen[0]["result"]
        if output_of(part) in limits and limits[output_of(part)]["measure"]
    ) or (f"It passed all {tests} tests." if tests > 1 else "It passed the test.")


def is_near(sheet: Sheet, seen: list[Observation]) -> bool:
    """Whether a failing answer misses a bound by so little that luck could decide."""
    if "bounds" not in sheet:
        return False
    easier = relaxed(sheet)
    passes = all(agreement(easier, seen, sheet["expected"]))
    return passes or earned(easier, seen) != earned(sheet, seen)


def _lesson(
    sheet: Sheet, seen: list[Observation], first: int
) -> tuple[str, str] | None:
    if _is_featureless(seen):
        return None
    # A familiar mistake is still that mistake if the answer also overflows.
    for count in [len(seen)] + [sheet["ordinary"]] * (first < sheet["ordinary"]):
        for mistake in sheet["mistakes"]:
            theirs = mistake["seen"][:count]
            if not (theirs and all(agreement(sheet, seen[:count], theirs))):
                continue
            if [*map(_breakdown, seen[:count])] == [*map(_breakdown, theirs)]:
                return mistake["lesson"], mistake["name"]
    return None


def _numbers_in(seen: Observation) -> list[float]:
    return [x for part in seen.get("result", []) for x in part.get("data", [])]


def _breakdown(seen: Observation) -> tuple[str, list[str]]:
    """Unrelated faults can raise one kind of error, or overflow on the same inputs."""
    odd = [str(x) for x in _numbers_in(seen) if not math.isfinite(x)]
    # A kind such as ReadWriteRace names its fault, and its text quotes the answer.
    kind = error_kind(seen)
    # The words for a division by zero change with the version of Python.
    by_text = kind.endswith("Error") and kind != "ZeroDivisionError"
    return seen["error"] if by_text else kind, odd


def _is_featureless(seen: list[Observation]) -> bool:
    """Always 0, or always NaN, is what a great many faults give."""
    numbers = [x for one in seen for x in _numbers_in(one)]
    return len(seen) > 1 and {str(round(x, 12) + 0) for x in numbers} in (
        {"0.0"},
        {"nan"},
    )
