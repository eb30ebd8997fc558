"""Where a chapter's experiments run, and the results that it cannot measure itself."""

import json
import os
from typing import Any

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.backends import devices
from gradbook.support import layout


class Lab:
    """Reads `GRADBOOK_DEVICE` ("auto" if not set), and says which device it got.

    Whatever emulates a GPU can name it in `GRADBOOK_DEVICE_LABEL`, and set
    `GRADBOOK_SMALL` to the number of rows that it can bear. The chapters then leave out
    their timings of the GPU.

    Attributes:
        device: "cpu" or "gpu".
        label: What to call it.
        small: That number of rows, or 0 for full size.
    """

    def __init__(self) -> None:
        self.device = devices.chosen(os.environ.get("GRADBOOK_DEVICE") or "auto")
        self.label, self.small = "the CPU", 0
        if self.device == "gpu":
            label = os.environ.get("GRADBOOK_DEVICE_LABEL")
            self.label = label or f"the GPU ({devices.gpu_name()})"
            self.small = int(os.environ.get("GRADBOOK_SMALL") or 0)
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
