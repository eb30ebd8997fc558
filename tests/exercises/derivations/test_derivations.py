"""The book's derivations, as students type them and as instructors write them."""

import json
import re
import warnings
from collections import Counter

import pytest

from chapters import ROOT, run
from gradbook import notebook
from gradbook.exercises import catalogue, check, derivation, text
from gradbook.exercises.self_check import try_answer
from gradbook.exercises.sheets import public_sheet, secret_sheet
from gradbook.tools.grading.setup_cell import setup_cell
from homework import notebook as notebook_of
from homework import write_files
from typed_derivations import DERIVATIONS, TYPED, follow, outcome_of

every_derivation = pytest.mark.parametrize(
    "exercise", DERIVATIONS.values(), ids=lambda e: e.name
)
DELTA = DERIVATIONS["derive_logistic_delta"]
# How many flipped signs leave a solution true, and why.
STILL_TRUE = {
    "derive_velocity_sum": (1, "V_0 is 0"),
    "derive_effective_rate": (1, "the power of μ goes to 0"),
    "derive_logistic_curvature": (1, "y is differentiated away"),
    "derive_adam_bias": (2, "every gradient has the same mean"),
}


def as_student(source, name):
    exec(source, names := {"__name__": "__main__"})
    return names[name]


@pytest.mark.parametrize("attempt", TYPED, ids=lambda a: a.exercise.name)
def test_what_students_type_is_judged_rightly(attempt):
    verdict = follow(attempt.exercise, attempt.text)
    assert outcome_of(verdict) == attempt.outcome, f"{attempt.text}\n{verdict!r}"


@every_derivation
def test_the_solution_passes_and_each_mistake_is_named(exercise):
    for sheet in (public_sheet(exercise), secret_sheet(exercise, 1)):
        sheet = json.loads(json.dumps(sheet))
        assert try_answer(as_student(exercise.source(), exercise.name), sheet)
        stub = as_student(exercise.stub(), exercise.name)
        assert try_answer(stub, sheet).status == "not attempted"
        for mistake in exercise.mistakes:
            wrong = as_student(exercise.source(mistake.function), exercise.name)
            verdict = try_answer(wrong, sheet)
            assert (verdict.status, verdict.mistake) == ("wrong", mistake.name)
            assert mistake.lesson in verdict.message


@every_derivation
def test_it_is_complete_and_has_a_second_route(exercise):
    assert len(exercise.hints) >= 2
    assert len(exercise.mistakes) >= 2
    assert exercise.explanation
    assert [a for a in TYPED if a.exercise is exercise and a.outcome == ["right"]]
    assert all(
        f"${tex}$" in text.task(exercise) for tex in exercise.task["definitions"]
    )


@every_derivation
def test_neither_the_sheet_nor_the_stub_holds_the_answer(exercise):
    answer = exercise.reference().rpartition("=")[2].strip()
    task = public_sheet(exercise)["task"] | {"using": []}
    given = json.dumps(public_sheet(exercise) | {"task": task}) + exercise.stub()
    assert f"= {json.dumps(answer)[1:-1]}" not in given


@every_derivation
def test_no_marks_without_working(exercise):
    question = exercise.task["find"]
    answer = exercise.reference().rpartition("=")[2].strip()
    for bare in [
        f"{question} = {question}",
        f"{answer} = {answer}",
        f"{question} = {answer}",
        f"{question} = {question} + 0 = 1 ({answer}) = {answer}",
        f"1 + 1 = 2 \n {question} = {answer}",
        "\n".join([*exercise.task["definitions"], f"{question} = {answer}"]),
        answer,
        "It is obvious.",
    ]:
        assert not follow(exercise, bare), bare


