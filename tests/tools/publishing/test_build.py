"""How the build behaves, on a book of two tiny chapters."""

import json
import os
import shutil
import signal
import subprocess
import sys
from zipfile import ZipFile

import psutil
import pytest
from jupyter_cache import get_cache

from chapters import CHECK_OF_DIFFERENCE, HEADER, ROOT, copy_project, replace_once, run
from gradbook.support import layout
from gradbook.tools.outputs import write_output
from gradbook.tools.publishing import freshness, running, site

EDITION = "_build/edition-without-solutions"
ONE = f"""
# One

Some prose.

$$
3 - 1 = 2
$$ (difference)

{CHECK_OF_DIFFERENCE}"""
TWO = """
# Two

```{code-cell} ipython3
from gradbook.notebook import quote

quote(count=f"{2 * 1000:,}")
```

There are {glue:text}`count` of them.
"""
FIGURE = """
```{code-cell} ipython3
:mystnb: {image: {alt: A straight line rises from left to right.}}

from gradbook import plots

plots.figure().plot([0, 1]);
```
"""
# It notes its process and its child's, and never ends.
ENDLESS = """
```{code-cell} ipython3
import os, pathlib, subprocess, sys

child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path("pids.new").write_text(f"{os.getpid()} {child.pid}")
os.replace("pids.new", "pids")
child.wait()
```
"""
# It can end only while that one is running.
BESIDE_IT = """
```{code-cell} ipython3
import os, time, numpy, threadpoolctl

while not os.path.exists("pids"):
    time.sleep(0.05)
assert all(pool["num_threads"] == 1 for pool in threadpoolctl.threadpool_info())
```
"""


def build(project, *options):
    command = [sys.executable, "-m", "gradbook", "build", "--out", "out", *options]
    return run(*command, cwd=project, PYTHONPATH=project / "lib")


def plain_build(project):
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    return run(*command, "build", ".", cwd=project, PYTHONPATH=project / "lib")


def contents(path):
    if path.suffix != ".whl":
        return path.read_bytes()
    with ZipFile(path) as wheel:
        return b"".join(map(wheel.read, wheel.namelist()))


def chapters_run(result):
    assert result.returncode == 0, result.stdout
    assert "WARNING" not in result.stdout
    return result.stdout.count("Executed notebook")


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    project = tmp_path_factory.mktemp("first")
    copy_project(project, "lib", "_config.yml")
    shutil.copytree(ROOT / "book/_static", project / "book/_static")
    toc = "format: jb-book\nroot: book/one\nchapters:\n- file: book/two\n"
    (project / "_toc.yml").write_text(toc)
    (project / "book/one.md").write_text(HEADER + ONE)
    (project / "book/two.md").write_text(HEADER + TWO)
    assert chapters_run(build(project)) == 2
    return project


@pytest.fixture
def project(first_build, tmp_path):
    return shutil.copytree(first_build, tmp_path / "project")


def test_a_computed_number_reaches_the_prose(first_build):
    assert ">2,000</span> of them" in (first_build / "out/book/two.html").read_text(
        "utf-8"
    )
    assert (first_build / "out/index.html").exists()


def test_only_what_changed_runs_again(project):
    replace_once(project / "book/one.md", "Some prose", "Other prose")
    (project / "out/book/handout.pdf").write_text("mine")
    assert chapters_run(build(project)) == 0
    assert (project / "out/book/handout.pdf").read_text() == "mine"
    assert "Other prose" in (project / "out/book/one.html").read_text("utf-8")
    replace_once(project / "book/one.md", "3 - 1", "4 - 2")
    assert chapters_run(build(project)) == 1
    replace_once(project / "lib/gradbook/activations.py", "LEAK = 0.01", "LEAK = 0.02")
    assert chapters_run(plain_build(project)) == 2


def survivors(project):
    pids = map(int, (project / "book/pids").read_text().split())
    alive = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture
def two_at_once(monkeypatch):
    monkeypatch.setenv("GRADBOOK_DEVICE", "cpu")
    if running.workers() < 2:
        pytest.skip("needs the cores and the memory for two chapters")


