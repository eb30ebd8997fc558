"""Whether a derivation that holds has also shown its working, and reached its goal."""

import re
from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

import numpy as np

from gradbook.algebra.grammar import FOLDS
from gradbook.exercises.derivations.chains import group_end
from gradbook.exercises.derivations.limits import MAX_INDICES
from gradbook.exercises.derivations.points import Point
from gradbook.exercises.derivations.spelling import is_name, is_number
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


def shows_working(chains: list[list[Reading]], workings: Workings, task: Task) -> bool:
    """Whether some side is neither the question, nor a definition, nor the answer.

    A chain that is written only with the answer's symbols says nothing of the question.
    """
    ends = [_gist(workings.target.words), _gist(chains[-1][-1].words)]
    definitions = [[*map(_gist, sides)] for sides in workings.given]
    for sides in chains:
        flaws = [flaw_in_form(side, workings, task) for side in sides]
        if not any(flaws):
            continue
        restated = [pair for pair in definitions if _gist(sides[0].words) in pair]
        stated = [gist for pair in [ends, *restated] for gist in pair]
        for side, flaw in zip(sides, flaws, strict=True):
            is_new = len(gist := _gist(side.words)) > 1 and gist not in stated
            if is_new and (flaw or not is_target(side, side, workings)):
                return True
    return False


def _gist(words: list[str]) -> list[str]:
    """The same for two sides that differ only in order, indices or padding."""
    padding = {*"()[]{}*+-01", r"\cdot"}
    return sorted(word for word in _unindexed(words) if word not in padding)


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
