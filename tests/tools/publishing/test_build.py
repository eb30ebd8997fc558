"""How the build behaves, on a book of two tiny chapters."""

import shutil
import sys
from zipfile import ZipFile

import pytest

from chapters import CHECK_OF_DIFFERENCE, HEADER, ROOT, copy_project, replace_once, run
from gradbook.support import layout
from gradbook.tools.outputs import write_output
from gradbook.tools.publishing import freshness, site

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
