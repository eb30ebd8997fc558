"""Mark submissions on every core, keeping each result as soon as it is known."""

import ast
import json
import os
import pickle
import signal
import site
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import asdict
from multiprocessing import get_context, parent_process
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeAlias

from tqdm import tqdm

from gradbook.backends.ranks import allowed_cores
from gradbook.exercises.modules import named_by, sources_of
from gradbook.support import layout
from gradbook.support.files import write_atomically
from gradbook.tools.grading.assignment import Assignment
from gradbook.tools.grading.marking import Marks
from gradbook.tools.grading.sandbox import Launch
from gradbook.tools.grading.submissions import Submission
from gradbook.tools.outputs import checksum

MAX_WORKERS = 61  # Windows allows a pool no more

Outcome: TypeAlias = dict[str, Any] | str  # the fields of Marks, or our own trouble
Job: TypeAlias = tuple[Submission, Path]  # and where its marks are kept


class Setting(NamedTuple):
    """What is the same for every student."""

    mark: Callable[[Submission, Assignment, Launch], Marks]
    assignment: Assignment
    launch: Launch


def rules_of(assignment: Assignment, isolation: str) -> str:
    """A checksum of all that can change a verdict, besides the submission."""
    questions = {q.name: q._replace(title="", points=0) for q in assignment.questions}
    code = [checksum(path.read_bytes()) for path in sorted(grader_files())]
    judged = [q.sheet for q in assignment.questions if "judge" in q.sheet]
    code += sources_of(name for sheet in judged for name in named_by(sheet)).values()
    # An answer may import any of these, or be sent for review for the lack of one.
    packages = sorted(
        path.name
        for folder in site.getsitepackages()
        for path in Path(folder).glob("*.dist-info")
    )
    if isolation == "wasm":
        files = sorted((layout.PACKAGE / "tools/wasm").glob("*.*"))
        code += [checksum(path.read_bytes()) for path in files]
    everything = [questions, isolation, code, sys.version, packages]
    return checksum(json.dumps(everything, sort_keys=True).encode())


def grader_files() -> set[Path]:
    """`marking`, and what it imports to read, run and judge an answer."""
    found: set[Path] = set()
    waiting = ["gradbook.tools.grading.marking"]
    while waiting:
        module = waiting.pop()
        path = layout.PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
        # What `assignment` imports made the key, which has a checksum of its own.
        wanted = path.parent.name in ("grading", "exercises") and path.is_file()
        if wanted and path.stem != "assignment" and path not in found:
            found.add(path)
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.module:
                    waiting += [f"{node.module}.{a.name}" for a in node.names]
                    waiting.append(node.module)
    return found


def mark_all(
    submissions: list[Submission], setting: Setting, cache: Path, rules: str
) -> dict[str, Outcome]:
    """Each student's outcome. One student's trouble does not stop the others."""
    outcomes: dict[str, Outcome] = {}
    jobs = []
    for submission in submissions:
        files = [
            (f.parts, f.problem, f.harmless, f.path and checksum(f.path.read_bytes()))
            for f in submission.files
        ]
        path = (
            cache / f"{checksum(ascii((rules, files, submission.doubt)).encode())}.json"
        )
        try:
            outcomes[submission.student] = dict(json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError):
            jobs.append((submission, path))
    if jobs:
        outcomes.update(tqdm(_marked(jobs, setting), total=len(jobs), unit="student"))
    return outcomes


def _marked(jobs: list[Job], setting: Setting) -> Iterator[tuple[str, Outcome]]:
    """A worker that dies takes its pool with it. Those who may have been in hand are
    then marked one at a time, to find whose it was."""
    cores, suspects = min(len(allowed_cores()), MAX_WORKERS), 0
    while jobs:
        batch, done = jobs[:1] if suspects else jobs, set()
        for student, outcome in _in_pool(batch, setting, min(cores, len(batch))):
            done.add(student)
            yield student, outcome
        if suspects and not done:
            done.add(jobs[0][0].student)
            yield jobs[0][0].student, "the process that was marking it died"
        jobs = [job for job in jobs if job[0].student not in done]
        suspects = suspects - 1 if suspects else cores


def _in_pool(
    jobs: list[Job], setting: Setting, workers: int
) -> Iterator[tuple[str, Outcome]]:
    # By file: we would wait for ever to send this much to a worker that died at birth.
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, "setting")).write_bytes(pickle.dumps(setting))
        spawn = get_context("spawn")
        pool = ProcessPoolExecutor(workers, spawn, _start_worker, (file,))
        try:
            with suppress(BrokenExecutor):
                with _deaf_to_ctrl_c():  # workers stay so, and finish their student
                    futures = {pool.submit(_mark_one, *j): j[0].student for j in jobs}
                for future in as_completed(futures):
                    yield futures[future], future.result()
        finally:
            with _deaf_to_ctrl_c():  # a second one would leave the workers waiting
                pool.shutdown(cancel_futures=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    if sys.platform == "win32":  # it has no masks, so each worker sees to it
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_setting: Setting  # in a worker


def _start_worker(path: Path) -> None:
    global _setting
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _setting = pickle.loads(path.read_bytes())
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _mark_one(submission: Submission, cache: Path) -> Outcome:
    mark, assignment, launch = _setting
    try:
        marks = asdict(mark(submission, assignment, launch))
        write_atomically(cache, json.dumps(marks).encode())
    except Exception as error:  # nothing that a student hands in makes `mark` raise
        return f"{type(error).__name__}: {error}"
    return marks
