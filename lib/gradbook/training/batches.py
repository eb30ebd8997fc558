"""Where a step's rows come from, and the objective on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from gradbook.arrays import Array, array_module, to_host
from gradbook.base_model import BaseModel
from gradbook.layers.step import TRANSFORM, Step, generator
from gradbook.support import inputs

BatchTransform: TypeAlias = Callable[[Array, Array, Any], tuple[Array, Array]]


def windows(
    sequence: Array, length: int, stride: int | None = None
) -> tuple[Array, Array]:
    """Cut one long sequence into inputs X and targets y, which lie one place later.

    Both are read-only views, so no window is copied until it is in a batch.

    Args:
        sequence: Tokens, or any array whose first axis is time.
        length: The positions in each window.
        stride: From the start of one window to the next. By default they do not
            overlap, so an epoch predicts each token once. With 1, it sees every window.
    """
    sequence = to_host(inputs.numbers(sequence, "sequence"))
    length = inputs.whole_number(length, "length", 1)
    stride = inputs.whole_number(length if stride is None else stride, "stride", 1)
    if len(sequence) <= length:
        raise ValueError(
            f"a window of {length} and its targets need {length + 1} places, but the "
            f"sequence has {len(sequence)}"
        )
    view = np.lib.stride_tricks.sliding_window_view(sequence, length + 1, axis=0)
    view = np.moveaxis(view, -1, 1)[::stride]
    return view[:, :-1], view[:, 1:]


@dataclass
class Batches:
    """A model with its checked `data`: X, y, and perhaps a weight for each row.

    With a `transform`, X and y are on the host, and are checked as it returns them.
    """

    net: BaseModel
    data: Sequence[Array]
    seed: int = 0
    transform: BatchTransform | None = None

    @cached_property
    def grad(self) -> Any:
        return self.net.theta.empty_like()

    def placed(self, order: Array) -> Array:
        """Row numbers, where the data can be indexed by them."""
        return array_module(self.data[0]).asarray(order)

    def take(self, rows: Array, *key: int) -> list[Array]:
        """These rows, transformed by random numbers that the key fixes."""
        X, y, *sample_weight = (array[rows] for array in self.data)
        if self.transform:
            pair = self.transform(X, y, generator(self.seed, TRANSFORM, *key))
            if not (isinstance(pair, tuple | list) and len(pair) == 2):
                raise ValueError("transform must return a pair (X, y)")
            X, y = self.net.checked_data(*pair, prefix="the transformed ")
            if len(X) != len(rows):
                raise ValueError(f"transform turned {len(rows)} rows into {len(X)}")
        return [X, y, *sample_weight]

    def objective_at(self, point: Array, rows: Array, t: int) -> tuple[Array, Array]:
        """The objective of step t on these rows, and its gradient."""
        step = Step(self.seed, t, len(rows))
        return self.evaluate(point, self.take(rows, t), step), self.grad.flat

    def evaluate(self, point: Array, batch: Sequence[Array], step: Step) -> Array:
        """One forward and backward pass, which fills `grad`."""
        net, (X, y, *sample_weight) = self.net, batch
        theta = net.theta if point is net.theta.flat else net.theta.like(point)
        vars(net)["_step"] = step
        try:
            return net.objective_at(theta, X, y, self.grad, *sample_weight)
        finally:
            del vars(net)["_step"]
