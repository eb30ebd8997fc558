"""Send things from a chapter's code to its page. All of it works with no Jupyter."""

import sys
from typing import Any


def in_notebook() -> bool:
    """Whether this code is running in IPython or a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and ipython.get_ipython() is not None


def show(text: str, html: str) -> None:
    """Display HTML in a notebook, and print text anywhere else."""
    if in_notebook():
        _display({"text/plain": text, "text/html": html}, {})
    else:
        print(text)


def show_formula(tex: str) -> None:
    """Typeset a display in a notebook. Anywhere else, there is nothing to see."""
    if in_notebook():
        _display({"text/plain": "", "text/latex": f"$${tex}$$"}, {})


def quote(**texts: str | int) -> None:
    """Hand computed numbers to the prose, which cites them as {glue:text}`name`."""
    prefix = "application/papermill.record/"  # MyST-NB's mark for "store, do not show"
    if in_notebook():
        for name, text in texts.items():
            record = {"scrapbook": {"name": name, "mime_prefix": prefix}}
            # Without quotes, MyST-NB would read 2,000 as a tuple.
            _display({prefix + "text/plain": repr(str(text))}, record)


def _display(data: dict[str, str], metadata: dict[str, Any]) -> None:
    from IPython.display import display

    display(data, raw=True, metadata=metadata)
