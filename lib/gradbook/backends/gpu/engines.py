"""The three ways to take the steps on a stage, and an epoch by any of them."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cupy
import numpy as np

from gradbook.arrays import Array
from gradbook.backends.gpu import residence, resident, staging
from gradbook.backends.gpu.fused import FusedStep
from gradbook.backends.gpu.graphs import Graphs
from gradbook.backends.gpu.staging import Stage
from gradbook.backends.gpu.tiling import blocks_for
from gradbook.backends.gpu.whole_step import Objective, WholeStep, generator_state
from gradbook.backends.rule import Chain
from gradbook.optimizers.rules import Optimizer

STEPS_IN_A_GRAPH = 16
RESIDENT_STEPS = 512  # a few milliseconds, far below a display driver's patience
QUEUED = 4  # stages ahead of the card. With more, Ctrl-C would have long to wait


class Engine(NamedTuple):
    """What takes the steps, with all that it reads and writes."""

    stage: Stage
    take_steps: Graphs | resident.Resident  # on so many rows of the stage
    totals: Any  # they add up to the rows' losses
    keeps: object = None  # a graph holds addresses, not arrays
    faults: Any = None
    draws: bool = False

    @property
    def nbytes(self) -> int:
        """About how much of the card's memory it holds."""
        return self.stage.nbytes + self.take_steps.nbytes


def for_chain(
    model: Chain, data: Sequence[Array], optimizer: Optimizer, B: int
) -> Engine:
    """The resident kernel where it fits and pays, and else fused kernels in graphs."""
    sizes, dtype = model.theta.sizes, model.theta.flat.dtype
    design = data, dtype, B, len(optimizer.coefficient_names)
    plan = residence.plan(sizes, B, dtype.itemsize, resident.chip())
    if plan and residence.pays(sizes, B):
        stage = Stage(*design, RESIDENT_STEPS, resident.pitch(sizes[0], plan))
        kernel = resident.Resident(model, optimizer, stage, plan)
        return Engine(stage, kernel, kernel.totals)
    stage, step = Stage(*design, STEPS_IN_A_GRAPH), FusedStep(model, optimizer, B)
    return Engine(stage, Graphs(stage, step), step.totals, (step.point, step.ones))


def for_any_model(
    objective: Objective,
    theta: Array,
    data: Sequence[Array],
    optimizer: Optimizer,
    B: int,
) -> Engine:
    """A graph of one whole step."""
    stage = Stage(data, theta.dtype, B, len(optimizer.coefficient_names), 1)
    step = WholeStep(objective, theta, optimizer)
    graphs = Graphs(stage, step)
    faults = step.faults if step.checks else None
    return Engine(stage, graphs, step.totals, None, faults, step.draws)


class StagedEpoch:
    """Given an order of the rows, queues an epoch and returns its loss to come."""

    only_queues = True  # so the next epoch need not wait for this one's loss

    def __init__(
        self,
        engine: Engine,
        data: Sequence[Array],
        optimizer: Optimizer,
        table: Callable[[int], Array],
        seed: int,
        plain_pass: Callable[[], object],
    ) -> None:
        self.engine, self.data = engine, [staging.readable(array) for array in data]
        self.optimizer, self.table, self.seed = optimizer, table, seed
        self.plain_pass = plain_pass
        self.queued: deque[Any] = deque()

    def __call__(self, order: Array, after_steps: Callable[[int], object]) -> Array:
        engine, stage, order = self.engine, self.engine.stage, cupy.asarray(order)
        engine.totals.data.memset_async(0, engine.totals.nbytes)
        if engine.faults is not None:
            engine.faults.fill(False)
        for start in range(0, len(order), stage.rows):
            rows, t = order[start : start + stage.rows], self.optimizer.steps
            steps = blocks_for(len(rows), stage.batch_size)
            stage.fill(self.data, rows)
            staging.upload(self.table(steps), stage.table)
            if engine.draws:
                states = [generator_state(self.seed, t + k) for k in range(steps)]
                staging.upload(np.array(states), stage.seeds)
            engine.take_steps(len(rows))
            self.optimizer.steps += steps
            self._keep_pace()
            after_steps(steps)
        self._raise_any_fault()
        return engine.totals.sum() / len(order)

    def _raise_any_fault(self) -> None:
        """A graph cannot raise an error, so it notes one, and a plain pass names it."""
        if self.engine.faults is not None and self.engine.faults:
            self.plain_pass()
            raise ValueError("a layer refused its input. tuned=False will say why")

    def _keep_pace(self) -> None:
        self.queued.append(done := cupy.cuda.Event(disable_timing=True))
        done.record()
        if len(self.queued) > QUEUED:
            self.queued.popleft().synchronize()
