"""What the network estimators add to the library."""

import warnings

import numpy as np
import pytest
import sklearn.datasets
from sklearn import datasets, neural_network
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import recall_score
from sklearn.preprocessing import scale

import gradbook as gb
from gradbook.estimators import MLPClassifier, MLPRegressor
from gradbook.estimators.splitting import held_out
from gradbook.estimators.stopping import best_length, train_until_stalled
from problems import blobs

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(
    ("kind", "name", "least"),
    [
        (MLPClassifier, "wine", 0.93),
        (MLPClassifier, "breast_cancer", 0.93),
        (MLPClassifier, "digits", 0.94),
        (MLPRegressor, "diabetes", 0.33),
    ],
)
def test_the_defaults_suit_raw_data(kind, name, least):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert kind(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > least


def test_units_do_not_matter():
    X, y = datasets.make_friedman1(300, 5, random_state=0)
    y, units = np.c_[y, X[:, 0]], np.logspace(-5, 5, 5)
    plain = MLPRegressor(random_state=0, tol=0.01).fit(X, y).predict(X)
    X = X * units + 7
    other = MLPRegressor(random_state=0, tol=0.01).fit(X, y * [1e6, 1e-3] - 4)
    np.testing.assert_allclose((other.predict(X) + 4) / [1e6, 1e-3], plain, atol=1e-4)


def test_coefs_are_for_the_data_as_given():
    X, y = blobs(100)
    model = MLPClassifier((5,), "tanh", random_state=0, tol=0.01).fit(100 * X + 3, y)
    (U, V), (a, b) = model.coefs_, model.intercepts_
    expected = gb.softmax(np.tanh((100 * X + 3) @ U + a) @ V + b)
    np.testing.assert_allclose(model.predict_proba(100 * X + 3), expected)


def test_held_out_rows_are_never_trained_on():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 100)), rng.integers(2, size=200)
    assert min(MLPClassifier(random_state=0).fit(X, y).validation_loss_curve_) > 0.6
    model = MLPClassifier(random_state=0, early_stopping=True).fit(X, y)
    assert min(model.loss_curve_) < 0.2 < 0.6 < min(model.validation_loss_curve_)
    memorizer = MLPClassifier(random_state=0, early_stopping=False).fit(X, y)
    assert memorizer.score(X, y) == 1 > model.score(X, y)


def test_a_stall_goes_back_to_the_best_epoch_at_a_lower_rate():
    net, optimizer, seen = gb.Network([1, 1], init="zeros"), gb.SGD(1.0), []
    losses = iter([5, 3, 4, 4, 2, 2.5, 1.95, 0])

    def run_epoch():
        seen.append((net.biases[0][0], optimizer.lr))
        net.biases[0] += 1
        return next(losses)

    assert train_until_stalled(
        net, optimizer, run_epoch, 99, patience=2, tol=0.1, cuts=1
    )
    assert seen == [(0, 1), (1, 1), (2, 1), (3, 1), (2, 0.2), (3, 0.2), (4, 0.2)]
    assert net.biases[0] == 5


def test_partial_fit_learns_from_a_stream_of_raw_batches():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = MLPClassifier(random_state=0).partial_fit(X[:1], y[:1], classes=[0, 1])
    for rows in np.array_split(np.random.default_rng(0).permutation(len(y)), 40):
        model.partial_fit(X[rows], y[rows])
    assert model.n_iter_ == 41
    assert model.score(X, y) > 0.93


def test_a_refused_call_leaves_the_model_as_it_was():
    X, y = blobs()
    with pytest.raises(ValueError, match="classes must be passed"):
        MLPClassifier().partial_fit(X, y)
    model, twin = (MLPClassifier(random_state=0) for _ in range(2))
    for one in (model, twin):
        one.partial_fit(X, y, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="not in"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="batch_size"):
        model.set_params(batch_size=0).partial_fit(5 * X, y)
    model.set_params(batch_size="auto").partial_fit(X, y)
    np.testing.assert_array_equal(model.coefs_[0], twin.partial_fit(X, y).coefs_[0])


def test_a_warm_start_goes_on():
    X, y = blobs()
    model = MLPClassifier(max_iter=3, warm_start=True, solver="sgd", random_state=0)
    for epochs in (3, 6):
        with pytest.warns(ConvergenceWarning, match="max_iter=3"):
            assert model.fit(X, y).n_iter_ == epochs
    assert model.loss_curve_ == sorted(model.loss_curve_, reverse=True)


