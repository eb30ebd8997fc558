"""Every small mechanical change to a function or a class."""

import ast
import copy
from itertools import pairwise

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Div],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq, ast.GtE, ast.LtE],
    ast.NotEq: [ast.Eq, ast.Gt, ast.Lt],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
PAIRS = ["sum mean", "max min", "maximum minimum", "argmax argmin", "zeros ones"]
PAIRS += ["zeros_like ones_like", "cumsum cumprod", "var std", "round floor", "any all"]
OPPOSITES = {a: b for p in PAIRS for a, b in (p.split(), p.split()[::-1])}


def altered(node, **fields):
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def alternatives(node, parameters):
    """What might have been written in this node's place."""
    for other in OPERATORS.get(type(node), []):
        yield other()
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):  # axes and indices too
            yield from (ast.Constant(value + step) for step in (1, -1))
        case ast.BinOp(left, op, right):
            yield from (left, right)
            if not isinstance(op, ast.Add | ast.Mult):
                yield ast.BinOp(right, op, left)
            if isinstance(op, ast.MatMult):
                yield ast.BinOp(left, op, ast.Attribute(right, "T"))
                yield ast.BinOp(ast.Attribute(left, "T"), op, right)
        case ast.UnaryOp(operand=inner) | ast.Attribute(inner, "T"):
            yield inner
        case ast.Attribute(attr=name) if name in OPPOSITES:
            yield altered(node, attr=OPPOSITES[name])
        case ast.Name(name, ast.Load()) if name in OPPOSITES:
            yield ast.Name(OPPOSITES[name])
        case ast.Name(name, ast.Load()) if name in parameters:
            for pair in pairwise(parameters):
                if name in pair:
                    yield ast.Name(pair[pair[0] == name])
        case ast.Call(args=arguments, keywords=keywords):
            yield from arguments[:1]
            if len(arguments) > 1:
                yield altered(node, args=[*arguments[1::-1], *arguments[2:]])
            for dropped in keywords:
                yield altered(node, keywords=[k for k in keywords if k is not dropped])
        case ast.Subscript(inner, _, ast.Load()) | ast.IfExp(body=inner):
            yield inner
        case ast.AugAssign(target=target, value=value):
            yield ast.Assign([target], value, lineno=0)
            yield ast.Pass()
        case ast.While(test, body):
            yield ast.If(test, body, [])
        case ast.Assign() | ast.If() | ast.Expr(ast.Call()):
            yield ast.Pass()


def places(node):
    """Each node below this one, the list or dict that holds it, and its key there."""
    for field, value in ast.iter_fields(node):
        many = isinstance(value, list)
        for k, child in enumerate(value if many else [value]):
            if isinstance(child, ast.AST):
                yield child, *((value, k) if many else (vars(node), field))
                yield from places(child)


def mutants(source):
    """The changed sources, each once, in a fixed order."""
    tree = ast.parse(source)
    parameters = [node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)]
    original, found = ast.unparse(tree), {}
    for node, holder, key in list(places(tree)):
        for other in alternatives(node, parameters):
            holder[key] = other
            found[ast.unparse(tree)] = None
        holder[key] = node
    return [mutant for mutant in found if mutant != original]
