"""Whatever is assigned to a network or an optimizer is honoured, or else refused."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradbook as gb
from gradbook.linked_networks import WiredNetwork
from problems import blobs

X, y = blobs()
DESIGNS = {
    "chain": lambda **options: gb.Network([4, 5, 3], **options),
    "wired": lambda **options: WiredNetwork([4, 5, 3], skips=[(0, 2)], **options),
}
any_design = pytest.mark.parametrize("make", DESIGNS.values(), ids=DESIGNS)


@any_design
@pytest.mark.parametrize(
    "statement",
    [
        "net.theta.flat = other.theta.flat",
        "net.theta.flat = other.theta.flat.tolist()",
        "net.theta.flat += other.theta.flat - net.theta.flat",
        "net.theta = other.theta.like(other.theta.flat.copy())",
        "net.theta.all_weights = other.theta.all_weights; net.biases = other.biases",
        "net.theta.all_weights[:] = other.theta.all_weights; "
        "net.theta.weights, net.theta.biases = other.weights, other.biases",
    ],
)
def test_new_parameters_reach_prediction_and_training(make, statement):
    net, other = make(dtype="float64"), make(dtype="float64", seed=1)
    other.theta.flat += 0.125
    exec(statement)
    assert_allclose(net.logits(X), other.logits(X), atol=1e-12)
    for trained in (net, other):
        gb.train(trained, X, y, gb.Nesterov(0.01), batch_size=4)
    assert_allclose(net.logits(X), other.logits(X), atol=1e-12)


@any_design
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("net.theta.flat = 0", "shapes"),
        ("net.theta.flat = net.theta.flat[1:]", "shapes"),
        ("net.theta = net.theta.flat", "assign them to theta.flat"),
        ("net.theta = gb.Network([4, 6, 3]).theta", "same layers"),
        ("net.theta = make(dtype='float64').theta", "dtype"),
        ("net.theta.sizes = [4, 3]", "sizes is fixed"),
        ("net.weights = net.weights[:1]", "shapes"),
        ("net.weights *= 2", "layers cannot"),
        ("net.biases += [np.ones(3)]", "layers cannot"),
        ("net.weights.append(np.ones((3, 3)))", "layers cannot"),
        ("net.weights.reverse()", "layers cannot"),
        ("del net.biases[0]", "layers cannot"),
        ("net.sizes[1] = 9", "layers cannot"),
        ("net.sizes = [4, 3]", "sizes cannot be changed"),
        ("net.loss = 'squared_error'", "loss cannot be changed"),
        ("net.dtype = 'float64'", "dtype cannot be changed"),
        ("net.device = 'gpu'", "use copy"),
        ("net.output = 'sigmoid'", "needs loss='squared_error'"),
        ("net.activation = np.tanh", "activation must be one of"),
        ("net.weight_decay = -1", "weight_decay must be"),
    ],
)
def test_what_cannot_be_honoured_is_refused_and_changes_nothing(
    make, statement, message
):
    net = make()
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        exec(statement)
    assert net.settings() == make().settings()
    assert_array_equal(net.logits(X), make().logits(X))


@any_design
@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize(
    "change", [{"activation": "tanh"}, {"output": "sigmoid"}, {"weight_decay": 0.5}]
)
def test_a_setting_changed_between_calls_is_as_if_given_at_first(make, change, tuned):
    net, Y = make(loss="squared_error"), np.eye(3)[y]
    gb.train(net, X, Y, gb.SGD(0.01), tuned=tuned)
    other = make(loss="squared_error", **change)
    other.theta.flat = net.theta.flat
    setattr(net, *next(iter(change.items())))
    for trained in (net, other):
        gb.train(trained, X, Y, gb.SGD(0.01), tuned=tuned)
    assert_array_equal(net.predict(X), other.predict(X))


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), list]
)
def test_the_lists_of_layers_can_still_be_copied(clone):
    net = gb.Network([4, 5, 3])
    assert clone(net.sizes) == [4, 5, 3]
    assert_array_equal(clone(net.weights)[1], net.weights[1])


@pytest.mark.parametrize("tuned", [None, False])
def test_an_optimizers_settings_and_state_may_be_assigned(tuned):
    net, optimizer = gb.Network([4, 3]), gb.Momentum(0.1)
    gb.train(net, X, y, optimizer, batch_size=4, tuned=tuned)
    before = net.theta.flat.copy()
    optimizer.lr, optimizer.momentum = 0, 0.5
    optimizer.state["velocity"] = list(range(15))
    gb.train(net, X, y, optimizer, batch_size=4, tuned=tuned)
    assert_allclose(net.theta.flat - before, np.arange(15) * (1 - 0.5**13), atol=1e-5)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("optimizer.momentum = 0.5", "Adam has no momentum, only lr, beta1"),
        ("optimizer.weight_decay = 0.1", "no weight_decay"),
        ("optimizer.learning_rate = 0.1", "no learning_rate"),
        ("optimizer.beta2 = 1", "beta2 must be below 1"),
        ("optimizer.beta1 = np.full(15, 0.5)", "beta1 must be a finite number"),
        ("optimizer.eps = 0", "eps must be at least"),
        ("optimizer.lr = -1", "lr at step 0"),
        ("optimizer.steps = -1", "optimizer.steps must be"),
        ("optimizer.epochs = 0.5", "optimizer.epochs must be"),
        ("optimizer.state['m'] = np.ones(15)", "one of 'mean', 'square', not 'm'"),
        ("optimizer.state['mean'] = np.ones(1)", "1 parameters, not 15"),
    ],
)
def test_what_an_optimizer_would_ignore_or_misuse_is_refused(statement, message):
    optimizer = gb.Adam()
    with pytest.raises((ValueError, AttributeError), match=message):
        exec(statement)
        gb.train(gb.Network([4, 3]), X, y, optimizer)
