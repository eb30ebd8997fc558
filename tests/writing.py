"""Written questions, and ways to answer and mark them."""

import base64
import csv
import io
import json
import re
import signal
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from matplotlib.image import imsave

import homework
from gradbook.tools.grading.written import pile
from gradbook.tools.grading.written.desk import Desk
from gradbook.tools.grading.written.marks import Entry

OWN = Path(__file__).parents[1] / "docs/my_questions.toml"
FIRST, SECOND = "why-logits", "bias-only"  # worth 3 and 4 points
_ids = count()


def picture(shade=0.0, kind="png"):
    """In base64, as a notebook holds it."""
    imsave(file := io.BytesIO(), [[shade, 1.0] * 20] * 30, vmin=0, vmax=1, format=kind)
    return base64.b64encode(file.getvalue()).decode()


def text(source, **more):
    return {"cell_type": "markdown", "source": source} | more


def handed_out(folder):
    """The students' cells, less all metadata."""
    cells = json.loads(next(folder.glob("student/*.ipynb")).read_bytes())["cells"]
    return [
        {"cell_type": c["cell_type"], "source": "".join(c["source"])} for c in cells
    ]


def place_of(cells, name):
    label = f"**Answer to `{name}`**"
    return next(k for k, cell in enumerate(cells) if cell["source"].startswith(label))


def answered(folder, answers):
    """The cells, with these answers typed where they belong."""
    cells = handed_out(folder)
    for name, words in answers.items():
        cells[place_of(cells, name)] = text(f"**Answer to `{name}`**\n\n{words}")
    return cells


def as_file(cells):
    return json.dumps({"cells": cells})


def submission(folder, first, second="The logit."):
    """A notebook whose code is right."""
    cells = answered(folder, {FIRST: first, SECOND: second})
    cells[3]["source"] = homework.FIRST
    return as_file(cells)


def grades(results):
    """The rows of grades.csv, by the student's number."""
    with (results / "grades.csv").open(encoding="utf-8", newline="") as file:
        return {int(row["student"][-2]): row for row in csv.DictReader(file)}


def give(folder, marker, question, marks):
    """Confirm marks as the page does. `marks` has the fields for each code."""
    desk = Desk(pile.locate(folder), marker)
    for code, fields in marks.items():
        shown = desk.answer(question, code)
        seen = {"answer": shown["checksum"], "replaces": shown["heads"]}
        about = {"question": question, "student": code, "out_of": shown["outOf"]}
        desk.save([entry(marker, **seen, **about, **fields)._asdict()])
    return desk.file


def codes(results):
    paper = pile.Pile(pile.locate(results)).id
    return {k: pile.code_of(r["student"], paper) for k, r in grades(results).items()}


def entry(marker="marker a", **fields):
    number = next(_ids)
    usual = Entry(
        id=f"e{number}",
        revision=1,
        state="done",
        replaces=[],
        marker=marker,
        time=f"{number:09}",
        question=FIRST,
        student="abc",
        answer="sum",
        ticked=[],
        points=None,
        out_of=3,
        comment="",
    )
    return usual._replace(**fields)


@contextmanager
def marking(command, **options):
    """Run `gradbook mark` until Ctrl-C. It has a `url`, and then what it `said`."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            yield (session := SimpleNamespace(url=url))
        finally:
            process.send_signal(signal.SIGINT)
        session.said = process.stdout.read()
    assert process.returncode == 0


def press(page, *keys):
    for key in keys:
        page.wait_for_selector("main[aria-busy=false]")
        page.keyboard.press(key)
    page.wait_for_selector("main[aria-busy=false]")
