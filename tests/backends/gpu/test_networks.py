"""Everything around training, for a network that lives on the GPU."""

import copy

import numpy as np
import pytest

import gradbook as gb
from gradbook.backends.devices import device_of
from gradbook.lab import assert_agreement
from problems import blobs

X, y = blobs()
X = X.astype("float32")
BOTH_WAYS = pytest.mark.parametrize("tuned", [False, True])


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("data_on", ["cpu", "gpu"])
@pytest.mark.parametrize("net_on", ["cpu", "gpu"])
def test_predictions_come_back_to_the_datas_device(outputs, data_on, net_on):
    many, labels = blobs(1030)  # more than one block of rows
    labels = labels % max(2, outputs)
    home = gb.Network([4, 6, outputs], weight_decay=0.1)
    net, data = home.copy(net_on), [gb.to_device(a, data_on) for a in (many, labels)]
    for method in ("predict", "probabilities", "logits"):
        found = getattr(net, method)(data[0])
        assert device_of(found) == data_on
        assert_agreement(found, getattr(home, method)(many))
    assert net.accuracy(*data) == home.accuracy(many, labels)
    assert net.objective(*data) == pytest.approx(home.objective(many, labels), 1e-5)


def test_the_gradient_passes_its_check_and_a_wrong_one_does_not():
    net = gb.Network([4, 6, 3], "tanh", weight_decay=0.1, device="gpu")
    data = [gb.to_device(a, "gpu") for a in (X, y)]
    _, gradient = net.loss_and_gradient(*data)
    assert device_of(gradient.flat) == "gpu"
    assert gb.check_gradient(net, *data).ok
    assert gb.check_gradient(net, *data, gradient).ok
    gradient.biases[0] *= 2
    assert len(gb.check_gradient(net, *data, gradient).wrong) == 6


def test_the_formulas_take_arrays_on_the_gpu(cupy):
    for formula in (gb.sigmoid, gb.softmax, gb.log_softmax):
        assert_agreement(formula(cupy.asarray(X)).get(), formula(X))
    loss = gb.cross_entropy(cupy.asarray(X), y)
    assert loss == pytest.approx(gb.cross_entropy(X, y), 1e-5)


def test_a_nan_on_the_gpu_is_named(cupy, monkeypatch):
    # The emulator has no scan. The test is whether the GPU's min and max see NaN.
    monkeypatch.setattr(cupy, "argwhere", lambda bad: np.argwhere(bad.get()))
    holed = X.copy()
    holed[7, 2] = np.nan
    with pytest.raises(ValueError, match=r"X\[7, 2\] is NaN"):
        gb.Network([4, 3], device="gpu").predict(cupy.asarray(holed))


def test_a_bad_label_on_the_gpu_is_named(cupy):
    net = gb.Network([4, 3], device="gpu")
    with pytest.raises(ValueError, match=r"y\[3\] is the label 3"):
        gb.train(net, X[:5], cupy.arange(5), gb.SGD(0.1), tuned=True)


@BOTH_WAYS
def test_validation(tuned):
    options = {"epochs": 2, "validation": blobs(20, seed=1), "tuned": tuned}
    found, expected = (
        gb.train(gb.Network([4, 6, 3], device=device), X, y, gb.SGD(0.1), **options)
        for device in ("gpu", "cpu")
    )
    assert found.validation_loss == pytest.approx(expected.validation_loss, 1e-5)
    assert found.validation_accuracy == expected.validation_accuracy


@BOTH_WAYS
def test_two_calls_equal_one(tuned):
    nets = [gb.Network([4, 6, 3], device="gpu") for _ in range(2)]
    for net, calls in zip(nets, ([3], [1, 2]), strict=True):
        optimizer = gb.Nesterov(gb.Cosine(0.1, 20))
        for epochs in calls:
            gb.train(net, X, y, optimizer, epochs=epochs, batch_size=9, tuned=tuned)
    assert_agreement(nets[0].theta.flat, nets[1].theta.flat.get())


