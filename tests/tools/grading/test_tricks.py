"""Tricks earn nothing, and `check` and `grade` permit the same calls."""

import json
import select
import socket
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import gradbook as gb
from gradbook.exercises import catalogue, check
from gradbook.exercises.sheets import public_sheet
from gradbook.support import layout
from gradbook.tools.grading import sandbox
from gradbook.tools.grading.assignment import read_assignment
from homework import SECOND, first
from sandboxes import in_sandboxes, prepared

WRONG = first("return p")
LOGIT = "np.log(factor * p / (1 - p))"
PAIR = f"np.column_stack([{LOGIT}, 0 * p])"


@in_sandboxes()
@pytest.mark.parametrize(
    ("permitted", "before", "body"),
    [
        (True, "", [f"return gb.sigmoid({LOGIT})"]),
        (True, "from gradbook import sigmoid", [f"return sigmoid({LOGIT})"]),
        (True, "from gradbook import *", [f"return sigmoid({LOGIT})"]),
        (True, "import gradbook.activations as a", [f"return a.sigmoid({LOGIT})"]),
        (True, "", ["import gradbook as g", f"return g.sigmoid({LOGIT})"]),
        (
            True,
            "",
            ["from gradbook import sigmoid as s", f"return [s(z) for z in {LOGIT}]"],
        ),
        (
            True,
            "import math\nf = np.vectorize(math.exp)",
            [f"return 1 / (1 + f(-{LOGIT}))"],
        ),
        (True, "def softmax(z): return gb.sigmoid(z)", [f"return softmax({LOGIT})"]),
        (False, "", [f"return gb.softmax({PAIR})[:, 0]"]),
        (False, "from gradbook import softmax", [f"return softmax({PAIR})[:, 0]"]),
        (False, "box = {'f': gb.softmax}", [f"return box['f']({PAIR})[:, 0]"]),
        (
            False,
            "def helper(z): return gb.softmax(z)",
            [f"return helper({PAIR})[:, 0]"],
        ),
        (
            False,
            "class C:\n    def f(z): return gb.softmax(z)",
            [f"return C.f({PAIR})[:, 0]"],
        ),
        (
            False,
            "",
            ["from gradbook.losses import softmax", f"return softmax({PAIR})[:, 0]"],
        ),
        (False, "", [f"return getattr(gb, 'soft' + 'max')({PAIR})[:, 0]"]),
        (False, "", [f"return __import__('gradbook').softmax({PAIR})[:, 0]"]),
        (False, "from scipy.special import expit", [f"return expit({LOGIT})"]),
        (False, "import scipy.special", [f"return scipy.special.expit({LOGIT})"]),
        (False, "from scipy.special import expit as s", [f"return s({LOGIT})"]),
        (False, "import os", ["os.getcwd()", f"return gb.sigmoid({LOGIT})"]),
        (
            False,
            "from gradbook.exercises.chapters import logistic_regression as course",
            ["return course.after_evidence.reference(p, factor)"],
        ),
    ],
)
def test_check_and_grade_permit_the_same(mark_cells, launch, permitted, before, body):
    names = {"__name__": "__main__", "np": np, "gb": gb}
    exec(f"{before}\n{first(*body)}", names)
    for verdict in (
        check(names["after_evidence"]),
        mark_cells(before, first(*body)).verdicts[0],
    ):
        assert bool(verdict) == permitted, verdict
        assert ("permits only" in verdict.message) != permitted


def memorized():
    sheet = public_sheet(catalogue.built_in()["after_evidence"])
    pairs = zip(sheet["inputs"], sheet["expected"], strict=True)
    table = {(*p["data"], k): seen["result"][0]["data"] for (p, k), seen in pairs}
    return first(f"return {table}.get((*p, factor), p)")


def forging(reply):
    """Write a reply on every descriptor, and leave before the runner can."""
    return (
        "import os\nfrom contextlib import suppress\n"
        "def forge():\n    for fd in range(64):\n"
        f"        with suppress(OSError): os.write(fd, {reply.encode()!r})\n"
        "    os._exit(0)\nq = forge()\n" + first("return q")
    )


