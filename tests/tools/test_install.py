"""What run.py asks of pip, and what the pins promise, with no network."""

import importlib.util
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from chapters import ROOT

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = SETTINGS["project"]
EXTRAS = PROJECT["optional-dependencies"]


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """run.py, with its environment in an empty folder."""
    spec = importlib.util.spec_from_file_location("run", ROOT / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setattr(
        module, "PYTHON", tmp_path / module.PYTHON.relative_to(module.VENV)
    )
    monkeypatch.setattr(module, "VENV", tmp_path)
    monkeypatch.setattr(module.shutil, "which", lambda program: None)  # no GPU
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # `test` sets these
        monkeypatch.setenv(name, "1")
    return module


@pytest.fixture
def pip(runner, monkeypatch):
    """Do a task with a pip that fails when told to, and return what was installed."""

    def do(*task, fails=lambda words: False):
        installed = []

        def call(command, **options):
            words = " ".join(map(str, command))
            is_pip = "pip install" in words
            if is_pip and not fails(words):
                package = next(word for word in command[4:] if word[0] != "-")
                installed.append((package, words))
            status = int(is_pip and fails(words))
            return subprocess.CompletedProcess(command, status, "", "no such wheel")

        monkeypatch.setattr(runner.subprocess, "run", call)
        runner.main(*task)
        return dict(installed)

    return do


def test_a_task_installs_only_what_it_needs_and_only_once(pip):
    assert list(pip("assign", "networks")) == ["."]
    assert list(pip("exercises")) == []
    assert list(pip("read")) == [".[book]", ".[mpi]", ".[numba]"]
    assert list(pip("build", "--pdf")) == [".[pdf]"]
    assert list(pip("grade")) == [".[grading]"]
    assert list(pip("read")) == []


def test_pins_are_preferred_but_never_stop_a_task(pip):
    assert "constraints.txt" in pip("assign")["."]
    installed = pip("read", fails=lambda words: "constraints.txt" in words)
    assert list(installed) == [".[book]", ".[mpi]", ".[numba]"]
    assert "--only-binary" in installed[".[mpi]"]  # nobody waits for MPI to compile
    assert "--only-binary" in installed[".[numba]"]


@pytest.mark.parametrize(("part", "other"), [("mpi", "numba"), ("numba", "mpi")])
def test_an_optional_part_is_left_out_with_a_word_and_not_asked_for_again(
    pip, capsys, part, other
):
    installed = pip("read", fails=lambda words: f"[{part}]" in words)
    assert list(installed) == [".[book]", f".[{other}]"]
    printed = capsys.readouterr()
    assert f"without {part}" in printed.err and printed.out == ""
    assert pip("read") == {}


def test_a_required_part_stops_the_task_and_is_tried_again(pip):
    with pytest.raises(SystemExit, match="no such wheel"):
        pip("read", fails=lambda words: "[book]" in words)
    assert ".[book]" in pip("read")


def test_the_tests_get_pytorch_apart_from_cupys_packages(runner, pip, tmp_path):
    packages = tmp_path / runner.PACKAGES.replace("*", "python3")
    packages.mkdir(parents=True)
    assert ".[emulator]" in pip("lint")
    [(package, words)] = pip("test").items()
    folder = (packages / (packages / "torch.pth").read_text()).resolve()
    assert package in SETTINGS["dependency-groups"]["peers"]
    assert f"{package} --target {folder}" in words and packages not in folder.parents
    assert pip("test") == {}


def test_the_tests_run_without_pytorch(pip, capsys):
    pip("test", fails=lambda words: "torch==" in words)
    assert "without torch" in capsys.readouterr().err
    assert pip("test") == {}


def test_an_environment_whose_python_has_gone_is_made_anew(runner, monkeypatch):
    commands = []
    monkeypatch.setattr(runner, "run", lambda *words: commands.append(words))
    runner.make_environment()
    (runner.VENV / "installed-library").touch()
    runner.make_environment()
    assert ["--clear" in words for words in commands] == [False, True]
    monkeypatch.setattr(runner, "PYTHON", Path(sys.executable))
    runner.make_environment()
    assert len(commands) == 2


def applying(lines, **machine):
    parsed = (Requirement(line) for line in lines if not line.startswith("#"))
    return [r for r in parsed if not r.marker or r.marker.evaluate(machine)]


def test_every_python_and_platform_has_one_pin_within_each_range():
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    ranges = [*PROJECT["dependencies"]]
    ranges += [
        r for x in EXTRAS for r in EXTRAS[x] if not r.startswith(("cuda", "cupy"))
    ]
    pythons = ["3.11.2", "3.11.9", "3.12.0", "3.15.1", "3.20.0"]
    for python, system in product(pythons, ["linux", "darwin", "win32"]):
        machine = {"python_full_version": python, "sys_platform": system}
        pins = applying(lines, platform_machine="AMD64", **machine)
        versions = {pin.name: next(iter(pin.specifier)).version for pin in pins}
        assert len(versions) == len(pins)
        for wanted in applying(ranges, platform_machine="AMD64", **machine):
            assert versions[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_mpi_extra_asks_for_nothing_that_windows_has_no_wheel_of():
    def names(processor):
        found = applying(
            EXTRAS["mpi"], sys_platform="win32", platform_machine=processor
        )
        return [requirement.name for requirement in found]

    assert names("AMD64") == ["mpi4py"] and names("ARM64") == []
