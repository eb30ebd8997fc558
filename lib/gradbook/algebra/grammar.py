"""The grammar of formulas: from tokens to functions that evaluate them.

Each method reads one piece of the grammar and returns a `Node`: a function from the
current values of the indices to the value of that piece. A subclass says what the
names stand for, and how to differentiate.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gradbook.algebra.arithmetic import (
    FormulaError,
    add,
    divide,
    entry,
    hadamard,
    matrix,
    multiply,
    subtract,
    transpose,
)

Node: TypeAlias = Callable[[dict[str, Any]], Any]

RELATIONS = ("=", r"\approx", r"\le", r"\ge", "<", ">", r"\ne")
BRACKETS = {"(": ")", "[": "]", "{": "}", r"\{": r"\}"}
ENDS = {*RELATIONS, *BRACKETS.values(), "+", "-", ",", ";", "", r"\end{bmatrix}"}
ENDS |= {r"\rvert", r"\rVert", r"\end{cases}"}
PRODUCTS = {r"\cdot": multiply, "*": multiply, r"\odot": hadamard, "/": divide}
DIFFERENTIALS = (r"\partial", r"\mathrm{d}")
FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    r"\sum": add,
    r"\prod": multiply,
    r"\max": np.maximum,
    r"\min": np.minimum,
}
EMPTY_FOLDS = {r"\sum": 0, r"\prod": 1}  # what a fold over nothing comes to
ELEMENTWISE = ("exp", "log", "sqrt", "tanh", "sinh", "cosh", "sin", "cos")
ARRAY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    r"\max": np.maximum,
    r"\min": np.minimum,
    r"\operatorname{diag}": np.diag,
    r"\operatorname{tr}": np.trace,
}
FUNCTIONS = {*("\\" + name for name in ELEMENTWISE), *ARRAY_FUNCTIONS}
CONDITIONS = {"=": operator.eq, r"\ne": operator.ne, "<": operator.lt, ">": operator.gt}
CONDITIONS |= {r"\le": operator.le, r"\ge": operator.ge}
OTHERWISE = r"\text{otherwise}"


class Piece(NamedTuple):
    """A part of a formula, both as it was written and as it is evaluated."""

    tokens: list[str]
    value: Node


class Parser(ABC):
    """Reads one formula."""

    def __init__(self, words: list[str]) -> None:
        self.words, self.place = words, 0
        self.summed: list[str] = []
        self.free: set[str] = set()  # indices that no sum binds

    @abstractmethod
    def named(self) -> "tuple[Node, bool] | None":
        """Like `atom`, if what comes next is a name that has a meaning."""

    @abstractmethod
    def number(self, value: "str | int") -> Any:
        """A number of the kind that this parser computes with."""

    @abstractmethod
    def elementwise(self, name: str, x: Any) -> Any:
        """One of `ELEMENTWISE`, on every entry."""

    @abstractmethod
    def power(self, base: Any, exponent: Any) -> Any:
        """A matrix power for a matrix, and entry by entry otherwise."""

    @abstractmethod
    def derivative(self, top: Piece, variable: Piece) -> Node:
        """A slope, a gradient or a Jacobian."""

    @abstractmethod
    def prime(self, piece: Piece, is_function: bool) -> Node:
        """What the piece means with a prime after it."""

    @abstractmethod
    def everything(self, index: str) -> Node:
        """All the values of an index."""

    @abstractmethod
    def expectation(self, variance: bool) -> Node:
        """An average over equally likely outcomes."""

    def combine(self, function: Callable[..., Any], *parts: Node) -> Node:
        """The node that applies a function to the values of other nodes."""
        return lambda at: function(*(part(at) for part in parts))

    def rereads(self, notation: str) -> bool:
        """Whether to give an ambiguous notation its less usual meaning."""
        return False

    def expression(self) -> Node:
        node = self.term()
        while self.peek() in ("+", "-"):
            operation = add if self.take() == "+" else subtract
            node = self.combine(operation, node, self.term())
        return node

    def term(self, stop: tuple[str, ...] = ()) -> Node:
        if self.accept("-"):
            return self.combine(operator.neg, self.term(stop))
        node = self.factor()
        while self.peek() not in ENDS and self.peek() not in stop:
            sign = self.take() if self.peek() in PRODUCTS else ""
            right = self.factor()
            # Is a / b c the same as a / (b c), and a ⊙ B c as a ⊙ (B c)?
            while (
                sign in ("/", r"\odot")
                and self.peek() not in (*ENDS, *stop, *PRODUCTS)
                and self.rereads(f"{sign} takes in token {self.place}")
            ):
                right = self.product("", right, self.factor())
            node = self.product(sign, node, right)
        return node

    def product(self, sign: str, left: Node, right: Node) -> Node:
        return self.combine(PRODUCTS.get(sign, multiply), left, right)

    def factor(self) -> Node:
        if self.accept("-"):
            return self.combine(operator.neg, self.factor())
        start = self.place
        node, is_function = self.atom()
        while True:
            if self.accept("_"):
                node = self.combine(entry, node, *self.subscripts())
            elif self.accept("^", "{", "("):  # a layer number, not a power
                node = self.combine(entry, node, self.expression())
                self.expect(")", "}")
            elif self.accept("^", r"\top") or self.accept("^", "{", r"\top", "}"):
                node = self.combine(transpose, node)
            elif self.accept("'"):
                primed = Piece(self.words[start : self.place - 1], node)
                node = self.prime(primed, is_function)
            elif is_function and self.peek() not in ENDS:
                node, is_function = self.call(node), False
            elif self.accept("^"):
                node = self.combine(self.power, node, self.script())
            else:
                return node

    def call(self, function: Node) -> Node:
        """f(x, y), log x, or tanh² x. Without brackets, up to the next function."""
        exponent = self.script() if self.accept("^") else None
        if self.peek() in BRACKETS:
            arguments = self.listed(BRACKETS[self.take()])
        elif self.rereads("log a b"):
            arguments = [self.factor()]
        else:
            arguments = [self.term(stop=(*FUNCTIONS, *FOLDS, *PRODUCTS))]
        node = self.combine(lambda f, *x: f(*x), function, *arguments)
        return self.combine(self.power, node, exponent) if exponent else node

    def atom(self) -> tuple[Node, bool]:
        """The next node, and whether it is a function that awaits its arguments."""
        word = self.peek()
        if word in self.summed:
            return self.combine(self.number, self.index(self.take())), False
        if found := self.named():
            return found
        if word in FUNCTIONS and self.peek(1) != "_":
            function = ARRAY_FUNCTIONS.get(self.take())
            return (lambda at: function or partial(self.elementwise, word[1:])), True
        return self.construct(), False

    def construct(self) -> Node:
        word = self.take()
        if word[:1].isdigit():
            return lambda at: self.number(word)
        if word in BRACKETS:
            return self.closed_by(BRACKETS[word])
        if word in FOLDS:
            return self.fold(word)
        if word == "e":
            self.expect("^")
            return self.combine(partial(self.elementwise, "exp"), self.script())
        if word == r"\frac":
            return self.fraction()
        if word == r"\lvert":
            return self.combine(np.abs, self.closed_by(r"\rvert"))
        if word == r"\lVert":
            return self.combine(self.norm, self.closed_by(r"\rVert"))
        if word == r"\mathbf{1}" and self.accept(r"\{"):
            return self.indicator()
        if word in (r"\mathbb{E}", r"\operatorname{Var}"):
            return self.expectation(variance=word != r"\mathbb{E}")
        if word == r"\nabla" and self.accept("_"):
            variable = self.piece(self.script)
            return self.derivative(self.piece(self.operand), variable)
        if word == r"\begin{bmatrix}":
            return self.matrix()
        if word == r"\begin{cases}":
            return self.cases()
        self.place -= 1
        raise self.unknown(word)

    def norm(self, a: Any) -> Any:
        """The Euclidean length of a vector, or of a matrix read as one long vector."""
        return self.elementwise("sqrt", np.sum(np.multiply(a, a)))

    def index(self, name: str) -> Node:
        if name not in self.summed:
            self.free.add(name)
        return lambda at: at[name]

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
                nodes += [self.combine(partial(int, digit)) for digit in self.take()]
            else:
                nodes.append(self.script())
        return nodes

    def fraction(self) -> Node:
        if self.peek(1) not in DIFFERENTIALS:
            return self.combine(divide, self.script(), self.script())
        d = self.peek(1)
        self.expect("{", d)
        order = 2 if self.accept("^", "{", "2", "}") else 1
        top = None if self.peek() == "}" else self.piece(self.expression)
        self.expect("}")
        self.expect("{")
        variables = []
        for _ in range(order):
            self.expect(d)
            variables.append(self.piece(partial(self.term, DIFFERENTIALS)))
        self.expect("}")
        top = top or self.piece(self.operand)
        for variable in reversed(variables):
            top = Piece(top.tokens, self.derivative(top, variable))
        return top.value

    def operand(self) -> Node:
        """What d/dx acts on: the rest of the term, or only its first part."""
        if not self.rereads("d/dx a b"):
            return self.term()
        if self.peek() in BRACKETS:
            return self.factor()
        return self.term(stop=(*PRODUCTS, r"\frac", *FOLDS))

    def fold(self, word: str) -> Node:
        """A sum, product or extreme over one index, of the rest of the term."""
        self.expect("_")
        braced, name = self.accept("{"), self.take()
        if braced and self.accept("="):
            first = self.piece(self.expression)
            self.expect("}")
            self.expect("^")
            members = self.between(name, first)
        elif braced and self.accept(r"\in"):
            members = self.closed_by("}")
        elif braced and self.accept(r"\ne"):
            members = self.combine(
                lambda every, k: set(every) - {int(k)},
                self.everything(name),
                self.closed_by("}"),
            )
        else:
            self.expect(*["}"] * braced)
            members = self.everything(name)
        stop = tuple(PRODUCTS) if self.rereads("sum a · b") else ()
        body = self.summing(name, partial(self.term, stop))
        start = [self.number(EMPTY_FOLDS[word])] if word in EMPTY_FOLDS else []
        return lambda at: reduce(
            FOLDS[word], (body(at | {name: int(k)}) for k in members(at)), *start
        )

    def between(self, index: str, first: Piece) -> Node:
        """The values of an index from `first` to the limit that comes next."""
        return self.combine(
            lambda a, b: range(int(a), int(b) + 1), first.value, self.script()
        )

    def summing(self, name: str, read: Callable[[], Node]) -> Node:
        self.summed.append(name)
        body = read()
        self.summed.pop()
        return body

    def condition(self) -> Node:
        left = self.expression()
        if self.peek() not in CONDITIONS:
            raise self.error("expected a condition, such as i = j")
        return self.combine(CONDITIONS[self.take()], left, self.expression())

    def indicator(self) -> Node:
        truth = self.condition()
        self.expect(r"\}")
        one, zero = self.number(1), self.number(0)
        return self.combine(lambda t: np.where(t, one, zero)[()], truth)

    def cases(self) -> Node:
        """The value in the first row whose condition holds."""
        rows: list[tuple[Node, Node]] = []
        while not rows or self.accept(";"):
            value = self.closed_by(",")
            last = self.accept(OTHERWISE)
            rows.append((value, (lambda at: True) if last else self.condition()))
        self.expect(r"\end{cases}")

        def chosen(at: dict[str, Any]) -> Any:
            for value, holds in rows:
                if holds(at):
                    return value(at)
            raise FormulaError("none of the cases applies")

        return chosen

    def matrix(self) -> Node:
        rows = [self.listed()]
        while self.accept(";"):
            rows.append(self.listed())
        self.expect(r"\end{bmatrix}")
        return lambda at: matrix([[cell(at) for cell in row] for row in rows])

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

    def piece(self, read: Callable[[], Node]) -> Piece:
        start, value = self.place, read()
        return Piece(self.words[start : self.place], value)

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

    def unknown(self, word: str) -> FormulaError:
        return self.error(f"no value was given for {word}" if word else "it ends early")

    def error(self, problem: str) -> FormulaError:
        before = " ".join(self.words[max(self.place - 8, 0) : self.place])
        after = " ".join(self.words[self.place : self.place + 8])
        return FormulaError(
            f"cannot read the formula: {problem}, at: {before} ► {after}"
        )
