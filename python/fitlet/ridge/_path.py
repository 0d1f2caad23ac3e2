"""The coefficients of a ridge regression after every row."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from fitlet import _core
from fitlet._reading import warn, warn_of
from fitlet._rows import Rows, column_names, naming_columns, training_rows
from fitlet._tables import Input, labels_of, to_text
from fitlet._targets import Floats, as_weights
from fitlet.ridge import _group_keys, _inputs, _prepared, _times


@dataclass(frozen=True)
class RidgePath:
    """What path() returns: the model after each row.

    With several targets, the second axis of each array runs over the targets.

    Attributes
    ----------
    coef, intercept : ndarray
        Those just after each row; ``coef`` is rows by features.
    predicted : ndarray
        What was predicted for each row just before it, or NaN if it lacks a feature.
    feature_names : list of str or None
        The columns' names, if X had any.
    times : array-like or None
        Those that were given, or the dates in a frame's index.
    groups : array-like or None
        Each row's key, for a GroupedRidge.

    Examples
    --------
    >>> from fitlet import OnlineRidge
    >>> path = OnlineRidge(1e-9, window=2).path([[0], [1], [2], [3]], [0, 1, 3, 6])
    >>> path.coef[1:, 0].round(3).tolist()
    [1.0, 2.0, 3.0]
    """

    coef: Floats
    intercept: Floats
    predicted: Floats
    feature_names: list[str] | None = None
    times: Any = None
    groups: Any = None

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each row of the data, indexed by any times.

        Its columns are named as in the file of ``--path``: any `group`, then `predicted`,
        `intercept`, and `coef_NAME` for each feature. Several targets add ":1", ":2" and so on.
        """
        import pandas

        rows, features = len(self.coef), self.coef.shape[-1]
        names = self.feature_names or [f"x{j}" for j in range(features)]
        names = ["predicted", "intercept", *(f"coef_{name}" for name in names)]
        parts = [self.predicted.reshape(rows, -1, 1), self.intercept.reshape(rows, -1, 1)]
        values = np.concatenate([*parts, self.coef.reshape(rows, -1, features)], axis=2)
        if values.shape[1] > 1:
            names = [f"{name}:{k + 1}" for k in range(values.shape[1]) for name in names]
        index = None if self.times is None else pandas.Index(self.times)
        frame = pandas.DataFrame(values.reshape(rows, -1), index, names)
        if self.groups is not None:
            frame.insert(0, "group", list(self.groups))
        return frame


def shaped_path(
    arrays: tuple[Floats, Floats, Floats], target_shape: tuple[int, ...], names: Any, times: Any
) -> RidgePath:
    """Give each row of the core's arrays the shape of coef_, intercept_ and a row of y."""
    coef, intercept, predicted = arrays
    rows, outputs = intercept.shape
    return RidgePath(
        coef if outputs == 1 else coef.reshape(rows, outputs, -1),
        intercept.reshape(rows, *target_shape),
        predicted.reshape(rows, *target_shape),
        None if names is None else list(names),
        times,
    )


def times_for(options: _core.RidgeOptions, X: Rows, times: Any) -> Floats:
    """Return the times that a model with these options needs: those given, or X's index."""
    if options.time_window is None:
        if times is not None:
            raise ValueError("times are only for a model with time_window")
        return _times.NO_TIMES
    times = _times.index_of(X) if times is None else times
    if times is None:
        return _times.NO_TIMES
    return _times.core_times(times, dated=isinstance(options.time_window, str))


@naming_columns
def learn_in_time(
    estimator: Any, X: Rows, y: Any, weights: Any, times: Any, learn: Any, afresh: bool = False
) -> Any:
    """Call the core's path or partial_fit_at, on a new core if there is none, or if `afresh`."""
    targets = _inputs.given_targets(y if afresh else estimator._in_target_order(y), estimator)
    columns, weights = _inputs.as_columns(targets), as_weights(weights, len(targets))
    with estimator._lock:
        starts = afresh or estimator._ridge is None
        if starts:
            rows, shape = training_rows(X, estimator)
            ridge = _core.Ridge(shape[1], columns.shape[1], estimator._options())
            names = column_names(X)
        else:
            rows, ridge = estimator._rows(X), estimator._learning()
        result = learn(ridge, rows, columns, weights, times_for(ridge.options(), X, times))
        if starts:
            estimator._adopt(ridge, names, _target_shape=targets.shape[1:])
            estimator._remember_labels(labels_of(X) or [], labels_of(y) or [])
        return result


def feature_names_of(estimator: Any) -> list[str]:
    return [to_text(name) for name in estimator._preparation.core.feature_names()]


def prepared_path(estimator: Any, X: Any, y: Any, weights: Any, times: Any) -> _core.ModelPath:
    """A model with columns of its own reads the rows as the command does."""
    with estimator._lock:
        column = estimator._preparation.core.metadata("time_column")
        has_column = column is not None and to_text(column) in (labels_of(X) or ())
        found = times_for(estimator._learning().options(), None if has_column else X, times)
        given, options = estimator._preparation.labelled_input(
            X, y, weights, None, estimator.n_jobs
        )
        return go_on(estimator, given, options, found)


def go_on(
    estimator: Any, given: Input, options: _core.DataOptions, times: Floats = _times.NO_TIMES
) -> _core.ModelPath:
    """Take the estimator along a table's rows."""
    with estimator._lock:
        estimator._learning()
        found = _core.path_of_model(estimator._as_model(), given, options, times)
        warn_of(found.training.summary)
        for message in found.training.warnings:
            warn(to_text(message))
        _prepared.take(estimator, found.training.model, None)
        return found


def table_path(estimator: Any, found: _core.ModelPath, X: Any, time: Any, group: Any) -> RidgePath:
    """Label a table's path by its columns of times and keys: a frame's own, or a file's texts."""
    labels = labels_of(X) or []
    keys = [group] if isinstance(group, str | Integral | None) else list(group)
    times = X[time] if time in labels else list(map(to_text, found.times())) or _times.index_of(X)
    if all(key in labels for key in keys):
        groups = _group_keys.by_row([X[key] for key in keys])
    else:
        groups = list(map(to_text, found.groups())) or None
    names = None if estimator._ridge.options().random_features else feature_names_of(estimator)
    path = shaped_path(found.take_arrays(), getattr(estimator, "_target_shape", ()), names, times)
    return replace(path, groups=groups)


def path(estimator: Any, X: Rows, y: Any, weights: Any, times: Any) -> RidgePath:
    _times.require_order(estimator, X, path=True)
    if estimator._preparation is None:
        arrays = learn_in_time(estimator, X, y, weights, times, _core.path)
        names = estimator._names()
    else:
        arrays = prepared_path(estimator, X, y, weights, times).take_arrays()
        names = feature_names_of(estimator)
    if estimator._ridge.options().random_features:
        names = None
    times = _times.index_of(X) if times is None else times
    return shaped_path(arrays, estimator._target_shape, names, times)
