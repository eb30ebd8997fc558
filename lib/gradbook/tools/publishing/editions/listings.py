"""Cut the pages that list the book's contents down to an edition's."""

import re
from collections.abc import Collection, Iterable, Mapping

from gradbook.checks import tex
from gradbook.tools.publishing import pages
from gradbook.tools.publishing.editions import citations
from gradbook.tools.publishing.glossary import singular

# A table, with the paragraph that leads to it.
TABLE = re.compile(
    r"(?P<lead>(?<=\n\n)(?:[^|#\n].*\n)+\n)?"
    r"(?P<head>^\|.*\n\|[-:| ]+\n)(?P<rows>(?:\|.*\n)+)",
    re.MULTILINE,
)
CONDITIONAL = re.compile(r'<span data-needs="([^"]*)">(.*?)</span>', re.DOTALL)
TERM = re.compile(r"^((?:\w.*\n)+)(?:  .*\n)+\n?", re.MULTILINE)
BOLD = re.compile(r"\*\*(.+?)\*\*", re.DOTALL)


def sections(text: str) -> list[str]:
    """A page's opening, and then each section from its heading on."""
    return re.split(r"^(?=## )", text, flags=re.MULTILINE)


def rows(text: str) -> list[list[str]]:
    """The cells of each row of each table."""
    lines = (line for m in TABLE.finditer(text) for line in m["rows"].splitlines())
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def conditions(text: str, kept: Collection[str]) -> str:
    """The text less the words that its author marked as needing a page that is gone."""
    return CONDITIONAL.sub(lambda m: m[2] * ({*m[1].split()} <= {*kept}), text)


def tables(text: str, kept: list[str], gone: Collection[str]) -> str:
    """A row is about the first page that it cites, and goes or moves with that page."""
    place = {name: k for k, name in enumerate(kept)}

    def subject(row: str) -> str:
        return next(iter(citations.cited(row, "doc")), "")

    def cut(table: re.Match[str]) -> str:
        left = [r for r in table["rows"].splitlines(True) if subject(r) not in gone]
        if all(subject(row.split("|")[1]) in place for row in left):
            left.sort(key=lambda row: place[subject(row)])
        return "".join([table["lead"] or "", table["head"], *left]) if left else ""

    return _without_empty_sections(TABLE.sub(cut, text))


def sheet(text: str, chapters: Iterable[str]) -> str:
    """The formulas that these sources hold, in their order. With none, nothing."""
    labels = (label for source in chapters for label in tex.labelled_formulas(source))
    place = {label: k for k, label in enumerate(labels)}

    def first(entry: str) -> int:
        return place[citations.cited(entry, "eq")[0]]

    opening, *topics = sections(text)
    left = []
    for topic in topics:
        heading, *entries = topic.strip().split("\n\n")
        entries = [e for e in entries if {*citations.cited(e, "eq")} <= place.keys()]
        if entries:
            left.append("\n\n".join([heading, *entries]))
    return opening + "\n\n".join(sorted(left, key=first)) + "\n" if left else ""


def glossary(text: str, chapters: Iterable[str]) -> str:
    """The entries whose terms these sources set in bold. With none, nothing."""
    prose = (pages.without_slides(citations.without_code(c)) for c in chapters)
    taught = {singular(term) for chapter in prose for term in BOLD.findall(chapter)}

    def cut(entry: re.Match[str]) -> str:
        return entry[0] if taught & set(map(singular, entry[1].splitlines())) else ""

    left = TERM.sub(cut, text)
    return left if terms(left) else ""


def terms(text: str) -> list[str]:
    """Every name that a glossary defines."""
    return [name for names in TERM.findall(text) for name in names.splitlines()]


def with_chapters(front: str, added: Mapping[str, str]) -> str:
    """The front page with more rows in its table of chapters: a name, and a remark."""
    lines = "".join(f"| {{doc}}`{name}` | {words} |\n" for name, words in added.items())
    return TABLE.sub(
        lambda m: m[0] + lines * m["head"].startswith("| Chapter |"), front
    )


def _without_empty_sections(text: str) -> str:
    opening, *rest = sections(text)
    return opening + "".join(s for s in rest if s.partition("\n")[2].strip())
