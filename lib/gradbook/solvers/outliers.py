"""Find the features whose variance comes from a few wild values, such as 9999."""

from typing import Any

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.backends.cpu import sweeps

WILD = 20  # a standard deviation of so many usual differences is not to be believed


def wild_features(X: Any, variance: Array, weight_decay: float) -> tuple[Array, Array]:
    """Their numbers, and a usual value of each.

    A feature is wild if the differences between its values are tiny beside its standard
    deviation. Their geometric mean decides, with ties left out.
    """
    N, d = X.shape
    tiny = np.sqrt(variance) / WILD
    matters = tiny**2 > weight_decay  # or else the penalty gives curvature enough
    if not matters.any():
        return np.zeros(0, int), np.zeros(0)
    if sweeps.is_sparse(X):  # take the differences from 0, which is its usual value
        sizes = np.bincount(X.indices, _log_ratios(X.data, tiny[X.indices]), d)
        wild = np.flatnonzero(matters & (sizes < 0))
        return wild, np.zeros(len(wild))
    rows = min(1000, max(50, 10**6 // d))
    sample = to_host(X[:: max(1, N // rows)])
    sizes = _log_ratios(sample[1:] - sample[:-1], tiny).sum(axis=0)
    wild = np.flatnonzero(matters & (sizes < 0))
    return wild, np.sort(sample[:, wild], axis=0)[len(sample) // 2]


def row_sizes(X: Any, centre: Array, wild: Array) -> Array:
    """How many times the usual size each row's wildest value is, and 1 at least."""
    sizes = np.ones(X.shape[0])
    for j in wild.tolist():
        column = X[:, [j]].toarray() if sweeps.is_sparse(X) else to_host(X[:, j])
        offsets = abs(column.ravel() - centre[j])
        sizes = np.maximum(sizes, offsets / np.median(offsets[offsets > 0]))
    return sizes


@np.errstate(all="ignore")
def _log_ratios(differences: Array, tiny: Array) -> Array:
    return np.log(np.where(differences == 0, 1, abs(differences) / tiny))
