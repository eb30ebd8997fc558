"""Exercises for the chapter on logistic regression."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import gradbook as gb
from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="logistic-regression")


def samples_and_model(rng: Generator, size: int) -> tuple[Any, ...]:
    X, y = draw.numbers(rng, size + 1, size), rng.integers(2, size=size + 1)
    return X, y, draw.numbers(rng, size), draw.number(rng, -1, 1)


def scores_and_labels(rng: Generator, size: int, limit: float = 3) -> tuple[Any, ...]:
    return draw.numbers(rng, size, limit=limit), rng.integers(2, size=size)


@task(
    title="New evidence",
    statement="""
        A model gives probabilities `p`, each strictly between 0 and 1. New evidence
        then multiplies the *odds* of every one by `factor`. Return the new
        probabilities.
    """,
    inputs=lambda rng, size: (
        draw.distribution(rng, size, 2)[:, 0],
        draw.number(rng, 1.5, 6),
    ),
    hints=[
        "Go from probability to odds, multiply, and go back.",
        "The odds are $p / (1 - p)$. Odds of $r$ are a probability of $r / (1 + r)$.",
    ],
    explanation="""
        Multiplying the odds adds the log of the factor to the score. That is all that
        a feature ever does in logistic regression.
    """,
    permits=[gb.sigmoid],
)
def after_evidence(p: Array, factor: float) -> Array:
    """p has shape (N,). Return the updated probabilities, shape (N,)."""
    odds = factor * p / (1 - p)
    return odds / (1 + odds)


@after_evidence.mistake(
    "This multiplies the probability, which can then pass 1. Multiply the odds."
)
def scales_the_probability(p: Array, factor: float) -> Array:
    return factor * p


after_evidence.add_mistake(
    "stops_at_the_odds",
    "These are the new odds. Turn them back into probabilities.",
    {"odds / (1 + odds)": "odds"},
)


@after_evidence.mistake(
    "This adds the factor to the score. The score is the log of the odds, so it is "
    "the log of the factor that adds."
)
def adds_the_factor(p: Array, factor: float) -> Array:
    return gb.sigmoid(np.log(p / (1 - p)) + factor)


@task(
    title="The nearest point on the boundary",
    kind="derive",
    points=2,
    statement=r"""
        What is the least change to a sample that leaves the model undecided? For each
        row $x$ of `X`, return the nearest point on the boundary $w^\top x + b = 0$.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size, size + 1),
        draw.numbers(rng, size + 1),
        draw.number(rng, 0.2, 2),
    ),
    hints=[
        "The shortest way to the boundary is along $w$.",
        "Write the point as $x - c\\,w$, set its score to 0, and solve for $c$.",
    ],
    explanation=r"""
        The score of $x - c\,w$ is $z - c \lVert w \rVert^2$, which is zero at
        $c = z / \lVert w \rVert^2$. One length of $w$ turns the score into a distance,
        and the other makes $w$ a unit vector.
    """,
)
def nearest_undecided(X: Array, w: Array, b: float) -> Array:
    """X has shape (N, d) and w has shape (d,). Return shape (N, d)."""
    z = X @ w + b
    return X - np.outer(z, w) / (w @ w)


nearest_undecided.add_mistake(
    "direction_not_unit",
    "This divides by the length of w once. That gives the distance, but the direction "
    "must have length 1 too.",
    {"(w @ w)": "np.linalg.norm(w)"},
)
nearest_undecided.add_mistake(
    "walks_away",
    "This walks away from the boundary. A positive score falls by moving against w.",
    {"X - np.outer": "X + np.outer"},
)
nearest_undecided.add_mistake(
    "boundary_without_bias",
    "This lands on a parallel plane through the origin: the score includes the bias.",
    {"X @ w + b": "X @ w"},
)


