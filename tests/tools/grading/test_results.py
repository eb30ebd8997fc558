"""Edits, late files and interruptions. A stand-in marks, so that runs can be many."""

import itertools
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from chapters import replace_once
from courses import A, B, mark_by_letters
from gradbook.tools.grading import classroom, workers
from homework import FULL, NAMES, write_files, write_zip


def test_edits_reach_the_upload_and_the_pages_and_last(course):
    course.edit("s0", score="2.5", notes="a day late")
    course.edit("s1", **{B: "0.5"})
    course.edit("s2", status="Graded", score="3")
    course.edit("s3", status="graded", score="1")
    expected = {"s0": 2.5, "s1": 1.5, "s2": 3, "s3": 1}
    for late in [{}, {"s4": 3}]:
        assert course.fill() == expected | late
        assert "2.5 out of 3" in course.page("feedback/s0")
        assert "0.5 of 2" in course.page("feedback/s1")
        assert "read with care" in course.page("feedback/s1")
        assert "so far" not in course.page("feedback/s2")
        assert "score: 2.5 (the grader's: 3)" in course.page("report")
        course.grade("late", s4="rr")
        course.grade()
    assert course.row("s1") == ("graded", "1.5", "1", "0.5")
    assert course.table()[0]["notes"] == "a day late"
    assert "a day late" not in course.page("feedback/s0")
    course.edit("s0", score="")
    (course.results / "grades.csv").rename(course.root / "copy.csv")
    course.grade()
    assert course.fill() == expected | {"s4": 3}
    course.edit("s0", score="")
    assert course.fill()["s0"] == 3


@pytest.mark.parametrize(
    ("student", "cells", "message"),
    [
        ("s1", {"score": "110"}, "s1: score is 110, out of 3"),
        ("s1", {"score": "-1"}, "'-1', under score"),
        ("s1", {"score": "nan"}, "'nan', under score"),
        ("s1", {A: "2"}, f"{A} is 2, out of 1"),
        ("s1", {"status": "done"}, "'done' is not graded"),
        ("s1", {"score": "2", B: "2"}, "add up to 3"),
        ("s1", {"max_score": "4"}, "settings.toml"),
        ("s7", {"status": "graded"}, "has no score"),
        ("Average", {"score": "2"}, "needs a status"),
        ("s1", {"student": "s0"}, "s0 has two rows"),
        ("s1", {"student": ""}, "no student"),
    ],
)
def test_nonsense_is_refused_and_nothing_changes(course, student, cells, message):
    rows = {row["student"]: row for row in course.table()}
    course.save(
        [*(rows | {student: rows.get(student, {"student": student}) | cells}).values()]
    )
    before = (course.results / "grades.csv").read_bytes()
    assert message in course.grade(status=1)
    assert message in course.fill(status=1)
    assert (course.results / "grades.csv").read_bytes() == before


def test_a_row_added_for_one_member_overrules_only_theirs(course):
    course.grade(**{"Red": "rr"})
    course.edit("s4", status="graded", score="0.5")
    (groups := course.root / "groups.csv").write_text("student,group\ns3,Red\ns4,Red")
    filled = course.fill("--groups", groups)
    assert (filled["s3"], filled["s4"]) == (3, 0.5)
    course.edit("s4", status="left out")
    assert course.fill("--groups", groups).keys() & {"s3", "s4"} == {"s3"}
    course.edit("Red", status="left out")
    assert "s3" not in course.fill("--groups", groups)


def test_an_edit_that_was_uploaded_outlasts_the_file(course):
    course.edit("s1", score="1.5")
    course.fill()
    (course.results / "grades.csv").unlink()
    assert "run `fill` again" in course.grade()
    assert course.row("s1")[:2] == ("graded", "1.5")


def test_a_penalty_can_follow_an_edited_cell(course):
    course.edit("s1", **{B: "2"})
    course.grade()
    course.edit("s1", score="2.5")
    assert course.fill()["s1"] == 2.5


def test_a_column_may_be_deleted_but_not_renamed(course):
    replace_once(course.results / "grades.csv", f",{B}", ",second")
    assert f"{B} has gone" in course.grade(status=1)
    course.save(
        [{k: row[k] for k in ("student", "status", "score")} for row in course.table()]
    )
    course.grade()
    assert course.row("s0") == ("graded", "3", "1", "2")


