"""Mark one student's submission, and send a person what may not deserve its 0."""

import re
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from gradbook.exercises.comparing import holds_back
from gradbook.exercises.judging import NOT_ATTEMPTED, PARTLY, REVIEW, WRONG, Verdict
from gradbook.tools.grading.assignment import Assignment
from gradbook.tools.grading.choosing import Choice, Work, choose, defines
from gradbook.tools.grading.readings import Reading
from gradbook.tools.grading.sandbox import Launch, Sandbox
from gradbook.tools.grading.search import Finding, Search
from gradbook.tools.grading.statements import as_written
from gradbook.tools.grading.submissions import Submission

# Such an answer may have worked for the student: with a package or a file that is not
# here, or with a call that the sandbox only imitates.
LACKING = re.compile(
    r"No module named '[\w.]+'|No such file or directory.{0,80}|(?<=It uses )\S+\(\)"
)
# And such a one, with another version of Python or NumPy.
OF_A_VERSION = re.compile(
    r"module '[\w.]+' has no attribute '\w+'|cannot import name '\w+'|\S+ was removed"
    r"|\S+ (takes no|got an unexpected) keyword arg.{0,40}|only 0-dimensional arrays.*"
    r"|setting an array element with a sequence\.$",
    re.MULTILINE,
)
MAX_DETAILS, MAX_QUOTED = 4000, 20_000
# Bytes, compressed: twice a whole project's code, and too few to describe each image.
MAX_LEARNER = 16_000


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
    choice = choose(submission.files, assignment)
    if not (work := choice.work):
        return Marks(doubts=[choice.doubt], files=choice.fates)
    marks, doubted = Marks(work.file.name, files=choice.fates), defaultdict(list)
    with Sandbox(launch) as sandbox:
        for question in assignment.questions:
            name, versions = question.name, [question, *question.earlier]
            searches = [Search(each, sandbox, marks.verdicts) for each in versions]
            try:
                search, (verdict, reading) = _best(work, choice, searches)
            except ValueError as error:  # it is past a limit
                search, reading = searches[0], []
                verdict = Verdict(name, REVIEW, str(error))
            trains = holds_back(search.question.sheet)
            if verdict.credit and trains and _is_bulky(reading):
                doubt = "it carries so much data that it may look the labels up"
                verdict = Verdict(name, REVIEW, doubt, verdict.message)
            verdict.message = verdict.message[:MAX_DETAILS]
            verdict.details = verdict.details[:MAX_DETAILS]
            marks.verdicts.append(verdict)
            if verdict.status == REVIEW:
                doubted[verdict.message].append(name)
                verdict.message = f"The reason: {verdict.message}."
            if code := as_written(reading) or _faulty(work, name)[1]:
                marks.answers[name] = code[-MAX_QUOTED:]
            if verdict and len(search.tried) > 1:
                marks.remarks[name] = (
                    "The cells give several versions of this answer, depending on "
                    "which are run. The one that is quoted is right."
                )
            if search.question is not question:
                remark = (
                    "It was marked by the exercise as it was before the correction."
                )
                marks.remarks[name] = f"{marks.remarks.get(name, '')} {remark}".strip()
    doubts = [f"{', '.join(names)}: {doubt}" for doubt, names in doubted.items()]
    marks.doubts = [*filter(None, [submission.doubt]), *doubts]
    return marks


def _best(work: Work, choice: Choice, searches: list[Search]) -> tuple[Search, Finding]:
    """There is a search for each version of the exercise, today's first. A saved
    check that any version bears out is no cause for doubt."""
    question, explained = searches[0].question, False
    if question.earlier:
        credit = max(_settle(work, choice, s, True).verdict.credit for s in searches)
        explained = credit == 1 if question.name in choice.passed else credit > 0
    counted = searches if question.accepts_earlier else searches[:1]

    def rank(pair: tuple[Search, Finding]) -> tuple[bool, bool, float]:
        verdict = pair[1].verdict
        return bool(verdict), verdict.status == REVIEW, verdict.credit

    return max(((s, _settle(work, choice, s, explained)) for s in counted), key=rank)


