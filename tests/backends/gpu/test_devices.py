"""Choosing a device, and the one clear error when the GPU cannot be had."""

import sys

import numpy as np
import pytest

import gradbook as gb
from gradbook.backends import devices
from gradbook.lab import Lab, assert_agreement


@pytest.fixture(autouse=True)
def undecided():
    devices.gpu_trouble.cache_clear()
    yield
    devices.gpu_trouble.cache_clear()


def assert_refused(remedy):
    assert gb.Network([2, 2], device="auto").device == "cpu"
    with pytest.raises(gb.GPUError, match=f"{remedy}.*Or use device='cpu'"):
        gb.Network([2, 2], device="gpu")


@pytest.fixture
def limited(cupy, new_pool):
    return lambda size: cupy.cuda.using_allocator(new_pool(size).malloc)


def test_auto_takes_a_gpu_that_works(cupy):
    net = gb.Network([2, 2], device="auto")
    assert isinstance(net.weights[0], cupy.ndarray)
    assert "device='gpu'" in repr(net)


def test_an_unknown_device():
    with pytest.raises(ValueError, match="'cpu', 'gpu', 'auto', not 'cuda'"):
        gb.Network([2, 2], device="cuda")


def test_no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_refused("needs CuPy.*pip install 'cupy-cuda12x")


def test_an_old_cupy(cupy, monkeypatch):
    monkeypatch.setattr(cupy, "__version__", "13.6.0")
    assert_refused(r"CuPy 13\.6\.0 is too old.*pip install")


def test_no_driver_or_no_card(python, no_gpu):
    code = "import gradbook as gb\nfor d in 'auto', 'gpu':"
    code += " print('got', gb.Network([2, 2], device=d).device, flush=True)"
    printed = python("-c", code, status=1, **no_gpu)
    assert "got cpu\nTraceback" in printed
    assert printed.count("Traceback") == 1
    assert "GPUError: CuPy found no NVIDIA GPU" in printed.splitlines()[-1]


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        (
            "libnvrtc.so.12: cannot open",
            "could not run a kernel.*libnvrtc.*pip install",
        ),
        ("CUBLAS_STATUS_ALLOC_FAILED", "memory is full"),
    ],
)
def test_a_library_that_does_not_start(cupy, monkeypatch, failure, remedy):
    def fail(*_):
        raise RuntimeError(failure)

    monkeypatch.setattr(cupy, "ones", fail)
    assert_refused(remedy)


def test_a_full_card_is_tried_again_once_it_has_room(limited):
    with limited(1):
        assert_refused("memory is full")
    assert gb.Network([2, 2], device="gpu").device == "gpu"


X, y = np.zeros((600, 1000), "float32"), np.arange(600) % 2
TOO_LARGE = {
    "a network": lambda net: gb.Network([1000, 1000], device="gpu"),
    "to_device": lambda net: gb.to_device(X, "gpu"),
    "train": lambda net: gb.train(net, X, y, gb.SGD(0.1)),
    "a batch": lambda net: gb.train(net, X[:150], y[:150], gb.SGD(1), batch_size=150),
    "a graph": lambda net: gb.train(
        net, X[:150], y[:150], gb.SGD(1), batch_size=150, tuned=True
    ),
    "predict": lambda net: net.predict(X),
    "the gradient": lambda net: net.loss_and_gradient(X, y),
    "solve": lambda net: gb.solve(net, X, y),
}


@pytest.mark.parametrize("work", TOO_LARGE)
def test_too_little_memory(limited, work):
    net = gb.Network([1000, 2], device="gpu")
    with limited(10**6), pytest.raises(gb.GPUError, match="Use fewer rows"):
        TOO_LARGE[work](net)


def test_the_hosts_lack_of_memory_is_not_blamed_on_the_gpu():
    with pytest.raises(MemoryError), devices.explaining_full_memory():
        raise MemoryError


@pytest.fixture
def lab(monkeypatch):
    def make(**variables):
        for name in ("DEVICE", "DEVICE_LABEL", "SMALL"):
            monkeypatch.setenv(f"GRADBOOK_{name}", variables.get(name, ""))
        return Lab()

    return make


def test_a_chapter_says_which_device_it_got(lab, capsys):
    assert lab().device == "gpu"
    assert f"use the GPU ({devices.gpu_name()})." in capsys.readouterr().out
    assert lab(DEVICE="cpu", DEVICE_LABEL="a toy", SMALL="9").small == 0
    assert "use the CPU." in capsys.readouterr().out
    lab(DEVICE="gpu", DEVICE_LABEL="a toy", SMALL="9")
    assert "use a toy, at a small size." in capsys.readouterr().out


def test_nan_agrees_with_nothing():
    with pytest.raises(AssertionError):
        assert_agreement(np.array([np.nan]), np.ones(1))
