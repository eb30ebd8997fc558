"""Rewrite code so that NumPy's default integers have 64 bits, as a student's do.

In WebAssembly they have 32, and overflow in silence. This is bundled.
"""

import ast
import builtins
from typing import Any

import numpy as np


class Widener(ast.NodeTransformer):
    """Turns `f(x)` into `__wide__(__widening__(f)(x))`."""

    def visit_Call(self, call: ast.Call) -> ast.Call:
        self.generic_visit(call)
        call.func = ast.Call(ast.Name("__widening__", ast.Load()), [call.func], [])
        return ast.Call(ast.Name("__wide__", ast.Load()), [call], [])


def widened(text: str) -> ast.Module:
    vars(builtins).update(__wide__=_wide, __widening__=_widening)
    return ast.fix_missing_locations(Widener().visit(ast.parse(text)))


def _wide(value: Any) -> Any:
    if type(value) is tuple and any(map(_is_narrow, value)):  # as from np.nonzero
        return tuple(map(_wide, value))
    return value.astype(np.int64) if _is_narrow(value) else value


def _is_narrow(value: Any) -> bool:
    return isinstance(value, (np.ndarray, np.generic)) and value.dtype == np.int32


def _widening(function: Any) -> Any:
    """One of NumPy's, made to compute in 64 bits when it is given Python's integers."""
    owner = getattr(function, "__self__", function)
    is_ufunc = isinstance(owner, np.ufunc)
    is_plain = isinstance(function, type(np.prod))
    homes = [getattr(function, "__module__", None), type(owner).__module__]
    if not any(str(home).split(".")[0] == "numpy" for home in homes):
        return function

    def call(*arguments: Any, **options: Any) -> Any:
        items = [*map(_wide_type, arguments)]
        if (is_plain and _are_whole(items[:1])) or (is_ufunc and _are_whole(items)):
            items[0] = _wide(np.asarray(items[0]))[()]
        return function(*items, **{k: _wide_type(v) for k, v in options.items()})

    return call


def _wide_type(item: Any) -> Any:
    return np.int64 if item is int or (type(item) is str and item == "int") else item


def _are_whole(items: Any) -> bool:
    if type(items) in (list, tuple, range):
        return len(items) > 0 and all(map(_are_whole, items))
    return type(items) is int
