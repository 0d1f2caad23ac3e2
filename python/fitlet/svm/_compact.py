"""RBF machines of a fixed size, whose centres, widths and weights are learned together."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fitlet import _core
from fitlet._parameters import flag, gamma_option, number, seed_from, thread_limit, whole_number
from fitlet._persistence import Contents, Storable
from fitlet._reading import warn, warn_of
from fitlet._rows import (
    Rows,
    column_names,
    fitted_rows,
    naming_columns,
    remember_features,
    training_rows,
)
from fitlet._targets import Floats, as_classes, as_targets
from fitlet.svm._base import svm_weights
from fitlet.svm._linear import Seed, class_weights

Self = TypeVar("Self", bound="BaseCompact")


def _size(name: str, value: object) -> int:
    """The core takes 0 for None."""
    size = 0 if value is None else whole_number(name, value, 63)
    if value is not None and size < 1:
        raise ValueError(f"{name} must be None or at least 1, got {size}")
    return size


def _places(classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.intp]:
    known = {label: place for place, label in enumerate(classes.tolist())}
    if new := [label for label in labels.tolist() if label not in known]:
        raise ValueError(f"y has the class {new[0]!r}, which is not among {classes.tolist()}")
    return np.array([known[label] for label in labels.tolist()], np.intp)


class BaseCompact(Storable, BaseEstimator):
    C: float
    gamma: str | float
    n_centers: int | None
    max_bytes: int | None
    random_state: Seed
    n_jobs: int | None

    _svm: _core.CompactSvm

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_svm" in vars(self)

    def _fitted(self) -> _core.CompactSvm:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return self._svm

    def _options(self, classes: NDArray[Any] | None = None) -> _core.CompactOptions:
        """Return the core's options. A classifier's labels are the places in its `classes`."""
        gamma = gamma_option(self.gamma)
        return _core.compact_options(
            is_regressor(self),
            _size("n_centers", self.n_centers),
            _size("max_bytes", self.max_bytes),
            number("C", self.C),
            None if isinstance(gamma, str) else gamma,
            number("epsilon", getattr(self, "epsilon", 0.0)),
            *class_weights(getattr(self, "class_weight", None), classes),
            flag("probability", getattr(self, "probability", False)),
            seed_from(self.random_state),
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
        weights = svm_weights(sample_weight, shape[0])
        count = 0 if classes is None else len(classes)
        svm, warning = _core.fit_compact(rows, y, weights, count, options)
        self._take_fit(svm, classes, warning)
        remember_features(self, names, shape[1])

    def _take_fit(
        self, svm: _core.CompactSvm, classes: NDArray[Any] | None, warning: str = ""
    ) -> None:
        if warning:
            warn(warning)
        self._svm = svm
        if classes is not None:
            self.classes_ = classes
        self.__dict__.pop("_preparation", None)

    @naming_columns
    def _adapt(self, X: Rows, y: Floats, sample_weight: ArrayLike | None) -> None:
        weights = svm_weights(sample_weight, len(y))
        self._svm = self._svm.adapted(fitted_rows(X, self), y, weights, thread_limit(self.n_jobs))

    def _adapt_to_table(self, X: Any, y: Any, sample_weight: Any, target: Any) -> None:
        preparation: Any = self._preparation
        given, options = preparation.labelled_input(X, y, sample_weight, target, self.n_jobs)
        model: Any = self._as_model()
        warn_of(_core.resume(model, given, options))
        self._svm = model.core()

    @naming_columns
    def _answer(self, X: Rows, method: str) -> Floats:
        return getattr(self._fitted(), method)(fitted_rows(X, self), thread_limit(self.n_jobs))

    def kernel_values(self, X: Rows) -> Floats:
        """Return, for each row and centre, the value from 0 to 1 that the weights apply to."""
        return self._answer(X, "kernel_values")

    @property
    def centers_(self) -> Floats:
        """The centres, in the features' units. Under a projection, those nearest to the mean."""
        offsets, multipliers, projection, centers = self._fitted().map()
        if len(projection):
            centers = centers @ np.linalg.pinv(projection * (multipliers > 0)).T
        return offsets + centers / np.where(multipliers > 0, multipliers, np.inf)

    @property
    def n_bytes_(self) -> int:
        """What the exported tables take: as integers with `max_bytes`, and otherwise as float32."""
        return self._fitted().n_bytes

    def _contents(self) -> Contents:
        return Contents(self._fitted(), getattr(self, "classes_", None), {})

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        self._take_fit(contents.core, contents.classes)

    @staticmethod
    def _parameters_in(core: _core.CompactSvm) -> dict[str, Any]:
        size = {"max_bytes": core.n_bytes} if core.integer else {"n_centers": core.n_centers}
        return size | {"probability": core.probability}


