"""Turns the rows' times into what the core takes: two numbers each, whose sum is the time."""

from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitlet import _core
from fitlet._tables import is_pandas
from fitlet._targets import Floats

NO_TIMES: Floats = np.empty((0, 2))


def index_of(X: Any) -> Any:
    """Return the dates or durations that label the rows of a pandas frame, if any do."""
    index = X.index if is_pandas(X) else None
    timed = is_pandas(index, "PeriodIndex") or (index is not None and index.dtype.kind in "mM")
    return index if timed else None


def as_array(times: Any) -> NDArray[Any]:
    """Return a vector. Dates with a zone become those of UTC, and periods their starts."""
    dtype = getattr(times, "dtype", None)
    if str(dtype).startswith("period"):
        times = times.array.to_timestamp()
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
