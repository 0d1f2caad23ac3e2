"""Takes arrays and data frames through the columns and the scaler of a model file."""

import math
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from fitlet import _core


def to_bytes(text: object) -> bytes:
    return str(text).encode(errors="surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _spell(value: object, truths: dict[bool, bytes]) -> bytes:
    if isinstance(value, bool | np.bool_):
        return truths[bool(value)]
    return value if isinstance(value, bytes) else b"" if value is None else to_bytes(value)


def _spell_column(values: NDArray[Any], categories: list[bytes]) -> list[bytes]:
    # pandas reads "TRUE" and "true" alike as True.
    known = {category.lower(): category for category in categories}
    truths = {False: known.get(b"false", b"0"), True: known.get(b"true", b"1")}
    return [_spell(value, truths) for value in values.tolist()]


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
            return self._encode([np.asarray(column) for column in columns])

        table = np.asarray(X) if hasattr(X, "dtype") else np.array(X, dtype=object)
        if table.ndim != 2:
            raise ValueError(f"expected a 2D array of rows, got shape {table.shape}")
        self._require_width(table.shape[1])
        if table.dtype.kind in "fiu":
            return self.core.prepare_cells(np.require(table, np.float64, "A"), {}, self.names)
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

    def _encode(self, columns: list[NDArray[Any]]) -> NDArray[np.float64]:
        numbers = np.zeros((len(columns[0]), len(columns)), order="F")
        texts = {}
        for place, values in enumerate(columns):
            if values.dtype.kind in "fiu":
                numbers[:, place] = values
            else:
                texts[place] = _spell_column(values, self._categories[place] if self.names else [])
        return self.core.prepare_cells(numbers, texts, self.names)
