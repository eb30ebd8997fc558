"""Run an exercise's reference and mistakes on drawn inputs, to make a marking sheet."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from types import GeneratorType
from typing import Any

import numpy as np

from gradbook.exercises.bounds import MEASURES, Limit, measured, within
from gradbook.exercises.carrying import defined, driven
from gradbook.exercises.comparing import Extras, Sheet, output_of, relaxed
from gradbook.exercises.definition import Answer, Exercise, Inputs
from gradbook.exercises.forms import form_of
from gradbook.exercises.observing import Observation, gather, observe
from gradbook.exercises.timer import OutOfTime, time_limit
from gradbook.exercises.values import Form, decode, decode_result, encode, outputs_of
from gradbook.exercises.variants import Variant

SIZES = range(1, 6)
FLOAT32_ROUNDING = 4e-6  # relative to the terms of a sum, after a few dozen operations
VARIANT_SECONDS = 5
TYPOS = ("AttributeError", "NameError", "UnboundLocalError")
STANDARD_ERRORS = 3  # of a measure on held-back data, within which luck could decide


@cache
def public_sheet(exercise: Exercise) -> Sheet:
    """The sheet of the self-check, which is the same for everyone."""
    return make_sheet(exercise, 0, exercise.repeats)


def secret_sheet(exercise: Exercise, seed: int) -> Sheet:
    """A sheet for marks. But for the edges, the self-check never shows its inputs."""
    repeats, shown = (3 * exercise.repeats + 1) // 2, public_sheet(exercise)["inputs"]
    sheet = make_sheet(exercise, seed, repeats, avoid=shown)
    if exercise.seconds:
        sheet["seconds"] *= len(sheet["inputs"]) / len(shown)
    return sheet


def make_sheet(exercise: Exercise, seed: int, repeats: int, avoid: Any = ()) -> Sheet:
    """Draw `repeats` inputs of each size, the edges, and half as many extreme ones."""
    exercise.validate()
    rng = np.random.default_rng([seed, *exercise.name.encode()])
    with _blaming(exercise, "its inputs"):
        inputs, ordinary = _draw(exercise, rng, repeats, avoid)
    targets = decode(inputs[0].pop()).tolist() if exercise.trains else []
    form = _form(exercise, inputs)
    _refuse_odd_outputs(exercise, outputs_of(form))
    expected = _run(exercise, exercise.reference, inputs, form)
    _refuse_unusable(exercise, expected)
    sheet: Sheet = {
        "name": exercise.name,
        "parameters": exercise.parameters(),
        "lent": exercise.lent,
        "several": form,
        "tolerances": [exercise.rtol, absolute_tolerance(exercise)],
        "inputs": inputs,
        "ordinary": ordinary,
        "expected": expected,
        "mistakes": [
            {
                "name": m.name,
                "lesson": m.lesson,
                "seen": []
                if exercise.judge
                else _run(exercise, m.function, inputs, form),
            }
            for m in exercise.mistakes
        ],
        "starter": _run(exercise, exercise.buggy, inputs, form)
        if exercise.buggy
        else None,
        **_extras(exercise),
    }
    if exercise.judge:  # what such a reference returns is the solution itself
        sheet["expected"] = [{"result": []} for _ in inputs]
    if exercise.bounds:
        sheet["bounds"] = [
            _limits(exercise, case, seen, targets)
            for case, seen in zip(inputs, expected, strict=True)
        ]
        # The self-check decides, so luck with the secret inputs must not overrule it.
        sheet = relaxed(sheet) if seed else sheet
        _refuse_out_of_bounds(relaxed(sheet, 0 if seed else -1))
        if exercise.trains and not seed:
            _refuse_a_free_pass(sheet)
    return sheet


def _extras(exercise: Exercise) -> Extras:
    judge = exercise.judge
    extras: Any = {
        "driver": exercise.use and exercise.driver(),
        "support": exercise.support,
        "builds_on": [part.name for part in exercise.builds_on],
        "points": exercise.shares,
        "seconds": exercise.seconds,
        "judge": judge and f"{judge.__module__}.{judge.__name__}",
        "task": exercise.task,
    }
    for key in [key for key, value in extras.items() if not value]:
        del extras[key]
    return extras


@contextmanager
def _blaming(exercise: Exercise, what: str) -> Iterator[None]:
    """Report whatever the author's code raises, or that it does not stop."""
    try:
        with (
            time_limit(VARIANT_SECONDS + 5 * (exercise.seconds or 0)),
            redirect_stdout(io.StringIO()),
        ):
            yield
    except OutOfTime:
        fault = "it does not stop. An endless loop? If not, give it more `seconds`."
        raise ValueError(f"{exercise.name}, {what}: {fault}") from None
    except (Exception, SystemExit) as error:
        fault = f"{type(error).__name__}: {error}".removeprefix("ValueError: ")
        raise ValueError(f"{exercise.name}, {what}: {fault}") from error


