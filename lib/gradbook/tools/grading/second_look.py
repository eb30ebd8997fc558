"""An answer that fails in WebAssembly may be right on the student's own machine.

So its failure stands only if nothing that differs there could have caused it.
"""

import json
import re
from importlib.util import find_spec
from typing import Any

import numpy as np

from gradbook.exercises.judging import NOT_ATTEMPTED, REVIEW, Verdict, refusal
from gradbook.exercises.self_check import NEAR
from gradbook.tools.grading import trial
from gradbook.tools.grading.assignment import Question
from gradbook.tools.grading.sandbox import Launch, Sandbox

FAR = 2 * NEAR  # its slowness varies with the code, so more goes to review
# With no BLAS or vector instructions, these are tens of times as slow.
SLOW_THERE = re.compile(
    r"[\w)\]] *@|dot\b|matmul|matvec|vecmat|einsum|linalg|polyfit"
    r"|\b(inner|cov|corrcoef|convolve|correlate|unique|isin)\b"
    r"|sort\b|partition|median|quantile|percentile"
)
# What an answer's code may do, and what its errors may say, that differs there.
IN_THE_CODE = {
    r"(errstate|seterr)\([^)]*(raise|call)|seterrcall|FloatingPointError"
    r"|RuntimeWarning|(simplefilter|filterwarnings)\(.error": (
        "it relies on NumPy's floating-point errors, which WebAssembly never raises"
    ),
    r"\bmaxsize\b(?! *=)|\bint[_p]\b|iinfo\(int|dtype *(==|!=|in|not in) .*\bint\b": (
        "it asks about the default integer, which has 32 bits in WebAssembly"
    ),
}
CLOCK = re.compile(r"\b(time|perf_counter|monotonic|process_time|now)(_ns)?\(")
IN_AN_ERROR = re.compile(
    r"too large to convert to C|out of bounds for int32|index-sized integer"
    r"|from dtype\(.{1,2}int64.{1,2}\) to dtype\(.{1,2}int32|Stack overflow"
    r"|can't start new thread|Errno (52|138)\b|3-dimensional vectors"
)
NARROW_BY_CHOICE = re.compile(r"int32|intc|\bi4\b")  # and so to overflow anywhere
OUT_OF_MEMORY = re.compile("MemoryError|array is too big")
MAX_MEGABYTES = 2000  # that one array can have there
# Not every package: `six`, say, hands on Python's own functions, which are permitted.
REFUSED = ("scipy", "sklearn", "pandas", "sympy", "torch", "jax")
PASSED: dict[int, bool] = {}  # by the hash of a question


def attempt(
    statements: list[str], question: Question, sandbox: Sandbox, helped: bool = False
) -> tuple[dict[str, Any], Verdict]:
    """The reply and the verdict of `trial`, less the faults that are the sandbox's."""
    in_wasm = sandbox.launch.isolation == "wasm"

    def run(wide: bool) -> tuple[dict[str, Any], Verdict]:
        reply = trial.run(statements, question, sandbox, helped, wide)
        return reply, trial.verdict_on(reply, question, FAR if in_wasm else NEAR)

    reply, verdict = run(wide=False)
    if not in_wasm or _is_settled(verdict):
        return reply, verdict
    code = "\n".join(statements)
    if "forbidden" not in reply and (imitated := _installed(reply.get("lacked"))):
        imitation = trial.run(statements, question, sandbox, helped, imitated=imitated)
        if calls := _surely_called(imitation.get("forbidden"), imitated, code):
            return {"forbidden": calls}, refusal(question.sheet, calls)
    doubt = _doubt(reply, verdict, code, question)
    if not doubt and "seen" in reply and verdict.message != trial.TOO_SLOW:
        wide_reply, wide = run(wide=True)
        if (wide or wide.mistake) and not NARROW_BY_CHOICE.search(code):
            return wide_reply, wide
        changed = wide.credit != verdict.credit or wide.status == REVIEW
        if changed or IN_AN_ERROR.search(repr([reply, wide_reply])):
            doubt = "it may need 64-bit integers, more stack or an older NumPy"
    if not (doubt or "forbidden" in reply or _can_be_passed(question, sandbox.launch)):
        doubt = "even the exercise's own solution does not pass in WebAssembly"
    if not doubt:
        return reply, verdict
    details = f"{verdict.message}\n{verdict.details}".strip()
    return reply, Verdict(verdict.name, REVIEW, doubt, details)


def _is_settled(verdict: Verdict) -> bool:
    """What a named mistake does was noted outside WebAssembly, and this does it too."""
    return bool(verdict or verdict.mistake or verdict.status in (NOT_ATTEMPTED, REVIEW))


def _installed(lacked: Any) -> list[str]:
    """Those that bubblewrap would have had. The answer may have written `lacked`."""
    return [name for name in REFUSED if repr(name) in repr(lacked) and find_spec(name)]


def _surely_called(paths: Any, packages: list[str], code: str) -> list[str]:
    """A package's function is refused anywhere. But an imitation cannot tell one from
    a constant, which is free, or from one that passes for NumPy's of that name."""
    calls = []
    for path in map(str, paths if isinstance(paths, list) else []):
        package, name = path.partition(".")[0], path.rpartition(".")[2]
        if package in packages and "()" not in path and not hasattr(np, name):
            spellings = [name, *re.findall(rf"\b{re.escape(name)} as (\w+)", code)]
            if any(re.search(rf"\b{re.escape(s)}\(", code) for s in spellings):
                calls.append(path)
    return calls


def _can_be_passed(question: Question, launch: Launch) -> bool:
    """An instructor's driver, support or inputs may be what cannot run here."""
    if (key := hash(json.dumps(question))) not in PASSED:
        with Sandbox(launch) as apart:  # never where a student's code runs
            replies = (
                trial.run([question.solution], question, apart, True, wide)
                for wide in (False, True)
            )
            PASSED[key] = any(trial.verdict_on(reply, question) for reply in replies)
    return PASSED[key]


def _doubt(
    reply: dict[str, Any], verdict: Verdict, code: str, question: Question
) -> str:
    if "forbidden" in reply:
        return ""
    if lacked := reply.get("lacked"):
        return f"it imports {str(lacked)[2:-2][:80]}, which WebAssembly does not have"
    for pattern, doubt in IN_THE_CODE.items():
        if re.search(pattern, code):
            return doubt
    if verdict.message == trial.TOO_SLOW:
        given = [
            question.references,
            question.library,
            question.sheet.get("driver", ""),
        ]
        if SLOW_THERE.search("\n".join([code, *given])):
            return "it ran out of time, and may use what is far slower in WebAssembly"
    elif CLOCK.search(code):
        return "it reads the clock, and gets less done in a second in WebAssembly"
    if question.megabytes > MAX_MEGABYTES and OUT_OF_MEMORY.search(repr(reply)):
        return "it needs more memory than WebAssembly can have"
    return ""
