"""Mending, dropping and restoring exercises after they were handed out."""

import json
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest

from chapters import replace_once
from courses import A, B, Course
from gradbook.tools.grading import amending, origins, workers
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.revisions import REVISION
from homework import write_files

# The reference adds, where the statement asks for the mean.
SOURCE = """
import numpy as np
from gradbook.exercises import draw, exercise

def numbers(rng, size):
    return (draw.numbers(rng, size + 1),)

@exercise(chapter="c", title="Mean", statement="Return the mean.", inputs=numbers,
          points=2)
def middle(x):
    return np.sum(x)

@exercise(chapter="c", title="Less", statement="Return x - middle(x).", inputs=numbers,
          builds_on=[middle])
def centered(x):
    return x - middle(x)
"""
LATER = "\ndef centered(x):\n    return x - middle(x)"
WHY = "--reason", "The check <added>."


def handed_in(formula, saved=""):
    cells = [
        {"source": f"def middle(x):\n    return {formula}{LATER}"},
        {
            "source": "check(middle)",
            "outputs": [{"output_type": "stream", "text": saved}],
        },
    ]
    return json.dumps({"cells": [cell | {"cell_type": "code"} for cell in cells]})


@pytest.fixture
def marks_here(launch, monkeypatch):
    """The real grader, with no workers to start."""

    def mark_all(submissions, setting, *_):
        return {s.student: asdict(setting.mark(s, *setting[1:])) for s in submissions}

    monkeypatch.setattr(workers, "mark_all", mark_all)
    monkeypatch.setattr(workers, "grader_files", set)
    monkeypatch.setattr("os.fsync", lambda _: None)


@pytest.fixture
def faulty(command, tmp_path):
    course = Course(command, tmp_path)
    course.source = write_files(tmp_path, {"mine.py": SOURCE}) / "mine.py"
    command("assign", "c", "--exercises", course.source, "--out", tmp_path / "hw")
    return course


def test_mend_then_accept_both_then_restore(faulty, marks_here):
    course = faulty
    course.grade(
        s0=handed_in("np.sum(x)", "middle: right."),  # went by the self-check
        s1=handed_in("np.mean(x)", "middle: wrong."),  # went by the statement
        s2=handed_in("np.max(x)", "middle: right."),  # neither version bears it out
    )
    first = course.table()
    assert course.fill() == {"s0": 3, "s1": 1}
    assert "mend its source first" in course.regrade("--mend", "middle", *WHY, status=1)
    replace_once(course.source, "np.sum", "np.mean")
    key = (course.root / "hw/private/key.json").read_bytes()
    assert "middle no longer matches its key, in its reference" in course.grade()
    assert "no longer matches" in course.page("report")
    assert [row | {REVISION: "1"} for row in course.table()] == first
    shutil.rmtree(course.root / "class")

    said = course.regrade("--mend", "middle", *WHY)
    assert [line for line in said.splitlines() if line.startswith("Changed")] == [
        "Changed: s0: middle from 2 to 0; score from 3 to 1",
        "Changed: s1: middle from 0 to 2; score from 1 to 3",
    ]
    assert "rose: 1. Fell: 1. Stayed: 1." in said and "no longer" not in said
    assert "centered: This exercise was corrected" in said
    assert course.fill() == {"s0": 1, "s1": 3}
    assert "The reason: The check &lt;added&gt;." in course.page("feedback/s0")

    said = course.regrade("--accept-both", "middle", *WHY)
    assert "s0: middle from 0 to 2" in said and "Fell: 0" in said
    assert "before the correction" in course.page("feedback/s0")
    assert "before the correction" not in course.page("feedback/s1")
    course.grade("late", s3=handed_in("np.sum(x)"))
    assert course.fill() == {"s0": 3, "s1": 3, "s3": 3}
    assert course.page("report").count("Scores that rose") == 2

    course.regrade("--restore", "middle")
    assert [row | {REVISION: "1"} for row in course.table()[:3]] == first
    assert not read_assignment(course.root / "hw").amendments
    assert (course.root / "hw/private/key.json").read_bytes() == key


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("return np.sum(x)", "# All of them.\n    return np.sum( x )", None),
        ("Return the mean.", "Return the sum.", None),
        ("size + 1", "size + 2", "middle no longer matches its key, in its inputs"),
        ("points=2", "points=2, rtol=0.01", "in its tolerance."),
        ("points=2", "points=2, edges=[(np.zeros(2),)]", "in its inputs."),
        ("np.sum", "np.mean", "centered no longer matches its key, in its earlier"),
        ("import numpy", "import numpy numpy", "mine.py does not run"),
        ("def centered", "def other", "with the source of centered"),
    ],
)
def test_what_counts_as_a_change_of_source(faulty, old, new, found):
    replace_once(faulty.source, old, new)
    folder = faulty.root / "hw"
    warnings = " ".join(origins.warnings(read_assignment(folder), folder))
    assert found in warnings if found else not warnings


