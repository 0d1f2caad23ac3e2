"""How a GroupedRidge that was trained on a table takes further tables, as the command does."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fitlet import _core
from fitlet._parameters import thread_limit
from fitlet._preparation import Preparation
from fitlet._reading import options_for, warn_of
from fitlet._tables import Input, is_pandas, is_path, labels_of, to_text
from fitlet._targets import Floats
from fitlet.ridge import _group_keys, _prepared

if TYPE_CHECKING:
    from fitlet.ridge._grouped import GroupedRidge


def remembered(estimator: "GroupedRidge", role: str, X: Any) -> Any:
    """Return the column of weights or times that the model's file names, if X has it."""
    name = None if estimator._columns is None else estimator._columns.metadata(role)
    return X[to_text(name)] if name and to_text(name) in (labels_of(X) or ()) else None


def widened(estimator: "GroupedRidge", X: Any, y: Any, weights: Any) -> "GroupedRidge | None":
    """Return a copy that also has the new categories in X, if there are any."""
    features, columns = estimator._preparation, estimator._columns
    if features is None or columns is None or not features.has_categories or is_path(X):
        return None
    given, options = features.labelled_input(X, y, weights, None, estimator.n_jobs)
    if not isinstance(given, _core.Table) or given.rows() is None:
        return None  # It could not be read again.
    if (grown := _core.with_new_categories(columns, given, options)) is None:
        return None
    model, wider = estimator._as_model(), estimator._sharing_the_core()
    _core.grow(model, grown)
    _prepared.take(wider, model, None)
    return wider


def filled(
    estimator: "GroupedRidge",
    error: ValueError,
    X: Any,
    keys: _core.Keys,
    weights: Any = None,
    y: Floats | None = None,
    one_row: bool = False,
) -> tuple[Floats, Floats]:
    """Read again rows that were refused with `error`, and raise that unless they have gaps.

    Complete rows thus never pay for the reader. Returns the features with the groups' means in the
    gaps, and the weights, which are 0 for those rows. With `y`, each mean is as it will be once the
    earlier rows are learned.
    """
    if estimator._columns is None:
        raise error
    features = estimator._preparation or Preparation(_core.without_keys(estimator._columns))
    given = features.row_input(X) if one_row else features.input_of(X)
    count = given.rows() if isinstance(given, _core.Table) else None
    if count != len(keys) or (y is not None and count != len(y)):
        raise error
    rows, weights, summary = _core.fill_gaps(
        estimator._ridge,
        estimator._columns,
        given,
        options_for(given, thread_limit(estimator.n_jobs)),
        keys,
        np.full(len(keys), 1.0 if weights is None else weights, np.float64),
        y,
    )
    if not summary.gaps_in_groups:
        raise error
    warn_of(summary)
    return rows, weights


def filled_row(estimator: "GroupedRidge", error: ValueError, x: Any, group: Any) -> Floats:
    """The same for one row."""
    return filled(estimator, error, x, estimator._keys_of([group]), one_row=True)[0][0]


def with_keys(estimator: "GroupedRidge", X: Any, key_columns: list[Any]) -> Any:
    """Return a frame with its keys, if only the command's reader can tell the gaps in it."""
    labels = labels_of(X)
    from_table = estimator._preparation is not None and estimator._columns is not None
    if not (from_table and estimator._names() is not None and labels):
        return None
    keys = {}
    for name, column in zip(estimator._group_names, key_columns, strict=True):
        # Taken from a Series one by one, a float32 would become another number.
        values = column if isinstance(column, list | tuple) else np.asarray(column)
        keys[name] = [to_text(_group_keys.spelling(key)) for key in values]
    return X.assign(**keys) if is_pandas(X) else {label: X[label] for label in labels} | keys


def predict(estimator: "GroupedRidge", given: Input, return_std: bool = False) -> Any:
    """For Tabular, whose tables have the keys among their columns."""
    assert estimator._columns is not None
    options = options_for(given, thread_limit(estimator.n_jobs))
    ridge = estimator._fitted()
    predicted, std, summary = _core.predict_table(
        ridge, estimator._columns, given, options, return_std
    )
    if summary.rows == 0:
        raise ValueError("X has no rows")
    warn_of(summary)
    return (predicted, std) if return_std else predicted
