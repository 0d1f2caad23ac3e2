"""The error along a stream."""

import os
from typing import TYPE_CHECKING

import numpy as np

from fitlet.plot._axes import given_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURES = {"error": "error rate", "rmse": "root mean squared error"}
_RECENT_POINTS = 80


def learning_curve(path: str | os.PathLike[str], ax: "Axes | None" = None) -> "Axes":
    """Draw the file that --curve wrote: the error over all rows so far, and over recent ones."""
    with open(path) as file:
        names = file.readline().strip().split(",")
        if len(names) != 3 or names[0] != "rows" or names[1] not in _MEASURES:
            raise ValueError(f"{path} is not a learning curve; write one with --curve")
        rows, so_far, recent = np.loadtxt(file, delimiter=",", ndmin=2, usecols=(0, 1, 2)).T

    # The file's stretches are too short to read, so runs of them are pooled.
    starts = np.arange(0, len(rows), max(1, len(rows) // _RECENT_POINTS))
    power = 2 if names[1] == "rmse" else 1
    lengths = np.diff(rows, prepend=0)
    pooled_rows = np.add.reduceat(lengths, starts)
    pooled = (np.add.reduceat(lengths * recent**power, starts) / pooled_rows) ** (1 / power)

    ax = given_or_new(ax)
    ax.plot(pooled_rows.cumsum(), pooled, linewidth=1, label=f"latest {pooled_rows[0]:.0f} rows")
    ax.plot(rows, so_far, linewidth=2, label="all rows so far")
    ax.set(xlabel="rows", ylabel=f"{_MEASURES[names[1]]}, before learning each row")
    ax.set_ylim(bottom=0)
    ax.grid(alpha=0.3)
    ax.legend()
    return ax
