"""Area by block (Table 2)"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from harness import DATA
from paper_sets import FILES, GENERAL_CORE, paper_sets
from reports import Report, markdown, report_of

NEEDS = FILES
PAPER_SLICES = {"selector": 103, "optimiser": 322, "updater": 196, "kernel": 402, "other": 416}
PAPER_TOTAL = sum(PAPER_SLICES.values())


def measure(folder: Path) -> Report:
    data = paper_sets(DATA)["wdbc"].arguments(folder)
    return report_of("fpga", "synth", *data, *GENERAL_CORE, "--reconfigure")


def _static_luts(found: Report) -> dict[str, int]:
    luts = {block: found[f"{block}_luts"] for block in PAPER_SLICES}
    luts["other"] -= found["isolation_and_timer_luts"]
    return luts


def tables(found: Report) -> str:
    total = found["static_luts"]
    rows: list[list[object]] = [
        [
            block.capitalize(),
            *(PAPER_SLICES[block], f"{PAPER_SLICES[block] / PAPER_TOTAL:.2%}"),
            *(luts, f"{luts / total:.2%}"),
        ]
        for block, luts in _static_luts(found).items()
    ]
    saved = PAPER_SLICES["optimiser"]
    rows += [
        ["Static total", PAPER_TOTAL, "", total, ""],
        ["Isolation switches and timer", "", "", found["isolation_and_timer_luts"], ""],
        [
            "**Saved by reconfiguration**",
            *(saved, f"**{saved / PAPER_TOTAL:.2%}**"),
            *(total - found["reconfigured_luts"], f"**{found['area_saving']:.2%}**"),
        ],
    ]
    return markdown(["Block", "Printed slices", "Share", "fitlet's LUTs", "Share"], rows)


def draw(found: Report, figure: Figure) -> None:
    figure.set_size_inches(5.5, 3)
    ax = figure.subplots()
    places = np.arange(len(PAPER_SLICES))
    for shift, label, colour, areas in (
        (-0.2, "Printed, slices", "grey", PAPER_SLICES),
        (0.2, "fitlet, LUTs", "C0", _static_luts(found)),
    ):
        shares = 100 * np.array(list(areas.values())) / sum(areas.values())
        ax.bar_label(ax.bar(places + shift, shares, 0.4, color=colour, label=label), fmt="%.0f")
    ax.set_xticks(places, [block.capitalize() for block in PAPER_SLICES])
    ax.set(ylabel="share of the static core (%)")
    ax.margins(y=0.1)
    ax.grid(False, axis="x")
    ax.legend(loc="upper left")
