"""Every way that each row of grades.csv has read.

A spreadsheet can stay open while gradbook rewrites the file. So each row carries the
number of the revision that it was written in, and is compared with that one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from gradbook.tools.grading.records import Edit
from gradbook.tools.grading.tables import as_number, plain

Cells: TypeAlias = dict[str, str]  # a row, by its headings in lower case

REVISION = "revision (read-only)"
UNSTATED = 0  # the column was deleted, or the sheet is older than the column


class Sheet(NamedTuple):
    """Each student's cells, and the revision that they state."""

    rows: dict[str, Cells]
    revision: int


@dataclass
class Seen:
    """A row as we wrote it or, with no `grounds`, as a person saved it."""

    revision: int
    cells: Cells  # empty if there was no row
    grounds: Edit | None = None  # the submission, points and marks behind it


@dataclass
class History:
    """It outlasts a student's record, since an old sheet can bring the row back."""

    rows: dict[str, list[Seen]] = field(default_factory=dict)
    latest: int = 0

    def revision_of(self, rows: Iterable[Cells]) -> int:
        """The one that these rows state. A row that a person adds states none."""
        stated = (as_number(plain(row.get(REVISION, ""))) or 0 for row in rows)
        return max((int(n) for n in stated if n <= self.latest), default=UNSTATED)

    def written(self, student: str, revision: int) -> Seen:
        """The row as we wrote it in that revision."""
        rows = reversed(self.rows.get(student, []))
        ours = (r for r in rows if r.grounds is not None and r.revision <= revision)
        return next(ours, Seen(revision, {}))

    def origins(self, student: str, revision: int, last: Sheet) -> list[Cells]:
        """What a row of this revision may have been edited from, the likeliest first.
        `last` is the sheet that was last read or written."""
        rows = self.rows.get(student, [])
        if revision == UNSTATED:
            return [last.rows.get(student, {}), *(row.cells for row in rows)]
        written = self.written(student, revision).cells
        saved = [r.cells for r in rows if r.grounds is None and r.revision == revision]
        if saved and last.revision == revision:
            return saved[-1:]
        return [*saved[-1:], written]  # the same window, or another copy of the file

    def note_written(self, student: str, cells: Cells, grounds: Edit) -> None:
        """Only a change is kept."""
        old = self.written(student, self.latest)
        if (old.cells, old.grounds) != (cells, grounds):
            self.rows.setdefault(student, []).append(Seen(self.latest, cells, grounds))

    def note_saved(self, student: str, revision: int, cells: Cells) -> None:
        """So that saving the same sheet again repeats no edit."""
        rows, seen = self.rows.setdefault(student, []), Seen(revision, cells)
        rows[:] = [*(row for row in rows if row != seen), seen]
