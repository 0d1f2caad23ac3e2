"""A ridge model with columns of its own learns through the command's functions, on a Model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitlet import _core
from fitlet._labels import class_values, target_values
from fitlet._persistence import ROW_FREE
from fitlet._preparation import Preparation
from fitlet._reading import warn, warn_of
from fitlet._tables import labelled_values, to_bytes
from fitlet._targets import as_weights

#: Rows that are learned in place keep the GIL, so more would hold up other threads. With fewer,
#: copying the model takes longer than the rows.
_MOST_VALUES_IN_PLACE = 2**16
_UPDATES = {"partial_fit": _core.resume, "unlearn": _core.unlearn, "learn_one": _core.learn_one}


def take(estimator: Any, model: _core.Model, more_classes: Any, unlearned: bool = False) -> None:
    """Make the estimator that model, in one step for any thread that is predicting."""
    _, known, extras = estimator._contents()
    if known is not None and more_classes is not None and len(model.classes()) > len(known):
        more = more_classes()
        if more is not None and (more.dtype.kind in "OU") == (known.dtype.kind in "OU"):
            known = np.concatenate([known, more])
    if unlearned:
        extras = {name: extras[name] for name in ROW_FREE if name in extras}
    before = estimator._preparation
    flags = (before.from_file, before.all_columns) if before else ()
    twin = estimator._sharing_the_core()
    twin._become(model, Preparation(model.preparation(), *flags), known, extras)
    vars(estimator).update(twin.__getstate__())


def declare_classes(estimator: Any, classes: ArrayLike | None) -> None:
    if classes is None:
        return
    with estimator._lock:
        model = estimator._as_model()
        _core.add_classes(model, [to_bytes(label) for label in np.ravel(classes).tolist()])
        take(estimator, model, lambda: np.ravel(classes))


def learn(
    estimator: Any,
    method: str,
    X: Any,
    y: Any,
    sample_weight: Any,
    classes: ArrayLike | None = None,
    target: Any = None,
    add_options: Callable[[_core.DataOptions], None] | None = None,
) -> Any:
    """Call the learning method of that name. Without y, the targets are among X's columns."""
    with estimator._lock:
        estimator._learning()
        plain = method == "partial_fit" and classes is None and target is None
        if plain and _learn_numbers(estimator, X, y, sample_weight, False):
            return None
        given, options = estimator._preparation.labelled_input(
            X, y, sample_weight, target, estimator.n_jobs
        )
        if add_options is not None:
            add_options(options)
        model = estimator._as_model()
        predicted = None
        if classes is not None:
            _core.add_classes(model, [to_bytes(label) for label in np.ravel(classes).tolist()])
        if method.startswith("prequential"):
            predicted, summary = getattr(_core, method)(model, given, options)
            if summary.rows_without_target:
                raise ValueError("prequential needs a target in every row")
        else:
            summary = _UPDATES[method](model, given, options)
        warn_of(summary)
        take(estimator, model, lambda: target_values(None, y, []), method == "unlearn")
        if method == "prequential_with_std":
            return np.hsplit(np.asarray(predicted), 2)
        return None if predicted is None else _as_answers(estimator, model, predicted, summary.rows)


def _as_answers(estimator: Any, model: _core.Model, predicted: Any, rows: int) -> NDArray[Any]:
    if not isinstance(estimator._ridge, _core.RidgeClassifier):
        return predicted.reshape(rows, -1)
    labels = estimator._preparation.core.labels()
    return class_values(labels, estimator.classes_)[predicted.astype(np.intp)]


def _classes_in_order(estimator: Any) -> bool:
    """Whether the core, which has the classes sorted, numbers them as the schema does."""
    if not isinstance(estimator._ridge, _core.RidgeClassifier):
        return True
    labels, classes = estimator._preparation.core.labels(), estimator.classes_
    return bool(labels) and class_values(labels, classes).tolist() == classes.tolist()


def _learn_numbers(estimator: Any, X: Any, y: Any, weights: Any, as_stream: bool) -> bool:
    """Learn a small array in place, if it has no gaps and brings nothing new."""
    if type(X) is not np.ndarray or X.size > _MOST_VALUES_IN_PLACE or isinstance(weights, str):
        return False
    if type(y) is not np.ndarray or y.shape[:1] != X.shape[:1] or y.ndim > 2:
        return False
    preparation = estimator._preparation
    if preparation.changes_numbers or preparation.complete_numbers(X) is None:
        return False
    if isinstance(estimator._ridge, _core.RidgeClassifier):
        if y.ndim != 1 or y.dtype == object or not _classes_in_order(estimator):
            return False
        y = np.array([estimator._place_of.get(label, np.nan) for label in y.tolist()])
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        return False
    targets, weights = y.reshape(len(X), -1), as_weights(weights, len(X))
    warning = _core.learn_numbers(
        estimator._ridge, preparation.core, X, targets, weights, as_stream
    )
    if warning:
        warn(warning)
    return warning is not None


def learn_one(estimator: Any, x: Any, y: Any, weight: float | None) -> None:
    labelled = labelled_values(y)
    targets = [y] if labelled is None else {k: [value] for k, value in zip(*labelled, strict=True)}
    with estimator._lock:
        ridge, preparation = estimator._learning(), estimator._preparation
        plain = type(x) is np.ndarray and labelled is None
        if plain and _learn_numbers(estimator, x[np.newaxis], np.array(targets), weight, True):
            return
        row = preparation.row_input(x)
        if _classes_in_order(estimator):
            given, options = preparation.labelled_input(row, targets, weight, None, 1)
            if _core.learn_row(ridge, preparation.core, given, options) is not None:
                return
        learn(estimator, "learn_one", row, targets, weight)


def merge(estimator: Any, other: Any, same_start: bool) -> None:
    """Merge as `fitlet merge` does, which pairs columns, categories and classes by name."""
    ours, theirs = estimator._names(), other._names()
    for plain, prepared in ((estimator, other._preparation), (other, estimator._preparation)):
        if plain._preparation is None and prepared is not None and prepared.changes_numbers:
            raise ValueError("cannot merge models whose categories or scalers differ")
    # A model without names has the other's columns, in their order.
    unnamed = (
        [""] * estimator.n_features_in_ if estimator._preparation or other._preparation else ()
    )
    model = estimator._as_model(unnamed if theirs is None else theirs)
    refilled = _core.merge(model, other._as_model(unnamed if ours is None else ours), same_start)
    if not refilled and estimator._preparation and other._preparation:
        warn(
            "missing cells whose sums were not kept, such as those of a few rows, keep the fill of "
            "their own shard, so the model may differ a little from one fit"
        )
    take(estimator, model, lambda: getattr(other, "classes_", None))
    if estimator._preparation is None:
        estimator.feature_names_in_ = ours
