"""A grid search over C and gamma that runs wholly in the core."""

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import (
    average_precision_score,
    check_scoring,
    f1_score,
    make_scorer,
    precision_score,
    recall_score,
)
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fitlet import _core
from fitlet._convertible import Convertible
from fitlet._parameters import number
from fitlet._persistence import may_be_stored
from fitlet._rows import Rows, is_sparse, naming_columns, training_rows
from fitlet._tables import to_bytes
from fitlet._targets import Floats, as_classes, as_targets
from fitlet.svm._base import svm_weights
from fitlet.svm._classifiers import SVC, BaseSVC
from fitlet.svm._linear import BaseLinear
from fitlet.svm._regressors import BaseSVR

Searchable = BaseSVC | BaseSVR | BaseLinear


def _dense(X: Rows) -> Rows:
    return X.toarray() if is_sparse(X) else X


def _values(name: str, given: ArrayLike | None) -> list[float]:
    if given is None:
        return []
    values = [number(f"each {name}", value) for value in np.ravel(given).tolist()]
    if not values:
        raise ValueError(f"{name} has no values; pass None for the default ones")
    return values


def _scorer(model: Searchable, scoring: str, positive: Any) -> Any:
    """Return scikit-learn's scorer, for the positive class that the search took."""
    of_one_class = {
        "f1": (f1_score, "predict"),
        "precision": (precision_score, "predict"),
        "recall": (recall_score, "predict"),
        "average_precision": (average_precision_score, "decision_function"),
    }
    if scoring not in of_one_class or positive is None:
        return check_scoring(model, scoring)
    measure, method = of_one_class[scoring]
    return make_scorer(measure, response_method=method, pos_label=positive)


def _delegated(method: str) -> Any:
    return available_if(lambda search: hasattr(search._template(), method))


