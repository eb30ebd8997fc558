"""Set up a private environment in .venv, then run something in it.

python run.py read     build the book and open it (or any gradbook command)
python run.py test     run the tests; further arguments go to pytest
python run.py lint     run ruff, import-linter and mypy
"""

from __future__ import annotations  # so that an old Python gets as far as the message

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PACKAGES = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"

LIBRARY = "library"  # the package with no extra
# The rest works without these.
OPTIONAL = ("pretrained", "mpi", "numba", "emulator", "cuda12", "cuda13")
GRADING = ("grade", "regrade", "override", "feedback", "gradescope")
TORCH = "torch==2.13.0"  # the tests compare the layers with it


def parts(task: str, arguments: tuple[str, ...]) -> list[str]:
    """The extras that a task needs."""
    printing = ["pdf"] if "--pdf" in arguments else []
    if task in ("test", "lint"):
        needed = [LIBRARY, "book", "pdf", "grading", "dev"]
        return [*needed, "pretrained", "mpi", "numba", gpu_extra()]
    if task in ("read", "build", "notebooks"):
        return [LIBRARY, "book", "mpi", "numba", *printing]
    if task in ("mark", "merge"):
        return [LIBRARY, "grading", "marking"]
    if task == "quiz":
        return [LIBRARY, "grading", *printing]
    return [LIBRARY, "grading"] if task in GRADING else [LIBRARY]


def gpu_extra() -> str:
    """With a GPU, the CuPy that suits its driver. With none, the emulator's."""
    if shutil.which("nvidia-smi"):
        report = subprocess.run("nvidia-smi", capture_output=True, text=True).stdout
        if version := re.search(r"CUDA Version: (\d+)", report):
            return "cuda12" if int(version[1]) <= 12 else "cuda13"
    return "emulator"


def install(wanted: list[str]) -> None:
    """Install those parts that are not in already, as the project's files now are."""
    make_environment()
    files = (ROOT / "pyproject.toml", ROOT / "constraints.txt")
    recipe = hashlib.sha256(b"".join([*map(Path.read_bytes, files), bytes(ROOT)]))
    stamps = {part: VENV / f"installed-{part}" for part in wanted}
    missing = [
        part
        for part, stamp in stamps.items()
        if not (stamp.exists() and stamp.read_text() == recipe.hexdigest())
    ]
    if missing:
        say(f"Installing {', '.join(missing)} into .venv. This is done once.")
    required = [part for part in missing if part not in OPTIONAL]
    if required and (error := pip(required, "--prefer-binary")):
        sys.exit(f"{error}\nThe installation failed. See docs/installing.md.")
    for part in [*required, *(part for part in missing if part in OPTIONAL)]:
        if part in OPTIONAL and (error := pip([part], "--only-binary=:all:")):
            go_without(part, error)
        stamps[part].write_text(recipe.hexdigest())


def install_torch() -> None:
    """Install PyTorch in a folder of its own, at the end of the environment's path.

    Its Linux build asks for CUDA 13's packages, which would replace those of CuPy.
    """
    stamp, folder = VENV / "installed-torch", VENV / "torch"
    if stamp.exists() and stamp.read_text() == TORCH:
        return
    say(f"Installing {TORCH} into .venv, once. On Linux it can take 5 GB.")
    shutil.rmtree(folder, ignore_errors=True)
    options = ["--target", str(folder), "--only-binary=:all:", "--no-cache-dir"]
    if error := pip_install(TORCH, *options, TMPDIR=str(VENV)):  # /tmp can be small
        go_without("torch", error)
    for packages in VENV.glob(PACKAGES):
        (packages / "torch.pth").write_text(os.path.relpath(folder, packages))
    stamp.write_text(TORCH)


def go_without(part: str, error: str) -> None:
    """Say that an optional part is left out."""
    say(f"Going on without {part}, which could not be installed:\n{error}")
    say(f"To try again, delete {VENV / f'installed-{part}'}")


def make_environment() -> None:
    """Make .venv, or make it anew if the Python that we made it from has gone."""
    probe = [str(PYTHON), "-c", "import pip"]
    if PYTHON.exists() and not subprocess.run(probe, capture_output=True).returncode:
        return
    is_ours = any(VENV.glob("installed-*"))
    run(sys.executable, "-m", "venv", *(["--clear"] if is_ours else []), VENV)


def pip(extras: list[str], otherwise: str) -> str:
    """Install the package with these extras. Return pip's complaint, if it has one.

    The pins are a preference. No list suits every Python and machine to come, so where
    theirs have no wheels, pip chooses from the ranges in pyproject.toml.
    """
    names = ",".join(sorted(set(extras) - {LIBRARY}))
    package = ["--editable", f".[{names}]" if names else "."]
    pinned = ["--only-binary=:all:", "--constraint", "constraints.txt"]
    if not pip_install(*package, *pinned):
        return ""
    say("The pinned versions could not be installed here. Trying others.")
    return pip_install(*package, otherwise)


def pip_install(*arguments: str, **variables: str) -> str:
    """Run pip once, and return its complaint, if it has one."""
    result = subprocess.run(
        [str(PYTHON), "-m", "pip", "install", "--quiet", *arguments],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        errors="replace",
    )
    if not result.returncode:
        return ""
    return result.stderr.strip() or f"pip ended with status {result.returncode}"


def say(message: str) -> None:
    """Standard output is the task's own, which a program may be reading."""
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, folder: Path = ROOT) -> None:
    """Run a command, and stop with its status if it fails."""
    if status := subprocess.run(command, cwd=folder).returncode:
        sys.exit(status)


def main(task: str = "--help", *arguments: str) -> None:
    """Do one task."""
    if task in ("-h", "--help"):
        print(__doc__)
        return
    install(parts(task, arguments))
    if task == "test":
        install_torch()
        # Once, before the tests run side by side. Without it, those that need it skip.
        subprocess.run([PYTHON, "-m", "gradbook.tools.wasm.runtime"], cwd=ROOT)
        # A process for each core. Threads on top of that would only wait on each other.
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
        side_by_side = ["-n", "auto", "--maxprocesses", "4", "--dist", "loadgroup"]
        run(PYTHON, "-m", "pytest", *side_by_side, *arguments)
    elif task == "lint":
        run(PYTHON, "-m", "ruff", "check")
        run(PYTHON, "-m", "ruff", "format", "--check")
        # Not by its script, which stops working when the checkout is moved.
        run(PYTHON, "-c", "import importlinter.cli as c; c.lint_imports_command()")
        run(PYTHON, "-m", "mypy")
    else:
        # -P: a student's own numpy.py or random.py must not be imported.
        run(PYTHON, "-P", "-m", "gradbook", task, *arguments, folder=Path.cwd())


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file must explain itself anywhere)
        sys.exit(f"gradbook needs Python 3.11 or later, and this is {sys.version}.")
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
