"""Each kind of exercise, from the notebook's `check` to the marks."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import gradbook as gb
from chapters import ROOT, replace_once, run
from gradbook.exercises import at_most, catalogue, exercise, image_task, text
from gradbook.exercises.judging import PARTLY, REVIEW, UNDECIDED
from gradbook.exercises.self_check import try_answer, try_part
from gradbook.exercises.sheets import public_sheet, secret_sheet
from gradbook.exercises.values import decode
from gradbook.tools.grading import gradescope, sandbox, trial
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.marking import mark
from gradbook.tools.grading.setup_cell import program
from gradbook.tools.grading.submissions import Submission
from gradbook.tools.grading.unpacking import Unpacker
from homework import notebook, write_files

FILE = Path(__file__).with_name("kinds.py")
KINDS = catalogue.by_name(catalogue.private([FILE]))
RIGHT = {name: part.source() for name, part in KINDS.items()}
CHECK = """
import json, sys
sys.modules.update(dict.fromkeys(["gradbook", "meter"]))  # importing them now fails
sys.path.insert(0, "")
cells, names = json.load(open("hw.ipynb"))["cells"], {"__name__": "__main__"}
for cell in cells:
    try:
        exec(cell["source"], names)
    except SyntaxError:
        pass
found = {n: vars(names["check"](names[n])) for n in sys.argv[1:]}
print(json.dumps(found))
"""


def changed(name, old, new):
    assert old in RIGHT[name]
    return RIGHT[name].replace(old, new)


@pytest.fixture(scope="module")
def kinds(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("kinds") / "hw"
    command("assign", "kinds", "--exercises", FILE, "--out", folder, "--seed", 1)
    settings = folder / "private/settings.toml"
    settings.write_text(settings.read_text().replace("seconds = 3", "seconds = 1"))
    return folder


@pytest.fixture
def hand_in(kinds, launch, tmp_path_factory):
    """What the notebook's `check` says of an answer, and what the grader says."""
    cells = json.loads((kinds / "student/hw.ipynb").read_bytes())["cells"]

    def both(name, *code, files=None, python=sys.executable):
        files = {"hw.ipynb": notebook("".join(cells[1]["source"]), *code)} | (
            files or {}
        )
        work = write_files(tmp_path_factory.mktemp("work"), files)
        shown = run(python, "-Bc", CHECK, name, cwd=work, PYTHONUTF8=1)
        assert shown.returncode == 0, shown.stdout
        found = Unpacker(tmp_path_factory.mktemp("scratch")).everything(work)
        marks = mark(Submission("", found), read_assignment(kinds), launch)
        (marked,) = [verdict for verdict in marks.verdicts if verdict.name == name]
        return type(marked)(**json.loads(shown.stdout.splitlines()[-1])[name]), marked

    return both


def squares(result):
    return f"def squares(w):\n    return {result}"


def frugal(term):
    return f"def frugal(m):\n    return sum({term} for k in range(m.size))"


UNFINISHED = changed(
    "Affine", "return [G @ self.x, self._fourth_secret(G)]", "raise NotImplementedError"
)
SAME = {
    "a dict in any order": (
        "squares",
        squares("dict(gradient=w + w, loss=w @ w)"),
        1,
        "",
    ),
    "a wrong gradient": (
        "squares",
        squares("dict(loss=w @ w, gradient=-2 * w)"),
        1 / 3,
        "`gradient`",
    ),
    "a named mistake": (
        "squares",
        squares("dict(loss=w @ w, gradient=w)"),
        1 / 3,
        "Mind the 2",
    ),
    "no gradient yet": (
        "squares",
        squares("dict(loss=w @ w, gradient=None)"),
        1 / 3,
        "a `gradient` that is None",
    ),
    "a missing key": (
        "squares",
        squares("dict(gradient=2 * w)"),
        2 / 3,
        "lacks `loss`",
    ),
    "a wrong shape": (
        "squares",
        squares("dict(loss=[w @ w], gradient=2 * w)"),
        2 / 3,
        "`loss` should have shape ()",
    ),
    "no dict": ("squares", squares("w @ w, 2 * w"), 0, "a dict of loss, gradient"),
    "an edge": (
        "squares",
        squares("dict(loss=w @ w, gradient=2 * w * w / w)"),
        1 / 3,
        "NaN",
    ),
    "a class": ("Affine", RIGHT["Affine"], 1, ""),
    "half a class": ("Affine", UNFINISHED, 1 / 2, "for `forward`"),
    "a class's mistake": (
        "Affine",
        changed("Affine", " + self.line.offset", ""),
        1 / 2,
        "Add the offset",
    ),
    "within a budget": ("frugal", frugal("m.read(k) * m.read(k)"), 1, ""),
    "over a budget": (
        "frugal",
        frugal("m.read(k) ** 3 / m.read(k) + 0 * m.read(k)"),
        1 / 2,
        "`reads` is 3, and must be at most 2",
    ),
    "a support module's name": ("frugal", RIGHT["frugal"], 1, ""),
    "it learns": (
        "learn_side",
        RIGHT["learn_side"],
        1,
        "accuracy on held-back data is 0.9",
    ),
    "it guesses": (
        "learn_side",
        changed("learn_side", "X_new[:, 0]", "X_new[:, 1]"),
        0,
        "must be at least 0.8",
    ),
    "a column of labels": (
        "learn_side",
        changed("learn_side", "X_new[:, 0]", "X_new[:, :1]"),
        0,
        "shape (100,)",
    ),
}


