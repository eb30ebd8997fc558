"""The grammar, with names that stand for an exercise's quantities."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from gradbook.algebra.arithmetic import (
    FormulaError,
    add,
    divide,
    hadamard,
    multiply,
    subtract,
    transpose,
)
from gradbook.algebra.grammar import BRACKETS, ENDS, Node, Parser, Piece
from gradbook.exercises.derivations.chains import group_end
from gradbook.exercises.derivations.duals import Dual, elementary, entrywise, raised
from gradbook.exercises.derivations.limits import (
    MAX_NESTING,
    MAX_TERMS,
    MissingTerm,
    TooMuchWork,
    Unreadable,
)
from gradbook.exercises.derivations.points import (
    POINT,
    STEPS,
    WHOLE_NUMBERS,
    Extent,
    Point,
    Scope,
    Subscripts,
)
from gradbook.exercises.derivations.spelling import (
    COVARIANCE,
    ONE,
    SOFTMAX,
    is_letter,
    is_name,
)

# NumPy is slow on single numbers, which is what most formulas are made of.
ON_NUMBERS: dict[Any, Any] = {
    add: operator.add,
    subtract: operator.sub,
    multiply: operator.mul,
    hadamard: operator.mul,
    divide: operator.truediv,
}
FAR = 150  # a limit is a term this far along a sequence, which must have settled
SMOOTH = ("real", "positive", "fraction", "distribution")


def near(a: Any, b: Any) -> bool:
    """Whether two numbers or arrays agree up to rounding."""
    if isinstance(a, float) and isinstance(b, float):
        return abs(a - b) <= 1e-9 * max(abs(a), abs(b)) + 1e-11
    a, b = np.asarray(a, float), np.asarray(b, float)
    return bool(np.all(abs(a - b) <= 1e-9 * np.maximum(abs(a), abs(b)).max() + 1e-11))


def whole(x: Any) -> int:
    if isinstance(x, np.ndarray) or float(x) != int(float(x)):
        raise FormulaError("a subscript or a limit is not a whole number")
    return int(float(x))


class Reader(Parser):
    """Reads one side. The sides of a chain share `uses`, which give indices a range."""

    def __init__(
        self,
        words: list[str],
        scope: Scope,
        uses: dict[str, list[tuple[str, int]]],
        rereading: tuple[str, ...] = (),
        parameter: str = "",
    ) -> None:
        super().__init__(words)
        self.scope, self.rereading, self.parameter = scope, rereading, parameter
        self.uses = uses  # for each index: the quantities and the axes that it runs on
        self.ambiguous: list[str] = []
        self.references: dict[Node, tuple[str, Node]] = {}
        self.gradients: set[Node] = set()
        self.depth = self.in_subscript = 0

    def read(self) -> Node:
        node = self.expression()
        if self.peek():
            raise self.unknown(self.peek())
        return node

    def rereads(self, notation: str) -> bool:
        self.ambiguous += [notation] * (notation not in self.ambiguous)
        is_count = self.peek(-1).isdigit() and self.scope.domain(self.peek()) == "size"
        is_usual = notation[0] == "/" == self.peek(-2) and is_count  # as in 1/2N
        return (notation in self.rereading) != is_usual

    def combine(self, function: Callable[..., Any], *parts: Node) -> Node:
        quick, scope = ON_NUMBERS.get(function, function), self.scope

        def node(at: dict[str, Any]) -> Any:
            values = [part(at) for part in parts]
            cost = 1 << at[POINT].level
            if np.ndarray not in map(type, values):
                scope.spend(cost)
                return quick(*values)
            sizes = [np.size(value) for value in values]
            scope.spend(cost * (4 + max(sizes)))
            return function(*values)

        return node

    def nested(self, read: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > 2 * MAX_NESTING:
            raise self.error("it is nested too deeply")
        node = read()
        self.depth -= 1
        return node

    def term(self, stop: tuple[str, ...] = ()) -> Node:
        return self.nested(partial(super().term, stop))

    def factor(self) -> Node:
        return self.nested(super().factor)

    def number(self, value: "str | int") -> Any:
        return float(value)

    def elementwise(self, name: str, x: Any, *more: Any) -> Any:
        if more:
            raise Unreadable(f"`{name}` takes one argument")
        return entrywise(partial(elementary, name), x)

    def power(self, base: Any, exponent: Any) -> Any:
        if isinstance(exponent, np.ndarray):
            raise Unreadable("an exponent is a whole vector. Give it a subscript")
        if isinstance(base, np.ndarray) and base.ndim > 1:
            if exponent not in (1, 2, 3):
                raise Unreadable("of a matrix, only the square and the cube are read")
            return reduce(multiply, [base] * whole(exponent))
        return entrywise(lambda x: raised(x, exponent), base)

    def product(self, sign: str, left: Node, right: Node) -> Node:
        """Of two vectors, · is the dot product and * is NumPy's."""
        if sign in ("/", r"\odot"):
            return super().product(sign, left, right)
        by_rows = left in self.gradients  # many write the chain rule ∂J/∂p ∂p/∂z

        def times(a: Any, b: Any) -> Any:
            if getattr(a, "ndim", 0) == 1 == getattr(b, "ndim", 0) and sign:
                return hadamard(a, b) if sign == "*" else multiply(transpose(a), b)
            if by_rows and getattr(a, "ndim", 0) == 1 and np.shape(b)[:1] == a.shape:
                return multiply(transpose(b), a)
            return multiply(a, b)

        node = self.combine(times, left, right)
        self.gradients |= {node} if by_rows else set()
        return node

    def named(self) -> "tuple[Node, bool] | None":
        word, scope = self.peek(), self.scope
        if word == self.parameter != "" and self.peek(1) != "_":
            return self.reference(self.take(), []), False
        counts = scope.domain(word) in WHOLE_NUMBERS
        if word in scope.quantities and (counts or not self.in_subscript):
            if (
                scope.domain(word) in ("function", "loss")
                or scope.quantities[word].parameter
            ):
                return self.function(self.take())
            name, unwritten = self.take(), scope.quantities[word].unwritten
            return self.reference(name, self.subscripts_of(name, unwritten)), False
        is_index = self.in_subscript or word in self.uses or word in scope.indices
        if is_index and is_letter(word) and word != "e":
            return self.combine(float, self.index(self.take())), False
        if word in (SOFTMAX, r"\sech"):
            return self.awaiting(_softmax if self.take() == SOFTMAX else _sech)
        if word == "I" or (word == ONE and self.peek(1) != r"\{"):
            make = np.eye if self.take() == "I" else np.ones
            sizes = list(dict.fromkeys(self.scope.indices.values()))
            other = [size for size in sizes[1:] if self.rereads(f"{word} has {size}")]
            extent = self.extent("", [], *other[:1])
            return (lambda at: make(len(extent(at[POINT]))).astype(object)), False
        if self.accept(COVARIANCE):
            if self.peek() not in BRACKETS:
                raise self.error("write a covariance as `Cov(x, y)`")
            closing, first = BRACKETS[self.take()], self.closed_by(",")
            return self.covariance(first, self.closed_by(closing)), False
        if self.accept(r"\pi"):
            return (lambda at: math.pi), False
        return (self.limit(), False) if self.accept(r"\lim") else None

    def atom(self) -> tuple[Node, bool]:
        node, is_function = super().atom()
        ahead = self.place
        while is_function and self.words[ahead : ahead + 1] in (["'"], ["^"]):
            ahead = (
                group_end(self.words, ahead + 1)
                if self.words[ahead] == "^"
                else ahead + 1
            )
        if is_function and "".join(self.words[ahead : ahead + 1]) in {*ENDS, "_"}:
            self.place -= 1
            raise self.error(f"`{self.peek()}` needs an argument, in brackets")
        return node, is_function

    def subscripts(self) -> list[Node]:
        self.in_subscript += 1
        nodes = super().subscripts()
        self.in_subscript -= 1
        return nodes

    def subscripts_of(self, name: str, unwritten: list[str]) -> list[Node]:
        """Read them, and note which of the quantity's axes each letter runs along."""
        if self.peek() != "_":
            for axis, letter in enumerate(unwritten):
                self.uses.setdefault(letter, []).append((name, axis))
            return [self.index(letter) for letter in unwritten]
        self.take()
        start, nodes = self.place, self.subscripts()
        written = " ".join(self.words[start + 1 : self.place - 1]).split(" , ")
        for axis, text in enumerate(written[: len(nodes)]):
            if "_" not in text:
                for letter in filter(is_letter, text.split()):
                    self.uses.setdefault(letter, []).append((name, axis))
            if text not in self.uses or self.scope.domain(text) == "size":
                nodes[axis] = partial(_from_one, name, axis, nodes[axis])
        return nodes

    def reference(self, name: str, subscripts: list[Node]) -> Node:
        def index(at: dict[str, Any]) -> Subscripts:
            return tuple([whole(subscript(at)) for subscript in subscripts])

        def node(at: dict[str, Any]) -> Any:
            self.scope.spend(1)
            return at[POINT].value(name, index(at))

        self.references[node] = name, index
        return node

    def awaiting(self, function: Callable[[Any], Any]) -> tuple[Node, bool]:
        return (lambda at: function), True

    def function(self, name: str) -> tuple[Node, bool]:
        quantity = self.scope.quantities[name]

        def apply(point: Point, x: Any, *more: Any) -> Any:
            if more:
                raise Unreadable(f"`{name}` takes one argument", [name])
            if quantity.domain:
                self.scope.spend(8 * np.size(x) << point.level)
                return _arbitrary(point.numbers[name], quantity.domain, x)
            body = quantity.rules[0].body
            return entrywise(
                lambda u: body({POINT: point.called(quantity.parameter, u)}), x
            )

        return (lambda at: partial(apply, at[POINT])), True

    def prime(self, piece: Piece, is_function: bool) -> Node:
        if not is_function:
            if self.scope.indices and self.rereads("a prime transposes"):
                return self.combine(transpose, piece.value)
            if not self.scope.variable:
                raise self.error("write this derivative as a fraction")
            by = Reader(self.scope.variable, self.scope, self.uses)
            variable = by.piece(by.read)
            self.references |= by.references
            self.free |= by.free - set(self.summed)
            return self.derivative(piece, variable)
        if self.scope.domain(piece.tokens[0]) == "loss":
            raise self.error("write this derivative as a fraction")

        def slope(at: dict[str, Any]) -> Callable[[Any], Any]:
            inner = at[POINT].varied(level=at[POINT].level + 1)
            f, nudge = piece.value(at | {POINT: inner}), Dual(0.0, 1.0, inner.level)
            return partial(entrywise, lambda x: inner.slope(f(x + nudge)))

        return slope

    def derivative(self, top: Piece, variable: Piece) -> Node:
        name, index = self.references.get(variable.value, ("", top.value))
        is_input = self.scope.domain(name) or name == self.parameter != ""
        if self.scope.domain(name) in WHOLE_NUMBERS:
            raise self.error(
                f"`{name}` is a whole number, so nothing has a slope by it"
            )
        if is_input or name in self.scope.sources(top.tokens):
            node = partial(_by_nudging, top.value, name, index)
        else:
            names = sorted(self.scope.sources(variable.tokens))
            inputs = [name for name in names if self.scope.domain(name) in SMOOTH]
            node = partial(_as_ratio, top, variable, inputs)
        self.gradients.add(node)
        return node

    def extent(
        self, letter: str, uses: list[tuple[str, int]], size: str = ""
    ) -> Extent:
        """An index runs along what it is a subscript of, or else as the author says."""
        sizes = list(self.scope.indices.values())
        size = size or self.scope.indices.get(letter, sizes[0] if sizes else "")
        place = self.words[max(self.place - 1, 0) :]

        def extent(point: Point) -> range:
            if uses:
                return max((point.extent(*use) for use in uses), key=len)
            if not size:
                raise Unreadable("this exercise has no vectors or indices", place)
            return STEPS if size == "steps" else range(point.numbers[size])

        return extent

    def fold(self, word: str) -> Node:
        name = self.peek(2)
        if self.peek() != "_" or not is_letter(name):
            self.place -= 1
            raise self.error(f"say which index this runs over, as in `{word}_k`")
        outer, self.uses[name] = self.uses.get(name), []
        node = super().fold(word)
        del self.uses[name]
        self.uses.update({} if outer is None else {name: outer})
        return node

    def everything(self, index: str) -> Node:
        extent, place = self.extent(index, self.uses[index]), [self.peek(-1), index]

        def members(at: dict[str, Any]) -> range:
            self.scope.spend(4)
            if (found := extent(at[POINT])) is STEPS:
                raise Unreadable("a sum over steps needs both of its limits", place)
            return found

        return members

    def between(self, index: str, first: Piece) -> Node:
        """From 1 to K and from 0 to K − 1 both mean all K, whatever K is called."""
        size = self.peek(1)
        is_size = self.scope.domain(size) == "size" or (
            is_letter(size)
            and size not in {*self.scope.quantities, *self.uses}
            and self.scope.indices.get(size) != "steps"
        )
        rest = {"1": [], "0": ["-", "1"]}.get("".join(first.tokens))
        if is_size and rest is not None and self.accept("{", size, *rest, "}"):
            extent, every = self.extent(index, self.uses[index]), self.everything(index)
            if size not in self.scope.quantities:
                return every
            start = int(first.tokens[0])

            def all_of_them(at: dict[str, Any]) -> range:
                self.scope.spend(4)
                shift = start * (extent(at[POINT]) is STEPS or not uses)
                return range(shift, at[POINT].numbers[size] + shift)

            uses = self.uses[index]
            return all_of_them
        if self.accept("{", r"\infty", "}"):
            return self.combine(lambda a: self.members(a, a + FAR), first.value)
        return self.combine(self.members, first.value, self.script())

    def members(self, first: Any, last: Any) -> range:
        first, last = whole(first), whole(last)
        if last - first > MAX_TERMS:
            raise TooMuchWork(f"a sum has over {MAX_TERMS} terms")
        if last < first - 1:
            raise MissingTerm("a sum ends before it starts")
        self.scope.spend(last - first + 1)
        return range(first, last + 1)

    def limit(self) -> Node:
        name = self.peek(2)
        if not (
            is_letter(name) and self.accept("_", "{", name, r"\to", r"\infty", "}")
        ):
            raise self.error(r"the only limit that is read is `\lim_{t \to \infty}`")
        body = self.summing(name, self.term)

        def node(at: dict[str, Any]) -> Any:
            before, last = body(at | {name: FAR - 1}), body(at | {name: FAR})
            if not near(before, last):
                raise Unreadable(f"this limit has not settled by step {FAR}", [name])
            return last

        return node

    def expectation(self, variance: bool) -> Node:
        if self.peek() not in BRACKETS:
            body = self.factor()
        else:
            body = self.closed_by(BRACKETS[self.take()])
        return self.covariance(body, body) if variance else self.mean(body)

    def covariance(self, a: Node, b: Node) -> Node:
        strays = [self.combine(subtract, x, self.mean(x)) for x in (a, b)]
        return self.mean(self.combine(hadamard, *strays))

    def mean(self, body: Node) -> Node:
        def average(at: dict[str, Any]) -> Any:
            draws = [body(at | {POINT: point}) for point in at[POINT].outcomes()]
            self.scope.spend(len(draws) * np.size(draws[0]))
            return sum(draws) / len(draws)

        def once(at: dict[str, Any]) -> Any:
            """All outcomes share the first one's memory, or E[x − E[x]] is slow."""
            key = (average, *(item for item in at.items() if item[0] != POINT))
            return at[POINT].outcomes()[0].remembered(key, partial(average, at))

        return once

    def unknown(self, word: str) -> FormulaError:
        if is_name(word):
            known = ", ".join(f"`{name}`" for name in self.scope.quantities)
            return self.error(
                f"`{word}` has no meaning here. The symbols are {known}. To add one, "
                f"first write `let {word} = ...`"
            )
        return self.error(f"`{word}` was not expected" if word else "it stops short")

    def error(self, problem: str) -> FormulaError:
        around = self.words[self.place :][:1] + self.words[: self.place][::-1]
        return Unreadable(problem, around + self.words)


