import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradbook as gb
from gradbook.optimizers.schedules import SCHEDULES
from problems import blobs
from pytorch_runs import RATES, RECORDED


@pytest.mark.parametrize("name", RATES)
def test_each_step_has_the_rate_that_pytorch_gives_it(name):
    expected, optimizer = RECORDED[f"rates/{name}"], gb.SGD(RATES[name])
    assert_allclose([optimizer.rate(t) for t in range(60)], expected, rtol=1e-12)


def test_every_schedule_is_compared_with_pytorch():
    assert {type(rate) for rate in RATES.values()} == {float, *SCHEDULES.values()}


def test_a_cosine_stays_on_its_floor():
    rate = gb.Cosine(0.5, 10, floor=0.1)
    assert [rate(t) for t in (0, 10, 11, 20, 10**9)] == [0.5, 0.1, 0.1, 0.1, 0.1]


def test_a_long_staircase_reaches_zero_without_an_error():
    assert gb.Staircase(0.5, 1)(10**9) == 0


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (gb.Warmup(6, 0), [6, 6, 6, 6, 6]),
        (gb.Warmup(6, 3), [2, 4, 6, 6, 6]),
        (gb.Warmup(lambda t: 6 / (1 + t), 2), [3, 6, 6, 3, 2]),
        (gb.Warmup(gb.Warmup(6, 3), 2), [1, 2, 2, 4, 6]),
    ],
)
def test_a_warm_up_wastes_no_step_and_then_starts_its_rate_from_0(rate, expected):
    assert_allclose([rate(t) for t in range(5)], expected)


@pytest.mark.parametrize("tuned", [False, True])
def test_train_counts_steps_and_not_epochs(tuned):
    net, optimizer = gb.Network([4, 3]), gb.Adam(gb.Cosine(0.1, 13))
    start = net.theta.flat.copy()
    gb.train(net, *blobs(50), optimizer, batch_size=4, tuned=tuned)
    assert (start != net.theta.flat).all()
    with pytest.raises(ValueError, match="run out: the rate is 0 from step 13 on"):
        gb.train(net, *blobs(50), optimizer, batch_size=4, tuned=tuned)


def train_epochs(lr, *calls, batch_size=5, kind=gb.Momentum, **options):
    """The optimizer after these calls, of 10 steps an epoch, and any error."""
    net, optimizer = gb.Network([4, 3]), kind(lr)
    options["batch_size"] = batch_size
    try:
        for epochs in calls:
            gb.train(net, *blobs(50), optimizer, epochs=epochs, **options)
    except ValueError as error:
        return optimizer, str(error)
    return optimizer, None


@pytest.mark.parametrize(
    ("lr", "epochs", "end"),
    [
        (gb.Cosine(0.1, 20), 3, 20),
        (gb.Cosine(0.1, 15), 3, 15),
        (gb.Cosine(0.1, 1), 1, 1),  # epochs were given for steps
        (gb.Warmup(gb.Cosine(0.1, 15), 5), 3, 20),
        (gb.Staircase(0.1, 7, factor=0), 2, 7),
        (gb.Staircase(0.5, 1), 5, 38),  # too small for float32
    ],
)
def test_a_call_that_would_outlast_its_schedule_never_starts(lr, epochs, end):
    optimizer, error = train_epochs(lr, epochs)
    assert f"0 from step {end} on" in error and "an epoch has 10" in error
    assert optimizer.steps == 0
    assert train_epochs(lr, *[1] * epochs)[0].epochs == epochs - 1


class OwnRule(gb.SGD):
    def update(self, theta, g, alpha):
        theta -= alpha * np.sign(g)


@pytest.mark.parametrize("calls", [[5], [1] * 5])
@pytest.mark.parametrize("options", [{}, {"tuned": True}, {"kind": OwnRule}])
@pytest.mark.parametrize(
    "lr",
    [
        lambda t: max(0, 0.1 - t / 170),
        gb.Warmup(lambda t: 0.1 * (t < 14), 3),
        ([0.1] * 17 + [0] * 20).__getitem__,
    ],
)
def test_a_function_that_has_run_out_stops_the_first_idle_epoch(lr, options, calls):
    optimizer, error = train_epochs(lr, *calls, **options)
    assert "run out: the rate is 0 from step 17 on" in error
    assert (optimizer.epochs, optimizer.steps) == (2, 20)


@pytest.mark.parametrize("own", [False, True])
def test_a_schedule_has_still_run_out_after_loading(own, tmp_path):
    lr = gb.Cosine(0.1, 10).__call__ if own else gb.Cosine(0.1, 10)
    gb.save(tmp_path / "run", gb.Network([4, 3]), train_epochs(lr, 1)[0])
    net, optimizer = gb.load(tmp_path / "run", lr=lr if own else None)
    gb.train(net, *blobs(50), optimizer, epochs=0)
    with pytest.raises(ValueError, match="run out"):
        gb.train(net, *blobs(50), optimizer, batch_size=5)
    optimizer.lr = 0.01
    gb.train(net, *blobs(50), optimizer, batch_size=5)
    assert optimizer.epochs == 2


@pytest.mark.parametrize("batch_size", [5, 50])
@pytest.mark.parametrize(
    "lr",
    [
        0,
        gb.Cosine(0, 5),
        gb.Cosine(0.1, 5, floor=0.01),
        gb.Cosine(0.1, 54),  # 6 epochs of 9 steps, by rounding down
        lambda t: 0.1 * min(1, t / 20),  # a warm-up from 0
        lambda t: 0.1 * (t >= 25),  # a late start
        lambda t: 0.1 * abs(t % 4 - 2),  # a cycle
        lambda t: 0.1 * (not 3 <= t < 45),  # a pause
    ],
)
def test_a_rate_may_touch_zero_and_a_run_may_end_just_past_it(lr, batch_size):
    optimizer, error = train_epochs(lr, 2, 4, batch_size=batch_size)
    assert error is None and optimizer.epochs == 6


@pytest.mark.parametrize("tuned", [None, False, True])
@pytest.mark.parametrize("batch_size", [2, 50])
def test_a_function_is_asked_once_for_each_step(tuned, batch_size):
    asked = []

    def warm_up(t):
        asked.append(t)
        return 0.001 * t

    optimizer, _ = train_epochs(warm_up, 1, 2, batch_size=batch_size, tuned=tuned)
    assert asked == list(range(optimizer.steps))


@pytest.mark.parametrize(
    ("kind", "arguments", "named"),
    [
        (gb.Cosine, (-0.1, 10), "peak"),
        (gb.Cosine, (np.nan, 10), "peak"),
        (gb.Cosine, (0.1, 0), "steps"),
        (gb.Cosine, (0.1, 2.5), "steps"),
        (gb.Cosine, (0.1, 10, -1), "floor"),
        (gb.Cosine, (0.1, 10, 0.2), "floor"),
        (gb.Staircase, ("0.1", 10), "start"),
        (gb.Staircase, (0.1, 0), "every"),
        (gb.Staircase, (0.1, 10, -0.5), "factor"),
        (gb.Staircase, (0.1, 10, 10), "factor"),
        (gb.Warmup, (None, 10), "then"),
        (gb.Warmup, (0.1, -1), "steps"),
        (gb.Warmup, (10, gb.Cosine(0.1, 10)), "steps"),
    ],
)
def test_bad_arguments_are_named(kind, arguments, named):
    with pytest.raises(ValueError, match=f"^{named} "):
        kind(*arguments)
