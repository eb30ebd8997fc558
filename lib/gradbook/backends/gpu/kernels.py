"""Complete the CUDA files with the library's formulas, and compile them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gradbook.activations import Activation
from gradbook.backends import rule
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
    "int32": "int",
    "int64": "long long",
    "float32": "float",
    "float64": "double",
}


class Kernel(NamedTuple):
    """A kernel's name and its whole source, which needs no GPU to be read."""

    name: str
    source: str

    def compiled(self) -> Callable[..., None]:
        """A function of (blocks, threads, arguments) that launches it."""
        return _compile(self)


@cache
def _compile(kernel: Kernel) -> Callable[..., None]:
    import cupy

    return cupy.RawModule(code=kernel.source).get_function(kernel.name)


def assemble(files: list[str], dtype: Any, formula: str = "", **macros: Any) -> Kernel:
    """The kernel that the last file defines."""
    macros = {"THREADS": ROW_THREADS} | macros
    lines = [f"typedef {C_TYPES[np.dtype(dtype).name]} T;"]
    lines += [f"#define {name} {value}" for name, value in macros.items()]
    lines += [_read(name) for name in ["common", *files]]
    return Kernel(files[-1], "\n".join(lines).replace("FORMULA", formula))


@cache
def _read(name: str) -> str:
    return (FOLDER / f"{name}.cu").read_text("utf-8")


def gather(dtype: Any, data_dtype: Any) -> Kernel:
    """Copies a batch's rows out of the data, converting them."""
    return assemble(["gather"], dtype, Data=C_TYPES[np.dtype(data_dtype).name])


def product(
    dtype: Any, rows: int, columns: int, a_along_k: bool, b_along_k: bool
) -> Kernel:
    """Multiplies matrices, each stored along the summed index or across it."""
    layout = {"A_ALONG_K": int(a_along_k), "B_ALONG_K": int(b_along_k)}
    return assemble(["product"], dtype, "", ROWS=rows, COLUMNS=columns, **layout)


def activate(dtype: Any, activation: Activation) -> Kernel:
    """Adds the bias, and applies f and f′."""
    f, f_prime = activation.f, activation.f_prime
    steps = trace(lambda z: (f(z), f_prime(z)), ["z"], ["A[i]", "slope[i]"], dtype)
    return assemble(["activate"], dtype, as_cuda(steps))


def send_back(dtype: Any) -> Kernel:
    """Multiplies by the slope."""
    return assemble(["send_back"], dtype)


def loss(dtype: Any, function: Loss) -> Kernel:
    """Adds the bias, and finds each row's loss and error."""
    if function is softmax_cross_entropy:
        return assemble(["reduce", "softmax_loss", "loss"], dtype, Target="Index")
    formula = as_cuda(trace(function, ["z", "y"], ["J", "row[k]"], dtype))
    target = "Index" if function is binary_cross_entropy else "T"
    return assemble(["reduce", "entrywise_loss", "loss"], dtype, formula, Target=target)


def update(dtype: Any, optimizer: Optimizer) -> Kernel:
    """Takes the optimizer's step, by the rule that the CPU uses."""
    coefficients, state = optimizer.coefficient_names, optimizer.state_names
    lines = [
        *(
            f"T {name} = table[{len(coefficients)} * t + {k}];"
            for k, name in enumerate(coefficients)
        ),
        *(f"T {name} = all_{name}[i];" for name in state),
        as_cuda(rule.statements(optimizer, dtype)),
        *(f"all_{name}[i] = {name};" for name in state),
    ]
    arrays = "".join(f", T* all_{name}" for name in state)
    return assemble(["update"], dtype, "\n".join(lines), STATE=arrays)
