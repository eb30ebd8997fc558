"""A feedback page for each student, and a report on the class."""

import re
from collections import Counter, defaultdict
from copy import deepcopy
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from gradbook.exercises.judging import REVIEW, RIGHT
from gradbook.tools.grading import copying, names, reasons
from gradbook.tools.grading.records import (
    GRADED,
    Record,
    Row,
    Scheme,
    doubts_of,
    marked,
    number,
    total,
)
from gradbook.tools.grading.results import Results
from gradbook.tools.outputs import Outputs, checksum

RARE_MISS = (
    "It passed the self-check, which earns the mark, but missed a few other tests."
)


class Student(NamedTuple):
    """What the report needs of one."""

    name: str
    record: Record
    row: Row
    page: str


def write_pages(results: Results) -> tuple[Path, list[str]]:
    """Return where the report is, and a note on each page that a person had edited."""
    outputs, scheme = Outputs(results.folder), results.scheme
    pages: dict[str, bytes] = {}
    notes = []

    def place(name: str, page: bytes) -> str:
        """A page that is not ours stays as it is, and ours goes beside it."""
        wanted = f"{name}.html"
        others = (f"{name}.new{k if k > 1 else ''}.html" for k in count(1))
        found = wanted
        while outputs.in_the_way({found: page}):
            found = next(others)
        if found != wanted:
            notes.append(f"{wanted} was edited, and is left alone. Today's is {found}.")
        pages[found] = page
        return found

    students = []
    for name, file_name in _file_names(sorted(results.records, key=str.casefold)):
        record = results.records[name]
        student = Student(name, record, record.row(scheme), "")
        page = _render("feedback.html", scheme=scheme, student=student)
        students.append(student._replace(page=place(f"feedback/{file_name}", page)))
    report = place("report", _report(results, students))
    outputs.write(pages)
    outputs.remove(n for n in outputs.ledger if n.endswith(".html") and n not in pages)
    return results.folder / report, notes


def feedback_to_send(results: Results, name: str, raw_math: bool) -> str:
    """A student's page with nothing from the key: only the self-check's inputs show."""
    scheme, record = results.scheme, deepcopy(results.records[name])
    for exercise, verdict in record.version.verdicts.items():
        if verdict["status"] == RIGHT and verdict.get("details"):
            verdict["message"] = RARE_MISS
        elif exercise not in scheme.public:
            lessons = scheme.lessons.get(exercise, {})
            kind = reasons.without_inputs(verdict.get("message", ""))
            verdict["message"] = lessons.get(verdict.get("mistake", ""), kind)
        if verdict["status"] in (RIGHT, REVIEW) or exercise not in scheme.public:
            verdict["details"] = ""
    student = Student(name, record, record.row(scheme), "")
    page = _render("feedback.html", scheme=scheme, student=student, raw_math=raw_math)
    return page.decode()


def _report(results: Results, students: list[Student]) -> bytes:
    scheme = results.scheme
    graded = [student for student in students if student.row.kind == GRADED]
    scores = [student.row.score or 0 for student in graded]
    mistakes = Counter(
        (name, verdict["mistake"])
        for student in students
        for name, verdict in student.record.version.verdicts.items()
        if verdict.get("mistake") in scheme.lessons.get(name, {})
    )
    alike = defaultdict(list)
    for student in students:
        alike[names.original(student.name)].append(student)
    return _render(
        "report.html",
        scheme=scheme,
        students=students,
        graded=graded,
        median=float(np.median(scores)) if scores else None,
        bars=_bars(scores, scheme),
        rates={name: _rate(graded, name, scheme) for name in scheme.points},
        mistakes=mistakes.most_common(15),
        alike=[
            group
            for name, group in alike.items()
            if group[1:] and name in (student.name.casefold() for student in group)
        ],
        regrades=results.regrades,
        copying=copying.load(results.folder),
        strays={source: files for source, files in results.strays.items() if files},
    )


def _bars(scores: list[float], scheme: Scheme) -> list[tuple[str, int]]:
    """A bar for each whole score while they fit; beyond that, tenths of the whole."""
    top = scheme.max_score
    whole = top <= 15 and all(x == int(x) for x in [*scheme.points.values(), *scores])
    edges = np.arange(top + 2) if whole else np.linspace(0, top, 11)
    counts = np.histogram(scores, edges)[0]
    return [
        (f"{edge:.3g}{'+' * (not whole)}", int(n))
        for edge, n in zip(edges, counts, strict=False)
    ]


def _rate(students: list[Student], name: str, scheme: Scheme) -> float | None:
    """The share who got it right, which an exercise worth no points has too."""
    right = [
        (row.cells[name] or 0) >= scheme.points[name]
        if name in [*record.edit.counted(scheme), *scheme.by_hand]
        else record.version.verdicts[name]["status"] == RIGHT
        for _, record, row, _ in students
        if row.cells[name] is not None
    ]
    return sum(right) / len(right) if right else None


def _file_names(students: list[str]) -> list[tuple[str, str]]:
    """Distinct even on a disk that ignores case, and no device's name on Windows."""
    spellings, pairs = Counter(student.casefold() for student in students), []
    for student in students:
        name = re.sub(r"[^\w-]+", "-", student).strip("-")[:50]
        is_device = re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)[\d¹²³]", name)
        if name != student or is_device or spellings[student.casefold()] > 1:
            name += f"-{checksum(ascii(student).encode())[:8]}"
        pairs.append((student, name))
    return pairs


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters |= {f.__name__: f for f in (number, total, marked, doubts_of)}
    templates.filters["with_math"] = _with_math
    return templates


def _with_math(text: str) -> str:
    from gradbook.tools.grading.written import markup  # `fill` runs without its extra

    return markup.with_math(text)


def _render(template: str, **values: Any) -> bytes:
    return (
        _templates()
        .get_template(template)
        .render(values)
        .encode(errors="backslashreplace")
    )
