"""Say how wrong results differ from the right ones, with no list of known mistakes."""

from collections.abc import Sequence
from typing import Any, Optional


def explain(
    parameters: Sequence[str],
    inputs: Sequence[Sequence[Any]],
    expected: Sequence[Sequence[Any]],
    found: Sequence[Optional[Sequence[Any]]],
    outputs: Sequence[str],
    tolerances: Sequence[float],
) -> str:
    """A statement that is true of every case given, or "" if none was found.

    Args:
        parameters: The names of the arguments.
        inputs: For each case, its decoded arguments.
        expected: For each case, the right outputs, as a list of arrays.
        found: The same for the answer, or None where it gave no result.
        outputs: The names of the outputs. Empty if they have none.
        tolerances: Relative, then absolute.
    """
    return ""