def _draw(
    exercise: Exercise, rng: np.random.Generator, repeats: int, avoid: Any
) -> tuple[list[Any], int]:
    """The encoded inputs, and how many of them are ordinary."""
    if not exercise.inputs:
        return [[]], 1
    names = exercise.parameters() + ["the held-back targets"] * exercise.trains

    def encoded(cases: Any) -> list[Any]:
        if any(not isinstance(c, tuple) or len(c) != len(names) for c in cases):
            raise ValueError(
                "each of inputs, edges and extreme must return a tuple, with one item "
                f"for each of: {', '.join(names)}"
            )
        return [[encode(item) for item in case] for case in cases]

    def drawn(draw: Inputs | None, count: int) -> list[Any]:
        cases = [draw(rng, size) for size in SIZES for _ in range(count) if draw]
        return [case for case in encoded(cases) if case not in avoid]

    if exercise.trains:
        arguments = encoded([case := exercise.inputs(rng, SIZES[-1])])[0][:-1]
        if np.size(case[-1]) < 2:
            raise ValueError("the last item must be an array of held-back targets")
        if arguments in avoid:
            raise ValueError("they must vary more, with `rng`")
        return [[*arguments, encode(np.asarray(case[-1]))]], 1
    if not (ordinary := drawn(exercise.inputs, repeats)):
        raise ValueError("they must vary more, with `rng`")
    extreme = drawn(exercise.extreme, max(repeats // 2, 1))
    ordinary += encoded(exercise.edge_cases(rng))
    return sorted(ordinary, key=_count) + sorted(extreme, key=_count), len(ordinary)


def _observed(exercise: Exercise, answer: Answer) -> Answer:
    """An answer as a student would have written it, with its driver."""
    scope = defined(exercise.source(answer), exercise.scope())
    return driven(scope[exercise.name], _extras(exercise), scope)


def _form(exercise: Exercise, inputs: list[Any]) -> Form:
    with _blaming(exercise, "the reference"), np.errstate(all="ignore"):
        reference = _observed(exercise, exercise.reference)
        results = (reference(*decode(case)) for case in inputs)
        return form_of(
            [gather(r, {}) if isinstance(r, GeneratorType) else r for r in results],
            list(exercise.shares),
        )


def _refuse_odd_outputs(exercise: Exercise, outputs: list[str]) -> None:
    listed = f"its outputs are {', '.join(outputs)}" if outputs else "it has no outputs"
    if exercise.shares and set(exercise.shares) != set(outputs):
        raise ValueError(
            f"{exercise.name}: points must name each output of a dict or a tuple once, "
            f"but names {', '.join(exercise.shares)}, and {listed}"
        )
    if odd := set(exercise.bounds) - set(outputs or [""]):
        raise ValueError(
            f"{exercise.name}: a bound is on {min(odd) or 'the whole result'}, "
            f"but {listed}"
        )
    if odd := {name for name in outputs if not name or "[" in name}:
        raise ValueError(f"{exercise.name}: an output cannot be named {min(odd)!r}")


def _run(
    exercise: Exercise, answer: Answer, inputs: list[Any], form: Form
) -> list[Observation]:
    """Refuses a change that broke the code in a way that was surely not meant."""
    role = "starter" if answer is exercise.buggy else f"mistake {answer.__name__}"
    with _blaming(exercise, "the reference" if answer is exercise.reference else role):
        observed = observe(_observed(exercise, answer), inputs, form)
        for seen in observed:
            if isinstance(answer, Variant) and seen.get("error", "").startswith(TYPOS):
                raise ValueError(f"it raises {seen['error']}")
            for private in ("line", "printed", "shared"):
                seen.pop(private, None)
    return observed


def _refuse_unusable(exercise: Exercise, expected: list[Observation]) -> None:
    if all(seen == {"result": []} for seen in expected):
        raise ValueError(f"{exercise.name}: the reference returns no number or text")
    for seen in expected:
        numbers = [x for part in seen.get("result", []) for x in part.get("data", [])]
        if set(seen) != {"result"} or not np.isfinite(numbers).all():
            if "changed" in seen:
                seen = {"changed": exercise.parameters()[seen["changed"]]}
            raise ValueError(
                f"{exercise.name}: the reference must return finite numbers and leave "
                f"its arguments alone, but did this: {json.dumps(seen)[:300]}"
            )


def _limits(
    exercise: Exercise, case: list[Any], seen: Observation, targets: list[Any]
) -> dict[str, Limit]:
    limits: dict[str, Limit] = {}
    for output, (side, limit, measure) in exercise.bounds.items():
        with _blaming(exercise, f"the bound on {output or 'the result'}"):
            parts = [part for part in seen["result"] if output_of(part) == output]
            wanted = list(np.shape(targets)) if measure else []
            if [list(part.get("shape", [-1])) for part in parts] != [wanted]:
                what = (
                    f"predictions of shape {tuple(wanted)}" if measure else "a number"
                )
                raise ValueError(f"the reference must give {what}")
            margin = 0.0
            if measure:
                rows = MEASURES[measure](decode_result(parts)[0], targets)
                margin = STANDARD_ERRORS * float(rows.std() / np.sqrt(len(rows)))
            limits[output] = {
                "side": side,
                "limit": float(limit(*decode(case)) if callable(limit) else limit),
                "measure": measure,
                "targets": targets if measure else [],
                "margin": margin,
            }
    return limits


def _refuse_out_of_bounds(sheet: Sheet) -> None:
    for limits, seen in zip(sheet["bounds"], sheet["expected"], strict=True):
        for part, value in zip(
            seen["result"], decode_result(seen["result"]), strict=True
        ):
            if (limit := limits.get(output_of(part))) and not within(value, limit):
                luck = ", to clear the bound by more than luck" * bool(limit["measure"])
                raise ValueError(
                    f"{sheet['name']}: the reference's "
                    f"{limit['measure'] or output_of(part) or 'result'} is "
                    f"{measured(value, limit):.4g}, and must be {limit['side']} "
                    f"{limit['limit']:.4g}{luck}"
                )


def _refuse_a_free_pass(sheet: Sheet) -> None:
    """The best constant is the targets' mean, or else the commonest of them."""
    (limit,) = [limit for limit in sheet["bounds"][0].values() if limit["measure"]]
    targets = np.array(limit["targets"])
    values, counts = np.unique(targets, return_counts=True)
    for constant in (targets.mean(axis=0), values[counts.argmax()]):
        if within(guess := np.broadcast_to(constant, targets.shape), limit):
            raise ValueError(
                f"{sheet['name']}: the same prediction for every row has "
                f"{limit['measure']} {measured(guess, limit):.4g}, which is "
                f"{limit['side']} {limit['limit']:.4g}. Make the bound stricter."
            )


def absolute_tolerance(exercise: Exercise) -> float:
    """The same for every seed."""
    if exercise.atol is not None:
        return exercise.atol
    return max(
        1e-8, FLOAT32_ROUNDING * float(np.median(typical_sizes(exercise) or [0]))
    )


@cache
def typical_sizes(exercise: Exercise) -> list[float]:
    """The sizes of some results. There are none if no number is judged by agreement."""
    if exercise.trains or exercise.judge:
        return []
    rng, draw = np.random.default_rng(0), exercise.inputs
    with _blaming(exercise, "its inputs"):
        cases = [draw(rng, n) if draw else () for n in [*SIZES] * exercise.repeats]
        inputs = [[encode(item) for item in case] for case in cases]
    return [
        np.abs(part["data"]).max(initial=0)
        for seen in _run(exercise, exercise.reference, inputs, _form(exercise, inputs))
        for part in seen.get("result", [])
        if "data" in part and output_of(part) not in exercise.bounds
    ]


def _count(data: Any) -> int:
    """How many numbers an encoded input holds."""
    if isinstance(data, dict):
        return _count(list(data.values()))
    return sum(map(_count, data)) if isinstance(data, list) else 1