def _from_one(name: str, axis: int, subscript: Node, at: dict[str, Any]) -> Any:
    """Of K entries, z_K is z_0, so that they can be counted from 1 or from 0."""
    k, extent = whole(subscript(at)), at[POINT].extent(name, axis)
    return 0 if extent is not STEPS and k == len(extent) else k


def _softmax(z: Any) -> Any:
    powers = entrywise(partial(elementary, "exp"), z)
    return np.divide(powers, np.sum(powers))


def _sech(z: Any) -> Any:
    return entrywise(lambda x: 1 / elementary("cosh", x), z)


def _arbitrary(c: list[float], domain: str, x: Any) -> Any:
    """A smooth function with nothing special about it: entrywise, or else a loss."""
    if domain == "function":
        return entrywise(lambda u: elementary("sin", c[0] * u + c[1]) + c[2] * u, x)
    mixed = sum(u * (c[0] + c[1] * k * k) / 4 for k, u in enumerate(np.ravel(x)))
    return elementary("sin", mixed) + c[2] * sum(u * u for u in np.ravel(x)) / 4


def _entries(point: Point, name: str, index: Subscripts) -> Iterator[Point]:
    for rest in np.ndindex(np.shape(point.value(name, index))):
        yield point.nudged(name, index + rest)


def _stacked(slopes: list[Any], shape: Subscripts) -> Any:
    """The axes of what is differentiated, then those of the variable."""
    if not shape:
        return slopes[0]
    if np.ndim(slopes[0]) + len(shape) > 2:
        raise Unreadable("this derivative has over two axes. Take one entry of it")
    columns = np.moveaxis(np.array(slopes, object), 0, -1)
    return columns.reshape(np.shape(slopes[0]) + shape)


