"""Choose the rows to hold out."""

import numpy as np

from gradbook.arrays import Array


def held_out(y: Array, fraction: float, folds: int, seed: int) -> list[Array]:
    """Up to so many masks that share no row, each of this fraction of the rows.

    Class numbers in y are spread evenly, and no class is held out whole.
    """
    N, order = len(y), np.random.default_rng(seed).permutation(len(y))
    spare = np.ones(N, bool)
    if y.ndim == 1:
        order = order[np.argsort(y[order], kind="stable")]
        spare = np.diff(y[order], prepend=-1) == 0
    masks = np.zeros((folds, N), bool)
    for fold in range(folds):
        turns = np.floor(fraction * (np.arange(-1, N) - fold) + 1e-9)
        masks[fold, order] = spare & (np.diff(turns) > 0)
    return [mask for mask in masks if mask.any()]


def merged(X: Array, y: Array, w: Array | None) -> tuple[Array, Array, Array]:
    """Each distinct row once, with the sum of its weights."""
    rows = np.column_stack([X, y])
    _, first, which = np.unique(rows, return_index=True, return_inverse=True, axis=0)
    return X[first], y[first], np.bincount(which.ravel(), w).astype("float64")
