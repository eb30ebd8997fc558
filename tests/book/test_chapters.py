import re
import sys
from collections import Counter

import jupytext
import nbformat
import pytest

from chapters import CHAPTERS, NOTEBOOKS, PAGES, ROOT, code_cells, run, source
from gradbook.checks import tex
from gradbook.tools.publishing.pages import PLACEHOLDER, without_solutions


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_runs_under_nbval_with_nothing_on_stderr(page, executed):
    cells = nbformat.read(executed(page), 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert outputs
    assert not [output.text for output in outputs if output.get("name") == "stderr"]


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_the_code_passes_ruff(page, tmp_path):
    jupytext.write(jupytext.reads(source(page), "md:myst"), tmp_path / "page.ipynb")
    rules = ["--isolated", "--select", "E,F,W", "--ignore", "E741,E402"]
    result = run(
        sys.executable, "-m", "ruff", "check", *rules, "page.ipynb", cwd=tmp_path
    )
    assert result.returncode == 0, result.stdout


def test_the_table_of_contents_lists_every_page():
    assert sorted(PAGES) == sorted(path.stem for path in (ROOT / "book").glob("*.md"))
    assert [page for page in PAGES if "{code-cell}" in source(page)] == NOTEBOOKS


def test_no_label_is_used_twice():
    labels = Counter(
        label for page in PAGES for _, label in tex.LABELLED.findall(source(page))
    )
    assert max(labels.values()) == 1, labels.most_common(3)


def test_no_link_needs_a_solution():
    """Or the edition without solutions would not build."""
    text = "\n".join(without_solutions(source(page)) for page in PAGES)
    linked = set(re.findall(r"\{eq\}`(.+?)`", text))
    assert not linked - set(tex.labelled_formulas(text))


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_has_all_its_parts(chapter):
    text = source(chapter)
    ending = ["What goes wrong", "Summary", "Exercises", "Further reading"]
    assert re.findall(r"^## (.+)", text, re.MULTILINE)[-4:] == ending
    assert sum("figure" in c.metadata.get("mystnb", {}) for c in code_cells(text)) >= 4
    assert text.count(PLACEHOLDER) == 1
    assert text.count("{exercise}") == text.count("{solution-start}") >= 2


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for name in ("README.md", "docs/estimators.md", "docs/library.md"):
        text = (ROOT / name).read_text("utf-8")
        for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(example, namespace)
    data = namespace["data"]
    assert namespace["net"].accuracy(data.X_test, data.y_test) > 0.8
