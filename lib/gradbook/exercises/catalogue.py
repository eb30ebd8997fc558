"""The exercises that there are: the book's own, and an instructor's private ones."""

import runpy
import traceback
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from gradbook.exercises.definition import Exercise

# In the order of the book.
MODULES = (
    "prerequisites",
    "logistic_regression",
    "softmax_regression",
    "neurons_and_activations",
    "networks",
    "backpropagation",
    "beyond_the_chain",
    "gradient_descent",
    "momentum_and_nesterov",
    "convexity_and_curvature",
    "adaptive_methods",
    "gpu_speedups",
    "kernels_and_graphs",
    "data_parallel",
    "reproducing_results",
)


@cache
def built_in() -> dict[str, Exercise]:
    """The book's exercises, by name."""
    modules = (import_module(f"gradbook.exercises.chapters.{name}") for name in MODULES)
    return by_name(e for module in modules for e in _defined_in(vars(module)))


def private(files: Iterable[Path]) -> list[Exercise]:
    """The exercises that an instructor's own Python files define."""
    found = []
    for file in files:
        try:
            names = runpy.run_path(str(file))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename == str(file)]
            lines = traceback.format_list(own[-1:])
            where = "".join(lines + traceback.format_exception_only(error))
            raise ValueError(f"{file} does not run.\n{where}") from error
        if not (new := [e for e in _defined_in(names) if e not in built_in().values()]):
            raise ValueError(
                f"{file} defines no exercise: decorate one with @exercise(...)"
            )
        for exercise in new:
            exercise.validate()
        found += new
    return found


def by_name(exercises: Iterable[Exercise]) -> dict[str, Exercise]:
    """Refuses two of one name, since `check` finds an exercise by its name."""
    named: dict[str, Exercise] = {}
    for exercise in exercises:
        if named.setdefault(exercise.name, exercise) is not exercise:
            raise ValueError(f"two exercises are named {exercise.name}; rename one")
    return named


def _defined_in(names: Mapping[str, Any]) -> list[Exercise]:
    return [value for value in names.values() if isinstance(value, Exercise)]
