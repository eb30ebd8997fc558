"""Install the package far from any checkout, with no network."""

import re
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from chapters import copy_project, run
from gradbook.launching import mpiexec
from gradbook.tools.wasm import runtime

__all__ = ["sources"]  # the fixture
SOURCES = ["lib", "book", "benchmarks", "_config.yml", "_toc.yml"]
SOURCES += ["pyproject.toml", "hatch_build.py", "README.md", "LICENSE"]


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


class Installation:
    """A new environment that borrows this one's packages, so it needs no network."""

    def __init__(self, folder, requirement=None):
        venv.create(folder, symlinks=True)
        self.python, self.command = folder / "bin/python", folder / "bin/gradbook"
        self.packages = next(folder.glob("lib/*/site-packages"))
        self.borrow(lambda name: not re.search("gradbook|jupyter_book", name))
        if mpiexec():  # or the chapters' stored runs would count as stale
            (folder / "bin/mpiexec").symlink_to(mpiexec())
        options = ["--no-deps", "--no-index", "--no-build-isolation"]
        if requirement:
            succeed(self.python, "-m", "pip", "install", *options, requirement)

    def borrow(self, wanted):
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if wanted(path.name):
                (self.packages / path.name).symlink_to(path)


@pytest.fixture
def sources(tmp_path, monkeypatch):
    (tmp_path / "source").mkdir()
    copy_project(tmp_path / "source", *SOURCES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(runtime.VARIABLE, str(runtime.folder()))  # not fetched again
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "source"


def build_wheel(sources, *options):
    """In `dist`, under the working folder."""
    build = ["-m", "build", "--no-isolation", *options, "-o", "dist", sources]
    succeed(sys.executable, *build)
    return next(Path.cwd().glob("dist/*.whl"))
