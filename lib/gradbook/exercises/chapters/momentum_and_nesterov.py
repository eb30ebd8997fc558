"""Exercises for the chapter on momentum and Nesterov's method."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from gradbook.arrays import Array
from gradbook.exercises import draw, exercise
from gradbook.exercises.values import Function

task = partial(exercise, chapter="momentum-and-nesterov")

Gradient: TypeAlias = Callable[[Array], Array]


def momentum(rng: Generator) -> float:
    return draw.number(rng, 0.55, 0.95)


def valley(rng: Generator, size: int) -> tuple[Any, ...]:
    """A gradient, a start, a rate and a momentum. No step lands on the very bottom."""
    h = rng.uniform(1, 4, size).round(2)
    gradient = Function("lambda theta: h * np.tanh(theta)", h=h)
    return gradient, draw.numbers(rng, size), draw.number(rng, 0.1, 0.3), momentum(rng)


@task(
    title="Bring a run home",
    statement=r"""
        A run of Nesterov's method in PyTorch's form, at the constant rate $\alpha$, has
        saved its parameters $\phi_t$ and its fading sum of bare gradients $U_t$. You
        want to carry on the very same run with our rule, which takes its gradient at
        $\theta_t + \mu V_t$. Return $\theta_t$ and $V_t$.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size),
        draw.numbers(rng, size),
        draw.number(rng, 0.05, 0.5),
        momentum(rng),
    ),
    hints=[
        "Find the velocity first. $U$ has no rate in it, and points uphill.",
        "What PyTorch stores is the look-ahead point. Undo the coast.",
    ],
    explanation=r"""
        At a constant rate $V_t = -\alpha U_t$, and so
        $\theta_t = \phi_t - \mu V_t = \phi_t + \alpha \mu U_t$. The two forms are one
        algorithm, but their saved arrays mean different things. Load $U$ as a velocity,
        and the run sets off uphill at $1/\alpha$ times its speed.
    """,
)
def from_stored_look_ahead(
    phi: Array, U: Array, alpha: float, mu: float
) -> tuple[Array, Array]:
    """phi and U have shape (d,). Return theta and V, each of shape (d,)."""
    V = -alpha * U
    return phi - mu * V, V


from_stored_look_ahead.add_mistake(
    "keeps_the_look_ahead",
    "The velocity is right, but the stored parameters are the look-ahead point. Our "
    "rule would now look ahead from there a second time.",
    {"phi - mu * V": "phi"},
)
from_stored_look_ahead.add_mistake(
    "coasts_forwards",
    "This coasts further on. The stored point is already one coast ahead of theta.",
    {"phi - mu * V": "phi + mu * V"},
)
from_stored_look_ahead.add_mistake(
    "velocity_points_uphill",
    "This velocity points uphill. U adds up gradients, and a step goes against them.",
    {"-alpha * U": "alpha * U"},
)


@task(
    title="How far has each gradient moved us?",
    kind="derive",
    points=2,
    statement=r"""
        Momentum starts at rest and takes $T$ steps under a schedule, by our rule
        $V_{t+1} = \mu V_t - \alpha_t g_t$. Whatever the gradients were, it ends at
        $\theta_T = \theta_0 - \sum_t c_t\, g_t$. Return $c_0, \dots, c_{T-1}$.
    """,
    inputs=lambda rng, size: (abs(draw.numbers(rng, size + 1, limit=1)), momentum(rng)),
    hints=[
        r"$\theta_T - \theta_0 = V_1 + \dots + V_T$. Follow one gradient through it.",
        "$g_t$ enters $V_{t+1}$, and fades in each later velocity. How many hold it?",
        "Its shares make a geometric series of $T - t$ terms.",
    ],
    explanation=r"""
        The series gives $c_t = \alpha_t\,(1 - \mu^{T-t})/(1 - \mu)$. An old gradient
        has had nearly its whole effective rate, and the newest has had only $\alpha_t$.
        The velocity favours recent gradients, but the *position* favours old ones,
        because they have been pushing for longer.
    """,
)
def momentum_gradient_shares(rates: Array, mu: float) -> Array:
    """rates has shape (T,), and rates[t] is the rate of step t. Return shape (T,)."""
    pushes = len(rates) - np.arange(len(rates))
    return rates * (1 - mu**pushes) / (1 - mu)


