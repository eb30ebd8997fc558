"""Where a chapter's experiments run, and the results that it cannot measure itself."""

import copy
import json
import os
from functools import partial
from typing import Any

import numpy as np

import gradbook
from gradbook.arrays import Array, to_host
from gradbook.backends import devices
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.support import layout
from gradbook.training.loop import History, train


class Lab:
    """Reads `GRADBOOK_DEVICE` ("auto" if not set), and says which device it got.

    A test harness can set `GRADBOOK_DEVICE_LABEL`, and `GRADBOOK_SMALL` to a number of
    rows. Each `gb.train` on the GPU then trains on only that many, and must agree with
    the CPU, which goes on to do the full run so that the chapter's claims still hold.

    Attributes:
        device: "cpu" or "gpu".
        label: What to call it.
        small: The harness's number of rows, or 0 for full size.
    """

    def __init__(self) -> None:
        self.device = devices.chosen(os.environ.get("GRADBOOK_DEVICE") or "auto")
        self.label, self.small = "the CPU", 0
        if self.device == "gpu":
            label = os.environ.get("GRADBOOK_DEVICE_LABEL")
            self.label = label or f"the GPU ({devices.gpu_name()})"
            self.small = int(os.environ.get("GRADBOOK_SMALL") or 0)
        if self.small:
            vars(gradbook)["train"] = partial(_rehearse, self.small)
        size = ", at a small size" if self.small else ""
        print(f"This run's experiments use {self.label}{size}.")


def recorded(name: str) -> dict[str, Any] | None:
    """A benchmark's results, with their date and machine; None if there are none."""
    path = layout.results_folder() / f"{name}.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else None


def assert_agreement(on_gpu: Array, on_cpu: Array, start: Array | float = 0.0) -> None:
    """Two devices went from `start` to the same place, but for float32 rounding."""
    size, gap = np.linalg.norm, to_host(on_gpu) - on_cpu
    if not size(gap) <= 1e-4 * size(on_cpu - start) + 1e-6 * size(on_cpu):
        raise AssertionError(
            f"the GPU and the CPU differ by up to {abs(gap).max():.2g}"
        )


def _rehearse(
    rows: int, net: Network, X: Array, y: Array, optimizer: Optimizer, **options: Any
) -> History:
    if net.device == "cpu":
        return train(net, X, y, optimizer, **options)
    on_host, trials = net.copy("cpu"), [net.copy("gpu"), net.copy("cpu")]
    for trial in trials:
        short: Any = {"batch_size": rows * 2 // 5, "tuned": options.get("tuned")}
        train(trial, X[:rows], y[:rows], copy.deepcopy(optimizer), **short)
    assert_agreement(*(n.theta.flat for n in [*trials, on_host]))
    try:
        return train(on_host, X, y, optimizer, **options)
    finally:
        net.theta.flat[...] = devices.to_device(on_host.theta.flat, "gpu")
