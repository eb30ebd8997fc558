"""Whether L falls for ever: along a direction that widens a lead, and narrows none."""

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.backends.cpu import sweeps
from gradbook.solvers.curvature import Inverse, hessian
from gradbook.solvers.problem import Point, Problem

TIE = 1e-7  # of the widest gain: a lead that narrows by less has not moved
FAINT = 1e-4  # so that what a step could barely feel counts as flat
SETTLED = 36  # behind such a lead, a rival's probability is lost in rounding


def absent_classes(problem: Problem) -> Array:
    """The classes with no weight, whose biases would fall for ever."""
    counts = np.bincount(_labels(problem), minlength=max(2, problem.K))
    return np.flatnonzero((counts == 0) & problem.has_bias)


def all_correct(problem: Problem, point: Point) -> bool:
    """Whether every sample's class leads all its rivals."""
    return bool((_leads(problem, point) > 0).all())


def by_one_feature(problem: Problem) -> bool:
    """Whether some feature's sign, where it has one, tells a class from the rest."""
    X = problem.X if sweeps.is_sparse(problem.X) else to_host(problem.X)
    y = _labels(problem)
    classes = (X[y == k] for k in range(max(2, problem.K)))
    signs = [((A > 0).sum(axis=0), (A < 0).sum(axis=0)) for A in classes]
    above, below = np.reshape(signs, (-1, 2, problem.d)).transpose(1, 0, 2)
    helped, hurt = above + below.sum(0) - below, below + above.sum(0) - above
    return bool(((helped == 0) != (hurt == 0)).any())


def by_step(problem: Problem, before: Point, after: Point, sizes: Array) -> bool:
    """Whether a step went in such a direction, as Newton's steps come to if one exists.

    A wild value makes much of any step, so each row's gain is divided by its size.
    """
    leads = _leads(problem, after)
    gains = leads - _leads(problem, before)
    in_play = leads + SETTLED * gains.clip(max=0) < SETTLED  # now, or steps later
    if gains[in_play].max(initial=0) < 0.1:
        return False
    gains = (gains / sizes[:, None])[in_play]
    return bool(gains.min() >= -TIE * gains.max())


def flat_part(problem: Problem, point: Point, solve: Inverse) -> Array:
    """What `solve` cannot recover of a random direction: the part with no curvature."""
    centre, square = problem.moments
    u = np.random.default_rng(0).standard_normal((problem.K, problem.d + 1))
    u[:, :-1] /= np.where(square > 0, square**0.5, 1 + abs(centre))
    u[:, -1] = problem.has_bias * u[:, -1] - u[:, :-1] @ centre
    return u - solve(hessian(problem, point)(FAINT * u)) / FAINT


def moves_a_lead(problem: Problem, direction: Array, sizes: Array) -> bool:
    """If a flat direction does, only rows that are past all doubt can feel it."""
    gains = _leads(problem, problem.at(direction)) / sizes[:, None]
    return bool(abs(gains).max() > 0.01)


def any_settled(problem: Problem, point: Point) -> bool:
    """Whether some row is so sure that rounding could hide its pull."""
    return bool(_leads(problem, point).max() > SETTLED / 2)


def _labels(problem: Problem) -> Array:
    return to_host(problem.y).astype(int)


def _leads(problem: Problem, point: Point) -> Array:
    """How far each sample's class is ahead of each rival, a row for each sample."""
    z = np.vstack([to_host(z) for z in point.scores])
    if problem.K == 1:
        return z * (2 * _labels(problem)[:, None] - 1)
    own = _labels(problem)[:, None] == np.arange(problem.K)
    return (z[own][:, None] - z)[~own].reshape(problem.N, -1)
