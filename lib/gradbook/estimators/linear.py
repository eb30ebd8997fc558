"""Logistic and softmax regression."""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from gradbook.arrays import Array
from gradbook.backends import devices
from gradbook.backends.cpu import sweeps
from gradbook.estimators import labels
from gradbook.estimators.labels import FLOATS, FromLogits
from gradbook.solvers import score_error, solve_arrays
from gradbook.support import inputs

SOLVERS = "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"
SCHEMES = "auto", "deprecated", "multinomial", "ovr"


@dataclass(repr=False, eq=False)
class LogisticRegression(FromLogits, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Minimizes C times the summed cross-entropy, plus half the squared weights.

    That is scikit-learn's objective, and `coef_` and `intercept_` mean the same: one
    row for two classes, and otherwise a row for each. X may be sparse or unscaled.
    `dual`, `n_jobs`, `random_state`, `verbose` and `warm_start` cannot change the
    optimum, and are accepted with no effect.

    Args:
        penalty: "l2" or None. One with an L1 part (`l1_ratio` above 0) is refused.
        C: The inverse of the penalty's strength; ``np.inf`` for none.
        fit_intercept: Whether there are biases.
        class_weight: A weight for each label in a dict, or "balanced".
        tol: Stop when the objective is proved to be within this fraction of its least.
        max_iter: The most iterations, after which it warns.
        solver: Any of scikit-learn's; the library's own does the work. "liblinear"
            asks for its objective, in which the bias is penalized as the weight of a
            feature equal to `intercept_scaling`.
        multi_class: "multinomial" doubles C for two classes, as two rows of weights
            would. "ovr" is refused for more.
        device: Where to fit: "cpu", "gpu" or "auto". Sparse data needs the CPU.
    """

    penalty: str | None = "l2"
    _: KW_ONLY
    C: float = 1.0
    l1_ratio: float | None = 0.0
    dual: bool = False
    tol: float = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float = 1
    class_weight: dict[Any, float] | str | None = None
    random_state: Any = None
    solver: str = "lbfgs"
    max_iter: int = 1000
    multi_class: str = "auto"
    verbose: int = 0
    warm_start: bool = False
    n_jobs: int | None = None
    device: str = "cpu"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the optimum. A `ConvergenceWarning` says why, if it was not found."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=FLOATS, order="C")
        classes, numbers = labels.encode(y)
        w = labels.row_weights(len(y), sample_weight)
        w = labels.with_class_weights(w, self.class_weight, classes, numbers)
        decay = self._strength(len(classes)) / (len(y) if w is None else w.sum())
        as_feature = bool(self.fit_intercept) and self.solver == "liblinear"
        A = self._with_constant(X) if as_feature else X
        has_bias = bool(self.fit_intercept) and not as_feature
        design = labels.outputs_for(classes), decay, has_bias
        limits = self.tol, self.max_iter
        found = solve_arrays(A, numbers, w, *design, *limits, self._device_for(X))
        if found.trouble:
            warnings.warn(found.trouble, ConvergenceWarning, stacklevel=2)
        theta = found.theta
        if as_feature:
            theta = np.c_[theta[:, :-2], self.intercept_scaling * theta[:, -2]]
        dtype = X.dtype if score_error(theta, X, X.dtype) < 1e-3 else "float64"
        self.classes_, self.n_iter_ = classes, np.array([len(found.objectives) - 1])
        self.coef_: Array = theta[:, :-1].astype(dtype)
        self.intercept_: Array = theta[:, -1].astype(dtype)
        return self

    def _strength(self, classes: int) -> float:
        """1/C, once every parameter that bears on the objective has had its say."""
        if not (isinstance(self.C, Real) and float(self.C) > 0):
            raise ValueError(f"C must be a number above 0, or np.inf, not {self.C!r}")
        inputs.choice(self.solver, dict.fromkeys(SOLVERS), "solver")
        inputs.choice(self.multi_class, dict.fromkeys(SCHEMES), "multi_class")
        if classes > 2 and (self.solver == "liblinear" or self.multi_class == "ovr"):
            raise ValueError(
                "solver='liblinear' and multi_class='ovr' fit two classes at a time: "
                "drop them, or wrap the model in sklearn.multiclass.OneVsRestClassifier"
            )
        if self.penalty is None:
            return 0.0
        if self.penalty not in ("l2", "elasticnet", "deprecated") or self.l1_ratio:
            raise ValueError(
                "only the L2 penalty is offered, or none: not "
                f"penalty={self.penalty!r} with l1_ratio={self.l1_ratio!r}"
            )
        doubled = classes == 2 and self.multi_class == "multinomial"
        return 1 / (self.C * (1 + doubled))

    def _with_constant(self, X: Any) -> Any:
        value = inputs.non_negative(self.intercept_scaling, "intercept_scaling")
        stack = scipy.sparse.hstack if sweeps.is_sparse(X) else np.hstack
        return stack([X, np.full((X.shape[0], 1), value, X.dtype)])

    def decision_function(self, X: Any) -> Array:
        """The logits: for two classes, a vector of the second class's."""
        z = self._logits(X)
        return z[:, 0] if z.shape[1] == 1 else z

    def _logits(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return X @ self.coef_.T + self.intercept_

    def _device_for(self, X: Any) -> str:
        if sweeps.is_sparse(X) and self.device == "gpu":
            raise ValueError("sparse data needs device='cpu', or X.toarray()")
        on_cpu = sweeps.is_sparse(X) and self.device == "auto"
        return "cpu" if on_cpu else devices.chosen(self.device)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