def test_a_failed_cell_is_named_and_stops_the_chapter_beside_it(project, two_at_once):
    failing = BESIDE_IT + "\n```{code-cell} ipython3\nratio = 1 / 0\n```\n"
    (project / "book/one.md").write_text(HEADER + ONE + ENDLESS)
    (project / "book/two.md").write_text(HEADER + TWO + failing)
    result = build(project)
    assert result.returncode and not survivors(project)
    for words in ("two.md", "ratio = 1 / 0", "ZeroDivisionError"):
        assert words in result.stdout
    assert "one.md" not in result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_ctrl_c_stops_the_kernels_and_keeps_what_has_finished(project, two_at_once):
    (project / "book/one.md").write_text(HEADER + ONE + ENDLESS)
    (project / "book/two.md").write_text(HEADER + TWO + BESIDE_IT)
    variables = {"PYTHONPATH": str(project / "lib"), "OPENBLAS_NUM_THREADS": "2"}
    with subprocess.Popen(
        [sys.executable, "-m", "gradbook", "build"],
        cwd=project,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A job that was started in the background would pass on its deafness.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("two: Executed notebook" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) and not survivors(project)
    (project / "book/one.md").write_text(HEADER + "\n# One\n")
    assert "two: Executed" not in (result := build(project)).stdout
    assert result.returncode == 0


def test_the_longest_chapters_start_first(first_build, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "results_folder", lambda: tmp_path)
    recorded = {"one": 9000, "short": 0.001, "long": 900}  # "one" has since run here
    chapters = {name: {"seconds": seconds} for name, seconds in recorded.items()}
    (tmp_path / "book.json").write_text(json.dumps({"chapters": chapters}))
    paths = [tmp_path / f"{name}.md" for name in ("short", "one", "new", "long")]
    order = running.expected_seconds(paths, get_cache(first_build / site.RUNS))
    assert [path.stem for path in order] == ["long", "new", "one", "short"]


@pytest.mark.parametrize(
    ("free", "limit", "count"),
    [(64, "max", 8), (3.5, "max", 3), (64, 2 * 2**30, 2), (0.3, "max", 1)],
)
def test_memory_limits_the_chapters_at_once(tmp_path, monkeypatch, free, limit, count):
    memory = psutil.virtual_memory()._replace(available=int(free * 2**30))
    (tmp_path / "limit").write_text(f"{limit}\n")
    monkeypatch.setenv("GRADBOOK_DEVICE", "cpu")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(running.joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(running, "MEMORY_LIMITS", [tmp_path / "no", tmp_path / "limit"])
    assert running.workers() == count


def test_chapters_do_not_share_a_gpu(monkeypatch):
    monkeypatch.delenv("GRADBOOK_DEVICE", raising=False)
    monkeypatch.setattr(running.devices, "gpu_trouble", lambda: None)
    assert running.workers() == 1


def test_installing_mpi_runs_the_chapters_again(monkeypatch):
    monkeypatch.setattr(freshness, "launchers", list)
    before = freshness.library_hash()
    monkeypatch.setattr(freshness, "launchers", lambda: ["mpiexec"])
    assert freshness.library_hash() != before


def test_a_module_that_git_does_not_track_yet_runs_them_again(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "PACKAGE", tmp_path)
    (tmp_path / "__init__.py").touch()
    for words in (["init"], ["add", "."]):
        assert run("git", *words, cwd=tmp_path).returncode == 0
    before = freshness.library_hash()
    (tmp_path / "scaffolding.py").touch()
    assert freshness.library_hash() != before


def test_a_page_with_a_figure_is_not_read_again(project):
    (project / "book/two.md").write_text(HEADER + TWO + FIGURE)
    assert chapters_run(plain_build(project)) == 1
    assert list(project.glob("_build/html/_images/*.svg"))
    assert "0 added, 0 changed" in plain_build(project).stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3 - 1", "3 + 1", "(difference) fails"),
        ("Some prose.", "$$\n1 = 1\n$$ (unchecked)", "(unchecked) has no check"),
    ],
)
def test_no_way_of_building_passes_over_a_bad_result(project, old, new, message):
    replace_once(project / "book/one.md", old, new)
    for attempt in (plain_build, plain_build, build):
        result = attempt(project)
        assert result.returncode != 0
        assert message in result.stdout


def test_checks_must_be_folded_and_near_and_figures_described(project):
    replace_once(project / "book/one.md", ":tags: [hide-input]\n", "")
    far = "## Far\n\n$$\n1 = 1\n$$ (far)\n\n## Near\n\n![](blank.svg)"
    replace_once(project / "book/one.md", "Some prose.", far)
    check = '    holds()\nwith verify("far", "numbers") as holds:\n    holds()'
    replace_once(project / "book/one.md", "    holds()", check)
    (project / "book/blank.svg").write_text("<svg/>")
    result = build(project)
    assert result.returncode != 0
    for message in ("(difference) is not folded", "(far) has no check", "no alt text"):
        assert message in result.stdout


