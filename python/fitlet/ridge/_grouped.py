"""An online ridge regression for each key."""

import copy
import dataclasses
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from fitlet import _core
from fitlet._parameters import flag, thread_limit
from fitlet._persistence import Contents
from fitlet._preparation import Preparation
from fitlet._reading import warn
from fitlet._rows import Rows, column_names, naming_columns, training_rows
from fitlet._tables import labels_of, to_bytes, to_text
from fitlet._targets import Floats, as_weights
from fitlet.ridge import _group_keys, _grouped_tables, _inputs, _times
from fitlet.ridge._base import RidgeCore
from fitlet.ridge._inputs import Row
from fitlet.ridge._path import RidgePath, feature_names_of, prepared_path, shaped_path, times_for
from fitlet.ridge._regressor import OnlineRidge

Self = TypeVar("Self", bound="GroupedRidge")


class GroupedRidge(RegressorMixin, RidgeCore):
    """An OnlineRidge of one target for each key, such as a sensor, a share or a bandit's arm.

    Keys are numbers, texts or dates, or tuples of those; `groups` may then be a frame with a column
    for each part. Rows may come in any order, and a new key starts a new group. Asked about a key
    that it does not know, the model warns and predicts NaN.

    Parameters
    ----------
    alpha, fit_intercept, forgetting, window, time_window, n_jobs
        As for OnlineRidge. A group forgets only as its own rows arrive.
    adaptive_std : bool
        Make ``return_std`` follow each group's recent errors, so that 1.96 deviations cover 95% of
        its targets even if the noise changes or is far from normal.

    Attributes
    ----------
    groups_ : ndarray
        The keys, in the order in which they first came. That is the order of the other attributes.
    coef_, coef_std_ : ndarray of shape (groups, features)
        Each group's weights, and their standard errors.
    intercept_, noise_std_, n_samples_seen_ : ndarray of shape (groups,)
        As for OnlineRidge, for each group.
    covariance_ : ndarray of shape (groups, features, features)
        The covariance matrix of each group's weights.

    Examples
    --------
    >>> from fitlet import GroupedRidge
    >>> model = GroupedRidge(1e-9).fit([[0], [0], [1], [1]], [0, 0, 2, 5], ["a", "b", "a", "b"])
    >>> model.predict([[2], [2]], ["a", "b"]).round(6)
    array([ 4., 10.])
    """

    _fixed_too = ("adaptive_std",)
    #: The columns of the file that the model came from, with those of the keys.
    _columns: _core.Preparation | None = None
    #: For each part of the keys: the name of its column, and the type that groups_ gives it.
    _group_names: tuple[str, ...] = ()
    _key_types: tuple[str, ...] = ()

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        forgetting: float = 1.0,
        window: int | None = None,
        time_window: Any = None,
        adaptive_std: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.forgetting = forgetting
        self.window = window
        self.time_window = time_window
        self.adaptive_std = adaptive_std
        self.n_jobs = n_jobs

    def _blank(self, features: int) -> _core.GroupedRidge:
        return _core.GroupedRidge(
            features, self._options(), flag("adaptive_std", self.adaptive_std)
        )

    def _learning(self) -> Any:
        if self._options_changed and self.adaptive_std != self._fitted().adaptive_std():
            raise ValueError("adaptive_std has changed; set it back, or start again with fit")
        return super()._learning()

    def _begin(self, ridge: _core.GroupedRidge, names: NDArray[Any] | None, groups: Any) -> None:
        columns = _group_keys.columns_of(groups)
        labels = labels_of(groups) or [getattr(column, "name", None) for column in columns]
        self._adopt(
            ridge,
            names,
            _columns=None,
            _group_names=tuple(
                name if name and isinstance(name, str) else "group" for name in labels
            ),
            _key_types=tuple(map(_group_keys.type_of, columns)),
        )

    def _keys_of(self, groups: Any) -> _core.Keys:
        return _group_keys.core_keys(_group_keys.columns_of(groups, self._group_names))

    @naming_columns
    def _learn(
        self, X: Rows, method: str, y: Any, groups: Any, weights: Any, times: Any = None
    ) -> Any:
        """Call a learning method of the core. "fit" is partial_fit on a new one."""
        targets = _inputs.given_targets(y, self)
        if targets.shape[1:] not in ((), (1,)):
            raise ValueError(f"GroupedRidge takes one target, but y has shape {targets.shape}")
        targets = np.ascontiguousarray(targets, np.float64).ravel()
        if method != "fit" and weights is None:
            weights = _grouped_tables.remembered(self, "weight_column", X)
        if method != "fit" and times is None:
            times = _grouped_tables.remembered(self, "time_column", X)
        order = () if method == "fit" else self._group_names
        columns = _group_keys.columns_of(groups, order)
        keys = _group_keys.core_keys(columns)
        _times.require_order(self, X, columns)
        weights = as_weights(weights, len(targets))
        if method == "fit":
            _inputs.require_some_weight(weights)
        with self._lock:
            starts = method == "fit" or self._ridge is None
            if not starts and (wider := _grouped_tables.widened(self, X, targets, weights)):
                result = wider._learn(X, method, y, groups, weights, times)
                self.__dict__.update(wider.__getstate__())
                return result
            if starts:
                rows, shape = training_rows(X, self)
                ridge, names = self._blank(shape[1]), column_names(X)
            else:
                ridge = self._learning()
            learn = getattr(ridge, "partial_fit" if method == "fit" else method)
            times = times_for(ridge.options(), X, times)
            if starts:
                result = learn(rows, targets, keys, weights, times)
                self._begin(ridge, names, groups)
                self._remember_labels(labels_of(X) or [], [])
                return result
            try:
                return learn(self._rows(X), targets, keys, weights, times)
            except ValueError as error:
                if method == "path":
                    filled, complete = _grouped_tables.filled(self, error, X, keys)
                    filled[complete == 0] = np.nan
                else:
                    in_turn = None if method == "partial_fit" else targets
                    filled, weights = _grouped_tables.filled(self, error, X, keys, weights, in_turn)
            return learn(filled, targets, keys, weights, times)

    def _ask(self, X: Rows, groups: Any, *methods: str) -> list[Floats]:
        """Return what each of these methods of the core says of the rows."""
        ridge, keys = self._fitted(), self._keys_of(groups)
        try:
            rows = self._rows(X)
            return [getattr(ridge, method)(rows, keys) for method in methods]
        except ValueError as error:
            filled, _ = _grouped_tables.filled(self, error, X, keys)
        return [getattr(ridge, method)(filled, keys) for method in methods]

    def fit(
        self: Self,
        X: Rows,
        y: ArrayLike,
        groups: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        times: Any = None,
    ) -> Self:
        """Forget every group, then learn these rows. `groups` has the key of each."""
        self._refuse_plain_refit("group")
        self._learn(X, "fit", y, groups, sample_weight, times)
        return self

    def partial_fit(
        self: Self,
        X: Rows,
        y: ArrayLike,
        groups: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        times: Any = None,
    ) -> Self:
        """Learn more rows, of any groups. However they are chunked, the models are the same."""
        self._learn(X, "partial_fit", y, groups, sample_weight, times)
        return self

    def prequential(
        self,
        X: Rows,
        y: ArrayLike,
        groups: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        return_std: bool = False,
    ) -> Any:
        """Learn the rows, and return what was predicted for each just before it was learned.

        A group's first row is predicted as 0, with an infinite deviation.
        """
        method = "prequential_with_std" if return_std else "prequential"
        return self._learn(X, method, y, groups, sample_weight)

    def path(
        self,
        X: Rows,
        y: ArrayLike,
        groups: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        times: Any = None,
    ) -> RidgePath:
        """Learn the rows, and return the model of each row's own group just after that row."""
        columns = _group_keys.columns_of(groups, self._group_names)
        _times.require_order(self, X, columns, path=True)
        if (table := _grouped_tables.with_keys(self, X, columns)) is not None:
            arrays = prepared_path(self, table, y, sample_weight, times).take_arrays()
            names: Any = feature_names_of(self)
        else:
            arrays = self._learn(X, "path", y, groups, sample_weight, times)
            names = None if self._preparation is not None else self._names()
        path = shaped_path(arrays, (), names, _times.index_of(X) if times is None else times)
        return dataclasses.replace(path, groups=_group_keys.by_row(columns))

    def add_groups(self: Self, groups: ArrayLike, n_features: int | None = None) -> Self:
        """Start a group without rows for each new key. An unfitted model needs `n_features`."""
        with self._lock:
            if self._ridge is not None:
                self._learning().add_groups(self._keys_of(groups))
            elif n_features is None or n_features < 1:
                raise ValueError("a model that has learned nothing needs n_features, of 1 or more")
            else:
                ridge = self._blank(n_features)
                ridge.add_groups(self._keys_of(groups))
                self._begin(ridge, None, groups)
        return self

    def learn_one(
        self: Self, x: Row, y: float, group: Any, sample_weight: float | None = None
    ) -> Self:
        """Learn one row. It is quickest as a contiguous float64 array."""
        ridge = self._ridge
        try:
            if (
                ridge is None
                or self._options_changed
                or self._preparation is not None
                or not ridge.learn_one(x, y, group, sample_weight)
            ):
                self._convert_and_learn(x, y, group, sample_weight)
        except ValueError as error:
            filled = _grouped_tables.filled_row(self, error, x, group)
            target = _inputs.as_row(y, None, "y").item()
            self._learning().learn_one(filled, target, _group_keys.spelling(group), 0.0)
        return self

    def _convert_and_learn(self, x: Row, y: float, group: Any, weight: float | None) -> None:
        with self._lock:
            target = _inputs.as_row(y, None, "y")
            table = self._preparation and self._preparation.row_input(x)
            if wider := _grouped_tables.widened(self, table, target, weight):
                self.__dict__.update(wider.learn_one(x, y, group, weight).__getstate__())
                return
            row, starts = self._row(x), self._ridge is None
            ridge = self._blank(len(row)) if starts else self._learning()
            ridge.learn_one(row, target.item(), _group_keys.spelling(group), weight)
            if starts:
                self._begin(ridge, _inputs.names_of(x), [group])
                self._remember_labels(_inputs.keys_of(x), [])

    def _rows(self, X: Rows) -> object:
        names = self._names()
        # As the command does, a model from a file picks its columns from a wider table.
        if self._columns is not None and names is not None and {*names} <= {*(labels_of(X) or ())}:
            X = X[list(names)]
        return super()._rows(X)

    def predict_one(self, x: Row, group: Any, return_std: bool = False) -> Any:
        """Predict one row. It is NaN before any learning, and with a warning for an unknown key."""
        ridge = self._ridge
        if ridge is None:
            return (np.nan, np.inf) if return_std else np.nan
        try:
            mean = None if self._preparation is not None else ridge.predict_one(x, group)
            if mean is None:
                x, group = self._row(x), _group_keys.spelling(group)
                mean = ridge.predict_one(x, group)
        except ValueError as error:
            x = _grouped_tables.filled_row(self, error, x, group)
            group = _group_keys.spelling(group)
            mean = ridge.predict_one(x, group)
        if mean != mean:
            # Without the key in it, Python shows the message once, and not for each new group.
            warn("the model does not know this key, and predicts NaN; add_groups makes it known")
        return (mean, ridge.predict_one_std(x, group)) if return_std else mean

    @naming_columns
    def predict(self, X: Rows, groups: ArrayLike, return_std: bool = False) -> Any:
        """Predict; with return_std, also give the standard deviation of a new target about that."""
        methods = ("predict", "predict_std") if return_std else ("predict",)
        mean, *deviations = self._ask(X, groups, *methods)
        if len(unknown := np.flatnonzero(np.isnan(mean))):
            first = np.asarray(groups, object)[unknown[0]]
            warn(
                f"the model does not know the key of {len(unknown)} of the rows, such as "
                f"{first!r}, and predicts NaN for them"
            )
        return (mean, *deviations) if return_std else mean

    def score(
        self, X: Rows, y: ArrayLike, groups: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return R^2 over all the rows. Raises ValueError if a key is unknown."""
        return float(r2_score(y, self.predict(X, groups), sample_weight=sample_weight))

    def leverage(self, X: Rows, groups: ArrayLike | None = None) -> Floats:
        """Return x'Cx for each row in its own group, or without `groups`, as rows by groups."""
        if groups is None:
            return self._fitted().leverage_by_group(self._rows(X)).T
        return self._ask(X, groups, "leverage")[0]

    def bounds(self, x: Row, width: ArrayLike = 0.0) -> Floats:
        """Return each group's prediction for one row, plus `width` times the root of its leverage.

        One width gives the upper bounds of LinUCB. A normal draw for each group, times the noise,
        gives those of Thompson sampling.
        """
        ridge = self._ridge or self._fitted()
        scores = None if self._preparation is not None else ridge.bounds(x, width, np.empty)
        if scores is None:
            scores = ridge.bounds(self._row(x), np.array(width, np.float64).ravel(), np.empty)
        return scores

    def sample_coef(
        self, size: int | None = None, random_state: Any = None, *, noise_std: float | None = None
    ) -> Floats:
        """Draw from the posterior: an array like ``coef_``, or `size` of them. See OnlineRidge."""
        draws = self._fitted().sample_coef(*_inputs.draw_options(size, random_state, noise_std))
        features = self._ridge.features()
        draws = draws.reshape(len(draws), draws.shape[1] // features, features)
        return draws[0] if size is None else draws

    def model_of(self, group: Any) -> OnlineRidge:
        """Return a copy of one group's model."""
        ridge = self._fitted().model_of(_group_keys.spelling(group))
        if ridge is None:
            raise ValueError(f"the model has no group {group!r}")
        parameters = self.get_params()
        del parameters["adaptive_std"]
        model = OnlineRidge(**parameters)
        model._adopt(
            ridge,
            self._names(),
            _target_shape=(),
            _keys=self._keys,
            _preparation=copy.copy(self._preparation),
        )
        return model

    def merge(self: Self, other: Self, *, same_start: bool = False) -> Self:
        """Add the groups of another model. Those that both have are merged as by OnlineRidge.

        With forgetting, a window or adaptive_std, the two must have no group in common.
        """
        if not isinstance(other, GroupedRidge):
            raise ValueError(f"cannot merge {type(other).__name__} into GroupedRidge")
        if other._ridge is None:
            return self
        with self._lock:
            if self._ridge is None:
                ridge = self._blank(other._ridge.features())
                ridge.merge(other._ridge, same_start)
                self._adopt(ridge, other._names(), **other._target_attributes())
                return self
            parts, their_parts = self._group_names, other._group_names
            if parts != their_parts and sorted(parts) == sorted(their_parts):
                raise ValueError(
                    "cannot merge models that differ in the order of their keys' parts"
                )
            ridge, ours, theirs = self._learning(), self._names(), other._names()
            moved = ours is not None and theirs is not None and list(ours) != list(theirs)
            if not moved and self._preparation is None and other._preparation is None:
                ridge.merge(other._ridge, same_start)
                return self
            # The command's merge pairs columns and categories by name.
            model = self._as_model()
            _core.merge(model, other._as_model(), same_start)
            self._become(model, Preparation(model.preparation()), None, self._contents().extras)
        return self

    def _target_attributes(self) -> dict[str, object]:
        """What describes the columns, for _adopt."""
        names = ("_columns", "_keys", "_preparation", "_group_names", "_key_types")
        return {name: getattr(self, name) for name in names}

    def _contents(self) -> Contents:
        return Contents(self._fitted(), None, {"key_types": self._key_types})

    def _as_model(self, columns: Any = (), contents: Contents | None = None) -> _core.Model:
        model = _core.Model.of_core(self._fitted())
        if self._columns is not None:
            model.set_preparation(self._columns, [])
        elif (names := self._names()) is not None:
            keys: list[str] = []
            for name in self._group_names:
                while name in names or name in keys:
                    name += "_"
                keys.append(name)
            _core.name_grouped_columns(model, [to_bytes(each).strip() for each in (*keys, *names)])
        return model

    def _become(
        self,
        model: _core.Model,
        preparation: Preparation,
        known_classes: NDArray[Any] | None,
        extras: dict[str, Any],
        core: Any = None,
    ) -> None:
        flags = preparation.from_file, preparation.all_columns
        features = Preparation(_core.without_keys(preparation.core), *flags)
        super()._become(model, features, None, extras, core)
        self._columns, columns = preparation.core, preparation.core.columns()
        self._group_names = tuple(to_text(columns[key][0]) for key in preparation.core.key_places())

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        contents.core.set_n_jobs(thread_limit(self.n_jobs))
        self._adopt(contents.core, None, _key_types=contents.extras.get("key_types", ()))
        self._options_changed = True

    @staticmethod
    def _parameters_in(core: Any) -> dict[str, Any]:
        return RidgeCore._parameters_in(core) | {"adaptive_std": core.adaptive_std()}

    @property
    def groups_(self) -> NDArray[Any]:
        return _group_keys.as_array(self._fitted().key_columns(), self._key_types)

    @property
    def coef_(self) -> Floats:
        return self._fitted().coef()

    @property
    def intercept_(self) -> Floats:
        return self._fitted().intercept()

    @property
    def noise_std_(self) -> Floats:
        return self._fitted().noise_std()

    @property
    def coef_std_(self) -> Floats:
        return self._fitted().coef_std()

    @property
    def covariance_(self) -> Floats:
        features = self._fitted().features()
        return self._ridge.covariance().reshape(-1, features, features)

    @property
    def n_samples_seen_(self) -> NDArray[np.int64]:
        return self._fitted().group_rows()
