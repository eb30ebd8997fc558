"""Call an answer on some inputs and write down what it does, without judging it."""

import io
import json
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, TypeAlias

import numpy as np

from gradbook.exercises.values import decode, encode, encode_result

# "result", or else "error" or "unusable"; and perhaps "changed" and "printed".
Observation: TypeAlias = dict[str, Any]

MAX_TEXT = 600


class Notepad(io.StringIO):
    """Keeps the start of what is printed, however much follows."""

    def write(self, text: str) -> int:
        super().write(text[: max(MAX_TEXT - self.tell(), 0)])
        return len(text)


def observe(
    answer: Callable[..., Any], inputs: list[Any], several: bool, strict: bool = False
) -> list[Observation]:
    """One observation for each list of encoded arguments.

    `strict` makes an older NumPy refuse an array for a number, as NumPy 2.4 does.
    """
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        if strict:
            warnings.filterwarnings("error", "Conversion of an array with ndim > 0")
        return [_observe_call(answer, encoded, several) for encoded in inputs]


def _observe_call(
    answer: Callable[..., Any], encoded: list[Any], several: bool
) -> Observation:
    arguments, seen = decode(encoded), Observation()
    try:
        with redirect_stdout(Notepad()) as notepad:
            result = answer(*arguments)
    except (Exception, SystemExit) as error:
        seen["error"] = f"{type(error).__name__}: {error}"[:MAX_TEXT]
    else:
        try:
            seen["result"] = encode_result(result, several)
        except (TypeError, ValueError, OverflowError) as error:
            ragged = "inhomogeneous" in str(error)
            seen["unusable"] = (
                "pieces of several shapes" if ragged else str(error)[:MAX_TEXT]
            )
    for place, (before, after) in enumerate(zip(encoded, arguments, strict=True)):
        if json.dumps(before) != json.dumps(encode(after), default=repr):
            seen["changed"] = place
    if notepad.getvalue():
        seen["printed"] = notepad.getvalue()
    return seen
