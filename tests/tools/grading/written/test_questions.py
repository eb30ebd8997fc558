"""An instructor's file, the book's problems, and what `assign` makes of them."""

import json
import random
import re

import nbformat
import pytest

from gradbook.support import layout
from gradbook.tools.grading.written import problems, questions
from gradbook.tools.grading.written.questions import Item, Paper, Question
from writing import FIRST, OWN, SECOND

PLAIN = "[questions.q]\npoints = 2\ntext = 'Why?'\n"


def test_only_the_instructor_gets_the_model_answers(mixed):
    student, solution = (next(mixed.glob(f"{p}/*")) for p in ("student", "solution"))
    nbformat.validate(nbformat.read(student, 4))
    for secret in ["is below the spacing", "simplest case of separable data"]:
        assert secret in solution.read_text() and secret not in student.read_text()
    assert "Clips $p$" not in student.read_text()
    assert "*Written, 4 points.*" in student.read_text()
    assert questions.read_paper(mixed).points == {FIRST: 3, SECOND: 4}


def test_every_problem_of_the_book_stands_alone():
    found = [q for chapter in problems.by_chapter().values() for q in chapter]
    book = "".join(p.read_text() for p in layout.book_root().glob("book/*.md"))
    assert len(found) == book.count("{exercise}") > 60
    for question in found:
        assert re.fullmatch(questions.NAME, question.name)
        for part in (question.text, question.answer):
            assert len(part) > 50 and part.count("$") % 2 == 0, question.name
            assert not re.search(r"\{[\w:-]+\}`|```\{|:::|\$\$ \(|<!--", part), part
    (cites,) = [q.text for q in found if q.name == "momentum-cannot-do-better"]
    assert "than (1)" in cites and r"\tag{1}" in cites and r"\tag{2}" in cites


def test_a_chapters_problems_need_no_code(command, tmp_path):
    command("assign", "logistic-regression:paper", "--out", tmp_path)
    names = [*questions.read_paper(tmp_path).points]
    assert names == ["bias-only", "unequal-costs", "one-sample-step"]
    cells = json.loads(next(tmp_path.glob("student/*")).read_text())["cells"]
    assert {cell["cell_type"] for cell in cells} == {"markdown"}
    assert "  unequal-costs " in command("problems")


def test_any_text_survives_the_assignments_file(tmp_path):
    rng, pieces = (
        random.Random(0),
        ["'", "'''", '"', "\\frac", "\n", "é", "\t", "#", "\\"],
    )
    (tmp_path / "private").mkdir()
    for _ in range(100):
        a, b, c = ("x".join(["", *rng.choices(pieces, k=4), ""]) for _ in range(3))
        paper = Paper([Question("q", "T", a, b, 1.5, {"r": Item(2, c)})], "id", ["0a"])
        (tmp_path / questions.FILE).write_text(questions.as_toml(paper), "utf-8")
        assert questions.read_paper(tmp_path) == paper


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "q.toml").write_text(OWN.read_text(), "utf-8-sig", newline="\r\n")
    known = {SECOND: Question(SECOND, "T", "Why?", "", 2, {})}
    assert questions.read_own(tmp_path / "q.toml", known) == questions.read_own(
        OWN, known
    )


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (PLAIN.replace("'Why?'", '"$\\frac{1}{2}$"'), "between single quotes"),
        (PLAIN.replace("'Why?'", '"$\\theta$"'), "between single quotes"),
        (PLAIN.replace("'Why?'", '"$\\sigma$"'), "between single quotes"),
        (PLAIN.replace("points", "marks"), "no setting 'marks'"),
        (PLAIN.replace("2", "-2"), "0 or more"),
        (PLAIN.replace("2", "nan"), "as a number"),
        (PLAIN.replace("2", "true"), "as a number"),
        (PLAIN.replace(".q", '."a b"'), "is no name"),
        (PLAIN + "rubric.a = { points = 1, text = 'x' }", "gives only 1"),
        (PLAIN + "rubric = ['x']", "must be a table"),
        (PLAIN.replace(".q", ".other"), "Name the written questions to assign: other"),
        (PLAIN + PLAIN.replace(".q", ".after_evidence"), "rename the written question"),
        ("format = 2\n" + PLAIN, "upgrade gradbook"),
        ("", "no [questions.NAME]"),
    ],
)
def test_a_faulty_file_is_refused_by_its_cause(
    command, tmp_path, monkeypatch, contents, message
):
    book = {"chapter": [Question(SECOND, "T", "Why?", "", 2, {})]}
    monkeypatch.setattr(problems, "by_chapter", lambda: book)
    (tmp_path / "q.toml").write_text(contents)
    options = ["--written", tmp_path / "q.toml", "--out", tmp_path / "hw"]
    assert message in command("assign", SECOND, *options, status=1)
    assert not (tmp_path / "hw").exists()


def test_a_question_cannot_take_the_name_of_a_column(command, tmp_path):
    (tmp_path / "q.toml").write_text(PLAIN.replace(".q", ".score"))
    options = ["--written", tmp_path / "q.toml", "--out", tmp_path / "hw"]
    assert "rename the written" in command("assign", "score", *options, status=1)
