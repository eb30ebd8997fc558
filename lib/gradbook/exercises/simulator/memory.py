"""Arrays that write down which thread uses which entry, and on which line.

Until the next barrier, a thread's writes are seen by that thread alone. So what it does
cannot depend on which of its block's threads were run before it.
"""

import math
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from gradbook.exercises.simulator.faults import (
    DeclaredTwice,
    InputChanged,
    KernelError,
    NotOnADevice,
    OutOfBounds,
    at_line,
)

READS, WRITES, UPDATES = "reads", "writes", "atomically updates"
INPUT, GLOBAL, SHARED = "input", "global", "shared"

Cell: TypeAlias = tuple["Memory", int]
Access: TypeAlias = tuple["Thread", CodeType, int]
Log: TypeAlias = dict[str, dict[Cell, Access]]


class Dim3(NamedTuple):
    """A place or a size, in three dimensions."""

    x: int = 1
    y: int = 1
    z: int = 1


class Memory:
    """An array's entries, row after row. One that was never written is None."""

    def __init__(
        self, space: str, shape: tuple[int, ...], dtype: Any, values: Any = None
    ) -> None:
        self.space, self.shape, self.dtype = space, shape, np.dtype(dtype)
        self.cast = {"f": float, "b": bool}.get(self.dtype.kind, int)
        self.values: list[Any] = values or [None] * math.prod(shape)
        self.name = ""

    def entry(self, place: int) -> str:
        """An entry, as the kernel would index it."""
        index = ", ".join(map(str, np.unravel_index(place, self.shape)))
        return f"`{self.name}[{index}]`"


class Block(NamedTuple):
    """What a block's threads have in common."""

    place: Dim3
    size: Dim3
    grid: Dim3
    shared: dict[tuple[int, int], "DeviceArray"]  # by the call that declares it


class Thread:
    """One thread: where it is, what it has moved, and what it did since a barrier."""

    running: "Thread | None" = None

    def __init__(self, place: Dim3, block: Block) -> None:
        self.place, self.block = place, block
        self.reads = self.writes = self.shared_accesses = 0
        self.fault: KernelError | None = None
        self.declared: dict[Memory, DeviceArray] = {}  # what it was last given of each
        self.start_phase()

    def start_phase(self) -> None:
        self.log: Log = {READS: {}, WRITES: {}, UPDATES: {}}
        self.written: dict[Cell, Any] = {}
        self.unwritten: dict[Cell, Access] = {}
        self.barriers: list[tuple[CodeType, int]] = []

    def __str__(self) -> str:
        thread = _spelled(self.place, self.block.size)
        return f"thread {thread} of block {_spelled(self.block.place, self.block.grid)}"

    def fail(self, kind: type[KernelError], frame: FrameType, what: str) -> NoReturn:
        """Keeps the fault, so that a kernel's own `except` cannot hide it."""
        where = at_line(frame.f_code, frame.f_lineno)
        self.fault = self.fault or kind(f"At {where}, {self} {what}")
        raise self.fault


def running_thread() -> Thread:
    if Thread.running is None:
        raise NotOnADevice(
            "This works only inside a kernel that `cuda.launch` is running. To see a "
            "device array from outside, call its `copy_to_host()`."
        )
    return Thread.running


