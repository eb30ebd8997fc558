"""Markers' files: what they add up to, in whatever order they meet."""

import json
import random
from itertools import permutations

import pytest

from gradbook.tools.grading.written.marks import Marks, file_name, files_in, read_file
from gradbook.tools.grading.written.questions import Item, Question
from writing import FIRST, entry

RUBRIC = {"a": Item(1, "A"), "b": Item(2, "B"), "slip": Item(-1.5, "C")}
QUESTION = Question(FIRST, "T", "Why?", "", 3, RUBRIC)


@pytest.fixture
def marks(tmp_path):
    return Marks(tmp_path / "marks", "id")


def standing(marks, question=QUESTION, answer="sum"):
    """As the files say, and as the process that wrote them believes."""
    found = Marks(marks.folder, "id").standing(question, "abc", answer)
    assert found == marks.standing(question, "abc", answer)
    return found[:2]


def test_the_rubric_adds_up_and_follows_later_changes(marks):
    marks.add([entry(ticked=["b", "slip"])])
    assert standing(marks) == ("marked", 0.5)
    for slip, points in [(-0.5, 1.5), (-5, 0)]:
        changed = QUESTION._replace(rubric=RUBRIC | {"slip": Item(slip, "C")})
        assert standing(marks, changed) == ("marked", points)
    assert standing(marks, QUESTION._replace(rubric={})) == ("changed", None)


def test_typed_points_hold_for_one_answer_and_one_maximum(marks):
    marks.add([entry(points=2)])
    assert standing(marks) == ("marked", 2)
    assert standing(marks, answer="another") == ("changed", None)
    assert standing(marks, QUESTION._replace(points=6)) == ("changed", None)


def test_a_correction_is_no_conflict_and_a_conflict_can_be_settled(marks):
    first = entry(points=1)
    second = entry("marker b", points=2, replaces=[first.id], time="0")  # a slow clock
    marks.add([first, second])
    assert standing(marks) == ("marked", 2)
    marks.add([third := entry("marker c", points=3, replaces=[first.id])])
    assert standing(marks) == ("conflict", None)
    marks.add([entry(points=2.5, replaces=[second.id, third.id])])
    assert standing(marks) == ("marked", 2.5)


def test_markers_who_agree_on_the_points_are_both_heard(marks):
    marks.add([entry(points=2, comment="Good.\nSign?")])
    marks.add([entry("marker b", ticked=["b"], comment="Good.\nUnits?")])
    assert marks.standing(QUESTION, "abc", "sum").comment == "Good.\nSign?\nUnits?"
    assert sorted(marks.comments(FIRST)) == ["Good.", "Sign?", "Units?"]


def test_a_draft_is_never_a_mark_and_can_be_dropped(marks):
    marks.add([first := entry(points=1)])
    marks.add([draft := entry(points=2, state="draft", replaces=[first.id])])
    assert standing(marks) == ("draft", None)
    marks.add([draft._replace(revision=2, state="dropped"), draft])
    marks.add([draft, entry("marker b", points=3, state="draft")])
    assert standing(marks) == ("marked", 1)


def test_copies_that_exchange_files_agree_with_vector_clocks(tmp_path):
    """A mark stands unless a later one knew of it, directly or not."""
    for seed in range(12):
        rng = random.Random(seed)
        copies = [Marks(tmp_path / f"{seed}-{k}", "id") for k in range(3)]
        clocks, made = [[0] * 3 for _ in copies], []
        for _ in range(8):
            k, other = rng.sample(range(3), 2)
            if rng.random() < 0.5:
                clocks[k][k] += 1
                heads = [e.id for e in copies[k].heads(FIRST, "abc")]
                new = entry(f"marker {k}", points=rng.randint(0, 3), replaces=heads)
                made.append((new.points, clocks[k][:]))
                copies[k].add([new])
            else:
                clocks[k] = [*map(max, clocks[k], clocks[other])]
                for file in files_in(copies[other].folder):
                    copies[k].add(read_file(file, "id"))
        scores = {
            points
            for points, clock in made
            if not any(c != clock and [*map(max, c, clock)] == c for _, c in made)
        }
        expected = ("marked", *scores) if len(scores) == 1 else ("conflict", None)
        for k, order in enumerate([*permutations(copies)][::3]):
            merged = Marks(tmp_path / f"{seed}-merged-{k}", "id")
            for file in (file for copy in order * 2 for file in files_in(copy.folder)):
                merged.add(read_file(file, "id"))
            assert standing(merged) == expected


def test_a_file_cut_at_any_byte_keeps_its_whole_lines_and_can_grow(marks, tmp_path):
    marks.add([entry(points=1), entry(points=2, student="other")])
    (file,) = files_in(marks.folder)
    whole = file.read_bytes()
    for end in [*range(0, len(whole), 37), len(whole) - 1]:
        file.write_bytes(whole[:end])
        kept = max(whole[: end + 1].count(b"\n") - 1, 0)
        Marks(marks.folder, "id").add([entry(student="third")])
        assert len(read_file(file, "id")) == kept + 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": 4}, "gives 4 out of 3"),
        ({"points": float("nan")}, "not a mark"),
        ({"points": "2"}, "not a mark"),
        ({"replaces": 5}, "not a mark"),
        ({"comment": "x" * 10_001}, "longer than"),
        ({"format": 1, "assignment": "other"}, "another assignment's"),
        ({"format": 2}, "upgrade"),
    ],
)
def test_a_damaged_file_is_refused_by_its_line(marks, change, message):
    marks.add([entry()])
    with files_in(marks.folder)[0].open("a") as file:
        print(json.dumps(entry()._asdict() | change), file=file)
    with pytest.raises(ValueError, match=f"line 3: .*{message}"):
        marks.refresh()


def test_each_marker_has_a_file_of_their_own_inside_the_folder():
    names = [*map(file_name, ["A b", "a b", "../a b", "甲", "乙"])]
    assert len(set(names)) == 5 and not any("/" in name for name in names)
