"""A written question's two cells, and the words by which they are found again.

Those are in the cells' text, since Colab and copying lose their metadata.
"""

import json
import re

from gradbook.tools.grading.written.questions import NAME, Question
from gradbook.tools.outputs import checksum

INSTRUCTIONS = """A person marks the written questions. Answer each in the text cell \
under it, below the line "Answer to", and keep that line. You may write TeX between \
dollar signs, paste in a PNG or JPEG picture of handwriting, and add cells below. \
Hand in the `.ipynb` file, which holds the pictures."""
PLACEHOLDER = "*Double-click here, and write your answer in place of this line.*"
# Students reformat these lines, and start their answers on them.
LABEL = re.compile(
    rf"[#*_>\" \t]{{0,12}}Answer to (?:`|(?=\w))(?P<name>{NAME})`?[*_:.]*",
    re.IGNORECASE,
)
HEADING = re.compile(rf"[#\" ]{{1,9}}\d+\. .{{0,300}}\(`(?P<name>{NAME})`\)")


def statement(question: Question, number: int) -> str:
    """The cell that asks."""
    points = f"{question.points:g} point{'s' * (question.points != 1)}"
    heading = f"## {number}. {question.title} (`{question.name}`)"
    return f"{heading}\n\n*Written, {points}.*\n\n{question.text}"


def answer_cell(question: Question, answer: str = "") -> str:
    """The cell that the student writes in."""
    return f"**Answer to `{question.name}`**\n\n{answer or PLACEHOLDER}"


def paragraphs(text: str) -> list[str]:
    """The parts between empty lines."""
    return [part for part in re.split(r"\n[ \t]*\n", text) if part.strip()]


def fingerprint(paragraph: str) -> str:
    """A short checksum, in which white space does not count."""
    return checksum("".join(paragraph.split()).encode(errors="replace"))[:8]


def given(notebook: str) -> list[str]:
    """By these, the text that was handed out is told from a student's own."""
    texts = [c for c in json.loads(notebook)["cells"] if c["cell_type"] == "markdown"]
    sources = ("".join(cell["source"]) for cell in texts)
    return sorted({fingerprint(part) for text in sources for part in paragraphs(text)})
