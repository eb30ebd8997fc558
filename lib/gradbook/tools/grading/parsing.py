"""Cut a student's cells into statements, reading them as their notebook would have.

Nothing here runs the code.
"""

import ast
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import PureWindowsPath

from IPython.core.inputtransformer2 import TransformerManager

from gradbook.tools.grading.documents import Cell
from gradbook.tools.grading.newer_syntax import in_older_syntax
from gradbook.tools.grading.setup_cell import MARKER
from gradbook.tools.grading.statements import Statement, analyse

MAX_STATEMENTS = 5000
MAX_TRANSLATED = 50_000  # characters at once; a longer script is cut up first
MAX_EFFORT = 5_000_000  # characters that may be gone over in translating a file
REPARSES = 30  # how many times over a faulty cell may be parsed

MARGIN = re.compile(r"^(?![\s#)\]}]|(?:else|elif|except|finally)\b|\Z)", re.MULTILINE)
MAGIC = re.compile(r"(^|=)[ \t]*[%!?]|\?$", re.MULTILINE)
AUTOMAGIC = re.compile(r"\A\s*(?=(run|time) .*\s*\Z)")  # alone in a cell, it needs no %
UNPARSABLE = (SyntaxError, ValueError, RuntimeError, MemoryError)
RUN_THEIR_CODE = ("time", "capture", "prun")  # magics whose variables last


class Parser:
    """The statements of one file. `find` gives the cells of another that it names."""

    def __init__(self, find: Callable[[str], list[Cell]] = lambda name: []) -> None:
        self.find = find
        self.faults: list[tuple[str, str]] = []  # what is wrong, and with which code
        self.made: dict[str, list[Cell]] = {}  # by %%writefile
        self.absent: list[str] = []  # files that could have defined any name
        self.opened: list[str] = []
        self.count = self.effort = 0

    def statements(self, cells: list[Cell]) -> list[Statement]:
        """A syntax error costs only the statement that it is in."""
        with warnings.catch_warnings(action="ignore"):
            return [
                statement._replace(cell=place, number=cell.number)
                for place, cell in enumerate(cells)
                for statement in self._of_text(cell.source)
            ]

    def _of_text(self, text: str) -> Iterator[Statement]:
        for piece, parsed in self._pieces(re.sub(r"\r\n?", "\n", text)):
            self.count += 1 if isinstance(parsed, str) else len(parsed)
            if self.count > MAX_STATEMENTS:
                raise LimitError(
                    f"more than the limit of {MAX_STATEMENTS:,} statements"
                )
            if isinstance(parsed, str):
                self.faults.append((parsed, piece))
                continue
            for node, written in parsed:
                try:
                    yield from self._of_node(node, written)
                except LimitError:
                    raise
                except UNPARSABLE as error:
                    self.faults.append((_describe(error), written))

    def _of_node(self, node: ast.stmt, written: str) -> Iterator[Statement]:
        name, line, body = _magic(getattr(node, "value", None))
        if name in RUN_THEIR_CODE and body:
            yield from (s._replace(written=written) for s in self._of_text(body))
            return
        if name == "writefile":
            self.made[_file_in(line)] = [Cell(body)]
        if name == "pylab":
            node = ast.ImportFrom("numpy", [ast.alias("*")], 0)
        node = _Untimed().visit(node)
        modules = {}
        for part in ast.walk(node):
            name, line, _ = _magic(part)
            if name == "run":
                yield from self._of_file(_file_in(line), needed=True)
            for module in _imported(part):
                needed = ast.unparse(part).endswith("*") and not _installed(module)
                if inside := self._of_file(f"{module}.py", needed):
                    modules[module] = inside
        if MARKER not in (statement := analyse(node, written, modules)).source:
            yield statement

    def _of_file(self, name: str, needed: bool) -> list[Statement]:
        if name in self.opened:
            return []
        cells = self.made.get(name) or self.find(name)
        if needed and not cells and name not in self.absent:
            self.absent.append(name)
        self.opened.append(name)
        try:
            return self.statements(cells)
        finally:
            self.opened.pop()

    def _pieces(self, cell: str) -> Iterator[tuple[str, "Parsed"]]:
        """The whole cell if it parses; or else parts, each as short as will parse."""
        if not isinstance(parsed := self._parse(cell), str):
            yield cell, parsed
            return
        parts, start, budget = MARGIN.split(cell), 0, REPARSES * len(cell)
        while start < len(parts):
            piece, end = parts[start], start + 1
            alone = parsed = self._parse(piece)
            # A string, a bracket or a decorator can carry a statement over several.
            while (
                (closing := _awaited(piece, parsed)) and end < len(parts) and budget > 0
            ):
                ahead = (k for k in range(end, len(parts)) if closing.search(parts[k]))
                end = next(ahead, len(parts)) + 1
                piece = "".join(parts[start:end])
                parsed, budget = self._parse(piece), budget - len(piece)
            if isinstance(parsed, str):
                piece, parsed, end = parts[start], alone, start + 1
            yield piece, parsed
            start = end

    def _parse(self, text: str) -> "Parsed":
        try:
            return list(_with_their_lines(ast.parse(text).body, text))
        except UNPARSABLE as error:
            fault = _describe(error)
        if len(text) > MAX_TRANSLATED:
            return fault
        # IPython goes over the text again after each magic.
        self.effort += len(text) * (1 + len(MAGIC.findall(text)))
        if self.effort > MAX_EFFORT:
            raise LimitError("too long to read, with its magics or syntax errors")
        try:
            python = TransformerManager().transform_cell(AUTOMAGIC.sub("%", text))
            nodes, lines = _nodes(python), re.sub(r"\A\s*\n", "", text)
            if python.rstrip().count("\n") == lines.rstrip().count("\n"):
                return list(_with_their_lines(nodes, lines))
            return [(node, text) for node in nodes]
        except SyntaxError as error:
            return _describe(error)
        except Exception:  # IPython has many ways to fail on what is not Python
            return fault


