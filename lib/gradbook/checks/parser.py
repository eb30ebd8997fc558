"""Turn a formula's tokens into functions that evaluate its sides.

Each method reads one piece of the grammar and returns a `Node`: a function from
the current values of the indices to the value of that piece.
"""

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy

from gradbook.checks import operations as op
from gradbook.checks.operations import FormulaError
from gradbook.checks.tex import RELATIONS, tokens

Node: TypeAlias = Callable[[dict[str, int]], Any]

BRACKETS = {"(": ")", "[": "]", "{": "}", r"\{": r"\}"}
ENDS = {*RELATIONS, *BRACKETS.values(), "+", "-", ",", ";", "", r"\end{bmatrix}"}
ENDS |= {r"\rvert", r"\rVert"}
PRODUCTS = {r"\cdot": op.multiply, r"\odot": op.hadamard, "/": op.divide}
DIFFERENTIALS = (r"\partial", r"\mathrm{d}")
FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    r"\sum": op.add,
    r"\prod": op.multiply,
    r"\max": np.maximum,
    r"\min": np.minimum,
}
EMPTY = {r"\sum": 0, r"\prod": 1}  # what a fold over nothing comes to
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"\\" + name: partial(op.elementwise, name) for name in op.ELEMENTWISE},
    r"\max": np.maximum,
    r"\min": np.minimum,
    r"\operatorname{diag}": np.diag,
    r"\operatorname{tr}": np.trace,
}
CONDITIONS = {"=": operator.eq, r"\ne": operator.ne, "<": operator.lt, ">": operator.gt}
CONDITIONS |= {r"\le": operator.le, r"\ge": operator.ge}
OUTCOME = "outcome"  # the unwritten index that an expectation averages over


@dataclass
class Indexed:
    """A value that depends on indices, named by the function's parameters or by
    `indices`."""

    function: Callable[..., Any]
    indices: Sequence[str] = ()


class Side(NamedTuple):
    """One side of a relation."""

    tokens: list[str]
    value: Node
    free: set[str]  # indices that no sum binds: the step must hold for all values


class Step(NamedTuple):
    """One relation between two neighbouring sides."""

    left: Side
    relation: str
    right: Side


def combine(function: Callable[..., Any], *parts: Node) -> Node:
    """The node that applies a function to the values of other nodes."""
    return lambda at: function(*(part(at) for part in parts))


