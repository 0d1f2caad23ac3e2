"""The programs in examples/."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")} | options.pop("env", {})
    done = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_forgetting_beats_repeating_the_last_label_on_elec2(data_dir):
    printed = run(
        sys.executable, ROOT / "examples/elec2_drift.py", data_dir / "streams/elec2.csv.gz"
    )
    errors = {name.strip(): float(error) for name, error in re.findall(r"(.+) ([\d.]+)%", printed)}
    assert errors["forgetting 0.8"] < errors["repeats last label"] < errors["remembers all"]


def test_selection_finds_the_cubic_spring_of_silverbox(data_dir):
    data = data_dir / "streams/silverbox-SNLS80mV.csv.gz"
    assert "y[t-1]^3" in run(sys.executable, ROOT / "examples/silverbox_identification.py", data)
