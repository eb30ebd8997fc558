"""Try the readings of one answer, each of them once, until one is right."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from gradbook.exercises.judging import NOT_ATTEMPTED, REVIEW, Verdict
from gradbook.exercises.self_check import with_references
from gradbook.tools.grading.assignment import Question
from gradbook.tools.grading.readings import Reading
from gradbook.tools.grading.sandbox import Sandbox
from gradbook.tools.grading.second_look import attempt
from gradbook.tools.grading.trial import TOO_SLOW

MAX_RUNS, MAX_STOPPED = 200, 4  # a run that has to be stopped takes long


class Finding(NamedTuple):
    """A verdict, and the code that earned it."""

    verdict: Verdict
    reading: Reading


class Search:
    """The limits count runs and not seconds, so the machine does not set them."""

    def __init__(
        self, question: Question, sandbox: Sandbox, earlier: Iterable[Verdict]
    ) -> None:
        """`earlier` has the verdicts so far, among them those of its earlier parts."""
        self.question, self.sandbox = question, sandbox
        parts = question.sheet.get("builds_on", [])
        self.unsound = [v for v in earlier if v.name in parts and not v]
        self.tried: dict[tuple[str, ...], Finding] = {}
        self.fatal: list[str] = []  # statements that end the run before the answer
        self.stopped = 0

    def first_right(self, readings: Iterable[Reading]) -> Finding | None:
        for reading in readings:
            if not (finding := self._try(reading)):
                return None
            if finding.verdict:
                return finding
        return None

    def likeliest(self) -> Finding:
        """When none was right: one that needs review, or the first that earns most."""
        findings = list(self.tried.values())
        if doubtful := [f for f in findings if f.verdict.status == REVIEW]:
            return doubtful[0]
        if self.fatal:
            message = "code that it may depend on does not finish here"
            verdict = Verdict(
                self.question.name, REVIEW, message, "\n".join(self.fatal)
            )
            return Finding(verdict, findings[0].reading if findings else [])
        return max(findings, key=lambda finding: finding.verdict.credit)

    def _try(self, reading: Reading) -> Finding | None:
        while len(self.tried) < MAX_RUNS and self.stopped < MAX_STOPPED:
            reading = [s for s in reading if s.source not in self.fatal]
            program = tuple(s.source for s in reading)
            if program not in self.tried:
                reply, verdict = attempt(list(program), self.question, self.sandbox)
                self.stopped += "ended" in reply or TOO_SLOW in repr(verdict)
                if "ended" in reply and reply["at"] in range(len(program)):
                    self.fatal.append(program[reply["at"]])
                    continue
                verdict = self._helped(verdict, reply, program)
                self.tried[program] = Finding(verdict, reading)
            return self.tried[program]
        return None

    def _helped(
        self, own: Verdict, first: dict[str, Any], program: tuple[str, ...]
    ) -> Verdict:
        """Failing with the student's earlier parts, it is tried with the references."""
        sheet = self.question.sheet
        if own or "builds_on" not in sheet:
            return own
        words = set(re.findall(r"\w+", " ".join([*program, sheet.get("driver", "")])))
        if not (used := [part for part in sheet["builds_on"] if part in words]):
            return own
        reply, second = attempt(list(program), self.question, self.sandbox, helped=True)
        if not second and REVIEW in (own.status, second.status):
            return second if second.status == REVIEW else own
        if not second and _errors(reply) - _errors(first):
            # It may rely on something that the student's parts have and ours lack.
            if faulty := [v.name for v in self.unsound if v.status != NOT_ATTEMPTED]:
                return _in_doubt(own, second, faulty)
            if not self.unsound and second.credit <= own.credit:
                return own
        return with_references(own, second, used)


def _errors(reply: dict[str, Any]) -> set[str]:
    """What a run raised, less the numbers in it. A blank's `raise` does not count."""
    try:
        texts = [one["error"] for one in reply.get("seen", []) if "error" in one]
        texts += reply.get("errors", [])
        errors = {re.sub(r"0x\w+|[-\d.]+", "", text) for text in texts}
    except (TypeError, KeyError):  # the answer wrote the reply
        return set()
    return {error for error in errors if not error.startswith("NotImplementedError")}


def _in_doubt(own: Verdict, second: Verdict, faulty: list[str]) -> Verdict:
    doubt = (
        f"it fails with the student's faulty {' and '.join(faulty)}, and raises "
        "another error with the right earlier parts, so it may rely on something that "
        "only the student's have"
    )
    details = (
        f"With the right earlier parts: {second.message}\n{second.details}\n"
        f"With the student's: {own.message}\n{own.details}"
    )
    return Verdict(own.name, REVIEW, doubt, details.strip())
