"""Exercises for the chapter on masks, skip links, loops, sparsity and autodiff."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="beyond-the-chain")


def gradient_and_limit(rng: Generator, size: int) -> tuple[Any, ...]:
    """At odd sizes the gradient is too long, and at even sizes it is not."""
    dW, db = draw.numbers(rng, size, 2), draw.numbers(rng, size)
    length = np.linalg.norm(np.append(dW, db))
    return dW, db, round(float(length) * (0.4 if size % 2 else 1.5), 2)


def rows_looked_up(rng: Generator, size: int) -> tuple[Any, ...]:
    """The first word comes twice, and the last row of the table is never used."""
    words = rng.integers(size, size=size + 1)
    words[-1] = words[0]
    return words, draw.numbers(rng, size + 1, 2), size + 1


def loop_and_sequence(rng: Generator, size: int) -> tuple[Any, ...]:
    s, T = size // 2 + 1, size + 1
    U, R = draw.numbers(rng, s, 2, limit=1), draw.numbers(rng, s, s, limit=1)
    return U, R, draw.numbers(rng, T, 2, limit=1), draw.numbers(rng, T, s, limit=1)


def columns_to_shrink(rng: Generator, size: int) -> tuple[Any, ...]:
    """One column is longer than τ and one is shorter. At size 3, one is all zero."""
    V, tau = draw.numbers(rng, 2, size + 1), draw.number(rng, 0.3, 0.6)
    V[0, 0] += np.sign(V[0, 0])
    V[:, -1] = 0 if size == 3 else draw.numbers(rng, 2, limit=0.2)
    return V, tau


def recorded_operations(rng: Generator, size: int) -> tuple[Any, ...]:
    """Each node uses the one before, and at size 3 the last multiplies it by itself."""
    kinds = ["*", "tanh", "+", *rng.choice(["+", "*"], size - 1).tolist()]
    tape: list[list[Any]] = []
    for node, kind in enumerate(kinds, start=2):
        other = [] if kind == "tanh" else [int(rng.integers(node - 1))]
        tape.append([kind, node - 1, *other])
    if size == 3:
        tape.append(["*", len(tape) + 1, len(tape) + 1])
    x = rng.choice([-1, 1], 2) * rng.uniform(0.5, 1.2, 2).round(2)
    return x, tape


@task(
    title="One limit for the whole gradient",
    statement=r"""
        A gradient has come in two pieces, `dW` for the weights and `db` for the biases.
        Clip it to the length `limit`, and return the two pieces again.
    """,
    inputs=gradient_and_limit,
    hints=[
        "The length is that of all the numbers together, as one long vector.",
        "Both pieces are multiplied by the same factor, which is never above 1.",
    ],
    explanation=r"""
        The factor is $\ell / \max\{\ell, \lVert g \rVert\}$, where $\lVert g \rVert^2$
        adds up the squares in both pieces. One factor for everything is what keeps the
        direction.
    """,
)
def clip_in_pieces(dW: Array, db: Array, limit: float) -> tuple[Array, Array]:
    """dW has shape (s, d) and db (s,). Return both, clipped, in that order."""
    length = np.sqrt((dW**2).sum() + (db**2).sum())
    factor = limit / max(limit, length)
    return factor * dW, factor * db


@clip_in_pieces.mistake(
    "Each piece is clipped by its own length. That changes the direction, and together "
    "they can still be too long."
)
def clips_each_piece(dW: Array, db: Array, limit: float) -> tuple[Array, Array]:
    lengths = float(np.linalg.norm(dW)), float(np.linalg.norm(db))
    return dW * limit / max(limit, lengths[0]), db * limit / max(limit, lengths[1])


@clip_in_pieces.mistake(
    "This cuts down each entry separately. The limit is on the length of the whole."
)
def clips_each_entry(dW: Array, db: Array, limit: float) -> tuple[Array, Array]:
    return np.clip(dW, -limit, limit), np.clip(db, -limit, limit)


clip_in_pieces.add_mistake(
    "stretches_short_gradients",
    "A short gradient gets stretched to the limit. It should be left alone, or the "
    "steps could never shrink near a minimum.",
    {"max(limit, length)": "length"},
)


@task(
    title="A rule for looking things up",
    statement=r"""
        A network that reads text keeps a table `E`, with a row of numbers for each word
        that it knows, and begins with `C = E[words]`. Our engine has no rule for that.
        Write one: given `G`, the gradient by `C`, return the gradient by `E`, which has
        `rows` rows. A word may come several times, or not at all.
    """,
    inputs=rows_looked_up,
    hints=[
        "Looking up a row makes a copy of it. What happens to copies on the way back?",
        "`total[words] += G` counts a repeated word only once. Use a loop.",
    ],
    explanation=r"""
        What is copied on the way forward is summed on the way back. Row $k$ of the
        result adds up the rows of `G` at which word $k$ was used, and is zero if there
        are none. `np.add.at` does the loop in one call.
    """,
)
def lookup_gradient(words: Array, G: Array, rows: int) -> Array:
    """words holds N row numbers, and G has shape (N, s). Return shape (rows, s)."""
    total = np.zeros((rows, G.shape[1]))
    np.add.at(total, words, G)
    return total


lookup_gradient.add_mistake(
    "last_use_wins",
    "A repeated word keeps only its last share. With an array of indices, NumPy's += "
    "writes each place once.",
    {"np.add.at(total, words, G)": "total[words] += G"},
)
lookup_gradient.add_mistake(
    "averages_the_uses",
    "This averages a word's shares. Each use is a route to the loss, and routes add.",
    {
        "return total": (
            "uses = np.bincount(words, minlength=rows)\n"
            "return total / np.maximum(uses, 1)[:, None]"
        )
    },
)


@task(
    title="The same patch everywhere",
    kind="derive",
    points=2,
    statement=r"""
        Put a mask and shared weights together. Each unit reads a window of $K$
        neighbouring inputs, and all use the same $K$ weights:
        $z_i = \sum_{k=0}^{K-1} w_k\, x_{i+k}$. This is a *convolutional layer*. Given
        the errors $\delta_i = \partial J / \partial z_i$, derive the gradients of $J$
        by $w$ and by $x$.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size // 2 + 2),
        draw.numbers(rng, size // 2 + 2 + size),
        draw.numbers(rng, size + 1),
    ),
    hints=[
        "In which sums does $w_k$ appear, and what does it multiply in each?",
        r"Unit $i$ sends $\delta_i w_k$ back to input $i + k$. Windows overlap.",
    ],
    explanation=r"""
        Every unit uses $w_k$, so $\partial J / \partial w_k = \sum_i \delta_i x_{i+k}$,
        like the sum over ticks in a loop. Input $j$ is read by each unit $i = j - k$
        that exists, so $\partial J / \partial x_j = \sum_k \delta_{j-k} w_k$. Those
        near the ends have fewer routes.
    """,
)
def sliding_window_gradients(w: Array, x: Array, delta: Array) -> tuple[Array, Array]:
    """w has shape (K,), x (d,) and delta (d - K + 1,). Return dJ/dw and dJ/dx."""
    dw, dx = np.zeros(len(w)), np.zeros(len(x))
    for i in range(len(delta)):
        dw += delta[i] * x[i : i + len(w)]
        dx[i : i + len(w)] += delta[i] * w
    return dw, dx


