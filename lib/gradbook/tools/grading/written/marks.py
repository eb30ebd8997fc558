"""The markers' files, and the mark that follows from them.

A file is a list of entries that only grows, one to a line. An entry names those that
its marker saw and replaced. So merging is a union, in any order and with no clock, and
two entries that did not see each other can be told from a correction.
"""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from gradbook.tools.grading.written.questions import Question
from gradbook.tools.outputs import checksum

FORMAT_VERSION = 1
MAX_COMMENT, MAX_FILE = 10_000, 200 * 10**6
# Not under their markers' names, or a fresh copy could overwrite a marker's later work.
MERGED = "merged.jsonl"
DONE, DRAFT, DROPPED = "done", "draft", "dropped"  # what an entry is
MARKED, UNMARKED, CONFLICT, CHANGED = "marked", "unmarked", "conflict", "changed"


class Entry(NamedTuple):
    """One marker's view of one answer. Only a draft has later revisions."""

    id: str
    revision: int
    state: str
    replaces: list[str]
    marker: str
    time: str  # shown to people, and never used to decide a score
    question: str
    student: str  # a code, which stands for the name
    answer: str  # a checksum of what was read
    ticked: list[str]
    points: float | None  # typed in, in place of the rubric's sum
    out_of: float
    comment: str

    def score(self, question: Question) -> float | None:
        """By today's rubric. None if that can no longer say what the marker meant."""
        if self.points is not None:
            is_valid = self.out_of == question.points or self.points == 0
            return self.points if is_valid else None
        if not question.items.keys() >= set(self.ticked):
            return None
        total = sum(question.items[name].points for name in set(self.ticked))
        return round(min(max(total, 0), question.points), 2)


class Standing(NamedTuple):
    """Where one answer's marking stands. Only what is `marked` has points."""

    state: str
    points: float | None = None
    entries: tuple[Entry, ...] = ()  # those that the state rests on

    @property
    def comment(self) -> str:
        """Markers who agree on the points may each have something to say."""
        lines = (line for entry in self.entries for line in entry.comment.splitlines())
        if len(self.entries) == 1:
            return self.entries[0].comment.strip()
        return "\n".join(dict.fromkeys(filter(str.strip, lines)))


def entry_of(fields: Any) -> Entry:
    """Raises ValueError for what is no entry: files come from other people."""
    if not isinstance(fields, dict) or fields.keys() != set(Entry._fields):
        raise ValueError("it is not a mark")
    entry = Entry(**fields)
    lists = [entry.replaces, entry.ticked]
    texts = [entry.id, entry.marker, entry.time, entry.question, entry.student]
    texts += [entry.answer, entry.comment]
    numbers = [
        entry.revision,
        entry.out_of,
        0 if entry.points is None else entry.points,
    ]
    if not (
        all(isinstance(each, list) for each in lists)
        and all(isinstance(text, str) for text in [*texts, *lists[0], *lists[1]])
        and all(type(x) in (int, float) and 0 <= x < math.inf for x in numbers)
        and entry.state in (DONE, DRAFT, DROPPED)
    ):
        raise ValueError("it is not a mark")
    if (entry.points or 0) > entry.out_of:
        raise ValueError(f"it gives {entry.points:g} out of {entry.out_of:g}")
    if len(entry.comment) > MAX_COMMENT:
        raise ValueError(f"its comment is longer than {MAX_COMMENT:,} characters")
    return entry


def read_file(path: Path, paper: str) -> list[Entry]:
    """The entries of one file, which must be for the assignment whose id is `paper`."""
    if path.stat().st_size > MAX_FILE:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE // 10**6} MB")
    entries, is_ours = [], False
    lines = path.read_bytes().splitlines(keepends=True)
    for number, line in enumerate(lines, start=1):
        try:
            fields = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            if number == len(lines) and not line.endswith(b"\n") and line[:1] == b"{":
                break  # the power failed while it was written, and nobody heard "saved"
            fields = None
        try:
            if isinstance(fields, dict) and "format" in fields:
                is_ours = _check_header(fields, paper)
            elif fields != {}:
                entries.append(entry_of(fields if is_ours else None))
        except ValueError as error:
            raise ValueError(f"cannot use {path}, line {number}: {error}") from None
    return entries


def _check_header(fields: dict[str, Any], paper: str) -> bool:
    if fields["format"] != FORMAT_VERSION:
        raise ValueError(f"its format is {fields['format']!r}; upgrade gradbook")
    if fields.get("assignment") != paper:
        raise ValueError("these are another assignment's marks")
    return True


