"""One training step on the CPU, as fixed arrays and the calls that link them."""

from collections.abc import Callable, Sequence

import numpy as np

from gradbook.arrays import Array
from gradbook.backends import rule
from gradbook.backends.tape import Call, Tape, reduce
from gradbook.optimizers.rules import Optimizer
from gradbook.parameters import Parameters


class Recording:
    """Put rows of `data` in `batch` and make the `calls`: they fill `loss` and `grad`.

    `objective(point, X, y, grad, *more)` is the formula, and `data` is (X, y, *more).
    """

    def __init__(
        self,
        objective: Callable[..., Array],
        theta: Parameters,
        data: Sequence[Array],
        optimizer: Optimizer,
        batch_size: int,
    ) -> None:
        self.data, self.optimizer = data, optimizer
        self.theta, self.state = theta.flat, optimizer.state_for(theta.flat)
        self.grad = np.zeros_like(self.theta)
        self.point = self.theta.copy() if rule.looks_ahead(optimizer) else self.theta
        self.batch = [np.zeros((batch_size, *a.shape[1:]), a.dtype) for a in data]

        tape = Tape()
        point = theta.like(tape.watch(self.point))
        grad = theta.like(tape.watch(self.grad))
        X, y, *more = map(tape.watch, self.batch)
        with np.errstate(all="ignore"):
            self.loss = objective(point, X, y, grad, *more).view(np.ndarray)
        self.calls = [_for_blas(call) for call in tape]


def _for_blas(call: Call) -> Call:
    """A sum is faster as a product with ones, and BLAS fills its result by rows."""
    function, inputs, out = call
    if function is reduce and inputs[1] is np.add:
        x, _, axis, _ = inputs
        ones = np.ones(x.shape[axis or 0], x.dtype)
        factors = (x, ones) if axis else (ones, x)
        return Call(np.matmul, factors, out.reshape(-1) if x.ndim == 2 else out)
    if function is np.matmul and not out.flags.c_contiguous:
        return Call(np.matmul, (inputs[1].T, inputs[0].T), out.T)
    return call
