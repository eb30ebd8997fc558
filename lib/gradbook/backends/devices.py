"""Choose between the CPU and the GPU, and move arrays from one to the other."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from gradbook.arrays import Array, array_module, to_host
from gradbook.support import inputs

OLDEST_CUPY = "14.0.1"
INSTALL = (
    f"pip install 'cupy-cuda12x[ctk]>={OLDEST_CUPY}' (cupy-cuda13x if nvidia-smi "
    "shows CUDA 13)"
)


class GPUError(RuntimeError):
    """The GPU cannot do what was asked. The message says why, and what to do."""


def chosen(device: str) -> str:
    """Either "cpu" or "gpu". Only "auto" may settle for the CPU."""
    inputs.choice(device, dict.fromkeys(["cpu", "gpu", "auto"]), "device")
    if device == "cpu":
        return "cpu"
    if (trouble := gpu_trouble()) and device == "gpu":
        gpu_trouble.cache_clear()  # so that the remedy works without a restart
        raise GPUError(f"{trouble}. Or use device='cpu'.")
    return "cpu" if trouble else "gpu"


@cache
def gpu_trouble() -> str | None:
    """What stops the GPU from working, with the remedy; None if it works."""
    try:
        import cupy
    except ImportError as error:
        return f"The GPU needs CuPy, which did not import ({error}). Run {INSTALL}"
    if np.lib.NumpyVersion(cupy.__version__) < OLDEST_CUPY:
        return f"CuPy {cupy.__version__} is too old. Run {INSTALL}"
    try:
        cupy.cuda.runtime.getDeviceCount()
    except Exception as error:
        return (
            f"CuPy found no NVIDIA GPU with a driver that suits it ({error}). Check "
            "that nvidia-smi lists one; on Colab, choose Runtime, Change runtime type"
        )
    try:
        one = cupy.ones((2, 2), "float32")  # needs memory and the kernel compiler
        (one @ one).get()  # needs cuBLAS
    except Exception as error:
        if re.search("OutOfMemory|OUT_OF_MEMORY|MemoryAlloc|ALLOC_FAILED", repr(error)):
            return "The GPU's memory is full. Close what nvidia-smi shows using it"
        return f"CuPy could not run a kernel ({error}). Run {INSTALL}"
    return None


def module_for(device: str) -> ModuleType:
    """NumPy or CuPy."""
    return sys.modules["cupy"] if chosen(device) == "gpu" else np


def device_of(x: object) -> str:
    """Where an array is."""
    return "cpu" if array_module(x) is np else "gpu"


def to_device(x: Any, device: str) -> Array:
    """`x` as an array on the "cpu", the "gpu" or "auto": a copy only if it moves."""
    if chosen(device) == "cpu":
        return to_host(x)
    with explaining_full_memory():
        return module_for("gpu").asarray(x)


def data_to(x: Array, device: str) -> Array:
    """`to_device` for what is only read: windows that overlap still do, on the GPU."""
    if device == "gpu" and isinstance(x, np.ndarray):
        low, high = np.lib.array_utils.byte_bounds(x)
        whole_steps = all(s >= 0 and s % x.itemsize == 0 for s in x.strides)
        if high - low < x.nbytes and whole_steps:
            count = (high - low) // x.itemsize
            text = np.lib.stride_tricks.as_strided(x, (count,), (x.itemsize,))
            tricks = module_for("gpu").lib.stride_tricks
            return tricks.as_strided(to_device(text, "gpu"), x.shape, x.strides)
    return to_device(x, device)


def gpu_name() -> str:
    """The name of the card in use."""
    cuda = module_for("gpu").cuda
    return cuda.runtime.getDeviceProperties(cuda.Device().id)["name"].decode()


@cache
def spare_gpu_bytes() -> int:
    """So much of the card's memory is not missed, and is enough to keep it busy."""
    return module_for("gpu").cuda.runtime.memGetInfo()[1] // 16


@contextmanager
def explaining_full_memory() -> Iterator[None]:
    """Turn CuPy's lack of memory into an error with a remedy."""
    try:
        yield
    except MemoryError as error:
        if not type(error).__module__.startswith("cupy"):
            raise
        raise GPUError(
            f"The GPU has too little free memory: {error} Training keeps all of the "
            "data there. Use fewer rows, a smaller type for them (uint8 or float32), "
            "a smaller batch or network, or device='cpu'."
        ) from None
