"""What is known about a student, and the row of grades.csv that follows from it.

The grader's marks and a person's edits are kept apart, so neither overwrites the other.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradbook.exercises.judging import REVIEW, RIGHT
from gradbook.tools.grading.names import tidy

GRADED, LEFT_OUT, NOT_MARKED = "graded", "left out", "not marked yet"
MAX_STATUS = 1000  # characters


@dataclass
class Scheme:
    """What the results need to know of their assignment."""

    points: dict[str, float]
    max_score: float
    title: str = ""
    key: str = ""  # a checksum of the secret inputs, which tells assignments apart
    titles: dict[str, str] = field(default_factory=dict)
    lessons: dict[str, dict[str, str]] = field(default_factory=dict)  # of the mistakes


@dataclass
class Version:
    """What a student handed in at one time, and what the grader made of it."""

    source: str  # the folder or zip that it came in
    contents: str  # a checksum
    files: dict[str, str]  # what became of each
    marks: dict[str, Any] | None  # the fields of `marking.Marks`
    rules: str = ""  # a checksum of the limits and the grader
    keys: list[str] = field(default_factory=list)  # each file's path and checksum

    @property
    def verdicts(self) -> dict[str, dict[str, Any]]:
        return {v["name"]: v for v in (self.marks or {}).get("verdicts", [])}


@dataclass
class Edit:
    """What a person entered, and the submission and points that they had in mind."""

    status: str = ""
    score: float | None = None
    cells: dict[str, float] = field(default_factory=dict)
    contents: str = ""
    points: dict[str, float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.status or self.cells) or self.score is not None


class Row(NamedTuple):
    """None is a mark that nobody has given."""

    status: str
    score: float | None
    cells: dict[str, float | None]

    @property
    def kind(self) -> str:
        return kind_of(self.status)


@dataclass
class Record:
    """One student. With no versions, a person added the row."""

    versions: list[Version] = field(default_factory=list)  # the last one counts
    edit: Edit = field(default_factory=Edit)
    trouble: str = ""  # why the last attempt at marking failed
    missing: bool = False  # the files have gone from where they came

    @property
    def version(self) -> Version:
        return self.versions[-1] if self.versions else Version("", "", {}, None)

    def row(self, scheme: Scheme) -> Row:
        """The grader's row with the edits made, held for review if they are stale."""
        row = self.edited(scheme)
        if cause := self.staleness(scheme):
            own = self.unedited(scheme)
            offer = "none" if own.score is None else number(own.score)
            doubt = "" if own.kind == GRADED else f" ({own.status})"
            status = f"{cause} after this row was edited; the grader's score is {offer}"
            return row._replace(status=f"{REVIEW}: {status}{doubt}")
        return row

    def unedited(self, scheme: Scheme) -> Row:
        return marked(self.version, scheme, self.trouble)

    def edited(self, scheme: Scheme) -> Row:
        own, edit = self.unedited(scheme), self.edit
        cells = own.cells | edit.cells
        score = total(cells) if edit.score is None else edit.score
        if score is None and edit.status == GRADED:
            return own
        return Row(edit.status or own.status, score, cells)

    def staleness(self, scheme: Scheme) -> str:
        """What has changed since the edit, if the edit would overrule the change."""
        edit, row = self.edit, self.edited(scheme)
        if row.kind != GRADED or row == self.unedited(scheme):
            return ""
        if edit.contents != self.version.contents:
            return "the submission changed"
        concerned = edit.cells if edit.score is None else scheme.points
        if any(edit.points[name] != scheme.points[name] for name in concerned):
            return "the points changed"
        return ""


def marked(version: Version, scheme: Scheme, trouble: str = "") -> Row:
    """The grader's own row."""
    cells: dict[str, float | None] = dict.fromkeys(scheme.points)
    for name, verdict in version.verdicts.items():
        if verdict["status"] != REVIEW:
            credit = 1 if verdict["status"] == RIGHT else verdict.get("share", 0)
            cells[name] = points_for(credit, scheme.points[name])
    if version.marks is None:
        status = f"{NOT_MARKED}: {trouble or 'there is no submission'}"
    elif doubts := version.marks["doubts"]:
        status = f"{REVIEW}: {'; '.join(doubts)}"
    else:
        status = GRADED
    return Row(tidy(status)[:MAX_STATUS], total(cells), cells)


def points_for(credit: float, points: float) -> float:
    """A part of the points is given to two decimals, which a spreadsheet keeps."""
    return points if credit == 1 else min(round(credit * points, 2), points)


def kind_of(status: str) -> str:
    """Which of the four statuses this is, whatever its case and reason. Or nothing."""
    status = " ".join(status.split()).casefold()
    kinds = [kind for kind in (REVIEW, LEFT_OUT, NOT_MARKED) if status.startswith(kind)]
    return GRADED if status == GRADED else "".join(kinds)


def total(cells: dict[str, float | None]) -> float | None:
    """None if no mark has been given."""
    given = [points for points in cells.values() if points is not None]
    return round(sum(given), 9) if given else None


def number(value: float | None) -> str:
    """As a spreadsheet would show it."""
    return "" if value is None else f"{value:.10g}"
