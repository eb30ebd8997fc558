"""Training on the GPU, eager and tuned, against the formulas on the CPU."""

import copy
from itertools import combinations, product

import numpy as np
import pytest

import gradbook as gb
import hardware
from gradbook.activations import ACTIVATIONS
from gradbook.adaptive import OPTIMIZERS
from problems import blobs

BATCH = 3
RATES = {
    "constant": 0.02,
    "cosine": gb.Cosine(0.03, 25),
    "staircase": gb.Staircase(0.03, 5, 0.5),
    "warmup": gb.Warmup(gb.Cosine(0.03, 30), 4),
    "function": lambda t: 0.03 / (1 + t % 3),
}
FACTORS = {
    "loss": ["softmax", "binary", *ACTIVATIONS],  # or squared error with that output
    "activation": list(ACTIVATIONS),
    "optimizer": list(OPTIMIZERS),
    "rate": list(RATES),
    "dtype": ["float32", "float64"],
    "decay": [0, 0.1],
    "weighted": [False, True],
    # The stage holds 16 steps. Under it and over it, with a short last batch and not.
    "rows": [4 * BATCH, 4 * BATCH + 1, 17 * BATCH, 17 * BATCH + 2],
}

# What to patch, so that each path is taken whatever would pay.
WAYS = {
    "eager": {},
    "graphs": {"residence.TILES": []},
    "graphs with cuBLAS": {"residence.TILES": [], "tiling.LARGE": 0},
    "resident": {"residence.pays": lambda *_: True, "engines.RESIDENT_STEPS": 16},
}


def pairwise_cases():
    """Modulo a prime, any two of i, j, i + j, i + 2j... take every pair of values."""
    for i, j in product(range(len(FACTORS["loss"])), range(7)):
        levels = [i, j, *((i + k * j) % 7 for k in range(1, 7))]
        pairs = zip(FACTORS.items(), levels, strict=True)
        case = {name: values[n % len(values)] for (name, values), n in pairs}
        yield case
        if case["optimizer"] == "SGD":  # those past the seventh share its cases
            yield from (case | {"optimizer": n} for n in FACTORS["optimizer"][7:])


def covering(cases):
    """Few of the cases, which between them still make every choice."""
    left = {choice for case in cases for choice in case.items()}
    while left:
        yield (best := max(cases, key=lambda case: len(left & case.items())))
        left -= best.items()


CASES = list(pairwise_cases())
EVERY_CHOICE = list(covering(CASES))


def assert_same_training(net, X, y, optimizer, ways=WAYS, **options):
    def outcome(device, tuned):
        twin, rule = net.copy(device), copy.deepcopy(optimizer)
        history = gb.train(twin, X, y, rule, tuned=tuned, progress=False, **options)
        moved = gb.to_host(twin.theta.flat) - net.theta.flat
        state = map(gb.to_host, rule.state.values())
        return (rule.steps, rule.epochs), [np.array(history.loss), moved, *state]

    place, expected = outcome("cpu", False)
    tolerance = {"float32": 1e-4, "float64": 1e-11}[net.dtype]
    assert expected[1].any()
    for way in ways:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in WAYS[way].items():
                patch.setattr(f"gradbook.backends.gpu.{name}", value)
            found_place, found = outcome("gpu", way != "eager")
        assert found_place == place
        for a, b in zip(found, expected, strict=True):
            assert a.dtype == b.dtype
            assert np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b), way


def test_the_cases_hold_every_pair_of_choices():
    for a, b in combinations(FACTORS, 2):
        assert {(c[a], c[b]) for c in CASES} == set(product(FACTORS[a], FACTORS[b]))


@pytest.mark.parametrize("case", CASES, ids=lambda c: "-".join(map(str, c.values())))
def test_any_design(case):
    rng, rows = np.random.default_rng(CASES.index(case)), case["rows"]
    outputs = 1 if case["loss"] == "binary" else 3
    design = {"dtype": case["dtype"], "weight_decay": case["decay"]}
    y = rng.integers(max(2, outputs), size=rows)
    if case["loss"] in ACTIVATIONS:
        design |= {"loss": "squared_error", "output": case["loss"]}
        y = rng.random((rows, outputs))
    net = gb.Network([4, 6, outputs], case["activation"], **design)
    net.theta.flat[:] = rng.normal(0, 0.5, net.theta.flat.size)
    X = rng.normal(size=(rows, 4)).astype(case["dtype"])
    optimizer = OPTIMIZERS[case["optimizer"]](RATES[case["rate"]])
    w = rng.random(rows) if case["weighted"] else None
    options = {"batch_size": BATCH, "epochs": 2, "sample_weight": w}
    # Each design is another resident kernel, and an emulated one is slow to build.
    ways = [*WAYS][: 4 if case in EVERY_CHOICE or hardware.has_real_gpu() else 3]
    assert_same_training(net, X, y, optimizer, ways, **options)


