"""Written questions as TOML: an instructor's own file, and an assignment's copy."""

import json
import re
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gradbook.support import inputs

FORMAT_VERSION = 1
FILE = Path("private/written.toml")
NAME = r"[a-z][a-z0-9_-]{0,59}"
COLUMNS = ("student", "status", "score", "max_score", "canvas_late")
MAX_ITEMS = 9  # one for each digit key
# In double quotes, TOML reads \frac, \beta, \theta, \rho and \nabla as escapes.
MANGLED_TEX = re.compile(r"[\b\f\r]|\t(heta|au|ext|imes|op?|ilde|anh?|frac)\b|\nabla\b")


class Item(NamedTuple):
    """A line of a rubric. Negative points are a deduction."""

    points: float
    text: str


class Question(NamedTuple):
    """Its text and its model answer are Markdown."""

    name: str
    title: str
    text: str
    answer: str
    points: float
    rubric: dict[str, Item]  # as the instructor gave it, so perhaps empty

    @property
    def items(self) -> dict[str, Item]:
        """The rubric to mark by."""
        return self.rubric or {
            "reasoning": Item(self.points / 2, "The reasoning is sound and complete."),
            "result": Item(self.points / 2, "The result is right."),
        }


class Paper(NamedTuple):
    """The written part of an assignment."""

    questions: Sequence[Question] = ()
    id: str = ""  # tells this assignment's marks from another's
    given: Collection[str] = ()  # a checksum of each paragraph that was handed out

    @property
    def points(self) -> dict[str, float]:
        return {question.name: question.points for question in self.questions}

    def check_names(self, exercises: Collection[str]) -> None:
        """Each is to head a column of grades.csv."""
        if taken := self.points.keys() & {*COLUMNS, *map(str.casefold, exercises)}:
            raise ValueError(
                f"rename the written question {min(taken)}: an exercise or a column "
                "of grades.csv has that name"
            )


def read_own(path: Path, known: dict[str, Question]) -> dict[str, Question]:
    """An instructor's file. Under a known name, it gives only what should differ."""
    try:
        return _questions(_load(path, ["format", "questions"]), known)
    except ValueError as error:
        raise ValueError(f"cannot use {path}: {error}") from None


def read_paper(folder: Path) -> Paper:
    """What `assign` wrote. An assignment with no written questions has no such file."""
    if not (folder / FILE).exists():
        return Paper()
    try:
        table = _load(folder / FILE, ["format", "id", "given", "questions"])
        questions = list(_questions(table, {}).values())
        given = sorted(_text(table, "given").split())
        return Paper(questions, _text(table, "id"), given)
    except ValueError as error:
        raise ValueError(f"cannot use {folder / FILE}: {error}") from None


def as_toml(paper: Paper) -> str:
    """The text of an assignment's copy."""
    lines = [
        "# Keep this file from students. You may change the points, the model answers",
        "# and the rubrics, and then grade again. Leave `id` and `given` as they are.",
        f"format = {FORMAT_VERSION}",
        f'id = "{paper.id}"',
        f'given = "{" ".join(sorted(paper.given))}"',
    ]
    for question in paper.questions:
        lines += ["", f"[questions.{question.name}]"]
        lines.append(f"title = {_quoted(question.title)}")
        lines.append(f"points = {question.points:g}")
        lines.append(f"text = {_quoted(question.text)}")
        lines.append(f"answer = {_quoted(question.answer)}")
        lines += [
            f"rubric.{name} = {{ points = {points:g}, text = {_quoted(text)} }}"
            for name, (points, text) in question.rubric.items()
        ]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    """In single quotes where they will do, since TeX can be edited there."""
    if "'''" in text or not text.replace("\n", "").isprintable():
        return json.dumps(text, ensure_ascii=False)
    return f"'''\n{text}\n'''" if "\n" in text or "'" in text else f"'{text}'"


def _load(path: Path, keys: list[str]) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = ". Put TeX between single quotes" * ("Unescaped" in str(error))
        raise ValueError(f"{error}{hint}") from None
    if inputs.whole_number(table.get("format", 1), "format", 1) > FORMAT_VERSION:
        raise ValueError(f"its format is {table['format']}; upgrade gradbook")
    return _table(table, "the file", keys)


def _questions(file: dict[str, Any], known: dict[str, Question]) -> dict[str, Question]:
    if not file.get("questions"):
        raise ValueError("it has no [questions.NAME]")
    questions = {}
    for name, entry in _table(file["questions"], "questions").items():
        try:
            base = known[name]._asdict() if name in known else {"title": name}
            keys = ["title", "text", "answer", "points", "rubric"]
            questions[name] = _question(name, base | _table(entry, "it", keys))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return questions


def _question(name: str, entry: dict[str, Any]) -> Question:
    points, rubric = _number(entry, "points"), {}
    for key, item in _table(entry.get("rubric", {}), "rubric").items():
        item = _table(item, f"rubric.{key}", ["points", "text"])
        rubric[key] = Item(_number(item, "points"), _text(item, "text"))
    if len(rubric) > MAX_ITEMS:
        raise ValueError(f"a rubric has at most {MAX_ITEMS} items")
    most = sum(item.points for item in rubric.values() if item.points > 0)
    if rubric and round(most, 6) < inputs.non_negative(points, "points"):
        raise ValueError(f"it is worth {points:g}, but its rubric gives only {most:g}")
    return Question(
        name,
        " ".join(_text(entry, "title").split()),
        _text(entry, "text"),
        _text(entry, "answer") if entry.get("answer") else "",
        inputs.non_negative(points, "points"),
        rubric,
    )


def _table(value: Any, what: str, keys: list[str] | None = None) -> dict[str, Any]:
    """With no `keys`, its keys are names that the instructor chose."""
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be a table, of NAME = VALUE")
    for key in value:
        if keys and key not in keys:
            raise ValueError(f"{what} has no setting {key!r}: only {', '.join(keys)}")
        if not re.fullmatch(NAME, key):
            raise ValueError(
                f"{key!r} is no name: use up to 60 small letters, digits, - and _"
            )
    return value


def _text(table: dict[str, Any], key: str) -> str:
    if not isinstance(text := table.get(key), str) or not text.strip():
        raise ValueError(f"{key} must be given, as text in quotes")
    if MANGLED_TEX.search(text):
        raise ValueError(f"put {key} between single quotes, which keep TeX's \\")
    return text.strip()


def _number(table: dict[str, Any], key: str) -> float:
    value = table.get(key)
    if type(value) not in (int, float) or not abs(table[key]) <= 1000:
        raise ValueError(f"{key} must be given, as a number up to 1000")
    return round(float(table[key]), 2)