@BOTH_WAYS
def test_divergence_rolls_back_and_training_can_go_on(tuned):
    net = gb.Network([4, 6, 3], device="gpu")
    optimizer = gb.Nesterov(lambda t: 0.1 if t < 7 else 1e30)
    twin, options = net.copy("cpu"), {"batch_size": 10, "tuned": tuned}
    with pytest.raises(gb.DivergenceError, match="diverged in epoch 2"):
        gb.train(net, X, y, optimizer, epochs=3, **options)
    assert (optimizer.steps, optimizer.epochs) == (5, 1)
    optimizer.lr = 0.1
    gb.train(net, X, y, optimizer, **options)
    gb.train(twin, X, y, gb.Nesterov(0.1), epochs=2, batch_size=10)
    assert_agreement(net.theta.flat, twin.theta.flat)


@BOTH_WAYS
def test_state_that_overflows_is_divergence(tuned):
    net = gb.Network([4, 1], loss="squared_error", device="gpu")
    with pytest.raises(gb.DivergenceError, match="state overflowed"):
        gb.train(net, 1e10 * X, y, gb.AdaGrad(), tuned=tuned)


def test_the_default_follows_a_schedule_that_sets_the_momentum():
    def trained(device, tuned):
        def schedule(t):
            optimizer.momentum = 0.9 if t % 2 else 0.5
            return 0.05

        net, optimizer = gb.Network([4, 3], device=device), gb.Nesterov(schedule)
        gb.train(net, X, y, optimizer, batch_size=4, tuned=tuned)
        return net.theta.flat

    assert_agreement(trained("gpu", None), trained("cpu", False))
    with pytest.raises(ValueError, match="lr changed the optimizer"):
        trained("gpu", True)


def test_state_assigned_in_another_type_and_layout(cupy):
    nets = [gb.Network([4, 3], device=device) for device in ("gpu", "cpu")]
    for net in nets:
        optimizer, V = gb.Momentum(0.05), gb.to_device(np.arange(30) / 30, net.device)
        optimizer.state["velocity"] = V[::2]
        gb.train(net, X, y, optimizer, batch_size=4)
    assert_agreement(nets[0].theta.flat, nets[1].theta.flat)


def test_a_subclass_takes_its_arrays_along_to_another_device():
    class Scaled(gb.Network):
        def objective_at(self, theta, X, *rest):
            return super().objective_at(theta, X * self.scale, *rest)

    net = Scaled([4, 3])
    net.scale = np.arange(4, dtype="float32")
    twin = net.copy("gpu")
    assert gb.check_gradient(twin, X, y, entries=2).ok
    for trained in (net, twin):
        gb.train(trained, X, y, gb.SGD(0.1), batch_size=4)
    assert_agreement(twin.theta.flat, net.theta.flat)


@pytest.mark.parametrize(("first", "then"), [("gpu", "cpu"), ("cpu", "gpu")])
@pytest.mark.parametrize("kind", [gb.Nesterov, gb.AdamW])
@pytest.mark.parametrize("by_file", [False, True])
def test_a_run_moves_between_devices(first, then, kind, by_file, tmp_path):
    start, optimizer = gb.Network([4, 6, 3]), kind(gb.Cosine(0.02, 12))
    net, twin = start.copy(first), start.copy()
    gb.train(twin, X, y, copy.deepcopy(optimizer), epochs=2, batch_size=9)
    gb.train(net, X, y, optimizer, batch_size=9, tuned=True)
    if by_file:
        gb.save(tmp_path / "run", net, optimizer)
        moved, optimizer = gb.load(tmp_path / "run", device=then)
    else:
        moved = net.copy(then)
    assert (gb.to_host(moved.theta.flat) == gb.to_host(net.theta.flat)).all()
    gb.train(moved, X, y, optimizer, batch_size=9, tuned=True)
    assert {*map(device_of, [moved.theta.flat, *optimizer.state.values()])} == {then}
    assert_agreement(moved.theta.flat, twin.theta.flat, start.theta.flat)
