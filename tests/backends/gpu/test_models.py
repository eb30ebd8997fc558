"""Models of layers on the GPU, eager and as a captured step, against the CPU."""

import copy

import numpy as np
import pytest

import gradbook as gb
from gradbook import gpt
from gradbook import layers as nn
from gradbook.lab import assert_agreement
from gradbook.linked_networks import RecurrentNetwork, WiredNetwork
from gradbook.training.eligibility import OUR_LAYERS

RNG = np.random.default_rng(0)
IMAGES = RNG.random((11, 2, 8, 8), "float32"), RNG.integers(3, size=11)
ROWS = RNG.random((11, 4), "float32"), RNG.integers(3, size=11)
SEQUENCES = RNG.random((11, 3, 2), "float32"), RNG.integers(3, size=11)
TEXT = gb.windows(RNG.integers(7, size=16), 5, stride=1)


def images():
    first = [nn.Conv2d(2, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), nn.ReLU()]
    then = [nn.MaxPool2d(2), nn.Conv2d(4, 4, 2, groups=2), nn.Tanh()]
    pool = nn.AvgPool2d(2, padding=1, count_include_pad=False)
    return gb.Model(
        [*first, *then, pool, nn.Flatten(), nn.Linear(16, 3)], weight_decay=0.1
    )


def rows():
    layers = [nn.Linear(4, 5, bias=False), nn.BatchNorm1d(5, momentum=None), nn.GELU()]
    return gb.Model([*layers, nn.Dropout(0.3), nn.Sigmoid(), nn.Linear(5, 3)])


def text():
    return gpt.model(7, 5, 8, 2, 1, dropout=0.2, bias=False)


CASES = {
    "images": (images, IMAGES, gb.Nesterov(gb.Cosine(0.1, 9))),
    "rows": (rows, ROWS, gb.AdamW(0.01)),
    "text": (text, TEXT, gb.Momentum(0.1).using(gb.Clip(0.5), gb.WeightDecay(0.1))),
    "Muon": (lambda: gb.Network([4, 6, 5, 3], "tanh"), ROWS, gb.Muon(0.01)),
    "skips": (lambda: WiredNetwork([4, 6, 3], skips=[(0, 2)]), ROWS, gb.SGD(0.1)),
    "recurrent": (lambda: RecurrentNetwork([2, 4, 3]), SEQUENCES, gb.SGD(0.1)),
}


def test_the_cases_hold_every_layer():
    models = images(), rows(), text()
    assert {type(layer) for m in models for _, layer in m.layers.walk()} == OUR_LAYERS


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_training_agrees_with_the_cpu(case, tuned):
    make, data, optimizer = CASES[case]
    start, options = (
        make(),
        {"batch_size": 4, "seed": 3, "sample_weight": 1 + np.arange(11)},
    )
    nets, losses = [start.copy("gpu"), start.copy()], []
    for net, way in zip(nets, (tuned, False), strict=True):
        rule = copy.deepcopy(optimizer)
        calls = [
            gb.train(net, *data, rule, epochs=n, tuned=way, **options) for n in (2, 1)
        ]
        losses.append([loss for call in calls for loss in call.loss])
    assert losses[0] == pytest.approx(losses[1], 1e-4)
    assert_agreement(*(net.theta.flat for net in [*nets, start]))
    for name in start.state:
        assert_agreement(*(net.state[name] for net in nets))
    assert_agreement(*(net.logits(data[0]) for net in nets))


def test_a_kept_graph_follows_a_layers_setting_and_the_seed():
    runs = [(rows().copy(device), gb.AdamW(0.01)) for device in ("gpu", "cpu")]
    for p, seed in [(0.3, 0), (0.3, 1), (np.float64(0.6), 1), (np.float64(0.1), 1)]:
        for net, rule in runs:
            net.layers[3].p = p
            gb.train(
                net, *ROWS, rule, batch_size=4, seed=seed, tuned=net.device == "gpu"
            )
        assert_agreement(*(net.theta.flat for net, _ in runs))


def test_a_graph_refuses_a_bad_token_and_nothing_is_lost():
    net, optimizer, (X, y) = text().copy("gpu"), gb.SGD(0.1), map(np.array, TEXT)
    X[6, 2] = 7
    with pytest.raises(ValueError, match="from 0 to 6, not 7"):
        gb.train(net, X, y, optimizer, batch_size=4, tuned=True)
    assert (net.theta.flat.get() == text().theta.flat).all()
    gb.train(net, *TEXT, optimizer, batch_size=4, tuned=True)
    assert optimizer.steps == 3


def test_after_a_capture_products_are_cupys_again(cupy):
    usual = cupy.ndarray.__matmul__
    gb.train(rows().copy("gpu"), *ROWS, gb.AdamW(0.01), batch_size=4, tuned=True)
    assert cupy.ndarray.__matmul__ is usual


@pytest.mark.parametrize("kind", ["text", "images"])
def test_at_full_size_with_the_card_busy(real_gpu, kind):
    """cuBLAS picks other kernels here, and some of them need its workspace."""
    if kind == "text":
        start = gpt.model(65, 64, 128, 4, 2, dropout=0.1)
        data = gb.windows(RNG.integers(65, size=20_000), 64)
    else:
        layers = [nn.Conv2d(1, 16, 3), nn.Tanh(), nn.AvgPool2d(2), nn.Conv2d(16, 32, 3)]
        start = gb.Model([*layers, nn.Tanh(), nn.Flatten(), nn.Linear(3872, 10)])
        data = RNG.random((310, 1, 28, 28), "float32"), RNG.integers(10, size=310)
    nets = [start.copy("gpu"), start.copy()]
    for net in nets:
        gb.train(net, *data, gb.SGD(0.01), batch_size=24, progress=False)
    assert_agreement(*(net.theta.flat for net in [*nets, start]))
