"""Newton's step without the Hessian, by conjugate gradients."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from gradbook.arrays import Array
from gradbook.solvers import curvature, duality, planning
from gradbook.solvers.problem import Point, Problem

MOST_PASSES = 500  # for one step
ROUGHLY = 1e-3  # of the gradient's squared length, as the rough guess measures it


def conjugate(problem: Problem, point: Point, goal: float) -> Array:
    """H⁻¹g: roughly if the step gains over `goal`, and else well enough for a proof."""
    g, noise = point.gradient, duality.rounding(problem, point) / 2
    best = np.zeros_like(g)
    for best, residual, left in islice(_solutions(problem, point), MOST_PASSES):
        if left <= ROUGHLY and np.vdot(g, best) > goal:
            break
        if duality.leftover(problem, residual, noise) < goal / 10:
            break
    return best


def _solutions(problem: Problem, point: Point) -> Iterator[tuple[Array, Array, float]]:
    """Ever closer v to H⁻¹g, with g − Hv and its relative size, at a pass for each.

    Each direction is searched exactly, and spoils no earlier one.
    """
    times_H = curvature.hessian(problem, point)
    blocks_pay = planning.costs(problem).blocks_pay
    rough = (curvature.blocks if blocks_pay else curvature.diagonal)(problem, point)
    residual = point.gradient
    v, direction = np.zeros_like(residual), rough(residual)
    first = size = float(np.vdot(residual, direction))
    while size > 1e-32 * first:
        bent = times_H(direction)
        bend = np.vdot(direction, bent)
        if bend <= 0:  # flat, but for rounding
            yield v if v.any() else direction, residual, 0
            return
        v, residual = v + size / bend * direction, residual - size / bend * bent
        fresh, before = rough(residual), size
        size = float(np.vdot(residual, fresh))
        yield v, residual, size / first
        direction = fresh + size / before * direction