def test_a_later_part_follows_only_as_far_as_it_must(faulty):
    folder = faulty.root / "hw"

    def amend(name, action):
        plan = amending.plan(read_assignment(folder), folder, {name: action}, action)
        amending.save(folder, plan)
        return {k: (len(a.versions), a.dropped, a.reason) for k, a in plan.items()}

    replace_once(faulty.source, "points=2", "points=2, rtol=0.01")
    assert amend("middle", "mend") == {"middle": (1, False, "mend")}
    amend("centered", "drop")
    replace_once(faulty.source, "np.sum", "np.mean")
    assert amend("middle", "accept-both")["centered"] == (1, True, "drop")
    assert amend("middle", "restore") == {"centered": (0, True, "drop")}
    amend("centered", "mend")
    amend("middle", "drop")
    assert amend("middle", "restore") == {"centered": (1, False, "mend")}


def test_a_source_may_move_and_a_faulty_mend_changes_nothing(faulty, monkeypatch):
    course, folder = faulty, faulty.root / "hw"
    monkeypatch.setattr(workers, "mark_all", lambda found, *_: {"s0": "no room"})
    course.grade("class", "--no-sandbox", s0="", status=1)
    moved = course.source.rename(course.root / "moved.py")
    assert "mine.py is gone" in course.regrade("--mend", "middle", *WHY, status=1)
    replace_once(moved, "np.sum(x)", "np.sum(x) + np.random.rand()")
    options = "--mend", "middle", "--exercises", moved, "--no-sandbox"
    before = {p: p.read_bytes() for p in folder.glob("private/*")}
    assert "same result each time" in course.regrade(*options, *WHY, status=1)
    replace_once(moved, "np.sum(x) + np.random.rand()", "np.mean(x)")
    assert "--reason" in course.regrade(*options, status=1)
    assert "choose --mend or" in course.regrade(*options, "--drop", "middle", status=1)
    assert "not one of" in course.regrade("--drop", "mean", *WHY, status=1)
    assert before == {p: p.read_bytes() for p in folder.glob("private/*")}
    for _ in range(2):
        assert "The grader failed on s0" in course.regrade(*options, *WHY, status=1)
    shutil.copytree(course.root, elsewhere := course.root.with_name("moved-together"))
    moved.unlink()
    assignment = read_assignment(elsewhere / "hw")
    assert not origins.warnings(assignment, elsewhere / "hw")
    assert [len(q.earlier) for q in assignment.questions] == [1, 1]
    course.command("gradescope", folder)
    with zipfile.ZipFile(folder / "private/autograder.zip") as archive:
        members = [name for name in archive.namelist() if name.startswith("private/")]
        archive.extractall(course.root / "container", members)
    assert read_assignment(course.root / "container") == assignment


