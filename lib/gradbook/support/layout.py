"""Where the project's own files are, in an installed package or in a checkout."""

import os
from pathlib import Path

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
