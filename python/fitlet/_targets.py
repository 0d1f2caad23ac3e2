"""Turns y and the rows' weights into what the core takes, which checks the ranges."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

Floats = NDArray[np.float64]


def require_targets(y: ArrayLike | None, estimator: BaseEstimator) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")


def _column(y: Any, estimator: BaseEstimator) -> NDArray[Any]:
    require_targets(y, estimator)
    kind = getattr(y, "dtype", None)
    if isinstance(kind, np.dtype) and kind.kind != "c" and y.ndim == 1 and hasattr(y, "__array__"):
        return np.asarray(y)
    return column_or_1d(y, warn=True)


def as_targets(y: ArrayLike | None, estimator: BaseEstimator) -> Floats:
    return np.ascontiguousarray(_column(y, estimator), np.float64)


def _text_classes(labels: list[Any]) -> tuple[NDArray[Any], Floats] | None:
    """NumPy would sort every one of these objects, where only the distinct ones need it."""
    if set(map(type, labels)) != {str}:
        return None
    classes = sorted(set(labels))
    places = {label: place for place, label in enumerate(classes)}
    return np.array(classes, object), np.fromiter(map(places.get, labels), np.float64, len(labels))


def _two_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], Floats] | None:
    """The commonest case needs no sort and no search, which would show beside a linear fit."""
    low, high = labels.min(), labels.max()
    is_high = labels == high
    if not low < high or np.count_nonzero(is_high) + np.count_nonzero(labels == low) < len(labels):
        return None
    return np.array([low, high], labels.dtype), is_high.astype(np.float64)


def as_classes(y: ArrayLike | None, estimator: BaseEstimator) -> tuple[NDArray[Any], Floats]:
    """Return the sorted classes, and each row's place among them."""
    labels = _column(y, estimator)
    kind = labels.dtype.kind
    if kind == "O" and (found := _text_classes(labels.tolist())):
        return found
    if kind not in "biuUf":
        check_array(labels, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(labels)
    two = _two_classes(labels) if kind in "biuf" and len(labels) else None
    classes = two[0] if two else np.unique(labels)
    if kind == "f" and not (np.isfinite(classes) & (classes == np.floor(classes))).all():
        check_array(labels, ensure_2d=False, input_name="y")
        check_classification_targets(labels)
    return two or (classes, classes.searchsorted(labels).astype(np.float64))


def as_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    """Return a weight for each row."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"X has {rows} rows, but sample_weight has shape {weights.shape}")
    return np.ascontiguousarray(np.broadcast_to(weights, rows))
