"""Threads and compiled kernels for the CPU. The only place that imports llvmlite."""

import os
from functools import cache
from importlib.util import find_spec

OLDEST_LLVMLITE = (0, 44)  # it came with Numba 0.61


def can_compile() -> bool:
    """Whether Numba is here and allowed. Kernels use its code generator, llvmlite."""
    return os.environ.get("NUMBA_DISABLE_JIT", "0") == "0" and _has_numba()


@cache
def _has_numba() -> bool:
    try:
        if not find_spec("numba"):
            return False
        from llvmlite import __version__, binding  # noqa: F401
    except (ImportError, OSError):  # OSError: its library would not load
        return False
    return tuple(map(int, __version__.split(".")[:2])) >= OLDEST_LLVMLITE
