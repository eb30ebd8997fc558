"""An instructor's file with one small exercise of each kind."""

from collections import namedtuple

import meter
import numpy as np
from meter import Meter

from gradbook.exercises import at_least, at_most, draw, exercise

Line = namedtuple("Line", ["slope", "offset"])


def vector(rng, size):
    return (draw.numbers(rng, size),)


@exercise(
    chapter="kinds",
    title="Squares",
    statement="Return the sum of squares, and its gradient.",
    inputs=vector,
    edges=[(np.zeros(2),)],
    points={"loss": 1, "gradient": 2},
)
def squares(w):
    first_secret = 2
    return {"loss": w @ w, "gradient": first_secret * w}


squares.add_mistake("halved", "Mind the 2.", {"= 2": "= 1"})


@exercise(
    chapter="kinds",
    title="A step",
    statement="Step down the gradient of `squares`.",
    inputs=lambda rng, size: (*vector(rng, size), {"lr": draw.number(rng, 0.1, 0.4)}),
    builds_on=[squares],
)
def descend(w, options):
    second_secret = options["lr"]
    return w - second_secret * squares(w)["gradient"]


@exercise(
    chapter="kinds",
    title="Two steps",
    statement="Take two steps.",
    inputs=vector,
    builds_on=[descend],
)
def descend_twice(w):
    third_secret = {"lr": 0.1}
    return descend(descend(w, third_secret), third_secret)


def both_ways(answer, line, x):
    layer = answer(line)
    yield "forward", layer.forward(x)
    yield "backward", layer.backward(np.ones_like(x))


@exercise(
    chapter="kinds",
    title="A layer",
    statement="Apply a line, and return the gradients of its slope and its input.",
    inputs=lambda rng, size: (Line(*draw.numbers(rng, 2)), *vector(rng, size)),
    use=both_ways,
    given=["__init__"],
    points={"forward": 1, "backward": 1},
)
class Affine:
    """slope * x + offset."""

    def __init__(self, line: Line) -> None:
        self.line = line

    def forward(self, x: np.ndarray, keep: bool = True) -> np.ndarray:
        """Remember x."""
        self.x = x
        return self._fourth_secret(x) + self.line.offset

    def backward(self, G):
        return [G @ self.x, self._fourth_secret(G)]

    def _fourth_secret(self, x):
        return self.line.slope * x


Affine.add_mistake("no_offset", "Add the offset.", {"+ self.line.offset": ""})


@exercise(
    chapter="kinds",
    title="A derived class",
    statement="Negate the layer's output.",
    inputs=Affine.inputs,
    use=both_ways,
    builds_on=[Affine],
)
class Negated(Affine):
    def forward(self, x):
        return -super().forward(x)


def metered(answer, x):
    memory = Meter(x)
    return {"total": answer(memory), "reads": memory.reads}


@exercise(
    chapter="kinds",
    title="Few reads",
    statement="Sum the squares, reading each number at most twice.",
    inputs=vector,
    use=metered,
    support=[meter],
    bounds={"reads": at_most(lambda x: 2 * len(x))},
    points={"total": 1, "reads": 1},
)
def frugal(memory):
    assert isinstance(memory, Meter)
    return sum(memory.read(k) ** 2 for k in range(memory.size))


def points_in_the_plane(rng, size):
    X = rng.integers(-99, 100, (110, 2)) / 100
    y = (X[:, 0] * rng.choice([-1, 1]) > 0) ^ (rng.random(110) < 0.05)
    return X[:10], X[:10, 0] * np.sign(X[:, 0] @ (y - 0.5)) > 0, X[10:], y[10:]


@exercise(
    chapter="kinds",
    title="Learn a side",
    statement="Predict the labels of X_new.",
    inputs=points_in_the_plane,
    bounds=at_least(0.8, "accuracy"),
    seconds=1,
)
def learn_side(X, y, X_new):
    return X_new[:, 0] * (X[:, 0] @ (y - 0.5)) > 0
