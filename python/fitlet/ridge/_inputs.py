"""Turns targets, weights, rows and options into what the core takes. The core checks the ranges."""

from collections.abc import Mapping
from datetime import timedelta
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from fitlet import _core
from fitlet._parameters import duration_text, flag, number, seed_from, thread_limit, whole_number
from fitlet._rows import is_sparse, require_numbers
from fitlet._tables import UNLABELLED, by_fields, labelled_values, labels_of
from fitlet._targets import Floats, require_targets

#: One row: a sequence of numbers, or a dict or Series of them by name.
Row = ArrayLike | Mapping[Any, float]


class Block(NamedTuple):
    """Rows as the core takes them, with their targets as they were given."""

    rows: object
    features: int
    y: NDArray[Any]
    weights: Floats | None
    #: Classes to make known ahead of their rows.
    classes: ArrayLike | None = None


def given_targets(y: ArrayLike | None, estimator: BaseEstimator) -> NDArray[Any]:
    """Return y as an array of one or two dimensions."""
    require_targets(y, estimator)
    targets = np.asarray(y.toarray() if is_sparse(y) else y)  # type: ignore[union-attr]
    if targets.ndim not in (1, 2) or targets.dtype.kind == "c" or targets.shape[1:] == (0,):
        check_array(targets, ensure_2d=False, dtype=None, input_name="y")
        raise ValueError(f"y must have one or two dimensions, got shape {targets.shape}")
    return targets


def as_columns(targets: NDArray[Any]) -> Floats:
    columns = np.require(targets, np.float64, "A")
    return columns[:, np.newaxis] if columns.ndim == 1 else columns


def require_some_weight(weights: Floats | None) -> None:
    if weights is not None and not weights.any():
        raise ValueError("sample_weight is all zero; at least one weight must be above zero")


def keys_of(x: Any) -> list[Any]:
    """Return the labels of a row's values, or of a frame's columns; none for an array."""
    if type(x) in UNLABELLED:
        return []
    return list(x.keys()) if hasattr(x, "keys") else labels_of(x) or []


def storable_labels(labels: list[Any], *kinds: type) -> tuple[Any, ...]:
    """Return several labels if they differ and are all of one of these types, and else none."""
    alike = len(labels) > 1 and any(set(map(type, labels)) == {kind} for kind in kinds)
    return tuple(labels) if alike and len(set(labels)) == len(labels) else ()


def names_of(x: Row) -> NDArray[Any] | None:
    """Return the names of a dict's values, or of a Series' if they are text."""
    names = keys_of(x)
    if isinstance(x, Mapping) or (names and all(isinstance(name, str) for name in names)):
        return np.fromiter(names, object, len(names))
    return None


def _dict_or_values(x: Any, names: Any) -> Any:
    """Return a dict if the row's labels count. Other than texts, they may be those of rows."""
    if (labelled := labelled_values(x)) is None:
        return x
    labels, values = labelled
    texts = all(isinstance(label, str) for label in labels)
    if isinstance(x, Mapping) or (names is not None and (texts or set(labels) == set(names))):
        return dict(zip(labels, values, strict=True))
    return values


def as_row(x: Any, names: Any, what: str = "x") -> Floats:
    """Return one row as a plain vector. If it has names, they are put in the order of `names`."""
    own = None
    if type(x) not in UNLABELLED:
        if type(x) is not dict:
            x = _dict_or_values(by_fields(x, () if names is None else names), names)
        own = list(x) if type(x) is dict else None
    if own is not None:
        if names is None:
            raise ValueError(f"{what} is a dict, but the model's features have no names")
        if set(own) != set(names):
            odd = ", ".join(sorted(map(repr, set(own) ^ set(names))))
            raise ValueError(f"{what} and the model do not have the same features: {odd}")
        x = [x[name] for name in names]
    row = np.asarray(x.toarray() if is_sparse(x) else x)
    if own is not None and row.dtype.kind not in "biuf":
        require_numbers(names, ([value] for value in x), what)
    if row.dtype.kind == "c" or row.shape[:-1] not in ((), (1,)):
        raise ValueError(f"{what} must be one row of real numbers, got {row.dtype} {row.shape}")
    return np.array(row, np.float64).ravel()


def _count(name: str, value: object) -> int:
    """Return 0 for None."""
    if value is not None and whole_number(name, value, 62) < 1:
        raise ValueError(f"{name} must be None or at least 1, got {value!r}")
    return whole_number(name, value or 0, 62)


def options_of(estimator: object, alpha: object) -> _core.RidgeOptions:
    """Return the core's options; those that the estimator does not have take their defaults."""
    params = vars(estimator)
    seed = params.get("random_state")
    options = _core.RidgeOptions(
        number("alpha", alpha),
        flag("fit_intercept", params["fit_intercept"]),
        number("forgetting", params.get("forgetting", 1.0)),
        _count("window", params.get("window")),
        _count("random_features", params.get("random_features")),
        number("gamma", params.get("gamma", 1.0)),
        int(seed) if isinstance(seed, Integral) and 0 <= int(seed) < 2**64 else seed_from(seed),
        thread_limit(params.get("n_jobs")),
    )
    if (span := params.get("time_window")) is not None:
        is_duration = isinstance(span, timedelta | np.timedelta64)
        options.time_window = duration_text(span) if is_duration else span
    if params.get("huber") is not None:
        options.huber = number("huber", params["huber"])
        if options.huber == 0 or isinstance(params["huber"], bool):
            raise ValueError(f"huber must be None or a number such as 2, got {params['huber']!r}")
    return options


def draw_options(size: object, random_state: Any, noise_std: object) -> tuple[int, int, float]:
    """Return the arguments of the core's sample_coef. A generator gives another seed each time."""
    count = 1 if size is None else whole_number("size", size, 62)
    if count < 0:
        raise ValueError(f"size must be None, or 0 or more, got {size!r}")
    if noise_std is not None and not number("noise_std", noise_std) > 0:
        raise ValueError(f"noise_std must be None or above 0, got {noise_std!r}")
    seed = int.from_bytes(np.random.default_rng(random_state).bytes(8), "little")
    return count, seed, number("noise_std", noise_std or 0.0)


def grid_of(name: str, values: Any) -> list[float]:
    """Return the values that a search is to try; none for its default ones."""
    if values is None or (isinstance(values, str) and values == "auto"):
        return []
    grid = [number(name, value) for value in np.ravel(values).tolist()]
    if not grid:
        raise ValueError(f"{name} is empty; pass 'auto' for the default values")
    return grid


def class_weights_of(class_weight: object) -> tuple[dict[Any, float], bool]:
    """Return the weights by label, and whether the classes are to be balanced."""
    if isinstance(class_weight, Mapping):
        return {label: number("class_weight", class_weight[label]) for label in class_weight}, False
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return {}, class_weight is not None
    raise ValueError(f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}")
