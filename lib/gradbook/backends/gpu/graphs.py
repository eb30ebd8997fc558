"""Write down the launches of some steps in a CUDA graph, to be replayed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import cupy

from gradbook.backends.gpu import blas
from gradbook.backends.gpu.staging import Batch, Stage

_one_at_a_time = RLock()


def capture(work: Callable[[], object], stream: Any, memory: Any) -> Any:
    """A graph of all that `work` launches. Its new arrays come from `memory`."""
    with stream, cupy.cuda.using_allocator(memory.malloc), products_by_blas(stream):
        stream.begin_capture()
        try:
            work()
        finally:
            graph = stream.end_capture()
    return graph


class Graphs:
    """Takes the steps on a stage by replaying a graph of them.

    CuPy's memory pool knows nothing of graphs, and would hand a step's temporary arrays
    to others while a replay still wrote to them. So they come from a pool of our own,
    whose blocks we hold for as long as the graphs.
    """

    def __init__(self, stage: Stage, step: Callable[[Batch], None]) -> None:
        outside, allocate = cupy.cuda.get_current_stream(), cupy.cuda.get_allocator()
        stream, card = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Device().id
        blocks: list[Any] = []

        def lend(size: int) -> Any:
            with outside:
                blocks.append(allocate(size))
            view = cupy.cuda.UnownedMemory(blocks[-1].ptr, size, None, card)
            return cupy.cuda.MemoryPointer(view, 0)

        def steps_on(rows: int) -> Any:
            return capture(lambda: [*map(step, stage.batches(rows))], stream, pool)

        pool = cupy.cuda.MemoryPool(lend)
        cupy.cuda.device.get_cublas_handle()  # which cannot be made during a capture
        try:
            self.graphs = {rows: steps_on(rows) for rows in stage.lengths}
            self.blocks = blocks.copy()
        finally:
            blocks.clear()  # the pool may outlive us, and must not keep them
        self.nbytes = sum(block.mem.size for block in self.blocks)

    def __call__(self, rows: int) -> None:
        self.graphs[rows].launch()


@contextmanager
def products_by_blas(stream: Any) -> Iterator[None]:
    """On this stream, let `@` mean `blas.matmul`, so that formulas need not change."""

    def by_blas(usual: Any) -> Any:
        def matmul(a: Any, b: Any, out: Any = None, **options: Any) -> Any:
            if cupy.cuda.get_current_stream().ptr != stream.ptr:  # another thread's
                return usual(a, b, **options, **({} if out is None else {"out": out}))
            if out is None:
                return blas.matmul(a, b)
            out[...] = blas.matmul(a, b)
            return out

        return matmul

    with _one_at_a_time:
        usual = cupy.ndarray.__matmul__, cupy.matmul
        cupy.ndarray.__matmul__, cupy.matmul = map(by_blas, usual)
        try:
            yield
        finally:
            cupy.ndarray.__matmul__, cupy.matmul = usual
