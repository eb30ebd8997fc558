"""Find the students and the grade column in a Canvas or Moodle gradebook."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gradbook.tools.grading.tables import Table, as_number, cell_of, plain, read_table

PARTICIPANT = re.compile(r"[^\W\d][^\d,;\t|]*?(\d+)")  # Participant 7, in any language
ASSIGNMENT = re.compile(r"(.*?) ?\(\d+\)")  # Canvas's "Title (id)"
CANVAS_NAMES = [["student"], ["lastname", "firstname"]]
CANVAS_LOGINS = ["sis user id", "sis login id", "integration id"]
NO = {"no", "nein", "non", "nee", "não", "nej", "nei", "ei", "nie", "ne", "nem", "nu"}
NO |= {"hayır", "нет", "ні", "όχι", "לא", "لا", "否", "いいえ", "아니오", "아니요"}
EXPECTED = (
    "a Canvas gradebook (with the columns Student and ID) or a Moodle grading "
    "worksheet (with identifiers such as Participant 7)"
)


class Person(NamedTuple):
    """A row of a gradebook."""

    row: list[str]  # the table's own
    names: list[str]  # what a download may call them, the usual name first
    logins: list[str]  # and IDs and addresses
    groups: list[str]  # the cell that names their group, or those that may
    locked: bool  # the system would skip a mark


class Gradebook(NamedTuple):
    """A table, and where things are in it."""

    table: Table
    system: str
    people: dict[str, Person]  # by the system's ID
    column: int
    maxima: set[str]  # each cell that says what the column is out of

    def out_of(self) -> float | None:
        """None if the file does not say."""
        numbers = {as_number(cell) for cell in self.maxima if cell}
        if len(numbers) > 1 or None in numbers:
            cells = " and ".join(map(repr, sorted(self.maxima)))
            raise ValueError(f"the gradebook's maximum, {cells}, is not one number")
        if numbers == {0} and self.system == "moodle":
            raise ValueError("the maximum grade is 0, so Moodle would skip the marks")
        return numbers.pop() if numbers else None


def read_gradebook(path: Path, column: str | None) -> Gradebook:
    """`column` is needed only if the file has several that could take the marks."""
    table = read_table(path, _find_header, EXPECTED)
    return (_canvas if _canvas_names(table.header) else _moodle)(table, column)


def read_roster(path: Path) -> dict[str, str]:
    """Each student's name as it is written, by the system's ID."""
    table = read_table(path, _find_header, EXPECTED)
    header = table.header
    if names := _canvas_names(header):
        ids, columns = _canvas_ids(table), [*map(header.index, names)]
    else:
        first, ids = _moodle_ids(table)
        columns = [header.index("full name") if "full name" in header else first + 1]
    return {
        key: ", ".join(" ".join(row[k].split()) for k in columns if cell_of(row, k))
        for key, row in _rows_by(ids, table).items()
    }


def _canvas_ids(table: Table) -> list[str]:
    column = table.header.index("id")
    return [re.sub(r"[.,]0+$", "", cell_of(row, column)) for row in table.body]


def _moodle_ids(table: Table) -> tuple[int, list[str]]:
    """The identifiers' column, and the number in each row's."""
    header = table.header
    heading = "identifier" if "identifier" in header else next(filter(None, header))
    first = header.index(heading)
    matches = (PARTICIPANT.fullmatch(cell_of(row, first)) for row in table.body)
    return first, [match[1] if match else "" for match in matches]


def _canvas_names(header: list[str]) -> list[str]:
    """The columns that hold the name. There are none if this is not Canvas's."""
    found = (names for names in CANVAS_NAMES if {"id", *names} <= set(header))
    return next(found, [])


def _find_header(rows: list[list[str]]) -> int | None:
    used = {
        k: cells
        for k, row in enumerate(rows)
        if (cells := [*filter(None, map(plain, row))])
    }
    for k, cells in used.items():
        if _canvas_names(cells) or "identifier" in cells:
            return k
    for (k, cells), (_, below) in pairwise(used.items()):
        if len(cells) >= 3 and PARTICIPANT.fullmatch(below[0]):
            return k
    return None


