import signal
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

import gradbook as gb
from gradbook.training.shuffles import epoch_order
from problems import blobs


def trained(X, y, *calls, lr=0.05, **options):
    net, optimizer = gb.Network([4, 6, 3], weight_decay=0.01), gb.Nesterov(lr)
    for epochs in calls:
        gb.train(net, X, y, optimizer, epochs=epochs, batch_size=8, **options)
    return net.theta.flat


def test_reaches_scikit_learns_optimum():
    X, y = blobs()
    net = gb.Network([4, 3], weight_decay=0.1, dtype="float64")
    gb.train(net, X, y, gb.Nesterov(0.3), epochs=400, batch_size=50)
    other = LogisticRegression(C=1 / (0.1 * 50), tol=1e-12).fit(X, y)
    assert_allclose(net.probabilities(X), other.predict_proba(X), atol=1e-6)


def test_the_seed_fixes_the_run():
    assert_array_equal(trained(*blobs(), 2, seed=1), trained(*blobs(), 2, seed=1))
    assert not np.array_equal(trained(*blobs(), 2, seed=1), trained(*blobs(), 2))


def test_two_calls_of_five_equal_one_of_ten():
    lr = {"lr": lambda t: 0.1 / (1 + t)}
    assert_array_equal(trained(*blobs(), 5, 0, 5, **lr), trained(*blobs(), 10, **lr))


def test_every_epoch_is_a_new_permutation():
    orders = [epoch_order(20, seed, epoch) for seed in (0, 1) for epoch in (0, 1)]
    assert all(sorted(order) == list(range(20)) for order in orders)
    assert len({tuple(order) for order in orders}) == 4


def test_inputs_are_only_read():
    X, y = blobs()
    X = X.astype("float32")
    before = trained(X.copy(), y.copy(), 1)
    X.flags.writeable = y.flags.writeable = False
    assert_array_equal(trained(X, y, 1, validation=(X, y)), before)


def test_bytes_train_like_floats():
    X, y = np.random.default_rng(0).integers(256, size=(50, 4)), blobs()[1]
    as_bytes = trained(X.astype("uint8"), y.astype("uint8"), 2, lr=1e-4)
    assert_array_equal(as_bytes, trained(X.astype("float32"), y, 2, lr=1e-4))


def test_a_short_batch_is_weighed_by_its_size_and_trained_on():
    y = np.sqrt(2 * np.repeat([0.7, 0.8, 0.9], [256, 256, 10]))
    net = gb.Network([1, 1], loss="squared_error", dtype="float64")
    optimizer = gb.SGD(lambda t: 1.0 if t == 2 else 0.0)
    history = gb.train(
        net, np.zeros((522, 1)), y, optimizer, batch_size=256, shuffle=False
    )
    assert history.loss == pytest.approx([0.752874], abs=1e-6)
    assert net.biases[0][0] == pytest.approx(y[-1])


def test_validation_is_measured_after_each_epoch():
    net, held_out = gb.Network([4, 3], weight_decay=0.1), blobs(seed=1)
    history = gb.train(net, *blobs(), gb.Nesterov(0.1), epochs=3, validation=held_out)
    assert [len(values) for values in vars(history).values()] == [3, 3, 3]
    assert history.validation_loss[-1] == net.objective(*held_out)
    assert history.validation_accuracy[-1] == net.accuracy(*held_out)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", [gb.SGD, gb.Nesterov])
@pytest.mark.parametrize(
    ("loss", "lr"),
    [("squared_error", 3), ("cross_entropy", 1e5), ("cross_entropy", 1e300)],
)
def test_divergence_blames_the_rate_and_leaves_finite_weights(dtype, kind, loss, lr):
    X, y = blobs()
    net = gb.Network([4, 9, 1], "leaky_relu", loss, dtype=dtype)
    optimizer = kind(lr)
    with pytest.raises(gb.DivergenceError, match="learning rate"):
        gb.train(net, X, y % 2, optimizer, epochs=20, batch_size=10)
    assert all(
        np.isfinite(a).all() for a in (net.theta.flat, *optimizer.state.values())
    )


