"""Three guesses at the inverse Hessian, from the exact and dear to the rough and free.

Each is a function that multiplies a gradient by the guess. They work with centred
features, which the bias makes equivalent and which are far better conditioned.
"""

from collections.abc import Callable
from itertools import cycle
from typing import TypeAlias

import numpy as np

from gradbook.activations import sigmoid
from gradbook.arrays import Array, array_module, to_host
from gradbook.backends.cpu import sweeps
from gradbook.losses import softmax
from gradbook.solvers.problem import Point, Problem

Inverse: TypeAlias = Callable[[Array], Array]

ROWS_PER_FEATURE = 6  # in the sample that a block is estimated from
FEWEST_ROWS = 2000
UNSEEN = 0.01  # of a usual row: the curvature allowed to what the sample missed
SPIKES = 5  # rows that it may have missed, of those where a rare feature is not 0


def newton(problem: Problem, point: Point) -> Inverse:
    """Solve with the whole Hessian."""
    K, size = problem.K, problem.d + 1

    def part(chunk: tuple[slice, Array], z: Array) -> Array:
        rows = chunk[0]
        w = 1 if problem.w is None else problem.w[rows, None]
        return summed_hessians(problem.centred(rows), probabilities(z), w)

    H = sum(problem.map(part, problem.chunks, point.scores), np.zeros(1)) / problem.N
    for k in range(0, K * size, size):
        H[k : k + size, k : k + size] += problem.penalty
    H.flat[:: len(H) + 1] += _ridge(problem, H.diagonal().reshape(K, size)).ravel()
    s = H.diagonal() ** -0.5  # so that no feature's units sway the choice of pivots
    H = s[:, None] * H * s

    def solve(g: Array) -> Array:
        g = g - g.mean(axis=0) if K > 1 else g  # any mean is only rounding
        return (s * np.linalg.solve(H, s * g.ravel())).reshape(K, size)

    return uncentred(problem, solve)


def summed_hessians(A: Array, P: Array, w: Array | float = 1) -> Array:
    """Block (k, i) is Σ w p_k (1{k = i} − p_i) a aᵀ, over rows a of A and p of P."""
    K, size = P.shape[1], A.shape[1]
    H = np.zeros((K, size, K, size))
    if K > 1:  # the blocks off the diagonal
        PA = ((P * w**0.5)[:, :, None] * A[:, None, :]).reshape(len(A), K * size)
        H -= to_host(PA.T @ PA).reshape(H.shape)
    rest = P @ (1 - array_module(P).eye(K)) if K > 1 else 1 - P  # not lost near p = 1
    for k, c in enumerate((w * P * rest).T):
        H[k, :, k] = to_host((A.T * c) @ A)
    return H.reshape(K * size, K * size)


def hessian(problem: Problem, point: Point) -> Callable[[Array], Array]:
    """Multiply by the Hessian without forming it, at a pass over the data."""
    P = all_probabilities(problem, point)
    return lambda v: problem.sweep(v, _bowl, P).gradient


def _bowl(z: Array, P: Array) -> tuple[Array, Array]:
    """The loss's second-order term in a change z of the scores. Its gradient is Hv."""
    mean = P * z if P.shape[1] == 1 else (P * z).sum(axis=1, keepdims=True)
    delta = P * (z - mean)
    return (z * delta).sum(axis=1) / 2, delta


def blocks(problem: Problem, point: Point) -> Inverse:
    """A block Σ p(1 − p) a aᵀ for each class, from the rows where p(1 − p) matters."""
    from scipy.linalg.blas import dtrsv  # cho_solve is made for many columns

    curvatures = _curvatures(problem, point)
    if not point.theta.any():
        curvatures = curvatures[:1]  # at the start, every class has the same
    wanted, h = sample_size(problem), _diagonals(problem, curvatures)
    square, wild = problem.moments[1], problem.wild
    # About the square of a rare feature's values, and 0 for a bell-shaped one.
    spikes = np.append(problem.fourth / np.maximum(square, 1e-300) - 3 * square, 0)
    spikes[wild] = 0
    missed = UNSEEN * h + SPIKES * curvatures.mean(axis=1)[:, None] * spikes.clip(0)

    def factor(k: int) -> Array:
        H = sampled_block(problem, curvatures[k], wanted, seed=k)
        H[wild, wild] = np.maximum(H[wild, wild], h[k, wild])  # likely missed
        H += problem.penalty
        H.flat[:: len(H) + 1] += _ridge(problem, H.diagonal()) + missed[k] / wanted
        return np.linalg.cholesky(H).T

    factors = list(problem.map(factor, range(len(curvatures))))

    def solve(g: Array) -> Array:
        pairs = zip(cycle(factors), g)
        return np.array([dtrsv(U, dtrsv(U, r, trans=1)) for U, r in pairs])  # H = UᵀU

    return uncentred(problem, solve)


