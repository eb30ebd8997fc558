"""Whether a derivation that holds has also shown its working, and reached its goal."""

import re
from collections.abc import Collection, Iterator
from itertools import permutations, product
from typing import Any

import numpy as np

from gradbook.algebra.grammar import FOLDS
from gradbook.exercises.derivations.chains import group_end
from gradbook.exercises.derivations.limits import MAX_INDICES
from gradbook.exercises.derivations.points import Point
from gradbook.exercises.derivations.spelling import (
    ONE,
    RUNNING,
    is_letter,
    is_name,
    is_number,
)
from gradbook.exercises.derivations.steps import Reading, Task, Workings, same_value

UNFINISHED = {
    r"\partial": "a derivative",
    r"\nabla": "a derivative",
    "'": "a derivative",
    r"\lim": "a limit",
    r"\mathbb{E}": "an expectation",
    r"\operatorname{Var}": "a variance",
    r"\operatorname{Cov}": "a covariance",
}
DERIVATIVES = {r"\partial", r"\nabla", "'"}
PADDING = {*"()[]{}*+-01", r"\cdot", r"\odot"}
FRACTIONS = (r"\frac", "/")


def flaw_in_form(side: Reading, workings: Workings, task: Task) -> str:
    """What keeps a side from being in the form asked for, if anything does."""
    text = f" {' '.join(_unindexed(side.words))} "
    for piece in sorted(task["using"], key=len, reverse=True):
        phrase = " ".join(_unindexed(workings.formula(piece)))
        text = re.sub(rf"(?<= ){re.escape(phrase)}(?= )", "1", text)
    words, scope = text.split(), workings.scope
    for word in words:
        if word in UNFINISHED:
            return f"it still has {UNFINISHED[word]}"
    for word in words:
        if word in FOLDS and r"\max" != word != r"\min" and not task["sums"]:
            return "it still has a sum or a product over an index"
        if scope.domain(word) not in (None, "size"):
            return f"it still uses `{word}`, outside the terms asked for"
    if side.extents and not workings.target.extents:
        return "it gives one entry, and the whole is asked for"
    count = sum(is_name(word) or is_number(word) for word in words)
    if 0 < task["longest"] < count:
        return f"it has {count} letters and numbers, and {task['longest']} are enough"
    return ""


def is_target(side: Reading, first: Reading, workings: Workings) -> bool:
    """Whether a side equals what is asked for, under some naming of its indices."""
    target, extents = workings.target, first.extents | side.extents
    extents = extents if len(extents) <= MAX_INDICES else side.extents
    orders = [*permutations(side.extents), *permutations(extents)]
    return any(
        all(
            _agree(
                _table(target, [*target.extents], target.extents, point, workings),
                _table(side, [*order], extents, point, workings),
            )
            for point in workings.points
        )
        for order in dict.fromkeys(orders)
    )


def shows_working(
    chains: list[list[Reading]], answer: Reading, workings: Workings
) -> bool:
    """Whether some side is not just the question, a definition or the answer again."""
    scope = workings.scope

    def is_index(word: str) -> bool:
        return is_letter(word) and word not in (*scope.quantities, "e", RUNNING)

    def gist(words: list[str], also: Collection[str] = ()) -> list[str]:
        """The same whatever the order, the brackets, the indices and the padding."""
        text = re.sub(
            r" 1 (?=[+-] )|(?<= [+-]) 1 ", " one ", " ".join(["", *words, ""])
        )
        kept = [w for w in _unindexed(text.split()) if w not in (*PADDING, *also)]
        return sorted("k" if is_index(w) else w for w in kept)

    def subject(words: list[str]) -> set[str]:
        """The same for dJ/dw, ∇J and J', which are all the question."""
        return {*gist(words + scope.variable, (*FRACTIONS, *DERIVATIVES, *"^2_"))}

    def as_given(words: list[str]) -> object:
        """The rule for V_{t+1} takes a step of thought to become one for V_t."""
        return gist(words), words.count("+"), words.count("-")

    def is_new(words: list[str], restated: list[object]) -> bool:
        names = {word for word in words if word in scope.quantities}
        if not names or len(gist(words)) < 2 or as_given(words) in restated:
            return False
        if DERIVATIVES & {*words} and subject(words) == subject(workings.target.words):
            return False
        ends = (workings.target.words, answer.words)
        return gist(words, FRACTIONS) not in [gist(end, FRACTIONS) for end in ends]

    definitions = [[*map(as_given, sides)] for sides in workings.given]
    for sides in chains:
        gists = [gist(side.words) for side in sides]
        is_sign = bool(sides) and (sides[0].words[0], sides[-1].words) == (ONE, ["1"])
        if len({*map(tuple, gists)}) > 1 and not is_sign:
            first = as_given(sides[0].words)
            restated = [g for pair in definitions if first in pair for g in pair]
            if any(is_new(side.words, restated) for side in sides):
                return True
    return False


def _unindexed(words: list[str]) -> list[str]:
    def kept() -> Iterator[str]:
        place = 0
        while place < len(words):
            if words[place : place + 2] == ["_", "{"] and words[place - 1] != r"\nabla":
                inside = words[place : (place := group_end(words, place + 1))]
                yield from (word for word in inside if word in UNFINISHED)
            else:
                yield words[place]
                place += 1

    return list(kept())


def _table(
    side: Reading,
    order: list[str],
    extents: dict[str, Any],
    point: Point,
    workings: Workings,
) -> Any:
    """Its values, with an axis for each index. None if one of them is missing."""
    ranges = [extents[letter](point) for letter in order]
    values = [
        workings.value(side, point, dict(zip(order, at, strict=True)))
        for at in product(*ranges)
    ]
    if any(value is None or isinstance(value, str) for value in values):
        return None
    if len({np.shape(value) for value in values}) > 1:
        return None
    return np.reshape(values, [*map(len, ranges), *np.shape(values[0])])


def _agree(a: Any, b: Any) -> bool:
    return a is not None and b is not None and same_value(a, b)