@every_derivation
def test_every_sign_of_the_solution_matters(exercise):
    solution = re.sub("%.*", "", exercise.reference())
    flips = [
        solution[: sign.start()] + "+-"[sign[0] == "+"] + solution[sign.end() :]
        for sign in re.finditer(r"[+-]", solution)
    ]
    passing = [flipped for flipped in flips if follow(exercise, flipped)]
    assert len(passing) == STILL_TRUE.get(exercise.name, (0,))[0], passing


def test_they_are_spread_over_the_chapters():
    assert len(DERIVATIONS) >= 20
    assert len(Counter(e.chapter for e in DERIVATIONS.values())) >= 12


def test_a_forgotten_r_changes_no_verdict():
    tried = 0
    for exercise, typed, outcome in TYPED:
        if "\\" in typed and not re.search(r"\\[uUxN\n]|\\$", typed):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                damaged = eval(f'"""{typed}"""')
            assert outcome_of(follow(exercise, damaged)) == outcome, typed
            tried += damaged != typed
    assert tried > 40


def test_a_false_step_is_shown_with_numbers_that_differ():
    verdict = follow(DELTA, "\ndJ/dp = (p - y)/(p (1 - p))\n\ndJ/dz = p y")
    assert (verdict.line, verdict.message) == (3, "Line 3 does not follow.")
    value = dict(re.findall(r"(\w+) = (-?[\d.]+)\n", verdict.details))
    before, after = map(float, re.findall(r"comes to (\S+)", verdict.details))
    p, y = float(value["p"]), float(value["y"])
    assert (before, after) == pytest.approx((p - y, p * y), abs=1e-3)
    assert [(row["line"], row["mark"]) for row in verdict.rows] == [
        *[(1, "holds")] * 2,
        (3, "holds"),
        (3, "fails"),
    ]
    assert verdict.rows[2]["tex"] == r"\frac{\partial J}{\partial z}"


def test_what_cannot_be_read_is_pointed_at():
    verdict = follow(DELTA, "dJ/dz = dJ/dp dp/dz\n  = (p - y) \\foo")
    assert (verdict.status, verdict.line) == ("unreadable", 2)
    typed, pointer = verdict.details.split("\n")
    assert typed[pointer.index("^") :] == r"\foo"


@pytest.mark.parametrize(
    "typed",
    [
        "dJ/dz = 2 sigm(z) - y",
        "dJ/dz = p minus y",
        r"dJ/dz = p \text{ minus } y",
        "dJ/dz = 0,5 (2p - 2y)",
        "dJ/dz = p - y\nLoss = -log p",
        "the slope of log p = 1/p",
        "let y = 1 - p",
        r"dJ/dz \approx p - y",
    ],
)
def test_what_is_unclear_is_not_called_wrong(typed):
    assert follow(DELTA, typed).status == "unreadable"


@pytest.mark.parametrize(
    "typed",
    [
        "dJ/dz = dJ/dp dp/dz by the chain rule = y - p",
        "dJ/dz = dJ/dp dp/dz, and dp/dz = p",
        "We have $dJ/dz = dJ/dp dp/dz$. Next, $dp/dz = p$.",
        "p = |z|/z p",
        "J = -log p",
        "J = -log(1 - p)",
        "p = p + 0.00000001",
    ],
)
def test_a_false_step_cannot_hide(typed):
    verdict = follow(DELTA, f"{typed}\ndJ/dz = dJ/dp dp/dz = p - y")
    assert (verdict.status, verdict.line) == ("wrong", 1)


@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        (
            "softmax_jacobian",
            "Case i != j: dp_i/dz_j = -e^z_i e^z_j/(sum_k e^z_k)^2 = -p_i p_j",
            r"covers only the case `i \ne j`",
        ),
        (
            "logistic_delta",
            "dJ/dz = dJ/dp dp/dz, using (uv)' = u'v + uv' we get dJ/dz = p - y",
            "Not checked, as a remark in line 1: using (uv)' = u'v + uv' we get",
        ),
        (
            "logistic_delta",
            "dJ/dz = dJ/dp dp/dz\nand the answer is p - y",
            "Not checked, as a remark in line 2: and the answer is p - y",
        ),
        ("logistic_delta", "dJ/dz = p (negated) = y", "as prose: negated"),
        ("variance_of_mean", "Var(mean x) = s^2/N", "`mean` is not a symbol"),
    ],
)
def test_the_verdict_names_the_cause_and_what_it_passed_over(name, typed, words):
    assert words in repr(follow(DERIVATIONS[f"derive_{name}"], typed))


