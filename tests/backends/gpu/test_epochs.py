"""What training asks of the card: few launches and waits, one stream, safe memory."""

import gc
import weakref

import numpy as np
import pytest

import gradbook as gb
from gradbook import layers as nn
from gradbook.backends.gpu import kernels, residence
from gradbook.lab import assert_agreement
from gradbook.training import course, shuffles
from gradbook.training.batches import Batches
from gradbook.training.epochs import choose_runner
from problems import blobs

T4, H100 = residence.Chip(40, 64 * 1024), residence.Chip(132, 227 * 1024)


@pytest.fixture(params=["eager", "graphs", "resident"])
def tuned(request, by_graphs):
    if request.param == "graphs":
        by_graphs()
    return request.param != "eager"


def epoch_of(net, steps, batch, tuned, optimizer=None, features=4):
    rows, optimizer = steps * int(batch), optimizer or gb.Nesterov(gb.Cosine(0.01, 50))
    X = np.random.default_rng(0).random((rows, features), "float32")
    data = net.checked_data(X, np.arange(rows) % 3)
    run = choose_runner(Batches(net, data), optimizer, batch, tuned)
    return run, lambda: run(np.arange(rows), lambda steps: None)


def path_of(run):
    return type(run.engine.take_steps).__name__ if hasattr(run, "engine") else "plain"


class OwnObjective(gb.Network):
    def objective_at(self, *arguments):
        return 2 * super().objective_at(*arguments)


class OwnLayer(nn.Linear):
    pass


@pytest.mark.parametrize(
    ("make", "steps", "path"),
    [
        (lambda **on: gb.Network([4, 3], **on), 12, "Resident"),
        (lambda **on: gb.Network([4, 3], **on), 11, "plain"),
        (lambda **on: gb.Network([4, *[2] * 16, 3], **on), 12, "Graphs"),
        (lambda **on: gb.Model([nn.Linear(4, 3)], **on), 12, "Graphs"),
        (lambda **on: gb.Model([OwnLayer(4, 3)], **on), 12, "plain"),
        (
            lambda **on: gb.Model([nn.Function(lambda x, w: x * w, w=1.0)], **on),
            12,
            "plain",
        ),
        (lambda **on: OwnObjective([4, 3], **on), 12, "plain"),
    ],
)
def test_the_default_is_tuned_where_that_pays_and_is_safe(make, steps, path):
    assert path_of(epoch_of(make(device="gpu"), steps, 2, None)[0]) == path


def test_a_tuned_path_refuses_code_that_it_would_ignore(monkeypatch):
    with pytest.raises(ValueError, match=r"your own: OwnObjective\.objective_at"):
        epoch_of(OwnObjective([4, 3], device="gpu"), 12, 2, True)
    monkeypatch.setattr(nn.ReLU, "backward", lambda self, G, z: G)
    with pytest.raises(ValueError, match=r"your own: ReLU\.backward"):
        epoch_of(gb.Model([nn.Linear(4, 3), nn.ReLU()], device="gpu"), 12, 2, True)


@pytest.mark.parametrize("chip", [T4, H100, residence.Chip(2, 48 * 1024)])
def test_a_plan_asks_for_no_more_than_the_card_has(chip):
    rng, fitted = np.random.default_rng(0), 0
    for _ in range(2000):
        sizes = (2 ** rng.uniform(0, 12, rng.integers(2, 6))).astype(int).tolist()
        B, itemsize = int(2 ** rng.uniform(0, 13)), int(rng.choice([4, 8]))
        if plan := residence.plan(sizes, B, itemsize, chip):
            assert sum(plan.tiles) <= plan.blocks <= chip.multiprocessors
            assert plan.shared_bytes <= chip.shared_bytes
            fitted += 1
    assert 50 < fitted < 1900


def test_the_books_networks_fit_a_t4_and_a_card_that_cannot_cooperate_takes_none():
    for sizes in [784, 10], [784, 256, 10]:
        assert residence.plan(sizes, 256, 4, T4)
        assert not residence.plan(sizes, 256, 4, T4._replace(multiprocessors=0))


def test_a_graph_holds_sixteen_steps_of_nine_kernels(emulated, by_graphs):
    by_graphs()
    _, epoch = epoch_of(gb.Network([4, 6, 3], device="gpu"), 32, 2, True, gb.SGD(0.1))
    emulated.counts.clear()
    epoch()
    assert emulated.counts["graph"] == 2
    assert 9 * 32 < emulated.counts["kernel"] < 10 * 32


def test_a_resident_epoch_is_one_kernel(emulated):
    _, epoch = epoch_of(gb.Network([4, 6, 3], device="gpu"), 40, 2, True)
    emulated.counts.clear()
    epoch()
    assert emulated.counts["cooperative"] == 1
    assert emulated.counts["kernel"] < 8