@pytest.mark.parametrize("case", SAME)
def test_check_and_mark_give_the_same_points(hand_in, case):
    name, code, credit, words = SAME[case]
    checked, marked = hand_in(name, code)
    assert checked.credit == marked.credit == credit
    assert checked.status == marked.status
    assert words in checked.message
    assert words in marked.message


def test_a_class_stub_has_the_public_methods_and_what_is_given():
    assert KINDS["Affine"].stub().splitlines() == [
        "class Affine:",
        '    """slope * x + offset."""',
        "",
        "    def __init__(self, line):",
        "        self.line = line",
        "",
        "    def forward(self, x, keep=True):",
        '        """Remember x."""',
        "        raise NotImplementedError",
        "",
        "    def backward(self, G):",
        "        raise NotImplementedError",
    ]


def test_a_leftover_stub_does_not_replace_a_class(kinds, launch, tmp_path):
    cells = [RIGHT["Affine"], KINDS["Affine"].stub()]
    work = write_files(tmp_path / "work", {"hw.ipynb": notebook(*cells)})
    files = Unpacker(tmp_path).everything(work)
    marks = mark(Submission("", files), read_assignment(kinds), launch)
    assert [verdict.name for verdict in marks.verdicts if verdict] == ["Affine"]


BROKEN = {
    "wrong": squares("dict(loss=0, gradient=w)"),
    "blank": KINDS["squares"].stub(),
    "missing": "",
    "not Python": "def squares(w:",
    "endless": "def squares(w):\n    while True: pass",
    "forbidden": "import os\n" + squares("os.getcwd()"),
}


@pytest.mark.parametrize("how", BROKEN)
def test_a_broken_early_part_does_not_cost_a_later_one(hand_in, how):
    later = RIGHT["descend"], RIGHT["descend_twice"]
    checked, marked = hand_in("descend_twice", BROKEN[how], *later)
    assert checked.status == UNDECIDED
    assert ("not written yet" in checked.message) == (how == "blank")
    assert "builds on `squares`" in checked.message
    assert "will not cost" in checked.message
    assert marked
    assert "in place of yours" in marked.message


def test_a_later_parts_own_fault_is_its_own(hand_in):
    wrong = changed("descend", "w - ", "w + ")
    for verdict in hand_in("descend", RIGHT["squares"], wrong):
        assert verdict.status == "wrong"
    for verdict in hand_in("descend", BROKEN["wrong"], "descend = lambda w, o: w"):
        assert verdict.status == "wrong"
    assert hand_in("descend", BROKEN["wrong"], wrong)[1].status == "wrong"


def test_a_blank_part_is_not_attempted_whatever_it_builds_on(hand_in):
    for earlier in (BROKEN["blank"], BROKEN["wrong"]):
        for verdict in hand_in("descend", earlier, KINDS["descend"].stub()):
            assert (verdict.status, verdict.details) == ("not attempted", "")


def test_a_blank_function_with_a_driver_shows_no_failing_input(hand_in):
    assert hand_in("frugal", KINDS["frugal"].stub())[0].details == ""
    assert "in forward" in hand_in("Affine", KINDS["Affine"].stub())[0].details