@task(
    title="When one class matters more",
    points=2,
    statement="""
        With rare positives, it is common to multiply the loss of every sample with
        $y = 1$ by a number `weight`. Return the mean over all $N$ samples of this
        weighted cross-entropy, from the scores `z`. It must be right for scores in the
        thousands.
    """,
    inputs=lambda rng, size: (*scores_and_labels(rng, size), draw.number(rng, 2, 9)),
    extreme=lambda rng, size: (
        *scores_and_labels(rng, size, 3000),
        draw.number(rng, 2, 9),
    ),
    hints=[
        "Never form $p$. Write each loss in terms of the margin.",
        r"`np.logaddexp(0, u)` is $\log(1 + e^u)$, with no overflow.",
    ],
    explanation=r"""
        Each loss is $\log(1 + e^{-sz})$ with $s = 2y - 1$. For a very wrong score that
        is about $\lvert z \rvert$: large, but no trouble for a float.
    """,
    permits=[gb.sigmoid],
)
def weighted_binary_loss(z: Array, y: Array, weight: float) -> float:
    """z and y have shape (N,), and y holds 0s and 1s. Return a number."""
    J = np.logaddexp(0, -(2 * y - 1) * z)
    return np.mean(np.where(y == 1, weight, 1) * J)


weighted_binary_loss.add_mistake(
    "sums_the_batch",
    "This sums over the batch; the loss is a mean.",
    {"np.mean": "np.sum"},
)
weighted_binary_loss.add_mistake(
    "divides_by_total_weight",
    "This divides by the total weight. The mean asked for divides by N.",
    {
        "np.mean(np.where(y == 1, weight, 1) * J)": (
            "np.average(J, weights=np.where(y == 1, weight, 1))"
        )
    },
)


@weighted_binary_loss.mistake(
    "For a large score, p rounds to exactly 0 or 1, and its log overflows to infinity. "
    "Go from the score straight to the loss."
)
def takes_the_log_of_p(z: Array, y: Array, weight: float) -> float:
    p = gb.sigmoid(z)
    return np.mean(-weight * y * np.log(p) - (1 - y) * np.log(1 - p))


@task(
    title="A step that does not descend",
    kind="debug",
    points=2,
    statement=r"""
        This should take one step of gradient descent on the mean cross-entropy plus
        $\frac{\lambda}{2} \lVert w \rVert^2$. It has two faults. Mend both.
    """,
    inputs=lambda rng, size: (
        *samples_and_model(rng, size),
        draw.number(rng, 0.1, 0.9),
        draw.number(rng, 0.1, 0.9),
    ),
    hints=[
        "Should the step get longer if every sample appears twice?",
        "Both derivatives must be taken at the same point.",
    ],
    explanation="""
        The gradient is a mean, so it needs the $1/N$. And it is one vector, taken at
        one point: compute the error once, before any parameter moves.
    """,
    permits=[gb.sigmoid],
)
def decayed_step(
    X: Array, y: Array, w: Array, b: float, alpha: float, decay: float
) -> tuple[Array, float]:
    """X has shape (N, d), y (N,) and w (d,). Return the new w and the new b."""
    delta = gb.sigmoid(X @ w + b) - y
    w = w - alpha * (X.T @ delta / len(X) + decay * w)
    b = b - alpha * delta.mean()
    return w, b


@decayed_step.starter
def step_as_given(
    X: Array, y: Array, w: Array, b: float, alpha: float, decay: float
) -> tuple[Array, float]:
    w = w - alpha * (X.T @ (gb.sigmoid(X @ w + b) - y) + decay * w)
    b = b - alpha * (gb.sigmoid(X @ w + b) - y).mean()
    return w, b


decayed_step.add_mistake(
    "bias_sees_new_weights",
    "One fault is left: the bias's gradient is taken after w has already moved.",
    {"delta.mean()": "(gb.sigmoid(X @ w + b) - y).mean()"},
)
decayed_step.add_mistake(
    "weight_gradient_is_a_sum",
    "One fault is left: the weights' gradient is a sum over the samples, not a mean.",
    {"/ len(X)": ""},
)


