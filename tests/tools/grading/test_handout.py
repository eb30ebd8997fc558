import base64
import json
import re
import shutil
import sys
import zlib
from collections import Counter
from importlib import import_module
from pathlib import Path

import nbformat
import pytest

from chapters import CHAPTERS, ROOT, replace_once, run
from gradbook.exercises import catalogue, modules
from gradbook.exercises.definition import LENDABLE
from gradbook.tools.grading import documents, handout, sandbox
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.bundle import bundle, library
from homework import FIRST

PRIVATE = ROOT / "docs/my_exercises.py"
RUN_ALL = """
import json, sys
sys.modules.update(dict.fromkeys(["gradbook", "scipy"]))  # importing them now fails
names = {"__name__": "__main__"}
for cell in json.load(open(sys.argv[1], encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        exec("".join(cell["source"]), names)
"""


def run_all(path, python=sys.executable):
    nbformat.validate(nbformat.read(path, 4))
    result = run(python, "-c", RUN_ALL, path, PYTHONUTF8=1, MPLBACKEND="agg")
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.mark.parametrize("version", ["3.9", None, "newest"])
def test_both_notebooks_run_with_numpy_alone(command, tmp_path, other_python, version):
    python = other_python(version) if version else sys.executable
    listed = json.loads(command("exercises", "--json", "--exercises", PRIVATE))
    assert all(len(row["mistakes"]) >= 2 and row["points"] for row in listed)
    assert {row["chapter"] for row in listed if not row["project"]} == set(CHAPTERS)
    listed = [row for row in listed if not row["project"]]
    command("assign", *CHAPTERS, "--exercises", PRIVATE, "--out", tmp_path / "all")
    for part, verdict in [("student", ": not attempted."), ("solution", ": right.")]:
        shown = run_all(tmp_path / "all" / part / "all.ipynb", python)
        assert shown.count(verdict) == len(listed), shown


def test_every_solution_earns_its_marks_in_the_sandbox(command, tmp_path, launch):
    command("assign", *CHAPTERS, "--exercises", PRIVATE, "--out", tmp_path / "all")
    command(
        "grade", tmp_path / "all", tmp_path / "all/solution", "--out", tmp_path / "r"
    )
    row = (tmp_path / "r/grades.csv").read_text().splitlines()[1].split(",")
    assert row[1] == "graded"
    assert row[2] == row[3]


PROJECTS = catalogue.projects() | {"clothes": catalogue.private([PRIVATE])[-1].project}


@pytest.mark.parametrize("name", PROJECTS)
def test_a_project_runs_to_its_finale_and_earns_its_marks(
    command, tmp_path, launch, name
):
    command("assign", name, "--exercises", PRIVATE, "--out", tmp_path / "p")
    parts = len(PROJECTS[name].parts)
    blank = run_all(tmp_path / "p/student/p.ipynb")
    assert blank.count(": not attempted.") == parts, blank
    assert "write the parts above first" in blank
    solved = run_all(tmp_path / "p/solution/p.ipynb")
    assert solved.count(": right.") == parts, solved
    assert "write the parts above first" not in solved
    command("grade", tmp_path / "p", tmp_path / "p/solution", "--out", tmp_path / "r")
    row = (tmp_path / "r/grades.csv").read_text().splitlines()[1].split(",")
    assert row[1:3] == ["graded", row[3]]


def test_the_bundled_modules_define_no_name_twice():
    checker = bundle(*map(import_module, modules.CHECKER))
    for text in (checker + library(LENDABLE), sandbox._program()):
        names = re.findall(r"^(?:def |class |(?=\w+(?::.*)? = ))(\w+)", text, re.M)
        assert [name for name, count in Counter(names).items() if count > 1] == []


def test_a_chapters_copy_can_be_handed_in(command, tmp_path, mark_files):
    command("notebooks", tmp_path / "copies", "--no-run")
    copy = nbformat.read(tmp_path / "copies/logistic-regression.ipynb", 4)
    (cell,) = [c for c in copy.cells if c.source.startswith("def after_evidence")]
    cell.source = f"{FIRST}\n\n\ncheck(after_evidence)"
    marks = mark_files({"copy.ipynb": nbformat.writes(copy)})
    assert marks.status == "graded"
    assert [verdict.status for verdict in marks.verdicts] == ["right", "not attempted"]


def test_git_ignores_an_assignment_whatever_it_is_called(command, tmp_path, program):
    run(program("git"), "init", tmp_path)
    command("assign", "after_evidence", "--out", tmp_path / "week 1")
    assert run("git", "status", "--porcelain", cwd=tmp_path).stdout == ""


