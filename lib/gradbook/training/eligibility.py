"""When a tuned path may stand in for the plain one.

A tuned path runs the Python of a step once, and then repeats its arithmetic. A random
draw, a branch or a counter would happen only that once. No test can rule those out, so
it is taken only when all of the code is the library's, as it was on import.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from gradbook import (
    activations,
    adaptive,
    backprop,
    base_model,
    layers,
    losses,
    muon,
    network,
    recurrent,
    sparsity,
    wiring,
)
from gradbook.activations import ACTIVATIONS
from gradbook.arrays import Array
from gradbook.backends import rule
from gradbook.backends.rule import Chain
from gradbook.base_model import OUR_ACTIVATIONS, BaseModel
from gradbook.model import Model
from gradbook.muon import Muon
from gradbook.network import Network
from gradbook.optimizers import rules, transforms
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import SCHEDULES, is_plain
from gradbook.support import overrides
from gradbook.training.batches import Batches

# A copy, since a user may add to the table.
OUR_OPTIMIZERS = tuple(adaptive.OPTIMIZERS.values())
OUR_TRANSFORMS = transforms.Clip, transforms.WeightDecay
_EXPORTED = (getattr(layers, name) for name in layers.__all__)
OUR_LAYERS = {kind for kind in _EXPORTED if issubclass(kind, layers.Layer)}
OUR_LAYERS -= {layers.Layer, layers.Function}

overrides.remember(activations, adaptive, backprop, losses, network, rules)
overrides.remember(base_model, recurrent, sparsity, transforms, wiring)
overrides.remember(Model, Network, *OUR_OPTIMIZERS, *SCHEDULES.values())
overrides.remember(Muon, muon, *OUR_TRANSFORMS, *OUR_LAYERS)
overrides.remember(*(sys.modules[kind.__module__] for kind in OUR_LAYERS))


def take_tuned_path(
    batches: Batches, optimizer: Optimizer, tuned: bool | str | None, pays: bool
) -> bool:
    """By default, only if it pays and is safe. If it is demanded, it must be safe."""
    net = batches.net
    plain_only = {"a transform of the batches": bool(batches.transform)}
    if net.device == "cpu":
        kinds = _beyond_fusing(net, optimizer).items()
        plain_only |= {f"{what} on the CPU": present for what, present in kinds}
    if tuned is None:
        pays = pays and not any(plain_only.values())
        return pays and is_plain(optimizer.lr) and not users_code(net, optimizer)
    for what, present in plain_only.items():
        if tuned and present:
            raise ValueError(f"no tuned path runs {what}. Leave tuned out.")
    if tuned and (found := users_code(net, optimizer)):
        known = ", ".join(kind.__name__ for kind in OUR_OPTIMIZERS)
        raise ValueError(
            f"tuned={tuned!r} cannot run code of your own: {', '.join(found)}. It "
            f"needs one of {known}, and a network, as the library wrote them. Leave "
            "tuned out."
        )
    return bool(tuned)


def chain(net: BaseModel, optimizer: Optimizer) -> Chain | None:
    """The design, if a step is only full layers in a row, and an entrywise rule."""
    fuses = net.is_chain and not any(_beyond_fusing(net, optimizer).values())
    if not (fuses and isinstance(net, Network)):
        return None
    formulas = ACTIVATIONS[net.activation], net.loss_function()
    return Chain(net.theta, *formulas, net.weight_decay)


def is_entrywise(net: BaseModel, optimizer: Optimizer) -> bool:
    """Whether the rule is ours, takes each parameter alone, and cannot be changed."""
    is_ours = type(optimizer) in OUR_OPTIMIZERS and not users_code(net, optimizer)
    return is_ours and is_plain(optimizer.lr)


def _beyond_fusing(net: BaseModel, optimizer: Optimizer) -> dict[str, bool]:
    return {
        "a Model of layers": not isinstance(net, Network),
        "an optimizer with transforms": bool(optimizer.transforms),
        "Muon": isinstance(optimizer, Muon),
    }


def users_code(net: BaseModel, optimizer: Optimizer) -> list[str]:
    """The names of all that a step might run and is not ours, apart from the rate."""
    parts = [optimizer, *optimizer.transforms, *_layers(net)]
    # Layers of one class differ only in what was put on the layer itself.
    owners = {(type(x), *overrides.on_instance(x)): x for x in (net, *parts)}
    found = [
        f"{type(owner).__name__}.{name}"
        for owner in owners.values()
        for name in sorted(overrides.of(owner))
    ]
    ours = {*OUR_OPTIMIZERS, Muon, *OUR_TRANSFORMS, *OUR_LAYERS}
    found += sorted({type(part).__name__ for part in parts if type(part) not in ours})
    for name in (getattr(net, "activation", None), net.output):
        if name and ACTIVATIONS[name] not in OUR_ACTIVATIONS:
            found.append(f"the activation {name!r}")
    return found + overrides.in_modules()


def constants(net: BaseModel, optimizer: Optimizer) -> list[str]:
    """The settings that a tuned path builds in."""
    settings = [getattr(optimizer, name) for name in optimizer.setting_names]
    own = [
        getattr(net, name, None) for name in ("activation", "output", "weight_decay")
    ]
    # Of a layer's settings, only a number can change once the model is made.
    members = (x for layer in _layers(net) for x in vars(layer).values())
    own += [x for x in members if isinstance(x, (int, float, np.number))]
    return list(map(str, [*own, *settings, optimizer.transforms]))


def _layers(net: BaseModel) -> list[layers.Layer]:
    return [layer for _, layer in net.layers.walk()] if isinstance(net, Model) else []


def coefficients_ahead(net: BaseModel, optimizer: Optimizer) -> Callable[[int], Array]:
    """From a number of coming steps to their coefficients, for a tuned path.

    If the rate is a user's function, it must leave alone what that path has built in.
    """
    if is_plain(optimizer.lr):
        return partial(rule.coefficient_table, optimizer, dtype=net.dtype)

    def built_in() -> list[object]:
        arrays = net.theta.flat, *optimizer.state.values()
        return [*constants(net, optimizer), *map(id, arrays)]

    def table(steps: int) -> Array:
        rows = []
        for t in range(optimizer.steps, optimizer.steps + steps):
            rows.append(optimizer.coefficients(t))
            if built_in() != at_first:
                raise ValueError(
                    f"at step {t}, the function given as lr changed the optimizer or "
                    "the network, which a tuned path cannot follow. Leave tuned out."
                )
        return np.array(rows, net.dtype)

    at_first = built_in()
    return table
