"""The program inside the sandbox. It takes jobs by lines of JSON, and forks for each.

It is told the inputs and never the outputs, so nothing in here can earn a mark except
computing them. It is bundled, and may import only NumPy and the modules beside it.

An answer's limits are in processor time. The clock on the wall only ends a wait.
"""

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
from contextlib import redirect_stdout, suppress
from typing import Any

from gradbook.exercises.carrying import driven
from gradbook.exercises.observing import MAX_TEXT, Notepad, observe
from gradbook.exercises.permissions import forbidden_calls, permitted_by
from gradbook.tools.grading.stand_ins import compiled, execute, notebook_names

MAX_REPLY = 4_000_000
SET_UP = 4  # times an answer's limit, for the statements that it depends on
MAX_SLEEP = 3600  # seconds in all, which pass at once
TICK = 0.1
# How a job can end with no reply: through the answer's fault, and perhaps not.
SLOW, CRASHED, LARGE = "slow", "crashed", "large"
KILLED, ASLEEP, STARVED = "killed", "asleep", "starved"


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
                    print(json.dumps(_attempt(job, progress)), file=pipe)
            finally:
                os._exit(0)
        os.close(writing)
        ending = _collect(child, reading, job["patience"], progress)
        print(json.dumps(ending | {"at": progress.last()[0]}), flush=True)
        os.close(reading)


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


def _confine(job: dict[str, Any], user: int | None, keep: int) -> None:
    import resource  # not on Windows, where the rest of the package must still import

    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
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
    most = math.ceil((SET_UP + 1) * job["seconds"] + job["in_all"])  # past the timers
    resource.setrlimit(resource.RLIMIT_CPU, (most, most + 1))


def _attempt(job: dict[str, Any], progress: Progress) -> dict[str, Any]:
    names, errors = notebook_names(job), []
    _skip_sleep()
    # The timer's signal ends the process, even inside C or a bare `except`.
    signal.setitimer(signal.ITIMER_PROF, SET_UP * job["seconds"])
    for step, statement in enumerate(job["statements"]):
        progress.begin(step)
        try:
            with redirect_stdout(Notepad()):
                execute(statement, names)
        except BaseException as error:  # the notebook's next cell would still have run
            errors.append(
                f"{type(error).__name__}: {error}, in: {statement}"[:MAX_TEXT]
            )
    progress.begin(len(job["statements"]))
    reply: dict[str, Any] = {"errors": errors[:5]}
    if not callable(answer := names.get(job["name"])):
        return reply | {"undefined": True}
    if calls := forbidden_calls(answer, permitted_by(job)):
        return reply | {"forbidden": calls}
    answer = driven(answer, job, names)
    reply["seen"], deadline = [], time.process_time() + job["in_all"]
    for step, encoded in enumerate(job["inputs"], len(job["statements"])):
        progress.begin(step)
        if time.process_time() > deadline:
            break
        signal.setitimer(signal.ITIMER_PROF, job["at_once"])
        reply["seen"] += observe(answer, [encoded], job["several"])
    return reply | {"late": time.process_time() > deadline}


def _skip_sleep() -> None:
    slept = 0.0

    def sleep(seconds: float) -> None:
        nonlocal slept
        if (slept := slept + seconds) > MAX_SLEEP:
            signal.raise_signal(signal.SIGPROF)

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
