import base64
import csv
import json
import re
import subprocess
import sys
import zlib

import nbformat

import homework
from gradbook.exercises import catalogue
from gradbook.exercises.sheets import public_sheet
from gradbook.tools.grading import handout
from gradbook.tools.grading.reasons import without_inputs
from gradbook.tools.grading.reports import feedback_to_send
from gradbook.tools.grading.results import open_graded
from gradbook.tools.grading.setup_cell import setup_cell
from homework import FIRST, NAMES, first, write_files

WITH_HINTS = ["three-switches", "softmax-loss-bends-up", "how-lucky-is-the-winner"]


def unpacked(text):
    return zlib.decompress(
        base64.b64decode(re.search(r'decode\("(.*?)"', text)[1])
    ).decode()


def test_an_exam_gives_nothing_away_and_is_graded_as_usual(command, tmp_path, launch):
    exam = tmp_path / "exam"
    command("assign", *NAMES, "--exam", "--out", exam)
    notebook = nbformat.read(exam / "student/exam.ipynb", 4)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert "check(" not in text and "Hint" not in text
    text += unpacked(text)
    exercises = [catalogue.built_in()[name] for name in NAMES]
    for exercise in exercises:
        sheet = public_sheet(exercise)
        secrets = [json.dumps(sheet[k][0]) for k in ("inputs", "expected")]
        secrets += [mistake.name for mistake in exercise.mistakes]
        usual = unpacked(setup_cell(exercises))
        assert all(secret in usual and secret not in text for secret in secrets)
        assert exercise.statement in text
        assert not any(
            words in text for words in [*exercise.hints, exercise.explanation]
        )
    (stub,) = [cell for cell in notebook.cells if cell.source == exercises[0].stub()]
    stub.source = FIRST
    files = {"a.ipynb": nbformat.writes(notebook)}
    files["b.ipynb"] = (exam / "solution/exam.ipynb").read_text("utf-8")
    command("grade", exam, write_files(tmp_path / "in", files), "--out", tmp_path / "r")
    with (tmp_path / "r/grades.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["status"], row["score"]) for row in csv.DictReader(file)]
    assert rows == [("graded", "1"), ("graded", "3")]


def test_an_exam_lends_its_code_but_has_no_judge_or_finale():
    names = ["project-regression", "standardize_kernel", "derive_sigmoid_slope"]
    exercises = handout.choose([*names, "label_smoothing_loss"], [])
    setup = setup_cell(exercises, exam=True)
    assert "derivations" not in unpacked(setup).partition("\nsheets = ")[2]
    assert "Finale" not in handout.as_notebook("", setup, exercises, False, exam=True)
    use = "\nprint(np.exp(gb.log_softmax(np.zeros(2))), cuda is not None); check(len)"
    block = "import sys; sys.modules['gradbook'] = None\n"
    done = subprocess.run(
        [sys.executable, "-"], input=block + setup + use, capture_output=True, text=True
    )
    assert done.stdout == "[0.5 0.5] True\nAn exam has no self-check.\n", done.stderr


def test_written_questions_lose_their_hints_and_nothing_else(command, tmp_path):
    command("assign", *WITH_HINTS, "--exam", "--out", tmp_path / "exam")
    cells = nbformat.read(tmp_path / "exam/student/exam.ipynb", 4).cells
    text = " ".join(" ".join(cell.source for cell in cells).split())
    assert not re.search("Hint|only the count|a variance|log-sum-exp", text)
    assert "it is off. Could its hidden units" in text
    assert "it is zero. Could gradient descent" in text


def test_an_exams_feedback_says_why_in_words_that_no_answer_wrote(
    command, tmp_path, launch
):
    exam = tmp_path / "exam"
    command("assign", *NAMES, "--exam", "--out", exam)
    told = {
        "pass": "It returned None. Is a `return` missing?",
        "raise KeyError(f'leak{factor}')": "It raised KeyError.",
        "raise type(f'leak{factor}', (Exception,), {})": "It raised an error.",
        "return f'leak{factor}'": (
            "It returned another kind of value than was asked for."
        ),
        "return np.zeros((7, 7, 7))": "The result has the wrong shape.",
    }
    files = {
        f"s{k}.ipynb": homework.notebook(first(body)) for k, body in enumerate(told)
    }
    command("grade", exam, write_files(tmp_path / "in", files), "--out", tmp_path / "r")
    for k, reason in enumerate(told.values()):
        page = feedback_to_send(open_graded(tmp_path / "r"), f"s{k}", False)
        assert f"wrong.</strong> {reason}</p>" in page
        assert not re.search(r"leak\d", page)


def test_a_type_is_named_only_if_it_is_a_common_one():
    said = "It returned a value of type {}, where a dict of w, b was expected."
    plain = "It returned a value of type tuple, where a dict was expected."
    assert without_inputs(said.format("tuple")) == plain
    assert without_inputs(said.format("tuple, where a dict 0.75")) == plain
    assert "0.75" not in without_inputs(said.format("x0.75"))