class DeviceArray:
    """An array in a device's memory, or a row of one. It is used entry by entry."""

    __slots__ = ("_declared_again", "_memory", "_row", "shape")

    def __init__(self, memory: Memory, row: tuple[int, ...] = ()) -> None:
        self._memory, self._row, self.shape = memory, row, memory.shape[len(row) :]
        self._declared_again: tuple[CodeType, int] | None = None  # and where

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self._memory.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<device array of shape {self.shape}>"

    def copy_to_host(self) -> Any:
        """The entries, as a NumPy array."""
        if Thread.running:
            self._whole()
        return np.array(self._memory.values, self.dtype).reshape(self.shape)

    def __getitem__(self, index: Any) -> Any:
        return self._read(index, sys._getframe(1))

    def __iter__(self) -> Iterator[Any]:
        for index in range(len(self)):
            yield self._read(index, sys._getframe(1))

    def __setitem__(self, index: Any, value: Any) -> None:
        thread, frame = running_thread(), sys._getframe(1)
        cell = self._to_change(thread, frame, index, WRITES)
        thread.written[cell] = self._number(thread, frame, value)

    def _update(self, index: Any, value: Any, how: Callable[[Any, Any], Any]) -> None:
        """Whoever could tell the order of atomic updates is in a race with them."""
        thread, frame = running_thread(), sys._getframe(2)
        memory, place = cell = self._to_change(thread, frame, index, UPDATES)
        thread.reads += memory.space != SHARED
        value = self._number(thread, frame, value)
        if cell in thread.written:
            thread.written[cell] = how(thread.written[cell], value)
        elif memory.values[place] is None:
            thread.unwritten.setdefault(cell, thread.log[UPDATES][cell])
        else:
            memory.values[place] = how(memory.values[place], value)

    def _read(self, index: Any, frame: FrameType) -> Any:
        thread, memory = Thread.running or running_thread(), self._memory
        place = self._place(thread, frame, index, READS)
        if place is None:
            row = index if isinstance(index, tuple) else (index,)
            return DeviceArray(memory, self._row + row)
        if memory.space == SHARED:
            thread.shared_accesses += 1
        else:
            thread.reads += 1
            if memory.space == INPUT:  # nobody can write it, so nobody can race for it
                return memory.values[place]
        cell = memory, place
        access = thread.log[READS][cell] = thread, frame.f_code, frame.f_lineno
        value = thread.written.get(cell, memory.values[place])
        if value is None:
            # Carry on: it may turn out that another thread is racing to write it.
            thread.unwritten.setdefault(cell, access)
            return math.nan if memory.cast is float else 0
        return value

    def _to_change(
        self, thread: Thread, frame: FrameType, index: Any, verb: str
    ) -> Cell:
        memory, place = self._memory, self._place(thread, frame, index, verb)
        if place is None:
            what = (
                f"{verb} a whole row of `{memory.name}`. Give an index for each axis."
            )
            thread.fail(NotOnADevice, frame, what)
        if memory.space == INPUT:
            what = f"{verb} {memory.entry(place)}, but `{memory.name}` is an input, "
            thread.fail(InputChanged, frame, what + "which the caller still needs.")
        if memory.space == SHARED:
            thread.shared_accesses += 1
        else:
            thread.writes += 1
        thread.log[verb][memory, place] = thread, frame.f_code, frame.f_lineno
        return memory, place

    def _place(
        self, thread: Thread, frame: FrameType, index: Any, verb: str
    ) -> int | None:
        """Where an entry lies among the values, or None if the index picks a row."""
        memory, place = self._memory, 0
        if self._declared_again:
            what = (
                f"{verb} a shared array, but has since run "
                f"{at_line(*self._declared_again)} again. Each place in the code "
                "declares one array, however often it runs, so that gave the same one. "
                "For two arrays, write `cuda.shared.array` twice."
            )
            thread.fail(DeclaredTwice, frame, what)
        if not memory.name:  # a shared array is called what the kernel calls it
            names = [name for name, item in frame.f_locals.items() if item is self]
            memory.name = min(names, default="shared")
        index = self._row + (index if isinstance(index, tuple) else (index,))
        if len(index) > len(memory.shape):
            self._bad_index(thread, frame, index, verb)
        for axis, i in enumerate(index):
            length = memory.shape[axis]
            if not (isinstance(i, INTEGERS) and 0 <= i < length):
                self._bad_index(thread, frame, index, verb)
            place = place * length + i
        return place if len(index) == len(memory.shape) else None

    def _bad_index(
        self, thread: Thread, frame: FrameType, index: tuple[Any, ...], verb: str
    ) -> NoReturn:
        name, shape = self._memory.name, self._memory.shape
        if not all(isinstance(i, (float, *INTEGERS)) for i in index):
            self._whole(frame=frame)
        what = f"{verb} `{name}[{', '.join(map(str, index))}]`, "
        if any(isinstance(i, float) for i in index):
            what += "but an index must be an integer. `/` gives a float; `//` does not."
            thread.fail(NotOnADevice, frame, what)
        what += f"but `{name}` has shape {shape}."
        if min(index) < 0:
            what += " In CUDA, a negative index does not count from the end."
        elif len(index) <= len(shape) and self._memory.space != SHARED:
            what += " A thread that is past the edge needs an `if` to keep it out."
        thread.fail(OutOfBounds, frame, what)

    def _number(self, thread: Thread, frame: FrameType, value: Any) -> Any:
        if not isinstance(value, NUMBERS):
            what = f"stores a `{type(value).__name__}` in `{self._memory.name}`, "
            thread.fail(NotOnADevice, frame, what + "where one number should go.")
        return self._memory.cast(value)

    def _whole(self, *_: Any, frame: FrameType | None = None, **__: Any) -> NoReturn:
        thread, frame = running_thread(), frame or sys._getframe(1)
        while frame.f_back and _is_library(frame):
            frame = frame.f_back
        what = (
            f"uses many entries of `{self._memory.name or 'shared'}` at once. A kernel "
            "has no slices and no operations on whole arrays: a thread reads and "
            "writes one entry at a time."
        )
        thread.fail(NotOnADevice, frame, what)

    def __getattr__(self, name: str) -> Any:
        if Thread.running and not name.startswith("_") and hasattr(np.ndarray, name):
            self._whole()
        raise AttributeError(f"a device array has no `{name}`")

    __array__ = __array_function__ = __array_ufunc__ = __float__ = __neg__ = _whole
    __add__ = __sub__ = __mul__ = __truediv__ = __matmul__ = __pow__ = _whole
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __lt__ = __gt__ = _whole


INTEGERS = (int, np.integer)
NUMBERS = (float, int, np.floating, np.integer, np.bool_)


def _is_library(frame: FrameType) -> bool:
    in_numpy = str(frame.f_globals.get("__name__")).startswith("numpy")
    return in_numpy or isinstance(frame.f_locals.get("self"), DeviceArray)


def _spelled(place: Dim3, size: Dim3) -> str:
    if size.y == size.z == 1:
        return str(place.x)
    return f"(x={place.x}, y={place.y}" + f", z={place.z}" * (size.z > 1) + ")"
