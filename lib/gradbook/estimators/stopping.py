"""When to stop: at a stall in a loss, or after as long as trial runs found best."""

import copy
from collections.abc import Callable

import numpy as np

from gradbook.arrays import Array
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer

CUT = 0.2
GAIN = 0.05  # of the loss: for less, trial runs are not worth prolonging
FEW = 40  # rows, which are too few to argue for a shorter run
EARLY, LATE = 2.0, 1.5  # standard errors by which a shorter or a longer run must win


def train_until_stalled(
    net: Network,
    optimizer: Optimizer,
    run_epoch: Callable[[], float],
    max_epochs: int,
    patience: int,
    tol: float,
    cuts: int,
) -> bool:
    """Leave `net` at its lowest loss, and say whether it stalled before the limit.

    A stall is `patience` epochs without a gain of `tol`. The first `cuts` of them only
    send the run back to its best point, to go on from there at a lower rate.
    """
    best, to_beat, waited, stalls = float("inf"), float("inf"), 0, 0
    theta, state = net.theta.flat.copy(), copy.deepcopy(optimizer.state)
    for _ in range(max_epochs):
        loss, waited = run_epoch(), waited + 1
        if loss < best:
            best = loss
            theta, state = net.theta.flat.copy(), copy.deepcopy(optimizer.state)
        if loss < to_beat:
            to_beat, waited = loss - tol, 0
        if waited >= patience:
            stalls, waited = stalls + 1, 0
            if stalls > cuts:
                break
            net.theta.flat[...], optimizer.state = theta, copy.deepcopy(state)
            optimizer.lr = CUT * optimizer.rate()
    net.theta.flat[...], optimizer.state = theta, state
    return stalls > cuts


def best_length(
    run_epoch: Callable[[], Array],
    w: Array,
    usual: int,
    max_epochs: int,
    patience: int,
    tol: float,
) -> int:
    """How many epochs to train for, given each held-out row's loss after each.

    On few rows the lowest loss is largely luck. So the answer is `usual`, unless
    another length is clearly better.
    """
    best, lowest = 0, np.full(len(w), np.inf)
    least = min(usual, max_epochs) if len(w) < FEW else 1
    last_gain, to_beat = 0, np.inf
    for epoch in range(1, max_epochs + 1):
        J = run_epoch()
        loss = np.average(J, weights=w)
        if epoch <= least or loss < np.average(lowest, weights=w):
            best, lowest = epoch, J
        if loss < to_beat:
            last_gain, to_beat = epoch, (1 - GAIN) * loss - tol
        if epoch <= usual:
            length, at_usual = epoch, J
        if epoch >= 1.5 * last_gain + patience and (
            epoch >= usual or _clearly_above(J, lowest, w, 2 * EARLY)
        ):
            break
    clear = _clearly_above(at_usual, lowest, w, EARLY if best < usual else LATE)
    return best if clear else length


def _clearly_above(J: Array, lowest: Array, w: Array, errors: float) -> bool:
    """Whether the mean difference is over so many of its standard errors."""
    excess, share = J - lowest, w / w.sum()
    mean = share @ excess
    return bool(mean > errors * np.linalg.norm(share * (excess - mean)))
