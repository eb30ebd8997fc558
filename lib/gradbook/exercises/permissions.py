"""Find the calls that an answer may not make, from its bytecode: source may be absent.

NumPy and the standard library are free to use, except for what reaches outside the
process. Of gradbook, an answer may use only what its exercise lends it.
"""

import dis
import gc
import sys
from collections.abc import Collection, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

OUTSIDE = {"os", "posix", "nt", "io", "_io", "pathlib", "shutil", "tempfile", "ctypes"}
OUTSIDE |= {"socket", "urllib", "http", "subprocess", "importlib", "threading"}
OUTSIDE |= {"multiprocessing", "concurrent"}
FREE_PACKAGES = (sys.stdlib_module_names - OUTSIDE) | {"numpy"}
BARRED_BUILTINS = {"open", "input", "eval", "exec", "__import__"}
MAX_OBJECTS = 100_000


def forbidden_calls(answer: Any, lent: Collection[str], home: str | None) -> list[str]:
    """What the answer, or any helper of its own in the module `home`, must not use."""
    paths: list[str] = []
    seen: dict[int, Any] = {}
    waiting = [answer]
    while waiting and len(seen) < MAX_OBJECTS:
        thing = waiting.pop()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        path = _path_of(thing)
        if isinstance(thing, ModuleType):
            paths.append(path)
        elif not path.startswith((f"{home}.", "__main__.", "None.")):
            paths.append(path)
            if _is_free(path) and not isinstance(thing, (FunctionType, type)):
                waiting += gc.get_referents(thing)  # a list or a partial may hold more
        elif isinstance(thing, FunctionType):
            names = thing.__globals__ | _closure(thing)
            for used in _uses(thing.__code__, names, {}):
                (paths if isinstance(used, str) else waiting).append(used)
            waiting += [thing.__defaults__, thing.__kwdefaults__]
        elif isinstance(thing, type):
            waiting += [*vars(thing).values(), *thing.__bases__]
        else:
            waiting += gc.get_referents(thing)
    return sorted({p for p in paths if not (_is_free(p) or _is_lent(p, lent))})


def _is_free(path: str) -> bool:
    return path.split(".")[0] in FREE_PACKAGES


def _is_lent(path: str, lent: Collection[str]) -> bool:
    return path.split(".")[0] == "gradbook" and path.split(".")[-1] in lent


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
    for instruction in dis.get_instructions(code):
        op, name = instruction.opname, instruction.argval
        if op == "EXTENDED_ARG":
            continue
        if op == "IMPORT_NAME":
            path = imported = name
            if name.split(".")[0] != "gradbook":
                yield name
        elif op == "IMPORT_FROM":
            path = f"{imported}.{name}"
        elif path and op in ("LOAD_ATTR", "LOAD_METHOD"):
            path += f".{name}"
        elif path and op.startswith("STORE_") and isinstance(name, str):
            imports, path = imports | {name: path}, ""
        elif op not in ("SWAP", "POP_TOP"):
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
