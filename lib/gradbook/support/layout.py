"""Where the project's own files are, in an installed package or in a checkout."""

import hashlib
import os
from pathlib import Path

from gradbook.launching import launchers

PACKAGE = Path(__file__).resolve().parents[1]
CARRIED_BOOK = PACKAGE / "_book"

# The build sets this, so that checks read the formulas of the book being built.
CHAPTERS_VARIABLE = "GRADBOOK_CHAPTERS"


def book_root() -> Path:
    """The folder that holds `_toc.yml` and `book/`."""
    return CARRIED_BOOK if CARRIED_BOOK.is_dir() else PACKAGE.parents[1]


def chapters_folder() -> Path:
    """The folder that holds the chapters' source."""
    return Path(os.environ.get(CHAPTERS_VARIABLE) or book_root() / "book")


def results_folder() -> Path:
    """The folder of the benchmarks' recorded results, which some chapters show."""
    return book_root() / "benchmarks" / "results"


def library_files() -> list[Path]:
    """The code and data of the package that the chapters import."""
    return [
        path
        for path in sorted(PACKAGE.rglob("*"))
        if path.suffix in (".py", ".cu", ".npz") and CARRIED_BOOK not in path.parents
    ]


def library_hash() -> str:
    """Changes when anything that a chapter reads does, wherever it is installed."""
    whole = hashlib.sha256(os.environ.get("GRADBOOK_DEVICE", "").encode())
    whole.update(b"MPI" if launchers() else b"")  # without it, a chapter omits a run
    for path in [*library_files(), *sorted(results_folder().glob("*.json"))]:
        if PACKAGE / "tools" not in path.parents:  # no chapter imports those
            whole.update(path.name.encode() + path.read_bytes())
    return whole.hexdigest()[:16]
