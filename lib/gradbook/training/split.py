"""A large step on several cores: each finds the gradient of its part of the batch."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from threading import Barrier, BrokenBarrierError
from typing import Any

import numpy as np

from gradbook.arrays import Array
from gradbook.backends.cpu import threads
from gradbook.layers.step import Step
from gradbook.training.batches import Batches

WORTH_A_PART = 2**20  # bytes kept for the backward pass. With fewer, Python is the cost


def parts_for(batches: Batches, B: int) -> int:
    """How many parts pay. Each has a whole gradient of its own, to be added up."""
    net, X = batches.net, batches.data[0]
    if threads.cores() == 1 or not net.is_ours():
        return 1
    worth = max(WORTH_A_PART, net.theta.flat.nbytes)
    return max(1, min(threads.cores(), B, B * net.bytes_kept(X) // worth))


@dataclass
class SplitBatches(Batches):
    """Threads share a batch as ranks would, and get the result of the whole batch."""

    parts: int = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        twins = [copy.copy(self.net) for _ in range(self.parts)]  # they share θ
        for twin in twins[1:]:  # every part moves the running statistics alike
            vars(twin)["state"] = {k: a.copy() for k, a in self.net.state.items()}
        self.shares = [Batches(twin, ()) for twin in twins]
        self.grad = self.shares[0].grad

    def evaluate(self, point: Array, batch: Sequence[Array], step: Step) -> Array:
        count = min(self.parts, step.rows)
        meeting, offers = Barrier(count), [np.zeros(0)] * count

        def add_up(me: int, array: Array) -> Array:
            offers[me] = array
            meeting.wait()
            total = np.sum(offers, axis=0)
            meeting.wait()
            return total

        def work(me: int) -> Any:
            start, stop = (step.rows * k // count for k in (me, me + 1))
            own = Step(step.seed, step.number, step.rows, np.arange(start, stop))
            own.add_up, share = partial(add_up, me), self.shares[me]
            with suppress(BrokenBarrierError):  # the part that failed will say why
                loss = share.evaluate(point, [a[start:stop] for a in batch], own)
                share.grad.flat *= own.share
                return loss * own.share

        losses = threads.together(work, count, meeting.abort)
        for share in self.shares[1:count]:
            self.grad.flat += share.grad.flat
        return np.sum(losses)
