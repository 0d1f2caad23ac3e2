"""Turns the keys of groups into what the core takes, and back."""

import sys
from collections.abc import Iterable
from datetime import date, datetime, timezone
from decimal import Decimal
from itertools import chain, repeat
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlet import _core
from fitlet._tables import is_pandas, labels_of, to_bytes, to_text

#: Whole numbers from this size on do not fit the core's integers, and are spelled out.
_TOO_LARGE = 2**63
_BETWEEN_PARTS = b"\x1f"


def _date_spelling(key: date | np.datetime64) -> bytes:
    """As a table's timestamps are spelled: in UTC, and without the zeros at the end."""
    if isinstance(key, datetime) and key.tzinfo:
        key = key.astimezone(timezone.utc).replace(tzinfo=None)
    text = key.isoformat() if isinstance(key, date) else str(key + np.timedelta64(0, "s"))
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return text.removesuffix("T00:00:00").replace("T", " ").encode()


def _number_spelling(key: Any) -> bytes:
    """With a signed exponent, by which the core matches it to any spelling in a file."""
    if int(key) == key and -_TOO_LARGE <= int(key) < _TOO_LARGE:
        return b"%de+0" % int(key)
    if isinstance(key, Integral):
        return b"%d" % int(key)
    # Through its text, a float32 is the number that a file would have.
    real = float(str(key)) if isinstance(key, np.floating) else float(key)
    too_long = isinstance(key, Decimal) and Decimal(repr(real)) != key
    return str(key).encode() if too_long else b"%.16e" % real


def spelling(key: Any) -> bytes:
    """Return a key as the core takes it."""
    if isinstance(key, str):
        return to_bytes(key)
    if isinstance(key, bytes):
        return key
    if isinstance(key, tuple):
        return _BETWEEN_PARTS.join(map(spelling, key))
    if isinstance(key, bool | np.bool_):
        return str(key).encode()
    if isinstance(key, date | np.datetime64) and str(key) != "NaT":
        return _date_spelling(key)
    # NumPy takes a duration for a whole number, which is another in each unit.
    is_number = isinstance(key, Real | Decimal) and not isinstance(key, np.timedelta64)
    if is_number and (isinstance(key, Integral) or np.isfinite(float(key))):
        return _number_spelling(key)
    raise ValueError(
        f"a group's key is {key!r}, expected a number, a text, a date or a tuple of those\n"
        "  hint: give every row a key"
    )


def _coded_keys(distinct: Any, codes: NDArray[Any]) -> _core.Keys:
    return _core.Keys(tuple(distinct), codes.astype(np.int64, copy=False), spelling)


def _text_keys(texts: NDArray[Any]) -> _core.Keys:
    """Bytes and ASCII are read without making an object of each."""
    letter = np.dtype(np.uint8 if texts.dtype.kind == "S" else np.uint32)
    letters = np.ascontiguousarray(texts)[:, np.newaxis].view(letter)
    if texts.dtype.kind == "S" or letters.max(initial=0) < 128:
        return _core.Keys(letters.astype(np.uint8, copy=False))
    return _core.Keys(tuple(texts.tolist()), None, spelling)


def columns_of(groups: Any, names: tuple[str, ...] = ()) -> list[Any]:
    """Return a column for each part of the keys. Those of a frame come in the order of `names`."""
    if is_pandas(groups, "MultiIndex"):
        groups = groups.to_frame(index=False)
    if (labels := labels_of(groups)) is not None:
        return [groups[label] for label in (names if {*names} == {*labels} else labels)]
    if isinstance(groups, np.ndarray) and groups.ndim == 2:
        return list(groups.T)
    if isinstance(groups, Iterable) and isinstance(next(iter(groups), None), tuple):
        if len({len(key) if isinstance(key, tuple) else 0 for key in groups}) > 1:
            raise ValueError("the keys in groups differ in their number of parts")
        return list(zip(*groups, strict=True))
    return [groups]


def by_row(columns: list[Any]) -> Any:
    """Return the one column, or else a tuple for each row."""
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def core_keys(columns: list[Any]) -> _core.Keys:
    """Return a key for each row."""
    parts = list(map(_column_keys, columns))
    return parts[0] if len(parts) == 1 else _core.Keys.of_parts(parts)


