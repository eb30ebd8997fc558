"""Time the library on a real GPU, beside the CPU, PyTorch and JAX, in plain float32."""

import argparse
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import gpu_peers
import peers
from drawn import clusters, networks
from gpu_peers import TORCH_WAYS, Training
from recording import record
from timing import SETTLE, best_milliseconds

import gradbook as gb
from gradbook.arrays import Array
from gradbook.backends import devices
from gradbook.backends.gpu import residence

RESULTS = Path(__file__).resolve().parent / "results"
ROWS, NETWORKS, BATCHES = 60_000, ([784, 10], [784, 256, 10]), (64, 256, 1024, 4096)
SETTINGS = {
    "CUPY_TF32": "0",
    "NVIDIA_TF32_OVERRIDE": "0",  # cuBLAS then refuses TF32, whoever asks for it
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # or JAX takes most of the card
}
MANY = 20  # epochs in a long call, or calls of one epoch in a row
# These take just one epoch.
SLOW = {"gradbook CPU", "gradbook CPU tuned", "gradbook eager", "PyTorch eager"}
SHAPES_SEED = 2  # one that no tuning has seen


def ours(
    sizes: Sequence[int], X: Array, y: Array, batch: int, device: str, **options: Any
) -> Training:
    """A whole call of `train`, with its checks and its set-up, on data in place."""
    net = gb.Network(sizes, device=device)
    rule, data = gb.Nesterov(peers.RATE, peers.MOMENTUM), net.checked_data(X, y)
    options |= {"batch_size": batch, "progress": False}
    return lambda epochs: gb.train(net, *data, rule, epochs=epochs, **options).loss[-1]


def ours_by_graphs(sizes: Sequence[int], X: Array, y: Array, batch: int) -> Training:
    """As on a card with no room for the resident kernel."""
    train = ours(sizes, X, y, batch, "gpu")
    with mock.patch.object(residence, "TILES", []):
        train(1)  # the graphs are kept for the later calls
    return train


CONTENDERS: dict[str, Callable[..., Training]] = {
    "gradbook CPU": partial(ours, device="cpu", tuned=False),
    "gradbook CPU tuned": partial(ours, device="cpu"),
    "gradbook eager": partial(ours, device="gpu", tuned=False),
    "gradbook graphs": ours_by_graphs,
    "gradbook tuned": partial(ours, device="gpu"),
    **{k: partial(gpu_peers.torch_network, way=way) for k, way in TORCH_WAYS.items()},
    "JAX scan": gpu_peers.jax_scan,
}


def epoch_times(
    contenders: Mapping[str, Callable[..., Training]],
    sizes: Sequence[int],
    X: Array,
    y: Array,
    batch: int,
) -> dict[str, Any]:
    """One row of the results. A contender that does not learn is an error."""
    ready = {name: make(sizes, X, y, batch) for name, make in contenders.items()}

    def in_calls(train: Training, calls: int, epochs: int) -> None:
        for _ in range(calls):  # in a row, so that no work hides between them
            train(epochs)

    def times(names: Iterable[str], calls: int, epochs: int) -> dict[str, float]:
        work = {name: partial(in_calls, ready[name], calls, epochs) for name in names}
        ms = best_milliseconds(work, 2, SETTLE if SLOW & work.keys() else 0).items()
        return {name: float(f"{t / calls / epochs:.4g}") for name, t in ms}

    quick = [name for name in ready if name not in SLOW]
    for name in quick:
        ready[name](1)  # compiles
    one = times([name for name in ready if name in SLOW], 1, 1) | times(quick, MANY, 1)
    many = times(quick, 1, MANY)
    for name, train in ready.items():
        if not (loss := train(1)) < math.log(sizes[-1]):
            raise RuntimeError(f"{name} is no better than guessing: its loss is {loss}")
    row = {"network": "-".join(map(str, sizes)), "batch": batch}
    print(row := row | {"ms": one, "ms_in_a_long_call": many}, flush=True)
    return row


def real_card() -> str:
    """The card's name. With none, or an emulated one, the program ends."""
    if trouble := devices.gpu_trouble():
        sys.exit(f"Nothing was recorded. {trouble}.")
    if "emulated" in (card := devices.gpu_name()):
        sys.exit("Nothing was recorded: the GPU is emulated, so times mean nothing.")
    return card


def main(out: Path) -> None:
    """Measure every case, and write gpu.json in `out`."""
    os.environ.update(SETTINGS)  # before any of the libraries reads them
    card, (X, y) = real_card(), clusters(ROWS, *NETWORKS[0])
    import gpu_models
    from deep_models import CASES

    quick = {name: make for name, make in CONTENDERS.items() if name not in SLOW}
    figures = {
        "epoch_ms": [
            epoch_times(CONTENDERS, sizes, X, y, batch)
            for sizes, batch in product(NETWORKS, BATCHES)
        ],
        "other_shapes": [
            epoch_times(quick, sizes, *clusters(ROWS, sizes[0], sizes[-1]), batch)
            for sizes, batch in networks(SHAPES_SEED, 6, range(5), 1024, 4096)
        ],
        "step_ms": {k: gpu_models.step_times(CASES[k]) for k in ("GPT", "CNN")},
        "predict": gpu_models.all_prediction_times(X),
        "solve": [gpu_models.solver_times(shifts) for shifts in (1, 6)],
    }
    used = {name: sys.modules[name].__version__ for name in ("cupy", "torch", "jax")}
    out.mkdir(parents=True, exist_ok=True)
    setting = {"card": card, "rows": ROWS, "versions": used}
    record(str(out.resolve() / "gpu"), setting | figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=RESULTS, help="where to write")
    main(parser.parse_args().out)
