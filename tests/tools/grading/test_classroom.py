"""Whole classes, through the command."""

import csv
import shutil
import signal
import subprocess
import sys
import time

import pytest

from chapters import replace_once
from gradbook.tools.grading import classroom, unpacking, workers
from gradbook.tools.wasm import runtime
from homework import (
    FIRST,
    FULL,
    ONLY_FIRST,
    SECOND,
    first,
    mark_with_trouble,
    notebook,
    write_files,
    write_zip,
)

LAYOUTS = {
    "plain files": (
        {"s-1.ipynb": FULL, "s-2.py": FIRST, "t.ipynb": ONLY_FIRST, "t-2.ipynb": FULL}
        | {"u.v.pdf": "", "w.zip": {"hw.ipynb": FULL}, ".DS_Store": ""},
        {"s-1": 2, "s-2": 1, "t": 1, "t-2": 2, "u.v": None, "w": 2},
    ),
    "folders, in a folder": (
        {"all/s/hw.ipynb": FULL, "all/t/deep/er/x.ipynb": ONLY_FIRST, "all/u/": ""},
        {"s": 2, "t": 1, "u": None},
    ),
    "files, in a folder": (
        {"all/s.ipynb": FULL, "all/s-2.ipynb": FULL, "all/t.py": FIRST},
        {"s": 2, "s-2": 2, "t": 1},
    ),
    "copies in a folder": (
        {"s/hw.ipynb": ONLY_FIRST, "s/hw-2.ipynb": FULL, "t/hw.ipynb": ONLY_FIRST},
        {"s": 2, "t": 1},
    ),
    "canvas": (
        {
            "lastfirst_11_900_hw.ipynb": ONLY_FIRST,
            "lastfirst_LATE_11_1000_other_1_2_name.ipynb": FULL,
            "lastfirst_12_901_hw-2.ipynb": ONLY_FIRST,
            "two_parts_13_text.html": "",
            "LATE_anon_a1B2c_902_hw.zip": {"hw.ipynb": FULL},
        },
        {"anon_a1B2c": 2, "lastfirst (canvas 11)": 2, "lastfirst (canvas 12)": 1}
        | {"two_parts (canvas 13)": None},
    ),
    "moodle": (
        {
            "Student Á_21_assignsubmission_file/hw.ipynb": FULL,
            "Student Á_21_assignsubmission_onlinetext/onlinetext.html": "",
            "Student Á_22_assignsubmission_file_/hw.ipynb": ONLY_FIRST,
            "Student C_23_assignsubmission_file_hw_1_2_x.ipynb": FULL,
        },
        {
            "Student C (moodle 23)": 2,
            "Student Á (moodle 21)": 2,
            "Student Á (moodle 22)": 1,
        },
    ),
}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_student_gets_one_row(mark_class, tmp_path, layout, zipped):
    files, expected = LAYOUTS[layout]
    source = (
        write_zip(tmp_path / "all.zip", files)
        if zipped
        else write_files(tmp_path, files)
    )
    if (source / "all").exists():
        source /= "all"
    right = {
        student: None if marks.doubts else sum(map(bool, marks.verdicts))
        for student, marks in mark_class(source).items()
    }
    assert right == expected


def test_a_link_to_the_solution_is_not_followed(mark_class, folder, tmp_path):
    (tmp_path / "s.ipynb").symlink_to(folder / "solution/hw.ipynb")
    assert "a link" in mark_class(tmp_path)["s"].status


