"""A made-up class, for trying the grader before the real submissions come in."""

import base64
import csv
import io
import random
from functools import cache
from pathlib import Path

import numpy as np
from nbformat import NotebookNode, v4

from gradbook.tools.grading.assignment import Assignment, read_assignment
from gradbook.tools.grading.written import cells
from gradbook.tools.grading.written.questions import Question
from gradbook.tools.outputs import require_new

SCRATCH_WORK = """%matplotlib inline
import matplotlib.pyplot as plt

z = np.linspace(-5, 5, 200)
plt.plot(z, 1 / (1 + np.exp(-z)))
plt.show()"""
GUESSES = [
    r"I think that it follows from setting $\nabla J = 0$, but I could not finish.",
    "It depends on the learning rate. I tried a few numbers, and it seemed to hold.",
]


def write_class(folder: Path, out: Path, students: int) -> None:
    """Write submissions named as Canvas names them, and a gradebook to go with them."""
    assignment = read_assignment(folder)
    require_new(out)
    if not (handouts := sorted(folder.glob("student/*.ipynb"))):
        raise ValueError(f"{folder} has no notebook in student/")
    (out / "submissions").mkdir(parents=True)
    handout, rng = handouts[0].read_text("utf-8"), random.Random(0)
    most = assignment.max_score + sum(assignment.written.points.values())
    rows: list[list[object]] = [
        ["Student", "ID", "Section", "Homework (1)"],
        ["    Points Possible", "", "", f"{most:.2f}"],
    ]
    for k in range(1, students + 1):
        text = _attempt(handout, assignment, rng)
        name = f"student{k:04}_{1000 + k}_{90_000 + k}_{handouts[0].name}"
        # One upload is cut short, to show what needs review looks like.
        (out / "submissions" / name).write_text(text[:500] if k == 7 else text, "utf-8")
        rows.append([f"Student {k:04}", 1000 + k, "A", ""])
    with (out / "gradebook.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def _attempt(handout: str, assignment: Assignment, rng: random.Random) -> str:
    notebook, skill = v4.reads(handout), rng.uniform(0.45, 1)
    questions = {question.stub: question for question in assignment.questions}
    for cell in notebook.cells:
        if question := questions.get(cell.source):
            wrong = rng.choice([*question.wrong_answers, question.stub])
            cell.source = question.solution if rng.random() < skill else wrong
    if questions:
        notebook.cells.insert(2, v4.new_code_cell(SCRATCH_WORK, id="scratch"))
    for written in assignment.written.questions:
        _answer(notebook.cells, written, skill, rng)
    return v4.writes(notebook)


def _answer(
    notebook: list[NotebookNode], question: Question, skill: float, rng: random.Random
) -> None:
    """All of the model answer, a part or a guess, and now and then something untidy."""
    blank = cells.answer_cell(question)
    parts = cells.paragraphs(question.answer) or GUESSES[:1]
    weak = rng.choice([parts[: (len(parts) + 1) // 2], [rng.choice(GUESSES)]])
    words = "\n\n".join(parts if rng.random() < skill else weak)
    way = rng.choices(
        ["typed", "picture", "moved", "blank", "deleted"], [14, 3, 1, 1, 1]
    )
    for cell in [cell for cell in notebook if cell.source == blank]:
        cell.source = blank if way == ["blank"] else cells.answer_cell(question, words)
        if way == ["picture"]:
            cell.source = cells.answer_cell(question, "![](attachment:page.png)")
            cell.attachments = {"page.png": {"image/png": _scribbles()}}
        if way in (["moved"], ["deleted"]):
            notebook.remove(cell)
        if way == ["moved"]:
            notebook.insert(1, cell)


@cache
def _scribbles() -> str:
    """A PNG that stands for handwriting."""
    from matplotlib.figure import Figure

    figure, t = Figure((6, 2.5)), np.linspace(0, 150, 3000)
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    for line in range(4):
        loops = np.sin(t) * (1 + np.sin(t / (4 + line)) / 2)
        axes.plot(t + 2 * np.cos(t), loops - 4 * line, color="navy", linewidth=1)
    figure.savefig(file := io.BytesIO(), format="png")
    return base64.b64encode(file.getvalue()).decode()
