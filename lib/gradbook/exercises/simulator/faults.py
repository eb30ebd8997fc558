"""What can be wrong with a kernel, and how to say where."""

import linecache
from types import CodeType


class KernelError(Exception):
    """A fault that the simulator found. A real GPU would often say nothing."""


class SharedMemoryRace(KernelError):
    """Two threads use an entry between the same two barriers, and one changes it."""


class GlobalMemoryRace(KernelError):
    """Likewise in global memory, where the threads may be in different blocks."""


class BarrierDivergence(KernelError):
    """The threads of a block do not all wait at the same barrier."""


class MissingYield(KernelError):
    """A barrier is called for, but the thread does not stop at it."""


class OutOfBounds(KernelError):
    """An index is negative, or too large."""


class UnwrittenRead(KernelError):
    """An entry is read before anything has been put there."""


class UnwrittenOutput(KernelError):
    """The launch ends, and an entry of an output has no value."""


class InputChanged(KernelError):
    """A thread writes to an array that is only an input."""


class BadLaunch(KernelError):
    """The launch asks for more than a device has."""


class NotOnADevice(KernelError):
    """This is good Python, but a kernel cannot do it."""


def at_line(code: CodeType, line: int) -> str:
    """A line's number, with its text if Python still has that."""
    text = linecache.getline(code.co_filename, line).strip()
    text = text if len(text) <= 70 else text[:69] + "…"
    return f"line {line}" + (f" (`{text}`)" if text else f" of `{code.co_name}`")