def test_weights_move_the_answer_to_the_weighted_mean():
    X, y = np.zeros((60, 1)), np.arange(60) % 2
    options = {"random_state": 0, "tol": 1e-7, "learning_rate_init": 0.03}
    mean = MLPRegressor(**options).fit(X, y, sample_weight=1 + 2 * y).predict(X[:1])
    chance = (
        MLPClassifier(class_weight={1: 3}, **options).fit(X, y).predict_proba(X[:1])
    )
    assert [mean[0], chance[0, 1]] == pytest.approx([0.75, 0.75], abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "newton"},
        {"activation": "swish"},
        {"learning_rate": "optimal"},
        {"early_stopping": "yes"},
        {"validation_fraction": 1},
        {"alpha": -1},
        {"max_iter": 0},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MLPClassifier(**options).fit(*blobs(100))


@pytest.mark.parametrize("seed", range(3))
def test_the_defaults_outlast_the_first_plateau(seed):
    x = np.random.default_rng(seed).uniform(0, 6 * np.pi, (1000, 1))
    y = np.sin(x[:, 0])
    assert MLPRegressor(random_state=seed).fit(x, y).score(x, y) > 0.6


def rare_positives(rng, rows):
    y = (np.arange(rows) % 100 == 0).astype(int)
    return rng.normal(size=(rows, 10)) + y[:, None], y


def noisy_line(rng, rows):
    X = rng.normal(size=(rows, 15))
    return X, scale(X[:, 0] + rng.normal(size=rows))


@pytest.mark.parametrize(
    ("kind", "draw", "rows"),
    [(MLPClassifier, rare_positives, 900), (MLPRegressor, noisy_line, 150)],
)
def test_the_defaults_are_no_worse_than_scikit_learns(kind, draw, rows):
    scores = np.zeros(2)
    for seed in range(3):
        X, y = draw(np.random.default_rng(seed), rows + 10_000)
        for k, maker in enumerate([kind, getattr(neural_network, kind.__name__)]):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = maker(random_state=seed).fit(X[:rows], y[:rows])
            if kind is MLPClassifier:
                scores[k] += recall_score(y[rows:], model.predict(X[rows:]))
            else:
                scores[k] += model.score(X[rows:], y[rows:])
    assert scores[0] >= scores[1] > 0


@pytest.mark.parametrize("copies", [1, 5, 30])
def test_exclusive_or_is_learned(copies):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * copies, [0, 1, 1, 0] * copies
    assert MLPClassifier(random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("lowest_at", "luck", "expected"), [(3, 0, 3), (30, 0, 30), (3, 9, 10), (30, 9, 10)]
)
def test_the_usual_length_yields_only_to_a_clearly_better(lowest_at, luck, expected):
    signs = np.resize([1, -1], 100)
    losses = (abs(t - lowest_at) * (1 + 9 * luck * signs) for t in range(1, 99))
    assert best_length(losses.__next__, np.ones(100), 10, 98, 10, 0) == expected


@pytest.mark.parametrize("rows", [10, 23, 101])
def test_folds_share_no_row_and_hold_out_no_class_whole(rows):
    y = np.r_[np.arange(rows - 2) % 2, 2, 3]
    masks = np.array(held_out(y, 0.2, 5, seed=0))
    assert masks.sum(axis=0).max() == 1 and masks.sum() == rows - 4
    assert all(set(y[~mask]) == {0, 1, 2, 3} for mask in masks)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
@pytest.mark.parametrize("seed", range(8))
def test_a_change_of_scaling_leaves_the_function_alone(kind, seed):
    rng = np.random.default_rng(seed)

    def batch(rows):
        X = rng.normal(size=(rows, 4)) * 10 ** rng.uniform(-2, 2, 4) + rng.normal(
            size=4
        )
        X[:, rng.integers(4)] = rng.integers(2)
        y = rng.integers(3, size=rows)
        return X, y if kind is MLPClassifier else X[:, :2] * 10 ** rng.uniform(-2, 2)

    first = {"classes": [0, 1, 2]} if kind is MLPClassifier else {}
    model = kind((6,) * (seed % 3), random_state=0)
    model.partial_fit(*batch(1 + 10 * (seed % 2)), **first).partial_fit(*batch(5))
    X = batch(20)[0]
    before = model.network_.logits(X)
    model.set_params(learning_rate_init=0).partial_fit(*batch(30))
    np.testing.assert_allclose(model.network_.logits(X), before, 1e-9, 1e-9)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["quiet at first", "rising", "heavy-tailed"])
