"""How a matrix product is shared out among a GPU's blocks."""

from typing import NamedTuple

SIDE, DEPTH = 16, 32  # as in product.cu
ENOUGH_BLOCKS = 256  # about two for each multiprocessor of a large card
MOST_PARTS = 32  # the kernel that follows must add them up
LARGE = 10**8  # multiplications


class Tiling(NamedTuple):
    """The plan for one product."""

    rows: int  # of results, for each thread
    columns: int
    tiles: int
    parts: int  # into which the sum over k is split
    part_depth: int


def tiling(M: int, N: int, K: int, parts: int | None = None) -> Tiling:
    """The plan for (M × K) times (K × N), in `parts` parts or as many as is best."""
    rows, columns = (1 if n <= SIDE else 4 for n in (M, N))
    tiles = blocks_for(M, SIDE * rows) * blocks_for(N, SIDE * columns)
    rounds = blocks_for(K, DEPTH)
    wanted = parts or min(blocks_for(ENOUGH_BLOCKS, tiles), MOST_PARTS)
    rounds_each = blocks_for(rounds, wanted)
    parts = parts or blocks_for(rounds, rounds_each)
    return Tiling(rows, columns, tiles, parts, rounds_each * DEPTH)


def suits_cublas(M: int, N: int, K: int) -> bool:
    """Whether (M × K) times (K × N) is large enough for cuBLAS to beat our kernel."""
    return M * N * K >= LARGE


def blocks_for(count: int, each: int) -> int:
    """How many groups of `each` it takes to cover `count`."""
    return -(-count // each)
