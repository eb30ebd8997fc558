"""Tell a command's own output from someone's work, and never overwrite that."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from gradbook.support.files import write_atomically

LEDGER = ".gradbook-written.json"


def is_in_use(folder: Path) -> bool:
    """Whether filling this folder could overwrite something, hidden files aside."""
    return folder.is_file() or any(folder.glob("[!.]*"))


def require_new(folder: Path) -> None:
    """Refuse a folder that is in use."""
    if is_in_use(folder):
        raise ValueError(
            f"{folder} is in use, and may hold work that you need: name a new folder"
        )


class Outputs:
    """A folder in which we replace or remove only what we wrote, and nobody has edited.

    A hidden ledger holds each file's checksum. Names are relative, with / in them.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.ledger: dict[str, list[str]] = dict(
                json.loads((folder / LEDGER).read_bytes())
            )
        except (FileNotFoundError, ValueError):  # then nothing is known to be ours
            self.ledger = {}

    def is_ours(self, name: str) -> bool:
        """Whether the file is there, just as we wrote it."""
        return self._checksum(name) in self.ledger.get(name, [])

    def in_the_way(self, files: Mapping[str, bytes]) -> list[str]:
        """The names at which writing these files would destroy someone's work."""
        return [
            name
            for name, contents in files.items()
            if os.path.lexists(self._path(name))
            and self._checksum(name)
            not in [checksum(contents), *self.ledger.get(name, [])]
        ]

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write them all or, with FileExistsError if any is in the way, none."""
        if theirs := self.in_the_way(files):
            more = f" (and {len(theirs) - 1} more)" * (len(theirs) > 1)
            raise FileExistsError(
                f"{self.folder / theirs[0]}{more} was edited, or is not known to be "
                "gradbook's, so it is left alone: move it away, or write elsewhere"
            )
        # The ledger goes first, with both versions, in case we are interrupted.
        versions = {n: (self._checksum(n), checksum(c)) for n, c in files.items()}
        self.ledger |= {n: sorted({*pair} - {""}) for n, pair in versions.items()}
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / LEDGER, json.dumps(self.ledger).encode())
        for name, (old, new) in versions.items():
            if old != new:
                self._path(name).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path(name), files[name])

    def remove(self, names: Iterable[str]) -> None:
        """Delete those that are ours. `ledger` lists all that we have written."""
        for name in filter(self.is_ours, list(names)):
            if self._path(name).resolve().is_relative_to(self.folder.resolve()):
                self._path(name).unlink()

    def _path(self, name: str) -> Path:
        try:
            os.fsencode(name)
        except UnicodeEncodeError:  # the locale cannot spell it, so use UTF-8
            name = os.fsdecode(name.encode(errors="surrogateescape"))
        return self.folder / name

    def _checksum(self, name: str) -> str:
        path = self._path(name)
        return checksum(path.read_bytes()) if path.is_file() else ""


def write_output(path: Path, contents: bytes) -> None:
    """Write one file, unless that would destroy someone's work."""
    Outputs(path.parent).write({path.name: contents})


def checksum(contents: bytes) -> str:
    """Half of a SHA-256, in hexadecimal."""
    return hashlib.sha256(contents).hexdigest()[:32]
