"""Ways to hide that code was copied. Each is applied on top of those before it."""

import ast
from random import Random
from typing import Any


def renamed(tree: ast.AST, rng: Random) -> None:
    """Rename the variables, and write new docstrings."""
    nodes = list(ast.walk(tree))
    variables = [node for node in nodes if isinstance(node, ast.Name)]
    names = {node.id for node in variables if isinstance(node.ctx, ast.Store)}
    names -= {node.arg for node in nodes if isinstance(node, ast.arg)}
    new = {name: f"my_{k}_{rng.randrange(99)}" for k, name in enumerate(sorted(names))}
    for variable in variables:
        variable.id = new.get(variable.id, variable.id)
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            body = node.body[bool(ast.get_docstring(node)) :]
            node.body = [ast.Expr(ast.Constant("All my own work.")), *body]


def reordered(tree: ast.AST, rng: Random) -> None:
    """Swap neighbouring assignments that are independent, and the sides of products."""
    for block in _blocks(tree):
        for k in range(len(block) - 1):
            a, b = block[k : k + 2]
            if isinstance(a, ast.Assign) and isinstance(b, ast.Assign):
                first, second = _names(a.targets[0]), _names(b.targets[0])
                if not (first & _names(b) or second & _names(a)) and rng.random() < 0.7:
                    block[k : k + 2] = b, a
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            node.left, node.right = rng.sample([node.left, node.right], 2)


def padded(tree: ast.AST, rng: Random) -> None:
    """Add lines that do nothing."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            idle = f"spare = {rng.randrange(999)}\nnotes = [{rng.random():.3f}] * 2"
            node.body[1:1] = ast.parse(idle).body


def split(tree: ast.AST, rng: Random) -> None:
    """In a third of the statements, move a piece into a variable of its own."""
    for block in _blocks(tree):
        for statement in list(block):
            value = getattr(statement, "value", None)
            if not isinstance(value, ast.BinOp | ast.Call) or rng.random() > 1 / 3:
                continue
            pieces = value.args if isinstance(value, ast.Call) else [value.left]
            if pieces and isinstance(pieces[0], ast.BinOp | ast.Call | ast.Subscript):
                name = f"part_{rng.randrange(999)}"
                step = ast.parse(f"{name} = {ast.unparse(pieces[0])}").body[0]
                block.insert(block.index(statement), step)
                pieces[0] = ast.Name(name, ast.Load())
                if isinstance(value, ast.BinOp):
                    value.left = pieces[0]


STEPS = [renamed, reordered, padded, split]


def disguised(code: str, steps: int, seed: int = 0) -> str:
    """The code with other comments, after so many of the steps."""
    tree, rng = ast.parse(code), Random(seed)
    for step in STEPS[:steps]:
        step(tree, rng)
    return f"# I worked this out on paper first.\n{ast.unparse(tree)}"


def _blocks(tree: ast.AST) -> list[list[Any]]:
    bodies = (getattr(node, "body", None) for node in ast.walk(tree))
    return [body for body in bodies if isinstance(body, list)]


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
