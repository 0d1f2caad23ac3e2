"""The FPGA core against the paper: every figure is simulated or synthesised. Takes some minutes."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

from harness import DATA, ROOT
from paper_sets import paper_sets
from suite_device import print_header, print_row

GENERAL = ["--max-rows", 1024, "--max-features", 132, "--max-words", 8192]
FULL_CHIP = ["--lanes", 66, "--input-frac-bits", 17]
ICE40 = ["--device", "hx8k", "--lanes", 14, "--input-frac-bits", 0]
BLOCKS = ("selector", "optimiser", "updater", "kernel", "other")


def _fpga(*arguments: object) -> dict[str, Any]:
    command = [
        str(ROOT / "build/dev/cli/fitlet"),
        "fpga",
        *map(str, arguments),
        "--json",
        "--quiet",
    ]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _speed(folder: Path, data: dict[str, list[object]]) -> None:
    columns = ("Iterations", "Cycles each", "Paper's", "Fewer", "Seconds", "Plan / run")
    print_header("Speed at 50 MHz", "Set", "Core", *columns)
    cases: list[tuple[str, str, list[Any]]] = [(name, "default", GENERAL) for name in data]
    cases += [("dermatology", "full chip", FULL_CHIP), ("tic-tac-toe", "iCE40", ICE40)]
    cases += [
        (name, "reconfigured", [*GENERAL, "--reconfigure"]) for name in ("dermatology", "wdbc")
    ]
    cases += [("tic-tac-toe", "reconfigured", [*GENERAL, "--reconfigure", "--max-iter", 200])]
    for name, core, options in cases:
        run = _fpga("run", *data[name], *options, "--build-dir", folder / "core")
        plan = _fpga("plan", *data[name], *options)
        each, paper = run["cycles_per_iteration"], plan["paper_cycles_per_iteration"]
        cells = f"{each:.0f}", f"{paper:.0f}", f"{paper / each:.1f}x", f"{run['fpga_seconds']:.4f}"
        print_row(name, core, run["iterations"], *cells, f"{plan['cycles'] / run['cycles']:.4f}")


def _external(folder: Path) -> None:
    X, y = load_svmlight_file(DATA / "libsvm/a1a", n_features=123)
    np.savetxt(folder / "a1a.csv", np.column_stack([X.toarray(), y]), "%d", ",")
    print_header(
        "Adult", "Input bits", "Port", "Iterations", "Cycles", "Busy", "Payload", "Plan / run"
    )
    for fraction, limit in (0, -1), (18, 100):
        options = [
            folder / "a1a.csv",
            "--external",
            "--gamma",
            0.125,
            "--input-frac-bits",
            fraction,
        ]
        options += ["--max-iter", limit]
        run, plan = _fpga("run", *options), _fpga("plan", *options)
        shares = f"{run['port_utilisation']:.1%}", f"{run['port_payload_share']:.1%}"
        ratio = f"{plan['cycles'] / run['cycles']:.4f}"
        print_row(fraction + 1, run["port_bits"], run["iterations"], run["cycles"], *shares, ratio)


def _area(data: dict[str, list[object]]) -> None:
    cores: dict[str, list[Any]] = {
        "default": [*data["wdbc"], *GENERAL],
        "reconfigured": [*data["wdbc"], *GENERAL, "--reconfigure"],
        "full chip": [*data["dermatology"], *FULL_CHIP],
        "xc7": [*data["wdbc"], *GENERAL, "--device", "xc7a35t"],
        "iCE40": [*data["tic-tac-toe"], *ICE40],
    }
    totals = ("luts", "flip_flops", "dsps", "block_rams", "fits")
    more = (*(f"{block}_luts" for block in BLOCKS), "area_saving", "fmax_mhz")
    print_header("Area", "Core", *totals, *more)
    for name, options in cores.items():
        area = _fpga("synth", *options)
        print_row(name, *(area.get(key, "") for key in (*totals, *more)))


def run() -> bool:
    """A run whose bits are not the host's fails by itself."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data: dict[str, list[object]] = {
            name: [case.write_csv(folder / f"{name}.csv"), "-C", case.C, "--gamma", case.gamma]
            for name, case in paper_sets(DATA).items()
        }
        _speed(folder, data)
        _external(folder)
        _area(data)
    return True
