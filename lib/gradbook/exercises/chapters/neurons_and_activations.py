"""Exercises for the chapter on neurons and activations."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import gradbook as gb
from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="neurons-and-activations")


def two_points(rng: Generator, size: int) -> tuple[Any, ...]:
    x0, x1 = draw.number(rng, -size, 0.4), draw.number(rng, 0.6, 1 + size)
    a0, a1 = rng.permutation([draw.number(rng, 0.05, 0.4), draw.number(rng, 0.6, 0.95)])
    return x0, float(a0), x1, float(a1)


def huge_and_tiny(rng: Generator, size: int) -> tuple[Any, ...]:
    huge, tiny = rng.uniform(1000, 3000, size).round(), 10.0 ** -rng.integers(20, 31)
    return (np.append(huge, tiny),)


def leaky_neuron_and_requests(rng: Generator, size: int) -> tuple[Any, ...]:
    """The neuron is on for some samples and off for others, and never at its kink."""
    while True:
        X, w = draw.numbers(rng, size + 1, size), draw.numbers(rng, size)
        b = draw.number(rng, -1, 1)
        z = X @ w + b
        if z.min() < 0 < z.max() and abs(z).min() > 0.05:
            return X, w, b, draw.number(rng, 0.1, 0.4), draw.numbers(rng, size + 1)


def scattered_hinges(rng: Generator, size: int) -> tuple[Any, ...]:
    """Neurons whose corners are well apart."""
    while True:
        w, b, v = draw.numbers(rng, 3, size)
        if np.all(np.diff(np.sort(b / w)) > 0.05):
            return w, b, v


@task(
    title="A switch made to order",
    statement=r"""
        Find the sigmoid neuron $a = \sigma(wx + b)$ whose activation is `a0` at the
        input `x0`, and `a1` at the input `x1`. The two inputs differ, and both
        activations are strictly between 0 and 1.
    """,
    inputs=two_points,
    hints=[
        "Which weighted sum $z$ must the neuron have at each of the two inputs?",
        "The log of the odds undoes the sigmoid. Then $wx + b$ is a straight line "
        "through two known points.",
    ],
    explanation="""
        Behind the sigmoid, a neuron is a straight line, so two points fix it. The
        closer together the inputs are, the larger the weight must be: a sharp switch
        is a large weight, and it is saturated almost everywhere else.
    """,
    permits=[gb.sigmoid],
)
def switch_through(x0: float, a0: float, x1: float, a1: float) -> tuple[float, float]:
    """All four arguments are numbers. Return the numbers w and b."""
    z0, z1 = np.log(a0 / (1 - a0)), np.log(a1 / (1 - a1))
    w = (z1 - z0) / (x1 - x0)
    return w, z0 - w * x0


switch_through.add_mistake(
    "line_through_the_activations",
    "This line passes through the activations themselves. It is the weighted sum that "
    "is straight, so undo the sigmoid first.",
    {"np.log(a0 / (1 - a0)), np.log(a1 / (1 - a1))": "a0, a1"},
)
switch_through.add_mistake(
    "place_for_bias",
    "The weight is right, but the second number is the place where the neuron "
    "switches. That place depends on both the bias and the weight.",
    {"z0 - w * x0": "x0 - z0 / w"},
)
switch_through.add_mistake(
    "log_for_log_odds",
    "The log of an activation does not undo the sigmoid. The log of its odds does.",
    {"a0 / (1 - a0)": "a0", "a1 / (1 - a1)": "a1"},
)


@task(
    title="Where the gate is open",
    kind="derive",
    points=2,
    statement=r"""
        Neuron $i$ computes $\tanh z$ from a single input, with $z = w_i x + b_i$. Call
        its gate open where the slope $\tanh'(z)$ is at least `least`, a number strictly
        between 0 and 1. For each neuron, return the smallest and the largest $x$ at
        which the gate is open. A weight may be negative, but is never 0.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size),
        draw.numbers(rng, size),
        draw.number(rng, 0.02, 0.45),
    ),
    hints=[
        "First find the range of $z$, which is the same for every neuron.",
        r"Solve $1 - \tanh^2 z = \text{least}$. `np.arctanh` undoes $\tanh$.",
        "The range of $x$ is centred where $z = 0$. What does the weight do to its "
        "width, and does the weight's sign matter?",
    ],
    explanation=r"""
        The gate is open while $\lvert \tanh z \rvert \le \sqrt{1 - \text{least}}$,
        which is a range $\lvert z \rvert \le r$. In $x$, that is centred on $-b/w$ and
        reaches $r / \lvert w \rvert$ to either side. Even for a slope of 0.02, $r$ is
        only 2.6. So a neuron with a weight of 1 learns from about five of the 256
        values that a raw pixel can take, at best.
    """,
)
def tanh_open_range(w: Array, b: Array, least: float) -> tuple[Array, Array]:
    """w and b have shape (n,). Return the lower ends and the upper ends, each (n,)."""
    reach = np.arctanh(np.sqrt(1 - least)) / np.abs(w)
    return -b / w - reach, -b / w + reach


