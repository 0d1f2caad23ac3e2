"""C and nu support vector classification, one against one."""

import warnings
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from fitlet import _core
from fitlet._parameters import flag, seed_from, thread_limit
from fitlet._persistence import Contents
from fitlet._rows import Rows
from fitlet._targets import Floats, as_classes
from fitlet.svm._base import BaseSVM, KernelOption

Self = TypeVar("Self", bound="BaseSVC")


def _one_against_rest(decisions: Floats, classes: int) -> Floats:
    """Return each class's votes, plus its summed decision values squashed to under a third."""
    scores = np.zeros((len(decisions), classes))
    sums = np.zeros_like(scores)
    start = 0
    for first in range(classes - 1):
        against_later = decisions[:, start : start + classes - 1 - first]
        start += against_later.shape[1]
        scores[:, first] += (against_later >= 0).sum(axis=1)
        scores[:, first + 1 :] += against_later < 0
        sums[:, first] += against_later.sum(axis=1)
        sums[:, first + 1 :] -= against_later
    return scores + sums / (3 * (np.abs(sums) + 1))


class BaseSVC(ClassifierMixin, BaseSVM):
    probability: bool
    class_weight: dict[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool
    random_state: int | np.random.RandomState | None

    classes_: NDArray[Any]
    class_weight_: Floats
    #: A file's model and classes, if they were not sorted. Its order settles ties, as in LIBSVM.
    _as_stored: tuple[_core.Svm, NDArray[Any]] | None = None

    def fit(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the classes `y`. A row's `sample_weight` multiplies its C."""
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise ValueError(
                "decision_function_shape must be 'ovr' or 'ovo', "
                f"got {self.decision_function_shape!r}"
            )
        flag("break_ties", self.break_ties)
        classes, codes = as_classes(y, self)
        weights = self._class_weights(classes, codes)
        seed = seed_from(self.random_state) if self._wants_probability() else None
        options = self._options(dict(enumerate(weights.tolist())), seed)
        self._fit(X, codes, sample_weight, options, classes_=classes, class_weight_=weights)
        self.__dict__.pop("_as_stored", None)
        return self

    def _contents(self) -> Contents:
        contents = super()._contents()
        return Contents(*self._as_stored, contents.extras) if self._as_stored else contents

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        super()._restore(contents, model)
        classes = np.asarray(contents.classes)
        order = np.argsort(classes)
        self.classes_ = classes[order]
        if (order != np.arange(len(order))).any():
            self._as_stored = (self._svm, classes)
            self._svm = self._svm.reordered(order.tolist())

    def _class_weights(self, classes: NDArray[Any], codes: Floats) -> Floats:
        if self.class_weight is None:
            return np.ones(len(classes))
        if self._type == "nu_svc":
            warnings.warn(
                "NuSVC ignores class_weight, as LIBSVM does; use sample_weight", stacklevel=3
            )
        labels = classes[codes.astype(np.intp)]
        return compute_class_weight(self.class_weight, classes=classes, y=labels)

    def _wants_probability(self) -> bool:
        # scikit-learn's get_params() gives "deprecated" for the default.
        given: object = self.probability
        return given != "deprecated" and flag("probability", given)

    def decision_function(self, X: Rows) -> Floats:
        """Return a value for each row, positive for classes_[1].

        With more classes, return one for each class or pair, by decision_function_shape.
        """
        decisions = self._decisions(X)
        if len(self.classes_) == 2:
            return -decisions.ravel()
        if self.decision_function_shape == "ovo":
            return decisions
        return _one_against_rest(decisions, len(self.classes_))

    def predict(self, X: Rows) -> NDArray[Any]:
        """Return the class that wins most pairs or, with probabilities, the most probable one."""
        svm = self._fitted()
        if self.break_ties:
            if self.decision_function_shape == "ovo":
                raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
            if len(self.classes_) > 2 and not len(svm.prob_a()):
                return self.classes_.take(self.decision_function(X).argmax(axis=1))
        classes = self.classes_
        if self._as_stored and not len(svm.prob_a()):
            svm, classes = self._as_stored
        return classes.take(svm.classify(self._rows(X), thread_limit(self.n_jobs)))

    def _has_probability(self) -> bool:
        if not self._wants_probability():
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Floats:
        """Return each row's probabilities, in the order of classes_."""
        svm = self._fitted()
        if not len(svm.prob_a()):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return svm.predict_proba(self._rows(X), thread_limit(self.n_jobs))

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Rows) -> Floats:
        return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> Floats:
        """The slope of each pair's sigmoid."""
        return self._fitted().prob_a()

    @property
    def probB_(self) -> Floats:
        """The offset of each pair's sigmoid."""
        return self._fitted().prob_b()

    def _coef_by_function(self) -> Any:
        coef = self._sign * self._fitted().dual_coef()
        classes = len(self.classes_)
        row, vector = np.nonzero(coef)
        own = np.repeat(np.arange(classes), self.n_support_)[vector]
        first, second = np.minimum(own, row), np.maximum(own, row + 1)
        pair = first * (2 * classes - first - 1) // 2 + second - first - 1
        shape = (classes * (classes - 1) // 2, coef.shape[1])
        return scipy.sparse.csr_array((coef[row, vector], (pair, vector)), shape=shape)


class SVC(BaseSVC):
    """C support vector classification.

    It takes the parameters of sklearn.svm.SVC, and also kernel="laplacian", `warm_start` (go on
    from the last fit's solution) and `n_jobs` (None uses the cores that the process may use).
    """

    _type = "c_svc"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs


class NuSVC(BaseSVC):
    """Support vector classification in which `nu` bounds the share of margin errors.

    It takes the parameters of sklearn.svm.NuSVC, and also kernel="laplacian", `warm_start` (go on
    from the last fit's solution) and `n_jobs` (None uses the cores that the process may use).
    """

    _type = "nu_svc"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs
