"""Exercises that say what went wrong: `check` to try one, `exercise` to write one."""

import sys
from collections.abc import Callable
from typing import Any

from gradbook.exercises import catalogue, draw
from gradbook.exercises.assembly import project
from gradbook.exercises.bounds import at_least, at_most
from gradbook.exercises.definition import exercise
from gradbook.exercises.derivations.authoring import derivation
from gradbook.exercises.judging import Verdict
from gradbook.exercises.self_check import check_against
from gradbook.exercises.sheets import public_sheet
from gradbook.exercises.training import image_task
from gradbook.exercises.values import Function

__all__ = [
    "Function",
    "at_least",
    "at_most",
    "check",
    "derivation",
    "draw",
    "exercise",
    "image_task",
    "project",
]


def check(function: Callable[..., Any]) -> Verdict:
    """Try an answer to the exercise of the same name, and show what was found.

    A wrong answer raises nothing. The result is true if the answer is right.
    """
    known = catalogue.built_in()
    return check_against(
        function,
        known,
        lambda name: public_sheet(known[name]),
        sys._getframe(1).f_globals,
        lambda name: known[name].source(),
    )
