"""Models to and from files and bytes, and data frames and Dask through the estimators."""

import importlib
import os
import pickle
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import file_cases
from harness import ROOT, Row, best_time, isolated, report

BUDGET = 0.2
#: The estimator's name in each library, the rows and the features.
MODELS = {
    "SVC, 300 x 30": ("SVC", "SVC", 300, 30),
    "SVC, 3000 x 400": ("SVC", "SVC", 3000, 400),
    "Online ridge, 30 features": ("OnlineRidge", "FilterRLS", 300, 30),
    "Online ridge, 400 features": ("OnlineRidge", "FilterRLS", 3000, 400),
}
Times = dict[str, float]


def problem(rows: int, features: int) -> tuple[Any, Any]:
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, features))
    return X, np.sign(X[:, 0] + random.normal(size=rows))


def round_trip(save: Callable[[], Any], load: Callable[[Any], Any]) -> tuple[Times, Any]:
    saving, saved = best_time(save, BUDGET)
    loading, loaded = best_time(lambda: load(saved), BUDGET)
    return {"save": saving, "load": loading}, loaded


def store_ours(path: Path) -> list[tuple[Times, Times, bool]]:
    import fitlet

    def store(name: str, _: str, rows: int, features: int) -> tuple[Times, Times, bool]:
        X, y = problem(rows, features)
        model = getattr(fitlet, name)().fit(X, y)
        to_file, first = round_trip(lambda: model.save(path), lambda _: fitlet.load(path))
        to_bytes, second = round_trip(lambda: pickle.dumps(model, 5), pickle.loads)
        same = all((copy.predict(X) == model.predict(X)).all() for copy in (first, second))
        return to_file, to_bytes, same

    return [store(*model) for model in MODELS.values()]


def store_theirs(path: Path) -> list[tuple[dict[str, Times], Times]]:
    import joblib
    from libsvm import svmutil
    from padasip.filters import FilterRLS
    from sklearn.svm import SVC

    def write_safely(data: bytes) -> None:
        """As fitlet does: on the disk first, and then under its name."""
        draft = path.with_suffix(".draft")
        with draft.open("wb", buffering=0) as file:
            file.write(data)
            os.fsync(file.fileno())
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)

    def store(_: str, name: str, rows: int, features: int) -> tuple[dict[str, Times], Times]:
        X, y = problem(rows, features)
        # scikit-learn's Ridge keeps only weights, and so cannot go on learning.
        model = SVC().fit(X, y) if name == "SVC" else FilterRLS(features)
        ways: dict[str, Any] = {
            "pickle": (
                lambda: path.write_bytes(pickle.dumps(model, 5)),
                lambda _: pickle.loads(path.read_bytes()),
            ),
            "pickle with fsync": (
                lambda: write_safely(pickle.dumps(model, 5)),
                lambda _: pickle.loads(path.read_bytes()),
            ),
            "joblib": (lambda: joblib.dump(model, path), lambda _: joblib.load(path)),
        }
        if name == "SVC":
            native = svmutil.svm_train(y, X, "-q")
            ways["LIBSVM"] = (
                lambda: svmutil.svm_save_model(str(path), native),
                lambda _: svmutil.svm_load_model(str(path)),
            )
        to_file = {way: round_trip(*calls)[0] for way, calls in ways.items()}
        return to_file, round_trip(lambda: pickle.dumps(model, 5), pickle.loads)[0]

    return [store(*model) for model in MODELS.values()]


def models(folder: Path) -> Iterator[Row]:
    ours, theirs = isolated(store_ours, folder / "a"), isolated(store_theirs, folder / "b")
    for case, (to_file, to_bytes, same), (peers, peer) in zip(MODELS, ours, theirs, strict=True):
        for step in ("save", "load"):
            times = {way: timing[step] for way, timing in peers.items()}
            if step == "load":
                del times["pickle with fsync"]
            yield Row(f"{case}: {step}", to_file[step], times, same, "predicts alike")
        times = {"pickle": sum(peer.values())}
        yield Row(f"{case}: pickle and back", sum(to_bytes.values()), times, same, "predicts alike")


FRAME_ROWS = (1, 1000, 200_000)


def predict_frames(table: Path, model_file: Path | None) -> list[tuple[float, Any]]:
    import pandas as pd

    frame = pd.read_csv(table, sep="\t")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    if model_file:
        import fitlet

        model = fitlet.load(model_file)
    else:
        from sklearn.compose import make_column_transformer
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder

        encoder = OneHotEncoder(handle_unknown="ignore"), ["shop", "day"]
        columns = make_column_transformer(encoder, remainder="passthrough", sparse_threshold=0)
        model = make_pipeline(columns, Ridge()).fit(X, y)

    def predict(rows: Any) -> tuple[float, Any]:
        return best_time(lambda: model.predict(rows), 3 * BUDGET)

    return [predict(X.head(rows)) for rows in FRAME_ROWS]


def frames(folder: Path) -> Iterator[Row]:
    table = file_cases.write(folder / "sales.tsv", file_cases.log_of_sales, 17)
    table.write_text("\t".join(["shop", "day", *"abcdef", "y"]) + "\n" + table.read_text())
    command: list[Any] = [
        ROOT / "build/dev/cli/fitlet",
        "ridge",
        table,
        "-q",
        "-o",
        folder / "model",
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    ours = isolated(predict_frames, table, folder / "model")
    theirs = isolated(predict_frames, table, None)
    for rows, (seconds, found), (peer, expected) in zip(FRAME_ROWS, ours, theirs, strict=True):
        same = np.allclose(found, expected, rtol=1e-6, atol=1e-4)
        case = f"Predict a {rows}-row frame with text"
        yield Row(case, seconds, {"ColumnTransformer": peer}, same, "same predictions")


def fit_blocks(ours: bool, rows: int, features: int) -> tuple[float, Any]:
    from threadpoolctl import threadpool_limits

    import fitlet.dask

    dask: Any = importlib.import_module("dask")  # Its functions have no types.
    X, y = (
        dask.array.from_array(part, (rows // 16, -1)[: part.ndim]).persist()
        for part in problem(rows, features)
    )

    def normal_equations() -> Any:
        """The quickest that Dask's arrays offer, though it loses digits far from the origin."""
        gram, moments, means, mean = dask.compute(X.T @ X, X.T @ y, X.mean(axis=0), y.mean())
        penalised = gram - rows * np.outer(means, means) + np.eye(features)
        return np.linalg.solve(penalised, moments - rows * mean * means)

    def merged() -> Any:
        return fitlet.dask.fit(fitlet.OnlineRidge(), X, y).coef_

    with threadpool_limits(1, "blas"):  # Dask has a thread for each core already.
        return best_time(merged if ours else normal_equations, 3 * BUDGET)


def blocks() -> Iterator[Row]:
    for shape in ((400_000, 30), (64_000, 300)):
        seconds, found = isolated(fit_blocks, True, *shape)
        peer, expected = isolated(fit_blocks, False, *shape)
        case = "Dask, 16 blocks, {} x {}".format(*shape)
        yield Row(case, seconds, {"dask.array": peer}, np.allclose(found, expected), "same weights")


def run() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return all(
            [
                report("Saving and loading", models(Path(folder))),
                report("Data frames and Dask", [*frames(Path(folder)), *blocks()]),
            ]
        )
