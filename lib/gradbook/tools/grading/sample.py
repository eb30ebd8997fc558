"""A made-up class, for trying the grader before the real submissions come in."""

import csv
import random
from pathlib import Path

from nbformat import v4

from gradbook.tools.grading.assignment import Assignment, read_assignment
from gradbook.tools.outputs import is_in_use

SCRATCH_WORK = """%matplotlib inline
import matplotlib.pyplot as plt

z = np.linspace(-5, 5, 200)
plt.plot(z, 1 / (1 + np.exp(-z)))
plt.show()"""


def write_class(folder: Path, out: Path, students: int) -> None:
    """Write submissions named as Canvas names them, and a gradebook to go with them."""
    assignment = read_assignment(folder)
    if is_in_use(out):
        raise ValueError(f"{out} is in use: name a new folder")
    if not (handouts := sorted(folder.glob("student/*.ipynb"))):
        raise ValueError(f"{folder} has no notebook in student/")
    (out / "submissions").mkdir(parents=True)
    handout, rng = handouts[0].read_text("utf-8"), random.Random(0)
    rows: list[list[object]] = [
        ["Student", "ID", "Section", "Homework (1)"],
        ["    Points Possible", "", "", f"{assignment.max_score:.2f}"],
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
    notebook.cells.insert(2, v4.new_code_cell(SCRATCH_WORK, id="scratch"))
    return v4.writes(notebook)
