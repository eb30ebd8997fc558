"""Exercises for the chapter on adaptive methods."""

from functools import partial

import numpy as np
from numpy.random import Generator

from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="adaptive-methods")


def rate(rng: Generator) -> float:
    return draw.number(rng, 0.1, 0.5)


def memory(rng: Generator) -> float:
    return draw.number(rng, 0.55, 0.9)


def with_a_burst(rng: Generator, steps: int, size: int) -> Array:
    """Gradients in rows, of which the first is much the largest."""
    G = draw.numbers(rng, steps, size, limit=1)
    G[0] = np.sign(G[0]) * rng.uniform(3, 6, size).round(2)
    return G


@task(
    title="Adam's step, from a saved run",
    statement=r"""
        A run of Adam was saved just after it had taken in its $t$-th gradient. The file
        holds the fading means $m_t$ and $s_t$, with no correction. Return the change
        $\theta_t - \theta_{t-1}$ that they caused. Here $\epsilon$ is too large to
        ignore.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size),
        abs(draw.numbers(rng, size)),
        int(rng.integers(2, 5)),
        rate(rng),
        memory(rng),
        draw.number(rng, 0.91, 0.99),
        draw.number(rng, 0.05, 0.2),
    ),
    hints=[
        "What do the shares of $t$ gradients add up to, in each of the two means?",
        r"Correct $s$ first, then take the root, and only then add $\epsilon$.",
    ],
    explanation=r"""
        The shares add up to $1 - \beta^t$, so dividing by that makes each mean a true
        average. This is why a saved run must hold its step count as well as $m$ and
        $s$: with the count lost, the corrections would be applied afresh to means that
        no longer need them.
    """,
)
def adam_saved_step(
    m: Array, s: Array, t: int, alpha: float, beta1: float, beta2: float, eps: float
) -> Array:
    """m and s have shape (d,), and t is 1 or more. Return shape (d,)."""
    m_hat, s_hat = m / (1 - beta1**t), s / (1 - beta2**t)
    return -alpha * m_hat / (np.sqrt(s_hat) + eps)


@adam_saved_step.mistake(
    "These means are still biased toward the zero that they started from. Divide each "
    "by the total of its shares."
)
def no_correction(
    m: Array, s: Array, t: int, alpha: float, beta1: float, beta2: float, eps: float
) -> Array:
    return -alpha * m / (np.sqrt(s) + eps)


adam_saved_step.add_mistake(
    "counts_one_gradient_too_many",
    "The power is one too high. It is the number of gradients in the mean, and here "
    "t already counts the latest.",
    {"beta1**t": "beta1 ** (t + 1)", "beta2**t": "beta2 ** (t + 1)"},
)
adam_saved_step.add_mistake(
    "eps_under_the_root",
    "eps goes outside the root, where it is compared with a gradient. Inside, an eps "
    "of 1e-8 would act like one of 1e-4.",
    {"(np.sqrt(s_hat) + eps)": "np.sqrt(s_hat + eps)"},
)


@task(
    title="A cosine that starts again",
    points=2,
    statement=r"""
        Some runs use *warm restarts*. The rate follows the chapter's cosine from `peak`
        toward 0, with $T$ equal to `length`. At the step where it would reach 0, it
        jumps back to `peak` instead, and begins a new cosine twice as long as the last.
        This goes on for ever. Return the rates of steps 0 to `steps - 1`.
    """,
    inputs=lambda rng, size: (rate(rng), size + 1, 4 * size + int(rng.integers(4, 9))),
    hints=[
        "Keep two numbers: the length of this cosine, and how far into it you are.",
        "A cosine of length $T$ supplies $T$ rates, at $t = 0$ to $T - 1$.",
    ],
    explanation=r"""
        The restarts come at steps $T$, $3T$, $7T$ and so on. Just before each, the rate
        is nearly 0 and the network has settled, so there is a usable result at each of
        those times. That helps when you do not know in advance how long you can afford
        to train, which a single cosine needs to be told.
    """,
)
def restarting_cosine(peak: float, length: int, steps: int) -> Array:
    """Return the rate of each step, with shape (steps,)."""
    rates, t = [], 0
    for _ in range(steps):
        if t == length:
            t, length = 0, 2 * length
        rates.append(peak * (1 + np.cos(np.pi * t / length)) / 2)
        t += 1
    return np.array(rates)


restarting_cosine.add_mistake(
    "never_lengthens",
    "The first cosine is right, but each later one should be twice as long as the "
    "last.",
    {"t, length = 0, 2 * length": "t = 0"},
)
restarting_cosine.add_mistake(
    "restarts_a_step_late",
    "This spends a step at the rate 0, which moves nothing, and so every restart comes "
    "late. That step should already be back at the peak.",
    {"t == length": "t > length"},
)


@restarting_cosine.mistake(
    "Left to itself, a cosine climbs back slowly. A restart is a jump, so the angle "
    "must go back to 0."
)
def climbs_back_smoothly(peak: float, length: int, steps: int) -> Array:
    return peak * (1 + np.cos(np.pi * np.arange(steps) / length)) / 2


@task(
    title="AdamW in name only",
    kind="debug",
    points=2,
    statement=r"""
        This should run AdamW from $m = s = 0$, with $\beta_1 = 0.9$, $\beta_2 = 0.999$
        and no $\epsilon$. Row $t$ of `G` is the gradient of the loss at step $t$, and
        $\lambda$ is `decay`. It runs, and its weights do shrink, but there are two
        faults. Mend both.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size),
        draw.numbers(rng, size + 1, size),
        rate(rng),
        draw.number(rng, 0.2, 0.9),
    ),
    hints=[
        r"In AdamW, does $\lambda$ have any effect on $m$ or $s$?",
        "Set `decay` to 0, and compare with the chapter's two steps by hand. What does "
        "the second step inherit from the first?",
    ],
    explanation=r"""
        The decay multiplies $\theta$ by $1 - \alpha\lambda$ and never enters the means.
        And the corrected means are for this step's use only. Stored back in $m$ and
        $s$, they are corrected again at every later step. That fault leaves the first
        step right, so it takes a test of two steps to find it.
    """,
)
def adamw_run(theta: Array, G: Array, alpha: float, decay: float) -> Array:
    """theta has shape (d,), and G has shape (T, d). Return the final theta."""
    m = s = np.zeros_like(theta)
    for t, g in enumerate(G, start=1):
        m, s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g**2
        m_hat, s_hat = m / (1 - 0.9**t), s / (1 - 0.999**t)
        theta = (1 - alpha * decay) * theta - alpha * m_hat / np.sqrt(s_hat)
    return theta


