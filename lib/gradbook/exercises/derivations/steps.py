"""Take in a derivation's definitions, and test each of its equals signs on numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np

from gradbook.algebra.arithmetic import FormulaError
from gradbook.algebra.grammar import Node
from gradbook.exercises.derivations.chains import Chain, chains_in
from gradbook.exercises.derivations.dots import without_dots
from gradbook.exercises.derivations.drawing import drawn_numbers
from gradbook.exercises.derivations.limits import (
    MAX_INDICES,
    MAX_READINGS,
    MissingTerm,
    TooMuchWork,
    Unreadable,
)
from gradbook.exercises.derivations.points import (
    POINT,
    STEPS,
    Extent,
    Point,
    Quantity,
    Rule,
    Scope,
)
from gradbook.exercises.derivations.reading import Reader, near
from gradbook.exercises.derivations.scanning import scanned
from gradbook.exercises.derivations.spelling import is_letter, is_name, respelled

Uses: TypeAlias = dict[str, list[tuple[str, int]]]
FIXED_POINTS, FRESH_POINTS = 4, 2


class Task(TypedDict):
    """What a sheet says about a derivation. No part of the solution is in it."""

    indices: dict[str, str]  # each letter's size, or "steps"
    symbols: list[tuple[str, str, list[str]]]  # name, domain, sizes
    definitions: list[str]
    find: str
    using: list[str]
    sums: bool
    longest: int
    mistakes: dict[str, list[float]]  # the fingerprint of each one's false step


class Reading(NamedTuple):
    """One meaning of a side."""

    words: list[str]
    value: Node
    extents: dict[str, Extent]  # of the indices that no sum binds


class Counterexample(NamedTuple):
    """Where two sides differ. A value is text if it says why there is no value."""

    point: Point
    at: dict[str, int]
    left: Any
    right: Any


class Workings:
    """An exercise's quantities at its points, as a derivation adds to them.

    Some points are drawn from `seed`, the text, so that no text can be fitted to them.
    """

    def __init__(self, task: Task, seed: str = "") -> None:
        self.scope = scope = Scope(task["indices"])
        sizes = [s for s in dict.fromkeys(task["indices"].values()) if s != "steps"]
        scope.quantities |= {size: Quantity([], "size") for size in sizes}
        for name, domain, axes in task["symbols"]:
            axes = axes[:-1] if domain == "label" else axes
            scope.quantities[name] = Quantity([*map(_extent_of, axes)], domain)
        seeds = [""] * FIXED_POINTS + [ascii(seed)] * FRESH_POINTS
        seeds += [ascii(seed)] * 6 * (not task["indices"])  # single numbers are cheap
        self.points = [
            Point(scope, drawn_numbers(task["symbols"], sizes, turn, text))
            for turn, text in enumerate(seeds)
        ]
        self.given: list[list[list[str]]] = []  # the two sides of each definition
        for definition in task["definitions"]:
            try:
                for chain in self.chains(definition):
                    if len(chain.sides) != 2 or not self.define(chain, own=False):
                        raise Unreadable("it does not define one new name")
                    self.given.append([self.spelled(s.words) for s in chain.sides])
            except Unreadable as error:
                raise Unreadable(f"`{definition}` cannot be read: {error}") from None
        self.target = next(self.readings(self.formula(task["find"]), {}))
        scope.variable = _variable_in(self.target.words, scope)

    def chains(self, text: str) -> list[Chain]:
        return self.chains_of(scanned(text, self.scope.quantities))

    def chains_of(self, words: list[str]) -> list[Chain]:
        scope = self.scope
        labels = {name for name in scope.quantities if scope.domain(name) == "label"}
        return chains_in(words, {*scope.quantities}, {*scope.indices, *labels})

    def spelled(self, words: list[str]) -> list[str]:
        return without_dots(respelled(words, self.scope))

    def formula(self, text: str) -> list[str]:
        """An author's piece of TeX, which has no prose."""
        return self.spelled(scanned(text, self.scope.quantities))

    def readings(self, words: list[str], uses: Uses) -> Iterator[Reading]:
        """The usual meaning, and then any others that its notation allows."""
        reader = self.reader(words, uses)
        yield _reading(reader)
        choices = [frozenset([notation]) for notation in reader.ambiguous]
        for choice in choices:  # it grows, as one choice opens up the next
            other = Reader(words, self.scope, uses, tuple(choice))
            self.scope.spend(len(words))
            with suppress(Unreadable):
                yield _reading(other)
            wider = [choice | {notation} for notation in other.ambiguous]
            choices += [c for c in wider if c not in choices]
            del choices[MAX_READINGS:]

    def reader(self, words: list[str], uses: Uses, parameter: str = "") -> Reader:
        for subscript in re.findall(r"_ \{ ([^{}]*)", " ".join(words)):
            for letter in filter(is_letter, subscript.split()):
                if letter not in self.scope.quantities:
                    uses.setdefault(letter, [])
        return Reader(words, self.scope, uses, parameter=parameter)

    def define(self, chain: Chain, own: bool = True) -> bool:
        """If a chain starts with a new name, make that stand for its second side."""
        known = self.scope.quantities
        name, *rest = self.spelled(chain.sides[0].words) or [""]
        indices, listed = _letters(rest, ["_", "{"], "}"), _letters(rest, ["("], ")")
        recursive = not own and rest[3:] == ["+", "1", "}"]
        if not own and name in known and rest == ["_", "{", "0", "}"]:
            body = self.spelled(chain.sides[1].words)
            known[name].start = self.reader(body, {}).read()
            return True
        if name in known or not is_name(name) or name in self.scope.indices:
            return False
        if rest and not (indices or listed or recursive):
            return False
        takes_vector = any(known[n].extents for n in listed if n in known)
        parameter = listed[0] if len(listed) == 1 and not takes_vector else ""
        if recursive:
            indices, known[name] = rest[2:3], Quantity([_extent_of("steps")])
        body = self.spelled(chain.sides[1].words)
        reader = self.reader(body, {letter: [] for letter in indices}, parameter)
        value, extra = reader.read(), sorted(reader.free - set(indices))
        if extra and (indices or parameter):
            raise Unreadable(f"`{name}` needs the subscript {extra[0]} too", [name])
        if len(indices + extra) > 3:
            raise Unreadable(f"`{name}` has over three indices", [name])
        extents = [reader.extent(k, reader.uses.get(k, [])) for k in indices + extra]
        rule = Rule(indices + extra, value, set(body) - {parameter}, int(recursive))
        rule.names.intersection_update(known)
        extents = known[name].extents if recursive else extents
        known[name] = Quantity(extents, "", [rule], None, extra, parameter, own)
        return True

    def learn(self, left: Reading, right: Reading) -> None:
        """After J = ½ rᵀr is found true, J can be differentiated by the student's r."""
        scope, (name, *rest) = self.scope, left.words
        quantity = scope.quantities.get(name)
        if not (quantity and quantity.rules) or quantity.parameter or quantity.start:
            return
        indices = _letters(rest, ["_", "{"], "}") if rest else quantity.unwritten
        names = scope.sources(right.words)
        if (
            len(set(indices) & set(left.extents)) == len(quantity.extents)
            and (indices or not rest)
            and set(right.extents) <= set(indices)
            and name not in names
            and names - scope.sources([name])
        ):
            quantity.rules.append(Rule(indices, right.value, set(right.words) & names))

    def cases(
        self, point: Point, readings: Sequence[Reading]
    ) -> Iterator[dict[str, int]]:
        """Every choice of values for the free indices."""
        extents = {k: e for reading in readings for k, e in reading.extents.items()}
        if len(extents) > MAX_INDICES:
            raise Unreadable(f"a step has over {MAX_INDICES} free indices", [*extents])
        letters = sorted(extents)
        for values in product(*(extents[letter](point) for letter in letters)):
            self.scope.spend(2)
            yield dict(zip(letters, values, strict=True))

    def value(self, reading: Reading, point: Point, at: dict[str, int]) -> Any:
        """A number or an array. Or text, which says why there is none, or None."""
        own = {letter: at[letter] for letter in reading.extents}
        key = (reading.value, *own.items())
        return point.remembered(key, lambda: _evaluated(reading, {**own, POINT: point}))

    def pairs(
        self, left: Reading, right: Reading, condition: "Reading | None"
    ) -> Iterator[Counterexample]:
        """Both values, wherever the condition holds and the terms exist."""
        conditions = [condition] if condition else []
        for point in self.points:
            for at in self.cases(point, [left, right, *conditions]):
                if all(self.value(c, point, at) for c in conditions):
                    a, b = self.value(left, point, at), self.value(right, point, at)
                    if a is not None and b is not None:
                        yield Counterexample(point, at, a, b)

    def counterexample(
        self, left: Reading, right: Reading, condition: "Reading | None"
    ) -> "Counterexample | None":
        tested = False
        for pair in self.pairs(left, right, condition):
            if not same_value(pair.left, pair.right):
                return pair
            tested = True
        if tested:
            return None
        if condition:
            raise Unreadable("this condition never holds", condition.words[2:])
        why = "it has a term that does not exist, such as the one before term 0"
        values = [
            self.value(left, self.points[0], at)
            for at in self.cases(self.points[0], [left, right])
        ]
        if values[-1] is None:
            return Counterexample(self.points[0], {}, why, None)
        return Counterexample(self.points[0], {}, None, why)

    def fingerprint(self, left: Reading, right: Reading) -> list[float]:
        """Numbers that two steps share if they say the same, whatever their letters."""
        found = []
        for point in self.points[:FIXED_POINTS]:
            for side in (left, right):
                values = [
                    self.value(side, point, at) for at in self.cases(point, [side])
                ]
                numbers = [v for v in values if not (v is None or isinstance(v, str))]
                flat = [math.atan(x + 1) for v in numbers for x in np.ravel(v)]
                found.append(sum(flat) / len(flat) if flat else 9.0)
        return found