momentum_gradient_shares.add_mistake(
    "shares_of_the_velocity",
    "These are the shares in the last velocity, which is only the last step. The "
    "position adds up all the steps.",
    {"(1 - mu**pushes) / (1 - mu)": "mu ** (pushes - 1)"},
)


@momentum_gradient_shares.mistake(
    "A gradient gets its whole effective rate only after pushing for ever. The run "
    "stops at step T."
)
def pushes_for_ever(rates: Array, mu: float) -> Array:
    return rates / (1 - mu)


momentum_gradient_shares.add_mistake(
    "one_push_short",
    "Each gradient is one push short. Even the last one moves theta, in its own step.",
    {"pushes = len(rates)": "pushes = len(rates) - 1"},
)
momentum_gradient_shares.add_mistake(
    "counts_from_the_start",
    "This gives the most pushes to the newest gradient. It is the oldest that has been "
    "in every velocity.",
    {"len(rates) - np.arange": "1 + np.arange"},
)


@task(
    title="Only half looking ahead",
    kind="debug",
    points=2,
    statement=r"""
        This should run Nesterov's method from rest, by our rule, on a loss plus
        $\frac{\lambda}{2} \lVert \theta \rVert^2$, where $\lambda$ is `decay`. The
        function `gradient` gives the gradient of the loss alone. The first step is
        right, and the second is not. There are two faults. Mend both.
    """,
    inputs=lambda rng, size: (*valley(rng, size), draw.number(rng, 0.2, 0.9), size + 1),
    hints=[
        "The penalty is part of the objective. Where is its gradient taken?",
        "The new velocity already holds the coast. How often does this code coast?",
    ],
    explanation=r"""
        The look-ahead point is only a place to measure from. The whole gradient is
        taken there, penalty included, and then the step is taken from $\theta_t$. Both
        faults hide while $V = 0$, so a test of an optimizer needs at least two steps.
    """,
)
def nesterov_with_decay(
    gradient: Gradient, theta: Array, alpha: float, mu: float, decay: float, steps: int
) -> Array:
    """gradient is a function of a point of shape (d,). Return the final theta."""
    V = np.zeros_like(theta)
    for _ in range(steps):
        ahead = theta + mu * V
        V = mu * V - alpha * (gradient(ahead) + decay * ahead)
        theta = theta + V
    return theta


nesterov_with_decay.add_starter(
    {"decay * ahead": "decay * theta", "theta + V": "ahead + V"}
)
nesterov_with_decay.add_mistake(
    "penalty_does_not_look_ahead",
    "One fault is left: the loss and the penalty have their gradients taken at "
    "different points.",
    {"decay * ahead": "decay * theta"},
)
nesterov_with_decay.add_mistake(
    "coasts_twice",
    "One fault is left: each step coasts twice, once to look ahead and again inside "
    "the new velocity.",
    {"theta + V": "ahead + V"},
)
nesterov_with_decay.add_mistake(
    "never_looks_ahead",
    "This is now plain momentum. Nesterov's method takes its gradient where the coast "
    "ends.",
    {
        "ahead = theta + mu * V": "",
        "gradient(ahead) + decay * ahead": "gradient(theta) + decay * theta",
    },
)


