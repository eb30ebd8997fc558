"""Refuse a malformed exercise, in words that say how to mend it."""

import inspect
import json
import math
import re
from collections.abc import Callable, Mapping
from numbers import Real
from types import ModuleType
from typing import TYPE_CHECKING, Any

from gradbook.exercises.bounds import MEASURES, SIDES, Bound
from gradbook.exercises.permissions import is_own
from gradbook.exercises.variants import free_names

if TYPE_CHECKING:
    from gradbook.exercises.definition import Exercise

RESERVED = ("np", "gb", "check", "driver", "finale", "load_images")
MAX_SECONDS = 300
# What Python makes of TeX in a string that lacks its r. A tab may also indent a line,
# and a new line is suspect only where the rest of a command such as \nabla follows.
ESCAPED = re.compile(
    r"[\x00-\x08\x0b-\x1f]|(?<![\n\t])\t|\n(?=(abla|eq|otin)(?![a-z])|u[$_^])"
)


def check_arguments(
    reference: Any, options: dict[str, Any], part: type, lendable: Mapping[str, Any]
) -> None:
    """The arguments of `exercise`, whose results are of the type `part`."""
    if not (inspect.isfunction(reference) or inspect.isclass(reference)):
        raise ValueError("@exercise(...) must stand directly above a def or a class")
    if inspect.iscoroutinefunction(reference):
        raise ValueError(f"{reference.__name__}: an answer cannot be async")
    for names, wanted, holds in _rules(part, lendable):
        for name in names.split():
            if not holds(options[name]):
                raise ValueError(
                    f"{reference.__name__}: {name} must be {wanted}, "
                    f"not {options[name]!r:.60}"
                )
    if fault := _conflict(reference, options):
        raise ValueError(f"{reference.__name__}: {fault}")
    for name in ("title", "statement", "explanation"):
        check_text(options[name], f"{reference.__name__}: its {name}")
    for number, hint in enumerate(options["hints"], start=1):
        check_text(hint, f"{reference.__name__}: hint {number}")


def check_text(text: str, subject: str) -> None:
    """Refuse Markdown in which Python has taken a backslash of TeX for its own."""
    if found := ESCAPED.search(text):
        near = text[found.start() : found.start() + 12]
        raise ValueError(
            f"{subject} has a control character, at {near!r}. Put an r before the "
            'string, as in r"$\\theta$", so that its backslashes are kept.'
        )


def check_code(exercise: "Exercise") -> None:
    """The reference and the driver must run wherever a student's answer does."""
    around = set(exercise.scope())
    known = around | {exercise.name}
    if unknown := free_names(exercise.source()) - known:
        raise ValueError(
            f"{exercise.name}: it uses the unknown name {min(unknown)}. A reference "
            "must stand alone, with np, the permitted gb functions, its `builds_on` "
            "and `support`, and any helpers and imports inside it."
        )
    around = around - {"gb"} | {"driver"}
    if exercise.use and (unknown := free_names(exercise.driver()) - around):
        raise ValueError(
            f"{exercise.name}: its driver uses the unknown name {min(unknown)}. It "
            "must stand alone, with its arguments, np, `builds_on` and `support`."
        )
    for function, lesson in exercise.mistakes:
        if not (isinstance(lesson, str) and hasattr(function, "__name__")):
            raise ValueError(f"{exercise.name}: a mistake needs a lesson, and code")
        check_text(lesson, f"{exercise.name}, mistake {function.__name__}: its lesson")
        if unknown := free_names(exercise.source(function)) - known:
            raise ValueError(
                f"{exercise.name}, mistake {function.__name__}: it uses the unknown "
                f"name {min(unknown)}. It must stand alone, as the reference does."
            )


