"""Hold the WebAssembly sandbox to bubblewrap: the same marks, and the time for a class.

Linux only. It runs the parts that are named, or all. The others keep their record.
"""

import argparse
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from grading import five_exercises, measure, rows_of
from recording import record

from gradbook.exercises import catalogue
from gradbook.exercises.definition import Exercise
from gradbook.exercises.judging import Verdict
from gradbook.tools.grading import assignment, second_look
from gradbook.tools.grading.assignment import Question
from gradbook.tools.grading.sandbox import Sandbox, prepare

ROOT = Path(__file__).resolve().parents[1]
STUDENTS = 300
WORK = {
    "a loop in Python": "for i in range(10**6): y = i * i % 7",
    "small arrays": "for _ in range(50_000): y = (x[:5] * x[:5] + 1).sum()",
    "exp": "for _ in range(500): y = np.exp(x)",
    "comparison": "for _ in range(10_000): y = x > 0.5",
    "matrix product": "for _ in range(20): y = x.reshape(300, -1) @ x.reshape(-1, 300)",
    "sort": "for _ in range(30): y = np.sort(x)",
}


def built_in(question: Question) -> dict[str, list[str]]:
    """The answers that an exercise comes with."""
    return {"references": [question.solution], "mistakes": question.wrong_answers}


def written_apart(question: Question) -> dict[str, list[str]]:
    """Model-written answers by other routes: a right one, and any in diagnoses.json."""
    chapter = catalogue.built_in()[question.name].chapter.replace("-", "_")
    right = (ROOT / f"tests/exercises/answers/{chapter}.py").read_text("utf-8")
    rows = json.loads((ROOT / "benchmarks/diagnoses.json").read_bytes())["answers"]
    wrong = [row["code"] for row in rows if row["exercise"] == question.name]
    has_it = question.name in re.findall(r"\w+", right)  # derivations are elsewhere
    return {"other right answers": [right] * has_it, "other wrong answers": wrong}


def compared(
    exercises: Sequence[Exercise],
    native: Sandbox,
    wasm: Sandbox,
    answers_to: Callable[[Question], dict[str, list[str]]] = built_in,
) -> dict[str, Any]:
    """Each answer's verdict in both, after the parts that it builds on."""
    with TemporaryDirectory() as scratch:
        (Path(scratch) / "private").mkdir()
        for name, text in assignment.private_files("all", exercises, seed=1).items():
            (scratch / name).write_text(text, "utf-8")
        questions = assignment.read_assignment(Path(scratch)).questions
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    different = []
    for question in questions:
        for kind, answers in answers_to(question).items():
            for answer in answers:
                there, here = (
                    second_look.attempt([question.references, answer], question, box)[1]
                    for box in (native, wasm)
                )
                statuses[kind][here.status] += 1
                if _mark(here) != _mark(there):
                    different.append([question.name, kind, there.status, repr(here)])
    return statuses | {"different": different}


def _mark(verdict: Verdict) -> tuple[str, float, str]:
    return verdict.status, verdict.credit, verdict.mistake


def marks(answers_to: Callable[[Question], dict[str, list[str]]]) -> dict[str, Any]:
    """Every built-in exercise, with its own limits."""
    with Sandbox(prepare("bubblewrap")) as native, Sandbox(prepare("wasm")) as wasm:
        return compared([*catalogue.built_in().values()], native, wasm, answers_to)


def slowness() -> dict[str, Any]:
    """Processor time in a new WebAssembly process, over that in bubblewrap."""

    def seconds(box: Sandbox, work: str) -> float:
        statements = ["import time", "x = np.random.rand(90_000)"]
        statements += ["start = time.process_time()", work]
        statements += ["took = time.process_time() - start", "f = lambda: took"]
        job = {"name": "f", "statements": statements, "library": "", "lent": []}
        rest = {"inputs": [[]], "several": False, "seconds": 60, "megabytes": 1000}
        with box:
            return box.run(job | rest)["seen"][0]["result"][0]["data"][0]

    native, wasm = Sandbox(prepare("bubblewrap")), Sandbox(prepare("wasm"))
    return {k: round(seconds(wasm, w) / seconds(native, w), 1) for k, w in WORK.items()}


def a_class() -> dict[str, Any]:
    """`gradbook grade` on the sample class of grading.py, once Pyodide is prepared."""
    prepare("wasm")
    figures: dict[str, Any] = {"students": STUDENTS}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sample = ["sample-class", "hw", "--out", "class", "--students", str(STUDENTS)]
        measure(folder, ["gradbook", "assign", *five_exercises(), "--out", "hw"])
        measure(folder, ["gradbook", *sample])
        for name in ("bubblewrap", "wasm"):
            grade = ["grade", "hw", "class/submissions", "--out", name]
            before, load = _cpu_seconds(), os.getloadavg()[0]
            figures[name] = measure(folder, ["gradbook", *grade, "--sandbox", name])
            figures[name]["load before"] = round(load, 1)
            if name == "wasm":  # nobody is told what bubblewrap's children used
                figures[name]["cpu_seconds"] = round(_cpu_seconds() - before, 1)
        pairs = zip(
            rows_of(folder / "bubblewrap"), rows_of(folder / "wasm"), strict=True
        )
        return figures | {"same rows": sum(a == b for a, b in pairs)}


def _cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


if __name__ == "__main__":
    parts: dict[str, Callable[[], dict[str, Any]]] = {
        "marks": partial(marks, built_in),
        "others": partial(marks, written_apart),
        "slowness": slowness,
        "class": a_class,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    fresh = {name: parts[name]() for name in parser.parse_args().parts or parts}
    kept = Path(__file__).with_name("results") / "wasm-sandbox.json"
    figures = (json.loads(kept.read_bytes()) if kept.exists() else {}) | fresh
    record(kept.stem, {name: figures[name] for name in parts if name in figures})
