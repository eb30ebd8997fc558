"""The import contracts of pyproject.toml catch what they are there to catch."""

import sys

import pytest

from chapters import copy_project, run

LINT = "import importlinter.cli as c; c.lint_imports_command()"


@pytest.mark.parametrize(
    ("module", "line", "complaint"),
    [
        ("losses", "from gradbook import network", "losses -> gradbook.network"),
        ("losses", "import gradbook", "losses is not allowed to import gradbook.train"),
        ("backends/tape", "import gradbook.model", "tape -> gradbook.model"),
        ("training/loop", "def f(): from mpi4py import MPI", "loop -> mpi4py"),
        ("network", "from llvmlite import ir", "network -> llvmlite"),
        ("__init__", "import cupyx", "gradbook -> cupyx"),
        ("unplaced", "", "- gradbook.unplaced"),
    ],
)
def test_a_planted_import_fails(tmp_path, module, line, complaint):
    copy_project(tmp_path, "lib", "pyproject.toml")
    with (tmp_path / f"lib/gradbook/{module}.py").open("a") as file:
        print(line, file=file)
    result = run(sys.executable, "-c", LINT, cwd=tmp_path, PYTHONPATH=tmp_path / "lib")
    assert result.returncode == 1 and complaint in result.stdout, result.stdout
