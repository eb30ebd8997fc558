"""A progress bar that costs a short run nothing."""

from time import monotonic
from typing import Any, Self

PATIENCE = 2  # seconds


class Progress:
    """Shown at once if `wanted`, never if not, and after a wait if that is None."""

    def __init__(self, steps: int, wanted: bool | None) -> None:
        self.steps, self.done, self.start = steps, 0, monotonic()
        self.wait = PATIENCE if wanted is None else 0 if wanted else float("inf")
        self.bar: Any = None

    def advance(self, steps: int = 1) -> None:
        """Count steps."""
        self.done += steps
        if self.bar is not None:
            self.bar.update(steps)
        elif monotonic() - self.start >= self.wait:
            from tqdm import tqdm  # slow to import

            self.bar = tqdm(total=self.steps, initial=self.done, unit="step")

    def show(self, figures: dict[str, float]) -> None:
        """Put the latest figures beside the bar."""
        if self.bar is not None:
            self.bar.set_postfix(figures, refresh=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
