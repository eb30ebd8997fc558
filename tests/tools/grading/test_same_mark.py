"""A mark depends on the submission alone: not the seed, the machine or the Python."""

import ast
import json
import random
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

import gradbook as gb
from chapters import ROOT, run
from gradbook.exercises import catalogue
from gradbook.exercises.observing import observe
from gradbook.exercises.self_check import try_answer
from gradbook.exercises.sheets import public_sheet, secret_sheet
from gradbook.tools.grading import runner, sandbox, trial
from gradbook.tools.grading.assignment import Question
from gradbook.tools.grading.newer_syntax import in_older_syntax
from homework import SECOND, first, notebook
from sandboxes import in_sandboxes

EXERCISES = catalogue.built_in()
RIGHT = "return factor * p / (1 - p + factor * p)"


def defined(source, name):
    exec(source, names := {"__name__": "__main__", "np": np, "gb": gb})
    return names[name]


def verdicts(exercise, answer, seeds):
    """What the grader makes of an answer, under each secret seed."""
    public = public_sheet(exercise)
    for seed in seeds:
        sheet = secret_sheet(exercise, seed)
        question = Question("", sheet, "", "", "", [], 1, 3, 1000, public)
        seen = observe(answer, public["inputs"] + sheet["inputs"], sheet["several"])
        yield trial.verdict_on({"seen": seen}, question)


@pytest.mark.parametrize("name", ["label_smoothing_loss", "absorb_input_scaling"])
def test_float32_is_right_on_every_seed(name):
    def narrowed(x):
        return x.astype("float32") if getattr(x, "dtype", None) == "float64" else x

    def answer(*arguments):
        return EXERCISES[name].reference(*map(narrowed, arguments))

    for verdict in verdicts(EXERCISES[name], answer, range(1, 21)):
        assert verdict.message.startswith("It passed all")


def test_a_rare_slip_gets_the_checks_verdict_on_every_seed():
    exercise = EXERCISES["after_evidence"]
    marks = {True: 0, False: 0}
    for unlucky in np.arange(1, 100, 5) / 100:
        source = first(f"if p[0] == {unlucky}: return p", RIGHT)
        answer = defined(source, exercise.name)
        told = try_answer(answer, public_sheet(exercise))
        found = list(verdicts(exercise, answer, range(1, 9)))
        assert {verdict.status for verdict in found} == {told.status}
        marks[bool(told)] += any("all 50" not in verdict.message for verdict in found)
    assert min(marks.values()) > 0  # else no seed met a slip


def test_remembered_outputs_for_a_few_inputs_earn_nothing():
    exercise = EXERCISES["weighted_binary_loss"]
    sheet = public_sheet(exercise)
    extremes = zip(sheet["inputs"][20:], sheet["expected"][20:], strict=True)
    table = {
        case[0]["data"][0]: seen["result"][0]["data"][0] for case, seen in extremes
    }

    def answer(z, y, weight):
        J = np.log(1 + np.exp(z - 2 * y * z))  # it overflows
        return table.get(z[0], np.mean((1 + y * (weight - 1)) * J))

    assert {v.status for v in verdicts(exercise, answer, range(1, 9))} == {trial.REVIEW}


def burning(seconds):
    """A right answer that takes this much processor time on the secret inputs."""
    return "import time\n" + first(
        f"until = time.process_time() + {seconds / 30}",
        "while time.process_time() < until: pass",
        RIGHT,
    )


@in_sandboxes()
@pytest.mark.parametrize(
    ("seconds", "status"), [(0.5, "right"), (1.5, trial.REVIEW), (9, "wrong")]
)
def test_review_lies_between_fast_enough_and_too_slow(mark_cells, seconds, status):
    assert mark_cells(burning(seconds)).verdicts[0].status == status


@in_sandboxes()
def test_sleep_costs_nothing(mark_cells):
    assert mark_cells("import time", first("time.sleep(9)", RIGHT)).verdicts[0]


