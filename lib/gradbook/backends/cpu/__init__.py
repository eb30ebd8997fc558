"""Threads and compiled kernels for the CPU. The only place that imports llvmlite."""

import os
from functools import cache
from importlib.util import find_spec

OLDEST_LLVMLITE = (0, 44)  # it came with Numba 0.61
MOST_OUTPUTS = 2**24  # kernels hold labels as floats, which could not tell more apart


def can_compile() -> bool:
    """Whether Numba is here and allowed. Kernels use its code generator, llvmlite."""
    return os.environ.get("NUMBA_DISABLE_JIT", "") in ("", "0") and has_numba()


@cache
def has_numba() -> bool:
    """Whether a version that will do is installed."""
    try:
        if not find_spec("numba"):
            return False
        from llvmlite import __version__, binding  # noqa: F401
    except (ImportError, OSError):  # OSError: its library would not load
        return False
    return tuple(map(int, __version__.split(".")[:2])) >= OLDEST_LLVMLITE