@task(
    title="Stop the ball when it climbs",
    points=2,
    statement=r"""
        Here is a cure for overshoot, called a *restart*. Run plain momentum from rest.
        But at each step, once you have $g_t$, ask whether the velocity $V_t$ points
        uphill: whether the slope of $L$ along it is positive. If so, replace all of
        $V_t$ by zero. Either way, go on to take the step by the usual rule. Return
        $\theta$ and $V$ after `steps` steps.
    """,
    inputs=lambda rng, size: (*valley(rng, size), 2 * size + 1),
    hints=[
        "The slope along a direction is a single number, a dot product.",
        r"Test $g_t^\top V_t$ before the update. A step that restarts is then a step "
        "of gradient descent.",
    ],
    explanation=r"""
        When $g_t^\top V_t > 0$ the ball has passed the bottom, and its memory does
        harm. Dropping it cuts each swing short, so a $\mu$ that is too high costs far
        less. The test needs no extra gradient and no knowledge of $\kappa$.
    """,
)
def momentum_with_restarts(
    gradient: Gradient, theta: Array, alpha: float, mu: float, steps: int
) -> tuple[Array, Array]:
    """gradient is a function of a point of shape (d,). Return the final theta and V."""
    V = np.zeros_like(theta)
    for _ in range(steps):
        g = gradient(theta)
        if g @ V > 0:
            V = np.zeros_like(theta)
        V = mu * V - alpha * g
        theta = theta + V
    return theta, V


momentum_with_restarts.add_mistake(
    "restarts_downhill",
    "This restarts when the ball is going downhill. The gradient points uphill, so a "
    "climbing velocity agrees with it.",
    {"g @ V > 0": "g @ V < 0"},
)
momentum_with_restarts.add_mistake(
    "restarts_entry_by_entry",
    "This restarts each parameter on its own. The slope along the velocity is one "
    "number, and it decides for all of them.",
    {"if g @ V > 0: V = np.zeros_like(theta)": "V = np.where(g * V > 0, 0, V)"},
)
momentum_with_restarts.add_mistake(
    "tests_the_new_velocity",
    "This tests the new velocity, and throws away the push along with the coast. Test "
    "the old one, before the update.",
    {"V = mu * V - alpha * g": "", "if g @ V": "V = mu * V - alpha * g\nif g @ V"},
)


@task(
    title="Looking part of the way",
    kind="derive",
    points=3,
    statement=r"""
        Between our two methods lies a whole family. Keep the rule, but take the
        gradient at $\theta_t + \nu \mu V_t$, where $0 \le \nu \le 1$. On a quadratic
        with the positive curvatures `h`, return the limit on $\alpha$ below which this
        method is stable, and then its factor $\rho$ at the given `alpha`: the largest
        size of any characteristic root, in any direction. That may exceed 1.
    """,
    inputs=lambda rng, size: (
        rng.uniform(0.3, 6, size).round(2),
        draw.number(rng, 0.05, 0.7),
        momentum(rng),
        draw.number(rng, 0.15, 0.85),
    ),
    hints=[
        r"For one curvature, put in $V_t = w_t - w_{t-1}$, and read off $S$ and $P$.",
        r"You should find momentum again, with $\mu\,(1 - \nu \alpha h)$ for $\mu$.",
        "The limit comes from $1 + S + P > 0$. For the factor, remember that a root "
        "can be complex, or real and negative.",
    ],
    explanation=r"""
        Here $P = \mu\,(1 - \nu \alpha h)$ and $S = 1 - \alpha h + P$. Only
        $1 + S + P > 0$ can fail, which leaves
        $\alpha h_{\max} < 2\,(1 + \mu)/(1 + 2 \nu \mu)$. At $\nu = 0$ and $\nu = 1$
        these are the chapter's two limits. Looking further ahead damps the swings, but
        narrows the stable region. At $\nu = 1/2$ the limit is gradient descent's,
        whatever $\mu$ is.
    """,
)
def partial_look_ahead_stability(
    h: Array, alpha: float, mu: float, nu: float
) -> tuple[float, float]:
    """h has shape (d,), in no special order. Return the limit on alpha, and ρ."""
    P = mu * (1 - nu * alpha * h)
    S = 1 - alpha * h + P
    gap = np.sqrt(S**2 - 4 * P + 0j)
    rho = np.max(np.abs([S + gap, S - gap])) / 2
    return 2 * (1 + mu) / ((1 + 2 * nu * mu) * h.max()), rho


