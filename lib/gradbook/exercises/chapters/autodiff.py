"""Exercises for the chapter on automatic differentiation."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator

from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="autodiff")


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


def unsorted(rng: Generator, size: int) -> tuple[Any, ...]:
    """No two entries are equal."""
    x = rng.permutation(size + 2) - draw.number(rng, 0.1, 2)
    return x.round(2), draw.numbers(rng, size + 2)


def moving_network(rng: Generator, size: int) -> tuple[Any, ...]:
    widths = [2, 3, 2, size][: 3 + size % 2]
    shapes = [(after, before) for before, after in pairwise(widths)]
    W, V = ([draw.numbers(rng, *shape, limit=1) for shape in shapes] for _ in range(2))
    return W, V, draw.numbers(rng, 2, limit=1)


def segmented_layers(rng: Generator, size: int) -> tuple[Any, ...]:
    D = 2 * size + 2
    cuts = 1 + rng.choice(D - 1, (size + 1) // 2, replace=False)
    return rng.integers(10, 100, D), np.sort([0, *cuts])


@task(
    title="Reverse mode, from nothing",
    points=3,
    statement=r"""
        A calculation on single numbers has been written down on a *tape*. Its first
        nodes are the entries of `x`, numbered from 0. Each line of the tape then makes
        the next node from earlier ones: `["+", i, j]` adds nodes `i` and `j`, `["*", i,
        j]` multiplies them, and `["tanh", i]` takes a tanh. The two operands may be the
        same node. Return the gradient of the last node with respect to `x`.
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


tape_gradient.add_edge(x=[0.5, -2], tape=[["+", 0, 0]])
tape_gradient.add_edge(x=[0.5, -2], tape=[["*", 0, 1]])
tape_gradient.add_edge(x=[0.5, -2], tape=[["tanh", 1]])
tape_gradient.add_edge(x=[0.5, 0, 3], tape=[["tanh", 2], ["*", 0, 1], ["+", 0, 4]])


tape_gradient.add_mistake(
    "shares_overwrite",
    "Each share replaces the one before. A node with several users gets the sum of "
    "what they send.",
    {"G[i] +=": "G[i] ="},
)
tape_gradient.add_mistake(
    "product_uses_its_own_value",
    "In a product, each operand's share is scaled by its own value. The derivative "
    "of a * b with respect to a is the other one, b.",
    {"[b, a]": "[a, b]"},
)
tape_gradient.add_mistake(
    "tanh_slope_from_the_operand",
    "The derivative of tanh is 1 minus the square of its result. This squares its "
    "operand.",
    {"v[node] ** 2": "a**2"},
)
tape_gradient.add_mistake(
    "walks_forwards",
    "This goes through the tape from the start. A node's gradient is complete only "
    "after all later lines.",
    {"reversed(list(enumerate(tape, len(x))))": "enumerate(tape, len(x))"},
)
tape_gradient.add_mistake(
    "slopes_not_chained",
    "Each derivative is passed on alone. Multiply it by the gradient of the node "
    "that it leads to.",
    {"G[node] * slope": "slope"},
)
tape_gradient.add_mistake(
    "same_operand_counted_once",
    "When both operands are the same node, it gets one share here. It should get both.",
    {"zip(operands, slopes, strict=True)": "dict(zip(operands, slopes)).items()"},
)
tape_gradient.add_mistake(
    "tanh_taken_twice",
    "The derivative applies tanh to the node's value, which is a tanh already.",
    {"1 - v[node] ** 2": "1 - np.tanh(v[node]) ** 2"},
)
tape_gradient.add_mistake(
    "tanh_slope_not_squared",
    "This takes the derivative of tanh to be 1 − tanh. It is 1 − tanh².",
    {"1 - v[node] ** 2": "1 - v[node]"},
)


