"""`cuda`, which is all that a kernel needs, and the running of a launch.

A kernel with barriers is a generator. Each thread runs alone as far as its next
`yield`, and when all of a block's threads have done so, their logs are compared.
"""

import math
import operator
import sys
from collections.abc import Callable, Generator
from types import CodeType, GeneratorType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gradbook.exercises.simulator.faults import (
    BadLaunch,
    BarrierDivergence,
    KernelError,
    MissingYield,
    NotOnADevice,
    RaceBetweenBlocks,
    UnwrittenOutput,
    at_line,
)
from gradbook.exercises.simulator.memory import (
    GLOBAL,
    INPUT,
    INTEGERS,
    SHARED,
    Block,
    DeviceArray,
    Dim3,
    Log,
    Memory,
    Thread,
    running_thread,
)
from gradbook.exercises.simulator.races import CONFLICTS, races, unwritten_reads
from gradbook.exercises.simulator.rules import Rules

MAX_THREADS = 1024  # in a block
MAX_SHARED_BYTES = 48 * 1024  # for a block
BARRIER = object()

Shape: TypeAlias = "int | tuple[int, ...]"
Steps: TypeAlias = Generator[Any, None, None]
Position: TypeAlias = list[tuple[CodeType, int]]  # the calls that led to a barrier


class Traffic(NamedTuple):
    """How many entries a launch moved. An atomic update is a read and a write."""

    reads: int  # from global memory, by all threads
    writes: int
    busiest: int  # the most global reads and writes by any one thread
    busiest_shared: int  # the most accesses to shared memory by any one thread


class Shared:
    """`cuda.shared`."""

    def array(self, shape: Shape, dtype: Any = np.float32) -> Any:
        """A block's own array. Each place in the code that calls this makes one."""
        thread, frame = running_thread(), sys._getframe(1)
        arrays, key = thread.block.shared, (id(frame.f_code), frame.f_lasti)
        if key not in arrays:
            size = math.prod(_lengths(shape)) * np.dtype(dtype).itemsize
            size += sum(other.size * other.dtype.itemsize for other in arrays.values())
            if size > MAX_SHARED_BYTES:
                what = f"brings its block's shared memory to {size:,} bytes. "
                what += f"A block has {MAX_SHARED_BYTES:,}."
                thread.fail(BadLaunch, frame, what)
            arrays[key] = DeviceArray(Memory(SHARED, _lengths(shape), dtype))
        if arrays[key].shape != _lengths(shape):
            what = f"asks for shape {shape}, but this array has {arrays[key].shape}. "
            thread.fail(
                NotOnADevice, frame, what + "All threads must ask for the same."
            )
        memory = arrays[key]._memory
        if memory in thread.declared:  # a fault only if the first is still used
            thread.declared[memory]._declared_again = frame.f_code, frame.f_lineno
        thread.declared[memory] = DeviceArray(memory)
        return thread.declared[memory]


class Atomic:
    """`cuda.atomic`. CUDA returns the old value; that depends on luck, so we do not."""

    def add(self, array: Any, index: Shape, value: float) -> None:
        """`array[index] += value`, as one step that no other thread can interrupt."""
        _on_device(array)._update(index, value, operator.add)

    def max(self, array: Any, index: Shape, value: float) -> None:
        """`array[index] = max(array[index], value)`, likewise."""
        _on_device(array)._update(index, value, max)


