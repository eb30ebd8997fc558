"""Every exercise, over many seeds."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from chapters import CHAPTERS, PROJECTS
from gradbook.exercises import catalogue, check
from gradbook.exercises.self_check import try_answer
from gradbook.exercises.sheets import public_sheet, secret_sheet
from gradbook.exercises.values import encode

# Derivations have tests of their own.
EXERCISES = {name: e for name, e in catalogue.built_in().items() if not e.judge}
every_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES.values(), ids=lambda e: f"{e.chapter}-{e.name}"
)


def as_student(source, exercise):
    """Define a function as a notebook would, with no file behind it."""
    namespace = exercise.scope() | {"__name__": "__main__"}
    exec(source, namespace)
    return namespace[exercise.name]


def marker(source, exercise):
    """Judges that answer on a sheet, with the earlier parts that a driver may use."""
    namespace = exercise.scope() | {"__name__": "__main__"}
    exec(source, namespace)
    return lambda sheet: try_answer(namespace[exercise.name], sheet, namespace)


@every_exercise
def test_right_answers_pass_and_each_mistake_is_named(exercise):
    file = (
        Path(__file__).parent / "answers" / f"{exercise.chapter.replace('-', '_')}.py"
    )
    other_way = marker(file.read_text("utf-8"), exercise)
    reference = marker(exercise.source(), exercise)
    stub = marker(exercise.stub(), exercise)
    wrong = {
        m.name: marker(exercise.source(m.function), exercise) for m in exercise.mistakes
    }
    seeds = range(1, 5 if exercise.trains else 21)  # each mistake trains, too
    sheets = [secret_sheet(exercise, seed) for seed in seeds]
    for sheet in [public_sheet(exercise), *sheets]:
        assert reference(sheet)
        assert other_way(sheet)
        assert stub(sheet).status == "not attempted"
        for name, answer in wrong.items():
            verdict = answer(sheet)
            assert verdict.mistake == name
            assert verdict.status in [
                "wrong",
                *["partly right"] * bool(exercise.shares),
            ]


@every_exercise
def test_an_exercise_is_complete(exercise, capsys):
    assert len({m.name for m in exercise.mistakes}) == len(exercise.mistakes) >= 2
    assert len(exercise.hints) >= 2
    assert exercise.explanation
    assert exercise.reference.__doc__
    assert (exercise.kind == "debug") == bool(exercise.buggy)
    assert not check(as_student(exercise.stub(), exercise))
    assert "not attempted" in capsys.readouterr().out
    shown = public_sheet(exercise)["inputs"]
    both = [case for case in secret_sheet(exercise, 1)["inputs"] if case in shown]
    edges = [encode(case) for case in exercise.edge_cases(np.random.default_rng(0))]
    assert [case for case in both if case not in edges] == []
    assert callable(exercise.edges) or all(case in both for case in edges)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_has_a_full_range(chapter):
    first, *own = [e for e in EXERCISES.values() if e.chapter == chapter]
    assert (first.kind, first.points) == ("implement", 3)
    assert len(first.mistakes) >= 4
    assert all(e.variations or e.edges for e in [first, *own])
    assert len(own) >= 5
    assert {e.kind for e in own} == {"implement", "derive", "debug"}
    points = [e.points for e in own]
    assert points == sorted(points)
    assert set(points) == {1, 2, 3}


def test_exercises_come_in_the_order_of_the_book():
    assert list(Counter(e.chapter for e in EXERCISES.values())) == CHAPTERS + PROJECTS
