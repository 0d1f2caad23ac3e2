"""Data and helpers that the ridge suites share."""

import json
import os
import subprocess
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

from harness import ROOT, free_openblas, held_to_avx2

Floats = NDArray[np.float64]


def linear_data(rows: int, features: int, outputs: int) -> tuple[Floats, Floats]:
    """Return normal features and noisy linear targets; a vector of them for one output."""
    rng = np.random.default_rng(0)
    X = rng.normal(0.5, 1.0, (rows, features))
    y = X @ rng.normal(size=(features, outputs)) + rng.normal(size=(rows, outputs))
    return X, y[:, 0].copy() if outputs == 1 else y


def in_form(X: Floats, form: str) -> Any:
    """Return the same rows as another kind of input."""
    if form == "frame":
        return pandas.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])])
    dtype = np.float32 if form == "float32" else np.float64
    return np.asarray(X, dtype, "F" if form == "Fortran" else "C")


def difference(found: Floats, expected: Floats) -> float:
    return float(np.abs(np.ravel(found) - np.ravel(expected)).max() / np.abs(expected).max())


def native(
    contender: str, features: int, outputs: int, threads: int, *more: object
) -> dict[str, float]:
    """Run bench/one_row.cpp."""
    free_openblas()
    blas_threads = threads if contender in ("openblas", "dlib") else 1
    environment = os.environ | {"OPENBLAS_NUM_THREADS": str(blas_threads)}
    program = ROOT / "build/dev/bench" / ("one_row_avx2" if held_to_avx2() else "one_row")
    command = [program, contender, features, outputs, threads, *more]
    return json.loads(subprocess.check_output(list(map(str, command)), env=environment))
