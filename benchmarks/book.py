"""On two cores: the time of each kind of build, and of each chapter. Linux only."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import jupytext
from recording import record

from gradbook.support import layout
from gradbook.tools.publishing import pages, running

CORES = 2
LEAST_SPEEDUP = 1.7  # of a clean build, over one chapter at a time
MOST_SECONDS = 20  # for a chapter, with another beside it
PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"


def peak_megabytes(path: Path) -> int:
    """Run a chapter in a new kernel, and ask it."""
    text = pages.with_exercises(path.read_text("utf-8"), path.stem)
    notebook = jupytext.reads(f"{text}\n```{{code-cell}}\n{PEAK}\n```\n", "md:myst")
    result = running.execute(notebook, cwd=None, timeout=300, allow_errors=False)
    if result.err:
        raise result.err
    return int(notebook.cells[-1].outputs[0].text) // 1024


def clean_copy(project: Path) -> Path:
    """The checkout, with nothing built or compiled."""
    leftovers = shutil.ignore_patterns(".*", "_build", "__pycache__")
    return shutil.copytree(layout.book_root(), project, ignore=leftovers)


def build(project: Path, at_once: int = CORES) -> dict[str, Any]:
    """Run `gradbook build`, which fails on any warning."""
    variables = {"PYTHONPATH": str(project / "lib"), "LOKY_MAX_CPU_COUNT": str(at_once)}
    start = perf_counter()
    log = subprocess.check_output(
        [sys.executable, "-m", "gradbook", "build"],
        cwd=project,
        env=os.environ | variables,
        text=True,
    )
    seconds = round(perf_counter() - start, 1)
    runs = re.findall(r"([\w-]+): Executed notebook in ([\d.]+) s", log)
    if runs and f"Chapters to run: {len(runs)}, {at_once} at a time" not in log:
        sys.exit(f"The build did not have the cores or memory for {at_once} at a time.")
    return {
        "seconds": seconds,
        "notebooks_run": log.count("Executed notebook"),
        "chapters": {name: float(time) for name, time in sorted(runs)},
    }


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    os.environ["GRADBOOK_DEVICE"] = "cpu"
    # First, so that neither clean build pays for caches outside the project.
    peaks = {
        path.stem: peak_megabytes(path)
        for path in sorted(layout.book_root().glob("book/*.md"))
    }
    with TemporaryDirectory() as folder:
        serial, project = (clean_copy(Path(folder, name)) for name in "ab")
        builds = {
            "clean, one at a time": build(serial, at_once=1),
            "clean": build(project),
            "nothing changed": build(project),
        }
        with (project / "lib/gradbook/losses.py").open("a") as file:
            file.write("# changed\n")
        builds["library changed"] = build(project)
    times = {kind: figures.pop("chapters") for kind, figures in builds.items()}["clean"]
    chapters = {
        name: {"seconds": seconds, "peak_megabytes": peaks[name]}
        for name, seconds in times.items()
    }
    speedup = builds["clean, one at a time"]["seconds"] / builds["clean"]["seconds"]
    figures = {"chapters": chapters, "builds": builds, "speedup": round(speedup, 2)}
    record("book", figures)
    print(f"Clean build: {speedup:.2f} times as fast. The target is {LEAST_SPEEDUP}.")
    print(f"Slowest chapter: {max(times.values())} s. The limit is {MOST_SECONDS} s.")
