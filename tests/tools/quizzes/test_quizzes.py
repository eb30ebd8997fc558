"""Quizzes, judged from the printed pages."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

import gradbook as gb
from gradbook.exercises import catalogue, draw
from gradbook.tools.quizzes import looks, pages, papers
from gradbook.tools.quizzes.cases import RoundNumbers
from gradbook.tools.quizzes.pencil import Pencil, TooLong

OWN = Path(__file__).parents[3] / "docs/my_exercises.py"
NAMES = ["after_evidence", "huber_output_errors", "weighted_binary_loss"]
CANVAS = """Student,ID,SIS Login ID,Section
    Points Possible,,,
"Zoë <b>Student</b>, A",101,a,S
"Student, B",102,b,S
"""


# Written from the statements, one number at a time.
def after_evidence(p, factor):
    return [factor * x / (factor * x + 1 - x) for x in p]


def huber_output_errors(Z, Y, c):
    return [[max(-c, min(c, r)) for r in row] for row in Z - Y]


def weighted_binary_loss(z, y, weight):
    chances = [1 / (1 + math.exp(-score)) for score in z]
    pairs = zip(chances, y, strict=True)
    return sum(
        -weight * math.log(p) if t else -math.log(1 - p) for p, t in pairs
    ) / len(z)


def brier_score(z, y):
    return sum(
        (1 / (1 + math.exp(-s)) - t) ** 2 for s, t in zip(z, y, strict=True)
    ) / len(z)


def page(folder, name):
    return BeautifulSoup((folder / name).read_text("utf-8"), "html.parser")


def inputs_in(block):
    lines = re.findall(r"^(?!result)(\w+) = (.*(?:\n .*)*)", block.text, re.MULTILINE)
    return {name: np.array(eval(text), float) for name, text in lines}


def defined(code, name):
    exec(code, names := {"np": np, "gb": gb})
    return names[name]


def worked(section):
    """The letters that are right, found from this question's print alone."""
    code = section.select_one(".code").text
    name = re.match(r"def (\w+)", code)[1]
    right, choices = globals()[name], section.select(".choices > div")
    if section.select(".inputs"):
        buggy, cases = defined(code, name), [inputs_in(c.pre) for c in choices]
        gaps = [np.abs(buggy(**case) - np.array(right(**case))).max() for case in cases]
        assert all(gap < 1e-9 or gap > 0.01 for gap in gaps)
        return [
            c.strong.text for c, gap in zip(choices, gaps, strict=True) if gap > 1e-9
        ]
    result = np.array(right(**inputs_in(section.select("pre")[1])))
    value = eval(section.select_one("strong code").text, {"result": result})
    gaps = [abs(float(c.span.text.replace("−", "-")) - value) for c in choices]
    assert all(gap < 0.00051 or gap > 0.014 for gap in gaps)
    assert len({len(c.span.text.partition(".")[2]) for c in choices}) == 1
    return [c.strong.text for c, gap in zip(choices, gaps, strict=True) if gap < 0.001]


def check_the_key(folder):
    rows = page(folder, "key.html").select("td.letters")
    articles = page(folder, "papers.html").select("article")
    for article, row in zip(articles, rows, strict=True):
        found = [worked(section) for section in article.select("section")]
        assert found == [[letter] for letter in row.text.split()]
    return [letter for row in rows for letter in row.text.split()]


@pytest.fixture(scope="module")
def quiz(command, tmp_path_factory):
    out = tmp_path_factory.mktemp("quiz") / "one"
    command("quiz", *NAMES, "--students", 100, "--seed", 7, "--out", out)
    return out


def test_exactly_the_keys_choice_is_right_and_its_letter_is_any(quiz):
    letters = Counter(check_the_key(quiz))
    assert sorted(letters) == list("ABCD") and min(letters.values()) > 300 / 4 - 25
    sheets = page(quiz, "papers.html")
    assert len(sheets.select(".inputs")) == 100  # one bug and two values each
    printed = [sorted(pre.text for pre in a.select("pre")) for a in sheets("article")]
    assert len(set(map(tuple, printed))) == 100


def test_each_wrong_choice_is_what_the_mistake_in_the_key_gives(quiz):
    sections = page(quiz, "papers.html").select("section")[:90]
    entries, count = page(quiz, "key.html").select("ol > li"), 0
    for section, entry in zip(sections, entries, strict=False):
        exercise = catalogue.built_in()[entry.code.text]
        mistakes = {m.name: m for m in exercise.mistakes}
        choices = {c.strong.text: c for c in section.select(".choices > div")}
        for line in entry.select("li"):
            shown = float(choices[line.text[0]].span.text.replace("−", "-"))
            assert line("code")
            for mistake in (mistakes[code.text] for code in line("code")):
                result = mistake.function(*inputs_in(section("pre")[1]).values())
                value = eval(section.select_one("strong code").text, {"result": result})
                assert abs(value - shown) < 0.00051 and mistake.lesson in line.text
            count += 1
    assert count == 60 * 3


def test_the_papers_give_nothing_away(quiz):
    text = (quiz / "papers.html").read_text("utf-8")
    for exercise in map(catalogue.built_in().get, NAMES):
        assert not any(m.name in text or m.lesson in text for m in exercise.mistakes)
    assert "seed" not in text and "*" in (quiz / ".gitignore").read_text()


