"""The coefficients along a stream."""

import csv
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from fitlet.plot._axes import given_or_new
from fitlet.ridge import RidgePath, _times
from fitlet.ridge._group_keys import spelling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: With more lines, the colours repeat and a legend tells nothing.
_MOST_IN_LEGEND = 10


def _read(file: str | os.PathLike[str]) -> RidgePath:
    with open(file, newline="", encoding="utf-8", errors="replace") as opened:
        lines = csv.reader(opened)
        names = next(lines, [])
        first = next((at for at, name in enumerate(names) if name.startswith("coef_")), 0)
        if names[:1] != ["row"] or not first:
            raise ValueError(f"{file} is not a path; write one with --path")
        time = names.index("time") if "time" in names else 0
        group = names.index("group") if "group" in names else 0
        texts, keys, coef = [], [], []
        for line in lines:
            texts.append(line[time] or "nan")
            keys.append(line[group])
            coef.append(np.array(line[first:], np.float64))
    features = [name.removeprefix("coef_") for name in names[first:]]
    times, groups = texts if time else None, keys if group else None
    return RidgePath(np.array(coef), np.empty(0), np.empty(0), features, times, groups)


def _positions(path: RidgePath) -> tuple[Any, str]:
    """Return the times as numbers or as dates if they are either, and else the rows' numbers."""
    if path.times is not None:
        times = _times.as_array(path.times)
        if times.dtype.kind == "M":
            return times, "time"
        for dated in (False, True):
            try:
                numbers = _times.core_times(times, dated).sum(axis=1)
            except ValueError:
                continue
            as_dates = dated and times.dtype.kind != "m"
            return (1e6 * numbers).astype("datetime64[us]") if as_dates else numbers, "time"
    return np.arange(1, len(path.coef) + 1), "row"


def _by_group(positions: Any, coef: Any, groups: Any) -> tuple[Any, Any]:
    """Put each group's rows together, with a gap that breaks the lines before the next."""
    keys = np.array([spelling(key) for key in groups], object)
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1
    positions = positions[np.insert(order, starts, order[starts])]
    return positions, np.insert(coef[order], starts, np.nan, axis=0)


def path(source: RidgePath | str | os.PathLike[str], ax: "Axes | None" = None) -> "Axes":
    """Draw each coefficient along a path: the result of path(), or the file that --path wrote.

    Each group has its own lines, in the colours of their features.
    """
    found = source if isinstance(source, RidgePath) else _read(source)
    names = found.feature_names or [f"x{j}" for j in range(found.coef.shape[-1])]
    if found.coef.ndim == 3:
        names = [f"{name}:{k + 1}" for k in range(found.coef.shape[1]) for name in names]
    positions, label = _positions(found)
    coef = found.coef.reshape(len(found.coef), -1)
    if found.groups is not None:
        positions, coef = _by_group(positions, coef, found.groups)

    ax = given_or_new(ax)
    lines = ax.plot(positions, coef, linewidth=1)
    ax.set(xlabel=label, ylabel="coefficient, after learning each row")
    ax.grid(alpha=0.3)
    if len(lines) <= _MOST_IN_LEGEND:
        # Beside the axes, since finding the best place among many points takes seconds.
        legend = ax.legend(lines, map(str, names), loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax
