"""The stage: fixed arrays, into which the coming batches are copied in their order.

A graph freezes addresses. Since it reads only the stage, it can serve any data, and
any later call of `train`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cupy
import numpy as np

from gradbook.arrays import Array
from gradbook.backends import devices
from gradbook.backends.gpu import kernels
from gradbook.backends.gpu.tiling import blocks_for

MOST_BYTES = 2**28  # of rows on the stage, unless one batch is larger
THREADS = 256


class Batch(NamedTuple):
    """One step's part of the stage."""

    number: int  # on the stage
    data: list[Array]  # X, y, and perhaps a weight for each row
    coefficients: Array
    seed: Array  # of its random numbers


class Stage:
    """Room for up to `most_steps` batches of data like this. X becomes a `dtype`.

    Attributes:
        lengths: The numbers of rows that an epoch will put on it.
    """

    def __init__(
        self,
        data: Sequence[Array],
        dtype: Any,
        batch_size: int,
        coefficients: int,
        most_steps: int,
        pitch: int = 0,
    ) -> None:
        N, self.batch_size = len(data[0]), batch_size
        shapes = [(pitch,) if pitch else data[0].shape[1:]]
        shapes += [array.shape[1:] for array in data[1:]]
        types = [np.dtype(dtype), *(readable(a[:1]).dtype for a in data[1:])]
        row = sum(math.prod(s) * t.itemsize for s, t in zip(shapes, types, strict=True))
        room = min(MOST_BYTES, devices.spare_gpu_bytes() // 4)
        steps = min(most_steps, max(1, room // (row * batch_size)))
        self.rows = min(N, steps * batch_size)
        self.lengths = sorted({self.rows, N % self.rows} - {0}, reverse=True)
        self.data = [
            cupy.zeros((self.rows, *shape), kind)
            for shape, kind in zip(shapes, types, strict=True)
        ]
        self.table = cupy.empty((steps, coefficients), dtype)
        self.seeds = cupy.empty((steps, 4), "uint64")
        self.nbytes = row * self.rows

    def batches(self, rows: int) -> Iterator[Batch]:
        """The steps that its first so many rows make."""
        for t, start in enumerate(range(0, rows, self.batch_size)):
            data = [
                array[:rows][start : start + self.batch_size] for array in self.data
            ]
            yield Batch(t, data, self.table[t], self.seeds[t])

    def fill(self, data: Sequence[Array], rows: Array) -> None:
        """Copy these rows of the data, which is `readable`, to the stage."""
        for source, target in zip(data, self.data, strict=True):
            gather(source, rows, target)


def gather(source: Any, rows: Any, target: Any) -> None:
    """`source[rows]`, into the first rows and columns of `target`."""
    width, stride = source.size // len(source), source.strides[0] // source.itemsize
    across = min(THREADS // 2, 1 << (width - 1).bit_length())
    arguments = (
        source,
        stride,
        rows,
        len(rows),
        width,
        target,
        target.size // len(target),
    )
    kernel = kernels.gather(target.dtype, source.dtype).compiled()
    down = THREADS // across
    kernel((blocks_for(len(rows), down),), (across, down), arguments)


def readable(array: Any) -> Any:
    """The array, or a copy, with a type that kernels know and each row in one piece."""
    if array.dtype.name not in kernels.C_TYPES:
        return array.astype("float64", order="C")
    return array if array[:1].flags.c_contiguous else array.copy(order="C")


def address(array: Any) -> int:
    """Where it starts on the card. None is at 0."""
    return 0 if array is None else array.data.ptr


def upload(values: Array, target: Any) -> None:
    """Queue a copy of a few numbers to the start of `target`. `set` would wait."""
    values = np.ascontiguousarray(values, target.dtype)
    target.data.copy_from_host_async(values.ctypes.data, values.nbytes)
