"""Prove how little of the objective is left to lose, with the duality gap.

For any probabilities Q, a row's loss is at least Q's entropy plus (Q − y)·z, which is
linear in θ. So the least objective is at least that of a plane plus the penalty, and

    L − L* ≤ KL(Q ‖ P) + ‖r‖² / 2λ,

where r is the gradient with Q in place of the model's probabilities P. Where there is
no penalty, r must be 0. A guess at the curvature only proposes Q, and r is then
measured on the data. A bad guess can fail to give a proof, but cannot give a false one.
"""

from functools import partial
from typing import Any

import numpy as np

from gradbook.arrays import Array, array_module, to_host
from gradbook.backends.cpu import sweeps
from gradbook.losses import cross_entropy_for
from gradbook.solvers import curvature, separation
from gradbook.solvers.problem import Point, Problem

ROUNDING = 1e-13  # of a sum's terms: r is 0 for data that differs from X by so little
FARTHEST = 1000  # that a usual row's score is taken to be from the optimum's


def gap(problem: Problem, point: Point, step: Array, noise: Array | float) -> float:
    """A bound on L − L*, with the Q that a step predicts to first order."""
    loss = partial(_moved, strictly=not problem.weight_decay)
    moved = problem.sweep(step, loss, curvature.all_probabilities(problem, point))
    unexplained = leftover(problem, point.gradient + moved.gradient, noise)
    return float((abs(moved.L) ** 0.5 + unexplained**0.5) ** 2)


def leftover(problem: Problem, r: Array, noise: Array | float = 0) -> float:
    """The most that a gradient r could be worth, with only the penalty to curb it."""
    r = r - r.mean(axis=0) if problem.K > 1 else r
    r = problem.centred_gradient(np.where(abs(r) <= noise, 0, r))
    if not problem.weight_decay:
        return np.inf if r.any() else 0.0
    by_weights = np.vdot(r[:, :-1], r[:, :-1]) / (2 * problem.weight_decay)
    return float(by_weights + FARTHEST * abs(r[:, -1]).sum())


def rounding(problem: Problem, point: Point) -> Array:
    """How small each entry of the gradient must be, to count as 0."""

    def part(chunk: tuple[slice, Any], z: Array) -> Array:
        rows, X = chunk
        sizes = abs(cross_entropy_for(problem.K)(z, problem.y[rows])[1]).max(axis=1)
        sizes = (sizes if problem.w is None else sizes * problem.w[rows])[:, None]
        by_weight = to_host(sweeps.transpose_times(sizes, abs(X)))
        return np.append(by_weight, float(sizes.sum()))

    terms = sum(problem.map(part, problem.chunks, point.scores), np.zeros(1))
    return ROUNDING * (terms / problem.N + abs(problem.decayed(point.theta)))


def gap_by_penalty(problem: Problem, point: Point) -> float:
    """Move only the biases, which the penalty spares. That costs one pass."""
    step = np.zeros_like(point.theta)
    if problem.has_bias:
        P = curvature.all_probabilities(problem, point)
        wP = P if problem.w is None else P * problem.w[:, None]
        H = -to_host(wP.T @ P).astype("float64")
        own = to_host((wP * (1 - P)).sum(axis=0, dtype="float64"))
        np.fill_diagonal(H, 0)
        np.fill_diagonal(H, own if problem.K == 1 else -H.sum(axis=1))
        step[:, -1] = -np.linalg.lstsq(H / problem.N, point.gradient[:, -1], 1e-12)[0]
    return gap(problem, point, step, 0)


def gap_by_sample(problem: Problem, point: Point) -> float:
    """Let a sample of the rows take up the whole gradient, by Newton's step."""
    size = curvature.sample_size(problem)
    rows = np.sort(np.random.default_rng(0).choice(problem.N, size, replace=False))
    share, rows = size / problem.N, problem.xp.asarray(rows)
    X, w = problem.X[rows].astype("float64"), problem.w
    design = problem.K, problem.weight_decay / share, problem.has_bias
    sample = Problem(X, problem.y[rows], w if w is None else w[rows], *design)
    there = sample.at(point.theta)._replace(gradient=point.gradient / share)
    solve = curvature.newton(sample, there)
    if not problem.weight_decay:  # what these rows cannot see might separate the others
        unseen = separation.flat_part(sample, there, solve)
        if separation.moves_a_lead(problem, unseen, np.ones(problem.N)):
            return np.inf
    noise = rounding(sample, there) / 100  # these features may be far from 0
    return share * gap(sample, there, -solve(there.gradient), noise)


def _moved(z: Array, P: Array, strictly: bool) -> tuple[Array, Array]:
    """A bound on KL(Q ‖ P), and Q − P, for a change z of the scores.

    No probability may fall by much over half. With no penalty, that it would is a sign
    that there is no optimum, so then nothing is proved.
    """
    xp, K = array_module(z), z.shape[1]
    if K == 1:
        z, P = xp.vstack([0 * z.T, z.T]).T, xp.vstack([1 - P.T, P.T]).T
    wanted = z - (P * z).sum(axis=1, keepdims=True)
    extra = xp.maximum(-0.5 - wanted, 0)
    added = (P * extra).sum(axis=1, keepdims=True)
    growth = (wanted + extra - added) / (1 + added)
    chi_squared = (P * growth**2).sum(axis=1)
    if strictly:
        chi_squared = xp.where(added[:, 0] > 1e-100, np.inf, chi_squared)
    return chi_squared, (P * growth)[:, -K:]
