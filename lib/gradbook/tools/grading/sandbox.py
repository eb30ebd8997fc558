"""Start the runner where it can see nothing worth stealing, and talk to it."""

import json
import os
import re
import site
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from gradbook.exercises import carrying, observing, permissions, values
from gradbook.tools.grading import bubblewrap, runner, stand_ins, widening
from gradbook.tools.grading.bundle import bundle
from gradbook.tools.grading.child import Child

# "auto" is bubblewrap where that starts, and otherwise WebAssembly.
Isolation: TypeAlias = Literal["auto", "bubblewrap", "wasm", "user", "none"]

NOBODY = 65534
ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
ENVIRONMENT |= dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"
)
PATIENCE = (10, 20, 80, 320)  # on each try, in multiples of an answer's time limit
START_SECONDS = 120
# WebAssembly gets this many times as long. Any more, and it could give full marks to an
# answer that is elsewhere too slow even for review.
ALLOWANCE = 3
FALLBACK = "Bubblewrap cannot start here, so answers run in the WebAssembly sandbox."
REMEDY = """Student code needs a sandbox, and none can start here.

{causes}

Or grade on Gradescope. --no-sandbox runs it anyway, free to read your files and the
key, and use the network.
"""
INSTALL = "\nIt is for Linux only. On Debian or Ubuntu, `sudo apt install bubblewrap`."
PERMIT = """
After `sudo apt install bubblewrap`, Docker needs --privileged, and Ubuntu 24.04 needs
bubblewrap's AppArmor profile to be loaded:

  sudo apt install apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""


class Launch(NamedTuple):
    """How to start a runner."""

    isolation: Isolation  # never "auto"
    command: list[str]
    environment: dict[str, str]
    folder: str = "/"
    user: int | None = None  # the ID that it is to give to answers
    forks: bool = False  # and then it keeps an answer's limits itself
    allowance: float = 1  # times each limit of time


class SandboxError(OSError):
    """The runner would not start, through no fault of a student's."""


def prepare(isolation: Isolation, secrets: Iterable[Path] = ()) -> Launch:
    """A way to start runners that has just been seen to work."""
    causes: list[str] = []
    both: list[Isolation] = ["bubblewrap", "wasm"]
    for name in both if isolation == "auto" else [isolation]:
        try:
            launch = _in_wasm() if name == "wasm" else _in_python(name, secrets)
            _probe(launch)
            if causes:
                print(FALLBACK, file=sys.stderr)
            return launch
        except OSError as error:
            if name not in both:
                raise
            causes.append(f"{name}: {error}{_advice(str(error))}")
    raise SandboxError(REMEDY.format(causes="\n\n".join(causes)))


def _advice(cause: str) -> str:
    if cause == "bwrap is not installed.":
        return INSTALL
    refused = re.search("bwrap.*(permi|namespace|uid map)", cause, re.IGNORECASE)
    return PERMIT if refused else ""


def _in_python(isolation: Isolation, secrets: Iterable[Path]) -> Launch:
    # On Windows, an environment's own python.exe only starts the real one.
    python = os.path.realpath(vars(sys)["_base_executable"])
    packages = sorted({str(Path(np.__file__).resolve().parents[1]), *_site_packages()})
    start = (
        f"import json, sys; sys.path += {packages!r}; exec(json.loads(input()), {{}})"
    )
    command, user = [python, "-SBP", "-c", start], None
    if isolation == "bubblewrap":
        command = [*bubblewrap.command(python, packages, secrets), *command]
    # The cap on processes does not bind root, so root's answers run as someone else.
    if isolation == "user" or (isolation == "bubblewrap" and os.geteuid() == 0):
        user = NOBODY
    forks = hasattr(os, "fork")
    return Launch(isolation, command, ENVIRONMENT, user=user, forks=forks)


def _in_wasm() -> Launch:
    from gradbook.tools.wasm import image  # Gradescope lacks what this imports

    folder = image.built(_program())
    command, environment = image.command("host.mjs", "serve"), image.environment(folder)
    return Launch("wasm", command, environment, str(folder), allowance=ALLOWANCE)