@adamw_run.starter
def adamw_as_given(theta: Array, G: Array, alpha: float, decay: float) -> Array:
    m = s = np.zeros_like(theta)
    for t, g in enumerate(G, start=1):
        g = g + decay * theta
        m, s = 0.9 * m + 0.1 * g, 0.999 * s + 0.001 * g**2
        m, s = m / (1 - 0.9**t), s / (1 - 0.999**t)
        theta = theta - alpha * m / np.sqrt(s)
    return theta


adamw_run.add_mistake(
    "decays_through_the_gradient",
    "One fault is left: this is Adam with a penalty. The decay goes through the means, "
    "so each weight's is divided by the size of its own gradients.",
    {"m, s =": "g = g + decay * theta\nm, s =", "(1 - alpha * decay) * theta": "theta"},
)
adamw_run.add_mistake(
    "stores_the_corrected_means",
    "One fault is left: the corrected means are carried into the next step, where they "
    "are corrected again.",
    {"m_hat, s_hat =": "m, s =", "m_hat / np.sqrt(s_hat)": "m / np.sqrt(s)"},
)
adamw_run.add_mistake(
    "decay_has_no_rate",
    "The decay is in the right place, but it has lost the rate. A weight is multiplied "
    "by 1 - alpha * decay.",
    {"alpha * decay": "decay"},
)


