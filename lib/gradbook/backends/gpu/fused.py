"""One training step of a `Network` as a few fused kernels."""

from itertools import pairwise
from typing import Any

import cupy
import numpy as np

from gradbook.arrays import Array
from gradbook.backends import rule
from gradbook.backends.gpu import blas, kernels
from gradbook.backends.gpu.staging import Batch, address
from gradbook.backends.gpu.tiling import SIDE, blocks_for, suits_cublas, tiling
from gradbook.backends.rule import Chain
from gradbook.optimizers.rules import Optimizer

THREADS = 256
NULL = 0
SPLIT = 8  # parts of a large gradient that has too few tiles to fill the card


def per_entry(kernel: kernels.Kernel, count: int, *arguments: Any) -> None:
    """Launch one thread for each of `count` entries."""
    kernel.compiled()((blocks_for(count, THREADS),), (THREADS,), arguments)


def product(a: Array, b: Array, out: Array, row_sums: Any = NULL) -> None:
    """`a @ b` in as many parts as `out` has rows. A factor may be a transpose."""
    (M, K), N = a.shape, b.shape[1]
    plan = tiling(M, N, K, parts=len(out))
    layout = a.flags.c_contiguous, b.flags.f_contiguous
    kernel = kernels.product(a.dtype, plan.rows, plan.columns, *layout).compiled()
    part_size = out.strides[0] // out.itemsize
    arguments = a, b, M, N, K, plan.part_depth, out, row_sums, part_size
    kernel((plan.tiles, plan.parts), (SIDE * SIDE,), arguments)


def in_parts(a: Array, b: Array) -> Array:
    """Parts that add up to `a @ b`, one to a row."""
    (M, K), N = a.shape, b.shape[1]
    if suits_cublas(M, N, K):
        return blas.matmul(a, b).reshape(1, -1)
    out = cupy.empty((tiling(M, N, K).parts, M * N), a.dtype)
    product(a, b, out)
    return out


class FusedStep:
    """Called with a batch, launches the kernels of one step.

    Attributes:
        totals: The losses so far: for each row of a batch, and each weight's penalty.
    """

    def __init__(self, model: Chain, optimizer: Optimizer, batch_size: int) -> None:
        self.model, self.optimizer = model, optimizer
        self.theta, self.dtype = model.theta.flat, model.theta.flat.dtype
        self.state = optimizer.state_for(self.theta)
        self.point = (
            model.theta.empty_like() if rule.looks_ahead(optimizer) else model.theta
        )
        self.totals = cupy.zeros(
            batch_size + len(self.theta) * bool(model.weight_decay)
        )
        self.ones = cupy.ones(batch_size, self.dtype)
        self.activate = kernels.activate(self.dtype, model.activation)
        self.loss = kernels.loss(self.dtype, model.loss)
        self.update = kernels.update(self.dtype, optimizer)

    def __call__(self, batch: Batch) -> None:
        if batch.number == 0 and self.point is not self.model.theta:
            self.point.flat[...] = self.optimizer.probe(self.theta, *self.state)
        A, slopes, delta = self._forward(*batch.data)
        gradient, size = self._backward(A, slopes, delta), len(self.theta)
        decay = np.array(self.model.weight_decay, self.dtype)[()]  # a T, not a double
        penalty = len(self.point.all_weights), decay, len(delta), self.totals
        arrays = batch.coefficients, self.theta, self.point.flat, *self.state
        per_entry(self.update, size, gradient, len(gradient), size, *penalty, *arrays)

    def _forward(
        self, X: Array, y: Array, sample_weight: Any = NULL
    ) -> tuple[list[Array], list[Array], Array]:
        W, b, B = self.point.weights, self.point.biases, len(X)
        A: list[Array] = [X]
        slopes: list[Array] = []
        for l in range(len(W) - 1):
            Z = in_parts(A[l], W[l].T)
            a, slope = (cupy.empty((B, len(b[l])), self.dtype) for _ in range(2))
            per_entry(
                self.activate, a.size, Z, len(Z), b[l], a.size, len(b[l]), a, slope
            )
            A, slopes = [*A, a], [*slopes, slope]
        Z, delta = in_parts(A[-1], W[-1].T), cupy.empty((B, len(b[-1])), self.dtype)
        arguments = (
            Z,
            len(Z),
            b[-1],
            len(b[-1]),
            y,
            sample_weight,
            delta,
            self.totals[-B:],
        )
        self.loss.compiled()((B,), (kernels.ROW_THREADS,), arguments)
        return A, slopes, delta

    def _backward(self, A: list[Array], slopes: list[Array], delta: Array) -> Array:
        """Parts that add up to the gradient, one to a row."""
        W, sizes, B = self.point.weights, self.point.sizes, len(delta)
        large = any(suits_cublas(n_out, n_in, B) for n_in, n_out in pairwise(sizes))
        parts = min(tiling(n_out, n_in, B).parts for n_in, n_out in pairwise(sizes))
        if large:
            parts = SPLIT if parts > 1 and B % SPLIT == 0 else 1
        gradient = cupy.empty((parts, len(self.theta)), self.dtype)
        first: Any = self.point.like(gradient[0])

        def in_every_part(array: Array) -> Array:
            start = (address(array) - address(gradient)) // gradient.itemsize
            return gradient[:, start : start + array.size]

        for l in reversed(range(len(W))):
            dW, db = map(in_every_part, (first.weights[l], first.biases[l]))
            if large:  # each part sums over some of the rows
                errors, inputs, ones = (
                    x.reshape(parts, B // parts, -1)
                    for x in (delta, A[l], self.ones[:B])
                )
                blas.multiply(errors.mT, inputs, dW.reshape(parts, *W[l].shape))
                blas.multiply(ones.mT, errors, db[:, None])
            else:
                product(delta.T, A[l], dW, db)
            if l > 0:
                sent, delta = in_parts(delta, W[l]), cupy.empty_like(slopes[l - 1])
                arguments = sent, len(sent), slopes[l - 1], delta.size, delta
                per_entry(kernels.send_back(self.dtype), delta.size, *arguments)
        return gradient
