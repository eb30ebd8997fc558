"""Read a results folder from before format 1.

It has a copy of grades.csv as it was written, and the marks of every submission that
it has seen, under checksums. Each regrading moved the edits to a grades-edited-*.csv.
"""

import json
from pathlib import Path
from typing import Any

from gradbook.exercises.judging import REVIEW, RIGHT, WRONG
from gradbook.tools.grading import edits, names
from gradbook.tools.grading.records import (
    Record,
    Row,
    Scheme,
    Version,
    marked,
    total,
)
from gradbook.tools.grading.revisions import Cells
from gradbook.tools.grading.tables import as_number, plain

UNKNOWN = "unknown"  # in place of a submission's checksum
KEPT = "before-upgrade"


def rows_in(path: Path, known: list[str]) -> dict[str, Cells]:
    """Empty if there is no such file, as when the first run was interrupted."""
    return edits.contents_of(edits.read_grades(path), known) if path.exists() else {}


def scheme_of(rows: dict[str, Cells], today: Scheme | None) -> Scheme:
    """The points show in the marks, but for an exercise that nobody got right."""
    if not rows:
        return today or Scheme({}, 0)
    first = next(iter(rows.values()))
    spelled = {name.casefold(): name for name in (today.points if today else [])}
    most = as_number(first["max_score"]) or 0
    points = {
        spelled.get(name, name): max(as_number(r[name]) or 0 for r in rows.values())
        for name in first
        if name not in edits.COLUMNS
    }
    if today and abs(today.max_score - most) < edits.CLOSE:
        points = {name: p or today.points.get(name, 0) for name, p in points.items()}
    rest = most - sum(points.values())
    return Scheme({name: p or rest for name, p in points.items()}, most)


def records_of(
    rows: dict[str, Cells], scheme: Scheme, saved: list[Path], grades: Path
) -> tuple[dict[str, Record], list[str]]:
    """Each student's record, with the displaced edits back in, and notes on those."""
    every = [json.loads(path.read_bytes()) for path in saved]
    every = [marks for marks in every if _is_old(marks, scheme)]
    records, notes = {}, []
    for student, cells in rows.items():
        marks = _source_of(student, cells, every, scheme) or _marks_in(cells, scheme)
        files = {marks["file"]: "marked"} if marks["file"] else {}
        records[student] = Record([Version("", UNKNOWN, files, marks, keys=[*files])])
    latest: dict[str, tuple[Path, Cells]] = {}
    displaced = grades.parent.glob("grades-edited-*.csv")
    for path in [*sorted(displaced, key=lambda path: path.stat().st_mtime), grades]:
        for student, cells in rows_in(path, [*rows]).items():
            changes = edits.changed(cells, rows.get(student, {}), scheme)
            is_comparable = {name.casefold() for name in scheme.points} <= set(cells)
            if changes and (
                path == grades
                or (is_comparable and not _source_of(student, cells, every, scheme))
            ):
                latest[student] = path, changes
    for student, (path, changes) in latest.items():
        if path != grades:  # whose edits are read as in any other folder
            _restore(changes, records.setdefault(student, Record()), scheme)
            if sum(bool(m["file"]) and _is_by(student, m) for m in every) > 1:
                records[student].edit.contents = ""  # there was another submission
            notes.append(f"Edited in {path.name}, and now restored: {student}")
    return records, notes


def set_aside(folder: Path, patterns: list[str]) -> list[str]:
    """Nothing tells whether these files were edited, so they are moved, and kept."""
    paths = [path for pattern in patterns for path in folder.glob(pattern)]
    for path in paths:
        target = folder / KEPT / path.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        while target.exists():
            target = target.with_stem(f"{target.stem}-again")
        path.rename(target)
    return [f"What an older gradbook wrote is now in {folder / KEPT}."] * bool(paths)


def _restore(changes: Cells, record: Record, scheme: Scheme) -> None:
    """What makes no sense today is shown to a person, and not refused."""
    attempt = Record(record.versions)
    try:
        edits.enter(changes, attempt, scheme)
        record.edit = attempt.edit
    except ValueError as error:
        entered = ", ".join(f"{name} {text}" for name, text in changes.items())
        record.edit.status = names.tidy(f"{REVIEW}: once edited to {entered}; {error}")


def _source_of(
    student: str, cells: Cells, every: list[dict[str, Any]], scheme: Scheme
) -> dict[str, Any] | None:
    """The saved marks from which the grader would write this row, at some points."""
    row = _row(cells, scheme)
    rescaled = as_number(cells.get("max_score", "")) != scheme.max_score
    for marks in (marks for marks in every if _is_by(student, marks)):
        own = marked(Version("", "", {}, marks), scheme)
        pairs = zip(own.cells.values(), row.cells.values(), strict=True)
        if (
            plain(edits.as_text(own.status)) == plain(row.status)
            and all(a == b or (rescaled and a and b) for a, b in pairs)
            and row.score == total(row.cells)
        ):
            return marks
    return None


def _is_by(student: str, marks: dict[str, Any]) -> bool:
    """Marks of what could not be read name no file, and could be anyone's."""
    top = marks["file"].partition("/")[0]
    if label := names.LABEL.fullmatch(student):
        return not top or (top.startswith(label["name"]) and f"_{label['id']}_" in top)
    owners = [top, names.stem(top), names.COPY.sub("", names.stem(top))]
    owners += [upload.label for upload in names.canvas_readings(top)]
    return not top or student.casefold() in (names.tidy(o).casefold() for o in owners)


def _marks_in(cells: Cells, scheme: Scheme) -> dict[str, Any]:
    """As much of the marks as the row itself shows."""
    row = _row(cells, scheme)
    verdicts = [
        {"name": name, "status": RIGHT if points else WRONG}
        for name, points in row.cells.items()
        if points is not None
    ]
    doubts = [row.status.removeprefix(f"{REVIEW}: ")] * (row.kind == REVIEW)
    return {"file": "", "doubts": doubts, "verdicts": verdicts}


def _row(cells: Cells, scheme: Scheme) -> Row:
    points = {name: as_number(plain(cells[name.casefold()])) for name in scheme.points}
    return Row(cells["status"], as_number(plain(cells["score"])), points)


def _is_old(marks: dict[str, Any], scheme: Scheme) -> bool:
    """Whether these are this assignment's, and not made by the upgrade itself."""
    exercises = {verdict["name"] for verdict in marks["verdicts"]}
    return "files" not in marks and exercises <= scheme.points.keys()
