import pytest

from gradbook.tools.grading import sandbox
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.marking import mark
from gradbook.tools.grading.submissions import Clues, group_by_student
from gradbook.tools.grading.unpacking import Unpacker
from homework import NAMES, notebook, write_files


@pytest.fixture(scope="session")
def folder(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("course") / "hw"
    command("assign", *NAMES, "--out", folder)
    settings = folder / "private/settings.toml"
    settings.write_text(settings.read_text().replace("seconds = 3", "seconds = 1"))
    return folder


@pytest.fixture(scope="session")
def launch(program):
    program("bwrap")
    return sandbox.prepare("bubblewrap")


@pytest.fixture
def mark_class(folder, launch, tmp_path_factory):
    """From a folder or a zip to each student's marks."""

    def run(source, layout=""):
        files = Unpacker(tmp_path_factory.mktemp("scratch")).everything(source)
        assignment = read_assignment(folder)
        clues = Clues(layout, source.name, [assignment.title], NAMES)
        submissions = group_by_student(files, clues).submissions
        return {s.student: mark(s, assignment, launch) for s in submissions}

    return run


@pytest.fixture
def mark_files(mark_class, tmp_path_factory):
    """The marks of one student who handed in these files."""

    def run(files):
        inside = {f"one/{name}": contents for name, contents in files.items()}
        source = write_files(tmp_path_factory.mktemp("class"), inside | {"two/": ""})
        return mark_class(source, "plain")["one"]

    return run


@pytest.fixture
def mark_cells(mark_files):
    return lambda *cells: mark_files({"hw.ipynb": notebook(*cells)})
