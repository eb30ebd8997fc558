"""From markers' files to grades.csv, the feedback and the upload."""

import csv
import json
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from gradbook.tools.grading.arrivals import version_of
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.submissions import Submission
from gradbook.tools.grading.unpacking import Unpacker
from gradbook.tools.grading.written import answers, entering, pile
from gradbook.tools.grading.written.desk import Desk
from gradbook.tools.grading.written.pile import Pile
from homework import write_files
from writing import FIRST, SECOND, codes, give, grades, submission

BOOK = "Student,ID,Section,Homework (1)\n    Points Possible,,,8\n" + "".join(
    f"Student 000{k},100{k},A,\n" for k in range(1, 5)
)


@pytest.fixture
def uploaded(command, results, tmp_path):
    def run():
        (tmp_path / "book.csv").write_text(BOOK)
        command("fill", results, tmp_path / "book.csv")
        rows = csv.reader((results / "upload.csv").read_text().splitlines()[2:])
        return [row[-1] for row in rows]

    return run


def mark_all(results):
    for question in (FIRST, SECOND):
        marks = {code: {"points": 2} for code in codes(results).values()}
        give(results, "marker a", question, marks)


def feedback(results, number):
    return next(results.glob(f"feedback/student000{number}*")).read_text("utf-8")


