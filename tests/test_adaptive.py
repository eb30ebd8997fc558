from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradbook as gb
from gradbook.adaptive import SMALLEST_EPS
from gradbook.arrays import flush_tiny
from pytorch_runs import RECORDED, RUNS, start_of

KINDS = [gb.AdaGrad, gb.RMSProp, gb.Adam, gb.AdamW]
X, Y, B = np.array(RECORDED["X"]), np.array(RECORDED["y"]), RECORDED["batch_size"]


def epoch_by_step(net, optimizer):
    theta = net.theta.flat
    optimizer.state_for(theta)
    if "is_bias" in optimizer.state:
        optimizer.state["is_bias"][-sum(net.sizes[1:]) :] = 1
    for start in range(0, len(X), B):
        _, grad = net.loss_and_gradient(X[start : start + B], Y[start : start + B])
        optimizer.step(theta, lambda _, g=grad.flat: g)


def epoch_by_train(tuned, net, optimizer):
    gb.train(net, X, Y, optimizer, batch_size=B, shuffle=False, tuned=tuned)


WAYS = {
    "step": epoch_by_step,
    "train": partial(epoch_by_train, False),
    "tuned": partial(epoch_by_train, True),
}


def gap_from_pytorch(run, way):
    (net, optimizer), path = start_of(run), {}
    for epoch in range(1, RECORDED["epochs"][-1] + 1):
        WAYS[way](net, optimizer)
        path[epoch] = net.theta.flat.copy()
    return abs(np.array([path[e] for e in RECORDED["epochs"]]) - RECORDED[run]).max()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("run", RUNS)
def test_the_path_is_pytorchs(run, way):
    assert gap_from_pytorch(run, way) < 1e-10


@pytest.mark.parametrize("tuned", [False, True])
def test_adamw_decays_weights_and_not_biases(tuned):
    # Inputs of 0, and targets that are met already, leave no gradient.
    net = gb.Network([2, 1], loss="squared_error", dtype="float64")
    net.theta.flat[:] = [1, -2, 3]
    optimizer = gb.AdamW(0.1, weight_decay=0.5)
    gb.train(net, np.zeros((9, 2)), [3] * 9, optimizer, batch_size=2, tuned=tuned)
    assert_allclose(net.theta.flat, [0.95**5, -2 * 0.95**5, 3], rtol=1e-12)


def test_adamw_stepped_alone_decays_everything():
    theta = np.array([1.0, -2.0])
    gb.AdamW(0.1, weight_decay=0.5).step(theta, np.zeros_like)
    assert_allclose(theta, [0.95, -1.9], rtol=1e-12)


@pytest.mark.parametrize(
    "optimizer",
    [
        gb.AdaGrad(),
        gb.RMSProp(beta=0.9),
        gb.Adam(beta2=0.9),
        gb.AdamW(0.1, beta2=0.9, weight_decay=1.0),
    ],
    ids=lambda optimizer: type(optimizer).__name__,
)
def test_nothing_is_subnormal_in_2000_steps_with_no_gradient(optimizer):
    theta = np.ones(3, "float32")
    optimizer.step(theta, lambda _: np.array([1e3, 1, 1e-9], "float32"))
    seen = []
    for _ in range(2000):
        optimizer.step(theta, np.zeros_like)
        seen.append(np.abs([theta, *optimizer.state.values()]))
    seen = np.array(seen)
    assert seen[seen != 0].min() >= np.finfo("float32").tiny


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("every_step", [False, True], ids=["as on a CPU", "as fused"])
def test_flushing_never_makes_a_step_blow_up(kind, every_step):
    # Nothing here is tiny in float64, so that run shows the steps with no flush.
    g, longest = np.geomspace(1e-26, 1e-6, 200), {}
    for dtype in ("float32", "float64"):
        optimizer, steps = kind(1.0, eps=SMALLEST_EPS), []
        for t in range(400):
            theta = np.zeros(len(g), dtype)
            push = (g * (t < 200 or t % 50 == 0)).astype(dtype)  # steady, then rare
            optimizer.step(theta, lambda _, push=push: push)
            steps.append(abs(theta))
            for array in optimizer.state.values() if every_step else ():
                flush_tiny(array)
        longest[dtype] = np.max(steps, axis=0)
        flushed = (optimizer.state["square"] == 0).any()
        assert flushed == (dtype == "float32")
    assert (longest["float32"] <= 1.5 * longest["float64"]).all()


@pytest.mark.parametrize(
    "optimizer", [gb.RMSProp(1.0, beta=0), gb.Adam(1.0, beta1=0, beta2=0)]
)
def test_a_small_gradient_is_not_lost_in_the_rounding_of_a_large_one(optimizer):
    theta = np.zeros(1, "float32")
    optimizer.step(theta, lambda point: np.full_like(point, 1e5))
    optimizer.step(theta, np.ones_like)
    assert_allclose(theta, -2, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((kind, "lr", value) for kind in KINDS for value in (-1, "0.1")),
        *((kind, "eps", value) for kind in KINDS for value in (0, 1e-12, np.inf)),
        (gb.RMSProp, "beta", 1),
        (gb.RMSProp, "beta", -0.1),
        (gb.Adam, "beta1", 1),
        (gb.Adam, "beta1", (0.9, 0.999)),
        (gb.Adam, "beta2", np.nan),
        (gb.AdamW, "beta2", 1.5),
        (gb.AdamW, "weight_decay", -0.01),
    ],
)
def test_bad_settings_are_named(kind, name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        kind(**{name: value})
