"""Whose file is whose. Nothing is marked here."""

import random
import unicodedata
import zipfile

import pytest

from gradbook.tools.grading import names
from gradbook.tools.grading.submissions import Clues, group_by_student, is_later
from gradbook.tools.grading.unpacking import File, Unpacker
from homework import FIRST, NAMES, write_files, write_zip


@pytest.fixture
def download(tmp_path_factory):
    def run(files, layout="", zipped=False):
        scratch = tmp_path_factory.mktemp("layout")
        source = (write_zip if zipped else write_files)(scratch / "all.zip", files)
        unpacker = Unpacker(scratch)
        found = [*unpacker.everything(source), *unpacker.ignored.values()]
        clues = Clues(layout, "all.zip" if zipped else "all", ["ps1"], NAMES)
        return group_by_student(found, clues)

    return run


def students(found):
    return {
        s.student: sum(bool(f.parts[-1]) for f in s.files) for s in found.submissions
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            "hw_1_20231234_a.ipynb|hw_1_20235678_b.ipynb",
            {"hw_1_20231234_a": 1, "hw_1_20235678_b": 1},
        ),
        ("a_1_2023_x.ipynb|b_1_2023_x.ipynb", {"a_1_2023_x": 1, "b_1_2023_x": 1}),
        ("ps_1_20231234_a.ipynb", {"ps_1_20231234_a": 1}),
        ("a.ipynb|b.ipynb|c_1_2023_x.ipynb", {"a": 1, "b": 1, "c_1_2023_x": 1}),
        (
            "ps1.ipynb|ps1 (1).ipynb|ps1 (2).ipynb",
            {"ps1": 1, "ps1 (1)": 1, "ps1 (2)": 1},
        ),
        (
            "s.ipynb|S.ipynb|s.py|s.pdf|s/x.ipynb",
            {"S": 1, "s": 2, "s.ipynb": 1, "s.py": 1},
        ),
        (
            "é.ipynb|e\u0301.ipynb|ps1.ipynb|ps1.pdf",
            {"é": 1, "é.ipynb": 1, "ps1": 1, "ps1.pdf": 1},
        ),
        ("s.ipynb|s-checkpoint.ipynb|t-checkpoint.ipynb|.DS_Store", {"s": 1, "t": 1}),
        ("team_2_106_9006_ps1.ipynb", {"team_2 (canvas 106)": 1}),
        ("s_106_9006_2023_ps1.ipynb", {"s (canvas 106)": 1}),
        ("s_106_9006_ps1.ipynb|s_106_9007_data.csv", {"s (canvas 106)": 2}),
        (
            "s_105_9005_a.ipynb|lab_101_106_9006_a.ipynb|t_107_9007_1_a.ipynb|u.ipynb",
            {
                "s (canvas 105)": 1,
                "lab_101 (canvas 106)": 1,
                "t (canvas 107)": 1,
                "u": 1,
            },
        ),
        (
            "Default group_assignsubmission_file/a.ipynb|"
            ". S_4_assignsubmission_file/a.py",
            {"Default group (moodle 0)": 1, ". S (moodle 4)": 1},
        ),
        (
            "all/s.ipynb|all/t.pdf|all/u.py|notes.txt",
            {"s": 1, "t": 1, "u": 1, "notes": 1},
        ),
        (
            "A/s_11_91_a.ipynb|A/t_12_92_a.ipynb|B/u_13_93_a.ipynb|B/v_14_94_a.ipynb",
            {f"{s} (canvas {11 + k})": 1 for k, s in enumerate("stuv")},
        ),
        ("s/ps1.ipynb|s/essay.pdf", {"s": 2}),
        ("cs_101_2026_all/s.ipynb|cs_101_2026_all/t.ipynb", {"s": 1, "t": 1}),
        ("s/T_7_assignsubmission_file_a.ipynb|t/a.ipynb", {"s": 1, "t": 1}),
    ],
)
def test_layouts(download, files, expected):
    contents = {name: FIRST * name.endswith(".py") for name in files.split("|")}
    assert students(download(contents)) == expected


