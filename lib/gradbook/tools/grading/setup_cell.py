"""An assignment's first cell, which carries the self-check and needs only NumPy."""

import ast
import base64
import json
import re
import sys
import zlib
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from gradbook.exercises import judging, modules
from gradbook.exercises.assembly import Project
from gradbook.exercises.definition import Exercise
from gradbook.exercises.sheets import public_sheet
from gradbook.exercises.training import load_images
from gradbook.exercises.values import encode
from gradbook.tools.grading.bundle import bundle, library

MARKER = "self_check_for"  # tells the grader this statement, and its assignment

SETUP = """import base64
import sys
import zlib

import numpy as np

if sys.version_info < (3, 9):
    raise RuntimeError("This needs Python 3.9 or later. Colab has it.")

# {what}, packed. It needs nothing but NumPy.
exec(
    zlib.decompress(base64.b64decode("{packed}")),
    {{"__name__": "gradbook.check", "notebook": globals(), "{marker}": "{names}"}},
)"""

# Python 3.9, which macOS comes with, lacks the list of modules and zip's `strict`.
PROGRAM = """from __future__ import annotations
import builtins, json, sys, types
sys.modules.setdefault(__name__, types.ModuleType(__name__))  # dataclasses look it up
if sys.version_info < (3, 10):
    sys.stdlib_module_names = frozenset({standard!r}.split())

    def zip(*lists, strict=False):
        lists = [*map(list, lists)] if strict else lists
        if strict and len(set(map(len, lists))) > 1:
            raise ValueError("zip() arguments differ in length")
        return builtins.zip(*lists)

    zip.__module__, notebook["zip"] = "builtins", zip
{checker}
{library}
sheets = json.loads({sheets!r})
notebook["gb"] = types.ModuleType("gradbook")
vars(notebook["gb"]).update({{name: globals()[name] for name in {lent!r}}})
install({carried!r})
for sheet in sheets.values():
    notebook.update(provided(sheet))
notebook["check"] = lambda answer: check_against(answer, sheets, sheets.get, notebook)
"""

NO_CHECK = 'notebook["check"] = lambda answer: print("An exam has no self-check.")'

IMAGES = """
def load_images(train, test):
    images = decode({images!r})
    X, y, X_test, y_test, names = images
    return type(images)(X[:train], y[:train], X_test[:test], y_test[:test], (*names,))

notebook["load_images"] = load_images
"""


def setup_cell(exercises: Sequence[Exercise], exam: bool = False) -> str:
    """The cell's code. It never holds a reference, and for an exam no test data."""
    text = program(exercises, exam)
    packed = base64.b64encode(zlib.compress(text.encode(), 9)).decode()
    names = " ".join(exercise.name for exercise in exercises)
    what = (
        "The code that answers may use" if exam else "The self-check and its test data"
    )
    return SETUP.format(what=what, packed=packed, marker=MARKER, names=names)


def program(exercises: Sequence[Exercise], exam: bool = False) -> str:
    """The checker and the sheets. It puts what a student needs in a dict `notebook`."""
    lent = sorted({name for exercise in exercises for name in exercise.lent})
    sheets: dict[str, Any] = (
        {"": {"support": [name for e in exercises for name in e.support]}}
        if exam
        else {e.name: public_sheet(e) for e in exercises}
    )
    named = (name for sheet in sheets.values() for name in modules.named_by(sheet))
    text = PROGRAM.format(
        standard=" ".join(sorted(sys.stdlib_module_names)),
        checker=bundle(*map(import_module, modules.CHECKER)),
        library=library(lent),
        sheets=json.dumps(sheets),
        lent=lent,
        carried=modules.sources_of(named),
    )
    if exam:
        return text + NO_CHECK
    if counts := [p.images for p in finales(exercises)]:
        images = load_images(*map(max, zip(*counts, strict=True)))
        text += IMAGES.format(images=encode(images))
    return text


def finales(exercises: Sequence[Exercise]) -> list[Project]:
    """The projects that have a finale, and all of whose parts are here."""
    projects = dict.fromkeys(e.project for e in exercises)
    return [p for p in projects if p and p.finale and set(p.parts) <= set(exercises)]


def sheets_in(path: Path) -> dict[str, judging.Sheet]:
    """The sheets that one of the instructor's own notebooks carries, if any."""
    if not (packed := re.search(rb'b64decode\(\\"([\w+/=]+)', path.read_bytes())):
        return {}
    program = zlib.decompress(base64.b64decode(packed[1])).decode()
    (sheets,) = re.findall(r"^sheets = json.loads\((.*)\)$", program, re.MULTILINE)
    return json.loads(ast.literal_eval(sheets))