def test_a_spreadsheet_may_drop_a_names_zeros(course):
    course.grade(**{"007": "rw", "=1": "rw"})
    replace_once(course.results / "grades.csv", "007,graded,1", "7,graded,2")
    replace_once(course.results / "grades.csv", "'=1,", "=1,")
    assert "5 rows: 4 graded" in course.page("report")
    assert "4 graded, 1 to review. See" in course.grade()
    assert course.row("007")[1] == "2"


def test_an_edit_is_held_for_review_when_its_grounds_change(course):
    course.edit("s0", **{A: "0.5"})
    course.edit("s1", score="2")
    course.points(2, 4)
    course.grade()
    assert course.row("s0") == ("graded", "4.5", "0.5", "4")
    assert course.row("s1") == ("needs review", "2", "1", "0")
    course.edit("s1", status="graded")
    course.grade(s0="ww")
    assert "the submission changed" in course.table()[0]["status"]
    assert course.fill() == {"s1": 2}


def test_a_deleted_row_does_not_vanish_while_its_files_are_there(course):
    course.delete("s1")
    assert course.fill() == {"s0": 3}
    course.grade()
    assert course.row("s1") == ("left out", "1", "1", "0")
    (course.root / "class/s0.ipynb").rename(course.root / "class/s5.ipynb")
    assert "s0: kept" in course.grade()
    course.delete("s0")
    course.grade()
    assert [row["student"] for row in course.table()] == ["s2", "s1", "s5"]


def test_a_late_file_is_not_undone_by_grading_the_class_again(course):
    assert "s1: this replaces" in course.grade("late", s1="rr")
    assert "still counts" in course.grade()
    assert course.row("s1")[1] == "3"
    assert "a later submission replaced it (it had scored 1)" in course.page(
        "feedback/s1"
    )


def test_a_spreadsheet_left_open_does_not_undo_a_regrading_unseen(course):
    rows = course.table()
    course.grade(s1="rr", s3="rr")
    course.save(rows)
    assert "Not an edit: s1" in course.grade()
    assert course.fill() == {"s0": 3, "s1": 3, "s3": 3}


def test_nor_does_it_bring_back_the_sum_from_before_an_edit(course):
    course.edit("s1", **{B: "2"})
    rows = course.table()
    course.grade()
    course.save(rows)
    assert course.fill()["s1"] == 3


def test_one_students_zip_is_not_a_class(course, command):
    source = write_zip(course.root / "s5.zip", {"hw.ipynb": "rr", "helpers.py": ""})
    command("grade", course.root / "hw", source, "--out", course.results)
    assert [row["student"] for row in course.table()][3:] == ["s5"]


def test_an_older_download_does_not_replace_a_newer(course):
    course.grade("new", s5_105_902_a="rr")
    course.grade("old", s5_105_901_a="ww")
    assert course.fill()["s5"] == 3


def test_files_that_name_nobody(course):
    course.grade("first", hw="rr")
    assert "--student" in course.grade("second", hw="rw", status=1)
    course.grade("second", "--student", "s5")
    course.grade("second", "--student", "s6")
    course.grade("first", "--student", "s7")
    assert [row["student"] for row in course.table()][3:] == ["s5", "s6", "s7"]
    assert course.fill() == {"s0": 3, "s1": 1, "s5": 1, "s6": 1, "s7": 3}


def test_another_layout_regroups_and_is_remembered(course):
    course.grade("late", s5_105_901_a="rr", s5_105_902_b="rr")
    course.edit("s5_105_901_a", notes="mine")
    course.grade("late", "--layout", "canvas")
    course.grade("late")
    students = [row["student"] for row in course.table()]
    assert students[3:] == ["s5_105_901_a", "s5 (canvas 105)"]


def test_every_file_is_in_the_report(course):
    junk = {"s3/a.ipynb": "rr", "s3/b.pdf": "", "s3/.git/a": "", "s3/c/": "", ".x": ""}
    write_files(course.root / "class", junk)
    course.grade()
    for fate in [
        "s3/a.ipynb</code>: marked",
        "s3/b.pdf</code>: passed over: a PDF",
        "s3/.git</code>: passed over: hidden",
        "s3/c/</code>: passed over: an empty folder",
    ]:
        assert fate in course.page("report") and fate in course.page("feedback/s3")
    assert ".x</code>: passed over: hidden" in course.page("report")