@pytest.mark.parametrize("other", ["x (1).ipynb", "t.pdf"])
def test_a_lone_folder_that_could_be_either_is_asked_about(download, other):
    files = {"s/x.ipynb": "", f"s/{other}": ""}
    with pytest.raises(ValueError, match="--layout plain"):
        download(files)
    assert students(download(files, "plain")) == {"s": 2}
    assert students(download(files, "wrapped")) == {"x": 1, names.stem(other): 1}


def test_a_layout_can_be_stated(download):
    files = {"s_11_91_a.ipynb": "", "s_11_92_b.ipynb": ""}
    assert "--layout canvas" in download(files).notes[0]
    assert students(download(files, "canvas")) == {"s (canvas 11)": 2}
    with pytest.raises(ValueError, match="Moodle download"):
        download(files, "moodle")


def test_two_members_of_one_name_are_two_students(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("hw.ipynb", "1")
        with pytest.warns(UserWarning, match="Duplicate"):
            archive.writestr("hw.ipynb", "2")
    files = Unpacker(tmp_path).everything(tmp_path / "a.zip")
    assert students(group_by_student(files, Clues())) == {"hw": 1, "hw #2": 1}


def test_a_groups_later_upload_is_known():
    old, new = (File((f"team_2_106_{k}_ps1.ipynb",)) for k in (999, 1000))
    assert is_later(new, old) and not is_later(old, new)


PEOPLE = ["Student A", "student a", "Student Á", "Stude\u0301nt", "छात्र की", "นักเรียน ที่"]
PEOPLE += [
    "学生",
    "O'Student-B",
    "s1",
    "s12",
    "s-2",
    "s (1)",
    "s.t",
    "=s",
    "Team_2",
    "ps1",
]
UPLOADS = ["ps1.ipynb", "ps1 (1).ipynb", "1_2_x.ipynb", "2023_ps1.ipynb", "a b.ipynb"]


def paths_of(layout, k, person, uploads):
    """As each system names one person's files."""
    if layout == "canvas":
        kept = (c for c in person if c == "_" or unicodedata.category(c)[0] in "LMN")
        start = f"{''.join(kept).lower()}{'_LATE' * (k % 3 == 0)}_{4100 + k}"
        return [f"{start}_{880_000 + 9 * k + j}_{u}" for j, u in enumerate(uploads)]
    start = f"{person.replace('_', ' ')}_{70 + k}_assignsubmission_file"
    return {
        "moodle": [f"{start}/{u}" for u in uploads],
        "flat moodle": [f"{start}_{u}" for u in uploads],
        "folders": [f"{person}/{u}" for u in uploads],
        "zips": [f"{person}.zip/in/{u}" for u in uploads],
        "files": [f"{person}.ipynb"],
    }[layout]


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(
    "layout", ["canvas", "moodle", "flat moodle", "folders", "zips", "files"]
)
def test_each_person_has_one_row_with_all_their_files(download, layout, seed):
    rng, files, expected = random.Random(seed), {}, []
    people = rng.sample(PEOPLE[: -(layout == "canvas") or None], rng.randint(6, 12))
    for k, person in enumerate(people):
        uploads = rng.sample(UPLOADS, rng.randint(1, 2))
        paths = paths_of(layout, k, person, uploads)
        expected.append([str(k)] * len(paths))
        for path in paths:
            outer, inner, _ = (*path.split(".zip/"), "", "")[:3]
            if inner:
                files.setdefault(f"{outer}.zip", {})[inner] = str(k)
            else:
                files[path] = str(k)
    junk = {".DS_Store": "", "__MACOSX/._x.ipynb": "", "Thumbs.db": ""}
    files |= junk
    for wrapper in rng.sample(["a", "b.zip", "ps1"], rng.randint(0, 2)):
        inside = {f"{wrapper}/{name}": text for name, text in files.items()}
        files = {wrapper: files} if wrapper.endswith(".zip") else inside
    found = download(files, zipped=rng.random() < 0.5)
    owners = {
        s.student: [file.path.read_text() for file in s.files if file.path]
        for s in found.submissions
    }
    assert sorted(owners.values()) == sorted(expected)
    assert len(found.strays) == len(junk)
    if layout in ("canvas", "moodle", "flat moodle"):
        for student, (owner, *_) in owners.items():
            label, k = names.LABEL.fullmatch(student), int(owner)
            assert int(label["id"]) == (4100 if layout == "canvas" else 70) + k
            assert names.agree(label["name"], people[k])
