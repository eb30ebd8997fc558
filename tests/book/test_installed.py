"""The package, installed far from any checkout."""

import re
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from zipfile import ZipFile

import nbformat

from chapters import CHAPTERS, run
from installing import *  # noqa: F403
from installing import Installation, build_wheel, succeed


def code(notebook):
    return [c.source for c in nbformat.read(notebook, 4).cells if c.cell_type == "code"]


def test_from_a_git_url_a_missing_extra_gives_the_command(sources, tmp_path, program):
    git = [program("git"), "-C", sources, "-c", "user.name=t", "-c", "user.email=t@t"]
    succeed(*git, "init")
    succeed(*git, "add", ".")
    succeed(*git, "commit", "--no-gpg-sign", "-m", "all")
    url = f"git+file://localhost{sources}@{succeed(*git, 'rev-parse', 'HEAD').strip()}"
    installed = Installation(tmp_path / "env", f"git+{sources.as_uri()}")
    assert (installed.packages / "gradbook/_book/book/backpropagation.md").exists()
    for task in ("build", "read"):
        result = run(installed.command, task)
        assert result.returncode == 1
        assert f"-m pip install 'gradbook[book] @ {url}'" in result.stdout

    installed.borrow(lambda name: "jupyter_book" in name)
    succeed(installed.command, "notebooks", "copies", "--no-run")
    assert f'"gradbook @ {url}"]' in code("copies/backpropagation.ipynb")[0]
    assert not list(tmp_path.glob("copies/*.whl"))


def test_from_a_wheel_the_book_builds_and_is_served(sources, tmp_path, fill_cache):
    wheel = build_wheel(sources)
    installed = Installation(tmp_path / "env", wheel)
    assert (
        f"gradbook[book] @ {wheel.as_uri()}" in run(installed.command, "build").stdout
    )
    with ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    wheel.unlink()
    assert "pip install 'jupyter-book<2" in run(installed.command, "build").stdout

    installed.borrow(lambda name: "jupyter_book" in name)
    locate = "from gradbook.tools.publishing import site; print(site.project_folder())"
    fill_cache(Path(succeed(installed.python, "-c", locate).strip()))
    log = succeed(installed.command, "build", "--out", "my site")
    assert "Executing notebook" not in log
    assert (tmp_path / "my site/index.html").exists()
    assert all((tmp_path / f"my site/book/{name}.html").exists() for name in CHAPTERS)

    with ZipFile(tmp_path / "my site/notebooks" / wheel.name) as archive:
        assert set(archive.namelist()) == packed

    command = [installed.command, "read", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reading:
        try:
            line = next(line for line in reading.stdout if line.startswith("Read the"))
            url = re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
            page = build_opener(ProxyHandler({})).open(
                url + "book/backpropagation.html"
            )
            assert b"f_prime" in page.read()
        finally:
            reading.terminate()


def test_a_copy_installs_the_wheel_once_and_its_cells_run(tmp_path, command):
    command("notebooks", tmp_path / "copies", "--repo", "none", "--no-run")
    cells = code(tmp_path / "copies/logistic-regression.ipynb")
    (tmp_path / "gradbook").mkdir()  # such as a clone: it is not the package
    python = Installation(tmp_path / "env").python
    offline = {"PIP_NO_INDEX": 1, "PIP_NO_DEPS": 1, "PYTHONPATH": ""}

    lost = run(python, "-c", cells[0], cwd=tmp_path, **offline)
    assert lost.returncode and "upload it under Files" in lost.stdout
    start = "\n".join([*cells[:2], "print(gb.__file__)"])
    first = succeed(python, "-c", start, cwd=tmp_path / "copies", **offline)
    assert "Installing" in first and str(tmp_path / "env") in first
    assert succeed(python, "-c", cells[0], cwd=tmp_path, **offline) == ""
