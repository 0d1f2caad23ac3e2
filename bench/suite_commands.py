"""Whole commands, start-up included, beside LIBSVM's programs and Python scripts.

Except on the smallest files, a script's time leaves out starting Python and its imports.
"""

import gzip
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import file_cases
from harness import DATA, ROOT, Row, best_time, format_time, isolated, report, warm_time

FITLET = ROOT / "build/dev/cli/fitlet"
BUDGET = 0.4


def timed(*command: object) -> tuple[float, bytes]:
    """Return the best time of a command whose output goes to a file, and that output."""
    with tempfile.TemporaryFile() as output:

        def once() -> None:
            output.seek(0)
            words = [str(word) for word in command]
            subprocess.run(words, stdout=output, stderr=subprocess.DEVNULL, check=True)

        seconds = best_time(once, BUDGET)[0]
        size = output.tell()
        output.seek(0)
        return seconds, output.read(size)


def script(table: Path, learner: str) -> tuple[dict[str, float], Any]:
    """Do what the commands do with Polars and scikit-learn; return the times and predictions."""
    import polars as pl
    import polars.selectors as columns
    from scipy.linalg import LinAlgWarning
    from sklearn.linear_model import Ridge, RidgeClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    warnings.simplefilter("ignore", LinAlgWarning)  # One column is a million times another.
    if learner == "svm":
        from sklearnex.svm import SVC

    def read() -> tuple[Any, Any]:
        frame = pl.read_csv(table, has_header=False)
        X = frame[:, :-1]
        if X.null_count().sum_horizontal().item() or pl.String in X.dtypes:
            numbers = columns.numeric().cast(float).fill_null(columns.numeric().mean())
            X = X.with_columns(numbers).to_dummies(columns.string())
        return X.to_numpy(), frame[:, -1].to_numpy()

    def train() -> None:
        X, y = read()
        ridge = Ridge() if y.dtype == float else RidgeClassifier()
        model = make_pipeline(StandardScaler(), SVC()) if learner == "svm" else ridge
        table.with_suffix(".pickle").write_bytes(pickle.dumps(model.fit(X, y)))

    def load() -> Any:
        return pickle.loads(table.with_suffix(".pickle").read_bytes())

    def predict() -> Any:
        predicted = load().predict(read()[0])
        pl.DataFrame(predicted).write_csv(table.with_suffix(".out"), include_header=False)
        return predicted

    times = {learner: warm_time(train, BUDGET)[0]}
    times["predict"], predicted = best_time(predict, BUDGET)
    times["score"] = best_time(lambda: load().score(*read()), BUDGET)[0]
    return times, predicted


def scripts(cases: list[tuple[Path, str]]) -> list[tuple[dict[str, float], Any]]:
    return [script(*case) for case in cases]


def agreement(lines: bytes, expected: Any) -> float:
    found = np.array(lines.split())
    if expected.dtype.kind in "fi":
        return np.isclose(found.astype(float), expected, atol=1e-6).mean()
    return (found == expected.astype(bytes)).mean()


def mnist_table(path: Path) -> Path:
    images, labels = (
        np.frombuffer(
            gzip.decompress((DATA / f"mnist/t10k-{name}-ubyte.gz").read_bytes())[top:], "u1"
        )
        for name, top in (("images-idx3", 16), ("labels-idx1", 8))
    )
    rows = np.column_stack([images.reshape(len(labels), -1), labels]).tolist()
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def tables(folder: Path) -> Iterator[Row]:
    def write(line: Any, megabytes: float) -> Path:
        return file_cases.write(folder / f"{line.__name__}{megabytes}_.csv", line, megabytes)

    def two_classes() -> str:
        x = file_cases.random.normal(size=13)
        return ",".join([*(f"{v:.4f}" for v in x[1:]), "ab"[int(x[0] + 3 * x[1] * x[2] > 0)]])

    cases = {
        "20 numbers, 20 kB": (write(file_cases.decimals, 0.02), "ridge"),
        "20 numbers, 50 MB": (write(file_cases.decimals, 50), "ridge"),
        "MNIST's test set as CSV, 18 MB": (mnist_table(folder / "mnist.csv"), "ridge"),
        "Text and gaps, 10 MB": (write(file_cases.mixed, 10), "ridge"),
        "12 numbers, 20 kB": (write(two_classes, 0.02), "svm"),
        "12 numbers, 1 MB": (write(two_classes, 1), "svm"),
    }
    imports = "import polars, sklearn.linear_model, sklearn.pipeline"
    start_up = timed(sys.executable, "-c", imports)[0]
    theirs = isolated(scripts, list(cases.values()))
    for (case, (table, learner)), (times, expected) in zip(cases.items(), theirs, strict=True):
        model = folder / "model"
        ours = {learner: timed(FITLET, learner, table, "--no-header", "-o", model)[0]}
        ours["predict"], lines = timed(FITLET, "predict", model, table)
        ours["score"] = timed(FITLET, "score", model, table)[0]
        same = agreement(lines, expected) > 0.995
        for step, seconds in ours.items():
            peer, check = times[step], "predicts alike"
            if tiny := case.endswith("kB"):
                peer, check = peer + start_up, f"{check}; {format_time(peer)} once started"
            yield Row(f"`{step}`: {case}", seconds, {"script": peer}, same, check, tiny)


