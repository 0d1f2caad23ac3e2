"""Training time (Table 3)"""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fitlet import FixedPointSVC
from harness import DATA, best_time
from paper_sets import FILES, GENERAL_CORE, paper_sets
from papers.common import SET_NAMES
from papers.svm_table_1 import PAPER_ITERATIONS
from reports import Report, markdown, report_of

NEEDS = FILES
#: Seconds.
PAPER_SOFTWARE = {"dermatology": 13.10, "wdbc": 10.44, "tic-tac-toe": 109.2}
PAPER_HARDWARE = {"dermatology": 1.045, "wdbc": 0.348, "tic-tac-toe": 3.761}
TIMES = {
    "equation": "The paper's equation 17",
    "printed": "Printed hardware",
    "reconfigured": "fitlet's core, reconfigured",
    "static": "fitlet's core",
}


def measure(folder: Path) -> Report:
    found = {}
    for name, case in paper_sets(DATA).items():
        data = (*case.arguments(folder), *GENERAL_CORE)
        software = FixedPointSVC(case.C, case.gamma, frac_bits=None)
        found[name] = {
            "run": report_of("fpga", "run", *data, "--build-dir", folder / "static"),
            "plan": report_of("fpga", "plan", *data, "--reconfigure"),
            "fold": report_of("fpga", "plan", *case.first_fold().arguments(folder)),
            "software": best_time(partial(software.fit, case.X, case.y), 0.3)[0],
        }
    return found


def _seconds(name: str, found: Report) -> dict[str, float]:
    fold = found[name]["fold"]
    an_iteration = fold["paper_reconfigured_seconds"] / fold["iterations"]
    return {
        "equation": an_iteration * PAPER_ITERATIONS[name][24],
        "printed": PAPER_HARDWARE[name],
        "reconfigured": found[name]["plan"]["fpga_seconds"],
        "static": found[name]["run"]["fpga_seconds"],
    }


def tables(found: Report) -> str:
    columns = []
    for name in SET_NAMES:
        seconds, run = _seconds(name, found), found[name]["run"]
        each, paper = run["cycles_per_iteration"], found[name]["plan"]["paper_cycles_per_iteration"]
        columns.append(
            {
                "Printed software, s": PAPER_SOFTWARE[name],
                "fitlet on the host, floating point, s": f"{found[name]['software']:.2g}",
                "The paper's equation 17, s": f"{seconds['equation']:.2f}",
                "Printed hardware, s": seconds["printed"],
                "fitlet's core, reconfigured, s": f"{seconds['reconfigured']:.3f}",
                "fitlet's core, s": f"{seconds['static']:.3f}",
                "**Lead over the printed hardware**": (
                    f"**{seconds['printed'] / seconds['static']:.1f}x**"
                ),
                "Iterations": run["iterations"],
                "Cycles each, by the paper's equation 16": f"{paper:,.0f}",
                "Cycles each, on fitlet's core": f"{each:,.0f}",
                "**Lead in cycles**": f"**{paper / each:.1f}x**",
            }
        )
    rows = [[title, *(column[title] for column in columns)] for title in columns[0]]
    return markdown(["", *SET_NAMES.values()], rows)


def draw(found: Report, figure: Figure) -> None:
    ax = figure.subplots()
    places = np.arange(len(SET_NAMES))
    colours = ("lightgrey", "grey", "C1", "C0")
    for index, (key, label) in enumerate(TIMES.items()):
        seconds = [_seconds(name, found)[key] for name in SET_NAMES]
        bars = ax.bar(
            places + 0.22 * (index - 1.5), seconds, 0.22, color=colours[index], label=label
        )
        ax.bar_label(bars, fmt="%.2f" if key == "equation" else "%.3f", size=8)
    ax.set_xticks(places, list(SET_NAMES.values()))
    ax.set(ylabel="seconds to train at 50 MHz", yscale="log", ylim=(0.01, 30))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.grid(False, axis="x")
    figure.legend(loc="outside lower center", ncols=len(TIMES))
