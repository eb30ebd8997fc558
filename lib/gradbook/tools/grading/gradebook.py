"""Copy marks from grades.csv into a Canvas gradebook or a Moodle grading worksheet."""

from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gradbook.exercises.judging import REVIEW
from gradbook.tools.grading import edits, unversioned
from gradbook.tools.grading.lms import Gradebook, read_gradebook
from gradbook.tools.grading.matching import Roll
from gradbook.tools.grading.records import (
    GRADED,
    LEFT_OUT,
    NOT_FINAL,
    NOT_MARKED,
    kind_of,
)
from gradbook.tools.grading.results import (
    GRADES,
    UPLOAD,
    Results,
    is_results,
    is_unversioned,
    open_results,
)
from gradbook.tools.grading.tables import as_number, cell_of
from gradbook.tools.outputs import Outputs, write_output

REASONS = {
    REVIEW: "it needs review",
    LEFT_OUT: "its status says so",
    NOT_MARKED: "it is not marked yet",
    NOT_FINAL: "it is not final",
}


class Mark(NamedTuple):
    """A row of grades.csv. It has a score only if it is graded."""

    student: str
    kind: str
    score: float | None
    out_of: float
    by_hand: bool = False  # a person added the row, so it overrules any submission


def fill(
    grades: Path,
    path: Path,
    out: Path,
    column: str | None = None,
    groups: Path | None = None,
    replace: bool = False,
) -> list[str]:
    """Write a copy of the gradebook with the marks in it, and say what was done."""
    if out.resolve() in (path.resolve(), grades.resolve()):
        raise ValueError(f"{out} is one of the files being read: choose another name")
    book = read_gradebook(path, column)
    out_of, roll = book.out_of(), Roll(book, groups)
    marks, notes = _current(grades) if is_results(grades.parent) else _copied(grades)
    chosen, claimed = choose(marks, roll, notes)
    if not claimed:
        question = f"no graded student is in {path}: is it the right class?"
        raise ValueError("\n".join([question, *notes[:10]]))
    filled = 0
    for key, (_, _, score, most, _) in chosen.items():
        scaled = (score or 0) * (out_of / most if out_of and most else 1)
        filled += _put(book, key, round(scaled, 2), replace, notes)
    if out_of and any(mark.out_of != out_of for mark in chosen.values()):
        notes.insert(0, f"Scores were scaled to the column's maximum, {out_of:g}.")
    if out_of is None and chosen:
        notes.insert(0, "The gradebook gives no maximum, so scores were not scaled.")
    if absent := len(book.people.keys() - claimed):
        notes.append(f"Rows with no submission, left as they were: {absent}")
    folder = grades.parent
    is_old = is_unversioned(folder) and not Outputs(folder).is_ours(UPLOAD)
    if is_old and out == folder / UPLOAD:
        notes += unversioned.set_aside(folder, [UPLOAD])
    write_output(out, book.table.to_bytes())
    heading = book.table.rows[book.table.header_at][book.column].strip()
    return [f"Filled in {filled} marks under {heading!r}. Upload {out}.", *notes]


def _current(grades: Path) -> tuple[list[Mark], list[str]]:
    """The marks of a results folder. New edits reach its pages now, but grades.csv
    is left alone, since it may well be open in a spreadsheet."""
    if not grades.exists():
        raise ValueError(f"there is no {grades}: run `gradbook grade` to write it")
    results = open_results(grades.parent, grades=grades.name)
    notes = results.notes + results.behind() + results.scheme.warnings
    if is_unversioned(grades.parent) or not find_spec("jinja2"):
        notes.append("The pages will show edits after the next `gradbook grade`.")
    elif grades.name == GRADES:
        from gradbook.tools.grading import reports

        results.keep_edits()
        notes += reports.write_pages(results)[1]
    marks = marks_of(results)
    for student, kind, *_ in marks:
        if results.records[student].trouble and kind == GRADED:
            notes.append(f"An earlier result, as the last marking failed: {student}")
    return marks, notes


