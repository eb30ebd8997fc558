"""What the emulated chapters run in place of `gb.train` still tests the GPU."""

import numpy as np
import pytest

import gradbook as gb
import rehearsal
from gradbook import layers as nn
from gradbook.backends import devices
from gradbook.lab import Lab
from problems import blobs


class Stateful:
    """The least that the rehearsal may ask of a model."""

    def __init__(self, device, flat=(1.0, 2.0), total=(0.0,)):
        self.device, self.theta = device, self
        self.flat = gb.to_device(np.array(flat), device)
        self.state = {"total": gb.to_device(np.array(total), device)}

    def copy(self, device):
        return Stateful(device, gb.to_host(self.flat), gb.to_host(self.state["total"]))


def test_a_small_lab_leaves_the_library_alone(cupy, monkeypatch):
    monkeypatch.setenv("GRADBOOK_DEVICE", "gpu")
    monkeypatch.setenv("GRADBOOK_SMALL", "10")
    assert Lab().small == 10
    assert gb.train is rehearsal.real_train


def test_it_gives_the_full_result_and_checks_the_gpu(cupy, monkeypatch):
    (X, y), nets = blobs(), [gb.Network([4, 3], device=d) for d in ("gpu", "cpu")]
    options = {"epochs": 2, "sample_weight": 1.0 + y}
    for net in nets:
        rehearsal.train(10, net, X, y, gb.SGD(0.1), **options)
    np.testing.assert_array_equal(nets[0].theta.flat.get(), nets[1].theta.flat)

    def wrong_on_the_gpu(self, theta, g, alpha):
        theta -= alpha * g * (1.01 if devices.device_of(g) == "gpu" else 1)

    monkeypatch.setattr(gb.SGD, "update", wrong_on_the_gpu)
    with pytest.raises(AssertionError, match="the GPU and the CPU differ"):
        rehearsal.train(10, nets[0], X, y, gb.SGD(0.1))


def test_state_and_options_go_through_it(cupy, monkeypatch):
    def train(net, X, y, optimizer, transform, **_):
        net.state["total"] += transform(net, len(X))

    monkeypatch.setattr(rehearsal, "real_train", train)
    net, problem = Stateful("gpu"), (np.zeros((30, 1)), np.zeros(30), None)
    rehearsal.train(10, net, *problem, transform=lambda net, N: 2 * N)
    assert net.state["total"].get() == 60
    with pytest.raises(AssertionError, match="the GPU and the CPU differ"):
        rehearsal.train(10, net, *problem, transform=lambda net, N: net.device == "gpu")


def test_a_stack_of_layers_is_rehearsed_with_its_transform(cupy):
    def jittered(X, y, rng):
        return X + rng.normal(size=X.shape), y

    def model(device):
        layers = [nn.Linear(4, 5), nn.Dropout(0.3), nn.Linear(5, 3)]
        return gb.Model(layers, device=device)

    rehearsed, plain = model("gpu"), model("cpu")
    rehearsal.train(10, rehearsed, *blobs(), gb.SGD(0.1), transform=jittered)
    gb.train(plain, *blobs(), gb.SGD(0.1), transform=jittered)
    np.testing.assert_array_equal(rehearsed.theta.flat.get(), plain.theta.flat)
