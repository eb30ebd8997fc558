"""The training loop: shuffle, cut into batches, and step."""

import math
from collections.abc import Sized
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from gradbook.adaptive import OPTIMIZERS
from gradbook.arrays import Array, array_module, to_host
from gradbook.backends import devices, ranks
from gradbook.backends.cpu import heap, threads
from gradbook.base_model import BLOCK_ROWS, BaseModel
from gradbook.model import Model
from gradbook.muon import Muon
from gradbook.optimizers.rules import Optimizer
from gradbook.support import inputs, overrides
from gradbook.training import matrices, parallel, watching
from gradbook.training.batches import Batches, BatchTransform
from gradbook.training.course import Course
from gradbook.training.epochs import choose_runner
from gradbook.training.progress import Progress
from gradbook.training.shuffles import epoch_order, order_in_advance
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
    net: BaseModel,
    X: Array,
    y: Array,
    optimizer: Optimizer,
    *,
    epochs: int = 1,
    batch_size: int = 32,
    seed: int = 0,
    shuffle: bool = True,
    sample_weight: Array | None = None,
    transform: BatchTransform | None = None,
    validation: tuple[Array, Array] | None = None,
    progress: bool | None = None,
    tuned: bool | str | None = None,
    comm: Any = None,
    sharded: bool = False,
) -> History:
    """Train `net` in place on the samples in the rows of X.

    Two calls of five epochs equal one call of ten. If an epoch is cut short, by
    Ctrl-C or by an error, the network and the optimizer go back to the end of the
    epoch before, and the next call carries on from there. (A GPU may go back by a few
    quick epochs: a tenth of a second's worth.)

    Args:
        epochs: How many more times to go through the data.
        batch_size: Samples in each step. The last batch of an epoch may be short.
        seed: With the number of epochs completed, fixes the order of the samples.
            With the number of steps, it fixes dropout's masks and `transform`'s rng.
        shuffle: If False, every epoch takes the rows in their own order.
        sample_weight: How much each row counts. Only the ratios matter.
        transform: A function ``(X, y, rng)`` that returns the X and y to train on, for
            augmentation. It gets a NumPy copy of each batch, and never `validation`.
        validation: Data ``(X, y)`` to measure after each epoch, never trained on.
        progress: Whether to show a bar. By default one appears after two seconds.
        tuned: False runs the formulas line by line. True gives the same result to
            rounding, faster: compiled kernels for a `Network` on the CPU, if Numba is
            installed, and one long kernel or a CUDA graph for any model on the GPU. It
            allows no `transform` and no code of your own. Then, if the rate too is the
            library's, the default is True from 12 steps an epoch. "numba" is True on
            the CPU, but raises if Numba is missing.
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
        if not isinstance(net, BaseModel):
            raise inputs.not_a_model(net, "a model, such as gb.Model(layers)")
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"expected an optimizer such as SGD(0.1): {optimizer!r}")
        _require_own_gradient_is_used(net)
        epochs = inputs.whole_number(epochs, "epochs", 0)
        batch_size = inputs.whole_number(batch_size, "batch_size", 1)
        seed = inputs.whole_number(seed, "seed", 0)
        inputs.numbers(net.theta.flat, "net.theta.flat")
        if sharded and alone:
            raise ValueError("sharded=True needs comm")
        data = _checked_data(net, X, y, sample_weight, transform, sharded)
        if validation is not None:
            if not isinstance(validation, Sized) or len(validation) != 2:
                raise ValueError("validation must be a pair (X, y)")
            validation = net.checked_data(*validation, prefix="validation ")
        _prepare_state(net, optimizer)

        team = None if alone else ranks.Team(comm, len(data[0]), sharded)
        N = len(data[0]) if team is None else team.all_rows
        steps = math.ceil(N / batch_size)
        end = watching.early_end(optimizer, epochs, steps)
        if team is None:
            batches = Batches(net, data, seed, transform)
            run = choose_runner(batches, optimizer, min(batch_size, N), tuned)
        else:
            data = parallel.with_stand_in(
                data, "cpu" if transform else net.device, team
            )
            batches = parallel.SharedBatches(net, data, seed, transform, team=team)
            job = parallel.describe_job(batches, optimizer) | {"the schedule": end}
            job |= {"epochs": epochs, "batch_size": batch_size, "seed": seed}
            job |= {"shuffle": shuffle, "sharded": sharded, "tuned": tuned}
            team.require_same(job | {"sample_weight": sample_weight is not None})
            inputs.whole_number(N, "the number of rows", 1)
            if sharded and sample_weight is not None:
                data.append(parallel.shard_weights(sample_weight, net, team))
            run = parallel.choose_shared_runner(batches, optimizer, batch_size, tuned)
            progress = progress if comm.rank == 0 else False
        if end is not None:
            raise watching.run_out(end, optimizer.steps + epochs * steps, steps)
        if net.uses_step and epochs and 1 in (batch_size, N % batch_size):
            _rehearse_one_row(batches, N, batch_size)
        shuffled = order_in_advance if net.device == "gpu" else epoch_order
        order = partial(shuffled, N, seed) if shuffle else lambda _: np.arange(N)
        objectives = _objectives(batches, optimizer, team)
        check = partial(watching.check_epoch, net, optimizer, steps, objectives)
        by_layers = isinstance(net, Model) and net.device == "cpu"
        memory = heap.keeping_freed_memory if by_layers else nullcontext
        # A rank has no threads of ours, so BLAS keeps its share of the cores.
        cores = threads.team if net.device == "cpu" and alone else nullcontext
        with Progress(epochs * steps, progress) as bar, memory(), cores():
            course = Course(net, optimizer, run, order, check, bar)
            return _history(course, epochs, validation)


def _history(
    course: Course, epochs: int, validation: tuple[Array, Array] | None
) -> History:
    history, net = History(), course.net
    while left := epochs - len(history.loss):
        history.loss += course.advance(left if validation is None else 1)
        if validation is not None:
            objective, accuracy = net.measure(*validation)
            history.validation_loss.append(objective)
            history.validation_accuracy += [accuracy] * net.classifies
        course.bar.show({k: seen[-1] for k, seen in vars(history).items() if seen})
    return history


def _require_own_gradient_is_used(net: BaseModel) -> None:
    own = overrides.of(net)
    if "loss_and_gradient" in own and "objective_at" not in own:
        raise TypeError(
            "train would ignore this network's own loss_and_gradient. Override "
            "objective_at instead, which both of them call."
        )


def _checked_data(
    net: BaseModel,
    X: Array,
    y: Array,
    sample_weight: Array | None,
    transform: BatchTransform | None,
    sharded: bool,
) -> list[Array]:
    if sharded and len(X) == len(y) == 0:
        return [np.empty(0), np.empty(0)]
    if transform is None:
        data = list(net.checked_data(X, y))
    elif callable(transform):  # it may change their shapes
        X, y = to_host(inputs.numbers(X, "X")), to_host(inputs.numbers(y, "y"))
        data = [X, inputs.one_per_row(y, len(X), "y")]
    else:
        raise TypeError(f"transform must be a function (X, y, rng): {transform!r}")
    if sample_weight is not None and not sharded:
        weights = inputs.sample_weights(sample_weight, len(data[0]), net.dtype)
        data.append(devices.to_device(weights, net.device))
    return data


def _rehearse_one_row(batches: Batches, N: int, batch_size: int) -> None:
    """Batch normalization refuses a lone row. Say so now, and not an epoch later."""
    X, y, *_ = batches.take(batches.placed(np.arange(1)), 0)
    try:
        batches.net.copy().loss_and_gradient(X, y)
    except ValueError as error:
        lone = f"{N} rows in batches of {batch_size} leave a batch of one"
        raise ValueError(f"{lone}, and with that, {error}") from None


def _prepare_state(net: BaseModel, optimizer: Optimizer) -> None:
    """Check what may have been assigned since the last call, and fit it to `net`."""
    theta, xp = net.theta.flat, array_module(net.theta.flat)
    inputs.whole_number(optimizer.steps, "optimizer.steps", 0)
    inputs.whole_number(optimizer.epochs, "optimizer.epochs", 0)
    for name, array in optimizer.state.items():
        optimizer.state[name] = array = devices.to_device(array, net.device)
        if type(optimizer) in (*OPTIMIZERS.values(), Muon):
            inputs.choice(name, dict.fromkeys(optimizer.state_names), "a key of state")
            optimizer.state[name] = xp.ascontiguousarray(array, theta.dtype)
    optimizer.state_for(theta)
    optimizer.weights = slice(len(net.theta.all_weights))
    if "is_bias" in optimizer.state:
        optimizer.state["is_bias"][optimizer.weights.stop :] = 1
    if isinstance(optimizer, Muon):
        optimizer.matrices, optimizer.rest = matrices.divide(net)
    first = optimizer.first_theta
    if first is None or first.shape != theta.shape or optimizer.epochs == 0:
        optimizer.first_theta = np.array(to_host(theta))


def _objectives(
    batches: Batches, optimizer: Optimizer, team: ranks.Team | None
) -> watching.Objectives:
    net, rows = batches.net, len(batches.data[0]) if team is None else team.rows

    def at(theta: Any) -> float:
        own, sums = net.theta.flat.copy(), np.array([0.0, rows])
        net.theta.flat[...] = devices.to_device(theta, net.device)
        for start in range(0, rows, BLOCK_ROWS):
            X, y, *_ = batches.take(np.arange(start, min(start + BLOCK_ROWS, rows)), 0)
            sums[0] += len(X) * net.objective(X, y)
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
