"""What the online ridge estimators share."""

import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fitlet import _core
from fitlet._parameters import thread_limit, whole_number
from fitlet._persistence import Contents, Storable
from fitlet._reading import order_of_targets
from fitlet._rows import (
    Rows,
    column_names,
    fitted_rows,
    naming_columns,
    remember_features,
    require_no_treatment,
    training_rows,
)
from fitlet._tables import is_pandas, labelled_values, labels_of
from fitlet._targets import Floats, as_weights
from fitlet.ridge import _inputs, _prepared, _times
from fitlet.ridge._inputs import Block, Row

AnyRidge = TypeVar("AnyRidge", bound="RidgeCore")
Self = TypeVar("Self", bound="BaseRidge")

#: The options that are built into a model.
_FIXED = (
    "alpha",
    "fit_intercept",
    "forgetting",
    "window",
    "time_window",
    "random_features",
    "gamma",
    "huber",
)


class RidgeCore(Storable, BaseEstimator):
    """A fitted estimator keeps its model in the core; the attributes are read from there."""

    alpha: float
    fit_intercept: bool
    n_jobs: int | None

    #: None until something is learned.
    _ridge: Any = None
    _options_changed = False
    #: Further parameters that are built into a model.
    _fixed_too: tuple[str, ...] = ()
    #: The labels of several target columns, and those of the features if they are whole numbers,
    #: which scikit-learn does not take for names.
    _target_names: tuple[Any, ...] = ()
    _keys: tuple[int, ...] = ()

    #: Held while the core is replaced or its classes numbered. It has its own lock for the rest.
    _lock: _core.Lock

    def __new__(cls: type[AnyRidge], *args: object, **kwargs: object) -> AnyRidge:
        estimator = super().__new__(cls)
        estimator._lock = _core.Lock()
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def _sharing_the_core(self: AnyRidge) -> AnyRidge:
        twin = type(self).__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def __copy__(self: AnyRidge) -> AnyRidge:
        """The core learns in place, so even a shallow copy needs its own."""
        with self._lock:
            twin = self._sharing_the_core()
            twin._ridge = self._ridge and self._ridge.copy()
            if self._preparation is not None:
                twin._preparation = copy.copy(self._preparation)
        return twin

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if self._ridge is not None and name in _FIXED + self._fixed_too:
            self._options_changed = True
        elif self._ridge is not None and name == "n_jobs":
            self._ridge.set_n_jobs(thread_limit(value))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._ridge is not None:
            self._ridge.set_n_jobs(thread_limit(self.n_jobs))

    def __sklearn_is_fitted__(self) -> bool:
        return self._ridge is not None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _options(self) -> _core.RidgeOptions:
        return _inputs.options_of(self, self.alpha)

    def _fitted(self) -> Any:
        if self._ridge is None:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return self._ridge

    def _learning(self) -> Any:
        """Return the core, if it still has the options that the estimator shows."""
        if self._options_changed:
            wanted, built = self._options(), self._fitted().options()
            for name in _FIXED:
                if getattr(wanted, name) != getattr(built, name):
                    raise ValueError(
                        f"{name} is now {getattr(wanted, name)}, but the model has learned with "
                        f"{getattr(built, name)}; set it back, or start again with fit"
                    )
            self._options_changed = False
        return self._fitted()

    def _adopt(self, ridge: Any, names: NDArray[Any] | None, **attributes: object) -> None:
        """Become fitted. Whatever can fail has been done by now."""
        remember_features(self, names, ridge.features())
        self.__dict__.update(attributes, _options_changed=False)
        self._ridge = ridge
        # A model that goes on learning passes its preparation on; a new one has none.
        if attributes.get("_preparation") is None:
            self.__dict__.pop("_preparation", None)
        elif self._preparation is not None:
            self.n_features_in_ = self._preparation.width

    @staticmethod
    def _parameters_in(core: Any) -> dict[str, Any]:
        options = core.options()
        counts = ("window", "random_features", "random_state", "huber")
        shown = {name: getattr(options, name) for name in _FIXED}
        return shown | {name: getattr(options, name) or None for name in counts}

    def _names(self) -> NDArray[Any] | None:
        return vars(self).get("feature_names_in_")

    def _rows(self, X: Rows) -> object:
        self._fitted()
        if (
            self._keys
            and is_pandas(X)
            and sorted(X.columns, key=str) == sorted(self._keys, key=str)
        ):
            X = X if tuple(X.columns) == self._keys else X[list(self._keys)]
        return fitted_rows(X, self)

    def _row(self, x: Row) -> Floats:
        if self._preparation is not None:
            return self._preparation.row(x)
        if self._ridge is None:
            require_no_treatment(self)
        if self._keys and not isinstance(x, np.ndarray) and {*_inputs.keys_of(x)} == {*self._keys}:
            return _inputs.as_row(x, self._keys)
        return _inputs.as_row(x, self._names() if self._ridge is not None else _inputs.names_of(x))

    def _remember_labels(self, features: list[Any], targets: list[Any]) -> None:
        self.__dict__.pop("_keys", None)
        if features and self._names() is None and (keys := _inputs.storable_labels(features, int)):
            self._keys = keys
        self.__dict__["_target_names"] = _inputs.storable_labels(targets, str, int)


