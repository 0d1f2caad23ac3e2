"""Data and helpers that the ridge suites share."""

import json
import os
import subprocess

import numpy as np
from numpy.typing import NDArray

from harness import ROOT

Floats = NDArray[np.float64]


def linear_data(rows: int, features: int, outputs: int) -> tuple[Floats, Floats]:
    """Return normal features and noisy linear targets; a vector of them for one output."""
    rng = np.random.default_rng(0)
    X = rng.normal(0.5, 1.0, (rows, features))
    y = X @ rng.normal(size=(features, outputs)) + rng.normal(size=(rows, outputs))
    return X, y[:, 0].copy() if outputs == 1 else y


def difference(found: Floats, expected: Floats) -> float:
    return float(np.abs(np.ravel(found) - np.ravel(expected)).max() / np.abs(expected).max())


def native(
    contender: str, features: int, outputs: int, threads: int, *more: object
) -> dict[str, float]:
    """Run bench/one_row.cpp."""
    environment = {key: value for key, value in os.environ.items() if "OPENBLAS" not in key}
    environment["OPENBLAS_NUM_THREADS"] = str(threads if contender in ("openblas", "dlib") else 1)
    command = [ROOT / "build/dev/bench/one_row", contender, features, outputs, threads, *more]
    return json.loads(subprocess.check_output(list(map(str, command)), env=environment))
