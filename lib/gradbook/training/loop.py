"""The training loop: shuffle, cut into batches, and step."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from gradbook.adaptive import OPTIMIZERS
from gradbook.arrays import Array, array_module, to_host
from gradbook.backends import devices, ranks
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.support import inputs, overrides
from gradbook.training import watching
from gradbook.training.epochs import Runner, choose_runner, epoch_order
from gradbook.training.parallel import choose_shared_runner, describe_job, shard_weights
from gradbook.training.progress import Progress
from gradbook.training.watching import DivergenceError, ScheduleError


@dataclass
class History:
    """What one call of `train` saw, with an entry for each epoch.

    Attributes:
        loss: The objective of each batch as it was met, averaged over the samples.
        validation_loss: The objective on the validation data after the epoch.
        validation_accuracy: The accuracy there, if the network classifies.
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)


@devices.explaining_full_memory()
def train(
    net: Network,
    X: Array,
    y: Array,
    optimizer: Optimizer,
    *,
    epochs: int = 1,
    batch_size: int = 32,
    seed: int = 0,
    shuffle: bool = True,
    sample_weight: Array | None = None,
    validation: tuple[Array, Array] | None = None,
    progress: bool | None = None,
    tuned: bool | str | None = None,
    comm: Any = None,
    sharded: bool = False,
) -> History:
    """Train `net` in place on the samples in the rows of X.

    Two calls of five epochs equal one call of ten. If an epoch is cut short, by
    Ctrl-C or by an error, the network and the optimizer go back to the end of the
    epoch before, and the next call carries on from there.

    Args:
        epochs: How many more times to go through the data.
        batch_size: Samples in each step. The last batch of an epoch may be short.
        seed: With the number of epochs completed, fixes the order of the samples.
        shuffle: If False, every epoch takes the rows in their own order.
        sample_weight: How much each row counts. Only the ratios matter.
        validation: Data ``(X, y)`` to measure after each epoch, never trained on.
        progress: Whether to show a bar. By default one appears after two seconds.
        tuned: False runs the formulas line by line. True gives the same result to
            rounding, faster: replayed calls on the CPU, and fused kernels in a CUDA
            graph on the GPU. It refuses a network or an optimizer with code of your
            own. The default is True if all of the code, the rate included, is the
            library's, from 12 steps an epoch, unless a GPU's steps are large enough to
            keep it busy. "numba" compiles the CPU's step, which takes a few seconds
            and pays on long runs of small batches.
        comm: An mpi4py communicator, whose ranks all make this call and share each
            batch. They end with the weights that one process would, to rounding.
        sharded: With `comm`, X, y and `sample_weight` are this rank's rows alone,
            perhaps none. The data is then the ranks' rows end to end.

    Raises:
        DivergenceError: The weights or the optimizer's state stopped being finite, or
            the loss rose to a million times what it was when the optimizer began.
        ValueError: Among other bad input, a schedule that has run out, so that a
            whole epoch would be taken at a rate of 0.
    """
    alone, raised_by_all = comm is None, (DivergenceError, ScheduleError)
    with nullcontext() if alone else ranks.working_together(comm, raised_by_all):
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"expected an optimizer such as SGD(0.1): {optimizer!r}")
        _require_own_gradient_is_used(net)
        inputs.whole_number(epochs, "epochs", 0)
        inputs.whole_number(batch_size, "batch_size", 1)
        inputs.whole_number(seed, "seed", 0)
        inputs.numbers(net.theta.flat, "net.theta.flat")
        if sharded and alone:
            raise ValueError("sharded=True needs comm")
        data = _checked_data(net, X, y, sample_weight, sharded)
        if validation is not None:
            if len(validation) != 2:
                raise ValueError("validation must be a pair (X, y)")
            validation = net.checked_data(*validation, prefix="validation ")
        _prepare_state(net, optimizer)

        team = None if alone else ranks.Team(comm, len(data[0]), sharded)
        N = len(data[0]) if team is None else team.all_rows
        steps = math.ceil(N / batch_size)
        end = watching.early_end(optimizer, epochs, steps)
        if team is None:
            run = choose_runner(net, data, optimizer, min(batch_size, N), tuned)
        else:
            job = describe_job(net, data, optimizer, sharded) | {"the schedule": end}
            job |= {"epochs": epochs, "batch_size": batch_size, "seed": seed}
            job |= {"shuffle": shuffle, "sharded": sharded, "tuned": tuned}
            team.require_same(job | {"sample_weight": sample_weight is not None})
            inputs.whole_number(N, "the number of rows", 1)
            if sharded and sample_weight is not None:
                data.append(shard_weights(sample_weight, net, team))
            run = choose_shared_runner(net, data, optimizer, batch_size, team, tuned)
            progress = progress if comm.rank == 0 else False
        if end is not None:
            raise watching.run_out(end, optimizer.steps + epochs * steps, steps)
        numbers = range(optimizer.epochs, optimizer.epochs + epochs)
        orders = (epoch_order(N, seed, e) if shuffle else np.arange(N) for e in numbers)
        objectives = _objectives(net, optimizer, data, team)
        check = partial(watching.check_epoch, net, optimizer, steps, objectives)
        with Progress(epochs * steps, progress) as bar:
            return _run_epochs(net, optimizer, run, orders, check, validation, bar)


