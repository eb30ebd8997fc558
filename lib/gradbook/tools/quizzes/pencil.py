"""Run a reference as a person would: count the steps, and keep only a few digits."""

import ast
import copy
import operator
from collections.abc import Callable
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from gradbook.exercises.values import Function

DIGITS = 4  # that a person carries from one step to the next
OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
}
PRODUCTS = {"matmul", "dot", "einsum", "tensordot", "convolve", "correlate"}


class TooLong(Exception):
    """The work is past the budget."""


class Pencil:
    """One step is one sum, product or key of a calculator. Long figures count twice."""

    def __init__(self, source: str, scope: dict[str, Any], budget: float) -> None:
        self.steps, self.budget = 0.0, budget
        self.scope: dict[str, Any] = {**scope, "_step": self._step}
        self.scope["_operator"] = operator
        exec(_compiled(source), self.scope)

    def work(self, name: str, *arguments: Any) -> Any:
        """What the function returns. `steps` then says what that took."""
        self.steps = 0
        return self.scope[name](*map(self._watched, arguments))

    def _watched(self, argument: Any) -> Any:
        if not isinstance(argument, Function):
            return argument
        return eval(_compiled(argument.source, "eval"), self.scope | argument.constants)

    def _step(self, function: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        owner = getattr(function, "__self__", None)
        if isinstance(owner, np.random.Generator | np.random.RandomState):
            raise TooLong  # nobody can draw NumPy's random numbers on paper
        result = function(*given, **named)
        if isinstance(function, FunctionType) and "_step" in function.__globals__:
            return result  # its own steps were counted
        operands = [x for x in (owner, *given) if _is_numeric(x)]
        self.steps += _steps_of(function, operands, result)
        if self.steps > self.budget:
            raise TooLong
        is_float = _is_numeric(result) and np.asarray(result).dtype.kind == "f"
        is_new = not any(result is x for x in operands)
        return shortened(result, DIGITS) if is_float and is_new else result


def shortened(x: Any, digits: int) -> Any:
    """Rounded to so many significant digits."""
    if isinstance(x, float):
        return type(x)(f"{x:.{digits}g}")
    rounded = np.array([float(f"{entry:.{digits}g}") for entry in x.flat])
    rounded = rounded.reshape(x.shape)
    return x if np.array_equal(x, rounded) else rounded  # a view stays a view


def _is_numeric(x: Any) -> bool:
    return isinstance(x, int | float | np.number | np.ndarray)


def _steps_of(function: Callable[..., Any], operands: list[Any], result: Any) -> float:
    name = getattr(function, "__name__", "")
    module = getattr(function, "__module__", None) or ""
    sizes = [np.size(x) for x in operands] or [0]
    if module.startswith("numpy.linalg") and name != "norm":
        return 5 * sizes[0] ** 1.5  # a system of equations, or eigenvalues
    if not _is_numeric(result):
        return 0
    numbers = np.asarray(result, float)
    if module != "_operator" and name not in PRODUCTS:
        known = {0, 1, *(entry for x in operands for entry in np.ravel(x).tolist())}
        is_whole = np.asarray(result).dtype.kind != "f"
        if is_whole or known.issuperset(numbers.ravel().tolist()):
            return 0  # it only counts, picks or moves
    steps = max(numbers.size, *sizes)
    if name in PRODUCTS:  # for an m by n and an n by k matrix, the root is mnk
        steps = 2 * np.sqrt(numbers.size * np.prod(sizes)) - numbers.size
    is_short = all(float(f"{x:.3g}") == float(f"{x:.9g}") for x in numbers.flat)
    return steps * (1 if is_short else 2)


@cache
def _compiled(source: str, mode: str = "exec") -> CodeType:
    tree = _Stepwise().visit(ast.parse(source, mode=mode))
    return compile(ast.fix_missing_locations(tree), "<pencil>", mode)


class _Stepwise(ast.NodeTransformer):
    """Sends each call and each piece of arithmetic through `_step`."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return _step(node.func, node.args, node.keywords)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not (name := OPERATORS.get(type(node.op))):
            return node
        function = ast.parse(f"_operator.{name}", mode="eval").body
        return _step(function, [node.left, node.right], [])

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        old = copy.deepcopy(node.target)
        old.ctx = ast.Load()
        new = self.visit(ast.BinOp(old, node.op, node.value))
        return ast.Assign([node.target], new)


def _step(
    function: ast.expr, given: list[ast.expr], named: list[ast.keyword]
) -> ast.Call:
    return ast.Call(ast.Name("_step", ast.Load()), [function, *given], named)
