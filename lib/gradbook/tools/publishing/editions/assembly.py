"""Write an edition's pages, its table of contents and its settings."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import yaml

from gradbook.tools.publishing import pages, sources
from gradbook.tools.publishing.editions import citations, listings, own_pages, plans
from gradbook.tools.publishing.editions.choices import Edition
from gradbook.tools.publishing.editions.citations import Key, Target

GLOSSARY, SHEET, OPTIMIZERS = "glossary", "formula-sheet", "optimizer-table"
OF_JUPYTER_BOOK = ["myst.domains"]  # the warnings that it suppresses by default


def files(edition: Edition) -> dict[str, bytes]:
    """All that a project needs but the library, by its place there."""
    book = edition.book
    places = {
        file.relative_to(book.root).as_posix(): file for file in sources.book(book.root)
    }
    of_pages = {f"book/{name}.md" for name in book.sources}
    found = {p: file.read_bytes() for p, file in places.items() if p not in of_pages}
    edition = trimmed(edition)
    texts = _texts(edition)
    names = {page.path: name for name, page in edition.own.items()}
    for name, page in edition.own.items():
        named = own_pages.files(page, names)
        texts[name] = own_pages.source(page, names, named)
        for place, contents in named.items():
            if found.setdefault(place, contents) != contents:
                raise ValueError(
                    f"{page.path} names {place.removeprefix('book/')}, and another "
                    "page has a different file of that name: rename one."
                )
    texts = _with_references_mended(edition, texts)
    found |= {f"book/{name}.md": text.encode() for name, text in texts.items()}
    return found | {"_toc.yml": _toc(edition), "_config.yml": _config(edition)}


def trimmed(edition: Edition) -> Edition:
    """The edition less each reference page that would have nothing to list."""
    empty = [name for name, text in _lists(edition).items() if not text]
    parts = {c: [n for n in ns if n not in empty] for c, ns in edition.parts.items()}
    return replace(edition, parts={c: names for c, names in parts.items() if names})


def _lists(edition: Edition) -> dict[str, str]:
    book = edition.book
    taught = [book.sources[name] for name in edition.pages if name in book.chapters]
    cuts: dict[str, Callable[[str], str]] = {
        GLOSSARY: lambda text: listings.glossary(text, taught),
        SHEET: lambda text: listings.sheet(text, taught),
        OPTIMIZERS: lambda text: (
            text * bool({*citations.cited(text, "doc")} & {*edition.pages})
        ),
    }
    wanted = cuts.keys() & edition.pages & book.sources.keys()
    return {name: cuts[name](book.sources[name]) for name in wanted}


def _texts(edition: Edition) -> dict[str, str]:
    """The book's pages that stay. Those that list others list only what stays."""
    book, kept = edition.book, edition.pages
    gone = set(book.pages) - set(kept)
    texts = {n: text for n, text in book.sources.items() if n not in gone}
    texts |= _lists(edition)
    if plans.PAGE in book.pages and plans.PAGE in kept:
        texts[plans.PAGE] = plans.page(edition)
    texts[book.front] = _front(edition)
    for name in texts.keys() & {book.front, *book.reference}:
        texts[name] = listings.tables(texts[name], kept, gone)
    return {name: listings.conditions(text, kept) for name, text in texts.items()}


def _front(edition: Edition) -> str:
    book = edition.book
    own = [name for name in edition.pages if name in edition.own]
    added = {n: "*Written for this course.*" for n in own if n in edition.chapters}
    text = listings.with_chapters(book.sources[book.front], added)
    count, notes = len(edition.chapters) - len(added), []
    if count < len(book.chapters):
        whole = f"[the book]({edition.full_book}/)" if edition.full_book else "the book"
        notes += [
            f"This edition has {count} of the {len(book.chapters)} chapters of {whole}."
        ]
    if own:
        links = ", ".join(f"{{doc}}`{name}`" for name in own)
        notes += [
            f"Written for this course: {links}. The rest of this page describes the "
            "book's own chapters."
        ]
    # As character references, a title's punctuation means nothing to Markdown.
    title = re.sub(r"[^\w ]|_", lambda mark: f"&#{ord(mark[0])};", edition.title)
    heading = f"# {title or citations.title(text)}\n\n{' '.join(notes)}".strip()
    return citations.TITLE.sub(lambda _: heading, text, count=1)


def _with_references_mended(edition: Edition, texts: dict[str, str]) -> dict[str, str]:
    book = edition.book
    absent: dict[Key, Target] = {}
    for name in book.pages:
        if name not in texts:
            absent |= citations.targets(
                name, pages.with_exercises(book.sources[name], name)
            )
    before, now = (listings.terms(t.get(GLOSSARY, "")) for t in (book.sources, texts))
    absent |= {citations.term(name): Target(GLOSSARY) for name in {*before} - {*now}}
    # One's own page may take a label that is free now. The book's pages never mean it.
    own = set(_own_labels(edition, texts))
    for_own = {key: target for key, target in absent.items() if key not in own}
    titles = {name: citations.title(text) for name, text in book.sources.items()}
    return {
        name: citations.rewritten(
            text, for_own if name in edition.own else absent, titles, edition.full_book
        )
        for name, text in texts.items()
    }


def _own_labels(edition: Edition, texts: dict[str, str]) -> Iterator[Key]:
    taken: dict[Key, Target] = {}
    for name in sorted(texts, key=edition.own.__contains__) if edition.own else ():
        for key, target in citations.targets(name, texts[name]).items():
            other = taken.setdefault(key, target).page
            if name in edition.own and other != name:
                raise ValueError(
                    f"{edition.own[name].path}: rename the label {key[1]}, since the "
                    f"page {other} has it too."
                )
            if name in edition.own:
                yield key


def _toc(edition: Edition) -> bytes:
    """Only a whole part can be numbered, so a mixed one is cut into several."""
    parts, chapters = [], edition.chapters
    for caption, names in edition.parts.items():
        for k, (numbered, run) in enumerate(groupby(names, chapters.__contains__)):
            part: dict[str, object] = {"caption": caption} if caption and not k else {}
            part |= {"numbered": 1} if numbered else {}
            parts.append(part | {"chapters": [{"file": f"book/{n}"} for n in run]})
    toc = {"format": "jb-book", "root": f"book/{edition.book.front}", "parts": parts}
    return yaml.safe_dump(toc, sort_keys=False, allow_unicode=True).encode()


def _config(edition: Edition) -> bytes:
    config = yaml.safe_load(Path(edition.book.root, "_config.yml").read_text("utf-8"))
    config["parse"]["myst_enable_extensions"] += ["html_image"]  # or it is not copied
    settings = config["sphinx"]["config"]
    settings["gradbook_own_pages"] = [f"book/{name}" for name in edition.own]
    # Many a page links to its own headings, or skips a level of them.
    settings["myst_heading_anchors"] = 3
    settings["suppress_warnings"] = ["myst.header", *OF_JUPYTER_BOOK]
    if edition.title:
        settings["html_title"] = edition.title
    return yaml.safe_dump(config, sort_keys=False).encode()
