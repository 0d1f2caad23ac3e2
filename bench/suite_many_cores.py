"""A model of large fits on many cores, checked against two real ones. See many_cores.cpp."""

import json
import subprocess

from harness import ROOT, format_time

PROGRAM = ROOT / "build/dev/bench/many_cores"


def measure(job: str, cores: int, mode: str) -> dict[str, float]:
    return dict(json.loads(subprocess.check_output([PROGRAM, job, str(cores), mode])))


def run() -> bool:
    print("\n### A model of many cores\n")
    print("| Job | One core | 2, measured | 2, model | 16, model | 64, model | Peak MB, 1 / 64 |")
    print("|---|---|---|---|---|---|---|")
    for job in subprocess.check_output([PROGRAM], text=True).splitlines():
        alone = min((measure(job, 1, "threads") for _ in range(2)), key=lambda one: one["seconds"])
        teams = [(2, "threads"), (2, "model"), (16, "model"), (64, "model")]
        gains = [f"{alone['seconds'] / measure(job, *team)['seconds']:.1f}x" for team in teams]
        peaks = [f"{each['peak_bytes'] / 1e6:.0f}" for each in (alone, measure(job, 64, "threads"))]
        cells = [job, format_time(alone["seconds"]), *gains, " / ".join(peaks)]
        print("|", " | ".join(cells), "|", flush=True)
    return True
