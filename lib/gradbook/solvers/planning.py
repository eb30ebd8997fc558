"""Choose a guess at the curvature from the data's shape, by what each would cost."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from gradbook.backends.cpu import sweeps
from gradbook.solvers import curvature
from gradbook.solvers.problem import Point, Problem

Guess: TypeAlias = Callable[[Problem, Point], curvature.Inverse]

MOST_ENTRIES = 10**8  # in all the blocks together, or in a dense copy of sparse data
FREE = 4e8  # a hundredth of a second's worth
BEARABLE = 1e11  # a few seconds' worth


class Costs(NamedTuple):
    """In multiplications at a large product's speed, and only roughly so."""

    a_pass: float
    newton: float
    block: float
    newton_is_free: bool
    newton_pays: bool  # beside conjugate gradients
    sample_pays: bool  # Newton's step on a sample of the rows, as a proof
    blocks_pay: bool  # made afresh for each step by conjugate gradients
    can_whiten: bool
    margin: float  # how far below its goal L-BFGS aims, to make a proof likely


def costs(problem: Problem) -> Costs:
    """What each piece of work would take, and which are worth doing."""
    N, d, K = problem.N, problem.d + 1, problem.K
    sparse, rows = sweeps.is_sparse(problem.X), curvature.sample_size(problem)
    entries = 10 * problem.X.nnz if sparse else N * d
    a_pass = entries * (30 + 7 * K) + 2000 * (N + 3 * d) * K + 3e7
    newton, sample = (n * K * d * (K * d + 800) + 4 * (K * d) ** 3 for n in (N, rows))
    block = rows * d * (d + 300) + 2 * d**3 + 1000 * N + 3e7
    whitening = 10 * (N + 4 * d) * d**2
    return Costs(
        a_pass,
        newton,
        block,
        newton_is_free=newton <= FREE,
        newton_pays=newton <= max(BEARABLE, 100 * a_pass),
        sample_pays=newton > FREE and sample <= 100 * a_pass,
        blocks_pay=K * block <= 100 * a_pass and K * d**2 <= MOST_ENTRIES,
        can_whiten=whitening <= max(10 * BEARABLE, 300 * a_pass)
        and not (sparse and N * d > MOST_ENTRIES),
        margin=N / rows if sample <= 10 * a_pass or not problem.weight_decay else 1e4,
    )


def plan(problem: Problem) -> Iterator[tuple[Guess, int]]:
    """Guesses in turn, each with the number of iterations that it should serve.

    A guess is made once the iterations have cost about as much as it does, so an easy
    problem never pays for a dear one, and a hard one loses little by waiting.
    """
    d, K = problem.d + 1, problem.K
    a_pass, newton, block, *_ = costs(problem)
    # A wild feature's curvature changes too fast for L-BFGS to learn.
    while newton <= 3 * a_pass or len(problem.wild):
        yield curvature.newton, 1
    affordable = K * d**2 <= MOST_ENTRIES
    patience = max(3, round(0.7 * K * block / a_pass))
    if affordable and block <= 4 * a_pass:
        yield curvature.blocks, patience
    else:
        spent, serves = 0, 5
        while spent < patience or not affordable:
            yield curvature.diagonal, serves
            spent, serves = spent + serves, serves * 2
    while True:
        patience += patience // 3
        yield curvature.blocks, patience
