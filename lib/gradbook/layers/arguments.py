"""Checks of the arguments that several layers take."""

from typing import Any, TypeAlias

from gradbook.support import inputs

Size: TypeAlias = int | tuple[int, int]  # one number for both axes, or (height, width)


def size(value: Any, name: str, least: int) -> Any:
    """A whole number, or a pair of them."""
    if not isinstance(value, tuple | list):
        return inputs.whole_number(value, name, least)
    if len(value) != 2:
        raise ValueError(f"{name} must be an integer or a pair, not {value!r}")
    return tuple(inputs.whole_number(n, f"each {name}", least) for n in value)


def pair(value: Any) -> tuple[Any, ...]:
    """A size, as its height and its width."""
    return value if isinstance(value, tuple) else (value, value)


def positive(value: Any, name: str) -> float:
    """A finite number above 0."""
    if inputs.non_negative(value, name) == 0:
        raise ValueError(f"{name} must be above 0")
    return float(value)


def flag(value: Any, name: str) -> bool:
    """True or False. Anything else is likely an argument in the wrong place."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)
