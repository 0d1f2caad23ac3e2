"""Views frames, arrays and Arrow streams as the core's tables. Numbers and Arrow's text stay put.

What the values mean is for the core to say, as it does for a file.
"""

import numbers
import os
import sys
from collections.abc import Collection, Container, Iterable, Mapping, Sized
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from fitlet import _core

#: What the core reads rows from.
Input = _core.Table | str | os.PathLike[str]

#: The usual types without labels, which need no slower look.
UNLABELLED = frozenset({np.ndarray, list, tuple, float, int, str, np.float64, np.int64})

#: Arrow's name for each of NumPy's kinds and sizes of number.
_FORMATS = {
    "b": {1: "?"},
    "i": {1: "c", 2: "s", 4: "i", 8: "l"},
    "u": {1: "C", 2: "S", 4: "I", 8: "L"},
    "f": {2: "e", 4: "f", 8: "g"},
}
_TIME_FORMATS = {"s": "tss:", "ms": "tsm:", "us": "tsu:", "ns": "tsn:"}
_UNREADABLE = {"m": "durations", "c": "complex numbers", "V": "structures"}


def to_bytes(text: object) -> bytes:
    return text if isinstance(text, bytes) else str(text).encode(errors="surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def is_path(X: object) -> bool:
    return isinstance(X, str | os.PathLike)


def is_pandas(X: object, kind: str = "DataFrame") -> bool:
    return isinstance(X, getattr(sys.modules.get("pandas"), kind, ()))


def is_arrow_frame(X: object) -> bool:
    """Whether X is a table of Polars or PyArrow, which is in memory and can be read again."""
    kind = type(X)
    return hasattr(kind, "__arrow_c_stream__") and (
        hasattr(kind, "height") or hasattr(kind, "num_rows")
    )


def labels_of(X: Any) -> list[Any] | None:
    """Return the labels of a frame's columns, or None if X is no frame."""
    if type(X) in UNLABELLED:
        return None
    if is_pandas(X):
        return X.columns.tolist()
    if is_arrow_frame(X):
        return list(X.column_names if hasattr(X, "column_names") else X.columns)
    return None


def as_names(labels: Iterable[Any]) -> list[bytes]:
    """Labels are names, unless they are pandas' default numbers, perhaps less the first column."""
    labels = list(labels)
    whole = all(isinstance(label, int | np.integer) for label in labels)
    named = not whole or min(labels, default=0) > 1
    return [to_bytes(label) if named else b"" for label in labels]


def _simplify(value: Any) -> Any:
    """Return a cell's value as one of Python's plain types, or Ellipsis if it is no such value."""
    if isinstance(value, np.bool_ | np.integer) and not isinstance(value, np.timedelta64):
        return value.item()
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) != value:
        return str(value)  # As a key or a category, it needs all its digits.
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, np.timedelta64):
        return float(value)
    if hasattr(value, "as_py"):
        plain = value.as_py()
        return plain if isinstance(plain, str | int | float | None) else _simplify(plain)
    if isinstance(value, Sized | complex):
        return ...
    text = str(value)
    if text in ("NaT", "<NA>"):
        return None
    if isinstance(value, datetime):
        # This is how the core spells a timestamp.
        moment = value.astimezone(timezone.utc) if value.tzinfo else value
        text = f"{moment:%Y-%m-%d %H:%M:%S.%f}{getattr(moment, 'nanosecond', 0):03}"
        return text.rstrip("0").rstrip(".").removesuffix(" 00:00:00")
    return text


def _format_of(array: NDArray[Any]) -> str | None:
    """Return None unless the core can read the array in place."""
    sizes = _FORMATS.get(array.dtype.kind, {})
    return sizes.get(array.itemsize) if array.dtype.isnative else None


