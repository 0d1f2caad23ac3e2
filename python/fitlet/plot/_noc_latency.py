"""A mesh's latency against its load."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fitlet.plot._axes import given_or_new
from fitlet.plot._noc_reports import Report, Run, curves_of, runs_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _label(run: Run) -> str:
    return "{mesh} {pattern}, {vcs} VCs of {vc_depth}, {packet_flits}-flit packets".format_map(run)


def noc_latency(reports: Report | Sequence[Report], ax: "Axes | None" = None) -> "Axes":
    """Draw a curve for each `fitlet noc traffic --sweep --json`, dotted where it saturates."""
    runs = runs_of(reports, "load", "fitlet noc traffic")
    ax = given_or_new(ax)
    for label, points in curves_of(runs, _label, "load").items():
        stable = [point for point in points if not point["saturated"]]
        (line,) = ax.plot(
            [point["load"] for point in stable],
            [point["packet_latency"] for point in stable],
            marker=".",
            label=label,
        )
        if saturated := [point["load"] for point in points if point["saturated"]]:
            ax.axvline(saturated[0], color=line.get_color(), linestyle=":")
    ax.set(xlabel="offered load (flits a tile and cycle)", ylabel="packet latency (cycles)")
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.legend(loc="lower right")
    return ax
