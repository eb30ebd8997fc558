"""Put words in the place of each reference to what an edition leaves out.

Only what the whole book has is replaced, so a broken link is left for Sphinx to refuse.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from gradbook.checks import tex

FENCE = re.compile(r" *(`{3,}|~{3,}) *([^`]*)\Z")
OF_PROSE = re.compile(r"\{(?!code)")  # what follows the fence of such a directive
OPTIONS = re.compile(r"\A---\n.*?^---\n", re.DOTALL | re.MULTILINE)
INLINE_CODE = re.compile(r"(\{[\w:-]+\}`[^`]+`)|(?<!`)(``?)(?!`).+?(?<!`)\2(?!`)")
REFERENCE = re.compile(
    r"\{(?P<role>doc|eq|ref|numref|term)\}"
    r"`(?:(?P<words>[^`<]+?)\s*<)?(?P<label>[^`]+?)>?`"
    r"|(?<!!)\[(?P<text>[^][]*)\]\((?P<file>[\w./-]*)(?:#(?P<anchor>[\w-]+))?\)"
)
TITLE = re.compile(r"^# +(.+)", re.MULTILINE)
SECTION = re.compile(r"^\((\S+)\)=\n+(?:#+ +(?:Going further: )?(.+))?", re.MULTILINE)
NAMED = re.compile(r"\{([\w:-]+)\}.*\n(?::[\w-]+:.*\n)*?:(?:label|name): *(\S+)")
CELL_FIGURE = re.compile(r"^  figure:\n(?:    .*\n)*?    name: *(\S+)", re.MULTILINE)
# After these, a formula's number is a noun. Elsewhere it is an aside.
BEFORE_A_NOUN = re.compile(
    r"\b(?:and|as|by|from|in|into|of|or|see|than|to|using|with)\s+\Z", re.IGNORECASE
)
BEFORE_A_SENTENCE = re.compile(r"(?:\A|[.?!]\s|\n\n|\| )\s*\Z")
ABSENT = "not in this edition"


class Target(NamedTuple):
    """Something that can be cited: its page, what to call it, and its id in HTML."""

    page: str
    noun: str = ""
    anchor: str = ""


Key = tuple[str, str]  # a role, and a label


def in_prose(
    pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], text: str
) -> str:
    """As `pattern.sub`, but code stays as it is."""
    hidden = without_code(text)
    return pattern.sub(lambda m: change(m) if hidden[m.start()] != "\0" else m[0], text)


def title(text: str) -> str:
    """A page's title, as MyST, or nothing."""
    found = TITLE.search(without_code(text))
    return text[found.start(1) : found.end(1)].strip() if found else ""


def targets(page: str, text: str) -> dict[Key, Target]:
    """All that a page lets others cite."""
    return {("doc", page): Target(page), **dict(_labelled(page, without_code(text)))}


def cited(text: str, role: str) -> list[str]:
    """The labels that some text cites in one role, in order. Links count too."""
    found = REFERENCE.finditer(text)
    return [label for m in found for kind, label in _keys(m)[:1] if kind == role]


def term(name: str) -> Key:
    """The key of a name in the glossary."""
    return "term", " ".join(name.lower().split())


def rewritten(
    text: str, absent: Mapping[Key, Target], titles: Mapping[str, str], site: str = ""
) -> str:
    """A page that cites nothing `absent`. Titles link to `site`, if there is one."""

    def change(match: re.Match[str]) -> str:
        key = next((key for key in _keys(match) if key in absent), None)
        if key is None:
            return match[0]
        words = match["words"] or match["text"] or ""
        if key[0] == "term":
            return words or match["label"]
        page, noun, anchor = absent[key]

        def linked(name: str) -> str:
            address = f"{site}/book/{page}.html#{anchor}".rstrip("#")
            return f"[{name}]({address})" if site else name

        # A colon would end a caption, which is YAML.
        name = f"“{linked(titles[page].replace(':', '&#58;'))}”"
        if words and match["role"] != "numref":
            if noun:
                return f"{words} (in {name}, {ABSENT})"
            return f"{linked(words)} ({ABSENT})"
        if not noun:
            return f"{name} ({ABSENT})"
        before = text[max(0, match.start() - 40) : match.start()]
        if BEFORE_A_SENTENCE.search(before):
            noun = noun[0].upper() + noun[1:]
        elif noun == "a formula" and not BEFORE_A_NOUN.search(before):
            return f"({noun} of {name}, {ABSENT})"
        return f"{noun} of {name} ({ABSENT})"

    return in_prose(REFERENCE, change, text)


@lru_cache(maxsize=256)
def without_code(text: str) -> str:
    """The text, with a null in the place of each character of code."""
    header = found[0] if (found := OPTIONS.match(text)) else ""
    lines, parts = iter(text[len(header) :].splitlines(True)), [_blank(header)]
    directives: list[str] = []  # the fences of those that are open
    for line in lines:
        parts.append(line)
        if not (fence := FENCE.match(line)):
            continue
        if (
            directives
            and line.strip().startswith(directives[-1])
            and not fence[2].strip()
        ):
            directives.pop()
        elif OF_PROSE.match(fence[2]):
            directives.append(fence[1])
        else:
            code = _until(fence[1], lines)
            options = OPTIONS.match(code) if "{code-cell}" in line else None
            shown = options[0] if options else ""  # a caption is prose
            parts += [shown, _blank(code[len(shown) :])]
    return INLINE_CODE.sub(lambda m: m[1] or _blank(m[0]), "".join(parts))


def _blank(code: str) -> str:
    return re.sub(".", "\0", code)


def _until(fence: str, lines: Iterator[str]) -> str:
    """A block of code, with the line that closes it."""
    code = []
    for line in lines:
        code.append(line)
        if line.strip().startswith(fence) and not line.strip().strip(fence):
            break
    return "".join(code)


def _labelled(page: str, text: str) -> Iterator[tuple[Key, Target]]:
    for label in tex.labelled_formulas(text):
        yield ("eq", label), Target(page, "a formula", f"equation-{label}")
    for label, heading in SECTION.findall(text):
        noun = f"the section “{heading}”" if heading and "\0" not in heading else ""
        yield ("ref", label.lower()), Target(page, noun or "a passage", label)
    named = NAMED.findall(text) + [("figure", n) for n in CELL_FIGURE.findall(text)]
    for directive, label in named:
        kind = directive if directive in ("exercise", "figure", "table") else "passage"
        noun = f"{'an' if kind == 'exercise' else 'a'} {kind}"
        yield ("ref", label.lower()), Target(page, noun, label)


def _keys(match: re.Match[str]) -> list[Key]:
    """What a reference may mean. A Markdown link does not say what kind it is."""
    if match["role"] == "term":
        return [term(match["label"])]
    if match["role"] == "eq":
        return [("eq", match["label"])]
    if match["role"] in ("ref", "numref"):
        return [("ref", match["label"].lower())]
    path = re.sub(r"^(\./|/book/|\.\./book/)", "", match["label"] or match["file"])
    page = ("doc", path.removesuffix(".md"))
    if match["role"] or PurePosixPath(path).suffix:
        return [page]
    label = match["anchor"] or path
    return [("ref", label.lower()), ("eq", label), ("doc", label)]
