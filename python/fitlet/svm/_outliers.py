"""The one-class SVM."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from fitlet._parameters import thread_limit
from fitlet._rows import Rows, naming_columns
from fitlet._targets import Floats
from fitlet.svm._base import BaseSVM, KernelOption


class OneClassSVM(OutlierMixin, BaseSVM):
    """Finds the region where the rows lie, in place of sklearn.svm.OneClassSVM.

    Parameters
    ----------
    nu : float
        In (0, 1]. At most this share of the training rows are called outliers.
    kernel, degree, gamma, coef0, shrinking, tol, cache_size, verbose, max_iter, warm_start, n_jobs
        As for SVC.

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        What decision_function subtracts from score_samples.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As for SVC, with one decision function.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlet import OneClassSVM
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> OneClassSVM(nu=0.05, gamma=0.1).fit(X).predict([[0, 0], [6, 6]]).tolist()
    [1, -1]
    """

    _type = "one_class"

    def __init__(
        self,
        *,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(
        self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None
    ) -> "OneClassSVM":
        """Learn where the rows lie. `y` is ignored."""
        if self._refitted(X, None, sample_weight):
            return self
        self._fit(X, np.empty(0), sample_weight, self._options())
        return self

    def decision_function(self, X: Rows) -> Floats:
        """Return a value that is positive for an inlier."""
        return self._decisions(X).ravel()

    def score_samples(self, X: Rows) -> Floats:
        """Return the decision function without its intercept."""
        return self.decision_function(X) + self.offset_

    @naming_columns
    def predict(self, X: Rows) -> NDArray[np.intp]:
        """Return +1 for an inlier and -1 for an outlier."""
        return self._fitted().predict(self._rows(X), thread_limit(self.n_jobs)).astype(np.intp)

    @property
    def offset_(self) -> Floats:
        return -self.intercept_
