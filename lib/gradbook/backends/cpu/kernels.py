"""All of a step but its products. Here a sample is a column, as it is in the book.

Each kernel takes the step's number t, and then matrices. What comes before t is fixed
when it is compiled.
"""

from collections.abc import Sequence
from typing import TypeAlias

from gradbook.backends.cpu.functions import evaluate, exp, log
from gradbook.backends.cpu.vectors import (
    Lanes,
    Matrix,
    Value,
    Variable,
    across,
    floats,
    maximum,
    minimum,
    now,
    shuffle,
    span,
)
from gradbook.backends.tracing import Statement

Formula: TypeAlias = Sequence[Statement]

AHEAD = 4  # rows that `gather` asks for early
GROUP = 16  # units that share a row of `squares`


def gather(adjacent: bool, t: Value, order: Matrix, X: Matrix, out: Matrix) -> None:
    """out = X[order[t]]. It is faster if the columns of both are adjacent."""
    for i in span(0, out.rows):
        row = order.index(t, i)
        later = order.index(t, minimum(i + AHEAD, out.rows - 1))
        for j in across(out.columns) if adjacent else span(0, out.columns):
            X.prefetch(later, j)
            out[i, j] = X[row, j]


def transpose(t: Value, a: Matrix, out: Matrix) -> None:
    """out = aᵀ, in squares. Both have room for whole squares."""
    n = now().lanes
    woven = [k // 2 + k % 2 * n for k in range(2 * n)]
    for i in span(0, a.rows, n):
        for j in span(0, a.columns, n):
            square = [a[i + k, Lanes(j)] for k in range(n)]
            for _ in range(n.bit_length() - 1):  # so many perfect shuffles transpose it
                square = [
                    shuffle(square[k], square[k + n // 2], half)
                    for k in range(n // 2)
                    for half in (woven[:n], woven[n:])
                ]
            for k in range(n):
                out[j + k, Lanes(i)] = square[k]


def activate(formula: Formula, t: Value, b: Matrix, A: Matrix, slope: Matrix) -> None:
    """A holds the product. Add the bias, and apply f and f′."""
    for i in span(0, A.rows):
        bias = b[i, 0]
        for j in across(A.columns):
            found = evaluate(formula, {"z": A[i, j] + bias})
            A[i, j], slope[i, j] = found["a"], found["slope"]


def send_back(t: Value, slope: Matrix, delta: Matrix) -> None:
    """delta holds the product. Multiply by f′."""
    for i in span(0, delta.rows):
        for j in across(delta.columns):
            delta[i, j] *= slope[i, j]


def entrywise_loss(
    formula: Formula, t: Value, b: Matrix, Z: Matrix, y: Matrix, w: Matrix, J: Matrix
) -> None:
    """Turn the product in Z into the error, and add the loss to J, both times w."""
    for k in span(0, Z.rows):
        for j in across(Z.columns):
            found = evaluate(formula, {"z": Z[k, j] + b[k, 0], "y": y[k, j]})
            Z[k, j] = w[0, j] * found["delta"]
            J[0, j] += w[0, j] * found["J"]


def softmax_loss(
    t: Value, b: Matrix, Z: Matrix, y: Matrix, w: Matrix, J: Matrix
) -> None:
    """The same for cross-entropy, whose outputs depend on each other."""
    for j in across(Z.columns):
        top = Variable(Z[0, j] + b[0, 0])
        for k in span(1, Z.rows):
            top.set(maximum(top, Z[k, j] + b[k, 0]))
        total, chosen = Variable(floats(0)), Variable(floats(0))
        for k in span(0, Z.rows):
            z = Z[k, j] + b[k, 0] - top
            Z[k, j] = e = exp(z)
            total += e
            chosen += z * y[0, j].equals(k)
        for k in span(0, Z.rows):
            Z[k, j] = w[0, j] * (Z[k, j] / total - y[0, j].equals(k))
        J[0, j] += w[0, j] * (log(total) - chosen)


def row_sums(t: Value, delta: Matrix, out: Matrix) -> None:
    """out = Σ delta over the samples, as a row."""
    n = now().lanes
    for i in span(0, delta.rows):
        total = Variable(floats(0))
        for j in across(delta.columns):
            total += delta[i, j]
        for gap in (n >> k for k in range(1, n.bit_length())):
            total += shuffle(total, total, [k ^ gap for k in range(n)])
        out[0, i] = total


def update(
    formula: Formula,
    numbers: Sequence[str],
    names: Sequence[str],
    decays: bool,
    t: Value,
    table: Matrix,
    g: Matrix,
    squares: Matrix,
    *arrays: Matrix,
) -> None:
    """The optimizer's step on a block of θ, whose gradient lacks the penalty's.

    Row t of the table has the `numbers`. The last of the arrays is where the gradient
    was taken. `squares` adds up the squares of that, for the penalty.
    """
    fixed = {name: table[t, k] for k, name in enumerate(numbers)}
    for i in span(0, g.rows):
        for j in across(g.columns):
            values = {name: x[i, j] for name, x in zip(names, arrays, strict=True)}
            point, values["g"] = values[names[-1]], g[i, j]
            if decays:
                values["g"] += fixed["decay"] * point
                squares[i // GROUP, j] += point * point
            found = evaluate(formula, fixed | values)
            for name, x in zip(names, arrays, strict=True):
                x[i, j] = found[name]
