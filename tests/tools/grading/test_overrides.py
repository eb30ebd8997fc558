"""Overrides with a reason, marks that people give, and Canvas's late flag."""

import shutil
from datetime import date

import pytest

from courses import A, B
from gradbook.tools.grading.records import Edit, Given, Record, Scheme, Version


def test_an_override_is_shown_and_lasts(course):
    said = course.override("s1", B, "1,5", reason="A <b>sign</b> slip")
    assert "s1: 2.5 out of 3, graded" in said
    for run in [course.grade, course.regrade, lambda: course.grade("late", s4="rr")]:
        run()
        assert course.fill()["s1"] == 2.5
        assert course.row("s1") == ("graded", "2.5", "1", "1.5")
        (course.results / "grades.csv").unlink()
    assert (
        f"marker a set this mark on {date.today()}:</strong> A &lt;b&gt;sign"
        in course.page("feedback/s1")
    )
    assert f"marker a, {date.today()}: A &lt;b&gt;sign" in course.page("report")
    assert "marker a" not in course.page("feedback/s0")
    assert "s1: 1 out of 3" in course.override("S1", B, "none")
    assert "marker a" not in course.page("feedback/s1")


def test_a_refused_appeal_keeps_its_reason(course):
    course.override("s1", B, "0", reason="The mark stands.")
    course.override("s1", "score", "1", reason="And the total.")
    course.edit("s1", status="left out")
    course.grade()
    assert "The mark stands." in course.page("feedback/s1")
    assert "And the total." in course.page("feedback/s1")


@pytest.mark.parametrize(("column", "score"), [(B, 2.5), ("score", 1.5)])
def test_an_override_settles_the_doubt_that_it_answers(course, column, score):
    course.override("s2", A, "1")
    assert course.row("s2")[0] == "needs review"
    course.override("s2", column, "1.5")
    assert course.fill()["s2"] == score
    course.override("s2", column, "none")
    assert "s2" not in course.fill()


def test_an_override_is_held_when_other_work_comes_in(course):
    course.override("s1", B, "1")
    course.grade(s1="ww")
    assert course.row("s1") == ("needs review", "1", "0", "1")
    course.override("s1", B, "0.5")
    assert course.fill()["s1"] == 0.5


def test_a_spreadsheet_cannot_undo_an_override_by_accident(course):
    rows = course.table()
    course.override("s1", B, "2")
    course.save(rows)
    assert course.fill()["s1"] == 3
    course.grade()
    course.save([row | {A: "0.5"} for row in rows])
    assert course.fill()["s1"] == 2.5
    course.save(rows)
    course.grade()
    course.edit("s1", **{B: "1"})
    assert f"{B} was overridden by marker a: put 2 back" in course.grade(status=1)
    course.edit("s1", **{B: ""})
    assert course.fill()["s1"] == 1
    assert "marker a" not in course.page("feedback/s1")


def test_a_hand_edit_can_be_given_its_reason(course):
    course.edit("s1", **{B: "1"})
    course.grade()
    assert "No reason was given" in course.page("report")
    assert "Your instructor set this mark" in course.page("feedback/s1")
    course.override("s1", B, "1")
    assert "No reason was given" not in course.page("report")


def test_nonsense_is_refused_and_nothing_changes(course):
    course.grade("late", a_11_901_hw="rr", a_12_902_hw="rr", b_13_903_hw="rr")
    before = {p: p.read_bytes() for p in course.results.rglob("*") if p.is_file()}
    for arguments, message in [
        (("s1", B, "3"), f"{B} is 3, out of 2"),
        (("s1", "score", "4"), "score is 4, out of 3"),
        (("s1", B, "nan"), "is not a score"),
        (("s1", B, " "), "give the points"),
        (("s1", B, "none"), "has no override"),
        (("s1", "other", "1"), f"columns: {A}, {B}, score"),
        (("s", B, "1"), "no student s"),
        (("a", B, "1"), "a (canvas 11) or a (canvas 12)"),
    ]:
        assert message in course.override(*arguments, status=1)
    assert "--reason" in course.override("s1", B, "1", reason=" ", status=1)
    assert before == {path: path.read_bytes() for path in before}
    assert "a (canvas 12): 2 out of 3" in course.override("12", B, "1")
    shutil.rmtree(course.results)
    assert "run `grade` first" in course.override("s1", B, "1", status=1)


def test_a_total_is_final_only_with_every_mark_that_people_give():
    scheme = Scheme({"f": 1}, 1)
    scheme.add_by_hand("proof", "A proof", 4)
    marks = {"doubts": [], "verdicts": [{"name": "f", "status": "right"}]}
    record = Record([Version("", "work", {}, marks)])
    assert record.row(scheme)[:2] == ("not final: proof is not marked", 1)
    record.edit = Edit("graded", 0.5)
    record.confirm(scheme)
    assert record.row(scheme).kind == "not final"
    record.given["proof"] = Given(3)
    assert "the mark for proof changed" in record.row(scheme).status
    record.edit = Edit()
    assert record.row(scheme) == ("graded", 4, {"f": 1, "proof": 3})
    on_paper = Record(edit=Edit("graded", 5))
    on_paper.confirm(scheme)
    assert on_paper.row(scheme)[:2] == ("graded", 5)


def test_canvas_late_flag_is_carried_and_costs_nothing(course):
    assert "canvas_late" not in course.table()[0]
    course.edit("s0", late="my own note")
    files = [
        "s3_LATE_103_903_hw",
        "s4_104_904_my_LATE_1_2_hw",
        "team_2_LATE_105_905_hw",
    ]
    files += ["LATE_anon_aB3dE_906_hw", "anon_LATE1_907_hw", "late_108_908_hw"]
    said = course.grade("canvas", **dict.fromkeys(files, "rr"))
    assert "flag: 3. Nothing was taken off" in said
    late = {row["student"] for row in course.table() if row["canvas_late"] == "late"}
    assert late == {"s3 (canvas 103)", "team_2 (canvas 105)", "anon_aB3dE"}
    assert course.fill()["s3"] == 3 and course.table()[0]["late"] == "my own note"
    assert "as late" in course.page("feedback/anon_aB3dE")
    assert "as late" not in course.page("feedback/anon_LATE1")
    course.edit("s3 (canvas 103)", canvas_late="")
    assert "Not an edit: s3 (canvas 103): canvas_late" in course.grade()
    assert "flag: 2." in course.grade("after-an-extension", s3_103_903_hw="rr")
