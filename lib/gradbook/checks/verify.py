"""`verify`: test a labelled formula, exactly as its chapter prints it."""

import html
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import Any, NamedTuple

from gradbook.checks import tex
from gradbook.checks.compare import compare_numbers, compare_symbols
from gradbook.checks.operations import FormulaError
from gradbook.checks.parser import BookParser, Step
from gradbook.notebook import show
from gradbook.support import inputs, layout


class Method(NamedTuple):
    """A kind of check: how the page describes it, and its relative tolerance."""

    description: str
    tolerance: float


METHODS = {
    "symbols": Method("with SymPy, at small sizes", 0),
    "numbers": Method("on numbers, in float64", 1e-9),
    "complex step": Method("against complex-step derivatives, in float64", 1e-9),
    "finite differences": Method("against finite differences, in float64", 1e-6),
    "enumeration": Method("by listing every outcome of a small case", 1e-9),
    "monte carlo": Method("against an average of random draws", 0.05),
    "run": Method("against a run of the algorithm, in float64", 1e-9),
}


class Formula:
    """A labelled formula. Call it with values for its symbols to test every step."""

    def __init__(self, label: str, source: str, exact: bool, tolerance: float) -> None:
        self.label, self.exact, self.tolerance = label, exact, tolerance
        self.words = tex.formula_tokens(source)
        self.steps_checked = 0

    def __call__(
        self, phrases: Mapping[str, Any] | None = None, /, **names: Any
    ) -> None:
        values = {_tex_name(name, value): value for name, value in names.items()}
        parser = BookParser(self.words, values | dict(phrases or {}), self.exact)
        try:
            steps = parser.steps()
            for step in steps:
                self._check(step, parser.ranges)
        except Exception as error:
            error.add_note(f"This is the check of the formula labelled ({self.label}).")
            raise
        self.steps_checked = len(steps)

    def _check(self, step: Step, ranges: Mapping[str, range]) -> None:
        free = sorted(step.left.free | step.right.free)
        for numbers in product(*(ranges[name] for name in free)):
            at = dict(zip(free, numbers, strict=True))
            try:
                self._compare(step, step.left.value(at), step.right.value(at))
            except FormulaError as error:
                claim = " ".join([*step.left.tokens, step.relation, *step.right.tokens])
                where = f" at {at}" if at else ""
                raise FormulaError(
                    f"({self.label}) fails{where}:\n{claim}\n{error}"
                ) from None

    def _compare(self, step: Step, left: Any, right: Any) -> None:
        if self.exact:
            compare_symbols(left, step.relation, right)
        else:
            decimals = [len(t.split(".")[1]) for t in step.right.tokens if "." in t]
            last_digit = 10.0 ** -max(decimals) if decimals else 0
            compare_numbers(left, step.relation, right, self.tolerance, last_digit)


@contextmanager
def verify(
    label: str, method: str, tolerance: float | None = None
) -> Iterator[Formula]:
    """Read the formula ``$$ ... $$ (label)`` from its chapter, and test it.

    The block receives a function, ``holds``. Each call gives values to the formula's
    symbols and asserts every relation in it. If the block ends well, a line on the
    page says so, and says by which `method`: "symbols", "numbers", "complex step",
    "finite differences", "enumeration", "monte carlo" or "run".
    """
    description, usual = inputs.choice(method, METHODS, "method")
    if tolerance is None:
        tolerance = usual
    if tolerance > 1e-6:
        description += f", to within {100 * tolerance:g}%"
    source = tex.find_formula(label, layout.chapters_folder())
    formula = Formula(label, source, method == "symbols", tolerance)
    yield formula
    if not formula.steps_checked:
        raise FormulaError(f"the check of ({label}) never tested the formula")
    count = formula.steps_checked
    what = (
        f"all {count} relations"
        if count > 2
        else ("the formula", "both relations")[count - 1]
    )
    sentence = f"Checked {description}: {what}, as printed."
    show(
        f"✓ ({label}) {sentence}",
        f'<p class="check" data-label="{html.escape(label)}" '
        f'data-formula="{tex.digest(source)}">{sentence}</p>',
    )


def fails(holds: Callable[..., None], /, *phrases: Any, **names: Any) -> bool:
    """Whether a formula is false for these values, as a condition sometimes must be."""
    try:
        holds(*phrases, **names)
    except AssertionError:
        return True
    return False


def _tex_name(name: str, value: Any) -> str:
    r"""x is x, alpha is \alpha, and lambda_ is \lambda. Indices keep their names."""
    name = name.rstrip("_")
    return name if len(name) == 1 or isinstance(value, range) else "\\" + name
