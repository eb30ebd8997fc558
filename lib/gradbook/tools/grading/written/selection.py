"""Which written questions the words of `gradbook assign` stand for."""

from collections.abc import Sequence
from pathlib import Path

from gradbook.tools.grading.written import problems
from gradbook.tools.grading.written.questions import Question, read_own

ALL = ":paper"  # after a chapter's name


def by_word(files: Sequence[Path]) -> tuple[dict[str, list[Question]], list[str]]:
    """What each word brings, and the names in the instructor's files."""
    chapters = problems.by_chapter()
    book = {q.name: q for questions in chapters.values() for q in questions}
    own: dict[str, Question] = {}
    for file in files:
        new = read_own(file, book)
        if twice := new.keys() & own.keys():
            raise ValueError(f"two files have a written question named {min(twice)}")
        own |= new
    known = book | own
    words = {name: [question] for name, question in known.items()}
    words |= {c + ALL: [known[q.name] for q in qs] for c, qs in chapters.items()}
    return words, list(own)
