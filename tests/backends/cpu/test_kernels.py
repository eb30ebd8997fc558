"""Single kernels against NumPy and SciPy."""

from itertools import product as every

import numpy as np
import pytest
from scipy import special

pytest.importorskip("llvmlite")
from gradbook.backends.cpu import functions, vectors
from gradbook.backends.cpu.product import DEPTH, HEIGHT, product
from gradbook.backends.cpu.programs import kernel, launch

DTYPES = pytest.mark.parametrize("dtype", ["float32", "float64"])
REFERENCES = {f.__name__: f for f in (np.exp, np.log, np.log1p, np.tanh, special.ndtr)}


def entrywise(name, t, x, out):
    for j in vectors.across(x.columns):
        out[0, j] = getattr(functions, name)(x[0, j])


def compiled(name, x):
    out = np.empty_like(x)
    launch(kernel(entrywise, x.dtype, name), 0, x[None], out[None])
    return out


def exact(name, x):
    with np.errstate(all="ignore"):
        return REFERENCES[name](x.astype("float64")).astype(x.dtype)


@DTYPES
@pytest.mark.parametrize("name", REFERENCES)
def test_a_function_is_right_to_rounding_at_every_scale(name, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    sizes = 2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, 5000)
    near_one = 1 + rng.normal(size=999) * 2 ** rng.uniform(-limits.nmant, 0, 999)
    usual = rng.uniform(0, 40, 5000), rng.uniform(0, np.log(limits.max) - 0.4, 5000)
    x = np.concatenate([sizes, near_one, *usual])
    x = np.concatenate([x, -x, [0.5]]).astype(dtype)
    found, expected = compiled(name, x), exact(name, x)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    # Far into the tail, Φ magnifies the rounding of z².
    slack = 30 + 2 * np.clip(x, -40, 0) ** 2 if name == "ndtr" else np.full(len(x), 4)
    allowed = slack[finite] * limits.eps * abs(expected[finite]) + limits.tiny
    assert (abs(found[finite] - expected[finite]) / allowed).max() <= 1


@DTYPES
@pytest.mark.parametrize("name", REFERENCES)
def test_a_function_at_the_edges(name, dtype):
    limits = np.finfo(dtype)
    x = [0, 1, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
    x = np.array([*x, *np.negative(x), np.log(limits.max) + 0.1], dtype)
    np.testing.assert_allclose(compiled(name, x), exact(name, x), rtol=30 * limits.eps)


@DTYPES
def test_exp_overflows_a_little_early_but_never_to_nan(dtype):
    x = np.log(np.finfo(dtype).max) + np.linspace(-0.3, 0.3, 101, dtype=dtype)
    assert (compiled("exp", x) > np.finfo(dtype).max / 2).all()


@DTYPES
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_the_product_of_any_sizes_writes_nothing_outside(layout, dtype):
    rng, lanes = np.random.default_rng(0), vectors.lanes_for(dtype)
    widths = [1, lanes - 1, lanes, 2 * lanes + 1, 4 * lanes, 7 * lanes + 3]
    for m, k, n in every([*range(1, 17), HEIGHT + 7], [1, DEPTH, DEPTH + 3], widths):
        a, b = rng.integers(-9, 10, (m, k)), rng.integers(-9, 10, (k, n + 1))
        framed, expected = np.full((2, m + 2, n + 2), np.nan, dtype)
        expected[1:-1, 1:-1] = a @ b[:, 1:]  # of whole numbers, so nothing is rounded
        factors = layout(a, dtype), b.astype(dtype)[:, 1:]
        launch(kernel(product, dtype), 0, *factors, framed[1:-1, 1:-1])
        np.testing.assert_array_equal(framed, expected)