def test_a_seed_repeats_and_a_new_student_changes_nobody(command, tmp_path):
    def articles(name, roster, *seed):
        (tmp_path / "roster.csv").write_text(roster, "utf-8")
        options = ["--roster", tmp_path / "roster.csv", "--out", tmp_path / name]
        said = command("quiz", *NAMES, *options, *seed)
        found = page(tmp_path / name, "papers.html").select("article")
        return said, {a.strong.text: str(a("section")) for a in found}

    said, first = articles("first", CANVAS)
    assert list(first) == ["Zoë <b>Student</b>, A", "Student, B"]
    more = CANVAS.replace(",,,\n", ',,,\n"Student, C",99,c,S\n')
    _, second = articles("second", more, "--seed", re.search(r"seed, (\d+)", said)[1])
    assert len(second) == 3 and first.items() < second.items()
    assert not first.items() & articles("third", CANVAS)[1].items()


def test_a_moodle_worksheet_is_a_roster(command, tmp_path):
    rows = "Identifier;Full name;Grade\r\nParticipant 7;Student A;\r\n;;\r\n"
    (tmp_path / "r.csv").write_text(rows, "utf-8-sig")
    command("quiz", NAMES[0], "--roster", tmp_path / "r.csv", "--out", tmp_path / "q")
    assert [td.text for td in page(tmp_path / "q", "key.html")("td")][:2] == [
        "7",
        "Student A",
    ]


def test_an_instructors_exercise_gives_questions(command, tmp_path):
    options = ["--exercises", OWN, "--students", 30, "--out", tmp_path / "q"]
    said = command("quiz", "brier_score", "Coasting", *options)
    assert re.search(r"Coasting +no question: it is run by a driver", said)
    assert len(check_the_key(tmp_path / "q")) == 30


def test_a_mistake_that_never_stops_is_named(command, tmp_path, monkeypatch):
    monkeypatch.setattr("gradbook.exercises.sheets.VARIANT_SECONDS", 0.2)
    loop = 'brier_score.add_mistake("loops", "No.", {"return": "while 1: 0\\nreturn"})'
    (file := tmp_path / "own.py").write_text(OWN.read_text("utf-8") + loop, "utf-8")
    said = command("quiz", "brier_score", "--exercises", file, "--list", status=1)
    assert "brier_score, mistake loops: it does not stop" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([NAMES[0]], "either --students"),
        ([NAMES[0], "--students", 2, "--questions", 2], "1 of these give one"),
        (["derive_sigmoid_slope", "--students", 2], "no question: it is a derivation"),
        ([NAMES[0], "--roster", "latin.csv"], "save it as CSV UTF-8"),
        ([NAMES[0], "--roster", "empty.csv"], "has 0 students"),
    ],
)
def test_bad_requests_write_nothing(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("latin.csv").write_text(CANVAS, "latin-1")
    Path("empty.csv").write_text("Student,ID\n")
    assert message in command("quiz", *arguments, "--out", "q", status=1)
    assert not Path("q").exists()


def test_a_key_is_never_overwritten(command, quiz):
    before = (quiz / "key.html").read_bytes()
    said = command("quiz", *NAMES, "--students", 2, "--out", quiz, status=1)
    assert "is in use" in said and (quiz / "key.html").read_bytes() == before


def test_every_paper_starts_on_a_new_sheet(command, program, tmp_path):
    program("chromium")
    command("quiz", NAMES[0], "--students", 3, "--pdf", "--out", tmp_path / "q")
    texts = [
        sheet.extract_text() for sheet in PdfReader(tmp_path / "q/papers.pdf").pages
    ]
    starts = [re.findall(r"\(paper (\d)\)", text) for text in texts]
    assert starts == [["1"], [], ["2"], [], ["3"]]


def test_every_statement_is_typeset():
    for exercise in catalogue.built_in().values():
        if not exercise.judge:
            assert not re.search(r"[\\$]", pages._statement(exercise)), exercise.name


def test_the_right_value_takes_each_rank_alike():
    (pool,) = papers.kinds_of(catalogue.built_in()["after_evidence"]).values()
    ranks = [sorted(q.values).index(q.values[0]) for q in pool.questions]
    assert np.bincount(ranks).max() / len(ranks) > 1 / 3  # so the weights have work
    assert np.bincount(ranks, pool.chances) == pytest.approx([0.25] * 4, abs=0.06)


def test_no_weights_hide_a_right_choice_that_is_always_the_least():
    assert looks.balance(np.tile([1.0, 2, 3, 4], (50, 1, 1)))[1] == pytest.approx(1)


def test_round_numbers_keep_to_the_range_and_to_the_exercises_rules():
    rng = RoundNumbers(np.random.PCG64(0))
    assert set(abs(draw.numbers(rng, 200))) == {0.5, 1, 1.5, 2}
    assert set(rng.uniform(0.05, 0.3, 200)) == {0.1, 0.2, 0.3}
    assert 0 < rng.random(200).min() < rng.random(200).max() < 1
    assert draw.distribution(rng, 9, 3).sum(axis=1) == pytest.approx(1)


def test_the_pencil_counts_steps_and_keeps_four_digits():
    pencil = Pencil("def f(W, x):\n return np.sum(W @ x) / 3", {"np": np}, 20)
    # Six products and four sums; two entries to add; one long division.
    assert pencil.work("f", np.full((2, 3), 2.0), np.array([1.0, 2, 2])) == 6.667
    assert pencil.steps == 10 + 2 + 2
    with pytest.raises(TooLong):
        pencil.work("f", np.ones((3, 4)), np.ones(4))