def test_partial_fit_survives_a_column_whose_spread_grows(kind, seed):
    rng = np.random.default_rng(seed)
    X, t = rng.normal(size=(640, 4)), np.arange(640)
    y = 2 * X[:, 0] + X[:, 1] ** 2
    X[:, 3] = {
        "quiet at first": 50 + X[:, 3] * np.where(t < 32, 0.01, 30),
        "rising": 1.7e9 + 60 * t,
        "heavy-tailed": np.exp(3 * X[:, 3]),
    }[kind]
    model = MLPRegressor(random_state=seed)
    for rows in [*np.split(t, 80)] * 3:
        model.partial_fit(X[rows], y[rows])
    assert model.score(X, y) > 0.9


def test_a_fit_that_learned_nothing_says_so():
    X, y = sklearn.datasets.make_circles(200, noise=0.05, factor=0.5, random_state=0)
    with pytest.warns(ConvergenceWarning, match="hardly better than a constant"):
        MLPClassifier((20, 20), "logistic", random_state=0).fit(X, y)
    with warnings.catch_warnings(action="error"):
        assert MLPClassifier(random_state=0).fit(X, y).score(X, y) == 1


def test_partial_fit_on_one_class_does_not_undo_a_fit():
    X, y = datasets.load_iris(return_X_y=True)
    model = MLPClassifier(random_state=0).fit(X, y)
    assert model.partial_fit(X[100:], y[100:]).score(X, y) >= 0.97


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_noise_is_a_constant_column(dtype):
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 300).astype("float32")
    X = np.c_[shares, shares.sum(axis=1)].astype(dtype)
    model = MLPRegressor(random_state=0, tol=0.01).fit(X, shares[:, 0])
    assert X[:, 3].std() > 0 and not model.coefs_[0][3].any()
    assert model.score(X, shares[:, 0]) > 0.95


def test_float32_far_from_0_loses_nothing_more():
    day = np.random.default_rng(0).integers(4, size=(100, 1))
    X, y = (2**23 + day).astype("float32"), 1e9 + day[:, 0]
    assert MLPRegressor(random_state=0, tol=0.01).fit(X, y).score(X, y) > 0.98


def test_assigned_weights_are_used_and_trained_on():
    X, y = blobs()
    model, other = (
        MLPClassifier(5, random_state=seed).partial_fit(X + seed, y, classes=[0, 1, 2])
        for seed in (0, 1)
    )
    model.coefs_, model.intercepts_ = other.coefs_, list(other.intercepts_)
    np.testing.assert_array_equal(model.predict_proba(X), other.predict_proba(X))
    model.coefs_[1] = np.zeros((5, 3))
    model.intercepts_[1][:] = np.log([1, 2, 5])
    model.set_params(learning_rate_init=0).partial_fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[1 / 8, 2 / 8, 5 / 8]])
    with pytest.raises(ValueError, match="shapes"):
        model.coefs_ = [W.T for W in model.coefs_]
    with pytest.raises(NotFittedError):
        MLPClassifier().coefs_ = other.coefs_


def test_lbfgs_reaches_the_optimum_of_scikit_learns_objective():
    X, y = blobs(100)
    X, options = scale(X), {"solver": "lbfgs", "alpha": 3.0, "tol": 1e-8}
    ours = MLPClassifier((), **options).fit(X, y)
    theirs = neural_network.MLPClassifier((), **options).fit(X, y)
    np.testing.assert_allclose(
        ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3
    )
    with pytest.warns(ConvergenceWarning):
        MLPClassifier(solver="lbfgs", max_fun=2).fit(X, y)
    assert not hasattr(ours, "partial_fit")


def test_invscaling_divides_the_rate_by_a_power_of_the_rows_seen():
    X, y = blobs(24)
    options = {"solver": "sgd", "momentum": 0, "alpha": 0, "learning_rate_init": 1e-6}
    model = MLPClassifier(learning_rate="invscaling", power_t=0.5, **options)
    biases = [model.partial_fit(X, y, [0, 1, 2]).intercepts_[1] for _ in range(3)]
    second, third = np.diff(biases, axis=0)
    np.testing.assert_allclose(third / second, 5 / 7, rtol=1e-3)
