"""Pass over a large table a chunk at a time, with each core on chunks of its own.

A product with only a few columns does little arithmetic for each number that it reads.
So both products of a gradient use a chunk while it is still in the cache, and BLAS's
own threads, which would share every product, are turned off.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from gradbook.arrays import Array
from gradbook.backends import cpu
from gradbook.backends.cpu import threads

Mapper: TypeAlias = Callable[..., Iterable[Any]]

WORTH_THREADS = 10**6  # entries
WORTH_COMPILING = 10**7
FEW_OUTPUTS = range(2, 17)
CLASHING = 4096  # bytes. Rows that lie a multiple of it apart compete for the cache
CHUNK_ENTRIES = 2**21
SMALL_PRODUCT = 10**6  # multiplications, up to which OpenBLAS copies no factor


def is_sparse(X: Any) -> bool:
    """Whether X is one of SciPy's sparse matrices."""
    return hasattr(X, "tocsr")


@contextmanager
def workers(entries: int) -> Iterator[tuple[Mapper, int]]:
    """A `map` for work on this many entries, and the number of threads behind it."""
    if entries < WORTH_THREADS:
        yield map, 1
        return
    with one_thread():
        yield threads.each, threads.cores()


def one_thread() -> Any:
    """NumPy's BLAS and SciPy's each have threads, which spin in each other's way."""
    import scipy.linalg  # noqa: F401 (so that its BLAS is found too)

    return threads.team()


def chunks(X: Any, outputs: int, cores: int) -> list[slice]:
    """Ranges of rows, of nearly equal length."""
    N, d = X.shape
    count = -(-N * (d + 20 * outputs) // CHUNK_ENTRIES)
    if is_sparse(X):
        count = cores  # each chunk's gradient is dense, and costly to add up
    elif not isinstance(X, np.ndarray):
        count = -(-count // 64)  # a GPU wants large pieces
    count = min(N, -(-count // cores) * cores)
    return [slice(N * k // count, N * (k + 1) // count) for k in range(count)]


def suits_our_product(X: Any, outputs: int) -> bool:
    """Whether it beats BLAS's, which copies X, by more than it takes to load."""
    is_dense = isinstance(X, np.ndarray) and X.flags.c_contiguous
    is_long = is_dense and X.size >= WORTH_COMPILING and X.strides[0] % CLASHING > 0
    return is_long and outputs in FEW_OUTPUTS and cpu.can_compile()


def times_transpose(X: Any, W: Array, compiled: bool = False) -> Array:
    """X Wᵀ, stored by columns, along which NumPy then sums fastest."""
    if compiled:
        return _our_product(X, W.T).copy(order="F")
    tiles, rest = _tiles(X, len(W))
    if tiles is None:
        return (X @ W.T).copy(order="F")
    Z = np.empty((len(X), len(W)), W.dtype, order="F")
    Z[: rest.start], Z[rest] = (tiles @ W.T).reshape(-1, len(W)), X[rest] @ W.T
    return Z


def transpose_times(delta: Array, X: Any, compiled: bool = False) -> Array:
    """δᵀX."""
    if compiled:
        return _our_product(delta.T, X)
    tiles, rest = _tiles(X, delta.shape[1])
    if tiles is None:
        return delta.T @ X
    tiled = np.ascontiguousarray(delta[: rest.start]).reshape(*tiles.shape[:2], -1)
    return (tiled.mT @ tiles).sum(axis=0) + delta[rest].T @ X[rest]


def _our_product(a: Array, b: Array) -> Array:
    from gradbook.backends.cpu.product import multiply  # it imports llvmlite

    return multiply(a, b)


def _tiles(X: Any, outputs: int) -> tuple[Array | None, slice]:
    """Most of X as a stack of matrices that make small products, and the other rows."""
    N, d = X.shape
    height = SMALL_PRODUCT // (d * outputs) // 8 * 8
    if not (isinstance(X, np.ndarray) and X.flags.c_contiguous and 0 < height < N):
        return None, slice(0)
    if outputs == 1 or height < 2 * outputs:
        return None, slice(0)
    rest = slice(N - N % height, N)
    return X[: rest.start].reshape(-1, height, d), rest
