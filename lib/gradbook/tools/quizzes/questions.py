"""The questions that an exercise can give: a value to find, or a bug to expose."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gradbook.arrays import Array
from gradbook.exercises.changes import without_commentary
from gradbook.exercises.definition import Exercise
from gradbook.exercises.sheets import public_sheet
from gradbook.exercises.variants import body_of
from gradbook.tools.quizzes import looks
from gradbook.tools.quizzes.cases import Case, agree, cases_of

VALUE, BUG = "value", "bug"
CHOICES, DECIMALS, LARGEST = 4, 3, 10_000
APART = 0.03  # of their size, or of 1/2 if that is more: five times a person's error
MAX_GUESSED = 0.4  # by the best rule of thumb; one empty rank alone makes it 1/3
LEAST_INPUTS, TRIES = 12, 1500
# A bug's question has four inputs to try, so each must be small.
BUG_STEPS, BUG_NUMBERS, BUG_LINES = 20, 12, 10


class Question(NamedTuple):
    """The right choice comes first."""

    cases: list[Case]  # a value's one input, or a bug's four
    entry: str  # of the result: the one that is asked for, or one that is wrong
    values: list[float]
    mistake: str = ""  # the bug


class Pool(NamedTuple):
    """An exercise's questions of one kind, and the chance of drawing each."""

    exercise: Exercise
    kind: str
    questions: list[Question]
    chances: Array


@cache
def pools_of(exercise: Exercise) -> dict[str, Pool | str]:
    """For each kind of question a pool, or the reason that there is none."""
    if reason := _unsuited(exercise):
        return {VALUE: reason, BUG: reason}
    public_sheet(exercise)  # which names any fault in an instructor's exercise
    if len(cases := cases_of(exercise)) < LEAST_INPUTS:
        return dict.fromkeys(
            [VALUE, BUG], "too few of its inputs can be worked by hand"
        )
    return {VALUE: _value_pool(exercise, cases), BUG: _bug_pool(exercise, cases)}


def rounded(x: float) -> float:
    """As it is printed. A half goes up, as at school."""
    return round(x + 1e-9 * float(np.sign(x)), DECIMALS) + 0


def _unsuited(exercise: Exercise) -> str:
    reasons = {
        "it is a derivation": exercise.judge,
        "it is judged by a bound": exercise.bounds,
        "it is run by a driver": exercise.use,
        "it builds on other code": exercise.builds_on or exercise.support,
        "it has no inputs": not exercise.inputs,
        "it has no named mistakes": not exercise.mistakes,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _are_apart(x: float, y: float) -> bool:
    return abs(x - y) >= APART * max(abs(x), abs(y), 0.5)


def _value_pool(exercise: Exercise, cases: list[Case]) -> Pool | str:
    questions = [*_value_questions(cases, np.random.default_rng(0))]
    if questions:  # so that no student has far more to do than another
        usual = np.median([q.cases[0].steps for q in questions])
        questions = [q for q in questions if abs(q.cases[0].steps - usual) <= usual / 2]
    seen = [looks.of_numbers(q.values, q.cases[0].numbers) for q in questions]
    lack = "too few small inputs give three wrong values from its mistakes"
    return _pool(exercise, VALUE, questions, seen, lack)


def _value_questions(cases: list[Case], rng: np.random.Generator) -> Iterator[Question]:
    places = []
    for case in cases:
        for entry, exact in case.right.items():
            right = rounded(exact)
            values = {rounded(got[entry]) for got in case.wrong.values()}
            wrong = [x for x in values if _are_apart(x, right) and abs(x) < LARGEST]
            if len(wrong) >= CHOICES - 1 and abs(right) < LARGEST:
                places.append((case, entry, right, sorted(wrong)))
    made = set()
    for k in rng.integers(len(places), size=TRIES) if places else ():
        case, entry, right, wrong = places[k]
        chosen = sorted(rng.permutation(wrong)[: CHOICES - 1].tolist())
        is_clear = all(_are_apart(x, y) for x, y in combinations(chosen, 2))
        if is_clear and (k, *chosen) not in made:
            made.add((k, *chosen))
            yield Question([case], entry, [right, *chosen])


def _bug_pool(exercise: Exercise, cases: list[Case]) -> Pool | str:
    if exercise.buggy:
        return "its statement is about other bugs"
    if len(without_commentary(body_of(exercise.reference)).splitlines()) > BUG_LINES:
        return "its code is too long to trace"
    small = [c for c in cases if c.steps <= BUG_STEPS and len(c.numbers) <= BUG_NUMBERS]
    questions = [*_bug_questions(small, np.random.default_rng(0))]
    seen = [looks.of_inputs(q.cases) for q in questions]
    lack = "no mistake shows on some small inputs and hides on others"
    return _pool(exercise, BUG, questions, seen, lack)


def _bug_questions(cases: list[Case], rng: np.random.Generator) -> Iterator[Question]:
    hiding, exposing = defaultdict(list), defaultdict(list)
    for case in cases:
        for mistake, got in case.wrong.items():
            if agree(case.right, got, 1e-9):
                hiding[mistake].append(case)
            elif clear := [k for k in got if _are_apart(got[k], case.right[k])]:
                exposing[mistake].append((case, clear[0]))
    # With only a few of either, a class would see the same inputs again and again.
    usable = [m for m in exposing if min(len(hiding[m]), len(exposing[m])) >= 8]
    for _ in range(TRIES if usable else 0):
        mistake = usable[rng.integers(len(usable))]
        case, entry = exposing[mistake][rng.integers(len(exposing[mistake]))]
        others = rng.choice(len(hiding[mistake]), CHOICES - 1, replace=False)
        values = [rounded(case.right[entry]), rounded(case.wrong[mistake][entry])]
        inputs = [case, *(hiding[mistake][k] for k in others)]
        yield Question(inputs, entry, values, mistake)


def _pool(
    exercise: Exercise,
    kind: str,
    questions: list[Question],
    seen: list[list[Array]],
    lack: str,
) -> Pool | str:
    if len({id(q.cases[0]) for q in questions}) < LEAST_INPUTS:
        return lack
    chances, guessed = looks.balance(np.array(seen, float))
    by_input: dict[int, float] = defaultdict(float)
    for question, chance in zip(questions, chances, strict=True):
        by_input[id(question.cases[0])] += chance
    # The sum is the chance that two students get the same input.
    if guessed > MAX_GUESSED or sum(p**2 for p in by_input.values()) > 1 / LEAST_INPUTS:
        return "its mistakes would leave the right choice standing out"
    return Pool(exercise, kind, questions, chances)