@may_be_stored
class SVMSearchCV(Convertible, MetaEstimatorMixin, BaseEstimator):
    """Pick an SVM's C and gamma by cross-validation, then fit it on all rows.

    It finds what GridSearchCV finds for a pipeline of a scaler and the estimator. Row weights
    count in the scaler, the fit and the score alike.

    Parameters
    ----------
    estimator : SVC, NuSVC, SVR, NuSVR, LinearSVC or LinearSVR, default SVC()
        Gives every other parameter, `n_jobs` among them.
    C, gamma : lists of numbers, optional
        By default six values each, a factor 4 apart, placed by the data's scale. LinearSVC and
        LinearSVR have no gamma, and get eight values of C or more.
    cv : int, splitter or iterable of (train, test), default 5
        As in GridSearchCV.
    scale : "auto", "standard", "minmax" or "none"
        Fitted inside each fold. Sparse rows are standardised without centring. "auto" is
        "standard", but "none" for text: sparse rows that have length 1, as with tf-idf, or 1000
        features or more that are all from -1 to 1.
    scoring : str, optional
        One of scikit-learn's names, such as "roc_auc" or "f1_macro"; by default accuracy or R^2.
    pos_label : label, optional
        The one of two classes that "f1", "precision", "recall" and "average_precision" are about.
        By default it is 1, True or "yes", or else the rarer class.

    Attributes
    ----------
    best_params_, best_score_, best_index_, cv_results_, n_splits_
        As in GridSearchCV.
    best_estimator_ : Pipeline
        The scaler and the best SVM, fitted on all rows.
    pos_label_ : label or None
        That class, if there are two.
    C_, gamma_, scores_ : ndarray
        The grid, and its mean scores with a row for each C.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fitlet import SVC, SVMSearchCV
    >>> search = SVMSearchCV(SVC(), C=[0.01, 1], gamma=[0.1, 10]).fit(*load_wine(return_X_y=True))
    >>> search.best_params_
    {'C': 1.0, 'gamma': 0.1}
    """

    # The splitter is the one to ask for groups.
    __metadata_request__fit: ClassVar = {"groups": UNUSED}
    #: For a pickle from before there was a choice.
    scoring: str | None = None
    pos_label: Any = None

    def __init__(
        self,
        estimator: Searchable | None = None,
        *,
        C: ArrayLike | None = None,
        gamma: ArrayLike | None = None,
        cv: Any = 5,
        scale: str = "auto",
        scoring: str | None = None,
        pos_label: Any = None,
    ) -> None:
        self.estimator = estimator
        self.C = C
        self.gamma = gamma
        self.cv = cv
        self.scale = scale
        self.scoring = scoring
        self.pos_label = pos_label

    def _template(self) -> Searchable:
        return SVC() if self.estimator is None else self.estimator

    def _checked_template(self) -> Searchable:
        """Return a copy of the estimator, if the search's parameters are valid."""
        model = clone(self._template())
        vars(model).pop("_cloned_treatment", None)  # The search does the scaling.
        if not isinstance(model, Searchable) or callable(getattr(model, "kernel", None)):
            raise ValueError(
                "estimator must be fitlet's SVC, NuSVC, SVR or NuSVR with a named kernel, "
                f"or its LinearSVC or LinearSVR, got {model!r}"
            )
        if isinstance(model, BaseLinear) and self.gamma is not None:
            raise ValueError(f"{type(model).__name__} has no gamma to search")
        if self.scale not in ("auto", "standard", "minmax", "none"):
            raise ValueError(
                f"scale must be 'auto', 'standard', 'minmax' or 'none', got {self.scale!r}"
            )
        if not isinstance(self.scoring, str | None):
            raise ValueError(
                f"scoring must be a name, got {self.scoring!r}; GridSearchCV takes a function"
            )
        return model

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._template())

    def get_metadata_routing(self) -> MetadataRouter:
        """Route `groups` to the splitter and `sample_weight` to the estimator, as they request."""
        estimator = self.estimator or SVC().set_fit_request(sample_weight=True)
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
            .add(
                estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
            )
        )

    def _groups_and_weights(self, given: dict[str, Any]) -> tuple[Any, Any]:
        given = {name: value for name, value in given.items() if value is not None}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **given)
            return routed.splitter.split.get("groups"), routed.estimator.fit.get("sample_weight")
        for name in given.keys() - {"groups", "sample_weight"}:
            raise TypeError(f"fit() got an unexpected keyword argument {name!r}")
        return given.get("groups"), given.get("sample_weight")

    @naming_columns
    def fit(
        self, X: Rows, y: ArrayLike, groups: ArrayLike | None = None, **params: Any
    ) -> "SVMSearchCV":
        """Score every setting on the folds, and refit the best.

        `groups` goes to the splitter, and `sample_weight` weighs the rows.
        """
        groups, sample_weight = self._groups_and_weights({"groups": groups, **params})
        model = self._checked_template()
        rows, shape = training_rows(X, self)
        weights = svm_weights(sample_weight, shape[0])
        classes = None
        if is_classifier(model):
            classes, targets = as_classes(y, self)
        else:
            targets = as_targets(y, self)
        folds = self._folds(targets, groups)
        labels = [] if classes is None else classes.tolist()
        place = self._positive_place(labels, targets, weights)
        scale = _core.usual_svm_scaling(rows) if self.scale == "auto" else self.scale

        C, gamma, scores, best, tol, warning = _core.tune_svm(
            rows,
            targets,
            model._options(classes),
            folds,
            _values("C", self.C),
            _values("gamma", self.gamma),
            scale,
            weights,
            self.scoring or "",
            place,
        )
        if warning:
            warnings.warn(warning[0].upper() + warning[1:], ConvergenceWarning, 3)
        model.set_params(**self._settings(C, gamma)[best], tol=tol)
        positive = labels[place] if len(labels) == 2 else None
        self._record(self._refit(model, scale, X, y, weights), C, gamma, scores, best, positive)
        return self

    def _positive_place(self, labels: list[Any], codes: Floats, weights: Floats | None) -> int:
        totals = np.bincount(codes.astype(np.intp), weights).tolist() if labels else []
        named = b"" if self.pos_label is None else to_bytes(self.pos_label)
        if self.pos_label in labels:
            named = to_bytes(labels[labels.index(self.pos_label)])
        return _core.positive_place([to_bytes(label) for label in labels], totals, named)

    def _folds(self, targets: Floats, groups: Any = None) -> list[tuple[Any, Any]]:
        splitter = check_cv(self.cv, targets, classifier=is_classifier(self._template()))
        splits = splitter.split(np.empty((len(targets), 0)), targets, groups)
        numbers = np.arange(len(targets), dtype=np.uint32)
        return [(numbers[train], numbers[test]) for train, test in splits]

    def _settings(self, C: Floats, gamma: Floats) -> list[dict[str, float]]:
        if not hasattr(self._template(), "C"):
            return [{"gamma": each} for _ in C for each in gamma.tolist()]
        if not hasattr(self._template(), "gamma"):
            return [{"C": c} for c in C.tolist()]
        return [{"C": c, "gamma": each} for c in C.tolist() for each in gamma.tolist()]

    def _record(
        self, refitted: Pipeline, C: Floats, gamma: Floats, scores: Floats, best: int, positive: Any
    ) -> None:
        """Become fitted. `scores` has a row for each setting and a column for each fold."""
        settings = self._settings(C, gamma)
        self.best_estimator_, self.pos_label_ = refitted, positive
        means = scores.mean(axis=1)
        self.C_, self.gamma_, self.scores_ = C, gamma, means.reshape(len(C), len(gamma))
        self.best_index_, self.best_params_ = best, settings[best]
        self.best_score_ = float(means[best])
        self.n_splits_ = scores.shape[1]
        self.cv_results_ = {
            "params": settings,
            **{f"param_{key}": np.array([each[key] for each in settings]) for key in settings[0]},
            **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": 1 + (means[None, :] > means[:, None]).sum(axis=1),
        }

    @staticmethod
    def _scaling_steps(model: Searchable, scale: str, X: Rows) -> list[tuple[str, Any]]:
        if scale == "none" or getattr(model, "kernel", None) == "precomputed":
            return []
        if scale == "standard":
            return [("scale", StandardScaler(with_mean=not is_sparse(X)))]
        return [("dense", FunctionTransformer(_dense)), ("scale", MinMaxScaler())]

    def _refit(
        self, model: Searchable, scale: str, X: Rows, y: ArrayLike, weights: Floats | None
    ) -> Pipeline:
        steps = self._scaling_steps(model, scale, X)
        for _, step in steps:
            if weights is None:
                step.fit(X)
            elif isinstance(step, StandardScaler):
                step.fit(X, sample_weight=weights)
            else:
                step.fit(_safe_indexing(X, np.flatnonzero(weights)))
            X = step.transform(X)
        return Pipeline([*steps, ("svm", model.fit(X, y, sample_weight=weights))])

    def _best(self) -> Pipeline:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    @property
    def classes_(self) -> NDArray[Any]:
        return self._best().classes_

    @property
    def holds_training_rows_(self) -> bool:
        """Whether a saved file or a pickle has training rows in it, such as support vectors."""
        return self._best()[-1].holds_training_rows_

    @property
    def n_features_in_(self) -> int:
        return self._best().n_features_in_

    def predict(self, X: Rows) -> NDArray[Any]:
        """Return the best estimator's predictions."""
        return self._best().predict(X)

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the best estimator's score by `scoring`."""
        best = self._best()
        rows = best[:-1].transform(X) if len(best) > 1 else X
        if self.scoring is None:
            return best[-1].score(rows, y, sample_weight)
        scorer = _scorer(best[-1], self.scoring, self.pos_label_)
        with config_context(enable_metadata_routing=False):
            return scorer(best[-1], rows, y, sample_weight=sample_weight)

    @_delegated("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Rows) -> Floats:
        """Return the estimator's decision values."""
        return self._best().decision_function(X)

    @_delegated("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Floats:
        """Return each row's probabilities, in the order of classes_."""
        return self._best().predict_proba(X)
