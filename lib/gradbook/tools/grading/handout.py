"""Write an assignment: a notebook for students, one with solutions, and the key."""

import re
import secrets
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell

from gradbook.exercises import catalogue, judging, self_check, text
from gradbook.exercises.definition import Exercise
from gradbook.exercises.sheets import public_sheet
from gradbook.tools.grading.assignment import private_files
from gradbook.tools.grading.setup_cell import finales, setup_cell
from gradbook.tools.grading.written import cells as written_cells
from gradbook.tools.grading.written import questions
from gradbook.tools.notebooks import fold, notebook
from gradbook.tools.outputs import checksum, require_new

MAX_SETUP = 10_000_000  # characters; a submission must have room for its outputs too
INSTRUCTIONS = """\
Run the set-up cell first. Then complete each function or class, and run the `check`
under it, which tells you whether it is right and, if not, how it is wrong.

Keep each name, and change no argument in place unless the task says so. You may add
cells and write helper functions. Marks come from the check's inputs and from others
like them. Hand in this notebook as an `.ipynb` file (in Colab: File, Download), with
its outputs, and with any file of your own that it runs or imports."""

EXAM_INSTRUCTIONS = """\
Run the set-up cell first. Then complete each function or class. This is an exam, with
no hints and no self-check: test your answers on small inputs of your own.

Keep each name, and change no argument in place unless the task says so. You may add
cells and write helper functions. Hand in this notebook as an `.ipynb` file (in Colab:
File, Download), with its outputs."""
# In a written question: a hint in brackets, as a paragraph, or as one sentence.
HINT = re.compile(
    r"\s*(\(Hint:(\$[^$]*\$|[^$)])*\)|\*+Hint:\*+.*?(?=\n\n|\Z)"
    r"|Hint:(\$[^$]*\$|[^$])*?[.?](?=\s|\Z))",
    re.DOTALL,
)


def choose_all(
    wanted: Sequence[str], private: Sequence[Exercise], files: Sequence[Path]
) -> tuple[list[Exercise], list[questions.Question]]:
    """The exercises and the written questions. `files` have an instructor's own."""
    coded = _words([*catalogue.built_in().values(), *private])
    if not files and coded >= set(wanted):
        return choose(wanted, private), []
    from gradbook.tools.grading.written import selection  # it reads the whole book

    words, own = selection.by_word(files)
    if both := coded & set(own):
        raise ValueError(
            f"rename the written question {min(both)}: an exercise or a chapter has "
            "that name"
        )
    prose = [word for word in wanted if word in words and word not in coded]
    exercises = choose([word for word in wanted if word not in prose], private, words)
    written = {question.name: question for word in prose for question in words[word]}
    if own and not written.keys() & own:
        raise ValueError(f"Name the written questions to assign: {', '.join(own)}")
    return exercises, list(written.values())


def _words(exercises: Iterable[Exercise]) -> set[str]:
    return {word for e in exercises for word in (e.name, e.chapter)}


def choose(
    wanted: Sequence[str], private: Sequence[Exercise], others: Collection[str] = ()
) -> list[Exercise]:
    """The exercises that these chapters, projects and names stand for.

    A part brings the earlier parts that it builds on. `others` are further words.
    """
    known = catalogue.by_name([*catalogue.built_in().values(), *private])
    chosen = []
    for word in wanted:
        found = [e for e in known.values() if word in (e.name, e.chapter)]
        if not found:
            options = {*_words(known.values()), *others}
            guess = "".join(
                f" Did you mean {w}?" for w in get_close_matches(word, options, 1)
            )
            raise ValueError(
                f"No chapter, project or exercise is named {word}.{guess} "
                "`gradbook exercises` lists them, and `gradbook problems` the written."
            )
        chosen += [part for e in found for part in (*e.builds_on, e)]
    return list(catalogue.by_name(chosen).values())


