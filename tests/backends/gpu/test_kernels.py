"""Each raw kernel alone: that it compiles, and what it does at ragged sizes."""

import re
from itertools import product

import numpy as np
import pytest
from scipy import special

import gradbook as gb
from gradbook.activations import ACTIVATIONS
from gradbook.adaptive import OPTIMIZERS
from gradbook.backends.gpu import kernels
from gradbook.backends.gpu.residence import TILES
from gradbook.backends.gpu.tiling import DEPTH, MOST_PARTS, tiling
from gradbook.losses import binary_cross_entropy, softmax_cross_entropy

MARGIN, UNTOUCHED = 300, -7.0  # a block's worth of entries that no kernel may write


def every_kernel(dtype):
    yield kernels.send_back(dtype)
    yield kernels.uniform()
    yield from (kernels.gather(dtype, data) for data in kernels.C_TYPES)
    for shape in product((1, 4), (1, 4), (False, True), (False, True)):
        if shape[2] or not shape[3]:  # no step multiplies two transposes
            yield kernels.product(dtype, *shape)
    yield from (kernels.activate(dtype, f) for f in ACTIVATIONS.values())
    yield kernels.loss(dtype, softmax_cross_entropy)
    yield kernels.loss(dtype, binary_cross_entropy)
    for name in ACTIVATIONS:
        net = gb.Network([1, 1], loss="squared_error", output=name)
        yield kernels.loss(dtype, net.loss_function())
    yield from (kernels.update(dtype, kind(0.1)) for kind in OPTIMIZERS.values())


def resident_kernel(tile):
    formulas = ACTIVATIONS["relu"], softmax_cross_entropy, gb.Nesterov(0.1)
    return kernels.resident("float32", *formulas, tile)


def test_the_list_of_kernels_uses_every_file():
    sources = [kernel.source for kernel in every_kernel("float32")]
    sources.append(resident_kernel(TILES[0]).source)
    for file in kernels.FOLDER.glob("*.cu"):
        first_line = file.read_text("utf-8").splitlines()[0]
        assert any(first_line in source for source in sources), file


def in_one_file(listed):
    """Starting the compiler costs more than most kernels do."""
    pieces = []
    for n, kernel in enumerate(listed):
        source = kernel.source.replace('extern "C" ', "")
        forget = "".join(f"#undef {m}\n" for m in re.findall(r"#define (\w+)", source))
        pieces.append(f"namespace kernel{n} {{\n{source}\n}}\n{forget}")
    return "".join(pieces)