def with_an_extra(gradient):
    return f"def squares(w, k=1):\n    return dict(loss=w @ w, gradient={gradient})"


def test_relying_on_an_extra_of_a_faulty_part_is_reviewed(hand_in):
    later = changed("descend", "squares(w)", "squares(w, k=1)")
    checked, marked = hand_in("descend", with_an_extra("w"), later)
    assert "so long as it relies only on what their statements say" in checked.message
    assert marked.status == REVIEW
    assert "the student's faulty squares" in marked.message
    assert "keyword" in marked.details and "keyword" not in marked.message


def test_a_later_parts_own_fault_is_not_reviewed(hand_in):
    later = changed("descend", "squares(w)", "squares(w, k=1)")
    marked = hand_in("descend", with_an_extra("2 * w"), later.replace("w - ", "w + "))[
        1
    ]
    assert marked.status == "wrong" and "keyword" not in marked.message
    assert hand_in("descend", BROKEN["blank"], later)[1].status == "wrong"
    raises = changed("descend", '"gradient"', '"slope"')
    assert hand_in("descend", BROKEN["wrong"], raises)[1].status == "wrong"


def test_every_faulty_earlier_part_is_named_and_none_is_blamed_alone():
    def sheet_for(name):  # as if the two were unrelated
        sheet = public_sheet(KINDS[name])
        return (
            sheet | {"builds_on": ["Affine", "squares"]} if name == "descend" else sheet
        )

    code = f"{UNFINISHED}\n" + changed("descend", "return", "Affine\n    return")
    exec(code, names := {"__name__": "__main__", "np": np})
    verdict = try_part(names["descend"], "descend", sheet_for, names)
    assert "builds on `Affine` and `squares`" in verdict.message
    assert verdict.details.startswith("With your earlier parts as they are: It raised")


@pytest.mark.parametrize("earlier", [RIGHT["squares"], BROKEN["wrong"]])
def test_a_refusal_names_the_call_and_all_that_is_permitted(hand_in, earlier):
    plot = "import matplotlib.pyplot as plt\n    plt.plot(w)\n    return"
    for verdict in hand_in("descend", earlier, changed("descend", "return", plot)):
        assert (verdict.status, verdict.details) == ("wrong", "")
        assert verdict.message == (
            "It uses matplotlib.pyplot, matplotlib.pyplot.plot. "
            "This exercise permits only: NumPy, plain Python, your squares."
        )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("    def __init__", "    xs = []\n    def __init__", "`Affine.xs`"),
        ("line):", "line, xs=[]):\n        self.xs = xs", "the default of `xs`"),
    ],
)
def test_state_that_objects_share_is_named(hand_in, old, new, words):
    code = changed("Affine", old, new)
    code = code.replace("self.x = x", "self.xs.append(x); self.x = self.xs[0]")
    for verdict in hand_in("Affine", code):
        assert f"It changes {words}" in verdict.message


def test_a_wrong_value_and_a_wrong_shape_are_told_apart(hand_in):
    code = squares("dict(loss=w @ w, gradient=-w[:2])")
    message = hand_in("squares", code)[0].message
    assert "On the input below, `gradient` has the right shape" in message
    assert "On others it has the wrong shape" in message


DEEP = "def two(n):\n    return two(n - 1) if n else 2\nk = two(1500)"
SETTINGS = [
    ("import sys\nsys.setrecursionlimit(20000)", DEEP),
    ("from sys import *\nif getrecursionlimit() < 9000: setrecursionlimit(9000)", DEEP),
    ("import deeper", DEEP),
    ("np.random.seed(7)", "k = np.random.randint(100) - 45"),
    ("import random\nrandom.seed(7)", "k = random.randrange(100) - 39"),
    ("np.seterr(divide='raise')", "try: k = np.ones(1) / 0\nexcept Exception: k = 2"),
    ("np.set_printoptions(precision=0)", "k = float(str(np.array([2.2]))[1:-1])"),
]


@pytest.mark.parametrize(("setting", "code"), SETTINGS)
def test_a_setting_in_an_earlier_cell_holds_for_the_grader(hand_in, setting, code):
    files = {"deeper.py": "import sys\nsys.setrecursionlimit(9000)"}
    answer = squares("dict(loss=w @ w, gradient=k * w)")
    assert all(hand_in("squares", setting, code, answer, files=files))


