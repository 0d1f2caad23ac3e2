"""A grid search over C and gamma that runs wholly in the core."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fitlet import _core
from fitlet._parameters import number
from fitlet._rows import Rows, is_sparse, training_rows
from fitlet._targets import Floats, as_classes, as_targets
from fitlet.svm._classifiers import SVC, BaseSVC
from fitlet.svm._regressors import BaseSVR


def _dense(X: Rows) -> Rows:
    return X.toarray() if is_sparse(X) else X


def _values(name: str, given: ArrayLike | None) -> list[float]:
    if given is None:
        return []
    values = [number(f"each {name}", value) for value in np.ravel(given).tolist()]
    if not values:
        raise ValueError(f"{name} has no values; pass None for the default ones")
    return values


def _delegated(method: str) -> Any:
    return available_if(lambda search: hasattr(search._template(), method))


class SVMSearchCV(MetaEstimatorMixin, BaseEstimator):
    """Pick an SVM's C and gamma by cross-validation, then fit it on all rows.

    It finds what GridSearchCV finds for a pipeline of a scaler and the estimator, scored by
    accuracy or R^2.

    Parameters
    ----------
    estimator : SVC, NuSVC, SVR or NuSVR, default SVC()
        Gives every other parameter, `n_jobs` among them.
    C, gamma : lists of numbers, optional
        By default six values each, a factor 4 apart, placed by the data's scale.
    cv : int, splitter or iterable of (train, test), default 5
        As in GridSearchCV.
    scale : "standard", "minmax" or "none"
        Fitted inside each fold. Sparse rows are standardised without centring.

    Attributes
    ----------
    best_params_, best_score_, best_index_, cv_results_, n_splits_ : as in GridSearchCV
    best_estimator_ : Pipeline
        The scaler and the best SVM, fitted on all rows.
    C_, gamma_, scores_ : arrays
        The grid, and its mean scores with a row for each C.
    """

    def __init__(
        self,
        estimator: BaseSVC | BaseSVR | None = None,
        *,
        C: ArrayLike | None = None,
        gamma: ArrayLike | None = None,
        cv: Any = 5,
        scale: str = "standard",
    ) -> None:
        self.estimator = estimator
        self.C = C
        self.gamma = gamma
        self.cv = cv
        self.scale = scale

    def _template(self) -> BaseSVC | BaseSVR:
        return SVC() if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._template())

    def fit(self, X: Rows, y: ArrayLike, groups: ArrayLike | None = None) -> "SVMSearchCV":
        """Score every setting on the folds, and refit the best. `groups` goes to the splitter."""
        model = clone(self._template())
        if not isinstance(model, BaseSVC | BaseSVR) or callable(model.kernel):
            raise ValueError(
                "estimator must be fitlet's SVC, NuSVC, SVR or NuSVR with a named kernel, "
                f"got {model!r}"
            )
        if self.scale not in ("standard", "minmax", "none"):
            raise ValueError(f"scale must be 'standard', 'minmax' or 'none', got {self.scale!r}")
        rows, shape = training_rows(X, self)
        classes = None
        if isinstance(model, BaseSVC):
            classes, targets = as_classes(y, self)
        else:
            targets = as_targets(y, self)
        splitter = check_cv(self.cv, targets, classifier=is_classifier(model))
        splits = splitter.split(np.empty((shape[0], 0)), targets, groups)
        numbers = np.arange(shape[0], dtype=np.uint32)
        folds = [(numbers[train], numbers[test]) for train, test in splits]

        C, gamma, scores, best, warning = _core.tune_svm(
            rows,
            targets,
            model._options(classes),
            folds,
            _values("C", self.C),
            _values("gamma", self.gamma),
            self.scale,
        )
        if warning:
            warnings.warn(warning[0].upper() + warning[1:], ConvergenceWarning, 2)
        names = ["C", "gamma"] if hasattr(model, "C") else ["gamma"]
        grid = {"C": np.repeat(C, len(gamma)), "gamma": np.tile(gamma, len(C))}
        settings = [{name: float(grid[name][i]) for name in names} for i in range(len(scores))]
        steps = [*self._scaling_steps(X, model), ("svm", model.set_params(**settings[best]))]
        self.best_estimator_ = Pipeline(steps).fit(X, y)

        means = scores.mean(axis=1)
        self.C_, self.gamma_, self.scores_ = C, gamma, means.reshape(len(C), len(gamma))
        self.best_index_, self.best_params_ = best, settings[best]
        self.best_score_ = float(means[best])
        self.n_splits_ = len(folds)
        self.cv_results_ = {
            "params": settings,
            **{f"param_{name}": grid[name] for name in names},
            **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": 1 + (means[None, :] > means[:, None]).sum(axis=1),
        }
        return self

    def _scaling_steps(self, X: Rows, model: BaseSVC | BaseSVR) -> list[tuple[str, Any]]:
        if self.scale == "none" or model.kernel == "precomputed":
            return []
        if self.scale == "standard":
            return [("scale", StandardScaler(with_mean=not is_sparse(X)))]
        return [("dense", FunctionTransformer(_dense)), ("scale", MinMaxScaler())]

    def _best(self) -> Pipeline:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    @property
    def classes_(self) -> NDArray[Any]:
        return self._best().classes_

    @property
    def n_features_in_(self) -> int:
        return self._best().n_features_in_

    def predict(self, X: Rows) -> NDArray[Any]:
        return self._best().predict(X)

    def score(self, X: Rows, y: ArrayLike) -> float:
        return self._best().score(X, y)

    @_delegated("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Rows) -> Floats:
        return self._best().decision_function(X)

    @_delegated("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Floats:
        return self._best().predict_proba(X)
