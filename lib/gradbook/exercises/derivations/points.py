"""Named quantities, and their values and derivatives at one choice of the inputs.

∂A/∂v means: nudge v, work out afresh all that is defined from v, and see how A moves.
"""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gradbook.algebra.arithmetic import FormulaError, entry
from gradbook.algebra.grammar import Node
from gradbook.exercises.derivations.duals import Dual, dual_parts, entrywise
from gradbook.exercises.derivations.limits import (
    MAX_ORDER,
    MAX_TERMS,
    MAX_WORK,
    MissingTerm,
    TooMuchWork,
    Unreadable,
)

POINT = "point"  # the key under which a node finds the point, beside the indices
STEPS = range(1, 7)  # the values of an index such as t, where no sum binds it
WHOLE_NUMBERS = ("size", "label")

Extent: TypeAlias = Callable[["Point"], range]
Subscripts: TypeAlias = tuple[int, ...]


class Rule(NamedTuple):
    """A formula for a quantity's entries."""

    indices: list[str]
    body: Node
    names: set[str]
    ahead: int = 0  # 1 for the rule that gives V_{t+1}


@dataclass
class Quantity:
    """An input, which has a domain, or something that rules define."""

    extents: list[Extent]  # one for each subscript that it is defined with
    domain: str = ""
    rules: list[Rule] = field(default_factory=list)  # all equal, by different routes
    start: "Node | None" = None  # the term at step 0, if a rule looks back
    unwritten: list[str] = field(default_factory=list)  # u = z_i has the index i
    parameter: str = ""  # a function's
    own: bool = False  # whether the student named it


class Scope:
    """All the names of one derivation, and the work that has been spent on it."""

    def __init__(self, indices: dict[str, str]) -> None:
        self.indices = indices  # each of the author's letters: its size, or "steps"
        self.quantities: dict[str, Quantity] = {}
        self.variable: list[str] = []  # what a prime differentiates by
        self.work = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise TooMuchWork(
                "it takes too much work to check. Use fewer sums and derivatives "
                "within each other"
            )

    def domain(self, name: str) -> "str | None":
        """None for an unknown name, and "" for a defined one."""
        return self.quantities[name].domain if name in self.quantities else None

    def sources(self, names: Iterable[str]) -> set[str]:
        """The quantities among these names, and all that they are defined from."""
        found, waiting = set(), list(names)
        while waiting:
            self.spend(1)
            name = waiting.pop()
            if name in self.quantities and name not in found:
                found.add(name)
                waiting += [n for r in self.quantities[name].rules for n in r.names]
        return found


