"""Draws docs/performance.png from the tables of docs/performance.md."""

import re

from matplotlib.figure import Figure

from harness import ROOT

PAGE = ROOT / "docs/performance.md"
#: Each line of the chart: the heading above its tables, and their column.
LINES = {
    "SVM predict": ("Fit and predict", "Predict lead"),
    "SVM fit": ("Fit and predict", "Fit lead"),
    "SVM grid search": ("Tuning", "Lead"),
    "Ridge fit": ("Batches", "Fit lead"),
    "Ridge predict": ("Batches", "Predict lead"),
    "Ridge, one row, Python": ("One row at a time", "Python lead"),
    "Ridge, one row, C++": ("One row at a time", "C++ lead"),
    "Reading CSV": ("Tables", "Lead"),
    "Saving and loading": ("Models", "Lead"),
}


def leads(page: str, heading: str, column: str) -> list[float]:
    section = page.split(f"# {heading}\n")[1].split("\n#")[0]
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE):
        header, _, *rows = (
            [cell.strip() for cell in line.split("|")] for line in table.splitlines()
        )
        if column in header:
            cells = [row[header.index(column)] for row in rows if not row[1].startswith("**")]
            found += [float(cell.removesuffix("x")) for cell in cells if cell]
    return found


def main() -> None:
    figure = Figure((7.5, 3.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    for place, source in enumerate(LINES.values()):
        found = leads(PAGE.read_text(), *source)
        colours = ["tab:blue" if lead >= 1 else "tab:red" for lead in found]
        axes.scatter(found, [place] * len(found), 28, colours, alpha=0.6, linewidths=0, zorder=2)
    ticks = [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="fitlet's speed over the fastest peer's; a dot for each case")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(LINES)), list(LINES))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
