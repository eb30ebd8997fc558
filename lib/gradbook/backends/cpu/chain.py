"""A `Network`'s training step as a program for each thread.

Every number is worked out by one thread, in one order. So the result is the same for
any number of threads, to the last bit.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from gradbook import activations
from gradbook.activations import Activation
from gradbook.arrays import Array
from gradbook.backends import rule
from gradbook.backends.cpu import kernels
from gradbook.backends.cpu.kernels import GROUP
from gradbook.backends.cpu.product import product
from gradbook.backends.cpu.programs import LINE, Program, kernel, padded
from gradbook.backends.rule import Chain
from gradbook.backends.tracing import Statement, trace
from gradbook.losses import softmax_cross_entropy
from gradbook.optimizers.rules import Optimizer

UNITS = 48  # whose gradient is found and used at once, so that it is never stored whole


def share(length: int, me: int, threads: int) -> slice:
    """One thread's part of a range, in whole groups."""
    groups = -(-length // GROUP)
    start, stop = (GROUP * -(-groups * k // threads) for k in (me, me + 1))
    return slice(min(start, length), min(stop, length))


class CompiledStep:
    """The arrays of a step on up to B rows, and the programs that fill them.

    Attributes:
        order: A row for each of the coming steps, which lists its batch.
        table: A row for each, which begins with the optimizer's coefficients.
    """

    def __init__(
        self,
        model: Chain,
        data: Sequence[Array],
        optimizer: Optimizer,
        B: int,
        most_steps: int,
    ) -> None:
        self.model, theta, sizes = model, model.theta, model.theta.sizes
        self.dtype = dtype = theta.flat.dtype
        self.data = [_readable(array.reshape(len(array), -1)) for array in data]
        state = map(theta.like, optimizer.state_for(theta.flat))
        self.changed = dict(zip(optimizer.state_names, state, strict=True), theta=theta)
        self.point = theta
        if rule.looks_ahead(optimizer):
            self.point = self.changed["point"] = theta.empty_like()
        self.activation = _activation(model.activation, dtype, activations.LEAK)
        self.loss = _loss(model.loss, dtype)
        self.formula, constants = without_constants(rule.statements(optimizer, dtype))
        constants["decay"] = model.weight_decay
        self.numbers = *optimizer.coefficient_names, *constants
        self.table = np.zeros((most_steps, len(self.numbers)), dtype)
        self.table[:, -len(constants) :] = list(constants.values())
        self.order = np.zeros((most_steps, B), "int64")

        # A[l] has a column for each sample, and `by_rows[l]` is its transpose.
        self.A = [padded(n, B, dtype) for n in sizes]
        self.by_rows = [padded(B, n, dtype) for n in sizes[:-1]]
        self.slope, self.delta = (
            {l: padded(sizes[l], B, dtype) for l in range(1, len(sizes) - 1)}
            for _ in range(2)
        )
        self.delta[len(sizes) - 1] = self.A[-1]  # the loss works in place
        self.y = padded(self.data[1].shape[1], B, dtype)
        self.J = padded(1, B, dtype)
        self.w = padded(1, B, dtype)
        self.squares = [
            padded(-(-len(W) // GROUP), W.shape[1], dtype) for W in theta.weights
        ]

    def programs(self, B: int, threads: int) -> list[Program]:
        """For a batch of B rows."""
        counts = np.zeros((threads, LINE), "int64")
        return [self._program(Program(counts, me), B) for me in range(threads)]

    def take_loss(self) -> float:
        """The sum of the steps' objectives since it was last taken."""
        total = self.J.sum(dtype="float64")
        self.J[...] = 0
        for squares in self.squares if self.model.weight_decay else ():
            total += self.model.weight_decay / 2 * squares.sum(dtype="float64")
            squares[...] = 0
        return float(total)

    def _program(self, program: Program, B: int) -> Program:
        def run(body: Any, *arrays: Array, fixed: Sequence[Any] = ()) -> None:
            program.add(kernel(body, self.dtype, *fixed), *arrays)

        A, slope, delta, D = self.A, self.slope, self.delta, len(self.by_rows)
        W, b = self.point.weights, [b[:, None] for b in self.point.biases]
        threads, sizes = len(program.counts), self.point.sizes
        samples = share(B, program.me, threads)
        # Threads divide a layer's units if those outnumber the samples.
        by_units = [0 < l < D and n >= B for l, n in enumerate(sizes)]
        parts = [
            (share(n, program.me, threads), slice(B)) if split else (slice(n), samples)
            for n, split in zip(sizes, by_units, strict=True)
        ]

        def meet_if(needed: bool) -> None:
            if needed:
                program.meet()

        targets = self.by_rows[0][samples], self.y.T[samples], self.w.T[samples]
        for source, out in zip(self.data, targets, strict=False):
            adjacent = all(x.strides[1] == x.itemsize for x in (source, out))
            run(kernels.gather, self.order[:, samples], source, out, fixed=[adjacent])
        run(kernels.transpose, self.by_rows[0][samples], A[0][:, samples])
        scale = padded(1, B, self.dtype)
        scale[...] = 1 / B
        if len(self.data) > 2:
            run(kernels.send_back, scale[:, samples], self.w[:, samples])
            scale = self.w

        for l in range(1, D + 1):
            meet_if(by_units[l - 1] or by_units[l])
            units, columns = mine = parts[l]
            run(product, W[l - 1][units], A[l - 1][:, columns], A[l][mine])
            if l < D:
                layer = b[l - 1][units], A[l][mine], slope[l][mine]
                run(kernels.activate, *layer, fixed=[self.activation])
                run(kernels.transpose, A[l][mine], self.by_rows[l][columns, units])
        body, fixed = self.loss
        arrays = (x[:, samples] for x in (A[D], self.y, scale, self.J))
        run(body, b[-1], *arrays, fixed=fixed)
        for l in range(D - 1, 0, -1):
            meet_if(by_units[l + 1] or by_units[l])
            units, columns = mine = parts[l]
            run(product, W[l].T[units], delta[l + 1][:, columns], delta[l][mine])
            run(kernels.send_back, slope[l][mine], delta[l][mine])

        program.meet()
        g = padded(UNITS, max(sizes), self.dtype)
        for l in range(D):
            self._learn(run, l, B, program.me, threads, g)
        program.meet()
        return program.finished()

    def _learn(
        self, run: Any, l: int, B: int, me: int, threads: int, room: Array
    ) -> None:
        """This thread's part of layer l's gradient, δAᵀ, and of its update."""
        delta, (n_out, n_in) = self.delta[l + 1][:, :B], self.point.weights[l].shape
        own = units = share(n_out, me, threads)
        inputs = slice(n_in)
        if n_out < 4 * GROUP * threads and n_out < n_in:
            units, inputs = slice(0, n_out), share(n_in, me, threads)

        def update(g: Array, squares: Array, arrays: list[Array], decays: bool) -> None:
            fixed = self.formula, self.numbers, tuple(self.changed), decays
            run(kernels.update, self.table, g, squares, *arrays, fixed=fixed)

        for top in range(units.start, units.stop, UNITS):
            block = slice(top, min(top + UNITS, units.stop))
            arrays = [x.weights[l][block, inputs] for x in self.changed.values()]
            g = room[: len(arrays[0]), : arrays[0].shape[1]]
            run(product, delta[block], self.by_rows[l][:B, inputs], g)
            squares = self.squares[l][top // GROUP :, inputs]
            update(g, squares, arrays, bool(self.model.weight_decay))
        g = room[:1, : own.stop - own.start]
        run(kernels.row_sums, delta[own], g)
        update(g, g, [x.biases[l][None, own] for x in self.changed.values()], False)


def _readable(array: Array) -> Array:
    """The array, or a copy of a type that kernels know."""
    known = array.dtype.isnative and array.dtype.char not in "eg"
    return (
        array if known else array.astype("float64" if array.itemsize > 2 else "float32")
    )


@cache
def _activation(activation: Activation, dtype: Any, leak: float) -> kernels.Formula:
    """The leak is only a key of the cache, since a user may change it."""
    f, f_prime = activation.f, activation.f_prime
    return tuple(trace(lambda z: (f(z), f_prime(z)), ["z"], ["a", "slope"], dtype))


def _loss(function: Any, dtype: Any) -> tuple[Any, list[Any]]:
    if function is softmax_cross_entropy:
        return kernels.softmax_loss, []
    formula = trace(function, ["z", "y"], ["J", "delta"], dtype)
    return kernels.entrywise_loss, [tuple(formula)]


def without_constants(
    statements: Sequence[Statement],
) -> tuple[tuple[Statement, ...], dict[str, float]]:
    """Give names to a formula's numbers, so that one kernel serves every setting."""
    constants: dict[str, float] = {}
    names = (f"k{n}" for n in count())

    def named(number: re.Match[str]) -> str:
        constants[name := next(names)] = float(number[1])
        return name

    formula = tuple(
        s._replace(expression=re.sub(r"T\((-?(?:\d[^)]*|inf))\)", named, s.expression))
        for s in statements
    )
    return formula, constants
