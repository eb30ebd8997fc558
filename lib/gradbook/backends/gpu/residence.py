"""Whether a network can stay on the chip, and how its work is then shared out."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gradbook.backends.gpu.tiling import blocks_for

BUSY = 128  # threads that multiply: a warp for each quarter of a multiprocessor
MOST_LAYERS = 16
MOST_STATE = 3  # arrays in an optimizer


class Tile(NamedTuple):
    """The weights that one block owns, and its warps."""

    units: int
    inputs: int
    warps: int
    strip: int = 4  # rows of a batch that one thread multiplies


TILES = [
    Tile(16, 16, 8),
    Tile(16, 32, 16),
    Tile(32, 32, 16),
    Tile(32, 64, 16),
    Tile(64, 64, 16),
    Tile(64, 128, 16),
]


class Chip(NamedTuple):
    """What a card offers."""

    multiprocessors: int
    shared_bytes: int  # for one block


class Plan(NamedTuple):
    """One block for each tile of the weights, and a team of warps for each row."""

    tile: Tile
    tiles: list[int]  # in each layer
    blocks: int
    team_size: int  # in threads
    team_memory: int  # in numbers
    rows_at_once: int
    bands: int  # of inputs, that a block has room for
    shared_bytes: int


def plan(sizes: Sequence[int], B: int, itemsize: int, chip: Chip) -> Plan | None:
    """The plan with the smallest tiles that gives no multiprocessor two blocks."""
    plans = (_with_tile(Tile(*tile), sizes, B, itemsize, chip) for tile in TILES)
    return next(filter(None, plans), None) if len(sizes) <= MOST_LAYERS + 1 else None


def _with_tile(
    tile: Tile, sizes: Sequence[int], B: int, itemsize: int, chip: Chip
) -> Plan | None:
    tiles = [
        blocks_for(n_out, tile.units) * blocks_for(n_in + 1, tile.inputs)
        for n_in, n_out in pairwise(sizes)
    ]
    if sum(tiles) > chip.multiprocessors:
        return None
    patches = B * tile.units // 4
    strip = next((n for n in (8, 4, 2) if patches >= n * BUSY), 1)
    tile = tile._replace(strip=strip)
    rows_each = blocks_for(B, chip.multiprocessors)
    teams = min(tile.warps, 1 << (rows_each - 1).bit_length())
    blocks = max(sum(tiles), min(chip.multiprocessors, blocks_for(B, teams)))
    threads, widths = 32 * tile.warps, [in_fours(n) for n in sizes[1:]]
    team = threads // teams
    team_memory = max(widths) + sum(widths[:-1]) + max(4 * team, *widths)

    # Shared memory holds bands of the inputs, and then one of the errors or, in its
    # place, the teams' memory or 16 sums from each thread.
    room, pitch = chip.shared_bytes // itemsize, tile.inputs + 4
    other = max(16 * threads, teams * team_memory)
    for bands, least in [(2, B), (1, min(B, 16))]:
        row = bands * pitch
        rows = min(in_fours(B), room // (row + tile.units), (room - other) // row)
        if (rows := rows // 4 * 4) >= least:
            shared = itemsize * (rows * row + max(other, rows * tile.units))
            return Plan(tile, tiles, blocks, team, team_memory, rows, bands, shared)
    return None


def in_fours(count: int) -> int:
    """Rounded up, so that what comes next can be read four at a time."""
    return 4 * blocks_for(count, 4)


def pays(sizes: Sequence[int], B: int) -> bool:
    """Whether a step is so small that graphs would spend it starting kernels."""
    _, *later = (n_in * n_out for n_in, n_out in pairwise(sizes))
    return B <= 1024 and sum(later) <= 2**17
