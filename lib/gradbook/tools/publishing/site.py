"""Build the site with Jupyter Book, from a checkout or from an installed package."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import pooch

from gradbook.exercises.definition import Exercise
from gradbook.support import layout
from gradbook.tools.outputs import Outputs, checksum, is_in_use
from gradbook.tools.publishing import formats, origin, pages, sources
from gradbook.tools.publishing.origin import Origin

if TYPE_CHECKING:
    from gradbook.tools.publishing.editions.choices import Edition

BUILT = "_build/html"  # where Jupyter Book writes the site
# How its names start. Sphinx's own search, in an earlier site, may hold solutions.
PARTS = (
    "_",
    "book/",
    f"{formats.SLIDES}/",
    formats.PDF,
    "search.html",
    "searchindex.js",
)
DOCTREES = "_build/.doctrees"
SETTINGS = ("_config.yml", "_toc.yml")
RUNS = "_build/.jupyter_cache"  # where Jupyter Book keeps executed chapters
NOTEBOOKS = "notebooks"  # the folder of the copies, which has its own ledger
PRIVATE_VARIABLE = "GRADBOOK_EXERCISES"  # tells Sphinx an edition's private files
STOP_SECONDS = 5  # after Ctrl-C, for Sphinx to stop its kernels


class BuildError(OSError):
    """The site could not be built, or not put where it was wanted."""


def project_folder(
    solutions: bool = True,
    private: Sequence[Exercise] = (),
    edition: "Edition | None" = None,
) -> Path:
    """A writable folder laid out like a checkout: the checkout itself, if it will do.

    Another edition is built from a copy whose sources are already changed, so that no
    download or leftover of an earlier build can hold what the edition leaves out.
    """
    root, project = layout.book_root(), _home()
    standard = solutions and not private and not edition
    if standard and project == root:
        return root
    if edition:
        from gradbook.tools.publishing.editions import assembly  # needs the book extra

        files = assembly.files(edition)
    else:
        book = sources.book(root)
        files = {file.relative_to(root).as_posix(): file.read_bytes() for file in book}
    if not standard:
        name = f"edition-{_short(edition.file.resolve())}" if edition else "edition"
        project /= f"_build/{name}{'' if solutions else '-without-solutions'}"
        files = _for_a_class(files, solutions, private)
    for file in sources.library(layout.PACKAGE):
        place = f"lib/gradbook/{file.relative_to(layout.PACKAGE).as_posix()}"
        files[place] = file.read_bytes()
    _mirror(files, project)
    return project


def runs() -> Path:
    """Where executed chapters are kept. Every edition finds them by their code."""
    return _home() / RUNS


def build(
    project: Path, source: Origin | None = None, private: Sequence[Path] = ()
) -> Path:
    """Run and render what has changed, and return the site. A warning is a failure."""
    settings = {
        origin.VARIABLE: json.dumps(source or origin.find()),
        PRIVATE_VARIABLE: json.dumps([str(file.resolve()) for file in private]),
    }
    # -P: a user's own numpy.py in the current folder must not be imported.
    command = [sys.executable, "-P", "-m", "gradbook.tools.publishing.jupyter_book"]
    sphinx = subprocess.Popen([*command, project], env=os.environ | settings)
    failed = True
    try:
        failed = bool(sphinx.wait())
    except KeyboardInterrupt:
        with suppress(subprocess.TimeoutExpired):
            sphinx.wait(STOP_SECONDS)
        raise
    finally:
        sphinx.kill()
        if failed:  # Sphinx would skip the faulty pages next time, and report success
            shutil.rmtree(project / DOCTREES, ignore_errors=True)
    if failed:
        copied = f" They name copies, in {project}: mend the originals."
        raise BuildError(
            "The book did not build: the messages above say why."
            + copied * (project.parent.name == "_build")
        )
    return project / BUILT


def check_destination(out: Path) -> None:
    """Refuse a place where the site could overwrite someone's own files."""
    if out.exists() and not out.is_dir():
        raise BuildError(f"{out} is a file; --out needs a folder.")
    if "index.html" in Outputs(out).ledger or not is_in_use(out):
        return
    if (out / ".buildinfo").exists():  # Sphinx leaves this at the top of every site
        raise BuildError(
            f"{out} holds a site with no record of which files were edited since. "
            "Keep any work that you did there, delete the folder, and build again."
        )
    raise BuildError(f"{out} holds other files; choose a new or empty folder.")


