"""Read an edition's file, and refuse what it cannot mean."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from gradbook.tools.publishing.editions import own_pages
from gradbook.tools.publishing.editions.contents import REFERENCE, Contents
from gradbook.tools.publishing.editions.own_pages import OwnPage

FORMAT = 1
SETTINGS = {
    "format": (int, "format = 1"),
    "title": (str, 'title = "My course"'),
    "front": (str, 'front = "welcome.md"'),
    "full_book": (str, 'full_book = "https://example.org/gradbook"'),
    "drop": (list, 'drop = ["autodiff"]'),
    "parts": (dict, '[parts], and below it "Week 1" = ["prerequisites"]'),
}
WEB_ADDRESS = re.compile(r"https?://[\w.:%~/+@-]+")
OF_SPHINX = ("genindex", "search")


@dataclass
class Edition:
    """An instructor's choices.

    Attributes:
        parts: The names of its pages, under their captions.
        own: Those that the instructor wrote, a front page among them.
        full_book: The address of a site that has what this one leaves out, or "".
    """

    file: Path
    book: Contents
    parts: dict[str, list[str]]
    own: dict[str, OwnPage]
    title: str = ""
    full_book: str = ""

    @property
    def pages(self) -> list[str]:
        """All but the front page, in order."""
        return [name for names in self.parts.values() for name in names]

    @property
    def chapters(self) -> list[str]:
        """The pages that are numbered: the book's chapters, and one's own with code."""
        with_code = [name for name, page in self.own.items() if page.has_code]
        return [name for name in self.pages if name in self.book.chapters + with_code]


def read(file: Path, root: Path) -> Edition:
    """The edition that a TOML file describes, of the book in `root`."""
    book = Contents(root)
    try:
        return _edition(file, book, tomllib.loads(file.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise ValueError(f"{file}: save it as plain text, in UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(
            f"{file} is not valid TOML: {error}. Put each name in straight quotes, "
            "with commas between, write paths with /, and give a caption only once."
        ) from None
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _edition(file: Path, book: Contents, settings: dict[str, Any]) -> Edition:
    _check(settings)
    own: dict[str, OwnPage] = {}

    def name_of(entry: str) -> str:
        if Path(entry).suffix.lower() not in own_pages.SUFFIXES:
            return _of_the_book(entry, book)
        page = own_pages.read(file.parent / entry)
        if page.name in [*book.sources, *OF_SPHINX]:
            raise ValueError(
                f"rename {entry}: the book has a page called {page.name}."
                + f' To open with it, write front = "{entry}".' * (page.name == "index")
            )
        if own.setdefault(page.name, page).path != page.path:
            raise ValueError(f"rename {entry}: {own[page.name].path} has that name.")
        return page.name

    dropped = [_of_the_book(e, book) for e in _names("drop", settings.get("drop", []))]
    parts = {
        caption.strip(): [*map(name_of, _names(f'"{caption}"', entries))]
        for caption, entries in settings.get("parts", {}).items()
    }
    placed = [name for names in parts.values() for name in names]
    for name in placed:
        if placed.count(name) > 1:
            raise ValueError(f"{name} is listed twice under [parts].")
        if name in dropped:
            raise ValueError(f"{name} is both dropped and listed under [parts].")
    unlisted = {REFERENCE: book.reference} if "parts" in settings else book.parts
    for caption, names in unlisted.items():
        rest = [name for name in names if name not in placed + dropped]
        parts[caption] = parts.get(caption, []) + rest
    if "front" in settings:
        own[book.front] = own_pages.read(file.parent / settings["front"])
        if own[book.front].path in [own[name].path for name in placed if name in own]:
            raise ValueError(
                f"{settings['front']} is the front page, and in a part too."
            )
    title = " ".join(settings.get("title", "").split())
    address = settings.get("full_book", "").removesuffix("/index.html").rstrip("/")
    edition = Edition(file, book, parts, own, title, address)
    if not set(edition.pages) - set(book.reference):
        raise ValueError("it has no chapter, project or page of your own.")
    return edition


def _check(settings: dict[str, Any]) -> None:
    if not settings:
        raise ValueError(f"it is empty. Start with a line like {SETTINGS['drop'][1]}")
    version = settings.get("format", FORMAT)
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(f"it has format {version}, which needs a later gradbook.")
    for key, value in settings.items():
        if key not in SETTINGS:
            raise ValueError(f"there is no setting {key}. {_offer(key, SETTINGS)}")
        kind, example = SETTINGS[key]
        if not isinstance(value, kind):
            raise ValueError(f"write {key} like this: {example}")
    for key in settings.get("parts", {}):
        if key in SETTINGS:  # to TOML, all that follows a heading is inside it
            raise ValueError(f"move the line that sets {key} above [parts].")
    if re.search("[<>]", settings.get("title", "")):  # the theme does not escape it
        raise ValueError("the title cannot hold < or >.")
    address = settings.get("full_book")
    if address and not WEB_ADDRESS.fullmatch(address):
        raise ValueError(f"write full_book like this: {SETTINGS['full_book'][1]}")


def _names(key: str, entries: object) -> list[str]:
    if not (isinstance(entries, list) and all(isinstance(e, str) for e in entries)):
        raise ValueError(f'{key} must be a list of names, as in {key} = ["autodiff"]')
    return [entry.strip() for entry in entries]


def _of_the_book(entry: str, book: Contents) -> str:
    name = entry.lower().removeprefix("book/")
    if name == book.front:
        raise ValueError('the front page is always first. front = "FILE" replaces it.')
    if name not in book.pages:
        raise ValueError(
            f'the book has no page "{entry}". {_offer(name, book.pages)} '
            "A page of your own goes under [parts], and ends in .md or .ipynb."
        )
    return name


def _offer(word: str, known: Iterable[str]) -> str:
    if close := get_close_matches(word.lower(), list(known), n=1):
        return f"Did you mean {close[0]}?"
    return f"There are: {', '.join(known)}."
