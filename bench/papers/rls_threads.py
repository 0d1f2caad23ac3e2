"""Time per update by threads (Figure 2)"""

import os
import platform
import re
import time
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from fitlet import OnlineRidgeClassifier
from papers.common import MNIST, PRINTED
from reports import Report, markdown
from ridge_cases import native
from svm_cases import mnist

NEEDS = MNIST
ROWS = 60_000
#: Microseconds. The text gives only the ends of the figure.
PAPER = {1: 900, 4: 300}
SERIES = {"paper": "The paper's algorithm", "fitlet": "fitlet"}


def _processor() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return named[1] if named else platform.machine()


def measure(folder: Path) -> Report:
    X, _, y, _ = mnist(ROWS, 0)
    examples = list(zip(X, y.tolist(), strict=True))
    runs = []
    for threads in range(1, min(len(os.sched_getaffinity(0)), max(PAPER)) + 1):
        paper = native("paper", X.shape[1], 10, threads)["seconds"]
        model = OnlineRidgeClassifier(fit_intercept=False, n_jobs=threads)
        start = time.perf_counter()
        for x, label in examples:
            model.predict_one(x)
            model.learn_one(x, label)
        own = (time.perf_counter() - start) / len(examples)
        runs.append({"threads": threads, "paper": 1e6 * paper, "fitlet": 1e6 * own})
    return {"processor": _processor(), "runs": runs}


def tables(found: Report) -> str:
    runs = {run["threads"]: run for run in found["runs"]}
    printed = {1: f"about {PAPER[1]}", 4: f"below {PAPER[4]}"}
    rows = []
    for threads in sorted({*runs, *PAPER}):
        cells = [threads, printed.get(threads, "")]
        for key in SERIES:
            run = runs.get(threads)
            cells += [f"{run[key]:.1f}", f"{runs[1][key] / run[key]:.1f}x"] if run else ["", ""]
        rows.append(cells)
    header = ["Threads", "Printed, us"]
    header += [title for name in SERIES.values() for title in (f"{name}, us", "Speed-up")]
    return f"{markdown(header, rows)}\n\nMeasured on: {found['processor']}."


def draw(found: Report, figure: Figure) -> None:
    figure.set_size_inches(5.5, 3)
    ax = figure.subplots()
    ax.plot(list(PAPER), list(PAPER.values()), label="Printed, Core i7-950", **PRINTED)
    threads = [run["threads"] for run in found["runs"]]
    for key, name in SERIES.items():
        ax.plot(threads, [run[key] for run in found["runs"]], marker="o", label=name)
    ax.set(xlabel="threads", ylabel="microseconds a row", yscale="log", xticks=[1, 2, 3, 4])
    ax.set_yticks([10, 30, 100, 300, 1000])
    ax.yaxis.set_major_formatter(ScalarFormatter())
    ax.legend(loc="lower right")
