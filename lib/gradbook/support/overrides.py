"""Tell the library's code from a user's, whether in a subclass or patched in.

A shortcut that assumes the library's formulas asks here first. Code counts as the
library's only if it is the very object that was there on import.
"""

from collections.abc import Mapping
from operator import is_
from types import ModuleType
from typing import Any

_classes: dict[type, dict[str, Any]] = {}
_members: dict[type, dict[str, Any]] = {}  # code or not, for a quick first look
_modules: dict[ModuleType, dict[str, Any]] = {}


def remember(*holders: type | ModuleType) -> None:
    """Note the code that these classes and modules hold now."""
    for holder in holders:
        if isinstance(holder, ModuleType):
            _modules[holder] = _code_in(holder)
        else:
            for kind in holder.__mro__:  # a base noted earlier may have a patch by now
                _classes.setdefault(kind, _code_in(kind))
                _members.setdefault(kind, dict(vars(kind)))


def of(thing: object) -> set[str]:
    """The methods of `thing` that a subclass or a patch has added or replaced."""
    names = on_instance(thing)
    for kind in type(thing).__mro__[:-1]:
        members = _members.get(kind, {})
        if len(members) != len(vars(kind)) or not _still_holds(kind, members):
            names |= _changed(kind, _classes.get(kind, {}))
    return names - {"__init__", "__repr__"}  # these play no part in a calculation


def on_instance(thing: object) -> set[str]:
    """The methods that were replaced on `thing` alone."""
    own = getattr(thing, "__dict__", ())
    return {name for name in own if callable(getattr(type(thing), name, None))}


def in_modules() -> list[str]:
    """The functions that were replaced in the modules remembered."""
    return [
        f"{module.__name__}.{name}"
        for module, original in _modules.items()
        if not _still_holds(module, original)
        for name, code in original.items()
        if vars(module).get(name) is not code
    ]


def _still_holds(holder: object, members: Mapping[str, Any]) -> bool:
    return all(map(is_, map(vars(holder).get, members), members.values()))


def _code_in(holder: object) -> dict[str, Any]:
    members = vars(holder).items()
    return {k: v for k, v in members if callable(v) or hasattr(v, "__get__")}


def _changed(kind: type, original: Mapping[str, Any]) -> set[str]:
    now = _code_in(kind)
    return {k for k in {*now, *original} if now.get(k) is not original.get(k)}
