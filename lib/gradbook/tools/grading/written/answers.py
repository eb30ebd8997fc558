"""Find the written answers in a student's files, wherever the cells have got to.

Text belongs to the question that was last named above it. What belongs to none is
kept too, so that a marker can see everything that the student wrote.
"""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

from gradbook.tools.grading.assignment import Assignment
from gradbook.tools.grading.submissions import is_later
from gradbook.tools.grading.unpacking import File
from gradbook.tools.grading.written import cells
from gradbook.tools.grading.written.questions import Paper
from gradbook.tools.outputs import checksum

FOUND, BLANK, NOT_FOUND = "found", "blank", "not found"
MAX_TEXT, MAX_LINES, MAX_FILES = 50_000, 100_000, 50
SIGNATURES = {
    "png": rb"\x89PNG",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"RIFF....WEBP",
}
STORED = r"images/[0-9a-f]{32}\.(?:png|jpg|gif|webp)"
ABSENT = "**[A picture that cannot be shown.]**"
DATA = r"data:image/[\w.+-]{1,20};base64,[\w+/=]++"
# Jupyter attaches a pasted picture to its cell, and Colab writes it into the text.
PICTURE = re.compile(
    r"!\[[^][\n]{0,200}+\]\((?P<markdown>(?:[^()\n]|\([^()\n]{0,9}\)){1,300}"
    rf"|{DATA})\)"
    r"|<img\b[^<>]{0,300}?src=[\"'](?P<html>[^\"'<>]*+)[^<>]{0,300}>"
    rf"|(?P<bare>{DATA})"
)
SIGNED = re.compile(
    r"(?im)^\W{0,9}(?:(?:full|student|my) )?(?:name|id|number|author|e-?mail|student)"
    r"\W{0,4}:.*"
)


class Answer(NamedTuple):
    """What a marker is shown."""

    kind: str
    text: str = ""  # Markdown, in which pictures are named by their checksums
    notes: tuple[str, ...] = ()
    beyond: bool = False  # some of it may be in a file that we cannot show


class Script(NamedTuple):
    """All of one student's writing."""

    answers: dict[str, Answer]
    rest: str  # the text that is under no question
    images: dict[str, bytes]
    whole_rest: str  # with a changed title, as the checksums of marks have it


def find(files: list[File], assignment: Assignment) -> Script:
    """The answers of the latest file that has any. If that is unclear, those of all."""
    paper, exercises = assignment.written, [q.name for q in assignment.questions]
    images: dict[str, bytes] = {}
    read, unread, titles = {}, [], set[str]()
    for file in [file for file in files if file.parts[-1]][:MAX_FILES]:
        try:
            notebook = _cells(file)
            read[file] = _by_question(notebook, paper, exercises, images)
            titles.update(_titles(notebook, paper))
        except Exception:  # a student's file can be anything at all
            unread.append(file)
    named = [file for file in read if read[file].keys() - {""}] or list(read)
    rivals = [*named, *(file for file in unread if not file.harmless)]
    latest = [f for f in named if not any(is_later(other, f) for other in rivals)]
    answers = {}
    for name in paper.points:
        texts = [_joined(read[file][name]) for file in latest if name in read[file]]
        answers[name] = _answer(texts, bool(unread))
        earlier = (_joined(read[file].get(name, [])) for file in named)
        if answers[name].kind != FOUND and any(earlier):
            notes = (*answers[name].notes, "A file that was replaced had an answer.")
            answers[name] = answers[name]._replace(notes=notes)
    rest = _joined([piece for file in latest for piece in read[file].get("", [])])
    rest = SIGNED.sub("", rest).strip()[:MAX_TEXT]
    shown = " ".join([rest, *(answer.text for answer in answers.values())])
    used = {name: images[name] for name in re.findall(STORED, shown) if name in images}
    untitled = (line for line in rest.split("\n") if line.strip() not in titles)
    return Script(answers, "\n".join(untitled).strip(), used, rest)


def _titles(notebook: list[dict[str, Any]], paper: Paper) -> Iterator[str]:
    """The top headings before any code or question. Students put their names there."""
    for cell in notebook:
        for line in "".join(cell.get("source", "")).splitlines():
            if cell["cell_type"] == "code" or _named(line, paper):
                return
            if re.match(r" {0,3}# ", line):
                yield line.strip()


def _answer(texts: list[str], has_others: bool) -> Answer:
    """From each file that has the question, its text."""
    versions = list(dict.fromkeys(filter(None, texts)))
    kind = FOUND if versions else BLANK if texts else NOT_FOUND
    text = "\n\n---\n\n".join(versions)
    notes = {
        "The notebook has the question, and nothing under it.": kind == BLANK,
        "The answer's cell was not found. It may be elsewhere.": kind == NOT_FOUND,
        f"{len(versions)} files have different answers, and all are shown.": (
            len(versions) > 1
        ),
        "A picture is not in the notebook, or is no PNG or JPEG.": ABSENT in text,
        f"Only the first {MAX_TEXT:,} characters are shown.": len(text) > MAX_TEXT,
        "The student also handed in a file that cannot be shown here.": has_others,
    }
    beyond = has_others or len(text) > MAX_TEXT
    return Answer(kind, text[:MAX_TEXT], tuple(filter(notes.get, notes)), beyond)


