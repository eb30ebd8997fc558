"""Networks with hidden layers, for classes and for numbers."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from gradbook.arrays import Array
from gradbook.estimators import labels
from gradbook.estimators.fitting import NetworkEstimator
from gradbook.estimators.labels import FLOATS, FromLogits
from gradbook.support import inputs


def _takes_batches(estimator: NetworkEstimator) -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError("partial_fit needs solver='adam' or 'sgd', not 'lbfgs'")
    return True


class MLPClassifier(FromLogits, ClassifierMixin, NetworkEstimator):  # type: ignore[misc]
    """A network trained on cross-entropy. `NetworkEstimator` lists the parameters."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train to the end."""
        goes_on = self.warm_start and hasattr(self, "network_")
        X, y = validate_data(self, X, y, dtype=FLOATS, reset=not goes_on)
        classes = self.classes_ if goes_on else labels.encode(y)[0]
        return self._classify(X, y, sample_weight, classes, goes_on, whole=True)

    @available_if(_takes_batches)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Train for one epoch on these rows. The first call must list all `classes`."""
        goes_on = hasattr(self, "network_")
        if classes is None and not goes_on:
            raise ValueError("classes must be passed on the first call to partial_fit")
        if self.class_weight == "balanced":
            raise ValueError("partial_fit sees too little to balance; pass a dict")
        classes = self.classes_ if classes is None else labels.encode(classes)[0]
        if goes_on and not np.array_equal(classes, self.classes_):
            raise ValueError(f"classes were {self.classes_} at first, not {classes}")
        X, y = validate_data(self, X, y, dtype=FLOATS, reset=not goes_on)
        return self._classify(X, y, sample_weight, classes, goes_on, whole=False)

    def _classify(
        self, X: Array, y: Array, w: Any, classes: Array, goes_on: bool, whole: bool
    ) -> Self:
        numbers, w = labels.numbers_among(classes, y), labels.row_weights(len(y), w)
        w = labels.with_class_weights(w, self.class_weight, classes, numbers)
        self._learn(X, numbers, w, labels.outputs_for(classes), goes_on, whole)
        self.classes_ = classes
        return self

    def _logits(self, X: Any) -> Array:
        check_is_fitted(self, "network_")
        return self.network_.in_blocks(validate_data(self, X, reset=False))


@dataclass(repr=False, eq=False)
class MLPRegressor(RegressorMixin, NetworkEstimator):  # type: ignore[misc]
    """A network trained on squared error. `NetworkEstimator` lists the parameters."""

    loss: str = field(default="squared_error", kw_only=True)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train to the end. y may have a column for each target."""
        goes_on = self.warm_start and hasattr(self, "network_")
        return self._regress(X, y, sample_weight, goes_on, whole=True)

    @available_if(_takes_batches)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows."""
        return self._regress(X, y, sample_weight, hasattr(self, "network_"), False)

    def predict(self, X: Any) -> Array:
        """A vector if there is one target, and otherwise a column for each."""
        check_is_fitted(self, "network_")
        z = self.network_.in_blocks(validate_data(self, X, reset=False))
        return z[:, 0] if z.shape[1] == 1 else z

    def _regress(self, X: Any, y: Any, w: Any, goes_on: bool, whole: bool) -> Self:
        inputs.choice(self.loss, {"squared_error": None}, "loss")
        if self.class_weight is not None:
            raise ValueError("class_weight is for MLPClassifier; use sample_weight")
        options = {"multi_output": True, "y_numeric": True, "reset": not goes_on}
        X, y = validate_data(self, X, y, dtype=FLOATS, **options)
        y = y.reshape(len(y), -1).astype("float64")
        self._learn(X, y, labels.row_weights(len(y), w), y.shape[1], goes_on, whole)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
