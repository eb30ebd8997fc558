"""The bubblewrap command that shows a program Python, and nothing else."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from gradbook.support import layout

SYSTEM = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"]
SYSTEM += ["/etc/ld.so.cache", "/etc/alternatives"]


def command(python: str, packages: list[str], secrets: Iterable[Path]) -> list[str]:
    """What goes before Python's own command. Raises OSError if there is no bwrap."""
    if not (bwrap := shutil.which("bwrap")):
        raise OSError("bwrap is not installed.")
    return [bwrap, *_walls(os.geteuid() == 0), *_mounts(python, packages, secrets)]


def _walls(root: bool) -> list[str]:
    # As process 1, the runner cannot be signalled by an answer.
    options = ["--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
    options += [f"--unshare-{space}" for space in ("pid", "net", "ipc", "uts")]
    if not root:
        return [*options, "--unshare-user"]
    return options + [
        word for c in ("SETUID", "SETGID", "KILL") for word in ("--cap-add", f"CAP_{c}")
    ]


def _mounts(python: str, packages: list[str], secrets: Iterable[Path]) -> list[str]:
    """Python and its packages, read-only, less gradbook and the course's folders."""
    prefixes = (sys.base_prefix, os.path.realpath(sys.base_prefix))  # uv's is a link
    own = [f"{prefix}/{lib}" for prefix in prefixes for lib in ("lib", "lib64")]
    own += [*packages, python]
    shown = [path for path in dict.fromkeys([*SYSTEM, *own]) if Path(path).exists()]
    options = []
    for path in shown:
        for parent in Path(path).parents[::-1]:  # bwrap would close these to `nobody`
            options += ["--dir", str(parent)]
        options += ["--ro-bind", path, path]
    options += _covers(shown, secrets)
    options += ["--dev", "/dev", "--remount-ro", "/dev"]
    return [*options, "--remount-ro", "/", "--chdir", "/"]


def _covers(shown: list[str], secrets: Iterable[Path]) -> Iterator[str]:
    """Options that hide each secret that lies inside something shown."""
    hidden = [layout.PACKAGE, *secrets]
    for folder in shown:  # another Python's copy of the package would do as well
        hidden += Path(folder).glob("python*/*-packages/gradbook")
    for folder, secret in product(shown, sorted({path.resolve() for path in hidden})):
        real = Path(folder).resolve()
        if secret.is_relative_to(real) and secret.exists():
            place = str(folder / secret.relative_to(real))
            if secret.is_dir():
                yield from ("--tmpfs", place, "--remount-ro", place)
            else:
                yield from ("--ro-bind", os.devnull, place)
