"""Work out how an exercise's results are put together, from the reference's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gradbook.exercises.values import Form


def form_of(
    results: Sequence[Any], names: Sequence[str] = (), top: bool = True
) -> Form:
    """One form that fits all the results. `names` are for a plain tuple's items."""
    if all(isinstance(result, str) for result in results):
        return "text"
    if all(isinstance(result, Mapping) for result in results):
        return {"dict": _by_key(results)}
    if all(hasattr(result, "_asdict") for result in results):
        return {"tuple": _by_key([result._asdict() for result in results])}
    if not (lists := [r for r in results if isinstance(r, list | tuple)]):
        return False
    if names and all(len(items) == len(names) for items in lists):
        return {"tuple": _by_key([dict(zip(names, r, strict=True)) for r in lists])}
    forms = list(_by_key([dict(enumerate(items)) for items in lists]).values())
    if any(forms):
        return forms
    # Inside a result, a list of numbers is as good as an array.
    return top or any(np.ndim(item) for items in lists for item in items)


def _by_key(results: Sequence[Mapping[Any, Any]]) -> dict[str, Form]:
    keys = dict.fromkeys(key for result in results for key in result)
    return {
        str(key): form_of([r[key] for r in results if key in r], top=False)
        for key in keys
    }