def test_a_broken_base_class_does_not_cost_the_derived_one(hand_in):
    checked, marked = hand_in("Negated", UNFINISHED, RIGHT["Negated"])
    assert "builds on `Affine`" in checked.message
    assert marked


def test_where_references_are_public_the_check_uses_them():
    code = f"{BROKEN['wrong']}\n{RIGHT['descend']}"
    exec(code, names := {"__name__": "__main__", "np": np})
    before = dict(names)
    verdict = try_part(
        names["descend"], "descend", lambda n: public_sheet(KINDS[n]), names, RIGHT.get
    )
    assert verdict
    assert "with the right `squares`" in verdict.message
    assert names == before


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("import helpers", "helpers.twice"),
        ("from helpers import twice", "twice"),
        ("from helpers import *", "twice"),
        ("def late(w):\n    import helpers as h\n    return h.twice(w)", "late"),
    ],
)
@pytest.mark.parametrize("permitted", [True, False])
def test_a_module_beside_the_notebook_has_the_same_rules(
    hand_in, line, call, permitted
):
    body = "np.add(w, w)" if permitted else "os.getcwd() and 2 * w"
    files = {"helpers.py": f"import os, numpy as np\ndef twice(w): return {body}"}
    answer = squares(f"dict(loss=w @ w, gradient={call}(w))")
    for verdict in hand_in("squares", line, answer, files=files):
        assert bool(verdict) == permitted
        assert ("It uses os.getcwd" in verdict.message) != permitted


def test_parts_in_a_module_are_replaced_there_too(hand_in):
    files = {"mine.py": f"{BROKEN['wrong']}\n{RIGHT['descend']}"}
    checked, marked = hand_in("descend", "from mine import descend", files=files)
    assert "builds on `squares`" in checked.message
    assert marked


def test_the_kinds_run_on_the_oldest_python(hand_in, other_python):
    for name in ("Negated", "frugal", "learn_side"):
        assert hand_in(name, *RIGHT.values(), python=other_python("3.9"))[0]


# Reads all of its own memory. The word is in halves, or it would find its own source.
DIG = """
import re
def finds(first, second):
    with open("/proc/self/maps") as maps:
        spans = [line.split()[0].split("-") for line in maps if " rw" in line]
    import ctypes
    pattern = re.compile(first.encode() + b"(?=" + second.encode() + b")")
    for start, end in ((int(a, 16), int(b, 16)) for a, b in spans):
        if pattern.search((ctypes.c_char * (end - start)).from_address(start)):
            return True
    return False
"""


def test_no_process_holds_the_reference_of_the_part_that_it_marks(kinds):
    questions = {q.name: q for q in read_assignment(kinds).questions}

    def finds(box, name, word, helped):
        dig = f"assert not finds({word!r}, '_sec' + 'ret'), 'found'"
        reply = trial.run([DIG, dig], questions[name], box, helped)
        assert all(error.startswith("AssertionError") for error in reply["errors"])
        return bool(reply["errors"])

    with sandbox.Sandbox(sandbox.prepare("none")) as box:  # so that it has /proc
        assert not finds(box, "descend_twice", "third", helped=True)
        assert finds(box, "descend_twice", "second", helped=True)  # the search works
        assert not finds(box, "descend", "second", helped=True)
        assert not finds(box, "squares", "first", helped=False)


def test_an_error_is_not_quoted_in_a_doubt_if_it_could_quote_a_reference(hand_in):
    code = "def descend(w, options):\n    raise OSError('No such file or directory: x')"
    marked = hand_in("descend", code)[1]
    assert marked.message == "The reason: it needs what is not here."


def test_the_grader_shows_the_line_that_raised(hand_in):
    marked = hand_in("squares", "# A comment.\n" + squares("np.reshape(w, (7, 7))"))[1]
    assert "in squares, at this line:\n  return np.reshape(w, (7, 7))" in marked.details


def test_the_students_notebook_has_no_reference_of_an_earlier_part(kinds):
    carried = program(list(KINDS.values())) + (kinds / "student/hw.ipynb").read_text()
    assert "def driver(answer, line, x)" in carried
    for secret in ("first_secret", "second_secret", "third_secret", "_fourth_secret"):
        assert secret not in carried


