"""Write the zip in which Canvas or Moodle takes everyone's feedback.

Each reads numbers out of a file's name. So the names are made here, from numbers that
the LMS gave, and hold nothing that a student chose.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from gradbook.tools.grading import gradebook, names, reports, wrappers
from gradbook.tools.grading.lms import read_gradebook
from gradbook.tools.grading.matching import Roll
from gradbook.tools.grading.records import GRADED, LEFT_OUT, Record
from gradbook.tools.grading.results import Results, open_graded
from gradbook.tools.outputs import write_output

WHERE = {
    "canvas": "In Canvas, give it to the assignment's Re-Upload Submissions.",
    "moodle": "In Moodle, choose Upload multiple feedback files in a zip.",
}


def write_zip(
    folder: Path, out: Path, worksheet: Path | None = None, only: Sequence[str] = ()
) -> list[str]:
    """Only final marks go back. Says what was done, and who was left out."""
    results = open_graded(folder)
    wanted = {*map(results.find, only)} or results.records.keys()
    labels = filter(None, map(names.LABEL.fullmatch, results.records))
    systems = {label["system"] for label in labels}
    if worksheet and systems == {"canvas"}:
        raise ValueError("these came from Canvas, whose feedback needs no gradebook")
    if not worksheet and systems == {"moodle"}:
        raise ValueError("for Moodle, also name the assignment's grading worksheet")
    results.keep_edits()
    notes = results.notes + reports.write_pages(results)[1] + results.scheme.warnings
    omitted: list[str] = []
    if worksheet:
        addresses = _for_moodle(results, worksheet, omitted)
    else:
        addresses = _for_canvas(results, omitted)
    notes += [note for note in omitted if not only or _names_any(note, wanted)]
    files = {
        name: wrappers.wrap(partial(reports.feedback_to_send, results, student), name)
        for name, student in addresses.items()
        if student in wanted
    }
    if not files:
        raise ValueError("\n".join(["there is no feedback to send.", *notes[:10]]))
    if unshown := sorted(results.scheme.exercises - {*results.scheme.public}):
        notes.append(
            "No failing input is shown where students may never have had the "
            f"self-check: {', '.join(unshown)}"
        )
    write_output(out, wrappers.zipped(files))
    where = WHERE["moodle" if worksheet else "canvas"]
    return [f"Wrote {len(files)} feedback files into {out}. {where}", *notes]


def _names_any(note: str, students: Iterable[str]) -> bool:
    """A note on who is left out ends with a list of them."""
    return any(re.search(f"[:,] {re.escape(s)}(, |$)", note) for s in students)


def _for_canvas(results: Results, notes: list[str]) -> dict[str, str]:
    """Canvas wants a user and a file of theirs, and tells their whole group."""
    rows, uploads = results.rows(), {}
    sharing: dict[str | int, list[str]] = defaultdict(list)
    for student, record in results.records.items():
        if rows[student].kind != LEFT_OUT and (found := _upload(student, record)):
            uploads[student] = found
            sharing[found[0].id].append(student)  # as after a change of name
            sharing[found[0].attachment].append(student)  # a group, marked one by one

    def says(student: str) -> object:
        record = results.records[student]
        return rows[student], record.edit.reasons, record.given

    addresses = {}
    for student, row in rows.items():
        why = gradebook.REASONS.get(row.kind, "")
        if row.kind == GRADED and student not in uploads:
            why = "it has no notebook, script or zip from Canvas to answer"
        elif not why:
            upload, ending = uploads[student]
            others = sharing[upload.id] + sharing[upload.attachment]
            if rivals := [other for other in others if says(other) != says(student)]:
                why = f"Canvas would also show it to {rivals[0]}, whose marks differ"
            else:
                owner = f"{_tag(upload.name)}_{upload.id}"
                owner = owner if upload.id.isdigit() else upload.id
                addresses[f"{owner}_{upload.attachment}_feedback{ending}"] = student
        notes += [f"Left out, because {why}: {student}"] * bool(why)
    return addresses


def _upload(student: str, record: Record) -> tuple[names.Upload, str] | None:
    """The student's file to answer, and its ending. The one that was marked is best,
    and failing that the latest, if later work came by another way."""
    for version in reversed(record.versions):
        marked = (version.marks or {}).get("file", "").partition("/")[0]
        found = [
            ((top == marked, upload.attachment), upload, ending)
            for top in {name.partition("/")[0] for name in version.files}
            for upload in names.canvas_readings(top)
            if upload.label == student and upload.attachment
            if re.fullmatch("[A-Za-z0-9]+", upload.id.removeprefix("anon_"))
            if (ending := Path(top).suffix.lower()) in wrappers.ENDINGS
        ]
        if found:
            return max(found)[1:]
    return None


def _for_moodle(results: Results, worksheet: Path, notes: list[str]) -> dict[str, str]:
    """Moodle reads one number: a participant's or, in group work, a group's. The page
    is that of the row whose mark `fill` would give them."""
    book = read_gradebook(worksheet, None)
    if book.system != "moodle":
        raise ValueError(f"{worksheet} is Canvas's, whose feedback needs no gradebook")
    roll = Roll(book, None)
    chosen = gradebook.choose(gradebook.marks_of(results), roll, notes)[0]
    matches = {mark.student: roll.match(mark.student) for mark in chosen.values()}
    labels = {student: names.LABEL.fullmatch(student) for student in matches}
    is_individual = any(labels[s] and not matches[s].is_group for s in matches)
    is_individual |= not any(any(person.groups) for person in book.people.values())
    addresses = {}
    for student, (ids, is_group, _) in matches.items():
        label, why = labels[student], ""
        key = label["id"] if label else min(ids)
        files = (name for v in results.records[student].versions for name in v.files)
        if not is_group:
            if not (label or (is_individual and "group" not in book.table.header)):
                why = "in group work, Moodle takes feedback only for a whole group"
        elif key == "0" or student not in map(names.moodle_label, files):
            why = "no download from Moodle shows the group's number"
        elif key in book.people.keys() - ids:
            why = (
                f"an older Moodle would give it to Participant {key}, who is no member"
            )
        if why:
            notes.append(f"Left out, because {why}: {student}")
        else:
            tag = _tag(label["name"] if label else student)
            addresses[f"{tag}_{key}_assignsubmission_file_feedback.html"] = student
    return addresses


def _tag(name: str) -> str:
    """For a person who opens the zip. It has no underscore and is no number, and with
    its hyphen it is not the name of a group, which Canvas would strip."""
    plain = "-".join(filter(str.isascii, names.words(name)))
    return f"for-{plain[:40] or 'student'}"
