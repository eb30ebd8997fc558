"""Run a formula once, and write down the NumPy calls that it makes.

Every call on the tape names the arrays that it reads and the one that it fills.
Kernels are written from these notes, and the book counts a step's costs from them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gradbook.arrays import Array


class Call(NamedTuple):
    """`out` receives `function(*inputs)`."""

    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    out: Array


def reduce(x: Array, ufunc: Any, axis: int | None, keep: bool, out: Array) -> None:
    """A sum or a maximum."""
    ufunc.reduce(x, axis, None, out, keep)


def convert(x: Array, out: Array) -> None:
    """`x.astype`."""
    out[...] = x


def pick(x: Array, index: tuple[Array, ...], out: Array) -> None:
    """Reading `x[rows, columns]`."""
    out[...] = x[index]


def place(values: Array, index: tuple[Array, ...], out: Array) -> None:
    """Writing `out[rows, columns]`."""
    out[index] = values


class Tape(list[Call]):
    """The calls made so far on the arrays that `watch` has returned."""

    def watch(self, array: Array) -> Array:
        """A view of `array` whose arithmetic is written down."""
        watched = array.view(Watched)
        watched.tape = self
        return watched

    def note(self, function: Callable[..., Any], inputs: Any, out: Array) -> Array:
        """Write down one call, and watch its result."""
        self.append(Call(function, tuple(inputs), out))
        return self.watch(out)


class Watched(np.ndarray[Any, Any]):
    """Slices and transposes share its memory, so they need no entry on the tape."""

    traced = True
    tape: Tape

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Watched):
            self.tape = source.tape

    def __array_ufunc__(
        self, ufunc: Any, method: str, *operands: Any, **options: Any
    ) -> Array:
        inputs = [self._operand(x) for x in operands]
        [target] = options.pop("out", [None])
        out = _plain(target)
        if method == "reduce":
            axis, keep = options["axis"], options.get("keepdims", False)
            out = np.asarray(ufunc.reduce(inputs[0], axis, None, out, keep))
            result = self.tape.note(reduce, [inputs[0], ufunc, axis, keep], out)
        else:
            out = np.asarray(ufunc(*inputs)) if out is None else out
            result = self.tape.note(ufunc, inputs, out)
        return result if target is None else target

    def _operand(self, x: Any) -> Array:
        return _plain(x) if isinstance(x, np.ndarray) else np.array(x, self.dtype)

    def astype(self, dtype: Any, copy: bool = True) -> Array:  # type: ignore[override]
        if dtype == self.dtype:
            return self
        return self.tape.note(convert, [_plain(self)], _plain(self).astype(dtype))

    def __getitem__(self, index: Any) -> Any:
        if not _is_fancy(index):
            return super().__getitem__(index)
        x, index = _plain(self), tuple(map(_plain, index))
        return self.tape.note(pick, [x, index], x[index])

    def __setitem__(self, index: Any, values: Any) -> None:
        if not _is_fancy(index):
            raise NotImplementedError("only x[rows, columns] = ... can go on a tape")
        index = tuple(map(_plain, index))
        self.tape.note(place, [self._operand(values), index], _plain(self))


def _plain(x: Any) -> Any:
    return x.view(np.ndarray) if isinstance(x, Watched) else x


def _is_fancy(index: Any) -> bool:
    return isinstance(index, tuple) and isinstance(index[0], np.ndarray)
