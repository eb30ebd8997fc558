import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso

import gradbook as gb
from gradbook.recurrent import ClippedSGD
from gradbook.sparsity import ProximalSGD
from problems import blobs

RULES = [gb.SGD, gb.Momentum, gb.Nesterov, gb.AdaGrad, gb.RMSProp, gb.Adam]


def trained(optimizer):
    net = gb.Network([4, 5, 3], dtype="float64")
    gb.train(net, *blobs(), optimizer, epochs=3, batch_size=4)
    return net.theta.flat


@pytest.mark.parametrize(
    ("named", "combined"),
    [
        (gb.AdamW(0.1, weight_decay=0.3), gb.Adam(0.1).using(gb.WeightDecay(0.3))),
        (ProximalSGD(0.1, 0.05), gb.SGD(0.1).using(gb.L1(0.05))),
        (ClippedSGD(0.1, 0.2), gb.SGD(0.1).using(gb.Clip(0.2))),
    ],
)
def test_the_named_rules_are_such_combinations(named, combined):
    assert_allclose(trained(combined), trained(named), atol=1e-12)


@pytest.mark.parametrize("kind", RULES)
def test_clipping_and_decay_agree_with_pytorch_under_every_rule(kind):
    torch = pytest.importorskip("torch")
    rng, ours = np.random.default_rng(0), kind(0.1).using(gb.Clip(2), gb.WeightDecay(3))
    theta, alone = rng.normal(size=6), kind(0.1)
    theirs = torch.tensor(theta, requires_grad=True)
    for scale in [0.1, 30, 0.5, 5]:
        g = scale * rng.normal(size=6)
        ours.step(theta, lambda _, g=g: g)
        theirs.grad = torch.tensor(g)
        torch.nn.utils.clip_grad_norm_([theirs], 2)  # it adds 1e-6 to the length
        theirs.data *= 1 - 0.1 * 3
        alone.step(theirs.data.numpy(), lambda _: theirs.grad.numpy())
    assert_allclose(theta, theirs.data, atol=1e-6)


@pytest.mark.parametrize("kind", RULES)
def test_l1_finds_the_lasso_under_every_rule(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6))
    y = X @ [2, -1, 0.5, 0, 0, 0.02] + 3 + rng.normal(0, 0.1, 40)
    net = gb.Network([6, 1], loss="squared_error", dtype="float64")
    rate = gb.Cosine(1.0 if kind is gb.AdaGrad else 0.05, 1000, floor=1e-5)
    gb.train(net, X, y, kind(rate).using(gb.L1(0.2)), epochs=1000, batch_size=40)
    lasso = Lasso(0.2, tol=1e-12).fit(X, y)
    assert_allclose(net.theta.flat, [*lasso.coef_, lasso.intercept_], atol=1e-4)
    assert_array_equal(net.weights[0][0] == 0, lasso.coef_ == 0)


def test_using_leaves_the_rule_that_it_was_called_on():
    plain = gb.Adam()
    both = plain.using(gb.Clip()).using(gb.L1())
    trained(both)
    assert (plain.transforms, plain.state, plain.steps) == ((), {}, 0)
    assert both.transforms == (gb.Clip(), gb.L1())


def test_a_gradient_whose_square_overflows_is_still_clipped():
    theta = np.zeros(2, "float32")
    gb.SGD(1.0).using(gb.Clip(5)).step(theta, lambda _: np.float32([3e30, 4e30]))
    assert_allclose(theta, [-3, -4], rtol=1e-6)


def test_bad_transforms_are_refused():
    for make in (gb.Clip, gb.L1, gb.WeightDecay):
        with pytest.raises(ValueError, match="must be a finite number"):
            make(-1)
        with pytest.raises(TypeError, match="such as Clip"):
            gb.SGD(0.1).using(make)
        with pytest.raises(ValueError, match="two of a kind"):
            gb.SGD(0.1).using(make(1)).using(make(2))
