"""Time contenders in turns, so that a slow spell of the machine hits them all."""

from collections.abc import Callable, Mapping
from time import perf_counter, sleep

SETTLE = 0.15  # seconds, for the last contender's threads to stop spinning


def seconds(work: Callable[[], object]) -> float:
    """The time of one call."""
    start = perf_counter()
    work()
    return perf_counter() - start


def best_milliseconds(
    contenders: Mapping[str, Callable[[], object]],
    turns: int = 3,
    settle: float = SETTLE,
) -> dict[str, float]:
    """Each one's best time. In a turn, quick work is repeated for 0.1 s."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(turns):
        for name, work in contenders.items():
            sleep(settle)
            end = perf_counter() + 0.1
            while perf_counter() < end:
                times[name].append(seconds(work))
    return {name: float(f"{1000 * min(seen):.4g}") for name, seen in times.items()}
