"""Read a person's edits out of grades.csv, and write the marks back into their layout.

An edit is a cell that differs from the one that was last written there. A row that
reads just as it did before we rewrote it is no edit: a spreadsheet was left open.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from gradbook.exercises.judging import REVIEW
from gradbook.tools.grading.names import tidy
from gradbook.tools.grading.records import (
    GRADED,
    LEFT_OUT,
    NOT_FINAL,
    NOT_MARKED,
    SCORE,
    Given,
    Record,
    Scheme,
    kind_of,
    number,
    total,
)
from gradbook.tools.grading.tables import Table, as_number, plain, read_table

Cells: TypeAlias = dict[str, str]  # a row, by its headings in lower case

OUT_OF_DATE = (
    "each row is as it was before gradbook last changed it, so a spreadsheet was "
    "probably left open. If you meant it, use `gradbook override`."
)
COLUMNS = ["student", "status", "score", "max_score"]
LATE = "canvas_late"  # a column that is there once somebody is
COMMENT = "{} comment (read-only)"  # the markers', on a column that people mark
CLOSE = 1e-6  # marks that differ by less are the same
MAX_DISPLACED = 8  # how many of a student's earlier rows are known again


def blank() -> Table:
    """A grades.csv with nobody in it."""
    return Table([list(COLUMNS)], 0, ",", "\r\n", "utf-8")


def read_grades(path: Path) -> Table:
    """Whatever its separator, order and other columns."""

    def find_header(rows: list[list[str]]) -> int | None:
        found = (k for k, r in enumerate(rows) if {*COLUMNS[:3]} <= {*map(plain, r)})
        return next(found, None)

    expected = "a grades.csv: it needs the columns student, status and score"
    return read_table(path, find_header, expected)


def rows_by_student(table: Table, known: list[str]) -> dict[str, list[str]]:
    """The table's own rows. A spreadsheet may have dropped a name's leading zeros."""
    place, rows = table.header.index("student"), {}
    exact = {_unescaped(as_text(student)): student for student in known}
    for row in table.body:
        name = _unescaped(row[place]) if place < len(row) else ""
        if re.search("[\udc80-\udcff]", name):
            raise ValueError(f"the name {name} is not in UTF-8: save it as CSV UTF-8")
        if not name and kind_of(cells_of(table, row)["status"]):
            raise ValueError(f"a row has no student: {','.join(row)}")
        if (student := exact.get(tidy(name), tidy(name))) in rows:
            raise ValueError(f"{student} has two rows")
        if student:
            rows[student] = row
    lost = {_loosely(student): student for student in known if student not in rows}
    alike = Counter(map(_loosely, {*known, *rows}))
    new = {name for name in rows.keys() - set(known) if alike[_loosely(name)] == 2}
    return {
        lost.get(_loosely(name), name) if name in new else name: row
        for name, row in rows.items()
    }


def cells_of(table: Table, row: list[str]) -> Cells:
    """Spreadsheets drop the empty cells at the end of a row."""
    padded = row + [""] * len(table.header)
    return dict(zip(table.header, padded, strict=False))


def contents_of(table: Table, known: list[str]) -> dict[str, Cells]:
    """Each student's cells."""
    rows = rows_by_student(table, known)
    return {student: cells_of(table, row) for student, row in rows.items()}


def with_notes(table: Table, known: list[str], scheme: Scheme) -> set[str]:
    """The students who have something in a column that is not ours."""
    ours = {name.casefold() for name in [*COLUMNS, *scheme.points, LATE]}
    ours |= {*map(COMMENT.format, scheme.by_hand)}
    places = {k for k, heading in enumerate(table.header) if heading in ours}
    return {
        student
        for student, row in rows_by_student(table, known).items()
        if any(cell.strip() for k, cell in enumerate(row) if k not in places)
    }