class BaseRidge(RidgeCore):
    """An estimator of one model, whose rows need no keys."""

    def _contents(self) -> Contents:
        with self._lock:
            ridge, extras = self._fitted(), self._target_attributes()
            classes: Any = extras.pop("classes_", None)
            if not extras["_target_names"]:
                del extras["_target_names"]
            return Contents(ridge, classes, {name.lstrip("_"): extras[name] for name in extras})

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        ridge, classes, extras = contents
        ridge.set_n_jobs(thread_limit(self.n_jobs))
        if isinstance(ridge, _core.Ridge):
            others = {name: extras[name] for name in extras.keys() - {"target_names"}}
            shape = others.pop("target_shape", (ridge.outputs(),) if ridge.outputs() > 1 else ())
            self._adopt(ridge, None, _target_shape=shape, **others)
        elif isinstance(ridge, _core.RidgeMultiLabel) or classes is None:
            numbered = np.arange(ridge.outputs())
            self._adopt(ridge, None, classes_=numbered if classes is None else classes)
        else:
            classes, places = np.unique(classes, return_inverse=True)
            if not np.array_equal(places, model.classes()):
                ridge = ridge.relabelled(places.astype(np.intc))
            self._adopt(ridge, None, classes_=classes)
        self._target_names = extras.get("target_names", ())
        self._options_changed = True

    def _target_order(self, y: Any) -> list[int] | None:
        """Return where each of the model's targets is in y, if its labels say that they moved."""
        labels = self._target_names and labels_of(y)
        return order_of_targets(labels, self._target_names) if labels else None

    def _in_target_order(self, y: Any) -> Any:
        order = self._target_order(y)
        return y if order is None else np.asarray(y)[:, order]

    def _start(self, method: str, block: Block, names: NDArray[Any] | None) -> Any:
        """Make a new core, call one of its learning methods, adopt it, and return the result."""
        raise NotImplementedError

    def _go_on(self, method: str, block: Block) -> Any:
        """Call a learning method of the present core."""
        raise NotImplementedError

    @naming_columns
    def _learn(self, X: Rows, method: str, y: Any, weights: Any, classes: Any = None) -> Any:
        _times.require_order(self, X)
        order = None if method == "fit" else self._target_order(y)
        if order is not None:
            result = self._learn(X, method, np.asarray(y)[:, order], weights, classes)
            return None if result is None else result[:, np.argsort(order)]
        if self._preparation is not None and method != "fit":
            return _prepared.learn(self, method, X, y, weights, classes)
        targets = _inputs.given_targets(y, self)
        weights = as_weights(weights, len(targets))
        if method == "fit":
            _inputs.require_some_weight(weights)
        with self._lock:
            if method == "unlearn" or (method != "fit" and self._ridge is not None):
                rows = self._rows(X)
                return self._go_on(
                    method, Block(rows, self.n_features_in_, targets, weights, classes)
                )
            rows, shape = training_rows(X, self)
            block = Block(rows, shape[1], targets, weights, classes)
            result = self._start(method, block, column_names(X))
            self._remember_labels(labels_of(X) or [], labels_of(y) or [])
            return result

    def _learn_as_block(self, x: Row, y: Any, weight: float | None) -> None:
        """Learn a row that needs more than the core's learn_one: the first, or a new class."""
        with self._lock:
            if self._preparation is not None:
                return _prepared.learn_one(self, x, y, weight)
            row, labels = self._row(x), _inputs.keys_of(y)
            targets = _inputs.given_targets([self._target_row(y) if labels else y], self)
            block = Block(row[np.newaxis], len(row), targets, as_weights(weight, 1))
            if self._ridge is None:
                self._start("partial_fit", block, _inputs.names_of(x))
                self._remember_labels(_inputs.keys_of(x), labels)
            else:
                self._go_on("partial_fit", block)

    def _target_row(self, y: Any) -> Floats:
        """Return one row's targets in the model's order."""
        if (labelled := labelled_values(y)) is not None:
            labels, y = labelled
            order = order_of_targets(labels, self._target_names)
            y = y if order is None else [y[place] for place in order]
        return _inputs.as_row(y, None, "y")

    def fit(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Forget everything, then learn these rows."""
        if not self._refitted(X, y, sample_weight):
            self._learn(X, "fit", y, sample_weight)
        return self

    def unlearn(self: Self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Take out rows that were learned before, with the weights that they had.

        Nothing of them is kept: a class goes with its last row, and so do leave-one-out errors.
        The model cannot prove that it ever learned a row. One that it did not learn is not always
        refused, and then leaves a wrong model.

        Raises ValueError, and changes nothing, if the result would not be accurate.
        """
        self._learn(X, "unlearn", y, sample_weight)
        for scores in ("loo_errors_", "prequential_errors_", "best_score_"):
            self.__dict__.pop(scores, None)
        return self

    def _merge(self: Self, other: Self, same_start: bool) -> None:
        self._ridge.merge(other._ridge, same_start)

    def merge(self: Self, other: Self, *, same_start: bool = False) -> Self:
        """Add the rows that another model has learned, as if this one had learned them too.

        Raises ValueError if the two hold the same shard, whose rows would then count twice.
        Models that began with the same rows pass for one shard; `same_start` merges them all the
        same, and counts those rows once for each.
        """
        if not isinstance(other, BaseRidge) or is_classifier(self) != is_classifier(other):
            raise ValueError(f"cannot merge {type(other).__name__} into {type(self).__name__}")
        if other._ridge is None:
            return self
        for name in self._fixed_too:
            if (own := getattr(self, name)) != (others := getattr(other, name)):
                raise ValueError(f"cannot merge models that differ in {name}: {own} and {others}")
        with self._lock:
            merged = self if self._ridge is not None else other._blank_like(self._options())
            merged._learning()
            if other._target_names and order_of_targets(other._target_names, merged._target_names):
                raise ValueError("cannot merge models that differ in the order of their targets")
            ours, theirs = merged._names(), other._names()
            moved = ours is not None and theirs is not None and list(ours) != list(theirs)
            if merged is self and (moved or self._preparation or other._preparation):
                _prepared.merge(self, other, same_start)
                return self
            merged._merge(other, same_start)
            self._adopt(
                merged._ridge, ours, _preparation=merged._preparation, **merged._target_attributes()
            )
        return self

    def _blank_like(self: Self, options: _core.RidgeOptions) -> Self:
        """Return an estimator with these features and targets that has learned nothing."""
        blank = self._sharing_the_core()
        preparation = copy.copy(self._preparation)
        blank._adopt(self._blank_core(options), self._names(), _preparation=preparation)
        return blank

    def _blank_core(self, options: _core.RidgeOptions) -> Any:
        return type(self._ridge)(self._ridge.features(), self._ridge.outputs(), options)

    def _target_attributes(self) -> dict[str, object]:
        """What describes the targets, for _adopt."""
        raise NotImplementedError

    def select(self: Self, k: int) -> tuple[NDArray[np.intp], Self]:
        """Pick k features greedily by the regularised objective, without the rows.

        Returns the columns in the order picked, and the exact model on ``X[:, columns]``. That
        model keeps the forgetting and can go on learning, but has no window. This one is unchanged.
        """
        if self._preparation is not None and (
            self._preparation.changes_numbers or self.n_features_in_ != self._ridge.features()
        ):
            raise ValueError(
                "this model encodes or scales its columns; use `fitlet ridge --select`"
            )
        columns, ridge = self._fitted().select(max(0, whole_number("k", k, 62)))
        names = self._names()
        model = self._sharing_the_core()
        if hasattr(model, "window"):
            model.set_params(window=None)
        if hasattr(model, "time_window"):
            model.time_window = None
        model._adopt(ridge, None if names is None else names[columns])
        if self._keys:
            model._keys = tuple(self._keys[column] for column in columns)
        return np.array(columns, np.intp), model

    def random_features_of(self, X: Rows) -> Floats:
        """Return the random features of X, which are what ``coef_`` applies to."""
        return _core.random_features(self._rows(X), self._ridge.options())

    @property
    def penalty_(self) -> Floats:
        """The penalty on each weight: alpha, or within a factor 2 of it under forgetting."""
        return self._fitted().penalty()

    @property
    def n_samples_seen_(self) -> int:
        return self._fitted().rows_seen()
