"""Keep the right choice from standing out.

Mistakes scatter around the right value, so it tends to be the middle one, or the one
that others are the half or the negative of. Questions are therefore drawn with weights
under which the right choice takes each rank equally often, by each of several looks.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from gradbook.arrays import Array
from gradbook.tools.quizzes.cases import NUMBER, Case

FACTORS = np.log([1, 2, 3, 4, 5, 10])


def of_numbers(values: Sequence[float], given: Sequence[float]) -> list[Array]:
    """What can be seen of each choice without working it out."""
    x = np.array(values)
    logs = np.log(abs(x) + 1e-9)
    ratios = abs(logs[:, None] - logs)
    return [
        x,
        abs(x),
        abs(x[:, None] - x).sum(axis=1).round(9),
        np.sort(abs(x[:, None] - x))[:, 1].round(9),  # how near its neighbour is
        np.sort(ratios)[:, 1].round(9),
        (abs(ratios[..., None] - FACTORS) < 0.01).sum(axis=(1, 2)),
        (x[:, None] == -x).sum(axis=1),
        (np.sign(x[:, None]) == np.sign(x)).sum(axis=1),
        np.array([len(f"{abs(value) % 1:.6g}") for value in x]),
        np.isin(abs(x), np.abs([0, 1, *given])),
    ]


def of_inputs(cases: Sequence[Case]) -> list[Array]:
    """What can be seen of each input without reading the code."""
    traits = np.array([[*map(_traits, case.lines)] for case in cases])
    whole = np.array([_traits("".join(case.lines)) for case in cases])
    # For each input, argument and trait: how many of the inputs are like it there.
    alike = (traits[:, None] == traits).sum(axis=1)
    alike_in_kind = ((traits[:, None] > 0) == (traits > 0)).sum(axis=1)
    the_odd_one = (alike == 1) & (alike.max(axis=0) == len(cases) - 1)
    return [
        *whole.T,
        alike.sum(axis=(1, 2)),
        the_odd_one.sum(axis=(1, 2)),
        (alike_in_kind == 1).sum(axis=(1, 2)),
    ]


@cache
def _traits(text: str) -> list[float]:
    x = np.array([*map(float, NUMBER.findall(text))])
    counts = [np.sum(x < 0), np.sum(x > 0), np.sum(x == 0), np.sum(abs(x) == 1)]
    sizes = [abs(x).max(initial=0), abs(x).sum().round(9)]
    return [len(text), len(x), len(x) - len(set(x)), *map(int, counts), *sizes]


def balance(looks: Array) -> tuple[Array, float]:
    """Weights for questions, and how often the best rule of thumb is then right.

    `looks` has the shape (questions, looks, choices), with the right choice first. A
    rule of thumb takes the choice of some rank by some look, and guesses among ties.
    """
    choices = looks.shape[-1]
    below = (looks < looks[..., :1]).sum(axis=-1, keepdims=True)
    tied = (looks == looks[..., :1]).sum(axis=-1, keepdims=True)
    ranks = np.arange(choices)
    wins = ((below <= ranks) & (ranks < below + tied)) / tied
    wins = wins.reshape(len(looks), -1)
    # Descent on the dual of "the most even weights under which every rule is chance".
    prices = np.zeros(wins.shape[1])
    for _ in range(400):
        weights = np.exp(-wins @ prices)
        weights /= weights.sum()
        prices += 0.5 * (weights @ wins - 1 / choices - 0.01 * prices)
    return weights, float((weights @ wins).max())