def test_only_whole_totals_are_uploaded(command, results, uploaded):
    assert grades(results)[4]["status"].startswith(f"not final: {FIRST} is not marked")
    assert grades(results)[4][FIRST] == "" and grades(results)[4]["max_score"] == "8"
    code = codes(results)
    give(results, "marker a", FIRST, {code[k]: {"points": k} for k in (1, 2, 3)})
    second = {code[1]: {"ticked": ["result"]}, code[2]: {"points": 4, "state": "draft"}}
    give(results, "marker a", SECOND, second)
    assert uploaded() == ["4", "", "", ""]

    # Neither a status nor a score that is typed in makes up for a missing part.
    command("merge", results)
    rows = grades(results)
    rows[2] |= {"status": "graded", "score": "3.5"}
    rows[3][SECOND] = "1"
    with (results / "grades.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[1], *(row.values() for row in rows.values())])
    assert uploaded() == ["4", "", "5", ""]


def test_one_mark_changed_in_a_sheet_from_before_a_merge(command, results, uploaded):
    rows = grades(results)
    mark_all(results)
    command("merge", results)
    rows[1][SECOND] = "3"
    with (results / "grades.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[1], *(row.values() for row in rows.values())])
    assert uploaded() == ["6", "5", "5", "5"]


def test_marks_and_comments_reach_the_student_as_text(command, results):
    comment = "=cmd <b>Mind</b> $z^2$\n$\\text{<i>}\\href{http://a.b}{x}$"
    mark = {"ticked": ["rounds", "value", "clips"], "comment": comment}
    give(results, "marker <a>", FIRST, {codes(results)[3]: mark})
    command("merge", results)
    row, page = grades(results)[3], feedback(results, 3)
    assert row[FIRST] == "1.5"
    assert row[f"{FIRST} comment (read-only)"].startswith("'=cmd <b>Mind</b> $z^2$ $")
    assert "1.5 of 3" in page and "marker &lt;a&gt; gave it 1.5" in page
    assert "+1: Finds the true loss" in page and "0 of 1: Gives a formula" in page
    assert "&lt;b&gt;Mind&lt;/b&gt; <math>" in page and "&lt;script&gt;alert" in page
    assert not any(tag in page for tag in ["<b>", "<i>", "<script", "<a", " href="])
    assert "spacing" not in page  # the model answer may be wanted next year


def test_copies_name_nobody_and_merge_with_their_conflicts(
    command, results, uploaded, tmp_path
):
    code = codes(results)
    a, b = (shutil.copytree(results / "written", tmp_path / name) for name in "ab")
    for path in filter(lambda path: path.is_file(), a.rglob("*")):
        assert b"student000" not in path.read_bytes() + bytes(path.relative_to(a))
    give(results, "marker c", SECOND, {c: {"points": 0} for c in code.values()})
    file = give(a, "marker a", FIRST, {code[k]: {"points": 1} for k in (1, 2, 3)})
    give(b, "marker b", FIRST, {code[2]: {"points": 1}, code[3]: {"points": 3}})
    said = command("merge", results, file, b)
    assert "New marks: 5" in said and "2 of 4 marked, 1 in conflict" in said
    assert f"answer {code[3]}: 'marker a' gave 1, 'marker b' gave 3" in said
    assert grades(results)[3]["status"] == f"not final: {FIRST} has marks that conflict"
    assert uploaded() == ["2", "2", "", ""]

    give(results, "marker c", FIRST, {code[3]: {"points": 2}})
    give(a, "marker a", FIRST, {code[4]: {"points": 0}})
    shutil.copytree(results / "written", a, dirs_exist_ok=True)  # a fresh copy, on top
    assert "New marks: 1" in command("merge", results, b, a)
    assert uploaded() == ["2", "2", "3", "1"]


def test_a_resubmission_undoes_the_marks_of_what_it_changed(
    command, mixed, results, uploaded, tmp_path
):
    mark_all(results)
    copy = shutil.copytree(results / "written", tmp_path / "copy")
    late = {"student0001_1001_9101_hw.ipynb": submission(mixed, "It is 0.")}
    said = command(
        "grade", mixed, write_files(tmp_path / "late", late), "--out", results
    )
    assert f"(canvas 1001): {FIRST} changed after it was marked." in said
    assert (grades(results)[1][FIRST], grades(results)[1][SECOND]) == ("", "2")
    code = codes(results)[1]
    shown = Desk(results / "written", "marker a").answer(FIRST, code)
    assert "It is 0." in shown["html"] and "truly" in shown["earlier"]

    give(copy, "marker b", FIRST, {code: {"points": 3}})  # of the old answer
    command("merge", results, copy)
    assert uploaded() == ["", "5", "5", "5"]
    give(results, "marker a", FIRST, {code: {"points": 0}})
    assert uploaded() == ["3", "5", "5", "5"]


def test_a_photograph_beside_the_notebook_counts_as_part_of_it(mixed, tmp_path):
    assignment = read_assignment(mixed)

    def checksum(source, photograph):
        files = {"hw.ipynb": submission(mixed, "See the photo."), "a.jpg": photograph}
        folder = write_files(tmp_path / source, files)
        work = Submission("student0001", Unpacker(tmp_path).everything(folder))
        version = version_of(work, str(folder), "")
        entering.collect(tmp_path, work, version, assignment)
        (file,) = tmp_path.glob("written/answers/*")
        return json.loads(file.read_text())["answers"][FIRST]["checksum"]

    assert (
        checksum("first", "old")
        == checksum("again", "old")
        != checksum("late", "newer")
    )


def test_a_regrade_applies_a_changed_rubric(command, mixed, results, tmp_path):
    mark_all(results)
    give(
        results, "marker a", FIRST, {codes(results)[1]: {"ticked": ["value", "clips"]}}
    )
    file = shutil.copytree(mixed, tmp_path / "hw") / "private/written.toml"
    changed = file.read_text().replace("-0.5", "-0.25").replace("= 4", "= 0")
    file.write_text(changed)
    said = command("regrade", tmp_path / "hw", results)
    assert f"{FIRST} from 0.5 to 0.75" in said
    assert [row["score"] for row in grades(results).values()] == ["1.75", "3", "3", "3"]
    assert {row["status"] for row in grades(results).values()} == {"graded"}
    file.unlink()
    assert "written.toml is lost" in command(
        "regrade", file.parents[1], results, status=1
    )


def test_a_lost_folder_of_marks_leaves_no_total_standing(command, results):
    mark_all(results)
    command("merge", results)
    assert grades(results)[1]["status"] == "graded"
    assert "Nothing was found under this question" in feedback(results, 4)
    shutil.rmtree(results / "written/marks")
    command("merge", results)
    assert grades(results)[1]["status"].startswith("not final")


def test_a_sample_class_with_no_code(command, launch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("assign", "attention:paper", "--out", "hw")
    command("sample-class", "hw", "--out", "sample")
    said = command("grade", "hw", "sample/submissions", "--out", "results")
    assert "0 graded, 1 to review, 29 not final" in said
    assert ",6.00" in (tmp_path / "sample/gradebook.csv").read_text()
    folder = tmp_path / "results/written"
    students = Pile(folder).students
    kinds = Counter(k for s in students.values() for k, _ in s["answers"].values())
    assert kinds["found"] > 70 and kinds["blank"] and kinds["not found"] == 3
    assert len([*folder.glob("images/*.png")]) == 1
    shares = [Desk(folder, "a", (k, 3)).question("key-bias") for k in (1, 2, 3)]
    assert sorted(row[0] for s in shares for row in s["students"]) == sorted(students)
    assert all(share["students"] for share in shares)


def test_marks_of_format_1_hold_when_the_answers_are_read_again(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    folder, assignment = tmp_path / "written", read_assignment(tmp_path / "hw")
    ((code, student),) = Pile(folder).students.items()
    assert code == pile.code_of("student0001", assignment.written.id)
    assert Pile(folder).standing(FIRST, code).points == 0.5
    script = answers.find(Unpacker(tmp_path).everything(tmp_path / "s"), assignment)
    pile.keep(folder, student["file"], script, "")
    pile.write_index(folder, "hw", assignment.written, {code: student["file"]})
    standing = Pile(folder).standing(FIRST, code)
    assert (standing.points, standing.comment) == (0.5, "And the true loss?")


def test_the_page_says_that_a_mark_is_overridden(command, results):
    desk, code = Desk(results / "written", "marker a"), codes(results)
    signed = "--reason", "As student0001 asked.", "--marker", "marker b"
    command("override", results, "1001", FIRST, "2.5", *signed)
    command("override", results, "1002", "score", "7", *signed)
    assert "overridden, and is 2.5" in desk.answer(FIRST, code[1])["notes"][0]
    assert "total is overridden" in desk.answer(FIRST, code[2])["notes"][0]
    assert not desk.answer(SECOND, code[1])["notes"]
    assert "student0001" not in (results / "written/class.json").read_text()
    command("override", results, "1001", FIRST, "none")
    assert not desk.answer(FIRST, code[1])["notes"]


def test_a_deleted_row_is_not_waited_for(command, results, uploaded):
    mark_all(results)
    file = results / "grades.csv"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    assert f"{FIRST}: 3 of 3 marked." in command("merge", results)
    assert len(Desk(results / "written", "marker a").question(FIRST)["students"]) == 3
    file.write_text(file.read_text().replace("left out: the row was deleted", "graded"))
    assert uploaded() == ["5"] * 4
    assert f"{FIRST}: 4 of 4 marked." in command("merge", results)


@pytest.mark.parametrize("ending", ["SIGHUP", "SIGTERM"])
def test_marks_are_written_when_the_terminal_closes(results, ending):
    command = [sys.executable, "-m", "gradbook", "mark", results, "--no-browser"]
    with subprocess.Popen(
        [*command, "--marker", "marker a", "--port", "0"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        mark_all(results)
        process.stdout.close()  # there is nowhere left to print
        process.send_signal(signal.Signals[ending])
    assert [row["score"] for row in grades(results).values()] == ["5"] * 4


def test_a_name_in_the_title_is_not_shown(mixed, tmp_path):
    cells = json.loads(submission(mixed, "# Proof\n\nIt is 0."))["cells"]
    cells[0]["source"] = cells[0]["source"].replace("# hw", "# hw - Anna Lee", 1)
    source = write_files(tmp_path / "in", {"hw.ipynb": json.dumps({"cells": cells})})
    script = answers.find(Unpacker(tmp_path).everything(source), read_assignment(mixed))
    assert script.rest == "" and script.answers[FIRST].text.startswith("# Proof")
    assert script.whole_rest == "# hw - Anna Lee"  # so earlier marks still hold
    pile.keep(tmp_path, "a.json", script, "")
    assert "Anna" not in (tmp_path / "answers/a.json").read_text()


def test_dropping_a_written_question_is_pointed_to_its_points(command, mixed, results):
    said = command(
        "regrade", mixed, results, "--drop", FIRST, "--reason", "x", status=1
    )
    assert "`points = 0`" in said and "written.toml" in said
