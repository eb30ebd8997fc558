"""The self-check, as the package runs it and as an assignment notebook carries it."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

from gradbook.exercises.judging import WRONG, Sheet, Verdict, judge, refusal
from gradbook.exercises.observing import observe
from gradbook.exercises.permissions import forbidden_calls
from gradbook.exercises.timer import OutOfTime, time_limit
from gradbook.notebook import show

CHECK_SECONDS = 0.8


def check_against(
    answer: Callable[..., Any],
    names: Collection[str],
    sheet_for: Callable[[str], Sheet],
) -> Verdict:
    """Show and return the verdict on an answer to the exercise of its name."""
    if not callable(answer):
        raise TypeError(
            "check needs the function itself, as in check(f), not check(f(x))"
        )
    name = getattr(answer, "__name__", "this function")
    if name in names:
        verdict = try_answer(answer, sheet_for(name))
    else:
        guesses = [f" Did you mean {n}?" for n in get_close_matches(name, names, 1)]
        message = (
            "No exercise has this name: keep the name of the `def` that you were given."
        )
        verdict = Verdict(name, WRONG, "".join([message, *guesses]))
    show(repr(verdict), verdict.html())
    return verdict


def try_answer(answer: Callable[..., Any], sheet: Sheet) -> Verdict:
    """Judge an answer in this process."""
    home = str(getattr(answer, "__module__", None))
    home = "__main__" if home.startswith("gradbook") else home
    if calls := forbidden_calls(answer, sheet["lent"], home):
        return refusal(sheet, calls)
    try:
        with time_limit(CHECK_SECONDS):
            seen = observe(answer, sheet["inputs"], sheet["several"], strict=True)
    except OutOfTime:
        message = (
            "It was still running on small inputs when time ran out. An endless loop?"
        )
        return Verdict(sheet["name"], WRONG, message)
    return judge(sheet, seen)
