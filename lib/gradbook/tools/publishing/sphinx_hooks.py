"""The Sphinx extension that `_config.yml` names, so every way of building has it."""

import glob
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from docutils import nodes
from myst_nb.core.execute import cache, create_client
from myst_nb.core.read import create_nb_reader
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx.util import logging

from gradbook.support import layout
from gradbook.tools.publishing import freshness, pages, rules, running, sources

BLAS_THREADS = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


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
    app.connect("env-before-read-docs", _run_chapters)
    app.connect("source-read", _complete)
    app.connect("doctree-read", _enforce_rules)
    app.connect("html-page-context", _drop_thebe)
    return {"parallel_read_safe": True}


def _prepare(app: Sphinx, config: Config) -> None:
    config["gradbook_library"] = freshness.library_hash()
    # The kernels inherit these.
    os.environ[layout.CHAPTERS_VARIABLE] = str(Path(app.srcdir, "book"))
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))  # a chapter has one core
    # For any page that MyST-NB runs itself. It has no settings for our options.
    vars(cache)["single_nb_execution"] = running.execute


def _leave_out_strays(app: Sphinx, config: Config) -> None:
    """Sphinx would publish whatever is in the folder of styles and scripts."""
    static = Path(app.srcdir, "book/_static")
    files = {path for path in static.rglob("*") if path.is_file()}
    strays = sorted(files.difference(sources.book(Path(app.srcdir))))
    config["exclude_patterns"] += [
        glob.escape(path.relative_to(static).as_posix()) for path in strays
    ]


def _run_chapters(app: Sphinx, env: Any, names: list[str]) -> None:
    """Run the pages that are about to be read, which MyST-NB would do one at a time."""
    config, log, notebooks = env.mystnb_config, logging.getLogger(__name__), {}
    for name in names:
        path = Path(env.doc2path(name))
        with suppress(Exception):  # Sphinx will meet the same fault, and say where
            source = [path.read_text(app.config.source_encoding)]
            _complete(app, name, source)
            if reader := create_nb_reader(str(path), env.myst_config, config, *source):
                notebook = reader.read(*source)
                client = create_client(notebook, str(path), config, log)
                is_usual = config.metadata_key not in notebook.metadata
                if is_usual and isinstance(client, cache.NotebookClientCache):
                    notebooks[path] = notebook
    running.fill_cache(notebooks, config)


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
