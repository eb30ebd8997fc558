"""Count how well `check` explains wrong answers that were written without seeing it.

diagnoses.json holds the answers, and says who wrote and labelled them. A label is
about one message, so a message that has changed is printed, to be labelled again.
"""

import io
import json
import linecache
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from recording import record

import gradbook as gb
from gradbook.exercises import check
from gradbook.exercises.judging import Verdict

DATA = Path(__file__).with_suffix(".json")
LABELS = ["true", "none", "false", "wrongly passed", "to label again"]


def verdict_on(answer: dict[str, Any]) -> Verdict:
    """Run an answer as a notebook's cell, whose lines an error can quote."""
    code, cell = answer["code"], "<answer>"
    linecache.cache[cell] = (len(code), None, code.splitlines(keepends=True), cell)
    scope: dict[str, Any] = {"__name__": "__main__", "np": np, "gb": gb}
    exec(compile(code, cell, "exec"), scope)
    with redirect_stdout(io.StringIO()):
        return check(scope[answer["exercise"]])


def label_of(answer: dict[str, Any], verdict: Verdict) -> str:
    """The stored label, if it still applies. Otherwise print what has changed."""
    if not verdict and verdict.message == answer["message"]:
        return str(answer["label"])
    print(f"{answer['exercise']}: {answer['note']}")
    print(f"  was ({answer['label']}): {answer['message']}")
    print(f"  now: {verdict.message}\n")
    return "wrongly passed" if verdict else "to label again"


def measure(answers: list[dict[str, Any]]) -> dict[str, Any]:
    """Also count apart the answers that match none of an exercise's known mistakes."""
    every: Counter[str] = Counter()
    unforeseen: Counter[str] = Counter()
    causes = 0
    for answer in answers:
        verdict = verdict_on(answer)
        label = label_of(answer, verdict)
        every[label] += 1
        unforeseen[label] += not verdict.mistake
        causes += label == "true" and answer["names_cause"]
    return {
        "answers": len(answers),
        "exercises": len({answer["exercise"] for answer in answers}),
        "messages": {label: every[label] for label in LABELS},
        "true_and_names_the_cause": causes,
        "matching_no_known_mistake": {label: unforeseen[label] for label in LABELS},
    }


if __name__ == "__main__":
    data = json.loads(DATA.read_text(encoding="utf-8"))
    record("diagnoses", {"source": data["source"]} | measure(data["answers"]))
