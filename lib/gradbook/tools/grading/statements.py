"""Which names a top-level statement reads, and which it may change."""

import ast
import re
import symtable
from collections.abc import Iterable, Iterator
from typing import NamedTuple

ANY_NAME = "*"  # among those that a statement changes, when reading it cannot tell
REACH_ANY_NAME = {"exec", "eval", "globals", "locals", "vars", "setattr"}
ONLY_LOOK = ("check", "print", "display")
# These set the state of Python or NumPy, on which code depends without naming it.
SETS_STATE = re.compile(
    r"(.*\.)?(setrecursionlimit|set_int_max_str_digits|[gs]etcontext|seterr"
    r"|set_printoptions|random\.(seed|set_?state))|seed"
)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)
CONSTANTS = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.Tuple)


class Statement(NamedTuple):
    """One top-level statement."""

    source: str  # plain Python, for the sandbox
    written: str  # as the student typed it
    binds: set[str]  # it may give these a value
    replaces: set[str]  # whatever these were before no longer matters
    stores: set[str]  # it sets an attribute or an item of these
    reads_now: set[str]
    reads_later: set[str]  # when a function that it defines is called
    changes_later: set[str]
    is_def: bool
    is_blank: bool  # a function, or a class's methods, only raise NotImplementedError
    is_fixed: bool  # no call can change what it binds: a number, function or module
    acts: bool  # it may change what it reads, as `table.append(1)` does
    sets_state: bool
    cell: int = 0
    number: int | None = None  # its cell's execution count


def analyse(
    node: ast.stmt, written: str, modules: dict[str, list[Statement]]
) -> Statement:
    """`modules` has the statements of each of the student's own that it imports."""
    source = ast.unparse(ast.fix_missing_locations(node))
    table = symtable.symtable(source, "<cell>", "exec")
    top = table.get_symbols()
    inner = [symbol for symbol in _inner_symbols(table) if symbol.is_global()]
    binds = {s.get_name() for s in top if s.is_assigned() or s.is_imported()}
    reads_now = {s.get_name() for s in top if s.is_referenced()}
    reads_later = {s.get_name() for s in inner}
    changes_later = {s.get_name() for s in inner if s.is_assigned()}
    changes_later |= _stored([node]) & reads_later
    if reads_later & REACH_ANY_NAME:
        changes_later.add(ANY_NAME)

    now: list[ast.AST] = [node]  # the parts that run at once
    decorators = getattr(node, "decorator_list", [])
    if isinstance(node, FUNCTIONS):
        now, binds = [*decorators, node.args], {node.name}
    else:
        reads_now |= reads_later  # a comprehension, or the body of a class
    parts = [part for root in now for part in ast.walk(root)]
    updated = _roots(p.target for p in parts if isinstance(p, ast.AugAssign))
    stores = _stored(now)
    calls = any(
        isinstance(p, ast.Call) and getattr(p.func, "id", "") not in ONLY_LOOK
        for p in parts
    )
    replaces = _replaced(node, binds)
    if any(isinstance(part, ast.alias) and part.name == "*" for part in parts):
        binds = binds.union(*(s.binds for inside in modules.values() for s in inside))
        stores.add(ANY_NAME)
    if reads_now & REACH_ANY_NAME or _sets_state(node):
        stores.add(ANY_NAME)

    for name, inside in modules.items():
        if isinstance(node, IMPORTS) and any(s.sets_state for s in inside):
            stores.add(ANY_NAME)
        source = f"__module_of__({name!r}, {[s.source for s in inside]!r})\n{source}"
        written = f"# {name}.py\n{as_written(inside)}\n# end of {name}.py\n\n{written}"
    return Statement(
        source,
        written,
        binds,
        replaces,
        stores,
        reads_now | updated,
        reads_later,
        changes_later,
        is_def=isinstance(node, (*FUNCTIONS, ast.ClassDef)),
        is_blank=_is_blank(node),
        is_fixed=not (decorators or modules) and _is_fixed(node),
        acts=bool(calls or decorators or updated or stores),
        sets_state=_sets_state(node),
    )


def as_written(statements: Iterable[Statement]) -> str:
    """The student's own text, with an empty line between cells."""
    text, last = "", None
    for statement in statements:
        if last is None or statement.cell != last.cell:
            text = f"{text.rstrip()}\n\n{statement.written}"
        elif statement.written != last.written:  # they can share their lines
            text += f"\n{statement.written}"
        last = statement
    return text.strip("\n")


def _replaced(node: ast.stmt, binds: set[str]) -> set[str]:
    if isinstance(node, ast.Assign):
        parts = (part for target in node.targets for part in ast.walk(target))
        return {p.id for p in parts if isinstance(p, ast.Name) and p.id in binds}
    return binds if isinstance(node, (*FUNCTIONS, *IMPORTS, ast.ClassDef)) else set()


def _sets_state(node: ast.stmt) -> bool:
    """A loop that does so is left out: it is an experiment, and may take long."""
    if isinstance(node, ast.If | ast.Try):
        return any(map(_sets_state, node.body))
    return isinstance(node, ast.Expr | ast.Assign) and any(
        isinstance(part, ast.Call) and SETS_STATE.fullmatch(ast.unparse(part.func))
        for part in ast.walk(node)
    )


def _is_blank(node: ast.stmt) -> bool:
    if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return False
    body = node.body[bool(ast.get_docstring(node)) :]
    if isinstance(node, ast.ClassDef):
        return bool(body) and all(map(_is_blank, body))
    return len(body) == 1 and ast.unparse(body[0]).startswith("raise NotImplemented")


def _is_fixed(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AugAssign):
        parts = [part for part in ast.walk(node.value) if isinstance(part, ast.expr)]
        return all(isinstance(part, CONSTANTS) for part in parts)
    return isinstance(node, FUNCTIONS + IMPORTS)


def _inner_symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    for child in table.get_children():
        yield from child.get_symbols()
        yield from _inner_symbols(child)


def _stored(nodes: list[ast.AST]) -> set[str]:
    return _roots(
        part
        for node in nodes
        for part in ast.walk(node)
        if isinstance(part, ast.Attribute | ast.Subscript)
        and not isinstance(part.ctx, ast.Load)
    )


def _roots(nodes: Iterable[ast.expr]) -> set[str]:
    """The a of each a.b[c]."""
    names = set()
    for node in nodes:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            names.add(node.id)
    return names
