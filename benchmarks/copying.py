"""How often the report flags honest answers, how many copies it finds, and how fast.

    python benchmarks/copying.py FOLDER

FOLDER holds people's answers to one task, a .py file each. Files that are known to have
one source share a prefix, as in `A-1.py` and `A-2.py`, and only the first is used.
"""

import ast
import json
import sys
import time
from pathlib import Path
from random import Random
from typing import Any

from disguises import STEPS, disguised
from recording import record

from gradbook.exercises import catalogue
from gradbook.tools.grading.copying import compare

ROOT = Path(__file__).parents[1]


def flagged(answers: dict[str, str]) -> set[str]:
    pairs = compare(answers, "", "").pairs or []
    return {name for pair in pairs for name in pair.left.students + pair.right.students}


def by_people(folder: Path) -> dict[str, Any]:
    files = sorted(folder.glob("*.py"), reverse=True)
    everyone = {file.stem: file.read_text("utf-8") for file in files}
    answers = {name.partition("-")[0]: code for name, code in everyone.items()}
    rng, shares = Random(0), {}
    for size in (12, 30):
        classes = [dict(rng.sample([*answers.items()], size)) for _ in range(200)]
        shares[size] = round(sum(len(flagged(c)) for c in classes) / (200 * size), 4)
    caught = {
        step.__name__: sum(
            "copy" in flagged(answers | {"copy": disguised(code, k + 1)})
            for code in answers.values()
        )
        for k, step in enumerate(STEPS)
    }
    # Each answer in turn plays the published solution.
    tried = [
        compare({n: c for n, c in answers.items() if n != name}, "", code).pastes
        for name, code in answers.items()
    ]
    pastes = [found for found in tried if found is not None]
    related = {name for name in everyone if "-" in name}
    return {
        "answers": len(answers),
        "flagged": len(flagged(answers)),
        "share_flagged_in_classes_of": shares,
        "copies_caught": caught,
        "tried_as_pastes": len(pastes) * (len(answers) - 1),
        "taken_for_pastes": sum(len(m.left.students) for ms in pastes for m in ms),
        "related_answers": len(related),
        "related_flagged": len(flagged(everyone) & related),
    }


def by_a_model() -> dict[str, Any]:
    """Pastes of the book's solutions, against answers that a language model wrote."""
    exercises = catalogue.built_in()

    def is_paste(name: str, code: str) -> bool | None:
        exercise = exercises[name]
        found = compare({"one": code}, exercise.stub(), exercise.source()).pastes
        return None if found is None else bool(found)

    def counted(answers: list[tuple[str, str]]) -> dict[str, int]:
        verdicts = [is_paste(*answer) for answer in answers]
        compared = len(verdicts) - verdicts.count(None)
        return {"compared": compared, "flagged": verdicts.count(True)}

    blind = json.loads((ROOT / "benchmarks/diagnoses.json").read_text("utf-8"))
    second = [
        (node.name, ast.unparse(node))
        for file in (ROOT / "tests/exercises/answers").glob("project_*.py")
        for node in ast.parse(file.read_text("utf-8")).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in exercises
    ]
    parts = [e for e in exercises.values() if e.project]
    return {
        "exercises": sum(not e.judge for e in exercises.values()),
        "long_solutions": sum(is_paste(name, "") is not None for name in exercises),
        "written_blind": counted(
            [(a["exercise"], a["code"]) for a in blind["answers"]]
        ),
        "in_another_style": counted(second),
        "pastes": {
            step.__name__: counted(
                [(e.name, disguised(e.source(), k + 1)) for e in parts]
            )
            for k, step in enumerate(STEPS)
        },
    }


def seconds_for(students: int) -> float:
    """Of processor time, for a project in which no two answers are the same text."""
    parts = catalogue.projects()["project-network"].parts
    total = 0.0
    for part in parts:
        earlier = "".join(f"{other.source()}\n" for other in part.builds_on)
        answers = {
            f"student{k:04}": earlier + disguised(part.source(), len(STEPS), k)
            for k in range(students)
        }
        others = {other.name for other in parts} - {part.name}
        start = time.process_time()
        compare(answers, part.stub(), part.source(), others)
        total += time.process_time() - start
    return round(total, 1)


if __name__ == "__main__":
    figures = {"people": by_people(Path(sys.argv[1])), "model": by_a_model()}
    record("copying", figures | {"seconds": {n: seconds_for(n) for n in (250, 2500)}})
