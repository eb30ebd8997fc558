"""Masks, skip connections and RNNs, against the complex step of a second pass."""

import copy
import pickle

import numpy as np
import pytest

import gradbook as gb
from gradbook.checks import complex_step
from gradbook.linked_networks import RecurrentNetwork, WiredNetwork
from gradbook.recurrent import ClippedSGD
from gradbook.sparsity import ProximalSGD
from reference import FUNCTIONS

KINDS = pytest.mark.parametrize("kind", [WiredNetwork, RecurrentNetwork])


def problem(kind, seed, rows=5, dtype="float64"):
    """A random design with random masks, with data for it. No parameter is zero."""
    rng = np.random.default_rng(seed)
    depth = 2 if kind is RecurrentNetwork else rng.integers(1, 5)
    sizes = rng.integers(1, 4, depth + 1).tolist()
    options = {"weight_decay": 0.1 * (seed % 2), "dtype": dtype}
    X = rng.normal(size=(rows, sizes[0]))
    if kind is WiredNetwork:
        pairs = [(k, l) for l in range(depth + 1) for k in range(l - 1)]
        options["skips"] = [pair for pair in pairs if rng.random() < 0.7]
    else:
        X = rng.normal(size=(rows, rng.integers(1, 6), sizes[0]))
    y = rng.integers(max(sizes[-1], 2), size=rows)
    if seed % 3 == 0:
        options |= {"loss": "squared_error", "output": "tanh"}
        y = rng.normal(size=(rows, sizes[-1]))
    links = kind(sizes, **options).theta.links
    masks = {link: rng.random(W.shape) < 0.8 for link, W in links.items()}
    net = kind(sizes, list(FUNCTIONS)[seed % 7], masks=masks, **options)
    net.theta.flat[:] = rng.normal(0, 0.6, net.theta.flat.size)
    return net, masks, X, y


def reference_objective(net, masks, flat, X, y):
    theta, f, total = net.theta.like(flat), FUNCTIONS[net.activation], 0
    W, b = {link: M * theta.links[link] for link, M in masks.items()}, theta.biases
    for x, target in zip(X, y, strict=True):
        if isinstance(net, RecurrentNetwork):
            a = np.zeros(net.sizes[1])
            for x_t in x:
                a = f(W[0, 1] @ x_t + W[1, 1] @ a + b[0])
            z = W[1, 2] @ a + b[1]
        else:
            sums = [x, *b]  # each layer pushes its activations to those that it feeds
            for k, l in sorted(W):
                sums[l] = sums[l] + W[k, l] @ (f(sums[k]) if k else x)
            z = sums[-1]
        if net.output:
            total += sum((np.tanh(z) - target) ** 2) / 2
        else:
            z = np.append(0, z) if len(z) == 1 else z
            total += np.log(sum(np.exp(z))) - z[target]
    squares = sum((matrix**2).sum() for matrix in W.values())
    return total / len(X) + net.weight_decay / 2 * squares


@KINDS
@pytest.mark.parametrize("seed", range(21))
def test_the_gradient_of_any_design(kind, seed):
    net, masks, X, y = problem(kind, seed)

    def objective(flat):
        return reference_objective(net, masks, flat, X, y)

    loss, grad = net.loss_and_gradient(X, y)
    assert loss == pytest.approx(objective(net.theta.flat), rel=1e-12)
    assert net.objective(X, y) == pytest.approx(loss, rel=1e-12)
    expected = complex_step(objective, net.theta.flat)
    np.testing.assert_allclose(grad.flat, expected, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_with_no_skip_or_mask_it_is_a_network(activation):
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(1100, 3)), rng.integers(2, size=1100), rng.random(1100)
    options = {"weight_decay": 0.01, "dtype": "float64", "seed": 3}
    nets = [
        kind([3, 5, 4, 2], activation, **options) for kind in (gb.Network, WiredNetwork)
    ]
    for net in nets:
        gb.train(net, X, y, gb.Nesterov(0.05), batch_size=200, sample_weight=w)
    np.testing.assert_allclose(*(net.logits(X) for net in nets), atol=1e-12)


@KINDS
@pytest.mark.parametrize("optimizer", [gb.SGD, gb.Nesterov, gb.AdamW])
@pytest.mark.parametrize("seed", range(4))
def test_tuned_is_accepted_and_equals_the_plain_path(kind, optimizer, seed):
    net, _, X, y = problem(kind, seed, rows=26)
    twin = net.copy()
    for trained, tuned in [(net, True), (twin, False)]:
        gb.train(trained, X, y, optimizer(0.01), epochs=2, batch_size=4, tuned=tuned)
    np.testing.assert_allclose(net.theta.flat, twin.theta.flat, atol=1e-10)


@pytest.mark.parametrize("optimizer", [gb.Nesterov, gb.Adam])
def test_masked_weights_start_and_stay_at_zero(optimizer):
    rng = np.random.default_rng(0)
    mask = rng.random((2, 4)) < 0.5
    net = WiredNetwork(
        [4, 5, 2], skips=[(0, 2)], masks={(0, 2): mask}, weight_decay=0.1
    )
    before = net.theta.links[0, 2].copy()
    gb.train(net, rng.normal(size=(30, 4)), rng.integers(2, size=30), optimizer(0.1))
    assert np.array_equal(net.theta.links[0, 2] != 0, mask)
    assert np.array_equal(net.theta.links[0, 2] != before, mask)


