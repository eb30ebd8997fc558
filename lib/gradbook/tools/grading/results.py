"""The results folder: the grader's marks, people's edits, and how they are saved."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gradbook.support.files import write_atomically
from gradbook.tools.grading import edits, names, unversioned
from gradbook.tools.grading.records import (
    GRADED,
    LEFT_OUT,
    SCORE,
    Edit,
    Given,
    Reason,
    Record,
    Row,
    Scheme,
    Version,
    kind_of,
    number,
)
from gradbook.tools.grading.revisions import UNSTATED, Cells, History, Seen
from gradbook.tools.grading.tables import Table
from gradbook.tools.grading.written.entering import take_marks, tell_markers
from gradbook.tools.outputs import is_in_use

# Format 1 has no share of an exercise's points. Format 2 has no reasons, hand-marked
# columns or regrades, and an edit does not say which marks it overruled. Format 3 has
# some of each student's earlier rows, but no revisions.
FORMAT_VERSION = 4
STATE, GRADES, PROGRESS = ".gradbook-results.json", "grades.csv", ".progress"
UPLOAD, FEEDBACK = "upload.csv", "feedback.zip"
GITIGNORE = b"# Students' marks and secret inputs: keep them out of git.\n*\n"


@dataclass
class Results:
    """A results folder as it stands, with the edits that grades.csv now holds."""

    folder: Path
    scheme: Scheme
    records: dict[str, Record] = field(default_factory=dict)
    layouts: dict[str, str] = field(default_factory=dict)  # as stated, for each source
    strays: dict[str, dict[str, str]] = field(default_factory=dict)  # nobody's files
    history: History = field(default_factory=History)
    shown: dict[str, Cells] = field(default_factory=dict)  # grades.csv, before edits
    table: Table = field(default_factory=edits.blank)
    notes: list[str] = field(default_factory=list)  # on the edits that were found
    regrades: list[list[str]] = field(default_factory=list)  # what each one said

    def save(self) -> None:
        """Write the state and grades.csv, so that stopping at any point loses nothing.

        The state tells how grades.csv reads both before and after. Which of the two
        holds is told by the draft, which is there until it has become grades.csv.
        """
        revision = self.history.latest = self.history.latest + 1
        table = edits.updated(self.table, self.records, self.scheme, revision)
        before = edits.contents_of(self.table, [*self.records])
        after = edits.contents_of(table, [*self.records])
        edits.note_rewriting(before, after, self.history, self.records, self.scheme)
        draft, grades = _draft(self.folder, revision), self.folder / GRADES
        write_atomically(draft, table.to_bytes())
        self._write_state(before, after)
        if grades.exists():
            draft.chmod(grades.stat().st_mode)
        draft.replace(grades.resolve())
        self.table, self.shown = table, after
        tell_markers(self.folder, self.records, self.scheme)

    def rows(self) -> dict[str, Row]:
        return {name: record.row(self.scheme) for name, record in self.records.items()}

    def behind(self) -> list[str]:
        """A note, if grades.csv shows other scores or statuses than today's."""
        sheet, told = edits.contents_of(self.table, [*self.records]), []
        for student, row in self.rows().items():
            cells, score = sheet.get(student, {}), {SCORE: number(row.score)}
            kind = kind_of(cells.get("status", LEFT_OUT))
            if kind != row.kind or (cells and edits.changed(score, cells, self.scheme)):
                now = score[SCORE] if row.kind == GRADED else row.kind
                told.append(f"{student}: {now}")
        more = f", and {len(told) - 10} more" * (len(told) > 10)
        note = f"{GRADES} is behind, until `grade`, `regrade` or `merge` rewrites it"
        return [f"{note}. Today: {'; '.join(told[:10])}{more}."] * bool(told)

    def find(self, who: str) -> str:
        """The row that `known_as` finds, which must be there."""
        if not (student := self.known_as(who)):
            raise ValueError(f"grades.csv has no student {who}: give a name or an ID")
        return student

    def known_as(self, who: str) -> str:
        """The row with this label, or else the only one with this name or LMS ID.
        Empty if there is none."""
        if (who := names.tidy(who)) in self.records:
            return who
        given = names.LABEL.fullmatch(who)

        def is_meant(student: str) -> bool:
            label = names.LABEL.fullmatch(student)
            if label and given:
                return label.group("system", "id") == given.group("system", "id")
            parts = [label["name"], label["id"]] if label else []
            return who.casefold() in map(str.casefold, [student, *parts])

        found = [*filter(is_meant, self.records)]
        if len(found) > 1:
            raise ValueError(f"{who} could be {' or '.join(found)}: give it in full")
        if found and given and (label := names.LABEL.fullmatch(found[0])):
            ours, theirs = label["name"], given["name"]
            if not (names.agree(ours, theirs) or names.agree(theirs, ours)):
                raise ValueError(f"{who} has the ID of {found[0]}: check both")
        return "".join(found)

    def keep_edits(self) -> None:
        """Write the state alone, so that the edits would outlast grades.csv."""
        self.shown = edits.contents_of(self.table, [*self.records])
        self._write_state(self.shown, self.shown)
        tell_markers(self.folder, self.records, self.scheme)

    def claim(self) -> None:
        """Mark a new folder as ours, so that an interrupted run can carry on in it."""
        if not is_results(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._write_state({}, {})
        (self.folder / PROGRESS).mkdir(exist_ok=True)
        if not (self.folder / ".gitignore").exists():
            write_atomically(self.folder / ".gitignore", GITIGNORE)

    def _write_state(self, before: dict[str, Cells], after: dict[str, Cells]) -> None:
        state = {
            "format": FORMAT_VERSION,
            "scheme": asdict(self.scheme),
            "records": {student: asdict(r) for student, r in self.records.items()},
            "layouts": self.layouts,
            "strays": self.strays,
            "saves": self.history.latest,
            "history": asdict(self.history)["rows"],
            "before": before,
            "after": after,
            "regrades": self.regrades,
        }
        write_atomically(self.folder / STATE, json.dumps(state).encode())


def is_results(folder: Path) -> bool:
    """Whether `grade` has written here."""
    return (folder / STATE).exists() or is_unversioned(folder)


def is_unversioned(folder: Path) -> bool:
    """Whether a gradbook from before format 1 was the last to grade here."""
    signs = (folder / PROGRESS / GRADES).exists() or (
        (folder / PROGRESS).is_dir() and (folder / "feedback").is_dir()
    )
    return signs and not (folder / STATE).exists()


def open_results(
    folder: Path, scheme: Scheme | None = None, grades: str = GRADES
) -> Results:
    """Change nothing. With a `scheme`, the folder must be that assignment's, or new."""
    if (folder / STATE).exists():
        results = _read_state(folder)
    elif is_unversioned(folder):
        shown = unversioned.rows_in(folder / PROGRESS / GRADES, [])
        results = Results(folder, unversioned.scheme_of(shown, scheme), shown=shown)
        saved = [*(folder / PROGRESS).glob("*.json")]
        results.records, results.notes = unversioned.records_of(
            shown, results.scheme, saved, folder / grades
        )
    elif scheme and not is_in_use(folder):
        results = Results(folder, scheme)
    else:
        raise ValueError(
            f"{folder} holds files that `grade` did not write: name a new folder"
        )
    if scheme and not (
        results.scheme.key in ("", scheme.key)
        and results.scheme.exercises == scheme.exercises
    ):
        raise ValueError(
            f"{folder} holds another assignment's marks: name a new folder"
        )
    if (folder / grades).exists():
        results.table = edits.read_grades(folder / grades)
        try:
            results.notes += edits.take_edits(
                results.table,
                results.shown,
                results.history,
                results.records,
                results.scheme,
            )
        except ValueError as error:
            raise ValueError(
                f"Mend {folder / grades}, and try again.\n{error}"
            ) from None
    take_marks(folder, results.records, results.scheme)
    return results


def open_graded(folder: Path, scheme: Scheme | None = None) -> Results:
    """For the commands that come after `grade`."""
    if is_unversioned(folder):
        raise ValueError(f"{folder} is from an older gradbook: run `grade` on it first")
    if not is_results(folder):
        raise ValueError(f"{folder} is not a folder of results: run `grade` first")
    return open_results(folder, scheme)


def _read_state(folder: Path) -> Results:
    try:
        state = json.loads((folder / STATE).read_bytes())
        if state["format"] > FORMAT_VERSION:
            raise ValueError(f"its format is {state['format']}; upgrade gradbook")
        history = _history(state)
        results = Results(
            folder,
            Scheme(**state["scheme"]),
            {student: _record(r) for student, r in state["records"].items()},
            state["layouts"],
            state["strays"],
            history,
            state["before" if _draft(folder, state["saves"]).exists() else "after"],
            regrades=state.get("regrades", []),
        )
        for record in results.records.values() if state["format"] < 3 else ():
            record.edit.marks = record.unedited(results.scheme).cells
        return results
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"cannot use {folder / STATE}: {error}") from error


def _history(state: dict[str, Any]) -> History:
    history = History(latest=state["saves"])
    for student, rows in state.get("history", {}).items():
        history.rows[student] = [
            Seen(
                row["revision"], row["cells"], row["grounds"] and Edit(**row["grounds"])
            )
            for row in rows
        ]
    for student, record in state["records"].items():
        for cells in record.get("displaced", []):  # of format 3
            history.note_saved(student, UNSTATED, cells)
    return history


def _record(saved: dict[str, Any]) -> Record:
    record = Record(**{k: v for k, v in saved.items() if k != "displaced"})
    record.edit = Edit(**saved["edit"])
    record.versions = [Version(**version) for version in saved["versions"]]
    record.given = {name: Given(**v) for name, v in saved.get("given", {}).items()}
    reasons = saved["edit"].get("reasons", {})
    record.edit.reasons = {name: Reason(**v) for name, v in reasons.items()}
    return record


def _draft(folder: Path, saves: int) -> Path:
    return folder / PROGRESS / f"grades-{saves}.csv"
