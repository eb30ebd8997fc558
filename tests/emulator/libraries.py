"""NVIDIA's precompiled libraries. Only matrix products have a stand-in."""

import ctypes
import sys
from functools import partial
from types import ModuleType

import numpy as np
from cupy_backends.cuda import libs
from cupy_backends.cuda.api import runtime

from emulator import EmulatorError, device

TYPES = {
    runtime.CUDA_R_32F: np.dtype("float32"),
    runtime.CUDA_R_64F: np.dtype("float64"),
}
COMPUTE_32F, COMPUTE_64F = 68, 70
COMPUTE = {runtime.CUDA_R_32F: COMPUTE_32F, runtime.CUDA_R_64F: COMPUTE_64F}


class Absent(ModuleType):
    """A module that can be imported and not used."""

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return refusal(f"{self.__name__}.{name}")


def refusal(what):
    def refuse(*arguments, **options):
        raise EmulatorError(f"{what} is not emulated")

    return refuse


def replace():
    for name in ("cublas", "curand", "cusolver", "cusparse"):
        module = sys.modules[f"{libs.__name__}.{name}"] = Absent(name)
        setattr(libs, name, module)
    for name in ("thrust", "cufft"):
        sys.modules[f"cupy.cuda.{name}"] = Absent(name)
    vars(libs.cublas).update(
        CUBLAS_COMPUTE_32F=COMPUTE_32F,
        CUBLAS_COMPUTE_64F=COMPUTE_64F,
        CUBLAS_GEMM_DEFAULT=-1,
        CUBLAS_GEMM_DEFAULT_TENSOR_OP=99,
        create=lambda: 1,
        destroy=lambda handle: None,
        gemmEx=gemm,
        gemmStridedBatchedEx=strided_gemms,
        sgemmBatched=partial(listed_gemms, runtime.CUDA_R_32F),
        dgemmBatched=partial(listed_gemms, runtime.CUDA_R_64F),
    )


def forbid(module):
    """Precompiled kernels would quietly leave their results unwritten."""
    for name, value in vars(module).items():
        if callable(value) and not name.startswith("_"):
            setattr(module, name, refusal(f"{module.__name__}.{name}"))


def gemm(handle, flip_a, flip_b, m, n, k, alpha, *rest):
    a, b, (beta, *c), (compute, _) = rest[:3], rest[3:6], rest[6:10], rest[10:]
    device.refuse_in_capture("cuBLAS")
    if compute not in (COMPUTE_32F, COMPUTE_64F):
        raise EmulatorError(f"cuBLAS's compute type {compute} is not emulated")
    if (_matrix(alpha, c[1], 1, 1, 1), _matrix(beta, c[1], 1, 1, 1)) != (1, 0):
        raise EmulatorError("only a plain product is emulated")
    A = _matrix(*a, k, m).T if flip_a else _matrix(*a, m, k)
    B = _matrix(*b, n, k).T if flip_b else _matrix(*b, k, n)

    def multiply():
        with np.errstate(all="ignore"):
            np.matmul(A, B, out=_matrix(*c, m, n))

    stream = sys.modules["cupy"].cuda.get_current_stream()
    device.queue(stream.ptr, "product", multiply)


def strided_gemms(*arguments):
    """A product for each matrix of a stack. A stride is in entries."""
    head, a, b = arguments[:7], arguments[7:11], arguments[11:15]
    beta, *c, count, kind, algorithm = arguments[15:]

    def nth(k, address, kind, pitch, stride):
        return address + k * stride * TYPES[kind].itemsize, kind, pitch

    for k in range(count):
        operands = *nth(k, *a), *nth(k, *b), beta, *nth(k, *c)
        gemm(*head, *operands, COMPUTE.get(kind, kind), algorithm)


def listed_gemms(kind, *arguments):
    """The same, where arrays on the device list the matrices' addresses."""
    head, a, b = arguments[:7], arguments[7:9], arguments[9:11]
    beta, *c, count = arguments[11:]

    def nth(k, addresses, pitch):
        return (ctypes.c_void_p * count).from_address(addresses)[k], kind, pitch

    for k in range(count):
        gemm(*head, *nth(k, *a), *nth(k, *b), beta, *nth(k, *c), COMPUTE[kind], -1)


def _matrix(address, kind, pitch, rows, columns):
    size = TYPES[kind].itemsize
    memory = (ctypes.c_char * size * (pitch * (columns - 1) + rows)).from_address(
        address
    )
    return np.ndarray(
        (rows, columns), TYPES[kind], memory, strides=(size, size * pitch)
    )
