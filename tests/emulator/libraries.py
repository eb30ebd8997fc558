"""NVIDIA's precompiled libraries. Only matrix products have a stand-in."""

import ctypes
import sys
import traceback
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np
from cuda import pathfinder
from cupy_backends.cuda import libs
from cupy_backends.cuda.api import runtime

from emulator import EmulatorError, device, kernels

TYPES = {
    runtime.CUDA_R_32F: np.dtype("float32"),
    runtime.CUDA_R_64F: np.dtype("float64"),
}
COMPUTE_32F, COMPUTE_64F, INVALID_VALUE = 68, 70, 7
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
    pathfinder.load_nvidia_dynamic_lib = partial(
        load, pathfinder.load_nvidia_dynamic_lib
    )


def load(usual, name):
    if name != "cublas":
        return usual(name)
    path = kernels.build((kernels.HERE / "cublas.cpp").read_text("utf-8"))
    pointer = ctypes.c_void_p.in_dll(ctypes.CDLL(path), "product")
    pointer.value = ctypes.cast(direct_gemms, ctypes.c_void_p).value
    return SimpleNamespace(abs_path=str(path))


INT, ADDRESS = ctypes.c_int, ctypes.c_ssize_t
OPERAND = ADDRESS, INT, ctypes.c_long
FACTORS = ADDRESS, *OPERAND, *OPERAND, ADDRESS, *OPERAND


@ctypes.CFUNCTYPE(INT, *[INT] * 6, *FACTORS, INT, ADDRESS, ADDRESS)
def direct_gemms(itemsize, *arguments):
    """What cublas.cpp calls. An error cannot pass through C, so it becomes a status."""
    kind = {dtype.itemsize: kind for kind, dtype in TYPES.items()}[itemsize]
    (*head, count, stream, workspace), operands = arguments, []
    for address, pitch, stride in (head[6:9], head[9:12], head[13:16]):
        operands.append((address, kind, pitch, stride))
    a, b, c = operands
    try:
        if not workspace:
            device.refuse_in_capture("cuBLAS with no workspace")
        given = *head[:6], *a, *b, head[12], *c, count, kind, -1
        strided_gemms(None, *given, stream=stream)
    except Exception:
        traceback.print_exc()
        return INVALID_VALUE
    return 0


def forbid(module):
    """Precompiled kernels would quietly leave their results unwritten."""
    for name, value in vars(module).items():
        if callable(value) and not name.startswith("_"):
            setattr(module, name, refusal(f"{module.__name__}.{name}"))


def gemm(handle, flip_a, flip_b, m, n, k, alpha, *rest, stream=None):
    a, b, (beta, *c), (compute, _) = rest[:3], rest[3:6], rest[6:10], rest[10:]
    if stream is None:  # the call is CuPy's
        device.refuse_in_capture("cuBLAS")
        stream = sys.modules["cupy"].cuda.get_current_stream().ptr
    if compute not in (COMPUTE_32F, COMPUTE_64F):
        raise EmulatorError(f"cuBLAS's compute type {compute} is not emulated")
    if (_matrix(alpha, c[1], 1, 1, 1), _matrix(beta, c[1], 1, 1, 1)) != (1, 0):
        raise EmulatorError("only a plain product is emulated")
    A = _matrix(*a, k, m).T if flip_a else _matrix(*a, m, k)
    B = _matrix(*b, n, k).T if flip_b else _matrix(*b, k, n)

    def multiply():
        with np.errstate(all="ignore"):
            np.matmul(A, B, out=_matrix(*c, m, n))

    device.queue(stream, "product", multiply)


def strided_gemms(*arguments, stream=None):
    """A product for each matrix of a stack. A stride is in entries."""
    head, a, b = arguments[:7], arguments[7:11], arguments[11:15]
    beta, *c, count, kind, algorithm = arguments[15:]

    def nth(k, address, kind, pitch, stride):
        return address + k * stride * TYPES[kind].itemsize, kind, pitch

    for k in range(count):
        operands = *nth(k, *a), *nth(k, *b), beta, *nth(k, *c)
        gemm(*head, *operands, COMPUTE.get(kind, kind), algorithm, stream=stream)


def listed_gemms(kind, *arguments):
    """The same, where arrays on the device list the matrices' addresses."""
    head, a, b = arguments[:7], arguments[7:9], arguments[9:11]
    beta, *c, count = arguments[11:]

    def nth(k, addresses, pitch):
        return (ctypes.c_void_p * count).from_address(addresses)[k], kind, pitch

    for k in range(count):
        gemm(*head, *nth(k, *a), *nth(k, *b), beta, *nth(k, *c), COMPUTE[kind], -1)


def _matrix(address, kind, pitch, rows, columns):
    if pitch < rows:
        raise EmulatorError(f"columns of {rows} entries cannot be {pitch} apart")
    size = TYPES[kind].itemsize
    memory = (ctypes.c_char * size * (pitch * (columns - 1) + rows)).from_address(
        address
    )
    return np.ndarray(
        (rows, columns), TYPES[kind], memory, strides=(size, size * pitch)
    )
