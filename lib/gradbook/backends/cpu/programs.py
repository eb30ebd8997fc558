"""A list of kernels with their arguments, which a thread runs without Python."""

import ctypes
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from threading import Event, Lock
from typing import Any

import numpy as np
from llvmlite import ir

from gradbook.arrays import Array
from gradbook.backends.cpu import machine, vectors
from gradbook.backends.cpu.kernels import GROUP
from gradbook.backends.cpu.vectors import INDEX, Matrix, Value, Variable, span, when

CALLABLE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
SPINS = 4000  # about a tenth of a millisecond. After that, a waiting thread sleeps
NAP = 2e-5
LINE = 16  # int64s between two threads' counts, so that they share no cache line

_one_at_a_time = Lock()


def kernel(body: Callable[..., Any], dtype: Any, *fixed: Any) -> Callable[..., Any]:
    """From its matrices' types to the address of `body(*fixed, t, *matrices)`."""
    return partial(_compiled, body, np.dtype(dtype), fixed)


@cache
def _compiled(body: Any, dtype: Any, fixed: Any, *kinds: Any) -> int:
    kind = f"{body.__name__} {dtype} {fixed} {[k.str for k in kinds]}"
    with _one_at_a_time:
        write = partial(vectors.write, partial(body, *fixed), dtype, kinds)
        return machine.function(kind, write)


def padded(rows: int, columns: int, dtype: Any, tall: int = 0) -> Array:
    """Zeros, with room for whole squares. Each row begins on a new cache line."""
    line = 64 // np.dtype(dtype).itemsize
    tall, pitch = tall or -(-rows // GROUP) * GROUP, (-(-columns // line) | 1) * line
    room = np.zeros(tall * pitch + line, dtype)  # an odd pitch spreads over the cache
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + tall * pitch].reshape(tall, pitch)[:rows, :columns]


def describe(arrays: Sequence[Array]) -> list[int]:
    """What `Matrix` reads."""
    return [n for a in arrays for n in (a.ctypes.data, *a.shape, *a.strides)]


def launch(compiled: Callable[..., int], t: int, *arrays: Array) -> int:
    """Run one kernel now. Other Python threads go on meanwhile."""
    arguments = np.array(describe(arrays), "int64")
    return CALLABLE(compiled(*(a.dtype for a in arrays)))(arguments.ctypes.data, t)


class Program:
    """One thread's part of a step. `counts` is how far each of the team has come."""

    def __init__(self, counts: Array, me: int) -> None:
        self.counts, self.me = counts, me
        self.calls: list[tuple[int, int]] = []
        self.arguments: list[int] = []
        self.kept: list[Any] = []  # the arguments are only addresses
        self.meetings = 0

    def add(self, compiled: Callable[..., int], *arrays: Array) -> None:
        """Another kernel, unless this thread's share of its work is empty."""
        if all(a.size for a in arrays):
            self.calls.append(
                (compiled(*(a.dtype for a in arrays)), len(self.arguments))
            )
            self.arguments += describe(arrays)
            self.kept.append(arrays)

    def meet(self) -> None:
        """Wait here for the other threads."""
        if len(self.counts) > 1:
            self.meetings += 1
            own = np.array([[self.me, self.meetings]], "int64")
            self.add(kernel(_meet, "float32"), self.counts, own)

    def finished(self) -> "Program":
        """Make it ready to run."""
        self.table, self.listed = (
            np.array(x, "int64") for x in (self.arguments, self.calls)
        )
        self.listed[:, 1] = self.table.ctypes.data + 8 * self.listed[:, 1]
        return self

    def run(self, steps: int, called_off: Event) -> None:
        """Take so many steps."""
        place = np.zeros((1, 2), "int64")
        while launch(kernel(_run, "float32"), steps, self.listed, place):
            if called_off.is_set():
                return
            time.sleep(NAP)  # in Python, which can hear Ctrl-C


def _run(steps: Value, calls: Matrix, place: Matrix) -> None:
    """Go on from step and call number `place`. If a call fails, note which."""
    code, first = vectors.now().code, Variable(place.index(0, 1))
    for t in span(place.index(0, 0), steps):
        for k in span(first, calls.rows):
            function = vectors.pointer(calls.index(k, 0), vectors.SIGNATURE)
            with when(Value(code.call(function, [calls.index(k, 1).ir, t.ir])) > 0):
                code.store(t.ir, place.place(0, 0))
                code.store(k.ir, place.place(0, 1))
                vectors.finish(1)
        first.set(vectors.index(0))


def _meet(t: Value, counts: Matrix, own: Matrix) -> int:
    """Say how far we are, and wait for the rest. It fails if that takes long."""
    code, far = vectors.now().code, (t << 32) + own.index(0, 1)
    code.store_atomic(far.ir, counts.place(own.index(0, 0), 0), "release", 8)
    for _ in span(0, SPINS):
        least = Variable(far)
        for other in span(0, counts.rows):
            seen = Value(code.load_atomic(counts.place(other, 0, INDEX), "acquire", 8))
            least.set(vectors.minimum(least, seen))
        with when(least.equals(far)):
            vectors.finish(0)
        if machine.processor().triple.startswith("x86"):
            vectors.call("llvm.x86.sse2.pause", ir.VoidType())
        elif machine.processor().triple.startswith(("aarch64", "arm64")):
            vectors.call("llvm.aarch64.isb", ir.VoidType(), vectors.SMALL(15))
    return 1
