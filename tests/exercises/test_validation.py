"""A malformed exercise gets a message that names the fault, and never a traceback."""

import pytest
from typer.testing import CliRunner

from gradbook.exercises import catalogue, sheets
from gradbook.tools.cli import app

HEAD = """import math
from dataclasses import dataclass
import numpy as np
import gradbook as gb
from gradbook.exercises import *

def vector(rng, size):
    return (draw.numbers(rng, size),)

def labelled(rng, size):
    x = draw.numbers(rng, 200)
    return x, (x > 0) ^ (np.arange(200) < 16)

def built(answer, x):
    return answer().f(x)

def needs_more(answer, x):
    return answer(x) + math.pi

@exercise(chapter="c", title="", statement="", inputs=vector)
def early(x):
    return x

@exercise(title="", statement="", inputs=vector, builds_on=[early], chapter="c")
def later(x):
    return early(x)
"""
PLAIN = "def f(x):\n    return 2 * x"
PAIR = "def f(x):\n    return {'a': x, 'b': len(x)}"
CLASS = "class f:\n    def f(self, x):\n        return x"
LEARNS = "def f(x):\n    return x > 0"
TRAINS = {"inputs": "labelled", "seconds": "1", "bounds": "at_least(0.7, 'accuracy')"}


def returning(value):
    return f"def f(x):\n    return {value}"


def in_project(options, before=""):
    start = "project('c', title='', introduction=''"
    return f"{PLAIN}\n{before}\np = {start}, {options})"


