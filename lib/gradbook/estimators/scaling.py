"""Standard units for a network's inputs and targets, and the ways there and back."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from gradbook.arrays import Array
from gradbook.network import Network

WIDEST = 10  # a rare feature has a tiny deviation, and must not tower over the rest
BLOCK_ENTRIES = 2**18
NOISE = 8  # roundings: values that differ by no more are the same
FAR = 100  # deviations from 0, beyond which float32 is too coarse for the raw values


class Scaling:
    """The centre and the scale of each column, over all the rows seen so far."""

    def __init__(self) -> None:
        self.moments, self.rows = StandardScaler(), 0
        self.low: Array | float = np.inf
        self.high: Array | float = -np.inf
        self.centre, self.scale = np.zeros(1), np.ones(1)

    def see(self, X: Array, w: Array | None) -> None:
        """Take account of more rows."""
        for rows in _blocks(X):
            self.moments.partial_fit(X[rows], None, None if w is None else w[rows])
        self.rows += len(X)
        self.low = np.minimum(self.low, X.min(axis=0), dtype="float64")
        self.high = np.maximum(self.high, X.max(axis=0), dtype="float64")
        self.centre, span = self.moments.mean_, self.high - self.low
        self.varies = span > NOISE * _precisions(X, span) * abs(self.centre)
        spread = np.maximum(np.sqrt(self.moments.var_), span / WIDEST)
        self.scale = np.where(self.varies, spread, np.maximum(abs(self.centre), 1))

    def apply(self, X: Array, order: Array, dtype: str) -> Array:
        """These rows of X in standard units, in which a constant column is 0."""
        scaled, factor = (
            np.empty((len(order), X.shape[1]), dtype),
            self.varies / self.scale,
        )
        for rows in _blocks(scaled):
            scaled[rows] = (X[order[rows]] - self.centre) * factor
        return scaled


def in_own_units(
    net: Network, inputs: Scaling, outputs: Scaling, dtype: str
) -> Network:
    """A network for the unscaled data: both scalings go into its outer layers."""
    far = any((abs(s.centre) > FAR * s.scale).any() for s in (inputs, outputs))
    net = net.converted("cpu", "float64")
    net.weights[0] /= inputs.scale
    net.biases[0] -= net.weights[0] @ inputs.centre
    net.weights[-1] *= outputs.scale[:, None]
    net.biases[-1] = net.biases[-1] * outputs.scale + outputs.centre
    return net.converted("cpu", "float64" if far else dtype)


def in_standard_units(net: Network, inputs: Scaling, outputs: Scaling) -> Network:
    """The other way: the same function, of the scaled data and in float64."""
    net = net.converted("cpu", "float64")
    net.biases[-1] = (net.biases[-1] - outputs.centre) / outputs.scale
    net.weights[-1] /= outputs.scale[:, None]
    net.biases[0] += net.weights[0] @ inputs.centre
    net.weights[0] *= inputs.scale
    return net


def rein_in(net: Network, kept: Array, centre: Array) -> None:
    """Shrink each feature's weights, but change nothing where it is at `centre`."""
    net.biases[0] += net.weights[0] @ ((1 - kept) * centre)
    net.weights[0] *= kept


@np.errstate(over="ignore")
def _precisions(X: Array, span: Array) -> Array:
    """Each column's: float32's if it fits that, unless it may be of whole numbers."""
    precisions = np.full(X.shape[1], np.finfo("float64").eps)
    coarse = np.finfo("float32").eps
    narrow = np.flatnonzero((span > 0) & (span <= 2 * NOISE * coarse * abs(X[0])))
    A = X[:, narrow]
    rounded = (A.astype("float32") == A).all(axis=0) & (span[narrow] < 1)
    precisions[narrow[rounded]] = coarse
    return precisions


def _blocks(X: Array) -> list[slice]:
    height = BLOCK_ENTRIES // X.shape[1] + 1
    return [slice(start, start + height) for start in range(0, len(X), height)]
