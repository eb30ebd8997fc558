"""Ask the package index which parts install from wheels alone, on other machines.

This resolves versions, and installs and runs nothing. It needs uv and a network.
"""

import argparse
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from services import ROOT

PLATFORMS = {
    "Linux x64": "x86_64-manylinux_2_28",
    "Linux ARM": "aarch64-manylinux_2_28",
    "Mac ARM": "aarch64-apple-darwin",
    "Mac Intel": "x86_64-apple-darwin",
    "Windows x64": "x86_64-pc-windows-msvc",
    "Windows ARM": "aarch64-pc-windows-msvc",
}
PYTHONS = ["3.11.0", "3.11.9", "3.12", "3.13", "3.14", "3.15"]
REQUIRED, OPTIONAL = ["book", "pdf", "grading", "dev"], ["mpi", "numba", "emulator"]
# PyYAML has no wheel here. It builds from source with no compiler.
FROM_SOURCE = {("Windows ARM", "3.11"): "pyyaml"}


def resolve(platform: str, python: str, extras: Iterable[str]) -> str:
    """What run.py would use: "pins", "ranges" or "none"."""
    command = ["uv", "pip", "compile", "pyproject.toml", "--only-binary=:all:"]
    command += [f"--python-platform={PLATFORMS[platform]}", "--python-version", python]
    command += [f"--extra={extra}" for extra in extras]
    if exception := FROM_SOURCE.get((platform, python[:4])):
        command.append(f"--no-binary={exception}")
    for way, options in {"pins": ["-c", "constraints.txt"], "ranges": []}.items():
        result = subprocess.run(command + options, cwd=ROOT, capture_output=True)
        if not result.returncode:
            return way
        if b"No solution found" not in result.stderr:  # such as a network's failure
            raise SystemExit(result.stderr.decode(errors="replace"))
    return "none"


def row(platform: str, python: str) -> list[str]:
    """The way of the required parts, and then of each optional one."""
    if resolve(platform, python, REQUIRED + OPTIONAL) == "pins":
        return ["pins"] * (1 + len(OPTIONAL))
    groups = [REQUIRED, *([extra] for extra in OPTIONAL)]
    return [resolve(platform, python, extras) for extras in groups]


def main() -> None:
    """Print the table, and fail if a required part has no wheels."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=PYTHONS)
    machines = list(product(PLATFORMS, parser.parse_args().pythons))
    line, failed = "{:12} {:7}" + " {:9}" * (1 + len(OPTIONAL)), False
    print(line.format("platform", "Python", "required", *OPTIONAL))
    with ThreadPoolExecutor(4) as pool:
        rows = pool.map(lambda machine: row(*machine), machines)
        for machine, ways in zip(machines, rows, strict=True):
            print(line.format(*machine, *ways), flush=True)
            failed |= ways[0] == "none"
    if failed:
        raise SystemExit("A required part cannot be installed from wheels.")


if __name__ == "__main__":
    main()