class Cuda:
    """The part of `numba.cuda` that is simulated, and `launch`."""

    __slots__ = ()
    shared, atomic = Shared(), Atomic()

    @property
    def threadIdx(self) -> Dim3:
        """This thread's place in its block."""
        return running_thread().place

    @property
    def blockIdx(self) -> Dim3:
        """Its block's place in the grid."""
        return running_thread().block.place

    @property
    def blockDim(self) -> Dim3:
        """The number of threads in a block."""
        return running_thread().block.size

    @property
    def gridDim(self) -> Dim3:
        """The number of blocks in the grid."""
        return running_thread().block.grid

    def grid(self, ndim: int) -> Any:
        """This thread's place among all threads: x, or (x, y), or (x, y, z)."""
        b, n, t = self.blockIdx, self.blockDim, self.threadIdx
        place = b.x * n.x + t.x, b.y * n.y + t.y, b.z * n.z + t.z
        return place[0] if ndim == 1 else place[:ndim]

    def gridsize(self, ndim: int) -> Any:
        """The number of threads in the whole grid, in the same form."""
        size = tuple(map(operator.mul, self.gridDim, self.blockDim))
        return size[0] if ndim == 1 else size[:ndim]

    def syncthreads(self) -> object:
        """`yield` this, to wait until every thread of the block is here."""
        frame = sys._getframe(1)
        running_thread().barriers.append((frame.f_code, frame.f_lineno))
        return BARRIER

    def to_device(self, array: Any) -> Any:
        """A copy of an array, which a kernel may both read and change."""
        return _copied(GLOBAL, np.asarray(array))

    def device_array(self, shape: Shape, dtype: Any = np.float64) -> Any:
        """An output. The launch that is given it must write every entry."""
        return DeviceArray(Memory(GLOBAL, _lengths(shape), dtype))

    def launch(
        self, kernel: Callable[..., Any], blocks: Shape, threads: Shape, *arguments: Any
    ) -> Traffic:
        """Numba's `kernel[blocks, threads](*arguments)`. NumPy arrays are read-only."""
        if Thread.running:
            raise NotOnADevice("A kernel cannot launch another.")
        grid, size = _dimensions(blocks), _dimensions(threads)
        if math.prod(size) > MAX_THREADS:
            raise BadLaunch(
                f"A block may have {MAX_THREADS:,} threads, not {math.prod(size):,}."
            )
        given = _prepared(kernel, arguments)
        counts: list[tuple[int, int, int]] = []
        earlier: Log = {verb: {} for verb in CONFLICTS}
        doubts: list[KernelError] = []
        for place in _places(grid):
            block = Block(place, size, grid, {})
            team = [Thread(t, block) for t in _places(size)]
            _run_block({t: _steps_of(kernel, given) for t in team}, earlier, doubts)
            counts += [(t.reads, t.writes, t.shared_accesses) for t in team]
        if doubts:
            raise doubts[0]
        _check_outputs(given)
        reads, writes, shared = zip(*counts)  # noqa: B905
        busiest = max(map(operator.add, reads, writes))
        return Traffic(sum(reads), sum(writes), busiest, max(shared))

    def __getattr__(self, name: str) -> Any:
        known = ", ".join(n for n in dir(Cuda) if not n.startswith("_"))
        raise AttributeError(f"the simulator has no `cuda.{name}`. It has {known}.")


cuda = Cuda()


def _prepared(kernel: Any, arguments: tuple[Any, ...]) -> list[Any]:
    """Check the kernel, and give each array the name by which the kernel knows it."""
    rules, code = Rules(cuda), getattr(kernel, "__code__", None)
    if code is None:
        raise TypeError("cuda.launch needs the kernel itself: a function, not a call")
    rules.check(kernel)
    given = [_copied(INPUT, a) if isinstance(a, np.ndarray) else a for a in arguments]
    names = code.co_varnames[: code.co_argcount]
    for k, argument in enumerate(given):
        name = names[k] if k < len(names) else f"argument {k}"
        if isinstance(argument, DeviceArray):
            argument._memory.name = name
        elif not rules.is_constant(argument):
            kind = type(argument).__name__
            raise BadLaunch(f"`{name}` is a {kind}. Give a kernel arrays and numbers.")
    return given


def _steps_of(kernel: Callable[..., Any], arguments: list[Any]) -> Steps:
    result = kernel(*arguments)
    if isinstance(result, GeneratorType):
        result = yield from result
    if result is not None:
        raise NotOnADevice(
            "The kernel returns a value, but there is nobody to return it to. "
            "Write the result into an array."
        )


