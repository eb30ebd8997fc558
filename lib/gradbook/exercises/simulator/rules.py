"""What a compiler would see in a kernel before it ran, found from its bytecode.

Threads could pass values round through any Python object that they can all reach. So,
as in Numba, whatever a kernel takes from outside must be a constant.
"""

import dis
import gc
import inspect
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from gradbook.exercises.simulator.faults import MissingYield, NotOnADevice, at_line

PACKAGES = {"builtins", "functools", "itertools", "math", "numpy", "operator"}
CONSTANTS = (int, float, str, range, type(None), np.generic, np.dtype)
BACK_DOORS = {"eval", "exec", "getattr", "globals", "setattr", "vars", "__import__"}
ADVICE = (
    "From outside, a kernel may use only numbers, functions, `math` and `np`. Arrays "
    "come as arguments, and threads share values through `cuda.shared.array`."
)


class Rules:
    """Checks a function, and each helper that it can reach."""

    def __init__(self, cuda: object) -> None:
        self.cuda = cuda
        self.waits: dict[FunctionType, bool] = {}  # whether it has a barrier

    def is_constant(self, value: Any) -> bool:
        if value is self.cuda or isinstance(value, CONSTANTS):
            return True
        if isinstance(value, tuple):
            return all(map(self.is_constant, value))
        if isinstance(value, ModuleType):
            return _is_permitted(value.__name__)
        if isinstance(value, np.ufunc):
            return True
        if callable(value) and _is_permitted(getattr(value, "__module__", None)):
            return True
        if isinstance(value, FunctionType) and value not in self.waits:
            self.check(value)
        return isinstance(value, FunctionType)

    def check(self, function: FunctionType) -> None:
        self.waits[function], top = False, function.__code__
        kept = {**(function.__kwdefaults__ or {}), **vars(function)}.values()
        for value in [*(function.__defaults__ or ()), *kept]:
            if not self.is_constant(value):
                what = f"has a `{type(value).__name__}` as a default or an attribute"
                _refuse(
                    top, top.co_firstlineno, f"{what}, which all threads would share"
                )
        codes = list(_with_nested(top))
        waiting = {name for code in codes for name in self._outside(function, code)}
        for code in [*codes[1:], top]:
            used = {"syncthreads", *waiting} & {name for _, name, _ in _steps(code)}
            if used and code.co_flags & inspect.CO_GENERATOR:
                waiting.add(code.co_name)
        for code in codes:
            _check_calls(code, waiting)
        self.waits[function] = top.co_name in waiting

    def _outside(self, function: FunctionType, code: CodeType) -> Iterator[str]:
        """Check what the code takes from outside. Yield the helpers with barriers."""
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))  # noqa: B905
        for op, name, line in _steps(code):
            free = op.endswith("_DEREF") and name in cells and name in code.co_freevars
            values = []
            if op == "STORE_ATTR":
                _refuse(code, line, f"sets the attribute `{name}`")
            elif op == "STORE_GLOBAL" or (free and op == "STORE_DEREF"):
                _refuse(code, line, f"changes `{name}`, which is not its own")
            elif op == "IMPORT_NAME" and not _is_permitted(name):
                _refuse(code, line, f"imports `{name}`")
            elif op in ("LOAD_ATTR", "LOAD_METHOD") and name.startswith("_"):
                _refuse(code, line, f"uses `{name}`, which is private")
            elif op == "LOAD_GLOBAL" and name in function.__globals__:
                values = [function.__globals__[name]]
            elif op == "LOAD_GLOBAL" and name in BACK_DOORS:
                _refuse(code, line, f"uses `{name}`")
            elif free:
                values = gc.get_referents(cells[name])
            for value in values:
                if not self.is_constant(value):
                    kind = type(value).__name__
                    _refuse(code, line, f"uses the {kind} `{name}` from outside")
                if isinstance(value, FunctionType) and self.waits.get(value):
                    yield name


def _check_calls(code: CodeType, waiting: set[str]) -> None:
    """Without `yield from`, Python would not run such a helper, and would not say."""
    steps = _steps(code)
    fine = {line for op, _, line in steps if "YIELD" in op}
    if not code.co_flags & inspect.CO_GENERATOR:  # `return helper()` hands it on
        fine |= {
            line
            for k, (op, _, line) in enumerate(steps[:-1])
            if op.startswith("CALL") and steps[k + 1][0] == "RETURN_VALUE"
        }
    for op, name, line in steps:
        is_variable = op.startswith(("LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF"))
        # From Python 3.13, LOAD_FAST also hands a cell to a nested function.
        is_cell = "FAST" in op and name in code.co_cellvars + code.co_freevars
        if is_variable and not is_cell and name in waiting and line not in fine:
            raise MissingYield(
                f"At {at_line(code, line)}, `{name}` has barriers in it, so it must be "
                f"called as `yield from {name}(...)`. Otherwise it does not run at all."
            )


def _refuse(code: CodeType, line: int, what: str) -> NoReturn:
    raise NotOnADevice(f"At {at_line(code, line)}, the kernel {what}. {ADVICE}")


def _is_permitted(module: Any) -> bool:
    return str(module).split(".")[0].lstrip("_") in PACKAGES


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _with_nested(inner)


def _steps(code: CodeType) -> list[tuple[str, str, int]]:
    """Each instruction, with the name that it uses and its line."""
    return _disassembled(id(code), code)  # equal code may be on different lines


@lru_cache(maxsize=64)
def _disassembled(_: int, code: CodeType) -> list[tuple[str, str, int]]:
    starts, line, steps = dict(dis.findlinestarts(code)), code.co_firstlineno, []
    for step in dis.get_instructions(code):
        line = starts.get(step.offset) or line
        named = isinstance(step.argval, str) and "CONST" not in step.opname
        steps.append((step.opname, step.argval if named else "", line))
    return steps
