"""Private exercises, to copy from. Keep your own file out of public repositories."""

# A type checker does not see that a decorator makes a class into an exercise.
# mypy: disable-error-code="attr-defined, list-item"

from typing import Any

import numpy as np

import gradbook as gb
from gradbook.arrays import Array
from gradbook.datasets import Images
from gradbook.exercises import at_least, draw, exercise, image_task, project


@exercise(
    chapter="logistic-regression",
    title="The Brier score",
    statement=r"Return the mean of $(\sigma(z) - y)^2$ over the samples.",
    inputs=lambda rng, size: (draw.numbers(rng, size), rng.integers(2, size=size)),
    hints=["First turn the scores into probabilities."],
    permits=[gb.sigmoid],
    points=2,
)
def brier_score(z: Array, y: Array) -> float:
    """z and y have shape (N,). Return a number."""
    gap = gb.sigmoid(z) - y
    return np.mean(gap**2)


# A name, the lesson for a student who makes it, and a change to the code above.
brier_score.add_mistake(
    "sums_the_batch",
    "This sums over the batch; the score is a mean.",
    {"np.mean": "np.sum"},
)
brier_score.add_mistake(
    "skips_the_sigmoid",
    "This compares the label with the score, not the probability.",
    {"gb.sigmoid(z)": "z"},
)


# A different approach is written in full.
@brier_score.mistake("This is the error rate. Use the probability, not the decision.")
def counts_wrong_decisions(z: Array, y: Array) -> float:
    return np.mean((z > 0) != y)


@brier_score.mistake("This squares the mean. Square each gap, so that none cancel.")
def squares_the_mean(z: Array, y: Array) -> float:
    return np.average(gb.sigmoid(z) - y) ** 2


# A project: three parts that build on each other, and a finale.
@exercise(
    title="The loss and its gradient",
    statement=r"""
    A linear classifier gives the rows of $X$ the scores $S = XW^\top$. Let $T$ have a
    1 at each row's label, and 0 elsewhere. Return a dict of the `loss`
    $\|S - T\|^2 / 2N$ and its `gradient` with respect to $W$.""",
    inputs=lambda rng, size: (
        draw.numbers(rng, 3, size + 1),
        draw.numbers(rng, size, size + 1),
        rng.integers(3, size=size),
    ),
    edges=[(np.zeros((2, 1)), np.ones((3, 1)), np.zeros(3, int))],  # a class is absent
    points={"loss": 1, "gradient": 2},
)
def least_squares(W: Array, X: Array, y: Array) -> dict[str, Array]:
    """W is (K, n), X is (N, n), and y holds N labels from 0 to K - 1."""
    R = X @ W.T - np.eye(len(W))[y]
    return {"loss": np.sum(R**2) / (2 * len(X)), "gradient": R.T @ X / len(X)}


least_squares.add_mistake(
    "gradient_of_the_sum",
    "The loss is a mean, so its gradient is divided by N too.",
    {"@ X / len(X)": "@ X"},
)
least_squares.add_mistake(
    "no_half", "The loss is half the mean.", {"(2 * len(X))": "len(X)"}
)


def take_steps(answer: Any, lr: float, w: Array, gradients: list[Array]) -> Array:
    """A driver says how an answer is put to work. What it returns is judged."""
    optimizer = answer(lr)
    for gradient in gradients:
        w = optimizer.step(w, gradient)
    return w


@exercise(
    title="An optimizer with a memory",
    statement=r"Each step sets $v \gets 0.9v + g$, from $v = 0$, and returns "
    r"$w - \mathtt{lr} \cdot v$.",
    inputs=lambda rng, size: (
        draw.number(rng, 0.1, 1),
        draw.numbers(rng, size),
        list(draw.numbers(rng, size, size)),
    ),
    use=take_steps,
)
class Coasting:
    """Gradient descent with momentum."""

    def __init__(self, lr: float) -> None:
        """Keep what later steps will need."""
        self.lr, self.v = lr, np.zeros(())

    def step(self, w: Array, g: Array) -> Array:
        """Return the new weights, given their gradient g."""
        self.v = 0.9 * self.v + g
        return w - self.lr * self.v


Coasting.add_mistake("forgets", "The velocity must last.", {"0.9 * self.v + g": "g"})
Coasting.add_mistake("climbs", "Step against the gradient.", {"w - self": "w + self"})


@exercise(
    title="Learn from real images",
    statement="Train a classifier on `X` and `y`, and return its labels for `X_new`.",
    inputs=image_task(train=1000, held_back=800),
    bounds=at_least(0.65, "accuracy"),
    seconds=5,
    builds_on=[least_squares, Coasting],
    points=3,
)
def classify_clothes(X: Array, y: Array, X_new: Array) -> Array:
    """Rows hold pixels from 0 to 1, and labels run from 0 to 9."""
    W, optimizer = np.zeros((10, X.shape[1])), Coasting(10 / X.shape[1])
    for _ in range(100):
        W = optimizer.step(W, least_squares(W, X, y)["gradient"])
    return np.argmax(X_new @ W.T, axis=1)


classify_clothes.add_mistake("one_step", "Take many steps.", {"100": "1"})
classify_clothes.add_mistake("worst", "Take the top score.", {"argmax": "argmin"})


def gallery(images: Images) -> None:
    """Your classifier names some clothes that it has never seen."""
    import matplotlib.pyplot as plt

    labels = classify_clothes(images.X_train, images.y_train, images.X_test)
    print(f"Accuracy: {np.mean(labels == images.y_test):.0%}")
    _, axes = plt.subplots(1, 8, figsize=(10, 2))
    for ax, image, label in zip(axes, images.X_test, labels, strict=False):
        ax.imshow(image.reshape(28, 28), cmap="gray_r")
        ax.set(title=images.class_names[label], xticks=[], yticks=[])
    plt.show()


clothes = project(
    "clothes",
    title="A classifier of your own",
    introduction="Write a loss and an optimizer, and let them learn from images.",
    parts=[least_squares, Coasting, classify_clothes],
    finale=gallery,
    images=(1000, 200),
)
