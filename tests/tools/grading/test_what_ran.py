"""The mark follows what the student ran. Their notebooks come from a real kernel."""

import os

import pytest

from gradbook.exercises.judging import REVIEW
from homework import FIRST, FULL, first, notebook
from students import ANSWER, CHECK, HELPERS, Cell, Kernel, Student

CLASS_SIZE = int(os.environ.get("GRADBOOK_STUDENTS", 60))


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("laptop")) as kernel:
        yield kernel


@pytest.fixture(scope="module")
def handout(folder):
    return (folder / "student/hw.ipynb").read_text("utf-8")


@pytest.fixture(scope="module")
def students(kernel, handout):
    return [Student(kernel, handout, k).play(k % 20) for k in range(CLASS_SIZE)]


def test_random_students(students, mark_files):
    outcomes = []
    for seed, student in enumerate(students):
        marks = mark_files({"hw.ipynb": student.saved()})
        verdict = marks.verdicts[0]
        story = (
            seed,
            verdict,
            [(c.count, c.source, c.shows_right) for c in student.cells],
        )
        if student.shown_right and student.has_right_parts:
            assert verdict, story
        elif student.shown_right:
            assert verdict or verdict.status == REVIEW, story
        elif not student.has_right_parts:
            assert verdict.status in ("wrong", "not attempted"), story
        if verdict:
            quoted = marks.answers[ANSWER]
            assert all(snippet.right in quoted for snippet in student.snippets()), story
            assert student.answer.wrong not in quoted, story
        outcomes.append((student.shown_right, verdict.status))
    assert outcomes.count((True, "right")) > len(students) / 2
    assert outcomes.count((False, "wrong")) > len(students) / 20
    assert [status for _, status in outcomes].count(REVIEW) < len(students) / 10


def test_saved_passes_earn_nothing_without_the_code(students, mark_files):
    for student in [s for s in students if s.shown_right][:15]:
        snippet = student.rng.choice(student.snippets())
        forged = student.saved(lambda s, x=snippet: x.wrong if s == x.right else s)
        assert mark_files({"hw.ipynb": forged}).verdicts[0].status == REVIEW


HELPED = first("return share(factor * p, 1 - p)")
GOOD, BAD = HELPERS["share"].right, HELPERS["share"].wrong
DRAFT = first("return p")
USES_ONE = first("return factor * p / (one - p + factor * p)")
SUMS = first("return [factor * q / max(1 - q + factor * q, 0) for q in p]")
FILES = {"helpers.py": f"{GOOD}\none = 1\n", "mine.py": f"{GOOD}\n{HELPED}\n"}

# The cells, and the order in which they are run.
STORIES = {
    "helper mended at the bottom": ([BAD, HELPED, CHECK, GOOD, CHECK], "01234"),
    "draft lower down, never run": ([FIRST, CHECK, DRAFT], "01"),
    "draft lower down, run first": ([FIRST, CHECK, DRAFT], "201"),
    "draft lower down, run last": ([FIRST, CHECK, DRAFT], "012"),
    "draft before the check": ([FIRST, DRAFT, CHECK], "102"),
    "helper mended above": ([GOOD, BAD, HELPED, CHECK], "12303"),
    "helper mended below": ([BAD, HELPED, CHECK, GOOD], "01232"),
    "all rerun after the check": ([GOOD, BAD, HELPED, CHECK], "023012"),
    "stopped by an error": (["one = 1\n1 / 0\none = 2", USES_ONE, CHECK], "012"),
    "a later star import": ([SUMS, CHECK, "from numpy import *"], "012"),
    "a star import, never run": (["from numpy import *", SUMS, CHECK], "12"),
    "run": (["%run helpers.py", HELPED, CHECK], "012"),
    "run, with options": (['%run -i "./helpers"', USES_ONE, CHECK], "012"),
    "run, with no sign": (["run helpers.py", HELPED, CHECK], "012"),
    "the answer in a file": (["%run mine.py", CHECK], "01"),
    "the answer imported": (["from mine import after_evidence", CHECK], "01"),
    "a constant imported": (["from helpers import *", USES_ONE, CHECK], "012"),
    "a file written": (
        [f"%%writefile made.py\n{GOOD}", "%run made.py", HELPED, CHECK],
        "0123",
    ),
    "a timed value": (["one = %time 3 - 2", USES_ONE, CHECK], "012"),
    "captured": ([f"%%capture\n%ls\n{GOOD}", HELPED, CHECK], "012"),
    "pasted with prompts": ([">>> one = 1", USES_ONE, CHECK], "012"),
    "set on a module": (
        ["import builtins", "vars(builtins).update(one=1)", USES_ONE, CHECK],
        "0123",
    ),
    "a dataclass": (
        [
            "from dataclasses import dataclass\n@dataclass\nclass C:\n    n: int = 1",
            "one = C().n",
            USES_ONE,
            CHECK,
        ],
        "0123",
    ),
}


