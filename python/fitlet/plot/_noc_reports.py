"""What `fitlet noc ... --json` prints, as the figures take it."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Run = Mapping[str, Any]
#: The parsed output, or the path of a file that holds it.
Report = Run | str | os.PathLike[str]


def runs_of(reports: Report | Sequence[Report], key: str, command: str) -> list[Run]:
    """Return the runs of all the reports. They must have `key`, as those of `command` do."""
    if isinstance(reports, str | os.PathLike):
        return runs_of(json.loads(Path(reports).read_bytes()), key, command)
    if not isinstance(reports, Mapping):
        return [run for report in reports for run in runs_of(report, key, command)]
    runs = list(reports.get("runs", [reports]))
    if not all(key in run for run in runs):
        raise ValueError(f'the report has no "{key}"; expected the output of `{command} --json`')
    return runs


def curves_of(runs: list[Run], label: Callable[[Run], str], x: str) -> dict[str, list[Run]]:
    """Group the runs by their label, each group in the order of `x`."""
    curves: dict[str, list[Run]] = {label(run): [] for run in runs}
    for run in sorted(runs, key=lambda run: run[x]):
        curves[label(run)].append(run)
    return curves