def test_the_device_sees_no_copy_to_the_host_in_an_epoch(emulated, tuned):
    net = gb.Network([4, 6, 3], weight_decay=0.1, device="gpu")
    _, epoch = epoch_of(net, 20, 3, tuned)
    emulated.counts.clear()
    loss = epoch()
    assert emulated.counts["to host"] == emulated.counts["wait"] == 0
    float(loss)
    assert emulated.counts["to host"] == 1


@pytest.fixture
def together(monkeypatch):
    """After the first, all epochs are queued at once, however slow the device is."""
    monkeypatch.setattr(course, "UNCHECKED_SECONDS", 1e6)


def test_a_tuned_path_reads_back_once_for_many_epochs(emulated, tuned, together):
    def copies(epochs):
        net, options = gb.Network([4, 6, 3], device="gpu"), {"tuned": tuned}
        emulated.counts.clear()
        gb.train(net, *blobs(), gb.Nesterov(0.1), epochs=epochs, **options)
        return emulated.counts["to host"]

    assert copies(5) - copies(2) == (0 if tuned else 3)


def test_epochs_queued_together_diverge_where_they_would_alone(tuned, together):
    X, y = blobs()
    ends = []
    for device in ("cpu", "gpu"):
        net = gb.Network([4, 1], loss="squared_error", dtype="float64", device=device)
        optimizer, way = gb.SGD(3.0), tuned and device == "gpu"
        with pytest.raises(gb.DivergenceError) as error:
            gb.train(net, X, y, optimizer, epochs=60, batch_size=50, tuned=way)
        ends.append(
            [str(error.value), optimizer.epochs, optimizer.steps, net.theta.flat]
        )
    assert ends[0][:3] == ends[1][:3]
    assert ends[0][1] > 2
    assert_agreement(ends[1][3], ends[0][3])


def test_large_weights_are_looked_at_closely_and_then_pass(tuned, together):
    X, y = blobs()
    nets = [gb.Network([4, 3], device=device) for device in ("cpu", "gpu")]
    for net in nets:
        net.biases[0] += 2000
        options = {"epochs": 4, "tuned": tuned and net.device == "gpu"}
        assert len(gb.train(net, X, y, gb.Nesterov(0.1), **options).loss) == 4
    np.testing.assert_allclose(nets[1].weights[0].get(), nets[0].weights[0], atol=1e-3)


def test_ctrl_c_leaves_whole_epochs_and_training_goes_on(tuned, together, monkeypatch):
    def interrupt_once(N, seed, epoch, left=[1]):  # noqa: B006
        if epoch == 3 and left and left.pop():
            raise KeyboardInterrupt
        return shuffles.epoch_order(N, seed, epoch)

    monkeypatch.setattr("gradbook.training.loop.order_in_advance", interrupt_once)
    start, optimizer = gb.Network([4, 6, 3]), gb.Nesterov(0.1)
    net, twin = start.copy("gpu"), start.copy()
    with pytest.raises(KeyboardInterrupt):
        gb.train(net, *blobs(), optimizer, epochs=5, tuned=tuned)
    assert optimizer.epochs == (1 if tuned else 3)
    gb.train(net, *blobs(), optimizer, epochs=5 - optimizer.epochs, tuned=tuned)
    gb.train(twin, *blobs(), gb.Nesterov(0.1), epochs=5)
    assert_agreement(net.theta.flat, twin.theta.flat, start.theta.flat)


def test_the_host_stays_only_a_few_stages_ahead(emulated, by_graphs):
    """So Ctrl-C has little to wait for, and the progress bar tells the truth."""
    by_graphs()
    _, epoch = epoch_of(gb.Network([4, 3], device="gpu"), 7 * 16, 1, True)
    emulated.counts.clear()
    epoch()
    assert emulated.counts["wait"] == 3


def test_shuffles_made_in_advance_are_the_same():
    for seed, epoch in [(0, 0), (0, 1), (1, 1), (0, 9), (0, 2)]:
        found = shuffles.order_in_advance(6000, seed, epoch)
        assert (found == shuffles.epoch_order(6000, seed, epoch)).all()


@pytest.mark.filterwarnings("ignore:cupyx.allow_synchronize")
def test_cupy_sees_no_waiting_in_an_epoch(tuned):
    import cupyx

    _, epoch = epoch_of(gb.Network([4, 6, 3], device="gpu"), 20, 3, tuned)
    with cupyx.allow_synchronize(False):
        loss = epoch()
        with pytest.raises(cupyx.DeviceSynchronized):
            float(loss)


