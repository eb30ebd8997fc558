"""From a user's labels and weights to the library's, and from logits back to labels."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from gradbook.arrays import Array
from gradbook.losses import log_softmax, softmax
from gradbook.support import inputs

FLOATS = [np.float64, np.float32]


class FromLogits:
    """A classifier's predictions, given its `_logits`: one column for two classes."""

    classes_: Array
    _logits: Any

    def predict(self, X: Any) -> Array:
        """The most probable label of each row."""
        best = self._all_logits(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """A row of probabilities for each row, in the order of `classes_`."""
        return softmax(self._all_logits(X))

    def predict_log_proba(self, X: Any) -> Array:
        """Their logarithms, which stay finite where a probability rounds to 0."""
        return log_softmax(self._all_logits(X))

    def _all_logits(self, X: Any) -> Array:
        z = self._logits(X)
        return np.hstack([np.zeros_like(z), z]) if z.shape[1] == 1 else z


def encode(y: Array) -> tuple[Array, Array]:
    """The classes in order, and each row's number among them."""
    check_classification_targets(y)
    classes, numbers = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes[0]!r}; it needs at least two")
    return classes, numbers


def numbers_among(classes: Array, y: Array) -> Array:
    """Each row's number among classes that are already fixed."""
    if not (known := np.isin(y, classes)).all():
        raise ValueError(f"y has the label {y[~known][0]!r}, which is not in {classes}")
    return np.searchsorted(classes, y)


def outputs_for(classes: Array) -> int:
    """Two classes need only one logit."""
    return len(classes) if len(classes) > 2 else 1


def row_weights(rows: int, sample_weight: Any) -> Array | None:
    """Checked weights, or None if there are none."""
    if sample_weight is None:
        return None
    w = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    inputs.sample_weights(w, rows, "float64")
    return np.asarray(w, "float64")


def with_class_weights(
    w: Array | None, class_weight: Any, classes: Array, numbers: Array
) -> Array | None:
    """Each row's weight, times its class's."""
    if class_weight is None:
        return w
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(numbers, w, len(classes))
        by_class = totals.sum() / len(classes) / np.where(totals > 0, totals, 1)
    else:
        by_class = compute_class_weight(class_weight, classes=classes, y=classes)
    return row_weights(len(numbers), by_class[numbers] * (1 if w is None else w))
