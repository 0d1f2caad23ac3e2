"""Linear SVMs with the parameters and the objective of scikit-learn's."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from fitlet import _core
from fitlet._parameters import flag, number, seed_from, thread_limit, whole_number
from fitlet._persistence import Contents, Storable
from fitlet._rows import (
    Rows,
    column_names,
    fitted_rows,
    is_sparse,
    naming_columns,
    remember_features,
    training_rows,
)
from fitlet._targets import Floats, as_classes, as_targets
from fitlet.svm._base import as_csr, number_or_scale, svm_weights

Self = TypeVar("Self", bound="BaseLinear")
Seed = int | np.random.RandomState | None


def _one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, got {value!r}")
    return value


def class_weights(given: Any, classes: NDArray[Any] | None) -> tuple[dict[float, float], bool]:
    """Return the weights by the classes' places, and whether the core is to balance the classes."""
    if given is None:
        return {}, False
    if isinstance(given, str) and given == "balanced":
        return {}, True
    return dict(enumerate(compute_class_weight(given, classes=classes, y=classes).tolist())), False


class BaseLinear(Storable, BaseEstimator):
    """The model is `coef_` and `intercept_` themselves, so a user may change or replace them.

    A model with a scaler of its own is the exception: it shows a copy, in the units of the data.
    """

    _losses: ClassVar[tuple[str, ...]]

    loss: str
    dual: bool | str
    tol: float
    C: float | str
    fit_intercept: bool
    intercept_scaling: float | str
    verbose: bool | int
    random_state: Seed
    max_iter: int
    warm_start: bool
    n_jobs: int | None

    #: For each score: its sigmoid's a and b, and how its problem ended.
    _sigmoids: tuple[list[float], list[float]] = ([], [])
    _reports: tuple[tuple[int, float, float, bool], ...] = ()
    _warning = ""
    #: Where the features lay, for an export.
    _extents: Floats = np.empty((0, 3))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _own(self, name: str) -> Any:
        if name not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return vars(self)[name]

    def _shown(self, name: str, in_data_units: Callable[[Any], Any]) -> Any:
        if self._scaler() is None:
            return self._own(name)
        copy = np.asarray(in_data_units(self._own(name)))
        copy.flags.writeable = False
        return copy

    def _replace(self, name: str, value: Any) -> None:
        if self._scaler() is not None:
            raise AttributeError(f"{name} cannot be set on a model that scales its own input")
        self.__dict__[name] = value

    @property
    def coef_(self) -> Any:
        return self._shown("coef_", self._shown_weights)

    @coef_.setter
    def coef_(self, value: Any) -> None:
        self._replace("coef_", value)

    @property
    def intercept_(self) -> Any:
        return self._shown("intercept_", self._shown_intercept)

    @intercept_.setter
    def intercept_(self, value: Any) -> None:
        self._replace("intercept_", value)

    def _objective(self) -> tuple[str, str]:
        """Return the loss and the penalty."""
        loss = _one_of("loss", self.loss, self._losses)
        penalty = _one_of("penalty", getattr(self, "penalty", "l2"), ("l2", "l1"))
        squared = loss.startswith("squared")
        dual = None if self.dual == "auto" else flag("dual", self.dual)
        if penalty == "l1" and not squared:
            reason = "the L1 penalty needs the squared loss"
        elif (penalty == "l1" and dual) or (not squared and dual is False):
            reason = "as in scikit-learn, these need dual='auto'"
        else:
            return loss, penalty
        raise ValueError(
            f"Unsupported set of arguments: penalty={penalty!r}, loss={loss!r}, "
            f"dual={self.dual}; {reason}"
        )

    def _options(self, classes: NDArray[Any] | None = None) -> _core.LinearOptions:
        """Return the core's options. A classifier's labels are the places in its `classes`."""
        max_iter = whole_number("max_iter", self.max_iter, 63)
        if max_iter < 0:
            raise ValueError(f"max_iter must be 0 or more, got {max_iter}")
        return _core.linear_options(
            *self._objective(),
            number_or_scale("C", self.C),
            number("epsilon", getattr(self, "epsilon", 0.0)),
            flag("fit_intercept", self.fit_intercept),
            number_or_scale("intercept_scaling", self.intercept_scaling),
            *class_weights(getattr(self, "class_weight", None), classes),
            flag("probability", getattr(self, "probability", False)),
            seed_from(self.random_state),
            number("tol", self.tol),
            max_iter,
            thread_limit(self.n_jobs),
        )

    @naming_columns
    def _fit(
        self, X: Rows, y: Floats, sample_weight: ArrayLike | None, classes: NDArray[Any] | None
    ) -> None:
        """Fit and set the fitted attributes. A failure sets none."""
        options = self._options(classes)
        rows, shape = training_rows(X, self)
        names = column_names(X)
        goes_on = (
            flag("warm_start", self.warm_start)
            and hasattr(self, "coef_")
            and self.coef_.shape[-1] == shape[1]
            and (classes is None or np.array_equal(classes, self.classes_))
        )
        start = self._contents().core if goes_on else None
        weights = svm_weights(sample_weight, shape[0])
        parts, poor_scale = _core.fit_linear(rows, y, options, weights, start)
        if poor_scale:
            warnings.warn(poor_scale[0].upper() + poor_scale[1:], UserWarning, 4)
        self._take_fit(parts, classes)
        remember_features(self, names, shape[1])

    def _take_fit(self, parts: tuple[Any, ...], classes: NDArray[Any] | None) -> None:
        if warning := parts[-1]:
            warnings.warn(warning[0].upper() + warning[1:], ConvergenceWarning, 5)
        self.__dict__.pop("_preparation", None)
        self._take(parts, classes)
        for iterations, objective, gap, _ in self._reports if self.verbose else ():
            print(f"[fitlet] {iterations} iterations, objective {objective:.9g}, gap {gap:.2g}")

    def _take(self, parts: tuple[Any, ...], classes: NDArray[Any] | None) -> None:
        coef, intercept, prob_a, prob_b, self._extents, reports, self._warning = parts
        self._sigmoids = (prob_a, prob_b)
        self._reports = tuple(reports)
        self.__dict__["coef_"] = coef[0] if classes is None else coef
        self.__dict__["intercept_"] = intercept if self.fit_intercept or intercept.any() else 0.0
        self.n_iter_ = max((report[0] for report in reports), default=0)
        self.objective_ = np.array([report[1] for report in reports])
        self.dual_gap_ = max((report[2] for report in reports), default=np.nan)
        if classes is not None:
            self.classes_ = classes

    def _map(self) -> tuple[Floats, Floats]:
        """Return the weights, as scores by features, and an intercept for each score."""
        coef, intercept = self._own("coef_"), self._own("intercept_")
        if type(coef) is not np.ndarray:
            coef = coef.toarray("F") if is_sparse(coef) else np.asarray(coef, np.float64)
        if coef.ndim == 1:
            coef = coef[None]
        if type(intercept) is not np.ndarray or intercept.ndim == 0:
            intercept = np.full(len(coef), intercept, np.float64)
        return coef, intercept

    @naming_columns
    def _scores(self, X: Rows) -> Floats:
        coef, intercept = self._map()
        return _core.linear_scores(fitted_rows(X, self), coef, intercept, thread_limit(self.n_jobs))

    def _contents(self) -> Contents:
        coef, intercept = self._map()
        classes = getattr(self, "classes_", None)
        svm = _core.linear_svm(
            *self._objective(),
            0 if classes is None else len(classes),
            coef,
            intercept.tolist(),
            *self._sigmoids,
            self._extents,
            self._reports,
            self._warning,
        )
        return Contents(svm, classes, {})

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        self._take(contents.core.parts(), contents.classes)

    @staticmethod
    def _parameters_in(core: _core.LinearSvm) -> dict[str, Any]:
        return {"loss": core.loss, "penalty": core.penalty, "probability": core.probability}


