"""Find the calls that an answer may not make, from its bytecode: source may be absent.

NumPy and the standard library are free to use, except for what reaches outside the
process. Of gradbook, an answer may use only what its exercise lends it. A module
of the student's own is held to the same rules.
"""

import dis
import gc
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gradbook.exercises.carrying import CARRIED, provided

OUTSIDE = {"os", "posix", "nt", "io", "_io", "pathlib", "shutil", "tempfile", "ctypes"}
OUTSIDE |= {"socket", "urllib", "http", "subprocess", "importlib", "threading"}
OUTSIDE |= {"multiprocessing", "concurrent"}
FREE_PACKAGES = (sys.stdlib_module_names - OUTSIDE) | {"numpy"}
BARRED_BUILTINS = {"open", "input", "eval", "exec", "__import__"}
MAX_OBJECTS = 100_000
# Their objects hold what a student puts in. A logger's streams are its own affair.
HOLDERS = {"builtins", "collections", "functools", "itertools", "numpy", "types"}


def permitted_by(sheet: Mapping[str, Any]) -> list[str]:
    """The names of what is lent, and the dotted paths of the support modules."""
    support = provided(sheet)
    paths = [*sheet.get("support", []), *map(_path_of, support.values())]
    paths = [path.removeprefix(CARRIED) for path in paths]
    return [*sheet["lent"], *support, *(f"{path}." for path in paths)]


def forbidden_calls(answer: Any, permitted: Collection[str]) -> list[str]:
    """What the answer, or any helper of the student's own, must not use."""
    paths = _follow(answer, permitted)[0]
    return sorted({p for p in paths if not (_is_free(p) or _is_lent(p, permitted))})


def own_code(answer: Any) -> list[FunctionType]:
    """The student's functions that the answer can reach."""
    return _follow(answer, ())[1]


def is_own(module: str | None) -> bool:
    """Whether this is the student's notebook, or a file of theirs beside it."""
    root = str(module).split(".")[0]
    if root in ("__main__", "None"):
        return True
    if root == "gradbook" or root in sys.stdlib_module_names:
        return False
    if root in sys.modules:
        names = vars(sys.modules[root])
        return "handed_in" in names or _is_loose(names.get("__file__"))
    spec = find_spec(root) if root.isidentifier() else None
    return not spec or _is_loose(spec.origin)


def _is_loose(file: str | None) -> bool:
    """Whether it is a Python file that no installer put there."""
    folder, name = os.path.split(file or "")
    installed = "site-packages" in folder or "dist-packages" in folder
    return name.endswith(".py") and name != "__init__.py" and not installed


def _home(answer: Any) -> tuple[str, ...]:
    """The answer's module is the student's even inside a package, unless installed."""
    name = str(getattr(answer, "__module__", None))
    loose = _is_loose(getattr(sys.modules.get(name), "__file__", None))
    ours = name.startswith("gradbook") or _is_free(name)
    return (f"{name}.",) if loose and not ours else ()


def _follow(
    answer: Any, permitted: Collection[str]
) -> tuple[list[str], list[FunctionType]]:
    """The paths of what it uses from elsewhere, and its own functions."""
    paths: list[str] = []
    seen: dict[int, Any] = {}
    functions, waiting, home = [], [answer], _home(answer)
    while waiting and len(seen) < MAX_OBJECTS:
        thing = waiting.pop()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        path = _path_of(thing)
        if _is_lent(path, permitted) or path.startswith("namedtuple_"):
            continue
        if not (is_own(path) or path.startswith(home)):
            paths.append(path)
            named = isinstance(thing, (FunctionType, ModuleType, type))
            if path.split(".")[0] in HOLDERS and not named:
                waiting += gc.get_referents(thing)  # a list or a partial may hold more
        elif isinstance(thing, ModuleType):
            waiting += [v for k, v in vars(thing).items() if not k.startswith("__")]
        elif isinstance(thing, FunctionType):
            functions.append(thing)
            for used in _uses(thing.__code__, thing.__globals__ | _closure(thing), {}):
                found = _looked_up(used) if isinstance(used, str) else used
                (paths if isinstance(found, str) else waiting).append(found)
            waiting += [thing.__defaults__, thing.__kwdefaults__]
        elif isinstance(thing, type):
            waiting += [*vars(thing).values(), *thing.__bases__]
        else:
            waiting += gc.get_referents(thing)
    return paths, functions


def _looked_up(path: str) -> Any:
    """In a list, what a path into the student's own module names. Or else a path."""
    root, *rest = path.split(".")
    if path in BARRED_BUILTINS or not is_own(root):
        return path
    try:
        module = import_module(root)
    except ModuleNotFoundError as error:
        return path if error.name == root else []
    except Exception:  # the answer will raise it too, and show where
        return []
    found = vars(module).get(rest[0]) if rest else None
    if isinstance(found, ModuleType):
        return _looked_up(".".join([found.__name__, *rest[1:]]))
    return [found]


def _is_free(path: str) -> bool:
    return path.split(".")[0] in FREE_PACKAGES


def _is_lent(path: str, permitted: Collection[str]) -> bool:
    inside = ("gradbook.reference.", *(p for p in permitted if p.endswith(".")))
    if f"{path.removeprefix(CARRIED)}.".startswith(inside):
        return True
    return path.split(".")[0] == "gradbook" and path.split(".")[-1] in permitted


def _path_of(thing: Any) -> str:
    if isinstance(thing, ModuleType):
        return thing.__name__
    if isinstance(thing, np.ufunc):  # SciPy's do not say where they are from
        ours = hasattr(np, thing.__name__) or "vectorized" in thing.__name__
        return f"{'numpy' if ours else 'scipy.special'}.{thing.__name__}"
    named = thing if isinstance(thing, (FunctionType, type)) else type(thing)
    return f"{named.__module__}.{named.__name__}"


def _closure(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: item for name, cell in cells for item in gc.get_referents(cell)}


def _uses(
    code: CodeType, names: dict[str, Any], imports: dict[str, str]
) -> Iterator[Any]:
    """Each dotted path that starts at a module, and each other object, that is read."""
    path = imported = ""
    steps = [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]
    for k, instruction in enumerate(steps):
        op, name = instruction.opname, instruction.argval
        if op == "IMPORT_NAME":
            # Unless it is `from a.b import`, this gives a, and `as` then takes its b.
            imported = name if steps[k - 1].argval else ""
            path = imported or name.split(".")[0]
            if name.split(".")[0] != "gradbook":
                yield name
        elif op == "IMPORT_FROM":
            path = f"{imported or path}.{name}"
        elif path and op in ("LOAD_ATTR", "LOAD_METHOD"):
            path += f".{name}"
        elif path and op.startswith("STORE_") and isinstance(name, str):
            imports, path = imports | {name: path}, ""
        elif op not in ("SWAP", "ROT_TWO", "POP_TOP"):
            if path:
                yield path
            path = ""
            if op.startswith(("LOAD_FAST", "LOAD_DEREF")):
                # Python 3.13 can load two locals at once; an attribute is the last's.
                path = imports.get(name[-1] if isinstance(name, tuple) else name, "")
            free = op == "LOAD_DEREF" and name in code.co_freevars
            if not path and (free or op in ("LOAD_GLOBAL", "LOAD_NAME")):
                if isinstance(names.get(name), ModuleType):
                    path = names[name].__name__
                elif name in names:
                    yield [names[name]]  # in a list, so that a string is not a path
                elif name in BARRED_BUILTINS:
                    yield name
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _uses(inner, names, imports)
