"""Read a person's edits out of grades.csv, and write the marks back into their layout.

An edit is a cell that differs from the one that the person opened, which need not be
the one that was last written there: see `revisions`.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from gradbook.exercises.judging import REVIEW
from gradbook.tools.grading.names import tidy
from gradbook.tools.grading.records import (
    GRADED,
    LEFT_OUT,
    NOT_FINAL,
    NOT_MARKED,
    SCORE,
    Edit,
    Given,
    Record,
    Scheme,
    kind_of,
    number,
    total,
)
from gradbook.tools.grading.revisions import REVISION, UNSTATED, Cells, History, Sheet
from gradbook.tools.grading.tables import Table, as_number, plain, read_table

OUT_OF_DATE = (
    "each row is as it was before gradbook last changed it, so a spreadsheet was "
    "probably left open. If you meant it, use `gradbook override`."
)
STALE = "the sheet is stale"
AFRESH = "Move it away, run `grade` to write today's, and make your edits in that"
DELETED = f"{LEFT_OUT}: the row was deleted"
COLUMNS = ["student", "status", "score", "max_score"]
LATE = "canvas_late"  # a column that is there once somebody is
COMMENT = "{} comment (read-only)"  # the markers', on a column that people mark
CLOSE = 1e-6  # marks that differ by less are the same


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
            raise ValueError(
                f"the name {_legible(name)} is not in UTF-8: save it as CSV UTF-8"
            )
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
    ours = {name.casefold() for name in [*COLUMNS, *scheme.points, LATE, REVISION]}
    ours |= {*map(COMMENT.format, scheme.by_hand)}
    places = {k for k, heading in enumerate(table.header) if heading in ours}
    return {
        student
        for student, row in rows_by_student(table, known).items()
        if any(cell.strip() for k, cell in enumerate(row) if k not in places)
    }


def take_edits(
    table: Table,
    last: dict[str, Cells],
    history: History,
    records: dict[str, Record],
    scheme: Scheme,
) -> list[str]:
    """Enter the cells that a person changed, and say what those were. `last` is the
    sheet that was last read or written."""
    _check_headings(table, last, scheme)
    found = contents_of(table, [*records])
    opened = history.revision_of(found.values())
    previous = Sheet(last, history.revision_of(last.values()))
    notes, faults, untouched = [], [], []
    for student, cells in found.items():
        revision = history.revision_of([cells]) or opened
        origins = history.origins(student, revision, previous)
        late = origins[0].get(LATE)
        if late is not None and plain(cells.get(LATE, late)) != plain(late):
            notes.append(f"Not an edit: {student}: {LATE} is Canvas's to change.")
        try:
            if student not in records and not cells["status"].strip():
                raise ValueError(f"a new row needs a status, such as {GRADED}")
            if changes := _changes(cells, origins, scheme):
                if student not in records and origins[0].get("student"):
                    raise ValueError(f"{STALE}: this row has since gone. Delete it")
                record = records.setdefault(student, Record())
                new = _still_news(changes, cells, origins[0], record.edit, scheme)
                grounds = history.written(student, revision).grounds
                if grounds is None and revision != UNSTATED:  # they saw no submission
                    grounds = replace(record.grounds(scheme), contents="")
                enter(new, record, scheme, grounds)
                told = (f"{k} {v or 'cleared'}" for k, v in changes.items())
                notes.append(f"Edited: {student}: {', '.join(told)}")
            elif student in last and changed(cells, last[student], scheme):
                untouched.append(student)
        except ValueError as error:
            faults.append(f"{student}: {error}")
        if revision != UNSTATED and changed(cells, origins[0], scheme):
            history.note_saved(student, revision, _ours(cells, scheme))
    if faults:
        raise ValueError("\n".join(faults))
    if untouched:
        notes.append(f"Not an edit: {', '.join(untouched)}: {OUT_OF_DATE}")
    for student in [s for s in records if s not in found]:
        origin = history.origins(student, opened, previous)[0]
        if not origin.get("student"):  # the sheet never had it, or this is no news
            continue
        if records[student].missing or not records[student].versions:
            del records[student]
            history.note_saved(student, opened, {})
            notes.append(f"Removed, since the row was deleted: {student}")
        else:  # a row can go by accident, and a student must not vanish with it
            records[student].edit.status = DELETED
            gone = _ours(origin, scheme) | {"student": "", "status": DELETED}
            history.note_saved(student, opened, gone)
            notes.append(f"Marked as {LEFT_OUT}, since the row was deleted: {student}")
    return notes


def _changes(cells: Cells, origins: list[Cells], scheme: Scheme) -> Cells:
    """The cells that a person changed, if it is the same whichever row they opened."""
    likeliest, *others = origins
    changes = changed(cells, likeliest, scheme)
    for other in filter(None, others):
        if not changed(cells, other, scheme):
            return {}
    for other in filter(None, others):
        differing = changed(cells, other, scheme)
        has_new_score = SCORE in differing and SCORE not in changes  # so it is not that
        if (doubtful := changes.keys() - differing.keys()) and not has_new_score:
            raise ValueError(
                f"{STALE}, and {', '.join(sorted(doubtful))} may be an edit or an old "
                f"value. {AFRESH}"
            )
    return changes


def _still_news(
    changes: Cells, cells: Cells, origin: Cells, edit: Edit, scheme: Scheme
) -> Cells:
    """Less what is so already, and less a score that only adds up the sheet's cells."""

    def value(row: Cells, name: str) -> float | None:
        return as_number(plain(row.get(name.casefold(), "")))

    def reads(row: Cells, name: str, wanted: float | None) -> bool:
        found = value(row, name)
        return found is not None and wanted is not None and abs(found - wanted) < CLOSE

    news = dict(changes)
    for name in changes.keys() & edit.figures.keys() - {*scheme.dropped}:
        if reads(cells, name, edit.figures[name]):
            del news[name]
        elif not reads(origin, name, edit.figures[name]):
            raise ValueError(
                f"{STALE}: {name} has since been set to {number(edit.figures[name])}. "
                "Put that there, and change it with `gradbook override`"
            )
    typed = [changes[name] for name in changes.keys() & scheme.points.keys()]
    added = total({name: value(cells, name) for name in scheme.points})
    is_sum = typed and all(typed) and reads(cells, SCORE, added)
    if is_sum and SCORE in news and SCORE not in edit.reasons:
        news[SCORE] = ""
    return news


