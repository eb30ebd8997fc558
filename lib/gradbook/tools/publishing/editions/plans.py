"""What depends on what, and the course plans of an edition.

Both are read from the book's page of plans, so that nothing is said twice.
"""

import re
from collections.abc import Iterator
from graphlib import TopologicalSorter

from gradbook.exercises import catalogue
from gradbook.tools.publishing.editions import citations, listings
from gradbook.tools.publishing.editions.choices import Edition
from gradbook.tools.publishing.editions.contents import Contents

PAGE = "course-plans"
PER_WEEK = 2
WEEKLY = """## Week by week

This edition's chapters in order, with a lecture for each and two lectures a week.

| Week | Read | The questions to leave with |
|---|---|---|
{rows}
"""
HOMEWORK = """Each homework has a few of that week's exercises, and leaves the rest for
practice.

```sh
{commands}
```

"""


def needs(book: Contents) -> dict[str, list[str]]:
    """For each chapter and project, the chapters that it builds on directly."""
    rows = listings.rows(book.sources.get(PAGE, ""))
    pairs = ([citations.cited(cell, "doc") for cell in row[:2]] for row in rows)
    return {subject[0]: earlier for subject, earlier in pairs if subject}


def cautions(edition: Edition) -> Iterator[str]:
    """Where the edition asks a reader to know what it has not yet taught."""
    direct, order = needs(edition.book), edition.pages
    every: dict[str, set[str]] = {}
    for name in TopologicalSorter(direct).static_order():
        every[name] = {n for d in direct.get(name, []) for n in (d, *every[d])}
    for k, name in enumerate(order):
        if later := [other for other in order[k:] if other in every.get(name, ())]:
            yield f"{name} comes before {', '.join(later)}, which it builds on."
        if gone := [other for other in direct.get(name, []) if other not in order]:
            yield f"{name} builds on {', '.join(gone)}, which is left out."


def page(edition: Edition) -> str:
    """The book's plans that the edition can follow whole, and one of its own."""
    book = edition.book
    kept, fitting = [], []
    for section in listings.sections(book.sources[PAGE]):
        if reading := _reading(section):
            cited = set(citations.cited(section, "doc")) - set(book.reference)
            in_order = reading == [name for name in edition.pages if name in reading]
            if not (in_order and cited <= set(edition.pages)):
                continue
            fitting.append(reading)
        kept.append(section.rstrip() + "\n\n")
    if edition.chapters and edition.chapters not in fitting:
        kept.append(_weekly(edition))
    return "".join(kept)


def _reading(section: str) -> list[str]:
    """A plan's chapters in order. Its rows start with the number of a day or a week."""
    rows = [row for row in listings.rows(section) if row[0].isdigit()]
    return [name for row in rows for name in citations.cited(row[1], "doc")]


def _weekly(edition: Edition) -> str:
    book, chapters = edition.book, edition.chapters
    front = listings.rows(book.sources[book.front])
    questions = {
        name: row[1] for row in front for name in citations.cited(row[0], "doc")
    }
    # The last plan is the longest, and has homework for every chapter.
    term = set(re.findall(r"\w+", listings.sections(book.sources[PAGE])[-1]))
    homework = [e for name, e in catalogue.built_in().items() if name in term]
    rows, commands = [], []
    for number, start in enumerate(range(0, len(chapters), PER_WEEK), 1):
        week = chapters[start : start + PER_WEEK]
        reading = ", ".join(f"{{doc}}`{name}`" for name in week)
        asked = " ".join(questions[name] for name in week if name in questions)
        rows.append(f"| {number} | {reading} | {asked} |\n")
        sets = (" ".join(e.name for e in homework if e.chapter == c) for c in week)
        if names := " \\\n    ".join(filter(None, sets)):
            commands.append(f"gradbook assign {names} --out hw{number}")
    text = WEEKLY.format(rows="".join(rows))
    return text + HOMEWORK.format(commands="\n".join(commands)) * bool(commands)
