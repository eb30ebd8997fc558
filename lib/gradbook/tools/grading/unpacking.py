"""List the files in a folder or a zip, opening the zips inside, within fixed limits."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

MEGABYTE = 10**6
MAX_FILE = 25 * MEGABYTE
MAX_DEPTH = 3  # of zips in zips, below the class's own

JUNK = {
    # In Moodle, a student with a single name often has a full stop for the other.
    r"\.(?![^_]*_\d+_assignsubmission_).*": "hidden",
    r"__MACOSX|__pycache__|thumbs\.db|desktop\.ini": "left by the system",
    r".*-checkpoint\.\w+": "an autosaved copy",
}
# Browsers add .json or .txt to a notebook's name, and students drop its ending.
READABLE = re.compile(r"[^.]*|.*\.(ipynb|json|txt|py|md)", re.IGNORECASE | re.DOTALL)


class Limit(NamedTuple):
    """What a zip may expand to."""

    size: int
    files: int


CLASS_LIMIT = Limit(5000 * MEGABYTE, 100_000)
STUDENT_LIMIT = Limit(200 * MEGABYTE, 2000)


class File(NamedTuple):
    """Something handed in. With no `path`, `problem` says why it cannot be read."""

    parts: tuple[str, ...]
    path: Path | None = None
    problem: str = ""
    harmless: bool = False  # it cannot hold answers: a PDF, say, or an empty folder
    ignored: bool = False  # nobody meant to hand it in
    above: tuple[str, ...] = ()  # the folders that wrap the whole class
    size: int = 0  # of a PDF or a picture, which is not read: it shows a new version

    @property
    def name(self) -> str:
        return "/".join(self.parts)


class ScratchError(OSError):
    """There is no room to unpack, through no fault of a zip's."""


class Unpacker:
    """Members are written under numbers, so a name in a zip never becomes a path."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.numbers = scratch, count()
        self.ignored: dict[tuple[str, ...], File] = {}  # what `everything` left out

    def everything(self, source: Path) -> list[File]:
        """The files of a class. Only a fault in `source` itself raises."""
        if source.is_dir():
            return list(self._in_folder(source, ()))
        if not source.exists():
            raise ValueError(f"{source} does not exist")
        if source.suffix.lower() != ".zip":
            return list(self._expanded(File((source.name,), source)))
        try:
            members = list(self._in_zip(source, (), [*CLASS_LIMIT]))
        except ScratchError:
            raise
        except Exception as error:
            raise ValueError(f"cannot unpack {source}: {error}") from error
        return [file for member in members for file in self._expanded(member)]

    def _in_folder(self, folder: Path, parts: tuple[str, ...]) -> Iterator[File]:
        if parts:
            yield _empty(parts)
        for path in sorted(folder.iterdir()):
            name = (*parts, path.name)
            if self._ignores(name, len(parts)):
                continue
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                yield File(name, problem="a link, which is not followed")
            elif not os.access(path, os.R_OK):
                yield File(name, problem="closed to reading by its permissions")
            elif path.is_dir():
                yield from self._in_folder(path, name)
            else:
                yield from self._expanded(
                    _refused(name, path.stat().st_size) or File(name, path)
                )

    def _expanded(
        self, file: File, depth: int = 1, room: list[int] | None = None
    ) -> list[File]:
        if not (file.path and _is_zip(file.parts)):
            return [file]
        room = room or [*STUDENT_LIMIT]  # zips in a zip share one allowance
        try:
            if depth > MAX_DEPTH:
                raise ValueError(f"zips are nested more than {MAX_DEPTH} deep")
            members = list(self._in_zip(file.path, file.parts, room))
        except ScratchError:
            raise
        except Exception as error:  # each way of compressing has errors of its own
            return [File(file.parts, problem=f"a zip that cannot be unpacked: {error}")]
        inside = [
            f for member in members for f in self._expanded(member, depth + 1, room)
        ]
        return inside or [File(file.parts, problem="an empty zip", harmless=True)]

    def _in_zip(
        self, path: Path, parts: tuple[str, ...], room: list[int]
    ) -> Iterator[File]:
        with _opened(path) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            if size > room[0] or len(members) > room[1]:
                raise ValueError(
                    f"it expands to {size // MEGABYTE:,} MB in {len(members):,} "
                    f"files; the limit is {room[0] // MEGABYTE:,} MB and "
                    f"{room[1]:,} files"
                )
            room[:] = room[0] - size, room[1] - len(members)
            seen: Counter[tuple[str, ...]] = Counter()
            for member in members:
                inner = [p for p in re.split(r"[/\\]", member.filename) if p.strip(".")]
                name = (*parts, *inner)
                if not inner or self._ignores(name, len(parts)):
                    continue
                is_folder = member.filename.endswith(("/", "\\"))
                folders = range(len(parts) + 1, len(name) + is_folder)
                yield from (_empty(name[:k]) for k in folders)
                if is_folder:
                    continue
                seen[name] += 1
                if seen[name] > 1:  # a zip can hold two files of one name
                    start, dot, ending = name[-1].partition(".")
                    name = (*name[:-1], f"{start} #{seen[name]}{dot}{ending}")
                refused = _refused(name, member.file_size)
                yield refused or self._copy(archive, member, name)

    def _ignores(self, parts: tuple[str, ...], start: int) -> bool:
        """Note the outermost junk from `start` on. A folder of it is noted once."""
        for k, (pattern, reason) in product(range(start, len(parts)), JUNK.items()):
            if re.fullmatch(pattern, parts[k], re.IGNORECASE | re.DOTALL):
                junk = parts[: k + 1]
                self.ignored[junk] = File(junk, None, reason, True, ignored=True)
                return True
        return False

    def _copy(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: tuple[str, ...]
    ) -> File:
        path = self.scratch / str(next(self.numbers))
        try:
            with archive.open(member) as stream:
                contents = stream.read(member.file_size)  # its header may understate it
        except Exception as error:
            return File(name, problem=f"damaged or locked in its zip: {error}")
        try:
            path.write_bytes(contents)
        except OSError as error:
            raise ScratchError(f"cannot unpack into {self.scratch}: {error}") from error
        return File(name, path)


def _opened(path: Path) -> zipfile.ZipFile:
    """macOS writes names in UTF-8, and does not say so."""
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _is_zip(parts: tuple[str, ...]) -> bool:
    return parts[-1].lower().endswith(".zip")


def _empty(parts: tuple[str, ...]) -> File:
    """Stands for a folder, so that its student has a row even if it holds nothing."""
    return File((*parts, ""), problem="an empty folder", harmless=True)


def _refused(parts: tuple[str, ...], size: int) -> File | None:
    if not (READABLE.fullmatch(parts[-1]) or _is_zip(parts)):
        kind = Path(parts[-1]).suffix[1:].upper()
        problem = f"a {kind} file, not a notebook"
        return File(parts, problem=problem, harmless=True, size=size)
    limit = STUDENT_LIMIT.size if _is_zip(parts) else MAX_FILE
    if size > limit:
        return File(parts, problem=f"larger than the limit of {limit // MEGABYTE} MB")
    return None
