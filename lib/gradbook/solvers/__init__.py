"""Logistic and softmax regression to their optimum, with the help of curvature."""

import warnings
from typing import Any

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.backends import devices
from gradbook.backends.cpu import sweeps
from gradbook.base_model import REPORTED, TRAINED
from gradbook.network import Network
from gradbook.solvers.minimizing import EPS, Solution, minimize
from gradbook.solvers.problem import Problem
from gradbook.solvers.row_space import row_space
from gradbook.support import inputs, overrides

__all__ = ["NotConvergedWarning", "Solution", "solve", "solve_arrays"]

ALWAYS_FLOAT64 = 10**6  # entries, up to which it costs next to nothing
TOO_COARSE = (
    "The optimum was found, but its terms cancel too nearly for a {} network to hold "
    "it. Centre X, or use float64."
)


class NotConvergedWarning(UserWarning):
    """The solver's result is not the optimum. The message says why."""


def solve(
    net: Network,
    X: Array,
    y: Array,
    *,
    sample_weight: Array | None = None,
    tol: float = 1e-4,
    max_iter: int = 1000,
) -> Solution:
    """Set a network with no hidden layer to the minimizer of its objective.

    There is no rate to choose, and the features need no scaling. It warns unless it
    can prove that it converged: so also if a class never occurs, or if there is no
    weight decay and the data is separable.

    Args:
        sample_weight: How much each row counts. Only the ratios matter.
        tol: Stop when the objective is proved to be within this fraction of its least.
            A small problem is solved to rounding.
        max_iter: The most iterations, and about the most passes over large data.
    """
    if not net.is_chain:
        raise ValueError(f"solve needs a plain Network, not a {type(net).__name__}")
    if own := overrides.of(net) & {*TRAINED, *REPORTED, "last_sums"}:
        raise ValueError(
            "solve needs a plain Network, and would ignore this one's own "
            + ", ".join(sorted(own))
        )
    if len(net.sizes) != 2 or not net.classifies:
        raise ValueError("solve needs cross-entropy and no hidden layer; use train")
    X, y = net.checked_data(X, y)
    X = X.astype(np.result_type(X.dtype, net.dtype), copy=False)
    design = net.sizes[1], net.weight_decay, True
    solution = solve_arrays(X, y, sample_weight, *design, tol, max_iter, net.device)
    net.weights[0], net.biases[0] = solution.theta[:, :-1], solution.theta[:, -1]
    if not solution.trouble and score_error(solution.theta, X, net.dtype) > 0.02:
        solution.trouble = TOO_COARSE.format(net.dtype)
    if solution.trouble:
        warnings.warn(solution.trouble, NotConvergedWarning, stacklevel=2)
    return solution


def score_error(theta: Array, X: Any, dtype: Any) -> float:
    """About how far rounding to `dtype` would move a usual row's scores."""
    rows = abs(X[:: X.shape[0] // 100 + 1])
    terms = (rows if sweeps.is_sparse(X) else to_host(rows)) @ abs(theta[:, :-1]).T
    return float(np.finfo(dtype).eps * np.median(terms + abs(theta[:, -1])))


@devices.explaining_full_memory()
def solve_arrays(
    X: Any,
    y: Array,
    sample_weight: Array | None,
    outputs: int,
    weight_decay: float,
    has_bias: bool,
    tol: float,
    max_iter: int,
    device: str,
) -> Solution:
    """The same for checked floats X, which may be sparse, and labels y from 0."""
    tol = inputs.non_negative(tol, "tol")
    max_iter = inputs.whole_number(max_iter, "max_iter", 1)
    precision = float(np.finfo(X.dtype).eps)
    if X.size <= ALWAYS_FLOAT64:
        X = X.astype("float64", copy=False)
    X = X.tocsr() if sweeps.is_sparse(X) else devices.to_device(X, device)
    y, w = devices.to_device(y, device), sample_weight
    if w is not None:
        w = devices.to_device(inputs.sample_weights(w, len(y), "float64"), device)
        if not w.all():
            rows = devices.to_device(np.flatnonzero(to_host(w)), device)
            X, y, w = X[rows], y[rows], w[rows]
        w = (w / w.mean()).astype(X.dtype)
    if span := row_space(X, outputs, weight_decay, has_bias):
        X, precision = span.coordinates, EPS
    work = X.size * (10 if sweeps.is_sparse(X) else 1) * (device == "cpu")
    with sweeps.workers(work) as workers:
        design = outputs, weight_decay, has_bias
        problem = Problem(X, y, w, *design, workers)
        if not problem.has_room:
            problem = problem.in_float64()
        if not problem.has_room:
            raise ValueError("X holds values too large to square; scale it down")
        solution = minimize(problem, tol, max_iter, precision)
    if span:
        solution.theta = span.in_features(solution.theta)
    return solution
