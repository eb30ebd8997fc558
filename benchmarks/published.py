"""Rerun the published results on the full data, then choose and test our own recipe.

Each run has a name, such as rows/nielsen/0, candidates/mnist/adamw or recipes/mnist/0.
It is recorded as soon as it ends, beside those that were recorded before.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import redirect_stdout
from fnmatch import fnmatch
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

from recording import record

from gradbook.experiments.published.pieces import hold_out
from gradbook.experiments.published.recipe import CANDIDATES, follow
from gradbook.experiments.published.rows import FOLLOW_UPS, FULL_SETS, TABLE, Row
from gradbook.lab import recorded

Figures: TypeAlias = dict[str, Any]


def percent(accuracy: float) -> float:
    return round(100 * float(accuracy), 2)


def repeat(row: Row, seed: int) -> Figures:
    marks, curve = row.run(seed)
    figures = {"accuracy": percent(marks.mean())}
    return figures | ({"curve": [percent(a) for a in curve]} if curve else {})


def validate(data_name: str, candidate: str) -> Figures:
    data = hold_out(FULL_SETS[data_name]())
    net = follow(CANDIDATES[candidate], data, seed=0)
    return {"accuracy": percent(net.accuracy(data.X_test, data.y_test))}


def examine(data_name: str, seed: int, results: Figures, timed: bool) -> Figures:
    """Train the best candidate on all the training images, and test it."""
    scores = results["candidates"].get(data_name, {})
    if not set(CANDIDATES) <= set(scores):
        raise SystemExit(f"There is no choice yet: run 'candidates/{data_name}' first.")
    choice = max(CANDIDATES, key=lambda name: scores[name]["accuracy"])
    data, start = FULL_SETS[data_name](), perf_counter()
    net = follow(CANDIDATES[choice], data, seed)
    time = {"seconds": round(perf_counter() - start, 1)} if timed else {}
    accuracy = percent(net.accuracy(data.X_test, data.y_test))
    return {"choice": choice, "accuracy": accuracy} | time


def all_runs(results: Figures, timed: bool) -> dict[str, Callable[[], Figures]]:
    runs: dict[str, Callable[[], Figures]] = {}
    for name, row in (TABLE | FOLLOW_UPS).items():
        for seed in range(row.seeds):
            runs[f"rows/{name}/{seed}"] = partial(repeat, row, seed)
    for data in FULL_SETS:
        for name in CANDIDATES:
            runs[f"candidates/{data}/{name}"] = partial(validate, data, name)
        for seed in range(3):
            runs[f"recipes/{data}/{seed}"] = partial(
                examine, data, seed, results, timed
            )
    return runs


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("only", nargs="*", help="names, their first parts, or patterns with *")
    add("--missing", action="store_true", help="skip the runs that are recorded")
    add("--untimed", action="store_true", help="record no times: the machine is busy")
    options = parser.parse_args()

    before = recorded("published") or {}
    results = {part: before.get(part, {}) for part in ("rows", "candidates", "recipes")}
    runs, chosen = all_runs(results, not options.untimed), []
    for pattern in options.only or ["*"]:
        found = [name for name in runs if fnmatch(f"{name}/", f"{pattern}/*")]
        if not found:
            parser.error(f"no run is called {pattern!r}. They are: {', '.join(runs)}")
        chosen += found

    for name in filter(chosen.__contains__, runs):
        part, group, key = name.split("/")
        if not (options.missing and key in results[part].get(group, {})):
            figures = runs[name]()
            results[part].setdefault(group, {})[key] = figures
            with redirect_stdout(None):  # or it would print every figure every time
                record("published", results)
            print(name, figures["accuracy"], flush=True)


if __name__ == "__main__":
    main()
