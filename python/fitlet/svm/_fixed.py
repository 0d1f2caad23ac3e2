"""The SVM that microcontrollers and the FPGA core train, with their bits."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight

from fitlet import _core
from fitlet._parameters import flag, number, seed_from, thread_limit, whole_number
from fitlet._persistence import Contents, Storable
from fitlet._rows import (
    Rows,
    column_names,
    fitted_rows,
    naming_columns,
    remember_features,
    training_rows,
)
from fitlet._targets import Floats, as_classes
from fitlet.ridge._inputs import class_weights_of

_FORMAT = ("int_bits", "frac_bits", "guard_bits", "input_frac_bits", "input_int_bits")
_AUTOMATIC = -1


def _bits(name: str, value: object) -> int:
    if name in ("guard_bits", "input_frac_bits") and isinstance(value, str) and value == "auto":
        return _AUTOMATIC
    bits = whole_number(name, value, 16)
    if bits < 0:
        raise ValueError(f"{name} must not be negative, got {bits}")
    return bits


def _parameters_of(chosen: _core.FixedFormat) -> dict[str, int]:
    return {name: getattr(chosen, name) for name in _FORMAT}


class FixedPointSVC(ClassifierMixin, Storable, BaseEstimator):
    """The classifier that a microcontroller or the FPGA core trains, with the same bits.

    The kernel is ``2^(-gamma |a - b|_1)``. Inputs lie in [0, 1], so put a MinMaxScaler before it:
    fit() refuses other inputs, and predict() clamps them with a warning.

    Parameters
    ----------
    C : float
        The price of a margin error. The format must hold it.
    gamma : float
        A power of two from 2^-16 to 2^15.
    int_bits : int
        Integer bits of the coefficients, C and the kernel, the sign among them. At least 2.
    frac_bits : int or None
        Their fraction bits: at least 1, and at most 32 with `int_bits`. None runs the same
        algorithm in floating point.
    guard_bits : int or "auto"
        More fraction bits for the gradient and the intercept. "auto" is 4, as far as 32 bits allow,
        and 0 is the paper's arithmetic.
    input_frac_bits : int or "auto"
        Fraction bits of the stored inputs. "auto" is `frac_bits`.
    input_int_bits : int
        0 means inputs in [0, 1]. Otherwise they are signed, with this many integer bits.
    tol : float
        The tolerance of the stopping rule.
    max_iter : int
        The most steps for each pair of classes. -1 allows a million, and 1000 for each row.
    class_weight, n_jobs
        As for SVC.

    Attributes
    ----------
    converged_ : bool
        False, with a warning, after a fit that stalled, overflowed or reached `max_iter`.
    stalled_ : bool
        Whether rounding kept a pair of classes from converging.
    overflowed_ : bool
        Whether a running sum saturated, after which the model cannot be trusted.
    n_iter_ : int
        Iterations, summed over the pairs of classes.
    classes_, support_, n_support_, support_vectors_, dual_coef_, intercept_
        As for SVC, after rounding to the format.

    Examples
    --------
    >>> from fitlet import FixedPointSVC
    >>> model = FixedPointSVC(int_bits=4, frac_bits=12).fit([[0], [1]], ["off", "on"])
    >>> model.predict([[0.8]]).tolist(), model.converged_
    (['on'], True)
    """

    class_weight: dict[Any, float] | str | None = None
    classes_: NDArray[Any]
    _model: _core.FixedSvm | _core.Svm

    def __init__(
        self,
        C: float = 1.0,
        gamma: float = 1.0,
        *,
        int_bits: int = 6,
        frac_bits: int | None = 18,
        guard_bits: int | str = "auto",
        input_frac_bits: int | str = "auto",
        input_int_bits: int = 0,
        tol: float = 1e-3,
        max_iter: int = -1,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.int_bits = int_bits
        self.frac_bits = frac_bits
        self.guard_bits = guard_bits
        self.input_frac_bits = input_frac_bits
        self.input_int_bits = input_int_bits
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _options(self, classes: NDArray[Any] | None = None) -> _core.FixedSvmOptions:
        """Without `classes`, the weights that are given by label are left out."""
        by_label, balance = class_weights_of(self.class_weight)
        weights: dict[float, float] = {}
        if by_label and classes is not None:
            weights = dict(enumerate(compute_class_weight(by_label, classes=classes, y=classes)))
        given = {name: getattr(self, name) for name in _FORMAT}
        if self.frac_bits is None:
            given["frac_bits"] = 1
        return _core.fixed_svm_options(
            number("C", self.C),
            number("gamma", self.gamma),
            _core.FixedFormat(*(_bits(name, value) for name, value in given.items())),
            number("tol", self.tol),
            whole_number("max_iter", self.max_iter, 63),
            thread_limit(self.n_jobs),
            weights,
            balance,
        )

    @naming_columns
    def fit(self, X: Rows, y: ArrayLike) -> "FixedPointSVC":
        """Learn the classes `y`, one against one."""
        if self._refitted(X, y):
            return self
        classes, codes = as_classes(y, self)
        rows, shape = training_rows(X, self)
        fit = _core.fit_floating_svm if self.frac_bits is None else _core.fit_fixed_svm
        model = fit(rows, codes, self._options(classes))
        remember_features(self, column_names(X), shape[1])
        self._model = model
        self.classes_ = classes
        self.__dict__.pop("_preparation", None)
        if warning := self._svm.warning:
            warnings.warn(warning[0].upper() + warning[1:], ConvergenceWarning, 3)
        return self

    @naming_columns
    def decision_function(self, X: Rows) -> Floats:
        """Return a value a row, positive for classes_[1]; or one for each of more classes."""
        model = self._fitted()
        if len(self.classes_) == 2:
            return -self.pair_decisions(X).ravel()
        return model.class_scores(fitted_rows(X, self), thread_limit(self.n_jobs))

    @naming_columns
    def pair_decisions(self, X: Rows) -> Floats:
        """Return the device's exact value for each pair of classes, positive for the first."""
        model = self._fitted()
        return model.decision_function(fitted_rows(X, self), thread_limit(self.n_jobs))

    @naming_columns
    def predict(self, X: Rows) -> NDArray[Any]:
        """Return the class that wins most pairs, and the first such."""
        model = self._fitted()
        labels = model.predict(fitted_rows(X, self), thread_limit(self.n_jobs))
        known = self._svm.classes()
        order = known.argsort()
        return self.classes_.take(order[known.searchsorted(labels, sorter=order)])

    @naming_columns
    def count_clamped(self, X: Rows) -> int:
        """Return how many values of X lie outside the inputs' range, and are clamped to it."""
        model = self._fitted()
        rows = fitted_rows(X, self)
        return model.count_clamped(rows) if isinstance(model, _core.FixedSvm) else 0

    def _fitted(self) -> _core.FixedSvm | _core.Svm:
        if "_model" not in vars(self):
            raise NotFittedError("This FixedPointSVC instance is not fitted yet. Call 'fit' first.")
        return self._model

    @property
    def _svm(self) -> _core.Svm:
        model = self._fitted()
        return model.as_floating_point() if isinstance(model, _core.FixedSvm) else model

    def _contents(self) -> Contents:
        return Contents(self._fitted(), self.classes_, {})

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        self._model = contents.core
        self.__dict__["classes_"] = contents.classes

    @staticmethod
    def _parameters_in(core: _core.FixedSvm | _core.Svm) -> dict[str, Any]:
        if isinstance(core, _core.Svm):
            return {}
        return {"gamma": core.gamma, **_parameters_of(core.format)}

    @property
    def n_iter_(self) -> int:
        """Iterations, summed over the pairs of classes."""
        return int(self._svm.iterations().sum())

    @property
    def converged_(self) -> bool:
        return not self._svm.warning

    @property
    def stalled_(self) -> bool:
        """Whether rounding kept a pair of classes from converging."""
        return getattr(self._fitted(), "stalled", False)

    @property
    def overflowed_(self) -> bool:
        """Whether a running sum saturated, after which the model cannot be trusted."""
        return getattr(self._fitted(), "overflowed", False)

    @property
    def support_(self) -> NDArray[np.int32]:
        return self._svm.support().astype(np.int32)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        return self._svm.n_support().astype(np.int32)

    @property
    def support_vectors_(self) -> Any:
        """As they are stored, after rounding."""
        return self._svm.support_vectors()

    @property
    def dual_coef_(self) -> Floats:
        """Laid out and signed as SVC's. Times 2**frac_bits, these are the device's integers."""
        coef = self._svm.dual_coef()
        return -coef if len(coef) == 1 else coef

    @property
    def intercept_(self) -> Floats:
        intercept = self._svm.intercept()
        return -intercept if len(intercept) == 1 else intercept


