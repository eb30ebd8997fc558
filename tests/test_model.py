"""What is particular to a stack of layers. tests/layers holds each to PyTorch."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradbook as gb
from designs import IMAGES, LABELS, ROWS, contents, made
from gradbook import backprop, losses
from gradbook import layers as nn
from gradbook.activations import ACTIVATIONS


def layer_with(**methods):
    identity = {"forward": lambda _, x: (x, None), "backward": lambda _, G, saved: G}
    return type("Mine", (nn.Layer,), identity | methods)()


def test_layers_a_network_and_the_printed_objective_are_one_function():
    options = {"weight_decay": 0.3, "dtype": "float64"}
    net = gb.Network([4, 5, 3], "tanh", **options)
    stack = gb.Model([nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 3)], **options)
    net.theta.flat, printed = stack.theta.flat, net.theta.empty_like()
    design = ACTIVATIONS["tanh"], losses.softmax_cross_entropy, 0.3
    L = backprop.objective(net.theta, ROWS, LABELS, *design, printed)
    for model in (net, stack):
        loss, grad = model.loss_and_gradient(ROWS, LABELS)
        assert_allclose([loss, *grad.flat], [L, *printed.flat], atol=1e-14)
        weights = np.arange(len(ROWS)) % 3
        gb.train(
            model, ROWS, LABELS, gb.AdamW(0.1), batch_size=4, sample_weight=weights
        )
    assert_allclose(stack.theta.flat, net.theta.flat, atol=1e-12)


def test_a_wrong_shape_names_the_layer_and_both_shapes_before_any_step():
    inner = nn.Sequential(nn.Flatten(), nn.Linear(30, 3))
    net, optimizer = gb.Model([nn.BatchNorm2d(2), inner]), gb.SGD(0.1)
    before = contents(net)
    words = r"layer 1\.1, Linear\(30, 3\), was given the shape \(N, 40\).*\.\.\., 30\)"
    with pytest.raises(ValueError, match=words):
        gb.train(net, IMAGES, LABELS, optimizer)
    assert optimizer.steps == 0 and np.array_equal(contents(net), before)


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        (nn.Residual(nn.Linear(3, 1)), r"Residual.*\(N, 3\).*make \(N, 1\)"),
        (
            layer_with(forward=lambda _, x: (x + np.ones(7), 0)),
            r"1, Mine\(\).*\(N, 3\)",
        ),
        (layer_with(forward=lambda _, x: x), "must return a pair"),
        (layer_with(forward=lambda _, x: (x.T, 0)), "rows are lost"),
        (layer_with(backward=lambda _, G, s: G[:, :1]), r"Mine.*not \(N, 1\)"),
        (layer_with(backward=lambda _, G, s: None), "not NoneType"),
        (layer_with(forward=lambda _, x: (x.__imul__(2), 0)), "may not change x"),
        (layer_with(backward=lambda _, G, s: G.__imul__(2)), "may not change x or G"),
        (layer_with(forward=lambda _, x: nn.Dropout().forward(x)), "in __init__"),
        (layer_with(forward=lambda _, x: nn.Linear(3, 3).forward(x)), "in __init__"),
        (layer_with(forward=lambda s, x: (s.step.random(x), 0)), "test self.training"),
        (nn.Function(lambda x: np.concatenate([x, x])), "lose the graph"),
        (nn.Function(lambda x: x.value), "must return a Node"),
    ],
)
def test_a_faulty_layer_is_named(layer, words):
    with pytest.raises(ValueError, match=words):
        gb.train(gb.Model([nn.Linear(4, 3), layer]), ROWS, LABELS, gb.SGD(0.1))


def test_what_the_model_could_not_train_is_refused():
    hidden, noisy = layer_with(), layer_with()
    noisy.rng = np.random.default_rng(0)
    hidden.blocks = []
    hidden.blocks.append(nn.Linear(2, 2))
    for layers, words in [
        ([nn.ReLU], "such as nn.ReLU"),
        ([nn.ReLU()], "no parameter"),
        ([hidden], "hides layers"),
        ([noisy], "Mine.rng is a generator"),
        ([nn.Linear(10**5, 10**5)], "the limit is"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            gb.Model(layers)
    with pytest.raises(ValueError, match="leave out the last Sigmoid"):
        gb.Model([nn.Linear(4, 1), nn.Sigmoid()]).predict(ROWS)
    with pytest.raises(TypeError, match="in a list"):
        gb.Model(nn.Linear(2, 2), nn.ReLU())
    with pytest.raises(AttributeError, match="load_state_dict"):
        nn.Linear(2, 2).weight.data = np.ones((2, 2))
    with pytest.raises(AttributeError, match="there is no mode"):
        made("function")[0].eval()
    with pytest.raises(TypeError, match="load_state_dict"):
        nn.Linear(2, 2).weight = np.ones((2, 2))
    with pytest.raises(ValueError, match="no tuned path runs a Model"):
        gb.train(*made("function"), gb.SGD(0.1), tuned=True)


def test_biases_and_gains_of_any_shape_are_not_penalized():
    net = gb.Model([nn.LayerNorm((5, 4)), nn.BatchNorm2d(2), nn.Conv2d(2, 3, 1)])
    assert_array_equal(net.theta.all_weights, net.theta["2.weight"].ravel())


def test_labels_must_match_the_positions():
    net, X, y = made("transformer")
    with pytest.raises(ValueError, match=r"each position.*shape \(23, 4\)"):
        net.objective(X, y[:, -1])
    with pytest.raises(ValueError, match=r"y\[0, 0\] is the label"):
        net.objective(X, y + 5)


def test_a_layer_used_twice_shares_its_parameters_and_nothing_else():
    again, bend = nn.Linear(4, 4), nn.Tanh()
    net = gb.Model([again, bend, again, bend, nn.Linear(4, 3)], dtype="float64")
    assert len(net.theta.flat) == 35 and "2.weight" in net.state_dict()
    assert len(gb.check_gradient(net, ROWS, LABELS).right) == 35
    with pytest.raises(ValueError, match="one array here"):
        net.load_state_dict(net.state_dict() | {"2.bias": np.ones(4)})


def test_assigning_in_a_pass_writes_to_the_buffer_and_the_gradient():
    class Counter(nn.Layer):
        def __init__(self):
            self.seen, self.bias = nn.Buffer(0), nn.Parameter(0.0, 4)

        def forward(self, x):
            if self.training:
                self.seen = self.seen + len(x) / 4
            return x + self.bias, None

        def backward(self, G, saved):
            self.grad["bias"] = G.sum(axis=0)

    net = gb.Model([Counter()], "squared_error", dtype="float64")
    gb.train(net, ROWS, ROWS + 2, gb.SGD(1.0), epochs=2, batch_size=8)
    assert net.state["0.seen"] == len(ROWS) / 2
    assert_allclose(net.theta["0.bias"], 2)


def test_a_model_keeps_a_design_of_its_own_in_which_only_numbers_may_change():
    layers = [nn.Linear(4, 4), nn.Dropout(0.5), nn.Linear(4, 4)]
    net = gb.Model(layers)
    before = net.logits(ROWS)
    layers[2].weight, layers[1].p = layers[0].weight, 0.1
    assert len(gb.Model(layers).theta.flat) == len(net.theta.flat) - 16
    assert np.array_equal(net.logits(ROWS), before) and net.layers[1].p == 0.5
    net.layers[1].p = 0.0
    loss, _ = net.loss_and_gradient(ROWS, LABELS)
    assert loss == pytest.approx(net.objective(ROWS, LABELS))
    for statement in [
        "net.layers[1].p = 2.0",
        "net.layers[0].bias = None",
        "net.layers[0].in_features = 3",
        "net.layers[0].weight.requires_grad = False",
        "layers[0].requires_grad = False",
    ]:
        with pytest.raises((AttributeError, ValueError)):
            exec(statement)


def test_frozen_and_unpenalized_parameters_stay_so_in_a_file(tmp_path):
    layers = [nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 3)]
    layers[0].weight.requires_grad = layers[2].bias.requires_grad = False
    layers[1].weight.penalized = False
    net, optimizer = gb.Model(layers, weight_decay=0.1), gb.Adam(0.1)
    first = net.state_dict()
    gb.train(net, ROWS, LABELS, optimizer, batch_size=8)
    gb.save(tmp_path / "net", net, optimizer)
    loaded, resumed = gb.load(tmp_path / "net")
    for pair in [(net, optimizer), (loaded, resumed)]:
        gb.train(pair[0], ROWS, LABELS, pair[1], batch_size=8)
    assert_array_equal(contents(loaded), contents(net))
    still = [k for k, a in net.state_dict().items() if np.array_equal(a, first[k])]
    assert still == ["0.weight", "2.bias"] and len(net.theta.all_weights) == 12
    assert gb.check_gradient(net, ROWS, LABELS).ok


def masks(seed=0, epochs=1, model_seed=0):
    seen = []
    spy = layer_with(forward=lambda _, x: (seen.append(x) or x, None))
    layers = [nn.Dropout(0.25), spy, nn.Linear(400, 3)]
    plan = {"epochs": epochs, "batch_size": 10, "seed": seed}
    net = gb.Model(layers, seed=model_seed)
    gb.train(net, np.ones((20, 400)), LABELS[:20], gb.SGD(0.01), **plan)
    return np.array([x for x in seen if len(x) == 10])


def test_dropouts_masks_follow_from_the_seed_and_the_step():
    found = masks(epochs=2)
    assert_allclose(np.unique(found), [0, 4 / 3])
    assert found.mean() == pytest.approx(1, abs=0.02)
    assert len({row.tobytes() for step in found for row in step}) == 40
    assert_array_equal(masks(model_seed=9), found[:2])
    assert not np.array_equal(masks(seed=1), found[:2])


def test_a_loop_of_ones_own_gets_new_masks_and_resumes_too(tmp_path):
    net, X, y = made("convolutions", seed=3)
    first = net.loss_and_gradient(X, y)[0]
    assert net.state["1.num_batches_tracked"] == 1
    gb.save(tmp_path / "net", net)
    loaded, _ = gb.load(tmp_path / "net")
    assert loaded.loss_and_gradient(X, y)[0] == net.loss_and_gradient(X, y)[0] != first


@pytest.mark.parametrize("batch_size", [1, 11, 22])
def test_a_lone_row_under_batch_normalization_is_refused_at_once(batch_size):
    net, optimizer = gb.Model([nn.BatchNorm1d(4), nn.Linear(4, 3)]), gb.SGD(0.1)
    with pytest.raises(ValueError, match=r"leave a batch of one.*BatchNorm1d") as info:
        gb.train(net, ROWS, LABELS, optimizer, batch_size=batch_size)
    assert not hasattr(info.value, "__notes__")  # no epoch had to be undone


@pytest.mark.parametrize("method", ["predict", "accuracy", "objective"])
def test_prediction_never_holds_all_of_the_logits(method):
    net = gb.Model([nn.Embedding(4000, 2), nn.Linear(2, 4000)])
    X = np.zeros((1000, 32), "uint16")  # their logits would fill 512 MB
    tracemalloc.start()
    getattr(net, method)(*[X] * (1 + (method != "predict")))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200e6