def take_edits(
    table: Table, shown: dict[str, Cells], records: dict[str, Record], scheme: Scheme
) -> list[str]:
    """Enter what differs from `shown` in the records, and say what that was."""
    _check_headings(table, shown, scheme)
    found = contents_of(table, [*records])
    differing = {s: changed(found[s], shown.get(s, {}), scheme) for s in found}
    out_of_date = _out_of_date(found, differing, records, scheme)
    notes, faults = [], []
    for student, changes in differing.items():
        cells = found[student]
        try:
            if student not in records and not cells["status"].strip():
                raise ValueError(f"a new row needs a status, such as {GRADED}")
            late = shown.get(student, {}).get(LATE)
            if late is not None and plain(cells.get(LATE, late)) != plain(late):
                notes.append(f"Not an edit: {student}: {LATE} is Canvas's to change.")
            if changes and student not in out_of_date:
                enter(changes, record := records.setdefault(student, Record()), scheme)
                record.displaced = []
                told = (f"{k} {v or 'cleared'}" for k, v in changes.items())
                notes.append(f"Edited: {student}: {', '.join(told)}")
        except ValueError as error:
            faults.append(f"{student}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    if out_of_date:
        notes.append(f"Not an edit: {', '.join(out_of_date)}: {OUT_OF_DATE}")
    for student in [s for s in shown if s in records and s not in found]:
        if records[student].missing or not records[student].versions:
            del records[student]
            notes.append(f"Removed, since the row was deleted: {student}")
        else:  # a row can go by accident, and a student must not vanish with it
            records[student].edit.status = f"{LEFT_OUT}: the row was deleted"
            notes.append(f"Marked as {LEFT_OUT}, since the row was deleted: {student}")
    return notes


def _out_of_date(
    found: dict[str, Cells],
    differing: dict[str, Cells],
    records: dict[str, Record],
    scheme: Scheme,
) -> list[str]:
    """The rows that read as they once did. If only statuses do, a person has confirmed
    rows that were held for review."""
    students = [
        student
        for student, record in records.items()
        if differing.get(student)
        and any(not changed(found[student], row, scheme) for row in record.displaced)
    ]
    return students if any(differing[s].keys() - {"status"} for s in students) else []


def note_displaced(
    before: dict[str, Cells],
    after: dict[str, Cells],
    records: dict[str, Record],
    scheme: Scheme,
) -> None:
    """Keep the rows that are about to be rewritten, so as to know them again."""
    ours = [name.casefold() for name in [*COLUMNS[1:], *scheme.points]]
    for student in before.keys() & after.keys():
        row = {name: before[student].get(name, "") for name in ours}
        if changed(before[student], after[student], scheme):
            others = [old for old in records[student].displaced if old != row]
            records[student].displaced = [*others, row][-MAX_DISPLACED:]


def changed(now: Cells, before: Cells, scheme: Scheme) -> Cells:
    """The cells of ours that say something else than they did."""

    def meaning(cell: str) -> float | str:
        return plain(cell) if (n := as_number(plain(cell))) is None else round(n, 6)

    return {
        name: now[name.casefold()].strip()
        for name in [*COLUMNS[1:], *scheme.points]
        if name.casefold() in now
        and meaning(now[name.casefold()]) != meaning(before.get(name.casefold(), ""))
    }


def enter(changes: Cells, record: Record, scheme: Scheme) -> None:
    """Make one row's changes. A cleared cell goes back to the grader's value."""
    was_stale, old = record.staleness(scheme), record.edit
    edit = record.edit = replace(old, cells={**old.cells}, reasons={**old.reasons})
    for name in changes.keys() & old.reasons.keys():
        if any(changes.values()):
            raise ValueError(
                f"{name} was overridden by {old.reasons[name].marker}: put "
                f"{number(old.figures[name])} back, and change it with `gradbook "
                "override`. To withdraw it, clear it and change nothing else in the row"
            )
        del edit.reasons[name]
    own = record.unedited(scheme)
    for name, text in changes.items():
        value = None if name == "status" else figure(name, text)
        if name == "status":
            is_own = not text or kind_of(text) == own.kind == GRADED
            edit.status = "" if is_own else status_from(text)
        elif name == "max_score":
            if value is not None and abs(value - scheme.max_score) > CLOSE:
                raise ValueError(
                    f"max_score is {number(scheme.max_score)}, not {text}; "
                    "points are changed in settings.toml"
                )
        elif name == SCORE:
            edit.score = value
        elif value is None or value == own.cells[name]:
            edit.cells.pop(name, None)
        elif name in scheme.dropped:
            raise ValueError(f"{name} was dropped, and has no points")
        else:
            edit.cells[name] = value
    added = total(own.cells | edit.counted(scheme))
    if (
        None not in (edit.score, added)
        and SCORE not in edit.reasons
        and abs((edit.score or 0) - (added or 0)) < CLOSE
    ):
        edit.score = None
    if "status" in changes or not was_stale:  # only a new status confirms an old edit
        record.confirm(scheme)
    check(record, scheme, bool(changes.keys() & scheme.points.keys()))


def status_from(text: str) -> str:
    """One that a person may give. Any but `graded` can have a reason after it."""
    if (kind := kind_of(text)) in ("", NOT_MARKED, NOT_FINAL):
        raise ValueError(f"the status {text!r} is not {GRADED}, {REVIEW} or {LEFT_OUT}")
    return kind + tidy(text)[len(kind) :]


def figure(name: str, text: str, most: float | None = None) -> float | None:
    """The number in a cell, or None if it is empty."""
    value = as_number(plain(text))
    if value is None and text.strip():
        raise ValueError(f"{text!r}, under {name}, is not a score")
    if value is not None and most is not None and value > most + CLOSE:
        raise ValueError(f"{name} is {text}, out of {number(most)}")
    return value


def check(record: Record, scheme: Scheme, has_new_cells: bool) -> None:
    """Refuse edits that make no sense together."""
    edit, cells = record.edit, record.edited(scheme).cells
    for name, value in edit.counted(scheme).items():
        figure(name, number(value), scheme.points[name])
    figure("score", number(edit.score), scheme.max_score)
    added = total(cells)
    if edit.status == GRADED and edit.score is None and added is None:
        raise ValueError(f"it is {GRADED}, but has no score")
    unmarked = sum(scheme.points[name] for name in cells if cells[name] is None)
    if has_new_cells and edit.cells and edit.score is not None:
        gap = edit.score - (added or 0)
        if not -CLOSE < gap < unmarked + CLOSE:
            raise ValueError(
                f"score is {number(edit.score)}, but with the edit to "
                f"{', '.join(edit.cells)} the exercises add up to {number(added)}: "
                "make them agree, or clear the score. A penalty can be entered again "
                "after the next `grade`"
            )


def _check_headings(table: Table, shown: dict[str, Cells], scheme: Scheme) -> None:
    """A column may be deleted. But under another heading, edits would go unseen."""
    ours = [name.casefold() for name in [*COLUMNS, *scheme.points]]
    if twice := [name for name in ours if table.header.count(name) > 1]:
        raise ValueError(f"there are two columns called {twice[0]}")
    new = set(table.header) - {"", LATE, *ours, *next(iter(shown.values()), [])}
    new -= {*map(COMMENT.format, scheme.by_hand)}
    if new and (lost := [name for name in ours if name not in table.header]):
        raise ValueError(f"the column {lost[0]} has gone, and {min(new)!r} is new")


def updated(table: Table, records: dict[str, Record], scheme: Scheme) -> Table:
    """The table with today's marks. Its order, separator and notes stay as they are."""
    names = [*COLUMNS, *scheme.points]
    if LATE in table.header or any(r.version.is_late for r in records.values()):
        names.append(LATE)
    names += map(COMMENT.format, scheme.by_hand)
    table = table._replace(rows=[list(row) for row in table.rows])
    if absent := [name for name in names if name.casefold() not in table.header]:
        heading = table.rows[table.header_at]
        heading += [""] * (max(map(len, table.rows)) - len(heading)) + absent
    header, rows = table.header, rows_by_student(table, [*records])
    places = [header.index(name.casefold()) for name in names]
    numeric = places[2 : len(COLUMNS) + len(scheme.points)]
    figures = "".join(row[k] for row in rows.values() for k in numeric if row[k:])
    point = table.decimal_mark(figures)
    gone = {id(row) for student, row in rows.items() if student not in records}
    table.rows[:] = [row for row in table.rows if id(row) not in gone]
    for student, record in records.items():
        if student not in rows:
            table.rows.append(rows.setdefault(student, []))
        row, (status, score, cells) = rows[student], record.row(scheme)
        numbers = map(number, [score, scheme.max_score, *cells.values()])
        texts = [as_text(student), as_text(status)]
        texts += [text.replace(".", point) for text in numbers]
        texts += ["late" * record.version.is_late] * (LATE in names)
        given = (record.given.get(name, Given()) for name in scheme.by_hand)
        texts += [as_text(tidy(each.comment)) for each in given]
        row += [""] * (len(header) - len(row))
        for place, text in zip(places, texts, strict=True):
            row[place] = text
    return table


def as_text(cell: str) -> str:
    """A spreadsheet would run "=…" as a formula, also after a ; if it splits there."""
    return re.sub(r"((?:^|;) *)(?=[=+@-])", r"\1'", cell)


def _unescaped(cell: str) -> str:
    return re.sub(r"((?:^|;) *)'(?=[=+@-])", r"\1", cell.strip())


def _loosely(student: str) -> str:
    return re.sub(r"^0+(?=\d)|(?<=\d)[.,]0+$", "", plain(student))