@dataclass(frozen=True)
class FormatScore:
    """How one format did in cross-validation."""

    #: FixedPointSVC's parameters for it.
    format: dict[str, Any]
    error: float
    iterations: float
    converged_folds: int
    #: To train on all rows: packed as in an FPGA, and on a microcontroller.
    memory_bits: int
    device_bytes: int
    safe: bool
    #: If not empty, why the format cannot hold the problem.
    refusal: str


@dataclass(frozen=True)
class WordLengthSweep:
    floating: FormatScore
    #: From narrow to wide.
    words: list[FormatScore]
    #: The narrowest safe word, with ever narrower inputs.
    inputs: list[FormatScore]
    #: FixedPointSVC's parameters for the smallest safe format, if there is one.
    smallest: dict[str, int] | None


def _score(score: _core.FormatScore) -> FormatScore:
    return FormatScore(
        _parameters_of(score.format) if score.format else {"frac_bits": None},
        np.nan if score.refusal else score.error,
        score.iterations,
        score.converged,
        score.memory_bits,
        score.device_bytes,
        score.safe,
        score.refusal,
    )


def sweep_word_lengths(
    estimator: FixedPointSVC,
    X: Rows,
    y: ArrayLike,
    *,
    widths: Iterable[int] = (),
    margin: float = 0.005,
    cv: int = 5,
    shuffle: bool = True,
    random_state: int | None = None,
) -> WordLengthSweep:
    """Cross-validate the estimator at each word length, scaling each fold to [0, 1].

    A format is safe if every fold converges, with an error within `margin` of floating point.
    `widths` defaults to every second one up to 32.

    The result has a score for `floating` point, for each of the `words` from narrow to wide, and
    for the narrowest safe word with ever narrower `inputs`. Its `smallest` is FixedPointSVC's
    parameters for the smallest safe format, or None. A score has `format`, `error`, `iterations`,
    `converged_folds`, `memory_bits`, `device_bytes`, `safe`, and a `refusal` if the format cannot
    hold the problem.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fitlet import FixedPointSVC, sweep_word_lengths
    >>> sweep = sweep_word_lengths(FixedPointSVC(), *load_iris(return_X_y=True), widths=[24])
    >>> sweep.words[0].safe
    True
    """
    classes, codes = as_classes(y, estimator)
    ((floating,), words, inputs), smallest = _core.sweep_word_lengths(
        training_rows(X, estimator)[0],
        codes,
        estimator._options(classes),
        [_bits("each width", width) for width in widths],
        number("margin", margin),
        max(whole_number("cv", cv, 31), 0),
        flag("shuffle", shuffle),
        seed_from(random_state),
    )
    return WordLengthSweep(
        _score(floating),
        [_score(score) for score in words],
        [_score(score) for score in inputs],
        _parameters_of(smallest) if smallest else None,
    )
