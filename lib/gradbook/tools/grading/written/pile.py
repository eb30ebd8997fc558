"""The folder `written` of the results: all that a marker needs, and nobody's name.

class.json   the questions, and which answers count now
answers/     each submission's text, kept even when a later one replaces it
images/      the pictures in those
marks/       a file for each marker
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gradbook.support.files import write_atomically
from gradbook.tools.grading.written.answers import FOUND, Answer, Script
from gradbook.tools.grading.written.marks import Marks, Standing, files_in
from gradbook.tools.grading.written.questions import Item, Paper, Question
from gradbook.tools.outputs import checksum

FORMAT_VERSION = 1
FOLDER, INDEX, MARKS = "written", "class.json", "marks"


class Pile:
    """A class's answers, and their marks."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        index = _read(folder / INDEX)
        try:
            self.title: str = index["title"]
            self.id: str = index["id"]
            self.questions = {q["name"]: _question(q) for q in index["questions"]}
            # For each code: its file, each answer's kind and checksum, and what
            # `annotate` adds.
            self.students: dict[str, dict[str, Any]] = dict(index["students"])
        except (KeyError, TypeError) as error:
            raise ValueError(f"cannot use {folder / INDEX}: {error!r}") from None
        self.marks = Marks(folder / MARKS, self.id)

    @property
    def to_mark(self) -> list[str]:
        """The codes of all who are not left out."""
        return [code for code, s in self.students.items() if not s.get("left_out")]

    def standing(self, question: str, code: str) -> Standing:
        """Where the marking of one answer stands."""
        _, answer = self.students[code]["answers"][question]
        return self.marks.standing(self.questions[question], code, answer)

    def script(self, code: str) -> dict[str, Any]:
        """What counts of this student's writing."""
        name = Path(self.students[code]["file"]).name
        return _read(self.folder / "answers" / name)

    def earlier(self, question: str, code: str, answer: str) -> str:
        """The text that had this checksum, unless it is not in this copy."""
        for path in self.folder.glob(f"answers/{code}-*.json"):
            found = _read(path)["answers"].get(question, {})
            if found.get("checksum") == answer:
                return found["text"]
        return ""


def locate(folder: Path) -> Path:
    """The pile, given itself or the results that hold it."""
    for place in (folder / FOLDER, folder):
        if (place / INDEX).is_file():
            return place
    raise ValueError(
        f"{folder} has no written answers: name the results of an assignment with "
        f"written questions, or a copy of their folder `{FOLDER}`"
    )


def marks_in(path: Path) -> list[Path]:
    """What a marker sent back: a file, or any of the folders around it."""
    if not path.is_dir():
        return [path]
    for place in (path, path / MARKS, path / FOLDER / MARKS):
        if found := files_in(place):
            return found
    raise ValueError(f"{path} holds no marker's file, whose name ends in .jsonl")


def code_of(student: str, paper: str) -> str:
    """What markers see in place of a name. It differs in every assignment."""
    return checksum(ascii((paper, student)).encode())[:10]


def file_of(code: str, contents: str) -> str:
    """Where the answers of the submission with this checksum are kept."""
    return f"{code}-{contents[:12]}.json"


def keep(folder: Path, name: str, script: Script, origin: str) -> None:
    """Store a submission's answers. `origin` changes with any of its files."""

    def seen(answer: Answer) -> str:
        """All that a mark may rest on. With no answer, that is the other ones too."""
        parts = [answer.text, script.whole_rest, origin * answer.beyond]
        parts += [a.text for a in script.answers.values() if answer.kind != FOUND]
        return checksum(ascii([re.sub(r"\s+", " ", p) for p in parts]).encode())[:16]

    answers = {
        k: a._asdict() | {"checksum": seen(a)} for k, a in script.answers.items()
    }
    for image, contents in script.images.items():
        _update(folder / image, contents)
    _write(folder / "answers" / name, {"answers": answers, "rest": script.rest})


def write_index(
    folder: Path, title: str, paper: Paper, files: Mapping[str, str]
) -> None:
    """Say which file counts for each code."""
    students = {}
    for code, name in sorted(files.items()):
        if (folder / "answers" / name).exists():
            answers = _read(folder / "answers" / name)["answers"]
            sums = {k: (a["kind"], a["checksum"]) for k, a in answers.items()}
            if sums.keys() >= paper.points.keys():
                students[code] = {"file": name, "answers": sums}
    questions = [question._asdict() for question in paper.questions]
    index = {"title": title, "id": paper.id, "questions": questions}
    _write(folder / INDEX, index | {"students": students})
    (folder / MARKS).mkdir(exist_ok=True)


def annotate(folder: Path, remarks: Mapping[str, dict[str, Any]]) -> None:
    """Note for each code whether it is `left_out`, and which marks are `overridden`.
    A code that is not among them has no row any longer."""
    index = _read(folder / INDEX)
    for code, student in index["students"].items():
        student |= remarks.get(code, {"left_out": True})
    _write(folder / INDEX, index)


def _question(fields: dict[str, Any]) -> Question:
    rubric = {name: Item(*item) for name, item in fields["rubric"].items()}
    return Question(**fields)._replace(rubric=rubric)


def _read(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT_VERSION:
            raise ValueError(f"its format is {fields['format']}; upgrade gradbook")
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"cannot use {path}: {error}") from None
    return fields


def _write(path: Path, fields: dict[str, Any]) -> None:
    _update(path, json.dumps({"format": FORMAT_VERSION} | fields).encode())


def _update(path: Path, contents: bytes) -> None:
    if not (path.exists() and path.read_bytes() == contents):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, contents)
