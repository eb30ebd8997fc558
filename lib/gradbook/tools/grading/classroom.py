"""Mark a class, or a few late files, and add the marks to the results."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gradbook.tools.grading import (
    amending,
    arrivals,
    copies,
    copying,
    edits,
    names,
    origins,
    reports,
    sandbox,
    unversioned,
    workers,
)
from gradbook.tools.grading.assignment import Assignment, read_assignment, self_checked
from gradbook.tools.grading.marking import mark
from gradbook.tools.grading.records import Record, Row, Scheme, Version
from gradbook.tools.grading.results import (
    FEEDBACK,
    PROGRESS,
    UPLOAD,
    Results,
    is_unversioned,
    open_results,
)
from gradbook.tools.grading.submissions import (
    Clues,
    Download,
    group_by_student,
    submission_of,
)
from gradbook.tools.grading.unpacking import File, Unpacker
from gradbook.tools.grading.written import entering
from gradbook.tools.outputs import checksum


class Summary(NamedTuple):
    """What `grade` has to tell."""

    rows: dict[str, Row]
    notes: list[str]
    troubles: dict[str, str]  # who could not be marked this time, and why
    report: Path


def grade(
    folder: Path,
    source: Path,
    out: Path,
    isolation: sandbox.Isolation = "auto",
    layout: str = "",
    student: str = "",
) -> Summary:
    """Write the grades, the feedback and the report. With `student`, all is theirs."""
    assignment, place = read_assignment(folder), str(source.resolve())
    if out.resolve().is_relative_to(place):
        raise ValueError(
            f"{out} is among the submissions, and would be graded next time"
        )
    scheme = scheme_of(assignment, folder)
    results = open_results(out, scheme)
    entering.check_same(out, assignment.written)
    student = student and (results.known_as(student) or names.tidy(student))
    layout = layout or results.layouts.get(place, "")
    clues = _clues(folder, source, results, scheme)._replace(layout=layout)
    launch = sandbox.prepare(isolation, secrets=[folder, source, out])
    rules = workers.rules_of(assignment, launch.isolation)
    with TemporaryDirectory(prefix="gradbook-") as scratch:
        download = _read(source, Path(scratch), clues, student)
        arrived = {
            submission.student: arrivals.version_of(submission, place, rules)
            for submission in download.submissions
        }
        for name in [] if student else arrived.keys() & results.records.keys():
            arrivals.refuse_namesake(name, arrived[name], results.records[name], clues)
        results.claim()
        for submission in download.submissions:
            arrived[submission.student].copies = copies.keep(submission, out)
            arrived[submission.student].mended = scheme.mended
            entering.collect(out, submission, arrived[submission.student], assignment)
        setting = workers.Setting(mark, assignment, launch)
        outcomes = workers.mark_all(
            download.submissions, setting, out / PROGRESS, rules
        )
    results = open_results(out, scheme)  # it may have been edited in the meantime
    notes = [*results.notes, *download.notes]
    if student and student not in results.records:
        notes.append(f"{student} is a new student, and gets a new row.")
    results.scheme, results.layouts[place] = scheme, layout
    results.strays[place] = arrivals.fates(download.strays)
    notes += _enter(results, arrived, outcomes, bool(student))
    notes += follow_up(results, assignment)
    if is_unversioned(out):
        old = ["report.html", "feedback/*.html", "upload.csv"]
        notes += unversioned.set_aside(out, old)
    if late := sum(record.version.is_late for record in results.records.values()):
        notes.append(
            f"Late, by Canvas's flag: {late}. Nothing was taken off, since penalties "
            "are left to Canvas's late policy."
        )
    return finish(results, notes, outcomes)


def follow_up(results: Results, assignment: Assignment) -> list[str]:
    """Look for copying, and put the written answers before their markers."""
    out, records = results.folder, results.records
    copying.save(out, records, assignment.questions)
    return entering.lay_out(out, records, results.scheme, assignment.written)


def finish(
    results: Results, notes: list[str], outcomes: dict[str, workers.Outcome]
) -> Summary:
    """Save the results, and write their pages."""
    results.save()
    for name, command in [(UPLOAD, "fill"), (FEEDBACK, "feedback")]:
        if (path := results.folder / name).exists():
            notes = [*notes, f"{path} is from before this: run `{command}` again."]
    report, left_alone = reports.write_pages(results)
    notes = notes + left_alone + results.scheme.warnings
    troubles = {name: why for name, why in outcomes.items() if isinstance(why, str)}
    return Summary(results.rows(), notes, troubles, report)


def read_again(folder: Path, source: Path, results: Results, scratch: Path) -> Download:
    """The submissions in a source that was graded before."""
    return _read(source, scratch, _clues(folder, source, results, results.scheme), "")


def _enter(
    results: Results,
    arrived: dict[str, Version],
    outcomes: dict[str, workers.Outcome],
    stated: bool,
) -> list[str]:
    records, notes = results.records, []
    for student, version in arrived.items():
        record, outcome = records.setdefault(student, Record()), outcomes[student]
        if isinstance(outcome, str):
            arrivals.note_trouble(record, version, outcome)
        elif news := arrivals.receive(record, version, outcome, results.scheme, stated):
            notes.append(f"{student}: {news}")
    noted = edits.with_notes(results.table, [*records], results.scheme)
    notes += arrivals.review_absentees(records, arrived, version.source, noted)
    if stated:  # only a person can undo what a person said
        version.keys = []
    old = [r for r in records.values() if r.version.rules not in ("", version.rules)]
    if sources := sorted({r.version.source for r in old if not r.missing}):
        notes.append(
            "Marked under other limits, or by another version of the grader, until "
            f"graded again: {', '.join(sources)}"
        )
    return notes


def scheme_of(assignment: Assignment, folder: Path) -> Scheme:
    """What the results keep of the assignment in this folder."""
    questions, amendments = assignment.questions, assignment.amendments.items()
    inputs = {q.name: (*q.earlier, q)[0].sheet["inputs"] for q in questions}
    scheme = Scheme(
        {q.name: q.points for q in questions},
        assignment.max_score,
        assignment.title,
        checksum(json.dumps(inputs, sort_keys=True).encode()),
        {q.name: q.title for q in questions},
        {
            q.name: {m["name"]: m["lesson"] for m in q.sheet["mistakes"]}
            for q in questions
        },
        dropped=[name for name, amendment in amendments if amendment.dropped],
        mended={
            name: checksum(json.dumps([a.versions, a.accepts_earlier]).encode())
            for name, a in amendments
            if a.versions
        },
        notices={name: amending.notice(amendment) for name, amendment in amendments},
        warnings=origins.warnings(assignment, folder),
        public=self_checked(folder),
    )
    for written in assignment.written.questions:
        scheme.add_by_hand(written.name, written.title, written.points)
    return scheme


def _clues(folder: Path, source: Path, results: Results, scheme: Scheme) -> Clues:
    titles = [scheme.title, folder.resolve().name]
    titles += [path.stem for path in folder.glob("student/*.ipynb")]
    layout = results.layouts.get(str(source.resolve()), "")
    return Clues(layout, source.name, titles, scheme.exercises, results.records)


def _read(source: Path, scratch: Path, clues: Clues, student: str) -> Download:
    unpacker = Unpacker(scratch)
    files = [*unpacker.everything(source), *unpacker.ignored.values()]
    rest = [f.name for f in files if clues.is_work(f) or not _is_helper(f)]
    is_own = len(rest) == 1 and "/" not in rest[0] and clues.is_generic(rest[0])
    if is_own and source.suffix == ".zip" and not (student or clues.layout):
        student = names.tidy(source.stem)  # ada.zip, with hw1.ipynb in it, is no class
    if student and files:
        return Download([submission_of(student, files)], [], [])
    download = group_by_student(files, clues)
    if not download.submissions:
        raise ValueError(f"{source} holds no submissions")
    return download


def _is_helper(file: File) -> bool:
    return file.ignored or file.name.endswith((".py", "/"))
