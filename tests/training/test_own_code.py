"""Subclasses, patches and callbacks are obeyed or refused, and never passed over."""

import copy
import subprocess
import sys
from itertools import count
from types import MethodType

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradbook as gb
from gradbook import activations, backprop, losses
from gradbook.activations import ACTIVATIONS, Activation
from gradbook.adaptive import OPTIMIZERS
from gradbook.linked_networks import RecurrentNetwork, WiredNetwork
from gradbook.training import eligibility, epochs
from gradbook.training.batches import Batches
from problems import blobs, random_problem

X, y = blobs(60)
KINDS = list(OPTIMIZERS.values())


def noisy(function, position):
    """The same function, but from its fifth call one argument is scaled at random."""
    rng, calls = np.random.default_rng(0), count()

    def wrapper(*arguments, **options):
        arguments = list(arguments)
        if next(calls) >= 4:
            arguments[position] = arguments[position] * rng.uniform(0.5, 1)
        return function(*arguments, **options)

    return wrapper


def in_subclass(patch, owner, name, position):
    kind = type(owner)
    owner.__class__ = type("Own", (kind,), {name: noisy(getattr(kind, name), position)})


def on_class(patch, owner, name, position):
    patch.setattr(type(owner), name, noisy(getattr(type(owner), name), position))


def on_instance(patch, owner, name, position):
    setattr(owner, name, MethodType(noisy(getattr(type(owner), name), position), owner))


def method(place, of_net, name, position):
    return lambda patch, net, optimizer: place(
        patch, net if of_net else optimizer, name, position
    )


def function(module, name, position):
    return lambda patch, *_: patch.setattr(
        module, name, noisy(getattr(module, name), position)
    )


def activation(name):
    def change(patch, net, optimizer):
        own = Activation(noisy(activations.tanh, 0), activations.tanh_prime)
        patch.setitem(ACTIVATIONS, name, own)
        net.activation = name

    return change


def own_loss(patch, net, optimizer):
    loss = noisy(net.loss_function(), 0)
    net.loss_function = lambda: loss


def own_step(patch, net, optimizer):
    step = optimizer.step
    optimizer.step = lambda theta, g: step(theta, lambda point: np.sign(g(point)))


def registered_optimizer(patch, net, optimizer):
    in_subclass(patch, optimizer, "update", 2)
    patch.setitem(OPTIMIZERS, "Own", type(optimizer))


def decay_as_a_property(patch, net, optimizer):
    decay = property(lambda _: 0.01 * optimizer.steps)
    net.__class__ = type("Own", (gb.Network,), {"weight_decay": decay})


CODE = {
    f"{name} {place.__name__}": method(place, of_net, name, position)
    for place in (in_subclass, on_class, on_instance)
    for of_net, name, position in [(True, "objective_at", 2), (False, "update", 2)]
} | {
    "backprop.forward": function(backprop, "forward", 1),
    "losses.log_softmax": function(losses, "log_softmax", 0),
    "a new activation": activation("own"),
    "a replaced activation": activation("tanh"),
    "loss": own_loss,
    "step": own_step,
    "registered optimizer": registered_optimizer,
    "property": decay_as_a_property,
}


def callback(effect, wrap=lambda lr: lr):
    def change(patch, net, optimizer):
        def schedule(t):
            effect(net, optimizer, t)
            return 0.02

        optimizer.lr = wrap(schedule)

    return change


def vary_a_setting(net, optimizer, t):
    for name in optimizer.setting_names[:1]:
        setattr(optimizer, name, 0.5 / (1 + t % 5))
    net.weight_decay = 0.1 * (t % 5)


def new_state(net, optimizer, t):
    optimizer.state = {name: a.copy() for name, a in optimizer.state.items()}
    net.theta = copy.deepcopy(net.theta)


def clip(net, optimizer, t):
    net.theta.flat = net.theta.flat.clip(-0.5, 0.5)


def by_the_loss(patch, net, optimizer):
    optimizer.lr = lambda t: 0.02 * net.objective(X, y) / (1 + optimizer.steps)


def cosine_of_ones_own(patch, net, optimizer):
    patch.setattr(gb.Cosine, "__call__", lambda _, t: clip(net, optimizer, t) or 0.02)
    optimizer.lr = gb.Cosine(0.02, 100)


