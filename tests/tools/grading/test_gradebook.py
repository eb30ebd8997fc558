import csv
import io
import os
import subprocess
import sys

import pytest

GRADES = """student,status,score,max_score,f
ástudent (canvas 11),graded,7.5,10,7.5
bstudent (canvas 12),needs review: a PDF,,10,
c (canvas 99),graded,1,10,1
login13,graded,0,10,0
"""
CANVAS = [
    [
        "Student",
        "ID",
        "SIS Login ID",
        "Section",
        "Quiz (5)",
        "HW 1 (6)",
        "Current Score",
    ],
    ["", "", "", "", "", "Manual Posting", ""],
    ["    Points Possible", "", "", "", "5", "10", "(read only)"],
    ["Á, Student", "11", "login11", "007", "4.50", "{7.5}", "=1"],
    ["B, Student", "12", "login12", "007", "EX", "3", "80"],
    ["C, Student", "13", "login13", "007", "", "{0}", ""],
    ["D, Student", "14", "login14", "007", "", "", ""],
]
MOODLE = [
    [
        "Identifier",
        "Full name",
        "Status",
        "Grade",
        "Maximum Grade",
        "Grade can be changed",
        "Last modified (grade)",
        "Feedback comments",
    ],
    [
        "Participant 11",
        "Student Á",
        "Submitted",
        "{75}",
        "100",
        "Yes",
        "-",
        "good,\nso far",
    ],
    ["Participant 12", "Student B", "Submitted", "", "100", "Yes", "-", ""],
]
GERMAN = [
    [
        "ID",
        "Vollständiger Name",
        "Status",
        "Bewertung",
        "Bestwertung",
        "Bewertung kann geändert werden",
        "Zuletzt geändert (Bewertung)",
    ],
    ["Teilnehmer/in11", "Student Á", "Abgegeben", "{7.5}", "10", "Ja", "-"],
    ["Teilnehmer/in12", "Student B", "Abgegeben", "", "10", "Ja", "-"],
]


def saved(
    rows, filled, delimiter=",", encoding="utf-8", newline="\n", above=(), case=str
):
    """The file before or after the cells in braces are filled in."""

    def cell(text):
        if not text.startswith("{"):
            return text
        return text.strip("{}").replace(".", "," if delimiter == ";" else ".") * filled

    body = [
        *above,
        map(case, rows[0]),
        *([cell(text) for text in row] for row in rows[1:]),
    ]
    csv.writer(
        text := io.StringIO(), delimiter=delimiter, lineterminator=newline
    ).writerows(body)
    return text.getvalue().encode(encoding)


@pytest.fixture
def fill(command, tmp_path):
    def run(contents, *options, system="canvas", grades=GRADES, status=0):
        (tmp_path / "grades.csv").write_text(grades.replace("canvas", system), "utf-8")
        (tmp_path / "book.csv").write_bytes(contents)
        output = command(
            "fill", tmp_path, tmp_path / "book.csv", *options, status=status
        )
        assert (tmp_path / "book.csv").read_bytes() == contents
        assert (tmp_path / "upload.csv").exists() == (status == 0)
        return output

    return run


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"encoding": "utf-8-sig", "newline": "\r\n"},
        {"encoding": "cp1252", "delimiter": ";", "newline": "\r\n"},
        {"delimiter": "\t"},
        {"above": [["Course 1", "", ""], []]},
        {"case": str.upper},
    ],
)
@pytest.mark.parametrize(
    ("rows", "system", "options"),
    [
        (CANVAS, "canvas", ["--column", "hw 1"]),
        (MOODLE, "moodle", []),
        ([row[::-1] for row in MOODLE], "moodle", []),
        (GERMAN, "moodle", []),
    ],
)
def test_only_the_marks_change(fill, tmp_path, rows, system, options, style):
    fill(saved(rows, False, **style), *options, system=system)
    assert (tmp_path / "upload.csv").read_bytes() == saved(rows, True, **style)


def test_it_says_what_it_left_and_what_it_scaled(fill):
    output = fill(saved(CANVAS, False), "--column", "Quiz (5)", "--replace")
    for words in [
        "2 marks",
        "maximum, 5",
        "review: bstudent (canvas 12)",
        "no such ID: c (canvas 99)",
    ]:
        assert words in output


