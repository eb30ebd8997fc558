"""The GPU's tuned path: capture many fused steps in a CUDA graph, and replay it."""

from collections.abc import Callable, Sequence
from typing import Any

import cupy

from gradbook.arrays import Array
from gradbook.backends.gpu.fused import FusedStep, Launch

STEPS_IN_A_GRAPH = 16


def capture(steps: Sequence[Sequence[Launch]], cursor: Array) -> Any:
    """A graph that takes these steps, and then moves the cursor past them."""
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        try:
            for offset, launches in enumerate(steps):
                for launch in launches:
                    launch(offset)
            cursor += len(steps)
        finally:
            graph = stream.end_capture()
    return graph


class CapturedEpoch:
    """Called with an order of the rows, queues an epoch and returns its loss to come.

    The memory pool knows nothing of graphs, so this object keeps alive every array
    that they use, and nothing is allocated while they are captured.
    """

    def __init__(self, step: FusedStep, table: Callable[[int], Array]) -> None:
        self.step, self.table = step, table
        batches, short = divmod(len(step.X), step.batch_size)
        repeats, left = divmod(batches, STEPS_IN_A_GRAPH)
        self.full = step.launches(step.batch_size)
        self.last = [self.full] * left + ([step.launches(short)] if short else [])
        step.cursor += 0  # compile this kernel now, and not during the capture
        self.graphs = []
        for steps, times in [([self.full] * STEPS_IN_A_GRAPH, repeats), (self.last, 1)]:
            if steps and times:
                self.graphs += [(capture(steps, step.cursor), len(steps))] * times

    def __call__(self, order: Array, after_steps: Callable[[int], object]) -> Array:
        step, optimizer = self.step, self.step.optimizer
        step.order.set(order)
        step.table.set(self.table(len(step.table)))
        step.cursor.fill(0)
        step.squares.fill(0)
        step.point.flat[...] = optimizer.probe(step.theta, *step.state)
        for graph, steps in self.graphs:
            graph.launch()
            optimizer.steps += steps
            after_steps(steps)
        total = step.losses.sum(dtype="float64")
        if step.model.weight_decay:
            total += step.model.weight_decay / 2 * step.squares.sum()
        return total / len(order)