UNFOLLOWABLE = {
    "settings": callback(vary_a_setting),
    "settings, in a warm-up": callback(vary_a_setting, lambda lr: gb.Warmup(lr, 3)),
    "new arrays": callback(new_state),
}
FOLLOWABLE = {"clip": callback(clip), "loss": by_the_loss, "cosine": cosine_of_ones_own}
CHANGES = [*CODE.items(), *UNFOLLOWABLE.items(), *FOLLOWABLE.items()]


def outcome(change, kind, tuned):
    with pytest.MonkeyPatch.context() as patch:
        net, optimizer = gb.Network([4, 5, 3], "tanh", dtype="float64"), kind(0.02)
        change(patch, net, optimizer)
        history = gb.train(net, X, y, optimizer, epochs=2, batch_size=4, tuned=tuned)
    return np.hstack([history.loss, net.theta.flat, *optimizer.state.values()])


@pytest.mark.parametrize("change", [c for _, c in CHANGES], ids=[n for n, _ in CHANGES])
def test_the_default_is_the_plain_path_whatever_was_changed(change):
    for kind in KINDS:
        plain = outcome(change, kind, False)
        assert not np.allclose(plain, outcome(lambda *_: None, kind, False))
        assert_array_equal(outcome(change, kind, None), plain)


@pytest.mark.parametrize("tuned", [True, "numba"])
@pytest.mark.parametrize("name", CODE)
def test_a_tuned_path_refuses_code_that_it_would_run_only_once(name, tuned):
    with pytest.raises(ValueError, match=" own"):
        outcome(CODE[name], gb.Nesterov, tuned)


@pytest.mark.parametrize("name", UNFOLLOWABLE)
def test_a_tuned_path_refuses_a_schedule_that_changes_what_it_built_in(name):
    with pytest.raises(ValueError, match="lr changed the optimizer or the network"):
        outcome(UNFOLLOWABLE[name], gb.Nesterov, True)


@pytest.mark.parametrize("kind", [gb.Nesterov, gb.Adam])
@pytest.mark.parametrize("name", FOLLOWABLE)
def test_a_tuned_path_lets_a_schedule_read_and_write_the_weights(name, kind):
    found, plain = (outcome(FOLLOWABLE[name], kind, way) for way in (True, False))
    assert_allclose(found, plain, atol=1e-12)


def test_a_later_import_does_not_make_a_patch_the_librarys_own():
    script = """if True:
        import gradbook as gb
        from gradbook.training import eligibility
        from gradbook import wiring
        gb.Network.loss_function = wiring.forward = lambda *_: None
        from gradbook.linked_networks import WiredNetwork
        print(*eligibility.users_code(WiredNetwork([2, 2]), gb.SGD(0.1)))
    """
    found = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert found.split() == ["WiredNetwork.loss_function", "gradbook.wiring.forward"]


class Configured(gb.Network):
    def __init__(self):
        super().__init__([4, 5, 3], "tanh")
        self.name = "small"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("lr", [0.1, gb.Warmup(gb.Cosine(0.1, 50), 5)])
def test_the_librarys_own_code_is_still_tuned(kind, lr):
    compiled = pytest.importorskip("gradbook.backends.cpu.epoch")
    for net in [
        gb.Network([4, 3]),
        gb.Network([4, 3], "gelu", "squared_error", output="tanh").copy(),
        Configured(),
    ]:
        data = net.checked_data(X, y if net.classifies else np.eye(3)[y])
        run = epochs.choose_runner(Batches(net, data), copy.deepcopy(kind(lr)), 4, None)
        assert isinstance(run, compiled.CompiledEpoch)
    for net in WiredNetwork([4, 3]), RecurrentNetwork([4, 2, 3]):
        assert net.is_ours() and not eligibility.users_code(net, kind(lr))


class NoisyInputs(gb.Network):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.rng = np.random.default_rng(0)

    def objective_at(self, theta, X, *rest):
        return super().objective_at(theta, X + self.rng.normal(0, 0.1, X.shape), *rest)


def test_noise_is_drawn_for_every_step_and_a_copy_draws_its_own():
    net = NoisyInputs([4, 20, 3])
    twin = net.copy()
    gb.train(net, X, y, gb.SGD(0.1), batch_size=2)
    gb.train(twin, X, y, gb.SGD(0.1), batch_size=2, tuned=False)
    assert_array_equal(net.theta.flat, twin.theta.flat)


