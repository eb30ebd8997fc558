"""What the build adds to a chapter's source, and what it can take away."""

import re
from collections.abc import Iterable

from gradbook.exercises import catalogue, text
from gradbook.exercises.assembly import Project
from gradbook.exercises.definition import Exercise

DOWNLOADS = "_files"  # in book/: Markdown and notebooks that are files, and no pages
PLACEHOLDER = "<!-- graded exercises -->"
SOLUTION = re.compile(r"```\{solution-start\}.*?```\{solution-end\}\n```\n?", re.DOTALL)
SLIDE = re.compile(r"^:::\{slide\}.*?^:::\n", re.DOTALL | re.MULTILINE)
INTRODUCTION = """### In code

Complete each one. Unless it says so, leave its arguments unchanged. `check` tries your
answer on many inputs, and if it is wrong, tells you how.{command}

```{{code-cell}} ipython3
import numpy as np

import gradbook as gb
from gradbook.exercises import check
```"""
COMMAND = """ The command
`gradbook assign {chapter} --out practice` writes these exercises to a notebook of their
own, which runs in Jupyter or on Colab."""


def with_exercises(source: str, chapter: str, private: Iterable[Exercise] = ()) -> str:
    """The source, with the chapter's graded exercises in their placeholder's place."""
    if PLACEHOLDER not in source:
        return source
    public = [e for e in catalogue.built_in().values() if e.chapter == chapter]
    command = COMMAND.format(chapter=chapter) if public else ""
    parts = [INTRODUCTION.format(command=command), *map(text.for_book, public)]
    parts += [text.for_book(e, private=True) for e in private if e.chapter == chapter]
    return source.replace(PLACEHOLDER, "\n\n".join(parts) if parts[1:] else "")


def for_private_project(project: Project) -> str:
    """A whole page, with no solutions and no cells to run."""
    parts = [text.for_book(part, private=True) for part in project.parts]
    return "\n\n".join([f"# {project.title}", *parts]) + "\n"


def without_solutions(source: str, page: str = "A page") -> str:
    """The source less every solution, with the checks that are inside them."""
    left = SOLUTION.sub("", source)
    if other := re.search(r"(?:```|:::|~~~) *\{solution.*", left):
        raise ValueError(
            f"{page} has a solution that cannot be left out, at {other[0]}. Put it "
            "between a {solution-start} and a {solution-end}, each in three backticks."
        )
    return left


def without_slides(source: str) -> str:
    """The source less the words that only its deck shows."""
    return SLIDE.sub("", source)
