"""The counts that the GPU chapters print, held to what CuPy really launches."""

import json

import numpy as np
import pytest

import gradbook as gb
from gradbook.backends.gpu import kernels
from gradbook.experiments import costs
from gradbook.experiments.costs import Card, Operation
from gradbook.support import layout
from gradbook.training.batches import Batches
from gradbook.training.epochs import choose_runner

INDEXING_KERNELS = 7  # CuPy's own: a range, and two for each of three picks by label


def launches_in_an_epoch(device, sizes, optimizer, rows, tuned):
    net = gb.Network(sizes, device="gpu")
    data = net.checked_data(np.ones((rows, sizes[0]), "float32"), np.zeros(rows, int))
    epoch = choose_runner(Batches(net, data), optimizer, 2, tuned)
    device.counts.clear()
    epoch(np.arange(rows), lambda _: None)
    return device.counts.copy()


def test_each_kind_of_operation_is_counted():
    def formula(A, W, b):
        Z = A @ W.T + b
        return (Z * Z).sum(axis=0), 2 * Z[np.arange(2), np.arange(2)]

    arrays = [np.ones(shape, "float32") for shape in [(2, 3), (5, 3), 5]]
    assert costs.operations(formula, *arrays) == [
        ("product", 60, 4 * (6 + 15 + 10)),
        ("add", 10, 4 * (10 + 5 + 10)),
        ("multiply", 10, 4 * (10 + 10)),
        ("sum", 10, 4 * (10 + 5)),
        ("pick", 0, 4 * (2 + 2) + 8 * 4),
        ("multiply", 2, 4 * (2 + 2)),
    ]


def test_counting_leaves_the_arrays_and_the_optimizer_alone():
    theta, optimizer = np.ones(3), gb.Adam()
    costs.operations(lambda t, g: gb.SGD(1).update(t, g, 1), theta, np.ones(3))
    costs.eager_step([3, 2], optimizer, 4)
    assert (theta == 1).all()
    assert (optimizer.state, optimizer.steps) == ({}, 0)


def test_the_slowest_resource_sets_the_time():
    card, step = Card("toy", 10, 2, 1), [Operation("a", 50, 2), Operation("b", 10, 6)]
    assert costs.predicted_seconds(step, card, launch=1) == 5 + 3
    assert costs.predicted_seconds(step, card, launch=7) == 2 * 7


@pytest.mark.parametrize(
    "kind", [gb.SGD, gb.Momentum, gb.Nesterov, gb.RMSProp, gb.Adam]
)
@pytest.mark.parametrize("sizes", [[5, 3], [5, 4, 3]])
def test_an_eager_step_launches_what_is_counted(emulated, sizes, kind):
    one, two = (
        launches_in_an_epoch(emulated, sizes, kind(0.1), rows, False) for rows in (2, 4)
    )
    step, names = two - one, [op.name for op in costs.eager_step(sizes, kind(0.1), 2)]
    assert step["product"] == names.count("product")
    assert step["kernel"] + step["product"] == len(names) + INDEXING_KERNELS
    assert not step["to host"] + step["wait"]


@pytest.mark.parametrize("sizes", [[784, 10], [784, 256, 10], [9, 70, 40, 3]])
@pytest.mark.parametrize("B", [5, 256])
def test_a_fused_step_is_listed_as_it_is_launched(cupy, monkeypatch, sizes, B):
    launches, optimizer = [], gb.SGD(0.1)

    def noting(kernel):
        return lambda blocks, threads, given: launches.append((kernel.name, given))

    monkeypatch.setattr(kernels.Kernel, "compiled", noting)
    monkeypatch.setattr("gradbook.backends.gpu.residence.TILES", [])
    net = gb.Network(sizes, device="gpu")
    data = net.checked_data(np.ones((B, sizes[0]), "float32"), np.zeros(B, int))
    choose_runner(Batches(net, data), optimizer, B, True)  # captures one step
    listed = costs.fused_step(sizes, optimizer, B)
    assert [op.name for op in listed] == ["gather", *(name for name, _ in launches)]
    for op, (_, given) in zip(listed[1:], launches, strict=True):
        if op.name in ("activate", "send_back"):  # these use all of each argument
            assert op.bytes == sum(getattr(a, "nbytes", 0) for a in given)
    eager = costs.eager_step(sizes, optimizer, B)
    products = [[op.flops for op in s if op.name == "product"] for s in (listed, eager)]
    assert products[0] == products[1]


def test_the_clock_skips_the_first_call_and_waits_on_both_sides(monkeypatch):
    log, ticks = [], iter([0, 5, 10, 12])
    monkeypatch.setattr(costs, "wait_for", lambda _: log.append("wait"))
    monkeypatch.setattr(
        costs, "perf_counter", lambda: log.append("clock") or next(ticks)
    )
    assert costs.seconds(lambda: log.append("work"), "gpu", repeats=2) == 2
    assert log == ["work", *["wait", "clock", "work", "wait", "clock"] * 2]


def test_waiting_reaches_the_device(emulated):
    costs.wait_for("gpu")
    assert emulated.counts == {"wait": 1}


def test_a_measured_step_is_an_epoch_over_its_full_batches(monkeypatch):
    monkeypatch.setattr(costs, "seconds", lambda work, _: (work(), 6.0)[1])
    data, optimizer = (np.ones((14, 3)), np.zeros(14, int)), gb.SGD(0.1)
    assert costs.measured_seconds(gb.Network([3, 2]), *data, optimizer, 4, False) == 2
    assert optimizer.steps == 3
    with pytest.raises(ValueError, match="a batch of 20"):
        costs.measured_seconds(gb.Network([3, 2]), *data, optimizer, 20, False)


def test_a_timed_step_gets_its_batch_size_as_a_plain_integer(monkeypatch):
    monkeypatch.setattr(costs, "seconds", lambda work, _: (work(), 6.0)[1])
    data, B = (np.ones((600, 3)), np.zeros(600, int)), np.uint8(200)
    optimizer = gb.SGD(0.1)
    costs.measured_seconds(gb.Network([3, 2]), *data, optimizer, B, False)
    assert optimizer.steps == 3


def test_recorded_times_name_their_card_and_date(monkeypatch, tmp_path):
    monkeypatch.setattr(layout, "results_folder", lambda: tmp_path)
    assert costs.recorded_table(["ours"]).startswith("No times from a real GPU")
    row = {"network": "3-2", "batch": 4, "ms": {"ours": 1.26, "unasked": 9}}
    results = {"date": "a day", "machine": {"cores": 3}, "card": "a card", "rows": 8}
    (tmp_path / "gpu.json").write_text(json.dumps(results | {"epoch_ms": [row]}))
    table = costs.recorded_table(["ours", "absent"])
    assert all(words in table for words in ("a day", "cores 3", "a card", "8 rows"))
    assert table.splitlines()[-1].split() == ["3-2", "4", "1.3", "-"]
