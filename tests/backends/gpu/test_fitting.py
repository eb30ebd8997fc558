"""The solver and the estimators, on the GPU against the CPU."""

import pickle
from itertools import repeat

import numpy as np
import pytest
from scipy import sparse

import gradbook as gb
from gradbook import solvers
from gradbook.estimators import LogisticRegression, MLPClassifier, MLPRegressor
from gradbook.solvers import curvature, planning
from problems import blobs

X, y = blobs(120)
w = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) != 7)


@pytest.mark.parametrize("guess", ["newton", "blocks", "diagonal"])
@pytest.mark.parametrize(
    ("outputs", "dtype", "weights"), [(1, "float64", None), (3, "float32", w)]
)
def test_solve(monkeypatch, guess, outputs, dtype, weights):
    plan = repeat((getattr(curvature, guess), 3))
    monkeypatch.setattr(planning, "plan", lambda problem: plan)
    monkeypatch.setattr(planning, "FREE", 0)
    monkeypatch.setattr(solvers, "ALWAYS_FLOAT64", 0)
    design = {"weight_decay": 0.05, "dtype": dtype}
    nets = [gb.Network([4, outputs], device=d, **design) for d in ("gpu", "cpu")]
    found, expected = (
        gb.solve(net, X, y % max(2, outputs), sample_weight=weights) for net in nets
    )
    assert found.method == guess
    assert found.objectives[:3] == pytest.approx(expected.objectives[:3], 1e-5)
    assert found.objectives[-1] == pytest.approx(expected.objectives[-1], 1e-4)
    np.testing.assert_allclose(nets[0].theta.flat.get(), nets[1].theta.flat, atol=0.01)


def test_solve_warns_of_separable_data_on_the_gpu(cupy):
    net = gb.Network([4, 1], device="gpu")
    with pytest.warns(gb.NotConvergedWarning, match="separable"):
        gb.solve(net, cupy.asarray(X), cupy.asarray(X[:, 0] > 0))


def treat_as_large(monkeypatch, **changes):
    costs, changes = planning.costs, changes | {"newton": 1e13, "newton_is_free": False}
    monkeypatch.setattr(planning, "costs", lambda p: costs(p)._replace(**changes))


def test_a_sample_proves_an_optimum_with_no_penalty(monkeypatch):
    treat_as_large(monkeypatch, sample_pays=True)
    nets = [gb.Network([4, 3], device=d) for d in ("gpu", "cpu")]
    found, expected = (gb.solve(net, X, y, sample_weight=w) for net in nets)
    assert (found.method, found.trouble) == ("blocks", None)
    assert found.objectives[-1] == pytest.approx(expected.objectives[-1], 1e-6)


def test_conjugate_gradients_on_a_wild_value(monkeypatch):
    treat_as_large(monkeypatch, newton_pays=False)
    wild = X.copy()
    wild[0, 0] = 999
    nets = [gb.Network([4, 3], weight_decay=0.05, device=d) for d in ("gpu", "cpu")]
    found, expected = (gb.solve(net, wild, y).objectives[-1] for net in nets)
    assert found == pytest.approx(expected, 1e-6)


def test_sparse_data_stays_on_the_cpu():
    with pytest.raises(ValueError, match="sparse data needs device='cpu'"):
        LogisticRegression(device="gpu").fit(sparse.csr_array(X), y)
    assert (
        LogisticRegression(device="auto").fit(sparse.csr_array(X), y).score(X, y) > 0.8
    )


WITHOUT_CUPY = """
import pickle, sys
sys.modules["cupy"] = None
with open(sys.argv[1], "rb") as file:
    X, fitted = pickle.load(file)
for model, predicted in fitted:
    assert (model.predict(X) == predicted).all()
print(len(fitted), "loaded")
"""


@pytest.mark.filterwarnings("ignore:The loss was still falling")
def test_estimators_agree_with_the_cpu_and_unpickle_without_cupy(
    cupy, new_pool, python, tmp_path
):
    network = {"hidden_layer_sizes": 6, "max_iter": 4, "random_state": 0}
    names = np.array(["a", "b", "c"])[y]
    cases = [
        (LogisticRegression, {"class_weight": "balanced"}, names, "predict_proba"),
        (MLPClassifier, network | {"batch_size": 30}, names, "predict_proba"),
        (MLPRegressor, network | {"solver": "sgd"}, X[:, :2] ** 2, "predict"),
    ]
    fitted = []
    for kind, options, target, method in cases:
        pool = new_pool()
        with cupy.cuda.using_allocator(pool.malloc):
            models = [
                kind(device=d, **options).fit(X, target, w) for d in ("gpu", "cpu")
            ]
        assert pool.total_bytes() > X.nbytes
        if kind is not LogisticRegression:
            models = [model.partial_fit(X, target) for model in models]
        found, expected = (getattr(model, method)(X) for model in models)
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9)
        fitted.append((models[0], models[0].predict(X)))
    (tmp_path / "models").write_bytes(pickle.dumps((X, fitted)))
    assert "3 loaded" in python("-c", WITHOUT_CUPY, tmp_path / "models")
