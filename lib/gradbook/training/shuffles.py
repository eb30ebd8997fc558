"""The order of each epoch's rows."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache

import numpy as np

from gradbook.arrays import Array

AHEAD = 3  # epochs
WORTH_A_THREAD = range(5000, 5_000_000)  # rows. More would hold too much memory


def epoch_order(N: int, seed: int, epoch: int) -> Array:
    """A shuffle of 0..N−1 that depends on the seed and the epoch, and nothing else."""
    stream = np.random.SeedSequence(seed, spawn_key=(epoch,))
    return np.random.default_rng(stream).permutation(N)


def order_in_advance(N: int, seed: int, epoch: int) -> Array:
    """The same, with the next few begun. A GPU can train as fast as a core shuffles."""
    if N not in WORTH_A_THREAD:
        return epoch_order(N, seed, epoch)
    order, *_ = [_begun(N, seed, epoch + k) for k in range(1 + AHEAD)]
    return order.result()


@lru_cache(1 + AHEAD)
def _begun(N: int, seed: int, epoch: int) -> "Future[Array]":
    return _threads().submit(epoch_order, N, seed, epoch)


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(AHEAD, "gradbook-shuffle")