def marks_of(results: Results) -> list[Mark]:
    """A mark for each row."""
    marks, most = [], results.scheme.max_score
    for student, row in results.rows().items():
        score = row.score if row.kind == GRADED else None
        by_hand = not results.records[student].versions
        marks.append(Mark(student, row.kind, score, most, by_hand))
    return marks


def _copied(grades: Path) -> tuple[list[Mark], list[str]]:
    """Away from its folder, a grades.csv has only its status and score to go by."""
    marks = []
    for student, cells in edits.contents_of(edits.read_grades(grades), []).items():
        try:
            kind = kind_of(cells["status"]) or edits.status_from(cells["status"])
            most = edits.figure("max_score", cells.get("max_score", ""))
            score = edits.figure("score", cells["score"] * (kind == GRADED), most)
            if most is None or (score is None and kind == GRADED):
                raise ValueError("it needs a score and a max_score")
        except ValueError as error:
            raise ValueError(f"{grades}: {student}: {error}") from None
        marks.append(Mark(student, kind, score, most))
    return marks, []


def choose(
    marks: list[Mark], roll: Roll, notes: list[str]
) -> tuple[dict[str, Mark], set[str]]:
    """The mark for each ID, and all the IDs that something was handed in for."""
    entered, own, of_group, of_teammate, copies = (
        defaultdict[str, list[Mark]](list) for _ in range(5)
    )
    barred: set[str] = set()
    for mark in marks:
        ids, is_group, why = roll.match(mark.student)
        if why := REASONS.get(mark.kind, why):
            notes.append(f"Left out, because {why}: {mark.student}")
        if mark.kind == LEFT_OUT:
            barred |= set() if is_group else ids  # from their group's mark too
            continue
        for key in ids:
            if is_group:
                of_group[key].append(mark)
            elif mark.by_hand:
                entered[key].append(mark)
            else:
                own[key].append(mark)
                for other in roll.teammates(key):
                    of_teammate[other].append(mark)
        # ada-2 gets no mark on a guess, but it does put ada's in doubt.
        for key in () if ids else roll.suspects(mark.student):
            copies[key].append(mark)
    chosen, claimed = {}, {*entered, *own, *of_group, *of_teammate}
    for key in [key for key in roll.book.people if key in claimed]:
        handed_in = (own[key] or of_group[key] or of_teammate[key]) + copies[key]
        rivals = entered[key] or handed_in
        if key in barred and not (entered[key] or own[key]):
            continue
        if len({mark.score for mark in rivals}) > 1:
            notes.append(
                f"Left out, because they differ and all may be for "
                f"{roll.book.people[key].names[0]!r} (set the status of those that do "
                f"not count to {LEFT_OUT}): {', '.join(m.student for m in rivals)}"
            )
        elif rivals[0].score is not None:
            chosen[key] = rivals[0]
    return chosen, claimed


def _put(
    book: Gradebook, key: str, score: float, replace: bool, notes: list[str]
) -> bool:
    """Whether the person's cell now holds the score, and will be accepted."""
    person, point = book.people[key], book.table.decimal_mark("".join(book.maxima))
    old, new = cell_of(person.row, book.column), f"{score:.10g}".replace(".", point)
    who = f"{person.names[0]} (ID {key})"
    if person.locked:
        notes.append(f"Left out, because the gradebook is closed to it: {who}, {new}")
        return False
    if as_number(old) == score:
        return True
    if old not in ("", "-"):
        old = person.row[book.column].strip()
        if not replace:
            notes.append(f"Left as {old}, though ours is {new} (see --replace): {who}")
            return False
        notes.append(f"Replaced {old} by {new}: {who}")
    person.row.extend([""] * (book.column + 1 - len(person.row)))
    person.row[book.column] = new
    return True