def test_check_typesets_it_and_student_text_stays_text(monkeypatch):
    shown = []
    monkeypatch.setattr(notebook, "in_notebook", lambda: True)
    monkeypatch.setattr(notebook, "_display", lambda data, _: shown.append(data))

    def derive_logistic_delta():
        return r"dJ/dz = dJ/dp dp/dz = \href{x}{y}  % <img src=x> $$"

    assert not check(derive_logistic_delta)
    formula, box = shown
    assert r"\frac{\partial J}{\partial p}" in formula["text/latex"]
    assert not re.search("href|img", formula["text/latex"])
    assert "&lt;img" in box["text/html"]
    assert "<img" not in box["text/html"]


def own(solution="dy/dx = x + x + 0 y = 2 x", **changes):
    options = {
        "chapter": "prerequisites",
        "title": "A square",
        "statement": "Differentiate.",
        "symbols": {"x": ("real", "a number")},
        "definitions": {"y = x^2": "its square"},
        "find": r"\frac{dy}{dx}",
        "using": ["x"],
    }

    def derive_square():
        return solution

    return derivation(**options | changes)(derive_square)


def test_an_instructor_can_write_one():
    assert follow(own(), "y' = (x x)' = 2x")
    assert not follow(own(), "y' = (x x)' = 3x")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"symbols": {"x": "real"}}, "symbols must be like"),
        ({"symbols": {"x": ("complex", "")}}, "the domain of x must be"),
        ({"symbols": {"x_i": ("real", "")}}, "listed in `indices`"),
        ({"symbols": {"x": ("one-hot", "")}}, "needs a subscript"),
        ({"symbols": {"x^{": ("real", "")}}, "never closed"),
        ({"indices": {"i": "rows"}}, "single letters"),
        ({"indices": ["i"]}, "indices must be like"),
        ({"definitions": {"y = q": ""}}, "`q` has no meaning"),
        ({"definitions": {"x = 2": ""}}, "does not define one new name"),
        ({"definitions": {"y = 1/(x - x)": ""}}, "has no value"),
        ({"definitions": ["y = x"]}, "definitions must be like"),
        ({"definitions": {"y = \frac{x}{2}": ""}}, "rac{x}{2}' for an escape. Put r"),
        ({"definitions": {"y = half": ""}}, "`y = half` cannot be read"),
        ({"using": []}, "add it to `using`"),
        ({"longest": 1}, "raise `longest`"),
        (
            {"indices": {"k": "K"}, "solution": r"y' = \sum_{k=1}^2 x"},
            "pass `sums=True`",
        ),
        ({"find": "dq/dx"}, "`q` has no meaning"),
        ({"find": ""}, "find must be"),
        ({"using": "x"}, "using must be a list"),
        ({"using": ["q"]}, "`q` has no meaning"),
        ({"longest": "3"}, "whole number"),
        ({"hints": "one"}, "hints"),
        ({"solution": None}, "must return its solution"),
        ({"solution": "dy/dx = 3 x"}, "its own solution is refused"),
        ({"mistakes": {"m": ("dy/dx = 2 x", "")}}, "needs a false step"),
        ({"mistakes": {"m": "dy/dx = x"}}, "mistakes must be like"),
        ({"mistakes": {"a": ("y' = x", ""), "b": ("dy/dx = 1 x", "")}}, "mistake b"),
    ],
)
def test_a_malformed_one_gets_a_clear_error(changes, words):
    with pytest.raises(ValueError, match=f"(?s)derive_square.*{re.escape(words)}"):
        public_sheet(own(**changes))


