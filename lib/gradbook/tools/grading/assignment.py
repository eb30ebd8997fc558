"""The private part of an assignment's folder: settings to edit, and a marking key.

The key holds inputs and outputs, so marks never depend on a later version's references.
It is never rewritten. What is mended or dropped after handing out is kept beside it.
"""

import json
import tomllib
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gradbook.exercises.definition import Exercise
from gradbook.exercises.judging import Sheet
from gradbook.exercises.modules import sources_of
from gradbook.exercises.sheets import public_sheet, secret_sheet
from gradbook.support import inputs
from gradbook.tools.grading.bundle import library
from gradbook.tools.grading.setup_cell import sheets_in
from gradbook.tools.grading.written.questions import Paper, read_paper

FORMAT_VERSION = 3  # format 2 has no amendments, and names no sources
SETTINGS, KEY = Path("private/settings.toml"), Path("private/key.json")
SELF_CHECK = Path("private/self-check.json")
AMENDMENTS = Path("private/amendments.json")
LEAST_MEGABYTES = 400  # Python and NumPy take a good part of this


class Question(NamedTuple):
    """One exercise of an assignment."""

    title: str
    sheet: Sheet
    library: str  # the source of the functions that it lends
    stub: str
    solution: str
    wrong_answers: list[str]
    points: float
    seconds: float
    megabytes: int
    self_check: Sheet | None  # the sheet that students were given, unless it is lost
    modules: dict[str, str] | None = None  # the source of its support modules
    references: str = ""  # the solutions of the earlier parts that it builds on
    earlier: tuple["Question", ...] = ()  # before it was mended, as handed out first
    accepts_earlier: bool = False

    @property
    def name(self) -> str:
        return self.sheet["name"]


@dataclass
class Amendment:
    """What was done to an exercise after it was handed out."""

    reason: str = ""  # students see it
    versions: list[dict[str, Any]] = field(default_factory=list)  # the last is today's
    accepts_earlier: bool = False
    dropped: bool = False


class Assignment(NamedTuple):
    """All that grading needs."""

    title: str
    questions: list[Question]
    written: Paper = Paper()
    amendments: Mapping[str, Amendment] = {}
    seed: int = 0

    @property
    def max_score(self) -> float:
        """Of the exercises alone."""
        return sum(question.points for question in self.questions)


def private_files(
    title: str, exercises: Sequence[Exercise], seed: int
) -> dict[Path, str]:
    """The text of the settings and the key."""
    lines = [
        "# Keep this folder from students. You may change the points and the limits.",
        f"format = {FORMAT_VERSION}",
        f"title = {json.dumps(title, ensure_ascii=False)}",
        f"seed = {seed}  # drew the inputs in key.json; see `assign --seed`",
        "megabytes = 1000  # of memory, for one answer",
    ]
    lines += [] if exercises else ["exercises = {}"]
    sheets = {exercise: secret_sheet(exercise, seed) for exercise in exercises}
    for exercise, sheet in sheets.items():
        lines += ["", f'[exercises."{exercise.name}"]', f"points = {exercise.points}"]
        lines.append(f"seconds = {sheet.get('seconds', 3):g}  # of processor time")
    key = {e.name: key_entry(e, sheet) for e, sheet in sheets.items()}
    return {
        SETTINGS: "\n".join(lines) + "\n",
        KEY: json.dumps(key),
        SELF_CHECK: json.dumps({e.name: public_sheet(e) for e in exercises}),
    }


def key_entry(exercise: Exercise, sheet: Sheet) -> dict[str, Any]:
    """The fields of a `Question` that come from its exercise and its secret sheet."""
    return {
        "title": exercise.title,
        "sheet": sheet,
        "library": library(exercise.lent),
        "stub": exercise.stub(),
        "solution": exercise.source(),
        "wrong_answers": [exercise.source(m.function) for m in exercise.mistakes],
        "modules": sources_of(exercise.support),
        "references": "\n".join(part.source() for part in exercise.builds_on),
    }


