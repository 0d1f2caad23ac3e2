"""Takes rows through the columns and the scaler of a model, with the command's own reader."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from fitlet import _core
from fitlet._parameters import thread_limit
from fitlet._reading import options_for, selectors, set_targets, set_weights, warn, warn_of
from fitlet._tables import Input, as_input, as_names, by_fields, is_pandas, row_table, to_text

#: Texts that pandas.read_csv takes for a gap, though they may be categories of a model.
_PANDAS_GAPS = frozenset(
    b"None|NA|N/A|n/a|#N/A|#N/A N/A|#NA|<NA>|NULL|null|NaN|nan|-NaN|-nan".split(b"|")
)
#: NumPy scales a few rows before the reader has started, but takes three passes over many.
_MOST_VALUES_TO_SCALE = 2**16


class Encoded(NamedTuple):
    """Rows that have been through the preparation already."""

    rows: Any


class Preparation:
    """What the fitlet command does to rows before its learner sees them.

    `from_file` says that the categories were read from a file, and not from a frame. An array has
    only the columns that give features, unless `all_columns`: then it has all but the targets.
    """

    def __init__(
        self, core: _core.Preparation, from_file: bool = True, all_columns: bool = False
    ) -> None:
        self.core, self.from_file, self.all_columns = core, from_file, all_columns
        columns = core.columns()
        used = [column for column in columns if column[1] in ("number", "category")]
        taken = [column for column in columns if column[1] != "target"] if all_columns else used
        #: Empty if the features are just numbered.
        self.names = [name for name, _, _, _ in taken]
        self._texts = [to_text(name) for name in self.names]
        self.target_names = [columns[place][0] for place in core.targets()]
        self.width = len(taken) or core.features
        self._categories = [categories for _, _, _, categories in used]
        self._fills = any(not math.isnan(fill) for _, _, fill, _ in used)
        self._offset, self._scale = core.offset(), core.scale()
        self.has_categories = any(self._categories)
        self.scales = len(self._scale) > 0
        #: Whether even a complete row of numbers is changed.
        self.changes_numbers = self.scales or self.has_categories
        self._encodes = self.has_categories or core.has_marks or self.width != core.features
        #: The one such category of each column that has one, by its place among those used.
        self._hidden = {
            place: to_text(*hidden)
            for place, categories in enumerate(self._categories if from_file else ())
            if categories and len(hidden := _PANDAS_GAPS.intersection(categories)) == 1
        }

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("core", "from_file", "all_columns")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        flags = {name: state[name] for name in state.keys() & {"from_file", "all_columns"}}
        Preparation.__init__(self, state["core"], **flags)

    def __copy__(self) -> "Preparation":
        """Learning a few rows changes the core in place, so a copy needs its own."""
        return Preparation(self.core.copy(), self.from_file, self.all_columns)

    @property
    def is_needed(self) -> bool:
        changes = self.changes_numbers or self._fills or self.core.has_marks
        return changes or self.core.first_index is not None

    def unscaled_weights(self, weights: Any) -> NDArray[np.float64]:
        """Return weights of the scaled features, on the last axis, as those of the data."""
        return (weights.toarray() if scipy.sparse.issparse(weights) else weights) / self._scale

    def intercept_shift(self, unscaled_weights: NDArray[np.float64]) -> Any:
        """Return what the scaler's offsets add to the intercepts of such weights."""
        return -unscaled_weights @ self._offset

    def input_of(self, X: Any, learning: bool = False, with_targets: bool = False) -> Input:
        """To learn from X, more than its features may be needed: its targets, or its weights."""
        if is_pandas(X):
            places = self.core.feature_columns(as_names(X.columns.tolist()))
            X = self._with_hidden_categories(X, places)
            return as_input(X, None if learning else set(places))
        if isinstance(X, list) and X and hasattr(X[0], "_fields"):
            X = [by_fields(row, self._texts) for row in X]
        given = as_input(X.toarray() if scipy.sparse.issparse(X) else X)
        return given if with_targets else self._of_right_width(given)

    def labelled_input(
        self, X: Any, y: Any, sample_weight: Any, target: Any, n_jobs: int | None
    ) -> tuple[Input, _core.DataOptions]:
        """Return rows to learn or to score. Without y, the targets are among X's columns."""
        if y is not None and target is not None:
            raise ValueError("give either y or target, and not both")
        given = self.input_of(X, learning=True, with_targets=y is None)
        alike = False
        if y is not None:
            set_targets(given, y, self.target_names)
            # Rows that come as X and y need not have the column that the model was weighted by.
            names = given.column_names() if isinstance(given, _core.Table) else []
            alike = self.core.metadata("weight_column") not in names
        weight = set_weights(given, sample_weight)
        return given, options_for(
            given,
            thread_limit(n_jobs),
            target=selectors("target", target, X),
            weight=weight,
            task="classify" if len(self.target_names) == 1 and self.core.labels() else None,
            no_weight=not weight and (alike or sample_weight is not None),
        )

    def row_input(self, x: Any) -> Input:
        if self._hidden and (is_pandas(x, "Series") or (is_pandas(x) and len(x) == 1)):
            return self.input_of(x if is_pandas(x) else x.to_frame().T, learning=True)
        return self._of_right_width(row_table(by_fields(x, self._texts), self.core.has_marks))

    def _of_right_width(self, given: Input) -> Input:
        """A file may have its target among unnamed columns, but in an array that is a slip."""
        if isinstance(given, _core.Table) and not any(names := given.column_names()):
            self._require_width(len(names))
        return given

    def _require_width(self, width: int) -> None:
        if width != self.width and self.all_columns:
            raise ValueError(
                f"X has {width} features, but Tabular is expecting {self.width} features as input"
            )
        if width != self.width:
            raise ValueError(
                f"X has {width} features, but the model is expecting {self.width}: "
                "its training file's columns, without the target and those left out"
            )

    def _with_hidden_categories(self, frame: Any, places: list[int]) -> Any:
        """Put back a category such as "None" in a column where pandas has made gaps of it."""
        for index, text in self._hidden.items():
            column = frame.iloc[:, places[index]]
            if column.hasnans and not column.isin([text]).any():
                warn(
                    f"the gaps in column {column.name!r} are read as the model's category "
                    f"{text!r}, which pandas.read_csv turns into gaps; to keep the two apart, "
                    "read the file with keep_default_na=False, or pass its path"
                )
                frame = frame.copy(deep=False)
                frame.isetitem(places[index], column.astype(object).where(column.notna(), text))
        return frame

    def blocks(self, given: Input, n_jobs: int, expected: int = 0) -> Iterator[Any]:
        """Yield the learner's features: a block at a time, or all the `expected` rows at once."""
        reader = _core.Reader(self.core, given, options_for(given, n_jobs))
        while (block := reader.read(expected)) is not None:
            if isinstance(block, tuple):
                block = scipy.sparse.csr_array(block[:3], (len(block[2]) - 1, block[3]))
            yield block
        summary = reader.summary()
        if summary.rows == 0:
            raise ValueError("X has no rows")
        warn_of(summary)

    def complete_numbers(self, X: Any) -> NDArray[Any] | None:
        """Return the features of an array that needs no encoding and has no gaps, and else None."""
        if self._encodes or type(X) is not np.ndarray or X.dtype.kind != "f":
            return None
        if self.changes_numbers and X.size > _MOST_VALUES_TO_SCALE:
            return None
        if X.shape[1:] != (self.width,) or not X.size or not np.isfinite(X).all():
            return None
        if not self.changes_numbers:
            return X
        features = X - self._offset
        features /= self._scale
        return features

    def __call__(self, X: Any, n_jobs: int = 0) -> Any:
        """Return the learner's features: an array, or a CSR matrix if X may stay sparse."""
        if isinstance(X, Encoded):
            return X.rows
        if (features := self.complete_numbers(X)) is not None:
            return features
        if scipy.sparse.issparse(X) and not (self._encodes or self._offset.any()):
            self._require_width(X.shape[1])
            rows = X.tocsr().astype(np.float64)
            if self.changes_numbers:
                rows.data /= self._scale[rows.indices]
            return rows
        given = self.input_of(X)
        count = given.rows() if isinstance(given, _core.Table) else None
        # Only a pipe that pauses gives several.
        first, *more = self.blocks(given, n_jobs, count or 1)
        stack = scipy.sparse.vstack if scipy.sparse.issparse(first) else np.vstack
        return stack([first, *more]) if more else first

    def row(self, x: Any) -> NDArray[np.float64]:
        """Return the features of one row: a sequence, or values by the columns' names."""
        if type(x) is np.ndarray and (rows := self.complete_numbers(x[np.newaxis])) is not None:
            return np.ascontiguousarray(rows[0], np.float64)
        (block,) = self.blocks(self.row_input(x), 1, 1)
        return block[0]
