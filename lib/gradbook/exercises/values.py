"""Arguments and results as plain JSON, which is all that enters or leaves a sandbox."""

import base64
import zlib
from collections import namedtuple
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

MAX_NUMBERS = 10_000  # in one array of a result; a larger argument is compressed
MAX_CHARACTERS = 20_000  # in one text
MAX_PARTS = 200

# How a result is put together. False is one array, True a list of arrays, and "text"
# a string. A list, {"dict": {...}} or {"tuple": {...}} gives the form of each item.
Form: TypeAlias = Any
# One array ("shape" and "data") or one "text" of a result, and perhaps its "name".
Part: TypeAlias = dict[str, Any]


class Function:
    """An argument that is itself a function: `Function("lambda w: H @ w", H=H)`.

    The source may use `np` and the named constants.
    """

    def __init__(self, source: str, **constants: Any) -> None:
        self.source, self.constants = source, constants
        self._call = eval(source, {"__name__": __name__, "np": np, **constants})

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)


def encode(value: Any) -> Any:
    """An argument as JSON data."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        array = {"dtype": value.dtype.name, "shape": list(value.shape)}
        if value.size <= MAX_NUMBERS:
            return array | {"data": value.ravel().tolist()}
        levels, codes = np.unique(value, return_inverse=True)
        if len(levels) > 256:
            return array | {"data": value.ravel().tolist()}
        packed = base64.b64encode(zlib.compress(codes.astype("uint8").tobytes()))
        return array | {"data": levels.tolist(), "codes": packed.decode()}
    if isinstance(value, Function):
        constants = {name: encode(item) for name, item in value.constants.items()}
        return {"source": value.source, "constants": constants}
    if isinstance(value, Mapping):
        if not all(isinstance(key, (str, int)) for key in value):
            raise TypeError("the keys of a dict must be strings or integers")
        return {"items": [[key, encode(item)] for key, item in value.items()]}
    if hasattr(value, "_asdict"):
        return encode(value._asdict()) | {"tuple": type(value).__name__}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    if isinstance(value, np.generic):
        return encode(value.item())
    if value is None or isinstance(value, (int, float, str)):
        return value
    kind = getattr(value, "dtype", type(value).__name__)
    raise TypeError(f"an argument cannot be of type {kind}")


def decode(data: Any) -> Any:
    """A fresh copy of an encoded argument. Never for data from a student's code."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "source" in data:
        constants = {name: decode(item) for name, item in data["constants"].items()}
        return Function(data["source"], **constants)
    if "items" in data:
        items = {key: decode(item) for key, item in data["items"]}
        record: Any = namedtuple
        return record(data["tuple"], items)(**items) if "tuple" in data else items
    array = np.array(data["data"], data["dtype"])
    if "codes" in data:
        codes = zlib.decompress(base64.b64decode(data["codes"]))
        array = array[np.frombuffer(codes, "uint8")]
    return array.reshape(data["shape"])


def outputs_of(form: Form) -> list[str]:
    """The names of a result's outputs, if it is a dict or a named tuple."""
    return list(*form.values()) if isinstance(form, dict) else []


def encode_result(result: Any, form: Form) -> list[Part]:
    """A result as a list of parts. Lists and NumPy scalars serve as well as arrays."""
    if form is True:
        many = isinstance(result, (list, tuple)) or np.ndim(result)
        return [_array_part(item) for item in (result if many else [result])]
    return [_array_part(result)] if form is False else named_parts(result, form, "")


def named_parts(value: Any, form: Form, name: str) -> list[Part]:
    """The arrays and texts inside a value, with names such as ``gradient[0]``."""
    if form is False:
        return [_array_part(value) | {"name": name}]
    if form == "text":
        if not isinstance(value, str):
            raise ValueError(f"{value!r}, where a string was expected")
        if len(value) > MAX_CHARACTERS:
            raise ValueError(f"more than the limit of {MAX_CHARACTERS:,} characters")
        return [{"text": value, "name": name}]
    parts: list[Part] = []
    for key, item, inner in items_of(value, form):
        top = isinstance(form, dict) and not name
        parts += named_parts(item, inner, key if top else f"{name}[{key}]")
        if len(parts) > MAX_PARTS:
            raise ValueError(f"more than {MAX_PARTS} arrays, which is far too many")
    return parts


def items_of(value: Any, form: Form) -> Iterator[tuple[str, Any, Form]]:
    """The key, the value and the form of each item, in the order of the form."""
    listed = isinstance(value, (list, tuple))
    if not isinstance(form, dict):
        if not (listed or np.ndim(value)):
            raise ValueError(f"{value!r}, where a list was expected")
        forms = [False] if form is True else form
        for k, item in enumerate(value):
            yield str(k), item, forms[min(k, len(forms) - 1)]
        return
    ((kind, forms),) = form.items()
    if kind == "dict" and isinstance(value, Mapping):
        items = {str(key): item for key, item in value.items()}
    elif kind == "tuple" and listed and len(value) == len(forms):
        own = getattr(value, "_fields", ())
        items = dict(zip(own if {*own} == {*forms} else forms, value, strict=True))
    else:
        given = f"a value of type {type(value).__name__}"
        given = "None" if value is None else given
        given = f"{len(value)} things" if listed and kind == "tuple" else given
        raise ValueError(f"{given}, where a {kind} of {', '.join(forms)} was expected")
    for key in [*(k for k in forms if k in items), *sorted(items.keys() - forms)]:
        yield key, items[key], forms.get(key, False)


def _array_part(value: Any) -> Part:
    array = np.asarray(value)
    if array.size > MAX_NUMBERS:
        raise ValueError(f"an array of shape {array.shape}, which is far too large")
    odd = array.dtype == object and not all(hasattr(x, "__float__") for x in array.flat)
    if odd or array.dtype.kind not in "biufO":
        raise ValueError(f"{value!r}, where real numbers were expected")
    return {"shape": array.shape, "data": [float(x) for x in array.flat]}


def decode_result(parts: list[Part]) -> list[Any]:
    """The arrays and texts of a result. Safe for any data: it gives those or raises."""
    return [
        str(part["text"])
        if "text" in part
        else np.array(part["data"], "float64").reshape(part["shape"])
        for part in parts
    ]


def describe(value: Any, indent: int = 0) -> str:
    """A value as a student would type it, with later lines indented."""
    if isinstance(value, Function):
        lines = [value.source]
        for name, item in value.constants.items():
            lines.append(f"with {name} = {describe(item, len(name) + 8)}")
        text = "\n".join(lines)
    elif isinstance(value, list):
        text = _bracketed("[", [("", item) for item in value], "]")
    elif isinstance(value, dict):
        text = _bracketed("{", [(f"{k!r}: ", item) for k, item in value.items()], "}")
    elif hasattr(value, "_asdict"):
        fields = [(f"{k}=", item) for k, item in value._asdict().items()]
        text = _bracketed(f"{type(value).__name__}(", fields, ")")
    elif isinstance(value, (np.ndarray, float)):
        style: Any = {"float_kind": "{:.7g}".format}
        text = np.array2string(np.asarray(value), 72, separator=", ", formatter=style)
    else:
        text = repr(value)
    return text.replace("\n", "\n" + " " * indent)


def _bracketed(opening: str, items: list[tuple[str, Any]], closing: str) -> str:
    texts = [label + describe(item, len(opening + label)) for label, item in items]
    gap = "\n" + " " * len(opening) if "[" in "".join(texts) else " "
    return opening + f",{gap}".join(texts) + closing
