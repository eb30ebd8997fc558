"""Exercises for the chapter on convexity and curvature."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import gradbook as gb
from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="convexity-and-curvature")


def rows_with_ones(rng: Generator, size: int) -> Array:
    """`size` features and a 1 in each row. No direction is flat, or nearly so."""
    X = draw.numbers(rng, size + 3, size, limit=1)
    X[:size] += 2 * np.eye(size)
    return np.c_[X, np.ones(len(X))]


def fit_under_way(rng: Generator, size: int) -> tuple[Array, Array, float]:
    """Samples, parameters and a weight decay."""
    theta = draw.numbers(rng, size + 1, limit=1)
    return rows_with_ones(rng, size), theta, draw.number(rng, 0.1, 0.6)


def pairs_from_bowls(rng: Generator, size: int) -> tuple[Any, ...]:
    """A gradient, steps, the changes that they made in the gradient, and a scale."""
    S = draw.numbers(rng, size + 1, size + 2)
    U = (S * rng.uniform(0.5, 4, S.shape)).round(2)
    return draw.numbers(rng, size + 2), S, U, draw.number(rng, 0.2, 0.8)


def uneven_doubts(rng: Generator, size: int) -> tuple[Array, int]:
    """Capping the largest chance at 1 pushes the next one over."""
    small = rng.uniform(0.001, 0.004, size + 3).round(4)
    large = [draw.number(rng, 0.2, 0.25), draw.number(rng, 0.04, 0.05)]
    return rng.permutation(np.r_[small, large]), 3 + size // 5


@task(
    title="One step of Newton's method",
    statement=r"""
        Take one full Newton step for logistic regression, with no line search. The
        objective is the mean cross-entropy plus $\frac{\lambda}{2} \lVert w \rVert^2$,
        where $\lambda$ is `decay`. Each row of `A` ends in a 1, and `theta` ends in the
        bias. Return the new $\theta$.
    """,
    inputs=lambda rng, size: (
        *fit_under_way(rng, size),
        rng.integers(2, size=size + 3),
    ),
    hints=[
        "The penalty belongs in the gradient and the Hessian, at the weights only.",
        "`(A.T * c) @ A` adds up the outer products. Then use `np.linalg.solve`.",
    ],
    explanation=r"""
        The step solves $Hv = -g$, where both are derivatives of the *same* objective.
        A slip in $g$ moves the place where the method comes to rest. A slip in $H$ is
        harder to notice: the method may still get there, but its digits stop doubling.
    """,
    permits=[gb.sigmoid],
)
def logistic_newton_step(A: Array, theta: Array, decay: float, y: Array) -> Array:
    """A has shape (N, d + 1), theta (d + 1,) and y (N,). Return shape (d + 1,)."""
    p = gb.sigmoid(A @ theta)
    penalty = np.append(np.full(len(theta) - 1, decay), 0)
    g = A.T @ (p - y) / len(A) + penalty * theta
    H = (A.T * (p * (1 - p))) @ A / len(A) + np.diag(penalty)
    return theta - np.linalg.solve(H, g)


logistic_newton_step.add_mistake(
    "decays_the_bias_too",
    "This penalizes the bias too. The last entry of theta gets no weight decay.",
    {"np.append(np.full(len(theta) - 1, decay), 0)": "np.full(len(theta), decay)"},
)
logistic_newton_step.add_mistake(
    "penalty_has_no_curvature",
    "The penalty is in the gradient but not in the Hessian. It is a parabola in each "
    "weight, so it has curvature too.",
    {"+ np.diag(penalty)": ""},
)
logistic_newton_step.add_mistake(
    "divides_by_the_diagonal",
    "This divides each slope by its own curvature, which uses only the diagonal of the "
    "Hessian. Newton's step solves with the whole matrix.",
    {"np.linalg.solve(H, g)": "g / np.diag(H)"},
)


@task(
    title="Standardize without touching the data",
    kind="derive",
    points=2,
    statement=r"""
        A friend replaces each feature $x_j$ by $(x_j - m_j)/\sigma_j$, converts your
        linear model so that it gives the same scores, and takes a step of gradient
        descent at the rate 1. There is no weight decay. You have only the gradient
        $g_w$, $g_b$ for the raw features. Return the changes to your own $w$ and $b$
        that leave you with the same model as your friend.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size),
        draw.number(rng, 2.5, 4),
        rng.choice([-1, 1], size) * rng.uniform(1.1, 3, size).round(2),
        rng.uniform(1.3, 3, size).round(2),
    ),
    hints=[
        r"Write your $w$ and $b$ in terms of the new $\tilde{w}$ and $\tilde{b}$.",
        r"That is $\theta = U \tilde{\theta}$, and the step is $-U U^\top g$.",
        r"$w_j = \tilde{w}_j / \sigma_j$, and $b = \tilde{b} - w^\top m$.",
    ],
    explanation=r"""
        Your friend's gradient is $(g_w - m\, g_b)/\sigma$, entry by entry. A change in
        $\tilde{w}$ is divided by $\sigma$ once more on its way back to $w$, and the
        bias then makes up for the mean. Up to a factor for each class, this is the
        solver's diagonal guess.
    """,
)
def standardized_step(
    g_w: Array, g_b: float, m: Array, sigma: Array
) -> tuple[Array, float]:
    """g_w, m and sigma have shape (d,). Return the change in w, and that in b."""
    v_w = -(g_w - m * g_b) / sigma**2
    return v_w, -g_b - float(v_w @ m)