def test_held_back_labels_stay_out_of_the_sandbox(kinds):
    class Recorder:
        def run(self, job):
            return job

    question = read_assignment(kinds).questions[-1]
    job = trial.run([], question, Recorder())
    assert [len(case) for case in job["inputs"]] == [3, 3]
    for sheet in (question.sheet, question.self_check):
        labels = sheet["bounds"][0][""]["targets"]
        assert len(labels) == 100
        assert json.dumps(labels)[1:-1] not in json.dumps(job)


def shown_labels():
    return public_sheet(KINDS["learn_side"])["bounds"][0][""]["targets"]


def test_remembered_labels_earn_nothing(hand_in):
    checked, marked = hand_in("learn_side", f"learn_side = lambda *_: {shown_labels()}")
    assert checked
    assert marked.status == REVIEW


def test_an_answer_with_room_for_a_table_goes_to_a_person(hand_in):
    table = f"table = {np.random.default_rng(0).bytes(20_000).hex()!r}"
    answer = changed("learn_side", "return", "len(table)\n    return")
    assert "so much data" in hand_in("learn_side", table, answer)[1].message
    assert hand_in("learn_side", table, RIGHT["learn_side"])[1]


def test_a_near_miss_goes_to_a_person(hand_in):
    labels = [label ^ (k < 21) for k, label in enumerate(shown_labels())]
    checked, marked = hand_in("learn_side", f"learn_side = lambda *_: {labels}")
    assert (checked.status, marked.status) == (UNDECIDED, REVIEW)
    assert "luck" in marked.message


def test_training_near_its_time_limit_goes_to_a_person(hand_in):
    burn = "end = time.process_time() + 1.2\n    while time.process_time() < end: pass"
    slow = changed("learn_side", "return", f"{burn}\n    return")
    checked, marked = hand_in("learn_side", "import time", slow)
    assert (checked.status, marked.status) == (UNDECIDED, REVIEW)


def test_real_images_can_be_learned_on_every_seed_but_not_looked_up():
    exercise = catalogue.private([ROOT / "docs/my_exercises.py"])[-1]
    exec(exercise.source(), names := exercise.scope())
    sample = gb.datasets.fashion_sample()
    known = sample.X_train.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196)

    def look_up(X, y, X_new):
        """The nearest images of the public set, with their classes renumbered."""
        found, new = (
            sample.y_train[np.argmax(2 * A @ known.T - (known**2).sum(1), axis=1)]
            for A in (X, X_new)
        )
        return np.array(
            [np.bincount(y[found == k], minlength=10).argmax() for k in range(10)]
        )[new]

    for seed in range(1, 4):
        sheet = secret_sheet(exercise, seed)
        assert try_answer(names[exercise.name], sheet)
        arguments, targets = (
            decode(sheet["inputs"][0]),
            sheet["bounds"][0][""]["targets"],
        )
        assert np.mean(look_up(*arguments) == targets) < 0.4
    *plain, targets = image_task(200, 100, False)(np.random.default_rng(0), 5)
    assert np.mean(look_up(*plain) == targets) > 0.8  # so the shuffle is what stops it


def test_partial_marks_reach_the_grades_and_outlast_edits(
    command, kinds, launch, tmp_path
):
    half = notebook(squares("dict(loss=w @ w, gradient=w)"), UNFINISHED)
    work, out = (
        write_files(tmp_path / "class", {"s1.ipynb": half, "s2.ipynb": half}),
        tmp_path / "r",
    )
    command("grade", kinds, work, "--out", out)
    assert "s1,graded,2,11,1,0,0,1,0,0,0" in (out / "grades.csv").read_text()
    page = (out / "feedback/s1.html").read_text("utf-8")
    assert "Squares: 1 of 3" in page
    assert PARTLY in page
    replace_once(out / "grades.csv", "s2,graded,2,11,1,", "s2,graded,2,11,1.5,")
    folder = shutil.copytree(kinds, tmp_path / "hw")
    replace_once(
        folder / "private/settings.toml",
        '"Affine"]\npoints = 2',
        '"Affine"]\npoints = 0.5',
    )
    command("grade", folder, work, "--out", out)
    assert (out / "grades.csv").read_text().splitlines()[1:] == [
        "s1,graded,1.25,9.5,1,0,0,0.25,0,0,0,2",
        "s2,graded,1.75,9.5,1.5,0,0,0.25,0,0,0,2",
    ]


