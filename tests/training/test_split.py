"""A batch that threads share gives the step of the whole batch."""

import threading

import numpy as np
import pytest

import designs
import gradbook as gb
from gradbook import layers as nn
from gradbook.activations import ACTIVATIONS
from gradbook.backends.cpu import threads
from gradbook.training import split


@pytest.fixture
def teams(monkeypatch):
    """The number of threads in each step that was shared."""
    sizes, together = [], threads.together
    monkeypatch.setattr(
        threads, "together", lambda *words: sizes.append(words[1]) or together(*words)
    )
    return sizes


def outcome(net, X, y, tuned, lr=lambda net: 0.05, **options):
    net, options = net.copy(), {"epochs": 2, "batch_size": 7} | options
    history = gb.train(net, X, y, gb.Nesterov(lr(net)), tuned=tuned, **options)
    return np.hstack([history.loss, designs.contents(net)])


def assert_as_whole(*problem, **options):
    found, expected = (outcome(*problem, tuned, **options) for tuned in (None, False))
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", designs.DESIGNS)
def test_every_kind_of_model(name, weighted, cores, teams):
    cores(3)
    net, X, y = designs.made(name)
    weights = np.arange(len(X)) % 3 if weighted else None
    assert_as_whole(net, X, y, sample_weight=weights)
    assert teams == ([] if name in designs.OWN_CODE else [3, 3, 3, 2] * 2)


def test_parts_of_one_row_under_batch_normalization(cores, teams):
    cores(3)
    layers = [nn.Linear(4, 5), nn.BatchNorm1d(5, momentum=None), nn.Dropout()]
    net = gb.Model([*layers, nn.Linear(5, 3)], dtype="float64")
    assert_as_whole(net, designs.ROWS[:21], designs.LABELS[:21], batch_size=3)
    assert set(teams) == {3}


@pytest.mark.parametrize("name", ["chain", "convolutions"])
def test_a_transform_that_changes_the_shape(name, monkeypatch, teams):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    monkeypatch.setattr(split, "WORTH_A_PART", 1)
    (net, X, y), calls = designs.made(name), []

    def restored(rows, y, rng):
        calls.append(len(rows))
        return rows[:, 0] + rng.normal(size=rows[:, 0].shape), y

    assert_as_whole(net, np.stack([X, X], 1), y, transform=restored, batch_size=12)
    assert set(teams) == {2}
    assert calls == [12, 11] * 4


def test_every_part_sees_what_a_schedule_assigns(cores, teams):
    def meddling(net):
        def rate(step):
            net.weight_decay, net.activation = 0.1 * step, ["tanh", "relu"][step % 2]
            return 0.05

        return rate

    cores(2)
    assert_as_whole(*designs.made("chain"), lr=meddling)
    assert set(teams) == {2}


def test_a_derivative_of_ones_own_gets_the_whole_batch(cores, monkeypatch):
    cores(2)
    centred = ACTIVATIONS["tanh"]._replace(f_prime=lambda z: z - z.mean(axis=0))
    monkeypatch.setitem(ACTIVATIONS, "centred", centred)
    assert_as_whole(*designs.made("chain", activation="centred"))


@pytest.mark.parametrize("row", [8, 15])
def test_an_error_in_one_part_ends_the_others_and_the_epoch_is_undone(
    row, cores, teams
):
    cores(3)
    layers = [nn.Embedding(5, 4), nn.Flatten(), nn.BatchNorm1d(4), nn.Linear(4, 3)]
    net, tokens = gb.Model(layers), np.arange(16)[:, None] % 5
    tokens[row] = 9
    before, running = designs.contents(net), threading.enumerate()
    with pytest.raises(ValueError, match="9"):
        gb.train(net, tokens, [0, 1] * 8, gb.SGD(0.1), batch_size=8, shuffle=False)
    np.testing.assert_array_equal(designs.contents(net), before)
    assert teams == [3, 3] and threading.enumerate() == running


def test_only_a_large_step_is_split(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 4)
    net = gb.Model([nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(7200, 2)])
    X = np.zeros((2000, 1, 32, 32), "float32")
    assert [split.parts_for(net, rows) for rows in (X[:2], X)] == [1, 4]
