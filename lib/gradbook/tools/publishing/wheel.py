"""Pack the running package as a wheel. Once installed, it has no project to build."""

import base64
import hashlib
import io
from importlib import metadata
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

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
    record = "".join(f"{n},sha256={_hash(c)},{len(c)}\n" for n, c in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        archive.comment = MARK
        for path, contents in files.items():
            entry = ZipInfo(path)  # with a fixed date, so equal files give equal wheels
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, contents, ZIP_DEFLATED)
    return packed.getvalue()


def _hash(contents: bytes) -> str:
    digest = hashlib.sha256(contents).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")
