"""One epoch shared among ranks: each finds the gradient of its part of every batch."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gradbook.arrays import Array, array_module, to_host
from gradbook.backends import devices
from gradbook.backends.cpu.recording import Recording
from gradbook.backends.cpu.replay import replayer
from gradbook.backends.ranks import Team
from gradbook.backends.tape import Call
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import is_plain
from gradbook.parameters import Parameters
from gradbook.support import inputs
from gradbook.training import eligibility
from gradbook.training.epochs import WORTH_RECORDING, AfterSteps, Runner, recorded_epoch

CHECKSUM_BYTES = 2**22  # at a time, so that the data is never copied whole


def run_shared_epoch(
    net: Network,
    data: Sequence[Array],
    optimizer: Optimizer,
    batch_size: int,
    team: Team,
    order: Array,
    after_steps: AfterSteps,
) -> Array:
    """Take the steps that one process would, and return the mean loss."""
    xp = array_module(net.theta.flat)
    message = xp.empty(len(net.theta.flat) + 1, net.dtype)  # the gradient, and the loss
    grad, total = Parameters(net.sizes, message[:-1]), xp.zeros(())

    def batch_gradient(batch: Array, point: Array) -> Array:
        rows = xp.asarray(team.share(batch))
        if len(rows):
            X, y, *sample_weight = (array[rows] for array in data)
            theta = Parameters(net.sizes, point)
            message[-1] = net.objective_at(theta, X, y, grad, *sample_weight)
            message[...] *= len(rows) / len(batch)
        else:
            message[...] = 0
        team.add_up(message)
        total[...] += message[-1] * len(batch)
        return grad.flat

    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        optimizer.step(net.theta.flat, partial(batch_gradient, batch))
        after_steps(1)
    return total / len(order)


def choose_shared_runner(
    net: Network,
    data: Sequence[Array],
    optimizer: Optimizer,
    batch_size: int,
    team: Team,
    tuned: bool | str | None,
) -> Runner:
    """`run_shared_epoch` or an equal that is faster, and then a look for drift."""
    steady = not team.sharded and team.comm.size <= batch_size <= team.all_rows
    possible = steady and net.device == "cpu"
    if tuned not in (None, False) and not (tuned is True and possible):
        raise ValueError(
            f"tuned={tuned!r} cannot be used here: with comm, only True can, and it "
            "needs the CPU, data that is not sharded, and a batch_size between the "
            "numbers of ranks and of rows"
        )
    run: Runner = partial(run_shared_epoch, net, data, optimizer, batch_size, team)
    pays = team.all_rows >= WORTH_RECORDING * batch_size
    if eligibility.take_tuned_path(net, optimizer, tuned, possible and pays):
        run = _recorded(net, data, optimizer, batch_size, team, run)

    def run_and_compare(order: Array, after_steps: AfterSteps) -> Array:
        loss = run(order, after_steps)
        team.require_same(
            {
                "the weights after an epoch": _checksum([net.theta.flat]),
                "the settings after an epoch": eligibility.constants(net, optimizer),
            }
        )
        return loss

    return run_and_compare


def _recorded(
    net: Network,
    data: Sequence[Array],
    optimizer: Optimizer,
    batch_size: int,
    team: Team,
    plain: Runner,
) -> Runner:
    """One process's tuned step, on this rank's share, with the sum put into it."""
    places = team.share(np.arange(batch_size))

    def average(message: Array) -> None:
        message *= len(places) / batch_size
        team.add_up(message)

    step = Recording(net.objective_at, net.theta, data, optimizer, len(places))
    step.calls.append(Call(average, (), step.grad))
    table = eligibility.coefficients_ahead(net, optimizer)
    run_alone = partial(recorded_epoch, step, replayer(step), table, plain)

    def run(order: Array, after_steps: AfterSteps) -> Array:
        whole, short = np.split(order, [len(order) - len(order) % batch_size])
        mine = whole.reshape(-1, batch_size)[:, places].ravel()
        total = np.array([len(whole) * run_alone(mine, after_steps)])
        average(total)
        if len(short):
            total += len(short) * plain(short, after_steps)
        return total[0] / len(order)

    return run


def shard_weights(values: Array, net: Network, team: Team) -> Array:
    """A shard's sample weights, scaled as they would be in the whole of the data."""
    if np.shape(values) != (team.rows,):
        raise ValueError(
            f"sample_weight has shape {np.shape(values)}, but this rank has "
            f"{team.rows} rows"
        )
    whole = inputs.sample_weights(team.joined(values), team.all_rows, net.dtype)
    return devices.to_device(whole[team.first :][: team.rows].copy(), net.device)


def describe_job(
    net: Network, data: Sequence[Array], optimizer: Optimizer, sharded: bool
) -> dict[str, object]:
    """What every rank must agree on, with checksums standing for the arrays."""
    settings = [_summary(getattr(optimizer, name)) for name in optimizer.setting_names]
    # To ask a user's function for a rate would be a call that one process never makes.
    rate = str(optimizer.lr) if is_plain(optimizer.lr) else "a function"
    public = {name: x for name, x in vars(net).items() if not name.startswith("_")}
    return {
        "the network": (
            type(net).__name__,
            net.settings(),
            {name: _summary(x) for name, x in public.items() if name != "device"},
        ),
        "the device": net.device,
        "the optimizer": (type(optimizer).__name__, settings, rate),
        "the optimizer's state": _checksum(optimizer.state_for(net.theta.flat)),
        "the steps taken": (optimizer.steps, optimizer.epochs),
        "the code": eligibility.users_code(net, optimizer),
        "the data": sharded or _checksum(data),
    }


def _summary(x: Any) -> object:
    """A value that ranks can compare. Of an object that has none, its type."""
    x = x.flat if isinstance(x, Parameters) else x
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