@task(
    title="A rate that never rises",
    points=2,
    statement=r"""
        Adam goes astray when it forgets a large gradient. *AMSGrad* does not let it:
        each parameter divides by the root of the largest $s$ that it has had so far,
        this step's included. The fading mean $s$ itself goes on as usual. Build the
        simplest version, which is RMSProp with that one change and no $\epsilon$. Start
        from $\theta = s = 0$, take a step for each row of `G`, and return $\theta$.
    """,
    inputs=lambda rng, size: (
        np.vstack([with_a_burst(rng, 3, size + 1), 2 * with_a_burst(rng, 2, size + 1)]),
        rate(rng),
        memory(rng),
    ),
    hints=[
        "You need two arrays of state: the fading mean, and its record.",
        "`np.maximum` compares entry by entry. `np.max` gives one number.",
    ],
    explanation=r"""
        The divisor can now only grow, so the small gradients that follow a large one
        are divided by as much as it was, and cannot outvote it. AdaGrad has that virtue
        too, but its divisor grows without limit. This one stops growing when the
        gradients do.
    """,
)
def amsgrad_run(G: Array, alpha: float, beta: float) -> Array:
    """G has shape (T, d), with the gradient of step t in row t. Return shape (d,)."""
    theta = s = record = np.zeros(G.shape[1])
    for g in G:
        s = beta * s + (1 - beta) * g**2
        record = np.maximum(record, s)
        theta = theta - alpha * g / np.sqrt(record)
    return theta


amsgrad_run.add_mistake(
    "keeps_no_record",
    "This is plain RMSProp. When s fades, the divisor should stay at its record.",
    {
        "s = record": "s",
        "record = np.maximum(record, s)": "",
        "np.sqrt(record)": "np.sqrt(s)",
    },
)
amsgrad_run.add_mistake(
    "record_feeds_the_mean",
    "The record has replaced s, which can then never fade, and the next large gradient "
    "builds on too high a base. Keep the two apart.",
    {"record = np.maximum": "s = record = np.maximum"},
)
amsgrad_run.add_mistake(
    "one_record_for_all",
    "All the parameters share one record here, and so one rate. Each needs its own.",
    {"np.maximum(record, s)": "np.maximum(record, s.max())"},
)


@task(
    title="Correct a memory that changes",
    kind="derive",
    points=3,
    statement=r"""
        Let $\beta$ follow a schedule: $m_{t+1} = \beta_t m_t + (1 - \beta_t)\, g_t$,
        from $m_0 = 0$, where $\beta_t$ is `betas[t]`. The gradients are independent,
        and all have the same mean, and variance 1. After all $T$ steps, what number $c$
        makes $m_T / c$ an unbiased estimate of that mean? And what is the variance of
        $m_T / c$?
    """,
    inputs=lambda rng, size: (
        np.sort(rng.choice(np.arange(55, 96, 5), size + 1, replace=False)) / 100,
    ),
    hints=[
        "Find the share of each $g_t$ in $m_T$. Which of the $\\beta$'s act on it?",
        "The shares of the gradients, and the share of $m_0$, add up to 1.",
        "Variances of independent terms add, and a factor comes out squared.",
    ],
    explanation=r"""
        The share of $g_t$ is $(1 - \beta_t)\, \beta_{t+1} \cdots \beta_{T-1}$. The
        starting zero keeps the product of all the $\beta$'s, so $c$ is 1 minus that
        product. The variance is the sum of the squared shares, over $c^2$. For a
        constant $\beta$ it falls from 1 to $(1 - \beta)/(1 + \beta)$. So the correction
        removes the bias of the early estimates but not their noise, which is one more
        reason to warm up.
    """,
)
def changing_memory_correction(betas: Array) -> tuple[float, float]:
    """betas has shape (T,). Return c, and the variance of the corrected mean."""
    c, variance = 1 - betas.prod(), 0.0
    for beta in betas:
        variance = beta**2 * variance + (1 - beta) ** 2
    return c, variance / c**2


