import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradbook as gb
from designs import LABELS, ROWS, made
from gradbook import layers as nn
from gradbook.backends import devices


@pytest.mark.parametrize("stride", [None, 1, 3, 50])
@pytest.mark.parametrize("shape", [(21,), (20,), (6,), (21, 2)])
def test_windows_are_every_slice_that_fits(shape, stride):
    text = np.random.default_rng(0).random(shape)
    X, y = gb.windows(text, 5, stride)
    starts = range(0, len(text) - 5, stride or 5)
    assert_array_equal(X, [text[k : k + 5] for k in starts])
    assert_array_equal(y, [text[k + 1 : k + 6] for k in starts])
    assert np.shares_memory(X, text) and not X.flags.writeable


def test_a_text_that_is_too_short_is_refused():
    with pytest.raises(ValueError, match="need 6 places, but the sequence has 5"):
        gb.windows(range(5), 5)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float64"])
def test_training_on_windows_never_copies_them(dtype):
    X, y = gb.windows((np.arange(100_000) % 3).astype(dtype), 400, stride=1)
    net = gb.Model([nn.Embedding(3, 3)])

    def stop(t):
        if t == 3:
            raise KeyboardInterrupt
        return 0.1

    tracemalloc.start()
    with pytest.raises(KeyboardInterrupt):
        gb.train(net, X, y, gb.SGD(stop))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.size / 3  # in bytes


def test_windows_still_overlap_on_the_gpu(cupy):
    X, _ = gb.windows(np.arange(6000)[::2], 100, stride=2)
    moved = devices.data_to(X, "gpu")
    assert moved.data.mem.size < X.nbytes / 10
    assert_array_equal(gb.to_host(moved[cupy.asarray([0, 7, 1449])]), X[[0, 7, 1449]])


def test_a_transform_gets_copies_and_fresh_numbers_and_may_change_the_shape():
    draws, X = [], ROWS.reshape(-1, 2, 2).copy()

    def double(X, y, rng):
        draws.append(rng.random())
        X *= 2
        return X.reshape(-1, 4), 2 - y

    (net, _, _), (twin, _, _) = made("chain"), made("chain")
    plan = {"epochs": 2, "batch_size": 1, "validation": (ROWS, LABELS)}
    found = gb.train(net, X, LABELS, gb.SGD(0.1), transform=double, **plan)
    assert found == gb.train(
        twin, 2 * ROWS, 2 - LABELS, gb.SGD(0.1), tuned=False, **plan
    )
    assert_array_equal(X.reshape(-1, 4), ROWS)
    assert len(set(draws)) == len(draws) == 2 * len(X)


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        (lambda X, y, rng: X, "must return a pair"),
        (lambda X, y, rng: (X[1:], y[1:]), "turned 23 rows into 22"),
        (lambda X, y, rng: (X, y + 3), r"transformed y\[0\] is the label"),
        (lambda X, y, rng: (X * np.nan, y), "transformed X.*NaN"),
        ([], "must be a function"),
    ],
)
def test_a_faulty_transform_is_named(transform, words):
    with pytest.raises((ValueError, TypeError), match=words):
        gb.train(*made("chain"), gb.SGD(0.1), transform=transform)
