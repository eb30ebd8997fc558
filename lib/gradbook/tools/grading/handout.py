"""Write an assignment: a notebook for students, one with solutions, and the key."""

import re
import secrets
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
from nbformat.v4 import new_code_cell, new_markdown_cell

import gradbook
from gradbook.exercises import catalogue, judging, self_check, text
from gradbook.exercises.definition import Exercise
from gradbook.exercises.sheets import public_sheet
from gradbook.tools.grading.assignment import private_files
from gradbook.tools.grading.setup_cell import setup_cell
from gradbook.tools.notebooks import fold, notebook
from gradbook.tools.outputs import is_in_use

INSTRUCTIONS = """# {title}

Run the set-up cell first. Then complete each function, and run the `check` under it,
which tells you whether it is right and, if not, how it is wrong.

Keep each function's name, and do not change its arguments in place. You may add cells
and write helper functions. Marks come from the check's inputs and from others like
them. Hand in this notebook as an `.ipynb` file (in Colab: File, Download), with its
outputs, and with any file of your own that it runs."""


def choose(wanted: Sequence[str], private: Sequence[Exercise]) -> list[Exercise]:
    """The exercises that a list of chapters and exercise names stands for."""
    known = catalogue.by_name([*catalogue.built_in().values(), *private])
    chosen = []
    for word in wanted:
        found = [e for e in known.values() if word in (e.name, e.chapter)]
        if not found:
            options = {*known, *(e.chapter for e in known.values())}
            guess = "".join(
                f" Did you mean {w}?" for w in get_close_matches(word, options, 1)
            )
            raise ValueError(
                f"No chapter or exercise is named {word}.{guess} "
                "`gradbook exercises` lists them."
            )
        chosen += found
    return list(dict.fromkeys(chosen))


def assign(
    exercises: Sequence[Exercise],
    folder: Path,
    title: str | None = None,
    seed: int | None = None,
) -> Path:
    """Fill a new folder, and return the students' notebook."""
    if is_in_use(folder):
        raise ValueError(
            f"{folder} is in use, and may hold a key that you need: name a new folder"
        )
    for exercise in exercises:
        _try_out(exercise)
    title = title or folder.resolve().name
    name = re.sub(r"\W+", "-", folder.resolve().name) + ".ipynb"
    files = private_files(
        title, exercises, secrets.randbits(62) if seed is None else seed
    )
    setup = setup_cell(exercises)
    files[Path("student", name)] = _notebook(title, setup, exercises, solved=False)
    files[Path("solution", name)] = _notebook(title, setup, exercises, solved=True)
    if not (folder / ".gitignore").exists():  # whatever it is called, and worked in
        files[Path(".gitignore")] = "# Answers stay out of a public fork.\n*\n"
    folder.mkdir(parents=True, exist_ok=True)
    for part, mode in [("student", 0o777), ("solution", 0o700), ("private", 0o700)]:
        (folder / part).mkdir(mode)
    for path, contents in files.items():
        (folder / path).write_text(contents, "utf-8")
    return folder / "student" / name


def _try_out(exercise: Exercise) -> None:
    """As a student would write them, the solution must pass and each mistake fail."""

    def verdict(source: str) -> judging.Verdict:
        names: dict[str, Any] = {"__name__": "__main__", "np": np, "gb": gradbook}
        exec(source, names)
        return self_check.try_answer(names[exercise.name], public_sheet(exercise))

    if not (found := verdict(exercise.source())):
        raise ValueError(
            "A reference must stand alone, with np, the permitted gb functions, and "
            f"any helpers and imports inside it. This one does not:\n{found}"
        )
    if verdict(exercise.stub()):
        raise ValueError(f"{exercise.name}: no input shows up a fault in the starter")
    for mistake in exercise.mistakes:
        if verdict(exercise.source(mistake.function)):
            raise ValueError(
                f"{exercise.name}: no input shows up the mistake {mistake.name}"
            )


def _notebook(
    title: str, setup: str, exercises: Sequence[Exercise], solved: bool
) -> str:
    cells = [new_markdown_cell(INSTRUCTIONS.format(title=_plain(title)))]
    cells.append(new_code_cell(setup))
    fold(cells[-1], "Set-up: run this cell first. It defines np, gb and check.")
    for number, exercise in enumerate(exercises, start=1):
        cells.append(new_markdown_cell(text.for_notebook(exercise, number)))
        cells.append(new_code_cell(exercise.source() if solved else exercise.stub()))
        cells.append(new_code_cell(f"check({exercise.name})"))
        if solved and exercise.explanation:
            cells.append(new_markdown_cell(exercise.explanation))
    return nbformat.writes(notebook(cells))


def _plain(words: str) -> str:
    return re.sub(r"[\\`*_<>\[\]$&#]", r"\\\g<0>", " ".join(words.split()))