changing_memory_correction.add_mistake(
    "power_of_the_last_beta",
    "A power of the latest beta is right only if beta never changed. The starting zero "
    "has been multiplied by each of them in turn.",
    {"betas.prod()": "betas[-1] ** len(betas)"},
)
changing_memory_correction.add_mistake(
    "variance_before_correcting",
    "c is right, but this is the variance of m before the correction. Dividing by c "
    "scales up the noise too.",
    {"variance / c**2": "variance"},
)
changing_memory_correction.add_mistake(
    "divides_the_variance_once",
    "c is right, but dividing a random number by c divides its variance by c squared.",
    {"c**2": "c"},
)


@changing_memory_correction.mistake(
    "c is right, but 1/T is the variance of a mean with equal shares. These are "
    "unequal, which leaves more noise."
)
def shares_taken_as_equal(betas: Array) -> tuple[float, float]:
    return 1 - betas.prod(), 1 / len(betas)


@task(
    title="Which way does it drift?",
    kind="derive",
    points=3,
    statement=r"""
        One parameter gets the gradients $g_0, \dots, g_{T-1}$ in turn, round after
        round for ever. Under RMSProp with no $\epsilon$, its $s$ settles into a pattern
        that repeats every round. Derive that pattern, and return the exact change in
        $\theta$ over one round, once it has settled.
    """,
    inputs=lambda rng, size: (
        with_a_burst(rng, size + 1, 1)[:, 0],
        rate(rng),
        memory(rng),
    ),
    hints=[
        "Call the value of $s$ at the start of a round $S$. What is it at the end?",
        r"It is $\beta^T S$, plus what a round that started from 0 would leave. Set "
        "that equal to $S$.",
        "Now go once round from $S$. Each gradient enters $s$ before it is divided.",
    ],
    explanation=r"""
        A round from 0 leaves some $s_T$, so $S = \beta^T S + s_T$ and
        $S = s_T / (1 - \beta^T)$. That is Adam's bias correction again: one round,
        corrected, stands for an endless past. As $\beta$ nears 1, the divisor is the
        same all the way round, and the drift is against the sum of the gradients, as it
        should be. For a small $\beta$ it need not be. Try the gradients 4, −1 and −1.
    """,
)
def rmsprop_drift(g: Array, alpha: float, beta: float) -> float:
    """g has shape (T,). Return the change in theta over one settled round."""
    T, change = len(g), 0.0
    s = (1 - beta) * beta ** np.arange(T)[::-1] @ g**2 / (1 - beta**T)
    for g_t in g:
        s = beta * s + (1 - beta) * g_t**2
        change -= alpha * g_t / np.sqrt(s)
    return change


rmsprop_drift.add_mistake(
    "only_the_first_round",
    "This is the very first round, from s = 0. A settled round starts with the s that "
    "it ends with.",
    {
        "T, change = len(g), 0.0": "s = change = 0.0",
        "s = (1 - beta) * beta ** np.arange(T)[::-1] @ g**2 / (1 - beta**T)": "",
    },
)


@rmsprop_drift.mistake(
    "This gives every gradient the same divisor, which is true only as beta nears 1. "
    "In fact s is highest just when the gradient is largest."
)
def one_divisor_all_round(g: Array, alpha: float, beta: float) -> float:
    return -alpha * g.sum() / np.sqrt(np.mean(g**2))


rmsprop_drift.add_mistake(
    "divides_before_updating",
    "The pattern is right, but each gradient is divided by the s from before it "
    "arrived. RMSProp updates s first.",
    {
        "s = beta * s + (1 - beta) * g_t**2": "change -= alpha * g_t / np.sqrt(s)",
        "change -= alpha * g_t / np.sqrt(s)": "s = beta * s + (1 - beta) * g_t**2",
    },
)