FAULTS = [
    ({"title": "3"}, PLAIN, "title must be text"),
    ({"statement": "None"}, PLAIN, "statement must be text"),
    ({"chapter": "''"}, PLAIN, "give it a chapter"),
    ({"hints": "'One hint.'"}, PLAIN, "hints must be a list"),
    ({"kind": "'prove'"}, PLAIN, "kind must be"),
    ({"pionts": "2"}, PLAIN, "unexpected keyword argument 'pionts'"),
    *[({"points": p}, PLAIN, "points must be") for p in ("-1", "'2'", "{}", "[1]")],
    *[({"points": p}, PLAIN, "points must be") for p in ("math.nan", "True")],
    ({"points": "{'a': 1}"}, PLAIN, "it has no outputs"),
    ({"points": "{'a': 1}"}, PAIR, "its outputs are a, b"),
    ({"points": "{'a': 1, 'c': 1}"}, PAIR, "its outputs are a, b"),
    ({"points": "{'a': 1, 'b': 1}"}, returning("x, x, x"), "name each output"),
    ({"permits": "gb.sigmoid"}, PLAIN, "permits must be a list"),
    ({"permits": "[np.ones(2)]"}, PLAIN, "only gb.sigmoid"),
    ({"rtol": "'1e-3'"}, PLAIN, "rtol must be"),
    ({"seconds": "0"}, PLAIN, "seconds must be"),
    ({"repeats": "0"}, PLAIN, "repeats must be"),
    ({"inputs": "None"}, PLAIN, "it needs inputs="),
    ({"inputs": "[(1,)]"}, PLAIN, "inputs must be a function"),
    ({"inputs": "lambda rng: (1,)"}, PLAIN, "inputs must be a function (rng, size)"),
    ({"inputs": "image_task"}, PLAIN, "image_task needs"),
    ({"inputs": "image_task(9000)"}, PLAIN, "image_task needs"),
    ({"inputs": "lambda r, n: r.random(n)"}, PLAIN, "must return a tuple"),
    ({"inputs": "lambda r, n: (1 / (n - 3),)"}, PLAIN, "inputs: ZeroDivisionError"),
    ({"inputs": "lambda r, n: ({n},)"}, PLAIN, "cannot be of type set"),
    ({"inputs": "lambda r, n: (r.random(n) * 1j,)"}, PLAIN, "of type complex128"),
    ({"inputs": "lambda r, n: ({(n, n): 1},)"}, PLAIN, "keys of a dict"),
    ({"inputs": "lambda r, n: (np.sin,)"}, PLAIN, "cannot be of type ufunc"),
    ({"inputs": "lambda r, n: (1,)"}, PLAIN, "must vary more"),
    ({"inputs": "lambda r, n: (Function('lambda'),)"}, PLAIN, "SyntaxError"),
    ({"edges": "[np.ones(2)]"}, PLAIN, "edges must be a list of tuples"),
    ({"edges": "[(1, 2)]"}, PLAIN, "one item for each of: x"),
    ({"edges": "lambda rng: None"}, PLAIN, "its inputs: TypeError"),
    ({"edges": "[(np.zeros(1),)]"}, returning("1 / x"), "finite numbers"),
    ({}, returning("x[9]"), "the reference: IndexError"),
    ({}, returning("None"), "finite numbers"),
    ({}, returning("{1.5, 2}"), "finite numbers"),
    ({}, returning("{}"), "no number or text"),
    ({}, returning("{'a[0]': x}"), "cannot be named"),
    ({}, returning("{'a': x} if len(x) > 2 else x"), "finite numbers"),
    ({}, returning("np.random.random()"), "the same result each time"),
    ({}, returning("math.pi * x"), "unknown name math"),
    ({}, returning("early(x)"), "unknown name early"),
    ({}, returning("exit()"), "SystemExit"),
    ({}, "def f(x):\n    x *= 2\n    return x", "leave its arguments alone"),
    ({}, "def f(x):\n    while True: pass", "it does not stop"),
    ({}, "def f(*x):\n    return x", "no * or **"),
    ({}, "def f(x, k=2):\n    return x", "one item for each of: x, k"),
    ({}, "async def f(x):\n    return x", "cannot be async"),
    ({}, "@np.vectorize\n" + PLAIN, "above a def or a class"),
    ({}, "def check(x):\n    return x", "another name"),
    ({}, "def after_evidence(x):\n    return x", "two exercises are named"),
    ({}, f"{PLAIN}\nraise SystemExit", "does not run"),
    ({}, f"{PLAIN}\nf.add_mistake('m', 3, {{'2': '3'}})", "needs a lesson"),
    ({}, f"{PLAIN}\n@f.mistake\ndef m(x): return x", "give the lesson"),
    ({}, f"{PLAIN}\nf.mistake('Why?')(lambda x: x)", "cannot read the source"),
    ({}, f"{PLAIN}\nf.mistake('Why?')(3)", "a lesson, and code"),
    ({}, f"{PLAIN}\n@f.mistake('?')\ndef m(x): return k", "m: it uses the unknown"),
    ({}, CLASS, "a class needs use="),
    ({"use": "built"}, "class f:\n    k = 1", "at least one method"),
    ({"use": "built"}, CLASS.replace("def f", "def g"), "AttributeError"),
    ({"use": "built"}, CLASS.replace("f:", "f(Base):"), "NameError"),
    ({"use": "built"}, CLASS.replace("f:", "f(gb.Adam):"), "permits only"),
    ({"use": "built"}, f"@dataclass\n{CLASS}", "unknown name dataclass"),
    ({"use": "built", "given": "['g']"}, CLASS, "it has no g"),
    ({"use": "built", "given": "['f']"}, CLASS, "no input shows up a fault"),
    ({"use": "lambda answer, x: answer(x)"}, PLAIN, "written with def"),
    ({"use": "needs_more"}, PLAIN, "its driver uses the unknown name math"),
    ({"builds_on": "['early']"}, PLAIN, "builds_on must be a list of earlier"),
    ({"builds_on": "early"}, PLAIN, "builds_on must be a list"),
    ({"builds_on": "[f]"}, PLAIN, "NameError"),
    ({"builds_on": "[early]"}, "def early(x):\n    return x", "its own name"),
    ({"support": "[math]"}, PLAIN, "modules that have an __all__"),
    ({"support": "[np.linalg]"}, PLAIN, "a file of your own"),
    ({"judge": "built"}, PLAIN, "in a module of gradbook"),
    ({"task": "np.ones(1)"}, PLAIN, "plain JSON"),
    ({"bounds": "3"}, PLAIN, "bounds must be at_least"),
    ({"bounds": "at_most('3')"}, PLAIN, "bounds must be"),
    ({"bounds": "at_most(3)"}, PLAIN, "must give a number"),
    ({"bounds": "at_most(3)"}, PAIR, "on the whole result"),
    ({"bounds": "{'c': at_most(3)}"}, PAIR, "a bound is on c"),
    ({"bounds": "{'b': at_most(3)}"}, PAIR, "b is 4, and must be at most 3"),
    ({"bounds": "{'b': at_most(lambda: 3)}"}, PAIR, "the bound on b: TypeError"),
    (TRAINS | {"bounds": "at_least(0.7, 'recall')"}, LEARNS, "a measure is"),
    (TRAINS | {"bounds": "at_least(70, 'accuracy')"}, LEARNS, "must be at least 70"),
    (TRAINS | {"bounds": "at_least(0.9, 'accuracy')"}, LEARNS, "more than luck"),
    (TRAINS | {"bounds": "at_most(0.99, 'accuracy')"}, LEARNS, "use at_least"),
    (TRAINS | {"bounds": "at_least(0, 'mean squared error')"}, LEARNS, "use at_most"),
    (TRAINS | {"bounds": "at_least(0.5, 'accuracy')"}, LEARNS, "same prediction"),
    (TRAINS | {"bounds": "at_most(0.3, 'mean squared error')"}, LEARNS, "same pred"),
    *[
        ({"statement": rf"'So $\{tex}$.'"}, PLAIN, "statement has a control character")
        for tex in ("frac12", "theta", "alpha", "beta", "rho", "vec x", "nabla L")
    ],
    ({"hints": r"['', '$\times$']"}, PLAIN, "hint 2 has a control character"),
    ({"explanation": r"'$\bar x$'"}, PLAIN, "explanation has a control character"),
    ({}, PLAIN + "\nf.add_mistake('m', '\\beta', {'2': '3'})", "lesson has a control"),
    ({}, in_project("parts=[f]").replace("n=''", r"n='\rho'"), "introduction has a"),
    (TRAINS | {"seconds": "None"}, LEARNS, "needs seconds="),
    (TRAINS | {"inputs": "vector"}, LEARNS, "the held-back targets"),
    (TRAINS | {"inputs": "lambda r, n: (r.random(9), 1)"}, returning("1"), "an array"),
    (TRAINS | {"edges": "[(1, 1)]"}, LEARNS, "no edges"),
    (TRAINS, returning("x[:5] > 0"), "predictions of shape (200,)"),
    ({}, in_project("parts=[]"), "parts must be a list"),
    ({}, in_project("parts=['f']"), "parts must be a list"),
    ({}, in_project("parts=[f, f]"), "listed twice"),
    ({}, in_project("parts=[later, early]"), "must come before"),
    ({"chapter": "'d'"}, in_project("parts=[f]"), "already belongs to d"),
    ({}, in_project("parts=[f], finale=built"), "one argument"),
    ({}, in_project("parts=[f], finale=g", "def g(i): plt"), "unknown name plt"),
    ({}, in_project("parts=[f], finale=g, images=9", "def g(i): f"), "two counts"),
    ({}, in_project("parts=[f], finale=lambda i: 1"), "cannot read the source"),
]


