"""Decide when a chapter must run again.

Executed chapters are cached by their code. A chapter also depends on the library
and on its own formulas, so a last, hidden cell carries a hash of each.
"""

import hashlib
import os

from gradbook.checks import tex
from gradbook.launching import launchers
from gradbook.support import layout
from gradbook.tools.publishing import sources


def library_hash() -> str:
    """Changes when anything that a chapter reads does, wherever it is installed."""
    whole = hashlib.sha256(os.environ.get("GRADBOOK_DEVICE", "").encode())
    whole.update(b"MPI" if launchers() else b"")  # without it, a chapter omits a run
    # Tracked or not: a chapter may import a module that is new.
    package = [*sources.modules(layout.PACKAGE), *sources.data(layout.PACKAGE)]
    for path in [*sorted(package), *sorted(layout.results_folder().glob("*.json"))]:
        if layout.PACKAGE / "tools" not in path.parents:  # no chapter imports those
            whole.update(path.name.encode() + path.read_bytes())
    return whole.hexdigest()[:16]


def stamped(source: str, library: str) -> str:
    """A page's Markdown, with the hidden cell added if the page has code."""
    if "```{code-cell}" not in source:
        return source
    formulas = tex.digest(repr(tex.labelled_formulas(source)))
    return (
        f"{source}\n```{{code-cell}} ipython3\n:tags: [remove-cell]\n\n"
        f"# library {library}, formulas {formulas}\n```\n"
    )
