"""What is refused unread, and how a refusal says where."""

from collections.abc import Sequence

from gradbook.algebra.arithmetic import FormulaError

MAX_CHARACTERS = 8000
MAX_SIDES = 100  # of equals signs, in a whole derivation
MAX_TOKENS = 400  # in one side
MAX_NESTING = 20  # of brackets and operators
MAX_ORDER = 4  # of derivatives within derivatives
MAX_TERMS = 200  # in one sum
MAX_INDICES = 4  # that no sum binds, in one step
MAX_READINGS = 80  # of one side, where its notation is ambiguous
MAX_WORK = 300_000  # operations on single numbers, in a whole derivation


class Word(str):
    """A token that knows where it was typed. Both numbers count from 1."""

    line, column = 0, 0

    def placed(self, line: int, column: int) -> "Word":
        self.line, self.column = line, column
        return self


def word_like(text: str, old: str) -> Word:
    """A new token in an old one's place."""
    return Word(text).placed(getattr(old, "line", 0), getattr(old, "column", 0))


class Unreadable(FormulaError):
    """Some text has no clear meaning. That says nothing about its algebra."""

    def __init__(self, problem: str, near: Sequence[str] = ()) -> None:
        super().__init__(problem)
        typed = [w for w in near if isinstance(w, Word) and w.line]
        self.line, self.column = (typed[0].line, typed[0].column) if typed else (0, 0)


class TooMuchWork(Unreadable):
    """A limit was reached while evaluating."""


class MissingTerm(FormulaError):
    """A sequence has no such term, as V_{t-2} at t = 1: the step is silent there."""
