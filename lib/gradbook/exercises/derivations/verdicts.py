"""Follow a derivation from its first line, and say where it goes wrong."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradbook.algebra.arithmetic import FormulaError
from gradbook.exercises.derivations.chains import Chain, Typed
from gradbook.exercises.derivations.form import flaw_in_form, is_target, shows_working
from gradbook.exercises.derivations.limits import TooMuchWork, Unreadable
from gradbook.exercises.derivations.points import STEPS, Point
from gradbook.exercises.derivations.reading import near
from gradbook.exercises.derivations.scanning import restored
from gradbook.exercises.derivations.spelling import ONE, as_tex
from gradbook.exercises.derivations.steps import (
    Counterexample,
    Reading,
    Task,
    Uses,
    Workings,
)
from gradbook.exercises.judging import NOT_ATTEMPTED, RIGHT, WRONG, Sheet, Verdict
from gradbook.notebook import show_formula

UNREADABLE = "unreadable"
HOLDS, FAILS, UNREAD, UNCHECKED = "holds", "fails", "unreadable", "unchecked"
ON_PRODUCTS = r"Vectors are columns. The product entry by entry is \odot."
MARGIN_NOTES = {FAILS: "does not follow", UNREAD: "cannot be read"}


@dataclass(repr=False)
class DerivationVerdict(Verdict):
    """Also has the derivation as it was read, a row for each side of an equals sign.

    A row has its `line`, its `tex`, whether it `starts` a chain, and a `mark`. The TeX
    is made of known commands alone, so a student's text cannot reach a page through it.
    """

    line: "int | None" = None  # the one that fails, or cannot be read
    rows: list[dict[str, Any]] = field(default_factory=list)

    def tex(self) -> str:
        """All the rows as one display, with their numbers in the margin."""
        shown: list[str] = []
        for place, row in enumerate(self.rows):
            note = MARGIN_NOTES.get(row["mark"], "")
            margin = rf"\text{{line {row['line']}{' ' * bool(note)}{note}}}"
            tex = rf"\boxed{{{row['tex']}}}" if note else row["tex"]
            if row["starts"]:
                shown.append("{}" + tex + rf" &&& {margin}" * bool(note))
            elif self.rows[place - 1]["starts"] and "&&&" not in shown[-1]:
                shown[-1] += rf" &= {tex} && {margin}"
            else:
                shown.append(rf"&= {tex} && {margin}")
        return "\\begin{aligned}\n" + " \\\\\n".join(shown) + "\n\\end{aligned}"

    def show(self) -> None:
        if self.rows:
            show_formula(self.tex())
        super().show()


class FalseStep(Exception):
    """Two sides that differ."""

    def __init__(self, left: Reading, right: Reading, found: Counterexample) -> None:
        self.left, self.right, self.found = left, right, found


def judge_derivation(sheet: Sheet, seen: list[dict[str, Any]]) -> Verdict:
    """The verdict on the text that an answer returned."""
    lessons = {mistake["name"]: mistake["lesson"] for mistake in sheet["mistakes"]}
    text = "".join(part.get("text", "") for part in seen[0]["result"])
    return Follower(sheet["name"], sheet["task"], text).verdict(lessons)


class Follower:
    """Goes through one derivation."""

    def __init__(self, name: str, task: Task, text: str) -> None:
        self.name, self.task, self.text = name, task, text
        self.workings = Workings(task, text)
        self.chains: list[Chain] = []
        self.read: list[list[Reading]] = []  # the chains that hold
        self.marks: dict[int, str] = {}  # by the id of a side
        self.spelled: dict[int, list[str]] = {}
        self.current = Typed([])
        self.fingerprint: list[float] = []  # of the false step

    def verdict(self, lessons: dict[str, str]) -> DerivationVerdict:
        line, mistake, details = None, "", ""
        try:
            self.text = restored(self.text)
            with np.errstate(all="ignore"):
                status, message = self.followed()
        except Unreadable as error:
            self.marks[id(self.current)] = UNREAD
            line = error.line or _line_of(self.current) or None
            where = f"Line {line}" if line else "It"
            status, message = UNREADABLE, f"{where} cannot be read: {error}."
            details = self.quoted(line, error.column) if line else ""
        except FalseStep as step:
            self.marks[id(self.current)] = FAILS
            with np.errstate(all="ignore"):
                numbers, mistake = self.numbers(step), self.mistake_in(step)
            line = _line_of(self.current)
            status, message = WRONG, f"Line {line} does not follow."
            message = f"{message} {lessons.get(mistake, '')}".strip()
            details = f"{self.quoted(line)}\n{numbers}"
        return DerivationVerdict(
            self.name, status, message, details, mistake, line=line, rows=self.rows()
        )

    def followed(self) -> tuple[str, str]:
        workings, task = self.workings, self.task
        if self.text.split() in ([], f"{task['find']} =".split()):
            return NOT_ATTEMPTED, "Write your derivation, with an `=` for each step."
        self.chains = workings.chains(self.text)
        if not self.chains:
            raise Unreadable("it has no step. A step is two formulas with `=` between")
        for chain in self.chains:
            self.read.append(self.follow(chain))
        last = self.read[-1]
        ends = [
            side for side in last[-1:] + last[:1] if is_target(side, last[0], workings)
        ]
        flaws = [flaw_in_form(side, workings, task) for side in ends]
        if not ends:
            advice = "End with a line that says what it equals."
            if self.chains[-1].condition:
                advice = "End with one formula for all the cases, after `combining`."
            return WRONG, (
                f"Every step holds, but the last is not equal to `{task['find']}`. "
                + advice
            )
        if all(flaws):
            return WRONG, f"Every step holds, but the last is not finished: {flaws[0]}."
        if not shows_working(self.read, workings, task):
            return WRONG, (
                "The result is right, but a derivation shows how it is reached. Put at "
                "least one line of working between the question and the answer."
            )
        return RIGHT, "Every step holds, and the last is in the form asked for."

    def follow(self, chain: Chain) -> list[Reading]:
        workings, uses = self.workings, Uses()
        self.current = chain.sides[1]
        if workings.define(chain):
            name = workings.spelled(chain.sides[0].words)[0]
            self.marks |= {id(side): HOLDS for side in chain.sides[:2]}
            if workings.scope.quantities[name].parameter and not chain.sides[2:]:
                return []  # f(u) has no value to test, as u has none
        held: list[Reading] = []
        lefts: list[Reading] = []
        for side in chain.sides:
            self.current = side
            words = self.spelled[id(side)] = workings.spelled(side.words)
            rights = list(workings.readings(words, uses))
            if lefts:
                left, right = self.step(chain, lefts, rights, uses)
                held[-1:], lefts = [left, right], [right]
                if not chain.condition:
                    workings.learn(held[0], right)
            else:
                held, lefts = rights[:1], rights
            self.marks[id(side)] = HOLDS
        return held

    def step(
        self, chain: Chain, lefts: list[Reading], rights: list[Reading], uses: Uses
    ) -> tuple[Reading, Reading]:
        """The meanings under which a step holds."""
        condition, faults = self.condition(chain, uses), list[Exception]()
        for left in lefts:
            for right in rights:
                try:
                    found = self.workings.counterexample(left, right, condition)
                    if not found:
                        return left, right
                    faults.append(FalseStep(left, right, found))
                except TooMuchWork as error:
                    raise (faults or [error])[0] from None
                except Unreadable as error:
                    faults.append(error)
        place = [id(side) for side in chain.sides].index(id(self.current))
        for side in chain.sides[place - 1 : place + 1]:
            if side.cut_by:
                raise Unreadable(
                    f"it is not clear whether `{side.cut_by}` is part of the formula. "
                    "Names have one letter, and a remark starts with `%`",
                    [side.cut_by],
                )
        for letter in {*lefts[0].extents, *rights[0].extents}:
            if re.search(rf"(?i:let) \$?{re.escape(letter)}\$? be", self.text):
                raise Unreadable(
                    f"`{letter}` is defined in words, and not by a formula"
                )
        if chain.naming and place == 1 and len(chain.sides[0].words) == 1:
            name = chain.sides[0].words[0]
            raise Unreadable(
                f"`{name}` has a meaning already: take another letter", [name]
            )
        raise faults[0]

    def condition(self, chain: Chain, uses: Uses) -> "Reading | None":
        if not chain.condition:
            return None
        words = [ONE, r"\{", *self.workings.spelled(chain.condition), r"\}"]
        return next(self.workings.readings(words, uses))

    def mistake_in(self, step: FalseStep) -> str:
        with suppress(Unreadable):
            self.fingerprint = self.workings.fingerprint(step.left, step.right)
            for name, known in self.task["mistakes"].items():
                if near(known, self.fingerprint):
                    return name
        return ""

    def quoted(self, line: int, column: int = 0) -> str:
        """The line as it was typed, and a pointer to a place in it."""
        text = self.text.split("\n")[line - 1].replace("\t", " ")
        start = max(len(text) - len(text.lstrip()), column - 70)
        shown = "".join(
            c if c.isprintable() else "?" for c in text[start : start + 140]
        )
        pointer = "\n" + " " * (column - start + 1) + "^" if column else ""
        return f"  {shown}{pointer}"

    def numbers(self, step: FalseStep) -> str:
        point, at, left, right = step.found
        scope, words = self.workings.scope, step.left.words + step.right.words
        scope.work = 0  # the explanation has an allowance of its own
        lines = [f"  {letter} = {k}" for letter, k in at.items()]
        sources = scope.sources(words)
        for name, quantity in scope.quantities.items():
            if name in words or (name in sources and quantity.domain):
                with suppress(
                    FormulaError, ArithmeticError, ValueError, TypeError, RecursionError
                ):
                    lines += [f"  {name} = {text}" for text in _described(name, point)]
        lines = ["For example, with", *lines] if lines else []
        for label, value in [("before the =", left), ("after the = ", right)]:
            if isinstance(value, str):
                lines.append(f"{label} there is no value: {value}")
                lines += [ON_PRODUCTS] * value.startswith("cannot multiply")
            elif value is not None:
                lines.append(f"{label} it comes to {_figures(value, left, right)}")
        return "\n".join(lines)

    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for chain in self.chains:
            for place, side in enumerate(chain.sides):
                tex = r"\cdots"
                with suppress(Unreadable):
                    words = self.spelled.get(id(side))
                    tex = as_tex(words or self.workings.spelled(side.words))
                    if chain.condition and side is chain.sides[-1]:
                        condition = as_tex(self.workings.spelled(chain.condition))
                        tex += rf" \quad \text{{if }} {condition}"
                mark = self.marks.get(id(side), UNCHECKED)
                rows.append(
                    {
                        "line": _line_of(side),
                        "tex": tex,
                        "starts": not place,
                        "mark": mark,
                    }
                )
        return rows


def _line_of(side: Typed) -> int:
    return getattr(side.words[0], "line", 0) if side.words else 0


def _described(name: str, point: Point) -> list[str]:
    quantity = point.scope.quantities[name]
    if quantity.domain == "function":
        a, b, c = point.numbers[name]
        return [f"u -> sin({a} u + {b}) + {c} u"]
    if quantity.parameter or quantity.domain in ("loss", "noise"):
        return []
    if quantity.extents and point.extent(name, 0) is STEPS:
        terms = [_figures(point.value(name, (t,))) for t in range(4)]
        return [f"{', '.join(terms)}, ... from term 0"]
    return [_figures(point.value(name))]


def _figures(value: Any, *rivals: Any) -> str:
    """To four figures, or as many more as tell the rivals apart."""

    def written(x: Any, digits: int) -> str:
        if np.ndim(x):
            return f"[{', '.join(written(item, digits) for item in x)}]"
        return x if isinstance(x, str) else f"{float(x or 0) + 0.0:.{digits}g}"

    apart = (n for n in range(4, 13) if len({written(x, n) for x in rivals}) != 1)
    return written(value, next(apart, 12))