def rows_of(results):
    with (results / "grades.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_results(command, folder, launch, tmp_path):
    hostile = '=1+1;@<img src=x onerror="a">'
    shout = first("print('<script>')", "raise ValueError('<script>')")
    files = {"s.ipynb": FULL, "t.pdf": "", f"{hostile}.ipynb": notebook(shout, SECOND)}
    files |= {f"u{k}.ipynb": notebook(first("return p * factor")) for k in "ab"}
    source, results = write_files(tmp_path / "class", files), tmp_path / "results"
    assert "4 graded, 1 to review" in command("grade", folder, source, "--out", results)
    assert [list(row.values())[:-1] for row in rows_of(results)] == [
        ["'=1+1;'@<img src=x onerror=\"a\">", "graded", "2", "3", "0", "2"],
        ["s", "graded", "3", "3", "1", "2"],
        ["t", "needs review: t.pdf is a PDF file, not a notebook", "", "3", "", ""],
        ["ua", "graded", "0", "3", "0", "0"],
        ["ub", "graded", "0", "3", "0", "0"],
    ]
    pages = {path.name: path.read_text("utf-8") for path in results.rglob("*.html")}
    assert len(pages) == 6
    assert not [page for page in pages.values() if "<script" in page or "<img" in page]
    assert "Multiply the odds" in pages["ua.html"]
    for expected in [
        "score 0: 2 students",
        "score 3: 1 students",
        "scales_the_probability",
    ]:
        assert expected in pages["report.html"]


def test_regrading(command, folder, launch, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "hw")
    source = write_files(tmp_path / "class", {"s.ipynb": FULL, "t.ipynb": ONLY_FIRST})
    results, settings = tmp_path / "results", folder / "private/settings.toml"

    def scores():
        command("grade", folder, source, "--out", results)
        markings = len(list(results.glob(".progress/*.json")))
        return [row["score"] for row in rows_of(results)], markings

    assert scores() == (["3", "1"], 2)
    replace_once(settings, "points = 2", "points = 4.5")
    replace_once(settings, 'title = "hw"', 'title = "Homework"')
    assert scores() == (["5.5", "1"], 2)
    (source / "t.ipynb").write_text(FULL)
    assert scores() == (["5.5", "5.5"], 3)
    replace_once(settings, "megabytes = 1000", "megabytes = 900")
    assert scores() == (["5.5", "5.5"], 5)


def test_kept_marks_depend_on_the_grader_and_not_on_the_rest():
    names = {path.stem for path in workers.grader_files()}
    assert names >= {"marking", "choosing", "sandbox", "runner", "judging", "observing"}
    assert not names & {"reports", "gradebook", "results", "network", "catalogue"}


def test_the_graders_trouble_is_charged_to_nobody(
    command, folder, launch, tmp_path, monkeypatch
):
    source = write_files(tmp_path / "class", {"earlier.ipynb": ONLY_FIRST})
    results = tmp_path / "results"
    arguments = ["grade", folder, source, "--out", results]
    command(*arguments)
    students = ["dies", "earlier", "raises", "s", "t", "u"]
    write_files(source, {f"{student}.ipynb": FULL for student in students})
    with monkeypatch.context() as patch:
        patch.setattr(classroom, "mark", mark_with_trouble)
        output = command(*arguments, status=1)
    assert "4 graded, 0 to review, 2 not marked yet" in output
    assert output.count("The grader failed on") == 3
    found = {r["student"]: (r["status"][:14], r["score"]) for r in rows_of(results)}
    assert found["dies"] == found["raises"] == ("not marked yet", "")
    assert (found["earlier"], found["u"]) == (("graded", "1"), ("graded", "3"))
    (book := tmp_path / "book.csv").write_text("Student,ID,HW (1)\ndies,1,\ns,2,\n")
    assert "not marked yet: dies" in command("fill", results, book)
    assert (results / "upload.csv").read_text().endswith("dies,1,\ns,2,3\n")
    command(*arguments)
    assert [row["score"] for row in rows_of(results)] == ["3"] * 6


def test_a_full_disk_is_not_taken_for_a_bad_zip(tmp_path):
    source = write_files(tmp_path / "class", {"s.zip": {"hw.ipynb": FULL}})
    with pytest.raises(OSError, match="cannot unpack into"):
        unpacking.Unpacker(tmp_path / "gone").everything(source)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 3", "format = 3\nlate_penalty = 1", "no setting 'late_penalty'"),
        ("points = 2", "points = 2\nweight = 1", "'weight' of weighted_binary_loss"),
        ("points = 2", "points = true", "points of weighted_binary_loss"),
        ('title = "hw"', "title = 1", "title must be text"),
    ],
)
def test_settings_that_make_no_sense(command, folder, tmp_path, old, new, message):
    folder = shutil.copytree(folder, tmp_path / "hw")
    replace_once(folder / "private/settings.toml", old, new)
    arguments = ["grade", folder, folder / "solution", "--out", tmp_path / "results"]
    assert message in command(*arguments, status=1)


