"""Mark everyone again from the kept copies, and list every mark that changed."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from gradbook.tools.grading import (
    amending,
    arrivals,
    classroom,
    copies,
    copying,
    origins,
    sandbox,
    workers,
)
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.marking import mark
from gradbook.tools.grading.records import GRADED, SCORE, Record, Row, Scheme, number
from gradbook.tools.grading.results import PROGRESS, Results, open_graded
from gradbook.tools.grading.submissions import Submission
from gradbook.tools.grading.written import entering


def regrade(
    folder: Path,
    out: Path,
    actions: Mapping[str, str],
    reason: str = "",
    files: Sequence[Path] = (),
    isolation: sandbox.Isolation = "auto",
) -> classroom.Summary:
    """`actions` says what is done to which exercise. Repeating it does no harm."""
    assignment = read_assignment(folder)
    results = open_graded(out, classroom.scheme_of(assignment, folder))
    entering.check_same(out, assignment.written)
    amendments = amending.plan(assignment, folder, actions, reason, files)
    launch = sandbox.prepare(isolation, secrets=[folder, out])
    if actions:
        amending.save(folder, amendments)
    if files:
        origins.remember(folder, files)
    assignment = read_assignment(folder)
    scheme = classroom.scheme_of(assignment, folder)
    rules = workers.rules_of(assignment, launch.isolation)
    results.claim()
    submissions = _recall(folder, results)
    setting = workers.Setting(mark, assignment, launch)
    outcomes = workers.mark_all(submissions, setting, out / PROGRESS, rules)
    marked = {name: record.version for name, record in results.records.items()}

    results = open_graded(out, scheme)  # it may have been edited in the meantime
    old, before = results.scheme, results.rows()
    unedited = {name: record.unedited(old) for name, record in results.records.items()}
    results.scheme, notes = scheme, results.notes
    for student, record in results.records.items():
        version, outcome = record.version, outcomes.get(student)
        if isinstance(outcome, dict) and version.contents == marked[student].contents:
            record.trouble *= version.marks is not None  # then it is a later file's
            version.copies = marked[student].copies
            version.rules, version.mended = rules, scheme.mended
            arrivals.enter_marks(version, outcome)
        elif record.versions and outcome is None:
            notes.append(f"Not regraded, until `grade` has its files again: {student}")
    notes += classroom.follow_up(results, assignment)
    lines = _account(results, old, before, unedited)
    if lines[1:]:
        results.regrades.append([f"{date.today()}: {lines[0]}", *lines[1:]])
    copying.save(out, results.records, assignment.questions)
    return classroom.finish(results, [*notes, *lines[1:], lines[0]], outcomes)


def _recall(folder: Path, results: Results) -> list[Submission]:
    """Results of format 2 have no copies, so those are first made from the sources."""

    def recalled() -> dict[str, Submission | None]:
        return {
            student: copies.recall(student, record.version.copies, results.folder)
            for student, record in results.records.items()
        }

    lacking = {s: results.records[s].version for s, v in recalled().items() if not v}
    for source in {version.source for version in lacking.values()} - {""}:
        with TemporaryDirectory(prefix="gradbook-") as scratch:
            try:
                found = classroom.read_again(
                    folder, Path(source), results, Path(scratch)
                )
            except ValueError:  # it has gone, and its students are listed later
                continue
            by_contents = {
                (v.contents, *sorted(v.files)): submission
                for submission in found.submissions
                for v in [arrivals.version_of(submission, source, "")]
            }
            for version in lacking.values():
                if same := by_contents.get((version.contents, *sorted(version.files))):
                    version.copies = copies.keep(same, results.folder)
    return [submission for submission in recalled().values() if submission]


def _account(
    results: Results, old: Scheme, before: dict[str, Row], unedited: dict[str, Row]
) -> list[str]:
    """A count, and a line for each amendment, changed row and affected override."""
    scheme, after = results.scheme, results.rows()
    amended = [n for n in scheme.points if scheme.notices.get(n) != old.notices.get(n)]
    lines = [f"{n}: {scheme.notices.get(n, 'It is as handed out.')}" for n in amended]
    if scheme.max_score != old.max_score:
        lines.append(f"The maximum went {_move(old.max_score, scheme.max_score)}.")
    for student, record in results.records.items():
        was, now = _figures(before[student]), _figures(after[student])
        moves = [
            f"{k} {_move(was.get(k), now[k])}" for k in now if was.get(k) != now[k]
        ]
        if after[student].kind != before[student].kind:
            moves.append(f"now {after[student].status}")
        lines += [f"Changed: {student}: {'; '.join(moves)}"] * bool(moves)
        fates = _overrides(record, scheme, unedited[student], amended)
        lines += [f"Override: {student}: {fate}" for fate in fates]
    gains = [(after[s].score or 0) - (before[s].score or 0) for s in after]
    rose, fell = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    same = len(gains) - rose - fell
    return [f"Scores that rose: {rose}. Fell: {fell}. Stayed: {same}.", *lines]


def _overrides(
    record: Record, scheme: Scheme, old: Row, amended: list[str]
) -> list[str]:
    """What becomes of each override that the regrade touches."""
    was, now = _figures(old), _figures(record.unedited(scheme))
    is_held = record.staleness(scheme) and record.edited(scheme).kind == GRADED
    fates = []
    for name, value in record.edit.figures.items():
        is_amended = name in amended or (name == SCORE and amended)
        if name not in now or not (is_amended or was.get(name) != now[name]):
            continue
        reason = record.edit.reasons.get(name)
        whose = f"set by {reason.marker}" if reason else "set in grades.csv"
        if name in scheme.dropped:
            fate = "does not count while the exercise is dropped"
        else:
            fate = "is kept, and held for review" if is_held else "stands"
            fate += f" (the grader gave {_shown(was.get(name))}, and now gives "
            fate += f"{_shown(now[name])})"
        fates.append(f"{name} {number(value)}, {whose}, {fate}")
    return fates


def _figures(row: Row) -> dict[str, float | None]:
    return row.cells | {SCORE: row.score}


def _move(old: float | None, new: float | None) -> str:
    return f"from {_shown(old)} to {_shown(new)}"


def _shown(value: float | None) -> str:
    return number(value) or "none"
