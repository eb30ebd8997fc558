"""The book's derivations, and the attempts at them in typed.txt."""

from pathlib import Path
from typing import NamedTuple

from gradbook.exercises import catalogue
from gradbook.exercises.derivations.authoring import Derivation
from gradbook.exercises.judging import judge
from gradbook.exercises.sheets import public_sheet

TYPED_FILE = Path(__file__).parent / "exercises/derivations/typed.txt"
DERIVATIONS = {
    name: e for name, e in catalogue.built_in().items() if isinstance(e, Derivation)
}


class Attempt(NamedTuple):
    exercise: Derivation
    text: str
    outcome: list[str]


def _attempts():
    file = TYPED_FILE.read_text("utf-8")
    for entry in file.split("\n### ")[1:]:
        heading, _, text = entry.partition("\n")
        name, *outcome = heading.split()
        yield Attempt(DERIVATIONS[f"derive_{name}"], text, outcome)


TYPED = list(_attempts())


def follow(exercise, text):
    return judge(public_sheet(exercise), [{"result": [{"text": text}]}])


def outcome_of(verdict):
    unfinished = verdict.status == "wrong" and not verdict.line
    status = "unfinished" if unfinished else verdict.status
    return [status, *(str(x) for x in (verdict.line, verdict.mistake) if x)]
