"""Gradescope's autograder: the zip to upload, and the program that it runs there.

Gradescope's container cannot start a sandbox. It runs as root, so the key is made
readable by root alone, and answers run as the user `nobody`.
"""

import io
import json
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gradbook.exercises.judging import REVIEW
from gradbook.support import layout
from gradbook.support.files import write_atomically
from gradbook.tools.grading import sandbox
from gradbook.tools.grading.assignment import (
    AMENDMENTS,
    KEY,
    SELF_CHECK,
    SETTINGS,
    Assignment,
    read_assignment,
)
from gradbook.tools.grading.marking import mark
from gradbook.tools.grading.records import points_for
from gradbook.tools.grading.submissions import Submission
from gradbook.tools.grading.unpacking import File, Unpacker
from gradbook.tools.grading.written import answers
from gradbook.tools.grading.written.questions import FILE, read_paper

LEFT_OUT = {"chapters", "checks", "experiments", "plots", "projects", "publishing"}
CONTAINER = "container-megabytes"  # the file that says how much memory there is
GRADER_MEGABYTES = 250


def zipped(folder: Path, container: int) -> bytes:
    """The zip carries the grader, so it needs no copy of gradbook from anywhere."""
    from gradbook.tools.publishing import sources  # which the zip leaves out

    questions = read_assignment(folder).questions
    private = [p for p in (SETTINGS, KEY, AMENDMENTS, FILE) if (folder / p).exists()]
    files = {path.as_posix(): folder / path for path in private}
    files |= {
        name: Path(__file__).with_name("templates") / name
        for name in ("setup.sh", "run_autograder")
    }
    for path in sources.library(layout.PACKAGE):
        name = path.relative_to(layout.PACKAGE.parent)
        if name.suffix == ".py" and not LEFT_OUT & set(name.parts):
            files[name.as_posix()] = path
    texts = {member: path.read_text("utf-8") for member, path in files.items()}
    texts[SELF_CHECK.as_posix()] = json.dumps(
        {q.name: (*q.earlier, q)[0].self_check for q in questions}
    )
    texts[CONTAINER] = str(container)
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
        for member, text in texts.items():
            info = zipfile.ZipInfo(member)
            info.create_system = 3  # Unix, so that the mode counts
            info.external_attr = 0o100755 << 16  # an executable file
            archive.writestr(info, text, zipfile.ZIP_DEFLATED)
    return contents.getvalue()


def advice(folder: Path) -> str:
    """What the instructor must set up, so that the code's score is not the total."""
    if not (points := read_paper(folder).points):
        return ""
    return (
        f"\nIt gives {read_assignment(folder).max_score:g} points, for the code alone. "
        "Enable Gradescope's manual grading, and add these to its outline: "
        + ", ".join(f"{name} ({worth:g})" for name, worth in points.items())
    )


def _on_written(files: list[File], assignment: Assignment) -> list[str]:
    """Tell the student, while there is time, if an answer cannot be found."""
    if not (points := assignment.written.points):
        return []
    found = answers.find(files, assignment).answers
    return [
        f"This score is for the code alone, and is not your total. A person marks "
        f"the written questions, which are worth {sum(points.values()):g} more.",
        *(" ".join([f"{name}: {a.kind}.", *a.notes]) for name, a in found.items()),
    ]


def autograde(root: Path) -> None:
    """Mark root/submission, and write root/results/results.json.

    After trouble of its own it writes nothing, so that Gradescope shows an error.
    """
    assignment, launch = read_assignment(root / "source"), sandbox.prepare("user")
    # An answer must run out of memory before the container does.
    room = int((root / "source" / CONTAINER).read_text()) - GRADER_MEGABYTES
    assignment = assignment._replace(
        questions=[
            q._replace(megabytes=min(q.megabytes, room)) for q in assignment.questions
        ]
    )
    with TemporaryDirectory() as scratch:
        files = Unpacker(Path(scratch)).everything(root / "submission")
        nothing = File(("",), problem="an empty folder")
        marks = mark(Submission("", files or [nothing]), assignment, launch)
        written = _on_written(files, assignment)
    tests: list[dict[str, Any]] = [
        {
            "name": f"{question.title} ({question.name})",
            "score": points_for(verdict.credit, question.points),
            "max_score": question.points,
            "status": "passed" if verdict else "failed",
            "tags": [REVIEW] * (verdict.status == REVIEW),
            "output": f"{verdict}\n\n{marks.answers.get(question.name, '')}".strip(),
            "output_format": "text",
            "visibility": "after_published",  # the output shows a secret input
        }
        for question, verdict in zip(assignment.questions, marks.verdicts, strict=False)
    ]
    lines = [f"{name}: {fate}" for name, fate in marks.files.items()]
    if marks.doubts:
        lines.append(f"Your submission {marks.status}")
        lines.append("Mend it and submit again, or ask for it to be marked by hand.")
    results = {
        "score": sum(test["score"] for test in tests),
        "output": "\n".join([*lines, *written]),
        "output_format": "text",
        "tests": tests,
    }
    write_atomically(root / "results/results.json", json.dumps(results).encode())


if __name__ == "__main__":
    autograde(Path(sys.argv[1]))