def _by_nudging(top: Node, name: str, index: Node, at: dict[str, Any]) -> Any:
    point, place = at[POINT], index(at)
    slopes = [p.slope(top(at | {POINT: p})) for p in _entries(point, name, place)]
    return _stacked(slopes, np.shape(point.value(name, place)))


def _as_ratio(top: Piece, by: Piece, inputs: list[str], at: dict[str, Any]) -> Any:
    """dA/dv where A is not written with v: how A moves, over how v moves.

    That has a meaning only if it is the same whichever input makes them move.
    """
    shape = np.shape(by.value(at))
    ratios: list[list[Any]] = [[] for _ in np.ndindex(shape)]
    for name in inputs:
        for point in _entries(at[POINT], name, ()):
            moves = np.ravel(point.slope(by.value(at | {POINT: point})))
            moved = [k for k, move in enumerate(moves) if abs(float(move)) > 1e-12]
            if len(moved) == 1:
                slope = point.slope(top.value(at | {POINT: point}))
                ratios[moved[0]].append(divide(slope, moves[moved[0]]))
    if not all(found and all(near(r, found[0]) for r in found) for found in ratios):
        raise Unreadable(
            "it is not clear what this derivative holds fixed. Give what is below the "
            "line a name, and first write what is above it in terms of that name",
            by.tokens,
        )
    return _stacked([found[0] for found in ratios], shape)