standardized_step.add_mistake(
    "scales_only_once",
    "The scale enters twice: once to convert the gradient, and once to convert the "
    "step back.",
    {"sigma**2": "sigma"},
)
standardized_step.add_mistake(
    "bias_not_converted_back",
    "The weights are right, but this is the change in your friend's bias. Yours must "
    "also make up for what the new weights do to the mean.",
    {"- float(v_w @ m)": ""},
)
standardized_step.add_mistake(
    "gradient_left_uncentred",
    "The gradient was not centred. Each of your friend's weights changes your bias as "
    "well as your weight, and so has two paths to the objective.",
    {"(g_w - m * g_b)": "g_w"},
)


@task(
    title="L-BFGS in two loops",
    kind="debug",
    points=2,
    statement=r"""
        Most programs unroll the recursion of L-BFGS into two loops. This one should
        return $Mg$, where $M$ starts as $\gamma I$ and gets a BFGS update for each pair
        of rows of `S` and `U`, oldest first. With one pair and $\gamma = 1$ it is
        right, but it has two faults. Mend both.
    """,
    inputs=pairs_from_bowls,
    hints=[
        "The recursion meets the newest pair first on its way down. And on its way up?",
        "At what moment does the recursion use the first guess?",
        "Whatever else it does, $M$ must turn the newest $u$ into the newest $s$.",
    ],
    explanation=r"""
        Each update wraps the one before: $Q^\top M Q$. So the pairs are met from newest
        to oldest, then comes the first guess, and then the pairs again from oldest to
        newest. Scaling at the end would also scale the part $\beta s$, which was
        measured and needs no guess. The secant condition is a quick test for both.
    """,
)
def two_loop_product(g: Array, S: Array, U: Array, gamma: float) -> Array:
    """g has shape (D,). S and U have shape (pairs, D). Return shape (D,)."""
    beta = np.zeros(len(S))
    for t in reversed(range(len(S))):
        beta[t] = S[t] @ g / (S[t] @ U[t])
        g = g - beta[t] * U[t]
    r = gamma * g
    for t in range(len(S)):
        r = r + (beta[t] - U[t] @ r / (S[t] @ U[t])) * S[t]
    return r