def _rules(
    part: type, lendable: Mapping[str, Any]
) -> list[tuple[str, str, Callable[[Any], bool]]]:
    return [
        ("title statement chapter explanation", "text", _is_text),
        ("hints given", "a list of strings", _list_of(_is_text)),
        ("inputs extreme", "a function (rng, size)", _function_of(2)),
        (
            "edges",
            "a list of tuples of arguments, or a function (rng) that returns one",
            lambda x: (
                x is not None
                and (_function_of(1)(x) or _list_of(lambda c: isinstance(c, tuple))(x))
            ),
        ),
        (
            "kind",
            '"implement", "derive" or "debug"',
            lambda x: x in ("implement", "derive", "debug"),
        ),
        (
            "points",
            "a number from 0 up, or a dict of positive numbers by output",
            lambda x: _is_amount(x) or _dict_of(lambda p: _is_amount(p) and p > 0)(x),
        ),
        (
            "permits",
            f"a list with only gb.{', gb.'.join(lendable)}",
            _list_of(lambda f: any(f is lent for lent in lendable.values())),
        ),
        ("rtol", "a number from 0 up", _is_amount),
        ("atol", "a number from 0 up", lambda x: x is None or _is_amount(x)),
        (
            "use",
            "a function (answer, *inputs), written with def",
            lambda x: (
                x is None
                or (inspect.isfunction(x) and x.__name__.isidentifier() and _takes(x))
            ),
        ),
        (
            "builds_on",
            "a list of earlier exercises, by their variables",
            _list_of(lambda x: isinstance(x, part)),
        ),
        (
            "bounds",
            "at_least(limit) or at_most(limit), or a dict of those by output; a "
            f"measure is {' or '.join(map(repr, MEASURES))}",
            lambda x: x is None or _is_bound(x) or _dict_of(_is_bound)(x),
        ),
        (
            "seconds",
            f"a number from 1 to {MAX_SECONDS}",
            lambda x: x is None or (_is_amount(x) and 1 <= x <= MAX_SECONDS),
        ),
        (
            "repeats",
            "a whole number from 1 to 20",
            lambda x: type(x) is int and 1 <= x <= 20,
        ),
        (
            "support",
            "a list of modules that have an __all__, each a file of your own",
            _list_of(
                lambda m: (
                    isinstance(m, ModuleType)
                    and (is_own(m.__name__) or m.__name__.startswith("gradbook."))
                    and all(name in vars(m) for name in vars(m).get("__all__", [""]))
                )
            ),
        ),
        (
            "judge",
            "a function (sheet, seen) in a module of gradbook",
            lambda f: (
                f is None
                or (_function_of(2)(f) and f.__module__.startswith("gradbook"))
            ),
        ),
        ("task", "plain JSON data", _is_json),
    ]


def _conflict(reference: Any, options: dict[str, Any]) -> str:
    name, use, bounds = reference.__name__, options["use"], options["bounds"]
    bounds = [bounds] if isinstance(bounds, Bound) else [*(bounds or {}).values()]
    measures = [bound for bound in bounds if bound.measure]
    if not name.isidentifier() or name in RESERVED:
        return f"give it another name than {', '.join(RESERVED)} or a lambda's"
    if name in (part.name for part in options["builds_on"]):
        return "it builds on an exercise of its own name; rename one"
    if inspect.isclass(reference) and not use:
        return "a class needs use=driver, a function (answer, *inputs) that tries it"
    if odd := [n for n in options["given"] if n not in vars(reference)]:
        return f"given lists members of a class, and it has no {odd[0]}"
    parameters = [*inspect.signature(use or reference).parameters.values()][bool(use) :]
    if any(p.kind > p.POSITIONAL_OR_KEYWORD for p in parameters):
        return "inputs are passed by position: name each one, with no * or **"
    if parameters and not options["inputs"]:
        return "it has arguments, so it needs inputs=lambda rng, size: (...)"
    for side, _, measure in measures:
        if side != SIDES[measure]:
            return (
                f"{measure} {side} a limit would reward bad answers: "
                f"use {SIDES[measure].replace(' ', '_')}"
            )
    if measures and not options["seconds"]:
        return "a training task needs seconds=, the time that it is allowed"
    if measures and (measures[1:] or options["edges"] or options["extreme"]):
        return "a training task has one measure, and no edges or extreme inputs"
    return ""


def _is_text(x: Any) -> bool:
    return isinstance(x, str)


def _is_amount(x: Any) -> bool:
    return type(x) is not bool and isinstance(x, Real) and 0 <= float(x) < math.inf


def _is_bound(x: Any) -> bool:
    return (
        isinstance(x, Bound)
        and x.measure in ("", *MEASURES)
        and (callable(x.limit) or isinstance(x.limit, Real))
    )


def _is_json(x: Any) -> bool:
    try:
        json.dumps(x)
    except (TypeError, ValueError):
        return False
    return True


def _list_of(holds: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda x: isinstance(x, list | tuple) and all(map(holds, x))


def _dict_of(holds: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda x: (
        isinstance(x, Mapping)
        and bool(x)
        and all(_is_text(key) and holds(value) for key, value in x.items())
    )


def _function_of(count: int) -> Callable[[Any], bool]:
    def holds(function: Any) -> bool:
        try:
            inspect.signature(function).bind(*range(count))
        except (TypeError, ValueError):
            return function is None
        return True

    return holds


def _takes(function: Any) -> bool:
    return bool(inspect.signature(function).parameters)
