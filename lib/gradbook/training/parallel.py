"""One epoch shared among ranks: each finds the gradient of its part of every batch."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradbook.arrays import Array, array_module, to_host
from gradbook.backends import devices
from gradbook.backends.ranks import Team
from gradbook.base_model import BaseModel
from gradbook.layers.step import Step
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import is_plain
from gradbook.parameters import NamedParameters
from gradbook.support import inputs
from gradbook.training import eligibility
from gradbook.training.batches import Batches
from gradbook.training.epochs import (
    AfterSteps,
    Runner,
    run_epoch,
)

CHECKSUM_BYTES = 2**22  # at a time, so that the data is never copied whole


@dataclass
class SharedBatches(Batches):
    """Each rank works on its part of a batch, and all get the whole batch's result."""

    team: Team = field(kw_only=True)

    def __post_init__(self) -> None:
        theta = self.net.theta
        self.message = array_module(theta.flat).empty(
            len(theta.flat) + 1, self.net.dtype
        )
        self.grad = theta.like(self.message[:-1])  # the loss comes after it

    def objective_at(self, point: Array, rows: Array, t: int) -> tuple[Array, Array]:
        """The objective of step t on the whole batch, and its gradient."""
        team, message, places = self.team, self.message, self.team.share(rows)
        if len(places):
            step = Step(self.seed, t, len(rows), places, self._added_up)
            message[-1] = self.evaluate(point, self._part(rows, places, t), step)
            message *= len(places) / len(rows)
        else:
            self._stand_by(point, rows, t)
            message[...] = 0
        team.add_up(message)
        return message[-1], self.grad.flat

    def placed(self, order: Array) -> Array:
        return order

    def _part(self, rows: Array, places: Array, t: int) -> list[Array]:
        if self.transform and not self.team.sharded:  # just as one process would do it
            return [array[places] for array in self.take(rows, t)]
        own = super().placed(rows[places] - self.team.first)
        return self.take(own, t, self.team.first)

    def _added_up(self, array: Array) -> Array:
        total = array.copy()
        self.team.add_up(total)
        return total

    def _stand_by(self, point: Array, rows: Array, t: int) -> None:
        """Layers may add up over all ranks. So run them on any row, and give zeros."""
        if self.net.uses_step:
            first, xp = np.zeros(1, int), array_module(point)
            step = Step(self.seed, t, len(rows), first)
            step.add_up = lambda array: self._added_up(xp.zeros_like(array))
            self.evaluate(point, self.take(super().placed(first), t), step)


def choose_shared_runner(
    batches: SharedBatches,
    optimizer: Optimizer,
    batch_size: int,
    tuned: bool | str | None,
) -> Runner:
    """`run_epoch`, and then a look for drift."""
    net, team = batches.net, batches.team
    if tuned not in (None, False, True):
        raise ValueError(f"tuned={tuned!r} cannot be used with comm. Leave it out.")
    eligibility.take_tuned_path(batches, optimizer, tuned, pays=False)  # or it refuses

    def run_and_compare(order: Array, after_steps: AfterSteps) -> Array:
        loss = run_epoch(batches, optimizer, batch_size, order, after_steps)
        team.require_same(
            {
                "the weights after an epoch": _checksum([net.theta.flat]),
                "the buffers (sum through step.add_up)": _checksum(_contents(net)[1:]),
                "the settings after an epoch": eligibility.constants(net, optimizer),
            }
        )
        return loss

    return run_and_compare


def shard_weights(values: Array, net: BaseModel, team: Team) -> Array:
    """A shard's sample weights, scaled as they would be in the whole of the data."""
    if np.shape(values) != (team.rows,):
        raise ValueError(
            f"sample_weight has shape {np.shape(values)}, but this rank has "
            f"{team.rows} rows"
        )
    whole = inputs.sample_weights(team.joined(values), team.all_rows, net.dtype)
    own = whole[team.first :][: team.rows] if team.rows else whole[:1]  # the stand-in's
    return devices.to_device(own.copy(), net.device)


def with_stand_in(data: list[Array], device: str, team: Team) -> list[Array]:
    """The data or, for an empty shard, one row of zeros in the others' shape."""
    forms = team.comm.allgather([(a.shape[1:], a.dtype) for a in data if team.rows])
    if team.rows or not any(forms):
        return data
    xp = devices.module_for(device)
    return [xp.zeros((1, *shape), dtype) for shape, dtype in next(filter(None, forms))]


def describe_job(batches: SharedBatches, optimizer: Optimizer) -> dict[str, object]:
    """What every rank must agree on, with checksums standing for the arrays."""
    net, data = batches.net, batches.data
    settings = [_summary(getattr(optimizer, name)) for name in optimizer.setting_names]
    # To ask a user's function for a rate would be a call that one process never makes.
    rate = str(optimizer.lr) if is_plain(optimizer.lr) else "a function"
    public = {name: x for name, x in vars(net).items() if not name.startswith("_")}
    return {
        "the network": (
            type(net).__name__,
            (str(net), str(net.settings()), _checksum(_contents(net))),
            {name: _summary(x) for name, x in public.items() if name != "device"},
        ),
        "the device": net.device,
        "the optimizer": (
            type(optimizer).__name__,
            settings,
            rate,
            str(optimizer.transforms),
        ),
        "the optimizer's state": _checksum(optimizer.state_for(net.theta.flat)),
        "the steps taken": (optimizer.steps, optimizer.epochs),
        "the code": eligibility.users_code(net, optimizer),
        "the data": batches.team.sharded or _checksum(data),
        "the shape of a row": [array.shape[1:] for array in data[:2]],
        "transform": batches.transform is not None,
    }


def _contents(net: BaseModel) -> list[Array]:
    return [net.theta.flat, *(array.ravel() for array in net.state.values())]


def _summary(x: Any) -> object:
    """A value that ranks can compare. Of an object that has none, its type."""
    x = x.flat if isinstance(x, NamedParameters) else x
    if hasattr(x, "dtype") and hasattr(x, "ndim") and x.ndim:
        return _checksum([x])
    return str(x) if np.isscalar(x) else type(x).__name__


def _checksum(arrays: Sequence[Array]) -> list[object]:
    """The shape and type of each array, with a checksum of every entry."""
    sums: list[object] = []
    for array in arrays:
        crc, rows = 0, len(array) * CHECKSUM_BYTES // (array.nbytes + 1) + 1
        for start in range(0, len(array), rows):
            block = np.ascontiguousarray(to_host(array[start : start + rows]))
            crc = zlib.crc32(block.data, crc)
        sums.append((array.shape, array.dtype.name, crc))
    return sums