sliding_window_gradients.add_mistake(
    "mean_of_the_copies",
    "The weights' gradient is a mean over the units. Moving a weight moves all its "
    "copies, and their effects add.",
    {"return dw": "return dw / len(delta)"},
)
sliding_window_gradients.add_mistake(
    "window_reversed",
    "The errors go back through the weights in the wrong order. Input i + k reached "
    "unit i through w[k], and the blame returns by the same link.",
    {"delta[i] * w": "delta[i] * w[::-1]"},
)
sliding_window_gradients.add_mistake(
    "windows_overwrite",
    "Each input hears only from the last unit that read it. Where windows overlap, "
    "their shares add.",
    {"+= delta[i] * w": "= delta[i] * w"},
)


@task(
    title="An answer at every tick",
    kind="debug",
    points=2,
    statement=r"""
        This loop has $a^{(t+1)} = \tanh(U x^{(t)} + R\, a^{(t)})$ and $a^{(0)} = 0$. It
        is judged at *every* tick, and not just the last:
        $J = \frac{1}{2} \sum_t \lVert a^{(t+1)} - y^{(t)} \rVert^2$. The code should
        return $\nabla_R J$. Its forward pass is right, but it has two faults. Mend
        both.
    """,
    inputs=loop_and_sequence,
    hints=[
        "A state now has two users: its own term of the loss, and the next tick.",
        "Error at the head, times activation at the tail. What does $R$ multiply?",
    ],
    explanation=r"""
        The blame on $a^{(t+1)}$ is $a^{(t+1)} - y^{(t)}$ from its own term, plus
        $R^\top \delta^{(t+2)}$ from all the later ones. So one backward pass serves all
        $T$ losses. The tail of the copy of $R$ that made this state is the state
        before it.
    """,
)
def every_tick_gradient(U: Array, R: Array, X: Array, Y: Array) -> Array:
    """U has shape (s, d), R (s, s), X (T, d) and Y (T, s). Return shape (s, s)."""
    a = [np.zeros(len(R))]
    for x in X:
        a.append(np.tanh(U @ x + R @ a[-1]))
    dR, delta = np.zeros_like(R), np.zeros(len(R))
    for t in reversed(range(len(X))):
        delta = (a[t + 1] - Y[t] + R.T @ delta) * (1 - a[t + 1] ** 2)
        dR += np.outer(delta, a[t])
    return dR


every_tick_gradient.add_starter({"+ R.T @ delta": "", "a[t]": "a[t + 1]"})
every_tick_gradient.add_mistake(
    "nothing_goes_back_in_time",
    "One fault is left: each state is blamed for its own miss, but not for the later "
    "misses that it led to.",
    {"+ R.T @ delta": ""},
)
every_tick_gradient.add_mistake(
    "tail_one_tick_late",
    "One fault is left: the error is paired with the state that R produced. It belongs "
    "with the state that R multiplied.",
    {"np.outer(delta, a[t])": "np.outer(delta, a[t + 1])"},
)
every_tick_gradient.add_mistake(
    "loop_not_transposed",
    "The error goes back through R, and not its transpose. A unit is blamed through "
    "the weights that leave it, which are a column.",
    {"R.T": "R"},
)


