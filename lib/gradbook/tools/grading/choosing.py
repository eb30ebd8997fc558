"""Read a student's files, choose the one to mark, and say what became of each."""

import re
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from gradbook.tools.grading.assignment import Assignment
from gradbook.tools.grading.documents import Cell, Document, read_document
from gradbook.tools.grading.parsing import Parser
from gradbook.tools.grading.readings import Notebook
from gradbook.tools.grading.setup_cell import MARKER
from gradbook.tools.grading.stand_ins import STAND_INS
from gradbook.tools.grading.submissions import is_later, own_names
from gradbook.tools.grading.unpacking import File

MAX_FILES = 50
SUPERSEDED = "passed over: there is a later file"
NEVER_THEIRS = {*sys.stdlib_module_names, "numpy", *STAND_INS}


class Work(NamedTuple):
    """A file that has been read, and has something of this assignment in it."""

    file: File
    document: Document
    notebook: Notebook
    faults: list[tuple[str, str]]
    helpers: dict[File, str]  # the files that it runs or imports, with their fates
    answers: dict[str, list[str]]  # the likeliest reading of each that was attempted
    absent: list[str]  # the files that it takes names from, and that are not here


class Choice(NamedTuple):
    """With no `work`, the choice takes a person's judgement, and `doubt` says why."""

    work: Work | None
    doubt: str
    fates: dict[str, str]
    passed: dict[str, str]  # each exercise that a saved check calls right, and where
    rivals: Sequence[Work] = ()  # not marked, and no earlier copy of the marked file


def choose(files: list[File], assignment: Assignment) -> Choice:
    """The latest file that has answers in it, if that is clear."""
    if sum(bool(file.path) for file in files) > MAX_FILES:
        doubt = f"more than the limit of {MAX_FILES} notebooks and scripts"
        return Choice(None, doubt, _fates(files, {}, "passed over: too many files"), {})
    stubs = {q.name: _spelled(q.stub) for q in assignment.questions}
    driven = {
        q.name: set(q.sheet.get("builds_on", []))
        & set(re.findall(r"\w+", q.sheet.get("driver", "")))
        for q in assignment.questions
    }
    documents, unread = {}, {}
    for file in files:
        try:
            if not file.path:
                unread[file] = file
                continue
            documents[file] = read_document(file.path, file.parts[-1])
        except ValueError as error:
            unread[file] = _unreadable(file, error)
    works = []
    for file in documents:
        found = _work_in(file, documents, stubs, driven)
        if isinstance(found, Work):
            works.append(found)
        else:
            unread[file] = found
    helpers = {file for work in works for file in work.helpers}
    mains = [work for work in works if work.file not in helpers] or works
    fates = {file: f"passed over: it is {f.problem}" for file, f in unread.items()}
    work, doubt = _latest(
        mains, [f for file, f in unread.items() if file not in helpers], fates
    )
    if work:
        fates |= work.helpers
        fates[work.file] = "marked"
    passed = {
        name: file.name
        for file in sorted(documents, key=lambda file: fates.get(file) == "marked")
        for name in stubs
        for text in (documents[file].outputs, documents[file].prose)
        if re.search(rf"\b{name}: right\.", text)
    }
    otherwise = "passed over: another file uses it" if work else "left for review"
    called = own_names(documents)
    rivals = [w for w in works if work and called[w.file] != called[work.file]]
    return Choice(work, doubt, _fates(files, fates, otherwise), passed, rivals)


def defines(text: str, name: str) -> bool:
    """Whether some text, which need not be code, defines this function or class."""
    return re.search(rf"\bdef\s+{name}\b|\bclass\s+{name}\s*[(:]", text) is not None


@cache
def _spelled(stub: str) -> str:
    return Parser().statements([Cell(stub)])[0].source


def _latest(
    works: list[Work], others: list[File], fates: dict[File, str]
) -> tuple[Work | None, str]:
    if attempts := [work for work in works if work.answers]:
        fates |= {
            w.file: "passed over: it has no answers" for w in works if not w.answers
        }
        works = attempts
    # A file that cannot be read could be the real submission.
    rivals = [work.file for work in works] + [f for f in others if not f.harmless]
    latest = [f for f in rivals if not any(is_later(other, f) for other in rivals)]
    fates |= {w.file: SUPERSEDED for w in works if w.file not in latest}
    if unread := [f for f in latest if f.problem] if works else others:
        telling = [f"{f.parts[-1]} is {f.problem}" for f in unread if f.parts[-1]]
        return None, "; ".join(telling[:3]) or "an empty folder"
    # Of a notebook and its export, the one with saved outputs says more.
    chosen, *copies = sorted(
        (w for w in works if w.file in latest), key=lambda w: not w.document.outputs
    )
    if any(copy.answers != chosen.answers for copy in copies):
        names = " and ".join(work.file.name for work in [chosen, *copies])
        return None, f"{names} are different files, with no way to tell the later"
    fates |= {copy.file: "passed over: it has the same answers" for copy in copies}
    return chosen, ""


def _fates(files: list[File], known: dict[File, str], otherwise: str) -> dict[str, str]:
    return {file.name: known.get(file, otherwise) for file in files if file.parts[-1]}


def _unreadable(file: File, error: Exception) -> File:
    notes = not re.search(r"\.(ipynb|py)\b", file.parts[-1], re.IGNORECASE)
    return File(file.parts, problem=str(error), harmless=notes)


def _work_in(
    file: File,
    documents: dict[File, Document],
    stubs: dict[str, str],
    driven: dict[str, set[str]],
) -> Work | File:
    """The work in a file, or the file with the reason that there is none."""
    document, helpers = documents[file], dict[File, str]()

    def find(name: str) -> list[Cell]:
        found = _named(name, [other for other in documents if other != file])
        helpers.update(dict.fromkeys(found, SUPERSEDED))
        helpers.update(dict.fromkeys(found[:1], "used by the marked file"))
        return documents[found[0]].cells if found else []

    try:
        parser = Parser(find)
        statements = parser.statements(document.cells)
        notebook = Notebook(statements, set(stubs.values()), driven)
        answers = {
            name: [statement.source for statement in next(notebook.readings(name))]
            for name in stubs
            if name in notebook.attempted
        }
    except ValueError as error:
        return _unreadable(file, error)
    text = f"{document.code}\n{document.prose}"
    made_for = " ".join(re.findall(rf"{MARKER}\W+([\w ]*)", text)).split()
    if made_for and not set(stubs) <= set(made_for):
        problem = "another assignment's notebook"
    elif stubs and not (answers or any(defines(text, name) for name in stubs)):
        problem = (
            "a helper or another assignment's: it has none of this one's functions"
        )
    else:
        return Work(
            file, document, notebook, parser.faults, helpers, answers, parser.absent
        )
    return File(file.parts, problem=problem, harmless=True)


def _named(name: str, files: list[File]) -> list[File]:
    """The files once called `name`, latest first. Uploading adds to both its ends."""
    stem, _, ending = name.rpartition(".")
    if stem in NEVER_THEIRS:
        return []
    uploaded = re.compile(
        rf"(.*_(\d+|assignsubmission_file)_)?{re.escape(stem)}(-\d+| ?\(\d+\))?"
        rf"\.{re.escape(ending)}",
        re.IGNORECASE,
    )
    found = [file for file in files if uploaded.fullmatch(file.parts[-1])]
    return sorted(found, key=lambda f: sum(is_later(other, f) for other in found))
