"""Turns the keys of groups into what the core takes, and back."""

import sys
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlet import _core
from fitlet._tables import to_bytes, to_text

#: Whole numbers from this size on do not fit the core's integers, and are spelled out.
_TOO_LARGE = 2**63


def spelling(key: Any) -> bytes:
    """Return a key as a file would have it."""
    if isinstance(key, str):
        return to_bytes(key)
    if isinstance(key, bytes):
        return key
    if isinstance(key, Integral | np.bool_):
        return b"%d" % int(key)
    if isinstance(key, Real) and np.isfinite(number := float(key)):
        return b"%d" % int(number) if number.is_integer() else str(key).encode()
    raise ValueError(
        f"a group's key is {key!r}, expected a number or a text\n"
        "  hint: give every row a key; dates and several columns can be joined as text"
    )


def core_keys(groups: Any) -> _core.Keys:
    """Return a key for each row. Numbers are read in place, and a Series' texts by their codes."""
    if isinstance(groups, list | tuple) and not set(map(type, groups)) <= {int}:
        return _core.Keys(tuple(groups), None, spelling)
    if hasattr(groups, "factorize") and groups.dtype.kind == "O":
        codes, distinct = sys.modules["pandas"].factorize(groups, use_na_sentinel=False)
        return _core.Keys(tuple(distinct.tolist()), codes.astype(np.int64, copy=False), spelling)
    polars = sys.modules.get("polars")
    if polars and isinstance(groups, polars.Series) and groups.dtype == polars.String:
        distinct = groups.unique()
        if not distinct.has_nulls():
            codes = groups.cast(polars.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
            return _core.Keys(tuple(distinct.to_list()), codes, spelling)
    keys = np.asarray(groups)
    if keys.ndim != 1:
        raise ValueError(f"groups must have one key for each row, got shape {keys.shape}")
    kind = keys.dtype.kind
    if kind in "bi" or (
        kind in "uf" and (np.abs(keys) < _TOO_LARGE).all() and (keys == np.floor(keys)).all()
    ):
        return _core.Keys(np.ascontiguousarray(keys, np.int64))
    if isinstance(groups, list | tuple):  # NumPy rounds whole numbers that do not fit its own.
        return _core.Keys(tuple(groups), None, spelling)
    return _core.Keys(tuple(keys.tolist() if kind in "OUS" else keys), None, spelling)


def type_of(groups: Any) -> str:
    """Return "str" or "float" if keys like the first of these are to come back as such."""
    first = next(iter(groups), None)
    return "str" if isinstance(first, str) else "float" if isinstance(first, float) else ""


def as_array(keys: Any, key_type: str) -> NDArray[Any]:
    """Return the core's keys in the type in which they were given, if they all have it."""
    if isinstance(keys, np.ndarray):
        if key_type == "str":
            return keys.astype(str).astype(object)
        return keys.astype(float) if key_type == "float" else keys
    texts = np.array([to_text(key) for key in keys], object)
    try:
        return texts.astype(float) if key_type == "float" else texts
    except ValueError:
        return texts
