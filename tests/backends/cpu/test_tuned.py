"""The CPU's compiled path against the formulas, run line by line."""

import copy
import signal
import threading
import tracemalloc
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pytest

import gradbook as gb
from gradbook import activations
from gradbook.activations import ACTIVATIONS
from gradbook.adaptive import OPTIMIZERS
from gradbook.backends.cpu import threads
from problems import blobs, random_problem

pytest.importorskip("llvmlite")
from gradbook.backends.cpu import epoch, programs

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


def unaligned(X):
    room = np.zeros(X.nbytes + 1, "uint8")[1:].view(X.dtype).reshape(X.shape)
    room[...] = X
    return room


LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "upside down": lambda X: X[::-1],
    "mirrored": lambda X: X[:, ::-1],
    "unaligned": unaligned,
}
FACTORS = {
    "activation": list(ACTIVATIONS),
    "optimizer": list(OPTIMIZERS),
    "hidden": [(), (53,), (5, 70), (17, 1, 33)],
    "loss": ["softmax", "binary", "identity", "tanh"],
    "dtype": ["float32", "float64"],
    "decay": [0, 0.1],
    "weighted": [False, True],
    "data": ["float32", "float64", "uint8", "int64"],
    "layout": list(LAYOUTS),
    "batch": [1, 15, 19, 75],  # of 75 rows, so that 19 leaves a short one
}


def pairwise(factors):
    """A few designs, in which each level of a factor meets each level of any other."""
    rng, designs = np.random.default_rng(0), []
    levels = [[(k, x) for x in xs] for k, xs in factors.items()]
    left = [pair for a, b in combinations(levels, 2) for pair in product(a, b)]
    while left:
        wanted = set(left)
        tries = [
            {k: xs[rng.integers(len(xs))] for k, xs in factors.items()} | dict(left[0])
            for _ in range(40)
        ]
        best = max(tries, key=lambda d: len(wanted & {*combinations(d.items(), 2)}))
        met = {*combinations(best.items(), 2)}
        left = [pair for pair in left if pair not in met]
        designs.append(SimpleNamespace(**best))
    return designs


DESIGNS = pairwise(FACTORS)


def name_of(design):
    return " ".join(map(str, vars(design).values()))


def job(design):
    """The arguments of `train`, and its options."""
    rng, outputs = np.random.default_rng(0), 1 if design.loss == "binary" else 11
    X = LAYOUTS[design.layout]((3 * rng.random((75, 21))).astype(design.data))
    y, loss = rng.integers(max(2, outputs), size=75), {}
    if design.loss in ACTIVATIONS:
        y = LAYOUTS[design.layout](rng.normal(size=(75, outputs)))
        loss = {"loss": "squared_error", "output": design.loss}
    sizes = [21, *design.hidden, outputs]
    net = gb.Network(
        sizes, design.activation, weight_decay=design.decay, dtype=design.dtype, **loss
    )
    for b in net.biases:  # at 0, a dead unit would leave the next one on its kink
        b[...] = rng.normal(0, 0.1, b.shape)
    options = {"batch_size": design.batch, "epochs": 2}
    options["sample_weight"] = rng.random(75) if design.weighted else None
    return (net, X, y, OPTIMIZERS[design.optimizer](0.001)), options


@pytest.mark.parametrize("design", DESIGNS, ids=name_of)
def test_every_pair_of_choices(design):
    arguments, options = job(design)
    assert_same_training(*arguments, "numba", **options)