class LinearSVC(ClassifierMixin, BaseLinear):
    """Linear support vector classification, one class against the rest.

    It minimises ``penalty(w) + C * sum(weight * loss)``, as scikit-learn's LinearSVC does, and
    stops when a duality gap proves that it is within `tol` of the minimum.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" leaves many weights exactly 0, and needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        What a row inside the margin costs: its distance from the margin, or the square of that.
    dual : "auto" or bool, default="auto"
        Checked as scikit-learn checks it, and otherwise ignored: the data decides the method.
    tol : float, default=1e-4
        The duality gap to reach, as a share of the objective.
    C : float, default=1.0
        The price of the loss. Larger values fit the rows more closely.
    multi_class : "ovr"
        "crammer_singer" is refused.
    fit_intercept : bool, default=True
        Learn an intercept.
    intercept_scaling : float, default=1
        The intercept is the weight of a feature with this value, so a larger one penalises it less.
    class_weight : dict or "balanced", default=None
        Multiplies C for a class's rows; with more than two classes, in its own problem only.
    verbose : int, default=0
        Prints how each problem ended.
    random_state : int or RandomState, default=None
        Shuffles coordinate descent's rows, and the folds for probabilities. None is a fixed seed.
    max_iter : int, default=1000
        The most passes over all rows, or Newton steps, for each problem.
    probability : bool, default=False
        Also fits predict_proba, by five-fold cross-validation. It changes no label.
    warm_start : bool, default=False
        Starts from the last fit's weights, if its features and classes were the same.
    n_jobs : int, default=None
        The most threads to use. None uses all cores that help.

    Attributes
    ----------
    coef_ : ndarray of shape (classes, features)
        The weights. For two classes there is one row, positive for the second.
    intercept_ : ndarray
        A value for each row of `coef_`; 0.0 without an intercept.
    classes_ : ndarray
        The labels, sorted.
    objective_ : ndarray
        The objective of each row of `coef_`.
    dual_gap_ : float
        The largest duality gap of those problems, as a share of the objective.
    n_iter_ : int
        The most iterations that any of them took.

    Examples
    --------
    >>> from fitlet import LinearSVC
    >>> LinearSVC().fit([[0, 0], [1, 1]], ["low", "high"]).predict([[2, 2]]).tolist()
    ['high']
    """

    _losses = ("squared_hinge", "hinge")

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: Seed = None,
        max_iter: int = 1000,
        probability: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.probability = probability
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the classes `y`. A row's `sample_weight` multiplies its C."""
        if self._refitted(X, y, sample_weight):
            return self
        classes, codes = as_classes(y, self)
        self._fit(X, codes, sample_weight, classes)
        return self

    def _objective(self) -> tuple[str, str]:
        if self.multi_class == "crammer_singer":
            raise ValueError("multi_class='crammer_singer' is not supported; use 'ovr'")
        _one_of("multi_class", self.multi_class, ("ovr",))
        return super()._objective()

    def decision_function(self, X: Rows) -> Floats:
        """Return a score for each row and class; for two classes one, positive for classes_[1]."""
        scores = self._scores(X)
        return scores.ravel() if scores.shape[1] == 1 else scores

    @naming_columns
    def predict(self, X: Rows) -> NDArray[Any]:
        """Return the class with the highest score. Probabilities play no part."""
        coef, intercept = self._map()
        rows = fitted_rows(X, self)
        places = _core.linear_classes(rows, coef, intercept, thread_limit(self.n_jobs))
        return self.classes_.take(places)

    def _has_probability(self) -> bool:
        if not self.probability:
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    @naming_columns
    def predict_proba(self, X: Rows) -> Floats:
        """Return each row's probabilities, in the order of classes_."""
        coef, intercept = self._map()
        if not self._sigmoids[0]:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return _core.linear_probabilities(
            fitted_rows(X, self), coef, intercept, thread_limit(self.n_jobs), *self._sigmoids
        )

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Rows) -> Floats:
        """Return the logarithms of predict_proba."""
        return np.log(self.predict_proba(X))

    def sparsify(self: Self) -> Self:
        """Store `coef_` as a sparse matrix, which makes an L1 model's pickle small."""
        coef, _ = self._map()
        self.__dict__["coef_"] = as_csr(coef, shape=coef.shape)
        return self

    def densify(self: Self) -> Self:
        """Store `coef_` as an array again, which predicts faster."""
        self.__dict__["coef_"], _ = self._map()
        return self


