"""A large step on several cores: each finds the gradient of its part of the batch."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from threading import Barrier, BrokenBarrierError
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.backends import cpu
from gradbook.backends.cpu import threads
from gradbook.base_model import BaseModel
from gradbook.layers.step import Step
from gradbook.model import Model
from gradbook.parameters import Shape
from gradbook.training.batches import Batches

WORTH_A_PART = 2**20  # bytes kept for the backward pass. With fewer, Python is the cost
WORTH_COMPILED_LAYERS = 2**21  # the same bytes
WORTH_BLAS_THREADS = 2 * 10**8  # rows times parameters


def parts_for(net: BaseModel, X: Array) -> int:
    """How many parts pay. Each has a whole gradient of its own, to be added up."""
    worth = max(WORTH_A_PART, net.theta.flat.nbytes)
    return max(1, min(threads.cores(), len(X), len(X) * net.bytes_kept(X) // worth))


def stand_ins_for(net: BaseModel, X: Array) -> Mapping[type, type]:
    """Compiled layers, if the step is large enough to repay their loading."""
    is_large = len(X) * net.bytes_kept(X) >= WORTH_COMPILED_LAYERS
    if not (isinstance(net, Model) and is_large and cpu.can_compile()):
        return {}
    from gradbook.backends.cpu.stand_ins import LAYERS  # it imports llvmlite

    return LAYERS


@dataclass
class SplitBatches(Batches):
    """Threads share a batch as ranks would, and get the result of the whole batch.

    If `as_written`, nothing is split or compiled. A large step that is not split leaves
    the cores to BLAS.
    """

    as_written: bool = False

    def __post_init__(self) -> None:
        # By X's shape, which a transform may change.
        self.plans: dict[Shape, tuple[int, Mapping[type, type]]] = {}
        self.shares: list[Batches] = []

    def evaluate(self, point: Array, batch: Sequence[Array], step: Step) -> Array:
        net, X = self.net, batch[0]
        if not (self.as_written or X.shape in self.plans):
            self.plans[X.shape] = parts_for(net, X), stand_ins_for(net, X)
        count, step.stand_ins = self.plans.get(X.shape, (1, {}))
        if count == 1:
            is_large = len(X) * len(point) >= WORTH_BLAS_THREADS
            with threads.left_to_blas() if is_large else nullcontext():
                return super().evaluate(point, batch, step)
        self._renew_shares(count)
        meeting, offers = Barrier(count), [np.zeros(0)] * count

        def add_up(me: int, array: Array) -> Array:
            offers[me] = array
            meeting.wait()
            total = np.sum(offers, axis=0)
            meeting.wait()
            return total

        def work(me: int) -> Any:
            start, stop = (step.rows * k // count for k in (me, me + 1))
            own = replace(step, places=np.arange(start, stop))
            own.add_up, share = partial(add_up, me), self.shares[me]
            with suppress(BrokenBarrierError):  # the part that failed will say why
                loss = share.evaluate(point, [a[start:stop] for a in batch], own)
                share.grad.flat *= own.share
                return loss * own.share

        losses = threads.together(work, count, meeting.abort)
        for share in self.shares[1:count]:
            self.grad.flat += share.grad.flat
        return np.sum(losses)

    def _renew_shares(self, count: int) -> None:
        """At every step, since a schedule may have assigned to the model."""
        self.shares += [Batches(self.net, ()) for _ in range(len(self.shares), count)]
        self.shares[0].net, self.shares[0].grad = self.net, self.grad
        for share in self.shares[1:count]:
            share.net = copy.copy(self.net)  # it shares θ
            # Every part moves the running statistics, which are vectors and counts.
            vars(share.net)["state"] = {
                k: a.copy() if a.ndim < 2 else a for k, a in self.net.state.items()
            }
