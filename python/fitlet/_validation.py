"""Input checks that cost nothing for the arrays that the core reads in place.

Anything else goes through scikit-learn. NaN and infinity are left to the core, which finds them
in a pass that it makes anyway, and names their place.
"""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))


def as_table(X: ArrayLike, estimator: BaseEstimator, name: str = "X") -> NDArray[Any]:
    """Return X as a two-dimensional array that the core can read, copying only if it must."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _IN_PLACE:
        table = X
    else:
        table = check_array(
            X, dtype=list(_IN_PLACE), ensure_all_finite=False, estimator=estimator, input_name=name
        )
    return table if table.flags.aligned else table.copy()


def remember_features(estimator: BaseEstimator, X: ArrayLike, table: NDArray[Any]) -> None:
    """Set n_features_in_ and feature_names_in_. Call it once the fit has succeeded."""
    if type(X) is np.ndarray:
        vars(estimator).pop("feature_names_in_", None)
    else:
        validate_data(estimator, X, reset=True, skip_check_array=True)
    estimator.n_features_in_ = table.shape[1]


def as_fitted_table(X: ArrayLike, estimator: BaseEstimator) -> NDArray[Any]:
    """Like as_table, and check that X has the features that the estimator was fitted on."""
    if hasattr(estimator, "feature_names_in_") or hasattr(X, "columns"):
        validate_data(estimator, X, reset=False, skip_check_array=True, ensure_2d=False)
    table = as_table(X, estimator)
    if table.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {table.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return table


def thread_limit(n_jobs: object) -> int:
    """Return n_jobs as the core takes it, where 0 stands for None."""
    if n_jobs is None:
        return 0
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}")
    return max(-(2**16), min(int(n_jobs), 2**16))
