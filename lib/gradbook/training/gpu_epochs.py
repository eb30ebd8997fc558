"""The GPU's tuned path for a model, kept from one call of `train` to the next."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from gradbook.arrays import Array
from gradbook.backends import devices
from gradbook.backends.gpu import engines, staging
from gradbook.base_model import BaseModel
from gradbook.layers.step import Step
from gradbook.optimizers.rules import Optimizer
from gradbook.training import eligibility
from gradbook.training.batches import Batches

# Each model's last engine, with what it was made for. It goes when the model does.
_kept: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def tuned_runner(
    batches: Batches, optimizer: Optimizer, B: int
) -> Callable[[Array, Callable[[int], object]], Array]:
    """An equal of `run_epoch`."""
    net, data = batches.net, batches.data
    engine = _engine(net, data, optimizer, B)
    table = eligibility.coefficients_ahead(net, optimizer)
    plain_pass = partial(net.measure, *data[:2])
    return engines.StagedEpoch(engine, data, optimizer, table, batches.seed, plain_pass)


def _engine(
    net: BaseModel, data: Sequence[Array], optimizer: Optimizer, B: int
) -> engines.Engine:
    arrays = [net.theta.flat, *optimizer.state_for(net.theta.flat), *net.state.values()]
    purpose = [
        type(optimizer),
        eligibility.constants(net, optimizer),
        list(map(staging.address, arrays)),
        [(array.shape, array.dtype) for array in data],
        B,
        devices.module_for("gpu").cuda.get_current_stream().ptr,
    ]
    if net in _kept and _kept[net][0] == purpose:
        return _kept[net][1]
    _kept.pop(net, None)  # first, so that the new one can have its memory
    if chain := eligibility.chain(net, optimizer):
        engine = engines.for_chain(chain, data, optimizer, B)
    else:
        objective = partial(_objective, net)
        engine = engines.for_any_model(objective, net.theta.flat, data, optimizer, B)
    _kept[net] = purpose, engine
    while sum(kept.nbytes for _, kept in _kept.values()) > devices.spare_gpu_bytes():
        del _kept[next(iter(_kept))]  # the oldest
    return engine


def _objective(
    net: BaseModel, point: Array, batch: Sequence[Array], step: Step
) -> tuple[Array, Array]:
    batches = Batches(net, batch)  # made here, so that the graph owns the gradient
    return batches.evaluate(point, batch, step), batches.grad.flat
