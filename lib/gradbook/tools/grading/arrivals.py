"""Add what has come in to the results, and say when it displaces something."""

from typing import Any

from gradbook.tools.grading.records import Record, Scheme, Version, marked, number
from gradbook.tools.grading.submissions import Clues, Submission, is_later
from gradbook.tools.grading.unpacking import File
from gradbook.tools.grading.unversioned import UNKNOWN
from gradbook.tools.outputs import checksum


def version_of(submission: Submission, source: str, rules: str) -> Version:
    """Before marking. Under another name, or beside other junk, it is the same work."""
    files = [file for file in submission.files if file.parts[-1]] or submission.files
    sums = [checksum(file.path.read_bytes()) if file.path else "" for file in files]
    work = set(filter(None, sums)) or {file.parts[-1] for file in files}
    # A folder is worth a mention only if there is nothing in it.
    parents = {file.parts[:k] for file in files for k in range(len(file.parts))}
    empty = [f for f in submission.files if f.parts[:-1] not in parents]
    return Version(
        source,
        checksum(ascii(sorted(work)).encode()),
        fates([*files, *empty, *submission.ignored]),
        None,
        rules,
        ["/".join([*f.above, *f.parts, s]) for f, s in zip(files, sums, strict=True)],
    )


def fates(files: list[File]) -> dict[str, str]:
    """What became of each, as far as is known before marking."""
    return {f.name: f"passed over: {f.problem}" if f.problem else "" for f in files}


def refuse_namesake(student: str, new: Version, record: Record, clues: Clues) -> None:
    """An hw1.ipynb from elsewhere need not be by whoever sent the first."""
    earlier = record.versions
    is_known = any(
        v.source == new.source or v.contents in (new.contents, UNKNOWN) for v in earlier
    )
    if earlier and not is_known and clues.is_generic(student):
        raise ValueError(
            f"{student} names nobody, and the results have other work of that name, "
            f"from {earlier[-1].source}. Rename it, or grade it with --student NAME"
        )


def note_trouble(record: Record, new: Version, trouble: str) -> None:
    """The grader failed. An earlier result stands until it succeeds."""
    new.files = {name: fate or "not marked yet" for name, fate in new.files.items()}
    record.trouble, record.missing = f"{', '.join(new.files)}: {trouble}", False
    if record.version.marks is None:
        record.versions = [new]


def receive(
    record: Record, new: Version, marks: dict[str, Any], scheme: Scheme, stated: bool
) -> str:
    """Enter a marked submission. `stated`: the instructor has named its student."""
    old, record.trouble, record.missing = record.version, "", False
    enter_marks(new, marks)
    total = record.edited(scheme).score
    score = number(total) or "nothing"
    score += " so far" if record.lacks(scheme) else ""
    if old.contents == UNKNOWN:  # the same verdicts must do for the same checksum
        is_same = marked(old, scheme).cells == marked(new, scheme).cells
        if is_same and record.edit.contents == UNKNOWN:
            record.edit.contents = new.contents
        record.versions = [new]
        return ""
    others = [v for v in record.versions if v.contents != new.contents and v.marks]
    was_seen = len(others) < len(record.versions)
    record.versions = [*others, new]
    if old not in others:
        return ""
    if old.source != new.source and not stated and (was_seen or _is_older(new, old)):
        record.versions[-2:] = new, old
        return f"the later submission, from {old.source}, still counts."
    old.scored = total
    return f"this replaces the submission from {old.source}, which scored {score}."


def enter_marks(version: Version, marks: dict[str, Any]) -> None:
    """The marks, and what became of each file."""
    unused = f"passed over: {'; '.join(marks['doubts']) or 'unused'}"
    version.marks = marks
    for name, fate in version.files.items():
        otherwise = "marked" if name == marks["file"] else unused
        version.files[name] = marks["files"].get(name) or fate or otherwise


def review_absentees(
    records: dict[str, Record],
    arrived: dict[str, Version],
    source: str,
    noted: set[str],
) -> list[str]:
    """Those who are not in this source keep their rows, unless the very same files
    have now gone to other rows, as they do under another --layout."""
    present = {key for version in arrived.values() for key in version.keys}
    present |= {name for version in arrived.values() for name in version.files}
    notes = []
    for student, record in list(records.items()):
        version = record.version
        if student in arrived or not version.keys or version.source not in ("", source):
            continue
        regrouped = present.issuperset(version.keys)
        if regrouped and not (record.edit or student in noted or record.versions[1:]):
            del records[student]
            notes.append(f"{student}: removed, since its files are now in other rows.")
        elif regrouped or version.source:
            record.missing = True
            where = "now in other rows" if regrouped else f"no longer in {source}"
            notes.append(f"{student}: kept, though its files are {where}.")
    return notes


def _is_older(version: Version, other: Version) -> bool:
    """By their names, as when last week's download is graded after this week's."""
    ours, theirs = (
        [File(tuple(name.split("/"))) for name in v.files] for v in (version, other)
    )
    return all(any(is_later(later, file) for later in theirs) for file in ours)
