"""The CPU's faster paths against the formulas, run line by line."""

import copy
import tracemalloc

import numpy as np
import pytest

import gradbook as gb
from gradbook.adaptive import OPTIMIZERS
from gradbook.backends.cpu import replay
from problems import blobs, random_problem

KINDS = list(OPTIMIZERS.values())


def assert_same_training(net, X, y, optimizer, tuned, **options):
    runs = [(net.copy(), copy.deepcopy(optimizer), way) for way in (tuned, False)]
    fast, plain = (
        [
            gb.train(n, X, y, o, tuned=way, **options).loss,
            n.theta.flat,
            *o.state.values(),
        ]
        for n, o, way in runs
    )
    tolerance = 1e4 * np.finfo(net.dtype).eps
    for found, expected in zip(fast, plain, strict=True):
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance / 10)
    assert runs[0][1].steps == runs[1][1].steps > 0


@pytest.mark.parametrize(
    ("seed", "tuned"),
    [*((seed, True) for seed in range(70)), (6, "numba"), (11, "numba")],
)
def test_any_design(seed, tuned):
    net, X, y = random_problem(seed)
    rng = np.random.default_rng(seed)
    X, y = X.repeat(5, axis=0), y.repeat(5, axis=0)
    rate = gb.Cosine(0.002, 20, floor=1e-4) if seed % 3 else 0.002
    options = {"batch_size": int(rng.integers(1, 9)), "epochs": 2}
    if seed % 5 == 1:
        options["sample_weight"] = rng.random(len(X))
    optimizer = KINDS[seed // 2 % len(KINDS)](rate)
    assert_same_training(
        net, X + rng.normal(size=X.shape), y, optimizer, tuned, **options
    )


@pytest.mark.parametrize("tuned", [True, "numba"])
def test_float32_with_bytes_for_data(tuned):
    X, y = blobs(203)
    X, net = np.clip(X + 3, 0, 9).astype("uint8"), gb.Network([4, 9, 3])
    assert_same_training(net, X, y, gb.Nesterov(0.002), tuned, batch_size=3)


@pytest.mark.parametrize("kind", KINDS)
def test_an_update_in_blocks_that_do_not_divide_theta(kind, monkeypatch):
    monkeypatch.setattr(replay, "BLOCK_BYTES", 8 * 7)
    net = gb.Network([4, 5, 3], "tanh", dtype="float64")
    assert_same_training(net, *blobs(), kind(0.01), True, batch_size=4)


@pytest.mark.parametrize(
    "layout", [np.asfortranarray, lambda X: X[::-1], lambda X: X[:, ::-1]]
)
def test_data_in_any_layout(layout):
    X, y = blobs()
    assert_same_training(
        gb.Network([4, 3]), layout(X), y, gb.SGD(0.1), True, batch_size=4
    )


def test_a_weight_of_two_is_a_row_twice():
    X, y = blobs(12)
    counts, nets = (
        np.arange(12) % 3,
        [gb.Network([4, 5, 3], dtype="float64") for _ in "ab"],
    )
    gb.train(nets[0], X, y, gb.SGD(0.5), epochs=3, sample_weight=counts)
    gb.train(nets[1], X.repeat(counts, 0), y.repeat(counts), gb.SGD(0.5), epochs=3)
    np.testing.assert_allclose(nets[0].theta.flat, nets[1].theta.flat, atol=1e-14)


def test_a_users_own_rule_runs_as_written():
    class Clipped(gb.SGD):
        def update(self, theta, g, alpha):
            theta -= alpha * g / max(1, np.linalg.norm(g))

    X, y = blobs(200)
    assert_same_training(gb.Network([4, 3]), X, y, Clipped(0.1), None, batch_size=4)
    with pytest.raises(ValueError, match="needs one of SGD"):
        gb.train(gb.Network([4, 3]), X, y, Clipped(0.1), tuned=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_memory_beyond_the_data_is_under_a_fifth_of_it(dtype):
    X, y = np.ones((30_000, 300), dtype), np.arange(30_000) % 10
    net = gb.Network([300, 32, 10])
    tracemalloc.start()
    gb.train(net, X, y, gb.Adam(), batch_size=128)
    net.predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 5