def test_a_warning_fails_the_build_every_time(project):
    replace_once(project / "book/one.md", "Some prose.", "See {eq}`nowhere`.")
    for _ in range(2):
        result = build(project)
        assert result.returncode != 0
        assert "nowhere" in result.stdout


def test_the_site_never_overwrites_other_files(tmp_path, first_build, command):
    (tmp_path / "index.html").write_text("mine")
    assert "other files" in command("build", "--out", tmp_path, status=1)
    assert "a file" in command("build", "--out", tmp_path / "index.html", status=1)
    assert (tmp_path / "index.html").read_text() == "mine"
    site.check_destination(first_build / "out")


@pytest.mark.parametrize("folder", ["out", "_build/html"])
def test_a_notebook_that_was_worked_in_survives_a_build(project, folder):
    replace_once(project / folder / "notebooks/two.ipynb", "2 * 1000", "my_work")
    replace_once(project / "book/one.md", "Some prose", "Other prose")
    result = build(project)
    assert result.returncode and "two.ipynb was edited" in result.stdout
    assert "my_work" in (project / folder / "notebooks/two.ipynb").read_text("utf-8")
    assert "Some prose" in (project / "out/book/one.html").read_text("utf-8")


def test_publishing_replaces_and_removes_only_its_own_unedited_files(project):
    built, out = project / site.BUILT, project / "out"
    for name in ("book/gone.html", "book/annotated.html"):
        (built / name).write_text("an old page")
    (built / "notebooks/Untitled.ipynb").write_text("not for the public")
    site.publish(built, out)
    for name in ("book/gone.html", "book/annotated.html"):
        (built / name).unlink()
    mine = ["book/annotated.html", "gradbook.pdf", "slides/one.html", "CNAME"]
    (out / "slides").mkdir()
    for name in mine:
        (out / name).write_text("mine")
    write_output(out / "upload.csv", b"another command's")

    assert site.publish(built, out) == [out / "book/annotated.html"]
    assert [(out / name).read_text() for name in mine] == ["mine"] * 4
    assert (out / "upload.csv").exists() and not (out / "book/gone.html").exists()
    assert not (out / "notebooks/Untitled.ipynb").exists()
    (out / "book/one.html").write_text("mine")
    with pytest.raises(FileExistsError, match=r"one\.html was edited"):
        site.publish(built, out)


def test_a_site_with_no_ledger_is_left_alone_with_advice(tmp_path, command):
    (tmp_path / ".buildinfo").touch()
    (tmp_path / "index.html").write_text("edited, perhaps")
    assert "delete the folder" in command("build", "--out", tmp_path, status=1)


def test_stray_files_reach_neither_the_site_nor_an_editions_copy(project):
    for folder in ("book", "book/_static", "lib/gradbook", f"{EDITION}/book"):
        (project / folder / "hw [1]/private").mkdir(parents=True)
        for name in ("hw [1]/private/key.json", "my_exercises.py", "marks.csv"):
            (project / folder / name).write_text("'top secret'")
    for options, folder in ([], "out"), (["--no-solutions"], EDITION):
        chapters_run(build(project, "--repo", "none", *options))
        files = [path for path in (project / folder).rglob("*") if path.is_file()]
        assert [path for path in files if b"top secret" in contents(path)] == []


def test_an_edition_without_solutions_holds_none(project):
    paper = (
        "```{exercise}\n:label: sum\n\nAdd.\n```\n\n```{solution-start} sum\n```\n\n"
        "The answer is zanzibar.\n\n```{solution-end}\n```\n\n"
        "<!-- graded exercises -->\n"
    )
    (project / "book/logistic-regression.md").write_text(
        HEADER + "\n# Two\n## Exercises\n" + paper
    )
    replace_once(project / "_toc.yml", "two", "logistic-regression")
    (project / "book/two.md").unlink()

    def mentions(words):
        files = (path for path in (project / "out").rglob("*") if path.is_file())
        return any(words.encode() in contents(path) for path in files)

    solutions = ["zanzibar", "odds = factor", "That is all that"]
    secret = "mean(gap**2)"
    private = ["--repo", "none", "--exercises", ROOT / "docs/my_exercises.py"]
    chapters_run(build(project, *private))
    assert all(map(mentions, solutions))
    assert mentions("Brier") and not mentions(secret)
    chapters_run(build(project, *private, "--no-solutions"))
    copy = (project / "out/notebooks/logistic-regression.ipynb").read_text("utf-8")
    assert "Brier" in copy and "check(after_evidence)" in copy
    assert not any(map(mentions, [*solutions, secret]))
    assert all(
        map(mentions, ["Brier", "after_evidence", "Go from probability to odds"])
    )
