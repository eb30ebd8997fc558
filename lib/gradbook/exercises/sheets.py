"""Run an exercise's reference and mistakes on drawn inputs, to make a marking sheet."""

import json
from functools import cache
from typing import Any

import numpy as np

from gradbook.exercises.definition import Answer, Exercise, Inputs
from gradbook.exercises.judging import Sheet
from gradbook.exercises.observing import Observation, observe
from gradbook.exercises.timer import OutOfTime, time_limit
from gradbook.exercises.values import decode, decode_result, encode
from gradbook.exercises.variants import Variant

SIZES = range(1, 6)
FLOAT32_ROUNDING = 4e-6  # relative to the terms of a sum, after a few dozen operations
VARIANT_SECONDS = 5
TYPOS = ("AttributeError", "NameError", "UnboundLocalError")


@cache
def public_sheet(exercise: Exercise) -> Sheet:
    """The sheet of the self-check, which is the same for everyone."""
    return make_sheet(exercise, seed=0, repeats=4)


def secret_sheet(exercise: Exercise, seed: int) -> Sheet:
    """A sheet for marks, on inputs that the self-check never shows."""
    return make_sheet(exercise, seed, repeats=6, avoid=public_sheet(exercise)["inputs"])


def make_sheet(exercise: Exercise, seed: int, repeats: int, avoid: Any = ()) -> Sheet:
    """Draw `repeats` inputs of each size, and half as many extreme ones."""
    exercise.validate()
    rng = np.random.default_rng([seed, *exercise.name.encode()])

    def drawn(draw: Inputs | None, count: int) -> list[Any]:
        cases = [draw(rng, size) for size in SIZES for _ in range(count) if draw]
        if any(
            not isinstance(c, tuple) or len(c) != len(exercise.parameters())
            for c in cases
        ):
            raise ValueError(
                f"{exercise.name}: inputs must return a tuple, one item an argument"
            )
        return sorted((c for c in map(encode, cases) if c not in avoid), key=_count)

    ordinary = drawn(exercise.inputs, repeats)
    if not ordinary:
        raise ValueError(f"{exercise.name}: its inputs must vary more, with `rng`")
    inputs = ordinary + drawn(exercise.extreme, repeats // 2)
    several = isinstance(exercise.reference(*decode(inputs[0])), tuple | list)
    expected = observe(exercise.reference, inputs, several)
    for seen in expected:
        usable = set(seen) - {"printed"} == {"result"}
        if not (
            usable and all(np.isfinite(p).all() for p in decode_result(seen["result"]))
        ):
            raise ValueError(
                f"{exercise.name}: the reference must return finite numbers and leave "
                f"its arguments alone, but did this: {json.dumps(seen)[:300]}"
            )
    starter = exercise.buggy
    return {
        "name": exercise.name,
        "parameters": exercise.parameters(),
        "lent": exercise.lent,
        "several": several,
        "tolerances": [exercise.rtol, _atol(exercise, several)],
        "inputs": inputs,
        "ordinary": len(ordinary),
        "expected": expected,
        "mistakes": [
            {
                "name": m.name,
                "lesson": m.lesson,
                "seen": _observe_wrong(m.function, inputs, several),
            }
            for m in exercise.mistakes
        ],
        "starter": _observe_wrong(starter, inputs, several) if starter else None,
    }


def _observe_wrong(
    answer: Answer, inputs: list[Any], several: bool
) -> list[Observation]:
    """Refuses a change that broke the code in a way that was surely not meant."""
    if not isinstance(answer, Variant):
        return observe(answer, inputs, several)
    try:
        with time_limit(VARIANT_SECONDS):
            observed = observe(answer, inputs, several)
    except OutOfTime:
        raise ValueError(
            f"{answer.label}: it does not stop. An endless loop?"
        ) from None
    for seen in observed:
        if seen.get("error", "").startswith(TYPOS):
            raise ValueError(f"{answer.label}: it raises {seen['error']}")
    return observed


@cache
def _atol(exercise: Exercise, several: bool) -> float:
    """The same for every seed."""
    if exercise.atol is not None:
        return exercise.atol
    rng = np.random.default_rng(0)
    inputs = [encode(exercise.inputs(rng, size)) for size in [*SIZES] * 4]
    sizes = [
        abs(part).max(initial=0)
        for seen in observe(exercise.reference, inputs, several)
        for part in decode_result(seen.get("result", []))
    ]
    return max(1e-8, FLOAT32_ROUNDING * float(np.median(sizes)))


def _count(data: Any) -> int:
    """How many numbers an encoded input holds."""
    if isinstance(data, dict):
        return _count(list(data.values()))
    return sum(map(_count, data)) if isinstance(data, list) else 1
