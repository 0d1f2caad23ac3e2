"""Cycles per update on 1 to 64 simulated cores"""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from harness import DATA
from papers.common import MNIST_IMAGES, MNIST_TRAINING, PRINTED
from reports import Report, markdown, report_of

NEEDS = MNIST_TRAINING
ROWS = 10
MESHES = "1x1,2x1,2x2,4x2,4x4,8x4,8x8"
#: The speed-up on the paper's desktop, by cores.
PAPER = {4: 3}
SERIES = {"paper": "The paper's algorithm", "fitlet": "fitlet", "plain": "fitlet, no prefetches"}


def measure(folder: Path) -> Report:
    def cycles(*options: str) -> list[tuple[int, int]]:
        chip = ("--rows", ROWS, "--mesh", MESHES, *options)
        runs = report_of("noc", "ridge", DATA / MNIST_IMAGES, *chip)["runs"]
        return [(run["threads"], run["cycles_per_row"]) for run in runs]

    return {
        "paper": cycles("--algorithm", "paper"),
        "fitlet": cycles("--algorithm", "fitlet"),
        "plain": cycles("--algorithm", "fitlet", "--no-prefetch"),
    }


def tables(found: Report) -> str:
    paper, own, plain = (dict(found[key]) for key in SERIES)
    header = [
        "Cores",
        "Printed speed-up",
        "The paper's algorithm",
        "Speed-up",
        "fitlet",
        "Speed-up",
    ]
    rows = [
        [
            cores,
            f"about {PAPER[cores]}x" if cores in PAPER else "",
            *(f"{paper[cores] / 1e3:,.0f}", f"{paper[1] / paper[cores]:.1f}x"),
            *(f"{own[cores] / 1e3:,.0f}", f"{own[1] / own[cores]:.1f}x"),
            *(f"{paper[cores] / own[cores]:.1f}x", f"{paper[cores] / plain[cores]:.1f}x"),
        ]
        for cores in paper
    ]
    return markdown([*header, "fitlet's lead", "Lead without prefetches"], rows)


def draw(found: Report, figure: Figure) -> None:
    cost, gain = figure.subplots(1, 2)
    for key, name in SERIES.items():
        cores, cycles = zip(*found[key], strict=True)
        line = ".--" if key == "plain" else "o-"
        cost.plot(cores, [count / 1e3 for count in cycles], line, label=name)
        gain.plot(cores, [cycles[0] / count for count in cycles], line)
    gain.plot(cores, cores, color="grey", linestyle=":", label="Ideal")
    gain.plot(list(PAPER), list(PAPER.values()), label="Printed, Core i7-950", **PRINTED)
    cost.set(ylabel="thousand cycles a row", yscale="log", yticks=[100, 300, 1000, 3000, 10_000])
    gain.set(ylabel="speed-up over one core", yscale="log", yticks=cores)
    gain.minorticks_off()
    for ax in cost, gain:
        ax.set_xscale("log", base=2)
        ax.set(xlabel="simulated cores", xticks=cores)
        ax.xaxis.set_major_formatter(ScalarFormatter())
        ax.yaxis.set_major_formatter(ScalarFormatter())
        ax.legend()
