"""A project: exercises that build on each other, and end with a run on real images."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gradbook.exercises import source
from gradbook.exercises.definition import Exercise
from gradbook.exercises.training import MOST_SHOWN
from gradbook.exercises.validation import check_text
from gradbook.exercises.variants import free_names


@dataclass(eq=False)
class Project:
    """See `project`, which makes one."""

    name: str
    title: str
    introduction: str
    parts: list[Exercise]
    finale: Callable[..., Any] | None
    images: tuple[int, int]
    number: int

    def finale_text(self) -> str:
        """What the finale does, in Markdown."""
        return inspect.getdoc(self.finale) or ""

    def finale_code(self) -> str:
        """The finale and its call, for a place that defines `load_images`."""
        head = source.head_of(self.finale, "finale", doc=False)
        definition = source.joined(head, source.body_of(self.finale))
        return f"{definition}\n\n\nfinale(load_images{self.images})"


def project(
    name: str,
    *,
    title: str,
    introduction: str,
    parts: Sequence[Exercise],
    finale: Callable[..., Any] | None = None,
    images: tuple[int, int] = (2000, 500),
    number: int = 0,
) -> Project:
    """Make exercises into the parts of a project. Keep the result in a variable.

    Args:
        name: A slug. It becomes the parts' chapter, so `gradbook assign` takes it, and
            the book's page of that name shows the project at its exercises' marker.
        introduction: Markdown, shown before the first part.
        parts: In order. Each comes after those that it builds on.
        finale: A function of one argument, which has the fields of
            ``gb.datasets.Images``, with 784 pixels to a row. It calls the parts by
            name, so it runs the student's own, and imports Matplotlib inside itself.
            Its docstring, in Markdown, introduces it. It earns no points.
        images: How many training and test images the finale gets. They travel in the
            notebook, at about 300 kB a thousand.
        number: Its place among the book's projects.
    """
    if not (isinstance(name, str) and re.fullmatch(r"[\w-]+", name)):
        raise ValueError(f"project {name!r}: give a name like softmax-from-scratch")
    check_text(str(introduction), f"project {name}: its introduction")
    introduction = inspect.cleandoc(str(introduction)).strip()
    if fault := _in_parts(name, parts):
        raise ValueError(f"project {name}: {fault}")
    made = Project(name, str(title), introduction, [*parts], finale, images, number)
    if finale is not None and (fault := _in_finale(made)):
        raise ValueError(f"project {name}: {fault}")
    for part in parts:
        part.chapter, part.project = name, made
    return made


def _in_parts(name: str, parts: Any) -> str:
    listed = isinstance(parts, list | tuple) and parts
    if not (listed and all(isinstance(part, Exercise) for part in parts)):
        return "parts must be a list of exercises, by their variables"
    for k, part in enumerate(parts):
        if part in parts[:k]:
            return f"{part.name} is listed twice"
        if part.project or part.chapter not in ("", name):
            return f"{part.name} already belongs to {part.chapter}"
        if later := [other for other in part.builds_on if other in parts[k:]]:
            return f"{part.name} builds on {later[0].name}, which must come before it"
    return ""


def _in_finale(made: Project) -> str:
    finale, counts = made.finale, made.images
    if not inspect.isfunction(finale) or finale.__code__.co_argcount != 1:
        return "finale must be a function of one argument, the images"
    pair = isinstance(counts, tuple) and [type(n) for n in counts] == [int, int]
    if not (
        pair and min(counts) > 0 and counts[1] <= 2000 and sum(counts) <= MOST_SHOWN
    ):
        return (
            "images must be two counts such as (2000, 500), of at most "
            f"{MOST_SHOWN} in all and 2000 test images"
        )
    known = {"np", "gb", "finale", "load_images"}
    for part in made.parts:
        known |= {part.name, *part.scope()}
    if unknown := free_names(made.finale_code()) - known:
        return (
            f"the finale uses the unknown name {min(unknown)}. It must stand alone, "
            "with np, the parts, and imports inside it."
        )
    return ""
