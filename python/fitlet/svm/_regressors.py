"""Epsilon and nu support vector regression."""

from typing import TypeVar

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from fitlet._parameters import thread_limit
from fitlet._rows import Rows, naming_columns
from fitlet._targets import Floats, as_targets
from fitlet.svm._base import BaseSVM, KernelOption

Self = TypeVar("Self", bound="BaseSVR")


class BaseSVR(RegressorMixin, BaseSVM):
    def fit(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the targets `y`. A row's `sample_weight` multiplies its C."""
        if self._refitted(X, y, sample_weight):
            return self
        self._fit(X, as_targets(y, self), sample_weight, self._options())
        return self

    @naming_columns
    def predict(self, X: Rows) -> Floats:
        """Return the predicted target of each row."""
        return self._fitted().predict(self._rows(X), thread_limit(self.n_jobs))


class SVR(BaseSVR):
    """Support vector regression, in place of sklearn.svm.SVR.

    `C` and `epsilon` are in the targets' unit, and a fit warns if they leave it nearly constant.
    With either at "scale", `tol` counts in spreads of the targets too.

    Parameters
    ----------
    C : float or "scale"
        The price of an error. "scale" is the targets' spread.
    epsilon : float or "scale"
        Errors up to this size are free. "scale" is a tenth of the targets' spread.
    kernel, degree, gamma, coef0, shrinking, tol, cache_size, verbose, max_iter, warm_start, n_jobs
        As for SVC.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As for SVC, with one decision function.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlet import SVR
    >>> X = np.linspace(0, 3, 100)[:, None]
    >>> model = SVR(C="scale", epsilon="scale").fit(X, 1000 * np.sin(X[:, 0]))
    >>> model.predict([[1.57]]).round(-2).tolist()
    [1000.0]
    """

    _type = "epsilon_svr"

    def __init__(
        self,
        *,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float | str = 1.0,
        epsilon: float | str = 0.1,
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
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs


class NuSVR(BaseSVR):
    """Support vector regression that finds its own epsilon, in place of sklearn.svm.NuSVR.

    Parameters
    ----------
    nu : float
        In (0, 1]. At most this share of the rows lie outside the tube, and at least this share are
        support vectors.
    C : float or "scale"
        The price of an error, in the targets' unit. "scale" is their spread, in which `tol` then
        counts too. A fit warns if C leaves it nearly constant.
    kernel, degree, gamma, coef0, shrinking, tol, cache_size, verbose, max_iter, warm_start, n_jobs
        As for SVC.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As for SVC, with one decision function.

    Examples
    --------
    >>> import numpy as np
    >>> from fitlet import NuSVR
    >>> X = np.linspace(0, 3, 100)[:, None]
    >>> model = NuSVR(C="scale").fit(X, 1000 * np.sin(X[:, 0]))
    >>> model.predict([[1.57]]).round(-2).tolist()
    [1000.0]
    """

    _type = "nu_svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float | str = 1.0,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
