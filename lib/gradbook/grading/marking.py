"""Mark one student's submission."""

import re
from dataclasses import dataclass, field
from typing import Any

from gradbook.exercises.judging import NOT_ATTEMPTED, WRONG, Verdict, judge, refusal
from gradbook.grading.assignment import Assignment, Question
from gradbook.grading.choosing import Work, choose, defines
from gradbook.grading.sandbox import Launch, Sandbox
from gradbook.grading.submissions import Submission

REVIEW = "needs review"
# Such an answer may have worked for the student, with a package or a file that the
# sandbox lacks, or with the result of a call that it only pretends to make.
LACKING = re.compile(r"(ModuleNotFound|FileNotFound)Error.{0,120}|(?<=It uses )\S+\(\)")
MAX_DETAILS = 4000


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
    """Nothing that a student can hand in makes this raise."""
    try:
        work = choose(submission.files, assignment)
    except ValueError as error:
        return Marks(doubts=[str(error)])
    marks = Marks(work.name)
    with Sandbox(launch) as sandbox:
        for question in assignment.questions:
            verdict = _verdict(work, question, sandbox)
            verdict.message = verdict.message[:MAX_DETAILS]
            verdict.details = verdict.details[:MAX_DETAILS]
            marks.verdicts.append(verdict)
            if verdict.status == REVIEW:
                marks.doubts.append(f"{question.name}: {verdict.message}")
            elif not verdict and (lack := LACKING.search(repr(verdict))):
                marks.doubts.append(
                    f"{question.name} needs what is not here: {lack[0]}"
                )
            if programs := work.programs[question.name]:
                marks.answers[question.name] = "\n\n".join(programs[0])[-MAX_DETAILS:]
    return marks


def _verdict(work: Work, question: Question, sandbox: Sandbox) -> Verdict:
    if question.name not in work.notebook.attempted:
        return _missing(work, question.name)
    first, *other_readings = work.programs[question.name]
    if verdict := _try(first, question, sandbox):
        return verdict
    if "NameError" in repr(verdict):
        other_readings.append(work.notebook.all_before(question.name))
        for fault, _ in work.faults[:3]:
            verdict.details += f"\nThis did not run, and may be why: {fault}"
    retries = (_try(program, question, sandbox) for program in other_readings)
    return next(filter(None, retries), verdict)


def _missing(work: Work, name: str) -> Verdict:
    for fault, source in work.faults:
        if defines(source, name):
            return Verdict(name, WRONG, f"It is not valid Python. {fault}")
    has_stub = bool(work.programs[name])
    in_comments = not has_stub and defines("\n".join(work.document.code), name)
    if defines(work.document.prose, name) or in_comments:
        return Verdict(name, REVIEW, "its answer is in a Markdown cell or a comment")
    if has_stub:
        return Verdict(name, NOT_ATTEMPTED, "The code is as it was given.")
    return Verdict(name, NOT_ATTEMPTED, "There is no function of this name.")


def _try(statements: list[str], question: Question, sandbox: Sandbox) -> Verdict:
    sheet = question.sheet
    reply = sandbox.run(
        {
            "name": question.name,
            "statements": statements,
            "library": question.library,
            "lent": sheet["lent"],
            "inputs": sheet["inputs"],
            "several": sheet["several"],
            "seconds": question.seconds,
            "megabytes": question.megabytes,
        }
    )
    try:
        return _interpret(reply, question)
    except Exception:  # the reply is whatever the answer chose to write
        return Verdict(
            question.name, WRONG, "It interfered with the program that ran it."
        )


def _interpret(reply: dict[str, Any], question: Question) -> Verdict:
    if "forbidden" in reply:
        return refusal(question.sheet, reply["forbidden"])
    if "stopped" in reply:
        verdict = Verdict(question.name, WRONG, str(reply["stopped"]))
    else:
        verdict = judge(question.sheet, reply["seen"])
    if not verdict and (errors := reply.get("errors")):
        verdict.details += "\nLines that it depends on failed:\n" + "\n".join(errors)
    return verdict
