"""scikit-learn's own checks, and its tools."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, neural_network
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

from gradbook.estimators import LogisticRegression, MLPClassifier, MLPRegressor
from problems import blobs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ESTIMATORS = [
    LogisticRegression(),
    MLPClassifier(max_iter=100),
    MLPRegressor(max_iter=100),
]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one check skips itself
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_column_names_are_remembered(estimator):
    name = type(estimator).__name__
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (LogisticRegression(), {"model__C": [1e-6, 1]}),
        (MLPClassifier(random_state=0), {"model__alpha": [1e4, 1e-4]}),
    ],
    ids=str,
)
def test_a_grid_search_over_a_pipeline_on_a_data_frame(model, grid):
    X, y = blobs(240)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(kind=["p", "q"] * 120)
    names = pd.Series(np.array(["cat", "dog", "eel"])[y], dtype="category")
    columns = make_column_transformer(
        (OneHotEncoder(), ["kind"]), remainder="passthrough"
    )
    pipeline = Pipeline([("columns", columns), ("model", model)])
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss")
    search.fit(frame, names, model__sample_weight=np.linspace(1, 2, 240))
    assert search.best_index_ == 1
    assert (search.predict(frame) == names).mean() > 0.8


@pytest.mark.parametrize("kind", [LogisticRegression, MLPClassifier])
@pytest.mark.parametrize("names", [[True, False], [7, -3], ["b", "a"], [2.0, 1.0]])
def test_labels_come_back_as_they_were(kind, names):
    X, y = blobs(100)
    y = np.array(names)[(y > 0).astype(int)]
    predicted = kind(max_iter=60).fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.75


@pytest.mark.parametrize("kind", [LogisticRegression, MLPClassifier, MLPRegressor])
def test_every_parameter_of_scikit_learns_is_taken(kind):
    module = linear_model if kind is LogisticRegression else neural_network
    X, y = blobs(100)
    model = kind(**getattr(module, kind.__name__)(random_state=0).get_params())
    assert model.fit(X, y).score(X, y) > 0.5


def test_a_loss_that_is_not_offered_is_named():
    with pytest.raises(ValueError, match="loss must be"):
        MLPRegressor(loss="poisson").fit(*blobs())


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_estimators_pickled_by_an_earlier_release_still_open():
    """A pickle names the modules of its classes, so those cannot move."""
    saved = Path(__file__).with_name("fitted.pickle").read_bytes()
    X, y, fitted = pickle.loads(saved)
    assert len(fitted) == 3
    for estimator, probabilities in fitted:
        np.testing.assert_allclose(estimator.predict_proba(X), probabilities, atol=1e-5)
        if hasattr(estimator, "partial_fit"):
            assert (estimator.partial_fit(X, y).predict_proba(X) != probabilities).any()