def assign(
    exercises: Sequence[Exercise],
    folder: Path,
    title: str | None = None,
    seed: int | None = None,
    written: Sequence[questions.Question] = (),
    exam: bool = False,
) -> Path:
    """Fill a new folder, and return the students' notebook."""
    require_new(folder)
    for exercise in exercises:
        try_out(exercise)
    title = title or folder.resolve().name
    name = re.sub(r"\W+", "-", folder.resolve().name) + ".ipynb"
    seed = secrets.randbits(62) if seed is None else seed
    files = private_files(title, exercises, seed)
    if exam:
        written = [q._replace(text=HINT.sub("", q.text)) for q in written]
    setup = setup_cell(exercises)
    if len(setup) > MAX_SETUP:
        raise ValueError(
            f"The notebook's test data would take {len(setup) / 1e6:.1f} MB, and the "
            f"limit is {MAX_SETUP / 1e6:g}. Use fewer or smaller inputs or "
            "images, or make two assignments."
        )
    for part, solved in [("student", False), ("solution", True)]:
        files[Path(part, name)] = as_notebook(title, setup, exercises, solved, written)
    if exam:
        bare = setup_cell(exercises, exam)
        paper_text = as_notebook(title, bare, exercises, False, written, exam)
        files[Path("student", name)] = paper_text
    if written:
        given = written_cells.given(files[Path("student", name)])
        paper = questions.Paper(written, checksum(f"{seed} {title}".encode()), given)
        paper.check_names([exercise.name for exercise in exercises])
        files[questions.FILE] = questions.as_toml(paper)
    if not (folder / ".gitignore").exists():  # whatever it is called, and worked in
        files[Path(".gitignore")] = "# Answers stay out of a public fork.\n*\n"
    folder.mkdir(parents=True, exist_ok=True)
    for part, mode in [("student", 0o777), ("solution", 0o700), ("private", 0o700)]:
        (folder / part).mkdir(mode)
    for path, contents in files.items():
        (folder / path).write_text(contents, "utf-8")
    return folder / "student" / name


def try_out(exercise: Exercise) -> None:
    """As a student would write them, the solution must pass and each mistake fail."""

    def verdict(source: str) -> judging.Verdict:
        names: dict[str, Any] = exercise.scope() | {"__name__": "__main__"}
        exec(source, names)
        return self_check.try_answer(names[exercise.name], sheet, names)

    sheet = public_sheet(exercise)
    if not (found := verdict(exercise.source())):
        raise ValueError(
            "A reference must stand alone, with np, the permitted gb functions, and "
            "any helpers and imports inside it. It must give the same result each "
            f"time, and within its `seconds`. This one does not:\n{found}"
        )
    if (found := verdict(exercise.stub())).credit:
        fault = "the stub earns points as it is. Give that output none of its own"
        fault = "no input shows up a fault in the starter" if found else fault
        raise ValueError(f"{exercise.name}: {fault}")
    for mistake in exercise.mistakes:
        if verdict(exercise.source(mistake.function)):
            raise ValueError(
                f"{exercise.name}: no input shows up the mistake {mistake.name}"
            )


def as_notebook(
    title: str,
    setup: str,
    exercises: Sequence[Exercise],
    solved: bool,
    written: Sequence[questions.Question] = (),
    exam: bool = False,
) -> str:
    """The text of the students' notebook, or of the one with solutions."""
    opening = [f"# {_plain(title)}"]
    opening += [EXAM_INSTRUCTIONS if exam else INSTRUCTIONS] * bool(exercises)
    opening += [written_cells.INSTRUCTIONS] * bool(written)
    cells = [new_markdown_cell("\n\n".join(opening))]
    if exercises:
        cells.append(new_code_cell(setup))
        names = "np and gb" if exam else "np, gb and check"
        fold(cells[-1], f"Set-up: run this cell first. It defines {names}.")
    last = {e.project: e for e in exercises}
    first = {e.project: e for e in reversed(exercises)}
    for number, exercise in enumerate(exercises, start=1):
        if (project := exercise.project) and exercise is first[project]:
            heading = f"# {_plain(project.title)}"
            cells.append(new_markdown_cell(f"{heading}\n\n{project.introduction}"))
        cells.append(new_markdown_cell(text.for_notebook(exercise, number, exam)))
        cells.append(new_code_cell(exercise.source() if solved else exercise.stub()))
        if exam:  # a finale would show whether the parts work, too
            continue
        cells.append(new_code_cell(f"check({exercise.name})"))
        if solved and exercise.explanation:
            cells.append(new_markdown_cell(exercise.explanation))
        if project and project in finales(exercises) and exercise is last[project]:
            cells.append(new_markdown_cell(f"## Finale\n\n{project.finale_text()}"))
            cells.append(new_code_cell(text.finale(project)))
    for number, question in enumerate(written, start=len(exercises) + 1):
        answer = question.answer if solved else ""
        cells.append(new_markdown_cell(written_cells.statement(question, number)))
        cells.append(new_markdown_cell(written_cells.answer_cell(question, answer)))
    return nbformat.writes(notebook(cells))


def _plain(words: str) -> str:
    return re.sub(r"[\\`*_<>\[\]$&#]", r"\\\g<0>", " ".join(words.split()))
