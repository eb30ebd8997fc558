"""A private exercise, to copy from. Keep your own file out of public repositories."""

import numpy as np

import gradbook as gb
from gradbook.arrays import Array
from gradbook.exercises import draw, exercise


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