def _column_keys(groups: Any) -> _core.Keys:
    """Numbers are read in place, and a Series' texts by their codes."""
    if isinstance(groups, list | tuple) and not set(map(type, groups)) <= {int}:
        return _core.Keys(tuple(groups), None, spelling)
    if hasattr(groups, "factorize") and groups.dtype.kind in "OM":
        codes, distinct = sys.modules["pandas"].factorize(groups, use_na_sentinel=False)
        return _coded_keys(np.asarray(distinct), codes)
    polars = sys.modules.get("polars")
    texts = (polars.String, polars.Categorical, polars.Enum) if polars else ()
    if polars and isinstance(groups, polars.Series) and groups.dtype in texts:
        groups = groups.cast(polars.String)
        if not (distinct := groups.unique()).has_nulls():
            return _coded_keys(
                distinct, groups.cast(polars.Enum(distinct)).to_physical().to_numpy()
            )
    if np.ma.isMaskedArray(groups):
        return _column_keys(groups.tolist())
    keys = np.asarray(groups)
    if keys.ndim != 1:
        raise ValueError(f"groups must have one key for each row, got shape {keys.shape}")
    kind = keys.dtype.kind
    if kind == "i" or (
        kind in "uf" and (np.abs(keys) < _TOO_LARGE).all() and (keys == np.floor(keys)).all()
    ):
        return _core.Keys(np.ascontiguousarray(keys, np.int64))
    if isinstance(groups, list | tuple):  # NumPy rounds whole numbers that do not fit its own.
        return _core.Keys(tuple(groups), None, spelling)
    if kind in "US":
        return _text_keys(keys)
    if kind in "OT":
        return _core.Keys(tuple(keys.tolist()), None, spelling)
    return _coded_keys(*np.unique(keys, return_inverse=True))


def with_typed_keys(X: Any, group: Any) -> Any:
    """Return a table, or one row, whose float32 keys will be read as the decimals that a file has.

    The core sees their type only in an array.
    """
    if not (isinstance(X, dict) or is_pandas(X)):
        return X
    labels = list(X)
    for name in [group] if isinstance(group, str | Integral) else group:
        by_place = (
            isinstance(name, Integral) and name not in labels and 0 <= int(name) < len(labels)
        )
        label = labels[int(name)] if by_place else name
        if labels.count(label) == 1 and (typed := _as_float32(X[label])) is not None:
            X = X.copy()
            X[label] = typed
    return X


def _as_float32(column: Any) -> Any:
    """Return None unless these are float32 keys that the core would take for float64."""
    if type(column) is np.float32:
        return float(str(column))
    values = column.cat.categories.to_numpy() if hasattr(column, "cat") else column
    is_listed = values is not column or isinstance(column, list | tuple)
    if is_listed and len(values) and all(type(key) is np.float32 for key in values):
        return np.asarray(column, np.float32)
    return None


def type_of(groups: Any) -> str:
    """Return the name of the type in which keys like the first of these are to come back."""
    first = next(iter(groups), None)
    kinds: dict[str, Any] = {
        "str": str,
        "float": (float, np.floating),
        "bool": (bool, np.bool_),
        "int": Integral,
    }
    return next((name for name in kinds if isinstance(first, kinds[name])), "")


def as_array(columns: list[Any], types: tuple[str, ...]) -> NDArray[Any]:
    """Return the core's keys, as tuples if they have several parts."""
    parts = [
        _in_type(keys, kind) for keys, kind in zip(columns, chain(types, repeat("")), strict=False)
    ]
    if len(parts) == 1:
        return parts[0]
    return np.fromiter(by_row([part.tolist() for part in parts]), object)


def _in_type(keys: Any, key_type: str) -> NDArray[Any]:
    """Return keys in the type in which they were given, if they all have it."""
    if isinstance(keys, np.ndarray):
        if key_type == "str":
            return keys.astype(str).astype(object)
        exact = key_type == "float" and (np.abs(keys) <= 2**53).all()
        return keys.astype(float) if exact else keys
    texts = np.array([to_text(key) for key in keys], object)
    if key_type == "bool" and {*texts} <= {"True", "False"}:
        return np.asarray(texts == "True")
    try:
        numbers = np.array(list(map({"float": float, "int": int}[key_type], texts)), object)
    except (KeyError, ValueError):
        return texts
    # "007" and "7" are two keys, and must not both come back as 7.
    if len(set(numbers)) < len(keys):
        return texts
    return numbers.astype(float) if key_type == "float" else numbers
