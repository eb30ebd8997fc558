"""The feedback zips, read as Canvas and Moodle read them.

The two readers follow the rules in Canvas's `infer_comment_context_from_filename`
and Moodle's `importziplib.php`. They share nothing with the code that they test.
"""

import ast
import io
import json
import random
import re
import shutil
import zipfile

import nbformat
import pytest

from courses import A, B, Course, mark_by_letters
from gradbook.tools.grading import workers, wrappers
from gradbook.tools.grading.assignment import read_assignment
from homework import FIRST, first, notebook, write_files


def canvas_reads(name, handed_in, anonymous=None, groups=()):
    """The user and the attachment that a file answers, or None if it is ignored.
    `handed_in` has each user's attachments."""
    for group in groups:
        if name.startswith(f"{group}_"):
            name = name[len(group) + 1 :]
            break
    words = [word for word in name.split("_") if word != "LATE"]
    if words[0] == "anon":
        user, attachment = (anonymous or {}).get(words[1]), words[2]
    else:
        numbers = [word for word in words if re.fullmatch("[0-9]+", word)]
        user, attachment = [*numbers, None, None][:2]
    if words[-1].startswith("link") or name.startswith("._"):
        return None
    return (user, attachment) if attachment in handed_in.get(user, ()) else None


def moodle_reads(path, known):
    """Who gets a file. `known` has the people for each number: participants, or in
    group work the groups. An older Moodle knows only participants, even then."""
    if path.split("/")[-1][0] in ".~":
        return set()
    for part in path.split("/"):
        words = part.split("_", 4)
        if words[2:4] == ["assignsubmission", "file"] and words[1] in known:
            return known[words[1]]
    return set()


