"""`train` and `predict` beside their peers, and how they grow."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from statistics import geometric_mean, mean, median
from tempfile import TemporaryDirectory
from typing import Any

import deep_models
import numpy as np
import peers
from drawn import clusters, networks
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits
from timing import best_milliseconds, seconds

import gradbook as gb
from gradbook.arrays import Array

SMALL, LINEAR, WIDE = [64, 32, 10], [784, 10], [784, 256, 10]
SHAPES_SEED = 1  # one that no tuning has seen
FIRST_CALL = """
import time, numpy as np, gradbook as gb
X, y = np.random.default_rng(0).random(({rows}, 64), "f4"), np.arange({rows}) % 10
net, start = gb.Network([64, 32, 10]), time.perf_counter()
gb.train(net, X, y, gb.Adam(), tuned={tuned})
print(1000 * (time.perf_counter() - start))
"""


def ours(
    sizes: Sequence[int], X: Array, y: Array, batch: int, tuned: Any = None
) -> peers.Epoch:
    """A whole call of `train`, with its checks and its set-up."""
    net, optimizer = gb.Network(sizes), gb.Nesterov(peers.RATE, peers.MOMENTUM)
    options = {"batch_size": batch, "tuned": tuned, "progress": False}
    return partial(gb.train, net, X, y, optimizer, **options)


CONTENDERS: dict[str, Callable[..., peers.Epoch]] = {
    "gradbook": ours,
    "gradbook plain": partial(ours, tuned=False),
    "scikit-learn": peers.sklearn_epoch,
    "PyTorch": peers.torch_eager,
    "JAX": peers.jax_scan,
}


def data_for(sizes: Sequence[int]) -> tuple[Array, Array]:
    """The digits for 64 inputs, and Fashion-MNIST for 784."""
    if sizes[0] == 64:
        X, y = load_digits(return_X_y=True)
        return np.ascontiguousarray(X / 16, "float32"), y
    return gb.datasets.fashion_mnist()[:2]


def epochs() -> dict[str, Any]:
    """Milliseconds for one epoch. The best of three leaves out compiling."""
    cases = [(SMALL, 32), *product([LINEAR, WIDE], [32, 64, 128, 256, 1024])]
    return dict(_race(sizes, *data_for(sizes), batch) for sizes, batch in cases)


def other_shapes() -> dict[str, Any]:
    """The same on networks drawn at random, of which the last three are narrow."""
    drawn = [
        *networks(SHAPES_SEED, 7, range(5), widest=1024, largest_batch=1024),
        *networks(SHAPES_SEED, 3, range(5, 13), widest=64, largest_batch=256),
    ]
    figures = dict(
        _race(sizes, *clusters(20_000, sizes[0], sizes[-1]), batch)
        for sizes, batch in drawn
    )
    ratios = [row["best peer / gradbook"] for row in figures.values()]
    return figures | {"geometric mean": round(geometric_mean(ratios), 2)}


def _race(sizes: Sequence[int], X: Array, y: Array, batch: int) -> tuple[str, Any]:
    ready = {name: make(sizes, X, y, batch) for name, make in CONTENDERS.items()}
    ms = best_milliseconds(ready, turns=4)
    ratio = round(min(ms["PyTorch"], ms["JAX"]) / ms["gradbook"], 2)
    return f"{_name(sizes)}, batch {batch}", ms | {"best peer / gradbook": ratio}


def busy() -> dict[str, Any]:
    """Beside one busy process: the time of `train`, over its time on one thread."""
    X, y = (array[:20_000] for array in data_for(WIDE))
    cnn = gb.Model(deep_models.cnn(gb.layers)), X[:2000].reshape(-1, 1, 28, 28)
    works: dict[str, Callable[[], object]] = {
        f"{_name(sizes)}, batch {batch}, tuned={tuned}": ours(sizes, X, y, batch, tuned)
        for sizes, batch in [(LINEAR, 256), ([784, 128, 10], 64), (WIDE, 1024)]
        for tuned in (None, False)
    }
    works["CNN"] = partial(gb.train, *cnn, y[:2000], gb.AdamW(), batch_size=64)

    def usual(work: Callable[[], object], threads: int | None) -> float:
        with threadpool_limits(threads):  # not the best time: stalls are the point
            times = [seconds(work)]
            while sum(times) < 1:
                times.append(seconds(work))
        return mean(times)

    for work in works.values():
        work()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            return {
                name: round(median(usual(f, None) / usual(f, 1) for _ in range(3)), 2)
                for name, f in works.items()
            }
        finally:
            neighbour.kill()


def first_calls() -> dict[str, Any]:
    """Milliseconds for `train` in a new process, on a job just long enough to tune."""

    def timed(rows: int, tuned: bool | None, cache: str) -> float:
        code = FIRST_CALL.format(rows=rows, tuned=tuned)
        variables = os.environ | {"NUMBA_CACHE_DIR": cache}
        ms = subprocess.check_output([sys.executable, "-c", code], env=variables)
        return round(float(ms))

    with TemporaryDirectory() as cache:
        return {"nothing compiled yet": timed(20_000, True, cache)} | {
            f"{rows} rows, tuned={tuned}": min(timed(rows, tuned, cache) for _ in "123")
            for rows in (400, 4000, 40_000)
            for tuned in (None, False)
        }


def predictions() -> dict[str, Any]:
    """Milliseconds from a NumPy array to NumPy labels."""
    return {
        f"{_name(sizes)}, {rows:,} rows": best_milliseconds(_predictors(sizes, rows))
        for sizes, rows in [(SMALL, 1), (SMALL, 1797), (LINEAR, 60_000), (WIDE, 60_000)]
    }


def _predictors(sizes: Sequence[int], rows: int) -> dict[str, Callable[[], object]]:
    import jax
    import torch

    X, y = data_for(sizes)
    classifier = peers.sklearn_network(sizes, 32).partial_fit(
        X[:64], y[:64], classes=range(10)
    )
    model, X = torch.inference_mode()(peers.torch_network(sizes)[0]), X[:rows]
    layers = jax.device_put(peers.jax_layers(sizes))
    labels = jax.jit(lambda layers, X: peers.jax_forward(layers, X).argmax(1))
    return {
        "gradbook": partial(gb.Network(sizes).predict, X),
        "scikit-learn": partial(classifier.predict, X),
        "PyTorch": lambda: model(torch.from_numpy(X)).argmax(1).numpy(),
        "JAX": lambda: np.asarray(labels(layers, X)),
    }


def growth() -> dict[str, Any]:
    """Ratios: late epochs to early ones, and ten times the rows to one."""
    X, y = data_for(WIDE)
    old, young = (ours(WIDE, X[:6000], y[:6000], 32) for _ in range(2))
    for _ in range(49):
        old()
    ages = [seconds(old) / seconds(young) for _ in range(5)]
    net, few = gb.Network(WIDE), slice(6000)
    ms = best_milliseconds(
        {
            "train": ours(WIDE, X, y, 128),
            "train few": ours(WIDE, X[few], y[few], 128),
            "predict": partial(net.predict, X),
            "predict few": partial(net.predict, X[few]),
        }
    )
    return {"epochs 50-54 / epochs 1-5": round(median(ages), 2)} | {
        f"{work}, ten times the rows": round(ms[work] / ms[f"{work} few"], 1)
        for work in ("train", "predict")
    }


def memory() -> dict[str, Any]:
    """Peak bytes allocated, as a share of the data's. Only NumPy's can be traced."""
    X, y = data_for(WIDE)
    theirs = peers.sklearn_network(WIDE, 128)
    works: dict[str, Callable[[], object]] = {
        "train, gradbook": ours(WIDE, X, y, 128),
        "train, scikit-learn": partial(theirs.partial_fit, X, y, classes=range(10)),
        "predict, gradbook": partial(gb.Network(WIDE).predict, X),
        "predict, scikit-learn": partial(theirs.predict, X),
    }
    shares = {}
    for name, work in works.items():
        tracemalloc.start()
        work()
        shares[name] = round(tracemalloc.get_traced_memory()[1] / X.nbytes, 3)
        tracemalloc.stop()
    return shares


def imports() -> dict[str, Any]:
    """Milliseconds for a new interpreter to import each, and end."""
    names = "numpy", "gradbook", "sklearn.neural_network", "torch", "jax"
    run = partial(subprocess.run, check=True)
    return best_milliseconds(
        {name: partial(run, [sys.executable, "-c", f"import {name}"]) for name in names}
    )


def _name(sizes: Sequence[int]) -> str:
    return "-".join(map(str, sizes))
