"""Checks the rows' times, and turns each into what the core takes: two numbers that sum to it."""

import contextlib
import sys
from collections.abc import Sequence
from datetime import date
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fitlet import _core
from fitlet._tables import is_pandas
from fitlet._targets import Floats

NO_TIMES: Floats = np.empty((0, 2))
#: As for a file. More would slow every fit; fewer would miss more disorder.
_DATES_TO_PARSE = 128
_ROWS_TO_LOOK_AT = 65_536
#: The limits of src/data/time_order.cpp, which gives their reasons.
_STEPS_PER_STRAY_STEP = 10
_LEAST_FALLS_IN_A_ROW = 3
_LEAST_SCATTERED_FALLS = 8


def index_of(X: Any) -> Any:
    """Return the dates or durations that label the rows of a pandas frame, if any do."""
    index = X.index if is_pandas(X) else None
    timed = is_pandas(index, "PeriodIndex") or (index is not None and index.dtype.kind in "mM")
    return index if timed else None


def _times_of_index(index: Any) -> NDArray[Any] | None:
    """Return the times in an index, unless some level has rising ones. Of text, only the first."""
    found = []
    for level in map(index.get_level_values, range(index.nlevels)):
        if is_pandas(level, "PeriodIndex") or level.dtype.kind in "mM":
            if level.is_monotonic_increasing:
                return None
            found.append(as_array(level))
        elif level.dtype.kind in "OU" and (readings := _readings_of(level[:_ROWS_TO_LOOK_AT])):
            found.append(min(readings, key=lambda times: np.count_nonzero(np.diff(times) < 0)))
    return found[-1] if found else None


def _readings_of(level: Any) -> list[Floats]:
    """Return the first rows' seconds for each order of day and month that they allow."""
    codes, dates = level.factorize(use_na_sentinel=False)
    readings = []
    for day_first in True, False:
        with contextlib.suppress(TypeError, ValueError):
            texts = list(map(_text, dates[:_DATES_TO_PARSE]))
            seconds = _core.parse_dates(texts, day_first).sum(axis=1)
            readings.append(seconds[codes[np.maximum.accumulate(codes) < _DATES_TO_PARSE]])
    return readings


def _falls_and_rises(steps: NDArray[Any]) -> tuple[int, int]:
    zero = steps.dtype.type(0)
    return int(np.count_nonzero(steps < zero)), int(np.count_nonzero(steps > zero))


def _mostly_rises(times: NDArray[Any]) -> bool:
    falls, rises = _falls_and_rises(np.diff(times))
    return _STEPS_PER_STRAY_STEP * falls <= falls + rises


def _falls_often(steps: NDArray[Any]) -> bool:
    """As for a file's column of times, a few steps back make no difference."""
    falls, rises = _falls_and_rises(steps)
    if falls >= _LEAST_FALLS_IN_A_ROW and _STEPS_PER_STRAY_STEP * rises <= falls + rises:
        return True
    return falls >= _LEAST_SCATTERED_FALLS and 2 * falls > rises


def _order_matters(estimator: Any, path: bool) -> bool:
    forgets = getattr(estimator, "forgetting", 1) != 1 or any(
        getattr(estimator, name, None) is not None for name in ("window", "forgettings")
    )
    # A window of time checks each row itself.
    return (path or forgets) and getattr(estimator, "time_window", None) is None


def _refuse_order(where: str, remedy: str) -> NoReturn:
    raise ValueError(
        f"the times in {where} keep falling, so the past would be predicted from the future\n"
        f"  hint: sort the rows by time, oldest first; to take them as they are, use {remedy}"
    )


def require_order(estimator: Any, X: Any, keys: Sequence[Any] = (), path: bool = False) -> None:
    """Refuse an index of times that keep falling within their groups, if the order matters."""
    if type(X) is np.ndarray or not _order_matters(estimator, path):
        return
    if not is_pandas(X) or (times := _times_of_index(X.index)) is None:
        return
    falls = _falls_often(np.diff(times))
    if falls and keys and all(len(key) == len(X) for key in keys):
        groups = [np.asarray(key)[: len(times)] for key in keys]
        by_group = sys.modules["pandas"].Series(times).groupby(groups)
        falls = _falls_often(by_group.diff().to_numpy())
    if falls:
        _refuse_order("the index of X", "reset_index(drop=True)")


def require_table_order(tabular: Any, X: Any, path: bool = False) -> None:
    """The same for a Tabular without `time`, and for the columns of dates that it leaves out."""
    if tabular.time is not None or not _order_matters(tabular.estimator, path) or not is_pandas(X):
        return

    def named_by(option: Any) -> list[Any]:
        given = np.ravel(np.array(option, object)).tolist()
        return [label for place, label in enumerate(X) if label in given or place in given]

    require_order(tabular.estimator, X, [X[key] for key in named_by(tabular.group)], path)
    dates = [label for label, dtype in X.dtypes.items() if dtype.kind == "M"]
    for label in dates:
        # A column of rising dates with at least as many values would be the rows' own time.
        if not X[label].is_monotonic_decreasing or any(
            X[other].nunique() >= X[label].nunique() and _mostly_rises(as_array(X[other]))
            for other in dates
        ):
            continue
        options = tabular.ignore, tabular.keep, tabular.categorical, tabular.group
        spoken_for = any(label in named_by(option) for option in (*options, tabular.features))
        if not spoken_for and _falls_often(np.diff(as_array(X[label]))):
            _refuse_order(f"column {label!r}", f"ignore={label!r}")


def as_array(times: Any) -> NDArray[Any]:
    """Return a vector. Dates with a zone become those of UTC, and periods their starts."""
    dtype = getattr(times, "dtype", None)
    if str(dtype).startswith("period"):
        times = times.array.to_timestamp()
    if str(dtype).startswith(("date32", "date64")):
        times = times.astype("datetime64[s]")
    array = np.asarray(times, dtype.base if getattr(dtype, "tz", None) else None)  # type: ignore[union-attr]
    if array.ndim != 1:
        raise ValueError(f"times must have one value a row, got shape {array.shape}")
    return array


def _seconds(times: NDArray[Any]) -> tuple[Floats, Floats]:
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.view(np.int64).astype(np.float64), (times - whole) / np.timedelta64(1, "s")


def _text(value: Any) -> str | None:
    """None, NaN and NaT are gaps."""
    if value is None or str(value) in ("nan", "NaT", "<NA>"):
        return None
    return value.isoformat() if isinstance(value, date) else str(value)


def core_times(times: Any, dated: bool) -> Floats:
    """Return dates for a window that is `dated`, and otherwise plain numbers."""
    array = as_array(times)
    kind = array.dtype.kind
    if dated and kind in "mM":
        return np.column_stack(_seconds(array))
    if dated and kind in "OUS":
        return _core.parse_dates(list(map(_text, array.astype(str) if kind == "S" else array)))
    if dated:
        raise ValueError(
            "time_window is a duration, but the times are plain numbers\n"
            "  hint: give time_window as a number, in the times' own unit"
        )
    try:
        high = array.astype(np.float64) if kind not in "mM" else None
    except (TypeError, ValueError):
        high = None
    if high is None:
        raise ValueError(
            "time_window is a plain number, but the times are not\n"
            '  hint: give time_window a unit, such as "30d"'
        )
    if kind not in "iu":
        return np.column_stack([high, np.zeros_like(high)])
    # A count of nanoseconds has more digits than one float64.
    low = array % 2**11 if array.itemsize == 8 else np.zeros_like(array)
    return np.column_stack([array - low, low]).astype(np.float64)