class Scaled(gb.Network):
    """Its gradient is wrong unless `factor` is 1. It keeps a view of its own."""

    def __init__(self, net, factor):
        super().__init__(**net.settings())
        self.theta.flat, self.factor = net.theta.flat, factor
        self.first, self.notes, self.xp = self.weights[0], [], np

    def objective_at(self, theta, X, y, grad, *rest):
        loss = super().objective_at(theta, X, y, grad, *rest)
        grad.flat += self.xp.cos(theta.flat)
        grad.flat *= self.factor
        return loss + self.xp.sin(theta.flat).sum()


def test_a_copy_keeps_the_subclass_and_shares_nothing():
    net = Scaled(gb.Network([4, 3]), -7)
    twin = net.copy()
    assert type(twin) is Scaled and repr(twin).startswith("Scaled(")
    assert_array_equal(*(n.loss_and_gradient(X, y)[1].flat for n in (net, twin)))
    twin.first[...] = 0
    twin.notes.append("zeroed")
    assert net.weights[0].all() and not twin.weights[0].any() and not net.notes


@pytest.mark.parametrize("seed", range(10))
def test_the_gradient_check_tests_a_subclass_on_its_own_objective(seed):
    net, X, y = random_problem(seed)
    assert gb.check_gradient(Scaled(net, 1), X, y, entries=2).ok
    for factor in (-7, 1.001):
        report = gb.check_gradient(Scaled(net, factor), X, y, entries=2)
        assert len(report.wrong) > len(report.right)


class WrongInPublic(gb.Network):
    def loss_and_gradient(self, X, y):
        loss, grad = super().loss_and_gradient(X, y)
        grad.flat = -7 * grad.flat
        return loss, grad


class PenaltyWithNoGradient(gb.Network):
    def objective(self, X, y):
        return super().objective(X, y) + self.theta.flat.sum()


@pytest.mark.parametrize("kind", [WrongInPublic, PenaltyWithNoGradient])
def test_the_gradient_check_sees_whichever_method_was_overridden(kind):
    assert not gb.check_gradient(kind([4, 3]), X, y).right
    net = gb.Network([4, 3])
    for name in {"loss_and_gradient", "objective"} & set(vars(kind)):
        setattr(net, name, MethodType(borrowed(kind, name), net))
    assert not gb.check_gradient(net, X, y).right


def borrowed(kind, name):
    def method(net, X, y):
        other = kind(**net.settings())
        other.theta = net.theta
        return getattr(other, name)(X, y)

    return method


def test_the_gradient_check_holds_a_generator_still():
    net = NoisyInputs([4, 6, 3], "tanh")
    before = net.rng.bit_generator.state
    assert len(gb.check_gradient(net, X, y).right) == len(net.theta.flat)
    assert net.rng.bit_generator.state == before


def test_the_gradient_check_refuses_randomness_that_it_cannot_hold_still():
    net, rng = gb.Network([4, 3]), np.random.default_rng(0)
    plain = net.objective_at
    net.objective_at = lambda *arguments: plain(*arguments) + rng.random()
    with pytest.raises(ValueError, match="at the same point"):
        gb.check_gradient(net, X, y)


def test_train_and_solve_refuse_an_objective_that_they_would_ignore():
    with pytest.raises(TypeError, match="Override objective_at instead"):
        gb.train(WrongInPublic([4, 3]), X, y, gb.SGD(0.1))
    with pytest.raises(ValueError, match="ignore this one's own objective_at"):
        gb.solve(Scaled(gb.Network([4, 3]), 1), X, y)


def test_save_refuses_code_that_the_file_would_lose(tmp_path):
    net, optimizer = gb.Network([4, 3]), gb.SGD(0.1)
    on_instance(None, optimizer, "update", 2)
    with pytest.raises(ValueError, match="own update"):
        gb.save(tmp_path / "net", net, optimizer)
    on_instance(None, net, "objective_at", 2)
    for own in (net, Configured(), Scaled(gb.Network([4, 3]), 1)):
        with pytest.raises(ValueError, match="To save its weights alone"):
            gb.save(tmp_path / "net", own)
    assert not list(tmp_path.iterdir())
