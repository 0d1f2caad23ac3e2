"""C and nu support vector classification, one against one."""

import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from fitlet import _core
from fitlet._parameters import flag, seed_from, thread_limit
from fitlet._persistence import Contents
from fitlet._rows import Rows, naming_columns
from fitlet._targets import Floats, as_classes
from fitlet.svm._base import BaseSVM, KernelOption

Self = TypeVar("Self", bound="BaseSVC")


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
        if self._refitted(X, y, sample_weight):
            return self
        classes, codes = as_classes(y, self)
        options = self._options(classes)
        weights = self._fit(X, codes, sample_weight, options)
        self.classes_ = classes
        self.class_weight_ = np.ones(len(classes))
        if self.class_weight is not None:
            for code, weight in _core.resolved_class_weight(options, codes, weights).items():
                self.class_weight_[int(code)] = weight
        self.__dict__.pop("_as_stored", None)
        return self

    def _contents(self) -> Contents:
        contents = super()._contents()
        svm, classes = self._as_stored or (self._svm, self.classes_)
        return Contents(svm.with_break_ties(bool(self.break_ties)), classes, contents.extras)

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        super()._restore(contents, model)
        classes = np.asarray(contents.classes)
        order = np.argsort(classes)
        self.classes_ = classes[order]
        if (order != np.arange(len(order))).any():
            self._as_stored = (self._svm, classes)
            self._svm = self._svm.reordered(order.tolist())

    def _class_weights(self, classes: NDArray[Any] | None) -> tuple[dict[float, float], bool]:
        if self.class_weight is None:
            return {}, False
        if self._type == "nu_svc":
            warnings.warn(
                "NuSVC ignores class_weight, as LIBSVM does; use sample_weight", stacklevel=4
            )
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return {}, True
        weights = compute_class_weight(self.class_weight, classes=classes, y=classes)
        return dict(enumerate(weights.tolist())), False

    def _probability_seed(self) -> int | None:
        return seed_from(self.random_state) if self._wants_probability() else None

    def _wants_probability(self) -> bool:
        # scikit-learn's get_params() gives "deprecated" for the default.
        given: object = self.probability
        return given != "deprecated" and flag("probability", given)

    @naming_columns
    def decision_function(self, X: Rows) -> Floats:
        """Return a value for each row, positive for classes_[1].

        With more classes, return one for each class or pair, by decision_function_shape.
        """
        svm = self._fitted()
        if len(self.classes_) == 2:
            return -self._decisions(X).ravel()
        if self.decision_function_shape == "ovo":
            return self._decisions(X)
        return svm.class_scores(self._rows(X), thread_limit(self.n_jobs))

    @naming_columns
    def predict(self, X: Rows) -> NDArray[Any]:
        """Return the class that wins most pairs. Probabilities play no part."""
        fitted = self._fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        svm, classes = self._as_stored or (fitted, self.classes_)
        places = svm.classify(self._rows(X), bool(self.break_ties), thread_limit(self.n_jobs))
        return classes.take(places)

    def _has_probability(self) -> bool:
        if not self._wants_probability():
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    @naming_columns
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
        """Return the logarithms of predict_proba."""
        return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> Floats:
        """The slope of each pair's sigmoid."""
        return self._fitted().prob_a()

    @property
    def probB_(self) -> Floats:
        """The offset of each pair's sigmoid."""
        return self._fitted().prob_b()


class SVC(BaseSVC):
    """C support vector classification, in place of sklearn.svm.SVC.

    More than two classes are learned one against one. Scale the features first, or use Tabular.

    Parameters
    ----------
    C : float
        The price of a margin error. Larger values fit the rows more closely.
    kernel : str or callable
        "rbf", "linear", "poly", "sigmoid", "laplacian", "precomputed", or a function of two
        matrices of rows that returns their kernel values.
    degree : int
        The degree of the "poly" kernel.
    gamma : float, "scale" or "auto"
        The kernel's coefficient. "scale" is 1 / (features * X.var()), and "auto" 1 / features.
    coef0 : float
        The constant of the "poly" and "sigmoid" kernels.
    shrinking : bool
        Has no effect: the solver decides when to shrink.
    probability : bool
        Also fit predict_proba, by five-fold cross-validation. It changes no label.
    tol : float
        The tolerance of LIBSVM's stopping rule.
    cache_size : float
        Megabytes of kernel values to keep, shared among the threads.
    class_weight : dict, "balanced" or None
        Multiplies C for a class's rows. "balanced" gives every class the same total weight.
    verbose : bool
        Print how each problem was solved.
    max_iter : int
        The most steps for each problem. -1 allows 2 million, or 300 a row if that is more.
    decision_function_shape : "ovr" or "ovo"
        Whether decision_function has a column for each class, or for each pair of classes.
    break_ties : bool
        Give a tied vote to the class with the highest score, and not to the first.
    random_state : int, RandomState or None
        Shuffles the folds for probabilities. None is a fixed seed.
    warm_start : bool
        Start from the last fit's solution, whatever parameters have changed since.
    n_jobs : int or None
        The most threads to use. None uses the cores that the process may use.

    Attributes
    ----------
    classes_, class_weight_ : ndarray of shape (classes,)
        The labels, sorted, and what multiplies C for each.
    support_ : ndarray
        The training row that each support vector is.
    support_vectors_ : ndarray or sparse matrix
        Those rows. It is empty for a precomputed or callable kernel.
    n_support_ : ndarray of shape (classes,)
        The number of support vectors of each class.
    dual_coef_ : ndarray of shape (classes - 1, support vectors)
        The support vectors' coefficients, in scikit-learn's layout.
    intercept_, n_iter_ : ndarray of shape (pairs of classes,)
        The constant of each decision function, and the solver's steps for it.
    coef_ : ndarray of shape (pairs of classes, features)
        The weights, for the linear kernel only.
    probA_, probB_ : ndarray
        With `probability`, the slope and the offset of each pair's sigmoid.
    fit_status_ : int
        0, or 1 if the fit stopped short and warned.
    shape_fit_ : tuple
        The shape of the training rows.

    Examples
    --------
    >>> from fitlet import SVC
    >>> model = SVC(C=10).fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"])
    >>> model.predict([[0.1, 0.9]]).tolist()
    ['odd']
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
    """Support vector classification with `nu` for C, in place of sklearn.svm.NuSVC.

    Parameters
    ----------
    nu : float
        In (0, 1]. At most this share of the rows are margin errors, and at least this share are
        support vectors.
    class_weight : dict, "balanced" or None
        Ignored, as in scikit-learn, but with a warning.
    kernel, degree, gamma, coef0, shrinking, tol, cache_size, verbose, max_iter, warm_start, n_jobs
        As for SVC.
    probability, decision_function_shape, break_ties, random_state
        As for SVC.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As for SVC.
    probA_, probB_, n_iter_, fit_status_, shape_fit_
        As for SVC.

    Examples
    --------
    >>> from fitlet import NuSVC
    >>> model = NuSVC(nu=0.5).fit([[0], [1], [5], [6]], ["low", "low", "high", "high"])
    >>> model.predict([[4]]).tolist()
    ['high']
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
