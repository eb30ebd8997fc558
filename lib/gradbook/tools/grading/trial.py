"""Run one reading of an answer in the sandbox, and judge what it did."""

from typing import Any

from gradbook.exercises.judging import (
    REVIEW,
    RIGHT,
    WRONG,
    Sheet,
    Verdict,
    agreement,
    judge,
    refusal,
)
from gradbook.exercises.observing import Observation
from gradbook.tools.grading import runner
from gradbook.tools.grading.assignment import Question
from gradbook.tools.grading.sandbox import Sandbox

TOO_SLOW = "It ran past its time limit. An endless loop?"
ENDINGS = {
    runner.SLOW: (WRONG, TOO_SLOW),
    runner.CRASHED: (WRONG, "It crashed Python, or made it exit."),
    runner.LARGE: (WRONG, "It returned far too much."),
    runner.KILLED: (REVIEW, "it was killed twice, perhaps for want of memory"),
    runner.ASLEEP: (REVIEW, "it waits for something that never comes"),
}
# After passing the self-check, an answer may fail less than this share of the secret
# inputs. They are to catch remembered outputs: whether they hit a rare case is luck.
RARE = 0.2


def run(statements: list[str], question: Question, sandbox: Sandbox) -> dict[str, Any]:
    """Call the answer on the self-check's inputs, and then on the secret ones."""
    sheet = question.sheet
    inputs = [*(question.self_check or {"inputs": []})["inputs"], *sheet["inputs"]]
    return sandbox.run(
        {
            "name": question.name,
            "statements": statements,
            "library": question.library,
            "lent": sheet["lent"],
            "inputs": inputs,
            "several": sheet["several"],
            "seconds": question.seconds,
            "in_all": question.seconds * len(inputs) / len(sheet["inputs"]),
            "megabytes": question.megabytes,
        }
    )


def verdict_on(reply: dict[str, Any], question: Question) -> Verdict:
    """Whatever the reply holds: the answer may have written it."""
    try:
        verdict = _interpret(reply, question)
        if not verdict and (errors := reply.get("errors")):
            verdict.details += "\nLines that it depends on failed:\n" + "\n".join(
                errors
            )
    except Exception:
        return Verdict(
            question.name, WRONG, "It interfered with the program that ran it."
        )
    return verdict


def _interpret(reply: dict[str, Any], question: Question) -> Verdict:
    name, public, secret = question.name, question.self_check, question.sheet
    if "ended" in reply:
        return Verdict(name, *ENDINGS[reply["ended"]])
    if "undefined" in reply:
        return Verdict(name, WRONG, "Running its definition did not give a function.")
    if "forbidden" in reply:
        return refusal(secret, reply["forbidden"])
    shown = public["expected"] if public else []
    seen, expected = reply["seen"], [*shown, *secret["expected"]]
    if len(seen) < len(expected):
        # Near the limit, the machine's speed would decide between full marks and none.
        near = len(seen) > len(expected) / 3
        if near and all(agreement(secret, seen, expected[: len(seen)])):
            return Verdict(name, REVIEW, "it was right until its time ran out")
        return Verdict(name, WRONG, TOO_SLOW)
    if not public:
        return judge(secret, seen)
    if not (verdict := judge(public, seen[: len(shown)])):
        return verdict
    return _after_a_pass(secret, seen[len(shown) :], len(expected))


def _after_a_pass(secret: Sheet, seen: list[Observation], tests: int) -> Verdict:
    name = secret["name"]
    if verdict := judge(secret, seen):
        return Verdict(name, RIGHT, f"It passed all {tests} tests.")
    wrong = [not right for right in agreement(secret, seen, secret["expected"])]
    kinds = filter(None, [wrong[: secret["ordinary"]], wrong[secret["ordinary"] :]])
    if not verdict.mistake and all(sum(kind) < RARE * len(kind) for kind in kinds):
        message = (
            f"It passed the self-check, which earns the mark, but missed {sum(wrong)} "
            f"of {len(wrong)} other tests. {verdict.message}"
        )
        return Verdict(name, RIGHT, message, verdict.details)
    message = (
        f"it passes the self-check, but fails {sum(wrong)} of {len(wrong)} other tests"
    )
    return Verdict(name, REVIEW, message, f"{verdict.message}\n{verdict.details}")
