"""The matrix product, a tile at a time. A tile's sums never leave the registers."""

from gradbook.backends.cpu.machine import processor
from gradbook.backends.cpu.vectors import (
    Lanes,
    Matrix,
    Value,
    Variable,
    floats,
    index,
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
) -> None:
    """These rows and columns of c get the terms a[i, k] b[k, j], for a range of k."""
    sums = [(i, j, Variable(floats(0))) for i in rows for j in columns]
    with when(ks[0] > 0):  # carry on from the ranges before
        for i, j, total in sums:
            total.set(c[i, j])
    for k in span(*ks):
        for i, j, total in sums:
            total += a[i, k] * b[k, j]
    for i, j, total in sums:
        c[i, j] = total


def product(t: Value, a: Matrix, b: Matrix, c: Matrix) -> None:
    """c = a b. The columns of b and of c are adjacent, and a may be a transpose."""
    lanes, widths = now().lanes, (4, 2) if processor().registers == 32 else (2,)
    for top in span(0, c.rows, HEIGHT):
        bottom, left = minimum(top + HEIGHT, c.rows), index(0)
        for vectors in widths:
            width = vectors * lanes
            right = left + (c.columns - left) // width * width
            for j in span(left, right, width):
                _band(
                    a, b, c, top, bottom, [Lanes(j + n) for n in range(0, width, lanes)]
                )
            left = right
        for j in span(left, c.columns, lanes):
            _band(a, b, c, top, bottom, [Lanes(j, minimum(c.columns - j, lanes))])


def _band(
    a: Matrix, b: Matrix, c: Matrix, top: Value, bottom: Value, columns: list[Lanes]
) -> None:
    """Tiles one under another, as tall as the registers and the rows left allow."""
    tallest = min(8, processor().registers * 3 // 4 // len(columns))
    for first in span(0, b.rows, DEPTH):
        start, ks = top, (first, minimum(first + DEPTH, b.rows))
        for height in (tallest, 4, 2, 1):
            stop = start + (bottom - start) // height * height
            for i in span(start, stop, height):
                tile(a, b, c, [i + n for n in range(height)], columns, ks)
            start = stop