tanh_open_range.add_mistake(
    "ends_swap_for_negative_weight",
    "The ends are swapped when the weight is negative. Dividing an inequality by a "
    "negative number turns it round.",
    {"np.abs(w)": "w"},
)
tanh_open_range.add_mistake(
    "no_square_root",
    "The slope holds the square of tanh. That square must be undone before tanh is.",
    {"np.sqrt(1 - least)": "1 - least"},
)
tanh_open_range.add_mistake(
    "centre_has_wrong_sign",
    "The width is right, but the range is on the wrong side of the origin. It is "
    "centred where the weighted sum is 0.",
    {"-b / w - reach, -b / w": "b / w - reach, b / w"},
)


@task(
    title="Softplus, backwards",
    points=2,
    statement=r"""
        A softplus neuron is to predict a variance, and we want to set its bias so that
        it starts at a sensible value. For each positive activation in `a`, return the
        $z$ with $\log(1 + e^z) = a$. It must be right for activations in the thousands,
        and for ones as small as $10^{-30}$. You may want `np.expm1(t)`, which is
        $e^t - 1$, computed without first rounding $e^t$.
    """,
    inputs=lambda rng, size: (abs(draw.numbers(rng, size, limit=4)),),
    extreme=huge_and_tiny,
    hints=[
        "Solve for $z$ on paper. Then ask what a float makes of each step, when $a$ is "
        "huge and when it is tiny.",
        "Take $e^a$ out of the logarithm, so that the only exponent left is negative.",
        "What remains inside is $1 - e^{-a}$, which rounds to 0 for a tiny $a$ unless "
        "it is computed in one go.",
    ],
    explanation=r"""
        On paper, $z = \log(e^a - 1) = a + \log(1 - e^{-a})$. The second form cannot
        overflow, and `expm1` keeps its small difference from rounding to 0. It also
        shows the two halves of the hinge: $z \approx a$ for a large activation, and
        $z \approx \log a$ for a small one.
    """,
)
def softplus_inverse(a: Array) -> Array:
    """a has shape (N,), and is positive. Return z, shape (N,)."""
    return a + np.log(-np.expm1(-a))


@softplus_inverse.mistake(
    "This is right on paper, and fails at both extremes. The exponential of a huge "
    "activation overflows, and that of a tiny one rounds to exactly 1."
)
def inverse_as_on_paper(a: Array) -> Array:
    return np.log(np.exp(a) - 1)


@softplus_inverse.mistake(
    "Tiny activations work, but the exponential of a huge one still overflows. Take "
    "the large factor out of the logarithm."
)
def huge_activation_overflows(a: Array) -> Array:
    return np.log(np.expm1(a))