def test_the_gradescope_zip_replaces_only_itself(command, folder, tmp_path):
    arguments = ["gradescope", folder, "--out", tmp_path / "a.zip"]
    command(*arguments)
    command(*arguments)
    (tmp_path / "a.zip").write_text("mine")
    assert "left alone" in command(*arguments, status=1)
    assert (tmp_path / "a.zip").read_text() == "mine"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(command, folder, launch, tmp_path, stop):
    command("sample-class", folder, "--out", tmp_path / "class", "--students", 40)
    arguments = ["grade", folder, tmp_path / "class/submissions", "--out"]
    program = (  # a job in the background inherits a Ctrl-C that is switched off
        "import signal, runpy; signal.signal(2, signal.default_int_handler); "
        "runpy.run_module('gradbook')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments, tmp_path / "a"]
    ) as grading:
        while len(list(tmp_path.glob("a/.progress/[!.]*.json"))) < 3:
            assert grading.poll() is None
            time.sleep(0.01)
        grading.send_signal(stop)
    assert not (tmp_path / "a/grades.csv").exists()
    kept = {
        path: path.stat().st_ino for path in tmp_path.glob("a/.progress/[!.]*.json")
    }
    command(*arguments, tmp_path / "a")
    command(*arguments, tmp_path / "b")
    assert all(path.stat().st_ino == inode for path, inode in kept.items())
    assert rows_of(tmp_path / "a") == rows_of(tmp_path / "b")
    assert "Filled in 39 marks" in command(
        "fill", tmp_path / "a", tmp_path / "class/gradebook.csv"
    )


@pytest.mark.parametrize("bwrap", [None, "#!/bin/sh\necho bwrap: No permission >&2"])
def test_with_no_sandbox_nothing_runs_unless_asked(
    command, folder, tmp_path, monkeypatch, bwrap
):
    def offline():
        raise runtime.FetchError("no connection")

    monkeypatch.setattr(runtime, "deno", offline)
    monkeypatch.setenv("PATH", str(tmp_path))
    if bwrap:
        (tmp_path / "bwrap").write_text(bwrap)
        (tmp_path / "bwrap").chmod(0o755)
    arguments = ["grade", folder, folder / "solution", "--out", tmp_path / "results"]
    message = command(*arguments, status=1)
    assert "apt install bubblewrap" in message and "wasm: no connection" in message
    assert ("No permission" if bwrap else "not installed") in message
    assert not (tmp_path / "results").exists()
    command(*arguments, "--no-sandbox")
    assert rows_of(tmp_path / "results")[0]["score"] == "3"


def test_bad_sources_are_refused(command, folder, launch, tmp_path, monkeypatch):
    def refusal(source, results=tmp_path / "results", assignment=folder):
        return command("grade", assignment, source, "--out", results, status=1)

    write_files(
        tmp_path, {"empty/": "", "bad.zip": "no", "big.zip": {"s.py": "#" * 2000}}
    )
    monkeypatch.setattr(unpacking, "CLASS_LIMIT", unpacking.Limit(1000, 10))
    assert "no submissions" in refusal(tmp_path / "empty")
    assert "does not exist" in refusal(tmp_path / "nothing")
    assert "cannot unpack" in refusal(tmp_path / "bad.zip")
    assert "the limit is" in refusal(tmp_path / "big.zip")
    assert "among the submissions" in refusal(tmp_path)
    assert "settings.toml" in refusal(tmp_path / "empty", assignment=tmp_path)


@pytest.mark.parametrize(
    "late", ["LATE_11_text.html", "11_link.html", "LATE_11_902_a.pdf"]
)
def test_later_work_that_is_no_notebook_is_reviewed(
    command, folder, launch, tmp_path, late
):
    def grade(source, files, *options):
        source = write_files(tmp_path / source, files)
        said = command("grade", folder, source, "--out", tmp_path / "r", *options)
        return said, rows_of(tmp_path / "r")[0]

    work = {"a_11_901_hw.ipynb": FULL}
    grade("first", work)
    said, row = grade("second", {f"a_{late}": "words"})
    assert "this replaces the submission" in said and row["score"] == ""
    assert row["status"].startswith("needs review")
    assert row["status"].endswith("it replaced a_11_901_hw.ipynb, which had scored 3")
    assert (row.get("canvas_late") == "late") == ("LATE" in late)
    assert grade("first", work)[1]["status"] == row["status"]
    row = grade("first", work, "--student", "11")[1]
    assert (row["status"], row["score"]) == ("graded", "3")
