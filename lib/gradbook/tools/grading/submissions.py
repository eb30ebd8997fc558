"""Work out from the names of the files whose they are, and which came later.

Files are put together only on evidence. Without it they get rows of their own.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import count, product
from math import log1p
from statistics import median
from typing import NamedTuple

from gradbook.tools.grading import names
from gradbook.tools.grading.names import Upload, canvas_readings, moodle_label
from gradbook.tools.grading.unpacking import File


class Submission(NamedTuple):
    """All that one student handed in."""

    student: str
    files: list[File]
    ignored: Sequence[File] = ()
    doubt: str = ""  # why these may not all be one student's


class Download(NamedTuple):
    """Every file is in one submission, or else among the strays."""

    submissions: list[Submission]
    strays: list[File]
    notes: list[str]


class Clues(NamedTuple):
    """What is known apart from the files' names."""

    layout: str = ""  # canvas, moodle, plain or wrapped, if the instructor has said
    source: str = ""  # the name of the folder or zip
    titles: Collection[str] = ()  # what the assignment is called
    exercises: Collection[str] = ()
    students: Collection[str] = ()  # those who are in the results already

    def is_generic(self, name: str) -> bool:
        """Whether this is what anyone might call the file, and so names nobody."""
        own = _letters(names.original(name)).removeprefix("copyof")
        return len(own) > 1 and own in ["untitled", *map(_letters, self.titles)]

    def is_work(self, file: File) -> bool:
        """Whether it seems to hold answers, as a helper module or a PDF does not."""
        if file.ignored or ".ipynb" in file.parts[-1].lower():
            return not file.ignored
        with suppress(OSError):
            contents = file.path.read_bytes() if file.path else b""
            return any(f"def {name}".encode() in contents for name in self.exercises)
        return False


class Entry(NamedTuple):
    """A file, or a folder or zip with all that is in it."""

    name: str
    files: list[File]
    works: int  # how many of them seem to hold answers

    @property
    def is_folder(self) -> bool:
        return any(len(file.parts) > 1 for file in self.files)

    @property
    def is_ignored(self) -> bool:
        return all(file.ignored for file in self.files)


def group_by_student(files: list[File], clues: Clues) -> Download:
    """One submission for each entry at the top, or each student that an LMS names."""
    notes: list[str] = []
    entries = _top(_entries(files, clues), clues, notes)
    labels = _lms_labels(entries, clues, notes)
    groups: dict[str, list[File]] = defaultdict(list)
    for entry in entries:
        if entry.name in labels:
            groups[labels[entry.name]] += entry.files
    strays = _add_plain(groups, [e for e in entries if e.name not in labels], clues)
    order = sorted(groups, key=lambda label: (label.casefold(), label))
    submissions = [submission_of(student, groups[student]) for student in order]
    named = set(labels.values())
    return Download(
        [
            s if s.student in named else s._replace(doubt=_crowd(s, clues))
            for s in submissions
        ],
        strays,
        notes,
    )


def submission_of(student: str, files: list[File]) -> Submission:
    """If all were ignored, a person should hear why."""
    handed_in = [file for file in files if not file.ignored]
    ignored = [file for file in files if file.ignored]
    if not handed_in:
        return Submission(student, ignored)
    return Submission(student, handed_in, ignored)


def is_later(file: File, other: File) -> bool:
    """Whether the names of one student's files show that `file` replaced `other`.
    Dates are not trusted, because copying and downloading reset them."""
    for ours, theirs in product(*(canvas_readings(f.parts[0]) for f in (file, other))):
        if ours.label == theirs.label and ours.attachment != theirs.attachment:
            if ours.attachment and theirs.attachment:
                return ours.attachment > theirs.attachment
            # A text entry or a link has no number, so only the deadline orders it.
            return names.is_late([file.name]) > names.is_late([other.name])
    (name, copy), (other_name, other_copy) = _version(file), _version(other)
    return name == other_name and copy > other_copy