def test_a_review_is_settled_by_editing_the_grades(fill, tmp_path):
    grades = GRADES.replace(",", ";").replace("needs review: a PDF;", "Graded;8,25")
    fill(saved(CANVAS, False), "--column", "HW 1", "--replace", grades=grades)
    assert "EX,8.25,80" in (tmp_path / "upload.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (saved(CANVAS, False), [], "one of 'Quiz (5)', 'HW 1 (6)'"),
        (saved(CANVAS, False), ["--column", "HW 2"], "which column"),
        (saved(CANVAS, False), ["--column", "ID"], "which column"),
        (saved([*CANVAS, CANVAS[-1]], False), ["--column", "Quiz"], "several rows"),
        (saved(MOODLE, False), [], "the right class"),
        (saved(MOODLE, False).replace(b"100", b"#N/A", 1), [], "not one number"),
        (saved(MOODLE, False).replace(b"100", b'"1,000"'), [], "not one number"),
        (b"Student,ID\nx,11\n", [], "create the assignment"),
        (saved(CANVAS, False, encoding="utf-16"), [], "save it as CSV UTF-8"),
        (b"name,mark\nx,1\n", [], "not a Canvas gradebook"),
    ],
)
def test_what_is_unclear_is_refused(fill, contents, options, message):
    assert message in fill(contents, *options, status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7.5,10", "good,10", "not a score"),
        ("7.5,10", "110,10", "(canvas 11): score is 110, out of 10"),
        ("graded,7.5", "done,7.5", "'done' is not graded"),
        ("7.5,10", ",10", "needs a score"),
    ],
)
def test_a_copy_of_the_grades_is_checked_too(fill, old, new, message):
    grades = GRADES.replace(old, new)
    assert message in fill(
        saved(CANVAS, False), "--column", "HW 1", grades=grades, status=1
    )


@pytest.fixture
def filled(fill, tmp_path):
    """From scores out of 10 and a gradebook's lines, to its grades and the output."""

    def run(scores, lines, *options, status=0, heading="HW (1)"):
        rows = [f'"{student}",graded,{score},10' for student, score in scores.items()]
        (tmp_path / "upload.csv").unlink(missing_ok=True)
        grades = "\n".join(["student,status,score,max_score", *rows])
        output = fill("\n".join(lines).encode(), *options, grades=grades, status=status)
        if status:
            return output
        upload = (tmp_path / "upload.csv").read_text("utf-8").splitlines()
        return [row[heading] for row in csv.DictReader(upload)], output

    return run


def test_marks_that_are_there_stay_unless_replaced(filled):
    scores = {f"s{k} (canvas {k})": 7 for k in range(1, 6)}
    lines = ["Student,ID,HW (1)", "s1,1,EX", "s2,2,0", "s3,3,7.00", "s4,4,", "s5,5,N/A"]
    grades, output = filled(scores, lines)
    assert grades == ["EX", "0", "7.00", "7", "N/A"]
    assert "Filled in 2 marks" in output
    assert "Left as EX, though ours is 7" in output
    grades, output = filled(scores, lines, "--replace")
    assert grades == ["7", "7", "7.00", "7", "N/A"]
    assert "Replaced EX by 7: s1" in output


def test_names_are_checked_as_well_as_ids(filled):
    lines = ["LastName,FirstName,ID,HW (1)", "    Points Possible,,,20"]
    lines += ["Student,A,1,", "Student,B,2,", "छात्र,की,3,", "O'Stüdent-X,D E,4,"]
    scores = {"studenta (canvas 1)": 1, "studentc (canvas 2)": 2}
    scores |= {"छात्रकी (canvas 3)": 3, "ostu\u0308dentxde (canvas 4)": 4}
    grades, output = filled(scores, lines)
    assert grades == ["20", "2", "", "6", "8"]
    assert "that ID is 'student, b'" in output


def test_the_maximum_is_found_by_its_place_or_said_to_be_unknown(filled):
    lines = ["Student,ID,HW (1)", "Punkte,,20", "s,1,"]
    assert filled({"s": 4}, lines)[0] == ["20", "8"]
    assert "not scaled" in filled({"s": 4}, lines[::2])[1]


