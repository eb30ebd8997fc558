"""Run one reading of an answer in the sandbox, and judge what it did."""

from collections.abc import Sequence
from typing import Any

from gradbook.exercises.comparing import Sheet, agreement, earned, relaxed
from gradbook.exercises.judging import (
    REVIEW,
    RIGHT,
    WRONG,
    Verdict,
    is_near,
    judge,
    passed,
    refusal,
)
from gradbook.exercises.observing import Observation
from gradbook.exercises.self_check import NEAR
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
    runner.UNABLE: (REVIEW, "WebAssembly cannot run it, perhaps for its small stack"),
}
# After passing the self-check, an answer may fail less than this share of the secret
# inputs. They are to catch remembered outputs: whether they hit a rare case is luck.
RARE = 0.2
OUT_OF_TIME = "it was right until its time ran out"


def run(
    statements: list[str],
    question: Question,
    sandbox: Sandbox,
    helped: bool = False,
    wide: bool = False,
    imitated: Sequence[str] = (),
) -> dict[str, Any]:
    """Call the answer on the self-check's inputs, and then on the secret ones.

    If it is `helped`, the references of the earlier parts replace the student's.
    If `wide`, it is rewritten to have integers of 64 bits. The `imitated` packages
    can be imported, and do nothing.
    """
    sheet: Any = question.sheet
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
            "at_once": question.seconds * max(1, NEAR / len(sheet["inputs"])),
            "megabytes": question.megabytes,
            "modules": question.modules,
            "references": question.references if helped else "",
            "wide": wide,
            "imitated": list(imitated),
            **{k: sheet[k] for k in ("driver", "support", "builds_on") if k in sheet},
        }
    )


def verdict_on(reply: dict[str, Any], question: Question, near: int = NEAR) -> Verdict:
    """Whatever the reply holds: the answer may have written it.

    An answer that is right, within `near` times its limit, goes to review.
    """
    try:
        verdict = _interpret(reply, question, near)
        if not verdict and (errors := reply.get("errors")):
            verdict.details += "\nLines that it depends on failed:\n" + "\n".join(
                errors
            )
    except Exception:
        return Verdict(
            question.name, WRONG, "It interfered with the program that ran it."
        )
    return verdict


def _interpret(reply: dict[str, Any], question: Question, near: int) -> Verdict:
    name, public, secret = question.name, question.self_check, question.sheet
    if "ended" in reply:
        return Verdict(name, *ENDINGS[reply["ended"]])
    if "undefined" in reply:
        return Verdict(name, WRONG, "Running its definition did not give a function.")
    if "forbidden" in reply:
        return refusal(secret, reply["forbidden"])
    seen, shown = reply["seen"], len(public["inputs"]) if public else 0
    tests = shown + len(secret["inputs"])
    if len(seen) < tests or ("seconds" in secret and reply.get("late")):
        # Near the limit, the machine's speed would decide between full marks and none.
        both = _joined(relaxed(public), secret) if public else secret
        right = all(agreement(both, seen, both["expected"][: len(seen)]))
        if len(seen) > tests / near and (right or earned(both, seen)):
            return Verdict(name, REVIEW, OUT_OF_TIME)
        if len(seen) < tests:
            return Verdict(name, WRONG, TOO_SLOW)
    if not public:
        public, shown = secret, tests
    verdict = judge(public, seen[:shown])
    if not verdict and is_near(public, seen[:shown]):
        message = "it misses a bound by so little that luck could decide"
        return Verdict(name, REVIEW, message, verdict.message)
    if not verdict.credit or public["inputs"] == secret["inputs"]:
        return verdict
    if verdict and "judge" not in public:
        verdict.message = passed(public, seen, tests)
    outputs = [] if verdict else earned(public, seen[:shown])
    return _after_a_pass(verdict, secret, seen[shown:], outputs)


def _joined(first: Sheet, second: Sheet) -> Sheet:
    both = first.copy()
    both["expected"] = first["expected"] + second["expected"]
    if "bounds" in first:
        both["bounds"] = first["bounds"] + second["bounds"]
    return both


def _after_a_pass(
    first: Verdict, secret: Sheet, seen: list[Observation], outputs: list[str]
) -> Verdict:
    """`first` stands if the secret inputs bear it out, in these outputs or in all."""
    name = secret["name"]
    wrong = [not ok for ok in agreement(secret, seen, secret["expected"], outputs)]
    if not any(wrong) or (verdict := judge(secret, seen)):
        return first
    kinds = filter(None, [wrong[: secret["ordinary"]], wrong[secret["ordinary"] :]])
    rare = all(sum(kind) < RARE * len(kind) for kind in kinds)
    if rare and outputs:
        return first
    if rare and not verdict.mistake:
        message = (
            f"It passed the self-check, which earns the mark, but missed {sum(wrong)} "
            f"of {len(wrong)} other tests. {verdict.message}"
        )
        return Verdict(name, RIGHT, message, verdict.details)
    message = (
        f"{' and '.join(outputs) or 'it'} passes the self-check, but fails "
        f"{sum(wrong)} of {len(wrong)} other tests"
    )
    return Verdict(name, REVIEW, message, f"{verdict.message}\n{verdict.details}")
