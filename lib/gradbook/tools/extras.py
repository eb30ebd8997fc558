"""Tell a user how to install an optional part, from where the package came from."""

import json
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from packaging.requirements import Requirement


class MissingExtraError(OSError):
    """An optional part is not installed. The message has the command."""


def require(extra: str) -> None:
    """Raise unless every package of the extra is installed."""
    if lacking := missing(extra):
        words = [sys.executable, "-m", "pip", "install", *(_origin(extra) or lacking)]
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        raise MissingExtraError(
            f"This needs the '{extra}' extra. Install it with:\n\n  {join(words)}"
        )


def missing(extra: str) -> list[str]:
    """The packages of an extra that this machine needs and lacks, with their bounds."""
    lacking = []
    for wanted in map(Requirement, metadata.requires("gradbook") or []):
        marker, wanted.marker = wanted.marker, None
        if marker and marker.evaluate({"extra": extra}) and not _is_met(wanted):
            lacking.append(str(wanted))
    return lacking


def pip_record() -> dict[str, Any]:
    """What pip noted about where the package came from. It may be empty."""
    text = metadata.distribution("gradbook").read_text("direct_url.json")
    return json.loads(text or "{}")


def _is_met(wanted: Requirement) -> bool:
    return any(
        wanted.specifier.contains(found.version, prereleases=True)
        for found in metadata.distributions(name=wanted.name)
    )


def _origin(extra: str) -> list[str]:
    """pip's arguments for the source that it recorded. Never the bare name: in a
    public index, that would be a stranger's package."""
    if not (record := pip_record()):
        return []
    url = record["url"]
    if url.startswith("file:"):
        path = Path(url2pathname(urlparse(url).path))
        if not path.exists():
            return []
        if record.get("dir_info", {}).get("editable"):
            return ["-e", f"{path}[{extra}]"]
    if vcs := record.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # older pips demand a host
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return [f"gradbook[{extra}] @ {url}"]
