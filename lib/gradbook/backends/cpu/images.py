"""Padded images, whose patches a kernel can read where they lie.

With the samples last, a row of the patches' matrix A is made of runs of neighbouring
numbers in the image. So a kernel takes A a run at a time.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.backends.cpu.programs import kernel, launch, padded
from gradbook.backends.cpu.vectors import Matrix, Value, span
from gradbook.layers.patches import Sliding, samples_first
from gradbook.parameters import Shape


class Image:
    """Zeros, with room for a layer's input and its padding."""

    def __init__(self, layer: Sliding, shape: Shape, dtype: Any) -> None:
        (N, C, *_), (down, across) = shape, layer.axes(shape)
        self.flat = padded(C, down.length * across.length * N, dtype, tall=C)
        whole = self.flat.reshape(C, down.length, across.length, N)
        self.inside = samples_first(whole[:, down.image, across.image])
        self.stops = down.stops, across.stops, N
        steps = down.taps[0].step, across.taps[0].step
        firsts = (tuple(tap.start for tap in axis.taps) for axis in (down, across))
        self.taps = _offsets(whole.strides, range(C), *firsts)
        rows, columns = map(range, (0, 0), np.multiply(steps, self.stops[:2]), steps)
        self.runs = _offsets(
            whole.strides, (0,), rows, (0,) if steps[1] == 1 else columns
        )

    def run(self, body: Any, *matrices: Array) -> None:
        """A kernel that takes the image, its taps and its runs, and then these."""
        arrays = self.flat, self.taps, self.runs, *matrices
        launch(kernel(body, self.flat.dtype), 0, *arrays)


@lru_cache(256)
def _offsets(strides: Shape, *indices: Any) -> Array:
    """In bytes, for every choice of the first few indices, as one row."""
    along = map(np.multiply, np.ix_(*indices), strides)
    return sum(along, np.zeros((), "int64")).reshape(1, -1)


def each_run(
    image: Matrix, taps: Matrix, runs: Matrix, columns: Value
) -> Iterator[tuple[Matrix, Value]]:
    """A loop over the runs of A's columns, with the number of each one's first."""
    length = columns // runs.columns
    for r in span(0, runs.columns):
        A = image.part(0, 0, taps.columns, length)
        A.address += runs.index(0, r)
        A.row_offset = lambda i: taps.index(0, i)  # type: ignore[method-assign]
        yield A, r * length
