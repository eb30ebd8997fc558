"""The solver against SciPy, on an objective written out a second time."""

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

import awkward
import gradbook as gb
from gradbook import solvers
from gradbook.backends.cpu import sweeps
from gradbook.solvers import (
    curvature,
    duality,
    lbfgs,
    minimizing,
    planning,
    solve_arrays,
)
from gradbook.solvers.problem import Problem
from gradbook.solvers.row_space import row_space

pytestmark = pytest.mark.filterwarnings("error")


def objective(theta, X, y, decay, w=None):
    """The value and the gradient, for rows of weights that end in a bias."""
    X, w = np.c_[X, np.ones(len(X))], np.ones(len(X)) if w is None else w / w.mean()
    theta = theta.reshape(-1, X.shape[1])
    z, W = X @ theta.T, np.c_[theta[:, :-1], np.zeros(len(theta))]
    z = np.c_[0 * z, z] if len(theta) == 1 else z
    log_p, onehot = z - logsumexp(z, 1, keepdims=True), np.eye(z.shape[1])[y]
    slope = (w * (np.exp(log_p) - onehot).T)[-len(theta) :] @ X / len(X) + decay * W
    return -np.mean(w * log_p[onehot == 1]) + decay / 2 * (W**2).sum(), slope.ravel()


def least(X, y, outputs, decay, w=None):
    start, options = np.zeros(outputs * (X.shape[1] + 1)), {"ftol": 1e-15, "gtol": 1e-9}
    arguments = X, y, decay, w
    return minimize(objective, start, arguments, "L-BFGS-B", True, options=options).fun


def noisy(rows, features, classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) + rng.normal(size=(rows, 1))
    z = X @ rng.normal(size=(features, classes)) / features**0.5
    return X, (z + rng.gumbel(size=z.shape)).argmax(axis=1)


def solved(X, y, outputs, decay, w=None, tol=1e-4):
    return solve_arrays(X, y, w, outputs, decay, True, tol, 1000, "cpu")