softplus_inverse.add_mistake(
    "tiny_activation_rounds_away",
    "Huge activations work, but for a tiny one the exponential rounds to 1, and "
    "subtracting leaves the log of 0. Compute that difference in one go.",
    {"-np.expm1(-a)": "1 - np.exp(-a)"},
)


@task(
    title="A hinge with a dial",
    kind="derive",
    points=2,
    statement=r"""
        GELU keeps $z$ with the probability $\Phi(z)$. Put a sigmoid in its place, and
        you have **swish**, $a = z\, \sigma(\beta z)$. The number $\beta$ sets how sharp
        the corner is, and it can be learned. Derive $\partial a / \partial z$ and
        $\partial a / \partial \beta$, and return both for each entry of `z`. They must
        be right for $z$ in the thousands, of either sign.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size, limit=3),
        draw.number(rng, 1.2, 2.5),
    ),
    extreme=lambda rng, size: (
        draw.numbers(rng, size, limit=3000),
        draw.number(rng, 1.2, 2.5),
    ),
    hints=[
        r"$z$ appears twice, so it needs the product rule. $\beta$ appears once.",
        r"With $p = \sigma(\beta z)$, the slope of $p$ in its argument is $p(1 - p)$. "
        r"That argument changes at the rate $\beta$ with $z$, and $z$ with $\beta$.",
    ],
    explanation=r"""
        With $p = \sigma(\beta z)$, the slopes are $p + \beta z\, p(1 - p)$ and
        $z^2 p(1 - p)$. The first has the form of GELU's, and like it goes a little
        below 0 on the left. The second is never negative: turning up $\beta$ lifts the
        whole curve, from the line $z/2$ at $\beta = 0$ towards ReLU.
    """,
    permits=[gb.sigmoid],
)
def swish_slopes(z: Array, beta: float) -> tuple[Array, Array]:
    """z has shape (N,). Return ∂a/∂z and ∂a/∂β, each of shape (N,)."""
    p = gb.sigmoid(beta * z)
    return p + beta * z * p * (1 - p), z**2 * p * (1 - p)


swish_slopes.add_mistake(
    "no_product_rule",
    "The slope in z treats the sigmoid as a constant. It depends on z too, so the "
    "product rule gives a second term.",
    {"+ beta * z * p * (1 - p)": ""},
)
swish_slopes.add_mistake(
    "no_inner_beta",
    "The slope in z lacks a link of the chain: the sigmoid's argument moves β times "
    "as fast as z does.",
    {"p + beta * z": "p + z"},
)
swish_slopes.add_mistake(
    "no_inner_z",
    "The slope in β is short of a factor. One z stands in front of the sigmoid, and "
    "the chain rule brings another from inside it.",
    {"z**2": "z"},
)


@task(
    title="A leak that learns",
    kind="debug",
    points=2,
    statement=r"""
        Why fix the leak by hand? Let a leaky ReLU neuron, $a = \max\{\gamma z, z\}$
        with $z = w^\top x + b$ and $0 < \gamma < 1$, learn $\gamma$ as well. Row $n$ of
        `X` is a sample, and `requests[n]` is its $\partial J_n / \partial a$. This
        should return the gradient of the *mean* loss by $w$, $b$ and $\gamma$. It has
        two faults. Mend both. No weighted sum is exactly 0.
    """,
    inputs=leaky_neuron_and_requests,
    hints=[
        "Take a single sample for which the neuron is off. Write out $a$, and "
        "differentiate it by each parameter.",
        r"Which parameters act on $a$ through $z$, and so through the gate? And when "
        r"$a = \gamma z$, what is $\partial a / \partial \gamma$?",
    ],
    explanation=r"""
        The bias acts through $z$, like the weights, so its request must pass the gate.
        The leak acts *after* $z$: its gradient is the request times $z$ where the
        neuron is off, and 0 where it is on. No factor $\gamma$ appears in it, so even
        a tiny leak can learn at full speed.
    """,
)
def learned_leak_gradient(
    X: Array, w: Array, b: float, gamma: float, requests: Array
) -> tuple[Array, float, float]:
    """X has shape (N, d), w (d,) and requests (N,).

    Return the gradient by w, shape (d,), and then the numbers for b and for gamma.
    """
    z = X @ w + b
    delta = requests * np.where(z > 0, 1, gamma)
    return X.T @ delta / len(X), delta.mean(), np.mean(requests * np.minimum(z, 0))


@learned_leak_gradient.starter
def leak_gradient_as_given(
    X: Array, w: Array, b: float, gamma: float, requests: Array
) -> tuple[Array, float, float]:
    z = X @ w + b
    a = np.maximum(gamma * z, z)
    delta = requests * np.where(z > 0, 1, gamma)
    by_w = X.T @ delta / len(X)
    by_b = requests.mean()
    by_gamma = np.mean(requests * np.minimum(a, 0))
    return by_w, by_b, by_gamma


learned_leak_gradient.add_mistake(
    "bias_skips_the_gate",
    "One fault is left: the bias gets its request without passing the gate.",
    {"delta.mean()": "requests.mean()"},
)
learned_leak_gradient.add_mistake(
    "leak_counted_twice",
    "One fault is left: the leak's gradient has a factor γ too many. What does γ "
    "multiply when the neuron is off?",
    {"requests * np.minimum": "delta * np.minimum"},
)


@task(
    title="Read off the broken line",
    points=3,
    statement=r"""
        The chapter built a sum of ReLUs from a broken line. Go the other way, for
        neurons as training might leave them: in no order, and with weights of either
        sign. Return the $n$ corners of $\sum_i v_i \operatorname{relu}(w_i x + b_i)$
        from left to right, and the slopes of its $n + 1$ straight pieces, also from
        left to right. No $w_i$ or $v_i$ is 0, and no two corners coincide.
    """,
    inputs=scattered_hinges,
    hints=[
        "Sketch one neuron with a positive $w$, and one with a negative $w$. Where is "
        "the corner, and on which side of it is the neuron on?",
        "A neuron adds $v_i w_i$ to the slope wherever it is on. Which neurons are on "
        "at the far left?",
        "Walk to the right through the sorted corners. At each, one neuron either "
        "starts adding its share to the slope or stops.",
    ],
    explanation=r"""
        Neuron $i$ bends at $-b_i / w_i$. If $w_i$ is negative, it is on at the far
        left, and its share $v_i w_i$ of the slope is *removed* at the corner. If $w_i$
        is positive, the share is added. Either way the slope changes by
        $v_i \lvert w_i \rvert$, so the sign of $v_i$ alone says whether the line turns
        up or down.
    """,
)
def corners_and_slopes(w: Array, b: Array, v: Array) -> tuple[Array, Array]:
    """w, b and v have shape (n,). Return the corners (n,) and the slopes (n + 1,)."""
    corners = -b / w
    order = np.argsort(corners)
    far_left = np.sum(v * w * (w < 0))
    turns = (v * np.abs(w))[order]
    return corners[order], np.cumsum(np.append(far_left, turns))


corners_and_slopes.add_mistake(
    "every_hinge_faces_right",
    "This has every neuron off at the far left. One with a negative weight is on "
    "there, and switches off at its corner.",
    {"np.sum(v * w * (w < 0))": "0", "np.abs(w)": "w"},
)
corners_and_slopes.add_mistake(
    "starts_level",
    "The turns are right, but the line need not start level. Some neurons are already "
    "on at the far left.",
    {"np.sum(v * w * (w < 0))": "0"},
)
corners_and_slopes.add_mistake(
    "turns_left_unsorted",
    "The corners are sorted, but the changes of slope are still in the order of the "
    "neurons. Each must stay with its corner.",
    {"(v * np.abs(w))[order]": "v * np.abs(w)"},
)
