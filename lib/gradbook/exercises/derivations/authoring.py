"""`derivation`: an exercise whose reference returns a model solution in TeX."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradbook.exercises.definition import Answer, Exercise, Mistake, exercise
from gradbook.exercises.derivations.drawing import DOMAINS
from gradbook.exercises.derivations.form import is_target
from gradbook.exercises.derivations.limits import Unreadable
from gradbook.exercises.derivations.points import Scope
from gradbook.exercises.derivations.scanning import lacks_its_r, scanned
from gradbook.exercises.derivations.spelling import is_letter, is_name, respelled
from gradbook.exercises.derivations.steps import Task, Workings
from gradbook.exercises.derivations.verdicts import Follower, judge_derivation

GUIDE = r"""
*What you can type:* TeX or plain text, such as `d/dz e^-z`, `sum_k x_k` or `W^T x`. A
line that starts with `=` goes on from the last. Each `=` must hold for all values of
the symbols, unless you add a case such as `for i = j`. You may add side calculations,
name things with `let u = ...`, and start a remark with `%`. Show at least one line of
working, and end with the answer.
""".strip()
# For each flaw in the form of an author's own answer, the argument that would allow it.
ADVICE = {
    "a sum or a product": "To allow a sum in the answer, pass `sums=True`.",
    "outside the terms": "To allow it in the answer, add it to `using`.",
    "are enough": "To allow a longer answer, raise `longest`.",
}


@dataclass(eq=False)
class Derivation(Exercise):
    """See `derivation`, which makes one."""

    def opening(self) -> str:
        """The TeX that a student starts from."""
        return f"{self.task['find']} ="

    def stub(self) -> str:
        return self._returning(self.opening())

    def source(self, function: Answer | None = None) -> str:
        return self._returning((function or self.reference)())

    def validate(self) -> None:
        """The solution must earn full marks, and each mistake have a false step."""
        if len(self.task["mistakes"]) == len(self.mistakes) > 0:
            return
        solution = self.reference()
        if not isinstance(solution, str):
            raise ValueError(f'{self.name}: it must return its solution as r"""TeX"""')
        try:
            workings = Workings(self.task)
            for piece in self.task["using"]:
                next(workings.readings(workings.formula(piece), {}))
            with np.errstate(all="ignore"):
                if not is_target(workings.target, workings.target, workings):
                    raise Unreadable("`find` has no value at some of the points")
        except Unreadable as error:
            raise ValueError(
                f"{self.name}: in its definitions, `find` or `using`, {error}"
            ) from None
        if not (verdict := Follower(self.name, self.task, solution).verdict({})):
            advice = [tip for flaw, tip in ADVICE.items() if flaw in verdict.message]
            refusal = f"{self.name}: its own solution is refused."
            raise ValueError("\n".join([refusal, repr(verdict), *advice]))
        found: dict[str, list[float]] = {}
        for mistake in self.mistakes:
            follower = Follower(
                self.name, self.task | {"mistakes": found}, mistake.function()
            )
            verdict = follower.verdict({})
            label = f"{self.name}, mistake {mistake.name}"
            if not follower.fingerprint:
                raise ValueError(f"{label}: it needs a false step.\n{verdict!r}")
            if verdict.mistake:
                raise ValueError(
                    f"{label}: its false step is that of {verdict.mistake}"
                )
            found[mistake.name] = follower.fingerprint
        self.task["mistakes"] = found

    def _returning(self, tex: str) -> str:
        lines = textwrap.indent(inspect.cleandoc(tex).strip(), "    ")
        return f'def {self.name}():\n    return r"""\n{lines}\n    """'


def derivation(
    *,
    title: str,
    statement: str,
    symbols: Mapping[str, tuple[str, str]],
    find: str,
    using: Sequence[str],
    chapter: str = "",
    indices: Mapping[str, str] | None = None,
    definitions: Mapping[str, str] | None = None,
    sums: bool = False,
    longest: int = 0,
    mistakes: Mapping[str, tuple[str, str]] | None = None,
    points: float = 2,
    hints: Sequence[str] = (),
    explanation: str = "",
) -> Callable[[Answer], Derivation]:
    r"""Decorate a function that takes nothing, and returns a model solution in TeX.

    The symbols, the definitions and the goal are added to the statement.

    Args:
        symbols: What is drawn at random, each with its domain and its meaning:
            ``{"z_k": ("real", "the scores")}``. A domain is real, positive, fraction,
            binary, distribution, one-hot, noise, function or loss, or for a class
            label the name of a size.
        find: What is to be derived, in TeX.
        using: What the last line may be written with: ``["p", r"\sigma(z)"]``.
            Numbers, indices, sizes, indicators, exp and log are always allowed.
        indices: Letters, and the size that they count to: ``{"i j k": "K"}``. Those of
            ``"steps"`` number the terms of a sequence, from 0.
        definitions: Each in TeX, with its meaning, and after those that it uses:
            ``"p = 2 z"``, ``"f(u) = u^2"`` or ``"V_{t+1} = V_t + g_t, V_0 = 0"``.
        sums: Whether the last line may have a sum over an index.
        longest: The most letters and numbers in the last line, outside subscripts.
        mistakes: By name, a false step in TeX and its lesson. It is recognized by its
            values, in any notation.
    """

    def decorate(reference: Answer) -> Derivation:
        name = getattr(reference, "__name__", "a derivation")
        try:
            _check_types(symbols, mistakes, indices, definitions, using, find, longest)
            for tex in [*symbols, *(definitions or {}), find, *using, statement]:
                if isinstance(tex, str) and lacks_its_r(tex):
                    raise ValueError(
                        f"Python has taken a backslash in {tex!r} for an escape. Put r "
                        "before the string"
                    )
            letters = {
                k: size for ks, size in (indices or {}).items() for k in ks.split()
            }
            task: Task = {
                "indices": letters,
                "symbols": [_symbol(s, d, letters) for s, (d, _) in symbols.items()],
                "definitions": list(definitions or {}),
                "find": find,
                "using": list(using),
                "sums": bool(sums),
                "longest": longest,
                "mistakes": {},
            }
        except (ValueError, Unreadable) as error:
            raise ValueError(f"{name}: {error}") from None
        made = exercise(
            title=title,
            statement=statement,
            chapter=chapter,
            kind="derive",
            points=points,
            hints=hints,
            explanation=explanation,
            judge=judge_derivation,
            task=task,
        )(reference)
        given = _given(indices or {}, symbols, definitions or {})
        made.statement = "\n\n".join([made.statement, given, _goal(task), GUIDE])
        made.mistakes = [_mistake(key, *pair) for key, pair in (mistakes or {}).items()]
        return Derivation(**vars(made))

    return decorate


def _check_types(
    symbols: Any,
    mistakes: Any,
    indices: Any,
    definitions: Any,
    using: Any,
    find: Any,
    longest: Any,
) -> None:
    def texts(items: Any, count: int = 0) -> bool:
        listed = isinstance(items, list | tuple) and count in (0, len(items))
        return listed and all(isinstance(item, str) for item in items)

    def table(items: Any, pairs: bool) -> bool:
        return isinstance(items or {}, Mapping) and all(
            isinstance(key, str)
            and (texts(item, 2) if pairs else isinstance(item, str))
            for key, item in (items or {}).items()
        )

    rules = {
        'symbols must be like {"z": ("real", "the score")}': symbols
        and table(symbols, True),
        'mistakes must be like {"name": ("a false step", "its lesson")}': table(
            mistakes, True
        ),
        'indices must be like {"i j": "K", "t": "steps"}': table(indices, False),
        'definitions must be like {"p = 2 z": "its meaning"}': table(
            definitions, False
        ),
        'using must be a list of pieces of TeX, like ["p", "y"]': texts(using),
        "find must be a formula in TeX": isinstance(find, str) and find.strip(),
        "longest must be a whole number": type(longest) is int and longest >= 0,
    }
    for rule, holds in rules.items():
        if not holds:
            raise ValueError(rule)
    for letters, size in (indices or {}).items():
        if not all(map(is_letter, [*letters.split(), size.replace("steps", "t")])):
            raise ValueError(
                f"in indices, {letters!r}: {size!r} must be single letters"
            )


def _symbol(tex: str, domain: str, sizes: dict[str, str]) -> tuple[str, str, list[str]]:
    """Its name as one token, its domain, and the sizes of its axes."""
    name, *rest = respelled(scanned(tex, ()), Scope({})) or [""]
    letters = [word for word in rest if word not in "_{,}"]
    if not is_name(name) or name in sizes or not set(letters) <= set(sizes):
        raise ValueError(
            f"the symbol {tex} must be a letter that is no index, with subscripts that "
            "are listed in `indices`"
        )
    axes = [sizes[letter] for letter in letters]
    if domain in sizes.values() and domain != "steps":
        return name, "label", [*axes, domain]
    if domain not in DOMAINS or domain == "label":
        domains = ", ".join(d for d in DOMAINS if d != "label")
        raise ValueError(f"the domain of {tex} must be a size, or one of {domains}")
    if domain in ("distribution", "one-hot") and not axes:
        raise ValueError(f"{tex} is a {domain} vector, so it needs a subscript")
    return name, domain, axes


def _mistake(name: str, tex: str, lesson: str) -> Mistake:
    def wrong() -> str:
        return tex

    wrong.__name__ = name
    return Mistake(wrong, lesson)


def _given(
    indices: Mapping[str, str],
    symbols: Mapping[str, tuple[str, str]],
    definitions: Mapping[str, str],
) -> str:
    lines = []
    for tex, (domain, meaning) in symbols.items():
        known = DOMAINS.get(domain, f"one of the ${domain}$ values of an index")
        lines.append(f"${tex}$: {meaning}" + f" ({known})" * bool(known))
    lines += [f"${tex}$: {meaning}" for tex, meaning in definitions.items()]
    for letters, size in indices.items():
        names = re.sub(r"\s+", ", ", letters)
        runs = f"from 0 to ${size} - 1$, or from 1 to ${size}$ if you prefer"
        lines.append(f"${names}$: " + ("steps, from 0" if size == "steps" else runs))
    return "\n".join(f"- {line}" for line in lines)


def _goal(task: Task) -> str:
    pieces = [f"${piece}$" for piece in task["using"]]
    terms = " and ".join(filter(None, [", ".join(pieces[:-1]), *pieces[-1:]]))
    goal = f"**Derive ${task['find']}$** " + (
        f"in terms of {terms} only" if terms else "as a number"
    )
    said = " ".join([task["find"], *task["definitions"]])
    kinds = {
        "derivative": re.search(r"partial|nabla|'|frac\{(d|\\mathrm)", said),
        "sum": task["indices"] and not task["sums"],
        "limit": r"\lim" in said,
        "expectation": re.search(r"mathbb\{E|Var", said),
    }
    left = " or ".join(kind for kind, arises in kinds.items() if arises)
    if "'" in terms:
        left = left.replace("derivative", "other derivative")
    goal += f", with no {left} left." if left else "."
    if task["longest"]:
        goal += (
            f" Simplify it to at most {task['longest']} letters and numbers, not "
            "counting subscripts."
        )
    return goal
