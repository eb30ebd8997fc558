"""The solver's two loops, one quick and one careful, and its verdict."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from gradbook.arrays import Array
from gradbook.solvers import curvature, duality, planning, separation
from gradbook.solvers.conjugate import conjugate
from gradbook.solvers.lbfgs import line_search, rescaled, times_inverse
from gradbook.solvers.outliers import row_sizes
from gradbook.solvers.problem import Point, Problem
from gradbook.solvers.whitening import Whitened

MEMORY = 10
UNSEEN_GAIN = 1e-14  # of the objective: too little for a line search to see
STALE = 0.98  # of the objective when a guess was made
PATIENCE = 200  # iterations, after which the rough guesses are not working
EPS = float(np.finfo("float64").eps)
OUT_OF_TIME = (
    "The solver reached max_iter, in iterations or passes, before it converged. Raise "
    "it, or use a stronger penalty: on large values, such as raw pixels, it is weak."
)
STUCK = (
    "Rounding stopped the solver before it could show that it had converged. Centre X, "
    "remove its wildest values, or use a stronger penalty."
)
ABSENT = "Class {} (from 0) has no samples or no weight, so its bias has no optimum."
SEPARABLE = (
    "The classes, or some of them, are separable. With no penalty the weights would "
    "grow for ever, so there is no optimum."
)


@dataclass
class Solution:
    """Where the solver ended.

    Attributes:
        theta: A row for each output: its weights, and then its bias.
        objectives: The objective at the start, and after each iteration.
        method: The last guess at the curvature: "newton", "blocks" or "diagonal",
            or "conjugate" for Newton's step by conjugate gradients.
        trouble: Why `theta` is not the minimizer, or None if it is.
    """

    theta: Array
    objectives: list[float]
    method: str
    trouble: str | None


def minimize(
    problem: Problem, tol: float, max_iter: int, precision: float = EPS
) -> Solution:
    """Iterate from θ = 0 until under `tol` of the objective is proved to be left.

    X was once rounded to `precision`. With no penalty, that noise is not fitted.
    """
    tol, costs = max(tol, 1e-12), planning.costs(problem)
    found = _by_lbfgs(problem, tol, max_iter)
    if found.trouble == STUCK and found.objectives and not costs.newton_pays:
        found.trouble = _plainly_no_optimum(problem) or STUCK  # spare a long search
    if found.trouble == STUCK or (costs.newton_is_free and not found.trouble):
        found = _carefully(problem, found, tol, max_iter, precision)
    if found.trouble or len(separation.absent_classes(problem)):
        found.trouble = _plainly_no_optimum(problem) or found.trouble
    return found


def _plainly_no_optimum(problem: Problem) -> str | None:
    if len(absent := separation.absent_classes(problem)):
        return ABSENT.format(absent[0])
    by_a_feature = not problem.weight_decay and separation.by_one_feature(problem)
    return SEPARABLE if by_a_feature else None


def _by_lbfgs(problem: Problem, tol: float, max_iter: int) -> Solution:
    """Follow the plan of rough guesses, until they give a proof or run out of hope.

    STUCK here means only that the careful loop must go on.
    """
    theta, guesses = np.zeros((problem.K, problem.d + 1)), planning.plan(problem)
    method, serves = next(guesses)
    if method is curvature.newton:
        return Solution(theta, [], "newton", STUCK)
    point, costs = problem.at(theta), planning.costs(problem)
    objectives, guess, made_at = [point.L], method(problem, point), point.L
    pairs: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)

    def ending(trouble: str | None) -> Solution:
        return Solution(point.theta, objectives, method.__name__, trouble)

    while len(objectives) <= max_iter:
        # A guess lasts for as long as the objective hardly moves.
        if serves <= 0 and (method is curvature.diagonal or point.L / made_at < STALE):
            method, serves = next(guesses)
            guess, made_at = method(problem, point), point.L
            if method is not curvature.diagonal:
                pairs.clear()  # they describe the curvature further back
        scaled = rescaled(guess, *pairs[-1]) if pairs else guess
        step = -times_inverse(point.gradient, pairs, scaled)
        hope = float(np.vdot(point.gradient, -step)) / 2  # if L were a bowl
        found, serves = line_search(problem.at, point, step), serves - 1
        if not found:
            break
        s, u = found.theta - point.theta, found.gradient - point.gradient
        if np.vdot(s, u) > 0:
            pairs.append((s, u))
        point, goal = found, tol * found.L
        objectives.append(point.L)
        if _proved_by_penalty(problem, point, goal):
            return ending(None)
        if _wholly_separated(problem, point, tol):
            return ending(SEPARABLE)
        if hope * costs.margin <= goal or len(objectives) > PATIENCE:
            break
    else:
        return ending(OUT_OF_TIME)
    if costs.sample_pays and duality.gap_by_sample(problem, point) <= tol * point.L:
        return ending(None)
    return ending(STUCK)


def _carefully(
    problem: Problem, start: Solution, tol: float, max_iter: int, precision: float
) -> Solution:
    """Go on with Newton's steps in float64, and whitened features if they fit."""
    sizes = row_sizes(problem.X, problem.moments[0], problem.wild)
    blank = not (problem.has_bias or problem.moments[1].any())
    if blank or not planning.costs(problem).can_whiten:
        return _by_newton(problem.in_float64(), start, tol, max_iter, sizes)

    def solved(white: Whitened) -> Solution:
        there = Solution(white.from_source(start.theta), start.objectives, "", None)
        found = _by_newton(white, there, tol, max_iter, sizes)
        found.theta = white.to_source(found.theta)
        if white.d < problem.d + problem.has_bias and sizes.max() > 1e11:
            found.trouble = STUCK  # a feature may have been drowned, and not repeated
        return found

    found = solved(
        white := Whitened(problem, EPS if problem.weight_decay else precision)
    )
    if not white.blurred:
        return found
    # What looks like rounding stays out, unless it fits far better than chance.
    finer = solved(Whitened(problem, EPS))
    if finer.trouble == SEPARABLE:  # leaving a direction out can break the ties
        found.trouble = SEPARABLE
    gain = problem.N * (found.objectives[-1] - finer.objectives[-1])
    return finer if gain > 10 + problem.K * white.blurred else found