def test_a_drop_frees_the_rows_it_held_and_can_be_undone(course):
    course.override("s1", B, "1")
    course.edit("s0", score="2.5")
    said = course.regrade("--drop", B, *WHY)
    for line in [
        "The maximum went from 3 to 1.",
        f"Changed: s1: {B} from 1 to 0; score from 2 to 1\n",
        f"Override: s1: {B} 1, set by marker a, does not count",
        f"Changed: s2: {B} from none to 0; now graded",
        "Override: s0: score 2.5, set in grades.csv, is kept, and held for review",
    ]:
        assert line in said
    assert course.fill() == {"s1": 1, "s2": 1}
    assert "counts for nobody" in course.page("feedback/s2")
    assert "was dropped" in course.override("s1", B, "0", status=1)
    course.grade("late", s3="r?")
    assert course.row("s3")[:2] == ("graded", "1")
    course.regrade("--restore", B)
    assert course.fill() == {"s0": 2.5, "s1": 2}


def test_overrides_stand_unless_they_would_hide_the_change(course, monkeypatch):
    course.grade(s0="rw", s1="rw", s2="r?", s3="rw", s4="rr", s5="rw", s6="rw")
    for student, column, points in [(0, B, 1), (1, B, 2), (2, B, 1), (3, "score", 2)]:
        course.override(f"s{student}", column, points)
    course.override("s4", B, "1")
    course.override("s5", A, "0.5")
    rows, old = course.table(), workers.mark_all

    def reversing(*arguments):
        outcomes = old(*arguments)
        for marks in outcomes.values():
            verdict, marks["doubts"] = marks["verdicts"][1], []
            verdict["status"] = "wrong" if verdict["status"] == "right" else "right"
        return outcomes

    monkeypatch.setattr(workers, "mark_all", reversing)
    said = course.regrade()
    assert f"s0: {B} 1, set by marker a, is kept, and held for review" in said
    assert f"s4: {B} 1, set by marker a, stands (the grader gave 2, and now" in said
    assert "Override: s5" not in said
    settled = {"s1": 3, "s4": 2, "s5": 2.5, "s6": 3}
    course.save(rows)  # from a spreadsheet that was open all along
    assert course.fill() == settled
    course.regrade()
    course.edit("s0", status="graded")
    assert course.fill() == settled | {"s0": 2}


@pytest.fixture
def format_2(command, tmp_path):
    """Made by the last version of that format. A's score and C's second exercise were
    edited, D's file is corrupt, and E's came from a folder that has since gone."""
    shutil.unpack_archive(Path(__file__).with_name("results-2.zip"), tmp_path)
    state = tmp_path / "results/.gradbook-results.json"
    here = json.dumps(str(tmp_path.resolve()))[1:-1]
    state.write_text(state.read_text().replace("HERE", here))
    return Course(command, tmp_path)


def test_results_of_format_2_open_whole_and_are_regraded(format_2, marks_here):
    course, before = format_2, format_2.table()
    said = course.regrade()
    assert "Changed" not in said and "studente (canvas 15)" in said
    assert [row.pop("canvas_late") for row in course.table()] == [
        "",
        "late",
        "",
        "",
        "late",
    ]
    added = {"canvas_late": "", REVISION: ""}
    assert [row | added for row in course.table()] == [row | added for row in before]
    shutil.rmtree(course.root / "class")
    key = course.root / "hw/private/key.json"
    entries = json.loads(key.read_text())  # as if a release had since corrected it
    entries[A]["solution"] += " + 0"
    key.write_text(json.dumps(entries))
    said = course.regrade("--mend", A, *WHY)
    assert f"studente (canvas 15): now not final: {A} has not been regraded" in said
    assert [row["score"] for row in course.table() if row["status"] == "graded"] == [
        "2.5",
        "1",
        "1.5",
    ]
    assert "\nformat = 3\n" in (course.root / "hw/private/settings.toml").read_text()