def sampled_block(problem: Problem, c: Array, wanted: int, seed: int) -> Array:
    """An unbiased estimate of the mean of c a aᵀ, from about `wanted` rows or fewer."""
    N, xp = problem.N, problem.xp
    q = np.minimum(1, wanted * c / c.sum() + (wanted == N))  # each row's chance
    rows = np.flatnonzero(np.random.default_rng(seed).random(N) < q)
    A = problem.centred(xp.asarray(rows))
    A *= xp.asarray(np.sqrt(c[rows] / q[rows] / N), A.dtype)[:, None]
    return to_host(A.T @ A).astype("float64")


def diagonal(problem: Problem, point: Point) -> Inverse:
    """Only each feature's scale, times each class's mean p(1 − p)."""
    h = _diagonals(problem, _curvatures(problem, point)) + problem.penalties
    h += _ridge(problem, h)
    return uncentred(problem, lambda g: g / h)


def sample_size(problem: Problem) -> int:
    """About how many rows a block is estimated from."""
    N, d, K = problem.N, problem.d, problem.K
    cheap = 5 * N // (K * d)  # so many cost less than a pass over the data
    return min(N, max(FEWEST_ROWS, ROWS_PER_FEATURE * d, min(cheap, N // 30)))


def uncentred(problem: Problem, solve: Inverse) -> Inverse:
    """Turn a guess for the centred features into one for the features as they are."""
    m = problem.moments[0]

    def inverse(gradient: Array) -> Array:
        g = gradient.copy()
        g[:, :-1] -= g[:, -1:] * m
        step = solve(g)
        step[:, -1] -= step[:, :-1] @ m
        # Adding one vector to every class changes no probability, so stay at sum 0.
        return step - step.mean(axis=0) if problem.K > 1 else step

    return inverse


def probabilities(z: Array) -> Array:
    """Of class 1 if there is one column of scores, and otherwise of each class."""
    return sigmoid(z) if z.shape[1] == 1 else softmax(z)


def all_probabilities(problem: Problem, point: Point) -> Array:
    """Those of every row, in one array."""
    return problem.xp.hstack([P.T for P in problem.map(probabilities, point.scores)]).T


def _curvatures(problem: Problem, point: Point) -> Array:
    """w p (1 − p), with a row for each class and a column for each sample."""
    p = to_host(all_probabilities(problem, point)).T
    c = p * (1 - p) + np.finfo(p.dtype).eps ** 2
    return c if problem.w is None else c * to_host(problem.w)


def _diagonals(problem: Problem, curvatures: Array) -> Array:
    """Each block's diagonal: exact for wild features, and roughly for the others."""
    (centre, square), wild = problem.moments, problem.wild
    h = curvatures.mean(axis=1)[:, None] * np.append(square, 1)
    if len(wild):
        A = problem.X[:, problem.xp.asarray(wild)]
        A = A.power(2) if sweeps.is_sparse(A) else (to_host(A) - centre[wild]) ** 2
        h[:, wild] = curvatures @ A / problem.N
    return h


def _ridge(problem: Problem, h: Array) -> Array:
    """What to add to the diagonal h, to outweigh rounding.

    Without that, a constant or a repeated feature would make the matrix singular.
    """
    eps, centre = np.finfo(problem.X.dtype).eps, np.append(problem.moments[0], 0)
    ridge = 100 * eps * h + eps**1.5 * centre**2 * h[..., -1:]
    return np.where(ridge > 0, ridge, 1.0)
