"""The time penalty of reconfiguration (Figure 4)"""

from pathlib import Path

from matplotlib.figure import Figure

from harness import DATA
from paper_sets import FILES, GENERAL_CORE, paper_sets
from papers.common import PRINTED, SET_NAMES
from reports import Report, markdown, report_of

NEEDS = FILES
#: Every iteration takes the same cycles, so a few show the penalty.
ITERATIONS = 100
#: The time of one load, in microseconds: on the paper's device, and along its curve.
PAPER_RELOAD = 274
RELOADS = (0, 100, 200, PAPER_RELOAD, 400, 502)
BYTES_A_MICROSECOND = 400
#: Percent.
PAPER = {"dermatology": 6.5, "wdbc": 16.5, "tic-tac-toe": 10}


def measure(folder: Path) -> Report:
    found = {}
    for name, case in paper_sets(DATA).items():
        data = (*case.first_fold().arguments(folder), *GENERAL_CORE, "--max-iter", ITERATIONS)
        sizes = [max(1, BYTES_A_MICROSECOND * reload) for reload in RELOADS]
        static = report_of("fpga", "run", *data, "--build-dir", folder / "static")
        shared = report_of("fpga", "run", *data, "--reconfigure", "--build-dir", folder / "shared")
        found[name] = {
            "plans": [
                report_of("fpga", "plan", *data, "--bitstream-bytes", size) for size in sizes
            ],
            "simulated": 100 * (shared["cycles"] / static["cycles"] - 1),
        }
    return found


def tables(found: Report) -> str:
    rows = []
    for name, title in SET_NAMES.items():
        plan = found[name]["plans"][RELOADS.index(PAPER_RELOAD)]
        penalties = f"{plan['paper_time_penalty']:.2%}", f"{found[name]['simulated']:.0f}%"
        rows.append([title, plan["rows"], f"{PAPER[name]}%", *penalties])
    header = [f"At {PAPER_RELOAD} us", "Rows", "Printed", "The paper's equations", "fitlet's core"]
    return markdown(header, rows)


def draw(found: Report, figure: Figure) -> None:
    paper, own = figure.subplots(1, 2)
    at = [PAPER_RELOAD] * len(SET_NAMES)
    for ax, key in (paper, "paper_time_penalty"), (own, "time_penalty"):
        for name, title in SET_NAMES.items():
            ax.plot(RELOADS, [100 * plan[key] for plan in found[name]["plans"]], label=title)
        ax.axvline(PAPER_RELOAD, color="grey", linestyle="--", linewidth=1)
        ax.set(xlabel="time of one load (microseconds)", ylabel="time penalty (%)")
    paper.plot(at, list(PAPER.values()), label="Printed", **PRINTED)
    own.plot(at, [found[name]["simulated"] for name in SET_NAMES], "ko", label="Simulated")
    paper.set_title("The paper's core, by its equations")
    own.set_title("fitlet's core, as planned")
    paper.legend(loc="upper left")
    own.legend(handles=own.lines[-1:], loc="upper left")
