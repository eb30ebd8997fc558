"""Look at what a block's threads did in one phase: from a barrier to the next."""

from collections.abc import Iterator

from gradbook.exercises.simulator.faults import (
    KernelError,
    RaceBetweenBlocks,
    ReadWriteRace,
    UnwrittenRead,
    WriteWriteRace,
    at_line,
)
from gradbook.exercises.simulator.memory import (
    READS,
    SHARED,
    UPDATES,
    WRITES,
    Access,
    Cell,
    Log,
    Thread,
)

# Two reads of an entry can come in either order, and so can two atomic updates.
CONFLICTS = {
    WRITES: (WRITES, UPDATES, READS),
    UPDATES: (WRITES, READS),
    READS: (WRITES, UPDATES),
}


def races(
    threads: list[Thread], other_blocks: Log, this_block: Log
) -> list[KernelError]:
    """One race of each kind. Also add the phase's global accesses to `this_block`."""
    phase: Log = {verb: {} for verb in CONFLICTS}
    found: dict[type[KernelError], KernelError] = {}
    for thread in threads:
        done = [(verb, thread.log[verb]) for verb in CONFLICTS if thread.log[verb]]
        for verb, mine in done:
            for rival in CONFLICTS[verb]:
                inside = ReadWriteRace if READS in (verb, rival) else WriteWriteRace
                for kind, log in (inside, phase), (RaceBetweenBlocks, other_blocks):
                    theirs = log[rival]
                    if theirs and not (kind in found or theirs.keys().isdisjoint(mine)):
                        cell = next(cell for cell in mine if cell in theirs)
                        pair = rival, theirs[cell], verb, mine[cell]
                        found[kind] = kind(_race(cell, *pair))
        for verb, mine in done:
            phase[verb].update(mine)
    for verb, cells in phase.items():
        this_block[verb].update(c for c in cells.items() if c[0][0].space != SHARED)
    kinds = WriteWriteRace, ReadWriteRace, RaceBetweenBlocks
    return [found[kind] for kind in kinds if kind in found]


def unwritten_reads(threads: list[Thread]) -> Iterator[tuple[str, UnwrittenRead]]:
    """Each read of an entry that had no value, with the memory that it is in."""
    for thread in threads:
        for (memory, place), (_, code, line) in thread.unwritten.items():
            kind = "Shared memory" if memory.space == SHARED else "An output"
            message = (
                f"At {at_line(code, line)}, {thread} reads {memory.entry(place)}, "
                f"which nothing has written. {kind} does not start as zeros: it holds "
                "whatever was there before."
            )
            yield memory.space, UnwrittenRead(message)


def _race(cell: Cell, did: str, first: Access, does: str, second: Access) -> str:
    (memory, place), one, other = cell, first[0], second[0]
    what = (
        f"At {at_line(*first[1:])}, {one} {did} {memory.entry(place)} in "
        f"{memory.space} memory. At {at_line(*second[1:])}, {other} {does} it. "
    )
    if one.block is other.block:
        what += "With no barrier between them, either could come first. "
    else:
        what += "Either could come first, as no barrier holds between blocks. "
    if did == does:
        what += "Let just one thread write each entry, even if the values are equal."
        if cell in other.log[READS]:
            what += " To add to a common total, use a reduction or `cuda.atomic.add`."
        return what
    if one.block is other.block:
        return what + "Put `yield cuda.syncthreads()` after the one that must be first."
    return what + "A block must not use an entry that another block changes."