def _run_epochs(
    net: Network,
    optimizer: Optimizer,
    run: Runner,
    orders: Iterator[Array],
    check: Callable[[float], None],
    validation: tuple[Array, Array] | None,
    bar: Progress,
) -> History:
    history, order = History(), next(orders, None)
    while order is not None:
        # Overflow is reported once, as divergence, not warned of at every step.
        with _all_or_nothing(net, optimizer), np.errstate(all="ignore"):
            mean_loss = run(order, bar.advance)
            order = next(orders, None)  # shuffle while a GPU is still at work
            loss = float(mean_loss)
            check(loss)
            optimizer.epochs += 1
        history.loss.append(loss)
        if validation is not None:
            _validate(net, *validation, history)
        bar.show({name: seen[-1] for name, seen in vars(history).items() if seen})
    return history


def _require_own_gradient_is_used(net: Network) -> None:
    own = overrides.of(net)
    if "loss_and_gradient" in own and "objective_at" not in own:
        raise TypeError(
            "train would ignore this network's own loss_and_gradient. Override "
            "objective_at instead, which both of them call."
        )


def _checked_data(
    net: Network, X: Array, y: Array, sample_weight: Array | None, sharded: bool
) -> list[Array]:
    if sharded and len(X) == len(y) == 0:
        return [np.empty(0), np.empty(0)]
    data = list(net.checked_data(X, y))
    if sample_weight is not None and not sharded:
        weights = inputs.sample_weights(sample_weight, len(data[0]), net.dtype)
        data.append(devices.to_device(weights, net.device))
    return data


def _prepare_state(net: Network, optimizer: Optimizer) -> None:
    """Check what may have been assigned since the last call, and fit it to `net`."""
    theta, xp = net.theta.flat, array_module(net.theta.flat)
    inputs.whole_number(optimizer.steps, "optimizer.steps", 0)
    inputs.whole_number(optimizer.epochs, "optimizer.epochs", 0)
    for name, array in optimizer.state.items():
        optimizer.state[name] = array = devices.to_device(array, net.device)
        if type(optimizer) in OPTIMIZERS.values():
            inputs.choice(name, dict.fromkeys(optimizer.state_names), "a key of state")
            optimizer.state[name] = xp.ascontiguousarray(array, theta.dtype)
    optimizer.state_for(theta)
    if "is_bias" in optimizer.state:
        optimizer.state["is_bias"][len(net.theta.all_weights) :] = 1
    first = optimizer.first_theta
    if first is None or first.shape != theta.shape or optimizer.epochs == 0:
        optimizer.first_theta = np.array(to_host(theta))


def _objectives(
    net: Network, optimizer: Optimizer, data: list[Array], team: ranks.Team | None
) -> watching.Objectives:
    def at(theta: Any) -> float:
        rows, own = len(data[0]), net.theta.flat.copy()
        net.theta.flat[...] = devices.to_device(theta, net.device)
        sums = np.array([rows * net.objective(*data[:2]) if rows else 0.0, rows])
        net.theta.flat[...] = own
        if team is not None:  # every rank must reach the same verdict
            team.add_up(sums)
        return sums[0] / sums[1]

    @cache
    def limit() -> float:
        """A loss that is falling, from weights that a user set, is no blow-up."""
        return max(watching.BLOW_UP * at(optimizer.first_theta), at(start))

    start = net.theta.flat.copy()
    return watching.Objectives(lambda: at(net.theta.flat), limit)


@contextmanager
def _all_or_nothing(net: Network, optimizer: Optimizer) -> Iterator[None]:
    theta = net.theta.flat.copy()
    state = {name: copy.copy(array) for name, array in optimizer.state.items()}
    attributes = dict(vars(net)), vars(optimizer) | {"state": state}
    chance = [
        (x.bit_generator, x.bit_generator.state)
        for before in attributes
        for x in before.values()
        if isinstance(x, np.random.Generator)
    ]
    try:
        yield
    except BaseException as error:
        for owner, before in zip((net, optimizer), attributes, strict=True):
            vars(owner).clear()
            vars(owner).update(before)
        for generator, place in chance:
            generator.state = place
        net.theta.flat[...] = theta
        error.add_note(
            "The network and the optimizer are as they were after "
            f"{optimizer.epochs} complete epochs."
        )
        raise


def _validate(net: Network, X: Array, y: Array, history: History) -> None:
    z = net.last_sums(X)
    history.validation_loss.append(net.objective_of(z, y))
    if net.classifies:
        history.validation_accuracy.append(float((net.predictions_of(z) == y).mean()))
