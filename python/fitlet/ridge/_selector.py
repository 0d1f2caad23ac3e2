"""Greedy forward feature selection."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fitlet import _core
from fitlet._convertible import Convertible
from fitlet._parameters import whole_number
from fitlet._rows import Rows, column_names, naming_columns, remember_features, training_rows
from fitlet._targets import Floats, as_classes
from fitlet.ridge import _inputs

_TASKS = ("auto", "classify", "regress")


def _looks_like_classes(y: NDArray[Any]) -> bool:
    if y.shape[1:] not in ((), (1,)):
        return False
    try:
        return y.dtype.kind in "US" or _core.are_classes(y.astype(np.float64).ravel())
    except ValueError:
        return True


class ForwardSelector(Convertible, SelectorMixin, BaseEstimator):
    """Picks, one at a time, the feature that gives ridge the least exact leave-one-out error.

    It takes O(k m n) time for k of n features on m rows, and picks what refitting would.

    Parameters
    ----------
    n_features_to_select : int or None
        None is half of them.
    alpha, fit_intercept, n_jobs
        As for OnlineRidge.
    task : {"auto", "classify", "regress"}
        Classes become -1 and +1 targets, one for each. "auto" goes by the command's rule, which
        takes for classes text, any two values, and up to 30 whole numbers that each recur. A
        two-dimensional y is several outputs.

    Attributes
    ----------
    selected_ : ndarray
        The columns, in the order picked.
    loo_errors_ : ndarray
        The mean squared leave-one-out error after each pick. The picks were made to lower it, so
        it is too low for new rows; cross-validate a pipeline with the selector for those.
    support_ : ndarray of bool
        Whether each feature is selected.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlet import ForwardSelector
    >>> X = np.random.default_rng(0).normal(size=(100, 6))
    >>> ForwardSelector(2).fit(X, 5 * X[:, 4] - X[:, 1]).selected_.tolist()
    [4, 1]
    """

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.task = task
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _targets(self, y: ArrayLike | None) -> Floats:
        if self.task not in _TASKS:
            raise ValueError(f"task must be one of {_TASKS}, got {self.task!r}")
        given = _inputs.given_targets(y, self)
        if self.task == "classify" or (self.task == "auto" and _looks_like_classes(given)):
            labels = given.astype(str) if given.dtype == object else given
            if self.task == "auto" and labels.dtype.kind == "f" and np.isfinite(labels).all():
                labels = np.unique(labels, return_inverse=True)[1]  # Two may have fractions.
            return _core.signed_class_targets(as_classes(labels, self)[1].astype(np.intc))
        return _inputs.as_columns(given)

    @naming_columns
    def fit(self, X: Rows, y: ArrayLike) -> "ForwardSelector":
        """Pick the features that best predict `y`."""
        rows, shape = training_rows(X, self)
        count = self.n_features_to_select
        count = (
            max(1, shape[1] // 2)
            if count is None
            else whole_number("n_features_to_select", count, 62)
        )
        options = _inputs.options_of(self, self.alpha)
        selected, errors = _core.choose_features(rows, self._targets(y), max(count, 0), options)
        remember_features(self, column_names(X), shape[1])
        self.selected_ = np.array(selected, np.intp)
        self.loo_errors_ = errors
        return self

    @property
    def support_(self) -> NDArray[np.bool_]:
        """Whether each feature is selected."""
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        return self.support_
