"""What the five SVM estimators share."""

import os
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags

from fitlet import _core
from fitlet._parameters import flag, gamma_option, number, thread_limit, whole_number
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
from fitlet._targets import Floats, as_weights

KernelOption = str | Callable[[Any, Any], Any]


def _row_count(X: Rows) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def _gram(kernel: Callable[[Any, Any], Any], X: Rows, known_rows: Rows) -> Floats:
    values = kernel(X, known_rows)
    gram = np.asarray(values.toarray() if is_sparse(values) else values, np.float64)
    expected = (_row_count(X), _row_count(known_rows))
    if gram.shape != expected:
        raise ValueError(f"the kernel function returned shape {gram.shape}, expected {expected}")
    return np.require(gram, requirements="A")


def svm_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    """As in scikit-learn's SVMs, a negative weight leaves its row out."""
    weights = as_weights(sample_weight, rows)
    return None if weights is None else np.maximum(weights, 0.0)


def number_or_scale(name: str, value: object) -> float | None:
    """None stands for "scale"."""
    if not isinstance(value, str):
        return number(name, value)
    if value != "scale":
        raise ValueError(f"{name} must be 'scale' or a number, got {value!r}")
    return None


def as_csr(*parts: object, shape: tuple[int, ...]) -> Any:
    """Build the kind of CSR matrix that scikit-learn is set to return."""
    arrays = get_config().get("sparse_interface") == "sparray"
    return (scipy.sparse.csr_array if arrays else scipy.sparse.csr_matrix)(*parts, shape=shape)