def _probe(launch: Launch) -> None:
    job = {
        "name": "f",
        "statements": ["import fractions", "f = lambda: fractions.Fraction(1)"],
    }
    rest = {"library": "", "lent": [], "inputs": [[]], "several": False}
    with Sandbox(launch) as sandbox:
        reply = sandbox.run(job | rest | {"seconds": 5, "megabytes": 1000})
    if "result" not in reply.get("seen", [{}])[0]:
        raise SandboxError(f"a trial answer failed: {reply}")


def _site_packages() -> list[str]:
    return [
        os.path.realpath(folder)
        for folder in site.getsitepackages()
        if Path(folder).is_dir()
    ]


@cache
def _program() -> str:
    code = bundle(values, carrying, permissions, observing, widening, stand_ins, runner)
    return f"__name__ = 'gradbook.runner'\nimport gc\ngc.disable()\n{code}"


class Sandbox:
    """One submission's runner. It starts when first needed, and again if it dies."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.child: Child | None = None
        self.holds: set[str] = set()  # the parts whose references it has been sent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.child:
            self.child.stop()
        self.child, self.holds = None, set()

    def run(self, job: dict[str, Any]) -> dict[str, Any]:
        """The reply, any part of which the answer may have forged; or how it "ended".

        An ending that the machine could have caused counts only when it happens again,
        in a new sandbox. If there is never a fair try, this raises SandboxError.
        """
        limits, last = ("seconds", "in_all", "at_once"), None
        job = job | {
            name: self.launch.allowance * job.get(name, job["seconds"])
            for name in limits
        }
        for patience in PATIENCE:
            try:
                ending = self._try(job | {"patience": patience * job["seconds"]})
            except OSError as error:
                ending, trouble = {}, str(error)
            else:
                trouble = "the machine is too busy"
            if "reply" in ending:
                return _parsed(ending["reply"])
            if (how := ending.get("ended")) in (runner.SLOW, runner.LARGE):
                return ending
            if ending == last and how not in (None, runner.STARVED):
                return ending
            self.__exit__()
            last = ending
        raise SandboxError(trouble)

    def _try(self, job: dict[str, Any]) -> dict[str, Any]:
        # Each fork inherits the runner's memory, with what is left of earlier jobs.
        earlier = set(job.get("builds_on", []))
        if self.holds - earlier:
            self.__exit__()
        child = self.child or self._start()
        self.holds |= earlier if job.get("references") else set()
        if self.launch.forks:
            child.send(job)
            return json.loads(_line(child, 2 * job["patience"] + START_SECONDS))
        from gradbook.tools.grading.watching import watch  # Gradescope has no psutil

        ending = watch(child, job, self.launch.isolation == "wasm")
        if "ended" in ending or self.launch.isolation != "wasm":
            self.__exit__()  # only WebAssembly can put its memory back as it was
        return ending

    def _start(self) -> Child:
        launch = self.launch
        longest = (8 if launch.forks else 1) * runner.MAX_REPLY  # quoted, or as it is
        child = Child(launch.command, launch.environment, launch.folder, longest)
        self.child = child
        if launch.isolation != "wasm":  # whose memory has the program already
            serve = f"serve({launch.user})" if launch.forks else "serve_once()"
            child.send(f"{_program()}\nprint('ready', flush=True)\n{serve}")
        _line(child, START_SECONDS)
        return child


def _line(child: Child, seconds: float) -> bytes:
    for line in child.lines(seconds):
        if line and line.endswith(b"\n"):
            return line
        if line is not None:
            break
    raise SandboxError(child.stop() or "the sandbox stopped")


def _parsed(reply: str) -> dict[str, Any]:
    try:
        return {k: v for k, v in json.loads(reply).items() if k != "ended"}
    except (ValueError, AttributeError, RecursionError):
        return {}