def test_the_manuals_examples_are_true(tmp_path, capsys):
    manual = (ROOT / "docs/derivations.md").read_text("utf-8")
    answer, shown, example = re.findall(r"(?s)```\w+\n(.*?)```", manual)
    check(as_student(answer, DELTA.name))
    assert capsys.readouterr().out == shown
    (tmp_path / "mine.py").write_text(example, "utf-8")
    (exercise,) = catalogue.private([tmp_path / "mine.py"])
    assert follow(exercise, "dA/dz_j = exp(z_j - A) = p_j")


def test_a_class_label_can_be_a_subscript():
    exercise = own(
        r"dJ/dz_i = d/dz_i (\log \sum_k e^{z_k} - z_y) = p_i - \delta_{iy}",
        indices={"i k": "K"},
        symbols={"z_k": ("real", "the scores"), "y": ("K", "the label")},
        definitions={"p = softmax(z)": "the softmax", r"J = -\log p_y": "the loss"},
        find="dJ/dz_i",
        using=["p", "y"],
    )
    start = "dJ/dz_i = -1/p_y dp_y/dz_i = "
    assert follow(exercise, f"{start} p_i - 1 if i = y\n{start} p_i - [y = i]")
    assert follow(exercise, start + "p_i - 1").line == 1


def test_a_class_is_graded_and_its_text_stays_text(command, program, tmp_path):
    program("bwrap")

    def handed_in(tex):
        return notebook_of(f'def {DELTA.name}():\n    return r"""{tex}"""')

    files = {
        "s1.ipynb": handed_in("dJ/dz = dJ/dp * p(1-p) = p - y"),
        "s2.ipynb": handed_in("dJ/dz = y - p  % <script>alert(1)</script>"),
        "s3.ipynb": handed_in("dJ/dz = <script>alert(1)</script>"),
        "s4.ipynb": notebook_of(DELTA.stub()),
        "s5.ipynb": notebook_of(f"def {DELTA.name}():\n    return 3"),
    }
    command("assign", DELTA.name, "--out", tmp_path / "hw")
    handed = write_files(tmp_path / "in", files)
    command("grade", tmp_path / "hw", handed, "--out", tmp_path / "r")
    rows = (tmp_path / "r/grades.csv").read_text().splitlines()[1:]
    marks = [row.split(",")[1:3] for row in rows]
    assert marks == [["graded", "2"], *[["graded", "0"]] * 4]
    pages = "".join(p.read_text("utf-8") for p in (tmp_path / "r").rglob("*.html"))
    assert "Line 1 does not follow" in pages
    assert "Line 1 cannot be read" in pages
    assert "&lt;script&gt;alert" in pages
    assert "<script>alert" not in pages


BUNDLED = """
import json, sys
sys.modules.update(dict.fromkeys(["gradbook", "sympy"]))  # importing them now fails
setup, attempts = json.load(open(sys.argv[1]))
exec(setup, names := {"__name__": "__main__"})
verdicts = []
for name, text in attempts:
    exec(f"def {name}(): return {text!r}", names)
    verdicts.append(names["check"](names[name]))
print(json.dumps([[v.status, v.line, v.mistake] for v in verdicts]))
"""


def test_the_bundled_check_agrees_on_the_oldest_python(other_python, tmp_path):
    attempts = [(a.exercise.name, a.text) for a in TYPED]
    data = tmp_path / "attempts.json"
    data.write_text(json.dumps([setup_cell([*DERIVATIONS.values()]), attempts]))
    result = run(other_python("3.9"), "-c", BUNDLED, data, PYTHONUTF8=1)
    assert result.returncode == 0, result.stdout
    here = [follow(a.exercise, a.text) for a in TYPED]
    there = json.loads(result.stdout.splitlines()[-1])
    assert there == [[v.status, v.line, v.mistake] for v in here]