def _add_array(table: _core.Table, name: bytes, array: NDArray[Any]) -> None:
    kind = array.dtype.kind
    if array.ndim != 1:
        raise ValueError(f"column {to_text(name)!r} must have one dimension, got {array.shape}")
    if isinstance(array, np.ma.MaskedArray):
        table.add_objects(name, array.tolist(), _simplify)
    elif format := _format_of(array):
        table.add_array(name, array, format)
    elif kind == "M":
        unit = np.datetime_data(array.dtype)[0]
        unit = unit if unit in _TIME_FORMATS else "s"
        ticks = array.astype(f"M8[{unit}]", copy=False).view(np.int64)
        table.add_array(name, ticks, _TIME_FORMATS[unit])
    elif kind in _UNREADABLE:
        table.add_unreadable(name, len(array), _UNREADABLE[kind])
    else:
        table.add_objects(name, array.tolist(), _simplify)


def _add_series(table: _core.Table, name: bytes, series: Any) -> None:
    """pandas makes its own Arrow stream with PyArrow, which may be absent, and by a copy."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _add_array(table, name, series.to_numpy())
    array = series.array
    if dtype.name == "category":
        codes = array.codes
        format = _FORMATS["i"][codes.itemsize]
        return table.add_categories(name, codes, format, array.categories.tolist(), _simplify)
    if getattr(dtype, "storage", None) == "pyarrow" and dtype.type is not dict:
        return table.add_arrow(name, array.__arrow_array__().__arrow_c_stream__())
    if dtype.kind == "M":
        return _add_array(table, name, series.dt.tz_convert(None).to_numpy())
    if dtype.kind in "iuf":
        values = array.to_numpy(
            np.float32 if dtype.name == "Float32" else np.float64, na_value=np.nan
        )
        # Only Python's integers have both gaps and more digits than a float.
        if dtype.kind == "f" or not (np.abs(values) >= 2**53).any():
            return _add_array(table, name, values)
    return table.add_objects(name, np.asarray(array, object).tolist(), _simplify)


def add_column(table: _core.Table, name: bytes, column: Any) -> None:
    if is_pandas(column, "Series"):
        _add_series(table, name, column)
    elif isinstance(column, np.ndarray):
        _add_array(table, name, column)
    elif hasattr(column, "__arrow_c_stream__"):
        table.add_arrow(name, column.__arrow_c_stream__())
    elif hasattr(column, "to_pylist"):
        table.add_objects(name, column.to_pylist(), _simplify)
    elif isinstance(column, Iterable) and not isinstance(column, str | bytes | Mapping):
        table.add_objects(name, list(column), _simplify)
    else:
        raise ValueError(
            f"column {to_text(name)!r} must be a sequence of values, got {column!r}; "
            "for one row, use predict_one or learn_one"
        )


def _add_rows(table: _core.Table, X: Any) -> None:
    """Add the columns of a two-dimensional array, or of a sequence of rows."""
    rows = np.asanyarray(X) if hasattr(X, "__array__") else np.array(X, object)
    if rows.ndim != 2:
        found = f"shape {rows.shape}" if rows.ndim else f"a {type(X).__name__}"
        raise ValueError(
            f"expected a 2D array of rows, a frame, an Arrow stream or a path, got {found}. "
            "Reshape your data into rows of one length"
        )
    if rows.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if rows.shape[1] == 0:
        raise ValueError(
            f"found 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required."
        )
    if (format := _format_of(rows)) and not isinstance(rows, np.ma.MaskedArray):
        return table.add_array(b"", rows, format)
    for column in np.asanyarray(rows.view(np.ndarray) if type(rows) is np.matrix else rows).T:
        _add_array(table, b"", column)


def _named_columns(X: Any) -> Mapping[Any, Any] | None:
    """Return the columns of a dict, a structured array or a list of dicts."""
    if isinstance(X, Mapping):
        return X
    if isinstance(X, np.ndarray) and X.dtype.names:
        return {name: X[name] for name in X.dtype.names}
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return {key: [row.get(key) for row in X] for key in {k: 0 for row in X for k in row}}
    return None


def _is_lazy_frame(kind: type) -> bool:
    """Dask's frames would pass for arrays, and so lose their names."""
    lazy = hasattr(kind, "__dask_graph__") or hasattr(kind, "collect")
    return lazy and hasattr(kind, "columns") and not hasattr(kind, "__arrow_c_stream__")


