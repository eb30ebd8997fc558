"""Find long answers that share unusual code, or that have the solution's.

What is found goes into the class report, for a person to read, and nowhere else.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gradbook.support.files import write_atomically
from gradbook.tools.grading.assignment import Question
from gradbook.tools.grading.records import Record
from gradbook.tools.grading.shapes import Shapes, shapes_of

FINDINGS, FORMAT_VERSION = ".gradbook-copying.json", 1
# In shapes that the stub lacks. A line of NumPy has about three.
LONG_ANSWER, LONG_SOLUTION, UNUSUAL = 20, 30, 6
PAIR_SHARE, PASTE_SHARE = 0.85, 0.9
FEWEST_ANSWERS = 10  # with fewer, nothing shows what is usual
MOST_SHARERS = 10  # of an unusual shape, in a class of any size


class Side(NamedTuple):
    """Some code, who handed it in, and the lines that the other side has too."""

    students: list[str]  # none, for the solution
    code: str
    lines: list[int]


class Match(NamedTuple):
    """Two pieces of code to read side by side."""

    left: Side
    right: Side
    share: float  # of the shorter answer's shapes, or of the solution's


class Findings(NamedTuple):
    """For one exercise. A list is None if nothing could be looked for."""

    pairs: list[Match] | None
    pastes: list[Match] | None
    unread: list[str]  # whose code is not Python that we can read


def compare(
    answers: Mapping[str, str], stub: str, solution: str, others: Collection[str] = ()
) -> Findings:
    """`answers` has each student's code, and `others` the other exercises' names."""
    read = cache(lambda code: shapes_of(code, others))
    given = read(stub).keys()

    def own(code: str) -> Shapes:
        return {key: lines for key, lines in read(code).items() if key not in given}

    shapes = {student: own(code) for student, code in sorted(answers.items())}
    long = {student: s for student, s in shapes.items() if len(s) >= LONG_ANSWER}
    model, pairs, pastes = own(solution), None, None
    if long and sum(map(bool, shapes.values())) >= FEWEST_ANSWERS:
        pairs = _pairs(answers, long, _unusual(shapes) - model.keys())
    if len(model) >= LONG_SOLUTION:
        pastes = [*_pastes(answers, long, solution, model)]
    return Findings(pairs, pastes, [s for s in shapes if not read(answers[s])])


def _unusual(shapes: Mapping[str, Shapes]) -> set[int]:
    most = min(MOST_SHARERS, max(2, sum(map(bool, shapes.values())) // 12))
    counts = Counter(key for each in shapes.values() for key in each)
    return {key for key, count in counts.items() if 1 < count <= most}


def _pairs(
    answers: Mapping[str, str], shapes: Mapping[str, Shapes], unusual: set[int]
) -> list[Match]:
    """Each student's closest match. An unusual shape has few owners, so it is quick."""
    owners = defaultdict(list)
    for student, own in shapes.items():
        for key in own.keys() & unusual:
            owners[key].append(student)

    def share(a: str, b: str) -> float:
        both = shapes[a].keys() & shapes[b].keys()
        return len(both) / min(len(shapes[a]), len(shapes[b]))

    pairs = set()
    for a, own in shapes.items():
        counts = Counter(b for key in own.keys() & unusual for b in owners[key])
        near = [b for b, count in counts.items() if b != a and count >= UNUSUAL]
        if near := sorted(b for b in near if share(a, b) >= PAIR_SHARE):
            b = max(near, key=counts.__getitem__)
            pairs.add((min(a, b), max(a, b)))
    matches = []
    for a, b in sorted(pairs):
        both = shapes[a].keys() & shapes[b].keys() & unusual
        left, right = (Side([s], answers[s], _lines(shapes[s], both)) for s in (a, b))
        matches.append(Match(left, right, share(a, b)))
    return sorted(matches, key=lambda match: -match.share)


def _pastes(
    answers: Mapping[str, str], shapes: Mapping[str, Shapes], code: str, model: Shapes
) -> Iterator[Match]:
    """Students whose code is the same to the letter come together."""
    groups = defaultdict(list)
    for student in shapes:
        groups[answers[student]].append(student)
    for answer, students in groups.items():
        own = shapes[students[0]]
        both = own.keys() & model.keys()
        if (share := len(both) / len(model)) >= PASTE_SHARE:
            solution = Side([], code, _lines(model, both))
            yield Match(Side(students, answer, _lines(own, both)), solution, share)


def _lines(shapes: Shapes, keys: set[int]) -> list[int]:
    return sorted({line for key in keys for line in shapes[key]})


def save(
    folder: Path, records: Mapping[str, Record], questions: list[Question]
) -> None:
    """Compare the whole class. It is kept for `fill`, which rewrites the report."""
    handed_in = {
        student: (record.version.marks or {}).get("answers", {})
        for student, record in records.items()
    }
    found, names = {}, {question.name for question in questions}
    for question in questions:
        name = question.name
        answers = {
            student: own[name] for student, own in handed_in.items() if name in own
        }
        found[name] = compare(answers, question.stub, question.solution, names - {name})
    contents = {"format": FORMAT_VERSION, "exercises": found}
    write_atomically(folder / FINDINGS, json.dumps(contents).encode())


def load(folder: Path) -> dict[str, Findings]:
    """What `save` found. Every `grade` finds it anew, so an unknown file is no loss."""
    try:
        contents = json.loads((folder / FINDINGS).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}

    def matches(data: Any) -> list[Match] | None:
        return data and [Match(Side(*a), Side(*b), share) for a, b, share in data]

    exercises = contents["exercises"] if contents["format"] == FORMAT_VERSION else {}
    return {
        name: Findings(matches(pairs), matches(pastes), unread)
        for name, (pairs, pastes, unread) in exercises.items()
    }
