"""Online ridge regression."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from fitlet import _core
from fitlet._persistence import Contents
from fitlet._rows import Rows, name_column
from fitlet._targets import Floats
from fitlet.ridge import _inputs, _path
from fitlet.ridge._base import BaseRidge, Self
from fitlet.ridge._inputs import Block, Row

_CHOOSE_FIRST = "OnlineRidgeCV must first choose alpha, with fit or partial_fit"
_SEARCH_RESULTS = ("alphas_", "loo_errors_", "forgettings_", "prequential_errors_", "best_score_")


class _RidgeRegressor(MultiOutputMixin, RegressorMixin, BaseRidge):
    #: The shape of one row's target: () for a number.
    _target_shape: tuple[int, ...]
    huber: float | None = None

    def _target_attributes(self) -> dict[str, object]:
        return {"_target_shape": self._target_shape, "_target_names": self._target_names}

    def _start(self, method: str, block: Block, names: NDArray[Any] | None) -> Any:
        columns = _inputs.as_columns(block.y)
        ridge = _core.Ridge(block.features, columns.shape[1], self._options())
        result = getattr(ridge, method)(block.rows, columns, block.weights)
        self._adopt(ridge, names, _target_shape=block.y.shape[1:])
        return result

    def _go_on(self, method: str, block: Block) -> Any:
        learn = getattr(self._learning(), method)
        return learn(block.rows, _inputs.as_columns(block.y), block.weights)

    def _shaped(self, by_output: Floats) -> Floats:
        return by_output[:, 0] if by_output.shape[1] == 1 else by_output

    def partial_fit(
        self: Self,
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        times: Any = None,
    ) -> Self:
        """Learn more rows. However they are chunked, the model is the same.

        With `time_window`, the rows' times and their gaps are taken as in path().
        """
        if times is None and getattr(self, "time_window", None) is None:
            self._learn(X, "partial_fit", y, sample_weight)
        elif self._preparation is None:
            _path.learn_in_time(self, X, y, sample_weight, times, _core.partial_fit_at)
        else:
            _path.path(self, X, y, sample_weight, times)
        return self

    def path(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None, *, times: Any = None
    ) -> _path.RidgePath:
        """Learn the rows, and return the coefficients after each and its prediction from before.

        A row with a NaN is passed over, and keeps its place in the result. `time_window` needs
        `times` that do not decrease; by default they are the dates in a frame's index.
        """
        return _path.path(self, X, y, sample_weight, times)

    def prequential(
        self,
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        return_std: bool = False,
    ) -> Any:
        """Learn the rows, and return what was predicted for each just before it was learned.

        With return_std, also give the standard deviation of each target about its prediction.
        """

        def shaped(values: Floats) -> Floats:
            return self._shaped(values) if y is None else values.reshape(np.shape(y))

        if not return_std:
            return shaped(self._learn(X, "prequential", y, sample_weight))
        order = self._target_order(y)
        both = self._learn(X, "prequential_with_std", self._in_target_order(y), sample_weight)
        return tuple(shaped(each if order is None else each[:, np.argsort(order)]) for each in both)

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R^2. The columns of a frame of targets count by their names."""
        return super().score(X, self._in_target_order(y), sample_weight)

    def predict(self, X: Rows, return_std: bool = False) -> Any:
        """Predict; with return_std, also give the standard deviation of a new target about that."""
        rows = self._rows(X)
        try:
            mean = self._shaped(self._ridge.predict(rows))
        except ValueError as error:
            name_column(error, self, X)
            raise
        return (mean, self._shaped(self._ridge.predict_std(rows))) if return_std else mean

    def predict_one(self, x: Row, return_std: bool = False) -> Any:
        """Predict one row: a number, or an array for several outputs. 0.0 before any learning."""
        ridge = self._ridge
        if return_std:
            return self.predict_one(x), np.inf if ridge is None else self._std_of_row(x)
        if ridge is None:
            return 0.0
        if self._preparation is not None:
            x = self._row(x)
        if not self._target_shape:
            number = ridge.predict_number(x)
            return number if number is not None else ridge.predict_number(self._row(x))
        vector = np.empty(self._target_shape)
        if not ridge.predict_vector(x, vector):
            ridge.predict_vector(self._row(x), vector)
        return vector

    def _std_of_row(self, x: Row) -> Any:
        std = np.empty(self._target_shape or 1)
        if self._preparation is not None or not self._ridge.predict_one_std(x, std):
            self._ridge.predict_one_std(self._row(x), std)
        return std if self._target_shape else std.item()

    def leverage(self, X: Rows) -> Floats:
        """Return x'Cx for each row, where C is the inverse of the penalised X'X.

        With an intercept, x is centred and one over the rows' weight is added.
        """
        return self._fitted().leverage(self._rows(X))

    def sample_coef(
        self, size: int | None = None, random_state: Any = None, *, noise_std: float | None = None
    ) -> Floats:
        """Draw from the posterior: an array like ``coef_``, or `size` of them.

        `random_state` is a seed or a NumPy generator; None gives new draws each time. `noise_std`
        takes the place of ``noise_std_``, which is infinite for the first few rows.
        """
        draws = self._fitted().sample_coef(*_inputs.draw_options(size, random_state, noise_std))
        draws = self._shown_weights(draws.reshape(len(draws), *self.coef_.shape))
        return draws[0] if size is None else draws

    def learn_one(self: Self, x: Row, y: ArrayLike, sample_weight: float | None = None) -> Self:
        """Learn one row. It is quickest as a contiguous float64 array."""
        ridge = self._ridge
        if ridge is None or self._options_changed or self._preparation is not None:
            self._learn_as_block(x, y, sample_weight)
        elif not ridge.learn_one(x, y, sample_weight):
            ridge.learn_one(self._row(x), self._target_row(y), sample_weight)
        return self

    @property
    def coef_(self) -> Floats:
        """Outputs by features, or a vector for one output. It is a copy."""
        coef = self._shown_weights(self._fitted().coef())
        return coef[0] if len(coef) == 1 else coef

    @property
    def intercept_(self) -> Any:
        intercept = self._fitted().intercept()
        if not self._ridge.options().fit_intercept:
            return self._shown_intercept(0.0)
        return self._shown_intercept(intercept if self._target_shape else intercept[0])

    @property
    def noise_std_(self) -> Any:
        """The root of the residual sum of squares over its degrees of freedom, by output."""
        noise = self._fitted().noise_std()
        return noise if self._target_shape else noise[0]

    @property
    def coef_std_(self) -> Floats:
        """The standard errors of ``coef_``."""
        errors = self._shown_weights(self._fitted().coef_std())
        return errors[0] if len(errors) == 1 else errors

    @property
    def covariance_(self) -> Floats:
        """The covariance of ``coef_``: features by features, and first by output if several."""
        stacked = self._fitted().covariance()
        features = stacked.shape[1]
        each = stacked if len(stacked) == features else stacked.reshape(-1, features, features)
        return self._shown_weights(self._shown_weights(each).swapaxes(-1, -2)).swapaxes(-1, -2)

    def __dir__(self) -> list[str]:
        """A notebook's view computes every attribute listed here, and some take O(n^3)."""
        costly = ("noise_std_", "coef_std_", "covariance_")
        return [name for name in object.__dir__(self) if name not in costly and hasattr(self, name)]


