"""Make an instructor's Markdown file or notebook into a page of the book."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import jupytext
import nbformat
import yaml

from gradbook.tools.notebooks import KERNEL
from gradbook.tools.outputs import checksum
from gradbook.tools.publishing import pages, sources
from gradbook.tools.publishing.editions import citations

SUFFIXES = (".md", ".ipynb")
DOCUMENTS = (*SUFFIXES, ".rst", ".myst")  # Sphinx takes a link to one for a page
FRONT_MATTER = re.compile(r"\A---\n(.*?)^---\n", re.DOTALL | re.MULTILINE)
RUNNABLE = {
    "jupytext": {"text_representation": {"extension": ".md", "format_name": "myst"}},
    "kernelspec": KERNEL,
}
PYTHON_CELL = re.compile(r"```\{code-cell\}( +python3?)? *$", re.MULTILINE)
HEADING = re.compile(r"^#{1,6}(?= )", re.MULTILINE)
LINK = re.compile(r"(?<=\]\()<?(?P<file>[^()<>#\n]+)(?P<anchor>#[^()<>\n]*)?>?(?=\))")
LARGEST = 100_000_000  # bytes in a file that a page names; GitHub refuses more


@dataclass
class OwnPage:
    """A page as MyST, and the file that it came from."""

    path: Path
    text: str

    @property
    def name(self) -> str:
        """What it is called in addresses and references."""
        return re.sub(r"\W+", "-", self.path.stem.lower()).strip("-")

    @property
    def has_code(self) -> bool:
        """Whether there is something to run, as there is in a chapter."""
        return "```{code-cell}" in self.text or pages.PLACEHOLDER in self.text


def read(path: Path) -> OwnPage:
    """The page, with the header that makes its code run in the book's own kernel."""
    path = Path(os.path.normpath(path.absolute()))
    if not path.is_file():
        raise ValueError(
            f"there is no file {path}. Paths start from the edition's folder, and the "
            "book's own pages are named without .md."
        )
    try:
        page = OwnPage(path, path.read_text("utf-8-sig").rstrip() + "\n")
        if path.suffix.lower() == ".ipynb":
            page.text = jupytext.writes(nbformat.reads(page.text, 4), "md:myst")
        if page.has_code:
            header = FRONT_MATTER.match(page.text)
            own = dict(yaml.safe_load(header[1]) or {}) if header else {}
            body = PYTHON_CELL.sub(
                "```{code-cell} ipython3", FRONT_MATTER.sub("", page.text)
            )
            page.text = f"---\n{yaml.safe_dump(own | RUNNABLE)}---\n{body}"
    except UnicodeDecodeError:
        raise ValueError(f"save {path} as plain text, in UTF-8.") from None
    except (ValueError, AttributeError, yaml.YAMLError, nbformat.ValidationError) as e:
        raise ValueError(f"{path} cannot be read: {e}") from None
    page.text = _under_one_title(page.text)
    if not citations.title(page.text):
        raise ValueError(f"{path} needs a title: a line that starts with '# '.")
    return page


def files(page: OwnPage, others: Mapping[Path, str]) -> dict[str, bytes]:
    """The files that it names, by their places in a project that has it in `book/`.

    Only those are taken, since its folder may hold marks and keys as well.
    """
    found: dict[str, bytes] = {}
    text = citations.in_prose(
        LINK, lambda link: "" if _is_document(page, link) else link[0], page.text
    )
    for name in sources.names(text):
        path, place = _path(page, name), _place(name)
        if Path(name).is_absolute() or path in others or not os.path.isfile(path):  # noqa: PTH113
            continue  # Path.is_file would raise on text that is too long to be a name
        if place.startswith(("../", "_build/")):
            raise ValueError(f"{page.path} names {name}: move that into its folder.")
        # Sphinx looks for an image under its name less any spaces.
        found |= dict.fromkeys([place, _unspaced(place)], _contents(page, name))
    for link in LINK.finditer(citations.without_code(page.text)):
        name = unquote(link["file"])
        if _is_document(page, link) and _path(page, name) not in others:
            found[f"book/{_download(page, name)}"] = _contents(page, name)
    return found


def source(page: OwnPage, others: Mapping[Path, str], named: dict[str, bytes]) -> str:
    """Its text among `others`, which are all in one folder now, by these names."""

    def moved(link: re.Match[str]) -> str:
        name = unquote(link["file"])
        if (path := _path(page, name)) in others:
            return f"{others[path]}.md{link['anchor'] or ''}"
        if _is_document(page, link):
            return f"path:{quote(_download(page, name))}"
        return _unspaced(name) if " " in name and _place(name) in named else link[0]

    text = citations.in_prose(LINK, moved, page.text)
    if page.has_code and named:  # runs are cached by their code, and not by their data
        stamp = checksum(repr({k: checksum(v) for k, v in named.items()}).encode())
        text += f"\n```{{code-cell}} ipython3\n:tags: [remove-cell]\n\n# {stamp}\n```\n"
    return text


def _under_one_title(text: str) -> str:
    """Sphinx would number every heading of the first level as a chapter."""
    levels = HEADING.findall(citations.without_code(text))
    lowered = "#" * ("#" in levels[1:])
    marks = iter(["#", *((lowered + level)[:6] for level in levels[1:])])
    return citations.in_prose(HEADING, lambda _: next(marks), text)


def _path(page: OwnPage, name: str) -> Path:
    return Path(os.path.normpath(page.path.parent / name))


def _contents(page: OwnPage, name: str) -> bytes:
    if (path := _path(page, name)).stat().st_size > LARGEST:
        raise ValueError(f"{page.path} names {name}, which is over 100 MB.")
    return path.read_bytes()


def _is_document(page: OwnPage, link: re.Match[str]) -> bool:
    name = unquote(link["file"])
    is_near = not (Path(name).is_absolute() or _place(name).startswith("../"))
    return is_near and name.endswith(DOCUMENTS) and os.path.isfile(_path(page, name))  # noqa: PTH113


def _download(page: OwnPage, name: str) -> str:
    """A folder of its own, where it cannot be taken for a page of the same name."""
    folder = checksum(f"{page.name}/{name}".encode())[:8]
    return f"{pages.DOWNLOADS}/{folder}/{Path(name).name}"


def _place(name: str) -> str:
    return Path(os.path.normpath(Path("book", name))).as_posix()


def _unspaced(name: str) -> str:
    return "".join(name.split())
