"""File to rows: fitlet's readers beside pandas and scikit-learn."""

import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from harness import ROOT, Row, best_time, isolated, report

Timing = tuple[float, int, float]
random = np.random.default_rng(0)


def decimals() -> str:
    return ",".join(f"{value:.5f}" for value in random.normal(size=21))


def full_precision() -> str:
    return ",".join(map(repr, random.normal(size=21).tolist()))


def pixels() -> str:
    values = random.integers(256, size=784) * (random.random(784) < 0.2)
    return ",".join(map(str, [*values, random.integers(10)]))


def mixed() -> str:
    age = "" if random.random() < 0.05 else random.integers(90)
    city, label = random.choice(["Oslo", "Rome", '"Lima, PE"']), random.choice(["yes", "no"])
    return (
        f"{age},{city},{random.normal():.3f},{random.integers(10**6)},{random.random():.6f},{label}"
    )


def binary_pairs() -> str:
    indices = np.sort(random.choice(123, 14, replace=False)) + 1
    return " ".join([random.choice(["+1", "-1"]), *(f"{index}:1" for index in indices)])


def real_pairs() -> str:
    indices = np.sort(random.choice(50_000, 70, replace=False)) + 1
    return " ".join([str(random.integers(5)), *(f"{i}:{random.random():.6g}" for i in indices)])


def write(path: Path, line: Callable[[], str], megabytes: int) -> None:
    """Write a megabyte of lines, as many times as it takes."""
    lines = []
    size = 0
    while size < 1e6:
        lines.append(line() + "\n")
        size += len(lines[-1])
    path.write_text("".join(lines) * megabytes)


def with_pandas(path: Path) -> Timing:
    import pandas as pd

    seconds, frame = best_time(lambda: pd.read_csv(path, header=None))
    features = frame.iloc[:, :-1]
    numbers = features.select_dtypes("number")
    # fitlet fills with the mean, and gives each text column a single 1.
    texts = len(frame) * (features.shape[1] - numbers.shape[1])
    return seconds, len(frame), numbers.mean().sum() * len(frame) + texts


def with_scikit_learn(path: Path) -> Timing:
    from sklearn.datasets import load_svmlight_file

    seconds, (X, _) = best_time(lambda: load_svmlight_file(path))
    return seconds, X.shape[0], X.sum()


def compare(
    cases: dict[str, Callable[[], str]], peer: str, read: Callable[[Path], Timing]
) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data"
        for name, line in cases.items():
            for megabytes in (1, 200):
                write(path, line, megabytes)
                output = subprocess.check_output([ROOT / "build/dev/bench/read_file", path])
                seconds, rows, total = map(float, output.split())
                their_seconds, their_rows, their_total = isolated(read, path)
                same = rows == their_rows and math.isclose(total, their_total, rel_tol=1e-8)
                case = f"{name}, {megabytes} MB"
                yield Row(case, seconds, {peer: their_seconds}, same, "same rows and sum")


def run() -> bool:
    tables = {
        "5 decimals": decimals,
        "17 digits": full_precision,
        "784 pixels": pixels,
        "Text, quotes, gaps": mixed,
    }
    sparse = {"14 ones a row": binary_pairs, "70 reals a row": real_pairs}
    return all(
        [
            report("CSV to rows", compare(tables, "pandas", with_pandas)),
            report("LIBSVM to rows", compare(sparse, "scikit-learn", with_scikit_learn)),
        ]
    )
