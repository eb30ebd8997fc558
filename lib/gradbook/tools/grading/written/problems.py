"""The book's problems on paper, as questions that stand alone outside the book."""

import re
from pathlib import Path

from gradbook.checks.tex import LABELLED, labelled_formulas
from gradbook.support import layout
from gradbook.tools.grading.written.questions import Question

POINTS = 2.0
PROBLEM = re.compile(
    r"^```\{exercise\}(?P<title>.*)\n:label: (?P<label>\S+)\n(?P<text>(?s:.*?))^```\n",
    re.MULTILINE,
)
SOLUTION = r"^```\{{solution-start\}} {}\n.*?^```\n(.*?)^```\{{solution-end\}}"
# The cells of a solution check its formulas, and are no part of the argument.
CELL = re.compile(r"^```\{code-cell\}.*?^```\n|^\+\+\+$", re.MULTILINE | re.DOTALL)
ROLE = re.compile(r"\{([\w:]+)\}`([^`]+)`")


def by_chapter() -> dict[str, list[Question]]:
    """Each chapter's problems, with their solutions as the model answers."""
    files = sorted(Path(layout.book_root(), "book").glob("*.md"))
    pages = {file.stem: file.read_text("utf-8") for file in files}
    formulas = {k: v for t in pages.values() for k, v in labelled_formulas(t).items()}
    found = {
        chapter: [_question(match, page, formulas) for match in PROBLEM.finditer(page)]
        for chapter, page in pages.items()
    }
    return {chapter: problems for chapter, problems in found.items() if problems}


def _question(problem: re.Match[str], page: str, formulas: dict[str, str]) -> Question:
    name, pattern = problem["label"], SOLUTION.format(re.escape(problem["label"]))
    solution = re.search(pattern, page, re.MULTILINE | re.DOTALL)
    answer = CELL.sub("", solution[1]) if solution else ""
    text, answer = (_alone(part, formulas) for part in (problem["text"], answer))
    return Question(name, problem["title"].strip() or name, text, answer, POINTS, {})


def _alone(myst: str, formulas: dict[str, str]) -> str:
    """Plain Markdown. A formula that it cites from elsewhere is printed below it."""
    cited = [label for role, label in ROLE.findall(myst) if role == "eq"]
    numbers = {label: k for k, label in enumerate(dict.fromkeys(cited), start=1)}

    def display(tex: str, label: str) -> str:
        tag = f"\n\\tag{{{numbers[label]}}}" if label in numbers else ""
        return f"$$\n{tex.strip()}{tag}\n$$"

    def words(role: re.Match[str]) -> str:
        if role[1] == "eq":
            return f"({numbers[role[2]]})"
        if role[1] == "glue:text":
            return "(the number is in the book)"
        title, has_title, _ = role[2].partition(" <")
        return title if has_title else f"the book's *{title.replace('-', ' ')}*"

    outside = [label for label in numbers if label not in labelled_formulas(myst)]
    text = LABELLED.sub(lambda m: display(m[1], m[2]), ROLE.sub(words, myst))
    below = [display(formulas[label], label) for label in outside]
    parts = [text.strip(), *["From the book:"] * bool(below), *below]
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(parts))
