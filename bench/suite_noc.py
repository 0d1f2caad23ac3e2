"""The mesh simulator beside BookSim 2: agreement, and simulated cycles a second.

BookSim (revision 28f43299) is packaged nowhere, so its figures are recorded: the latencies of a 4x4
mesh in noc_booksim.csv, where a saturated load has none, and its speed on one Zen 5 core here.
"""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

from harness import Row, report
from reports import Report, print_table, report_of

BOOKSIM_CYCLES_PER_SECOND = {"0.01": 399e3, "0.10": 137e3, "0.30": 56e3, "0.50": 35e3}

with Path(__file__).with_name("noc_booksim.csv").open() as file:
    CURVES = {
        setting: list(points)
        for setting, points in itertools.groupby(
            csv.DictReader(file), lambda row: (row["vcs"], row["packet_flits"], row["pattern"])
        )
    }


def traffic(vcs: str, flits: str, pattern: str, *options: str) -> Report:
    setting = ("--vcs", vcs, "--packet-flits", flits, "--pattern", pattern)
    return report_of("noc", "traffic", *setting, *options)


def speeds() -> Iterator[Row]:
    setting = ("4", "5", "uniform")
    latencies = {point["load"]: point["packet_latency"] for point in CURVES[setting]}
    for load, peer_rate in BOOKSIM_CYCLES_PER_SECOND.items():
        runs = [traffic(*setting, "--load", load) for _ in range(5)]
        seconds = min(run["seconds"] / run["cycles"] for run in runs)
        found, expected = runs[0]["packet_latency"], float(latencies[load])
        yield Row(
            f"load {load}",
            seconds,
            {"BookSim, recorded": 1 / peer_rate},
            abs(found / expected - 1) < 0.05,
            f"latency {found:.2f} against {expected:.2f}",
        )


def compare_curves() -> bool:
    rows = []
    agree = True
    for setting, points in CURVES.items():
        sweep = traffic(*setting, "--sweep")
        latencies = {run["load"]: run["packet_latency"] for run in sweep["runs"]}
        saturation = float(points[-1]["load"])
        error = max(
            abs(latencies[float(point["load"])] / float(point["packet_latency"]) - 1)
            for point in points
            if float(point["load"]) <= 0.8 * saturation
        )
        cells = [*setting, f"{error:.1%}", f"{sweep['saturation_load']:.2f}", f"{saturation:.2f}"]
        rows.append(cells)
        agree &= error < 0.05 and abs(sweep["saturation_load"] - saturation) < 0.0201
    columns = ["Worst latency error up to 80%", "Saturates at", "BookSim at"]
    print_table("Latency curves", ["VCs", "Flits", "Pattern", *columns], rows)
    return agree


def run() -> bool:
    correct = report("A simulated cycle: 4x4, uniform, 4 VCs, 5 flits, one thread", speeds())
    return compare_curves() and correct
