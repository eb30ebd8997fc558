"""A spreadsheet stays open while gradbook rewrites grades.csv, and is then saved."""

import json

import pytest

from courses import A, B
from gradbook.tools.grading import workers
from gradbook.tools.grading.revisions import REVISION


def edited(rows, student, **cells):
    return [row | cells if row["student"] == student else row for row in rows]


def unstamped(rows):
    return [{k: v for k, v in row.items() if k != REVISION} for row in rows]


@pytest.fixture
def sheet(course, monkeypatch):
    """As it was opened. Since then a regrade has given s3 the point for A."""
    course.grade(s3="w?", s4="ww")
    rows, mark_all = course.table(), workers.mark_all

    def kinder(*arguments):
        outcomes = mark_all(*arguments)
        for marks in outcomes.values():
            marks["verdicts"][0]["status"] = "right"
        return outcomes

    monkeypatch.setattr(workers, "mark_all", kinder)
    assert f"s3: {A} from 0 to 1" in course.regrade()
    return rows


@pytest.mark.parametrize(
    ("student", "cells", "score"),
    [
        ("s3", {"status": "graded", B: "0"}, 1),
        ("s4", {B: "1.5"}, 2.5),
        ("s4", {B: "1.5", "score": "1.5"}, 2.5),  # the sum of what they saw
        ("s4", {B: "1.5", "score": ""}, 2.5),
    ],
)
def test_only_the_cells_that_were_changed_count(course, sheet, student, cells, score):
    for _ in range(2):
        course.save(edited(sheet, student, **cells))
        assert course.fill()[student] == course.fill()[student] == score
        course.grade()
        assert course.row(student)[:3] == ("graded", str(score), "1")


def test_an_old_value_typed_into_todays_sheet_is_an_edit(course, sheet):
    course.edit("s4", **{A: "0", "score": "0"})
    assert course.fill()["s4"] == 0


@pytest.mark.parametrize("cells", [{A: "0.5"}, {"score": "0.5"}])
def test_an_edit_that_would_hide_the_regrade_is_held(course, sheet, cells):
    course.save(edited(sheet, "s4", **cells))
    assert "s4" not in course.fill()
    course.grade()
    assert f"the mark for {A} changed" in course.table()[4]["status"]
    course.edit("s4", status="graded")
    assert course.fill()["s4"] == 0.5


def test_a_status_does_not_settle_work_that_came_in_since(course):
    rows = course.table()
    course.grade("late", s2="w?")
    course.save(edited(rows, "s2", status="graded"))
    assert "s2" not in course.fill()


def test_an_override_given_since_is_not_replaced_unseen(course):
    rows = course.table()
    course.override("s1", B, "2")
    for text in ("1", ""):
        course.save(edited(rows, "s1", **{B: text}))
        assert f"stale: {B} has since been set to 2" in course.fill(status=1)
    course.save(edited(rows, "s1", **{B: "2"}))
    assert course.fill()["s1"] == 3


def test_a_sheet_that_is_saved_again_repeats_no_edit(course):
    rows = edited(course.table(), "s1", **{B: "1"})
    course.save(rows)
    course.override("s1", B, "2")
    course.save(edited(rows, "s1", **{A: "0.5"}))
    assert course.fill()["s1"] == 2.5
    course.save(rows)
    assert course.fill()["s1"] == 3


def test_a_deletion_can_be_undone_in_a_stale_sheet(course, sheet):
    course.save(sheet[:-1])
    assert "s4" not in course.fill()
    course.save(sheet)
    assert course.fill()["s4"] == 1


def test_a_row_that_has_gone_does_not_come_back(course):
    course.edit("s5", status="graded", score="1")
    course.grade()
    rows = course.table()
    course.delete("s5")
    course.grade()
    course.save(rows)
    assert "s5" not in course.fill()


def test_with_no_revision_a_doubtful_row_is_refused(course, sheet):
    course.save(unstamped(edited(sheet, "s4", **{B: "1.5"})))
    assert "s4: the sheet is stale" in course.fill(status=1)
    course.save(unstamped(sheet))
    assert "Not an edit: s3, s4" in course.grade()
    course.save(unstamped(edited(course.table(), "s4", **{A: "0", B: "1.5"})))
    assert course.fill()["s4"] == 1.5


def test_results_of_format_3_open_with_their_edits_and_old_rows(course, sheet):
    file = course.results / ".gradbook-results.json"
    state = json.loads(file.read_text()) | {"format": 3}
    del state["history"]
    for row in unstamped(sheet):
        state["records"][row.pop("student")]["displaced"] = [row]
    for row in [*state["before"].values(), *state["after"].values()]:
        del row[REVISION]
    file.write_text(json.dumps(state))
    today = unstamped(edited(course.table(), "s1", **{B: "1"}))
    course.save(unstamped(edited(sheet, "s4", **{B: "1.5"})))
    assert "s4: the sheet is stale" in course.fill(status=1)
    course.save(today)
    course.override("s0", A, "0")
    course.save(today)  # it was open during the upgrade
    assert course.fill() == {"s0": 2, "s1": 2, "s4": 1}


def test_fill_says_when_the_sheet_is_behind(course, sheet, command):
    course.fill()
    again = "fill", course.results, course.root / "book.csv"
    assert "behind" not in command(*again)
    course.save(sheet)
    assert "rewrites it. Today: s3: needs review; s4: 1." in command(*again)


def test_a_name_in_another_encoding_is_shown_as_it_was_typed(course):
    course.grade(garcía="rr")
    course.save(course.table(), encoding="cp1252")
    assert "the name garcía is not in UTF-8" in course.fill(status=1)
