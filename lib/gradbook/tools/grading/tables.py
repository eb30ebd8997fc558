"""CSV files as spreadsheet programs save them, read so as to be written back."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 50 * 10**6


class Table(NamedTuple):
    """All the rows, titles and empty ones too, and how the file was punctuated."""

    rows: list[list[str]]
    header_at: int
    delimiter: str
    newline: str
    encoding: str

    @property
    def header(self) -> list[str]:
        return [plain(cell) for cell in self.rows[self.header_at]]

    @property
    def body(self) -> list[list[str]]:
        return [row for row in self.rows[self.header_at + 1 :] if any(map(plain, row))]

    def under(self, headings: list[str], row: list[str]) -> list[str]:
        """A row's cells, under those of the headings that the table has."""
        header = self.header
        return [cell_of(row, header.index(name)) for name in headings if name in header]

    def decimal_mark(self, example: str) -> str:
        """The one in these figures, or else the one that goes with the separator."""
        comma = "," in example or (self.delimiter == ";" and "." not in example)
        return "," if comma else "."

    def to_bytes(self) -> bytes:
        csv.writer(
            text := io.StringIO(), delimiter=self.delimiter, lineterminator=self.newline
        ).writerows(self.rows)
        return text.getvalue().encode(self.encoding, "surrogateescape")


def read_table(
    path: Path, find_header: Callable[[list[list[str]]], int | None], expected: str
) -> Table:
    """The separator is the one under which `find_header` finds its row."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB")
    contents = path.read_bytes()
    if b"\0" in contents:
        raise ValueError(f"{path} is a workbook or UTF-16 text: save it as CSV UTF-8")
    # Bytes of another encoding pass through unread, and are written back as they came.
    encoding = "utf-8-sig" if contents.startswith(codecs.BOM_UTF8) else "utf-8"
    text = contents.decode(encoding, "surrogateescape")
    newline = (
        re.findall(r"\r\n|\n|\r", text[-2:])
        or re.findall(r"\r\n|\n|\r", text)
        or ["\n"]
    )[0]
    for delimiter in ",;\t|":
        try:
            rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        except csv.Error as error:
            raise ValueError(f"{path} is not a CSV file: {error}") from error
        if (header_at := find_header(rows)) is not None:
            return Table(rows, header_at, delimiter, newline, encoding)
    raise ValueError(f"{path} is not {expected}")


def plain(cell: str) -> str:
    """For comparing: letter case and spacing do not count."""
    return " ".join(cell.split()).casefold()


def cell_of(row: list[str], column: int) -> str:
    """Spreadsheets drop the empty cells at the end of a row."""
    return plain(row[column]) if column < len(row) else ""


def as_number(cell: str) -> float | None:
    """A mark, with a decimal point or a decimal comma. 1,000 could be either."""
    if not re.fullmatch(r"\d+([.,]\d+)?(e[+-]?\d\d?)?", cell) or re.fullmatch(
        r"[1-9]\d*,\d{3}", cell
    ):
        return None
    return float(cell.replace(",", "."))