def played(kernel, handout, sources, order):
    for name, text in FILES.items():
        (kernel.folder / name).write_text(text)
    student = Student(kernel, handout, 0)
    student.cells = [Cell(source) for source in sources]
    for place in order:
        student.run(student.cells[int(place)])
    kernel.run("vars(__import__('builtins')).pop('one', 0)", silent=True)
    assert student.shown_right
    return student


@pytest.mark.parametrize("story", STORIES)
def test_what_the_check_passed_earns_its_mark(kernel, handout, mark_files, story):
    student = played(kernel, handout, *STORIES[story])
    named = {name: FILES[name] for name in FILES if name[:-3] in str(STORIES[story])}
    marks = mark_files({"hw.ipynb": student.saved()} | named)
    assert marks.verdicts[0], marks.verdicts[0]
    assert marks.status == "graded"
    assert DRAFT not in marks.answers[ANSWER]
    assert BAD not in marks.answers[ANSWER]


@pytest.mark.parametrize("lost", [GOOD, HELPED])
def test_a_pass_whose_code_was_deleted_goes_to_a_person(
    kernel, handout, mark_files, lost
):
    student = played(
        kernel, handout, [GOOD, HELPED, CHECK, "def weighted_binary_loss(): 0"], "012"
    )
    marks = mark_files({"hw.ipynb": student.saved(lambda s: s.replace(lost, ""))})
    assert "a saved check says right" in marks.status
    assert [verdict.status for verdict in marks.verdicts] == [REVIEW, "wrong"]


def test_a_pass_in_a_file_that_was_passed_over_goes_to_a_person(
    kernel, handout, mark_files
):
    earlier = played(kernel, handout, [FIRST, CHECK], "01").saved()
    marks = mark_files({"hw.ipynb": earlier, "hw-2.ipynb": notebook(DRAFT)})
    assert "a saved check in one/hw.ipynb says right" in marks.status


def test_a_right_draft_that_was_replaced_earns_nothing(kernel, handout, mark_files):
    student = Student(kernel, handout, 0)
    student.cells = [Cell(source) for source in (FIRST, DRAFT, CHECK)]
    student.run_all()
    marks = mark_files({"hw.ipynb": student.saved()})
    assert (marks.status, marks.verdicts[0].status) == ("graded", "wrong")
    assert marks.answers[ANSWER] == DRAFT


def test_the_code_is_quoted_as_it_was_written(mark_cells):
    cell = f"# My way.\none=( 1 )   # sic\n\n\n{USES_ONE}\n# Done."
    assert mark_cells("unused = 2", cell, "print(one)").answers[ANSWER] == cell


def test_every_file_is_accounted_for(mark_files):
    files = {
        "hw.ipynb": notebook(DRAFT),
        "hw-2.ipynb": notebook("%run helpers", HELPED),
    }
    files |= {"helpers.py": BAD, "helpers-1.py": GOOD, "a.pdf": "", "util.py": "x = 1"}
    marks = mark_files(files)
    assert marks.verdicts[0]
    assert {name[4:]: fate[:24] for name, fate in marks.files.items()} == {
        "hw.ipynb": "passed over: there is a ",
        "hw-2.ipynb": "marked",
        "helpers.py": "passed over: there is a ",
        "helpers-1.py": "used by the marked file",
        "a.pdf": "passed over: it is a PDF",
        "util.py": "passed over: it is a hel",
    }
    undecided = mark_files({"a.ipynb": FULL, "b.ipynb": notebook(FIRST)})
    assert list(undecided.files.values()) == ["left for review"] * 2


def test_files_that_run_each_other_come_to_an_end(mark_files):
    files = {f"f{k}.py": f"%run f{k + 1}\n" * 9 + "%run f0" for k in range(4)}
    marks = mark_files(files | {"hw.ipynb": notebook("%run f0", FIRST)})
    assert "limit of 5,000 statements" in marks.status
