"""One definition gives an exercise's statement, stub, hints, solution and marks."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gradbook.activations import sigmoid
from gradbook.exercises.changes import Changes
from gradbook.exercises.variants import Variant, body_of
from gradbook.losses import log_softmax, softmax

Answer: TypeAlias = Callable[..., Any]
Inputs: TypeAlias = Callable[[np.random.Generator, int], tuple[Any, ...]]

LENDABLE: dict[str, Answer] = {f.__name__: f for f in (sigmoid, softmax, log_softmax)}


class Mistake(NamedTuple):
    """A plausible wrong answer, and the sentence for a student who gives it."""

    function: Answer
    lesson: str

    @property
    def name(self) -> str:
        return self.function.__name__


@dataclass(eq=False)
class Exercise:
    """See `exercise`, which makes one."""

    reference: Answer
    chapter: str
    title: str
    kind: str
    points: float
    statement: str
    hints: Sequence[str]
    explanation: str
    inputs: Inputs
    extreme: Inputs | None
    lent: list[str]
    rtol: float
    atol: float | None
    mistakes: list[Mistake] = field(default_factory=list)
    buggy: Answer | None = None

    @property
    def name(self) -> str:
        return self.reference.__name__

    def add_mistake(self, name: str, lesson: str, changes: Changes) -> None:
        """Add a wrong answer that is the reference with a small change.

        Args:
            name: What reports call it, such as ``"sums_the_batch"``.
            lesson: What to tell a student who gives it.
            changes: ``{"old": "new"}``, with one pair or more. Each old piece must
                occur exactly once in the reference's body, in whole names and
                operators. Spaces, line breaks and comments do not count.
        """
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(
                f"{self.name}, mistake {name!r}: give a name like sums_the_batch, "
                "and then the lesson"
            )
        self.mistakes.append(Mistake(Variant(self.reference, changes, name), lesson))

    def add_starter(self, changes: Changes) -> None:
        """Hand out the reference for debugging, with these faults and no comments."""
        if self.buggy:
            raise ValueError(f"{self.name} has a starter: give all its faults at once")
        self.buggy = Variant(self.reference, changes)

    def mistake(self, lesson: str) -> Callable[[Answer], Answer]:
        """Decorate a wrong answer. Its function's name becomes the mistake's."""

        def register(function: Answer) -> Answer:
            self.mistakes.append(Mistake(function, lesson))
            return function

        return register

    def starter(self, function: Answer) -> Answer:
        """Decorate the faulty code that a debugging exercise hands out."""
        if not callable(function):
            raise ValueError(f"to give changes, write {self.name}.add_starter(...)")
        self.buggy = function
        return function

    def validate(self) -> None:
        """Make every change now, and report the first that is faulty."""
        names = [m.name for m in self.mistakes]
        for answer in [*(m.function for m in self.mistakes), self.buggy]:
            if isinstance(answer, Variant):
                if names.count(answer.__name__) > 1:
                    raise ValueError(f"{answer.label}: two mistakes have this name")
                body_of(answer)

    def stub(self) -> str:
        """The code that a student starts from."""
        if self.buggy:
            return self.source(self.buggy)
        return self._head() + "    raise NotImplementedError"

    def source(self, function: Answer | None = None) -> str:
        """The reference or a mistake, as a student would have written it."""
        body = body_of(function or self.reference)
        return self._head() + textwrap.indent(body, "    ")

    def parameters(self) -> list[str]:
        """The names of the arguments."""
        return list(inspect.signature(self.reference).parameters)

    def _head(self) -> str:
        head = f"def {self.name}({', '.join(self.parameters())}):\n"
        if doc := inspect.getdoc(self.reference):
            closing = "\n" * ("\n" in doc)
            head += textwrap.indent(f'"""{doc}{closing}"""\n', "    ")
        return head


def exercise(
    *,
    chapter: str,
    title: str,
    statement: str,
    inputs: Inputs,
    extreme: Inputs | None = None,
    kind: Literal["implement", "derive", "debug"] = "implement",
    points: float = 1,
    hints: Sequence[str] = (),
    explanation: str = "",
    permits: Sequence[Answer] = (),
    rtol: float = 1e-5,
    atol: float | None = None,
) -> Callable[[Answer], Exercise]:
    """Decorate a reference solution. Its name and docstring go into the stub.

    Args:
        chapter: The slug of the chapter that it belongs to.
        statement: The task, in Markdown with $math$. So are hints and explanation.
        inputs: A function ``(rng, size)`` that returns a tuple of arguments. The size
            runs from 1, for the smallest case that makes sense, to 5.
        extreme: Like `inputs`, for values on which a careless formula overflows.
        points: 1 for a warm-up, 2 for a core exercise and 3 for a hard one.
        hints: From a nudge to nearly the answer. Each is folded on its own.
        explanation: Why the solution is right. It is shown only with the solution.
        permits: Which of ``gb.sigmoid``, ``gb.softmax`` and ``gb.log_softmax`` an
            answer may call. NumPy and plain Python are always permitted.
        rtol: A number is right within ``atol + rtol * abs(expected)``.
        atol: By default, a few millionths of a typical result, and at least 1e-8, so
            that an answer in float32 is still right where its terms cancel.
    """
    if any(function not in LENDABLE.values() for function in permits):
        raise ValueError(f"permits may list only gb.{', gb.'.join(LENDABLE)}")
    return lambda reference: Exercise(
        reference,
        chapter,
        title,
        kind,
        points,
        inspect.cleandoc(statement).strip(),
        [inspect.cleandoc(hint).strip() for hint in hints],
        inspect.cleandoc(explanation).strip(),
        inputs,
        extreme,
        [function.__name__ for function in permits],
        rtol,
        atol,
    )
