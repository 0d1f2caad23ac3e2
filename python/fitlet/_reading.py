"""Puts X, y and the weights together for the core's readers, and passes on what those report."""

import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from types import FrameType
from typing import Any

import numpy as np
import scipy.sparse

from fitlet import _core
from fitlet._tables import Input, add_column, labels_of, to_bytes, to_text


@dataclass(frozen=True)
class LaidOutFile:
    """A path, with the arguments of DataOptions.set_layout that say how its rows are written."""

    path: str | os.PathLike[str]
    layout: dict[str, Any]

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def options_for(given: Input, n_jobs: int, **columns: Any) -> _core.DataOptions:
    options = _core.DataOptions(n_jobs, **columns)
    if isinstance(given, LaidOutFile):
        options.set_layout(**given.layout)
    return options


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into fitlet."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("fitlet."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, level)


def warn_of(summary: _core.DataSummary) -> None:
    """Warn of the columns, rows and values that took no part, or were merged."""
    for message in summary.warnings + summary.losses:
        warn(to_text(message))
    if count := summary.rows_without_target:
        warn(f"left out {count} {'row' if count == 1 else 'rows'} without a target")
    if count := summary.gaps_in_groups:
        warn(
            f"{count} missing {'number' if count == 1 else 'numbers'}; such a row is predicted "
            "with its group's mean, and not learned"
        )
    if count := summary.unseen:
        taken = "it counts as a gap" if count == 1 else f"it and {count - 1} more count as gaps"
        warn(f"{to_text(summary.first_dropped)}; {taken}")


def selectors(option: str, given: Any, X: Any) -> list[bytes]:
    """Return columns as the core takes them. A number is a label of X, or a position from 0."""
    if given is None:
        return []
    columns = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    labels = labels_of(X) or []
    found = []
    for column in columns:
        if isinstance(column, str):
            found.append(to_bytes(f"name:{column}" if column.isdigit() else column))
        elif isinstance(column, Integral) and not isinstance(column, bool) and int(column) >= 0:
            place = labels.index(column) if column in labels else int(column)
            found.append(b"number:%d" % (place + 1))
        else:
            raise ValueError(f"{option} takes names of columns or positions from 0, got {column!r}")
    return found


def target_columns(y: Any) -> tuple[list[Any], list[Any]]:
    """Return the label, which may be None, and the values of each column of y."""
    if (labels := labels_of(y)) is not None:
        return labels, [y[label] for label in labels]
    if isinstance(y, dict):
        return list(y), list(y.values())
    if hasattr(y, "iloc") or hasattr(y, "__arrow_c_stream__") or hasattr(y, "to_pylist"):
        return [getattr(y, "name", None)], [y]
    y = y.toarray() if scipy.sparse.issparse(y) else y
    array = np.asanyarray(y) if hasattr(y, "__array__") else np.array(y, object)
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise ValueError(f"y must have one or two dimensions, got shape {array.shape}")
    columns = [array] if array.ndim == 1 else list(array.T)
    return [None] * len(columns), columns


def own_columns(y: Any, X: Any) -> list[Any]:
    """Return the labels of y's columns, if they are columns of X: the same in name and values."""
    labels = labels_of(X)
    if labels is None or not hasattr(y, "equals"):
        return []
    names, columns = target_columns(y)
    own = [
        name
        for name, column in zip(names, columns, strict=True)
        if name in labels and type(X[name]) is type(column) and X[name].equals(column)
    ]
    if 0 < len(own) < len(names):
        raise ValueError(f"the target {own[0]!r} is also a column of X; drop it from X")
    return own


def order_of_targets(given: Sequence[Any], known: Sequence[Any]) -> list[int] | None:
    """Return where each of a model's several targets is among those given, if names say so."""
    if len(known) < 2 or list(given) == list(known):
        return None
    # A file's names have no blanks around them, and match in any letter case.
    for key in (lambda label: label, lambda label: str(label).strip().casefold()):
        ours, theirs = list(map(key, known)), list(map(key, given))
        if len(theirs) == len(ours) == len(set(ours)) and set(theirs) == set(ours):
            return [theirs.index(label) for label in ours]
    if all(isinstance(label, str) and label for label in (*given, *known)):
        raise ValueError(f"the targets are {list(given)}, but the model's are {list(known)}")
    return None


def _require_table(given: Input, what: str, remedy: str) -> _core.Table:
    if not isinstance(given, _core.Table):
        raise ValueError(f"the {what} of a file must be in it; name their column with {remedy}")
    return given


def set_targets(given: Input, y: Any, known: Sequence[bytes] = ()) -> None:
    """Join y to the rows. `known` has the names of a fitted model's targets."""
    table = _require_table(given, "targets", "target=")
    labels, columns = target_columns(y)
    order = order_of_targets(labels, named_targets(known))
    columns = columns if order is None else [columns[place] for place in order]
    taken = set(table.column_names())
    targets = _core.Table("y")
    for place, (label, column) in enumerate(zip(labels, columns, strict=True)):
        name = to_bytes(label) if isinstance(label, str) and label else _made_up(place, len(labels))
        while name in taken:
            name += b"_"
        add_column(targets, name, column)
    table.set_targets(targets)


def _made_up(place: int, count: int) -> bytes:
    return b"y" if count == 1 else b"y[%d]" % place


def named_targets(names: Sequence[bytes]) -> tuple[str, ...]:
    """Return the names of a model's targets, if they are the user's own."""
    own = all(name and name != _made_up(place, len(names)) for place, name in enumerate(names))
    return tuple(map(to_text, names)) if own else ()


def set_weights(given: Input, sample_weight: Any) -> bytes:
    """Join an array of weights to the rows, or else return the name of the column of weights."""
    if sample_weight is None or isinstance(sample_weight, str):
        return to_bytes(sample_weight or "")
    table = _require_table(given, "weights", 'sample_weight="name"')
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0 and (rows := table.rows()) is not None:
        weights = np.broadcast_to(weights, rows)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have one value a row, got shape {weights.shape}")
    table.set_weights(weights)
    return b""
