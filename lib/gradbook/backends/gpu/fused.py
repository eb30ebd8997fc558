"""One training step on the GPU as a few fused kernels: five for each layer."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import cupy
import numpy as np

from gradbook.arrays import Array
from gradbook.backends import rule
from gradbook.backends.gpu import kernels
from gradbook.backends.gpu.tiling import SIDE, blocks_for, tiling
from gradbook.backends.rule import Chain
from gradbook.optimizers.rules import Optimizer
from gradbook.parameters import Parameters

THREADS = 256
NULL = 0
OFFSET = object()  # stands for the step's number within its graph


class Launch(NamedTuple):
    """A compiled kernel with its arguments. Making it allocates nothing."""

    kernel: Callable[..., None]
    blocks: tuple[int, ...]
    threads: int
    arguments: tuple[Any, ...]

    def __call__(self, offset: int = 0) -> None:
        arguments = tuple(offset if a is OFFSET else a for a in self.arguments)
        self.kernel(self.blocks, (self.threads,), arguments)


def per_entry(kernel: kernels.Kernel, count: int, *arguments: Any) -> Launch:
    """A launch with one thread for each of `count` entries."""
    return Launch(kernel.compiled(), (blocks_for(count, THREADS),), THREADS, arguments)


def product(a: Array, b: Array, out: Array, row_sums: Any = NULL) -> Launch:
    """`a @ b` in as many parts as `out` has rows. A factor may be a transpose."""
    (M, K), N = a.shape, b.shape[1]
    plan = tiling(M, N, K, parts=len(out))
    layout = a.flags.c_contiguous, b.flags.f_contiguous
    kernel = kernels.product(a.dtype, plan.rows, plan.columns, *layout).compiled()
    part_size = out.strides[0] // out.itemsize
    arguments = a, b, M, N, K, plan.part_depth, out, row_sums, part_size
    return Launch(kernel, (plan.tiles, plan.parts), SIDE * SIDE, arguments)


class FusedStep:
    """The arrays that an epoch's steps share, and the launches that make one step.

    What changes from step to step is read from the device: `cursor` plus a launch's
    offset is the step's number, which picks rows of `order` and a row of `table`.
    """

    def __init__(
        self, model: Chain, data: Sequence[Array], optimizer: Optimizer, batch_size: int
    ) -> None:
        self.model, self.optimizer = model, optimizer
        self.batch_size = int(batch_size)  # a NumPy int32 would not arrive as an Index
        self.theta, self.dtype = model.theta.flat, model.theta.flat.dtype
        self.state = optimizer.state_for(self.theta)
        self.point = (
            model.theta.empty_like() if rule.looks_ahead(optimizer) else model.theta
        )
        X, y, *weight = data
        X = X if X.dtype.name in kernels.C_TYPES else X.astype(self.dtype)
        self.X, self.y = map(cupy.ascontiguousarray, (X, y))  # kernels ignore strides
        self.sample_weight = weight[0] if weight else NULL
        steps = blocks_for(len(X), self.batch_size)
        self.order, self.cursor = cupy.zeros(len(X), "int64"), cupy.zeros(1, "int64")
        self.table = self._room(steps, len(optimizer.coefficient_names))
        self.losses = self._room(len(X))
        self.squares = cupy.zeros(len(self.theta) if model.weight_decay else 1)

    def launches(self, B: int) -> list[Launch]:
        """A step on a batch of B rows."""
        sizes = self.point.sizes
        A = [self._room(B, width) for width in sizes[:-1]]
        slope = {l: self._room(B, sizes[l]) for l in range(1, len(A))}
        delta = self._room(B, sizes[-1])
        return [*self._forward(A, slope, delta), *self._backward(A, slope, delta)]

    def _forward(
        self, A: list[Array], slope: dict[int, Array], delta: Array
    ) -> Iterator[Launch]:
        W, b, dtype = self.point.weights, self.point.biases, self.dtype
        place = self.order, self.cursor, OFFSET, self.batch_size
        gather = kernels.gather(dtype, self.X.dtype)
        yield per_entry(gather, A[0].size, self.X, *place, *A[0].shape, A[0])
        for l in range(len(W)):
            Z = self._room_for_parts(A[l], W[l].T)
            yield product(A[l], W[l].T, Z)
            if l + 1 < len(W):
                kernel, out = kernels.activate(dtype, self.model.activation), A[l + 1]
                shape = out.size, len(b[l])
                yield per_entry(
                    kernel, out.size, Z, len(Z), b[l], *shape, out, slope[l + 1]
                )
        loss = kernels.loss(dtype, self.model.loss).compiled()
        logits, targets = (Z, len(Z), b[-1], len(b[-1])), (self.y, self.sample_weight)
        arguments = *logits, *targets, *place, delta, self.losses
        yield Launch(loss, (len(delta),), kernels.ROW_THREADS, arguments)

    def _backward(
        self, A: list[Array], slope: dict[int, Array], delta: Array
    ) -> Iterator[Launch]:
        W, sizes, B = self.point.weights, self.point.sizes, len(delta)
        parts = min(tiling(n_out, n_in, B).parts for n_in, n_out in pairwise(sizes))
        gradient = self._room(parts, len(self.theta))
        first: Any = Parameters(sizes, gradient[0])
        for l in reversed(range(len(W))):
            start = (first.weights[l].data.ptr - gradient.data.ptr) // gradient.itemsize
            yield product(delta.T, A[l], gradient[:, start:], first.biases[l])
            if l > 0:
                sent = self._room_for_parts(delta, W[l])
                yield product(delta, W[l], sent)
                delta, kernel = self._room(B, sizes[l]), kernels.send_back(self.dtype)
                yield per_entry(
                    kernel, delta.size, sent, len(sent), slope[l], delta.size, delta
                )
        yield self._update(gradient, B)

    def _update(self, gradient: Array, B: int) -> Launch:
        kernel, size = kernels.update(self.dtype, self.optimizer), len(self.theta)
        decay = np.array(self.model.weight_decay, self.dtype)[()]  # a T, not a double
        penalty = len(self.point.all_weights), decay, B, self.squares
        step = self.table, self.cursor, OFFSET
        arrays = self.theta, self.point.flat, *self.state
        return per_entry(
            kernel, size, gradient, len(gradient), size, *penalty, *step, *arrays
        )

    def _room(self, *shape: int) -> Any:
        return cupy.empty(shape, self.dtype)

    def _room_for_parts(self, a: Array, b: Array) -> Array:
        (M, K), N = a.shape, b.shape[1]
        return self._room(tiling(M, N, K).parts, M * N)