def test_an_exercise_worth_nothing_still_has_a_rate(course):
    course.points(1, 0)
    course.grade()
    assert '0</td><td class="figure">100%' in course.page("report")


def test_edited_pages_are_left_alone(course):
    for name in ("report", "feedback/s1"):
        (course.results / f"{name}.html").write_text("mine")
    assert "report.new.html" in course.grade(s1="rr")
    assert course.page("report") == course.page("feedback/s1") == "mine"
    assert "feedback/s1.new.html" in course.page("report.new")
    assert "3 out of 3" in course.page("feedback/s1.new")
    (course.results / "report.html").unlink()
    course.grade()
    assert [path.name for path in course.results.glob("*.html")] == ["report.html"]


def test_other_folders_are_refused(course, command):
    other = course.root / "other"
    command("assign", *NAMES, "--out", other)
    arguments = [course.root / "class", "--out", course.results]
    assert "another assignment" in command("grade", other, *arguments, status=1)
    state = course.results / ".gradbook-results.json"
    replace_once(state, '{"format": 4', '{"format": 5')
    assert "upgrade gradbook" in course.grade(status=1)
    course.results = write_files(course.root / "mine", {"report.html": "mine"})
    assert "did not write" in course.grade(status=1)
    assert [path.name for path in course.results.iterdir()] == ["report.html"]


def test_git_ignores_the_results(course, program):
    subprocess.run([program("git"), "init", "-q", course.root], check=True)
    listed = subprocess.check_output(["git", "status", "-suall"], cwd=course.root)
    assert b"class/" in listed and b"results/" not in listed


def test_an_edit_made_while_marking_is_kept(course, monkeypatch):
    def slowly(*arguments):
        course.edit("s1", score="2")
        return mark_by_letters(*arguments)

    monkeypatch.setattr(workers, "mark_all", slowly)
    course.grade()
    assert course.row("s1")[1] == "2"


