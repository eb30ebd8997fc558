"""Right answers earn full marks however they are saved; a fault costs one exercise."""

import json

import jupytext
import pytest

from homework import (
    FIRST,
    FULL,
    ONLY_FIRST,
    SECOND,
    first,
    notebook,
    write_files,
    write_zip,
)
from sandboxes import in_sandboxes

STUB = first(
    '"""p has shape (N,). Return the updated probabilities, shape (N,)."""',
    "raise NotImplementedError",
)
USES_ONE = first("odds = factor * p / (one - p)", "return odds / (1 + odds)")
HELPED = first("return share(factor * p, 1 - p)")
HELPER = "def share(a, b):\n    return a / (a + b)"
CHAIN = "".join(f"def f{k}(): return f{k + 1}()\n" for k in range(4000))
CHECK = "check(after_evidence)"


def outcome(marks):
    return marks.status, [bool(verdict) for verdict in marks.verdicts]


ALL_RIGHT = "graded", [True, True]

ARRANGEMENTS = {
    "duplicated": [FIRST, FIRST, CHECK, CHECK],
    "stub left before": [STUB, FIRST],
    "stub left after": [FIRST, STUB],
    "second try": [first("return p"), CHECK, FIRST, CHECK],
    "helper in another cell": [HELPER, HELPED],
    "helper further down": [HELPED, CHECK, HELPER],
    "default before its value": [
        FIRST.replace("factor)", "factor, m=math.pi)", 1),
        "import math",
    ],
    "variable reused": ["one = 1", USES_ONE, CHECK, "one = 'later'"],
    "variable reused, no check": ["one = 1", USES_ONE, "one = 'later'"],
    "variable set after the def": ["one = 0", USES_ONE, "one = 1", CHECK, "one = 2"],
    "variable built in steps": [
        "box = []",
        "box.append(3)",
        "one = box[0]",
        "one -= 2",
        USES_ONE,
    ],
    "variable set in a function": [
        "def go():\n    global one\n    one = 1",
        "go()",
        USES_ONE,
    ],
    "variable set by exec": ["exec('one = 1')", USES_ONE],
    "variable from scipy": [
        "from scipy import special\none = special.gamma(1)",
        USES_ONE,
    ],
    "variable in a plot cell": [
        "import matplotlib.pyplot as plt\nwith plt.xkcd():\n"
        "    fig, ax = plt.subplots()\n    one = 1",
        USES_ONE,
    ],
    "helper replaced later": [HELPER, HELPED, CHECK, "def share(): pass"],
    "builtin shadowed later": [
        first("return [factor * q / sum([1 - q, factor * q]) for q in p]"),
        "sum = 3",
    ],
    "name reused": [FIRST, CHECK, "after_evidence = after_evidence(0.5, 2)"],
    "star import": [
        "from numpy import *",
        first("return divide(factor * p, 1 - p + factor * p)"),
    ],
    "lambda": ["after_evidence = lambda p, k: k * p / (1 - p + k * p)"],
    "timed": ["%%time\n" + FIRST],
    "magics in the cell": ["%matplotlib inline\n!pip install numpy\nnp.exp?\n" + FIRST],
    "indented": ["  one = 1", USES_ONE],
    "chatty": [first("print('x' * 10**6)", "return factor * p / (1 - p + factor * p)")],
    "display": [first("display(p)", "return factor * p / (1 - p + factor * p)")],
    "library set-up": [
        "import gradbook as gb\nfrom gradbook.exercises import check",
        "from gradbook import plots",
        first("return gb.sigmoid(np.log(factor * p / (1 - p)))"),
        "assert check(after_evidence)",
    ],
}


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_arrangements_of_cells(mark_cells, name):
    assert outcome(mark_cells(*ARRANGEMENTS[name], SECOND)) == ALL_RIGHT


UNRELATED = [
    "1 / 0",
    "name = input()",
    "exit()",
    "import os\nos._exit(1)",
    "while True:\n    x = np.exp(1)",
    "while True:\n    print(after_evidence(0.5, 2))",
    "import matplotlib.pyplot as plt\nplt.plot(np.arange(3))\nplt.show()",
    "!pip install torch\n%load_ext autoreload\nfiles = !ls",
    "%%bash\necho (",
    "from google.colab import drive\ndrive.mount('/content')",
    "this is not Python (",
    "(" * 5000,
    "x = '\0'",
]


@in_sandboxes()
def test_unrelated_cells_cost_nothing(mark_cells):
    assert (
        outcome(mark_cells(*UNRELATED, FIRST, *UNRELATED, SECOND, *UNRELATED))
        == ALL_RIGHT
    )


