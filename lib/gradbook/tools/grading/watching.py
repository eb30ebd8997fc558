"""Keep a job's limits from outside, for a runner with no fork, timers or rlimits."""

import re
import time
from contextlib import suppress
from subprocess import TimeoutExpired
from typing import Any

import psutil

from gradbook.tools.grading import runner
from gradbook.tools.grading.child import TICK, Child
from gradbook.tools.wasm.image import EXITED

# Deno's own needs. Python's memory is capped inside it, so this is a second guard.
HOST_MEGABYTES = 500
FROM_OUTSIDE = (-9, -15, -1)  # the statuses of SIGKILL, SIGTERM and SIGHUP


def watch(child: Child, job: dict[str, Any], in_wasm: bool) -> dict[str, Any]:
    """Send the job. The result is what a forking runner would have said of it."""
    meter = Meter(child.process.pid)
    start = began = meter.seconds
    memory = (job["megabytes"] + in_wasm * HOST_MEGABYTES) * 10**6
    deadline, last = start + runner.SET_UP * job["seconds"], time.monotonic()
    step = -1
    child.send(job | {"orphaned": 2 * job["patience"] + runner.most_seconds(job)})

    def ended(how: str) -> dict[str, Any]:
        return {"ended": how, "at": step}

    for line in child.lines(job["patience"]):
        meter.read()
        if line is None:
            if meter.seconds > deadline:
                return ended(runner.SLOW)
        elif re.fullmatch(rb"\d{1,9}\r?\n", line):
            step, began, last = int(line), meter.seconds, time.monotonic()
            if step > len(job["statements"]):
                deadline = began + job["at_once"]
        elif len(line) > runner.MAX_REPLY:
            return ended(runner.LARGE)
        elif line.endswith(b"\n"):
            return {"reply": line.decode("latin-1"), "at": step}
        else:
            return ended(_death(child, in_wasm))
        if meter.seconds > start + runner.most_seconds(job):  # its steps may be forged
            return ended(runner.SLOW)
        if meter.bytes > memory:
            return ended(runner.UNABLE if in_wasm else runner.CRASHED)
    idle = meter.seconds - began < 2 * TICK
    stuck = time.monotonic() - last > job["patience"] / 2
    return ended(runner.ASLEEP if idle and stuck else runner.STARVED)


class Meter:
    """A process's processor time and memory, as they were last seen."""

    def __init__(self, pid: int) -> None:
        self.pid, self.seconds, self.bytes = pid, 0.0, 0
        self.read()

    def read(self) -> None:
        with suppress(psutil.Error):  # it has just ended
            process = psutil.Process(self.pid)
            self.seconds = sum(process.cpu_times()[:2])
            self.bytes = process.memory_info().rss


def _death(child: Child, in_wasm: bool) -> str:
    with suppress(TimeoutExpired):
        child.process.wait(5)
    if child.process.returncode in FROM_OUTSIDE:
        return runner.KILLED
    gave_way = in_wasm and child.process.returncode != EXITED
    return runner.UNABLE if gave_way else runner.CRASHED