partial_look_ahead_stability.add_mistake(
    "only_the_upper_root",
    "The limit is right, but the factor looks at only one root. When S is negative, "
    "the other is the larger in size.",
    {"[S + gap, S - gap]": "S + gap"},
)
partial_look_ahead_stability.add_mistake(
    "only_the_sharpest_direction",
    "The limit is right, but the factor looks only at the sharpest direction. That one "
    "sets the rate, and a flatter one often sets the time.",
    {"P = mu": "h = h.max()\nP = mu"},
)
partial_look_ahead_stability.add_mistake(
    "no_complex_roots",
    "The limit is right, but the factor is NaN when the roots are complex: NumPy gives "
    "no square root for a negative float. Such roots still have a size.",
    {"+ 0j": ""},
)
partial_look_ahead_stability.add_mistake(
    "shortens_the_coast_too",
    "This is Nesterov's method with less momentum. Only the look-ahead is shortened: "
    "the coast is as long as ever.",
    {
        "mu * (1 - nu * alpha * h)": "nu * mu * (1 - alpha * h)",
        "(1 + mu)": "(1 + nu * mu)",
    },
)


@task(
    title="The noise floor, with memory",
    kind="derive",
    points=3,
    statement=r"""
        Run both methods on $L = h w^2 / 2$, with minibatch noise. Every gradient now
        has $\xi_t$ added to it, which has mean 0 and the given `variance`, and is
        independent of all that came before. Both runs are stable. Derive the exact
        level at which $\mathbb{E}[L(w_t)]$ settles, and return it for momentum and for
        Nesterov's method. (For the latter, $w_t$ is the weight of our rule, and not the
        look-ahead point.)
    """,
    inputs=lambda rng, size: (
        draw.number(rng, 0.5, size + 0.5),
        draw.number(rng, 0.05, 0.22),
        momentum(rng),
        draw.number(rng, 0.5, 3),
    ),
    hints=[
        r"Both methods become $w_{t+1} = S w_t - P w_{t-1} - \alpha \xi_t$.",
        r"""
        Two numbers settle: $m = \mathbb{E}[w_t^2]$ and $c = \mathbb{E}[w_t w_{t-1}]$.
        You need two equations.
        """,
        r"""
        Multiply the recurrence by $w_t$ and take expectations, to get $c = Sm - Pc$.
        Square it and take expectations, to get the other.
        """,
    ],
    explanation=r"""
        With $s$ for the variance, squaring gives
        $m = (S^2 + P^2)\, m - 2SPc + \alpha^2 s$. Put in $c = Sm/(1 + P)$, and
        $m = \alpha^2 s\,(1 + P) / \big((1 - P)(1 - S + P)(1 + S + P)\big)$. The three
        brackets below the line are the three tests of stability. At a small rate, both
        floors are near $\alpha s / \big(4\,(1 - \mu)\big)$, which is that of SGD at the
        effective rate. So memory does not average the noise away.
    """,
)
def momentum_noise_floors(
    h: float, alpha: float, mu: float, variance: float
) -> tuple[float, float]:
    """Return two numbers: the floor of momentum, and that of Nesterov's method."""
    gamma = 1 - alpha * h
    P = np.array([mu, gamma * mu])
    S = gamma + P
    m = alpha**2 * variance * (1 + P) / ((1 - P) * (1 - S + P) * (1 + S + P))
    return h / 2 * m[0], h / 2 * m[1]


momentum_noise_floors.add_mistake(
    "stops_at_the_mean_square",
    "These are the mean squares of the weight. The floor is the expected objective.",
    {"h / 2 * m[0], h / 2 * m[1]": "m[0], m[1]"},
)
momentum_noise_floors.add_mistake(
    "drops_the_cross_term",
    "This treats one weight and the next as independent. The noise is new at each "
    "step, but each weight is made from the one before, so their product does not "
    "average to zero.",
    {"* (1 + P) / ((1 - P) * (1 - S + P) * (1 + S + P))": "/ (1 - S**2 - P**2)"},
)


@momentum_noise_floors.mistake(
    "This is the floor of SGD at the effective rate, which is close only when that "
    "rate is small. The exact floor comes from the recurrence with two terms."
)
def floor_at_the_effective_rate(
    h: float, alpha: float, mu: float, variance: float
) -> tuple[float, float]:
    rate = alpha / (1 - mu)
    floor = rate * variance / (2 * (2 - rate * h))
    return floor, floor