@pytest.mark.parametrize("design", DESIGNS, ids=name_of)
def test_the_number_of_threads_changes_no_bit(design, cores, monkeypatch):
    teams, together, found = set(), threads.together, []
    monkeypatch.setattr(
        threads, "together", lambda *words: teams.add(words[1]) or together(*words)
    )
    for count in 1, 2, 3:
        cores(count)
        (net, X, y, optimizer), options = job(design)
        options["batch_size"] = max(design.batch, 7)  # idle threads are slow to wake
        loss = gb.train(net, X, y, optimizer, tuned="numba", **options).loss
        found.append(np.hstack([loss, net.theta.flat, *optimizer.state.values()]))
    assert teams == {1, 2, 3}
    assert found[0].tobytes() == found[1].tobytes() == found[2].tobytes()


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("batch_size", [40, 290])
def test_layers_larger_than_a_block_of_the_product(count, batch_size, cores):
    cores(count)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(301, 131)), rng.integers(7, size=301)
    net = gb.Network([131, 259, 245, 7], "tanh", weight_decay=0.01, dtype="float64")
    assert_same_training(net, X, y, gb.Nesterov(0.05), "numba", batch_size=batch_size)


@pytest.mark.parametrize(
    "kind", ["bool", "int8", "uint16", "uint64", "float16", "longdouble", ">f4", ">i2"]
)
def test_data_of_a_rare_type(kind):
    X, y = blobs()
    if np.dtype(kind).kind in "bu":
        X = np.maximum(X, 0) * 5
    X, net = X.astype(kind), gb.Network([4, 3])
    assert_same_training(net, X, y.astype("uint8"), gb.SGD(0.01), True, batch_size=4)


def test_booleans_whose_true_is_255_as_in_a_one_bit_image():
    X, y = blobs()
    X = np.where(X > 0, 255, 0).astype("uint8").view(bool)
    assert_same_training(gb.Network([4, 3]), X, y, gb.SGD(0.1), True, batch_size=4)


def test_counts_of_a_small_integer_type_do_not_overflow():
    X, y = blobs(500)
    counts = {"batch_size": 32, "epochs": 20, "seed": 255}
    nets = [gb.Network([4, 3]) for _ in "ab"]
    for net, kind in zip(nets, [int, np.uint8], strict=True):
        gb.train(net, X, y, gb.SGD(0.1), **{k: kind(n) for k, n in counts.items()})
    np.testing.assert_array_equal(*(net.theta.flat for net in nets))


def test_a_leak_that_was_changed_since_the_last_call(monkeypatch):
    for leak in 0.01, 0.3:
        monkeypatch.setattr(activations, "LEAK", leak)
        net = gb.Network([4, 5, 3], "leaky_relu")
        assert_same_training(net, *blobs(), gb.SGD(0.1), True, batch_size=4)


def test_a_label_that_float32_cannot_hold():
    label = 2**24 + 1
    net = gb.Network([1, label + 1], init=lambda rng, *shape: np.zeros(shape))
    gb.train(net, [[1.0]], [label], gb.SGD(1.0), tuned=True)
    assert net.biases[0].argmax() == label


@pytest.mark.parametrize("count", [1, 2])
def test_ctrl_c_leaves_whole_epochs_and_no_thread(count, cores, monkeypatch):
    cores(count)
    monkeypatch.setattr(epoch, "MOST_STEPS", 2)
    X, y = blobs(400)
    (net, optimizer), whole = ((gb.Network([4, 40, 3]), gb.Adam()) for _ in "ab")
    run, calls, before = programs.Program.run, [], threading.enumerate()

    def interrupted(program, *rest):
        calls.extend([0] * (program.me == 0))
        if program.me == 0 and len(calls) == 18:  # an epoch makes 7 calls
            signal.raise_signal(signal.SIGINT)  # the other thread waits for this one
        return run(program, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(programs.Program, "run", interrupted)
        gb.train(net, X, y, optimizer, epochs=5)
    assert (optimizer.epochs, optimizer.steps) == (2, 26)
    assert threading.enumerate() == before
    gb.train(net, X, y, optimizer)
    gb.train(whole[0], X, y, whole[1], epochs=3)
    np.testing.assert_array_equal(net.theta.flat, whole[0].theta.flat)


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
    gb.train(net, X[:128], y[:128], gb.Adam(), tuned=True)  # so that it has compiled
    tracemalloc.start()
    gb.train(net, X, y, gb.Adam(), batch_size=128)
    net.predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 5
