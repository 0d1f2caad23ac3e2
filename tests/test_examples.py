"""The Python programs in examples/."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def example(name, data):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    command = [sys.executable, ROOT / "examples" / name, data]
    return subprocess.check_output(command, text=True, env=environment)


def test_forgetting_beats_repeating_the_last_label_on_elec2(data_dir):
    printed = example("elec2_drift.py", data_dir / "streams/elec2.csv.gz")
    errors = {name.strip(): float(error) for name, error in re.findall(r"(.+) ([\d.]+)%", printed)}
    assert errors["forgetting 0.8"] < errors["repeats last label"] < errors["remembers all"]


def test_selection_finds_the_cubic_spring_of_silverbox(data_dir):
    data = data_dir / "streams/silverbox-SNLS80mV.csv.gz"
    assert "y[t-1]^3" in example("silverbox_identification.py", data)


def test_bandits_that_explore_beat_a_greedy_one_on_pendigits(data_dir):
    printed = example("bandits.py", data_dir / "more/pendigits.gz")
    right = {name: float(share) for name, share in re.findall(r"(\w+) +([\d.]+)% right", printed)}
    assert min(right["LinUCB"], right["Thompson"]) > max(80, right["greedy"])
