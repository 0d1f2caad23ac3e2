"""Turns X into what the core reads, at no cost for arrays and next to none for numeric frames.

Anything else goes through scikit-learn. NaN and infinity are left to the core, which finds them
in a pass that it makes anyway, and names their place.
"""

import functools
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from fitlet._parameters import thread_limit
from fitlet._persistence import Storable
from fitlet._tables import is_pandas, labels_of

Method = TypeVar("Method", bound=Callable[..., Any])

#: An array, a frame, a SciPy sparse matrix or, for a callable kernel, any sequence.
Rows = Any

_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))


def is_sparse(X: Rows) -> bool:
    return type(X) is not np.ndarray and scipy.sparse.issparse(X)


def require_numbers(labels: Iterable[Any], columns: Iterable[Any], what: str = "X") -> None:
    """Raise a ValueError that names the first column with something else."""
    for label, column in zip(labels, columns, strict=True):
        try:
            np.asarray(column).astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"column {label!r} of {what} is not numeric: {error}\n"
                "  hint: fitlet.Tabular encodes text and fills gaps"
            ) from None


def name_column(error: ValueError, estimator: Any, X: Rows) -> None:
    """Make an error about a cell of the frame X name its column, which the core does not know."""
    labels = None if getattr(estimator, "_preparation", None) else labels_of(X)
    by_index = re.match(r"X\[\d+, (\d+)\](?= is)", str(error))
    place = by_index or re.match(r"row \d+, feature (\d+)(?= is)", str(error))
    if labels and place:
        label = labels[int(place[1]) - (0 if by_index else 1)]
        error.args = (f"{place[0]}, in column {label!r},{str(error)[place.end() :]}",)


def naming_columns(method: Method) -> Method:
    """Apply name_column to the errors of a method whose first argument is X."""

    def call(self: Any, X: Rows, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, X, *args, **kwargs)
        except ValueError as error:
            name_column(error, self, X)
            raise

    # Passing on no further arguments would add a tenth to the prediction of one row.
    def call_with_rows(self: Any, X: Rows) -> Any:
        try:
            return method(self, X)
        except ValueError as error:
            name_column(error, self, X)
            raise

    takes_only_rows = method.__code__.co_argcount == 2
    return cast(Method, functools.wraps(method)(call_with_rows if takes_only_rows else call))


def _is_frame(X: Rows) -> bool:
    return type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None)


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


def _table(X: Rows, estimator: BaseEstimator) -> NDArray[Any]:
    """Return X as a two-dimensional array that the core can read, copying only if it must."""
    table = X
    if _is_frame(X):
        types = set(X.dtypes.tolist())
        if all(isinstance(each, np.dtype) and each.kind in "biuf" for each in types):
            table = X.to_numpy(None if len(types) == 1 else np.float64)
        elif all(isinstance(each, sys.modules["pandas"].SparseDtype) for each in types):
            table = X.to_numpy()
    if type(table) is np.ndarray and table.ndim == 2 and table.size and table.dtype.kind in "biuf":
        table = table if table.dtype in _IN_PLACE else table.astype(np.float64)
    else:
        table = _converted(X, estimator)
    return table if table.flags.aligned else table.copy()


def _converted(X: Rows, estimator: BaseEstimator) -> NDArray[Any]:
    try:
        return check_array(
            X, dtype=list(_IN_PLACE), ensure_all_finite=False, estimator=estimator, input_name="X"
        )
    except (TypeError, ValueError):
        labels = labels_of(X) or []
        columns = (each for _, each in X.items()) if is_pandas(X) else (X[each] for each in labels)
        require_numbers(labels, columns)
        raise


def _with_names(X: Rows) -> Rows:
    """scikit-learn does not see the names of a Dask frame, so it gets a pandas one without rows."""
    is_dask_frame = hasattr(type(X), "__dask_graph__") and hasattr(type(X), "columns")
    return sys.modules["pandas"].DataFrame(columns=X.columns) if is_dask_frame else X


def column_names(X: Rows) -> NDArray[Any] | None:
    """Return what scikit-learn takes for the names of X's features."""
    if type(X) is np.ndarray or is_sparse(X):
        return None
    if _is_frame(X) and X.columns.is_unique:
        names = X.columns.tolist()
        if set(map(type, names)) == {str}:
            return np.array(names, object)
    blank = BaseEstimator()
    validate_data(blank, _with_names(X), reset=True, skip_check_array=True)
    return getattr(blank, "feature_names_in_", None)


def remember_features(estimator: BaseEstimator, names: NDArray[Any] | None, count: int) -> None:
    """Set feature_names_in_ and n_features_in_, once a fit has succeeded."""
    vars(estimator).pop("feature_names_in_", None)
    if names is not None:
        estimator.feature_names_in_ = names
    estimator.n_features_in_ = count


def require_no_treatment(estimator: Any) -> None:
    """Only fit gives a clone the scaler, categories and marks of the model that it came from."""
    if vars(estimator).get("_cloned_treatment") and estimator._preparation is None:
        raise ValueError(
            "this is a clone of a model that scales or encodes its input, which only fit sets up\n"
            "  hint: call fit first, or use type(model)(**model.get_params())"
        )


def training_rows(X: Rows, estimator: BaseEstimator) -> tuple[object, tuple[int, int]]:
    """Return X for the core, and its shape."""
    require_no_treatment(estimator)
    if is_sparse(X):
        return _sparse_parts(X), X.shape
    table = _table(X, estimator)
    return table, (table.shape[0], table.shape[1])


def fitted_rows(X: Rows, estimator: Storable) -> object:
    """Return X for the core, if it has the features that the estimator was fitted on."""
    if estimator._preparation is not None:
        return training_rows(estimator._preparation(X, thread_limit(estimator.n_jobs)), estimator)[
            0
        ]
    names = vars(estimator).get("feature_names_in_")
    if names is None:
        agree = type(X) is np.ndarray or not hasattr(X, "columns")
    else:
        agree = _is_frame(X) and X.columns.tolist() == names.tolist()
    if not agree:
        validate_data(
            estimator, _with_names(X), reset=False, skip_check_array=True, ensure_2d=False
        )
    rows, shape = training_rows(X, estimator)
    if shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return rows
