"""The CPU's tuned path: make a recorded step's NumPy calls again and again."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from gradbook.arrays import Array, flush_tiny
from gradbook.backends.cpu.recording import Recording
from gradbook.backends.tape import Call, Tape
from gradbook.optimizers.rules import FLUSH_EVERY

Action: TypeAlias = Callable[[], object]

BLOCK_BYTES = 2**17  # a block of each array of the rule fits in a core's own cache
SMALL_PRODUCT = 2**13  # `dot` starts sooner than `matmul`, but first clears its result


def replayer(step: Recording) -> Callable[[Array, Array], float]:
    """A function that steps once for each row of `batches`, and sums the losses."""
    optimizer, loss = step.optimizer, step.loss
    coefficients = np.zeros(len(optimizer.coefficient_names), step.theta.dtype)
    gathers = list(map(_gatherer, step.data, step.batch))
    actions = [_action(c) for c in [*step.calls, *_rule_in_blocks(step, coefficients)]]

    def take_steps(batches: Array, table: Array) -> float:
        total = 0.0
        for t, rows in enumerate(batches):
            coefficients[...] = table[t]
            for gather in gathers:
                gather(rows)
            for action in actions:
                action()
            total += float(loss)
            if (optimizer.steps + t + 1) % FLUSH_EVERY == 0:
                for array in (step.theta, *step.state):
                    flush_tiny(array)
        return total

    return take_steps


def _gatherer(source: Array, out: Array) -> Callable[[Array], object]:
    if source.flags.c_contiguous and source.flags.aligned:
        return lambda rows: source.take(rows, 0, out, "clip")
    return lambda rows: np.copyto(out, source[rows])  # take would first copy it all


def _action(call: Call) -> Action:
    function, inputs, out = call
    if function is np.matmul and out.ndim and out.size <= SMALL_PRODUCT:
        return partial(inputs[0].dot, inputs[1], out)
    if function in (np.maximum, np.minimum):  # these two insist on the keyword
        return partial(function, *inputs, out=out)
    return partial(function, *inputs, out)


def _rule_in_blocks(step: Recording, coefficients: Array) -> list[Call]:
    """The update and the next probe, all done on one block of θ before the next."""
    tape, length = Tape(), len(step.theta)
    size = min(length, BLOCK_BYTES // step.theta.itemsize)
    arrays = [step.theta, step.grad, *step.state]
    theta, g, *state = (tape.watch(array[:size]) for array in arrays)
    scalars: Any = [tape.watch(coefficients[k, ...]) for k in range(len(coefficients))]
    with np.errstate(all="ignore"):
        step.optimizer.update(theta, g, *scalars, *state)
        point = step.optimizer.probe(theta, *state)
    wholes = {a.ctypes.data: a for a in arrays} | {point.ctypes.data: step.point}

    def cut(x: Array, start: int) -> Array:
        if x.ndim == 0:
            return x
        if x.ctypes.data in wholes:
            return wholes[x.ctypes.data][start : start + size]
        return x[: length - start]  # every block reuses an intermediate result

    return [
        Call(function, tuple(cut(x, start) for x in inputs), cut(out, start))
        for start in range(0, length, size)
        for function, inputs, out in tape
    ]