@task(
    title="Back through a sort",
    statement="""
        An operation sorts a vector `x` into increasing order, and equal entries keep
        the order that they had. Write its rule for reverse mode: given `G`, the
        gradient with respect to the sorted vector, return the gradient with respect to
        `x`.
    """,
    inputs=unsorted,
    hints=[
        "Sorting only moves entries. Each one's gradient must go back where it came "
        "from.",
        'With `order = np.argsort(x, kind="stable")`, entry `k` of the result is '
        "`x[order[k]]`.",
    ],
    explanation="""
        A small change in `x` leaves the order as it is, unless there is a tie. So each
        entry has one user, with derivative 1. The forward pass reads from the places
        `order`, and the backward pass writes to them.
    """,
)
def sorting_rule(x: Array, G: Array) -> Array:
    """x and G have shape (d,). Return shape (d,)."""
    order = np.argsort(x, kind="stable")
    shares = np.zeros(len(x))
    shares[order] = G
    return shares


sorting_rule.add_edge(x=[2, -1, 2, 0, -1], G=[1, 2, 3, 4, 5])
sorting_rule.add_edge(x=[3, 1, 2], G=[0.5, -1, 2])
sorting_rule.add_edge(x=[4], G=[-1.5])
sorting_rule.add_mistake(
    "sorts_the_gradient_again",
    "This moves G in the way that x was moved. The way back must undo that move.",
    {"shares[order] = G": "shares = G[order]"},
)
sorting_rule.add_mistake(
    "gradient_left_in_place",
    "G is in the order of the sorted vector. Each entry must return to its place in x.",
    {"shares[order] = G": "shares[:] = G"},
)
sorting_rule.add_mistake(
    "largest_first",
    "This takes the sort to be decreasing. G[0] belongs to the smallest entry.",
    {"np.argsort(x,": "np.argsort(-x,"},
)
sorting_rule.add_mistake(
    "ties_change_places",
    "Equal entries get one another's gradients. They keep the order that they had.",
    {'np.argsort(x, kind="stable")': 'np.argsort(-x, kind="stable")[::-1]'},
)
sorting_rule.add_mistake(
    "scales_by_the_value",
    "Each share is multiplied by its entry of x. A move has derivative 1.",
    {"return shares": "return shares * x"},
)


@task(
    title="Dual numbers in a loop",
    statement=r"""
        This program approaches $\sqrt{a}$, for $a > 0$. It starts from $r = a$, and
        repeats $r \leftarrow (r + a / r) / 2$, `steps` times. Run it in forward mode.
        Return the last $r$, and its derivative with respect to $a$. That is the
        derivative of the *program*, which after a few steps is not quite that of the
        root.
    """,
    inputs=lambda rng, size: (draw.number(rng, 3, 30), size),
    hints=[
        r"Carry a tangent $\dot{r}$ beside $r$. The tangent of $a$ is 1, and $r$ "
        "starts as $a$.",
        r"The tangent of $a / r$ is $1 / r - a\, \dot{r} / r^2$. Use the old $r$ in "
        r"it.",
    ],
    explanation=r"""
        Each step sets $\dot{r} \leftarrow (\dot{r} + 1 / r - a\, \dot{r} / r^2) / 2$.
        As $r^2$ nears $a$, the two terms in $\dot{r}$ cancel, which leaves $1 / (2
        \sqrt{a})$. So the derivative settles along with the value.
    """,
)
def root_and_tangent(a: float, steps: int) -> tuple[float, float]:
    """steps may be 0. Return r and dr/da."""
    r, dot = a, 1.0
    for _ in range(steps):
        dot = (dot + 1 / r - a * dot / r**2) / 2
        r = (r + a / r) / 2
    return r, dot