def libsvm_programs(folder: Path) -> Iterator[Row]:
    def unpack(name: str, rows: int) -> Path:
        lines = gzip.decompress((DATA / f"libsvm/{name}.gz").read_bytes()).splitlines(True)
        (folder / name).write_bytes(b"".join(lines[:rows]))
        return folder / name

    for name, rows in (("satimage", 150), ("w8a", 12_000), ("letter.scale", 5000)):
        data, model, labels = unpack(name, rows), folder / "model", folder / "labels"
        times: list[dict[str, float]] = []
        scaled, predicted = [], []
        for program in ([FITLET], []):
            scaling, text = timed(*program, "svm-scale", "-l", 0, data)
            (folder / "scaled").write_bytes(text)
            training = timed(*program, "svm-train", "-c", 8, folder / "scaled", model)[0]
            predicting = timed(*program, "svm-predict", folder / "scaled", model, labels)[0]
            times.append({"svm-scale": scaling, "svm-train": training, "svm-predict": predicting})
            scaled.append(text)
            predicted.append(labels.read_bytes())
        same = agreement(predicted[0], np.array(predicted[1].split(), float)) > 0.995
        for step, seconds in times[0].items():
            right, check = (same, "predicts alike")
            if step == "svm-scale":
                right, check = scaled[0] == scaled[1], "same bytes"
            case = f"`{step}`: {name}, {rows} rows"
            yield Row(case, seconds, {"LIBSVM": times[1][step]}, right, check)


#: Recursive least squares with an intercept, as one would write it for a pipe.
STREAM_SCRIPT = """
import sys
import numpy as np
from scipy.linalg.blas import dsymv, dsyr
first = np.loadtxt(sys.argv[1], delimiter=",")
y = first[:, -1].copy()
first[:, -1] = 1
P = np.asfortranarray(np.linalg.inv(first.T @ first + np.diag([1] * (first.shape[1] - 1) + [0])))
w = P @ first.T @ y
for line in sys.stdin:
    x = np.array(line.split(","), float)
    y, x[-1] = x[-1], 1
    predicted = w @ x
    print(predicted, flush=True)
    gain = dsymv(1, P, x)
    scale = 1 / (1 + x @ gain)
    w += gain * (scale * (y - predicted))
    dsyr(-scale, gain, a=P, overwrite_a=True)
"""


def converse(command: list[Any], table: Path, flood: int) -> tuple[Any, float, Any]:
    """Return each row's round trip, the time of a row in a flood, and the first predictions."""
    rows = table.read_bytes().splitlines(True)[:3000]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes) as stream:
        assert stream.stdin
        assert stream.stdout
        trips, answers = [], []
        # Waking another core takes longer than a row does, and the scheduler's choice varies.
        cores = os.sched_getaffinity(0)
        for process in (stream.pid, 0):
            os.sched_setaffinity(process, {min(cores)})
        for row in rows:
            start = time.perf_counter()
            stream.stdin.write(row)
            stream.stdin.flush()
            answers.append(stream.stdout.readline())
            trips.append(time.perf_counter() - start)
        for process in (stream.pid, 0):
            os.sched_setaffinity(process, cores)
        start = time.perf_counter()
        with subprocess.Popen(["head", f"-n{flood}", table], stdout=stream.stdin):
            while flood_left := flood - (len(answers) - len(rows)):
                answers += [b""] * min(
                    flood_left, os.read(stream.stdout.fileno(), 1 << 16).count(b"\n")
                )
        seconds = (time.perf_counter() - start) / flood
        stream.stdin.close()
    return np.array(trips[1:]), seconds, answers[: len(rows)]


def streams(folder: Path) -> Iterator[Row]:
    first = file_cases.write(folder / "first.csv", file_cases.decimals, 0.02)
    table = file_cases.write(folder / "stream.csv", file_cases.decimals, 40)
    timed(FITLET, "ridge", first, "-o", folder / "live")
    trips, seconds, found = converse([FITLET, "stream", folder / "live"], table, 200_000)
    peer = [sys.executable, "-c", STREAM_SCRIPT, first]
    their_trips, theirs, expected = converse(peer, table, 30_000)
    same = np.allclose(np.array(found, float), np.array(expected, float))
    yield Row(
        "`stream`: a row of many, 20 numbers", seconds, {"script": theirs}, same, "predicts alike"
    )
    echo = np.median(converse(["cat"], table, 1)[0])
    tail = f"predicts alike; p99 {format_time(np.quantile(trips, 0.99))}; cat {format_time(echo)}"
    times = {"script": float(np.median(their_trips))}
    yield Row("`stream`: median round trip of a row", float(np.median(trips)), times, same, tail)


def run() -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return all(
            [
                report("Commands on tables", tables(folder)),
                report("LIBSVM's commands", libsvm_programs(folder)),
                report("A stream through pipes", streams(folder)),
            ]
        )
