"""What the sandbox has in place of a notebook's surroundings. It is bundled."""

import builtins
import linecache
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from gradbook.exercises.carrying import defined, install, provided
from gradbook.exercises.observing import REWRITTEN
from gradbook.tools.grading.widening import widened

STAND_INS = ("gradbook", "matplotlib", "google", "IPython")
# Python 3.14 leaves annotations unevaluated, so here every version does.
LAZY_ANNOTATIONS = "from __future__ import annotations\n"
REFERENCES: dict[str, Any] = {}  # earlier parts that replace the student's
LACKED: list[str] = []  # the packages that it tried to import, and that are not here
OPTIONS = {"wide": False}  # whether NumPy's default integers are given 64 bits


class StandIn(ModuleType):
    """Any module, function or result from a package that the sandbox leaves out.

    It lets a notebook's set-up lines run, does nothing, and holds only what is lent.
    """

    lent: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if self.__name__.startswith("gradbook") and name in self.lent:
            return self.lent[name]
        return StandIn(f"{self.__name__}.{name}")

    def __call__(self, *arguments: Any, **options: Any) -> "StandIn":
        return StandIn(self.__name__.removesuffix("()") + "()")

    __enter__ = __getitem__ = __call__

    def __exit__(self, *_: object) -> None:
        pass

    def __iter__(self) -> Iterator["StandIn"]:
        return iter([self, self])  # as in: figure, axes = plt.subplots()


class StandInImporter:
    """Answers every import from these packages."""

    def __init__(self, packages: list[str]) -> None:
        self.packages = packages

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        return (
            ModuleSpec(name, loader, is_package=True)
            if name.split(".")[0] in self.packages
            else None
        )

    def create_module(self, spec: ModuleSpec) -> StandIn:
        return StandIn(spec.name)

    def exec_module(self, module: StandIn) -> None:
        if module.__name__.startswith("gradbook"):
            vars(module).update(StandIn.lent)  # for `import *`


class LastImporter:
    """Notes what no other could find, even if the error is then caught."""

    def find_spec(self, name: str, path: Any, *_: Any) -> None:
        if path is None and name not in sys.stdlib_module_names and name[0] != "_":
            LACKED.append(name)


@cache
def compiled(library: str) -> CodeType:
    return compile(library, "<library>", "exec")


def notebook_names(job: dict[str, Any]) -> dict[str, Any]:
    """A notebook's variables after its set-up cell. Chance is the same each time."""
    exec(compiled(job["library"]), functions := {"__name__": "gradbook"})
    install(job.get("modules") or {})
    StandIn.lent = {name: functions[name] for name in job["lent"]} | provided(job)
    sys.meta_path.insert(0, StandInImporter([*STAND_INS, *job.get("imitated", [])]))
    sys.meta_path.append(LastImporter())
    OPTIONS["wide"] = job.get("wide", False)
    vars(builtins).update(
        get_ipython=StandIn("IPython"),
        display=StandIn("IPython"),
        __module_of__=module_of,
    )
    for name in ("eig", "eigvals"):
        vars(np.linalg)[name] = real_if_possible(vars(np.linalg)[name])
    random.seed(0)
    np.random.seed(0)
    vars(np.random.bit_generator)["randbits"] = random.getrandbits  # for default_rng()
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main).update(np=np, gb=StandIn("gradbook"), check=StandIn("gradbook.check"))
    vars(main).update(provided(job))
    if job.get("references"):
        scope = defined(job["references"], {"gb": main.gb, **provided(job)})
        REFERENCES.update({name: scope[name] for name in job["builds_on"]})
    return vars(main)


def real_if_possible(solver: Callable[..., Any]) -> Callable[..., Any]:
    """From NumPy 2.5, eigenvalues are complex even where a student's were real."""

    @wraps(solver)
    def solve(a: Any) -> Any:
        found = solver(a)
        is_pair = isinstance(found, tuple)
        if np.iscomplexobj(a) or (found[0] if is_pair else found).imag.any():
            return found
        return found._make(part.real for part in found) if is_pair else found.real

    return solve


def execute(statement: str, names: dict[str, Any]) -> None:
    """Whatever it defines, the references stay in place for the next."""
    file, text = f"{REWRITTEN} {hash(statement)}>", LAZY_ANNOTATIONS + statement
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    names.update(REFERENCES)
    try:
        exec(compile(widened(text) if OPTIONS["wide"] else text, file, "exec"), names)
    finally:
        names.update(REFERENCES)


def module_of(name: str, statements: list[str]) -> None:
    """Make a file that the student handed in ready to import."""
    if name not in sys.modules:
        sys.modules[name] = module = ModuleType(name)
        vars(module)["handed_in"] = True
        for statement in statements:
            with suppress(Exception):
                execute(statement, vars(module))
