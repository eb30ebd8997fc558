"""Choose a quiz's exercises, and draw each student's paper."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gradbook.exercises.definition import Exercise
from gradbook.tools.quizzes.questions import (
    BUG,
    CHOICES,
    VALUE,
    Pool,
    Question,
    pools_of,
    rounded,
)

LETTERS = "ABCD"
USUAL_QUESTIONS = 5


class Item(NamedTuple):
    """A question as it stands on one paper."""

    pool: Pool
    question: Question
    order: list[int]  # the question's choices as they are printed: 0 is the right one

    @property
    def answer(self) -> str:
        return LETTERS[self.order.index(0)]

    @property
    def figures(self) -> list[str]:
        """The question's values, all with as many decimals as the longest needs."""
        values = self.question.values
        decimals = max(len(f"{x:.9f}".rstrip("0").partition(".")[2]) for x in values)
        return [f"{x:.{decimals}f}".replace("-", "−") for x in values]

    def mistakes(self, choice: int) -> list[str]:
        """Every named mistake that leads to this value."""
        (case,), entry, values, _ = self.question
        found = case.wrong.items()
        return [name for name, got in found if rounded(got[entry]) == values[choice]]


class Paper(NamedTuple):
    """One student's."""

    key: str  # the student's ID, or the paper's number
    name: str
    items: list[Item]


def plan(exercises: Sequence[Exercise], count: int | None, seed: int) -> list[Pool]:
    """What everyone is asked about. A third of the questions are on bugs, if they can.

    No exercise comes twice, since a bug's code would give away the value.
    """
    usable = [e for e in exercises if kinds_of(e)]
    if not usable:
        raise ValueError("None of these exercises gives a question.")
    count = count or min(USUAL_QUESTIONS, len(usable))
    if count > len(usable):
        raise ValueError(
            f"{count} questions need as many exercises, and {len(usable)} of these "
            "give one. Name more chapters or exercises, or ask for fewer."
        )
    usable.sort(key=lambda exercise: exercise.name)
    order = np.random.default_rng(seed).permutation(len(usable))
    offers = [kinds_of(usable[k]) for k in order]
    on_bugs = [o for o in sorted(offers, key=len) if BUG in o][: round(count / 3)]
    pools = [offer[BUG] for offer in on_bugs]
    taken = {pool.exercise for pool in pools}
    rest = [offer.get(VALUE) or offer[BUG] for offer in offers]
    rest = sorted(rest, key=lambda pool: pool.kind == BUG)
    return [*pools, *(pool for pool in rest if pool.exercise not in taken)][:count]


def kinds_of(exercise: Exercise) -> dict[str, Pool]:
    """The pools that it has."""
    return {k: pool for k, pool in pools_of(exercise).items() if isinstance(pool, Pool)}


def paper_for(key: str, name: str, pools: list[Pool], seed: int) -> Paper:
    """It depends on the seed and this student's key, and on nobody else."""
    rng, items = np.random.default_rng([seed, *key.encode()]), []
    for k in rng.permutation(len(pools)):
        pool = pools[k]
        question = pool.questions[rng.choice(len(pool.questions), p=pool.chances)]
        items.append(Item(pool, question, rng.permutation(CHOICES).tolist()))
    return Paper(key, name, items)


def count_twins(papers: Sequence[Paper]) -> int:
    """How many papers have just the inputs of another, in whatever order."""
    counts = Counter(
        frozenset(id(case) for item in paper.items for case in item.question.cases)
        for paper in papers
    )
    return sum(count for count in counts.values() if count > 1)