def as_table(X: Any, name: str = "X", wanted: Container[int] | None = None) -> _core.Table:
    """Of a pandas frame, only the columns at `wanted` are made readable, if that is given."""
    if scipy.sparse.issparse(X):
        raise TypeError("a table cannot be sparse; give a sparse matrix to the estimator itself")
    if _is_lazy_frame(type(X)):
        raise TypeError(f"{name} is a lazy frame; give the result of its compute() or collect()")
    table = _core.Table(name)
    if is_pandas(X):
        names = as_names(X.columns.tolist())
        for place, (_, series) in enumerate(X.items()):
            if wanted is None or place in wanted:
                _add_series(table, names[place], series)
            else:
                table.add_unreadable(names[place], len(X), "values that were passed over")
    elif is_arrow_frame(X):
        table.add_arrow(b"", X.__arrow_c_stream__())
    elif hasattr(X, "__arrow_c_stream__") and not is_pandas(X, "Series"):
        return _core.Table.from_stream(X.__arrow_c_stream__(), name)
    elif (columns := _named_columns(X)) is not None:
        for column_name, column in zip(as_names(columns), columns.values(), strict=True):
            add_column(table, column_name, column)
    else:
        _add_rows(table, X)
    return table


def labelled_values(x: Any) -> tuple[list[Any], list[Any]] | None:
    """Return the labels and values of a dict, a Series or a frame of one row, and else None."""
    if type(x) in UNLABELLED:
        return None
    if type(x) is dict:
        return list(x), list(x.values())
    if (labels := labels_of(x)) is not None:
        if len(x) != 1:
            raise ValueError(f"expected one row, got a frame of {len(x)}")
        if is_pandas(x):
            return labels, x.to_numpy(object)[0].tolist()
        return labels, list(x.row(0) if hasattr(x, "row") else x.to_pylist()[0].values())
    if is_pandas(x, "Series"):
        return x.index.tolist(), x.tolist()
    return (list(x.keys()), [x[key] for key in list(x.keys())]) if hasattr(x, "keys") else None


def by_fields(x: Any, names: Collection[Any]) -> Any:
    """Return a named tuple as a dict if its fields are not just `names` in their order."""
    if not hasattr(x, "_fields"):
        return x
    places = {str(name).casefold(): place for place, name in enumerate(names)}
    row = dict(zip(x._fields, x, strict=True))
    if x._fields[:1] == ("Index",) and "Index" not in names:
        del row["Index"]  # pandas' itertuples() puts the row's label first.
    moved = any(places.get(field.casefold(), place) != place for place, field in enumerate(row))
    wider = 0 < len(places) < len(row) and all(name in row for name in names)
    # Among fields that are named as the features are, another name is another column.
    named = [field.casefold() in places for field in row]
    strange = any(named) and any(
        str(name).isidentifier() and not (is_named or field.startswith("_"))
        for name, field, is_named in zip(names, row, named, strict=False)
    )
    return row if moved or wider or strange else tuple(row.values())


def row_table(x: Any, keep_float32: bool) -> _core.Table:
    """Return a table of one row: a sequence of values, or values by name.

    `keep_float32` is slower, but only so is a mark such as 99999999 known when it is rounded.
    """
    if keep_float32 and labels_of(x) is not None and len(x) == 1:
        return as_table(x, "x")
    if (labelled := labelled_values(x)) is not None:
        labels, values = labelled
        if isinstance(x, Mapping) and set(labels) == set(range(len(labels))):
            values = [x[place] for place in range(len(labels))]
        names = as_names(labels)
    else:
        row = x.toarray() if scipy.sparse.issparse(x) else x
        names, values = [], row.ravel().tolist() if isinstance(row, np.ndarray) else list(row)
    table = _core.Table("x")
    if keep_float32 and str(getattr(x, "dtype", "")).lower() == "float32":
        values = [np.float32(value) if type(value) is float else value for value in values]
    if keep_float32 and np.float32 in map(type, values):
        for name, value in zip(names or [b""] * len(values), values, strict=True):
            add_column(table, name, np.array([value]) if type(value) is np.float32 else [value])
    else:
        table.add_row(names, values, _simplify)
    return table


def as_input(X: Any, wanted: Container[int] | None = None) -> Input:
    return X if is_path(X) or isinstance(X, _core.Table) else as_table(X, "X", wanted)
