"""The emulator bites: each planted fault fails, and what it cannot do raises."""

import numpy as np
import pytest

import gradbook as gb
from emulator import EmulatorError
from gradbook import backprop
from gradbook.backends.gpu import kernels
from gradbook.lab import assert_agreement
from problems import blobs

pytestmark = pytest.mark.usefixtures("emulated")


def train_and_compare(tuned):
    rng = np.random.default_rng(0)
    # Over 32 parts of 32 terms each, a block goes round its loop twice.
    X, y = rng.normal(size=(4, 1100)).astype("float32"), np.array([1, 5, 19, 0])
    start = gb.Network([1100, 6, 20], "tanh")
    nets = [start.copy("gpu"), start.copy("cpu")]
    for net in nets:
        gb.train(net, X, y, gb.SGD(0.1), tuned=tuned)
    assert_agreement(*(net.theta.flat for net in [*nets, start]))


@pytest.mark.parametrize("tuned", [False, True])
def test_with_no_fault_planted(tuned, by_graphs):
    train_and_compare(tuned)
    by_graphs()
    train_and_compare(tuned)


def test_a_host_array_in_a_formula(monkeypatch):
    monkeypatch.setattr(backprop, "penalty", lambda *_: np.zeros(1))
    with pytest.raises(TypeError, match=r"numpy\.ndarray"):
        gb.train(gb.Network([4, 3], device="gpu"), *blobs(), gb.SGD(0.1))


@pytest.mark.parametrize(
    "barrier",
    [
        "the tiles are complete",
        "nobody still reads the tiles",
        "everyone has written",
        "this round is over",
        "everyone has read",
    ],
)
def test_a_missing_barrier(monkeypatch, barrier, by_graphs):
    by_graphs()
    assert_fails_without(f"__syncthreads();  // {barrier}", monkeypatch)


@pytest.mark.parametrize(
    "barrier",
    [
        "meet(job.arrivals, expected, [] {});",
        "meet(job.arrivals, expected, [&]",
        "__syncthreads();  // so has every other",
    ],
)
def test_a_missing_barrier_between_blocks(monkeypatch, barrier):
    assert_fails_without(barrier, monkeypatch)


def test_blocks_that_would_wait_for_ever(monkeypatch):
    read, line = kernels._read, "expected += gridDim.x"
    monkeypatch.setattr(kernels, "_read", lambda n: read(n).replace(line, line + "+1"))
    with pytest.raises(EmulatorError, match="would hang"):
        train_and_compare(tuned=True)


def assert_fails_without(line, monkeypatch):
    read = kernels._read
    monkeypatch.setattr(kernels, "_read", lambda name: read(name).replace(line, "//"))
    with pytest.raises((AssertionError, gb.DivergenceError), match=r"differ|diverged"):
        train_and_compare(tuned=True)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (lambda cupy, x: x.get(), "D2H transfers"),
        (lambda cupy, x: x.set(np.ones(x.shape, "float32")), "H2D transfers"),
        (lambda cupy, x: cupy.cuda.runtime.memcpy(0, x.data.ptr, 4, 2), "a transfer"),
        (lambda cupy, x: cupy.cuda.Device().synchronize(), "waiting"),
        (lambda cupy, x: cupy.cuda.Memory(8), "an allocation"),
        (lambda cupy, x: cupy.dot(x[0], x[0], out=x[1]), "cuBLAS"),
    ],
)
def test_a_forbidden_call_during_capture(
    cupy, monkeypatch, fault, complaint, by_graphs
):
    from gradbook.backends.gpu.fused import FusedStep

    by_graphs()
    x = cupy.ones((2, 2, 2), "float32")
    with monkeypatch.context() as patch:
        patch.setattr(FusedStep, "__call__", lambda *_: fault(cupy, x))
        with pytest.raises(RuntimeError, match=complaint):
            train_and_compare(tuned=True)
    train_and_compare(tuned=True)  # the failed capture was closed


def test_a_graph_freezes_its_numbers_and_runs_only_when_launched(cupy):
    x, step = cupy.zeros(1, "float32"), np.ones((), "float32")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        x += step[()]
        graph = stream.end_capture()
    step += 10
    assert x.get() == 0
    graph.launch()
    graph.launch()
    assert x.get() == 2


def test_new_memory_is_nan(cupy):
    with cupy.cuda.using_allocator(None):
        assert np.isnan(cupy.empty(5, "float32").get()).all()


def raw(cupy, body="", threads=1, **options):
    source = f'extern "C" __global__ void k() {{ {body} }}'
    cupy.RawKernel(source, "k")((1,), (threads,), (), **options)


UNSUPPORTED = {
    "random numbers": lambda cupy: cupy.random.rand(3),
    "a generator": lambda cupy: cupy.random.default_rng(0),
    "sorting": lambda cupy: cupy.ones(3).argsort(),
    "a scan": lambda cupy: cupy.ones(3).cumsum(),
    "cuSOLVER": lambda cupy: cupy.linalg.cholesky(cupy.ones((1, 1))),
    "an FFT": lambda cupy: cupy.fft.fft(cupy.ones(4)),
    "float16": lambda cupy: cupy.ones(3, "float16"),
    "complex numbers": lambda cupy: cupy.ones(3, "complex64"),
    "most warp intrinsics": lambda cupy: raw(cupy, "__shfl_down_sync(~0u, 1, 1);"),
    "too much shared memory": lambda cupy: raw(cupy, shared_mem=2**16),
    "too large a block": lambda cupy: raw(cupy, threads=1025),
}


@pytest.mark.parametrize("what", UNSUPPORTED)
def test_what_it_cannot_do_raises(cupy, what):
    with pytest.raises(EmulatorError):
        UNSUPPORTED[what](cupy)


def test_a_call_that_it_does_not_define_raises(cupy):
    with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):
        cupy.cuda.runtime.deviceGetLimit(0)


def test_a_kernel_must_pass_nvidias_compiler_too(cupy):
    with pytest.raises(cupy.cuda.compiler.CompileException):
        raw(cupy, "erfc(1.0); strlen(0);")  # plain C++ has both
