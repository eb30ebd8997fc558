"""Do what a student and an instructor would, in a copy of the project.

It runs on any system, and needs only a network: run.py installs the rest in the copy.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from services import CLEAN, ROOT, emptied

FILES = ["run.py", "pyproject.toml", "hatch_build.py", "constraints.txt", "README.md"]
FILES += ["LICENSE", "_config.yml", "_toc.yml"]
EXERCISE = "after_evidence"
NAMES = ["Студент А", "学生 B"]  # outside the code page that Windows gives a pipe

IN_A_KERNEL = """
import sys, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], 4)
notebook.cells += map(nbformat.v4.new_code_cell, sys.argv[2:])
nbclient.execute(notebook, timeout=120)
for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
    print(ascii(output.get("text") or output["data"]["text/plain"]))
"""
ENDLESS = f"def {EXERCISE}(*given):\n    while True: pass\ncheck({EXERCISE});"
TRAIN = """
import gradbook as gb
data = gb.datasets.fashion_sample()
net, optimizer = gb.Network([784, 64, 10]), gb.Nesterov(lr=0.01, momentum=0.9)
for _ in range(2):
    gb.train(net, data.X_train, data.y_train, optimizer)
    gb.save("r\\u00e9seau.safetensors", net, optimizer)
    loaded, optimizer = gb.load("r\\u00e9seau.safetensors")
assert (loaded.theta.flat == net.theta.flat).all()
assert loaded.accuracy(data.X_test, data.y_test) > 0.7
"""
SMALL_BOOK = """---
jupytext:
  text_representation: {extension: .md, format_name: myst}
kernelspec: {display_name: Python 3, language: python, name: python3}
---

# One → two

:::{slide} A slide
:::

```{literalinclude} ../lib/gradbook/activations.py
```

$$
3 - 1 = 2
$$ (difference)

```{code-cell} ipython3
:tags: [hide-input]
:mystnb: {image: {alt: A straight line rises from left to right.}}

from gradbook import plots
from gradbook.checks import verify

with verify("difference", "numbers") as holds:
    holds()
plots.figure().plot([0, 1]);
```
"""


class Copy:
    """The project in another folder, whose .venv lasts from one run to the next."""

    def __init__(self, folder: Path, lacks_deno: bool) -> None:
        self.lacks_deno = lacks_deno or sysconfig.get_platform() == "win-arm64"
        self.project, self.work = folder / "project", emptied(folder / "my course")
        for name in ("lib", "book", "benchmarks"):
            shutil.copytree(
                ROOT / name, emptied(self.project / name), dirs_exist_ok=True
            )
        for name in FILES:
            shutil.copy(ROOT / name, self.project)

    def task(self, *words: str, expect: str = "", status: int = 0) -> str:
        """`python run.py WORDS`."""
        print("run.py", *words, flush=True)
        return self._run(
            [sys.executable, self.project / "run.py", *words], expect, status
        )

    def python(self, what: str, code: str, *words: str, expect: str = "") -> str:
        """Run code in the environment that run.py made."""
        print(what, flush=True)
        program = "Scripts/python.exe" if os.name == "nt" else "bin/python"
        return self._run(
            [self.project / ".venv" / program, "-c", code, *words], expect, 0
        )

    def _run(self, command: list[str | Path], expect: str, status: int) -> str:
        result = subprocess.run(
            command,
            cwd=self.work,
            env=CLEAN,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        said = result.stdout + result.stderr
        if result.returncode != status or expect not in said or "Traceback" in said:
            raise SystemExit(f"Expected status {status} and {expect!r}, but:\n{said}")
        return result.stdout


def as_a_reader(copy: Copy) -> None:
    """The library, and the chapters as notebooks."""
    assert len(json.loads(copy.task("exercises", "--json"))) >= 90
    copy.task("exercises", expect=EXERCISE)
    copy.python("train, save and load", TRAIN)
    for _ in range(2):
        copy.task(
            "notebooks", "copies", "--repo=none", "--no-run", expect="notebooks are in"
        )


def as_a_student(copy: Copy) -> None:
    """The self-check, on right, unwritten and endless answers."""
    copy.task("assign", "logistic-regression", "--out", "hw1")
    right = copy.python("the solutions", IN_A_KERNEL, "hw1/solution/hw1.ipynb")
    student = [IN_A_KERNEL, "hw1/student/hw1.ipynb", ENDLESS]
    wrong = copy.python("the handout, and a loop", *student, expect="endless loop")
    passed = ": right."
    assert right.count(passed) == len(right.splitlines()) > 0, right
    assert passed not in wrong, wrong


def as_an_instructor(copy: Copy) -> None:
    """From a sample class to the upload."""
    copy.task("sample-class", "hw1", "--out", "sample", "--students", "8")
    grade = ["grade", "hw1", "sample/submissions", "--out", "results"]
    if copy.lacks_deno:
        copy.task(*grade, expect="none can start here", status=1)
        grade.append("--no-sandbox")
    copy.task(*grade, expect="7 graded, 1 to review")
    copy.task("fill", "results", "sample/gradebook.csv")
    copy.task("gradescope", "hw1")
    with zipfile.ZipFile(copy.work / "hw1/private/autograder.zip") as archive:
        for script in ("setup.sh", "run_autograder"):
            assert b"\r" not in archive.read(script), f"{script} has Windows line ends"

    marks = "student,status,score,max_score\n{},graded,5,10\n{},graded,7,10\n"
    canvas = "Student,ID,Section,Homework (1)\nPoints Possible,,,10\n{},1,A,\n"
    (copy.work / "marks.csv").write_text(marks.format(*NAMES), "utf-8")
    (copy.work / "canvas.csv").write_text(canvas.format(*NAMES), "utf-8")
    copy.task("fill", "marks.csv", "canvas.csv", expect=" B")  # who is left out
    assert f"{NAMES[0]},1,A,5" in (copy.work / "upload.csv").read_text("utf-8")


def as_an_author(copy: Copy) -> None:
    """A book of two short pages, built twice."""
    toc = "format: jb-book\nroot: book/front\nchapters:\n- file: book/one\n"
    (copy.project / "_toc.yml").write_text(toc)
    (copy.project / "book/front.md").write_text("# Front\n")
    (copy.project / "book/one.md").write_text(SMALL_BOOK, "utf-8")
    emptied(copy.project / "_build")
    for _ in range(2):
        copy.task("build", "--out", "site", "--slides", expect="The book is at")
    for file in ("book/one.html", "slides/one.html", "notebooks/one.ipynb"):
        assert "One → two" in (copy.work / "site" / file).read_text("utf-8")


def main() -> None:
    """Run the check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, default=ROOT / "_build/walk-through")
    parser.add_argument("--lacks-deno", action="store_true", help="as under Wine")
    options = parser.parse_args()
    copy = Copy(options.keep.resolve(), options.lacks_deno)
    for role in (as_a_reader, as_a_student, as_an_instructor, as_an_author):
        role(copy)
    print(f"All of it worked on {sys.platform}, with Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
