"""Call an answer on some inputs and write down what it does, without judging it."""

import io
import linecache
import traceback
import warnings
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from copy import deepcopy
from functools import partial
from types import FunctionType, GeneratorType
from typing import Any, TypeAlias

import numpy as np

from gradbook.exercises.permissions import is_own
from gradbook.exercises.values import (
    Form,
    Function,
    decode,
    encode_result,
    items_of,
    named_parts,
)

# "result"; or else "error" (with its "line") or "unusable", and as "partial" the named
# outputs that it did give. Perhaps also "changed", "shared" and "printed".
Observation: TypeAlias = dict[str, Any]

MAX_TEXT = 600
REWRITTEN = "<statement"  # starts the file name of code whose lines are renumbered


class Notepad(io.StringIO):
    """Keeps the start of what is printed, however much follows."""

    def write(self, text: str) -> int:
        super().write(text[: max(MAX_TEXT - self.tell(), 0)])
        return len(text)


def observe(
    answer: Callable[..., Any], inputs: list[Any], form: Form, strict: bool = False
) -> list[Observation]:
    """One observation for each list of encoded arguments.

    `strict` makes an older NumPy refuse an array for a number, as NumPy 2.4 does.
    An exception's line is quoted if `linecache` has it, as it has a notebook's cells.
    """
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        if strict:
            warnings.filterwarnings("error", "Conversion of an array with ndim > 0")
        return [_observe_call(answer, encoded, form) for encoded in inputs]


def gather(outputs: Iterable[tuple[str, Any]], into: dict[str, Any]) -> dict[str, Any]:
    """What a driver yields, copied at once, since later steps may change it."""
    for name, value in outputs:
        into[name] = deepcopy(value)
    return into


def _observe_call(
    answer: Callable[..., Any], encoded: list[Any], form: Form
) -> Observation:
    arguments, seen = decode(encoded), Observation()
    before, yielded = [*map(_snapshot, arguments)], dict[str, Any]()
    lasting = _lasting(answer)
    try:
        with redirect_stdout(Notepad()) as notepad:
            result = answer(*arguments)
            if isinstance(result, GeneratorType) and isinstance(form, dict):
                result = gather(result, yielded)
    except (Exception, SystemExit) as error:
        seen["error"] = f"{type(error).__name__}: {error}"[:MAX_TEXT]
        if line := _line_of(error):
            seen["line"] = line[:MAX_TEXT]
        if yielded and (parts := _noted(yielded, form).get("result")):
            seen["partial"] = parts
    else:
        seen |= _noted(result, form)
    for place, argument in enumerate(arguments):
        if before[place] != _snapshot(argument):
            seen["changed"] = place
    for name, state in _lasting(answer).items():
        if state != lasting.get(name):
            seen["shared"] = name
    if notepad.getvalue():
        seen["printed"] = notepad.getvalue()
    return seen


def _lasting(answer: Any) -> dict[str, Any]:
    """Snapshots of the containers that are made once, where the answer is defined."""
    if isinstance(answer, partial) and answer.args:  # a driver's
        answer = answer.args[0]
    found, functions = {}, [answer]
    for owner in answer.__mro__ if isinstance(answer, type) else ():
        for name, item in vars(owner).items():
            if not name.startswith("__"):
                found[f"`{owner.__name__}.{name}`, which all its objects share"] = item
            functions.append(item)
    for function in functions:
        if isinstance(function, FunctionType):
            names = function.__code__.co_varnames[: function.__code__.co_argcount]
            for k, item in enumerate((function.__defaults__ or ())[::-1], 1):
                found[f"the default of `{names[-k]}`, which all calls share"] = item
    return {
        name: _snapshot([*item] if isinstance(item, set) else item, depth=3)
        for name, item in found.items()
        if isinstance(item, (list, dict, set, np.ndarray))
    }


def _noted(result: Any, form: Form) -> Observation:
    """One unusable output does not spoil the others."""
    if not isinstance(form, dict):
        return _usable(lambda: encode_result(result, form))
    if "unusable" in (items := _usable(lambda: [*items_of(result, form)])):
        return items
    parts, faults = [], []
    for name, item, inner in items["result"]:
        noted = _usable(named_parts, item, inner, name)
        parts += noted.get("result", [])
        faults += (
            [f"a `{name}` that is {noted['unusable']}"] if "unusable" in noted else []
        )
    return {"unusable": faults[0], "partial": parts} if faults else {"result": parts}


def _usable(encoder: Callable[..., Any], *arguments: Any) -> Observation:
    try:
        return {"result": encoder(*arguments)}
    except Exception as error:  # converting a result can run the student's code
        ragged = "inhomogeneous" in str(error)
        fault = "pieces of several shapes" if ragged else str(error)[:MAX_TEXT]
        return {"unusable": fault}


def _line_of(error: BaseException) -> str:
    """The last line of the student's own that was running."""
    for frame, number in [*traceback.walk_tb(error.__traceback__)][::-1]:
        if is_own(frame.f_globals.get("__name__")):
            file, function = frame.f_code.co_filename, frame.f_code.co_name
            where = "this line" if file.startswith(REWRITTEN) else f"line {number}"
            text = linecache.getline(file, number).strip()
            return f"It stopped in {function}, at {where}" + f":\n  {text}" * bool(text)
    return ""


def _snapshot(value: Any, depth: int = 20) -> Any:
    """Equal before and after a call, unless the call changed the value."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    value = value.constants if isinstance(value, Function) else value
    value = [*value.items()] if isinstance(value, dict) else value
    if isinstance(value, (list, tuple)) and depth:
        return [_snapshot(item, depth - 1) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return repr(value) if isinstance(value, (int, float, str)) else id(value)
