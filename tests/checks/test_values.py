"""What the chapters' checks share, against hand-written recurrences and SciPy."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import special

import gradbook as gb
from gradbook.checks import fails, references, symbols, values, verify


@pytest.fixture
def formula(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADBOOK_CHAPTERS", str(tmp_path))

    def start(tex):
        (tmp_path / "page.md").write_text(f"$$\n{tex}\n$$ (it)\n")
        return verify("it", "numbers")

    return start


def test_entries_follow_the_order_of_their_indices(formula):
    W, indices = np.arange(9.0).reshape(3, 3), {"i": range(3), "j": range(3)}
    with formula("u = W_{ij}") as holds:
        for array, order in [(W, "ij"), (W.T, "ji"), (W.tolist(), "ij")]:
            holds(u=values.entries(array, order), W=W, **indices)
        assert fails(holds, u=values.entries(W, "ji"), W=W, **indices)
        assert not fails(holds, {"u": values.entries(W, "ij")}, W=W, **indices)


def test_two_dice(formula):
    totals = values.all_draws(range(1, 7), 2).sum(axis=1)
    with formula(r"\mathbb{E}[x] = 7, \operatorname{Var}[x] = 35 / 6") as holds:
        holds(x=values.by_outcome(totals), outcome=range(36))


@pytest.mark.parametrize("start", [2, [2.0], [1, -3]])
def test_a_walk_keeps_every_step_in_the_shape_of_its_start(start):
    theta, V = values.walk(gb.Momentum(0.1, 0.8), np.sin, start, 5)
    assert theta.shape == V.shape == (6, *np.shape(start))
    assert_allclose([theta[0], V[0]], [start, np.zeros_like(start)])
    assert_allclose(V[1:], 0.8 * V[:-1] - 0.1 * np.sin(theta[:-1]))
    assert_allclose(np.diff(theta, axis=0), V[1:])


@pytest.mark.parametrize("gradients", [[1, 2, 4], [[0.5, 1], [2, -1]]])
def test_feeding_adds_up_the_gradients(gradients):
    [theta] = values.feed(gb.SGD(0.1), gradients)
    assert_allclose(theta[1:], -0.1 * np.cumsum(gradients, axis=0))


def test_networks_for_checks():
    net = values.network_of([[[1, -1]], [[2], [3]]], [[0.5], [0, 1]])
    assert net.logits([[3, 1]]).tolist() == [[5, 8.5]]
    assert values.random_network([2, 3, 2]).theta.flat.all()


def test_the_plain_functions_take_numbers_and_symbols():
    z, s = np.array([0.3, -1.2, 2.0]), symbols("s", 3)
    assert_allclose(references.plain_sigmoid(z), special.expit(z))
    assert_allclose(references.plain_cross_entropy(z, 1), -special.log_softmax(z)[1])
    softmax = sympy.lambdify(list(s), list(references.plain_softmax(s)))
    assert_allclose(
        [softmax(*z), references.plain_softmax(z)], [special.softmax(z)] * 2
    )
    assert_allclose(references.measured_slope(np.abs)(z), np.sign(z))
