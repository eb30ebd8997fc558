"""Let Pyodide import NumPy from its wheel, and give it a clock of processor time.

This file's text is run there, ahead of the grader's program.
"""

import os
import sys
import time
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

# Each job starts from the same memory, and would compile these anew.
COMMON = "numpy.fft numpy.ma numpy.polynomial numpy.random numpy.testing bisect copy"
COMMON += " dataclasses decimal fractions heapq logging statistics string typing"


class Libraries:
    """Finds NumPy's compiled modules, which cannot be loaded from inside a zip."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        path = f"/{name}.so"
        found = os.access(path, os.F_OK)
        return spec_from_file_location(name, path) if found else None


def process_time() -> float:
    """Pyodide's own gives the time on the wall, which a busy machine would change."""
    clock = os.open("/dev/clock", os.O_RDONLY)
    try:
        return float(os.read(clock, 32))
    finally:
        os.close(clock)


if sys.platform == "emscripten":
    sys.path.append("/numpy.zip")
    sys.meta_path.insert(0, Libraries())
    process_time.__module__ = "time"  # so that it is permitted as the real one is
    time.process_time = process_time
    for module in COMMON.split():
        import_module(module)