def publish(
    site: Path, out: Path, pdf: bool = False, slides: bool = False
) -> list[Path]:
    """Put the site in `out`, in these formats too, in place of an earlier one.

    Other files there stay. Return those that are left of earlier sites, as edited.
    """
    from gradbook.tools.publishing import copies  # it needs the book extra

    if out.resolve() == site.resolve():
        formats.update(site, pdf, slides)
        return []
    with TemporaryDirectory() as scratch:
        draft = Path(scratch, "site")
        shutil.copytree(site, draft, ignore=shutil.ignore_patterns(".*", NOTEBOOKS))
        formats.update(draft, pdf, slides)
        files = {
            file.relative_to(draft).as_posix(): file.read_bytes()
            for file in draft.rglob("*")
            if file.is_file()
        }
    built = Outputs(site / NOTEBOOKS)
    notebooks = {
        name: (built.folder / name).read_bytes()
        for name in filter(built.is_ours, built.ledger)
    }
    written, of_copies = Outputs(out), copies.outputs(out / NOTEBOOKS, notebooks)
    if not of_copies.in_the_way(notebooks):  # else they are refused, with no change
        written.write(files)
    copies.write_files(notebooks, out / NOTEBOOKS)
    # Earlier pages may hold solutions. Another command's files may share the ledger.
    old = [name for name in written.ledger.keys() - files if name.startswith(PARTS)]
    written.remove(old)
    return sorted(out / name for name in old if (out / name).exists())


def _home() -> Path:
    """The standard edition's project: the checkout, or a folder in the user's cache."""
    if layout.book_root() != layout.CARRIED_BOOK:
        return layout.book_root()
    return pooch.os_cache("gradbook") / f"book-{_short(layout.PACKAGE)}"


def _short(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:12]


def _for_a_class(
    files: dict[str, bytes], solutions: bool, private: Sequence[Exercise]
) -> dict[str, bytes]:
    """A project's files with these exercises, and with or without solutions."""
    import yaml  # it comes with the book extra

    config, toc = (yaml.safe_load(files[name]) for name in SETTINGS)
    config["execute"]["cache"] = str(runs())
    texts = {
        name: contents.decode().replace("\r\n", "\n")
        for name, contents in files.items()
        if name.endswith(".md") and not name.startswith(f"book/{pages.DOWNLOADS}/")
    }
    if added := _project_pages(texts, private):
        entries = [{"file": name.removesuffix(".md")} for name in added]
        if "parts" in toc:
            toc["parts"].append({"caption": "For this class", "chapters": entries})
        else:
            toc["chapters"] += entries
    for name, text in texts.items():
        text = pages.with_exercises(text, Path(name).stem, private)
        texts[name] = text if solutions else pages.without_solutions(text, name)
    for name, settings in zip(SETTINGS, (config, toc), strict=True):
        texts[name] = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    return files | {name: text.encode() for name, text in (texts | added).items()}


def _project_pages(
    texts: dict[str, str], private: Sequence[Exercise]
) -> dict[str, str]:
    """A page for each private project that has none."""
    added = {}
    for project in dict.fromkeys(e.project for e in private if e.project):
        page = f"book/{project.name}.md"
        if page not in texts:
            added[page] = pages.for_private_project(project)
        elif pages.PLACEHOLDER not in texts[page]:
            raise ValueError(f"rename the project {project.name}: a page has that name")
    return added


def _mirror(files: dict[str, bytes], project: Path) -> None:
    """Make a project hold just these files, and its site nothing of any others."""
    stamp = project / "_build/contents"
    versions = {name: _version(name, file) for name, file in files.items()}
    contents = checksum(json.dumps(versions, sort_keys=True).encode())
    if not (stamp.exists() and stamp.read_text() == contents):
        for folder in (DOCTREES, BUILT, "_build/jupyter_execute"):
            shutil.rmtree(project / folder, ignore_errors=True)
        _update(stamp, contents.encode())
    tops = [path for path in project.iterdir() if path.name != "_build"]
    for path in [*tops, *(path for top in tops for path in top.rglob("*"))]:
        if path.is_file() and path.relative_to(project).as_posix() not in files:
            path.unlink()
    for name, file in files.items():
        _update(project / name, file)


def _version(name: str, file: bytes) -> str:
    """As much of a file as Sphinx would not follow a change in.

    It keeps a page that has gone, its first copy of an image, and the numbers and
    links that other pages have for a page's labels.
    """
    from gradbook.tools.publishing.editions import citations

    if name.endswith(".md"):
        return repr(list(citations.targets(name, file.decode())))
    return "" if name.startswith("lib/") else checksum(file)


def _update(path: Path, contents: bytes) -> None:
    """Leave an equal file alone: Sphinx takes a new date for a change."""
    if not (path.exists() and path.read_bytes() == contents):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