@in_sandboxes()
def test_an_answer_that_uses_chance_gets_the_same_draws(mark_cells):
    source = first("return p * np.random.default_rng().random() * np.random.rand()")
    assert mark_cells(source).verdicts == mark_cells(source).verdicts


@pytest.mark.parametrize("fatal", ["while True: pass", "__import__('os')._exit(0)"])
def test_a_fatal_statement_that_is_not_needed_is_left_out(mark_cells, fatal):
    uses_box = first("return factor * p / (box[0] - p + factor * p)")
    assert mark_cells("box = [1]", f"if len(box):\n    {fatal}", uses_box).verdicts[0]


def running(box):
    """The sandbox's processes, outermost first, if an answer is running in them."""
    if box.launch.forks:
        family = [p for p in psutil.Process().children(True) if "-SBP" in p.cmdline()]
        return family if len(family) == 3 else []
    frames = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident])
    is_busy = any(frame.f_code.co_name == "watch" for frame, _ in frames)
    return [psutil.Process(box.child.process.pid)] if is_busy else []


@contextmanager
def meddling(box, action, times=1):
    """Do something to the sandbox's processes, each time that an answer is running."""

    def watch():
        seen = set()
        while len(seen) < times and not done.wait(0.01):
            with suppress(psutil.Error):
                family = running(box)
                if family and family[-1].pid not in seen:
                    seen.add(family[-1].pid)
                    struck.append(1)
                    action(family)

    done, struck = threading.Event(), []
    (thread := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert struck


@pytest.fixture
def impatient(monkeypatch):
    """So that a pause of a second or two outlasts every wait."""
    monkeypatch.setattr(sandbox, "PATIENCE", (0.5, 1, 5, 50))


def pause(processes):
    for process in processes:
        process.suspend()
    time.sleep(1.5)
    for process in processes:
        process.resume()


MISHAPS = {
    "all paused": pause,
    "the answer paused": lambda family: family[-1].suspend(),
    "the answer killed": lambda family: family[-1].kill(),
    "the runner killed": lambda family: family[:2][-1].kill(),
}


@in_sandboxes()
@pytest.mark.parametrize("mishap", MISHAPS)
def test_the_graders_trouble_is_retried(mark_cells, box, impatient, mishap):
    with meddling(box, MISHAPS[mishap]):
        assert all(mark_cells(burning(0.15), SECOND).verdicts)


def test_a_starved_answer_gets_longer(mark_cells, monkeypatch):
    monkeypatch.setattr(sandbox, "PATIENCE", (0.3, 0.4, 0.5, 50))
    assert mark_cells(burning(0.6)).verdicts[0]


def test_trouble_that_lasts_is_never_a_verdict(mark_cells, box):
    killing = meddling(box, MISHAPS["the runner killed"], 9)
    with killing, pytest.raises(sandbox.SandboxError):
        mark_cells(burning(0.6))


def test_an_answer_that_blocks_goes_to_a_person(mark_cells, impatient):
    marks = mark_cells(first("import signal; signal.pause()"))
    assert "waits for something" in marks.status


def test_a_pause_does_not_count_as_waiting():
    program = "from gradbook.tools.grading.runner import *; print(flush=True); "
    program += "print(read_line(0, 1, 99))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as reader:
        reader.stdout.readline()
        time.sleep(runner.TICK)
        reader.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        reader.send_signal(signal.SIGCONT)
        time.sleep(2 * runner.TICK)
        assert reader.communicate(b"late\n")[0] == b"b'late\\n'\n"


NEWER = [
    'd = {"n": 1}\none = int(f"{d["n"]}")',
    "def same[T: (int, list[int])](x: T) -> T:\n    return x\none = same(1)",
    "type Row[T] = list[T]; one = 1",
    "try:\n    int('')\nexcept ValueError, TypeError:\n    one = 1",
    "def get() -> NotDefinedYet:\n    return 1\none = get()",
    'if True:\n    %time one = len(f"{"\\n".join(["a"])}")',
]


@in_sandboxes()
@pytest.mark.parametrize("cell", NEWER)
def test_a_newer_pythons_syntax_earns_its_mark(mark_cells, cell):
    marks = mark_cells(cell, first("return factor * p / (one - p + factor * p)"))
    assert marks.verdicts[0], marks.verdicts[0]
    assert cell in marks.answers["after_evidence"]


@pytest.mark.parametrize(
    "call", ["math.from_the_future(p)", "math.exp(p[:1])", "np.ravel(p, new=1)"]
)
def test_what_another_version_may_allow_goes_to_a_person(mark_files, call):
    saved = json.loads(notebook("import math", first(f"return {call}")))
    assert "another version" in mark_files({"hw.ipynb": json.dumps(saved)}).status
    saved["cells"][1]["outputs"] = [{"text": ["after_evidence: wrong. It raised"]}]
    assert mark_files({"hw.ipynb": json.dumps(saved)}).status == "graded"


def test_an_old_numpys_check_refuses_what_a_new_one_would(other_python, folder):
    setup = json.loads((folder / "student/hw.ipynb").read_bytes())["cells"][1]["source"]
    answer = first("float(p[:1])", RIGHT)
    program = f"{''.join(setup)}\n{answer}\ncheck(after_evidence)"
    result = run(other_python("3.9"), "-c", program)
    assert "wrong. It raised DeprecationWarning: Conversion" in result.stdout


def random_f_string(rng, depth=0):
    quote, text = rng.choice(['"', "'", '"""']), ""
    codes = ["x", "d['n']", 'd["n"]', "x != 2", '"\\n".join("ab")', "{1: 2}[1]", "x, x"]
    codes += ["(lambda a: a)(x)", "x # note\n", "[1, 2][0:1]", "'{!:}'"]
    for _ in range(rng.randint(0, 3)):
        nested = depth < 2 and rng.random() < 0.3
        code = random_f_string(rng, depth + 1) if nested else rng.choice(codes)
        shown = "" if nested or "#" in code else rng.choice(["", "", "=", " = "])
        style = rng.choice(["", "", "!r", "!s:>9", "!s:^{x + 9}", "!a:{'*'}<{x}"])
        text += (
            rng.choice(["", "a ", "{{", "}}", "\\t", "é#"])
            + f"{{ {code}{shown}{style}}}"
        )
    beside = rng.choice(["", "", " '{b}'", " f'{x:.1f}'"])
    return rng.choice(["f", "F", "rf", "fR"]) + quote + text + quote + beside


def test_rewritten_f_strings_mean_what_a_newer_python_says(other_python):
    rng = random.Random(0)
    sources = [
        f"x, d = 3, {{'n': 'é'}}\ny = {random_f_string(rng)}\n" for _ in range(300)
    ]
    program = (
        "import json, sys\nfor s in json.load(sys.stdin): exec(s); print(ascii(y))"
    )
    native = subprocess.run(
        [other_python("newest"), "-c", program],
        input=json.dumps(sources),
        capture_output=True,
        text=True,
        check=True,
    )
    for source, expected in zip(sources, native.stdout.splitlines(), strict=True):
        older = in_older_syntax(source)
        assert not any(isinstance(n, ast.JoinedStr) for n in ast.walk(ast.parse(older)))
        assert ascii(defined(older, "y")) == expected, source


def test_a_python_behind_a_link_can_grade(other_python, launch, tmp_path):
    (tmp_path / "link").symlink_to(other_python("newest").parents[1])
    program = (
        "from gradbook.tools.grading import sandbox; sandbox.prepare('bubblewrap')"
    )
    result = run(tmp_path / "link/bin/python", "-c", program, PYTHONPATH=ROOT / "lib")
    assert result.returncode == 0, result.stdout
