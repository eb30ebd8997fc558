"""The source of the modules that sheets name, for places that have no gradbook."""

import inspect
import re
import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from gradbook.exercises.carrying import CARRIED

# The checker, in order. It is always there, so it need not be carried.
CHECKER = (
    "gradbook.notebook",
    "gradbook.exercises.values",
    "gradbook.exercises.carrying",
    "gradbook.exercises.permissions",
    "gradbook.exercises.timer",
    "gradbook.exercises.observing",
    "gradbook.exercises.bounds",
    "gradbook.exercises.comparing",
    "gradbook.exercises.diagnosis",
    "gradbook.exercises.symptoms",
    "gradbook.exercises.judging",
    "gradbook.exercises.self_check",
)
IMPORT = re.compile(r"^from (gradbook\S*) import", re.MULTILINE)
OTHER_IMPORT = re.compile(r"^(?:import |from (?!gradbook)(?=\S+ import))(\w+)", re.M)
AT_HAND = {"numpy", *sys.stdlib_module_names}
TYPE_ALIAS = re.compile(r"[:,] TypeAlias\b")  # a student's Python 3.9 has none
LAZY = "from __future__ import annotations\n"


def named_by(sheet: Mapping[str, Any]) -> list[str]:
    """The sheet's support modules, and its judge's."""
    judges = [sheet["judge"].rpartition(".")[0]] if "judge" in sheet else []
    return [*sheet.get("support", []), *judges]


def sources_of(names: Iterable[str]) -> dict[str, str]:
    """These modules, each after those of gradbook's that it imports from."""
    sources: dict[str, str] = {}

    def visit(name: str, importers: tuple[str, ...]) -> None:
        if name in importers:
            raise ValueError(f"{name} imports itself, through {importers[-1]}")
        if name not in sources and name not in CHECKER:
            text = inspect.getsource(import_module(name))
            if others := set(OTHER_IMPORT.findall(text)) - AT_HAND:
                raise ValueError(
                    f"{name} imports {min(others)}, which a student may lack. It may "
                    "import NumPy, the standard library and gradbook's own names."
                )
            for needed in IMPORT.findall(text):
                visit(needed, (*importers, name))
            text = IMPORT.sub(_carried_import, text.replace(LAZY, ""))
            text = text.replace("from typing import TypeAlias\n", "")
            sources[name] = LAZY + TYPE_ALIAS.sub("", text)

    for name in names:
        visit(name, ())
    return sources


def _carried_import(line: re.Match[str]) -> str:
    return f"from {CARRIED}{'checker' if line[1] in CHECKER else line[1]} import"