def read_assignment(folder: Path) -> Assignment:
    """Read a folder that `gradbook assign` wrote."""
    if not (folder / SETTINGS).is_file():
        raise ValueError(
            f"{folder} has no {SETTINGS}: name the folder that `assign` wrote"
        )
    written = read_paper(folder)
    try:
        settings = tomllib.loads((folder / SETTINGS).read_text("utf-8-sig"))
        if inputs.whole_number(settings["format"], "format", 1) > FORMAT_VERSION:
            raise ValueError(f"its format is {settings['format']}; upgrade gradbook")
        key = json.loads((folder / KEY).read_bytes())
        if set(settings["exercises"]) != set(key):
            odd = min(set(settings["exercises"]) ^ set(key))
            raise ValueError(
                f"see {odd!r}; it must list exactly these exercises: {', '.join(key)}"
            )
        megabytes = inputs.whole_number(
            settings["megabytes"], "megabytes", LEAST_MEGABYTES
        )
        public = _self_check(folder)
        questions = [
            Question(
                **key[name],
                **_limits(name, entry),
                megabytes=megabytes,
                self_check=public.get(name),
            )
            for name, entry in settings["exercises"].items()
        ]
        _refuse_unknown(settings, ["format", "title", "seed", "megabytes", "exercises"])
        seed = inputs.whole_number(settings.get("seed", 0), "seed", 0)
        if not isinstance(settings["title"], str):
            raise ValueError("title must be text, in quotes")
        written.check_names(key)
        amendments = _amendments(folder)
        questions = [
            _amended(q, amendments.get(q.name, Amendment())) for q in questions
        ]
        return Assignment(settings["title"], questions, written, amendments, seed)
    except KeyError as error:
        raise ValueError(f"{folder / SETTINGS} lacks the setting {error}") from error
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"cannot use {folder / SETTINGS} with its key: {error}"
        ) from error


def self_checked(folder: Path) -> list[str]:
    """The exercises whose self-check the students were given. An exam has none."""
    names: list[str] = []
    for path in folder.glob("student/*.ipynb"):
        with suppress(ValueError, zlib.error):  # it may have been worked in
            names += filter(None, sheets_in(path))
    return names


def _amendments(folder: Path) -> dict[str, Amendment]:
    if not (folder / AMENDMENTS).exists():
        return {}
    try:
        saved = json.loads((folder / AMENDMENTS).read_bytes())
        return {name: Amendment(**fields) for name, fields in dict(saved).items()}
    except (ValueError, TypeError) as error:
        raise ValueError(f"{AMENDMENTS} is damaged: {error}") from error


def _amended(question: Question, amendment: Amendment) -> Question:
    """The stub stays the one that students have."""
    bare = question._replace(title="", points=0)
    *earlier, latest = bare, *(bare._replace(**v) for v in amendment.versions)
    return latest._replace(
        title=question.title,
        stub=question.stub,
        points=0 if amendment.dropped else question.points,
        earlier=tuple(earlier),
        accepts_earlier=amendment.accepts_earlier,
    )


def _self_check(folder: Path) -> dict[str, Sheet]:
    """A folder that has no file of them has the same sheets in its notebooks."""
    if (folder / SELF_CHECK).exists():
        return json.loads((folder / SELF_CHECK).read_bytes())
    notebooks = [*folder.glob("solution/*.ipynb"), *folder.glob("student/*.ipynb")]
    return next(filter(None, map(sheets_in, notebooks)), {})


def _limits(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    limits = {
        k: inputs.non_negative(entry[k], f"{k} of {name}")
        for k in ("points", "seconds")
    }
    _refuse_unknown(entry, list(limits), f" of {name}")
    if flags := [k for k in limits if isinstance(entry[k], bool)]:
        raise ValueError(f"{flags[0]} of {name} must be a number")
    if not 1 <= limits["seconds"] <= 600:
        raise ValueError(f"seconds of {name} must be from 1 to 600")
    return limits


def _refuse_unknown(table: dict[str, Any], known: list[str], where: str = "") -> None:
    if unknown := [key for key in table if key not in known]:
        raise ValueError(
            f"there is no setting {unknown[0]!r}{where}: only {', '.join(known)}"
        )