class Marks:
    """Every entry of every file in a folder, whatever the files are called."""

    def __init__(self, folder: Path, paper: str) -> None:
        self.folder, self.paper = folder, paper
        self.entries: dict[tuple[str, str], dict[str, Entry]] = defaultdict(dict)
        self._seen: dict[Path, tuple[int, int]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what others have written since."""
        for path in files_in(self.folder):
            if self._seen.get(path) != (stamp := _stamp(path)):
                for entry in filter(self._is_new, read_file(path, self.paper)):
                    self._take(entry)
                self._seen[path] = stamp

    def add(self, entries: Iterable[Entry], name: str = MERGED) -> list[Entry]:
        """Put those that are new on the disk, in the file of this name."""
        self.refresh()
        latest = {entry.id: entry for entry in sorted(entries, key=_rank)}
        new = list(filter(self._is_new, latest.values()))
        if new:
            self._append(self.folder / name, new)
        for entry in new:
            self._take(entry)
        return new

    def heads(self, question: str, student: str) -> list[Entry]:
        """The entries that nothing has replaced, the oldest first."""
        known = self.entries.get((question, student), {}).values()
        live = [entry for entry in known if entry.state != DROPPED]
        replaced = {name for entry in live for name in entry.replaces}
        heads = (entry for entry in live if entry.id not in replaced)
        return sorted(heads, key=lambda entry: (entry.time, entry.id))

    def standing(self, question: Question, student: str, answer: str) -> Standing:
        """For the answer that has this checksum."""
        heads = self.heads(question.name, student)
        valid = [
            entry
            for entry in heads
            if entry.answer == answer and entry.score(question) is not None
        ]
        if done := tuple(entry for entry in valid if entry.state == DONE):
            scores = {entry.score(question) for entry in done}
            if len(scores) > 1:
                return Standing(CONFLICT, None, done)
            return Standing(MARKED, scores.pop(), done)
        if valid:
            return Standing(DRAFT, None, tuple(valid))
        return Standing(CHANGED if heads else UNMARKED, None, tuple(heads))

    def comments(self, question: str) -> list[str]:
        """Each line that a mark in force has, in the order of first use."""
        first: dict[str, str] = {}
        in_force = set()
        for (name, student), entries in self.entries.items():
            heads = self.heads(name, student) if name == question else []
            for entry in entries.values() if heads else ():
                for line in filter(None, map(str.strip, entry.comment.splitlines())):
                    first[line] = min(first.get(line, entry.time), entry.time)
                    if entry.state == DONE and entry in heads:
                        in_force.add(line)
        return sorted(in_force, key=lambda line: (first[line], line))

    def _is_new(self, entry: Entry) -> bool:
        old = self.entries[entry.question, entry.student].get(entry.id)
        return not old or _rank(entry) > _rank(old)

    def _take(self, entry: Entry) -> None:
        self.entries[entry.question, entry.student][entry.id] = entry

    def _append(self, path: Path, entries: list[Entry]) -> None:
        lines = [entry._asdict() for entry in entries]
        self.folder.mkdir(exist_ok=True)
        with path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
            if file.read(1) not in (b"", b"\n"):
                _mend_last_line(path)
            if not (before := _stamp(path))[0]:
                lines.insert(0, {"format": FORMAT_VERSION, "assignment": self.paper})
            written = file.write("".join(f"{json.dumps(x)}\n" for x in lines).encode())
            file.flush()
            os.fsync(file.fileno())
        after = _stamp(path)
        if self._seen.get(path) == before and after[0] == before[0] + written:
            self._seen[path] = after  # nobody else wrote, so it need not be read again


def files_in(folder: Path) -> list[Path]:
    """The markers' files, less the hidden twins that macOS makes."""
    return sorted(folder.glob("[!.]*.jsonl"))


def file_name(marker: str) -> str:
    """Distinct for each marker, and never a path."""
    plain = re.sub(r"[^a-z0-9]+", "-", marker.casefold()).strip("-")[:40]
    return f"{plain or 'marker'}-{checksum(ascii(marker).encode())[:4]}.jsonl"


def _mend_last_line(path: Path) -> None:
    """End a line that an editor left open, or drop one that was cut short."""
    whole, newline, last = path.read_bytes().rpartition(b"\n")
    with path.open("ab") as file:
        try:
            json.loads(last)
            file.write(b"\n")
        except ValueError:
            file.truncate(len(whole + newline))


def _rank(entry: Entry) -> tuple[int, str]:
    return entry.revision, repr(entry)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
