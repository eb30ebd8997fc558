import shutil
from contextlib import ExitStack, nullcontext
from functools import cache

import pytest

from courses import Course, mark_by_letters
from gradbook.tools.grading import marking, sandbox, workers
from gradbook.tools.grading.assignment import read_assignment
from gradbook.tools.grading.marking import mark
from gradbook.tools.grading.submissions import Clues, group_by_student
from gradbook.tools.grading.unpacking import Unpacker
from homework import NAMES, notebook, write_files
from sandboxes import prepared


@pytest.fixture(scope="session")
def folder(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("course") / "hw"
    command("assign", *NAMES, "--out", folder)
    settings = folder / "private/settings.toml"
    settings.write_text(settings.read_text().replace("seconds = 3", "seconds = 1"))
    return folder


@pytest.fixture(scope="session")
def launch(program, request):
    """Bubblewrap, unless the test is marked `in_sandboxes`."""
    name = getattr(request, "param", "bubblewrap")
    if name == "bubblewrap":
        program("bwrap")
    return prepared(name)


@pytest.fixture(scope="session")
def runners():
    """A start of WebAssembly takes a second, so the tests' students share a process."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(sandbox.Sandbox(prepared(name))))


@pytest.fixture
def box(launch, runners, monkeypatch):
    """A sandbox of this kind. In WebAssembly, `mark` uses the same one."""
    if launch.isolation == "wasm":
        monkeypatch.setattr(marking, "Sandbox", lambda _: nullcontext(runners("wasm")))
        yield runners("wasm")
    else:
        with sandbox.Sandbox(launch) as own:
            yield own


@pytest.fixture
def mark_class(folder, launch, box, tmp_path_factory):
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


@pytest.fixture
def course(command, folder, tmp_path, monkeypatch):
    unused = sandbox.Launch("none", [], {})
    monkeypatch.setattr(sandbox, "prepare", lambda *_, **__: unused)
    monkeypatch.setattr(workers, "mark_all", mark_by_letters)
    monkeypatch.setattr(workers, "grader_files", set)
    monkeypatch.setattr("os.fsync", lambda _: None)
    shutil.copytree(folder, tmp_path / "hw")
    course = Course(command, tmp_path)
    course.grade(s0="rr", s1="rw", s2="r?")
    return course