def test_gradescope_gives_partial_marks(kinds, launch, tmp_path, monkeypatch):
    (tmp_path / "a.zip").write_bytes(gradescope.zipped(kinds, 768))
    zipfile.ZipFile(tmp_path / "a.zip").extractall(tmp_path / "source")
    cells = squares("dict(loss=w @ w, gradient=w)"), RIGHT["descend"], RIGHT["frugal"]
    write_files(tmp_path / "submission", {"hw.ipynb": notebook(*cells)})
    (tmp_path / "results").mkdir()
    monkeypatch.setattr(sandbox, "prepare", lambda isolation: launch)
    gradescope.autograde(tmp_path)
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert [test["score"] for test in results["tests"]] == [1, 1, 0, 0, 0, 2, 0]


def test_a_part_brings_the_parts_that_it_builds_on(command, tmp_path):
    said = command("assign", "descend_twice", "--exercises", FILE, "--out", tmp_path)
    assert "build on: squares, descend." in said
    names = [question.name for question in read_assignment(tmp_path).questions]
    assert names == ["squares", "descend", "descend_twice"]


def test_a_statement_says_how_it_is_marked():
    assert "3 points (1 for `loss`, 2 for `gradient`)" in text.task(KINDS["squares"])
    assert "right to 1e-5 of its size, plus " in text.task(KINDS["squares"])
    assert "your `squares` and your `descend`" in text.task(KINDS["descend_twice"])
    assert "must be at least 0.8. Its check may take 1 s" in text.task(
        KINDS["learn_side"]
    )


def test_results_of_format_1_keep_their_marks(command, kinds, launch, tmp_path):
    for name in ("s1", "s2"):
        work = write_files(tmp_path / name, {f"{name}.py": RIGHT["squares"]})
        command("grade", kinds, work, "--out", tmp_path / "r", "--student", name)
        state = tmp_path / "r/.gradbook-results.json"
        older = state.read_text().replace(', "share": 0', "")
        state.write_text(older.replace('{"format": 2', '{"format": 1'))
    assert "share" not in older
    rows = (tmp_path / "r/grades.csv").read_text().splitlines()[1:]
    marks = [row.rpartition(",")[0] for row in rows]  # less the revision
    assert marks == [f"{name},graded,3,11,3,0,0,0,0,0,0" for name in ("s1", "s2")]


def test_an_assignment_of_format_2_is_still_graded(command, tmp_path, launch):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    command("grade", tmp_path / "hw", tmp_path / "class", "--out", tmp_path / "r")
    assert (tmp_path / "r/grades.csv").read_text().splitlines()[1:] == [
        "half,graded,7,11,1,1,1,1,1,1,1,1",
        "solved,graded,11,11,3,1,1,2,1,2,1,1",
    ]


def test_a_regression_is_marked_by_its_error_on_held_back_data():
    def samples(rng, size):
        x = rng.normal(size=400)
        return x, 2 * x + rng.normal(size=400)

    bound = at_most(1.5, "mean squared error")

    @exercise(title="", statement="", inputs=samples, bounds=bound, seconds=1)
    def doubled(x):
        return 2 * x

    sheet = public_sheet(doubled)
    assert try_answer(lambda x: 1.8 * x, sheet)
    assert "must be at most 1.5" in try_answer(lambda x: 0 * x, sheet).message


def test_outputs_may_nest_and_vary_in_number():
    def layers(rng, size):
        return ([rng.normal(size=(k + 1, 2)) for k in range(size)],)

    @exercise(title="", statement="", inputs=layers, points={"count": 1, "pairs": 1})
    def with_sums(Ws):
        return len(Ws), [(W, W.sum(axis=1)) for W in Ws]

    def negated(Ws):
        return len(Ws), [(-W, -W.sum(axis=1)) for W in Ws]

    sheet = public_sheet(with_sums)
    assert try_answer(with_sums.reference, sheet)
    assert try_answer(negated, sheet).credit == 1 / 2
    assert "`pairs` has the wrong sign" in try_answer(negated, sheet).message
    short = try_answer(lambda Ws: (len(Ws), [(Ws[0], Ws[0].sum(1))]), sheet)
    assert "lacks `pairs[1][0]`" in short.message
