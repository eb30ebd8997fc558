"""What is known about a student, and the row of grades.csv that follows from it.

The grader's marks and a person's edits are kept apart, so neither overwrites the other.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradbook.exercises.judging import REVIEW, RIGHT
from gradbook.tools.grading.names import is_late, tidy

GRADED, LEFT_OUT = "graded", "left out"
NOT_MARKED, NOT_FINAL = "not marked yet", "not final"  # no person gives these
SCORE = "score"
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
    by_hand: list[str] = field(default_factory=list)  # the columns that people mark
    dropped: list[str] = field(default_factory=list)
    mended: dict[str, str] = field(default_factory=dict)  # a checksum of each new key
    notices: dict[str, str] = field(default_factory=dict)  # on those, for students
    warnings: list[str] = field(default_factory=list)  # for the instructor
    public: list[str] = field(default_factory=list)  # students had their self-checks

    @property
    def exercises(self) -> set[str]:
        """The columns that the grader marks."""
        return self.points.keys() - self.by_hand

    def add_by_hand(self, name: str, title: str, points: float) -> None:
        """Add a column whose marks come from `Record.given`."""
        self.points[name], self.titles[name] = points, title
        self.by_hand.append(name)
        self.max_score += points


@dataclass
class Version:
    """What a student handed in at one time, and what the grader made of it."""

    source: str  # the folder or zip that it came in
    contents: str  # a checksum
    files: dict[str, str]  # what became of each
    marks: dict[str, Any] | None  # the fields of `marking.Marks`
    rules: str = ""  # a checksum of the limits and the grader
    keys: list[str] = field(default_factory=list)  # each file's path and checksum
    mended: dict[str, str] = field(default_factory=dict)  # the scheme's, at marking
    copies: dict[str, Any] = field(default_factory=dict)  # see `copies`
    scored: float | None = None  # in all, when a later one replaced it

    @property
    def is_late(self) -> bool:
        return is_late(self.files)

    @property
    def file(self) -> str:
        """The one that was marked, if any could be."""
        return (self.marks or {}).get("file", "")

    @property
    def verdicts(self) -> dict[str, dict[str, Any]]:
        return {v["name"]: v for v in (self.marks or {}).get("verdicts", [])}


@dataclass
class Given:
    """A person's mark in a column that the grader leaves alone. Students see it."""

    points: float | None = None
    comment: str = ""
    marker: str = ""
    answer: str = ""  # what was marked
    why: str = "is not marked"  # if there are no points; it follows the column's name
    rubric: list[str] = field(default_factory=list)  # what was earned, and what not


@dataclass
class Reason:
    """Why a mark was overridden, and by whom. The student sees it."""

    text: str
    marker: str
    date: str


