"""Takes arrays and data frames through the columns and the scaler of a model file."""

import math
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from fitlet import _core

#: Neighbouring columns of numbers, or one column of places among texts.
Part = tuple[NDArray[np.float64], list[bytes] | None]


def to_bytes(text: object) -> bytes:
    return str(text).encode(errors="surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _spell(value: object, truths: dict[bool, bytes]) -> bytes:
    if isinstance(value, bool | np.bool_):
        return truths[bool(value)]
    return value if isinstance(value, bytes) else b"" if value is None else to_bytes(value)


def _distinct(column: Any) -> tuple[NDArray[Any], list[Any]]:
    """Return each value's place among the distinct ones, which is negative for a missing one."""
    # pandas finds the distinct values without making an object for each row, but is slow to start.
    if hasattr(column, "factorize") and len(column) > 100:
        places, values = column.factorize()
        return places, values.tolist()
    known: dict[Any, int] = {}
    places = [known.setdefault(value, len(known)) for value in np.asarray(column).tolist()]
    return np.array(places), list(known)


def _part(column: Any, categories: list[bytes]) -> Part:
    """Return a column as numbers, or as places among texts."""
    if getattr(column.dtype, "kind", None) != "O":
        column = np.asarray(column)
    if column.dtype.kind in "fiu":
        return np.require(column, np.float64, "A")[:, np.newaxis], None
    places, values = _distinct(column)
    # pandas reads "TRUE" and "true" alike as True.
    known = {category.lower(): category for category in categories}
    truths = {False: known.get(b"false", b"0"), True: known.get(b"true", b"1")}
    return places.astype(np.float64)[:, np.newaxis], [_spell(value, truths) for value in values]


class Preparation:
    """What the fitlet command does to rows before its learner sees them."""

    def __init__(self, core: _core.Preparation) -> None:
        self.core = core
        inputs = core.inputs()
        #: Both are empty if the features are just numbered.
        self.names = [name for name, _, _ in inputs]
        self._categories = [categories for _, _, categories in inputs]
        self.width = len(inputs) or core.features
        self._fills = any(not math.isnan(fill) for _, fill, _ in inputs)
        #: Whether even a complete row of numbers is changed.
        self.changes_numbers = len(core.scale()) > 0 or any(self._categories)

    @property
    def effect(self) -> object:
        """Equal for two models whose features mean the same."""
        if not self.changes_numbers:
            return None
        return self._categories, self.core.offset().tolist(), self.core.scale().tolist()

    @property
    def is_needed(self) -> bool:
        return self.changes_numbers or self._fills or self.core.first_index is not None

    def __call__(self, X: Any) -> Any:
        """Return the learner's features: an array, or a CSR matrix if X may stay sparse."""
        if scipy.sparse.issparse(X):
            if any(self._categories) or self.core.offset().any():
                return self(X.toarray())
            return self._scale_sparse(X)
        if hasattr(X, "columns"):
            named = all(isinstance(name, str) for name in X.columns)
            names = [to_bytes(name).strip() if named else b"" for name in X.columns]
            places = self.core.places_in(names)
            columns = [X.iloc[:, at] if hasattr(X, "iloc") else X[X.columns[at]] for at in places]
            return self._encode(columns)

        table = np.asarray(X) if hasattr(X, "dtype") else np.array(X, dtype=object)
        if table.ndim != 2:
            raise ValueError(f"expected a 2D array of rows, got shape {table.shape}")
        self._require_width(table.shape[1])
        if table.dtype.kind in "fiu":
            return self._prepare([(np.require(table, np.float64, "A"), None)])
        return self._encode(list(table.T))

    def row(self, x: Any) -> NDArray[np.float64]:
        """Return the features of one row: a sequence, or a mapping from the columns' names."""
        if scipy.sparse.issparse(x):
            x = x.toarray().ravel()
        elif hasattr(x, "keys") and all(isinstance(name, str) for name in list(x.keys())):
            keys = list(x.keys())
            x = [x[keys[at]] for at in self.core.places_in([to_bytes(key) for key in keys])]
        return self(x[np.newaxis] if type(x) is np.ndarray else [list(x)])[0]

    def _require_width(self, width: int) -> None:
        if width != self.width:
            raise ValueError(
                f"X has {width} features, but the model is expecting {self.width}: "
                "its training file's columns, without the target and those left out"
            )

    def _scale_sparse(self, X: Any) -> Any:
        self._require_width(X.shape[1])
        rows = X.tocsr().astype(np.float64)
        if self.changes_numbers:
            rows.data /= self.core.scale()[rows.indices]
        return rows

    def _encode(self, columns: list[Any]) -> NDArray[np.float64]:
        categories = self._categories or [[]] * len(columns)
        return self._prepare(list(map(_part, columns, categories)))

    def _prepare(self, parts: list[Part]) -> NDArray[np.float64]:
        features = np.empty((len(parts[0][0]), self.core.features))
        self.core.prepare(parts, features)
        return features
