"""The Sphinx extension that gives each exercise an editor and a check in the page.

The pages themselves do not change. `book/_static/practice/` adds the editors, from the
files written here, which hold only what an assignment gives to students.
"""

import inspect
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.util import logging

from gradbook.exercises import catalogue, self_check
from gradbook.exercises.definition import Exercise
from gradbook.tools.grading import handout
from gradbook.tools.grading.setup_cell import setup_cell
from gradbook.tools.publishing.site import PRIVATE_VARIABLE
from gradbook.tools.wasm import checker, runtime

DATA = "_static/practice-data"
RUNTIME = f"_static/pyodide-{runtime.PYODIDE}"  # so no browser keeps an older one
SLOWER = 6  # WebAssembly on a phone, against the self-check's limit for a laptop


def setup(app: Sphinx) -> dict[str, Any]:
    """Connect the hooks."""
    app.add_css_file("practice/practice.css")
    app.add_js_file("practice/practice.js")
    app.connect("build-finished", _finish)
    return {"parallel_read_safe": True}


def write(site: Path, pages: dict[str, list[Exercise]]) -> None:
    """Write the data for these pages' exercises, and Pyodide if it can be had."""
    for old in [site / DATA, *site.glob("_static/pyodide-*")]:
        shutil.rmtree(old, ignore_errors=True)
    has_runtime = bool(pages) and _copy_runtime(site / RUNTIME)
    files: dict[str, Any] = {
        "contents": {
            "pages": {page: [e.name for e in found] for page, found in pages.items()},
            "runtime": has_runtime
            and {"folder": f"{RUNTIME}/", "wheel": runtime.WHEEL},
        }
    }
    for page, exercises in pages.items():
        files[page] = [_entry(exercise) for exercise in exercises]
        files[f"{page}.notebook"] = _notebook(page, exercises)
        files[f"{page}.checker"] = {
            "program": inspect.getsource(checker),
            "setup": setup_cell(exercises),
        }
    for name, data in files.items():
        path = site / DATA / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(data), "utf-8")


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    files = map(Path, json.loads(os.environ.get(PRIVATE_VARIABLE, "[]")))
    statements = vars(app.env).get("sphinx_exercise_registry", {})
    pages: dict[str, list[Exercise]] = {}
    for exercise in [*catalogue.built_in().values(), *catalogue.private(files)]:
        if statement := statements.get(_label(exercise)):
            pages.setdefault(statement["docname"], []).append(exercise)
    write(Path(app.outdir), pages)


def _label(exercise: Exercise) -> str:
    return "code-" + exercise.name.replace("_", "-")


def _entry(exercise: Exercise) -> dict[str, Any]:
    return {
        "name": exercise.name,
        "title": exercise.title,
        "label": _label(exercise),
        "stub": exercise.stub(),
        "tex": False,
        "earlier": [],
        "seconds": round(SLOWER * self_check.CHECK_SECONDS),
    }


def _notebook(page: str, exercises: Sequence[Exercise]) -> dict[str, Any]:
    """The students' notebook, and the place of each answer's cell in it."""
    text = handout._notebook(Path(page).name, setup_cell(exercises), exercises, False)
    notebook = json.loads(text)
    sources = ["".join(cell["source"]) for cell in notebook["cells"]]
    places = {e.name: sources.index(e.stub()) for e in exercises}
    return {"notebook": notebook, "places": places}


def _copy_runtime(target: Path) -> bool:
    try:
        folder = runtime.fetch()
    except OSError as error:  # not a warning, which would fail the build
        logging.getLogger(__name__).info(
            f"Pyodide could not be fetched: {error}\nThe site is complete, but answers "
            "cannot be checked in its pages. The next build tries again."
        )
        return False
    target.mkdir(parents=True)
    for name in runtime.SHA256:
        # Many servers do not know that .mjs is JavaScript, and browsers then refuse it.
        shutil.copyfile(folder / name, target / name.replace(".mjs", ".js"))
    return True
