"""What only the WebAssembly sandbox has: its walls, and honest answers that differ."""

import csv
import json
import os
import runpy
import select
import socket
import subprocess

import numpy as np
import pytest

from chapters import ROOT
from gradbook.exercises import catalogue, check
from gradbook.exercises.judging import REVIEW, RIGHT, WRONG
from gradbook.tools.grading import sandbox, second_look
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.widening import widened
from gradbook.tools.wasm import image, runtime
from homework import FIRST, FULL, SECOND, first, notebook, write_files
from sandboxes import prepared

pytestmark = pytest.mark.parametrize(
    "launch", ["wasm"], indirect=True, scope="function"
)
USES_ONE = "return factor * p / (one - p + factor * p)"
DEEP = """import sys
sys.setrecursionlimit(10**5)
def depth(n): return sum(depth(n - 1) for _ in "x") if n else 1
one = depth(9000)"""
# Each sets `one` to 1 on a student's machine. Left as it is, none does in WebAssembly.
HONEST = {
    "one = np.prod([1024] * 4) / 2**40": RIGHT,
    "one = (2 ** np.arange(41))[-1] / 2**40": RIGHT,
    "one = np.power(10, 12) / 1e12": RIGHT,
    "one = np.arange(1, 21).prod() / 2432902008176640000": RIGHT,
    "one = np.array([1e12]).astype(int)[0] / 1e12": RIGHT,
    "one = np.full(2, 10**12, dtype=int)[0] / 1e12": RIGHT,
    "one = np.nonzero([0, 1])[0][0] * 2**40 / 2**40": RIGHT,
    "one = np.ones(3, bool).sum() ** 30 / 3**30": RIGHT,
    "one = np.issubdtype(np.zeros(1, 'int64').dtype, int)": RIGHT,
    "one = np.zeros(1, 'int64').dtype == int": REVIEW,
    "one = np.add.reduceat(np.ones(1), np.zeros(1, 'int64'))[0]": REVIEW,
    "one = len(range(2**40)) / 2**40": REVIEW,
    "import sys\none = sys.maxsize > 2**40": REVIEW,
    "from scipy import special\none = special.gamma(1)": REVIEW,
    "try:\n    import scipy\n    one = 1\nexcept ImportError:\n    one = 0": REVIEW,
    "one = 0\ntry:\n    with np.errstate(over='raise'): np.exp(1e3)\n"
    "except ArithmeticError: one = 1": REVIEW,
    DEEP: REVIEW,
}


@pytest.mark.parametrize("cell", HONEST)
def test_an_honest_answer_is_right_or_reviewed(mark_cells, cell):
    if cell != DEEP:  # which would change this process's limit
        exec(f"{cell}\n{first(USES_ONE)}", names := {"__name__": "__main__", "np": np})
        assert check(names["after_evidence"])
    verdict = mark_cells(cell, first(USES_ONE)).verdicts[0]
    assert verdict.status == HONEST[cell], verdict


@pytest.mark.parametrize(
    ("cell", "status"),
    [
        ("one = np.arange(3).sum()", WRONG),
        ("one = np.prod([1024] * 4) / 2**41", WRONG),
        ("one = np.int32(2**20) * np.int32(2**20) / 2**40", REVIEW),  # 0 anywhere
        ("from time import process_time\none = 0 * process_time()", REVIEW),
    ],
)
def test_a_wrong_answer_gains_no_mark_from_a_second_look(mark_cells, cell, status):
    assert mark_cells(cell, first(USES_ONE)).verdicts[0].status == status


def test_what_an_older_numpy_allowed_is_right_or_reviewed(mark_cells):
    eigen = "np.linalg.eigvals([[1]]) * np.linalg.eig([[1]]).eigenvectors[0] ** 2"
    assert mark_cells(f"one = {eigen}", first(USES_ONE)).verdicts[0]
    turn = "one = abs(np.linalg.eigvals([[0, 1], [-1, 0]])[0].imag)"
    assert mark_cells(turn, first(USES_ONE)).verdicts[0]
    crossed = mark_cells("one = np.cross([1, 0], [0, 1])", first(USES_ONE))
    assert "an older NumPy" in crossed.status


def test_an_exercise_that_cannot_run_here_gives_nobody_a_zero(box, folder):
    driver = (
        "def driver(answer, p, k): return answer(p, k * np.prod([2**20] * 2) / 2**40)"
    )
    question = read_assignment(folder).questions[0]
    question = question._replace(sheet=question.sheet | {"driver": driver})
    with sandbox.Sandbox(prepared("none")) as native:
        assert second_look.attempt([FIRST], question, native)[1]
    assert "own solution" in second_look.attempt([FIRST], question, box)[1].message


def test_a_package_that_a_helper_file_lacks_is_noticed(mark_files):
    helper = "from scipy import special\none = special.gamma(1)"
    files = {"hw.ipynb": notebook("from mine import *", first(USES_ONE), SECOND)}
    assert "imports scipy" in mark_files(files | {"mine.py": helper}).status


def test_slowness_is_allowed_for_and_a_slow_product_is_reviewed(
    box, folder, monkeypatch
):
    question = read_assignment(folder).questions[0]._replace(seconds=0.1)
    burn = "end = time.process_time() + 0.6\nwhile time.process_time() < end: one = 1"
    allowing = box.launch._replace(allowance=sandbox.ALLOWANCE)
    monkeypatch.setattr(box, "launch", allowing)  # set-up gets 1.2 s, and not 0.4
    answer = ["import time", burn, first(USES_ONE)]
    assert second_look.attempt(answer, question._replace(seconds=0.14), box)[1]
    product = first("A = np.ones((1500, 1500))", "return A @ A")
    verdict = second_look.attempt([product], question, box)[1]
    assert verdict.status == REVIEW and "far slower" in verdict.message


