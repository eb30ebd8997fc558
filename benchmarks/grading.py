"""Grade sample classes of a five-exercise assignment, beside nbgrader. Linux only.

It needs the `peers` dependency group.
"""

import csv
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import numpy as np
import psutil
from recording import record

from gradbook.exercises import catalogue
from gradbook.exercises.values import decode, decode_result
from gradbook.tools.grading.assignment import Question, read_assignment
from gradbook.tools.grading.bundle import library
from gradbook.tools.grading.sample import SCRATCH_WORK

SHARED = 100  # the class that both grade
PROGRAMS = Path(sys.executable).parent


def measure(folder: Path, *commands: list[str]) -> dict[str, float]:
    """Run commands side by side. Memory is summed over all their processes."""
    start, peak = perf_counter(), 0
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    running = [
        subprocess.Popen([PROGRAMS / c[0], *c[1:]], cwd=folder, **quiet)
        for c in commands
    ]
    while any(process.poll() is None for process in running):
        family = psutil.Process().children(recursive=True)
        sizes = (
            p.as_dict(["memory_info"])["memory_info"] for p in family if p.is_running()
        )
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(size.rss for size in sizes if size))
        sleep(0.1)
    if any(process.returncode for process in running):
        raise RuntimeError(f"{commands} failed")
    return {
        "seconds": round(perf_counter() - start, 1),
        "peak_megabytes": peak // 10**6,
    }


def five_exercises() -> list[str]:
    """The assignment that is timed."""
    known = catalogue.built_in().values()
    return [e.name for e in known if e.chapter == "logistic-regression"][1:6]


def ours(folder: Path, students: int) -> dict[str, float]:
    """Notebooks as assigned, each with a plotting cell and some wrong answers."""
    name = str(students)
    measure(
        folder, ["gradbook", "sample-class", "hw", "--out", name, "--students", name]
    )
    return measure(
        folder, ["gradbook", "grade", "hw", f"{name}/submissions", "--out", f"r{name}"]
    )


def cell(source: str, grade_id: str, **nbgrader: Any) -> dict[str, Any]:
    """A code cell with nbgrader's metadata."""
    flags = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    metadata = {"nbgrader": flags | {"grade_id": grade_id} | nbgrader}
    return {
        "cell_type": "code",
        "id": grade_id,
        "source": source,
        "metadata": metadata,
    } | {
        "outputs": [],
        "execution_count": None,
    }


def test_cell(question: Question) -> str:
    """The same secret inputs and outputs, as plain assertions."""
    lines = ["from numpy import array"]
    for case, seen in zip(
        question.sheet["inputs"], question.sheet["expected"], strict=True
    ):
        call = f"{question.name}(*{decode(case)!r})"
        result = call if question.sheet["several"] else f"[{call}]"
        expected = [part.tolist() for part in decode_result(seen["result"])]
        lines.append(f"assert all(map(np.allclose, {result}, {expected}))")
    return "\n".join(lines)


def nbgrader_notebook(questions: list[Question], answers: list[str]) -> str:
    """The same answers and plot, less our self-check, which nbgrader need not run."""
    setup = library(["sigmoid"])
    setup += "\nimport types\ngb = types.SimpleNamespace(sigmoid=sigmoid)"
    cells = [
        cell(setup, "setup", locked=True),
        cell(SCRATCH_WORK, "plot", solution=True),
    ]
    for question, answer in zip(questions, answers, strict=True):
        cells.append(cell(answer, question.name, solution=True))
        marks = {"grade": True, "locked": True, "points": question.points}
        cells.append(cell(test_cell(question), f"test-{question.name}", **marks))
    metadata = {
        "kernelspec": {
            "name": "python3",
            "display_name": "Python 3",
            "language": "python",
        }
    }
    return json.dumps(
        {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    )


def nbgrader(folder: Path) -> dict[str, float]:
    """It grades on one core, so it gets two courses, each with half of the class."""
    questions = read_assignment(folder / "hw").questions
    files = sorted(folder.glob(f"{SHARED}/submissions/*"))
    courses = [folder / "even", folder / "odd"]
    for half, course in enumerate(courses):
        notebooks = {"source": [question.solution for question in questions]}
        for file in (f for f in files[half::2] if f.stat().st_size > 1000):
            sources = [
                "".join(c["source"]) for c in json.loads(file.read_text())["cells"]
            ]
            notebooks[f"submitted/{file.name[:11]}"] = [
                s for s in sources if s.startswith("def ")
            ]
        for place, answers in notebooks.items():
            (course / place / "hw").mkdir(parents=True)
            (course / place / "hw/hw.ipynb").write_text(
                nbgrader_notebook(questions, answers)
            )
        measure(course, ["nbgrader", "generate_assignment", "hw"])
    commands = (
        ["nbgrader", "autograde", "hw", f"--CourseDirectory.root={c}"] for c in courses
    )
    figures = measure(folder, *commands)
    theirs: dict[str, float] = {}
    for course in courses:
        measure(course, ["nbgrader", "export"])
        theirs |= {row["student_id"]: float(row["score"]) for row in rows_of(course)}
    graded = [row for row in rows_of(folder / f"r{SHARED}") if row["score"]]
    agreed = sum(theirs[row["student"][:11]] == float(row["score"]) for row in graded)
    return figures | {"graded": len(graded), "same_score": agreed}


def rows_of(results: Path) -> list[dict[str, str]]:
    """The rows of a grades.csv."""
    return list(csv.DictReader((results / "grades.csv").read_text().splitlines()))


if __name__ == "__main__":
    np.set_printoptions(floatmode="unique")
    with TemporaryDirectory() as name:
        folder = Path(name)
        measure(folder, ["gradbook", "assign", *five_exercises(), "--out", "hw"])
        figures = {f"gradbook, {SHARED}": ours(folder, SHARED)}
        figures[f"nbgrader, {SHARED}"] = nbgrader(folder)
        figures |= {f"gradbook, {n}": ours(folder, n) for n in (300, 3000)}
    record("grading", figures)