def test_the_starting_scale_counts_the_links_that_a_unit_has():
    mask = np.tile(np.arange(200) < 20, (400, 1))
    net = WiredNetwork([200, 30, 400, 1], skips=[(0, 2)], masks={(0, 2): mask})
    entering = np.hstack([net.theta.links[0, 2][:, :20], net.weights[1]])
    assert entering.var() == pytest.approx(2 / 50, rel=0.05)
    loop = RecurrentNetwork([20, 200, 50])
    for (k, _), W in loop.theta.links.items():
        assert W.var() == pytest.approx(1 / loop.sizes[k], rel=0.1)


@KINDS
@pytest.mark.parametrize(
    "clone",
    [lambda n: n.copy(), copy.deepcopy, lambda n: pickle.loads(pickle.dumps(n))],
)
def test_a_copy_is_equal_and_apart(kind, clone):
    net, _, X, _ = problem(kind, 4)
    twin, before = clone(net), net.logits(X)
    assert repr(twin) == repr(net)
    assert np.array_equal(twin.logits(X), before)
    for view in twin.theta.named().values():
        view[...] = 0
    assert not twin.theta.flat.any()
    assert np.array_equal(net.logits(X), before)


def test_a_loop_remembers_the_first_sign_of_a_longer_string_than_it_has_seen():
    def strings(T):
        X = np.random.default_rng(T).normal(0, 0.1, (400, T, 1))
        X[:, 0, 0] = np.tile([-1, 1], 200)
        return X, X[:, 0, 0] > 0

    net = RecurrentNetwork([1, 8, 2])
    gb.train(net, *strings(6), ClippedSGD(0.3), epochs=10)
    assert net.accuracy(*strings(6)) > 0.99
    assert net.accuracy(*strings(30)) > 0.95


@pytest.mark.parametrize(
    ("g", "step"),
    [([0, 0], [0, 0]), ([0.3, -0.4], [0.3, -0.4]), ([3e30, -4e30], [1.2, -1.6])],
)
def test_clipping_keeps_the_direction_and_limits_the_length(g, step):
    theta = np.zeros(2, "float32")
    ClippedSGD(0.5, max_length=2).step(theta, lambda _: np.array(g, "float32"))
    np.testing.assert_allclose(theta, -0.5 * np.array(step), rtol=1e-6)


@KINDS
@pytest.mark.parametrize(
    "optimizer", [ClippedSGD(0.1, 0.05), ProximalSGD(0.1, 0.5)], ids=["clip", "l1"]
)
def test_the_gpu_agrees_with_the_cpu(cupy, kind, optimizer):
    net, _, X, y = problem(kind, 2, rows=9, dtype="float32")
    on_gpu = net.copy("gpu")
    for trained in (net, on_gpu):
        gb.train(trained, X, y, copy.deepcopy(optimizer), batch_size=4)
    assert isinstance(on_gpu.theta.flat, cupy.ndarray)
    np.testing.assert_allclose(on_gpu.theta.flat.get(), net.theta.flat, atol=1e-5)
    np.testing.assert_allclose(on_gpu.logits(X), net.logits(X), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skips": (0, 2)}, "must list pairs"),
        ({"skips": [(0, 1)]}, "two layers or more"),
        ({"skips": [(2, 0)]}, "must go forward"),
        ({"skips": [(0, 3)]}, "which is layer 2"),
        ({"skips": [(-1, 2)]}, "a layer in skips"),
        ({"skips": [(0, 2), [0, 2]]}, "listed twice"),
        ({"masks": np.ones((3, 2))}, "must be a dictionary"),
        ({"masks": {(0, 2): np.ones((1, 2))}}, r"the links are \(0, 1\), \(1, 2\)"),
        ({"masks": {(0, 1): np.ones((2, 3))}}, r"needs \(3, 2\)"),
        ({"masks": {(0, 1): np.full((3, 2), 0.5)}}, "only 0 and 1"),
        ({"init": "large"}, "init must be one of"),
    ],
)
def test_bad_wiring_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        WiredNetwork([2, 3, 1], **options)


def test_bad_loops_are_explained():
    with pytest.raises(ValueError, match="features, hidden, outputs"):
        RecurrentNetwork([2, 3, 3, 1])
    for shape in [(4, 2), (4, 2, 5)]:
        with pytest.raises(ValueError, match=r"\(samples, time steps, 2\)"):
            RecurrentNetwork([2, 3, 1]).predict(np.ones(shape))
    for length in [0, -1, float("nan")]:
        with pytest.raises(ValueError, match="max_length"):
            ClippedSGD(0.1, length)


@KINDS
def test_what_knows_only_chains_refuses_other_networks(kind):
    net, _, X, y = problem(kind, 1)
    for misuse in [
        lambda: gb.solve(net, X, y),
        lambda: gb.train(net, X, y, gb.SGD(0.1), tuned="numba"),
    ]:
        with pytest.raises(ValueError, match=f"plain Network, not a {kind.__name__}"):
            misuse()
