"""Pack the running package as a wheel. Once installed, it has no project to build."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from gradbook.support import layout
from gradbook.tools.publishing import sources

MARK = b"Written by gradbook, for its notebooks"
TAG = "py3-none-any"


def name() -> str:
    """The wheel's file name."""
    return f"gradbook-{metadata.version('gradbook')}-{TAG}.whl"


def contents() -> bytes:
    """The wheel itself."""
    installed = metadata.distribution("gradbook")
    info = f"gradbook-{installed.version}.dist-info"
    own = sources.wheel_contents(layout.PACKAGE, layout.book_root())
    files = {path: file.read_bytes() for path, file in own.items()}
    licences = installed.metadata.get_all("License-File", [])
    for part in ["METADATA", "entry_points.txt", *(f"licenses/{n}" for n in licences)]:
        files[f"{info}/{part}"] = (installed.read_text(part) or "").encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: gradbook\nRoot-Is-Purelib: true\nTag: {TAG}\n"
    ).encode()
    with TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        for path, data in files.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_bytes(data)
        subprocess.run(  # `wheel` has a public command, and no public library
            [sys.executable, "-P", "-m", "wheel", "pack", tree, "-d", scratch],
            env=os.environ | {"SOURCE_DATE_EPOCH": "0"},  # equal files, equal wheels
            stdout=subprocess.DEVNULL,
            check=True,
        )
        with ZipFile(packed := Path(scratch, name()), "a") as archive:
            archive.comment = MARK
        return packed.read_bytes()
