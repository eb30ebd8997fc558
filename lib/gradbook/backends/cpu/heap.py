"""Let each training step reuse the memory that the last one freed.

glibc hands freed memory back to the system, and the next step then takes a page fault
for every 4 KB of it. That can double the time of a step.
"""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # see mallopt(3)
LARGEST_BLOCK = 2**25  # glibc maps any larger one afresh, whatever it is told


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Afterwards, both thresholds are the highest that glibc would set by itself."""
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK)
    libc.mallopt(M_TRIM_THRESHOLD, -1)  # never
    try:
        yield
    finally:
        libc.mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_BLOCK)
        libc.malloc_trim(2 * LARGEST_BLOCK)