root_and_tangent.add_edge(steps=0)
root_and_tangent.add_edge(a=0.04, steps=2)
root_and_tangent.add_edge(a=1, steps=2)
root_and_tangent.add_edge(a=9, steps=12)
root_and_tangent.add_mistake(
    "start_held_still",
    "The tangent starts at 0. But r starts as a, so it moves with a.",
    {"a, 1.0": "a, 0.0"},
)
root_and_tangent.add_mistake(
    "numerator_held_still",
    "This treats the a in a / r as a constant. It is the input, and has tangent 1.",
    {"+ 1 / r": ""},
)
root_and_tangent.add_mistake(
    "denominator_held_still",
    "This treats the r in a / r as a constant. It has a tangent too.",
    {"- a * dot / r**2": ""},
)
root_and_tangent.add_mistake(
    "quotient_sign",
    "A larger denominator makes a quotient smaller, so that term is subtracted.",
    {"- a * dot": "+ a * dot"},
)
root_and_tangent.add_mistake(
    "tangent_from_the_new_value",
    "The tangent is found from the new r. An operation's derivative is taken at its "
    "operands, so use the old one.",
    {
        "dot = (dot + 1 / r": "r = (r + a / r) / 2\ndot = (dot + 1 / r",
        "r = (r + a / r) / 2": "",
    },
)
root_and_tangent.add_mistake(
    "derivative_of_the_true_root",
    "This is the formula for the true root. Differentiate the steps that were run.",
    {"return r, dot": "return r, 1 / (2 * r)"},
)