@pytest.mark.parametrize(
    ("sizes", "rows", "batch"),
    [
        ([784, 256, 10], 80, 64),
        ([70, 37, 65, 20, 41], 210, 130),  # every product is split, and ragged
        ([9, 20, 3], 250, 96),  # cuBLAS finds the gradient in parts, but for the last
        ([4, 3], 70, 2),  # one graph is replayed twice
        ([4, 3], 16, 1),  # and here nothing is left over
        ([4, 3], 5, 100),
        ([1, 1, 1], 9, 4),
        ([31, 32, 63, 1], 700, 650),  # teams go round twice, and so do the bands
        ([3, 600, 5], 7, 5),  # a layer wider than a block
    ],
)
def test_any_shape(sizes, rows, batch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, sizes[0])).astype("float32")
    y, net = rng.integers(max(2, sizes[-1]), size=rows), gb.Network(sizes, "tanh")
    assert_same_training(net, X, y, gb.Nesterov(0.05), batch_size=batch)


@pytest.mark.parametrize("batch", [64, 256, 1024, 4096])
@pytest.mark.parametrize("sizes", [[784, 10], [784, 256, 10], [784, 130, 70, 33, 10]])
def test_at_full_size_with_the_card_busy(real_gpu, sizes, batch):
    """Only here can a race between blocks, or between a copy and a graph, show."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((9000, 784), "float32"), rng.integers(10, size=9000)
    net, options = gb.Network(sizes, "tanh"), {"batch_size": batch, "epochs": 2}
    assert_same_training(net, X, y, gb.Nesterov(0.01), **options)
    twins = [net.copy("gpu") for _ in range(3)]
    for twin in twins:
        gb.train(twin, X, y, gb.Adam(), tuned=True, **options)
    assert len({twin.theta.flat.get().tobytes() for twin in twins}) == 1


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "int64", "float64"])
def test_data_of_any_type(dtype):
    X, y = blobs(11)
    X = np.clip(X + 1, 0, 3).round().astype("uint8")
    X = X.view(bool) if dtype == "bool" else X.astype(dtype)  # True is any byte but 0
    assert_same_training(gb.Network([4, 3]), X, y, gb.SGD(0.1), batch_size=4)


@pytest.mark.parametrize(
    "view", [lambda a: a.copy("F"), lambda a: a[::-1], lambda a: a[:, ::-1]]
)
def test_data_already_on_the_gpu_in_any_layout(cupy, view):
    rng = np.random.default_rng(0)
    X, y = (view(cupy.asarray(rng.random((11, n), "float32"))) for n in (4, 2))
    net = gb.Network([4, 2], loss="squared_error")
    options = {"batch_size": 4, "sample_weight": X[:, 0], "shuffle": False}
    assert_same_training(net, X, y, gb.SGD(0.1), **options)


def test_a_users_own_rule_runs_eagerly():
    class Clipped(gb.SGD):
        def update(self, theta, g, alpha):
            theta -= alpha * g / max(1, float(abs(g).max()) * 10)

    nets = [gb.Network([4, 3], device=device) for device in ("cpu", "gpu")]
    for net in nets:
        gb.train(net, *blobs(), Clipped(0.1))
    np.testing.assert_allclose(nets[1].theta.flat.get(), nets[0].theta.flat, atol=1e-6)
    with pytest.raises(ValueError, match="needs one of SGD"):
        gb.train(nets[1], *blobs(), Clipped(0.1), tuned=True)
    with pytest.raises(ValueError, match="on the GPU, use tuned=True"):
        gb.train(nets[1], *blobs(), gb.SGD(0.1), tuned="numba")


GELU = """
import numpy as np, gradbook as gb
from gradbook.lab import assert_agreement
X, y = np.random.default_rng(0).normal(size=(9, 4)).astype("f4"), np.arange(9) % 3
start = gb.Network([4, 6, 3], "gelu")
nets = [start.copy(device) for device in ("cpu", "gpu", "gpu")]
for net, tuned in zip(nets, (False, False, True)):
    gb.train(net, X, y, gb.SGD(0.1), batch_size=3, tuned=tuned)
    assert_agreement(net.theta.flat, nets[0].theta.flat, start.theta.flat)
"""


def test_gelu_when_scipy_dispatches_by_the_array_api(python):
    python("-c", GELU, SCIPY_ARRAY_API=1)
