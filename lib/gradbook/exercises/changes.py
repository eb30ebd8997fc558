"""Make small changes to a function's source, each given as an old and a new piece.

Pieces are compared token by token, so layout does not matter, and `x` is not found in
`max`. Python's own `tokenize` is defined only for whole programs, hence the pattern.
"""

import ast
import re
import textwrap
from collections.abc import Mapping
from itertools import pairwise
from token import EXACT_TOKEN_TYPES
from typing import Any, TypeAlias

Changes: TypeAlias = Mapping[str, str]

COMMENT = r"#.*"
STRING = r"""(?P<quote>'{3}|"{3}|'|")(?s:\\.|[^\\])*?(?P=quote)"""
NUMBER = r"\.?\d(?:[eE][-+]|[\w.])*"
OPERATORS = map(re.escape, sorted(EXACT_TOKEN_TYPES, key=len, reverse=True))
TOKEN = re.compile("|".join([COMMENT, STRING, NUMBER, r"\w+", *OPERATORS, r"\S"]))
TRAILING_COMMA = re.compile(r",\s*[)\]}]")


def apply(changes: Changes, code: str) -> str:
    """The code with all the changes made at once, so that two pieces can be swapped."""
    pieces = [*changes, *changes.values()] if isinstance(changes, Mapping) else []
    if not pieces or not all(isinstance(piece, str) for piece in pieces):
        raise ValueError(f'write the changes as {{"old": "new"}}, not as {changes!r}')
    places = sorted((*_find(old, code), old) for old in changes)
    for (_, end, old), (start, _, later) in pairwise(places):
        if start < end:
            raise ValueError(f"{old!r} and {later!r} overlap: make them one piece")
    result, starts = code[: places[0][0]], [start for start, _, _ in places[1:]]
    for (_, end, old), start in zip(places, [*starts, len(code)], strict=True):
        result = _splice(result, changes[old], code[end:start])
    return _tidy(result)


def without_commentary(code: str) -> str:
    """Once code is changed, its comments are untrue, or give the answer away."""
    lines = TOKEN.sub(lambda t: "" if t[0][0] == "#" else t[0], code).split("\n")
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
            docstring: Any = node.body[0]
            for k in range(docstring.lineno - 1, docstring.end_lineno):
                lines[k] = ""
    return _tidy("\n".join(lines))


def _find(piece: str, code: str) -> tuple[int, int]:
    """Where the piece's one occurrence starts and ends."""
    tokens, wanted = _tokens(code), _spelling(_tokens(piece))
    spelled, n = _spelling(tokens), len(wanted)
    found = [i for i in range(len(tokens)) if n and spelled[i : i + n] == wanted]
    if len(found) != 1:
        fault = f"occurs {len(found)} times" if found else "does not occur"
        raise ValueError(
            f"{piece!r} {fault} in the reference. Give a piece that occurs once, "
            f"in whole names and operators, in:\n\n{textwrap.indent(code, '    ')}"
        )
    return tokens[found[0]].start(), tokens[found[0] + n - 1].end()


def _tokens(code: str) -> list[re.Match[str]]:
    """All but comments, and the backslash or comma that comes with a line break."""
    return [
        token
        for token in TOKEN.finditer(code)
        if token[0][0] not in "#\\" and not TRAILING_COMMA.match(code, token.start())
    ]


def _spelling(tokens: list[re.Match[str]]) -> list[str]:
    return [token[0].replace("'", '"') for token in tokens]


def _splice(before: str, new: str, after: str) -> str:
    """The new piece's later lines are indented like the line on which it starts."""
    line = before.rpartition("\n")[2]
    margin = line.removesuffix(line.lstrip())
    if new := textwrap.dedent(new).strip():
        return before + new.replace("\n", "\n" + margin) + after
    # A gap would show a student where something is missing.
    if line == margin or line.endswith(("(", "[", "{")):
        return before + after.lstrip(" ")
    if after.startswith((" ", ",", ":", ")", "]", "}")):
        return before.rstrip(" ") + after
    return before + after


def _tidy(code: str) -> str:
    return "\n".join(line.rstrip() for line in code.split("\n") if line.strip())
