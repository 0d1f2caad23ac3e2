"""A model spells its classes as a file would. These give them back their Python types."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlet import _core
from fitlet._reading import target_columns
from fitlet._tables import is_pandas, labels_of, to_bytes, to_text


def _are_truths(labels: list[bytes]) -> bool:
    if not 0 < len(labels) <= 2:
        return False
    lowered = {label.lower() for label in labels}
    return len(lowered) == len(labels) and lowered <= {b"false", b"true"}


def _read(labels: list[bytes]) -> NDArray[Any]:
    """Return labels as pandas reads them: as truths or numbers if all are and no two are equal."""
    if _are_truths(labels):
        return np.array([label.lower() == b"true" for label in labels])
    numbers = _core.to_numbers(labels)
    if np.isnan(numbers).any() or len(set(_keys(labels))) < len(labels):
        return np.array([to_text(label) for label in labels])
    if all(label.lstrip(b"+-").isdigit() for label in labels):
        integers = np.array([int(label) for label in labels], object)
        return integers.astype(np.int64) if (abs(integers) < 2**63).all() else integers
    whole = (numbers == np.floor(numbers)).all() and (np.abs(numbers) < 2**63).all()
    return numbers.astype(np.int64) if whole else numbers


def _keys(spellings: list[bytes]) -> list[bytes | float]:
    """Return a key that is equal for two spellings of one class."""
    texts = [spelling.strip(b" \t") for spelling in spellings]
    numbers = _core.to_numbers(texts).tolist()
    return [
        text if math.isnan(number) or abs(number) >= 2**53 else number
        for text, number in zip(texts, numbers, strict=True)
    ]


def class_values(labels: list[bytes], known: NDArray[Any] | None = None) -> NDArray[Any]:
    """Return the value of each label. `known` has some of the values, or just their type."""
    if known is None:
        return _read(labels)
    given = known.tolist()
    spellings = [to_bytes(value) for value in given]
    if spellings == labels:
        return known
    kind = known.dtype.kind
    if kind in "UT" or (kind == "O" and all(isinstance(value, str) for value in given)):
        plain: list[Any] = [to_text(label) for label in labels]
    else:
        plain = _read(labels).tolist()
    by_key = dict(zip(_keys(spellings)[::-1], given[::-1], strict=True))
    # Classes such as "1.1" and "1.10" share a key, and only their spellings tell them apart.
    keys = _keys(labels)
    counts = Counter(keys)
    values = [
        by_key.get(key, value) if counts[key] == 1 else value
        for key, value in zip(keys, plain, strict=True)
    ]
    found = np.array(values, object if kind == "O" else None)
    if kind in "iuf" and found.dtype.kind in "iuf" and (found.astype(known.dtype) == found).all():
        return found.astype(known.dtype)
    return found


def values_like(y: Any) -> NDArray[Any]:
    """Return what class_values must know of a column: its distinct values, or a number's type."""
    if is_pandas(y, "Series") and not (isinstance(y.dtype, np.dtype) and y.dtype.kind in "biuf"):
        values = y.unique()
        values = values[~np.asarray(type(y)(values).isna())].tolist()
    elif hasattr(y, "drop_nulls") or hasattr(y, "drop_null"):
        distinct = y.unique()
        values = distinct.to_list() if hasattr(y, "drop_nulls") else distinct.to_pylist()
    else:
        y = np.asarray(y) if hasattr(y, "__array__") else np.array(y, object)
        if y.dtype.kind in "biuf":
            return np.empty(0, y.dtype)
        if y.dtype.kind in "US":
            return np.array(list(dict.fromkeys(y.ravel().tolist())), y.dtype)
        values = list(dict.fromkeys(y.ravel().tolist()))
    # Only a gap differs from itself.
    values = [value for value in values if value is not None and (value == value) is True]
    plain = all(isinstance(value, int | float) for value in values)
    return np.array(values, None if plain else object)


def target_values(X: Any, y: Any, places: list[int]) -> NDArray[Any] | None:
    """Return values_like for the one target: y, or else the column of X at `places`.

    A file or a stream gives None, since its classes have no types.
    """
    if y is not None:
        columns = target_columns(y)[1]
        return values_like(columns[0]) if len(columns) == 1 else None
    if len(places) != 1:
        return None
    if is_pandas(X):
        return values_like(X.iloc[:, places[0]])
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return values_like(X[:, places[0]])
    labels = list(X) if isinstance(X, dict) else labels_of(X)
    return None if labels is None else values_like(X[labels[places[0]]])
