"""Keep what was handed in with the results, so that a regrade needs no download."""

from pathlib import Path
from typing import Any

from gradbook.support.files import write_atomically
from gradbook.tools.grading.submissions import Submission
from gradbook.tools.grading.unpacking import File
from gradbook.tools.outputs import checksum

FOLDER = ".handed-in"  # each file is there under its checksum


def keep(submission: Submission, results: Path) -> dict[str, Any]:
    """Copy the files that can be read, and return what `recall` needs."""
    (results / FOLDER).mkdir(exist_ok=True)
    files = []
    for file in submission.files:
        contents = file.path.read_bytes() if file.path else b""
        name = checksum(contents) if file.path else ""
        if name and not _is_whole(results / FOLDER / name):
            write_atomically(results / FOLDER / name, contents)
        files.append([file.parts, name, file.problem, file.harmless])
    return {"files": files, "doubt": submission.doubt}


def recall(student: str, kept: dict[str, Any], results: Path) -> Submission | None:
    """None unless every copy is there, just as it was handed in."""
    files = [
        File(tuple(parts), results / FOLDER / name if name else None, problem, harmless)
        for parts, name, problem, harmless in kept.get("files", [])
    ]
    if files and all(_is_whole(file.path) for file in files if file.path):
        return Submission(student, files, doubt=kept["doubt"])
    return None


def _is_whole(path: Path) -> bool:
    return path.is_file() and checksum(path.read_bytes()) == path.name
