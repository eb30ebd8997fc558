"""Follow a derivation from its first line, and say where it goes wrong."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from gradbook.algebra.arithmetic import FormulaError
from gradbook.exercises.derivations.chains import (
    LINKS,
    PUNCTUATION,
    STATING,
    Chain,
    Typed,
)
from gradbook.exercises.derivations.form import flaw_in_form, is_target, shows_working
from gradbook.exercises.derivations.limits import TooMuchWork, Unreadable
from gradbook.exercises.derivations.points import STEPS, Point
from gradbook.exercises.derivations.reading import near
from gradbook.exercises.derivations.scanning import BREAK, GAP, PROSE, restored, scanned
from gradbook.exercises.derivations.spelling import ONE, as_tex, is_name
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
MAX_NOTES = 5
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


class Meanings:
    """The readings of a side, of which the unusual ones are made only if needed."""

    def __init__(self, readings: Iterator[Reading]) -> None:
        self.usual, self.rest = next(readings), readings
        self.others: list[Reading] = []

    def __iter__(self) -> Iterator[Reading]:
        yield self.usual
        self.others += self.rest
        yield from self.others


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
        self.words: list[str] = []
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
            details = "\n".join(self.passed_over(formulas=status == WRONG))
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
            details = "\n".join([self.quoted(line), numbers, *self.prose_in(line)])
        return DerivationVerdict(
            self.name, status, message, details, mistake, line=line, rows=self.rows()
        )

    def followed(self) -> tuple[str, str]:
        workings, task = self.workings, self.task
        if self.text.split() in ([], f"{task['find']} =".split()):
            return NOT_ATTEMPTED, "Write your derivation, with an `=` for each step."
        self.words = scanned(self.text, workings.scope.quantities)
        self.chains = workings.chains_of(self.words)
        if not self.chains:
            raise Unreadable("it has no step. A step is two formulas with `=` between")
        for chain in [*self.chains]:
            try:
                self.read.append(self.follow(chain))
            except (FalseStep, Unreadable) as fault:
                is_plain = isinstance(fault, FalseStep) and not fault.found.at
                if not chain.remark or (is_plain and not chain.loose):
                    raise
                self.chains.remove(chain)
        answer = next(self.finished_sides(), None)
        if not answer:
            return WRONG, f"Every step holds, but the last {self.shortfall()}"
        if not shows_working(self.read, answer, workings):
            return WRONG, (
                "The result is right, but a derivation shows how it is reached. Put at "
                "least one line of working between the question and the answer."
            )
        return RIGHT, "Every step holds, and the result is in the form asked for."

    def finished_sides(self) -> Iterator[Reading]:
        """The answer, wherever it is: a check or a consequence may follow it."""
        for sides in reversed(self.read):
            for side in reversed(sides):
                flaw = flaw_in_form(side, self.workings, self.task)
                if not flaw and is_target(side, sides[0], self.workings):
                    yield side

    def shortfall(self) -> str:
        """Why the last step is not the answer."""
        steps = [(c, s) for c, s in zip(self.chains, self.read, strict=True) if s]
        for chain, sides in [step for step in steps if not step[0].remark][-1:]:
            if is_target(sides[-1], sides[0], self.workings):
                flaw = flaw_in_form(sides[-1], self.workings, self.task)
                return f"is not finished: {flaw}."
            if chain.condition:
                return (
                    f"covers only the case `{' '.join(chain.condition)}`. End with one "
                    "formula for all the cases, after `combining`."
                )
        return (
            f"is not equal to `{self.task['find']}`. End with a line that says what it "
            "equals."
        )

    def unused(self) -> Iterator[list[Any]]:
        """The stretches of each line that no step was read from."""
        used = {
            id(word)
            for chain in self.chains
            for words in [chain.condition, *(side.words for side in chain.sides)]
            for word in words
        }
        words: list[Any] = [word for word in self.words if word not in (GAP, BREAK)]
        for (_, is_used), stretch in groupby(words, lambda w: (w.line, id(w) in used)):
            if not is_used:
                yield list(stretch)

    def passed_over(self, formulas: bool) -> list[str]:
        """A note on each equation that was not checked, or on each formula."""
        notes = []
        for stretch in self.unused():
            marks = [w for w in stretch if w[0] != PROSE and w not in PUNCTUATION]
            if STATING & {*marks[1:-1]} or (formulas and any(map(is_name, marks))):
                line = stretch[0].line
                said = "".join(
                    c if c.isprintable() else "?" for c in self.typed(stretch)
                )
                notes.append(f"Not checked, as a remark in line {line}: {said}")
        return notes[:MAX_NOTES]

    def typed(self, stretch: list[Any]) -> str:
        first, last = stretch[0], stretch[-1]
        later = [w.column for w in self.words_in(last.line) if w.column > last.column]
        text = self.text.split("\n")[first.line - 1]
        text = text[first.column - 1 : min(later, default=len(text) + 1) - 1]
        return " ".join(text.split()).strip(",. ")[:140]

    def words_in(self, line: int) -> list[Any]:
        return [word for word in self.words if getattr(word, "line", 0) == line]

    def prose_in(self, line: int) -> list[str]:
        """A note on the words of a line that might have been meant as mathematics."""
        words = [w[1:] for w in self.words_in(line) if w[0] == PROSE]
        listed = ", ".join(word for word in words if word not in LINKS)[:140]
        return [f"These words were passed over as prose: {listed}"] * bool(listed)

    def follow(self, chain: Chain) -> list[Reading]:
        workings, uses = self.workings, Uses()
        self.current = chain.sides[1]
        if workings.define(chain):
            name = workings.spelled(chain.sides[0].words)[0]
            self.marks |= {id(side): HOLDS for side in chain.sides[:2]}
            if workings.scope.quantities[name].parameter and not chain.sides[2:]:
                return []  # f(u) has no value to test, as u has none
        held: list[Reading] = []
        lefts = None
        for side in chain.sides:
            self.current = side
            words = self.spelled[id(side)] = workings.spelled(side.words)
            rights = Meanings(workings.readings(words, uses))
            if lefts:
                left, right = self.step(chain, lefts, rights, uses)
                held[-1:], lefts = [left, right], Meanings(iter([right]))
                if not chain.condition:
                    workings.learn(held[0], right)
            else:
                held, lefts = [rights.usual], rights
            self.marks[id(side)] = HOLDS
        return held

    def step(
        self, chain: Chain, lefts: Meanings, rights: Meanings, uses: Uses
    ) -> tuple[Reading, Reading]:
        """The meanings under which a step holds."""
        condition, faults = self.condition(chain, uses), list[Exception]()
        try:
            for left in lefts:
                for right in rights:
                    try:
                        found = self.workings.counterexample(left, right, condition)
                        if not found:
                            return left, right
                        faults.append(FalseStep(left, right, found))
                    except TooMuchWork:
                        raise
                    except Unreadable as error:
                        faults.append(error)
        except TooMuchWork as error:
            raise (faults or [error])[0] from None
        place = [id(side) for side in chain.sides].index(id(self.current))
        for side in chain.sides[place - 1 : place + 1]:
            if side.cut_by:
                raise Unreadable(
                    f"it is not clear whether `{side.cut_by}` is part of the formula. "
                    "Names have one letter, and a remark starts with `%`",
                    [side.cut_by],
                )
        for letter in {*lefts.usual.extents, *rights.usual.extents}:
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
