"""Override one mark, with a reason and a marker that the student will see."""

from datetime import date
from pathlib import Path

from gradbook.tools.grading import classroom, edits, names
from gradbook.tools.grading.records import SCORE, Reason, Record, Scheme, number
from gradbook.tools.grading.results import open_graded

WITHDRAW = "none"  # in place of the points


def override(
    folder: Path, who: str, column: str, points: str, reason: str, marker: str
) -> list[str]:
    """Set an exercise's mark or the score, and say how the row now reads."""
    results = open_graded(folder)
    scheme, student = results.scheme, results.find(who)
    record, columns = results.records[student], [*scheme.points, SCORE]
    if column not in columns:
        raise ValueError(f"{column} is not one of the columns: {', '.join(columns)}")
    was_stale, edit = record.staleness(scheme), record.edit
    if points.casefold() == WITHDRAW:
        if column not in edit.figures:
            raise ValueError(f"{student} has no override of {column}")
        edit.reasons.pop(column, None)
        edit.cells.pop(column, None)
        edit.score = None if column == SCORE else edit.score
    elif not (reason.strip() and marker.strip()):
        raise ValueError("give a --reason and a --marker, which the student will see")
    else:
        signed = Reason(reason.strip(), names.tidy(marker), str(date.today()))
        _set(record, scheme, column, points, signed)
    if not was_stale or edit.figures.keys() <= {column}:  # nothing else is in doubt
        record.confirm(scheme)
    edits.check(record, scheme, has_new_cells=False)
    row = record.row(scheme)
    told = [f"{student}: {number(row.score) or 'no score'} out of "]
    told[0] += f"{number(scheme.max_score)}, {row.status}"
    if edit.score is not None and column != SCORE:
        told.append("The score was itself overridden, and overrules the sum.")
    return classroom.finish(results, results.notes, {}).notes + told


def _set(record: Record, scheme: Scheme, column: str, points: str, why: Reason) -> None:
    if column in scheme.dropped:
        raise ValueError(f"{column} was dropped, and has no points")
    most = scheme.points.get(column, scheme.max_score)
    if (value := edits.figure(column, points, most)) is None:
        raise ValueError(f"give the points, or {WITHDRAW} to withdraw an override")
    if column == SCORE:
        record.edit.score = value
    else:
        record.edit.cells[column] = value
    record.edit.reasons[column] = why