def own_names(files: Iterable[File]) -> dict[File, tuple[str, ...]]:
    """What one student called each, less what an upload adds. `x-2` is called `x` only
    if there is an `x`: `part-1` and `part-2` are no copies."""

    def path(file: File) -> tuple[str, ...]:
        canvas = names.CANVAS.fullmatch(file.parts[0])
        top = canvas["rest"] if canvas and canvas["rest"] else file.parts[0]
        return tuple(part.casefold() for part in [top, *file.parts[1:]])

    def first_copy(part: str) -> str:
        stem = names.stem(part)
        return names.COPY.sub("", stem) + part[len(stem) :]

    paths = {file: path(file) for file in files}
    firsts = {file: tuple(map(first_copy, paths[file])) for file in paths}
    present = set(paths.values())
    return {f: firsts[f] if firsts[f] in present else paths[f] for f in paths}


def _crowd(submission: Submission, clues: Clues) -> str:
    """A folder such as late/ may hold several people's work, even if it is alike."""
    works = [file for file in submission.files if clues.is_work(file)]
    notebooks = [file for file in works if not file.name.endswith(".py")] or works
    paths = {
        "/".join(names.stem(part) for part in own[1:] if not clues.is_generic(part))
        for own in own_names(notebooks).values()
    }
    crowd = sorted(paths - {""})
    return f"{' and '.join(crowd[:3])} may be different people's" * (len(crowd) > 1)


def _entries(files: Iterable[File], clues: Clues) -> list[Entry]:
    groups = defaultdict(list)
    for file in files:
        groups[file.parts[0]].append(file)
    return [Entry(k, v, sum(map(clues.is_work, v))) for k, v in sorted(groups.items())]


def _inside(entry: Entry, clues: Clues) -> list[Entry]:
    below = (
        file._replace(parts=file.parts[1:], above=(*file.above, entry.name))
        for file in entry.files
    )
    return _entries((file for file in below if any(file.parts)), clues)


def _top(entries: list[Entry], clues: Clues, notes: list[str]) -> list[Entry]:
    """The level at which students are: below any folder or zip that wraps a class."""
    if clues.layout == "plain":
        return entries
    if clues.layout == "wrapped":
        opened = (_inside(e, clues) if e.is_folder else [e] for e in entries)
        return [entry for inner in opened for entry in inner]
    real = [e for e in entries if not e.is_ignored]
    main = [e for e in real if e.is_folder or e.works]
    found = []
    for entry in entries:
        if entry.is_folder and _wraps(entry, main == [entry], len(real) == 1, clues):
            notes.append(f"{entry.name} was taken to hold a class, not one student.")
            found += _top(_inside(entry, clues), clues, notes)
        else:
            found.append(entry)
    return found


def _wraps(entry: Entry, main: bool, alone: bool, clues: Clues) -> bool:
    """`main`: nothing beside it could be work. `alone`: nothing at all is beside it."""
    if moodle_label(entry.name):
        return False
    inside = [e for e in _inside(entry, clues) if not e.is_ignored]
    people = {upload.id for upload in _canvas(inside, clues).values()}
    people |= {label for e in inside if (label := moodle_label(e.name))}
    if len(people) > (not alone):
        return True
    if canvas_readings(entry.name) and entry.name.lower().endswith(".zip"):
        return False
    only = inside[0] if len(inside) == 1 else None
    if only and only.is_folder and _wraps(only, main, alone, clues):
        return True
    working = [e for e in inside if e.works]
    named = {names.original(e.name) for e in working if not clues.is_generic(e.name)}
    if not main or len(named) > 1:
        return main
    if not (alone and working) or names.tidy(entry.name) in clues.students:
        return False
    zipped = clues.source.lower().endswith(".zip")
    if only and only.is_folder:
        return zipped and bool(named)
    helpers = [e for e in inside if not e.works and e.name.endswith(".py")]
    if entry.works == 1 and not (named and (zipped or len(inside) > 1 + len(helpers))):
        return False
    raise ValueError(
        f"is {entry.name} one student's, or does it hold a class? "
        "Say --layout plain for the first, or --layout wrapped for the second"
    )


def _lms_labels(entries: list[Entry], clues: Clues, notes: list[str]) -> dict[str, str]:
    """The student of each entry that Canvas or Moodle named."""
    labels = {}
    if clues.layout != "moodle":
        labels = {name: u.label for name, u in _canvas(entries, clues).items()}
    if clues.layout != "canvas":
        labels |= {e.name: label for e in entries if (label := moodle_label(e.name))}
    if clues.layout in ("canvas", "moodle") and not labels:
        raise ValueError(f"no file is named as in a {clues.layout.title()} download")
    if not (labels or clues.layout) and any(canvas_readings(e.name) for e in entries):
        notes.append(
            "Some names are like Canvas's, but the whole is not, so each file has its "
            "own row. If it is Canvas's download, say --layout canvas."
        )
    return labels