def _joined(pieces: list[str]) -> str:
    """A duplicated cell is shown once."""
    return "\n\n".join(dict.fromkeys(filter(None, pieces)))


def _cells(file: File) -> list[dict[str, Any]]:
    if not file.path:
        raise ValueError(file.problem)
    contents, ending = file.path.read_bytes(), Path(file.parts[-1]).suffix.lower()
    if ending in (".py", ".md"):
        import jupytext  # slow to import

        found = jupytext.reads(decode_source(contents), ending[1:]).cells
    else:
        found = json.loads(contents)["cells"]
    if sum("".join(c.get("source", "")).count("\n") + 1 for c in found) > MAX_LINES:
        raise ValueError("too many lines")
    return found


def _by_question(
    notebook: list[dict[str, Any]],
    paper: Paper,
    exercises: Collection[str],
    images: dict[str, bytes],
) -> dict[str, list[str]]:
    """The student's own text under each question that is there, and under ""."""
    pieces, owner, given = defaultdict(list), "", set(paper.given)
    for cell in notebook:
        text = "".join(cell.get("source", "")).replace("\r\n", "\n")
        text = text.encode(errors="replace").decode()
        is_named = any(_named(line, paper) for line in text.split("\n"))
        if cell["cell_type"] == "code" and not is_named:
            if any(re.search(rf"(def |class |check\(){e}\b", text) for e in exercises):
                owner = ""
            elif owner and text.strip() and "zlib.decompress" not in text:
                pieces[owner].append(_code(text, cell.get("outputs") or [], images))
            continue
        text = _with_pictures(text, cell.get("attachments") or {}, images)
        for name, is_handout, part in _sections(text, paper, given):
            owner = owner if name is None else name
            own = [
                paragraph
                for paragraph in cells.paragraphs(part.replace(cells.PLACEHOLDER, ""))
                if not (
                    (is_handout or not owner) and cells.fingerprint(paragraph) in given
                )
            ]
            pieces[owner].append("\n\n".join(own).strip("\n"))
    return dict(pieces)


def _sections(
    text: str, paper: Paper, given: set[str]
) -> Iterator[tuple[str | None, bool, str]]:
    """A cell, cut at our lines. With each part come its question, if such a line starts
    it, and whether the handout's own words follow."""
    name: str | None = None
    is_handout, lines = False, list[str]()
    for line in text.split("\n"):
        found = _named(line, paper)
        if found or (line.startswith("#") and cells.fingerprint(line) in given):
            yield name, is_handout, "\n".join(lines)
            name = found["name"].lower() if found else ""
            is_handout = not found or found.re is cells.HEADING
            lines = [line[found.end() :].strip()] if found else []
        else:
            lines.append(line)
    yield name, is_handout, "\n".join(lines)


def _named(line: str, paper: Paper) -> re.Match[str] | None:
    found = cells.LABEL.match(line) or cells.HEADING.match(line)
    return found if found and found["name"].lower() in paper.points else None


def _code(source: str, outputs: list[dict[str, Any]], images: dict[str, bytes]) -> str:
    """A cell that works something out, or shows a photograph."""
    printed, pictures = [], []
    for output in outputs:
        data = output.get("data", {})
        if kind := next((k for k in ("image/png", "image/jpeg") if k in data), ""):
            pictures.append(_picture(data[kind], images))
        else:
            printed.append("".join(output.get("text") or data.get("text/plain", "")))
    blocks = [source, "".join(printed)[:2000]]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", str(blocks)))])
    shown = [f"{fence}\n{block.strip()}\n{fence}" for block in blocks if block.strip()]
    return "\n\n".join([*shown, *pictures]).encode(errors="replace").decode()


def _with_pictures(
    text: str, attachments: dict[str, dict[str, Any]], images: dict[str, bytes]
) -> str:
    """Each picture is stored, and named by its checksum and not by its file's name."""
    attached = {
        name: _picture(next(iter(kinds.values()), ""), images)
        for name, kinds in attachments.items()
    }

    def stored(found: re.Match[str]) -> str:
        address = found[found.lastgroup or 0].strip()
        if address.startswith("data:"):
            return _picture(address.partition(",")[2], images)
        name = address.removeprefix("attachment:").replace("%20", " ")
        return attached.get(name, ABSENT)

    text = PICTURE.sub(stored, text)
    shown = {f"![]({name})" for name in re.findall(STORED, text)}
    return "\n\n".join([text, *(p for p in attached.values() if p not in shown)])


def _picture(encoded: str | list[str], images: dict[str, bytes]) -> str:
    """Its kind is read from its bytes. SVG is not among them: it can hold a script."""
    with suppress(ValueError):
        contents = base64.b64decode("".join(encoded) + "==")
        for ending, signature in SIGNATURES.items():
            if re.match(signature, contents, re.DOTALL):
                images[name := f"images/{checksum(contents)}.{ending}"] = contents
                return f"![]({name})"
    return ABSENT
