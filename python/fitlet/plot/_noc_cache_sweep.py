"""Miss rate and network latency against the size of L2."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fitlet.plot._axes import given_or_new
from fitlet.plot._noc_reports import Report, curves_of, runs_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def noc_cache_sweep(
    reports: Report | Sequence[Report], axes: "tuple[Axes, Axes] | None" = None
) -> "tuple[Axes, Axes]":
    """Draw `fitlet noc ridge --l2 2MB,4MB,... --json` as the paper's Figures 4 and 5.

    Each algorithm and mesh has a curve, whose latency is 100 at its smallest L2.
    """
    runs = runs_of(reports, "l2_bytes", "fitlet noc ridge")
    if axes is None:
        figure = given_or_new(None).figure
        figure.clear()
        upper, lower = figure.subplots(2, sharex=True)
        axes = upper, lower
    misses, latency = axes
    for label, points in curves_of(runs, "{algorithm}, {mesh}".format_map, "l2_bytes").items():
        sizes = [point["l2_bytes"] for point in points]
        rates = [100 * point["global_miss_rate"] for point in points]
        cycles = [point["network_latency"] for point in points]
        misses.plot(sizes, rates, marker="o", label=label)
        latency.plot(sizes, [100 * value / cycles[0] for value in cycles], marker="o", label=label)
    names = {run["l2_bytes"]: run["l2"] for run in runs}
    for ax in axes:
        ax.set_xscale("log", base=2)
        ax.set_xticks(list(names), list(names.values()))
    misses.set(ylabel="L2 misses per 100 accesses", ylim=(0, None))
    latency.set(xlabel="L2 size", ylabel="network latency (%)")
    misses.legend()
    return axes