def _canvas(entries: list[Entry], clues: Clues) -> dict[str, Upload]:
    """The entries that Canvas named. A student can hit on such a name by chance, so
    they count only if the whole looks like a download."""
    readings = {e.name: found for e in entries if (found := canvas_readings(e.name))}
    uploads = _likeliest(readings, clues)
    if clues.layout == "canvas":
        return uploads
    if clues.layout == "plain":
        return {}
    uploads = {
        name: upload
        for name, upload in uploads.items()
        if not clues.is_generic(upload.name) or upload.id.startswith("anon")
    }
    ids = len({upload.id for upload in uploads.values()})
    people = len({upload.label for upload in uploads.values()})
    works = sum(bool(e.works) for e in entries if e.name in uploads)
    others = sum(bool(e.works) for e in entries if e.name not in uploads)
    several = len({upload.name for upload in uploads.values()}) > 1
    # An ID has one name, and with one name throughout, nothing shows that it is an ID.
    if len(uploads) >= others and 2 * ids > people and (several or works <= ids):
        return uploads
    return {name: u for name, u in uploads.items() if u.label in clues.students}


def _likeliest(readings: dict[str, list[Upload]], clues: Clues) -> dict[str, Upload]:
    """Of two readings, the one whose numbers are like the rest of the download's."""
    sure = [found[0] for found in readings.values() if len(found) == 1]
    known = {*clues.students, *(upload.label for upload in sure)}
    sizes = [_sizes(u) for u in sure if u.attachment and u.id.isdigit()]
    usual = [median(column) for column in zip(*sizes, strict=True)]

    def oddness(upload: Upload) -> tuple[bool, float]:
        if not usual:  # groups are numbered from 1, and Canvas's users are many
            return upload.label not in known, len(upload.id) < 3
        gaps = (abs(a - b) for a, b in zip(_sizes(upload), usual, strict=True))
        return upload.label not in known, sum(gaps)

    return {
        name: min(found, key=oddness) if found[1:] else found[0]
        for name, found in readings.items()
    }


def _sizes(upload: Upload) -> tuple[float, float]:
    return log1p(int(upload.id)), log1p(upload.attachment)


def _add_plain(
    groups: dict[str, list[File]], entries: list[Entry], clues: Clues
) -> list[File]:
    """Give each entry a row, under its name, and return the files that are nobody's."""
    strays: list[File] = []
    hosts: dict[str, str] = {}  # the row of the work that has a name

    def rank(entry: Entry) -> tuple[bool, ...]:
        notebook = entry.is_folder or entry.name.lower().endswith(".ipynb")
        return entry.is_ignored, not entry.works, not notebook

    for entry in sorted(entries, key=rank):
        is_folder = entry.is_folder and not entry.name.lower().endswith(".zip")
        name = entry.name if is_folder else names.stem(entry.name)
        name = name.removesuffix("-checkpoint") if entry.is_ignored else name
        if name in hosts and all(file.harmless for file in entry.files):
            groups[hosts[name]] += entry.files  # ada.pdf, beside ada.ipynb
        elif entry.is_ignored and not re.fullmatch(r"(?!\._).*\.ipynb", entry.name):
            strays += entry.files
        else:
            short, whole = names.tidy(name) or "unnamed", names.tidy(entry.name)
            label = short if short not in groups or is_folder else whole
            if label in groups:
                label = next(
                    s for k in count(2) if (s := f"{short} #{k}") not in groups
                )
            groups[label] = list(entry.files)
            if entry.works and not clues.is_generic(name):
                hosts.setdefault(name, label)
    return strays


def _version(file: File) -> tuple[tuple[str, ...], int]:
    stems = [names.stem(part) for part in file.parts]
    copies = [int(m[1] or m[2]) for stem in stems if (m := names.COPY.search(stem))]
    bare = tuple(names.tidy(names.COPY.sub("", stem)).casefold() for stem in stems)
    return bare, max(copies, default=0)


def _letters(name: str) -> str:
    return "".join(word for word in names.words(name) if not word.isdigit())