class CompactSVC(ClassifierMixin, BaseCompact):
    """An RBF classifier of a fixed size, which trains in time linear in the rows.

    It scales the features itself, and chooses its metric and how much to smooth on held-out rows.

    Parameters
    ----------
    C : float, default=1.0
        The weights decay in proportion to 1 / C, so smaller values give a smoother model.
    gamma : "scale", "auto" or float, default="scale"
        Where the widths start, for standardised features. They are then learned.
    n_centers : int, default=None
        The number of centres. With None, held-out rows choose it.
    max_bytes : int, default=None
        Makes the model one of integers, whose exported tables take no more than this. Inputs
        far outside those of training are then clamped, with a warning.
    class_weight : dict or "balanced", default=None
        Multiplies the weights of a class's rows.
    probability : bool, default=False
        Also calibrates predict_proba, on held-out rows. It changes no label.
    random_state : int or RandomState, default=None
        A fit repeats for a seed and a number of threads. None is a fixed seed.
    n_jobs : int, default=None
        The most threads to use. None uses all cores that help.

    Attributes
    ----------
    centers_ : ndarray of shape (centres, features)
        The centres, in the features' units.
    n_bytes_ : int
        What the exported tables take: as integers with `max_bytes`, and otherwise as float32.
    classes_ : ndarray
        The labels, sorted.

    Examples
    --------
    >>> from fitlet import CompactSVC
    >>> CompactSVC(max_bytes=256).fit([[0], [1], [2]], ["a", "b", "a"]).predict([[1.1]]).tolist()
    ['b']
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: str | float = "scale",
        *,
        n_centers: int | None = None,
        max_bytes: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_centers = n_centers
        self.max_bytes = max_bytes
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the classes `y`. Only the ratios of the rows' weights count."""
        if self._refitted(X, y, sample_weight):
            return self
        classes, codes = as_classes(y, self)
        self._fit(X, codes, sample_weight, classes)
        return self

    def partial_fit(
        self: Self,
        X: Rows,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Adapt the weights to more rows by online ridge, with the centres fixed.

        A model that is not fitted yet is fitted on these rows, for all the `classes` if given.
        """
        labels, codes = as_classes(y, self)
        given = labels if classes is None else as_classes(classes, self)[0]
        if self.__sklearn_is_fitted__():
            _places(self.classes_, given)
            numbers = self._svm.classes()[_places(self.classes_, labels)]
            self._adapt(X, numbers[codes.astype(np.intp)], sample_weight)
        else:
            places = _places(given, labels)[codes.astype(np.intp)]
            self._fit(X, places.astype(np.float64), sample_weight, given)
        return self

    def decision_function(self, X: Rows) -> Floats:
        """Return a score for each row and class; for two classes one, positive for classes_[1]."""
        scores = self._answer(X, "decision_function")
        return scores.ravel() if scores.shape[1] == 1 else scores

    def predict(self, X: Rows) -> NDArray[Any]:
        """Return the class with the highest score. Probabilities play no part."""
        numbers = self._answer(X, "predict")
        return self.classes_.take(self._svm.classes().searchsorted(numbers))

    def _has_probability(self) -> bool:
        if not self.probability:
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Floats:
        """Return each row's probabilities, in the order of classes_."""
        if not self._fitted().probability:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._answer(X, "predict_proba")

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Rows) -> Floats:
        """Return the logarithms of predict_proba."""
        return np.log(self.predict_proba(X))


class CompactSVR(RegressorMixin, BaseCompact):
    """An RBF regression of a fixed size, which trains in time linear in the rows.

    It minimises the squared error, in which a wild target counts only linearly.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size are free.
    C, gamma, n_centers, max_bytes, random_state, n_jobs
        As for CompactSVC.

    Attributes
    ----------
    centers_, n_bytes_
        As for CompactSVC.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlet import CompactSVR
    >>> X = np.linspace(0, 3, 200)[:, None]
    >>> CompactSVR(n_centers=8).fit(X, X[:, 0] ** 2).predict([[2]]).round(1).tolist()
    [4.0]
    """

    def __init__(
        self,
        C: float = 1.0,
        gamma: str | float = "scale",
        *,
        epsilon: float = 0.0,
        n_centers: int | None = None,
        max_bytes: int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.n_centers = n_centers
        self.max_bytes = max_bytes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the targets `y`. Only the ratios of the rows' weights count."""
        if self._refitted(X, y, sample_weight):
            return self
        self._fit(X, as_targets(y, self), sample_weight, None)
        return self

    def partial_fit(
        self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Adapt the weights to more rows by online ridge, with the centres fixed.

        A model that is not fitted yet is fitted on these rows.
        """
        if self.__sklearn_is_fitted__():
            self._adapt(X, as_targets(y, self), sample_weight)
        else:
            self._fit(X, as_targets(y, self), sample_weight, None)
        return self

    def predict(self, X: Rows) -> Floats:
        """Return the predicted target of each row."""
        return self._answer(X, "predict")
