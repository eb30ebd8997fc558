"""What can be wrong with a kernel, and how to say where."""

import linecache
from types import CodeType

from gradbook.exercises.observing import REWRITTEN


class KernelError(Exception):
    """A fault that the simulator found. A real GPU would often say nothing."""


class WriteWriteRace(KernelError):
    """Two threads of a block write one entry, with no barrier between them."""


class ReadWriteRace(KernelError):
    """Likewise, where one reads the entry and the other changes it."""


class RaceBetweenBlocks(KernelError):
    """One block changes an entry that another uses, at any time in the launch."""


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


class DeclaredTwice(KernelError):
    """One declaration of shared memory is run twice, and taken for two arrays."""


class BadLaunch(KernelError):
    """The launch asks for more than a device has."""


class NotOnADevice(KernelError):
    """This is good Python, but a kernel cannot do it."""


def at_line(code: CodeType, line: int) -> str:
    """A line's number, with its text if Python still has that."""
    text = linecache.getline(code.co_filename, line).strip()
    text = text if len(text) <= 70 else text[:69] + "…"
    where = "the line" if code.co_filename.startswith(REWRITTEN) else f"line {line}"
    return where + (f" (`{text}`)" if text else f" of `{code.co_name}`")