@task(
    title="Switch off whole inputs",
    kind="derive",
    points=2,
    statement=r"""
        Scattered zeros save no work, but an input that nobody reads need not even be
        measured. The weights that leave one input are a column $w$ of $W$. So charge
        for each column's *length*. Derive the proximal step: for each column $v$ of
        `V`, find the $w$ that minimizes
        $\frac{1}{2} \lVert w - v \rVert^2 + \tau \lVert w \rVert$. A column may be zero
        already.
    """,
    inputs=columns_to_shrink,
    hints=[
        "Among all $w$ of one length, the penalty is the same. Which is nearest $v$?",
        r"That leaves a problem in one number, the length. You have solved it before.",
    ],
    explanation=r"""
        The best $w$ points along $v$. Its length $r \ge 0$ minimizes
        $\frac{1}{2} (r - \lVert v \rVert)^2 + \tau r$, so it is $\lVert v \rVert$, soft
        thresholded. Hence $w = v\,(1 - \tau / \max\{\tau, \lVert v \rVert\})$, which is
        $v$ minus $v$ clipped to the length $\tau$.
    """,
)
def shrink_columns(V: Array, tau: float) -> Array:
    """V has shape (s, d), and tau is positive. Return shape (s, d)."""
    return V * (1 - tau / np.maximum(tau, np.linalg.norm(V, axis=0)))


@shrink_columns.mistake(
    "This thresholds each entry, which is the step for the L1 penalty. Here the "
    "entries of a column shrink together."
)
def shrinks_each_entry(V: Array, tau: float) -> Array:
    return V - np.clip(V, -tau, tau)


shrink_columns.add_mistake(
    "shrinks_the_rows",
    "This shrinks rows, which hold the weights that enter a unit. Those that leave an "
    "input are a column.",
    {"axis=0": "axis=1, keepdims=True"},
)


@shrink_columns.mistake(
    "Short columns vanish, as they should, but long ones pay nothing. The penalty has "
    "a slope at every length."
)
def spares_long_columns(V: Array, tau: float) -> Array:
    return V * (np.linalg.norm(V, axis=0) > tau)


shrink_columns.add_mistake(
    "shrinks_past_zero",
    "A column shorter than tau is pushed through zero and out the other side. It "
    "should stop there.",
    {"np.maximum(tau,": "np.maximum(1e-12,"},
)


@task(
    title="An engine of your own",
    points=3,
    statement=r"""
        A calculation on single numbers has been written down on a *tape*. Its first
        nodes are the entries of `x`, numbered from 0. Each line of the tape then makes
        the next node from earlier ones: `["+", i, j]` adds nodes `i` and `j`,
        `["*", i, j]` multiplies them, and `["tanh", i]` takes a tanh. The two operands
        may be the same node. Return the gradient of the last node by `x`.
    """,
    inputs=recorded_operations,
    hints=[
        "Go forward first, and keep every value. Line `k` makes node `len(x) + k`.",
        "Keep a list `G` of zeros, with 1 for the last node. Read the tape backwards.",
        "Always add to an operand's `G`, since it may have had shares already.",
    ],
    explanation=r"""
        The tape is in order of birth, so reading it backwards finishes every node's $G$
        before that node's turn. A node that is multiplied by itself needs no special
        case: it gets two shares, which make the 2 in the derivative of a square.
    """,
)
def tape_gradient(x: Array, tape: list[list[Any]]) -> Array:
    """x has shape (d,), and tape is a list of lines. Return shape (d,)."""
    v = list(x)
    for kind, *operands in tape:
        a, b = v[operands[0]], v[operands[-1]]
        v.append({"+": a + b, "*": a * b, "tanh": np.tanh(a)}[kind])
    G = np.eye(len(v))[-1]
    for node, (kind, *operands) in reversed(list(enumerate(tape, len(x)))):
        a, b = v[operands[0]], v[operands[-1]]
        slopes = {"+": [1, 1], "*": [b, a], "tanh": [1 - v[node] ** 2]}[kind]
        for i, slope in zip(operands, slopes, strict=True):
            G[i] += G[node] * slope
    return G[: len(x)]


tape_gradient.add_mistake(
    "shares_overwrite",
    "Each share replaces the one before. A node with several users gets the sum of "
    "what they send.",
    {"G[i] +=": "G[i] ="},
)
tape_gradient.add_mistake(
    "product_uses_its_own_value",
    "In a product, each operand's share is scaled by its own value. The slope of a * b "
    "by a is the other one, b.",
    {"[b, a]": "[a, b]"},
)
tape_gradient.add_mistake(
    "tanh_slope_from_the_operand",
    "The slope of tanh is 1 minus the square of its result. This squares its operand.",
    {"v[node] ** 2": "a**2"},
)
