import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradbook as gb


@pytest.mark.parametrize(
    ("kind", "last_rate", "expected"),
    [
        (gb.SGD, 0.01, [0.9, 0.81, 0.8019]),
        (gb.Momentum, 0.1, [0.9, 0.72, 0.486]),
        (gb.Nesterov, 0.1, [0.9, 0.729, 0.51759]),
        (gb.Momentum, 0.01, [0.9, 0.72, 0.5508]),
        (gb.Nesterov, 0.01, [0.9, 0.729, 0.569349]),
    ],
)
def test_three_steps_on_a_parabola(kind, last_rate, expected):
    rates = [0.1, 0.1, last_rate]
    by_hand, w = kind(rates.__getitem__), np.ones(1)
    # Inputs of 1 and -1 with targets of 0 give the loss w²/2, and hold the bias at 0.
    net = gb.Network([1, 1], loss="squared_error", dtype="float64")
    net.weights[0] = [[1]]
    in_train = kind(rates.__getitem__)
    for value in expected:
        by_hand.step(w, lambda point: point)
        gb.train(net, [[1], [-1]], [0, 0], in_train)
        assert_allclose([w[0], net.weights[0][0, 0]], value, rtol=1e-12)


@pytest.mark.parametrize("kind", [gb.Momentum, gb.Nesterov])
@pytest.mark.parametrize("momentum", [0.3, 0.9, 0.95])
def test_a_dead_velocity_is_never_subnormal(kind, momentum):
    optimizer, w = kind(1.0, momentum), np.ones(1, "float32")
    optimizer.step(w, np.ones_like)
    for _ in range(2000):
        optimizer.step(w, np.zeros_like)
        speed = abs(optimizer.state["velocity"][0])
        assert speed == 0 or speed >= np.finfo("float32").tiny
    assert speed == 0


def test_weight_decay_leaves_no_subnormal_weight():
    net = gb.Network([2, 2], weight_decay=1.0)
    gb.train(net, np.zeros((2000, 2)), np.arange(2000) % 2, gb.SGD(0.1), batch_size=1)
    assert not net.weights[0].any()


@pytest.mark.parametrize(
    "settings",
    [{"lr": -1}, {"lr": np.nan}, {"lr": "0.1"}, {"momentum": 1}, {"momentum": -0.1}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        gb.Nesterov(**{"lr": 0.1} | settings)


def test_misuse_is_named():
    with pytest.raises(ValueError, match="lr at step 0"):
        gb.SGD(lambda t: -1).step(np.ones(2), np.ones_like)
    with pytest.raises(ValueError, match="array of floats"):
        gb.SGD(0.1).step(1.0, np.ones_like)
    with pytest.raises(ValueError, match="shape"):
        gb.SGD(0.1).step(np.ones(2), lambda w: np.ones(1))
    optimizer = gb.Momentum(0.1)
    optimizer.step(np.ones(2), np.ones_like)
    with pytest.raises(ValueError, match="new one for each network"):
        optimizer.step(np.ones(3), np.ones_like)