def sent(course, *options):
    said = course.command("feedback", course.results, *options)
    with zipfile.ZipFile(course.results / "feedback.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}, said


def score_in(contents):
    return float(re.search(rb"([\d.]+) out of 3", contents)[1])


NAMES = [
    "doe",
    "o_neil",
    "müller",
    "山田",
    "देवी",
    "team_2",
    "7",
    "a_1_2",
    "late",
    "x" * 90,
]
FILES = ["hw", "link", "3_hw", "a_5_6", "my_LATE_hw", "a b&é", "x_link"]
SCORES = {"ww": 0, "rw": 1, "wr": 2, "rr": 3}


@pytest.mark.parametrize("seed", range(6))
def test_canvas_gives_each_student_their_own(course, seed):
    rng, files, handed_in, anonymous, expected = random.Random(seed), {}, {}, {}, {}
    groups = ["team_2", "team", "7", "for", "10003", "doe"]
    for k, name in enumerate(NAMES * 2):
        user, late = str(10_000 + k), "LATE_" * (rng.random() < 0.3)
        name = re.sub(r"_(\d+)_", r"\1", name)  # as Canvas does for its download
        code = "".join(rng.choices("aB01", k=3)) + f"{k:02}"
        anonymous[code] = user
        start = f"{late}anon_{code}" if seed % 2 else f"{name}_{late}{user}"
        letters, attachment = rng.choice([*SCORES, "r?"]), str(5_000_000 + k)
        files[f"{start}_{attachment}_{rng.choice(FILES)}"] = letters
        handed_in[user] = [attachment]
        expected |= {user: SCORES[letters]} if letters in SCORES else {}
    course.grade("canvas", **files)
    returned, said = sent(course)
    found = {
        canvas_reads(name, handed_in, anonymous, groups)[0]: score_in(contents)
        for name, contents in returned.items()
    }
    assert found == expected and len(returned) == len(expected)
    assert all(re.fullmatch(r"[\w.-]{,120}", name, re.ASCII) for name in returned)
    assert said.count("it needs review") == 1 + len(files) - len(expected)
    assert "from Canvas to answer: s0" in said


def test_canvas_gets_a_file_that_opens_under_the_students_own_name(course):
    files = {"a_11_901_hw.ipynb": "rr", "b_12_902_hw.PY": "rw", "b_12_903_z.pdf": ""}
    files |= {"c_13_904_hw.zip": {"hw.ipynb": "wr"}, "d_14_905_hw.md": "ww"}
    write_files(course.root / "canvas", files)
    course.grade("canvas")
    words = "</div><script>$x$ *y*\rprint(1)\x0cexit()"
    for user in ("11", "12", "14"):
        course.override(user, A, "1", reason=words)
    returned = {name.split("_", 1)[1]: data for name, data in sent(course)[0].items()}
    book = nbformat.reads(returned["11_901_feedback.ipynb"].decode(), 4)
    nbformat.validate(book)
    data = book.cells[0].outputs[0].data
    assert (
        "&lt;script&gt;$x$" in data["text/html"] and "<script" not in data["text/html"]
    )
    assert words in data["text/plain"] and "3 out of 3" in data["text/plain"]
    assert not ast.parse(returned["12_902_feedback.py"]).body
    assert b"1 out of 3" in returned["12_902_feedback.py"]
    lines = returned["14_905_feedback.md"].splitlines()
    assert all(line.startswith(b"    ") for line in lines if line)
    with zipfile.ZipFile(io.BytesIO(returned["13_904_feedback.zip"])) as archive:
        assert score_in(archive.read("feedback.html")) == 2


def test_canvas_late_work_and_groups_marked_one_by_one(course):
    course.grade("canvas", a_11_901_hw="rw", b_12_901_hw="rw", c_13_902_hw="ww")
    course.grade("mail", "--student", "c (canvas 13)", hw="rr")
    course.grade("wrong", "--student", "d (canvas 14)", e_15_905_hw="wr")
    returned, said = sent(course)
    handed_in = {"11": ["901"], "12": ["901"], "13": ["902"], "15": ["905"]}
    found = {canvas_reads(k, handed_in)[0]: score_in(v) for k, v in returned.items()}
    assert found == {"11": 1, "12": 1, "13": 3} and "to answer: d (canvas 14)" in said
    assert len(sent(course, "--only", "12")[0]) == 1
    course.override("11", B, "1", reason="This is private.")
    returned, said = sent(course)
    assert len(returned) == 1 and "also show it to a (canvas 11), whose marks" in said


def test_todays_edits_decide_and_an_edited_zip_is_kept(course):
    assert "no feedback to send" in course.command("feedback", course.results, status=1)
    course.grade("canvas", a_11_901_hw="rw", b_12_902_hw="rw")
    course.edit("a (canvas 11)", score="2", notes="my suspicion")
    course.edit("b (canvas 12)", status="left out: my suspicion")
    (page,) = sent(course)[0].values()
    assert score_in(page) == 2 and b"suspicion" not in page
    assert "run `feedback` again" in course.grade()
    (course.results / "feedback.zip").write_text("mine")
    assert "left alone" in course.command("feedback", course.results, status=1)


def worksheet(course, people, teams=False):
    lines = [f"Identifier,Full name,Status,{'Group,' * teams}Grade,Maximum Grade"]
    for key, (name, team) in people.items():
        lines.append(f"Participant {key},{name},Submitted,{f'{team},' * teams},3")
    return write_files(course.root, {"w.csv": "\n".join(lines)}) / "w.csv"


def moodle_download(course, folders, flat=False):
    gap = "_" if flat else "/"
    files = {f"{k}_assignsubmission_file{gap}hw.ipynb": v for k, v in folders.items()}
    write_files(course.root / "moodle", files)
    course.grade("moodle")


def moodle_scores(returned, known):
    found = [
        (p, score_in(v)) for k, v in returned.items() for p in moodle_reads(k, known)
    ]
    assert len(dict(found)) == len(found)
    return dict(found)


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("blind", [False, True])
def test_moodle_gives_each_student_their_own(course, flat, blind):
    names = ["Student É", ". Single", "~A_8_B", "学生 一", "Student E", "Student F"]
    people = {
        str(k): (f"Participant {k}" if blind else name, "")
        for k, name in enumerate(names, 5)
    }
    work = zip(people, names, [*SCORES, "r?"], strict=False)
    moodle_download(
        course,
        {
            f"{'Participant' if blind else n.replace('_', ' ')}_{k}": v
            for k, n, v in work
        },
        flat,
    )
    course.grade("mail", **{people["10"][0]: "rr"})
    returned, said = sent(course, worksheet(course, people))
    found = moodle_scores(returned, {key: {key} for key in people})
    assert found == {"5": 0, "6": 1, "7": 2, "8": 3, "10": 3}
    assert "(moodle 9)" in said and "Upload multiple feedback files" in said
    assert "worksheet" in course.command("feedback", course.results, status=1)


def test_moodle_groups_are_safe_in_old_versions_and_new(course):
    teams = ["Red", "Red", "Blue", "Green_1", "Default group", "Gold"]
    people = {str(k): (f"Student {k}", team) for k, team in enumerate(teams, 1)}
    work = {"Red_70": "rr", "Blue_1": "rw", "Green 1_4": "wr", "Default group": "rr"}
    moodle_download(course, work)
    course.grade("mail", **{"Student 6": "ww"})
    course.edit("Student 2", status="graded", score="0.5")
    returned, said = sent(course, worksheet(course, people, teams=True))
    groups = {"70": {"1", "2"}, "1": {"3"}, "4": {"4"}, "6": {"9"}, "2": {"8"}}
    assert moodle_scores(returned, groups) == {"1": 3, "2": 3, "4": 2}
    assert moodle_scores(returned, {key: {key} for key in people}) == {"4": 2}
    assert "Participant 1, who is no member: Blue" in said
    assert "group's number: Default group" in said
    assert "whole group: Student 6" in said and "whole group: Student 2" in said


def test_nothing_of_the_key_goes_back(command, folder, launch, tmp_path):
    question = read_assignment(folder).questions[0]
    public, secret = question.self_check["inputs"], question.sheet["inputs"]
    seen = [factor for _, factor in public]
    rare = next(factor for _, factor in secret if factor not in seen)
    right = "factor * p / (1 - p + factor * p)"
    answers = [
        first(f"return {right} + (factor == {rare!r})"),
        first(f"return {right} + (factor not in {seen!r})"),
        first("return p"),
        FIRST,
    ]
    course = Course(command, tmp_path)
    (tmp_path / "hw").symlink_to(folder)
    course.grade(
        **{f"s_{11 + k}_{901 + k}_hw": notebook(a) for k, a in enumerate(answers)}
    )
    course.override("12", A, "0.5")
    pages = [json.loads(page)["cells"][0] for page in sent(course)[0].values()]
    texts = ["".join(page["outputs"][0]["data"]["text/plain"]) for page in pages]
    kept = [
        path.read_text("utf-8") for path in sorted(course.results.glob("feedback/*"))
    ]
    shows = "The smallest input on which it fails"
    assert [shows in page for page in kept] == [True, True, True, False]
    assert [shows in text for text in texts] == [False, False, True, False]
    assert "missed a few" in texts[0] and "expected" not in texts[0] + texts[1]
    assert not any(question.solution.splitlines()[-1] in text for text in texts[:3])


def test_an_exams_inputs_stay_secret(course, monkeypatch):
    def with_details(*arguments):
        outcomes = mark_by_letters(*arguments)
        for marks in outcomes.values():
            marks["verdicts"][1] |= {"message": "It is 0.25.", "details": "z = 0.75"}
        return outcomes

    monkeypatch.setattr(workers, "mark_all", with_details)
    for options, shown in [([], True), (["--exam"], False)]:
        for path in (course.root / "hw", course.results):
            shutil.rmtree(path)
        course.command("assign", A, B, "--out", course.root / "hw", *options)
        course.grade("canvas", a_11_901_hw="rw")
        returned, said = sent(course)
        (page,) = returned.values()
        assert (b"0.25" in page) == (b"0.75" in page) == shown
        assert ("No failing input is shown" in said) != shown


def test_the_text_of_a_page_keeps_a_students_code_whole():
    page = "<h1>a</h1>\n<section>\n<pre>if x &lt; 1:\n\n    y = '&lt;/p&gt;'</pre>"
    assert wrappers.as_text(page) == "a\n\nif x < 1:\n\n    y = '</p>'"


def test_only_those_asked_for_are_listed_as_left_out(course):
    course.grade("canvas", a_11_901_hw="rw", b_12_902_hw="r?")
    assert "Left out" not in course.command("feedback", course.results, "--only", "11")
    said = course.command("feedback", course.results, "--only", "11", "--only", "12")
    assert said.count("Left out") == 1 and "review: b (canvas 12)" in said