def test_a_helper_that_does_not_parse_is_pointed_out(mark_cells):
    marks = mark_cells(HELPER.replace(":", ""), HELPED, SECOND)
    assert outcome(marks) == ("graded", [False, True])
    assert "SyntaxError: expected ':', in: def share" in marks.verdicts[0].details


def test_an_endless_cell_that_only_looks_related_costs_nothing(mark_cells):
    assert (
        outcome(mark_cells("one = 1", "while True: print(one)", USES_ONE, SECOND))
        == ALL_RIGHT
    )


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("hw.ipynb", "ipynb"),
        ("My Work-2.IPYNB", "ipynb"),
        ("hw.ipynb.txt", "ipynb"),
        ("hw", "ipynb"),
        ("hw.py", "py:percent"),
        ("hw.py", "py:light"),
        ("hw.md", "md"),
        ("hw.md", "md:myst"),
    ],
)
def test_the_solution_notebook_in_each_form(mark_files, folder, name, form):
    solution = jupytext.read(folder / "solution/hw.ipynb")
    solution.metadata.kernelspec.name = "no-such-kernel"
    text = "\ufeff" + jupytext.writes(solution, form).replace("\n", "\r\n")
    assert outcome(mark_files({name: text})) == ALL_RIGHT


def test_the_untouched_notebook_is_not_attempted(mark_files, folder):
    marks = mark_files({"hw.ipynb": (folder / "student/hw.ipynb").read_text("utf-8")})
    assert marks.status == "graded"
    assert {verdict.status for verdict in marks.verdicts} == {"not attempted"}


@pytest.mark.parametrize(
    "files",
    [
        {
            "work.zip": {
                "hw/hw.ipynb": FULL,
                "__MACOSX/hw/._hw.ipynb": "junk",
                "hw/.ipynb_checkpoints/hw-checkpoint.ipynb": ONLY_FIRST,
            }
        },
        {"a.zip": {"b.zip": {"../../hw.ipynb": FULL}}},
        {"hw.ipynb": ONLY_FIRST, "hw-2.ipynb": FULL, "hw (1).ipynb": "{"},
        {
            "hw.ipynb": FULL,
            "copy.py": f"{FIRST}\n{SECOND}",
            "notes.txt": "hello",
            "a.pdf": "",
        },
        {"hw.ipynb": FULL, "blank.ipynb": notebook(STUB), "util.py": "x = 1"},
    ],
)
def test_the_right_file_is_found(mark_files, files):
    assert outcome(mark_files(files)) == ALL_RIGHT


@in_sandboxes()
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return (p", "not valid Python"),
        ("return p p", "not valid Python"),
        ("break", "did not give a function"),
        ("while True: pass", "time limit"),
        ("while True: print('x' * 1000)", "time limit"),
        ("return sum(range(10**13))", "time limit"),
        ("import time; time.sleep(1e6)", "time limit"),
        ("return np.ones(2 * 10**8)", "MemoryError"),
        ("return [bytearray(10**8) for _ in range(30)]", ""),
        ("return after_evidence(p, factor)", "RecursionError"),
        ("import signal; signal.raise_signal(signal.SIGSEGV)", "crashed"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_fault_in_one_answer_costs_that_exercise(mark_cells, body, message):
    marks = mark_cells(first(body), SECOND)
    assert outcome(marks) == ("graded", [False, True])
    assert message in marks.verdicts[0].message


@pytest.mark.parametrize("fault", ["return (p", "return p p", "'''open"])
def test_a_syntax_error_in_a_script_costs_one_exercise(mark_files, fault):
    prose = '"""Some\nprose, where\ndef is a word (\n"""\n!pip install x\n'
    script = f"{prose}{first(fault)}\n\n@(lambda f: f)\n{SECOND}\n"
    assert outcome(mark_files({"hw.py": script})) == ("graded", [False, True])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"hw.ipynb": FULL[:50]}, "corrupt JSON"),
        ({"hw.ipynb": ""}, "corrupt JSON"),
        ({"hw.ipynb": json.dumps([1])}, "not readable"),
        ({"hw.ipynb": "[" * 10**5}, "not readable"),
        ({"hw.pdf": "%PDF"}, "a PDF"),
        ({"hw.ipynb": "%PDF-1.4"}, "a PDF"),
        ({"inner/": ""}, "an empty folder"),
        ({"hw.zip": "not a zip"}, "cannot be unpacked"),
        ({"hw.ipynb": notebook("def other(): pass")}, "another assignment"),
        (
            {"hw.ipynb": notebook('f({"self_check_for": "after_evidence x"})', FIRST)},
            "another assignment",
        ),
        ({"hw.ipynb": notebook(("markdown", FIRST), SECOND)}, "Markdown cell"),
        ({"hw.ipynb": notebook(STUB, ("raw", FIRST), SECOND)}, "Markdown cell"),
        ({"a.ipynb": FULL, "b.ipynb": ONLY_FIRST}, "no way to tell the later"),
        ({"hw.ipynb": FULL, "hw-2.ipynb": "{"}, "corrupt JSON"),
        (
            {"hw.ipynb": notebook("from mine import one", USES_ONE)},
            "No module named 'mine'",
        ),
        ({"hw.ipynb": notebook("one = gb.softmax([0])[0]", USES_ONE)}, "softmax()"),
        ({"hw.py": "f(\n" * 200_000 + ")"}, "limit of 5,000"),
        ({"hw.ipynb": FULL + " " * 26 * 10**6}, "limit of 25 MB"),
        ({"hw.zip": {"hw.ipynb": bytes(201 * 10**6)}}, "limit is 200 MB"),
        ({"a.zip": {"b.zip": {"c.zip": {"d.zip": {"hw.ipynb": FULL}}}}}, "nested"),
        ({"hw.py": FIRST + "\nx = 1" * 5001}, "limit of 5,000"),
        ({"hw.py": CHAIN + first("return f0()")}, "too many ways"),
    ],
)
def test_what_needs_review_says_why(mark_files, files, cause):
    status = mark_files(files).status
    assert status.startswith("needs review")
    assert cause in status


