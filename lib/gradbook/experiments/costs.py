"""What a training step costs: counted, predicted for a card, and timed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from textwrap import fill
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from gradbook import lab
from gradbook.arrays import Array
from gradbook.backends import devices, rule, tape
from gradbook.backends.gpu.tiling import tiling
from gradbook.network import Network
from gradbook.optimizers.rules import Optimizer
from gradbook.parameters import Parameters, parameter_count
from gradbook.support import inputs
from gradbook.training.batches import Batches
from gradbook.training.epochs import choose_runner

# Seconds of the host's time for one launch. No card's specification gives this. The
# example in CuPy's "Performance Best Practices" takes 44 µs for three operations.
LAUNCH = 15e-6


class Card(NamedTuple):
    """A GPU's published peaks."""

    name: str
    arithmetic: float  # float32 operations a second
    bandwidth: float  # bytes a second, to or from its own memory
    link: float  # bytes a second, one way between it and the host


T4 = Card("T4", 8.1e12, 320e9, 16e9)
H100 = Card("H100", 67e12, 3.35e12, 64e9)  # the SXM model


class Operation(NamedTuple):
    """One array operation or kernel, if it moves each of its arrays just once."""

    name: str
    flops: int
    bytes: int


def kernel_seconds(operation: Operation, card: Card) -> float:
    """The roofline: the longer of the arithmetic and the memory traffic."""
    return max(operation.flops / card.arithmetic, operation.bytes / card.bandwidth)


def predicted_seconds(
    step: Sequence[Operation], card: Card, launch: float = LAUNCH
) -> float:
    """The time of a step in a long run: the host's or the card's, if that is longer."""
    return max(len(step) * launch, sum(kernel_seconds(op, card) for op in step))


def operations(formula: Callable[..., object], *arrays: Array) -> list[Operation]:
    """The array operations that `formula(*arrays)` makes. It changes no array."""
    calls = tape.Tape()
    with np.errstate(all="ignore"):
        formula(*map(calls.watch, arrays))
    return [_cost_of(call) for call in calls]


def _cost_of(call: tape.Call) -> Operation:
    function, inputs, out = call
    if function in (tape.pick, tape.place):  # they touch only the chosen entries
        chosen = out if function is tape.pick else inputs[0]
        index = sum(part.nbytes for part in inputs[1])
        return Operation(function.__name__, 0, 2 * chosen.nbytes + index)
    arrays = [x for x in inputs if isinstance(x, np.ndarray) and x.ndim]
    moved = sum({x.ctypes.data: x.nbytes for x in arrays}.values()) + out.nbytes
    if function is np.matmul:
        return Operation("product", 2 * out.size * inputs[0].shape[-1], moved)
    if function is tape.reduce:
        return Operation("sum" if inputs[1] is np.add else "max", inputs[0].size, moved)
    return Operation(function.__name__, out.size, moved)


def eager_step(sizes: Sequence[int], optimizer: Optimizer, B: int) -> list[Operation]:
    """The operations in one of `run_epoch`'s steps, for a ReLU classifier."""
    net = Network(sizes, init="zeros")

    def step(X: Array, y: Array, total: Array, theta: Array, *rest: Array) -> None:
        (g, *state), rows = rest, (np.arange(B),)
        point = Parameters(sizes, optimizer.probe(theta, *state))
        total += net.objective_at(point, X[rows], y[rows], Parameters(sizes, g)) * B
        optimizer.update(theta, g, *optimizer.coefficients(0), *state)

    data = np.zeros((B, sizes[0]), "float32"), np.zeros(B, "int64"), np.zeros(())
    vectors = [net.theta.flat.copy() for _ in range(2 + len(optimizer.state_names))]
    return operations(step, *data, *vectors)


def fused_step(sizes: Sequence[int], optimizer: Optimizer, B: int) -> list[Operation]:
    """The kernels that `FusedStep` launches for the same step, listed with no GPU.

    Only the products' arithmetic is counted: the other kernels wait for memory.
    """
    step = [Operation("gather", 0, 8 * B * (sizes[0] + 1))]

    def product(M: int, N: int, K: int, parts: int | None = None) -> int:
        written = tiling(M, N, K, parts).parts * M * N
        step.append(Operation("product", 2 * M * N * K, 4 * (M * K + K * N + written)))
        return written

    def sweep(name: str, entries: int) -> None:
        step.append(Operation(name, 0, 4 * entries))

    layers = list(enumerate(pairwise(sizes)))
    for l, (n_in, n_out) in layers:
        read = product(B, n_out, n_in) + n_out
        if l + 1 < len(layers):
            sweep("activate", read + 2 * B * n_out)
        else:
            sweep("loss", read + B * n_out + 5 * B)  # J, and two int64 for each row
    parts = min(tiling(n_out, n_in, B).parts for n_in, n_out in pairwise(sizes))
    for l, (n_in, n_out) in reversed(layers):
        product(n_out, n_in, B, parts)
        if l > 0:
            sweep("send_back", product(B, n_in, n_out) + 2 * B * n_in)
    visits = parts + 2 + 2 * len(optimizer.state_names) + rule.looks_ahead(optimizer)
    sweep("update", visits * parameter_count(sizes))
    return step


def wait_for(device: str) -> None:
    """Return when the device has done all that it has been asked to."""
    if device == "gpu":
        devices.module_for(device).cuda.Device().synchronize()


def seconds(work: Callable[[], object], device: str, repeats: int = 3) -> float:
    """The best time of `work`, from an idle device to an idle device."""
    work()  # the first call also compiles kernels and claims memory
    times = []
    for _ in range(repeats):
        wait_for(device)
        start = perf_counter()
        work()
        wait_for(device)
        times.append(perf_counter() - start)
    return min(times)


def measured_seconds(
    net: Network, X: Array, y: Array, optimizer: Optimizer, B: int, tuned: bool
) -> float:
    """The time of a step, over an epoch of up to 64 full batches. It trains `net`."""
    B = inputs.whole_number(B, "B", 1)  # a small NumPy integer would overflow
    steps = min(len(X) // B, 64)
    if not steps:
        raise ValueError(f"a batch of {B} needs that many rows, and X has {len(X)}")
    data, order = net.checked_data(X[: steps * B], y[: steps * B]), np.arange(steps * B)
    epoch = choose_runner(Batches(net, data), optimizer, B, tuned)
    return seconds(lambda: epoch(order, lambda _: None), net.device) / steps


def recorded_table(contenders: Iterable[str], key: str = "ms") -> str:
    """The recorded GPU benchmark's times for these contenders, or that it has none."""
    results: Any = lab.recorded("gpu")
    if results is None:
        return (
            "No times from a real GPU have been recorded yet. To record some, run\n"
            "`python benchmarks/on_gpu.py` in a copy of the book's repository."
        )
    names = list(contenders)
    host = ", ".join(f"{key} {value}" for key, value in results["machine"].items())
    lines = [
        f"Milliseconds for an epoch of {results['rows']:,} rows.",
        f"Recorded on {results['date']}, on this card: {results['card']}.",
        fill(f"Host: {host}.", 80),
        "",
        "network     batch" + "".join(f"{name:>16}" for name in names),
    ]
    for row in results["epoch_ms"]:
        times = (f"{t:.1f}" if (t := row[key].get(name)) else "-" for name in names)
        cells = "".join(f"{time:>16}" for time in times)
        lines.append(f"{row['network']:11}{row['batch']:6}{cells}")
    return "\n".join(lines)
