"""From submissions to the markers' pile, and from their marks to the results."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from gradbook.tools.grading.assignment import Assignment
from gradbook.tools.grading.records import (
    LEFT_OUT,
    SCORE,
    Given,
    Record,
    Scheme,
    Version,
    number,
)
from gradbook.tools.grading.submissions import Submission
from gradbook.tools.grading.written import answers, marks, pile
from gradbook.tools.grading.written.pile import FOLDER, INDEX, Pile, code_of, file_of
from gradbook.tools.grading.written.questions import FILE, Paper, Question

NOTHING = "Nothing was found under this question."
WHY = {
    marks.UNMARKED: "is not marked",
    marks.DRAFT: "has a mark that is not confirmed",
    marks.CONFLICT: "has marks that conflict",
    marks.CHANGED: "changed after it was marked",
}


def check_same(out: Path, paper: Paper) -> None:
    """Refuse results that hold the answers to other written questions."""
    if (out / FOLDER / INDEX).exists() and Pile(out / FOLDER).id != paper.id:
        raise ValueError(
            f"{out} holds another assignment's written answers, or {FILE} is lost"
        )


def collect(
    out: Path, submission: Submission, version: Version, assignment: Assignment
) -> None:
    """Keep a submission's answers, while its files are at hand."""
    if not (paper := assignment.written).questions:
        return
    script = answers.find(submission.files, assignment)
    name = file_of(code_of(submission.student, paper.id), version.contents)
    sizes = sorted((f.parts[-1], f.size) for f in submission.files if f.size)
    origin = ascii([version.contents, sizes])
    pile.keep(out / FOLDER, name, script, origin)


def lay_out(
    out: Path, records: Mapping[str, Record], scheme: Scheme, paper: Paper
) -> list[str]:
    """Put the submissions that now count before the markers, and say what is to do."""
    if not paper.questions:
        return []
    files = {
        (code := code_of(student, paper.id)): file_of(code, record.version.contents)
        for student, record in records.items()
    }
    pile.write_index(out / FOLDER, scheme.title, paper, files)
    take_marks(out, records, scheme)
    tell_markers(out, records, scheme)
    records = {s: r for s, r in records.items() if r.row(scheme).kind != LEFT_OUT}
    lost = [
        f"{student}: {name} {given.why}."
        for student, record in records.items()
        for name, given in record.given.items()
        if given.points is None and given.why == WHY[marks.CHANGED]
    ]
    lines = [*lost, *progress(Pile(out / FOLDER))]
    given = [g for record in records.values() for g in record.given.values()]
    if any(g.points is None for g in given):
        lines.append(f"Mark the rest with: gradbook mark {out} --marker NAME")
    return lines


def take_marks(out: Path, records: Mapping[str, Record], scheme: Scheme) -> None:
    """Give each record what the markers' files say now, and nothing that they don't."""
    for record in records.values():
        record.given = {}
    if not (scheme.by_hand and (out / FOLDER / INDEX).exists()):
        return
    answered = Pile(out / FOLDER)
    for student, record in records.items():
        code = code_of(student, answered.id)
        file = answered.students.get(code, {}).get("file")
        if file == file_of(code, record.version.contents):
            script = answered.script(code)["answers"]
            record.given = {
                name: _given(
                    question, answered.standing(name, code), script[name]["text"]
                )
                for name, question in answered.questions.items()
                if name in scheme.by_hand and question.points == scheme.points[name]
            }


def tell_markers(out: Path, records: Mapping[str, Record], scheme: Scheme) -> None:
    """Show in the pile where a mark would have no effect. An override's reason may
    name the student, and a total tells of their code, so neither goes there."""
    if not (scheme.by_hand and (out / FOLDER / INDEX).exists()):
        return
    paper, remarks = Pile(out / FOLDER).id, {}
    for student, record in records.items():
        cells = record.edit.counted(scheme)
        overridden = {name: cells.get(name) for name in scheme.by_hand if name in cells}
        remarks[code_of(student, paper)] = {
            "left_out": record.row(scheme).kind == LEFT_OUT,
            "overridden": overridden
            | ({} if record.edit.score is None else {SCORE: None}),
        }
    pile.annotate(out / FOLDER, remarks)


def progress(answered: Pile) -> list[str]:
    """A line for each question."""
    lines, codes = [], answered.to_mark
    for name in answered.questions:
        states = Counter(answered.standing(name, c).state for c in codes)
        parts = [f"{states.pop(marks.MARKED, 0)} of {len(codes)} marked"]
        words = {marks.CONFLICT: "in conflict", marks.CHANGED: "to mark again"}
        words[marks.DRAFT] = "in draft"
        parts += [f"{states[state]} {words[state]}" for state in words if states[state]]
        lines.append(f"{name}: {', '.join(parts)}.")
    return lines


def _given(question: Question, standing: marks.Standing, answer: str) -> Given:
    if standing.state != marks.MARKED:
        # A question that is worth nothing holds up no total.
        return Given(None if question.points else 0, why=WHY[standing.state])
    entry, rubric = standing.entries[-1], []
    for name, (points, text) in question.items.items():
        if name in entry.ticked:
            rubric.append(f"{points:+g}: {text}")
        elif entry.points is None and points > 0 and standing.points != question.points:
            rubric.append(f"0 of {number(points)}: {text}")
    return Given(
        standing.points,
        standing.comment,
        " and ".join(dict.fromkeys(entry.marker for entry in standing.entries)),
        re.sub(rf"!\[\]\({answers.STORED}\)", "[your picture]", answer or NOTHING),
        rubric=rubric,
    )
