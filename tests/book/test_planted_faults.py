"""The checks bite: each fault, planted in a copy of the project, fails its chapter."""

import pytest

from chapters import copy_project, replace_once, run_nbval

FAULTS = {
    "hidden delta without the slope": (
        "backpropagation",
        "lib/gradbook/backprop.py",
        "(delta @ W[l]) * f_prime(Z[l])",
        "(delta @ W[l])",
    ),
    "softmax delta without the label": (
        "softmax-regression",
        "lib/gradbook/losses.py",
        "delta[rows, y] -= 1",
        "delta[rows, y] -= 0",
    ),
    "Nesterov without the look-ahead": (
        "momentum-and-nesterov",
        "lib/gradbook/optimizers/rules.py",
        "return theta + self.momentum * V",
        "return theta",
    ),
    "a sign in a displayed formula": (
        "logistic-regression",
        "book/logistic-regression.md",
        r"\boxed{p - y}",
        r"\boxed{p + y}",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_chapter_fails_at_a_check(fault, tmp_path):
    chapter, file, right, wrong = FAULTS[fault]
    copy_project(tmp_path, "lib", "book")
    replace_once(tmp_path / file, right, wrong)
    text = (tmp_path / "book" / f"{chapter}.md").read_text("utf-8")
    result = run_nbval(text, tmp_path / "chapter.ipynb", PYTHONPATH=tmp_path / "lib")
    assert result.returncode == 1
    assert "with verify(" in result.stdout
    assert "FormulaError" in result.stdout or "AssertionError" in result.stdout
