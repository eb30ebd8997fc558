"""Time an AdamW step of deeper models beside PyTorch's, and measure its memory.

It takes about two minutes on two cores.
"""

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from deep_models import CASES, TORCH_LAYERS, Case
from recording import record
from timing import best_milliseconds

import gradbook as gb
from gradbook import layers as nn

STEPS = 16  # in the epoch that is timed, so `train`'s checks and copies count too


def our_epoch(case: Case, steps: int = STEPS) -> Callable[[], object]:
    net, data = gb.Model(case.layers(nn)), case.data(steps * case.batch)
    return partial(
        gb.train, net, *data, gb.AdamW(), batch_size=case.batch, progress=False
    )


def torch_epoch(case: Case, layout: torch.memory_format) -> Callable[[], object]:
    net = torch.nn.Sequential(*case.layers(TORCH_LAYERS))
    net.to(memory_format=layout)
    optimizer = torch.optim.AdamW(net.parameters(), fused=True)
    X, y = map(torch.tensor, case.data(STEPS * case.batch))

    def epoch() -> None:
        for rows in torch.randperm(len(X)).split(case.batch):
            logits = net(X[rows]).flatten(0, -2)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, y[rows].ravel()).backward()
            optimizer.step()

    return epoch


def step_times(case: Case, turns: int = 5) -> dict[str, float]:
    """Milliseconds a step. PyTorch is eager, with its fused optimizer."""
    epochs = {
        "gradbook": our_epoch(case),
        "PyTorch": torch_epoch(case, torch.contiguous_format),
    }
    if len(case.shape) == 3:
        epochs["PyTorch, channels last"] = torch_epoch(case, torch.channels_last)
    times = {k: ms / STEPS for k, ms in best_milliseconds(epochs, turns).items()}
    best = min(ms for name, ms in times.items() if name != "gradbook")
    times["gradbook / PyTorch's best"] = times["gradbook"] / best
    return {name: round(value, 2) for name, value in times.items()}


def peak_megabytes(work: Callable[[], object]) -> float:
    """The most that is allocated at once, beyond the model and the data."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6, 1)


def memory(case: Case) -> dict[str, Any]:
    """Training's peak by the size of the batch, and prediction's by the rows."""
    sizes, net = [case.batch * k for k in (1, 4, 16)], gb.Model(case.layers(nn))
    epochs = {n: our_epoch(case._replace(batch=n), 2) for n in sizes}
    predictions = {4 * n: partial(net.predict, case.data(4 * n)[0]) for n in sizes}
    return {
        "training, by batch": {n: peak_megabytes(f) for n, f in epochs.items()},
        "prediction, by rows": {n: peak_megabytes(f) for n, f in predictions.items()},
    }


if __name__ == "__main__":
    figures = {
        "ms a step": {name: step_times(case) for name, case in CASES.items()},
        "peak MB": {name: memory(CASES[name]) for name in ("CNN", "GPT")},
    }
    peers = {"torch": torch.__version__}
    record("deep", {"peers": peers, "threads": torch.get_num_threads(), **figures})