def _canvas(table: Table, column: str | None) -> Gradebook:
    header = table.header
    matches = enumerate(map(ASSIGNMENT.fullmatch, header))
    titles = {k: match[1] for k, match in matches if match}
    if not titles:
        raise ValueError(
            "the gradebook has no assignment column, such as 'Homework (123)': "
            "create the assignment in Canvas, and export again"
        )
    named = [k for k in titles if plain(column or "") in (header[k], titles[k])]
    place = _only(named if column else list(titles), table, list(titles))
    ids = _canvas_ids(table)
    people = {
        key: Person(
            row,
            [", ".join(filter(None, table.under(_canvas_names(header), row)))],
            [key, *table.under(CANVAS_LOGINS, row)],
            [],
            cell_of(row, place) == "n/a",  # not assigned to them, or anonymous
        )
        for key, row in _rows_by(ids, table).items()
    }
    # The row of points has no ID, and comes before the students unless sorted.
    above = table.body[: next((k for k, key in enumerate(ids) if key), 0)]
    possible = [row for row in table.body if "points possible" in map(plain, row)]
    possible = possible or [row for row in above if as_number(cell_of(row, place))]
    maxima = {cell_of(row, place) for row in possible}
    return Gradebook(table, "canvas", people, place, maxima)


def _moodle(table: Table, column: str | None) -> Gradebook:
    """In any language, the columns are: the identifier, the name, logins, the status,
    perhaps the group and the marker, the grade, its maximum or scale, perhaps the
    workflow's state, and whether the grade can be changed."""
    header = table.header
    is_english = "identifier" in header
    first, ids = _moodle_ids(table)
    rows = _rows_by(ids, table)

    def cells(k: int) -> set[str]:
        return {cell_of(row, k) for row in rows.values()}

    def places(name: str, otherwise: range) -> list[int]:
        if is_english or name in header:
            return [k for k, heading in enumerate(header) if heading == name]
        return list(otherwise)

    constant = [k for k in range(1, len(header)) if len(cells(k)) == 1]
    by_place = [
        k - 1
        for k in constant
        if as_number(*cells(k)) and all(re.fullmatch(r"\D+", c) for c in cells(k + 1))
    ]
    lists = [
        k for k in constant for row in rows.values() if "\n" in "".join(row[k:][:1])
    ]
    if "scale" in header or (lists and not by_place and not is_english):
        raise ValueError(
            "this assignment is graded on a scale, so Moodle would skip the marks: "
            "set its grade's type to Point, and download the worksheet again"
        )
    named = [k for k, name in enumerate(header) if name == plain(column or "grade")]
    everything = list(range(len(header)))
    place = _only(named if column or named else by_place, table, everything)
    after = range(place + 1, place + 1 + (place in by_place))
    maxima = {cell for k in places("maximum grade", after) for cell in cells(k)}
    name = places("full name", range(first + 1, first + 2))
    groups = places("group", range(max(first + 3, place - 2), place))
    locks = places("grade can be changed", range(place + 2, place + 4))
    logins = [
        k for k in range(first + 1, place) if header[k] not in ("status", "group")
    ]
    people = {
        key: Person(
            row,
            [cell_of(row, k) for k in [*name, first]],
            [cell_of(row, k) for k in logins],
            [cell_of(row, k) for k in groups],
            any(cell_of(row, k) in NO for k in locks),
        )
        for key, row in rows.items()
    }
    return Gradebook(table, "moodle", people, place, maxima)


def _rows_by(ids: list[str], table: Table) -> dict[str, list[str]]:
    if twice := [key for key, count in Counter(filter(None, ids)).items() if count > 1]:
        raise ValueError(f"the gradebook has several rows with the ID {twice[0]}")
    return {key: row for key, row in zip(ids, table.body, strict=True) if key}


def _only(places: list[int], table: Table, options: list[int]) -> int:
    if len(places) != 1:
        headings = ", ".join(repr(table.rows[table.header_at][k]) for k in options)
        raise ValueError(f"say which column to fill, with --column: one of {headings}")
    return places[0]
