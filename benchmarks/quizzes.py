"""Which exercises give questions, and whether the right choice can be told by its look.

The guesser is a random forest. It learns from the printed choices of some exercises,
and answers the questions of others. It is not one of the rules that were balanced.
"""

import time
from collections import Counter
from typing import Any

import numpy as np
from recording import record
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

from gradbook.exercises import catalogue
from gradbook.tools.quizzes import pages, papers
from gradbook.tools.quizzes.questions import BUG, VALUE, Pool, Question, pools_of

EACH = 100  # questions from an exercise


def printed(question: Question) -> np.ndarray:
    """A row for each choice: its own figures, and then the others' in rising order."""
    if question.mistake:
        texts = ["".join(case.lines) for case in question.cases]
        rows = [[len(text), *map(text.count, "-.,[0123456789")] for text in texts]
        own = np.array(rows, float)
        return np.hstack([own, own - np.median(own, axis=0)])
    x = np.array(question.values)
    others = [np.sort(np.delete(x, k)) for k in range(len(x))]
    scale = np.abs(x).max()
    return np.array(
        [
            [mine, mine % 1, *(rest - mine) / scale, *np.sort(rest / (mine or 1e-3))]
            for mine, rest in zip(x, others, strict=True)
        ]
    )


def guessed(pools: list[Pool], balanced: bool) -> float:
    rng = np.random.default_rng(0)
    rows = [
        printed(pool.questions[k])
        for pool in pools
        for k in rng.choice(
            len(pool.questions), EACH, p=pool.chances if balanced else None
        )
    ]
    X, y = np.vstack(rows), np.tile([1, 0, 0, 0], len(rows))
    scores = cross_val_predict(
        RandomForestClassifier(60, min_samples_leaf=10, random_state=0),
        X,
        y,
        groups=np.arange(len(y)) // (4 * EACH),
        cv=GroupKFold(5),
        method="predict_proba",
    )[:, 1]
    scores = (scores + 1e-9 * rng.random(len(scores))).reshape(-1, 4)  # breaks ties
    return round(float(np.mean(scores.argmax(axis=1) == 0)), 3)


def measure() -> dict[str, Any]:
    exercises = list(catalogue.built_in().values())
    start = time.process_time()
    offers = {exercise: papers.kinds_of(exercise) for exercise in exercises}
    figures: dict[str, Any] = {
        "exercises": len(exercises),
        "seconds_for_all_pools": round(time.process_time() - start),
        "with_a_question": sum(map(bool, offers.values())),
        "by_chapter": Counter(e.chapter for e in exercises if offers[e]),
        "without": Counter(pools_of(e)[VALUE] for e in exercises if not offers[e]),
    }
    for kind in (VALUE, BUG):
        pools = [offer[kind] for offer in offers.values() if kind in offer]
        figures[kind] = {
            "exercises": len(pools),
            "guessed": guessed(pools, balanced=True),
            "guessed_without_balance": guessed(pools, balanced=False),
        }
    start = time.process_time()
    plan = papers.plan(exercises, 5, seed=1)
    drawn = [papers.paper_for(str(k), "", plan, seed=1) for k in range(2500)]
    pages.render("Quiz", drawn, seed=1)
    seconds = round(time.process_time() - start, 1)
    return figures | {
        "2500_papers": {"seconds": seconds, "twins": papers.count_twins(drawn)}
    }


if __name__ == "__main__":
    record("quizzes", measure())