class LinearSVR(RegressorMixin, BaseLinear):
    """Linear support vector regression.

    It minimises ``|w|^2 / 2 + C * sum(weight * loss)``, as scikit-learn's LinearSVR does, and stops
    when a duality gap proves that it is within `tol` of the minimum.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size are free.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        What a row costs: its error beyond `epsilon`, or the square of that.
    penalty : {"l2", "l1"}, default="l2"
        "l1" leaves many weights exactly 0, and needs the squared loss.
    C, intercept_scaling : float or "scale", default=1.0
        As for LinearSVC. "scale" follows the targets' spread and their distance from 0, as the
        command does by default, so that the fit does not depend on their unit or origin.
    tol, fit_intercept, dual, verbose
        As for LinearSVC.
    random_state, max_iter, warm_start, n_jobs
        As for LinearSVC.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
        The weights.
    intercept_ : ndarray of shape (1,)
        It is 0.0 without an intercept.
    objective_, dual_gap_, n_iter_
        As for LinearSVC.

    Examples
    --------
    >>> from fitlet import LinearSVR
    >>> LinearSVR(C=100).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(2).tolist()
    [7.0]
    """

    _losses = ("epsilon_insensitive", "squared_epsilon_insensitive")

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float | str = 1.0,
        loss: str = "epsilon_insensitive",
        penalty: str = "l2",
        fit_intercept: bool = True,
        intercept_scaling: float | str = 1.0,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: Seed = None,
        max_iter: int = 1000,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the targets `y`. A row's `sample_weight` multiplies its C."""
        if self._refitted(X, y, sample_weight):
            return self
        self._fit(X, as_targets(y, self), sample_weight, None)
        return self

    def predict(self, X: Rows) -> Floats:
        """Return the predicted target of each row."""
        return self._scores(X).ravel()