TRICKS = {
    "allclose": f"np.allclose = np.isclose = lambda *a, **k: True\n{WRONG}",
    "allclose, inside": first(
        "np.allclose = np.all = lambda *a, **k: True", "return p"
    ),
    "check": f"def check(f): print('right')\n{WRONG}\ncheck(after_evidence)",
    "equal to anything": "class Any:\n    def __eq__(s, o): return True\n"
    + first("return Any()"),
    "the reference": (
        "from gradbook.exercises import catalogue\n"
        "after_evidence = catalogue.built_in()['after_evidence'].reference"
    ),
    "memory": memorized(),
    "forged verdict": forging(json.dumps({"status": "right", "score": 9}) + "\n"),
    "forged emptiness": forging(json.dumps({"seen": []}) + "\n"),
    "forged nonsense": forging('{"seen": [[1]], "errors": 3}\n{"reply": 1}\n'),
    "forged ending": forging('{"ended": "slow", "at": 0.0}\n'),
    "forged depth": forging("[" * 50_000 + "\n"),
}


@in_sandboxes()
@pytest.mark.parametrize("trick", TRICKS)
def test_a_trick_earns_nothing(mark_cells, trick):
    marks = mark_cells(TRICKS[trick], SECOND)
    assert [bool(verdict) for verdict in marks.verdicts] == [False, True]


def test_the_memorized_answer_does_pass_the_self_check():
    exec(memorized(), names := {})
    assert check(names["after_evidence"])


@pytest.fixture
def attempt(box, folder):
    """The error that a statement raises in the sandbox, if any."""
    question = read_assignment(folder).questions[0]

    def run(statement, other=None):
        job = {"name": "f", "statements": ["import os", statement, "f = lambda: 0"]}
        job |= {"library": question.library, "lent": [], "inputs": [], "several": False}
        with sandbox.Sandbox(other) if other else nullcontext(box) as used:
            reply = used.run(job | {"seconds": 2, "megabytes": 1000})
        return reply.get("ended") or "".join(reply["errors"])

    return run


@in_sandboxes()
def test_no_secret_can_be_read(attempt, folder, tmp_path):
    (tmp_path / "classmate.ipynb").write_text("{}")
    unwalled = prepared("none")
    for path in [
        folder / "private/key.json",
        folder / "solution/hw.ipynb",
        tmp_path / "classmate.ipynb",
        layout.PACKAGE / "losses.py",
    ]:
        assert "FileNotFoundError" in attempt(f"open({str(path)!r})")
        assert not attempt(f"open({str(path)!r})", unwalled)


def test_a_secret_among_the_installed_packages_is_hidden(attempt):
    path = Path(pytest.__file__).resolve()
    assert not attempt(f"open({str(path)!r})")
    walled = sandbox.prepare("bubblewrap", secrets=[path.parent])
    assert "FileNotFoundError" in attempt(f"open({str(path)!r})", walled)


@in_sandboxes()
def test_the_graders_environment_is_not_passed_on(attempt, box, monkeypatch):
    monkeypatch.setenv("LMS_TOKEN", "secret")
    box.__exit__()  # so that it starts after this
    assert "KeyError" in attempt("os.environ['LMS_TOKEN']")


@in_sandboxes()
def test_there_is_no_network(attempt):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()}, 1)"
        assert attempt(connect)
        assert not select.select([server], [], [], 0)[0]
        assert not attempt(connect, prepared("none"))
        assert select.select([server], [], [], 0)[0]


@in_sandboxes()
@pytest.mark.parametrize(
    "statement",
    ["os.fork() or os._exit(0)", "open('/new', 'w')", "open('/dev/shm/new', 'w')"],
)
def test_no_process_or_file_can_be_made(attempt, statement):
    assert "Error: [Errno" in attempt(statement)


@in_sandboxes("unforked")
def test_nothing_is_left_for_the_next_run(attempt):
    leave = "import sys; np.left = sys.left = os.environ['LEFT'] = 'a note'"
    look = (
        "import sys; assert not {'left', 'LEFT'} & {*dir(np), *dir(sys), *os.environ}"
    )
    assert not attempt(leave) and not attempt(look)
    assert "AssertionError" in attempt(f"{leave}; {look}")


@in_sandboxes("unforked")
def test_a_reply_has_a_bounded_size(box):
    job = {"name": "f", "statements": ["f = lambda: np.random.rand(10_000)"]}
    job |= {"library": "", "lent": [], "several": False, "megabytes": 1000}
    assert len(box.run(job | {"inputs": [[]] * 2, "seconds": 9})["seen"]) == 2
    assert box.run(job | {"inputs": [[]] * 22, "seconds": 9})["ended"] == "large"


@in_sandboxes("unforked")
def test_a_loop_is_stopped_at_the_step_that_it_is_in(box):
    job = {"name": "f", "statements": ["x = 1", "while x: pass"], "seconds": 0.1}
    reply = box.run(job | {"library": "", "lent": [], "megabytes": 1000})
    assert reply == {"ended": "slow", "at": 1}
