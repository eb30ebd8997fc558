"""Complete the CUDA files with the library's formulas, and compile them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gradbook.activations import Activation
from gradbook.backends import rule
from gradbook.backends.gpu.residence import MOST_LAYERS, MOST_STATE, Tile
from gradbook.backends.tracing import as_cuda, trace
from gradbook.losses import Loss, binary_cross_entropy, softmax_cross_entropy
from gradbook.optimizers.rules import Optimizer

FOLDER = Path(__file__).parent / "cuda"
ROW_THREADS = 32
C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "int64": "long long",
    "float32": "float",
    "float64": "double",
}


class Kernel(NamedTuple):
    """A kernel's name and its whole source, which needs no GPU to be read."""

    name: str
    source: str
    cooperative: bool = False  # whether all of its blocks must be on the card at once

    def compiled(self) -> Any:
        """A function of (blocks, threads, arguments) that launches it."""
        import cupy

        return _compile(self, cupy.cuda.runtime.getDevice())


@cache
def _compile(kernel: Kernel, card: int) -> Any:
    import cupy

    options = {"code": kernel.source, "enable_cooperative_groups": kernel.cooperative}
    return cupy.RawModule(**options).get_function(kernel.name)


def assemble(
    files: list[str], dtype: Any, formulas: Mapping[str, str] = {}, **macros: Any
) -> Kernel:
    """The kernel that the last file defines. Each formula replaces its name's line."""
    macros = {"THREADS": ROW_THREADS} | macros
    lines = [f"typedef {C_TYPES[np.dtype(dtype).name]} T;"]
    lines += [f"#define {name} {value}" for name, value in macros.items()]
    source = "\n".join(lines + [_read(name) for name in ["common", *files]])
    for name, formula in formulas.items():
        source = source.replace(f"{name}  //", f"{formula}  //")
    return Kernel(files[-1], source)


@cache
def _read(name: str) -> str:
    return (FOLDER / f"{name}.cu").read_text("utf-8")


@cache
def gather(dtype: Any, data_dtype: Any) -> Kernel:
    """Copies rows out of the data, converting them."""
    out, data = (C_TYPES[np.dtype(kind).name] for kind in (dtype, data_dtype))
    return assemble(["gather"], "float32", {}, Staged=out, Data=data)


def product(
    dtype: Any, rows: int, columns: int, a_along_k: bool, b_along_k: bool
) -> Kernel:
    """Multiplies matrices, each stored along the summed index or across it."""
    layout = {"A_ALONG_K": int(a_along_k), "B_ALONG_K": int(b_along_k)}
    return assemble(["product"], dtype, {}, ROWS=rows, COLUMNS=columns, **layout)


def activate(dtype: Any, activation: Activation) -> Kernel:
    """Adds the bias, and applies f and f′."""
    formula = _activation(dtype, activation, "A[i]", "slope[i]")
    return assemble(["activate"], dtype, {"FORMULA": formula})


def send_back(dtype: Any) -> Kernel:
    """Multiplies by the slope."""
    return assemble(["send_back"], dtype)


def loss(dtype: Any, function: Loss) -> Kernel:
    """Adds the bias, and finds each row's loss and error."""
    file, formulas, target = _row_loss(dtype, function)
    return assemble(["reduce", file, "loss"], dtype, formulas, Target=target)


def update(dtype: Any, optimizer: Optimizer) -> Kernel:
    """Takes the optimizer's step, by the rule that the CPU uses."""
    state = optimizer.state_names
    formula = _rule(dtype, optimizer, [f"all_{name}[i]" for name in state])
    arrays = "".join(f", T* all_{name}" for name in state)
    return assemble(["update"], dtype, {"FORMULA": formula}, STATE=arrays)


def resident(
    dtype: Any,
    activation: Activation,
    function: Loss,
    optimizer: Optimizer,
    tile: Tile,
) -> Kernel:
    """Takes many whole steps, from the same formulas."""
    sizes = {name.upper(): size for name, size in tile._asdict().items()}
    sizes |= {"MOST_LAYERS": MOST_LAYERS, "MOST_STATE": MOST_STATE}
    file, formulas, target = _row_loss(dtype, function)
    state = [f"state[{s}]" for s in range(len(optimizer.state_names))]
    probe = trace(optimizer.probe, ["theta", *state], ["point"], dtype)
    formulas["ACTIVATION"] = _activation(dtype, activation, "x[n]", "slope")
    formulas |= {"PROBE": as_cuda(probe), "RULE": _rule(dtype, optimizer, state)}
    files = ["shuffle", file, "job", "barrier", "by_tiles", "by_rows", "resident"]
    sizes |= {"STATE": len(state), "COEFFICIENTS": len(optimizer.coefficient_names)}
    kernel = assemble(files, dtype, formulas, Target=target, **sizes)
    return kernel._replace(cooperative=True)


def uniform() -> Kernel:
    """Draws the numbers that NumPy would."""
    return assemble(["uniform"], "float32")


def _activation(dtype: Any, activation: Activation, *results: str) -> str:
    f, f_prime = activation.f, activation.f_prime
    return as_cuda(trace(lambda z: (f(z), f_prime(z)), ["z"], results, dtype))


def _row_loss(dtype: Any, function: Loss) -> tuple[str, dict[str, str], str]:
    """The file that defines `row_loss`, its formula, and the type of a target."""
    if function is softmax_cross_entropy:
        return "softmax_loss", {}, "Index"
    formula = as_cuda(trace(function, ["z", "y"], ["J", "row[k]"], dtype))
    target = "Index" if function is binary_cross_entropy else "T"
    return "entrywise_loss", {"FORMULA": formula}, target


def _rule(dtype: Any, optimizer: Optimizer, places: list[str]) -> str:
    """The optimizer's step on one parameter, whose state is kept in these places."""
    state = list(zip(optimizer.state_names, places, strict=True))
    numbered = enumerate(optimizer.coefficient_names)
    lines = [f"T {name} = coefficients[{k}];" for k, name in numbered]
    lines += [f"T {name} = {place};" for name, place in state]
    lines += [as_cuda(rule.statements(optimizer, dtype))]
    return "\n".join(lines + [f"{place} = {name};" for name, place in state])