def _settle(work: Work, choice: Choice, search: Search, explained: bool) -> Finding:
    name, notebook = search.question.name, work.notebook
    if name not in work.answers:
        finding = Finding(_missing(work, name), [])
    elif right := search.first_right(notebook.readings(name)):
        return right
    else:
        finding = search.likeliest()
        if name in choice.passed:  # so some choice of the cells was right
            wider = chain(notebook.variants(name), notebook.orders)
            if right := search.first_right(wider):
                return right
    if finding.verdict.status == REVIEW:
        return finding
    if "NameError" in repr(finding.verdict):
        for fault, _ in work.faults[:3]:
            finding.verdict.details += f"\nThis did not run, and may be why: {fault}"
    if doubt := _doubt(finding.verdict, work, choice, explained):
        if search.question.references:  # Gradescope shows a doubt before the deadline,
            doubt = doubt.partition(": ")[0]  # and an error could quote one of them
        details = f"{finding.verdict.message}\n{finding.verdict.details}".strip()
        return Finding(Verdict(name, REVIEW, doubt, details), finding.reading)
    return _right_elsewhere(work, choice, search) or finding


def _doubt(verdict: Verdict, work: Work, choice: Choice, explained: bool) -> str:
    """Why an answer that earned nothing here may have worked for the student."""
    name, text = verdict.name, repr(verdict)
    lack = LACKING.search(text)
    if lack and lack[0] not in work.document.outputs:  # else the student lacked it too
        return f"it needs what is not here: {lack[0]}"
    if work.absent and (name not in work.answers or "NameError" in text):
        return f"it needs what is not here: {', '.join(work.absent)}"
    change = OF_A_VERSION.search(text)
    # No version changes the arguments of an exercise's own function or method.
    ours = change and re.split(r"\W", change[0])[0] in work.notebook.driven
    if change and not ours and not _saw_it_fail(work, name):
        return f"it may need another version of Python or NumPy: {change[0]}"
    if explained:
        return ""
    if file := choice.passed.get(name):
        where = "" if file == work.file.name else f" in {file}"
        return f"a saved check{where} says right, but the code handed in does not pass"
    if not verdict.credit and re.search(
        rf"\b{name}: {PARTLY}\.", work.document.outputs
    ):
        return f"a saved check says {PARTLY}, but the code handed in earns nothing"
    return ""


def _right_elsewhere(work: Work, choice: Choice, search: Search) -> Finding | None:
    """A right answer that was handed in, though nothing shows that it was meant."""
    name = search.question.name
    places = {
        f"{other.file.name}, which was not marked,": other.notebook.readings(name)
        for other in choice.rivals
    }
    if name in work.answers and not _saw_it_fail(work, name):
        places["another choice of its cells"] = work.notebook.variants(name)
    for place, readings in places.items():
        if right := search.first_right(readings):
            doubt = f"it is not right as it stands, but {place} has a right answer"
            return Finding(Verdict(name, REVIEW, doubt), right.reading)
    return None


def _is_bulky(reading: Reading) -> bool:
    code = "".join(statement.source for statement in reading)
    return len(zlib.compress(code.encode(errors="replace"))) > MAX_LEARNER


def _saw_it_fail(work: Work, name: str) -> bool:
    return (
        re.search(rf"\b{name}: ({WRONG}|{PARTLY})\.", work.document.outputs) is not None
    )


def _faulty(work: Work, name: str) -> tuple[str, str]:
    """The syntax error in a `def` of this name, and its code."""
    return next((each for each in work.faults if defines(each[1], name)), ("", ""))


def _missing(work: Work, name: str) -> Verdict:
    if fault := _faulty(work, name)[0]:
        return Verdict(name, WRONG, f"It is not valid Python. {fault}")
    has_stub = name in work.notebook.refers
    in_comments = not has_stub and defines(work.document.code, name)
    if defines(work.document.prose, name) or in_comments:
        doubt = "its def is in a Markdown cell, a comment, a function or a class"
        return Verdict(name, REVIEW, doubt)
    if has_stub:
        return Verdict(name, NOT_ATTEMPTED, "The code is as it was given.")
    return Verdict(name, NOT_ATTEMPTED, "There is no function or class of this name.")
