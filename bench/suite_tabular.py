"""A frame with text and gaps to predictions: Tabular beside a ColumnTransformer.

Both end in the same fitlet estimator, on the same features. The peer is given its columns' kinds,
and is timed with dense and with sparse one-hot columns.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness import Row, isolated, report, warm_time

BUDGET = 0.3
#: The learner, and the rows.
CASES = [("ridge", 1_000), ("ridge", 300_000), ("SVM", 1_000), ("SVM", 10_000)]
NUMBERS = [f"reading{index}" for index in range(8)]
#: The categories of each text column.
TEXTS = {"sex": 2, "channel": 4, "month": 12, "region": 30}

#: The seconds to fit and to predict, and the predictions.
Timing = tuple[float, float, Any]


def problem(library: str, rows: int) -> tuple[Any, Any]:
    """Two of the number columns have 5% gaps."""
    import pandas as pd
    import polars as pl

    random = np.random.default_rng(0)
    columns: dict[str, Any] = {name: random.normal(50, 10, rows) for name in NUMBERS}
    y = (columns["reading2"] - columns["reading3"]) / 10 + random.normal(0, 0.3, rows)
    for name in NUMBERS[:2]:
        columns[name][random.random(rows) < 0.05] = np.nan
    for name, count in TEXTS.items():
        codes = random.integers(count, size=rows)
        columns[name] = np.array([f"{name}-{code:02}" for code in range(count)])[codes].tolist()
        y += random.normal(size=count)[codes]
    return (pd.DataFrame if library == "pandas" else pl.DataFrame)(columns), y


def contender(name: str, learner: str) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    import fitlet

    estimator = fitlet.OnlineRidge() if learner == "ridge" else fitlet.SVC(gamma=0.02)
    if name == "fitlet":
        return fitlet.Tabular(estimator)
    sparse = name == "sparse"
    columns = make_column_transformer(
        (SimpleImputer(), NUMBERS),
        (OneHotEncoder(sparse_output=sparse, handle_unknown="ignore"), list(TEXTS)),
        sparse_threshold=float(sparse),
    )
    scalers = [StandardScaler(with_mean=not sparse)] if learner == "SVM" else []
    return make_pipeline(columns, *scalers, estimator)


def time_case(name: str, library: str, learner: str, rows: int) -> Timing:
    X, y = problem(library, rows)
    y = y if learner == "ridge" else y > np.median(y)
    fit, model = warm_time(lambda: contender(name, learner).fit(X, y), BUDGET)
    predict, predicted = warm_time(lambda: model.predict(X), BUDGET)
    return fit, predict, predicted.astype(float)


def compare(library: str) -> Iterator[Row]:
    for learner, rows in CASES:
        ours = isolated(time_case, "fitlet", library, learner, rows)
        peers = {
            f"ColumnTransformer, {name}": isolated(time_case, name, library, learner, rows)
            for name in ("dense", "sparse")
        }
        # An SVM stops within its tolerance, so a row on the boundary may go either way.
        agree = min(np.isclose(ours[2], peer[2], atol=1e-6).mean() for peer in peers.values())
        for step, action in enumerate(("fit", "predict")):
            times = {name: timing[step] for name, timing in peers.items()}
            case = f"{learner}, {rows:,} rows, {action}"
            yield Row(case, ours[step], times, agree > 0.998, "same predictions")


def run() -> bool:
    reports = [report(f"Frames of {name}", compare(name)) for name in ("pandas", "Polars")]
    return all(reports)
