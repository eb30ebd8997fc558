"""cuBLAS's matrix product, in a form that a graph can capture.

CuPy refuses to call cuBLAS during a capture, since cuBLAS might allocate memory. It
does not if it is given a workspace, so we call it ourselves.
"""

import ctypes
import math
from ctypes import byref, c_double, c_float, c_longlong, c_size_t, c_void_p
from functools import cache
from typing import Any

import cupy
import numpy as np
from cuda import pathfinder

from gradbook.backends.devices import GPUError

WORKSPACE_BYTES = 2**25  # what NVIDIA recommends for its largest cards


def matmul(a: Any, b: Any) -> Any:
    """`a @ b`, with NumPy's rules for vectors and for stacks of matrices."""
    if b.ndim == 1:
        return matmul(a, b[:, None])[..., 0]
    if a.ndim == 1:
        return matmul(a[None], b)[..., 0, :]
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"cannot multiply the shapes {a.shape} and {b.shape}")
    stack, dtype = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), np.result_type(a, b)
    out = cupy.empty((math.prod(stack), a.shape[-2], b.shape[-1]), dtype)
    a, b = (
        cupy.broadcast_to(x.astype(dtype, copy=False), stack + x.shape[-2:])
        for x in (a, b)
    )
    multiply(a.reshape(-1, *a.shape[-2:]), b.reshape(-1, *b.shape[-2:]), out)
    return out.reshape(stack + out.shape[1:])


def multiply(a: Any, b: Any, out: Any) -> None:
    """`out[i] = a[i] @ b[i]`, for stacks of one type. Each `out[i]` is contiguous."""
    (count, M, K), N = a.shape, b.shape[2]
    letter, number = ("S", c_float) if out.dtype == "float32" else ("D", c_double)
    # cuBLAS stores matrices by columns, so to it these are transposes: Cᵀ = BᵀAᵀ.
    (b, flip_b, pitch_b), (a, flip_a, pitch_a) = _as_stored(b), _as_stored(a)

    def operand(x: Any, pitch: int) -> list[Any]:
        stride = [c_longlong(x.strides[0] // x.itemsize)] * (count > 1)
        return [c_void_p(x.data.ptr), pitch, *stride]

    one, zero = byref(number(1)), byref(number(0))
    arguments = [flip_b, flip_a, N, M, K, one, *operand(b, pitch_b)]
    arguments += [*operand(a, pitch_a), zero, *operand(out, N)]
    workspace = cupy.empty(WORKSPACE_BYTES, "uint8")
    _call("SetStream_v2", c_void_p(cupy.cuda.get_current_stream().ptr))
    _call("SetWorkspace_v2", c_void_p(workspace.data.ptr), c_size_t(workspace.size))
    if count > 1:
        _call(f"{letter}gemmStridedBatched", *arguments, count)
    else:  # only this one splits a long sum among the blocks
        _call(f"{letter}gemm_v2", *arguments)


def _as_stored(x: Any) -> tuple[Any, int, int]:
    """A stack that cuBLAS can read, whether it is a transpose, and its pitch."""
    for flipped, view in enumerate([x, x.swapaxes(1, 2)]):
        _, rows, columns = view.shape
        down, across = (stride // x.itemsize for stride in view.strides[1:])
        pitch = down if rows > 1 else columns
        if (across == 1 or columns == 1) and pitch >= columns and x.strides[0] >= 0:
            return x, flipped, pitch
    return x.copy(order="C"), 0, x.shape[2]


def _call(name: str, *arguments: Any) -> None:
    # The handle is CuPy's, which resets its stream and workspace before each use.
    handle = c_void_p(cupy.cuda.device.get_cublas_handle())
    if status := getattr(_library(), f"cublas{name}")(handle, *arguments):
        raise GPUError(f"cublas{name} failed with status {status}")


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
