"""The MLPs' defaults on small tasks, beside scikit-learn's on scaled data.

It takes about five minutes. The targets of regression are standardized for both.
"""

import argparse
import warnings
from importlib.metadata import version
from time import process_time
from typing import Any

import numpy as np
import small_tasks
from recording import record
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gradbook import estimators

SEEDS, TEST_ROWS = 10, 3000


def contest(task: small_tasks.Task) -> dict[str, Any]:
    """Mean scores on unseen rows, and the standard error of their difference."""
    kind = "MLPRegressor" if task.score == "r2" else "MLPClassifier"
    scores, seconds = np.zeros((2, 2, SEEDS))
    for seed in range(SEEDS):
        X, y = task.draw(np.random.default_rng(seed), task.rows + TEST_ROWS)
        ours = getattr(estimators, kind)(random_state=seed)
        peer = getattr(neural_network, kind)(random_state=seed)
        for k, model in enumerate([ours, make_pipeline(StandardScaler(), peer)]):
            start = process_time()
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(X[: task.rows], y[: task.rows])
            seconds[k, seed] = process_time() - start
            unseen = X[task.rows :], y[task.rows :]
            scores[k, seed] = get_scorer(task.score)(model, *unseen)
    return {
        "score": task.score,
        "gradbook": round(scores[0].mean(), 3),
        "scikit-learn": round(scores[1].mean(), 3),
        "standard error": round((scores[0] - scores[1]).std(ddof=1) / SEEDS**0.5, 3),
        "seconds": seconds.mean(axis=1).round(2).tolist(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the tasks tuned on")
    tuning = parser.parse_args().tuning
    tasks = small_tasks.TUNING if tuning else small_tasks.FRESH
    figures = {name: contest(task) for name, task in tasks.items()}
    peers = {"scikit-learn": version("scikit-learn")}
    record(
        "network-defaults" + "-tuning" * tuning, {"peers": peers, "figures": figures}
    )
