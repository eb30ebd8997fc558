"""The self-check, as the package runs it and as an assignment notebook carries it."""

import os
import re
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from types import FunctionType
from typing import Any

from gradbook.exercises.carrying import defined, driven, provided
from gradbook.exercises.comparing import Sheet, holds_back
from gradbook.exercises.judging import (
    AS_GIVEN,
    BLANK,
    NOT_ATTEMPTED,
    UNDECIDED,
    WRONG,
    Verdict,
    judge,
    refusal,
)
from gradbook.exercises.observing import Observation, observe
from gradbook.exercises.permissions import forbidden_calls, own_code, permitted_by
from gradbook.exercises.timer import IS_TIMED, OutOfTime, time_limit

CHECK_SECONDS = 0.8
NEAR = 3  # times a time limit, within which the machine's speed could decide
PROVISO = "so long as it relies only on what their statements say"


def check_against(
    answer: Callable[..., Any],
    names: Collection[str],
    sheet_for: Callable[[str], Sheet],
    variables: Mapping[str, Any] | None = None,
    reference_for: Callable[[str], str] | None = None,
) -> Verdict:
    """Show and return the verdict on an answer to the exercise of its name.

    Args:
        variables: The student's, among which are their earlier parts.
        reference_for: Gives an earlier part's source, where that is public.
    """
    if not callable(answer):
        raise TypeError(
            "check needs the function itself, as in check(f), not check(f(x))"
        )
    scopes: list[Any] = [variables or {}, *(f.__globals__ for f in own_code(answer))]
    variables = ChainMap(*scopes)
    name = getattr(answer, "__name__", "this function")
    called = [each for each in names if variables.get(each) is answer]
    if called and name not in called:  # a lambda, an alias or a decorated function
        name = called[0]
    if name in names:
        verdict = try_part(answer, name, sheet_for, variables, reference_for)
    else:
        guesses = [f" Did you mean {n}?" for n in get_close_matches(name, names, 1)]
        message = (
            "No exercise has this name: keep the name of the `def` that you were given."
        )
        verdict = Verdict(name, WRONG, "".join([message, *guesses]))
    verdict.show()
    return verdict


def try_answer(
    answer: Callable[..., Any], sheet: Sheet, variables: Mapping[str, Any] | None = None
) -> Verdict:
    """Judge an answer in this process. `variables` has the parts that a driver uses."""
    if calls := forbidden_calls(answer, permitted_by(sheet)):
        return refusal(sheet, calls)
    observed = driven(answer, sheet, variables or {})
    if holds_back(sheet):
        return _try_training(observed, sheet)
    if seen := _in_time(observed, sheet, sheet.get("seconds", CHECK_SECONDS)):
        return judge(sheet, seen)
    message = "It was still running on small inputs when time ran out. An endless loop?"
    return Verdict(sheet["name"], WRONG, message)


def try_part(
    answer: Callable[..., Any],
    name: str,
    sheet_for: Callable[[str], Sheet],
    variables: Mapping[str, Any],
    reference_for: Callable[[str], str] | None = None,
) -> Verdict:
    """Judge an answer, without blaming it for the earlier parts that it builds on."""
    sheet = sheet_for(name)
    verdict = try_answer(answer, sheet, variables)
    if verdict or verdict.message == AS_GIVEN:
        return verdict
    if not (used := _earlier_parts_used(answer, sheet)):
        return verdict
    calls = set(forbidden_calls(answer, permitted := permitted_by(sheet)))
    if calls.difference(*(forbidden_calls(variables.get(p), permitted) for p in used)):
        return verdict  # no earlier part makes that call
    if reference_for:
        import gradbook

        source = "\n".join(map(reference_for, sheet["builds_on"]))
        scope = defined(source, {"gb": gradbook, **provided(sheet)})
        references = {part: scope[part] for part in sheet["builds_on"]}
        with _in_place(references, answer):
            second = try_answer(answer, sheet, references)
        if not _inherits(answer, used):  # a base class cannot be swapped afterwards
            return with_references(verdict, second, used)
    stopped = verdict.status == NOT_ATTEMPTED  # at a `raise`, in this part or another
    if _has_blank(answer) and (stopped or not isinstance(answer, type)):
        details = verdict.details if isinstance(answer, type) else ""  # which method
        return Verdict(name, NOT_ATTEMPTED, BLANK, details)
    below = {*used, *(p for u in used for p in sheet_for(u).get("builds_on", []))}
    needed = {p: variables.get(p) for p in sheet["builds_on"] if p in below}
    faulty: list[str] = []
    for part, own in needed.items():
        if not _has_blank(own) and {*faulty} & {*sheet_for(part).get("builds_on", [])}:
            continue  # it may fail only through the one before it
        if not (callable(own) and try_answer(own, sheet_for(part), variables)):
            faulty.append(part)
    if faulty:
        blank = all(_has_blank(needed[part]) for part in faulty)
        return _waiting_for(faulty, "written" if blank else "right", verdict)
    if verdict.status != NOT_ATTEMPTED:
        verdict.details += (
            f"\nThe parts that it uses ({', '.join(used)}) pass their own checks. If "
            "the fault is in one of them all the same, that will not cost this part, "
            f"{PROVISO}."
        )
    return verdict