@dataclass
class Edit:
    """What a person entered, and the submission, points and marks they had in mind."""

    status: str = ""
    score: float | None = None
    cells: dict[str, float] = field(default_factory=dict)
    contents: str = ""
    points: dict[str, float] = field(default_factory=dict)
    marks: dict[str, float | None] = field(default_factory=dict)
    reasons: dict[str, Reason] = field(default_factory=dict)  # by column

    @property
    def figures(self) -> dict[str, float]:
        """Every mark that is overridden, by its column."""
        return self.cells | ({} if self.score is None else {SCORE: self.score})

    def counted(self, scheme: Scheme) -> dict[str, float]:
        """A dropped exercise's override is kept, in case it is restored."""
        names = scheme.points.keys() - scheme.dropped
        return {name: value for name, value in self.cells.items() if name in names}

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
    given: dict[str, Given] = field(default_factory=dict)

    @property
    def version(self) -> Version:
        return self.versions[-1] if self.versions else Version("", "", {}, None)

    def row(self, scheme: Scheme) -> Row:
        """The row with its edits, held back if they are stale or a part is missing."""
        row = self.edited(scheme)
        if cause := self.staleness(scheme):
            own = self.unedited(scheme)
            offer = "none" if own.score is None else number(own.score)
            doubt = "" if own.kind == GRADED else f" ({own.status})"
            status = f"{cause} after this row was edited; the grader's score is {offer}"
            return row._replace(status=f"{REVIEW}: {status}{doubt}")
        if row.kind == GRADED and (lacks := self.lacks(scheme)):
            status = tidy(f"{NOT_FINAL}: {'; '.join(lacks)}")
            return row._replace(status=status[:MAX_STATUS])
        return row

    def unedited(self, scheme: Scheme) -> Row:
        """The grader's marks and the markers'. An override's reason settles a doubt."""
        status, _, cells = marked(self.version, scheme, self.trouble, self.edit.reasons)
        if kind_of(status) == REVIEW and not self.version.file:
            status += self._replaced(scheme)
        cells |= {name: self.given.get(name, Given()).points for name in scheme.by_hand}
        return Row(status, total(cells), cells)

    def _replaced(self, scheme: Scheme) -> str:
        """Whoever reviews a file that cannot be marked should see what it displaced."""
        for version in reversed(self.versions[:-1]):
            if version.file:
                own = marked(version, scheme).score
                score = number(own if version.scored is None else version.scored)
                return (
                    f"; it replaced {tidy(version.file)}, which had scored {score or 0}"
                )
        return ""

    def edited(self, scheme: Scheme) -> Row:
        own, edit = self.unedited(scheme), self.edit
        cells = own.cells | edit.counted(scheme)
        score = total(cells) if edit.score is None else edit.score
        if score is None and edit.status == GRADED:
            return own
        return Row(edit.status or own.status, score, cells)

    def staleness(self, scheme: Scheme) -> str:
        """What has changed since the edit, if the edit would overrule the change."""
        edit, row, own = self.edit, self.edited(scheme), self.unedited(scheme)
        if row.kind != GRADED or (row == own and not edit.reasons):
            return ""
        if edit.contents != self.version.contents:
            return "the submission changed"
        cells = edit.counted(scheme)
        concerned = cells if edit.score is None else scheme.points
        if any(edit.points.get(name) != scheme.points[name] for name in concerned):
            return "the points changed"
        for name, now in own.cells.items():
            if name in cells:  # it would withhold what the student now earns
                matters = (now or 0) > cells[name]
            else:  # a score would hide the change, and a status a new doubt
                matters = edit.score is not None or (now is None and own.kind == REVIEW)
            if matters and now != edit.marks.get(name):
                return f"the mark for {name} changed"
        return ""

    def lacks(self, scheme: Scheme) -> list[str]:
        """Why the total is not final. Work on paper needs only its score."""
        if not self.versions and self.edit.score is not None:
            return []
        cells = self.edited(scheme).cells
        lacks = [
            f"{name} {self.given.get(name, Given()).why}"
            for name in scheme.by_hand
            if cells[name] is None and scheme.points[name]
        ]
        lacks += [
            f"{name} has not been regraded"
            for name in self.version.verdicts
            if self.version.mended.get(name) != scheme.mended.get(name)
            and name not in scheme.dropped
        ]
        return lacks

    def grounds(self, scheme: Scheme) -> Edit:
        """What an edit would rest on, as things now stand."""
        contents, marks = self.version.contents, self.unedited(scheme).cells
        return Edit(contents=contents, points={**scheme.points}, marks=marks)

    def confirm(self, scheme: Scheme, grounds: Edit | None = None) -> None:
        """Note what the edits are meant for: by default, things as they now stand."""
        meant = self.grounds(scheme) if grounds is None else grounds
        self.edit.contents, self.edit.points = meant.contents, {**meant.points}
        self.edit.marks = {**meant.marks}


def marked(
    version: Version, scheme: Scheme, trouble: str = "", settled: Collection[str] = ()
) -> Row:
    """The grader's own row, less its doubts about the `settled` columns."""
    cells: dict[str, float | None] = dict.fromkeys(scheme.points)
    for name, verdict in version.verdicts.items():
        if verdict["status"] != REVIEW or name in scheme.dropped:
            credit = 1 if verdict["status"] == RIGHT else verdict.get("share", 0)
            cells[name] = points_for(credit, scheme.points[name])
    if version.marks is None:
        status = f"{NOT_MARKED}: {trouble or 'there is no submission'}"
    elif SCORE not in settled and (
        doubts := doubts_of(version, [*settled, *scheme.dropped])
    ):
        status = f"{REVIEW}: {'; '.join(doubts)}"
    else:
        status = GRADED
    return Row(tidy(status)[:MAX_STATUS], total(cells), cells)


def doubts_of(version: Version, settled: Collection[str]) -> list[str]:
    """A doubt about exercises starts with their names: `a, b: it needs ...`."""
    return [
        doubt
        for doubt in (version.marks or {}).get("doubts", [])
        if not {*doubt.partition(": ")[0].split(", ")}
        <= {*settled} & {*version.verdicts}
    ]


def points_for(credit: float, points: float) -> float:
    """A part of the points is given to two decimals, which a spreadsheet keeps."""
    return points if credit == 1 else min(round(credit * points, 2), points)


def kind_of(status: str) -> str:
    """Which of the statuses this is, whatever its case and reason. Or nothing."""
    status = " ".join(status.split()).casefold()
    kinds = filter(status.startswith, [REVIEW, LEFT_OUT, NOT_MARKED, NOT_FINAL])
    return GRADED if status == GRADED else "".join(kinds)


def total(cells: dict[str, float | None]) -> float | None:
    """None if no mark has been given."""
    given = [points for points in cells.values() if points is not None]
    return round(sum(given), 9) if given else None


def number(value: float | None) -> str:
    """As a spreadsheet would show it."""
    return "" if value is None else f"{value:.10g}"
