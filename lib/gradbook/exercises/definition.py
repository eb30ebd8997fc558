"""One definition gives an exercise's statement, stub, hints, solution and marks."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

import gradbook as gb
from gradbook.activations import sigmoid
from gradbook.exercises import draw, source
from gradbook.exercises.bounds import Bound
from gradbook.exercises.carrying import defined, provided
from gradbook.exercises.changes import Changes
from gradbook.exercises.validation import check_arguments, check_code
from gradbook.exercises.variants import Variant, body_of
from gradbook.losses import log_softmax, softmax

if TYPE_CHECKING:
    from gradbook.exercises.assembly import Project

Answer: TypeAlias = Callable[..., Any]
Inputs: TypeAlias = Callable[[np.random.Generator, int], tuple[Any, ...]]
Cases: TypeAlias = Sequence[tuple[Any, ...]]
Edges: TypeAlias = Cases | Callable[[np.random.Generator], Cases]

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
    inputs: Inputs | None
    extreme: Inputs | None
    lent: list[str]
    rtol: float
    atol: float | None
    mistakes: list[Mistake] = field(default_factory=list)
    buggy: Answer | None = None
    edges: Edges = ()
    variations: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    repeats: int = 4
    seconds: float | None = None
    use: Answer | None = None
    given: Sequence[str] = ()
    shares: dict[str, float] = field(default_factory=dict)  # each output's points
    bounds: dict[str, Bound] = field(default_factory=dict)  # "" is the whole result
    support: list[str] = field(default_factory=list)
    builds_on: list["Exercise"] = field(default_factory=list)  # and theirs, in order
    judge: Answer | None = None
    task: Any = None
    project: "Project | None" = None

    @property
    def name(self) -> str:
        return self.reference.__name__

    @property
    def trains(self) -> bool:
        """Whether it is marked on held-back data."""
        return any(bound.measure for bound in self.bounds.values())

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """The reference, so that a later part can call this one by its name."""
        return self.reference(*arguments, **options)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[Any, ...]:
        """And so that a later class can be derived from this one."""
        return (self.reference,)

    def add_edge(self, size: int = 3, /, **values: Any) -> None:
        """Add an edge that is a drawn input with these arguments replaced.

        It is the same for every seed. A list stands for an array where one was drawn,
        and a number fills it: ``add_edge(b=0)``, or ``add_edge(z=[0, 9], y=[1, 0])``.
        """
        self.variations.append((size, values))

    def edge_cases(self, rng: np.random.Generator) -> list[tuple[Any, ...]]:
        """Those that `edges` gives, and those of `add_edge`."""
        cases = list(self.edges(rng) if callable(self.edges) else self.edges)
        for seed, (size, values) in enumerate(self.variations):
            drawn = (
                self.inputs(np.random.default_rng(seed), size) if self.inputs else ()
            )
            case = dict(zip(self.parameters(), drawn, strict=True))
            if odd := set(values) - set(case):
                raise ValueError(f"an edge sets {min(odd)}, which is not an argument")
            case |= {name: draw.like(case[name], values[name]) for name in values}
            cases.append(tuple(case.values()))
        return cases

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
        variant = Variant(self.reference, changes, name, self.scope)
        self.mistakes.append(Mistake(variant, lesson))

    def add_starter(self, changes: Changes) -> None:
        """Hand out the reference for debugging, with these faults and no comments."""
        if self.buggy:
            raise ValueError(f"{self.name} has a starter: give all its faults at once")
        self.buggy = Variant(self.reference, changes, "", self.scope)

    def mistake(self, lesson: str) -> Callable[[Answer], Answer]:
        """Decorate a wrong answer. Its function's name becomes the mistake's."""
        if not isinstance(lesson, str):
            raise ValueError(f'give the lesson: @{self.name}.mistake("This sums ...")')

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
        check_code(self)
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
        return source.blank(self.reference, self.given)

    def source(self, function: Answer | None = None) -> str:
        """The reference or a mistake, as a student would have written it."""
        head = source.head_of(self.reference)
        if inspect.isfunction(function) and function is not self.buggy:
            own = inspect.signature(function).parameters
            if list(own) != list(inspect.signature(self.reference).parameters):
                head = source.head_of(function, self.name)
        return source.joined(head, body_of(function or self.reference))

    def driver(self) -> str:
        """The source of `use`, under the name that a sheet gives it."""
        head = source.head_of(self.use, "driver", doc=False)
        return source.joined(head, source.body_of(self.use))

    def scope(self) -> dict[str, Any]:
        """What an answer finds around it: np, gb, support and right earlier parts."""
        earlier = "\n".join(part.source() for part in self.builds_on)
        return defined(earlier, {"gb": gb, **provided({"support": self.support})})

    def parameters(self) -> list[str]:
        """The names of the inputs."""
        if self.use:
            return list(inspect.signature(self.use).parameters)[1:]
        return list(inspect.signature(self.reference).parameters)


def exercise(
    *,
    title: str,
    statement: str,
    chapter: str = "",
    inputs: Inputs | None = None,
    extreme: Inputs | None = None,
    edges: Edges = (),
    kind: Literal["implement", "derive", "debug"] = "implement",
    points: float | Mapping[str, float] = 1,
    hints: Sequence[str] = (),
    explanation: str = "",
    permits: Sequence[Answer] = (),
    rtol: float = 1e-5,
    atol: float | None = None,
    use: Answer | None = None,
    given: Sequence[str] = (),
    builds_on: Sequence[Exercise] = (),
    bounds: Bound | Mapping[str, Bound] | None = None,
    seconds: float | None = None,
    repeats: int = 4,
    support: Sequence[ModuleType] = (),
    judge: Answer | None = None,
    task: Any = None,
) -> Callable[[Answer], Exercise]:
    """Decorate a reference solution: a function, or a class.

    Its name and docstrings go into the stub. Arguments and results are numbers,
    arrays and strings, and lists, dicts and named tuples of those. The keys of a dict
    and the fields of a named tuple that it returns are its *outputs*.

    Args:
        statement: The task, in Markdown with $math$. So are hints and explanation.
        chapter: The slug of the chapter that it belongs to. A `project` sets its own.
        inputs: A function ``(rng, size)`` that returns a tuple of arguments. The size
            runs from 1, for the smallest case that makes sense, to 5. Leave it out
            if there are no arguments.
        extreme: Like `inputs`, for values on which a careless formula overflows.
        edges: A list of tuples of arguments, such as ties and boundaries, or a
            function ``(rng)`` that returns one. They are always tried, both by the
            self-check and among the secret inputs.
        points: 1 for a warm-up, 2 for a core exercise and 3 for a hard one. Or the
            points of each output, as in ``{"loss": 1, "gradient": 2}``, which also
            names the items of a plain tuple, in order.
        hints: From a nudge to nearly the answer. Each is folded on its own.
        explanation: Why the solution is right. It is shown only with the solution.
        permits: Which of ``gb.sigmoid``, ``gb.softmax`` and ``gb.log_softmax`` an
            answer may call. NumPy and plain Python are always permitted.
        rtol: A number is right within ``atol + rtol * abs(expected)``.
        atol: By default, a few millionths of a typical result, and at least 1e-8, so
            that an answer in float32 is still right where its terms cancel.
        use: A *driver*: a function ``(answer, *inputs)`` that puts the answer to work,
            and whose result is judged. A class needs one. If it yields pairs
            ``"name", value``, outputs before an exception still count. It may use np,
            `support` and `builds_on`, and must copy an input that is to be changed.
            Students can read it.
        given: The members of a class that the stub hands out whole. Other methods
            are blank, and those whose name starts with one underscore are left out.
        builds_on: Earlier exercises, which the reference, the driver and answers may
            call by name. It inherits their `builds_on`, `permits` and `support`.
        bounds: `at_least` or `at_most` for the result, or a dict of them by output.
            Such an output need not agree with the reference's. Unless it has a
            measure, it earns its points only when the unbounded outputs are right.
        seconds: Processor time for the whole self-check, if 0.8 s is too little.
        repeats: How many inputs of each size the self-check draws. A training task
            has just one input, of size 5.
        support: Modules whose ``__all__`` answers and the driver may use, with no
            import. They travel with the notebook, so they may import only NumPy, the
            standard library, and ``from gradbook.a.b import name`` of such modules.
        judge: A function ``(sheet, seen)`` that returns the `Verdict`, once the answer
            has given a result on each input. It is in a module of gradbook, which
            travels as `support` does and may also import from the checker's. The
            sheet then holds none of the reference's results.
        task: Plain JSON data for that judge, which finds it as ``sheet["task"]``.
    """
    options = dict(locals())

    def decorate(reference: Answer) -> Exercise:
        check_arguments(reference, options, Exercise, LENDABLE)
        earlier = [part for last in builds_on for part in (*last.builds_on, last)]
        lent = [function.__name__ for function in permits]
        modules = [name for part in earlier for name in part.support]
        shares = dict(points) if isinstance(points, Mapping) else {}
        return Exercise(
            reference,
            chapter,
            title,
            kind,
            sum(shares.values()) if isinstance(points, Mapping) else points,
            inspect.cleandoc(statement).strip(),
            [inspect.cleandoc(hint).strip() for hint in hints],
            inspect.cleandoc(explanation).strip(),
            inputs,
            extreme,
            list(dict.fromkeys(lent + [n for part in earlier for n in part.lent])),
            rtol,
            atol,
            edges=edges,
            repeats=repeats,
            seconds=seconds,
            use=use,
            given=given,
            shares=shares,
            bounds={"": bounds} if isinstance(bounds, Bound) else dict(bounds or {}),
            support=list(dict.fromkeys(modules + [m.__name__ for m in support])),
            builds_on=list(dict.fromkeys(earlier)),
            judge=judge,
            task=task,
        )

    return decorate