Parsed = list[tuple[ast.stmt, str]] | str  # statements with their text, or the fault


class LimitError(ValueError):
    """The file is past a limit, and none of it is marked."""


class _Untimed(ast.NodeTransformer):
    """Puts the code of each `%time` in its place."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        timed = _timed(node.value)
        if len(timed) > 1:
            return ast.If(ast.Constant(True), timed, [])
        return timed[0] if timed else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match _timed(node):
            case [ast.Expr(value)]:
                return value
        return self.generic_visit(node)


def _timed(node: ast.AST) -> list[ast.stmt]:
    name, line, _ = _magic(node)
    return _nodes(line.strip()) if name == "time" else []


def _nodes(python: str) -> list[ast.stmt]:
    """Raises SyntaxError only if no Python would take it."""
    try:
        return ast.parse(python).body
    except SyntaxError as error:
        try:
            # Colab exports a Markdown cell as a string, in which \xi is a bad escape.
            if "unicode error" in error.msg:
                python = re.sub('(?m)^"""', 'r"""', python)
            return ast.parse(in_older_syntax(python)).body
        except SyntaxError:
            raise error from None


def _magic(node: ast.AST | None) -> tuple[str, str, str]:
    """The name, line and body of a magic, from IPython's call of it."""
    words = []
    match node:
        case ast.Call(ast.Attribute(_, "run_line_magic" | "run_cell_magic"), arguments):
            words = [str(getattr(word, "value", "")) for word in arguments]
    name, line, body, *_ = *words, "", "", ""
    return name, line, body


def _file_in(line: str) -> str:
    """The file that a magic names, without its options or its folder."""
    words = re.findall(r"""(?<!\S)(?:"([^"]*)"|'([^']*)'|([^-\s]\S*))""", line)
    path = PureWindowsPath("".join(words[0]) if words else "")  # it takes / and \ both
    return path.name if path.suffix else f"{path.name}.py"


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and node.module else []


def _installed(module: str) -> bool:
    package = module.partition(".")[0]
    return package in sys.modules or find_spec(package) is not None


def _with_their_lines(
    nodes: list[ast.stmt], text: str
) -> Iterator[tuple[ast.stmt, str]]:
    """Each statement's own lines, and the comments and empty lines above it."""
    lines, start = text.split("\n"), 0
    for node in nodes:
        end = len(lines) if node is nodes[-1] else node.end_lineno or node.lineno
        yield node, "\n".join(lines[min(start, node.lineno - 1) : end])
        start = end


def _awaited(piece: str, parsed: Parsed) -> re.Pattern[str] | None:
    """What the part that could finish a faulty piece must hold."""
    if not isinstance(parsed, str):
        return None
    if "unterminated triple" in parsed:
        return re.compile("'''|\"\"\"")
    if "never closed" in parsed:
        return re.compile(r"[)\]}]")
    return re.compile("^(def|class) ") if piece.startswith("@") else None


def _describe(error: Exception) -> str:
    if isinstance(error, SyntaxError):
        line = (error.text or "").strip()
        return f"{type(error).__name__}: {error.msg}, in: {line:.100}"
    return f"{type(error).__name__}: {error}"
