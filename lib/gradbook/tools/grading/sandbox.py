"""Start the runner where it can see nothing worth stealing, and talk to it."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from gradbook.exercises import carrying, observing, permissions, values
from gradbook.support import layout
from gradbook.tools.grading import runner, stand_ins
from gradbook.tools.grading.bundle import bundle

Isolation: TypeAlias = Literal["bubblewrap", "user", "none"]

NOBODY = 65534
SYSTEM = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"]
SYSTEM += ["/etc/ld.so.cache", "/etc/alternatives"]
ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
ENVIRONMENT |= dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1"
)
PATIENCE = (10, 20, 80, 320)  # on each try, in multiples of an answer's time limit
START_SECONDS = 120
REMEDY = """Student code needs a sandbox, and none can start here: {cause}
{advice}
Or grade on Gradescope. --no-sandbox runs it anyway, free to read your files and the
key, and use the network.
"""
INSTALL = """
On Debian or Ubuntu, `sudo apt install bubblewrap`. On Windows, do that in WSL; on
macOS, in a Linux virtual machine.
"""
PERMIT = """
After `sudo apt install bubblewrap`, Docker needs --privileged, and Ubuntu 24.04 needs
bubblewrap's AppArmor profile to be loaded:

  sudo apt install apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
"""


class Launch(NamedTuple):
    """How to start a runner, and the user ID that it is to give to answers."""

    command: list[str]
    user: int | None


class SandboxError(OSError):
    """The runner would not start, through no fault of a student's."""


def prepare(isolation: Isolation, secrets: Iterable[Path] = ()) -> Launch:
    """A way to start runners that has just been seen to work."""
    if not hasattr(os, "fork"):
        raise SandboxError("Grading needs Linux. On Windows, run it in WSL.")
    python = os.path.realpath(sys.executable)
    packages = sorted({str(Path(np.__file__).resolve().parents[1]), *_site_packages()})
    start = (
        f"import json, sys; sys.path += {packages!r}; exec(json.loads(input()), {{}})"
    )
    command = [python, "-SBP", "-c", start]
    root = os.geteuid() == 0
    if isolation == "bubblewrap":
        if not (bwrap := shutil.which("bwrap")):
            raise SandboxError(
                REMEDY.format(cause="bwrap is not installed.", advice=INSTALL)
            )
        command = [bwrap, *_walls(root), *_mounts(python, packages, secrets), *command]
    # The cap on processes does not bind root, so root's answers run as someone else.
    launch = Launch(
        command,
        NOBODY if isolation == "user" or (root and isolation != "none") else None,
    )
    probe = {
        "name": "f",
        "statements": ["import fractions", "f = lambda: fractions.Fraction(1)"],
    }
    probe_job = probe | {"library": "", "lent": [], "inputs": [[]], "several": False}
    try:
        with Sandbox(launch) as sandbox:
            reply = sandbox.run(probe_job | {"seconds": 5, "megabytes": 1000})
        if "result" not in reply.get("seen", [{}])[0]:
            raise SandboxError(f"a trial answer failed: {reply}")
    except SandboxError as error:
        if isolation != "bubblewrap":
            raise
        refused = re.search("permi|namespace|uid map", str(error), re.IGNORECASE)
        advice = PERMIT if refused else ""
        raise SandboxError(REMEDY.format(cause=error, advice=advice)) from None
    return launch


def _site_packages() -> list[str]:
    return [
        os.path.realpath(folder)
        for folder in site.getsitepackages()
        if Path(folder).is_dir()
    ]


def _walls(root: bool) -> list[str]:
    # As process 1, the runner cannot be signalled by an answer.
    options = ["--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
    options += [f"--unshare-{space}" for space in ("pid", "net", "ipc", "uts")]
    if not root:
        return [*options, "--unshare-user"]
    return options + [
        word for c in ("SETUID", "SETGID", "KILL") for word in ("--cap-add", f"CAP_{c}")
    ]


def _mounts(python: str, packages: list[str], secrets: Iterable[Path]) -> list[str]:
    """Python and its packages, read-only, less gradbook and the course's folders."""
    prefixes = (sys.base_prefix, os.path.realpath(sys.base_prefix))  # uv's is a link
    own = [f"{prefix}/{lib}" for prefix in prefixes for lib in ("lib", "lib64")]
    own += [*packages, python]
    shown = [path for path in dict.fromkeys([*SYSTEM, *own]) if Path(path).exists()]
    options = []
    for path in shown:
        for parent in Path(path).parents[::-1]:  # bwrap would close these to `nobody`
            options += ["--dir", str(parent)]
        options += ["--ro-bind", path, path]
    options += _covers(shown, secrets)
    options += ["--dev", "/dev", "--remount-ro", "/dev"]
    return [*options, "--remount-ro", "/", "--chdir", "/"]


def _covers(shown: list[str], secrets: Iterable[Path]) -> Iterator[str]:
    """Options that hide each secret that lies inside something shown."""
    hidden = [layout.PACKAGE, *secrets]
    for folder in shown:  # another Python's copy of the package would do as well
        hidden += Path(folder).glob("python*/*-packages/gradbook")
    for folder, secret in product(shown, sorted({path.resolve() for path in hidden})):
        real = Path(folder).resolve()
        if secret.is_relative_to(real) and secret.exists():
            place = str(folder / secret.relative_to(real))
            if secret.is_dir():
                yield from ("--tmpfs", place, "--remount-ro", place)
            else:
                yield from ("--ro-bind", os.devnull, place)


@cache
def _program() -> str:
    code = bundle(values, carrying, permissions, observing, stand_ins, runner)
    return f"__name__ = 'gradbook.runner'\nimport gc\ngc.disable()\n{code}"


class Sandbox:
    """One submission's runner. It starts when first needed, and again if it dies."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.process: Any = None
        self.holds: set[str] = set()  # the parts whose references it has been sent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process:
            self.process.kill()
            with suppress(OSError):
                self.process.communicate()
        self.process, self.holds = None, set()

    def run(self, job: dict[str, Any]) -> dict[str, Any]:
        """The reply, any part of which the answer may have forged; or how it "ended".

        An ending that the machine could have caused counts only when it happens again,
        in a new sandbox. If there is never a fair try, this raises SandboxError.
        """
        job, last = dict.fromkeys(["in_all", "at_once"], job["seconds"]) | job, None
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
        if not self.process:
            self._start()
        self.holds |= earlier if job.get("references") else set()
        return json.loads(self._exchange(job, 2 * job["patience"] + START_SECONDS))

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self.launch.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=ENVIRONMENT,
            cwd="/",
            start_new_session=True,  # so that Ctrl-C is never taken for a crash
        )
        program = f"{_program()}\nprint('ready', flush=True)\nserve({self.launch.user})"
        self._exchange(program, START_SECONDS)

    def _exchange(self, message: Any, seconds: float) -> bytes:
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()
        pipe = self.process.stdout.fileno()
        line = runner.read_line(pipe, seconds, 8 * runner.MAX_REPLY)
        if line and line.endswith(b"\n"):
            return line
        self.process.kill()
        cause = runner.read_line(self.process.stderr.fileno(), 1, 10_000) or b""
        raise SandboxError(
            cause.decode(errors="replace").strip()[-500:] or "the sandbox stopped"
        )


def _parsed(reply: str) -> dict[str, Any]:
    try:
        return {k: v for k, v in json.loads(reply).items() if k != "ended"}
    except (ValueError, AttributeError, RecursionError):
        return {}
