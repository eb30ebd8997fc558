"""The Sphinx extension that `_config.yml` names, so every way of building has it."""

import glob
import os
from functools import partial
from pathlib import Path
from typing import Any

from docutils import nodes
from jupyter_cache.executors.utils import single_nb_execution
from myst_nb.core.execute import cache
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx.util import logging
from traitlets.config import Config as KernelConfig

from gradbook.support import layout
from gradbook.tools.publishing import freshness, pages, rules, sources


class BookError(SphinxError):
    """Stops the build, with or without -W."""

    category = "The book breaks its own rules"


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the hooks."""
    # When a value marked "env" changes, Sphinx reads every page again.
    app.add_config_value("gradbook_library", "", "env")
    app.add_config_value("gradbook_own_pages", [], "env")  # an edition's instructor's
    app.connect("config-inited", _prepare)
    app.connect("config-inited", _leave_out_strays)
    app.connect("source-read", _complete)
    app.connect("doctree-read", _enforce_rules)
    app.connect("html-page-context", _drop_thebe)
    return {"parallel_read_safe": True}


def _prepare(app: Sphinx, config: Config) -> None:
    config["gradbook_library"] = freshness.library_hash()
    # The kernels inherit these.
    os.environ[layout.CHAPTERS_VARIABLE] = str(Path(app.srcdir, "book"))
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    # A kernel warns if its traffic is not encrypted, and MyST-NB has no setting for it.
    encrypted = KernelConfig(KernelManager={"transport_encryption": "auto"})
    vars(cache)["single_nb_execution"] = partial(
        single_nb_execution,
        config=encrypted,
        skip_cells_with_tag="pytorch",  # the page is the same with PyTorch or without
    )


def _leave_out_strays(app: Sphinx, config: Config) -> None:
    """Sphinx would publish whatever is in the folder of styles and scripts."""
    static = Path(app.srcdir, "book/_static")
    files = {path for path in static.rglob("*") if path.is_file()}
    strays = sorted(files.difference(sources.book(Path(app.srcdir))))
    config["exclude_patterns"] += [
        glob.escape(path.relative_to(static).as_posix()) for path in strays
    ]


def _complete(app: Sphinx, page: str, source: list[str]) -> None:
    whole = pages.with_exercises(source[0], Path(page).name)
    source[0] = freshness.stamped(whole, app.config["gradbook_library"])


def _enforce_rules(app: Sphinx, page: nodes.document) -> None:
    report = "\n".join(f"{app.env.docname}: {p}" for p in rules.problems(page))
    if report and app.env.docname not in app.config["gradbook_own_pages"]:
        raise BookError(report)
    if report:  # not a warning, which would fail the build
        logging.getLogger(__name__).info(f"Allowed on a page of your own:\n{report}")


def _drop_thebe(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: object
) -> None:
    """Jupyter Book adds Thebe's scripts, though it is off, and twice: an error."""
    context["script_files"] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes}"
    ]