def test_widening_changes_no_reference_where_integers_are_wide(launch):
    for exercise in [*catalogue.built_in().values()][::7]:
        if not (exercise.support or exercise.builds_on or exercise.lent):
            names = {"__name__": "__main__", "np": np}
            exec(compile(widened(exercise.source()), "<cell>", "exec"), names)
            assert check(names[exercise.name])


def test_a_sample_of_references_and_mistakes_gets_bubblewraps_marks(
    box, program, monkeypatch
):
    program("bwrap")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark = runpy.run_path(ROOT / "benchmarks/wasm_sandbox.py")
    quick = [e for e in catalogue.built_in().values() if not e.seconds]
    chosen = np.random.default_rng(0).choice(len(quick), 6, replace=False)
    with sandbox.Sandbox(prepared("bubblewrap")) as native:
        figures = benchmark["compared"]([quick[k] for k in chosen], native, box)
    assert figures["different"] == [] and figures["references"] == {RIGHT: 6}
    assert figures["mistakes"][WRONG] > 12


def test_it_is_the_default_where_bubblewrap_cannot_start(
    command, launch, folder, tmp_path, monkeypatch
):
    needs_scipy = notebook(
        "from scipy.constants import kilo", "one = kilo / 1000", first(USES_ONE)
    )
    source = write_files(
        tmp_path / "class", {"Con.ipynb": FULL, "d.ipynb": needs_scipy}
    )
    arguments = ["grade", folder, source, "--out", tmp_path / "results"]

    def scores():
        with (tmp_path / "results/grades.csv").open(encoding="utf-8-sig") as file:
            return [(row["status"][:12], row["score"]) for row in csv.DictReader(file)]

    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        assert "bwrap is not" in command(*arguments, "--sandbox=bubblewrap", status=1)
        assert sandbox.FALLBACK in command(*arguments)
    assert scores() == [("graded", "3"), (REVIEW, "0")]
    assert not (tmp_path / "results/feedback/Con.html").exists()  # a device on Windows
    assert "not both" in command(*arguments, "--sandbox=wasm", "--no-sandbox", status=1)
    command(*arguments, "--no-sandbox")  # another sandbox's marks are not reused
    assert scores() == [("graded", "3"), ("graded", "1")]


def test_python_cannot_reach_the_machine_through_pyodide(box, tmp_path):
    statements = [
        "import pyodide_js; pyodide_js.FS.readFile('/numpy.zip')",  # this much works
        "import js; js.Deno",
        "import pyodide_js; pyodide_js.constructor.constructor('return 1')()",
        f"import pyodide_js; pyodide_js.mountNodeFS('/tmp', {str(tmp_path)!r})",
    ]
    job = {"name": "f", "statements": statements, "library": "", "lent": []}
    errors = box.run(job | {"seconds": 5, "megabytes": 1000})["errors"]
    box.__exit__()
    assert len(errors) == 3 and "AttributeError" in errors[0]
    assert "EvalError" in errors[1] and "does not exist" in errors[2]


PROBE = """
const { key, note, port } = %s;
const ways = {
  read: () => Deno.readTextFileSync(key),
  import: () => import(["file://", key].join(""), { with: { type: "json" } }),
  inner: () => import(`data:text/javascript,import "file://${key}" with {type:"json"}`),
  write: () => Deno.writeTextFileSync(note, ""),
  connect: () => Deno.connect({ hostname: "127.0.0.1", port }),
  run: () => new Deno.Command(Deno.execPath(), { args: ["-V"] }).outputSync(),
  environment: () => Deno.env.toObject(),
  localStorage: () => localStorage.setItem("note", "for the next student"),
  caches: () => caches.open("note"),
};
for (const [name, way] of Object.entries(ways)) {
  try { await way(); console.log(name); } catch {}
}
Deno.exit(0);
"""


def test_deno_itself_can_reach_nothing_and_keep_nothing(launch, tmp_path):
    """As if an answer had got out of Python, and could run any script."""

    def ways(command, **settings):
        options = {"cwd": launch.folder, "env": settings, "text": True}
        return subprocess.check_output(command, **options).split()

    with socket.create_server(("127.0.0.1", 0)) as server:
        places = {"key": tmp_path / "key.json", "note": tmp_path / "note"}
        places["key"].write_text("[1]")
        places["port"] = server.getsockname()[1]
        (script := tmp_path / "probe.mjs").write_text(
            PROBE % json.dumps(places, default=os.fspath)
        )
        assert ways(image.command(script), **launch.environment) == []
        assert not select.select([server], [], [], 0)[0]
        free = dict.fromkeys(["DENO_DIR", "TMPDIR"], str(tmp_path))
        command = [runtime.deno(), "run", "--allow-all", "--no-config", script]
        assert len(ways(command, **launch.environment | free)) == 9
    assert launch.command == image.command("host.mjs", "serve")


def test_an_endless_loop_ends_when_nobody_watches_it(launch):
    job = {"name": "f", "statements": ["while True: pass"], "library": "", "lent": []}
    line = json.dumps(job | {"megabytes": 1000, "orphaned": 0.3}) + "\n"
    options = {"cwd": launch.folder, "env": launch.environment, "timeout": 100}
    ended = subprocess.run(
        launch.command, input=line, text=True, capture_output=True, **options
    )
    assert "timed out" in ended.stderr
