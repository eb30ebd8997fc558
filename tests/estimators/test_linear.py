"""LogisticRegression beside scikit-learn's."""

import numpy as np
import pytest
import scipy.sparse
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning

import gradbook as gb
from gradbook.estimators import LogisticRegression
from problems import blobs

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.filterwarnings("ignore:Setting penalty=None")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 0.01},
        {"C": np.inf},
        {"fit_intercept": False},
        {"class_weight": {0: 5}},
        {"class_weight": "balanced"},
    ],
    ids=str,
)
def test_the_coefficients_are_scikit_learns(classes, weighted, options):
    X, y = blobs(300)
    y, counts = np.minimum(y, classes - 1), np.arange(300) % 3 if weighted else 1
    ours = LogisticRegression(**options).fit(X, y, counts if weighted else None)
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **options)
    theirs.fit(X.repeat(counts, axis=0), y.repeat(counts))
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=1e-3
        )
    np.testing.assert_allclose(
        ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3
    )


@pytest.mark.parametrize("form", ["csr_matrix", "csc_array", "coo_array"])
def test_sparse_input_gives_the_dense_result(form):
    X, y = blobs(100)
    X = np.maximum(X, 0)
    sparse = getattr(scipy.sparse, form)(X)
    expected = LogisticRegression().fit(X, y).predict_proba(X)
    found = LogisticRegression().fit(sparse, y).predict_proba(sparse)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["breast_cancer", "wine", "digits"])
def test_raw_data_converges_by_default(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert LogisticRegression().fit(X, y).score(X, y) > 0.95


def test_no_optimum_is_a_warning_that_says_why():
    X, y = datasets.load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogisticRegression(C=np.inf).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="no weight"):
        LogisticRegression().fit(X, y, sample_weight=y > 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"C": 0}, "C must be"),
        ({"C": np.nan}, "C must be"),
        ({"tol": -1}, "tol must be"),
        ({"max_iter": 0}, "max_iter must be"),
        ({"device": "cuda"}, "device must be"),
        ({"class_weight": {0: -1}}, "negative"),
        ({"penalty": "l1"}, "penalty='l1'"),
        ({"l1_ratio": 0.5}, "l1_ratio=0.5"),
        ({"solver": "adam"}, "solver must be"),
        ({"solver": "liblinear"}, "liblinear"),
        ({"multi_class": "ovr"}, "multi_class"),
    ],
)
def test_a_bad_parameter_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        LogisticRegression(**options).fit(*blobs())


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("options", [{}, {"intercept_scaling": 0.1}, {"dual": True}])
def test_liblinear_penalizes_the_bias(form, options):
    X, y = blobs(100)
    options = options | {"solver": "liblinear", "tol": 1e-9, "max_iter": 10**5}
    ours, theirs = (
        kind(**options).fit(form(X), y > 0)
        for kind in (LogisticRegression, linear_model.LogisticRegression)
    )
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)


def test_the_other_ways_to_state_the_objective():
    X, y = blobs(200)
    y = (y > 0).astype(int)
    none, infinite = LogisticRegression(None, C=5), LogisticRegression(C=np.inf)
    np.testing.assert_array_equal(none.fit(X, y).coef_, infinite.fit(X, y).coef_)
    two_rows = gb.Network([4, 2], weight_decay=1 / 200, dtype="float64")
    gb.solve(two_rows, X, y)
    found = LogisticRegression(multi_class="multinomial").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, two_rows.probabilities(X))


def test_assigned_coefficients_are_used():
    X, y = blobs()
    model = LogisticRegression().fit(X, y)
    model.coef_, model.intercept_ = np.zeros((3, 4)), np.log([1, 2, 5])
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[1 / 8, 2 / 8, 5 / 8]])


def test_float32_coefficients_are_kept_only_if_they_will_do():
    day = np.random.default_rng(0).integers(8, size=(300, 1))
    y = day[:, 0] + np.random.default_rng(1).logistic(size=300) > 4
    near, far = (np.float32(day + start) for start in (0, 2**23))
    plain, offset = (LogisticRegression().fit(X, y) for X in (near, far))
    assert plain.coef_.dtype == "float32"
    np.testing.assert_allclose(
        offset.predict_proba(far), plain.predict_proba(near), atol=1e-5
    )
