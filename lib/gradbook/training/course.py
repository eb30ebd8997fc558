"""Take whole epochs or none: one that fails or is interrupted leaves no trace."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from gradbook.arrays import Array, array_module, to_host
from gradbook.base_model import BaseModel
from gradbook.optimizers.rules import Optimizer
from gradbook.optimizers.schedules import is_plain
from gradbook.training import watching
from gradbook.training.epochs import Runner
from gradbook.training.progress import Progress

UNCHECKED_SECONDS = 0.1  # of work that a GPU may be given before anyone looks at it


class _CloserLook(Exception):
    """Among epochs that were run together, one is suspect."""


@dataclass
class Course:
    """The epochs of one call of `train`."""

    net: BaseModel
    optimizer: Optimizer
    run: Runner
    order: Callable[[int], Array]  # of the rows, from the epoch's number
    check: Callable[[float, float], None]  # raises, given the loss and `largest`
    bar: Progress

    def __post_init__(self) -> None:
        # Epochs that run none of the user's code can be redone with no one the wiser.
        only_queues = hasattr(self.run, "only_queues")
        self.may_hurry = only_queues and is_plain(self.optimizer.lr)
        self.together = 1

    def advance(self, most: int) -> list[float]:
        """Take one epoch or, to keep a GPU from waiting, several. Return the losses."""
        count, steps = min(most, self.together), self.optimizer.steps
        start = perf_counter()
        try:
            # Overflow is reported once, as divergence, not warned of at every step.
            with _all_or_nothing(self.net, self.optimizer), np.errstate(all="ignore"):
                losses = self._take(count)
        except _CloserLook as taken:
            self.bar.advance(steps - taken.args[0])
            self.may_hurry, self.together = False, 1
            return []
        if self.may_hurry:
            seconds_each = (perf_counter() - start) / count
            self.together = 1 + int(UNCHECKED_SECONDS / seconds_each)
        return losses

    def _take(self, count: int) -> list[float]:
        net, optimizer = self.net, self.optimizer
        report = array_module(net.theta.flat).empty(count + 1)
        for k in range(count):
            report[k] = self.run(self.order(optimizer.epochs + k), self.bar.advance)
        report[-1] = watching.largest(net, optimizer)  # an overflow never goes away
        *losses, largest = to_host(report).tolist()
        if count > 1 and not all(watching.is_calm(loss, largest) for loss in losses):
            raise _CloserLook(optimizer.steps)
        self.check(losses[-1], largest)
        optimizer.epochs += count
        return losses


@contextmanager
def _all_or_nothing(net: BaseModel, optimizer: Optimizer) -> Iterator[None]:
    theta, kept = net.theta.flat.copy(), {k: a.copy() for k, a in net.state.items()}
    state = dict(optimizer.state)
    values = {name: copy.copy(value) for name, value in state.items()}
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
        for name, array in kept.items():
            net.state[name][...] = array
        for name, value in values.items():
            if isinstance(value, type(theta)):
                state[name][...] = value  # in place: a GPU's graph has its address
            else:
                state[name] = value
        error.add_note(
            "The network and the optimizer are as they were after "
            f"{optimizer.epochs} complete epochs."
        )
        raise
