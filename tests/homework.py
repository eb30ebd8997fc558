"""A two-exercise assignment, and ways to make submissions for it."""

import io
import json
import os
import zipfile

NAMES = ["after_evidence", "weighted_binary_loss"]  # worth 1 and 2 points
FIRST = """def after_evidence(p, factor):
    odds = factor * p / (1 - p)
    return odds / (1 + odds)"""
SECOND = """def weighted_binary_loss(z, y, weight):
    J = np.logaddexp(0, (1 - 2 * y) * z)
    return np.mean((1 + y * (weight - 1)) * J)"""


def first(*body):
    return "def after_evidence(p, factor):\n" + "\n".join(
        f"    {line}" for line in body
    )


def notebook(*cells):
    """No metadata at all. A cell is code, or a pair of its type and its text."""
    pairs = [cell if isinstance(cell, tuple) else ("code", cell) for cell in cells]
    return json.dumps({"cells": [{"cell_type": k, "source": s} for k, s in pairs]})


FULL, ONLY_FIRST = notebook(FIRST, SECOND), notebook(FIRST)


def write_files(folder, files):
    """A name that ends in / is an empty folder, and a dict is a zip."""
    folder.mkdir(exist_ok=True)
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (folder / name).mkdir()
        elif isinstance(contents, dict):
            write_zip(folder / name, contents)
        else:
            (folder / name).write_text(contents, "utf-8")
    return folder


def write_zip(target, files):
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            if isinstance(contents, dict):
                contents = write_zip(io.BytesIO(), contents).getvalue()
            archive.writestr(name, contents)
    return target


def mark_with_trouble(submission, assignment, launch):
    """In place of `mark`, in a worker: it fails for students of certain names."""
    from gradbook.tools.grading import marking, sandbox

    if submission.student == "dies":
        os._exit(1)
    if submission.student in ("earlier", "raises"):
        raise sandbox.SandboxError("no room")
    return marking.mark(submission, assignment, launch)
