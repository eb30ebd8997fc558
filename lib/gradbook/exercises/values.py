"""Arguments and results as plain JSON, which is all that enters or leaves a sandbox."""

from typing import Any

import numpy as np

MAX_NUMBERS = 10_000  # in one result


class Function:
    """An argument that is itself a function: `Function("lambda w: H @ w", H=H)`.

    The source may use `np` and the named constants.
    """

    def __init__(self, source: str, **constants: Any) -> None:
        self.source, self.constants = source, constants
        self._call = eval(source, {"np": np, **constants})

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)


def encode(value: Any) -> Any:
    """An argument as JSON data."""
    if isinstance(value, np.ndarray):
        data = value.ravel().tolist()
        return {"dtype": value.dtype.name, "shape": list(value.shape), "data": data}
    if isinstance(value, Function):
        constants = {name: encode(item) for name, item in value.constants.items()}
        return {"source": value.source, "constants": constants}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, (int, float, str)):
        return value
    raise TypeError(f"an argument cannot be a {type(value).__name__}")


def decode(data: Any) -> Any:
    """A fresh copy of an encoded argument. Never for data from a student's code."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "source" in data:
        constants = {name: decode(item) for name, item in data["constants"].items()}
        return Function(data["source"], **constants)
    return np.array(data["data"], data["dtype"]).reshape(data["shape"])


def encode_result(result: Any, several: bool) -> list[dict[str, Any]]:
    """A result as a list of arrays. Lists and NumPy scalars serve as well as arrays."""
    if several and not (isinstance(result, (list, tuple)) or np.ndim(result)):
        result = [result]
    parts = []
    for part in result if several else [result]:
        array = np.asarray(part)
        if array.size > MAX_NUMBERS:
            raise ValueError(f"an array of shape {array.shape}, which is far too large")
        if array.dtype.kind not in "biufO" or any(x is None for x in array.flat):
            raise ValueError(f"{part!r}, where real numbers were expected")
        parts.append({"shape": array.shape, "data": [float(x) for x in array.flat]})
    return parts


def decode_result(parts: list[dict[str, Any]]) -> list[Any]:
    """The arrays of an encoded result. Safe for any data: it gives floats or raises."""
    return [np.array(part["data"], "float64").reshape(part["shape"]) for part in parts]


def describe(value: Any, indent: int = 0) -> str:
    """A value as a student would type it, with later lines indented."""
    if isinstance(value, Function):
        lines = [value.source]
        for name, item in value.constants.items():
            lines.append(f"with {name} = {describe(item, len(name) + 8)}")
        text = "\n".join(lines)
    elif isinstance(value, list):
        items = [describe(item, 1) for item in value]
        text = "[" + (",\n " if "[" in "".join(items) else ", ").join(items) + "]"
    elif isinstance(value, (np.ndarray, float)):
        style: Any = {"float_kind": "{:.7g}".format}
        text = np.array2string(np.asarray(value), 72, separator=", ", formatter=style)
    else:
        text = repr(value)
    return text.replace("\n", "\n" + " " * indent)
