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
        self._fit(X, as_targets(y, self), sample_weight, self._options())
        return self

    @naming_columns
    def predict(self, X: Rows) -> Floats:
        return self._fitted().predict(self._rows(X), thread_limit(self.n_jobs))


class SVR(BaseSVR):
    """Support vector regression in which errors up to `epsilon` are free.

    It takes the parameters of sklearn.svm.SVR, and also kernel="laplacian", `warm_start` (go on
    from the last fit's solution) and `n_jobs` (None uses the cores that the process may use).

    `C` and `epsilon` are in the targets' unit. "scale" sets C to the targets' spread and epsilon to
    a tenth of it; `tol` then counts in spreads too. A fit warns if they leave it nearly constant.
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
    """Support vector regression in which `nu` bounds the share of rows outside the tube.

    It takes the parameters of sklearn.svm.NuSVR, and also kernel="laplacian", `warm_start` (go on
    from the last fit's solution) and `n_jobs` (None uses the cores that the process may use).

    `C` is in the targets' unit. "scale" sets it to the targets' spread; `tol` then counts in
    spreads too. A fit warns if C leaves it nearly constant.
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