class OnlineRidge(_RidgeRegressor):
    """Ridge regression that is exact after every row, in memory that does not grow.

    Parameters
    ----------
    alpha : float
        Penalty on the weights, above 0.
    fit_intercept : bool
        Learn an intercept, which is not penalised.
    forgetting : float
        Decay per row. Below 1, the model remembers about ``1 / (1 - forgetting)`` rows.
    window : int or None
        Be the model of just this many latest rows.
    n_jobs : int or None
        Most threads to use. None uses the cores that the process may use, as far as they help.
    random_features : int or None
        Learn on this many random Fourier features, for the kernel ``exp(-gamma |a - b|^2)``.
    gamma : float
        The width of that kernel.
    random_state : int or None
        The seed of the random features. None is 0, so that separate shards can be merged.
    huber : float or None
        Give less weight to a row whose residual passes this many deviations of the noise, which is
        measured robustly on the latest rows. 2 suits most data.
    time_window : str, timedelta, float or None
        Be the model of the rows in this span of time: a duration such as "30d" for dates, or a
        number for times that are numbers. ``fit``, ``partial_fit`` and ``path`` take the times.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
        The weights, in the features' own units.
    intercept_ : float or ndarray of shape (targets,)
        The prediction where every feature is 0.
    coef_std_, covariance_ : ndarray
        The weights' standard errors, and their covariance matrix.
    noise_std_ : float or ndarray of shape (targets,)
        The estimated standard deviation of the noise.
    penalty_ : ndarray of shape (features,)
        The penalty on each weight: alpha, or within a factor 2 of it under forgetting.
    n_samples_seen_ : int
        The number of rows learned.

    Examples
    --------
    >>> from fitlet import OnlineRidge
    >>> model = OnlineRidge(alpha=1e-9).fit([[0], [1]], [1, 3])
    >>> model = model.learn_one([2], 5)
    >>> round(model.predict_one([10]), 3)
    21.0
    """

    time_window: Any = None

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        forgetting: float = 1.0,
        window: int | None = None,
        n_jobs: int | None = None,
        random_features: int | None = None,
        gamma: float = 1.0,
        random_state: int | None = None,
        huber: float | None = None,
        time_window: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.forgetting = forgetting
        self.window = window
        self.n_jobs = n_jobs
        self.random_features = random_features
        self.gamma = gamma
        self.random_state = random_state
        self.huber = huber
        self.time_window = time_window

    def fit(
        self,
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        times: Any = None,
    ) -> "OnlineRidge":
        """Forget everything, then learn these rows. `times` are taken as in path()."""
        if times is None and self.time_window is None:
            return super().fit(X, y, sample_weight)
        self._refuse_plain_refit("time")
        _path.learn_in_time(self, X, y, sample_weight, times, _core.partial_fit_at, afresh=True)
        return self


