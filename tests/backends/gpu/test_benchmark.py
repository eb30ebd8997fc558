"""The benchmark and the one command, as far as they go with no peers and no card."""

import json
import runpy
from time import monotonic
from types import SimpleNamespace

import pytest

import hardware

BENCHMARKS = hardware.TESTS.parent / "benchmarks"
SCRIPTS = pytest.mark.parametrize("script", ["gpu.py", "on_gpu.py"])


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return lambda script: SimpleNamespace(**runpy.run_path(BENCHMARKS / script))


@SCRIPTS
def test_nothing_is_recorded_with_no_gpu(script, python, no_gpu, tmp_path):
    printed = python(BENCHMARKS / script, "--out", tmp_path / "out", status=1, **no_gpu)
    assert "Nothing was recorded. CuPy found no NVIDIA GPU" in printed
    assert not (tmp_path / "out").exists()


@SCRIPTS
def test_nothing_is_recorded_from_the_emulator(script, python, emulated, tmp_path):
    printed = python(BENCHMARKS / script, "--out", tmp_path / "out", status=1)
    assert "the GPU is emulated" in printed
    assert not (tmp_path / "out").exists()


def test_a_row_of_results_gives_the_time_of_one_epoch(load, monkeypatch):
    def a_millisecond_a_call(ready, turns, settle):
        for work in [*ready.values()] * 3 * turns:
            work()
        return dict.fromkeys(ready, 1.0)

    monkeypatch.setattr("timing.best_milliseconds", a_millisecond_a_call)
    gpu = load("gpu.py")
    ours = {name: make for name, make in gpu.CONTENDERS.items() if "gradbook" in name}
    case = [4, 3], *gpu.clusters(9, 4, 3), 3
    quick = {"gradbook graphs": 1 / 20, "gradbook tuned": 1 / 20}
    slow = {"gradbook CPU": 1, "gradbook CPU tuned": 1, "gradbook eager": 1}
    ms = {"ms": slow | quick}
    ms |= {"ms_in_a_long_call": quick}
    assert gpu.epoch_times(ours, *case) == {"network": "4-3", "batch": 3} | ms
    with pytest.raises(RuntimeError, match="idle is no better than guessing"):
        gpu.epoch_times({"idle": lambda *_: lambda _: float("nan")}, *case)


def test_the_command_reports_how_each_job_ended(load):
    command = load("on_gpu.py")
    jobs = {"good": ["-c", "import gradbook"], "bad": ["-c", "exit('because')"]}
    ends = command.side_by_side(jobs, monotonic() + 200)
    ends |= command.side_by_side({"late": ["-c", "while True: pass"]}, monotonic())
    assert [end["result"] for end in ends.values()] == [
        "passed",
        "failed",
        "out of time",
    ]
    assert "because" in json.dumps(ends["bad"])
    assert {"book/index.md", "tests/backends/gpu/test_kernels.py"} < set(
        command.checks()
    )


PAGE = """
```{code-cell} ipython3
---
tags: [hide-input]
---
import sys

for name in "IPython", "jupytext", "yaml", "typer", "pooch":
    assert name not in sys.modules, name
import gradbook as gb
from gradbook.lab import Lab

net = gb.Network([2, 2], device=Lab().device)
gb.train(net, *gb.datasets.xor(), gb.SGD(0.1), batch_size=1)
```
"""


def test_a_page_runs_with_no_jupyter(python, tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    assert "GPU work:" in python(hardware.TESTS / "run_page.py", tmp_path / "page.md")
