"""A folder from which Deno starts Pyodide quickly, and the command that does so."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from gradbook.tools.wasm import runtime

HERE = Path(__file__).parent
EXITED = 3  # as in host.mjs
LIBRARY = re.compile(r"(numpy/.*(?<!_tests)(?<!_simd))\.cpython-[\w-]+\.so")
# Deno lets a script import from a few well-known hosts unless it is told not to.
OPTIONS = "--quiet --no-prompt --no-config --no-lock --no-remote --no-npm --deny-import"
OPTIONS += " --no-code-cache --allow-read=."
# The stack, in kB, is for deep recursion. Deno has 4 MB on Windows, and more elsewhere.
V8 = "--v8-flags=--disallow-code-generation-from-strings,--stack-size=3500"
# Each process compiles Python anew. So optimize late and lightly.
V8 += ",--wasm-tiering-budget=2000000000,--no-wasm-inlining"
V8 += ",--no-wasm-loop-unrolling,--no-wasm-loop-peeling"


def built(program: str) -> Path:
    """The folder for this Python program, which must define `one_job`."""
    texts = {
        "host.mjs": (HERE / "host.mjs").read_bytes(),
        "program.py": (HERE / "guest.py").read_bytes()
        + f"\nexec({program!a}, names := {{}})\none_job = names['one_job']".encode(),
    }
    recipe = hashlib.sha256(repr([texts, runtime.SHA256, runtime.DENO]).encode())
    folder = pooch.os_cache("gradbook") / f"sandbox-{recipe.hexdigest()[:16]}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            _build(draft := Path(scratch, "draft"), texts)
            if not folder.exists():  # another grader may have been quicker
                draft.rename(folder)
        for old in set(folder.parent.glob("sandbox-*")) - {folder}:
            shutil.rmtree(old, ignore_errors=True)
    return folder


def command(*words: str) -> list[str]:
    """Deno, to be started in the folder. It may read that, and do nothing else."""
    return [str(runtime.deno()), "run", *OPTIONS.split(), V8, *words]


def environment(folder: Path) -> dict[str, str]:
    """Deno keeps `localStorage` and `caches` on disk with no permission, where the
    next student would find them. So its folders are inside a file, and cannot exist."""
    nowhere = str(folder / "host.mjs" / "nowhere")
    settings = dict.fromkeys(["DENO_DIR", "TMPDIR", "TMP", "TEMP"], nowhere)
    settings |= dict.fromkeys(["DENO_NO_UPDATE_CHECK", "DENO_NO_PACKAGE_JSON"], "1")
    return settings | {"NO_COLOR": "1"}


def _build(folder: Path, texts: dict[str, bytes]) -> None:
    runtime.deno()  # first, so that it can fetch the rest
    source = runtime.fetch()
    print("Preparing the WebAssembly sandbox, once.", file=sys.stderr)
    folder.mkdir()
    for name in runtime.SHA256:
        shutil.copy(source / name, folder / name.replace(runtime.WHEEL, "numpy.zip"))
    libraries = {}
    with zipfile.ZipFile(folder / "numpy.zip") as wheel:
        for match in filter(None, map(LIBRARY.fullmatch, wheel.namelist())):
            libraries[match[1].replace("/", ".") + ".so"] = wheel.read(match[0])
    index = {"libraries.json": json.dumps([*libraries]).encode()}
    for name, contents in (texts | libraries | index).items():
        (folder / name).write_bytes(contents)
    result = subprocess.run(
        command("--allow-write=.", "host.mjs", "build"),
        cwd=folder,
        env=os.environ | environment(folder),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if result.returncode:
        cause = result.stderr.strip()[:800] or f"status {result.returncode}"
        raise OSError(f"Deno failed: {cause}")