@pytest.mark.parametrize(
    ("shape", "method"),
    [
        ((200, 5, 2), "newton"),
        ((200, 5, 4), "newton"),
        ((3000, 60, 8), "blocks"),
        ((60_000, 20, 2), "blocks"),
        ((60, 3000, 3), "diagonal"),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_each_method_reaches_the_optimum(shape, method, weighted, monkeypatch):
    monkeypatch.setattr(solvers, "row_space", lambda *_: None)
    X, y = noisy(*shape)
    w = np.random.default_rng(1).integers(4, size=len(y)) if weighted else None
    outputs = shape[2] if shape[2] > 2 else 1
    found = solved(X, y, outputs, 0.01, w)
    assert (found.method, found.trouble) == (method, None)
    value = objective(found.theta, X, y, 0.01, w)[0]
    assert value == pytest.approx(least(X, y, outputs, 0.01, w), rel=1e-4)
    assert value == pytest.approx(found.objectives[-1], rel=1e-6)
    assert found.objectives == sorted(found.objectives, reverse=True)
    assert outputs == 1 or abs(found.theta[:, -1].sum()) < 1e-9


DISGUISES = {
    "unscaled": lambda X: X * np.logspace(-6, 6, X.shape[1]),
    "far from 0": lambda X: X + 1e4,
    "repeated": lambda X: np.c_[X, X[:, :3], -2 * X[:, 0]],
    "constant": lambda X: np.c_[X, np.full((len(X), 3), [0, 0.1, 1e3])],
    "huge": lambda X: X * 1e25,
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("shape", [(300, 6, 3), (26_000, 40, 3)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_with_no_penalty_a_change_of_features_changes_nothing(disguise, shape, dtype):
    X, y = noisy(*shape)
    found = solved(DISGUISES[disguise](X).astype(dtype), y, 3, 0.0)
    assert found.trouble is None
    assert found.objectives[-1] == pytest.approx(least(X, y, 3, 0.0), rel=2e-4)


@pytest.mark.parametrize("seed", range(30))
def test_random_small_problems(seed):
    rng = np.random.default_rng(seed)
    rows, features, classes = rng.integers([2, 1, 2], [80, 120, 7])
    X, y = noisy(rows + classes, features, classes, seed)
    y[:classes], decay = range(classes), 10 ** rng.uniform(-4, 1)
    found = solved(X, y, classes, decay)
    assert found.trouble is None
    assert found.objectives[-1] <= least(X, y, classes, decay) * (1 + 3e-4)


@pytest.mark.parametrize("shape", [(100, 8, 3), (400, 2000, 3), (4000, 100, 5)])
def test_sparse_and_dense_agree(shape):
    X, y = noisy(*shape)
    X *= abs(X) > 2
    dense, sparse = (
        solved(form, y, shape[2], 0.01, tol=1e-9)
        for form in (X, scipy.sparse.csr_array(X))
    )
    np.testing.assert_allclose(sparse.theta, dense.theta, atol=1e-3)


@pytest.mark.parametrize("kind", ["wholly", "one class", "but for ties", "wide"])
def test_separable_data_is_reported(kind):
    X, y = noisy(40, 1000, 3) if kind == "wide" else noisy(300, 4, 3)
    if kind == "wholly":
        y = X[:, :3].argmax(axis=1)
    elif kind == "one class":
        X[y == 2, 0] += 30
    elif kind == "but for ties":
        X[:, 0] = (y == 1) & (np.arange(300) < 30)
    net = gb.Network([X.shape[1], 3], dtype="float64")
    with pytest.warns(gb.NotConvergedWarning, match="separable"):
        gb.solve(net, X, y)
    assert np.isfinite(net.theta.flat).all()


NO_NEWTON = {"newton": 1e13, "newton_is_free": False, "sample_pays": False}
PATHS = {
    "newton": {},
    "blocks": NO_NEWTON | {"sample_pays": True},
    "conjugate": NO_NEWTON | {"newton_pays": False, "margin": 1e4},
    "diagonal": NO_NEWTON
    | {"newton_pays": False, "block": 1e15, "blocks_pay": False, "can_whiten": False},
}


@pytest.fixture(params=PATHS)
def each_path(request, monkeypatch):
    """Treat small data as the solver would treat data of each shape."""
    costs, changes = planning.costs, PATHS[request.param]
    if changes:
        monkeypatch.setattr(planning, "costs", lambda p: costs(p)._replace(**changes))
        monkeypatch.setattr(solvers, "ALWAYS_FLOAT64", 0)
        monkeypatch.setattr(curvature, "FEWEST_ROWS", 150)
    return request.param


FORMS = [np.float64, np.float32, scipy.sparse.csr_array]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("decay", [0.0, 0.01])
@pytest.mark.parametrize(
    ("outputs", "rows", "value"), [(1, 1, 9999), (3, 1, -999999), (3, 20, 1e8)]
)
def test_wild_values_that_fit_cost_nothing(
    each_path, form, decay, outputs, rows, value
):
    X, y = noisy(300, 4, max(2, outputs))
    X[:, 0] += 2 * np.sign(value) * (y == 1)
    wild = np.flatnonzero(y == 1)[:rows]
    X[wild, 0] = value
    tame, share = np.delete(np.arange(300), wild), 1 - rows / 300
    expected = share * least(X[tame], y[tame], outputs, decay / share)
    found = solved(form(X), y, outputs, decay)
    assert found.trouble is None
    assert objective(found.theta, X, y, decay)[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_a_wild_value_that_does_not_fit_silences_its_feature(each_path, form):
    X, y = noisy(300, 4, 2)
    X[:, 0] += 2 * y
    X[0, 0], y[0] = 1e8, 0
    found = solved(form(X), y, 1, 0.0)
    assert found.trouble is None
    expected = least(X[1:, 1:], y[1:], 1, 0.0) * 299 / 300
    assert found.objectives[-1] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_threads_share_the_rows_and_reach_the_same_optimum(form, monkeypatch):
    monkeypatch.setattr(sweeps, "WORTH_THREADS", 0)
    X, y = noisy(301, 4, 3)
    monkeypatch.setattr(sweeps.threads, "cores", lambda: 3)
    with sweeps.workers(1) as (_, threads):
        assert threads == 3
    found = solved(form(X), y, 3, 0.01)
    assert found.objectives[-1] == pytest.approx(least(X, y, 3, 0.01), rel=1e-4)


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("distinct_rows", [6, 12])
def test_wide_data_is_solved_in_the_span_of_its_rows(outputs, has_bias, distinct_rows):
    rng = np.random.default_rng(0)
    X = np.resize(rng.normal(3, size=(distinct_rows, 40)), (12, 40))
    y = rng.permutation(12) % max(2, outputs)
    span = row_space(X, outputs, 0.1, has_bias)
    assert span.coordinates.shape == (12, distinct_rows - has_bias)
    found = solve_arrays(X, y, None, outputs, 0.1, has_bias, 1e-12, 100, "cpu")
    L, gradient = objective(found.theta, X, y, 0.1)
    gradient = gradient.reshape(outputs, 41)
    assert found.objectives[-1] == pytest.approx(L)
    assert abs(gradient[:, : 40 + has_bias]).max() < 1e-6
    assert has_bias or not found.theta[:, -1].any()


@pytest.mark.parametrize("scale", [1e9, 1e200])
def test_the_span_is_not_used_where_one_feature_would_drown_the_rest(scale):
    X = np.random.default_rng(0).normal(size=(12, 40))
    X[:, 0] *= scale
    assert row_space(X, 3, 0.1, True) is None


def test_a_tiny_objective_is_still_minimized():
    X, y, w = np.c_[[-1.0, -1, 1, 1]], np.array([0, 1, 0, 1]), np.r_[1, 1e-7, 1e-7, 1]
    found = solved(X, y, 1, 0.0, w)
    assert found.trouble is None
    np.testing.assert_allclose(found.theta, [[np.log(1e7), 0]], atol=0.01)


@pytest.mark.parametrize("form", FORMS)
def test_a_rare_feature_that_separates_is_reported(each_path, form):
    X, y = noisy(300, 4, 3)
    X[:, 0] = np.arange(300) == 7
    assert "separable" in solved(form(X), y, 3, 0.0).trouble


@pytest.mark.parametrize("overlap", [False, True])
def test_separation_by_a_mix_of_features_is_decided(overlap):
    X, y = noisy(100, 3, 2)
    X[:, 0], y[:2] = X[:, 1], [0, 1]
    X[:2, 0] += [1e-6 * overlap, 1]
    assert solved(X, y, 1, 0.0).trouble == (None if overlap else minimizing.SEPARABLE)


@pytest.mark.parametrize(("outputs", "classes"), [(1, 1), (3, 2)])
def test_a_class_that_never_occurs_is_reported(outputs, classes):
    net = gb.Network([2, outputs], weight_decay=0.1)
    with pytest.warns(gb.NotConvergedWarning, match=f"Class {classes} .* no samples"):
        gb.solve(net, noisy(50, 2, 2)[0], np.arange(50) % classes)
    assert np.isfinite(net.theta.flat).all()


def test_running_out_of_iterations_is_reported():
    with pytest.warns(gb.NotConvergedWarning, match="max_iter"):
        found = gb.solve(gb.Network([5, 3]), *noisy(200, 5, 3), max_iter=1)
    assert len(found.objectives) == 2


@pytest.mark.parametrize("outputs", [1, 2, 3])
def test_solve_leaves_the_network_with_no_gradient(outputs):
    X, y = noisy(200, 5, max(2, outputs))
    net = gb.Network([5, outputs], weight_decay=0.1, dtype="float64")
    gb.solve(net, X, y, tol=1e-12)
    assert abs(net.loss_and_gradient(X, y)[1].flat).max() < 1e-8


def test_what_cannot_be_solved_is_refused():
    X, y = noisy(20, 5, 3)
    with pytest.raises(ValueError, match="no hidden layer"):
        gb.solve(gb.Network([5, 4, 3]), X, y)
    with pytest.raises(ValueError, match="too large to square"):
        gb.solve(gb.Network([5, 3], dtype="float64"), X * 1e200, y)


def test_newtons_guess_inverts_the_hessian():
    X, y = noisy(50, 3, 2)
    problem = Problem(X, y, None, 1, 0.1, True)
    theta, s = np.random.default_rng(0).normal(size=(2, 1, 4))
    ends = [objective(theta + h * s, X, y, 0.1)[1] for h in (1e-5, -1e-5)]
    inverse = curvature.newton(problem, problem.at(theta))
    np.testing.assert_allclose(inverse((ends[0] - ends[1])[None] / 2e-5), s, rtol=1e-7)


def test_the_recursion_is_the_bfgs_matrix():
    rng = np.random.default_rng(0)
    pairs = [(s, s * [1, 2, 5, 9]) for s in rng.normal(size=(3, 4))]
    M, g = np.eye(4) / 2, rng.normal(size=4)
    for s, u in pairs:
        V = np.eye(4) - np.outer(u, s) / (s @ u)
        M = V.T @ M @ V + np.outer(s, s) / (s @ u)
    np.testing.assert_allclose(lbfgs.times_inverse(g, pairs, lambda v: v / 2), M @ g)


def drawn(rng, rows, features):
    """An awkward problem in any form, with its penalty, its weights and its outputs."""
    classes = rng.integers(2, 5)
    X, y = awkward.awkward(rng, rows, features, classes)
    X = X.astype(rng.choice(["float64", "float64", "float32"]))
    decay = rng.choice([0, 1 / rows, 1 / rows, 10 ** rng.uniform(-10, 0)])
    w = rng.exponential(size=rows) ** 2 if rng.random() < 0.3 else None
    return X, y, classes if classes > 2 else 1, decay, w


def excess(found, X, y, outputs, decay, w):
    """How far the objective is above the reference's, as a fraction."""
    precision = 1e-13 if X.dtype == "float64" or decay else 2e-7
    best = awkward.newton(X, y, outputs, decay, w, precision)
    ours, theirs = (awkward.objective(t, X, y, decay, w) for t in (found.theta, best))
    return ours / theirs - 1


def test_awkward_columns_give_the_optimum_or_a_reason(each_path):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X, y, *design = drawn(rng, *rng.integers([30, 2], [600, 14]))
        found = solved(scipy.sparse.csr_array(X) if seed % 7 == 0 else X, y, *design)
        if not design[1] and awkward.separable(X, y):
            assert found.trouble == minimizing.SEPARABLE, seed
        elif found.trouble:  # with no whitening, a proof may need a penalty
            assert each_path == "diagonal" and design[1] < 1e-6, seed
        else:
            assert excess(found, X, y, *design) < 1e-4, seed


@pytest.mark.parametrize("seed", range(6))
def test_awkward_columns_in_large_data(seed):
    problem = drawn(np.random.default_rng(seed), 26_000, 40)
    found = solved(*problem)
    assert found.trouble is None
    assert excess(found, *problem) < 1e-4


def start_and_end_times(rows):
    rng = np.random.default_rng(0)
    X, start = rng.normal(size=(rows, 30)), 1.7e9 + rng.uniform(0, 3e7, rows)
    s = rng.exponential(60, rows)
    y = (rng.random(rows) < expit((s - 60) / 30 + X[:, 0])).astype(int)
    return np.c_[X, start, start + s], y


def test_the_difference_of_two_timestamps_is_found():
    X, y = start_and_end_times(20_000)
    found = solved(X, y, 1, 1 / 20_000)
    assert found.trouble is None
    assert found.objectives[-1] == pytest.approx(0.4625, abs=1e-4)


def test_a_network_too_coarse_for_the_optimum_is_reported():
    with pytest.warns(gb.NotConvergedWarning, match="float32 network"):
        gb.solve(gb.Network([32, 1]), *start_and_end_times(500))


@pytest.mark.parametrize("seed", range(40))
def test_no_step_however_bad_understates_the_gap(seed):
    rng = np.random.default_rng(seed)
    X, y, outputs, decay, w = drawn(rng, 300, 5)
    X, w = X.astype(float), w if w is None else w / w.mean()
    best = awkward.newton(X, y, outputs, decay, w)
    problem = Problem(X, y, w, outputs, decay, True)
    point = problem.at(best * (1 - 10 ** rng.uniform(-3, 0)))
    left = point.L - awkward.objective(best, X, y, decay, w) - 1e-9
    noise = duality.rounding(problem, point)
    for guess in (curvature.newton, curvature.blocks, curvature.diagonal):
        for length in (0, 0.5, 1):
            step = -length * guess(problem, point)(point.gradient)
            assert duality.gap(problem, point, step, noise) >= left
    assert duality.gap_by_penalty(problem, point) >= left


@pytest.mark.parametrize("shape", [(300, 5, 2), (400, 30, 2), (500, 25, 5)])
@pytest.mark.parametrize("decay", [0.0, 1e-3])
def test_a_small_problem_is_solved_to_rounding(shape, decay):
    X, y = noisy(*shape)
    outputs = shape[2] if shape[2] > 2 else 1
    expected = awkward.newton(X, y, outputs, decay)
    np.testing.assert_allclose(solved(X, y, outputs, decay).theta, expected, atol=1e-11)


def plant_separation(rng, X, y, kind):
    """Columns of which a mix, and no single one, cuts off some rows; and those rows."""
    N = len(y)
    rows = rng.permutation(N)[: rng.choice([1, 3, N // 10])]
    if kind == "dropped level":
        level = rng.integers(1, 5, N)
        level[rows], y[rows] = 0, 1
        return np.c_[X, np.eye(5)[level][:, 1:]], rows
    u = rng.integers(-5, 5, (N, 3))
    if kind == "broken sum":
        u[:, 2], y[rows] = u[:, :2] @ [2, -1] + 7, 0
        u[rows, 2] += rng.integers(1, 9, len(rows))
        return np.c_[X, u], rows
    side = u @ [1, 1, -1]
    y[side > 0], y[side < 0] = 0, np.maximum(y[side < 0], 1)
    return np.c_[X, u * [1, 1e3, 1] + 2000], np.flatnonzero(side > 0)


KINDS = ["dropped level", "broken sum", "plane with ties"]


@pytest.mark.parametrize("kind", KINDS)
def test_separation_agrees_with_a_linear_program(each_path, kind):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        classes = rng.integers(2, 5)
        X, y = noisy(400, 4, classes, seed)
        X, rows = plant_separation(rng, X, y, kind)
        if seed % 2:  # a near miss, if there are rows enough
            y[rows[:classes]] = range(classes)[: len(rows)]
        expected = minimizing.SEPARABLE if awkward.separable(X, y) else None
        assert solved(X, y, classes if classes > 2 else 1, 0.0).trouble == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("outputs", "dtype"), [(1, "float64"), (3, "float32")])
def test_separation_is_reported_in_large_data(kind, outputs, dtype):
    X, y = noisy(40_000, 25, max(2, outputs))
    X, _ = plant_separation(np.random.default_rng(outputs), X, y, kind)
    assert solved(X.astype(dtype), y, outputs, 0.0).trouble == minimizing.SEPARABLE


def test_rounding_noise_is_no_feature_unless_the_labels_follow_it():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([1, 1, 1], 500).astype("float32")
    X, y = np.c_[shares, shares.sum(axis=1)], rng.binomial(1, shares[:, 0])
    assert X[:, 3].std() > 0
    assert abs(solved(X, y, 1, 0.0).theta).max() < 10
    X[:, 3] = 2**23 + (y ^ (rng.random(500) < 0.1))  # the last bit of a float32
    assert solved(X, y, 1, 0.0).theta[0, 3] == pytest.approx(2 * np.log(9), abs=1)


def test_a_wild_float32_row_does_not_turn_features_into_noise():
    X, y = np.float32(noisy(300, 4, 2)[0]), np.arange(300) % 2
    X[:3] = 1e8
    found, expected = (solved(X.astype(t), y, 1, 0.0) for t in ("float32", "float64"))
    assert found.trouble is None and abs(expected.theta[0, :4]).min() > 1e-3
    np.testing.assert_allclose(found.theta, expected.theta, atol=1e-6)


@pytest.mark.parametrize("has_bias", [False, True])
def test_features_that_are_all_zero_get_no_weight(has_bias):
    X, y = np.zeros((6, 2)), np.arange(6) % 2
    found = solve_arrays(X, y, None, 1, 0.0, has_bias, 1e-4, 100, "cpu")
    assert found.trouble is None and not found.theta.any()


def test_repeated_features_share_their_weight():
    X, y = noisy(200, 2, 2)
    W = solved(np.c_[X, X[:, 0], np.full(200, 0.1)], y, 1, 0.0).theta[0]
    assert [W[2], W[3]] == pytest.approx([W[0], 0], abs=1e-9)


def test_rare_features_do_not_derail_the_blocks():
    X, y = noisy(20_000, 100, 4)
    rng = np.random.default_rng(0)
    X[:, 50:] = 200 * (rng.random((20_000, 50)) < 3e-4)
    found = solved(X, y, 4, 1e-4)
    assert found.trouble is None
    assert found.objectives[5] < 1.01 * found.objectives[-1]
