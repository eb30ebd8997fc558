"""Inputs that can be worked by hand, and what the reference and each mistake return."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from gradbook.exercises.carrying import defined
from gradbook.exercises.definition import Answer, Exercise
from gradbook.exercises.timer import OutOfTime, time_limit
from gradbook.exercises.values import Function, decode, describe, encode
from gradbook.tools.quizzes.pencil import Pencil

DRAWS, SIZES = 450, (1, 2, 1, 2, 3)
MAX_STEPS, MAX_NUMBERS, MAX_DECIMALS = 50, 24, 3
ERROR = 0.003  # that may come of rounding along the way
SECONDS = 0.5  # for a call that takes microseconds unless it loops without end
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]\d+)?")

# Each number of a result, by what follows its name in Python, such as `[0][1, 2]`.
Entries = dict[str, float]


class Case(NamedTuple):
    """One input."""

    lines: list[str]  # such as "x = [1, 2]"
    numbers: list[float]  # those in the lines
    steps: float
    right: Entries
    wrong: dict[str, Entries]  # of each mistake whose result has the right shape


class RoundNumbers(np.random.Generator):
    """Draws only round values, such as 1.5 and 0.2, from the ranges that are asked for.

    The exercise's own code makes its inputs from these. So probabilities still add up
    to 1, and arguments still fit each other, as they would not if they were rounded.
    """

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if np.ndim(low) or np.ndim(high):
            return super().uniform(low, high, size)
        drawn = self.choice(_round_values(float(low), float(high)), size)
        return float(drawn) if size is None else drawn

    def random(self, size: Any = None, *_: Any, **__: Any) -> Any:
        return self.uniform(0, 1, size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        size = np.broadcast(loc, scale).shape or None if size is None else size
        return loc + scale * self.uniform(-2, 2, size)

    def standard_normal(self, size: Any = None, *_: Any, **__: Any) -> Any:
        return self.normal(size=size)


def cases_of(exercise: Exercise) -> list[Case]:
    """The same every time. Each has a result that a person can find, and be sure of."""
    rng = RoundNumbers(np.random.PCG64([*exercise.name.encode()]))
    scope, name = exercise.scope() | {"np": np}, exercise.name
    pencil = Pencil(exercise.source(), scope, MAX_STEPS)
    reference = defined(exercise.source(), scope)[name]
    mistakes = {
        m.name: defined(exercise.source(m.function), scope)[name]
        for m in exercise.mistakes
    }
    cases = []
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        for lines, arguments in _inputs(exercise, rng).items():
            numbers = [*map(float, NUMBER.findall("\n".join(lines)))]
            if len(numbers) > MAX_NUMBERS or any(
                round(x, MAX_DECIMALS) != x for x in numbers
            ):
                continue
            if right := _sure_result(reference, pencil, arguments):
                wrong = _wrong_results(mistakes, arguments, right)
                cases.append(Case([*lines], numbers, pencil.steps, right, wrong))
    return cases


def agree(first: Entries, second: Entries, within: float) -> bool:
    """Whether each pair of entries is so close, or as close for their size."""
    return first.keys() == second.keys() and all(
        abs(x - second[key]) <= within * max(1, abs(x)) for key, x in first.items()
    )


def entries(value: Any, path: str = "") -> Iterator[tuple[str, float]]:
    """The numbers in a result."""
    if isinstance(value, Mapping):
        items = [(f"[{key!r}]", item) for key, item in value.items()]
    elif isinstance(value, list | tuple):
        items = [(f"[{k}]", item) for k, item in enumerate(value)]
    elif isinstance(value, np.ndarray) and value.ndim:
        items = [(str([*place]), item) for place, item in np.ndenumerate(value)]
    else:
        items = []
        yield path, float(value)
    for step, item in items:
        yield from entries(item, path + step)


@cache
def _round_values(low: float, high: float) -> list[float]:
    """The multiples of the largest round step that has three or more in the range."""
    for step in (float(f"{n}e{power}") for power in range(6, -9, -1) for n in (5, 1)):
        first, last = np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9)
        values = (np.arange(first, last + 1) * step).round(9) + 0
        # An end at 0 or 1 is seldom meant to be reached.
        ends = {low, high} & {0, 1}
        if len(inside := [x for x in values.tolist() if x not in ends]) >= 3:
            return inside
    return [low]


def _inputs(exercise: Exercise, rng: RoundNumbers) -> dict[tuple[str, ...], Any]:
    """Encoded arguments, under the lines that print them."""
    assert exercise.inputs
    found = {}
    # A draw that is repeated until it suits may never suit with round numbers.
    with suppress(OutOfTime):
        for k in range(DRAWS):
            with suppress(Exception), time_limit(SECONDS):
                arguments = encode(exercise.inputs(rng, SIZES[k % len(SIZES)]))
                named = zip(exercise.parameters(), decode(arguments), strict=True)
                found[tuple(_line(name, value) for name, value in named)] = arguments
    return found


def _line(name: str, value: Any) -> str:
    text = describe(value, len(name) + 3)
    return f"{name} = " + (text if isinstance(value, Function) else _tidy(text))


def _tidy(text: str) -> str:
    return re.sub(r"-0(?![.\d])", "0", re.sub(r"np\.str_\((.*?)\)", r"\1", text))


def _run(answer: Callable[..., Any], arguments: Any) -> Entries:
    """Nothing, unless it returns finite numbers."""
    with suppress(Exception):
        found = dict(entries(answer(*decode(arguments))))
        if np.isfinite([*found.values()]).all():
            return found
    return {}


def _sure_result(reference: Answer, pencil: Pencil, arguments: Any) -> Entries:
    """Nothing, if the work is too long, or a person could rightly get another."""
    with suppress(OutOfTime), time_limit(SECONDS):
        if by_hand := _run(partial(pencil.work, reference.__name__), arguments):
            right = _run(reference, arguments)
            # At a tie or a kink, the statement may not say what the reference does.
            nearby = [_run(reference, _nudged(arguments, by)) for by in (1e-7, -1e-7)]
            if all(agree(right, other, ERROR) for other in [by_hand, *nearby]):
                return right
    return {}


def _wrong_results(
    mistakes: dict[str, Answer], arguments: Any, right: Entries
) -> dict[str, Entries]:
    results = {}
    for name, answer in [*mistakes.items()]:
        try:
            with time_limit(SECONDS):
                results[name] = _run(answer, arguments)
        except OutOfTime:
            del mistakes[name]
    return {name: got for name, got in results.items() if got.keys() == right.keys()}


def _nudged(data: Any, by: float) -> Any:
    """Encoded arguments, with each float moved by a little of its own."""
    if isinstance(data, dict):
        return {key: _nudged(item, by) for key, item in data.items()}
    if isinstance(data, list):
        return [_nudged(x, by * (1 + np.sin(k + 1) / 2)) for k, x in enumerate(data)]
    return data + float(by) if isinstance(data, float) else data