@task(
    title="A target that moves",
    kind="derive",
    points={"full": 1, "detached": 1},
    statement=r"""
        A linear model is trained towards targets that it makes itself. With rows $x_n$
        of `X` and $x'_n$ of `X_next`, it predicts $w^\top x_n$, and its target is $t_n
        = r_n + \gamma\, w^\top x'_n$. The loss is
        $L = \frac{1}{2N} \sum_n (w^\top x_n - t_n)^2$.
        Return two things that autodiff could give for $w$: the `full`
        gradient of $L$, and the result when the targets are `detached`, which means
        treated as constants.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, 2),
        draw.numbers(rng, size + 2, 2),
        draw.numbers(rng, size + 2, 2),
        draw.numbers(rng, size + 2),
        draw.number(rng, 0.3, 0.9),
    ),
    hints=[
        "$w$ is used twice, so it gets two shares. Detaching removes one of them.",
        "Detaching changes no value. The misses are the same in both.",
    ],
    explanation=r"""
        With $e$ for the vector of misses, the predictions send back $X^\top e / N$, and
        the targets $-\gamma\, X'^\top e / N$. The detached result is the first alone.
        It is the update of temporal-difference learning, and is in general not the
        gradient of any loss.
    """,
)
def moving_target_gradients(
    w: Array, X: Array, X_next: Array, r: Array, gamma: float
) -> dict[str, Array]:
    """w has shape (d,), X and X_next (N, d), and r (N,).

    Return a dict of "full" and "detached", each of shape (d,).
    """
    miss = X @ w - r - gamma * X_next @ w
    G = miss / len(X)
    direct, through_target = X.T @ G, -gamma * X_next.T @ G
    return {"full": direct + through_target, "detached": direct}


moving_target_gradients.add_edge(gamma=0)
moving_target_gradients.add_edge(w=0)
moving_target_gradients.add_edge(
    w=[1, -2, 0.5], X=[[1, 0, 2]], X_next=[[3, 1, -1]], r=[0.5]
)
moving_target_gradients.add_mistake(
    "target_always_constant",
    "The full gradient lacks the share that comes back through the targets.",
    {"direct + through_target": "direct"},
)
moving_target_gradients.add_mistake(
    "prediction_detached",
    "This detaches the predictions and keeps the targets' share. It is the other way "
    "round.",
    {'"detached": direct': '"detached": through_target'},
)
moving_target_gradients.add_mistake(
    "target_share_sign",
    "The target is subtracted in the miss, so its share has a minus sign.",
    {"direct + through_target": "direct - through_target"},
)
moving_target_gradients.add_mistake(
    "target_share_undiscounted",
    "The targets' share lacks gamma, which multiplies w on that path.",
    {"-gamma * X_next.T": "-X_next.T"},
)
moving_target_gradients.add_mistake(
    "detaching_drops_the_value",
    "The detached result leaves the model's part out of the target. Detaching keeps "
    "the value, and cuts only the gradient.",
    {'"detached": direct': '"detached": X.T @ (X @ w - r) / len(X)'},
)
moving_target_gradients.add_mistake(
    "sums_the_batch",
    "This is for the sum of the losses. L is their mean.",
    {"miss / len(X)": "miss"},
)


@task(
    title="Broadcast both ways",
    kind="debug",
    points=2,
    statement=r"""
        The line `((A[:, None] - B[None]) ** 2).sum(axis=2)` makes a table of squared
        distances, $C_{nk} = \sum_j (A_{nj} - B_{kj})^2$. Given `G`, the gradient with
        respect to $C$, this code should return the gradients with respect to `A` and
        `B`. It has two faults. Mend both.
    """,
    inputs=lambda rng, size: (
        draw.numbers(rng, size + 1, 2),
        draw.numbers(rng, size + 2, 2),
        draw.numbers(rng, size + 1, size + 2),
    ),
    hints=[
        "What is copied on the way forward is summed on the way back.",
        "What is the derivative of a difference with respect to each operand?",
    ],
    explanation=r"""
        The gradient with respect to the differences is $2\, G_{nk} (A_{nj} - B_{kj})$.
        `A` was copied for every $k$, so it gets the sum over $k$. `B` was copied for
        every $n$ and subtracted, so it gets minus the sum over $n$.
    """,
)
def distance_table_rule(A: Array, B: Array, G: Array) -> tuple[Array, Array]:
    """A has shape (N, d), B (K, d) and G (N, K). Return G_A and G_B."""
    gaps = A[:, None] - B[None]
    G_gaps = 2 * gaps * G[:, :, None]
    G_A = G_gaps.sum(axis=1)
    G_B = -G_gaps.sum(axis=0)
    return G_A, G_B


distance_table_rule.add_edge(A=[[1, 2, 3]], B=[[1, 2, 3], [0, -1, 2]], G=[[2, -0.5]])
distance_table_rule.add_edge(A=[[1], [-2]], B=[[0.5]], G=[[3], [1]])
distance_table_rule.add_edge(G=1)
distance_table_rule.add_starter(
    {"sum(axis=1)": "mean(axis=1)", "-G_gaps.sum(axis=0)": "G_gaps.sum(axis=0)"}
)
distance_table_rule.add_mistake(
    "averages_the_copies",
    "One fault is left: A gets the mean of its copies' gradients. Shares add.",
    {"sum(axis=1)": "mean(axis=1)"},
)
distance_table_rule.add_mistake(
    "subtraction_forgotten",
    "One fault is left: B was subtracted, so its share has the opposite sign.",
    {"-G_gaps.sum(axis=0)": "G_gaps.sum(axis=0)"},
)
distance_table_rule.add_mistake(
    "averages_both",
    "Both operands get means here. Every copy is a path to the loss, and paths add.",
    {"sum(axis=1)": "mean(axis=1)", "sum(axis=0)": "mean(axis=0)"},
)
distance_table_rule.add_mistake(
    "square_has_one_share",
    "The 2 is missing. A square uses its operand twice.",
    {"2 * gaps": "gaps"},
)
distance_table_rule.add_mistake(
    "gaps_reversed",
    "Both signs are wrong. The differences are A minus B.",
    {"A[:, None] - B[None]": "B[None] - A[:, None]"},
)
distance_table_rule.add_mistake(
    "upstream_gradient_ignored",
    "This is the gradient of the plain sum of the table. Weight each distance by its "
    "entry of G.",
    {"* G[:, :, None]": ""},
)


@task(
    title="Forward mode through a network",
    kind="derive",
    points=2,
    statement=r"""
        A network has no biases, and tanh after every layer, the last included: $a^{(0)}
        = x$, and $a^{(l+1)} = \tanh(W^{(l)} a^{(l)})$. Move all its matrices at once,
        each to $W^{(l)} + \varepsilon V^{(l)}$, and hold $x$ still. Return the
        derivative of the last activations with respect to $\varepsilon$, at
        $\varepsilon = 0$. One pass forwards is enough, with no Jacobian.
    """,
    inputs=moving_network,
    hints=[
        r"Carry $\dot{a}$ beside $a$. It starts at zero.",
        r"Both factors of $W a$ move, so its tangent has two terms.",
    ],
    explanation=r"""
        Each layer has $\dot{z} = V a + W \dot{a}$, and the new tangent is $\dot{z}
        \odot (1 - \tanh^2 z)$. That is three matrix products a layer with the value's,
        as in backpropagation, but nothing needs to be stored.
    """,
)
def network_tangent(W: list[Array], V: list[Array], x: Array) -> Array:
    """W and V are lists of matrices, alike in shape. Return the output's shape."""
    a, dot = x, np.zeros(len(x))
    for matrix, direction in zip(W, V, strict=True):
        moved = direction @ a + matrix @ dot
        a = np.tanh(matrix @ a)
        dot = moved * (1 - a**2)
    return dot


network_tangent.add_edge(V=0)
network_tangent.add_edge(x=0)
network_tangent.add_edge(W=[np.array([[0.5, -1]])], V=[np.array([[2.0, 1]])])
network_tangent.add_mistake(
    "last_layer_only",
    "Only the last matrix moves here. The earlier ones move its input, so add W times "
    "that input's tangent.",
    {"+ matrix @ dot": ""},
)
network_tangent.add_mistake(
    "input_moves",
    "The input's tangent starts at 1. The input is held still, so it is 0.",
    {"np.zeros": "np.ones"},
)
network_tangent.add_mistake(
    "tangent_skips_tanh",
    "The tangent is never multiplied by the derivative of tanh.",
    {"* (1 - a**2)": ""},
)
network_tangent.add_mistake(
    "tanh_of_the_tangent",
    "This applies tanh to the tangent. Multiply it by the derivative of tanh at the "
    "value.",
    {"moved * (1 - a**2)": "np.tanh(moved)"},
)
network_tangent.add_mistake(
    "keeps_epsilon_squared",
    "This includes the product of the two tangents. That goes with ε², which is 0.",
    {"direction @ a": "direction @ (a + dot)"},
)
network_tangent.add_mistake(
    "tanh_taken_twice",
    "The derivative applies tanh to what is already an activation. It is 1 − a².",
    {"a**2": "np.tanh(a) ** 2"},
)


@task(
    title="Checkpoints among uneven layers",
    points=2,
    statement="""
        Layer `l` of a network has an input of `sizes[l]` numbers, and its part of the
        graph takes another `4 * sizes[l]`. We cut the layers into segments, which begin
        at the layers in `starts`. The forward pass keeps only the input of each
        segment, its *checkpoint*. The backward pass takes the segments from last to
        first. It builds the graph of all the layers of one segment, and then frees both
        that graph and that segment's checkpoint. Return the most numbers that are ever
        held at once.
    """,
    inputs=segmented_layers,
    hints=[
        "While a segment has its graph, which checkpoints are still held?",
        "Add the checkpoints up to and including its own to its graph. Take the "
        "largest total.",
    ],
    explanation="""
        Later checkpoints have been freed by the time that an early segment has its
        turn. So early segments can afford to be longer. With equal layers and equal
        segments the peak comes at the last one, and is the chapter's $D / k + 4k$.
    """,
)
def checkpointed_peak(sizes: Array, starts: Array) -> int:
    """sizes has shape (D,). starts is increasing, and begins with 0."""
    ends = [*starts[1:], len(sizes)]
    held, peak = 0, 0
    for start, end in zip(starts, ends, strict=True):
        held += sizes[start]
        peak = max(peak, held + 4 * sizes[start:end].sum())
    return int(peak)


checkpointed_peak.add_edge(sizes=[3, 5, 2], starts=[0])
checkpointed_peak.add_edge(sizes=[9, 8, 1, 2], starts=[0, 2, 3])
checkpointed_peak.add_edge(sizes=[2, 2, 2, 2, 2, 2], starts=[0, 2, 4])
checkpointed_peak.add_edge(sizes=[1, 7, 6, 2], starts=[0, 1, 3])
checkpointed_peak.add_edge(sizes=[1], starts=[0])
checkpointed_peak.add_mistake(
    "checkpoints_never_freed",
    "This holds every checkpoint to the end. Each is freed when its segment is done.",
    {"held += sizes[start]": "held = sizes[starts].sum()"},
)
checkpointed_peak.add_mistake(
    "earlier_checkpoints_forgotten",
    "This counts only the segment's own checkpoint. The earlier ones are still "
    "waiting.",
    {"held +=": "held ="},
)
checkpointed_peak.add_mistake(
    "own_checkpoint_forgotten",
    "A segment's own checkpoint is still held while its graph is built.",
    {"held + 4": "held - sizes[start] + 4"},
)
checkpointed_peak.add_mistake(
    "last_segment_only",
    "This looks only at the last segment. An earlier one may have a larger graph.",
    {"max(peak,": "max(0,"},
)
checkpointed_peak.add_mistake(
    "segment_one_too_long",
    "Each segment takes in the first layer of the next. It stops just before that.",
    {"start:end": "start : end + 1"},
)
checkpointed_peak.add_mistake(
    "graph_counted_once",
    "A layer's part of the graph is four times its size.",
    {"4 *": ""},
)


@task(
    title="Back through a running product",
    kind="derive",
    points=3,
    statement=r"""
        `np.cumprod` gives $y_k = x_0\, x_1 \cdots x_k$. Write its rule for reverse
        mode: given `G`, the gradient with respect to $y$, return the gradient with
        respect to $x$. Any entries of $x$ may be zero, so do not divide by them. One
        loop is enough.
    """,
    inputs=lambda rng, size: (draw.numbers(rng, size + 1), draw.numbers(rng, size + 1)),
    hints=[
        r"Write the forward pass as a program: $y_k = y_{k-1}\, x_k$, from $y_{-1} = "
        r"1$.",
        "Each $y_k$ has two users: whatever sent `G[k]`, and the next product.",
        r"Go backwards with the whole gradient of $y_k$, which is `G[k]` plus "
        r"$x_{k+1}$ times that of $y_{k+1}$.",
    ],
    explanation=r"""
        The tempting formula, $\sum_{k \ge j} G_k\, y_k / x_j$, is $0 / 0$ at a zero,
        though the derivative is an ordinary number there. Reverse mode on the loop only
        ever multiplies: $x_k$ gets the whole gradient of $y_k$, times $y_{k-1}$.
    """,
)
def running_product_rule(x: Array, G: Array) -> Array:
    """x and G have shape (d,). Return shape (d,)."""
    before = np.cumprod([1, *x])
    shares, returning = np.zeros(len(x)), 0
    for k in reversed(range(len(x))):
        whole = G[k] + returning
        shares[k] = whole * before[k]
        returning = whole * x[k]
    return shares


running_product_rule.add_edge(x=[2, 0, -3, 0.5], G=[1, -2, 0.5, 3])
running_product_rule.add_edge(x=[0, 1.5, 0, 2], G=[1, -2, 0.5, 3])
running_product_rule.add_edge(x=[-3], G=[2])
running_product_rule.add_mistake(
    "divides_by_the_entry",
    "This divides by x, which fails where an entry is 0. Multiply the other factors.",
    {"whole * before[k]": "whole * before[k + 1] / x[k]"},
)
running_product_rule.add_mistake(
    "own_product_only",
    "Each entry hears only from its own product. It is a factor of every later one "
    "too.",
    {"+ returning": ""},
)
running_product_rule.add_mistake(
    "includes_its_own_factor",
    "The derivative with respect to a factor is the product of the others. This "
    "includes the factor itself.",
    {"before[k]": "before[k + 1]"},
)
running_product_rule.add_mistake(
    "later_factors_left_out",
    "The gradient goes back from one product to the one before without being "
    "multiplied by the factor between them.",
    {"whole * x[k]": "whole"},
)
running_product_rule.add_mistake(
    "looks_one_step_ahead",
    "Only the next entry of G is passed back. Pass on all that has arrived.",
    {"whole * x[k]": "G[k] * x[k]"},
)
running_product_rule.add_mistake(
    "earlier_factors_left_out",
    "Each share lacks the product of the entries before it.",
    {"* before[k]": ""},
)


@task(
    title="Forward mode over reverse mode",
    points=3,
    statement=r"""
        A *tape* starts with the entries of `x` as nodes, numbered from 0. Each line
        then makes the next node from earlier ones: `["+", i, j]` adds nodes `i` and
        `j`, `["*", i, j]` multiplies them, and `["tanh", i]` takes a tanh. The two
        operands may be the same node. Let $H$ be the Hessian of the last node with
        respect to `x`. Return $H v$, exactly. You need not build $H$: the product is
        the rate at which the *gradient* changes as `x` moves along `v`.
    """,
    inputs=lambda rng, size: (*recorded_operations(rng, size), draw.numbers(rng, 2)),
    hints=[
        "Reverse mode is a program too. Run it on dual numbers.",
        "Go forwards with values and tangents, starting from `x` and `v`. Then go "
        "backwards with each $G$ and its tangent, which is 0 for the last node.",
        "A share is $G$ times a derivative, and both move. For $t = \\tanh a$, the "
        "tangent of $1 - t^2$ is $-2 \\dot{t}\\, t$.",
    ],
    explanation="""
        A Hessian–vector product costs a small multiple of one gradient, however many
        inputs there are. That lets us ask how a loss bends along any direction, when
        the Hessian itself is far too large to store.
    """,
)
def tape_hessian_product(x: Array, tape: list[list[Any]], v: Array) -> Array:
    """x and v have shape (d,), and tape is a list of lines. Return shape (d,)."""
    value, dot, arrows = list(x), list(v), []
    for node, (kind, *operands) in enumerate(tape, len(x)):
        i, j = operands[0], operands[-1]
        if kind == "+":
            value.append(value[i] + value[j])
            new = [(i, 1, 0), (j, 1, 0)]  # operand, derivative, and its tangent
        elif kind == "*":
            value.append(value[i] * value[j])
            new = [(i, value[j], dot[j]), (j, value[i], dot[i])]
        else:
            value.append(t := np.tanh(value[i]))
            new = [(i, 1 - t**2, -2 * t * (1 - t**2) * dot[i])]
        dot.append(sum(slope * dot[k] for k, slope, _ in new))
        arrows += [(node, *arrow) for arrow in new]
    G, G_dot = np.eye(len(value))[-1], np.zeros(len(value))
    for node, k, slope, slope_dot in reversed(arrows):
        G[k] += G[node] * slope
        G_dot[k] += G_dot[node] * slope + G[node] * slope_dot
    return G_dot[: len(x)]


tape_hessian_product.add_edge(x=[0.5, -2], tape=[["+", 0, 1]])
tape_hessian_product.add_edge(x=[0.5, -2], tape=[["*", 0, 1]])
tape_hessian_product.add_edge(x=[0.5, -2], tape=[["*", 1, 1], ["tanh", 0], ["*", 2, 3]])
tape_hessian_product.add_edge(
    x=[0.5, 0, -1], tape=[["+", 2, 0], ["tanh", 3], ["*", 1, 4]], v=[1, -2, 0.5]
)
tape_hessian_product.add_mistake(
    "returns_the_gradient",
    "This is the gradient. Return its tangent.",
    {"return G_dot": "return G"},
)
tape_hessian_product.add_mistake(
    "upstream_gradient_held_still",
    "A share's tangent lacks the term in which the user's own G moves.",
    {"G_dot[node] * slope +": ""},
)
tape_hessian_product.add_mistake(
    "tanh_taken_as_straight",
    "The derivative of tanh is treated as a constant. It moves with its operand.",
    {"-2 * t * (1 - t**2) * dot[i]": "0"},
)
tape_hessian_product.add_mistake(
    "tanh_bend_unchained",
    "The tangent of 1 − t² uses the operand's tangent where it needs that of t.",
    {"* (1 - t**2) * dot[i]": "* dot[i]"},
)
tape_hessian_product.add_mistake(
    "product_derivatives_held_still",
    "A product's derivatives are treated as constants. Each is the other operand, "
    "which has a tangent.",
    {"value[j], dot[j]": "value[j], 0", "value[i], dot[i]": "value[i], 0"},
)
tape_hessian_product.add_mistake(
    "tangents_overwrite",
    "Each share's tangent replaces the one before. They add, as the shares do.",
    {"G_dot[k] +=": "G_dot[k] ="},
)
