"""Packages carry the project's own files, and nothing that was left among them."""

import io
import sys
import tarfile
from zipfile import ZipFile

import pytest

from chapters import ROOT, copy_project, run
from gradbook.tools.publishing import sources, wheel

FOLDERS = ["lib", "book", "benchmarks/results"]
STRAYS = ["hw/private/key.json", "hw/s1.py", "hw/report.html", "key.json", "notes.md"]
STRAYS += ["my_exercises.py", "hw.ipynb", "grades.csv", ".env", "autograder.zip"]


def git(folder, *words):
    return run("git", *words, cwd=folder).stdout.splitlines()


def own(root):
    files = sources.wheel_contents(root / "lib/gradbook", root).values()
    return {file.relative_to(root).as_posix() for file in files}


@pytest.fixture
def project(tmp_path, program):
    program("git")
    root = tmp_path / "project"
    root.mkdir()
    copy_project(root, *FOLDERS, "_config.yml", "_toc.yml", "pyproject.toml")
    copy_project(root, "hatch_build.py", "README.md", "LICENSE")
    return root


def test_every_committed_file_is_carried(program):
    program("git")
    committed = set(git(ROOT, "ls-files", *FOLDERS))
    assert len(committed) > 100
    assert {name for name in committed if (ROOT / name).exists()} <= own(ROOT)


@pytest.mark.parametrize("is_checkout", [True, False])
def test_no_package_carries_a_stray_file(project, tmp_path, is_checkout):
    expected = sources.wheel_contents(project / "lib/gradbook", project).keys()
    strays = STRAYS
    if is_checkout:
        git(project, "init")
        git(project, "add", ".")
        strays = [*STRAYS, "answers.py"]
    places = [
        "",
        "book",
        "book/_static",
        "lib",
        "lib/gradbook",
        "lib/gradbook/tools/grading",
    ]
    for path in (project / place / name for place in places for name in strays):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("'top secret'")

    ours = "import sys, gradbook.tools.publishing.wheel as w; "
    ours += "open(sys.argv[1], 'wb').write(w.contents())"
    hatch = ["-m", "build", "--no-isolation", "--sdist", "--wheel", "-o", tmp_path]
    for words in (["-P", *hatch], ["-Pc", ours, tmp_path / "ours.whl"]):
        made = run(sys.executable, *words, cwd=project, PYTHONPATH=project / "lib")
        assert made.returncode == 0, made.stdout
    wheels = list(tmp_path.glob("*.whl"))
    assert len(wheels) == 2
    for packed_wheel in wheels:
        with ZipFile(packed_wheel) as archive:
            assert {n for n in archive.namelist() if "dist-info" not in n} == expected
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        packed = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    assert len(packed) > len(expected)
    assert [name for name in packed if b"top secret" in packed[name]] == []


def test_equal_files_give_equal_wheels(tmp_path, monkeypatch):
    (tmp_path / "wheel.py").write_text("raise SystemExit('a file of the user')")
    monkeypatch.chdir(tmp_path)
    contents = wheel.contents()
    assert contents == wheel.contents() and contents.endswith(wheel.MARK)
    with ZipFile(io.BytesIO(contents)) as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}


def test_an_authors_new_files_are_carried_before_they_are_committed(project):
    git(project, "init")
    git(project, "add", ".")
    before = own(project)
    new = {
        "book/new.md": "![A dot](art/dot.svg) {download}`the data <my data.csv>` "
        "np.load('w.npy'), unlike `key.json` or [this](../README.md)",
        "book/art/dot.svg": "",
        "book/my data.csv": "",
        "book/w.npy": "",
        "book/_static/new.css": "p { background: url(paper.png) }",
        "book/_static/paper.png": "",
        "lib/gradbook/new/__init__.py": "from gradbook.new import (\n    deeper,\n)",
        "lib/gradbook/new/deeper.py": "",
    }
    for name, text in (new | {"book/key.json": ""}).items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    lines = {
        "_toc.yml": "      - file: book/new",
        "lib/gradbook/experiments/ring.py": "import gradbook.new",
    }
    for name, line in lines.items():
        with (project / name).open("a") as file:
            print(line, file=file)
    assert own(project) - before == set(new)


def test_git_ignores_an_instructors_exercises_but_not_the_guides(program):
    program("git")
    names = ["my_exercises.py", "book/my_exercises.py", "docs/my_exercises.py"]
    assert git(ROOT, "check-ignore", "--no-index", *names) == names[:2]
