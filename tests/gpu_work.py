"""Tell whether a chapter's experiments really used the GPU."""

import sys

import cupy

from gradbook.backends import devices
from gradbook.training import loop

MORE_THAN_SETTING_UP = 20


class Work(cupy.cuda.MemoryHook):
    """Counts launches on the emulator. A real card keeps no count, so there it counts
    the arrays that CuPy makes for its kernels' results."""

    results = in_epochs = 0

    def malloc_preprocess(self, **_):
        self.results += 1

    def so_far(self):
        emulator = sys.modules.get("emulator.device")
        return emulator.counts["kernel"] if emulator else self.results

    def require(self, in_epochs):
        total = self.so_far() - self.at_first
        assert total > MORE_THAN_SETTING_UP, "the chapter hardly used the GPU"
        assert self.in_epochs or not in_epochs, "no epoch ran on the GPU"
        print(f"GPU work: {total}, of which {self.in_epochs} in epochs")


def watch():
    """Count from now until the process ends."""
    devices.chosen("gpu")  # trying the GPU out launches kernels, which must not count
    work, run_epochs = Work().__enter__(), loop._history
    work.at_first = work.so_far()

    def counting(*arguments, **options):
        before = work.so_far()
        try:
            return run_epochs(*arguments, **options)
        finally:
            work.in_epochs += work.so_far() - before

    loop._history = counting
    return work
