"""The answers here are model-written. benchmarks/copying.py measures the rates."""

import importlib
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from gradbook.exercises import catalogue
from gradbook.tools.grading import copying
from gradbook.tools.grading.shapes import shapes_of
from homework import FIRST, notebook, write_files

NAME = "ring_all_reduce"
EXERCISE = catalogue.built_in()[NAME]
ODD = """def ring_all_reduce(x):
    ranks, width = x.shape[0], x.shape[1] // x.shape[0]  # </pre><script>1</script>
    state = [[list(r[k * width : (k + 1) * width]) for k in range(ranks)] for r in x]
    log = np.empty((2 * ranks - 2, ranks, width))
    turn = 0
    while turn != len(log):
        for me in range(ranks):
            log[turn][me] = state[me][(me + 2 * ranks - turn) % ranks]
        for me, parcel in enumerate(np.roll(log[turn], 1, axis=0)):
            slot = (me - 1 - turn) % ranks
            state[me][slot] = parcel + np.multiply(state[me][slot], turn + 1 < ranks)
        turn += 1
    return dict(sent=log, held=np.reshape(state, x.shape))"""
OTHERS = {f"other{k}": f"def {NAME}(x):\n    return x[{k}] * 2" for k in range(10)}


@pytest.fixture
def disguised(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module("disguises").disguised


def compare(answers, exercise=EXERCISE, others=()):
    return copying.compare(answers, exercise.stub(), exercise.source(), others)


def names(matches):
    return [match.left.students + match.right.students for match in matches]


def test_shapes_ignore_names_comments_order_and_magics():
    one = "class A:\n def f(self, x):\n  self.a = x * 2\n"
    one += "  b = np.exp(x)\n  return self.a - b"
    two = (
        "%time 1\nimport os\nclass B:\n def g(me, y: int):\n  'Mine.'\n"
        "  d = np.exp(y)  # so\n  me.c = 2 * y\n  return me.c - d"
    )
    assert shapes_of(one).keys() == shapes_of(two).keys() != set()
    for old, new in [("exp", "log"), ("2", "3"), ("self.a - b", "b - self.a")]:
        assert shapes_of(one.replace(old, new)).keys() != shapes_of(one).keys()


@pytest.mark.parametrize("steps", range(5))
def test_disguised_copies_and_pastes_are_found(disguised, steps):
    answers = {"a": ODD, "b": disguised(ODD, steps)}
    answers |= {name: disguised(EXERCISE.source(), steps, ord(name)) for name in "cd"}
    found = compare(OTHERS | answers)
    assert names(found.pairs) == [["a", "b"]]
    assert [name for group in names(found.pastes) for name in group] == ["c", "d"]


def test_what_is_short_usual_or_given_is_no_evidence():
    exercises = catalogue.built_in()
    short = compare(OTHERS | {"a": FIRST, "b": FIRST}, exercises["after_evidence"])
    assert short == (None, None, [])
    assert compare(OTHERS | dict.fromkeys("abcdef", ODD)).pairs == []
    assert compare({"a": ODD, "b": ODD}).pairs is None
    debugging = exercises["product_by_tiles"]
    mended = dict.fromkeys("abcdefghijk", debugging.source())
    assert compare(mended, debugging) == (None, None, [])


def test_an_earlier_part_counts_only_for_itself():
    answers = OTHERS | dict.fromkeys("ab", f"{ODD}\n{FIRST}")
    later = catalogue.built_in()["after_evidence"]
    assert compare(answers, later).pairs and not compare(answers, later, [NAME]).pairs


def test_a_ring_in_a_large_class_gives_one_pair_a_student():
    crowd = {f"s{k}": f"def {NAME}(x):\n    return x + {k}" for k in range(200)}
    found = compare(crowd | dict.fromkeys("abcd", ODD) | {"z": "def f(:"})
    assert names(found.pairs) == [["a", "b"], ["a", "c"], ["a", "d"]]
    assert found.unread == ["z"]


def test_only_the_report_shows_it_and_late_work_is_compared_too(
    command, tmp_path, launch, disguised
):
    hw, out = tmp_path / "hw", tmp_path / "results"
    command("assign", NAME, "--out", hw)
    answers = OTHERS | {"first": ODD, "paster": EXERCISE.source()}
    files = {f"{name}.ipynb": notebook(code) for name, code in answers.items()}
    command("grade", hw, write_files(tmp_path / "in", files), "--out", out)
    feedback = (out / "feedback/first.html").read_bytes()
    late = write_files(tmp_path / "late", {"second.ipynb": notebook(disguised(ODD, 2))})
    command("grade", hw, late, "--out", out)
    (tmp_path / "lms.csv").write_text("Student,ID,HW (1)\nfirst,1,\n")
    command("fill", out, tmp_path / "lms.csv")  # which writes the report again
    report = BeautifulSoup((out / "report.html").read_text("utf-8"), "html.parser")
    pair, paste = report.select(".sides")
    assert [name.text for name in pair("strong")] == ["first", "second"]
    assert [name.text for name in paste("strong")] == ["paster", "The solution"]
    assert pair.pre.text.strip() == ODD and not report("script")
    assert "np.roll" in "".join(line.text for line in pair.pre("mark"))
    assert (out / "feedback/first.html").read_bytes() == feedback
    assert "solution" not in (out / "feedback/paster.html").read_text("utf-8")
    grades = (out / "grades.csv").read_text("utf-8-sig")
    assert all(f"{name},graded,3," in grades for name in ("first", "second", "paster"))