class Point:
    """Numbers for the inputs, and whatever has been worked out from them."""

    def __init__(self, scope: Scope, numbers: dict[str, Any]) -> None:
        self.scope, self.numbers = scope, numbers
        self.outcome = 0  # which one, of the noise's equally likely outcomes
        self.level = 0  # how many derivatives are being taken
        self.arguments: dict[str, Any] = {}  # of the functions being called
        self.nudges: list[tuple[str, Subscripts, int]] = []
        self.known: dict[Any, Any] = {}
        self.extents: dict[tuple[str, int], range] = {}

    def varied(self, **changes: Any) -> "Point":
        self.scope.spend(5)
        other = copy.copy(self)
        vars(other).update(changes, known={})
        if other.level > MAX_ORDER:
            raise TooMuchWork(f"it has over {MAX_ORDER} derivatives within each other")
        return other

    def remembered(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.known:
            self.known[key] = make()
        return self.known[key]

    def nudged(self, name: str, index: Subscripts) -> "Point":
        level = self.level + 1
        nudges = [*self.nudges, (name, index, level)]
        return self.remembered(
            ("nudged", name, index), lambda: self.varied(level=level, nudges=nudges)
        )

    def slope(self, value: Any) -> Any:
        """How a value that was worked out here moves with the latest nudge."""
        return entrywise(lambda x: dual_parts(x, self.level)[1], value)

    def called(self, parameter: str, x: Any) -> "Point":
        nudges = [nudge for nudge in self.nudges if nudge[0] != parameter]
        return self.varied(arguments=self.arguments | {parameter: x}, nudges=nudges)

    def outcomes(self) -> list["Point"]:
        if "outcomes" not in self.known:
            count = self.numbers.get("outcomes", 1)
            points = [self.varied(outcome=k) for k in range(count)]
            for point in [self, *points]:
                point.known["outcomes"] = points
        return self.known["outcomes"]

    def extent(self, name: str, axis: int) -> range:
        """The values that one of a quantity's subscripts can take."""
        if (name, axis) not in self.extents:
            extents = self.scope.quantities[name].extents
            if axis < len(extents):
                self.extents[name, axis] = extents[axis](self)
            else:
                first = tuple(extent(self)[0] for extent in extents)
                try:
                    shape = (*first, *np.shape(self.value(name, first)))
                except (MissingTerm, ArithmeticError, ValueError):
                    shape = first
                if axis >= len(shape):
                    raise Unreadable(f"`{name}` has too many subscripts", [name])
                self.extents[name, axis] = range(shape[axis])
        return self.extents[name, axis]

    def value(self, name: str, index: Subscripts = ()) -> Any:
        """An entry, or with fewer subscripts a row or the whole array."""
        if (name, index) not in self.known:
            self.scope.spend(3)
            value = self._worked_out(name, index)
            for nudged, place, level in self.nudges:
                if nudged == name and place[: len(index)] == index:
                    value = self._with_nudge(name, index, value, place, level)
            self.known[name, index] = value
        return self.known[name, index]

    def _rank(self, name: str, index: Subscripts) -> int:
        if name in self.arguments and not index:
            return 0
        return len(self.scope.quantities[name].extents)

    def _with_nudge(
        self, name: str, index: Subscripts, value: Any, place: Subscripts, level: int
    ) -> Any:
        if len(index) != self._rank(name, index):
            return value  # it was made from values that have their nudges
        if place == index:
            return value + Dual(0.0, 1.0, level)
        value = value.copy()
        value[place[len(index) :]] += Dual(0.0, 1.0, level)
        return value

    def _worked_out(self, name: str, index: Subscripts) -> Any:
        if name in self.arguments and not index:
            return self.arguments[name]
        quantity, rank = self.scope.quantities[name], self._rank(name, index)
        for axis, k in enumerate(index):
            extent = self.extent(name, axis)
            last = MAX_TERMS if quantity.rules else 2 * len(STEPS)
            if extent is STEPS and not 0 <= k <= last:
                raise MissingTerm(f"`{name}` has no term number {k}")
            if extent is not STEPS and k not in extent:
                raise FormulaError(
                    f"a subscript of `{name}` runs past its end. Are the subscripts "
                    "in the right order?"
                )
        if len(index) > rank:
            return entry(self.value(name, index[:rank]), *index[rank:])
        if len(index) < rank:
            extent = self.extent(name, len(index))
            if extent is STEPS:
                raise Unreadable(f"`{name}` needs a subscript, for the step", [name])
            return np.array([self.value(name, (*index, k)) for k in extent], object)
        if not quantity.rules:
            noise = (self.outcome,) * (quantity.domain == "noise")
            return float(entry(self.numbers[name], *index, *noise))
        return self._by_rule(name, quantity, index)

    def _by_rule(self, name: str, quantity: Quantity, index: Subscripts) -> Any:
        if quantity.start and index == (0,):
            return quantity.start({POINT: self})
        if quantity.start and (name, (index[0] - 1,)) not in self.known:
            for earlier in range(index[0]):  # in order, so that recursion stays shallow
                self.value(name, (earlier,))
        # A nudge to an abbreviation is felt only by a rule that is written with it.
        nudged = {nudge[0] for nudge in self.nudges}
        rule = quantity.rules[0]
        if nudged and quantity.rules[1:]:
            rule = max(
                quantity.rules, key=lambda r: len(nudged & self.scope.sources(r.names))
            )
        at = {letter: index[k] - rule.ahead for k, letter in enumerate(rule.indices)}
        return rule.body({**at, POINT: self})
