"""On a real GPU, run the benchmark, the GPU tests and every chapter's code.

It needs no network, no Jupyter and no installed gradbook. It writes gpu.json, the
times, and gpu-checks.json, what passed.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from time import monotonic
from typing import Any

from recording import record

ROOT = Path(__file__).resolve().parents[1]
VARIABLES = {
    "GRADBOOK_DEVICE": "gpu",
    "GRADBOOK_SMALL": "",
    "GRADBOOK_DEVICE_LABEL": "",
    "CUPY_TF32": "0",
    "MPLBACKEND": "agg",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "TQDM_DISABLE": "1",
}
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
ELSEWHERE = [  # files that have a few tests of the GPU among their others
    "tests/layers/test_layers.py",
    "tests/gpt/test_architecture.py",
    "tests/training/test_batches.py",
    "tests/test_autodiff.py",
    "tests/test_base_model.py",
    "tests/test_linked_networks.py",
]


def checks() -> dict[str, list[Any]]:
    """Python's arguments for each file of tests, and for each page that has code."""
    pytest = ["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    folder = ROOT / "tests/backends/gpu"
    tests = {file: [*pytest, file] for file in sorted(folder.glob("test_*.py"))}
    del tests[folder / "test_emulator.py"]  # a real GPU leaves none of it
    tests |= {ROOT / file: [*pytest, ROOT / file, "-k", "gpu"] for file in ELSEWHERE}
    pages = {
        file: [ROOT / "tests/run_page.py", file]
        for file in sorted(ROOT.glob("book/*.md"))
        if "{code-cell}" in file.read_text("utf-8")
    }
    return {f.relative_to(ROOT).as_posix(): job for f, job in (tests | pages).items()}


def attempt(
    name: str, arguments: list[Any], deadline: float, variables: Mapping[str, str]
) -> dict[str, Any]:
    """Run Python in an empty folder, and say how it ended, with a failure's output."""
    path = [str(ROOT / "lib"), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = {**os.environ, **VARIABLES, **variables, "PYTHONPATH": os.pathsep.join(path)}
    start = monotonic()
    with TemporaryDirectory() as folder, TemporaryFile() as log:
        try:
            status = subprocess.run(
                [sys.executable, *arguments],
                cwd=folder,
                env=env,
                stdout=log,
                stderr=log,
                timeout=deadline - start,
            ).returncode
            result = "failed" if status else "passed"
        except subprocess.TimeoutExpired:
            result = "out of time"
        log.seek(0)
        output = log.read().decode("utf-8", "replace")
    outcome = {"result": result, "seconds": round(monotonic() - start, 1)}
    print(f"{name}: {result} after {outcome['seconds']} s", flush=True)
    return outcome if result == "passed" else outcome | {"output": output}


def side_by_side(jobs: Mapping[str, list[Any]], deadline: float) -> dict[str, Any]:
    """Attempt these on all the cores. Each waits on Python more than on the card."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        ends = pool.map(lambda n: attempt(n, jobs[n], deadline, ONE_THREAD), jobs)
        return dict(zip(jobs, ends, strict=True))


def main(out: Path, minutes: float) -> int:
    """The exit status: 0 only if everything passed."""
    start = monotonic()
    sys.path.insert(0, str(ROOT / "lib"))
    from gpu import real_card

    card, out = real_card(), out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    # The benchmark has the machine to itself, for two thirds of the time at most.
    timing = "benchmark", [ROOT / "benchmarks/gpu.py", "--out", out]
    outcomes = {"benchmark": attempt(*timing, start + 40 * minutes, {})}
    outcomes |= side_by_side(checks(), start + 60 * minutes)
    record(str(out / "gpu-checks"), {"card": card, "checks": outcomes})
    failed = [name for name, end in outcomes.items() if end["result"] != "passed"]
    print(f"Not passed: {', '.join(failed)}" if failed else f"All passed on {card}.")
    return int(bool(failed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    results = ROOT / "benchmarks/results"
    parser.add_argument("--out", type=Path, default=results, help="where to write")
    parser.add_argument("--minutes", type=float, default=15, help="the time limit")
    sys.exit(main(**vars(parser.parse_args())))
