"""The program inside the sandbox. It takes jobs by lines of JSON, and forks for each.

Where there is no fork it does one job, and `watching` keeps the limits from outside.

It is told the inputs and never the outputs, so nothing in here can earn a mark except
computing them. It is bundled, and may import only NumPy and the modules beside it.

An answer's limits are in processor time. The clock on the wall only ends a wait.
"""

import faulthandler
import gc
import json
import math
import mmap
import os
import select
import signal
import struct
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from gradbook.exercises.carrying import driven
from gradbook.exercises.observing import MAX_TEXT, Notepad, observe
from gradbook.exercises.permissions import forbidden_calls, permitted_by
from gradbook.tools.grading.stand_ins import LACKED, compiled, execute, notebook_names

MAX_REPLY = 4_000_000
SET_UP = 4  # times an answer's limit, for the statements that it depends on
MAX_SLEEP = 3600  # seconds in all, which pass at once
TICK = 0.1
# How a job can end with no reply: through the answer's fault, and perhaps not.
SLOW, CRASHED, LARGE = "slow", "crashed", "large"
KILLED, ASLEEP, STARVED = "killed", "asleep", "starved"
UNABLE = "unable"  # WebAssembly gave way


class Progress:
    """Which step a job has come to, in memory that outlasts its crash."""

    def __init__(self) -> None:
        self.memory = mmap.mmap(-1, 24)
        self.begin(-1)

    def begin(self, step: int) -> None:
        self.memory[:] = struct.pack("qdd", step, time.process_time(), time.monotonic())

    def last(self) -> tuple[int, float, float]:
        """The step, and when it began, by the processor and by the clock."""
        return struct.unpack("qdd", self.memory)


def serve(user: int | None) -> None:
    """Answer jobs until the input ends. With `user`, they run under that ID."""
    import numpy.random  # noqa: F401 (once here, not in every fork)

    gc.freeze()  # collecting has been off, since nothing made so far is garbage
    gc.enable()
    for line in sys.stdin:
        job, progress = json.loads(line), Progress()
        compiled(job["library"])  # for this fork and the next
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                _confine(job, user, keep=writing)
                with os.fdopen(writing, "w", encoding="ascii") as pipe:
                    reply = _attempt(job, partial(_begin_timed, job, progress))
                    print(json.dumps(reply), file=pipe)
            finally:
                os._exit(0)
        os.close(writing)
        ending = _collect(child, reading, job["patience"], progress)
        print(json.dumps(ending | {"at": progress.last()[0]}), flush=True)
        os.close(reading)


def serve_once() -> None:
    """Answer one job, in a Python that cannot fork."""
    job, pipe = json.loads(input()), os.fdopen(os.dup(1), "w", encoding="ascii")
    _close_streams()
    faulthandler.dump_traceback_later(job["orphaned"], exit=True)
    _report(job, pipe)


def one_job() -> None:
    """Answer one job in WebAssembly, whose host offers these devices."""
    with Path("/dev/job").open("rb") as line, Path("/dev/reply").open("w") as pipe:
        _report(json.load(line), pipe)


def most_seconds(job: dict[str, Any]) -> float:
    """The processor time after which a job ends, whatever it does to its timers."""
    return (SET_UP + 1) * job["seconds"] + job["in_all"]


def read_line(pipe: int, seconds: float, limit: int) -> bytes | None:
    """What comes before a newline, the end or the limit; None if time runs out first.

    While this process is paused, or the machine sleeps, no time passes.
    """
    text = b""
    while seconds > 0:
        before = time.monotonic()
        if select.select([pipe], [], [], TICK)[0]:
            text += (chunk := os.read(pipe, 1 << 16))
            if not chunk or b"\n" in chunk or len(text) > limit:
                return text
        seconds -= min(time.monotonic() - before, TICK)
    return None


def _report(job: dict[str, Any], pipe: TextIO) -> None:
    """A line for each step as it begins, and then the reply."""
    say = partial(print, file=pipe, flush=True)
    gc.freeze()
    gc.enable()
    say(json.dumps(_attempt(job, say)))


def _close_streams() -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)


def _confine(job: dict[str, Any], user: int | None, keep: int) -> None:
    import resource  # not on Windows, where the rest of the package must still import

    _close_streams()
    os.closerange(3, keep)
    os.setsid()
    if user is not None:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    limits = {
        resource.RLIMIT_NPROC: 0,
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: 64,
    }
    if sys.platform == "linux":
        limits[resource.RLIMIT_AS] = job["megabytes"] * 10**6
    for kind, limit in limits.items():
        resource.setrlimit(kind, (limit, limit))
    most = math.ceil(most_seconds(job))
    resource.setrlimit(resource.RLIMIT_CPU, (most, most + 1))
    # The timer's signal ends the process, even inside C or a bare `except`.
    signal.setitimer(signal.ITIMER_PROF, SET_UP * job["seconds"])


def _begin_timed(job: dict[str, Any], progress: Progress, step: int) -> None:
    progress.begin(step)
    if step > len(job["statements"]):
        signal.setitimer(signal.ITIMER_PROF, job["at_once"])


def _attempt(job: dict[str, Any], begin: Callable[[int], None]) -> dict[str, Any]:
    """Its steps are each statement, the look at what it calls, and each input."""
    names, errors = notebook_names(job), []
    _skip_sleep()
    for step, statement in enumerate(job["statements"]):
        begin(step)
        try:
            with redirect_stdout(Notepad()):
                execute(statement, names)
        except BaseException as error:  # the notebook's next cell would still have run
            errors.append(
                f"{type(error).__name__}: {error}, in: {statement}"[:MAX_TEXT]
            )
    begin(len(job["statements"]))
    reply: dict[str, Any] = {"errors": errors[:5], "lacked": LACKED[:5]}
    if not callable(answer := names.get(job["name"])):
        return reply | {"undefined": True}
    if calls := forbidden_calls(answer, permitted_by(job)):
        return reply | {"forbidden": calls}
    answer = driven(answer, job, names)
    reply["seen"], deadline = [], time.process_time() + job["in_all"]
    for step, encoded in enumerate(job["inputs"], len(job["statements"]) + 1):
        begin(step)
        if time.process_time() > deadline:
            break
        reply["seen"] += observe(answer, [encoded], job["several"])
    return reply | {"late": time.process_time() > deadline}


def _skip_sleep() -> None:
    slept = 0.0

    def sleep(seconds: float) -> None:
        nonlocal slept
        slept += seconds
        while slept > MAX_SLEEP:
            pass  # until its time runs out

    sleep.__module__ = "time"  # so that it is permitted as the real one is
    vars(time)["sleep"] = sleep


def _collect(
    child: int, pipe: int, patience: float, progress: Progress
) -> dict[str, str]:
    text = read_line(pipe, patience, MAX_REPLY)
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGKILL)
    _, status, usage = os.wait4(child, 0)
    if text is None:
        _, before, began = progress.last()
        idle = usage.ru_utime + usage.ru_stime - before < TICK
        stuck = time.monotonic() - began > patience / 2
        return {"ended": ASLEEP if idle and stuck else STARVED}
    if len(text) > MAX_REPLY:
        return {"ended": LARGE}
    if text.endswith(b"\n"):
        return {"reply": text.decode("latin-1")}
    if os.WTERMSIG(status) in (signal.SIGPROF, signal.SIGXCPU):
        return {"ended": SLOW}
    from_outside = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
    return {"ended": KILLED if os.WTERMSIG(status) in from_outside else CRASHED}