class OnlineRidgeCV(_RidgeRegressor):
    """OnlineRidge that chooses its alpha, and if asked its forgetting.

    ``fit``, or the first ``partial_fit``, chooses. Later rows are learned with those values. The
    criterion is the exact leave-one-out error. With `forgettings` or `huber` it is the prequential
    error: that of predicting each row just before learning it.

    Parameters
    ----------
    alphas : sequence of float or None
        None is 1e-3 to 1e5, two to a decade, and beyond for as long as the error falls by 0.1% a
        decade; for the prequential error, the powers of ten from 1e-6 to 1e5.
    forgettings : sequence of float, "auto" or None
        None forgets nothing. "auto" tries 1, and memories of 2, 5, 10, 20, ... rows.
    fit_intercept, n_jobs, random_features, gamma, random_state, huber
        As for OnlineRidge.

    Attributes
    ----------
    alpha_, forgetting_ : float
        The values chosen.
    alphas_, loo_errors_ : ndarray
        Each alpha tried, and its mean squared leave-one-out error.
    forgettings_, prequential_errors_ : ndarray
        In their place: each factor tried, and its mean squared (with `huber`, absolute) error.
    best_score_ : float
        Minus the least of those errors, as in scikit-learn's RidgeCV.
    coef_, intercept_, coef_std_, covariance_, noise_std_, penalty_, n_samples_seen_
        As for OnlineRidge.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from fitlet import OnlineRidgeCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> OnlineRidgeCV(alphas=[0.01, 1, 100]).fit(X, y).alpha_
    0.01
    """

    alpha_: float
    forgettings: ArrayLike | None = None

    def __init__(
        self,
        alphas: ArrayLike | None = None,
        *,
        fit_intercept: bool = True,
        n_jobs: int | None = None,
        random_features: int | None = None,
        gamma: float = 1.0,
        random_state: int | None = None,
        forgettings: ArrayLike | None = None,
        huber: float | None = None,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.n_jobs = n_jobs
        self.random_features = random_features
        self.gamma = gamma
        self.random_state = random_state
        self.forgettings = forgettings
        self.huber = huber

    @property
    def forgetting_(self) -> float:
        return self._fitted().options().forgetting

    def _contents(self) -> Contents:
        contents = super()._contents()
        for name in ("alpha_", *_SEARCH_RESULTS):
            if hasattr(self, name):
                contents.extras[name] = getattr(self, name)
        return contents

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        super()._restore(contents, model)
        self.alpha_ = self._ridge.options().alpha

    def _options(self) -> _core.RidgeOptions:
        if self._ridge is None:
            raise ValueError(_CHOOSE_FIRST)
        options = _inputs.options_of(self, self.alpha_)
        options.forgetting = self.forgetting_
        return options

    def _forgettings(self) -> list[float] | None:
        """Return None if the choice is by leave-one-out error."""
        if self.forgettings is None:
            return None if self.huber is None else [1.0]
        return _inputs.grid_of("forgettings", self.forgettings)

    def _start(self, method: str, block: Block, names: NDArray[Any] | None) -> Any:
        if method.startswith("prequential"):
            raise ValueError(_CHOOSE_FIRST)
        alphas, forgettings = _inputs.grid_of("alphas", self.alphas), self._forgettings()
        options = _inputs.options_of(self, 1.0)
        rows, columns, weights = block.rows, _inputs.as_columns(block.y), block.weights
        if forgettings is None:
            given = np.array(alphas) if alphas else None
            tried, errors, ridge = _core.choose_alpha(rows, columns, given, options, weights)
            results = {"alphas_": tried, "loo_errors_": errors}
        else:
            tried, errors, options = _core.choose_forgetting(
                rows, columns, forgettings, alphas, options, weights
            )
            results = {"forgettings_": tried, "prequential_errors_": errors}
            ridge = _core.Ridge(block.features, columns.shape[1], options)
            ridge.fit(rows, columns, weights)
        for name in _SEARCH_RESULTS:
            self.__dict__.pop(name, None)
        self._adopt(
            ridge,
            names,
            _target_shape=block.y.shape[1:],
            alpha_=ridge.options().alpha,
            best_score_=-errors.min(),
            **results,
        )
