"""Compiled layers, rules and passes, against the formulas that they stand in for."""

import copy

import numpy as np
import pytest

import designs
import gradbook as gb
from gradbook import layers as nn
from gradbook.adaptive import OPTIMIZERS
from gradbook.backends.cpu import sweeps
from gradbook.estimators import LogisticRegression
from gradbook.layers.step import Step
from gradbook.training import epochs, split
from problems import blobs

pytest.importorskip("llvmlite")
from gradbook.backends.cpu import convolution, programs, stand_ins


@pytest.fixture(autouse=True)
def launched(monkeypatch):
    """However small the work, it is compiled. These are the kernels that were used."""
    for module, names in {
        convolution: ["WORTH_A_KERNEL", "SHORTEST_RUN"],
        split: ["WORTH_COMPILED_LAYERS"],
        epochs: ["WORTH_A_COMPILED_RULE"],
        sweeps: ["WORTH_COMPILING"],
    }.items():
        for name in names:
            monkeypatch.setattr(module, name, 0)
    used, compiled = set(), programs._compiled
    monkeypatch.setattr(
        programs,
        "_compiled",
        lambda f, *rest: used.add(f.__name__) or compiled(f, *rest),
    )
    return used


def assert_same_passes(layer, x, tolerance):
    rng, results = np.random.default_rng(0), []
    slots = layer.slots().values()
    arrays = {slot: rng.normal(size=slot.shape).astype(x.dtype) for slot in slots}
    for kinds in (stand_ins.LAYERS, {}):
        twin = layer.bound(arrays, Step(0, 0, len(x), stand_ins=kinds))
        twin.receive(grad := {slot: np.ones_like(a) for slot, a in arrays.items()})
        y, saved = twin.forward(x)
        G = np.random.default_rng(1).normal(size=y.shape).astype(x.dtype)
        results.append([y, twin.backward(G, saved), *grad.values()])
    for found, expected in zip(*results, strict=True):
        atol = tolerance * abs(expected[np.isfinite(expected)]).max()
        np.testing.assert_allclose(found, expected, 0, atol, strict=True)


def drawn(seed):
    rng = np.random.default_rng(seed)
    dtype, tolerance = [("float32", 1e-5), ("float64", 1e-13)][seed % 2]
    shape = rng.integers([1, 1, 9, 9], [40, 20, 14, 14])

    def pair(low, high):
        return tuple(rng.integers(low, high + 1, 2).tolist())

    return rng, pair, rng.normal(size=shape).astype(dtype), tolerance


@pytest.mark.parametrize("seed", range(30))
def test_any_convolution(seed, launched):
    rng, pair, x, tolerance = drawn(seed)
    settings = {"stride": pair(1, 3), "padding": pair(0, 3)}
    settings = {"padding": "same"} if seed % 5 == 0 else settings
    channels = x.shape[1], int(rng.integers(1, 70))
    layer = nn.Conv2d(
        *channels, pair(1, 4), dilation=pair(1, 2), bias=seed % 3 > 0, **settings
    )
    assert_same_passes(layer, x, tolerance)
    assert launched == {"convolve", "transpose", "to_filters", "to_pixels"}


@pytest.mark.parametrize("seed", range(20))
def test_any_pooling_with_ties(seed, launched):
    _, pair, x, tolerance = drawn(seed)
    x = np.where(x < -1, -np.inf, x.round())
    settings = pair(2, 4), pair(1, 3), pair(0, 1), pair(1, 2)
    assert_same_passes(nn.MaxPool2d(*settings, ceil_mode=seed % 3 == 0), x, tolerance)
    assert launched == {"largest", "to_largest"}


@pytest.mark.parametrize("place", range(4))
def test_pooling_passes_nan_on(place):
    x = np.where(np.arange(4) == place, np.nan, 1).reshape(1, 1, 2, 2)
    layer = nn.MaxPool2d(2).bound({}, Step(0, 0, 1, stand_ins=stand_ins.LAYERS))
    assert np.isnan(layer.forward(x)[0]).all()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu(approximate, seed, launched):
    _, _, x, tolerance = drawn(seed)
    assert_same_passes(nn.GELU(approximate), 4 * x.T, tolerance)
    assert launched == {"activate"}


def assert_as_written(net, X, y, optimizer):
    def outcome(tuned):
        twin, rule = net.copy(), copy.deepcopy(optimizer)
        history = gb.train(twin, X, y, rule, epochs=2, batch_size=7, tuned=tuned)
        assert "update" not in vars(rule)
        return np.hstack([history.loss, designs.contents(twin), *rule.state.values()])

    np.testing.assert_allclose(outcome(None), outcome(False), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("name", designs.DESIGNS)
def test_every_kind_of_model_in_parts(name, cores, launched):
    cores(2)
    assert_as_written(*designs.made(name), gb.Nesterov(0.05))
    assert ("update" in launched) == (name not in designs.OWN_CODE)


@pytest.mark.parametrize("name", [*OPTIMIZERS, "Muon"])
def test_every_rule(name, launched):
    rule = OPTIMIZERS.get(name, gb.Muon)(gb.Cosine(0.02, 20)).using(gb.Clip(0.5))
    assert_as_written(*designs.made("convolutions"), rule)
    assert "convolve" in launched and ("update" in launched) == (name != "Muon")


def test_a_rule_of_ones_own_runs_as_written(launched):
    class Halved(gb.SGD):
        def update(self, theta, g, alpha):
            theta -= alpha * g / 2

    assert_as_written(*designs.made("convolutions"), Halved(0.1))
    assert "update" not in launched


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_solvers_passes(dtype, launched, monkeypatch):
    X, y = blobs(301)
    compiled = LogisticRegression().fit(X.astype(dtype), y)
    assert launched == {"product"}
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    plain = LogisticRegression().fit(X.astype(dtype), y)
    np.testing.assert_allclose(compiled.coef_, plain.coef_, atol=1e-5)
