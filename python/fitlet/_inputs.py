"""Turns what scikit-learn's estimators accept into what the core takes, which checks the ranges."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_random_state, column_or_1d, validate_data

from fitlet._persistence import Storable
from fitlet._validation import as_fitted_table, as_table

Floats = NDArray[np.float64]
#: An array, a SciPy sparse matrix or, for a callable kernel, any sequence.
Rows = Any


def is_sparse(X: Rows) -> bool:
    return type(X) is not np.ndarray and scipy.sparse.issparse(X)


def _sparse_parts(X: Rows) -> tuple[object, ...]:
    if X.ndim != 2 or X.format != "csr" or X.dtype != np.float64 or 0 in X.shape:
        X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]} features, and the limit is {2**31 - 1}")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return (
        np.ascontiguousarray(X.indptr, np.int64),
        np.ascontiguousarray(X.indices, np.int32),
        np.ascontiguousarray(X.data),
        X.shape[1],
    )


def training_rows(X: Rows, estimator: BaseEstimator) -> tuple[object, tuple[int, int]]:
    """Return X for the core, and its shape."""
    if is_sparse(X):
        return _sparse_parts(X), X.shape
    table = as_table(X, estimator)
    return table, (table.shape[0], table.shape[1])


def fitted_rows(X: Rows, estimator: Storable) -> object:
    """Return X for the core, if it has the features that the estimator was fitted on."""
    if estimator._preparation is not None:
        return training_rows(estimator._preparation(X), estimator)[0]
    if not is_sparse(X):
        return as_fitted_table(X, estimator)
    parts = _sparse_parts(X)
    if X.shape[1] != estimator.n_features_in_ or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    return parts


def _column(y: ArrayLike | None, estimator: BaseEstimator) -> NDArray[Any]:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c":
        return y
    return column_or_1d(y, warn=True)


def as_targets(y: ArrayLike | None, estimator: BaseEstimator) -> Floats:
    return np.ascontiguousarray(_column(y, estimator), np.float64)


def as_classes(y: ArrayLike | None, estimator: BaseEstimator) -> tuple[NDArray[Any], Floats]:
    """Return the sorted classes, and each row's place among them."""
    labels = _column(y, estimator)
    kind = labels.dtype.kind
    if kind not in "biuUf":
        check_array(labels, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(labels)
    classes = np.unique(labels)
    if kind == "f" and not (np.isfinite(classes) & (classes == np.floor(classes))).all():
        check_array(labels, ensure_2d=False, input_name="y")
        check_classification_targets(labels)
    return classes, classes.searchsorted(labels).astype(np.float64)


def as_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    """Return a weight for each row. As in scikit-learn, a negative one leaves its row out."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"X has {rows} rows, but sample_weight has shape {weights.shape}")
    return np.maximum(weights, 0.0)


def number(name: str, value: Any) -> float:
    if type(value) is not float and not isinstance(value, Real):
        raise ValueError(f"{name} must be a number, got {value!r}")
    return float(value)


def whole_number(name: str, value: Any, bits: int) -> int:
    if (type(value) is not int and not isinstance(value, Integral)) or abs(int(value)) >> bits:
        raise ValueError(f"{name} must be a whole number below 2**{bits}, got {value!r}")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def gamma_option(gamma: object) -> str | float:
    if not isinstance(gamma, str):
        return number("gamma", gamma)
    if gamma not in ("scale", "auto"):
        raise ValueError(f"gamma must be 'scale', 'auto' or a number, got {gamma!r}")
    return gamma


def seed_from(random_state: object) -> int:
    """None is a fixed seed, so that fits repeat and NumPy's global state is left alone."""
    if random_state is None:
        return 0
    return int(check_random_state(random_state).randint(2**31 - 1))