class Parser:
    """Reads one formula. `values` maps pieces of TeX to what they stand for."""

    def __init__(
        self, words: list[str], values: Mapping[str, Any], exact: bool
    ) -> None:
        self.words, self.place, self.exact = words, 0, exact
        self.ranges = {k: v for k, v in values.items() if isinstance(v, range)}
        phrases = [(tokens(k), v) for k, v in values.items() if k not in self.ranges]
        self.phrases = sorted(phrases, key=lambda phrase: -len(phrase[0]))
        self.summed: list[str] = []
        self.free: set[str] = set()

    def steps(self) -> list[Step]:
        """Every relation in the formula: a = b ≤ c gives two."""
        steps = []
        while self.peek():
            left = self.side()
            if self.peek() not in RELATIONS:
                raise self.error("expected a relation")
            while self.peek() in RELATIONS:
                relation, right = self.take(), self.side()
                steps.append(Step(left, relation, right))
                left = right
            if self.peek():
                self.expect(",")
        return steps

    def side(self) -> Side:
        start, self.free = self.place, set()
        value = self.expression()
        return Side(self.words[start : self.place], value, self.free)

    def expression(self) -> Node:
        node = combine(operator.neg, self.term()) if self.accept("-") else self.term()
        while self.peek() in ("+", "-"):
            operation = op.add if self.take() == "+" else op.subtract
            node = combine(operation, node, self.term())
        return node

    def term(self, stop: tuple[str, ...] = ()) -> Node:
        node = self.factor()
        while self.peek() not in ENDS and self.peek() not in stop:
            operation = (
                PRODUCTS[self.take()] if self.peek() in PRODUCTS else op.multiply
            )
            node = combine(operation, node, self.factor())
        return node

    def factor(self) -> Node:
        node, is_function = self.atom()
        while True:
            if self.accept("_"):
                node = combine(op.entry, node, *self.subscripts())
            elif self.accept("^", "{", "("):  # a layer number, not a power
                node = combine(op.entry, node, self.expression())
                self.expect(")", "}")
            elif self.accept("^", r"\top") or self.accept("^", "{", r"\top", "}"):
                node = combine(op.transpose, node)
            elif is_function and self.accept("'"):
                node = combine(op.prime, node)
            elif is_function and self.peek() not in ENDS:
                node, is_function = self.call(node), False
            elif self.accept("^"):
                node = combine(op.power, node, self.script())
            else:
                return node

    def call(self, function: Node) -> Node:
        """f(x, y), log x, or tanh² x. Without brackets, up to the next function."""
        exponent = self.script() if self.accept("^") else None
        if self.peek() in BRACKETS:
            arguments = self.listed(BRACKETS[self.take()])
        else:
            arguments = [self.term(stop=(*FUNCTIONS, *FOLDS, *PRODUCTS))]
        node = combine(operator.call, function, *arguments)
        return combine(op.power, node, exponent) if exponent else node

    def atom(self) -> tuple[Node, bool]:
        """The next node, and whether it is a function that awaits its arguments."""
        word = self.peek()
        if word not in self.summed:
            for phrase, value in self.phrases:
                if self.accept(*phrase):
                    return self.given(value)
        if word in FUNCTIONS and self.peek(1) != "_":
            self.take()
            return (lambda at: FUNCTIONS[word]), True
        return self.construct(), False

    def construct(self) -> Node:
        word = self.take()
        if word in self.summed or word in self.ranges:
            return combine(self.number, self.index(word))
        if word[:1].isdigit():
            return lambda at: self.number(word)
        if word in BRACKETS:
            return self.closed_by(BRACKETS[word])
        if word in FOLDS:
            return self.fold(word)
        match word:
            case "e":
                self.expect("^")
                return combine(FUNCTIONS[r"\exp"], self.script())
            case r"\pi":
                return lambda at: sympy.pi if self.exact else np.pi
            case r"\frac":
                return self.fraction()
            case r"\lvert":
                return combine(np.abs, self.closed_by(r"\rvert"))
            case r"\lVert":
                return combine(op.norm, self.closed_by(r"\rVert"))
            case r"\mathbf{1}" if self.accept(r"\{"):
                return self.indicator()
            case r"\mathbb{E}" | r"\operatorname{Var}":
                return self.expectation(variance=word != r"\mathbb{E}")
            case r"\nabla" if self.accept("_"):
                variable = self.script()
                return combine(op.derivative, self.term(), variable)
            case r"\begin{bmatrix}":
                return self.matrix()
        self.place -= 1
        raise self.error(f"no value was given for {word}" if word else "it ends early")

    def given(self, value: Any) -> tuple[Node, bool]:
        if isinstance(value, Indexed):
            names = value.indices or inspect.signature(value.function).parameters
            found = combine(value.function, *map(self.index, names))
            return combine(self.checked, found), False
        if callable(value) and not isinstance(value, sympy.Basic):
            return (lambda at: value), True
        value = self.checked(value)
        return (lambda at: value), False

    def checked(self, value: Any) -> Any:
        """In exact arithmetic, integers become SymPy's, so that 1/2 stays exact."""
        if isinstance(value, list | tuple):
            return [self.checked(item) for item in value]
        if self.exact:
            return np.frompyfunc(sympy.sympify, 1, 1)(value)
        return float(value) if isinstance(value, int) else value

    def number(self, value: str | int) -> Any:
        return sympy.Rational(value) if self.exact else np.float64(value)

    def index(self, name: str) -> Node:
        if name not in self.summed:
            self.range_of(name)
            self.free.add(name)
        return lambda at: at[name]

    def range_of(self, name: str) -> range:
        if not self.ranges.get(name):
            raise self.error(f"no range was given for the index {name}")
        return self.ranges[name]

    def script(self) -> Node:
        """What TeX would take as one argument: a group in braces, or one token."""
        if self.accept("{"):
            return self.closed_by("}")
        whole, self.words = self.words, self.words[: self.place + 1]
        node, _ = self.atom()
        self.words = whole
        return node

    def subscripts(self) -> list[Node]:
        """_i, _{ij} and _{01} have an index a character; _{t+1} and _{n,y_n} do not."""
        if not self.accept("{"):
            return [self.script()]
        inside = self.words[self.place : self.words.index("}", self.place)]
        if not all(word.isalnum() for word in inside):
            return self.listed("}")
        nodes: list[Node] = []
        while not self.accept("}"):
            if self.peek().isdigit():
                nodes += [combine(partial(int, digit)) for digit in self.take()]
            else:
                nodes.append(self.script())
        return nodes

    def fraction(self) -> Node:
        if self.peek(1) not in DIFFERENTIALS:
            return combine(op.divide, self.script(), self.script())
        d = self.peek(1)
        self.expect("{", d)
        top = None if self.accept("}") else self.closed_by("}")
        self.expect("{", d)
        variable = self.closed_by("}")
        return combine(op.derivative, top or self.term(), variable)

    def fold(self, word: str) -> Node:
        """A sum, product or extreme over one index, of the rest of the term."""
        self.expect("_")
        braced, name = self.accept("{"), self.take()
        members: Node
        if braced and self.accept("="):
            first = self.closed_by("}")
            self.expect("^")
            members = combine(
                lambda a, b: range(int(a), int(b) + 1), first, self.script()
            )
        elif braced and self.accept(r"\in"):
            members = self.closed_by("}")
        elif braced and self.accept(r"\ne"):
            others = set(self.range_of(name))
            members = combine(lambda k: others - {int(k)}, self.closed_by("}"))
        else:
            self.expect(*["}"] * braced)
            members = combine(partial(iter, self.range_of(name)))
        body = self.summing(name, self.term)
        start = [self.number(EMPTY[word])] if word in EMPTY else []
        return lambda at: reduce(
            FOLDS[word], (body(at | {name: int(k)}) for k in members(at)), *start
        )

    def expectation(self, variance: bool) -> Node:
        """An average over equally likely outcomes."""
        outcomes = self.range_of(OUTCOME)
        self.expect("[")
        body = self.summing(OUTCOME, partial(self.closed_by, "]"))
        known: dict[tuple[Any, ...], Any] = {}  # E[x − E[x]] would be quadratic without

        def average(at: dict[str, int]) -> Any:
            key = tuple(item for item in at.items() if item[0] != OUTCOME)
            if key not in known:
                draws = np.array([body(at | {OUTCOME: k}) for k in outcomes])
                if variance:
                    draws = (draws - draws.sum(axis=0) / len(draws)) ** 2
                known[key] = draws.sum(axis=0) / len(draws)
            return known[key]

        return average

    def summing(self, name: str, read: Callable[[], Node]) -> Node:
        self.summed.append(name)
        body = read()
        self.summed.pop()
        return body

    def indicator(self) -> Node:
        left, holds = self.expression(), CONDITIONS[self.take()]
        truth = combine(holds, left, self.closed_by(r"\}"))
        return combine(lambda t: np.where(t, self.number(1), self.number(0))[()], truth)

    def matrix(self) -> Node:
        rows = [self.listed()]
        while self.accept(";"):
            rows.append(self.listed())
        self.expect(r"\end{bmatrix}")
        return lambda at: op.matrix([[cell(at) for cell in row] for row in rows])

    def listed(self, *closing: str) -> list[Node]:
        nodes = [self.expression()]
        while self.accept(","):
            nodes.append(self.expression())
        self.expect(*closing)
        return nodes

    def closed_by(self, closing: str) -> Node:
        node = self.expression()
        self.expect(closing)
        return node

    def peek(self, ahead: int = 0) -> str:
        return "".join(self.words[self.place + ahead : self.place + ahead + 1])

    def take(self) -> str:
        self.place += 1
        return self.peek(-1)

    def accept(self, *words: str) -> bool:
        found = tuple(self.words[self.place : self.place + len(words)]) == words
        self.place += len(words) * found
        return found

    def expect(self, *words: str) -> None:
        if not self.accept(*words):
            raise self.error(f"expected {' '.join(words)}")

    def error(self, problem: str) -> FormulaError:
        before = " ".join(self.words[max(self.place - 8, 0) : self.place])
        after = " ".join(self.words[self.place : self.place + 8])
        return FormulaError(
            f"cannot read the formula: {problem}, at: {before} ► {after}"
        )
