"""Trade many features for as many as there are rows, with the same optimum.

Where the gradient is 0, λW is a combination of the rows of X. So it is enough to search
their span, and with axes at right angles the penalty there is unchanged.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.backends.cpu.sweeps import CHUNK_ENTRIES

MOST_PASSES = 30  # that finding the axes may cost; few wide problems take less


@dataclass
class RowSpace:
    """X − centre is `coordinates` times axes of length 1, which are never stored."""

    X: Array
    centre: Array
    coordinates: Array

    def in_features(self, theta: Array) -> Array:
        """The θ that gives X the scores that this one gives the coordinates."""
        C = self.coordinates
        amounts = theta[:, :-1] / (C**2).sum(axis=0) @ C.T  # of each row
        W = np.hstack([amounts @ A for A in _centred_columns(self.X, self.centre)])
        return np.column_stack([W, theta[:, -1] - W @ self.centre])


@np.errstate(all="ignore")
def row_space(
    X: Any, outputs: int, weight_decay: float, has_bias: bool
) -> RowSpace | None:
    """The rows' principal axes, unless they would not pay or rounding blurs them."""
    if not (weight_decay and isinstance(X, np.ndarray) and _pays(X, outputs)):
        return None
    N, centre = len(X), has_bias * X.mean(axis=0, dtype="float64")
    products = sum((A @ A.T for A in _centred_columns(X, centre)), np.zeros((N, N)))
    if not np.isfinite(products).all():
        return None
    h, U = np.linalg.eigh(products)
    rounding, least = 1e-14 * h[-1], h[int(has_bias)]  # centring takes one axis away
    kept = h > rounding
    if not kept.any() or rounding > 1e-6 * (least + N * weight_decay):
        return None
    return RowSpace(X, centre, np.ascontiguousarray(U[:, kept] * np.sqrt(h[kept])))


def _pays(X: Array, outputs: int) -> bool:
    """Costs are for each entry of X, and only rough."""
    N, d = X.shape
    a_pass = X.itemsize * (8 if outputs == 1 else 20)
    return 4 <= 2 * N <= d and N + 12 * N**2 / d <= MOST_PASSES * a_pass


def _centred_columns(X: Array, centre: Array) -> Iterator[Array]:
    """In float64, a few at a time, so that X is never copied whole."""
    width = CHUNK_ENTRIES // len(X)
    for start in range(0, X.shape[1], width):
        yield X[:, start : start + width] - centre[start : start + width]