two_loop_product.add_starter(
    {
        "r = gamma * g": "r = g",
        "in range(len(S))": "in reversed(range(len(S)))",
        "return r": "return gamma * r",
    }
)
two_loop_product.add_mistake(
    "scales_at_the_end",
    "One fault is left: gamma scales the whole result. It is only the first guess, "
    "which acts on what remains after the first loop.",
    {"r = gamma * g": "r = g", "return r": "return gamma * r"},
)
two_loop_product.add_mistake(
    "both_loops_backwards",
    "One fault is left: both loops run the same way. A recursion comes back up in the "
    "opposite order to that in which it went down.",
    {"in range(len(S))": "in reversed(range(len(S)))"},
)
two_loop_product.add_mistake(
    "oldest_pair_outermost",
    "The wrong loop was turned round, so the oldest pair has the last word. The newest "
    "must be met first on the way down, and last on the way up.",
    {
        "in reversed(range(len(S)))": "in range(len(S))",
        "in range(len(S))": "in reversed(range(len(S)))",
    },
)


@task(
    title="The softmax Hessian, without the matrix",
    kind="derive",
    points=2,
    statement=r"""
        Softmax regression gives the samples in `A` the probabilities `P`. Row $k$ of
        `v` is a direction for $\theta_k$. With no weight decay, return $Hv$, with a row
        for each class. It can be done for the price of one gradient, with no block ever
        formed.
    """,
    inputs=lambda rng, size: (
        rows_with_ones(rng, size),
        draw.distribution(rng, size + 3, 3),
        draw.numbers(rng, 3, size + 1),
    ),
    hints=[
        r"Row $k$ is $\sum_i H_{ki} v_i$. Begin with $R_{ni} = a_n^\top v_i$.",
        r"Probability $P_{nk}$ changes at the rate $P_{nk} (R_{nk} - \bar{R}_n)$.",
    ],
    explanation=r"""
        One product takes $v$ to the rates of the scores. The Jacobian of softmax turns
        those into rates of the probabilities, and a second product takes them back to
        the parameters, just as it does the errors. So the Hessian is dear to write
        down, but cheap to multiply by.
    """,
)
def softmax_hessian_product(A: Array, P: Array, v: Array) -> Array:
    """A has shape (N, d + 1), P (N, K) and v (K, d + 1). Return the shape of v."""
    R = A @ v.T
    mean = (P * R).sum(axis=1, keepdims=True)
    return (P * (R - mean)).T @ A / len(A)


@softmax_hessian_product.mistake(
    "This uses only the blocks on the diagonal. Raising one class's score also lowers "
    "the probability of every other."
)
def diagonal_blocks_only(A: Array, P: Array, v: Array) -> Array:
    return (P * (1 - P) * (A @ v.T)).T @ A / len(A)


softmax_hessian_product.add_mistake(
    "classes_count_equally",
    "This subtracts the plain mean of the rates. Each class counts in proportion to "
    "its probability.",
    {"(P * R).sum": "R.mean"},
)


@softmax_hessian_product.mistake(
    "This holds the denominator of softmax still. If every score rises at one rate, no "
    "probability should change."
)
def denominator_held_still(A: Array, P: Array, v: Array) -> Array:
    return (P * (A @ v.T)).T @ A / len(A)


@task(
    title="Spend the whole budget",
    points=3,
    statement=r"""
        The library makes the chances $q_n$ proportional to $c_n$ and then caps them at
        1, so it often keeps fewer samples than it could afford. Do better. Return the
        chances $q_n = \min\{1, c_n / r\}$, for the number $r$ that makes them add up to
        exactly `wanted`. Every $c_n$ is positive, and `wanted` is less than $N$.
    """,
    inputs=uneven_doubts,
    hints=[
        "A sample whose chance is capped uses up exactly 1 of the budget.",
        "Share what is left among the others. Could that push another over 1?",
        "Repeat until no new chance needs a cap.",
    ],
    explanation=r"""
        Each round caps at least one more sample or is the last, so the loop ends. The
        most doubtful samples are then always read, and add no variance at all. The rest
        of the budget is shared as in the exercise on paper. Any positive chances give
        an unbiased estimate, so the library's shortcut costs only some precision.
    """,
)
def capped_chances(c: Array, wanted: int) -> Array:
    """c has shape (N,). Return shape (N,)."""
    capped = np.zeros(len(c), bool)
    while True:
        q = np.where(capped, 1, c * (wanted - capped.sum()) / c[~capped].sum())
        if q.max() <= 1:
            return q
        capped |= q > 1