def test_plain_names_that_may_be_one_persons(filled):
    lines = ["Student,ID,SIS Login ID,Section,HW (1)"]
    lines += [
        f'"Student, {c}",{k},s{k}@example.org,{c},' for k, c in enumerate("ABCDE")
    ]
    scores = {"s0": 1, "s0-2": 2, "s1": 3, "s1.py": 3, "c_student": 4, "d": 5}
    grades, output = filled(scores | {"s4 (1)": 6}, lines)
    assert grades == ["", "3", "4", "", ""]
    assert "s0, s0-2" in output


WORKSHEETS = {
    "Grade": "Identifier,Full name,Status,Group,Grade,Maximum Grade,"
    "Grade can be changed",
    "Note": "Identifiant,Nom complet,Statut,Groupe,Note,Note maximale,Modifiable",
}


@pytest.mark.parametrize(("heading", "no"), [("Grade", "No"), ("Note", "Non")])
def test_moodle_teams_and_locked_grades(filled, heading, no):
    groups = ["Blue", "Red_1", "Blue", "Default group", "Blue", "Green"]
    lines = [WORKSHEETS[heading]] + [
        f"Participant {7 + k},Student {k},-,{group},,10,{no if k == 4 else 'Yes'}"
        for k, group in enumerate(groups)
    ]
    scores = {"Red 1 (moodle 7)": 1, "Blue (moodle 8)": 2, "Gone (moodle 12)": 3}
    scores |= {"Default group (moodle 0)": 4, "Student 2": 5}
    grades, output = filled(scores, lines, heading=heading)
    assert grades == ["2", "1", "5", "4", "", ""]
    assert "Filled in 4 marks" in output
    assert "closed to it: student 4" in output


@pytest.mark.parametrize(
    "header", ["Identifier,Full name,Grade,Scale,Open", "ID,Name,Bewertung,Skala,Offen"]
)
def test_a_moodle_scale_is_refused(filled, header):
    lines = [header, 'Participant 1,s1,,"Fail\nPass",Yes']
    assert "on a scale" in filled({"s1 (moodle 1)": 5}, lines, status=1)


@pytest.mark.parametrize(
    ("header", "member"),
    [("name,canvas_user_id,group_name", "x,10{}"), ("Student,Group", "Student {}")],
)
def test_canvas_groups(filled, tmp_path, header, member):
    lines = ["Student,ID,HW (1)", *(f"Student {k},10{k}," for k in range(7))]
    scores = {"team_2 (canvas 101)": 1, "student3 (canvas 103)": 2}
    scores |= {"student4 (canvas 104)": 3, "team_9 (canvas 100)": 4}
    grades, output = filled(scores, lines)
    assert grades == ["", "", "", "2", "3", "", ""]
    assert "--groups" in output
    teams = ["Team_2", "Team_2", "Red", "Red", "", "Team_9", "Team_9"]
    members = [f"{member.format(k)},{team}" for k, team in enumerate(teams)]
    (groups := tmp_path / "groups.csv").write_text("\n".join([header, *members]))
    # The list puts student 0 in Team_2, but they handed in for Team_9.
    assert filled(scores, lines, "--groups", groups)[0] == ["", *"1223", "", ""]
    groups.write_text("student,group\nStudent 99,Red")
    assert "'student 99'" in filled(scores, lines, "--groups", groups, status=1)


@pytest.mark.parametrize(
    "other", ["Student 1_final", "Student 1 v2", "old (canvas 101)"]
)
def test_a_row_that_may_be_the_same_person_holds_their_mark_back(filled, other):
    lines = ["Student,ID,HW (1)", "Student 1,101,", "Student 2,102,"]
    assert filled({"Student 1": 1, other: 7, "Student 2": 2}, lines)[0] == ["", "2"]


def test_an_upload_that_was_edited_is_left_alone(fill, command, tmp_path):
    fill(saved(MOODLE, False), system="moodle")
    fill(saved(GERMAN, False), system="moodle")
    (tmp_path / "upload.csv").write_text("mine")
    assert "left alone" in command("fill", tmp_path, tmp_path / "book.csv", status=1)
    assert (tmp_path / "upload.csv").read_text() == "mine"


def test_any_name_can_be_printed_to_a_windows_pipe(fill, tmp_path):
    fill(saved(MOODLE, False), system="moodle", grades=GRADES + "学生,graded,1,10,1\n")
    output = subprocess.check_output(
        [sys.executable, "-m", "gradbook", "fill", tmp_path, tmp_path / "book.csv"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert rb"\u5b66\u751f" in output
