"""The CPU's optional path: write a recorded step as loops, for Numba to compile."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.backends import rule, tape
from gradbook.backends.cpu.recording import Recording
from gradbook.backends.tracing import SPELLING


def compiler(step: Recording) -> Callable[[Array, Array], float]:
    """A function that steps once for each row of `batches`, and sums the losses."""
    loops = Loops()
    body = [
        line
        for pair in zip(step.data, step.batch, strict=True)
        for line in loops.gather(*pair)
    ]
    body += [line for call in step.calls for line in loops.call(call)]
    body += [*loops.rule(step), f"total += {loops.name(step.loss)}[0]"]
    source = "\n".join(
        [
            f"def take_steps(batches, table, {', '.join(loops.arrays)}):",
            "  total = 0.0",
            "  for t in range(len(batches)):",
            *("    " + line for line in body),
            "  return total",
        ]
    )
    take_steps = _compile(source, step.theta.dtype.name)
    return lambda batches, table: take_steps(batches, table, *loops.arrays.values())


class Loops:
    """Writes the lines, and names the arrays that they mention."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.names: dict[object, str] = {}

    def name(self, x: Array) -> str:
        """One name for one view, so that the compiler sees an update in place."""
        x = x.reshape(1) if x.ndim == 0 else x
        key = x.ctypes.data, x.shape, x.strides
        name = self.names.setdefault(key, f"a{len(self.names)}")
        self.arrays[name] = x
        return name

    def gather(self, source: Array, batch: Array) -> Iterator[str]:
        """`batch = source[rows]`."""
        X, out = (self.name(a[:, None] if a.ndim == 1 else a) for a in (source, batch))
        yield "for i in range(batches.shape[1]):"
        yield " row = batches[t, i]"
        yield f" for j in range({out}.shape[1]): {out}[i, j] = {X}[row, j]"

    def call(self, call: tape.Call) -> Iterator[str]:
        """One entry of the tape."""
        function, inputs, out = call
        if function not in (np.matmul, tape.pick, tape.place, tape.reduce):
            yield from self._entrywise(SPELLING[function.__name__], out, *inputs)
            return
        x, target = self.name(inputs[0]), self.name(out)
        if function is np.matmul and out.ndim == 0:
            yield f"{target}[0] = np.dot({x}, {self.name(inputs[1])})"
        elif function is np.matmul:
            yield f"np.dot({x}, {self.name(inputs[1])}, {target})"
        elif function is tape.reduce:  # a row's maximum: sums are products by now
            yield f"for i in range(len({x})): {target}[i, 0] = {x}[i, 0]"
            yield from _over(x)
            yield f"  {target}[i, 0] = maximum({target}[i, 0], {x}[i, j])"
        else:
            rows, columns = map(self.name, inputs[1])
            spot, line = f"[{rows}[i], {columns}[i]]", f"for i in range(len({rows})): "
            left, right = ("[i]", spot) if function is tape.pick else (spot, "[i]")
            yield f"{line}{target}{left} = {x}{right}"

    def rule(self, step: Recording) -> Iterator[str]:
        """The optimizer's step, in one pass over θ."""
        optimizer, theta = step.optimizer, self.name(step.theta)
        state = zip(optimizer.state_names, map(self.name, step.state), strict=True)
        changed = dict(state, theta=theta)
        yield f"{', '.join(optimizer.coefficient_names)}, = table[t]"
        yield f"for i in range(len({theta})):"
        for name, array in dict(changed, g=self.name(step.grad)).items():
            yield f"  {name} = {array}[i]"
        for target, expression, _ in rule.statements(optimizer, step.theta.dtype):
            yield f"  {target} = {expression}"
        for name, array in dict(changed, point=self.name(step.point)).items():
            yield f"  {array}[i] = {name}"

    def _entrywise(self, spelling: str, out: Array, *inputs: Array) -> Iterator[str]:
        grids = [a if a.ndim == 2 else a.reshape(1, -1) for a in (out, *inputs)]
        if not out.flags.c_contiguous:  # walk through memory in order
            grids = [grid.T for grid in grids]
        names = list(map(self.name, grids))
        result, *operands = map(_entry, names, grids)
        yield from _over(names[0])
        yield f"  {result} = {spelling.format(*operands)}"


def _over(name: str) -> list[str]:
    return [f"for i in range({name}.shape[0]):", f" for j in range({name}.shape[1]):"]


def _entry(name: str, grid: Array) -> str:
    """An axis of length 1 is broadcast."""
    rows, columns = grid.shape
    return f"{name}[{'i' if rows > 1 else 0}, {'j' if columns > 1 else 0}]"


@cache
def _compile(source: str, dtype: str) -> Callable[..., float]:
    try:
        from numba import njit
    except ImportError as error:
        raise ImportError(f"tuned='numba' needs pip install numba ({error})") from None
    names = ("sqrt", "exp", "log", "log1p", "tanh", "maximum", "minimum")
    namespace: dict[str, Any] = {name: getattr(np, name) for name in names}
    namespace |= {"np": np, "T": np.dtype(dtype).type}
    namespace["ndtr"] = njit(lambda z: math.erfc(-z / math.sqrt(2)) / 2)
    exec(source, namespace)
    return njit(namespace["take_steps"], error_model="numpy")