@capped_chances.mistake(
    "These add up to less than the budget. What the cap takes from one sample should "
    "go to the others."
)
def loses_the_excess(c: Array, wanted: int) -> Array:
    return np.minimum(1, wanted * c / c.sum())


@capped_chances.mistake(
    "These add up to the budget, but a chance cannot exceed 1. Scaling after the cap "
    "undoes it."
)
def scales_after_the_cap(c: Array, wanted: int) -> Array:
    q = np.minimum(1, wanted * c / c.sum())
    return wanted * q / q.sum()


@capped_chances.mistake(
    "The excess is shared out only once, and that pushed another chance over 1. Keep "
    "going until none is."
)
def shares_out_once(c: Array, wanted: int) -> Array:
    capped = wanted * c / c.sum() > 1
    return np.where(capped, 1, c * (wanted - capped.sum()) / c[~capped].sum())


@task(
    title="How timid is the fixed bound?",
    kind="derive",
    points=3,
    statement=r"""
        Logistic regression with weight decay `decay` has its minimum at `theta`. We
        approach it by the steps $-\bar{H}^{-1} g$ of the fixed bound. In the long run,
        from almost any start, each step multiplies the distance left by a factor
        $\rho$. Return it. The rows of `A` end in a 1, and the bias is not penalized.
    """,
    inputs=fit_under_way,
    hints=[
        r"Near the minimum, $g \approx H (\theta - \theta^*)$. What matrix multiplies "
        "the distance at each step?",
        r"The eigenvalues of $\bar{H}^{-1} H$ lie between 0 and 1. Which is slowest?",
        "That product is not symmetric, so `np.linalg.eigvalsh` does not apply to it.",
    ],
    explanation=r"""
        Each step multiplies the distance by $I - \bar{H}^{-1} H$. The bound is never
        less curved than $H$, so no factor is negative, and $\rho$ is 1 less the
        smallest eigenvalue of $\bar{H}^{-1} H$. With no decay, that eigenvalue is a
        weighted mean of the $4 c_n$. The surer the fitted model, the slower the method,
        whatever the units of the features.
    """,
    permits=[gb.sigmoid],
)
def fixed_bound_factor(A: Array, theta: Array, decay: float) -> float:
    """A has shape (N, d + 1), and theta (d + 1,). Return one number."""
    p = gb.sigmoid(A @ theta)
    penalty = np.diag(np.append(np.full(len(theta) - 1, decay), 0))
    H = (A.T * (p * (1 - p))) @ A / len(A) + penalty
    bound = A.T @ A / (4 * len(A)) + penalty
    return float(1 - np.linalg.eigvals(np.linalg.solve(bound, H)).real.min())


fixed_bound_factor.add_mistake(
    "quickest_direction",
    "This is the factor of the quickest direction. In the long run we wait for the "
    "slowest, where the bound overstates the curvature most.",
    {".min()": ".max()"},
)
fixed_bound_factor.add_mistake(
    "bound_only_sets_the_rate",
    "This is the factor of plain gradient descent, at the rate that the bound shows to "
    "be safe. Our step uses the whole matrix, and not just its largest eigenvalue.",
    {
        "np.linalg.eigvals(np.linalg.solve(bound, H)).real.min()": (
            "np.linalg.eigvalsh(H)[0] / np.linalg.eigvalsh(bound)[-1]"
        )
    },
)


@fixed_bound_factor.mistake(
    "The weight decay is missing. It adds the same curvature to the Hessian and to the "
    "bound, and so brings them closer."
)
def leaves_out_the_decay(A: Array, theta: Array, decay: float) -> float:
    p = gb.sigmoid(A @ theta)
    ratio = np.linalg.solve(A.T @ A / 4, (A.T * (p * (1 - p))) @ A)
    return float(1 - np.linalg.eigvals(ratio).real.min())