def _run_block(
    threads: dict[Thread, Steps], earlier: Log, doubts: list[KernelError]
) -> None:
    """Faults are looked for in the order in which one can cause another.

    Those that depend on other blocks wait in `doubts`, until all blocks have run.
    """
    team, waiting = list(threads), True
    this_block: Log = {verb: {} for verb in CONFLICTS}
    while waiting:
        stops = [_run_phase(thread, steps) for thread, steps in threads.items()]
        errors = [stop for stop in stops if isinstance(stop, Exception)]
        if not errors:
            _check_divergence(team, stops)
        for race in races(team, earlier, this_block):
            if not isinstance(race, RaceBetweenBlocks):
                raise race
            if not (doubts and isinstance(doubts[0], RaceBetweenBlocks)):
                doubts.insert(0, race)
        for space, fault in unwritten_reads(team):
            if space == SHARED:
                raise fault
            doubts.append(fault)  # it is a race if a later block writes the entry
        if errors:
            raise [*doubts, *errors][0]
        for thread in team:
            for (memory, place), value in thread.written.items():
                memory.values[place] = value
            thread.start_phase()
        waiting = bool(stops[0])
    for verb, cells in this_block.items():
        earlier[verb].update(cells)


def _run_phase(thread: Thread, steps: Any) -> "Position | Exception":
    """Run a thread to its next barrier. If it ends first, its position is empty."""
    stop: Any = []
    try:
        Thread.running = thread
        signal = next(steps)
    except StopIteration:
        signal = None
    except Exception as error:
        signal, stop = None, error
    else:
        while steps := getattr(steps, "gi_yieldfrom", None):
            if isinstance(steps, GeneratorType) and steps.gi_frame:
                stop.append((steps.gi_code, steps.gi_frame.f_lineno))
    finally:
        Thread.running = None
    if len(thread.barriers) > (signal is BARRIER):
        raise MissingYield(
            f"At {at_line(*thread.barriers[0])}, {thread} does not wait. In this "
            "simulator a barrier is `yield cuda.syncthreads()`, with the `yield`."
        )
    if thread.fault:
        raise thread.fault
    if isinstance(stop, list) and stop and not thread.barriers:
        raise MissingYield(
            f"At {at_line(*stop[-1])}, {thread} yields something that is no barrier. "
            "Write `yield cuda.syncthreads()`, or `yield from helper(...)` for a "
            "function that has barriers in it."
        )
    return stop


def _check_divergence(team: list[Thread], stops: list[Any]) -> None:
    if stops.count(stops[0]) == len(stops):
        return
    one = next(k for k, stop in enumerate(stops) if stop)
    other = next(k for k, stop in enumerate(stops) if stop != stops[one])
    here, there = stops[one], stops[other]
    # Two threads may be at the same line of a helper, but called from different lines.
    depth = next((d for d, call in enumerate(there) if [call] != here[d : d + 1]), -1)
    instead = f"waits at {at_line(*there[depth])}" if there else "has finished"
    raise BarrierDivergence(
        f"At {at_line(*here[min(depth, len(here) - 1)])}, {team[one]} waits at a "
        f"barrier, but {team[other]} {instead}. Every thread of a block must reach the "
        "same barrier, even one with nothing to do. Look for an early `return`, or an "
        "`if` or a loop that differs from thread to thread."
    )


def _check_outputs(arguments: list[Any]) -> None:
    for memory in (a._memory for a in arguments if isinstance(a, DeviceArray)):
        if count := memory.values.count(None):
            raise UnwrittenOutput(
                f"No thread writes {memory.entry(memory.values.index(None))}. In all, "
                f"{count} of the {len(memory.values)} entries of `{memory.name}` are "
                "never written."
            )


def _on_device(array: Any) -> DeviceArray:
    if not isinstance(array, DeviceArray):
        raise TypeError("an atomic update takes an array, an index and a value")
    return array


def _copied(space: str, array: Any) -> DeviceArray:
    return DeviceArray(Memory(space, array.shape, array.dtype, array.ravel().tolist()))


def _lengths(shape: Any) -> tuple[int, ...]:
    lengths = tuple(shape) if isinstance(shape, (tuple, list)) else (shape,)
    if not lengths or not all(isinstance(n, INTEGERS) and n > 0 for n in lengths):
        raise BadLaunch(f"A size must be a positive integer, or several: not {shape}.")
    return tuple(map(int, lengths))


def _dimensions(shape: Shape) -> Dim3:
    if len(lengths := _lengths(shape)) > 3:
        raise BadLaunch(f"A grid or a block has up to three dimensions: not {shape}.")
    return Dim3(*lengths)


def _places(size: Dim3) -> list[Dim3]:
    ys, xs = range(size.y), range(size.x)
    return [Dim3(x, y, z) for z in range(size.z) for y in ys for x in xs]
