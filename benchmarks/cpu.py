"""Time the library beside scikit-learn, PyTorch and JAX, on this machine's CPU.

With no argument it runs every part, in about ten minutes on two cores.
"""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import cpu_estimators
import cpu_networks
import shapes
from recording import record

PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "train": cpu_networks.epochs,
    "train-shapes": cpu_networks.other_shapes,
    "busy": cpu_networks.busy,
    "first-call": cpu_networks.first_calls,
    "predict": cpu_networks.predictions,
    "growth": cpu_networks.growth,
    "memory": cpu_networks.memory,
    "import": cpu_networks.imports,
    "fit-shapes": partial(cpu_estimators.regressions, shapes.SHAPES),
    "fit-images": partial(cpu_estimators.regressions, shapes.FULL),
    "fit-network": cpu_estimators.classifiers,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    peers = {name: version(name) for name in ("scikit-learn", "torch", "jax", "numba")}
    for part in parser.parse_args().only:
        record(f"cpu-{part}", {"peers": peers, "figures": PARTS[part]()})
