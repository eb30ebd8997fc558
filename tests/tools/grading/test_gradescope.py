"""The zip's own scripts, run as Gradescope runs them."""

import json
import os
import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from chapters import run
from homework import FIRST, FULL, SECOND, first, notebook, write_files
from writing import answered, as_file


@pytest.fixture(scope="module")
def root(command, folder, program):
    program("apt-get")
    if os.geteuid() != 0:
        pytest.skip("needs root, as Gradescope's container has")
    with TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        command("gradescope", folder, "--out", root / "autograder.zip")
        with zipfile.ZipFile(root / "autograder.zip") as archive:
            archive.extractall(root / "source")
            mode = archive.getinfo("run_autograder").external_attr >> 16
        Path(shutil.copy(root / "source/run_autograder", root)).chmod(mode)
        (root / "autograder.zip").unlink()
        result = run("bash", root / "source/setup.sh", AUTOGRADER_ROOT=root)
        assert result.returncode == 0, result.stdout
        yield root


def submit(root, files):
    shutil.rmtree(root / "submission", ignore_errors=True)
    write_files(root / "submission", files)
    result = run(root / "run_autograder", cwd=root, AUTOGRADER_ROOT=root)
    assert result.returncode == 0, result.stdout
    return json.loads((root / "results/results.json").read_text())


def test_right_and_wrong_answers(root):
    assert submit(root, {"hw.ipynb": FULL})["score"] == 3
    results = submit(
        root, {"hw.py": f"!pip install x\n{first('return p * factor')}\n{SECOND}"}
    )
    assert results["score"] == 2
    wrong, right = results["tests"]
    assert (wrong["score"], wrong["max_score"], wrong["status"]) == (0, 1, "failed")
    assert (right["score"], right["max_score"], right["status"]) == (2, 2, "passed")
    assert "Multiply the odds" in wrong["output"]


def test_an_answer_runs_out_of_memory_before_the_default_container(root):
    results = submit(root, {"hw.py": first("return np.ones(75_000_000)[0] * p")})
    assert "MemoryError" in results["tests"][0]["output"]


def test_a_newer_pythons_notebook_with_magics(root):
    cells = ['%time one = int(f"{"1"}")', FIRST.replace("1 +", "one +"), SECOND]
    assert submit(root, {"hw.ipynb": notebook(*cells)})["score"] == 3


def test_what_needs_review_is_tagged(root):
    results = submit(root, {"hw.ipynb": notebook(("markdown", FIRST), SECOND)})
    assert [test["tags"] for test in results["tests"]] == [["needs review"], []]
    assert "submit again" in results["output"]


def test_written_questions_are_left_to_manual_grading(root, command, tmp_path):
    command("assign", "after_evidence", "bias-only", "unequal-costs", "--out", tmp_path)
    said = command("gradescope", tmp_path)
    assert "manual grading" in said and "bias-only (2), unequal-costs (2)" in said
    other = root / "written"
    with zipfile.ZipFile(tmp_path / "private/autograder.zip") as archive:
        archive.extractall(other / "source")
    for name in ("venv", "run_autograder"):
        (other / name).symlink_to(root / name)
    cells = answered(tmp_path, {"bias-only": "The logit."})
    cells[3]["source"] = FIRST
    results = submit(other, {"hw.ipynb": as_file(cells)})
    assert results["score"] == sum(test["max_score"] for test in results["tests"]) == 1
    assert "is not your total" in results["output"]
    assert "bias-only: found.\nunequal-costs: blank." in results["output"]


@pytest.mark.parametrize("files", [{}, {"hw.pdf": ""}])
def test_an_unreadable_submission_says_so(root, files):
    assert "needs review" in submit(root, files)["output"]


@pytest.mark.parametrize(
    ("path", "mode"), [("source/private/key.json", "r"), ("results/results.json", "w")]
)
def test_an_answer_can_reach_neither_the_key_nor_the_results(root, path, mode):
    cells = [f"q = open({str(root / path)!r}, {mode!r})", first("return q")]
    results = submit(root, {"hw.ipynb": notebook(*cells)})
    assert results["score"] == 0
    assert "PermissionError" in results["tests"][0]["output"]
