"""Code that travels with a sheet: a driver, its support modules, and a judge.

Where gradbook is not installed, `install` makes such modules from their source.
"""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

CARRIED = "gradbook.carried."  # so that an installed gradbook keeps its own modules


def install(sources: Mapping[str, str]) -> None:
    """Make the modules that `modules.sources_of` gave, in its order."""
    sys.modules[CARRIED + "checker"] = checker = ModuleType("gradbook.check")
    vars(checker).update(globals())  # all of it, since this is part of a bundle
    for name, source in sources.items():
        sys.modules[CARRIED + name] = module = ModuleType(CARRIED + name)
        vars(module)["zip"] = zip  # on Python 3.9, the set-up cell's own
        exec(compile(source, f"<{name}>", "exec"), vars(module))


def load(name: str) -> ModuleType:
    return sys.modules.get(CARRIED + name) or import_module(name)


def provided(sheet: Mapping[str, Any]) -> dict[str, Any]:
    """What the exercise's support modules offer to its answers and its driver."""
    modules = map(load, sheet.get("support", []))
    return {name: vars(m)[name] for m in modules for name in vars(m)["__all__"]}


def driven(
    answer: Callable[..., Any], sheet: Mapping[str, Any], names: Mapping[str, Any]
) -> Callable[..., Any]:
    """What is observed in the answer's place. `names` holds the earlier parts."""
    if "driver" not in sheet:
        return answer
    scope = {name: names[name] for name in sheet.get("builds_on", []) if name in names}
    scope |= {"__name__": "gradbook.driver", "np": np, "zip": zip, **provided(sheet)}
    exec(sheet["driver"], scope)
    return partial(scope["driver"], answer)


def defined(source: str, names: Mapping[str, Any]) -> dict[str, Any]:
    """The variables after running references, apart from a student's variables."""
    scope = {"__name__": "gradbook.reference", "np": np, **names}
    sys.modules.setdefault(scope["__name__"], ModuleType("reference"))  # for dataclass
    exec(source, scope)
    return scope
