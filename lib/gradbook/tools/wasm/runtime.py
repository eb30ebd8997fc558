"""Fetch Pyodide and NumPy's WebAssembly wheel, once, into the user's cache.

pip fetches the wheel. Pyodide is an npm package and a user may have no Node, so pip
also brings Deno, which is kept only for the grader's sandbox. Each follows the user's
settings for indexes and proxies. `python -m gradbook.tools.wasm.runtime` gets them all.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from gradbook.support.files import write_atomically

VARIABLE = "GRADBOOK_PYODIDE"
PYODIDE, NUMPY, DENO = "314.0.8", "2.6.0", "2.9.9"
PLATFORM, PYTHON = "pyemscripten_2026_0_wasm32", "314"
WHEEL = f"numpy-{NUMPY}-cp{PYTHON}-cp{PYTHON}-{PLATFORM}.whl"
SHA256 = {
    "pyodide.mjs": "1bb8cc14f9405aaa7cd4e00c12edd0a8539de9cc026618d6ee5a9663f367dc70",
    "pyodide.asm.mjs": (
        "22514b8be6980e28a02c8b1d6387ce8dfe666fc4edf8d547cff5dce29ff4d972"
    ),
    "pyodide.asm.wasm": (
        "e14d49ceca9b4a0e274ea918f3a898de2d3880b6e5573a6cfe1a2267ecc70329"
    ),
    "pyodide-lock.json": (
        "5dc2fc119108bc148c7457dc86e7675b5c87e1cafd420b9c34c1eaef7b36c010"
    ),
    "python_stdlib.zip": (
        "2bd3394a145bfbbe5bbc9d9d6ab9136abbb986c6fef6c142b3a2962227aa5c28"
    ),
    WHEEL: "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
}
SECONDS = 600  # for each download
SUFFIX = ".exe" if sys.platform == "win32" else ""


class FetchError(OSError):
    """The runtime is not here, and could not be fetched."""


def folder() -> Path:
    """The folder that holds or receives the runtime's files."""
    usual = pooch.os_cache("gradbook") / f"pyodide-{PYODIDE}"
    return Path(os.environ.get(VARIABLE) or usual).resolve()


def missing() -> list[str]:
    """The files that are absent from the folder, or are not the pinned ones."""
    return [name for name in SHA256 if not _is_pinned(folder() / name)]


def fetch() -> Path:
    """The folder, with every file in it. Raises OSError if that cannot be done."""
    if not (wanted := missing()):
        return folder()
    print(f"Fetching Pyodide and NumPy into {folder()}, once.", file=sys.stderr)
    folder().mkdir(parents=True, exist_ok=True)
    # Not in /tmp, where a system may refuse to run programs.
    with TemporaryDirectory(dir=folder()) as name:
        scratch = Path(name)
        if WHEEL in wanted:
            _download_numpy(scratch)
        if wanted != [WHEEL]:
            _download_pyodide(scratch)
        for name in wanted:
            if not (file := next(filter(_is_pinned, scratch.rglob(name)), None)):
                raise FetchError(f"the {name} that came does not have the pinned hash")
            write_atomically(folder() / name, file.read_bytes())
    return folder()


def deno() -> Path:
    """The program, which is fetched if it is not in the folder. Raises OSError."""
    if not (program := kept_deno()).exists():
        print(f"Fetching Deno into {folder()}, once.", file=sys.stderr)
        folder().mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder()) as scratch:
            _download_deno(Path(scratch)).replace(program)
    return program


def kept_deno() -> Path:
    """Where Deno is, once it has been fetched."""
    return folder() / f"deno-{DENO}{SUFFIX}"


def _is_pinned(file: Path) -> bool:
    return (
        file.is_file()
        and hashlib.sha256(file.read_bytes()).hexdigest() == SHA256[file.name]
    )


def _download_numpy(scratch: Path) -> None:
    target = ["--platform", PLATFORM, "--python-version", PYTHON]
    _pip("download", f"numpy=={NUMPY}", *target, "--dest", scratch)


def _download_deno(scratch: Path) -> Path:
    _pip("install", f"deno=={DENO}", "--no-user", "--target", scratch)
    return scratch / f"bin/deno{SUFFIX}"


def _download_pyodide(scratch: Path) -> None:
    program = kept_deno() if kept_deno().exists() else _download_deno(scratch)
    settings = {
        "DENO_DIR": str(scratch / "cache"),
        "DENO_NO_PACKAGE_JSON": "1",
        "DENO_NO_UPDATE_CHECK": "1",
        "DENO_TLS_CA_STORE": os.environ.get("DENO_TLS_CA_STORE", "system,mozilla"),
        "NO_COLOR": "1",
    }
    options = ["--quiet", "--no-config", f"npm:pyodide@{PYODIDE}"]
    _run("Deno", [program, "cache", *options], **settings)


def _pip(*arguments: str | Path) -> None:
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--retries=1"]
    _run("pip", [sys.executable, "-P", "-m", "pip", *arguments, *options])


def _run(tool: str, command: list[str | Path], **settings: str) -> None:
    try:
        result = subprocess.run(
            command,
            env=os.environ | settings,
            capture_output=True,
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise FetchError(f"{tool} had not finished after {SECONDS} s") from None
    if result.returncode:
        raise FetchError(f"{tool} failed:\n{result.stderr.strip()}")


if __name__ == "__main__":
    try:
        deno()
        fetch()
    except OSError as error:
        sys.exit(f"Pyodide could not be fetched: {error}")
