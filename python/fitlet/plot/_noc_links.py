"""The use of a mesh's links."""

from typing import TYPE_CHECKING

import numpy as np

from fitlet.plot._axes import given_or_new
from fitlet.plot._noc_reports import Report, runs_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELLED_TILES = 64


def noc_links(report: Report, ax: "Axes | None" = None, *, run: int = -1) -> "Axes":
    """Draw each direction of each link, coloured by its use. `run` picks one of several runs."""
    chosen = runs_of(report, "links", "fitlet noc")[run]
    if not chosen["links"]:
        raise ValueError("a 1x1 mesh has no links to draw")
    ax = given_or_new(ax)
    width, height = map(int, chosen["mesh"].split("x"))
    tiles = np.array([(tile % width, tile // width) for tile in range(width * height)])
    starts = tiles[[link["from"] for link in chosen["links"]]]
    steps = tiles[[link["to"] for link in chosen["links"]]] - starts
    use = np.array([link["use"] for link in chosen["links"]])
    # Each arrow keeps to its right, so that both directions show.
    tails = starts + 0.2 * steps + 0.11 * steps[:, ::-1] * [-1, 1]
    arrows = ax.quiver(
        *tails.T,
        *(0.6 * steps).T,
        use,
        clim=(0, use.max()),
        cmap="YlOrRd",
        angles="xy",
        units="xy",
        scale=1,
        width=0.13,
        headwidth=1.6,
        headlength=1.3,
        headaxislength=1.3,
        edgecolor="grey",
        linewidth=0.3,
    )
    ax.figure.colorbar(arrows, ax=ax, label="flits a cycle")
    if len(tiles) <= _MOST_LABELLED_TILES:
        for tile, (x, y) in enumerate(tiles):
            ax.text(x, y, str(tile), ha="center", va="center", size=8)
    what = "{pattern} at load {load}" if "pattern" in chosen else "{algorithm}, L2 of {l2}"
    ax.set(title=f"{chosen['mesh']} mesh, {what.format_map(chosen)}", aspect="equal")
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), xticks=[], yticks=[])
    return ax