@pytest.mark.parametrize("arch", ["75", "90"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_kernel_compiles_and_fits_in_registers(cupy, dtype, arch):
    nvrtc, listed = cupy.cuda.nvrtc, list(every_kernel(dtype))
    listed += [resident_kernel(TILES[0])] * (dtype == "float32")
    program = nvrtc.createProgram(in_one_file(listed), "all.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch=sm_{arch}", "--ptxas-options=-v"])
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    log, ptx = nvrtc.getProgramLog(program), nvrtc.getPTX(program).decode()
    nvrtc.destroyProgram(program)
    assert "warning" not in log
    spills = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill", log)
    assert set(spills) == {("0", "0")}
    assert ptx.count(".entry") == len(listed)
    if dtype == "float32":  # a stray double is up to 64 times slower
        assert not re.search(r"(mul|div|fma|sqrt|rcp)\S*\.f64", ptx)


def test_a_threads_number_does_not_wrap_at_32_bits(cupy):
    name, source, _ = kernels.send_back("float32")
    far = kernels.Kernel(name, source.replace("blockIdx.x", "(1u << 24)"))
    ones, delta = cupy.ones(256, "float32"), cupy.full(256, UNTOUCHED, "float32")
    far.compiled()((1,), (256,), (ones, 1, ones, 256, delta))
    assert (delta == UNTOUCHED).all()


@pytest.fixture
def fused(cupy):
    from gradbook.backends.gpu import fused

    return fused


@pytest.fixture
def guarded(cupy):
    """Make arrays between margins, and check afterwards that these are as they were."""
    wholes = []

    def make(values):
        padded = np.pad(np.ravel(values), MARGIN, constant_values=UNTOUCHED)
        wholes.append(cupy.asarray(padded))
        return wholes[-1][MARGIN:-MARGIN].reshape(np.shape(values))

    yield make
    for whole in wholes:
        assert (whole.get()[np.r_[:MARGIN, -MARGIN:0]] == UNTOUCHED).all()


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def unwritten(*shape):
    return np.full(shape, np.nan)


def assert_close(found, expected):
    np.testing.assert_allclose(gb.to_host(found), expected, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("layout", ["CC", "CF", "FC"])
@pytest.mark.parametrize(
    ("M", "N", "K", "parts"),
    [
        (1, 1, 1, None),
        (15, 3, 33, None),
        (17, 16, 31, None),
        (2, 65, 100, 2),
        (67, 130, 97, None),
        (5, 5, 5, 3),  # two parts have nothing to add, and must still write zeros
    ],
)
def test_product(fused, guarded, M, N, K, parts, layout):
    A, B = normal(M, K), normal(K, N)
    a, b = (
        guarded(x) if order == "C" else guarded(x.T).T
        for x, order in zip((A, B), layout, strict=True)
    )
    out = guarded(unwritten(parts or tiling(M, N, K).parts, M * N + M))
    fused.product(a, b, out, row_sums=out[0, M * N :])
    assert_close(out.get().sum(axis=0), np.append(A @ B, A.sum(axis=1)))


def test_a_tiling_covers_the_sum_with_no_empty_part():
    for M, N, K in np.random.default_rng(0).integers(1, 5000, (500, 3)).tolist():
        plan = tiling(M % 100 + 1, N, K)
        assert (plan.parts - 1) * plan.part_depth < K <= plan.parts * plan.part_depth
        assert plan.part_depth % DEPTH == 0
        assert plan.parts <= MOST_PARTS


@pytest.mark.parametrize(("count", "width"), [(1, 1), (7, 37), (3, 257)])
def test_gather(guarded, count, width):
    from gradbook.backends.gpu.staging import gather

    X, rows = normal(80, width), np.random.default_rng(0).permutation(40)[:count]
    stage = guarded(unwritten(count + 1, width + 2))
    gather(guarded(X)[::-2], guarded(rows), stage)
    wanted = np.pad(X[::-2][rows], [(0, 1), (0, 2)], constant_values=np.nan)
    assert_close(stage, wanted)


@pytest.mark.parametrize("seed", [0, 1, 2**40])
def test_the_card_draws_numpys_random_numbers(cupy, seed):
    from gradbook.backends.gpu.whole_step import CapturedStep, generator_state

    step = CapturedStep(0, 0, 1, state=cupy.asarray(generator_state(seed, 7)))
    rng = gb.layers.Step(seed, 7, 1).rng
    for count in [1, 1, 3, 40_000, 2, 255]:  # an odd count leaves half a word over
        found = step.random(cupy.empty(count)).get()
        assert (found == rng.random(count, "float32")).all()


def layouts_of(x):
    """The same numbers, stored in the ways that slices and transposes leave them."""
    yield x
    yield x.copy(order="F")
    yield x[::-1].copy()[::-1]
    yield x.repeat(2, axis=-1)[..., ::2]
    if x.ndim > 1:
        yield x.swapaxes(-1, -2).copy().swapaxes(-1, -2)
        yield x.repeat(2, axis=-2)[..., ::2, :]


@pytest.mark.parametrize(
    "shapes",
    [
        [(3, 4), (4, 5)],
        [(1, 4), (4, 1)],
        [(3, 1), (1, 5)],
        [(4,), (4,)],
        [(4,), (2, 4, 5)],
        [(2, 3, 4), (4,)],
        [(1, 3, 4), (1, 4, 2)],
        [(2, 1, 3, 4), (3, 4, 5)],
    ],
)
def test_cublas_multiplies_as_numpy_does(cupy, shapes):
    from gradbook.backends.gpu import blas

    A, B = (normal(*shape) for shape in shapes)
    for a, b in product(layouts_of(cupy.asarray(A)), layouts_of(cupy.asarray(B))):
        found = blas.matmul(a, b)
        assert found.shape == (A @ B).shape
        assert_close(found, A @ B)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activate(fused, guarded, name):
    f, parts, bias = ACTIVATIONS[name], normal(11, 7, 37), normal(37)
    parts[0, 0, :3] = 800, -800, np.nan
    z = parts.sum(axis=0) + bias
    A, slope = guarded(unwritten(7, 37)), guarded(unwritten(7, 37))
    arguments = guarded(parts), 11, guarded(bias), z.size, 37, A, slope
    fused.per_entry(kernels.activate("float64", f), z.size, *arguments)
    assert_close(A, f.f(z))
    assert_close(slope, f.f_prime(z))


@pytest.mark.parametrize("size", [1, 255, 257])
def test_send_back(fused, guarded, size):
    parts, slope, delta = normal(9, size), normal(size), guarded(unwritten(size))
    arguments = guarded(parts), 9, guarded(slope), size, delta
    fused.per_entry(kernels.send_back("float64"), size, *arguments)
    assert_close(delta, parts.sum(axis=0) * slope)


@pytest.mark.parametrize(
    ("kind", "K"),
    [("binary", 1), *product(["softmax", "squared"], [2, 31, 33, 100])],
)
def test_loss(cupy, fused, guarded, kind, K):
    rng, B = np.random.default_rng(K), 3
    parts, bias, w = normal(2, B, K), normal(K), rng.random(B)
    parts[0, 0, -1] = 1000  # exp of this overflows
    z, y = parts.sum(axis=0) + bias, rng.integers(max(2, K), size=B)
    if kind == "softmax":
        function, target = softmax_cross_entropy, np.eye(K)[y]
        J = -(target * special.log_softmax(z, 1)).sum(axis=1)
        error = special.softmax(z, 1) - target
    elif kind == "binary":
        function, error = binary_cross_entropy, special.expit(z) - y[:, None]
        J = np.logaddexp(0, z[:, 0]) - y * z[:, 0]
    else:
        function = gb.Network([1, K], loss="squared_error").loss_function()
        y = normal(B, K)
        J, error = ((z - y) ** 2).sum(axis=1) / 2, z - y
    delta, losses = guarded(unwritten(B, K)), guarded(np.ones(B))
    given = guarded(parts), 2, guarded(bias), K, guarded(y), guarded(w)
    kernel = kernels.loss("float64", function).compiled()
    kernel((B,), (kernels.ROW_THREADS,), (*given, delta, losses))
    assert_close(delta, w[:, None] * error / B)
    assert_close(losses, 1 + w * J)


@pytest.mark.parametrize("kind", OPTIMIZERS.values())
def test_update(fused, guarded, kind):
    size, weights, decay, B = 259, 200, 0.3, 5
    optimizer, parts, theta = kind(gb.Cosine(0.1, 9)), normal(3, size), normal(size)
    for array in optimizer.state_for(theta):
        array[:] = np.random.default_rng(1).random(size)
    point = optimizer.probe(theta, *optimizer.state.values()).copy()
    decayed = point * (np.arange(size) < weights)
    arrays = [guarded(a) for a in (theta, point, *optimizer.state.values())]
    row, penalties = guarded(optimizer.coefficients(4)), guarded(np.ones(size))
    given = guarded(parts), 3, size, weights, decay, B, penalties, row
    fused.per_entry(kernels.update("float64", optimizer), size, *given, *arrays)

    optimizer.steps, state = 4, optimizer.state.values()
    optimizer.step(theta, lambda _: parts.sum(axis=0) + decay * decayed)
    expected = theta, optimizer.probe(theta, *state), *state
    for found, wanted in zip(arrays, expected, strict=True):
        assert_close(found, wanted)
    assert_close(penalties, 1 + B * decay / 2 * decayed**2)