class BaseSVM(Storable, BaseEstimator):
    """A fitted estimator keeps its model in the core; the attributes are read from there."""

    _type: ClassVar[str]

    kernel: KernelOption
    degree: int
    gamma: str | float
    coef0: float
    tol: float
    shrinking: bool
    cache_size: float
    verbose: bool | int
    max_iter: int
    warm_start: bool
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def _options(
        self,
        classes: NDArray[Any] | None = None,
    ) -> _core.SvmOptions:
        """Return the core's options. A classifier's labels are the places in its `classes`."""
        class_weight, balance_classes = self._class_weights(classes)
        seed = self._probability_seed()
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        if not isinstance(kernel, str):
            raise ValueError(f"kernel must be a name or a function, got {kernel!r}")
        flag("shrinking", self.shrinking)
        return _core.svm_options(
            self._type,
            kernel,
            gamma_option(self.gamma),
            whole_number("degree", self.degree, 31),
            number("coef0", self.coef0),
            number_or_scale("C", getattr(self, "C", 1.0)),
            number("nu", getattr(self, "nu", 0.5)),
            number_or_scale("epsilon", getattr(self, "epsilon", 0.0)),
            class_weight,
            balance_classes,
            flag("break_ties", getattr(self, "break_ties", False)),
            seed is not None,
            seed or 0,
            number("tol", self.tol),
            whole_number("max_iter", self.max_iter, 63),
            number("cache_size", self.cache_size),
            thread_limit(self.n_jobs),
        )

    def _class_weights(self, classes: NDArray[Any] | None) -> tuple[dict[float, float], bool]:
        """Return the given weights, and whether the core is to balance the classes."""
        return {}, False

    def _probability_seed(self) -> int | None:
        """None if probabilities are not to be fitted."""
        return None

    @naming_columns
    def _fit(
        self,
        X: Rows,
        y: Floats,
        sample_weight: ArrayLike | None,
        options: _core.SvmOptions,
    ) -> Floats | None:
        """Fit, set the fitted attributes, and return the rows' weights. A failure sets none."""
        if self.kernel == "precomputed" and is_sparse(X):
            raise TypeError("Sparse precomputed kernels are not supported; pass X.toarray()")
        given = _gram(self.kernel, X, X) if callable(self.kernel) else X
        rows, shape = training_rows(given, self)
        weights = svm_weights(sample_weight, shape[0])
        earlier = self.__dict__.get("_svm") if flag("warm_start", self.warm_start) else None
        svm, nearly_constant = _core.fit_svm(rows, y, options, weights, earlier)
        if svm.warning:
            warnings.warn(svm.warning[0].upper() + svm.warning[1:], ConvergenceWarning, 4)
        elif nearly_constant:
            warnings.warn(nearly_constant[0].upper() + nearly_constant[1:], UserWarning, 4)

        if callable(self.kernel):
            self.__dict__.pop("feature_names_in_", None)
            self.__dict__.pop("n_features_in_", None)
        else:
            remember_features(self, column_names(X), shape[1])
        self._svm = svm
        self.__dict__.pop("_preparation", None)
        self._kernel_rows = (self.kernel, X) if callable(self.kernel) else None
        self.shape_fit_ = getattr(X, "shape", shape[:1]) if callable(self.kernel) else shape
        self.fit_status_ = int(bool(svm.warning))
        if self.verbose:
            reports = zip(svm.iterations(), svm.objectives(), svm.routes(), strict=True)
            for iterations, objective, route in reports:
                print(f"[fitlet] {iterations} iterations, dual objective {objective:.6f} ({route})")
        return weights

    def _fitted(self) -> _core.Svm:
        try:
            return self._svm
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _contents(self) -> Contents:
        svm = self._fitted()
        if self._kernel_rows is not None:
            raise ValueError("a model file cannot hold a kernel function; use pickle")
        kept = self.__dict__.keys() & {"shape_fit_", "class_weight_"}
        extras = {name: getattr(self, name) for name in sorted(kept)}
        return Contents(svm, getattr(self, "classes_", None), extras)

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        self._svm = contents.core
        self._kernel_rows = None
        self.fit_status_ = int(bool(self._svm.warning))
        self.__dict__.update(contents.extras)

    @staticmethod
    def _parameters_in(core: _core.Svm) -> dict[str, Any]:
        names = ("kernel", "gamma", "degree", "coef0", "break_ties")
        shown = {name: getattr(core, name) for name in names}
        return shown | {"probability": len(core.prob_a()) > 0}

    def save_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for LIBSVM's programs. Labels must be whole numbers."""
        svm, classes, _ = self._contents()
        labels = np.empty(0) if classes is None else classes
        if labels.dtype.kind not in "biuf":
            raise ValueError(f"LIBSVM's labels are whole numbers, got {labels[0]!r}")
        if self._preparation is not None and self._preparation.changes_numbers:
            raise ValueError("a LIBSVM file cannot hold this model's scaler or categories")
        svm.save_libsvm(path, labels.astype(np.float64).tolist())

    def _rows(self, X: Rows) -> object:
        """Return X as the fitted model takes it."""
        if self._svm.open_width:
            return training_rows(X, self)[0]
        if self._kernel_rows is None:
            return fitted_rows(X, self)
        kernel, known_rows = self._kernel_rows
        return _gram(kernel, X, known_rows)

    @naming_columns
    def _decisions(self, X: Rows) -> Floats:
        return self._fitted().decision_function(self._rows(X), thread_limit(self.n_jobs))

    @property
    def _sign(self) -> int:
        """For two classes, scikit-learn's positive side is the second and LIBSVM's the first."""
        return -1 if len(self._fitted().classes()) == 2 else 1

    @property
    def _gamma(self) -> float:
        """The gamma in use. Tools that convert scikit-learn's models look for it by this name."""
        return self._fitted().gamma

    @property
    def support_(self) -> NDArray[np.int32]:
        """The training row that each support vector is."""
        return self._fitted().support().astype(np.int32)

    @property
    def support_vectors_(self) -> Any:
        """Sparse if the training rows were; empty for a precomputed or callable kernel."""
        svm = self._fitted()
        rows = svm.support_vectors()
        if isinstance(rows, tuple):
            return as_csr(rows, shape=(len(rows[2]) - 1, svm.features))
        return rows

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors of each class, or of the whole model."""
        svm = self._fitted()
        counts = svm.n_support()
        return np.array(counts if len(counts) else svm.dual_coef().shape[1:], np.int32)

    @property
    def dual_coef_(self) -> Any:
        """The support vectors' coefficients; sparse if the training rows were."""
        coef = self._sign * self._fitted().dual_coef()
        if not is_sparse(self.support_vectors_):
            return coef
        rows, columns = coef.shape
        parts = (coef.ravel(), np.tile(np.arange(columns), rows), np.arange(rows + 1) * columns)
        return as_csr(parts, shape=coef.shape)

    @property
    def intercept_(self) -> Floats:
        return self._shown_intercept(self._sign * self._fitted().intercept())

    @property
    def n_iter_(self) -> Any:
        """Pair updates: one count, or an array with one for each pair of classes."""
        counts = self._fitted().iterations()
        return counts if len(self._svm.classes()) else int(counts.sum())

    @property
    def coef_(self) -> Any:
        """The weights of each decision function of a linear model. Read-only."""
        if self.kernel != "linear" or self._fitted().kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights: Any = self._svm.coef()
        values = weights[0] if isinstance(weights, tuple) else weights
        values *= self._sign
        if isinstance(weights, tuple):
            weights = as_csr(weights, shape=(len(weights[2]) - 1, self._svm.features))
            values = weights.data
        values.flags.writeable = False
        return self._shown_weights(weights)
