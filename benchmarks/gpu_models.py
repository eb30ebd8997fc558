"""On a GPU, beside PyTorch: a step of deeper models, prediction, and the solver."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import gpu_peers
import numpy as np
import peers
import torch
from deep_models import CASES, TORCH_LAYERS, Case
from timing import best_milliseconds, seconds

import gradbook as gb
from gradbook import layers as nn
from gradbook.arrays import Array
from gradbook.experiments.costs import wait_for

STEPS = 50  # in the epoch that is timed, so `train`'s checks and copies count too
MOST_PASSES = 3000  # for PyTorch's L-BFGS


def torch_model(case: Case, layout: Any = torch.contiguous_format) -> Any:
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    model = torch.nn.Sequential(*case.layers(TORCH_LAYERS))
    return model.to("cuda", memory_format=layout)


def layouts(case: Case) -> list[Any]:
    return [torch.contiguous_format, *[torch.channels_last] * (len(case.shape) == 3)]


def step_times(case: Case) -> dict[str, float]:
    """Milliseconds for a step of AdamW. PyTorch has the better of its two layouts."""
    X, y = case.data(STEPS * case.batch)
    ready: dict[str, Callable[[], object]] = {}
    for name, tuned in {"gradbook eager": False, "gradbook tuned": None}.items():
        net = gb.Model(case.layers(nn), device="gpu")
        options: Any = {"batch_size": case.batch, "tuned": tuned, "progress": False}
        ready[name] = partial(
            gb.train, net, *net.checked_data(X, y), gb.AdamW(), **options
        )
    for name, way in gpu_peers.TORCH_WAYS.items():
        for layout in layouts(case)[: 1 if way == "compile" else 2]:  # it chooses
            model = torch_model(case, layout)
            rule = torch.optim.AdamW(
                model.parameters(), fused=True, capturable=way != "eager"
            )
            train = gpu_peers.torch_training(model, rule, X, y, case.batch, way)
            ready[f"{name}/{layout}"] = partial(train, 1)
    return {name: round(ms / STEPS, 3) for name, ms in best_of_each(ready).items()}


def best_of_each(ready: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Warm them up, time them, and keep the best of those that share a first name."""
    best: dict[str, float] = {}
    for work in ready.values():
        work()
    for name, ms in best_milliseconds(ready).items():
        first = name.split("/")[0]
        best[first] = min(ms, best.get(first, ms))
    return best


def prediction_times(net: Any, models: list[Any], X: Array) -> dict[str, float]:
    """Milliseconds for the labels of rows on the card. PyTorch takes all at once."""
    ours, theirs = gb.to_device(X, "gpu"), torch.from_numpy(X).to("cuda")

    def predict_by_ours() -> None:
        net.predict(ours)
        wait_for("gpu")

    def predict(model: Any) -> None:
        with torch.inference_mode():
            model(theirs).argmax(-1)
        torch.cuda.synchronize()

    ready: dict[str, Callable[[], object]] = {
        f"PyTorch eager/{k}": partial(predict, model) for k, model in enumerate(models)
    }
    return best_of_each({"gradbook": predict_by_ours} | ready)


def all_prediction_times(X: Array) -> list[dict[str, Any]]:
    rows, sizes = [], [784, 256, 10]
    net, model = gb.Network(sizes, device="gpu"), peers.torch_network(sizes, "cuda")[0]
    for N in (1, 1000, len(X)):
        ms = prediction_times(net, [model], X[:N])
        rows.append({"model": "784-256-10", "rows": N, "ms": ms})
    for name, N in {"CNN": 10_000, "GPT": 1000}.items():
        case = CASES[name]
        models = [torch_model(case, layout) for layout in layouts(case)]
        ms = prediction_times(
            gb.Model(case.layers(nn), device="gpu"), models, case.data(N)[0]
        )
        rows.append({"model": name, "rows": N, "ms": ms})
    return rows


def solver_times(shifts: int, decay: float = 1e-4) -> dict[str, Any]:
    """Softmax regression on the Fashion-MNIST sample, with shifted copies of it.

    PyTorch's L-BFGS is told the optimum, and stops once it is within the tolerance
    that `solve` must prove.
    """
    data = gb.datasets.fashion_sample()
    X = np.concatenate([np.roll(data.X_train, k, axis=1) for k in range(shifts)])
    y = np.tile(data.y_train, shifts).astype("int64")
    nets = {
        d: gb.Network([784, 10], weight_decay=decay, device=d) for d in ("cpu", "gpu")
    }
    ready: dict[str, Callable[[], object]] = {
        f"gradbook {device.upper()}": partial(gb.solve, net, *net.checked_data(X, y))
        for device, net in nets.items()
    }
    ms, goal = best_of_each(ready), nets["gpu"].objective(X, y) * (1 + 1e-4)
    inputs, labels = (torch.from_numpy(a).to("cuda") for a in (X, y))
    model, seen = torch.nn.Linear(784, 10, device="cuda"), []

    def objective() -> Any:
        model.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        (loss := loss + decay / 2 * model.weight.square().sum()).backward()
        seen.append(loss.item())
        if seen[-1] <= goal:
            raise StopIteration
        return loss

    def by_lbfgs() -> None:
        limits = {"max_iter": MOST_PASSES, "tolerance_grad": 0, "tolerance_change": 0}
        search = {"history_size": 10, "line_search_fn": "strong_wolfe"}
        with suppress(StopIteration):
            torch.optim.LBFGS(model.parameters(), **limits, **search).step(objective)

    objective()  # loads its kernels
    ms["PyTorch L-BFGS"] = round(1000 * seconds(by_lbfgs), 1)
    return {"rows": len(X), "ms": ms, "PyTorch got there": seen[-1] <= goal}