def same_value(a: Any, b: Any) -> bool:
    """A plain 0 is a zero of any shape, and a row is as good as a column."""
    if isinstance(a, str) or isinstance(b, str):
        return False
    if isinstance(a, float) and isinstance(b, float):
        return near(a, b)
    a, b = np.squeeze(a), np.squeeze(b)
    zero = any(x.ndim == 0 and x == 0 for x in (a, b))
    return (a.shape == b.shape or zero) and near(a, b)


def _evaluated(reading: Reading, at: dict[str, Any]) -> Any:
    try:
        value = np.asarray(reading.value(at), float)
    except MissingTerm:
        return None
    except Unreadable:
        raise
    except FormulaError as error:
        return str(error)
    except (ArithmeticError, ValueError):
        value = np.asarray(math.nan)
    except RecursionError:
        raise TooMuchWork("it is nested too deeply") from None
    except (TypeError, IndexError, AttributeError):
        raise Unreadable(
            "something here is applied to what it does not fit, such as a subscript "
            "to a number, or max to one thing"
        ) from None
    if not np.isfinite(value).all():
        return "it divides by 0, overflows, or has a log or a root of a negative number"
    return value if value.ndim else float(value)


def _reading(reader: Reader) -> Reading:
    value, uses = reader.read(), reader.uses
    extents = {k: reader.extent(k, uses.setdefault(k, [])) for k in sorted(reader.free)}
    return Reading(reader.words, value, extents)


def _extent_of(size: str) -> Extent:
    return lambda point: STEPS if size == "steps" else range(point.numbers[size])


def _letters(words: list[str], opening: list[str], closing: str) -> list[str]:
    """The i and j of _{i, j}, or nothing if the words are not such a list."""
    inside = words[len(opening) : -1]
    letters = inside[::2]
    listed = words == [*opening, *inside, closing] and set(inside[1::2]) <= {","}
    distinct = len(set(letters)) == len(letters)
    return letters if listed and distinct and all(map(is_name, letters)) else []


def _variable_in(target: list[str], scope: Scope) -> list[str]:
    """What the question differentiates by, which is what a student's prime means."""
    found = re.search(
        r"\} \{ \\partial ((?:(?!\\partial).)*?) (?:\\partial .*)?\}$"
        r"|\\nabla _ \{ (\S+) \}|' \( (\S+) \)",
        " ".join(target),
    )
    words = "".join(found.groups("")).split() if found else []
    return words if words and words[0] in scope.quantities else []