def epoch_of_divergence(seed, kind, calls, path=None):
    """Train a little above the highest stable rate, so that the loss grows slowly."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(48, 3)), 10.0 ** (seed % 3 * 3) * rng.normal(size=48)
    A = np.column_stack([X, np.ones(48)])
    limit = {gb.SGD: 2, gb.Momentum: 3.8}[kind] / np.linalg.eigvalsh(A.T @ A / 48)[-1]
    net, optimizer = gb.Network([3, 1], loss="squared_error"), kind(1.15 * limit)
    with pytest.raises(gb.DivergenceError, match="the loss rose"):
        for epochs in calls:
            gb.train(net, X, y, optimizer, epochs=epochs, batch_size=48)
            if path:
                gb.save(path, net, optimizer)
                net, optimizer = gb.load(path)
    return optimizer.epochs, net.theta.flat.tolist()


@pytest.mark.parametrize("kind", [gb.SGD, gb.Momentum])
@pytest.mark.parametrize("seed", range(3))
def test_divergence_is_found_alike_however_the_run_is_split(seed, kind, tmp_path):
    expected = epoch_of_divergence(seed, kind, [60])
    assert expected[0] > 5
    assert epoch_of_divergence(seed, kind, [1] * 60) == expected
    assert epoch_of_divergence(seed, kind, [3] * 20, tmp_path / "run") == expected


def test_divergence_is_found_when_each_call_brings_new_rows():
    net, optimizer = gb.Network([4, 1], loss="squared_error"), gb.SGD(0.8)
    with pytest.raises(gb.DivergenceError, match="the loss rose"):
        for seed in range(60):
            gb.train(net, *blobs(32, seed), optimizer)


@pytest.mark.parametrize(("by_X", "by_y"), [(1, 1e7), (1e7, 1)])
def test_larger_data_in_a_later_call_is_not_divergence(by_X, by_y):
    X, y = blobs()
    net, optimizer = gb.Network([4, 1], loss="squared_error"), gb.Adam(0.01)
    gb.train(net, X, y, optimizer, epochs=3)
    assert gb.train(net, by_X * X, by_y * y, optimizer, epochs=3).loss[-1] > 1e9


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("kind", [gb.AdaGrad, gb.RMSProp, gb.Adam, gb.AdamW])
def test_state_that_overflows_is_divergence(kind, tuned):
    X, y = blobs(400)
    net, optimizer = gb.Network([4, 1], loss="squared_error"), kind()
    with pytest.raises(gb.DivergenceError, match=r"state overflowed float32.*scaling"):
        gb.train(net, 1e10 * X, y, optimizer, epochs=30, tuned=tuned)
    assert all(np.isfinite(array).all() for array in optimizer.state.values())


@pytest.mark.parametrize("tuned", [False, True])
def test_adam_moves_as_long_as_its_state_is_finite(tuned):
    net = gb.Network([1, 1], loss="squared_error")
    net.weights[0] = [[1]]
    gb.train(net, [[1e10]], [0], gb.Adam(0.1), tuned=tuned)  # g² is out of range
    assert_allclose(net.theta.flat, [0.9, -0.1], rtol=1e-6)


def test_an_epoch_that_fails_also_undoes_what_its_schedule_set():
    def schedule(t):
        optimizer.momentum, net.weight_decay = 0.5**t / 2, t
        return [0.01, 0.01, 0.01][t]

    net, optimizer = gb.Network([4, 3]), gb.Momentum(schedule)
    with pytest.raises(IndexError):
        gb.train(net, *blobs(), optimizer, epochs=2)
    assert (optimizer.steps, optimizer.momentum, net.weight_decay) == (2, 0.25, 1)


def test_large_targets_are_not_divergence():
    X, y = blobs()
    net = gb.Network([4, 1], loss="squared_error")
    history = gb.train(net, X, 1e7 * y, gb.SGD(0.05), epochs=5)
    assert 1e6 < history.loss[-1] < history.loss[0]


@pytest.mark.parametrize("step", [0, 3, 17])
def test_after_ctrl_c_training_carries_on_as_if_nothing_happened(step):
    def interrupting(t):
        if t == step:
            signal.default_int_handler(signal.SIGINT, None)
        return 0.05

    net, optimizer = gb.Network([4, 6, 3], weight_decay=0.01), gb.Nesterov(interrupting)
    with pytest.raises(KeyboardInterrupt):
        gb.train(net, *blobs(), optimizer, epochs=4, batch_size=8)
    assert optimizer.epochs == step // 7
    optimizer.lr = 0.05
    gb.train(net, *blobs(), optimizer, epochs=4 - optimizer.epochs, batch_size=8)
    assert_array_equal(net.theta.flat, trained(*blobs(), 4))


@pytest.mark.parametrize(
    ("progress", "shown"), [(True, True), (False, False), (None, False)]
)
def test_progress_bar(progress, shown, capsys):
    trained(*blobs(), 2, progress=progress)
    output = capsys.readouterr().err
    assert ("14/14" in output and "loss=" in output) if shown else not output


def test_the_data_is_never_copied():
    X, y = np.ones((40_000, 784), "uint8"), np.zeros(40_000, int)
    net = gb.Network([784, 10])
    tracemalloc.start()
    gb.train(net, X, y, gb.Nesterov(0.001), batch_size=256, progress=False)
    net.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize(
    "options", [{"epochs": -1}, {"batch_size": 0}, {"seed": 0.5}, {"validation": (1,)}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gb.train(gb.Network([4, 3]), *blobs(), gb.SGD(0.1), **options)


def test_a_blow_up_on_the_last_step_is_noticed():
    X = np.random.default_rng(0).normal(size=(50, 2))
    y, X[-1] = X[:, :1].copy(), 99_999
    net = gb.Network([2, 1], loss="squared_error", dtype="float64")
    before = net.theta.flat.copy()
    # The batch's loss is small, and its step is not.
    net.weights[0][0] = before[:2] = [1e-4, 0]
    with pytest.raises(gb.DivergenceError, match="the loss rose"):
        gb.train(net, X, y, gb.SGD(0.1), batch_size=50)
    assert (net.theta.flat == before).all()


def test_a_loss_that_falls_from_weights_set_by_hand_is_no_blow_up():
    X = np.random.default_rng(0).normal(size=(50, 2))
    net, optimizer = gb.Network([2, 1], loss="squared_error"), gb.SGD(0.01)
    gb.train(net, X, X[:, :1], optimizer)
    net.weights[0] *= 1e5
    losses = gb.train(net, X, X[:, :1], optimizer, epochs=2).loss
    assert losses[0] > losses[1] > 1e6


def test_an_interrupted_epoch_gives_back_its_random_draws():
    class Noisy(gb.Network):
        def objective_at(self, theta, X, *rest):
            if stops and stops.pop():
                raise KeyboardInterrupt
            return super().objective_at(theta, X + self.rng.normal(size=X.shape), *rest)

    X, y, found, stops = np.eye(4), np.arange(4) % 2, [], []
    for plan in ([], [True, False]):
        stops += plan
        net, optimizer = Noisy([4, 2]), gb.SGD(0.1)
        net.rng, net.log = np.random.default_rng(0), sys.stdout
        with suppress(KeyboardInterrupt):
            gb.train(net, X, y, optimizer, batch_size=1)
        gb.train(net, X, y, optimizer, batch_size=1, epochs=1 - optimizer.epochs)
        found.append(net.copy().theta.flat)
    assert (found[0] == found[1]).all()
