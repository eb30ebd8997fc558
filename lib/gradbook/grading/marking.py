"""Mark one student's submission."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from gradbook.exercises.judging import NOT_ATTEMPTED, WRONG, Verdict
from gradbook.grading import trial
from gradbook.grading.assignment import Assignment, Question
from gradbook.grading.choosing import Work, choose, defines
from gradbook.grading.readings import Reading
from gradbook.grading.sandbox import Launch, Sandbox
from gradbook.grading.statements import as_written
from gradbook.grading.submissions import Submission
from gradbook.grading.trial import REVIEW

__all__ = ["REVIEW", "Marks", "mark"]

# Such an answer may have worked for the student: with a package, a file or a version of
# Python or NumPy that is not here, or with a call that the sandbox only imitates.
LACKING = re.compile(
    r"(No module named|cannot import name) '[\w.]+'|No such file or directory.{0,80}"
    r"|module '[\w.]+' has no attribute '\w+'|`np\.\w+` was removed"
    r"|(?<=It uses )\S+\(\)"
)
MAX_DETAILS, MAX_QUOTED = 4000, 20_000
MAX_RUNS, MAX_STOPPED = 200, 4  # for one exercise; a run that is stopped takes long


@dataclass
class Marks:
    """A verdict for each exercise, or none if the submission could not be read."""

    file: str = ""
    doubts: list[str] = field(default_factory=list)  # why a person must look
    verdicts: list[Verdict] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)  # the code, as written
    remarks: dict[str, str] = field(default_factory=dict)  # on how an answer was read
    files: dict[str, str] = field(default_factory=dict)  # what became of each

    @property
    def status(self) -> str:
        return f"{REVIEW}: {'; '.join(self.doubts)}" if self.doubts else "graded"


def mark(submission: Submission, assignment: Assignment, launch: Launch) -> Marks:
    """Only the grader's own trouble raises, and nothing that a student hands in."""
    work, doubt, fates, passed = choose(submission.files, assignment)
    if not work:
        return Marks(doubts=[doubt], files=fates)
    marks = Marks(work.file.name, files=fates)
    with Sandbox(launch) as sandbox:
        for question in assignment.questions:
            name, search = question.name, Search(question, sandbox)
            verdict, reading = search.settle(work, name in passed)
            if not verdict and verdict.status != REVIEW:
                verdict = _doubted(verdict, work, passed.get(name))
            verdict.message = verdict.message[:MAX_DETAILS]
            verdict.details = verdict.details[:MAX_DETAILS]
            marks.verdicts.append(verdict)
            if verdict.status == REVIEW:
                marks.doubts.append(f"{name}: {verdict.message}")
            if code := as_written(reading) or _faulty(work, name)[1]:
                marks.answers[name] = code[-MAX_QUOTED:]
            if verdict and len(search.tried) > 1:
                marks.remarks[name] = (
                    "The cells give several versions of this answer, depending on "
                    "which are run. The one that is quoted is right."
                )
    return marks


class Search:
    """Tries readings of one answer, each of them once, until one is right."""

    def __init__(self, question: Question, sandbox: Sandbox) -> None:
        self.question, self.sandbox = question, sandbox
        self.tried: dict[tuple[str, ...], tuple[Verdict, Reading]] = {}
        self.fatal: list[str] = []  # statements that end the run before the answer
        self.stopped = 0

    def settle(self, work: Work, passed: bool) -> tuple[Verdict, Reading]:
        """A right reading; or else one for review; or else the likeliest."""
        name = self.question.name
        if name not in work.answers:
            return _missing(work, name), []
        try:
            right = self._first_right(work.notebook.readings(name))
            if passed and not right:
                right = self._first_right(work.notebook.variants(name))
        except ValueError as error:
            return Verdict(name, REVIEW, str(error)), []
        if right:
            return right
        found = list(self.tried.values())
        if doubtful := [each for each in found if each[0].status == REVIEW]:
            return doubtful[0]
        if self.fatal or not found:
            message = "code that it may depend on does not finish here"
            return Verdict(name, REVIEW, message, "\n".join(self.fatal)), self.last
        return found[0]

    def _first_right(
        self, readings: Iterable[Reading]
    ) -> tuple[Verdict, Reading] | None:
        for reading in readings:
            while len(self.tried) < MAX_RUNS and self.stopped < MAX_STOPPED:
                self.last = reading = [s for s in reading if s.source not in self.fatal]
                if (program := tuple(s.source for s in reading)) in self.tried:
                    break
                reply = trial.run(list(program), self.question, self.sandbox)
                self.stopped += "ended" in reply
                if "ended" in reply and reply.get("at") in range(len(program)):
                    self.fatal.append(program[reply["at"]])
                    continue
                verdict = trial.verdict_on(reply, self.question)
                self.tried[program] = verdict, reading
                self.stopped += (
                    "ended" not in reply and verdict.message == trial.TOO_SLOW
                )
                if verdict:
                    return verdict, reading
            else:
                break
        return None


def _doubted(verdict: Verdict, work: Work, passed_in: str | None) -> Verdict:
    """A verdict of no marks, sent for review if there is a reason to doubt it."""
    if "NameError" in repr(verdict):
        for fault, _ in work.faults[:3]:
            verdict.details += f"\nThis did not run, and may be why: {fault}"
    lack = LACKING.search(repr(verdict))
    if lack and lack[0] not in work.document.outputs:  # else the student lacked it too
        doubt = f"it needs what is not here: {lack[0]}"
    elif passed_in:
        where = "" if passed_in == work.file.name else f" in {passed_in}"
        doubt = f"a saved check{where} says right, but the code handed in does not pass"
    else:
        return verdict
    details = f"{verdict.message}\n{verdict.details}".strip()
    return Verdict(verdict.name, REVIEW, doubt, details)


def _faulty(work: Work, name: str) -> tuple[str, str]:
    """The syntax error in a `def` of this name, and its code."""
    return next((each for each in work.faults if defines(each[1], name)), ("", ""))


def _missing(work: Work, name: str) -> Verdict:
    if fault := _faulty(work, name)[0]:
        return Verdict(name, WRONG, f"It is not valid Python. {fault}")
    has_stub = name in work.notebook.refers
    in_comments = not has_stub and defines(work.document.code, name)
    if defines(work.document.prose, name) or in_comments:
        return Verdict(name, REVIEW, "its answer is in a Markdown cell or a comment")
    if has_stub:
        return Verdict(name, NOT_ATTEMPTED, "The code is as it was given.")
    return Verdict(name, NOT_ATTEMPTED, "There is no function of this name.")