@task(
    title="The error when labels lie",
    kind="derive",
    points=3,
    statement=r"""
        Suppose that each label was flipped by accident with probability
        $\varepsilon$. Then the probability of *seeing* a 1 is
        $q = \varepsilon + (1 - 2\varepsilon)\, \sigma(z)$, and the loss is
        $J = -y \log q - (1 - y) \log(1 - q)$. Derive $\delta = \partial J / \partial z$
        and return it for each sample.
    """,
    inputs=lambda rng, size: (
        *scores_and_labels(rng, size),
        draw.number(rng, 0.05, 0.4),
    ),
    extreme=lambda rng, size: (
        *scores_and_labels(rng, size, 3000),
        draw.number(rng, 0.05, 0.4),
    ),
    hints=[
        "The chain now has one more link: $z$, then $p$, then $q$, then $J$.",
        r"$\partial J / \partial q = (q - y) / (q (1 - q))$, and now nothing cancels.",
    ],
    explanation=r"""
        The three links are $(q - y)/(q(1 - q))$, $1 - 2\varepsilon$ and $p(1 - p)$.
        On a confident mistake the last is nearly 0 and the first stays bounded, so the
        error vanishes.
        The model concludes that the label is one of the flipped ones.
    """,
    permits=[gb.sigmoid],
)
def noisy_label_delta(z: Array, y: Array, epsilon: float) -> Array:
    """z and y have shape (N,). Return δ for each sample, shape (N,)."""
    p = gb.sigmoid(z)
    q = epsilon + (1 - 2 * epsilon) * p
    return (q - y) / (q * (1 - q)) * (1 - 2 * epsilon) * p * (1 - p)


noisy_label_delta.add_mistake(
    "assumes_cancellation",
    "Prediction minus truth came from a cancellation. Here the loss divides by "
    "q(1 − q) and the sigmoid's slope is p(1 − p), so they no longer cancel.",
    {"(q - y) / (q * (1 - q)) * (1 - 2 * epsilon) * p * (1 - p)": "q - y"},
)
noisy_label_delta.add_mistake(
    "skips_the_link_from_p_to_q",
    "A link of the chain is missing: the slope of q in p.",
    {"* (1 - 2 * epsilon) * p * (1 - p)": "* p * (1 - p)"},
)


@task(
    title="Curvature without the matrix",
    kind="derive",
    points=3,
    statement=r"""
        Move the weights to $w + t v$, and the gradient $\nabla_w L$ of the mean
        cross-entropy changes too. Return its derivative by $t$, at $t = 0$. This is
        called a Hessian-vector product. You need no $d \times d$ matrix for it.
    """,
    inputs=lambda rng, size: (*samples_and_model(rng, size), draw.numbers(rng, size)),
    hints=[
        r"Start from $X^\top (p - y) / N$. Which part depends on $t$?",
        "The scores change at the rate $Xv$. How fast do the probabilities change?",
    ],
    explanation=r"""
        Only $p$ moves, at the rate $p \odot (1 - p) \odot Xv$. The labels drop out: how
        sharply the objective bends depends on how unsure the model is, and not on
        whether it is right.
    """,
    permits=[gb.sigmoid],
)
def logistic_hessian_product(X: Array, y: Array, w: Array, b: float, v: Array) -> Array:
    """X has shape (N, d), y (N,), and w and v (d,). Return shape (d,)."""
    p = gb.sigmoid(X @ w + b)
    return X.T @ (p * (1 - p) * (X @ v)) / len(X)


@logistic_hessian_product.mistake(
    "This is how the gradient would change if p were the score itself. The sigmoid's "
    "slope stands between them."
)
def no_sigmoid_slope(X: Array, y: Array, w: Array, b: float, v: Array) -> Array:
    return X.T @ (X @ v) / len(X)


logistic_hessian_product.add_mistake(
    "curvature_of_the_sum",
    "The objective is a mean, so this needs its 1/N too.",
    {"/ len(X)": ""},
)
