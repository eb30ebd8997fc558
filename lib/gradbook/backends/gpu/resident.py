"""Many steps of a small `Network` as one kernel, whose weights stay on the chip."""

from typing import Any

import cupy
import numpy as np

from gradbook.backends.gpu import kernels
from gradbook.backends.gpu.residence import (
    MOST_LAYERS,
    MOST_STATE,
    Chip,
    Plan,
    in_fours,
)
from gradbook.backends.gpu.staging import Stage, address
from gradbook.backends.gpu.tiling import blocks_for
from gradbook.backends.rule import Chain
from gradbook.optimizers.rules import Optimizer

LAYER = np.dtype([("sizes", "int32", 8), ("arrays", "uint64", 4)])  # as in job.cu


def chip() -> Chip:
    """The card in use. One that cannot run our barrier offers no multiprocessors."""
    runtime, card = cupy.cuda.runtime, cupy.cuda.runtime.getDevice()
    together, count, shared = (
        runtime.deviceGetAttribute(getattr(runtime, f"cudaDevAttr{name}"), card)
        for name in (
            "CooperativeLaunch",
            "MultiProcessorCount",
            "MaxSharedMemoryPerBlockOptin",
        )
    )
    is_new_enough = int(cupy.cuda.Device().compute_capability) >= 70
    return Chip(count if together and is_new_enough else 0, shared)


def pitch(inputs: int, plan: Plan) -> int:
    """The length of a row of inputs, with a 1 for the bias, in whole tiles."""
    return plan.tile.inputs * blocks_for(inputs + 1, plan.tile.inputs)


class Resident:
    """Takes the steps on a stage, whose rows have the first layer's `pitch`.

    Attributes:
        totals: The losses so far, as each thread has seen them.
    """

    def __init__(
        self, model: Chain, optimizer: Optimizer, stage: Stage, plan: Plan
    ) -> None:
        self.plan, self.dtype = plan, model.theta.flat.dtype
        formulas = model.activation, model.loss, optimizer
        self.kernel = kernels.resident(self.dtype, *formulas, plan.tile).compiled()
        self.kernel.max_dynamic_shared_size_bytes = chip().shared_bytes
        self.totals = cupy.zeros(plan.blocks * plan.tile.warps * 32)
        self.arrivals = cupy.zeros(1, "uint32")
        self.arrays: list[Any] = []  # all that the job points into
        self.job = self._job(model, optimizer, stage)
        self.nbytes = sum(array.nbytes for array in self.arrays)

    def __call__(self, rows: int) -> None:
        self.arrivals.data.memset_async(0, self.arrivals.nbytes)
        shape = (self.plan.blocks,), (32, self.plan.tile.warps)
        self.kernel(*shape, (self.job, rows), shared_mem=self.plan.shared_bytes)

    def _job(self, model: Chain, optimizer: Optimizer, stage: Stage) -> Any:
        """The `Job` of job.cu."""
        plan, B, sizes = self.plan, stage.batch_size, model.theta.sizes
        X, y, *weight = stage.data
        fields = [("sizes", "int32", 8), ("weight_decay", self.dtype)]
        fields += [("arrays", "uint64", MOST_STATE + 7), ("layers", LAYER, MOST_LAYERS)]
        job = np.zeros(1, np.dtype(fields, align=True))
        job["weight_decay"] = model.weight_decay
        band = plan.rows_at_once, plan.bands
        team = plan.team_size, plan.team_memory, in_fours(max(sizes[1:]))
        job["sizes"] = len(plan.tiles), sum(plan.tiles), B, *band, *team
        for l in range(len(plan.tiles)):
            job["layers"][0, l] = self._layer(model, l, B, X)
        parts = self._zeros(B, plan.tiles[0] * plan.tile.units)
        state = [*optimizer.state_for(model.theta.flat), *[None] * MOST_STATE]
        arrays = [model.theta.flat, *state[:MOST_STATE], parts, stage.table]
        arrays += [weight[0] if weight else None, y, self.totals, self.arrivals]
        job["arrays"] = list(map(address, arrays))
        return job

    def _layer(self, model: Chain, l: int, B: int, X: Any) -> tuple[list[int], ...]:
        plan, theta = self.plan, model.theta
        units, inputs = theta.weights[l].shape
        wide, tall = (
            pitch(inputs, plan),
            plan.tile.units * blocks_for(units, plan.tile.units),
        )
        places = [
            (address(part[l]) - address(theta.flat)) // self.dtype.itemsize
            for part in (theta.weights, theta.biases)
        ]
        slope = sum(map(in_fours, theta.sizes[1 : l + 1]))
        A = self._zeros(B, wide) if l else X
        A[:, inputs] = 1
        shared = [self._zeros(tall * wide * (l > 0)) for _ in range(2)]
        arrays = list(map(address, [A, self._zeros(B, tall), *shared]))
        return [inputs, units, wide, tall, sum(plan.tiles[:l]), *places, slope], arrays

    def _zeros(self, *shape: int) -> Any:
        self.arrays.append(cupy.zeros(shape, self.dtype))
        return self.arrays[-1]
