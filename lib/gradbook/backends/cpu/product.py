"""The matrix product, a tile at a time. A tile's sums never leave the registers."""

import numpy as np

from gradbook.arrays import Array
from gradbook.backends.cpu.machine import processor
from gradbook.backends.cpu.programs import kernel, launch
from gradbook.backends.cpu.vectors import (
    Lanes,
    Matrix,
    Value,
    Variable,
    floats,
    index,
    lanes_for,
    minimum,
    now,
    span,
    when,
)

DEPTH = 128  # rows of b, whose part under one tile then fits in the first cache
HEIGHT = 240  # rows of a and c, which then fit in the second


def tile(
    a: Matrix,
    b: Matrix,
    c: Matrix,
    rows: list[Value],
    columns: list[Lanes],
    ks: tuple[Value, Value],
    adds: Value,
) -> None:
    """These rows and columns of c get the terms a[i, k] b[k, j], for a range of k."""
    sums = [(i, j, Variable(floats(0))) for i in rows for j in columns]
    for k in span(*ks):
        for i, j, total in sums:
            total += a[i, k] * b[k, j]
    with when(adds > 0):  # c holds the sums of earlier ranges of k
        for i, j, total in sums:
            c[i, j] += total
    with when(adds.equals(0)):
        for i, j, total in sums:
            c[i, j] = total


def product(t: Value, a: Matrix, b: Matrix, c: Matrix, adds: bool = False) -> None:
    """c = a b, or c += a b. The columns of b and of c are adjacent. a's need not be."""

    def band(top: Value, bottom: Value, columns: list[Lanes]) -> None:
        """Tiles one under another, as tall as the registers and the rows allow."""
        tallest = min(8, processor().registers * 3 // 4 // len(columns))
        for first in span(0, b.rows, DEPTH):
            start, ks = top, (first, minimum(first + DEPTH, b.rows))
            for height in (tallest, 4, 2, 1):
                stop = start + (bottom - start) // height * height
                for i in span(start, stop, height):
                    rows = [i + n for n in range(height)]
                    tile(a, b, c, rows, columns, ks, first + int(adds))
                start = stop

    lanes, widths = now().lanes, (4, 2) if processor().registers == 32 else (2,)
    for top in span(0, c.rows, HEIGHT):
        bottom, left = minimum(top + HEIGHT, c.rows), index(0)
        for vectors in widths:
            width = vectors * lanes
            right = left + (c.columns - left) // width * width
            for j in span(left, right, width):
                band(top, bottom, [Lanes(j + n) for n in range(0, width, lanes)])
            left = right
        for j in span(left, c.columns, lanes):
            band(top, bottom, [Lanes(j, minimum(c.columns - j, lanes))])


def multiply(a: Array, b: Array) -> Array:
    """`a @ b`, now. If b must be copied, it is widened to whole vectors."""
    N, lanes = b.shape[1], lanes_for(b.dtype)
    if not b.flags.c_contiguous:
        given, b = b, np.zeros((len(b), -(-N // lanes) * lanes), b.dtype)
        b[:, :N] = given
    c = np.empty((len(a), b.shape[1]), b.dtype)
    launch(kernel(product, b.dtype), 0, a, b, c)
    return c[:, :N]