WRONG = first("return p")
COLAB = "# Commented out IPython magic to ensure Python compatibility.\n"
SCRIPTS = {
    "counts": f"# In[3]:\n{FIRST}\n# In[2]:\n{WRONG}\n# In[4]:\n{CHECK}\n# In[ ]:\n",
    "a bare stub below": f"{FIRST}\n{first('raise NotImplementedError')}\n",
    "an indented cell": f"# %%\n  one = 1\n# %%\n{USES_ONE}\n",
    "TeX in a text cell": f'{FIRST}\n"""$\\xi$ was:\n{WRONG}\n"""\n',
    "a timed line": f"{COLAB}# %time one = 1\n{USES_ONE}\n",
    "a timed cell": f"{COLAB}# %%time\n# one = 1\n# \n\n{USES_ONE}\n",
    "pylab": f"%pylab inline\none = cos(0)\n{USES_ONE}\n",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_exported_scripts(mark_files, name):
    marks = mark_files({"hw.py": f"{SCRIPTS[name]}\n!pip install x\n{SECOND}"})
    assert outcome(marks) == ALL_RIGHT
    assert "weighted" not in marks.answers["after_evidence"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["%run mine.py", STUB], "not here: mine.py"),
        (["from mine import *", STUB], "not here: mine.py"),
        ([FIRST, WRONG, CHECK], "another choice of its cells has a right answer"),
    ],
)
def test_what_may_have_passed_unsaved_goes_to_a_person(mark_cells, cells, cause):
    marks = mark_cells(*cells, SECOND)
    assert cause in marks.status
    assert [verdict.status for verdict in marks.verdicts] == ["needs review", "right"]


def test_a_zip_from_a_mac_keeps_its_names(mark_class, tmp_path):
    path = write_zip(tmp_path / "class.zip", {"s-ee.ipynb": FULL, "t.ipynb": FULL})
    path.write_bytes(path.read_bytes().replace(b"s-ee", "s-é".encode()))  # with no flag
    assert list(mark_class(path)) == ["s-é", "t"]


@pytest.mark.parametrize("name", ["scratch.py", "hw.py"])
def test_a_side_file_does_not_displace_the_work(mark_class, tmp_path, name):
    files = {"a_11_900_hw.ipynb": FULL, f"a_11_901_{name}": WRONG}
    files |= {"b_12_902_hw.ipynb": FULL, "b_12_903_hw-1.ipynb": ONLY_FIRST}
    side_file, resubmission = mark_class(write_files(tmp_path, files)).values()
    assert "a_11_900_hw.ipynb, which was not marked, has a right" in side_file.status
    assert outcome(resubmission) == ("graded", [True, False])


@pytest.mark.parametrize("name", ["s{}.ipynb", "s{}/hw.ipynb", "team-{}.ipynb"])
def test_a_folder_of_several_people_is_not_one_student(mark_class, tmp_path, name):
    files = {f"late/{name.format(who)}": FULL for who in "12"} | {"e.py": FIRST}
    marks = mark_class(write_files(tmp_path, files))
    assert "may be different people's" in marks["late"].status
