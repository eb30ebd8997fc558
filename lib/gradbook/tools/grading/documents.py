"""Read the cells of a notebook, a script or a jupytext Markdown file."""

import json
import re
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

MAX_CODE = 2_000_000  # characters, in all the cells
# The set-up cell's test data, which the grader never runs.
PACKED = re.compile(r'(?<=b64decode\(")[\w+/=]+(?="\)\),\s+\{"__name__": "gradbook)')
# A chapter's copy folds the book's own solutions into its text.
FOLD = re.compile(r"<details><summary>(?:(?!</?details>).)*</details>", re.DOTALL)
# How Jupyter, VS Code, jupytext and Colab write cells and magics into a script.
CELL_START = re.compile(r"^# (?:In\[(\d{0,9}) ?\]:|%%(?!\w)).*\n", re.MULTILINE)
COMMENTED_MAGIC = re.compile(r"^([ \t]*)# (?= *%(run|time|pylab)\b)", re.MULTILINE)
COMMENTED_CELL = re.compile(
    r"^# Commented out IPython.*\n# %%(?:time|capture)\b.*\n((?:#.*\n)*)", re.MULTILINE
)


class Cell(NamedTuple):
    """A cell of code, with the number that it got when it last ran."""

    source: str
    number: int | None = None


class Document(NamedTuple):
    """The code, the text of all other cells, and the text of the saved outputs."""

    cells: list[Cell]
    prose: str = ""
    outputs: str = ""

    @property
    def code(self) -> str:
        return "\n".join(cell.source for cell in self.cells)


def read_document(path: Path, name: str) -> Document:
    """Raises ValueError, with the cause, for what is none of the three."""
    contents, ending = path.read_bytes(), Path(name).suffix.lower()
    if contents.startswith(b"%PDF"):
        raise ValueError("a PDF file, not a notebook")
    try:
        if ending == ".py":
            document = _of_script(decode_source(contents))
        elif ending == ".md":
            import jupytext  # slow to import

            document = _of_cells(jupytext.reads(decode_source(contents), "md").cells)
        else:  # nbformat refuses a notebook that lacks so much as a cell's metadata
            document = _of_cells(json.loads(contents)["cells"])
    except json.JSONDecodeError as error:
        raise ValueError(f"corrupt JSON at line {error.lineno}") from error
    except Exception as error:  # a student's file can be anything at all
        raise ValueError(f"not readable as a notebook ({error!r:.80})") from error
    cells = [Cell(PACKED.sub("", source), number) for source, number in document.cells]
    document = document._replace(cells=cells)
    if len(document.code) > MAX_CODE:
        raise ValueError(f"more code than the limit of {MAX_CODE:,} characters")
    return document


def _of_script(text: str) -> Document:
    text = COMMENTED_CELL.sub(lambda cell: re.sub("(?m)^# ?", "", cell[1]), text)
    first, *rest = CELL_START.split(COMMENTED_MAGIC.sub(r"\1", text))
    pairs = zip(["", *rest[::2]], [first, *rest[1::2]], strict=True)
    return Document([Cell(source, int(n) if n else None) for n, source in pairs])


def _of_cells(cells: list[dict[str, Any]]) -> Document:
    code, prose, outputs = [], [], []
    for cell in cells:
        source, number = "".join(cell.get("source", "")), cell.get("execution_count")
        if cell["cell_type"] == "code":
            code.append(Cell(source, number if isinstance(number, int) else None))
            outputs.append("\n".join(map(_text, cell.get("outputs") or [])))
        else:
            prose.append(FOLD.sub("", source))
    return Document(code, "\n".join(prose), "\n".join(outputs).strip())


def _text(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    texts = output.get("text"), output.get("evalue"), data.get("text/plain")
    return "".join(next(filter(None, texts), data.get("text/html", "")))