def test_the_students_notebook_holds_no_secret(command, tmp_path):
    options = ["--exercises", PRIVATE, "--seed", 987654321, "--out", tmp_path / "hw"]
    command("assign", "brier_score", *options)
    text = (tmp_path / "hw/student/hw.ipynb").read_text("utf-8")
    packed = re.search(r"[\w+/]{1000,}=*", text)[0]
    text += zlib.decompress(base64.b64decode(packed)).decode()
    (question,) = read_assignment(tmp_path / "hw").questions
    assert "the score is a mean" in text
    assert "gap**2" in question.solution
    for secret in [
        "gap = gb",
        "gap**2",
        "987654321",
        json.dumps(question.sheet["inputs"][-1]),
    ]:
        assert secret not in text


def test_each_assignment_has_its_own_inputs_unless_the_seed_is_given(command, tmp_path):
    def key(name, *options):
        command("assign", "after_evidence", "--out", tmp_path / name, *options)
        return (tmp_path / name / "private/key.json").read_bytes()

    assert key("a") != key("b")
    assert key("c", "--seed", 5) == key("d", "--seed", 5)


def test_mistakes_in_the_command_are_named(command, folder, tmp_path):
    before = (folder / "private/key.json").read_bytes()
    assert "in use" in command("assign", "networks", "--out", folder, status=1)
    assert (folder / "private/key.json").read_bytes() == before
    assert "Did you mean networks?" in command(
        "assign", "network", "--out", tmp_path, status=1
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    permits=[gb.sigmoid],\n", "", "must stand alone"),
        ("(gap**2)", "(gap * np.nan)", "finite numbers"),
        ('"np.sum"', '"np.average"', "no input shows up the mistake sums_the_batch"),
        ("(z > 0) != y", "(gb.sigmoid(z) - y) ** 2", "mistake counts_wrong_decisions"),
        ("# A name,", 'brier_score.add_starter({"**2": "*gap"})\n#', "in the starter"),
        ('"np.sum"', '"np.summ"', "mistake sums_the_batch: it raises AttributeError"),
        ("np.mean(gap", "np.average(gap", "sums_the_batch: 'np.mean' does not occur"),
        (", rng.integers(2, size=size))", ")", "must return a tuple"),
        ("brier_score(z", "after_evidence(z", "NameError"),
    ],
)
def test_a_faulty_private_exercise_is_refused(command, tmp_path, old, new, message):
    file = Path(shutil.copy(PRIVATE, tmp_path))
    replace_once(file, old, new)
    options = ["--exercises", file, "--out", tmp_path / "hw"]
    assert message in command("assign", "brier_score", *options, status=1)
    assert not (tmp_path / "hw").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 3", "format = 4", "upgrade"),
        ("points = 2", "points = -2", "points of weighted_binary_loss"),
        ("points = 2", "point = 2", "lacks the setting 'points'"),
        ("points = 2", "points = 2,5", "line"),
        ('"after_evidence"', '"other"', "exactly these"),
        ("megabytes = 1000", "megabytes = 10", "400 or more"),
    ],
)
def test_faulty_settings_are_named(folder, tmp_path, old, new, message):
    shutil.copytree(folder, tmp_path / "hw")
    replace_once(tmp_path / "hw/private/settings.toml", old, new)
    with pytest.raises(ValueError, match=message):
        read_assignment(tmp_path / "hw")


def test_an_assignment_of_format_1_is_still_graded(command, tmp_path, launch):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    command("grade", tmp_path / "hw", tmp_path / "class", "--out", tmp_path / "r")
    assert (tmp_path / "r/grades.csv").read_text().splitlines() == [
        "student,status,score,max_score,decayed_step,revision (read-only)",
        "solved,graded,2,2,2,1",
        "untouched,graded,0,2,0,1",
    ]
    shutil.copytree(tmp_path / "class", tmp_path / "hw/student")  # as it was handed out
    (question,) = read_assignment(tmp_path / "hw").questions
    assert len(question.self_check["inputs"]) == 20


def test_the_set_up_cells_data_does_not_count_as_the_students_code(
    tmp_path, monkeypatch
):
    notebook = handout.assign(handout.choose(["after_evidence"], []), tmp_path / "hw")
    monkeypatch.setattr(documents, "MAX_CODE", 2000)
    assert notebook.stat().st_size > 10_000
    assert "def after_evidence" in documents.read_document(notebook, "hw.ipynb").code