def test_all_work_goes_on_the_callers_stream(cupy, emulated, tuned):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        net = gb.Network([4, 6, 3], device="gpu")
        gb.train(net, *blobs(), gb.Nesterov(0.1), batch_size=3, tuned=tuned)
    assert emulated.streams_used == {stream.ptr}


@pytest.mark.parametrize(
    "start",
    [gb.Network([4, 6, 3]), gb.Model([nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 3)])],
)
def test_a_graph_and_later_arrays_never_share_memory(cupy, new_pool, tuned, start):
    nets = [start.copy("gpu"), start.copy("cpu")]
    with cupy.cuda.using_allocator(new_pool().malloc):
        _, captured = epoch_of(nets[0], 18, 3, tuned, gb.Nesterov(0.1))
        gc.collect()
        others = [cupy.full(128, 7, "float32") for _ in range(50)]  # fill every gap
        captured()
    epoch_of(nets[1], 18, 3, False, gb.Nesterov(0.1))[1]()
    assert_agreement(*(net.theta.flat for net in [*nets, start]))
    assert all((other.get() == 7).all() for other in others)


def test_an_engine_is_kept_for_the_next_call_and_goes_with_its_model(tuned):
    net, optimizer = gb.Network([4, 6, 3], device="gpu"), gb.Nesterov(0.1)
    first, second = (epoch_of(net, 5, 3, True, optimizer)[0].engine for _ in range(2))
    assert first is second
    left, data = (
        weakref.ref(first.stage),
        weakref.ref(X := gb.to_device(blobs()[0], "gpu")),
    )
    del first, second
    gb.train(net, X, blobs()[1], optimizer, tuned=tuned)
    del net, X
    gc.collect()
    assert left() is None
    assert data() is None


def test_engines_give_their_memory_back(cupy, new_pool, tuned):
    pool = new_pool()
    with cupy.cuda.using_allocator(pool.malloc):
        for kind in (gb.Nesterov, gb.Muon):
            net = gb.Network([4, 6, 3], device="gpu")
            gb.train(net, *blobs(), kind(0.01), tuned=tuned)
    del net
    gc.collect()
    assert pool.used_bytes() == 0


def test_kept_engines_stay_within_their_budget(monkeypatch):
    from gradbook.training.gpu_epochs import _kept

    nets = [gb.Network([4, 3], device="gpu") for _ in range(3)]
    one = epoch_of(nets[0], 5, 3, True)[0].engine.nbytes
    monkeypatch.setattr("gradbook.backends.devices.spare_gpu_bytes", lambda: 2 * one)
    for net in nets:
        epoch_of(net, 5, 3, True)
    assert [net in _kept for net in nets] == [False, True, True]


def new_data(net, rule, call):
    call["X"] = -call["X"]


def new_state(net, rule, call):
    rule.state["velocity"] = rule.state["velocity"] * 2


CHANGES = [
    new_data,
    new_state,
    lambda net, rule, call: setattr(rule, "lr", 0.01),
    lambda net, rule, call: setattr(rule, "momentum", 0.5),
    lambda net, rule, call: setattr(net, "weight_decay", 0.1),
    lambda net, rule, call: setattr(net, "activation", "tanh"),
    lambda net, rule, call: setattr(net, "theta", net.theta.like(net.theta.flat / 2)),
    lambda net, rule, call: net.weights[0].fill(0.1),
    lambda net, rule, call: call.update(batch_size=7),
    lambda net, rule, call: call.update(X=call["X"][:41], y=call["y"][:41]),
    lambda net, rule, call: call.update(sample_weight=np.arange(41)),
]


def test_a_kept_engine_follows_every_change_between_calls(tuned):
    X, y = blobs()
    runs = [
        (gb.Network([4, 6, 3], device=device), gb.Nesterov(0.1), {"X": X, "y": y})
        for device in ("gpu", "cpu")
    ]
    for change in [lambda *_: None, *CHANGES]:
        for net, rule, call in runs:
            change(net, rule, call)
            gb.train(net, optimizer=rule, tuned=tuned and net.device == "gpu", **call)
        assert_agreement(*(net.theta.flat for net, *_ in runs))


@pytest.mark.parametrize("batch", [3, np.int32(3)])
def test_every_argument_is_as_wide_as_its_kernel_reads(
    cupy, batch, monkeypatch, by_graphs
):
    kinds = set()

    def noting(kernel):
        return lambda blocks, threads, given: kinds.update(map(type, given))

    by_graphs()
    monkeypatch.setattr(kernels.Kernel, "compiled", noting)
    epoch_of(gb.Network([4, 6, 3], weight_decay=0.1, device="gpu"), 2, batch, True)[1]()
    assert kinds == {cupy.ndarray, int, np.float32}
