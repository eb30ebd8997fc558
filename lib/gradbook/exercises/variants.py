"""A wrong answer that is made from the reference's source."""

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable, Iterator
from functools import cached_property
from symtable import SymbolTable, symtable
from typing import Any

import numpy as np

import gradbook as gb
from gradbook.exercises.changes import Changes, apply, without_commentary

IMPORTED = {"np": np, "gb": gb}  # as in a student's notebook


class Variant:
    """The reference with some changes. To keep imports quick, they wait until used."""

    def __init__(
        self, reference: Callable[..., Any], changes: Changes, mistake: str = ""
    ) -> None:
        self.reference, self.changes, self.__name__ = reference, changes, mistake
        role = f"mistake {mistake}" if mistake else "starter"
        self.label = f"{reference.__name__}, {role}"

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @cached_property
    def body(self) -> str:
        """The changed code. A ValueError says what is wrong with the changes."""
        original = without_commentary(body_of(self.reference))
        try:
            body = apply(self.changes, original)
            self._check(body, original)
        except ValueError as error:
            raise ValueError(f"{self.label}: {error}") from None
        return body

    @cached_property
    def _function(self) -> Callable[..., Any]:
        names: dict[str, Any] = dict(IMPORTED)
        exec(self._definition(self.body), names)
        return names[self.reference.__name__]

    def _check(self, body: str, original: str) -> None:
        new, old = self._definition(body), self._definition(original)
        try:
            compile(new, self.label, "exec")
        except SyntaxError as error:
            raise ValueError(
                f"the result is not valid Python ({error.msg}):\n\n{new}"
            ) from None
        used = _global_names(symtable(new, self.label, "exec"))
        if unknown := set(used) - {*IMPORTED, *vars(builtins), self.reference.__name__}:
            raise ValueError(
                f"the result uses the unknown name {min(unknown)}. It must stand "
                f"alone, with np, gb and what it defines:\n\n{new}"
            )
        if ast.dump(ast.parse(new)) == ast.dump(ast.parse(old)):
            raise ValueError("the change changes nothing")

    def _definition(self, body: str) -> str:
        parameters = ", ".join(inspect.signature(self.reference).parameters)
        head = f"def {self.reference.__name__}({parameters}):\n"
        return head + textwrap.indent(body, "    ")


def body_of(function: Callable[..., Any]) -> str:
    """The source that follows the `def` and its docstring, moved to the margin."""
    if isinstance(function, Variant):
        return function.body
    text = textwrap.dedent(inspect.getsource(function))
    definition: Any = ast.parse(text).body[0]
    first, lines = definition.body[0], text.splitlines()
    start = first.end_lineno if ast.get_docstring(definition) else first.lineno - 1
    while lines[start - 1].lstrip().startswith("#"):
        start -= 1
    # Not `dedent`, which one comment in the first column would defeat.
    margin = lines[first.lineno - 1].encode()[: first.col_offset].decode()
    return "\n".join(line.removeprefix(margin) for line in lines[start:])


def _global_names(scope: SymbolTable) -> Iterator[str]:
    yield from (name.get_name() for name in scope.get_symbols() if name.is_global())
    for inner in scope.get_children():
        yield from _global_names(inner)
