"""Find the source of an assignment's exercises, and say where it has left the key."""

import ast
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gradbook.exercises import catalogue
from gradbook.exercises.definition import Exercise
from gradbook.exercises.sheets import public_sheet
from gradbook.support.files import write_atomically
from gradbook.tools.grading.assignment import Assignment, Question, key_entry

SOURCES = Path("private/sources.json")
OF_THE_CODE = {
    "solution": "reference",
    "references": "earlier parts",
    "modules": "support",
    "wrong_answers": "mistakes",
}
OF_THE_SHEET = {
    "inputs": "inputs",
    "tolerances": "tolerance",
    "bounds": "bounds",
    "points": "outputs' points",
    "lent": "permitted functions",
    "task": "task",
}
OF_THE_MACHINE = {"codes", "margin"}  # compressed bytes, and the luck in training


def remember(folder: Path, files: Sequence[Path]) -> None:
    """The paths start from the folder, so that the two can be moved together."""
    here, paths = folder.resolve(), [file.resolve() for file in files]
    names = [os.path.relpath(p, here) if p.drive == here.drive else p for p in paths]
    text = json.dumps([Path(name).as_posix() for name in names])
    write_atomically(folder / SOURCES, text.encode())


def exercises(folder: Path, files: Sequence[Path] = ()) -> dict[str, Exercise]:
    """The book's today, and those of these files or else of the remembered ones."""
    if not files and (folder / SOURCES).exists():
        names = json.loads((folder / SOURCES).read_bytes())
        files = [(folder / name).resolve() for name in names]
    if lost := [file for file in files if not file.is_file()]:
        raise ValueError(f"{lost[0]} is gone. Say where it is: `regrade --exercises`")
    return catalogue.built_in() | catalogue.by_name(catalogue.private(files))


def differences(exercise: Exercise, question: Question) -> list[str]:
    """Which parts are not as in the key. Layout and comments do not count."""
    sheet: Any = public_sheet(exercise)
    today, key = key_entry(exercise, sheet), question._asdict()
    found = [w for k, w in OF_THE_CODE.items() if _tree(today[k]) != _tree(key[k])]
    if _tree(sheet.get("driver")) != _tree(question.sheet.get("driver")):
        found.append("driver")
    if old := question.self_check:
        found += [
            w for k, w in OF_THE_SHEET.items() if not _alike(sheet.get(k), old.get(k))
        ]
    return found


def warnings(assignment: Assignment, folder: Path) -> list[str]:
    """A source that has changed, or does not run, never stops the key from marking."""
    dropped = [name for name, a in assignment.amendments.items() if a.dropped]
    questions = [q for q in assignment.questions if q.name not in dropped]
    try:
        known = exercises(folder)
        changes = {
            q.name: differences(known[q.name], q) for q in questions if q.name in known
        }
    except (ValueError, OSError) as error:
        return [f"The key could not be compared with its source: {error}"]
    found = [
        f"{name} no longer matches its key, in its {', '.join(parts)}. The marks "
        f"follow the key, until you run `gradbook regrade` with --mend {name} or "
        f"--accept-both {name}."
        for name, parts in changes.items()
        if parts
    ]
    if unknown := [q.name for q in questions if q.name not in known]:
        found.append(
            f"The key could not be compared with the source of {', '.join(unknown)}. "
            "Say where that is: `regrade --exercises`"
        )
    return found


def _tree(code: str | list[str] | dict[str, str] | None) -> list[str]:
    texts = code.values() if isinstance(code, dict) else code or []
    texts = [texts] if isinstance(texts, str) else texts
    return [ast.dump(ast.parse(text)) for text in texts]


def _alike(a: Any, b: Any) -> bool:
    """Plain data, less what another machine's arithmetic would change."""
    if isinstance(a, dict) and isinstance(b, dict):
        keys = {*a, *b} - OF_THE_MACHINE
        return all(_alike(a.get(key), b.get(key)) for key in keys)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_alike, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return repr(a) == repr(b) or math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-12)
    return a == b
