"""What an epoch asks of the card: few launches, no waits, one stream, safe memory."""

import gc

import numpy as np
import pytest

import gradbook as gb
from gradbook.lab import assert_agreement
from gradbook.training.batches import Batches
from gradbook.training.epochs import choose_runner
from problems import blobs

BOTH_WAYS = pytest.mark.parametrize("tuned", [False, True])


def epoch_of(net, steps, batch, tuned, optimizer=None):
    rows, optimizer = steps * int(batch), optimizer or gb.Adam(gb.Cosine(0.01, 50))
    X = np.random.default_rng(0).random((rows, net.sizes[0]), "float32")
    data = net.checked_data(X, np.arange(rows) % net.sizes[-1])
    run = choose_runner(Batches(net, data), optimizer, batch, tuned)
    return run, lambda: run(np.arange(rows), lambda steps: None)


@pytest.mark.parametrize("batch", [64, 256, 1024, 4096])
@pytest.mark.parametrize(("sizes", "count"), [([784, 10], 5), ([784, 256, 10], 10)])
def test_a_step_is_five_launches_a_layer(sizes, count, batch):
    run, _ = epoch_of(gb.Network(sizes, device="gpu"), 1, batch, True)
    assert len(run.full) == count


class OwnObjective(gb.Network):
    def objective_at(self, *arguments):
        return 2 * super().objective_at(*arguments)


@pytest.mark.parametrize(
    ("kind", "steps", "most_work", "captured"),
    [
        (gb.Network, 12, 30, True),
        (gb.Network, 11, 30, False),
        (gb.Network, 12, 29, False),
        (OwnObjective, 12, 30, False),
    ],
)
def test_the_default_is_tuned_where_that_pays(
    kind, steps, most_work, captured, monkeypatch
):
    monkeypatch.setattr("gradbook.training.epochs.MOST_FUSED_WORK", most_work)
    run, _ = epoch_of(kind([4, 3], device="gpu"), steps, 2, None)
    assert hasattr(run, "graphs") == captured


def test_the_kernels_refuse_an_objective_that_they_would_ignore():
    with pytest.raises(ValueError, match=r"your own: OwnObjective\.objective_at"):
        epoch_of(OwnObjective([4, 3], device="gpu"), 12, 2, True)


def test_at_most_14_kernels_a_step_as_the_device_counts_them(emulated):
    _, epoch = epoch_of(gb.Network([784, 256, 10], device="gpu"), 16, 2, True)
    emulated.counts.clear()
    epoch()
    counts = emulated.counts
    assert 10 * 16 <= counts["kernel"] + counts["product"] <= 14 * 16
    assert counts["graph"] == 1


@BOTH_WAYS
def test_the_device_sees_no_copy_to_the_host_in_an_epoch(emulated, tuned):
    net = gb.Network([4, 6, 3], weight_decay=0.1, device="gpu")
    _, epoch = epoch_of(net, 20, 3, tuned)
    emulated.counts.clear()
    loss = epoch()
    assert emulated.counts["to host"] == emulated.counts["wait"] == 0
    assert emulated.counts["to device"] == (2 if tuned else 1)  # the order, the rates
    float(loss)
    assert emulated.counts["to host"] == 1


@BOTH_WAYS
def test_train_reads_back_two_numbers_an_epoch(emulated, tuned):
    def copies(epochs):
        net = gb.Network([4, 6, 3], device="gpu")
        emulated.counts.clear()
        gb.train(net, *blobs(), gb.Adam(), epochs=epochs, batch_size=9, tuned=tuned)
        return emulated.counts["to host"]

    assert copies(3) - copies(2) == 2  # the loss, and whether the weights are finite


@BOTH_WAYS
@pytest.mark.filterwarnings("ignore:cupyx.allow_synchronize")
def test_cupy_sees_no_waiting_in_an_epoch(tuned):
    import cupyx

    _, epoch = epoch_of(gb.Network([4, 6, 3], device="gpu"), 20, 3, tuned)
    with cupyx.allow_synchronize(False):
        loss = epoch()
        with pytest.raises(cupyx.DeviceSynchronized):
            float(loss)


@BOTH_WAYS
def test_all_work_goes_on_the_callers_stream(cupy, emulated, tuned):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        net = gb.Network([4, 6, 3], device="gpu")
        gb.train(net, *blobs(), gb.Nesterov(0.1), batch_size=3, tuned=tuned)
    assert emulated.streams_used == {stream.ptr}


def test_a_graph_and_later_arrays_never_share_memory(cupy, new_pool):
    start = gb.Network([4, 6, 3])
    nets = [start.copy("gpu"), start.copy("cpu")]
    with cupy.cuda.using_allocator(new_pool().malloc):
        _, captured = epoch_of(nets[0], 18, 3, True, gb.Nesterov(0.1))
        gc.collect()
        others = [cupy.full(128, 7, "float32") for _ in range(50)]  # fill every gap
        captured()
    epoch_of(nets[1], 18, 3, False, gb.Nesterov(0.1))[1]()
    assert_agreement(*(net.theta.flat for net in [*nets, start]))
    assert all((other.get() == 7).all() for other in others)


@pytest.mark.parametrize("batch", [3, np.int32(3)])
def test_every_argument_is_as_wide_as_its_kernel_reads(cupy, batch):
    from gradbook.backends.gpu.fused import OFFSET

    net = gb.Network([4, 6, 3], weight_decay=0.1, device="gpu")
    run, _ = epoch_of(net, 2, batch, True)
    kinds = {type(a) for one in run.full for a in one.arguments if a is not OFFSET}
    assert kinds == {cupy.ndarray, int, np.float32}
