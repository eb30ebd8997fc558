"""An exercise as Markdown: for its chapter, and for a notebook of its own."""

import numpy as np

from gradbook.exercises.assembly import Project
from gradbook.exercises.carrying import provided
from gradbook.exercises.definition import Exercise
from gradbook.exercises.sheets import absolute_tolerance, typical_sizes

KINDS = {"implement": "Implement", "derive": "Derive", "debug": "Debug"}


def task(exercise: Exercise) -> str:
    """The statement, after a line that says what it may use and how it is marked."""
    points = f"{exercise.points:g} point{'s' * (exercise.points != 1)}"
    if shares := [f"{n:g} for `{name}`" for name, n in exercise.shares.items()]:
        points += f" ({', '.join(shares)})"
    terms = [f"{KINDS[exercise.kind]}, {points}."]
    if not exercise.judge:
        tools = ["NumPy", *(f"`gb.{name}`" for name in exercise.lent)]
        tools += [f"your `{part.name}`" for part in exercise.builds_on]
        terms += [f"You may use {_listed(tools)}.", *_marking(exercise)]
    return f"*{' '.join(terms)}*\n\n{exercise.statement}"


def for_notebook(exercise: Exercise, number: int, exam: bool = False) -> str:
    """Plain Markdown and HTML, which Colab and Jupyter both show."""
    hints = [
        f"<details><summary>Hint {k}</summary>\n\n{hint}\n\n</details>"
        for k, hint in enumerate([] if exam else exercise.hints, start=1)
    ]
    return "\n\n".join([f"## {number}. {exercise.title}", task(exercise), *hints])


def for_book(exercise: Exercise, private: bool = False) -> str:
    """MyST. A private exercise has no cell to run, and never a solution.

    A project's introduction comes with its first part, and its finale with its last.
    """
    label = "code-" + exercise.name.replace("_", "-")
    hints = [
        f":::{{dropdown}} Hint {k}\n:class-container: hint-fold\n\n{hint}\n:::"
        for k, hint in enumerate(exercise.hints, start=1)
    ]
    body = "\n\n".join([task(exercise), *hints])
    project = exercise.project
    parts = [project.introduction] if project and exercise is project.parts[0] else []
    parts += [f"::::{{exercise}} {exercise.title}\n:label: {label}\n\n{body}\n::::"]
    if private:
        return "\n\n".join([*parts, f"```python\n{exercise.stub()}\n```"])
    parts += [
        _cell(f"{imports(exercise)}{exercise.stub()}\n\n\ncheck({exercise.name})"),
        f"```{{solution-start}} {label}\n:class: dropdown\n```",
        f"```python\n{exercise.source()}\n```",
        exercise.explanation,
        "```{solution-end}\n```",
    ]
    if project and project.finale and exercise is project.parts[-1]:
        loader = "from gradbook.exercises.training import load_images\n\n\n"
        parts += ["### Finale", project.finale_text(), _cell(loader + finale(project))]
    return "\n\n".join(parts)


def imports(exercise: Exercise) -> str:
    """What an answer needs from its support modules, where gradbook is installed."""
    lines = [
        f"from {module} import {', '.join(provided({'support': [module]}))}\n"
        for module in exercise.support
    ]
    return "".join(lines) + "\n\n" * bool(lines)


def finale(project: Project) -> str:
    """The finale's cell. While a part is blank, it says so and does not fail."""
    definition, _, call = project.finale_code().rpartition("\n")
    return (
        f"{definition}\ntry:\n    {call}\nexcept NotImplementedError:\n"
        '    print("The finale runs your own code: write the parts above first.")'
    )


def _cell(code: str) -> str:
    return f"```{{code-cell}} ipython3\n:tags: [remove-output]\n\n{code}\n```"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _marking(exercise: Exercise) -> list[str]:
    """Its precision, its fixed bounds and its time."""
    terms = []
    if typical_sizes(exercise):
        rtol, atol = exercise.rtol, absolute_tolerance(exercise)
        allowed = [f"{_figure(rtol)} of its size"] * bool(rtol)
        allowed += [_figure(atol)] * bool(atol)
        within = f"right to {', plus '.join(allowed)}" if allowed else "exact"
        terms.append(f"Each number must be {within}.")
    for output, (side, limit, measure) in exercise.bounds.items():
        subject = f"`{output}`" if output else "The result"
        subject = f"The {measure} on held-back data" if measure else subject
        if not callable(limit):
            terms.append(f"{subject} must be {side} {limit:g}.")
    if exercise.seconds:
        terms.append(f"Its check may take {exercise.seconds:g} s of processor time.")
    return terms


def _figure(x: float) -> str:
    """To one digit, rounded down, so that the promise holds."""
    digit, _, power = np.format_float_scientific(x, 6, unique=False).partition("e")
    return f"{digit[0]}e{int(power)}"