def note_rewriting(
    before: dict[str, Cells],
    after: dict[str, Cells],
    history: History,
    records: dict[str, Record],
    scheme: Scheme,
) -> None:
    """Keep the latest revision's rows, and any that state none, to know them again."""
    if history.revision_of(before.values()) == UNSTATED:
        for student, cells in before.items():
            history.note_saved(student, UNSTATED, _ours(cells, scheme))
    for student in [*after, *history.rows.keys() - after.keys()]:
        grounds = records.get(student, Record()).grounds(scheme)
        history.note_written(student, _ours(after.get(student, {}), scheme), grounds)


def _ours(cells: Cells, scheme: Scheme) -> Cells:
    names = (name.casefold() for name in [*COLUMNS, *scheme.points, LATE])
    return {name: cells[name] for name in names if name in cells}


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


def enter(
    changes: Cells, record: Record, scheme: Scheme, grounds: Edit | None = None
) -> None:
    """Make one row's changes. A cleared cell goes back to the grader's value.

    `grounds` are what the person had before them. If the changes would hide something
    newer, the row is held, as if they had been made first.
    """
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
        record.confirm(scheme, grounds)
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
    new = set(table.header) - {
        "",
        LATE,
        REVISION,
        *ours,
        *next(iter(shown.values()), []),
    }
    new -= {*map(COMMENT.format, scheme.by_hand)}
    if new and (lost := [name for name in ours if name not in table.header]):
        raise ValueError(f"the column {lost[0]} has gone, and {min(new)!r} is new")


def updated(
    table: Table, records: dict[str, Record], scheme: Scheme, revision: int
) -> Table:
    """The table with today's marks. Its order, separator and notes stay as they are."""
    names = [*COLUMNS, *scheme.points]
    if LATE in table.header or any(r.version.is_late for r in records.values()):
        names.append(LATE)
    names += [*map(COMMENT.format, scheme.by_hand), REVISION]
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
        texts += [as_text(tidy(each.comment)) for each in given] + [str(revision)]
        row += [""] * (len(header) - len(row))
        for place, text in zip(places, texts, strict=True):
            row[place] = text
    return table


def as_text(cell: str) -> str:
    """A spreadsheet would run "=…" as a formula, also after a ; if it splits there."""
    return re.sub(r"((?:^|;) *)(?=[=+@-])", r"\1'", cell)


def _unescaped(cell: str) -> str:
    return re.sub(r"((?:^|;) *)'(?=[=+@-])", r"\1", cell.strip())


def _legible(cell: str) -> str:
    """Bytes that were not UTF-8 are most often Windows's, from Excel's plain CSV."""
    return cell.encode(errors="surrogateescape").decode("cp1252", "replace")


def _loosely(student: str) -> str:
    return re.sub(r"^0+(?=\d)|(?<=\d)[.,]0+$", "", plain(student))
