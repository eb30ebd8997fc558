"""The Sphinx extension that gives each exercise an editor and a check in the page.

The pages themselves do not change. `book/_static/practice/` adds the editors, from the
files written here, which hold only what an assignment gives to students.
"""

import inspect
import json
import os
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.util import logging

from gradbook.exercises import catalogue, self_check
from gradbook.exercises.definition import Exercise
from gradbook.exercises.derivations.authoring import Derivation
from gradbook.support import layout
from gradbook.tools.grading import handout
from gradbook.tools.grading.setup_cell import finales, setup_cell
from gradbook.tools.outputs import checksum
from gradbook.tools.publishing import sources
from gradbook.tools.publishing.site import PRIVATE_VARIABLE
from gradbook.tools.wasm import checker, runtime

DATA = "_static/practice-data"
RUNTIME = f"_static/pyodide-{runtime.PYODIDE}"  # so no browser keeps an older one
SLOWER = 6  # WebAssembly on a phone, against the self-check's limit for a laptop
TRAINING_SECONDS = 5  # a training task that is allowed longer is left to the notebook
HEAVY = (
    "This trains for too long to check in the page. Download your answers as a "
    "notebook, and check it there."
)
FINALE = "The finale, with its plots, runs in the notebook that you can download."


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
    where = {"folder": f"{RUNTIME}/", "wheel": runtime.WHEEL}
    files: dict[str, Any] = {
        "contents": {
            "runtime": where if pages and _copy_runtime(site / RUNTIME) else None,
            "pages": {
                page: [e.name for e in exercises if is_light(e)]
                for page, exercises in pages.items()
            },
        }
    }
    for page, shown in pages.items():
        # As in an assignment, with any earlier parts that are on other pages.
        exercises = list(dict.fromkeys(p for e in shown for p in (*e.builds_on, e)))
        files[page] = [_entry(exercise, exercises) for exercise in exercises]
        files[f"{page}.notebook"] = _notebook(Path(page).name, exercises)
        files[f"{page}.checker"] = {
            "program": inspect.getsource(checker),
            "setup": setup_cell(list(filter(is_light, exercises))),
        }
    for name, data in files.items():
        path = site / DATA / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(data), "utf-8")


def is_light(exercise: Exercise) -> bool:
    """Whether the page checks it. A matrix product is many times slower there."""
    parts = [*exercise.builds_on, exercise]
    return not any(e.trains and _seconds(e) > TRAINING_SECONDS for e in parts)


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    files = json.loads(os.environ.get(PRIVATE_VARIABLE, "[]"))
    statements = vars(app.env).get("sphinx_exercise_registry", {})
    pages: dict[str, list[Exercise]] = {}
    for exercise in [
        *catalogue.built_in().values(),
        *catalogue.private(map(Path, files)),
    ]:
        if statement := statements.get(_label(exercise)):
            pages.setdefault(statement["docname"], []).append(exercise)
    # Making every sheet takes seconds, so do it only when something may have changed.
    site, stamp = Path(app.outdir), Path(app.doctreedir) / "practice-stamp"
    code = [path.read_bytes() for path in sorted(sources.modules(layout.PACKAGE))]
    places = {page: [e.name for e in shown] for page, shown in pages.items()}
    made_from = checksum(repr((code, places, files, str(site))).encode())
    is_there = (site / RUNTIME).is_dir() and (site / DATA).is_dir() and stamp.exists()
    if files or not (is_there and stamp.read_text() == made_from):
        stamp.unlink(missing_ok=True)
        write(site, pages)
        stamp.write_text(made_from)


def _label(exercise: Exercise) -> str:
    return "code-" + exercise.name.replace("_", "-")


def _seconds(exercise: Exercise) -> float:
    return exercise.seconds or self_check.CHECK_SECONDS


def _entry(exercise: Exercise, exercises: list[Exercise]) -> dict[str, Any]:
    earlier = [
        e.name
        for e in exercises[: exercises.index(exercise)]
        if e in exercise.builds_on or (e.project and e.project is exercise.project)
    ]
    # When a part fails, the check tries the parts that it builds on.
    seconds = _seconds(exercise) + sum(e.seconds or 0 for e in exercise.builds_on)
    notes = [] if is_light(exercise) else [HEAVY]
    notes += [FINALE for p in finales(exercises) if exercise is p.parts[-1]]
    return {
        "name": exercise.name,
        "title": exercise.title,
        "label": _label(exercise),
        "stub": exercise.opening()
        if isinstance(exercise, Derivation)
        else exercise.stub(),
        "tex": isinstance(exercise, Derivation),
        "earlier": earlier,
        "seconds": round(SLOWER * seconds) if is_light(exercise) else None,
        "note": " ".join(notes),
    }


def _notebook(title: str, exercises: list[Exercise]) -> dict[str, Any]:
    """The students' notebook, and the place of each answer's cell in it."""
    text = handout.as_notebook(title, setup_cell(exercises), exercises, solved=False)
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