def with_references(own: Verdict, second: Verdict, parts: list[str]) -> Verdict:
    """The verdict that counts, of those with the student's earlier parts and ours."""
    if second.credit < own.credit or (own.status, own.message) == (
        second.status,
        second.message,
    ):
        return own
    second.message += (
        f"\nThat is with the right {', '.join(f'`{part}`' for part in parts)} in place "
        "of yours, so that a fault in an earlier part does not cost this one."
    )
    if not second:
        second.message += " It may rely only on what the statements say of those."
    return second


def _in_time(
    observed: Callable[..., Any], sheet: Sheet, seconds: float
) -> list[Observation] | None:
    try:
        with time_limit(seconds):
            return observe(observed, sheet["inputs"], sheet["several"], strict=True)
    except OutOfTime:
        return None


def _try_training(observed: Callable[..., Any], sheet: Sheet) -> Verdict:
    name, seconds = sheet["name"], sheet["seconds"]
    # The timer also counts NumPy's other threads, of which the grader has none.
    for threads in (1, os.cpu_count() or 1):
        wall, processor = time.monotonic(), time.process_time()
        seen = _in_time(observed, sheet, threads * NEAR * seconds)
        took = min(time.monotonic() - wall, time.process_time() - processor)
        if seen or took > (NEAR - 1) * seconds:
            break
    slow = (
        f"It took {'over ' * (not seen)}{took:.1f} s, and the limit is {seconds:g} s."
    )
    if not seen:
        return Verdict(name, WRONG, slow)
    if (verdict := judge(sheet, seen)) and took > seconds and IS_TIMED:
        advice = "Make it faster: if it is as slow for the grader, a person reviews it."
        return Verdict(name, UNDECIDED, f"{verdict.message} {slow} {advice}")
    return verdict


def _waiting_for(parts: list[str], state: str, verdict: Verdict) -> Verdict:
    message = (
        f"It builds on {' and '.join(f'`{part}`' for part in parts)}, which "
        f"{'are' if parts[1:] else 'is'} not {state} yet. That will not cost this "
        "part, which is also marked with right earlier parts in place of yours, "
        f"{PROVISO}."
    )
    found = f"With your earlier parts as they are: {verdict.message}\n{verdict.details}"
    details = "" if verdict.status == NOT_ATTEMPTED else found.strip()
    return Verdict(verdict.name, UNDECIDED, message, details, share=verdict.share)


def _has_blank(answer: Any) -> bool:
    """Whether it, or a method of its own, begins by raising NotImplementedError."""
    members = vars(answer).values() if isinstance(answer, type) else [answer]
    return any(
        member.__code__.co_names[:1] == ("NotImplementedError",)
        for member in members
        if isinstance(member, FunctionType)
    )


def _earlier_parts_used(answer: Any, sheet: Sheet) -> list[str]:
    words = set(re.findall(r"\w+", sheet.get("driver", "")))
    words |= {base.__name__ for base in getattr(answer, "__mro__", [])}
    codes = []
    for function in own_code(answer):
        words |= set(function.__qualname__.split("."))
        codes.append(function.__code__)
    for code in codes:
        words |= set(code.co_names)
        codes += [inner for inner in code.co_consts if isinstance(inner, type(code))]
    return [part for part in sheet.get("builds_on", []) if part in words]


def _inherits(answer: Any, parts: list[str]) -> bool:
    return any(base.__name__ in parts for base in getattr(answer, "__mro__", []))


@contextmanager
def _in_place(references: dict[str, Any], answer: Any) -> Iterator[None]:
    functions: list[FunctionType] = own_code(answer)
    scopes = {id(f.__globals__): f.__globals__ for f in functions}.values()
    saved = [{n: scope[n] for n in references if n in scope} for scope in scopes]
    try:
        for scope in scopes:
            scope.update(references)
        yield
    finally:
        for scope, before in zip(scopes, saved, strict=True):
            for name in references:
                scope.pop(name, None)
            scope.update(before)
