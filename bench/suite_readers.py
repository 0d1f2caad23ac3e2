"""File to rows: fitlet's readers beside Polars, PyArrow, pandas, scikit-learn and NumPy.

fitlet finds the layout and the types, fills gaps, encodes categories and ends with a row-major
matrix. The table readers are told the layout, and stop at a frame of columns; only "Polars to a
matrix" goes on to the same features.
"""

import gzip
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import file_cases
from harness import DATA, ROOT, Row, best_time, isolated, report, warm_time

#: The seconds, the rows, and the sum of the features if the peer is the one to check against.
Timing = tuple[float, int, float | None]
Peers = dict[str, Callable[[Path], Timing]]
BUDGET = 0.3


def delimiter(path: Path) -> str:
    return "\t" if ".tsv" in path.suffixes else ","


def with_polars(path: Path) -> Timing:
    import polars as pl

    seconds, frame = warm_time(
        lambda: pl.read_csv(path, has_header=False, separator=delimiter(path)), BUDGET
    )
    return seconds, len(frame), None


def with_polars_to_matrix(path: Path) -> Timing:
    import polars as pl
    from polars.selectors import numeric, string

    def read() -> Any:
        frame = pl.read_csv(path, has_header=False, separator=delimiter(path))[:, :-1]
        if pl.String in frame.dtypes:
            filled = numeric().cast(float).fill_null(numeric().mean())
            frame = frame.with_columns(filled).to_dummies(string())
        return frame.to_numpy().astype(np.float64, copy=False)

    seconds, X = warm_time(read, BUDGET)
    return seconds, len(X), X.sum()


def with_pyarrow(path: Path) -> Timing:
    from pyarrow import csv

    options = (
        csv.ReadOptions(autogenerate_column_names=True),
        csv.ParseOptions(delimiter=delimiter(path)),
    )
    seconds, table = warm_time(lambda: csv.read_csv(path, *options), BUDGET)
    return seconds, len(table), None


def with_pandas(path: Path) -> Timing:
    import pandas as pd

    seconds, frame = warm_time(lambda: pd.read_csv(path, header=None, sep=delimiter(path)), BUDGET)
    return seconds, len(frame), None


def with_scikit_learn(path: Path) -> Timing:
    from sklearn.datasets import load_svmlight_file

    seconds, (X, _) = best_time(lambda: load_svmlight_file(str(path)), BUDGET)
    return seconds, X.shape[0], X.sum()


def with_numpy(path: Path) -> Timing:
    def read() -> Any:
        if path.suffix == ".npy":
            return np.load(path).astype(np.float64, order="C", copy=False)[:, :-1]
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16) / 255

    seconds, X = warm_time(read, BUDGET)
    return seconds, len(X) if X.ndim == 2 else len(X) // 784, X.sum()


def each(read: Callable[[Path], Timing], paths: list[Path]) -> list[Timing]:
    return [read(path) for path in paths]


def compare(files: dict[str, Path], peers: Peers) -> Iterator[Row]:
    theirs = {name: isolated(each, read, list(files.values())) for name, read in peers.items()}
    for place, (case, path) in enumerate(files.items()):
        output = subprocess.check_output([ROOT / "build/dev/bench/read_file", path, str(BUDGET)])
        seconds, rows, total = map(float, output.split())
        timings = {name: all_files[place] for name, all_files in theirs.items()}
        same = all(
            rows == their_rows
            and (their_sum is None or math.isclose(total, their_sum, rel_tol=1e-8))
            for _, their_rows, their_sum in timings.values()
        )
        times = {name: timing[0] for name, timing in timings.items()}
        yield Row(case, seconds, times, same, "same rows and sum")


def text_files(folder: Path, lines: dict[str, Callable[[], str]], large: int) -> dict[str, Path]:
    files = {}
    for name, line in lines.items():
        suffix = ".tsv" if "\t" in line() else ".txt"
        for size in (1, large):
            path = folder / f"{line.__name__}{size}{suffix}"
            files[f"{name}, {size} MB"] = file_cases.write(path, line, size)
    return files


def tables(folder: Path) -> Iterator[Row]:
    lines = {
        "5 decimals": file_cases.decimals,
        "17 digits": file_cases.full_precision,
        "784 pixels": file_cases.pixels,
        "Text, quotes, gaps": file_cases.mixed,
        "TSV, 43 categories": file_cases.log_of_sales,
    }
    files = text_files(folder, lines, 100)
    files["Gzip, 5 decimals, 30 MB"] = packed = folder / "decimals.csv.gz"
    packed.write_bytes(gzip.compress(files["5 decimals, 1 MB"].read_bytes() * 30, 4))
    peers: Peers = {"Polars": with_polars, "PyArrow": with_pyarrow, "pandas": with_pandas}
    return compare(files, peers | {"Polars to a matrix": with_polars_to_matrix})


def sparse(folder: Path) -> Iterator[Row]:
    lines = {"14 ones a row": file_cases.binary_pairs, "70 reals a row": file_cases.real_pairs}
    files = text_files(folder, lines, 30) | {"Gzip, ijcnn1": DATA / "libsvm/ijcnn1.gz"}
    return compare(files, {"scikit-learn": with_scikit_learn})


def arrays(folder: Path) -> Iterator[Row]:
    files = {"IDX, gzip, MNIST": DATA / "mnist/train-images-idx3-ubyte.gz"}
    values = file_cases.random.normal(size=(250_000, 51))
    shapes: dict[str, Any] = {
        "float64, 1 MB": values[:2500],
        "float64, 100 MB": values,
        "float32, 50 MB": values.astype(np.float32),
        "Fortran order, 100 MB": np.asfortranarray(values),
    }
    for name, array in shapes.items():
        files[f".npy, {name}"] = folder / f"{len(files)}.npy"
        np.save(files[f".npy, {name}"], array)
    return compare(files, {"NumPy": with_numpy})


def run() -> bool:
    correct = []
    for title, rows in {"Tables": tables, "LIBSVM files": sparse, "Arrays": arrays}.items():
        with tempfile.TemporaryDirectory() as folder:
            correct.append(report(f"{title} to rows", rows(Path(folder))))
    return all(correct)
