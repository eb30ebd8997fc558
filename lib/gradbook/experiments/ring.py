"""The ring all-reduce, acted out in one process. Real jobs leave the sum to MPI."""

from collections.abc import Iterator

import numpy as np

from gradbook.arrays import Array


def ring_rounds(vectors: Array) -> Iterator[list[Array]]:
    """Turn every row into the sum of the rows, and yield each round's messages."""
    R = len(vectors)
    chunks = [np.array_split(vector, R) for vector in vectors]  # views
    for t in range(2 * (R - 1)):
        messages = [chunks[r][(r - t) % R].copy() for r in range(R)]
        for r, message in enumerate(messages):
            theirs = chunks[(r + 1) % R][(r - t) % R]
            theirs[...] = theirs + message if t < R - 1 else message
        yield messages
