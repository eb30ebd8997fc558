"""Write a file without losing what was there."""

import os
from pathlib import Path


def write_atomically(path: Path, contents: bytes) -> None:
    """Write beside `path`, then rename: a rename cannot be left half done."""
    path = path.resolve()  # through a link, replace the file and not the link
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
