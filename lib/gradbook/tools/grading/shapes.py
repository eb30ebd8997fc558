"""Code as a set of small shapes, which renaming, comments and reordering leave alone.

A shape is a piece of one statement's syntax tree, a few levels deep, with a blank for
each name that the author chose.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TypeAlias

DEPTH = 3
MAGIC = re.compile(r"^([ \t]*)[%!]+[a-z].*", re.MULTILINE)
BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
IGNORED = ("ctx", "annotation", "returns", "type_comment", "kind", "name", "level")
SYMMETRIC = (ast.Add, ast.Mult, ast.BitAnd, ast.BitOr, ast.Eq, ast.NotEq)
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)

Shapes: TypeAlias = dict[int, set[int]]  # a hash of each, and the lines that have it


def shapes_of(code: str, without: Collection[str] = ()) -> Shapes:
    """`without` names definitions to pass over. Code that is not Python has none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(MAGIC.sub(r"\1pass", code)).body
        nodes = [n for s in body if not _defines(s, without) for n in ast.walk(s)]
        reader = _Reader(nodes)
        for statement in nodes:
            if isinstance(statement, ast.stmt) and not _is_idle(statement):
                reader.read(statement)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    return reader.shapes


class _Reader:
    def __init__(self, nodes: list[ast.AST]) -> None:
        self.shapes: Shapes = defaultdict(set)
        self.chosen = set(_chosen_names(nodes))

    def read(self, node: ast.AST) -> list[int]:
        """The node's shape to each depth. The deepest is noted."""
        label: list[object] = [type(node).__name__]
        parts: list[list[int]] = []
        is_statement = isinstance(node, ast.stmt)
        for field, value in ast.iter_fields(node):
            if field in IGNORED or (is_statement and field in BLOCKS):
                continue
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, ast.AST) and item._fields:
                    parts.append(self.read(item))
                elif isinstance(item, ast.AST):  # an operator
                    label.append(type(item).__name__)
                elif item is not None:
                    label.append("_" if (field, item) in self.chosen else item)
        operator = getattr(node, "op", None) or getattr(node, "ops", [None])[0]
        order = sorted if isinstance(operator, SYMMETRIC) else list
        levels = [hash(tuple(label))]
        for depth in range(DEPTH):
            levels.append(hash((levels[0], *order(part[depth] for part in parts))))
        if parts and hasattr(node, "lineno"):
            self.shapes[levels[-1]].add(node.lineno)
        return levels


def _chosen_names(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    """Each with the fields in which it may stand."""
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield "id", node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield "attr", node.attr
        elif isinstance(node, ast.arg):
            yield from [("id", node.arg), ("arg", node.arg)]
        elif isinstance(node, DEFINITIONS):
            yield from [("id", node.name), ("attr", node.name)]


def _defines(statement: ast.stmt, names: Collection[str]) -> bool:
    return isinstance(statement, DEFINITIONS) and statement.name in names


def _is_idle(statement: ast.stmt) -> bool:
    """A docstring or an import."""
    is_text = isinstance(statement, ast.Expr) and isinstance(
        statement.value, ast.Constant
    )
    return is_text or isinstance(statement, ast.Import | ast.ImportFrom)