def _by_newton(
    problem: Problem, start: Solution, tol: float, max_iter: int, sizes: Array
) -> Solution:
    """Newton's steps, until one proves the optimum or shows that there is none."""
    point, costs = problem.at(start.theta), planning.costs(problem)
    objectives = start.objectives[:] or [point.L]
    method = "newton" if costs.newton_pays else "conjugate"
    aim = UNSEEN_GAIN if costs.newton_is_free else tol
    most_passes = np.inf if costs.newton_pays else max_iter - len(objectives)
    trouble: str | None = OUT_OF_TIME
    while trouble == OUT_OF_TIME and len(objectives) <= max_iter:
        before, goal = point, tol * point.L
        step = -_exact(problem, point, goal)(point.gradient)
        hope = float(np.vdot(point.gradient, -step))
        point = _advanced(problem, point, step, hope)
        objectives.append(min(point.L, objectives[-1]))
        stuck = not EPS**2 < point.L < before.L
        if hope <= aim * point.L or stuck:
            noise = duality.rounding(problem, before)
            if duality.gap(problem, before, step, noise) <= goal:
                trouble = None
                break
        if _wholly_separated(problem, point, tol) or (
            hope * sizes.max() <= goal  # a wild value can hide so much more to gain
            and not problem.weight_decay
            and separation.by_step(problem, before, point, sizes)
        ):
            trouble = SEPARABLE
        elif stuck:
            trouble = STUCK
        elif problem.passes > most_passes:
            break
    unsure = trouble in (None, STUCK) and not problem.weight_decay
    if unsure and separation.any_settled(problem, point):  # a step may have leapt there
        flat = separation.flat_part(problem, point, _exact(problem, point, np.inf))
        if separation.moves_a_lead(problem, flat, sizes):
            trouble = SEPARABLE
    return Solution(point.theta, objectives, method, trouble)


def _advanced(problem: Problem, point: Point, step: Array, hope: float) -> Point:
    if hope > UNSEEN_GAIN * point.L:
        # Far from the optimum the curvature fades along the way, so the step is short.
        extra = min(1, 2 * hope / point.L) if problem.weight_decay else 0
        return line_search(problem.at, point, (1 + extra) * step) or point
    last = problem.at(point.theta + step)
    return last if last.L - point.L <= 10 * UNSEEN_GAIN * point.L else point


def _exact(problem: Problem, point: Point, goal: float) -> curvature.Inverse:
    if planning.costs(problem).newton_pays:
        return curvature.newton(problem, point)
    return lambda g: conjugate(problem, point._replace(gradient=g), goal)


def _proved_by_penalty(problem: Problem, point: Point, goal: float) -> bool:
    """The weights' gradient says, for free, whether the proof is worth its pass."""
    g = problem.centred_gradient(point.gradient)[:, :-1]
    likely = np.vdot(g, g) < 2 * problem.weight_decay * goal * 0.8
    return bool(likely and duality.gap_by_penalty(problem, point) <= goal)


def _wholly_separated(problem: Problem, point: Point, tol: float) -> bool:
    may_be = not problem.weight_decay and tol > point.L
    return may_be and separation.all_correct(problem, point)