def interrupted(action, renames, monkeypatch):
    """Stop before a file is put in place. Returns whether there were that many."""
    real, counter = Path.replace, itertools.count()

    def replace(self, target):
        if next(counter) == renames:
            raise SystemError
        return real(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        try:
            action()
        except SystemError:
            return True
    return False


@pytest.mark.parametrize("renames", range(7))
def test_an_interruption_between_any_two_writes(course, monkeypatch, renames):
    course.edit("s2", status="graded", score="2")
    assert interrupted(lambda: course.grade(s1="rr", s3="wr"), renames, monkeypatch)
    course.edit("s0", score="0")
    course.grade()
    assert course.fill() == {"s0": 0, "s1": 3, "s2": 2, "s3": 2}
    assert not list(course.results.rglob("*.new.html"))


ACTIONS = ["total", "cell"] * 2 + ["note", "save", "late", "again", "points", "delete"]


@pytest.mark.parametrize("seed", range(15))
def test_random_histories_agree_with_a_model(course, monkeypatch, seed):
    rng, points = random.Random(seed), {A: 1, B: 2}
    work = {"s0": "rr", "s1": "rw", "s2": "r?"}
    cells, totals, settled, held, notes = {}, {}, set(), set(), {}

    def own(student):
        return {
            n: points[n] * (c == "r")
            for n, c in zip(NAMES, work[student], strict=False)
        }

    def score(student):
        return totals.get(
            student, sum((own(student) | cells.get(student, {})).values())
        )

    def grade(*arguments, **files):
        stop = rng.randrange(12)
        if interrupted(lambda: course.grade(*arguments, **files), stop, monkeypatch):
            course.grade(*arguments)

    def settle(student):
        """Say that the row is graded as it stands, if it is not."""
        if course.row(student)[0] != "graded":
            course.edit(student, status="graded")
        settled.add(student)
        held.discard(student)

    for step in range(14):
        student = rng.choice(sorted(work))
        action = rng.choice(ACTIONS)
        if action == "total" and student not in cells:
            totals[student] = rng.choice([0.25, 1.25, 2.75])
            course.edit(student, score=totals[student])
            settle(student)
        elif action == "cell" and student not in totals:
            name, value = rng.choice(NAMES), rng.choice([0.25, 0.5])
            cells.setdefault(student, {})[name] = value
            course.edit(student, **{name: value})
            settle(student)
        elif action == "note":
            notes[student] = f'é; "{step}", too'
            course.edit(student, notes=notes[student])
        elif action == "save":
            rows = course.table()
            columns = rng.sample(list(rows[0]), len(rows[0]))
            rng.shuffle(rows)
            course.save(rows, rng.choice(",;\t"), columns, "utf-8-sig")
        elif action == "late" and len(work) < 9:
            student = f"s{len(work)}"
            work[student] = rng.choice(["rr", "wr", "r?"])
            grade(f"late{step}", **{student: work[student]})
        elif action == "again":
            work[student] = rng.choice(["rr", "ww", "r?"]) + str(step)
            grade(f"late{step}", **{student: work[student]})
            held |= {student} & settled
        elif action == "points":
            course.points(points[B], points[B] + 1)
            points[B] += 1
            grade()
            held |= {*totals, *(s for s in cells if B in cells[s])}
        elif action == "delete":
            grade()  # or the edits since the last would be deleted with the row
            course.delete(student)
            notes.pop(student, None)
            grade()
            held.add(student)
        ready = {s for s in work if s in settled or "?" not in work[s]} - held
        if ready:
            assert course.fill() == {student: score(student) for student in ready}
    grade()
    for row in course.table():
        assert float(course.row(row["student"])[1]) == score(row["student"])
        assert (row.get("notes") or "") == notes.get(row["student"], "")


@pytest.fixture
def unversioned(tmp_path, monkeypatch):
    """Made by the last version with no format. B's and C's edits were displaced by a
    regrading, in which F's work had changed. D's edit is in grades.csv."""
    shutil.unpack_archive(Path(__file__).with_name("unversioned-results.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)

    def uploaded():
        rows = Path("results/upload.csv").read_text().splitlines()[2:]
        return [row.rpartition(",")[2] for row in rows]

    return uploaded


@pytest.mark.parametrize("sources", [[], ["class"], ["late"], ["late", "class"]])
def test_an_unversioned_folder_opens_with_its_edits(
    command, launch, unversioned, sources
):
    write_files(Path("late"), {"studentg_17_907_hw.ipynb": FULL})
    before = [
        p.read_bytes() for p in Path("results").rglob("*.*") if p.suffix == ".html"
    ]
    before.append(Path("results/upload.csv").read_bytes())
    for source in sources:
        command("grade", "hw", source, "--out", "results")
    for _ in range(2):
        command("fill", "results", "gradebook.csv")
    late = "3" * ("late" in sources)
    assert unversioned() == ["3", "2.5", "2", "1.5", "1", "3", late]
    after = [path.read_bytes() for path in Path("results").rglob("*") if path.is_file()]
    assert set(before) <= set(after)


def test_an_unedited_unversioned_folder_has_no_edits(launch, unversioned):
    next(Path("results").glob("grades-edited-*")).unlink()
    shutil.copy("results/.progress/grades.csv", "results")
    replace_once(Path("hw/private/settings.toml"), "points = 2", "points = 4")
    summary = classroom.grade(Path("hw"), Path("class"), Path("results"))
    assert [row.score for row in summary.rows.values()] == [5, 1, None, 1, 1, 5]
    assert "Edited" not in summary.report.read_text("utf-8")


@pytest.mark.parametrize("name", ["105", "KimDo", "Do Kim (canvas 105)"])
def test_a_stated_student_is_found_by_name_or_id(course, name):
    course.grade("canvas", kimdo_105_901_hw="rw")
    assert "new student" not in course.grade("email", "--student", name, hw="rr")
    assert [row["student"] for row in course.table()][3:] == ["kimdo (canvas 105)"]
    assert course.row("kimdo (canvas 105)")[1] == "3"


def test_a_stated_student_may_be_new_or_a_slip(course):
    course.grade("canvas", kimdo_105_901_hw="rw")
    slip = course.grade("email", "--student", "Vi Rao (canvas 105)", hw="rr", status=1)
    assert "has the ID of kimdo (canvas 105)" in slip
    assert "106 is a new student" in course.grade("email", "--student", "106")
    course.grade("email", "--student", "105")
    course.grade("canvas", "--student", "105")
    assert course.row("kimdo (canvas 105)")[1] == "1"