@pytest.mark.parametrize(("options", "code", "message"), FAULTS)
def test_a_fault_is_named(tmp_path, monkeypatch, options, code, message):
    if "while True" in code:
        monkeypatch.setattr(sheets, "VARIANT_SECONDS", 0.3)
    usual = {"chapter": "'c'", "title": "''", "statement": "''", "inputs": "vector"}
    arguments = ", ".join(f"{k}={v}" for k, v in (usual | options).items())
    (file := tmp_path / "mine.py").write_text(
        f"{HEAD}\n@exercise({arguments})\n{code}\n"
    )
    words = ["assign", "c", "--exercises", str(file), "--out", str(tmp_path / "hw")]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "hw").exists()


def test_a_mistake_may_name_its_arguments_as_it_likes(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        f"{HEAD}\n@early.mistake('Why?')\ndef negated(z): return -z\n"
    )
    (mistake,) = sheets.public_sheet(catalogue.private([file])[0])["mistakes"]
    assert all("result" in seen for seen in mistake["seen"])


def test_an_output_may_appear_only_in_the_edges(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        f"""{HEAD}
@exercise(chapter="c", title="", statement="Indented\\n\\tby a tab.", inputs=vector,
          edges=[(np.ones(9),)], points=dict(short=1, long=1))
def f(x):
    return dict(long=x) if len(x) == 9 else dict(short=x)
"""
    )
    sheet = sheets.public_sheet(catalogue.private([file])[-1])
    assert list(sheet["several"]["dict"]) == ["short", "long"]


def test_a_support_module_may_need_only_numpy(tmp_path):
    (tmp_path / "needy.py").write_text("from scipy import special\n__all__ = []")
    (file := tmp_path / "mine.py").write_text(
        "import needy\n"
        + HEAD.replace("inputs=vector)", "inputs=vector, support=[needy])")
    )
    words = ["assign", "c", "--exercises", str(file), "--out", str(tmp_path / "hw")]
    assert "needy imports scipy" in CliRunner().invoke(app, words).output
