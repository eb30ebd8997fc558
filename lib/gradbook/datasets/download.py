"""Get a data file from the data folder or a mirror, and trust it only if it hashes."""

import gzip
import hashlib
import os
import warnings
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from gradbook.datasets.sources import File, Source
from gradbook.support.files import write_atomically

TIMEOUT_SECONDS = 30


def data_folder() -> Path:
    """The folder that `GRADBOOK_DATA` names, or else the user's cache."""
    chosen = os.environ.get("GRADBOOK_DATA")
    return Path(chosen).expanduser() if chosen else pooch.os_cache("gradbook")


def fetch(source: Source, file: File) -> bytes:
    """The verified, decompressed bytes of one file."""
    folder = data_folder() / source.folder
    problems = []
    # Browsers and archive tools often decompress the file, and some rename it.
    for name in (file.name + ".gz", file.name, file.name.replace("-idx", ".idx")):
        if (folder / name).is_file():
            try:
                return _verified(folder / name, file)
            except (OSError, ValueError) as error:
                problems.append(f"{folder / name}: {error}")
    for mirror in source.mirrors:
        url = f"{mirror}{file.name}.gz"
        try:
            compressed, contents = _download(url, file)
        except (OSError, ValueError) as error:
            problems.append(f"{url}: {error}")
        else:
            _keep(folder / f"{file.name}.gz", compressed)
            return contents
    raise OSError(
        f"could not get {file.name}.gz of {source.folder}:\n  "
        + "\n  ".join(problems)
        + f"\nPut the data set's four files in {folder} by hand, or set GRADBOOK_DATA "
        f"to a folder that has them in {source.folder}/."
    )


def _download(url: str, file: File) -> tuple[bytes, bytes]:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, file.name)
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, str(path), None)
        return path.read_bytes(), _verified(path, file)


def _verified(path: Path, file: File) -> bytes:
    opener = open if path.stat().st_size == file.size else gzip.open
    try:
        with opener(path, "rb") as stream:
            contents = stream.read(file.size + 1)  # never expand past the known size
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise ValueError("the file is cut short or damaged") from None
    if hashlib.sha256(contents).hexdigest() != file.sha256:
        raise ValueError("wrong checksum: another data set under this name, or damage")
    return contents


def _keep(path: Path, compressed: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():  # it failed its check, but it is the user's and not ours to lose
        aside = path.rename(f"{path}.{os.urandom(2).hex()}.rejected")
        warnings.warn(f"{path} was not the right file; it is now {aside}", stacklevel=2)
    write_atomically(path, compressed)
