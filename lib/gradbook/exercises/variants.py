"""A wrong answer that is made from the reference's source."""

import ast
import builtins
from collections.abc import Callable, Iterator
from functools import cached_property
from symtable import SymbolTable, symtable
from typing import Any

import numpy as np

import gradbook as gb
from gradbook.exercises import source
from gradbook.exercises.changes import Changes, apply, without_commentary

IMPORTED = {"np": np, "gb": gb}  # as in a student's notebook


class Variant:
    """The reference with some changes. To keep imports quick, they wait until used.

    `scope` gives the variables that it may use besides np and gb.
    """

    def __init__(
        self,
        reference: Callable[..., Any],
        changes: Changes,
        mistake: str = "",
        scope: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        self.reference, self.changes, self.__name__ = reference, changes, mistake
        role = f"mistake {mistake}" if mistake else "starter"
        self.label, self.scope = f"{reference.__name__}, {role}", scope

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
        names: dict[str, Any] = IMPORTED | self.scope()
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
        known = {*IMPORTED, *self.scope(), self.reference.__name__}
        if unknown := free_names(new) - known:
            raise ValueError(
                f"the result uses the unknown name {min(unknown)}. It must stand "
                f"alone, with np, gb and what it defines:\n\n{new}"
            )
        if ast.dump(ast.parse(new)) == ast.dump(ast.parse(old)):
            raise ValueError("the change changes nothing")

    def _definition(self, body: str) -> str:
        return source.joined(source.head_of(self.reference, doc=False), body)


def body_of(answer: Callable[..., Any]) -> str:
    """The source that follows the head and its docstring, moved to the margin."""
    return answer.body if isinstance(answer, Variant) else source.body_of(answer)


def free_names(code: str) -> set[str]:
    """The names that code must find around it, other than Python's own."""
    return set(_global_names(symtable(code, "<code>", "exec"))) - set(vars(builtins))


def _global_names(scope: SymbolTable) -> Iterator[str]:
    yield from (name.get_name() for name in scope.get_symbols() if name.is_global())
    for inner in scope.get_children():
        yield from _global_names(inner)
