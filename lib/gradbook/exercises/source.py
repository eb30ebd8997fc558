"""A function's or a class's source, as a student would have written it."""

import ast
import inspect
import linecache
import textwrap
from collections.abc import Collection
from functools import cache
from typing import Any

UNWRITTEN = "    raise NotImplementedError"


def head_of(definition: Any, name: str = "", doc: bool = True) -> str:
    """The `def` or `class` line without annotations, and the docstring."""
    return _head(_parsed(definition)[0], name, doc)


def body_of(definition: Any) -> str:
    """The source that follows the head, moved to the margin."""
    node, lines = _parsed(definition)
    if isinstance(node, ast.ClassDef):
        return _members(node, lines, None)
    return _body(node, lines)


def blank(definition: Any, given: Collection[str] = ()) -> str:
    """A stub. A class keeps its public methods' heads, and its `given` members."""
    node, lines = _parsed(definition)
    if not isinstance(node, ast.ClassDef):
        return _head(node) + UNWRITTEN
    return joined(_head(node), _members(node, lines, given))


def joined(head: str, body: str) -> str:
    gap = "\n" * (head.startswith("class ") and head.endswith('"""\n'))
    return head + gap + textwrap.indent(body, "    ")


def _head(node: Any, name: str = "", doc: bool = True, method: bool = False) -> str:
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, node.bases))
        head = "".join(f"@{ast.unparse(d)}\n" for d in node.decorator_list[1:])
        head += f"class {name or node.name}{f'({bases})' * bool(bases)}:\n"
    else:
        arguments: Any = ast.parse(f"def f({ast.unparse(node.args)}): ...").body[0]
        for argument in ast.walk(arguments):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        head = "".join(f"@{ast.unparse(d)}\n" for d in node.decorator_list if method)
        head += f"def {name or node.name}({ast.unparse(arguments.args)}):\n"
    if doc and (text := ast.get_docstring(node)):
        raw, closing = "r" * ("\\" in text), "\n" * ("\n" in text)
        head += textwrap.indent(f'{raw}"""{text}{closing}"""\n', "    ")
    return head


def _body(node: Any, lines: list[str]) -> str:
    first = node.body[0]
    if lines[first.lineno - 1].encode()[: first.col_offset].strip():  # def f(): return
        return "\n".join(map(ast.unparse, node.body))
    start = first.end_lineno if ast.get_docstring(node) else _first_line(first)
    while lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return _at_margin(lines[start : node.end_lineno], lines, first)


def _members(
    node: ast.ClassDef, lines: list[str], given: Collection[str] | None
) -> str:
    """All of a class's members, or if some are `given`, those and the others' heads."""
    members = []
    for member in node.body[bool(ast.get_docstring(node)) :]:
        if isinstance(member, ast.FunctionDef):
            head, name = _head(member, method=True), member.name
            if given is None or name in given:
                members.append(joined(head, _body(member, lines)))
            elif not name.startswith("_") or name.endswith("__"):
                members.append(head + UNWRITTEN)
        elif given is None or ast.unparse(member).split()[0].rstrip(":") in given:
            text = lines[_first_line(member) : member.end_lineno]
            members.append(_at_margin(text, lines, member))
    return "\n\n".join(members) or "pass"


def _first_line(node: ast.stmt) -> int:
    return min(n.lineno for n in [node, *getattr(node, "decorator_list", [])]) - 1


def _at_margin(text: list[str], lines: list[str], first: ast.stmt) -> str:
    # Not `dedent`, which one comment in the first column would defeat.
    margin = lines[first.lineno - 1].encode()[: first.col_offset].decode()
    return "\n".join(line.removeprefix(margin) for line in text)


@cache
def _parsed(definition: Any) -> tuple[Any, list[str]]:
    """Its node, and the lines of its file."""
    # `inspect` cannot find a class whose file was run and not imported.
    members = vars(definition).values() if inspect.isclass(definition) else [definition]
    for function in filter(inspect.isfunction, map(inspect.unwrap, members)):
        code = function.__code__
        linecache.checkcache(code.co_filename)
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        for node in _definitions(text).get(definition.__name__, []):
            if _first_line(node) < code.co_firstlineno <= node.end_lineno:
                return node, text.split("\n")
    raise ValueError(
        f"cannot read the source of {definition.__name__}: write it in a file, with "
        "def, or as a class with at least one method"
    )


@cache
def _definitions(text: str) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found.setdefault(node.name, []).append(node)
    return found
