"""The coefficients after every row: OnlineRidge.path beside the Polars plug-ins.

Each library starts from its own kind of table, already in memory, and has both cores. The time is
that of one row. The plug-ins solve least squares, so alpha is tiny.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from harness import Row, isolated, report, warm_time

BUDGET = 0.2
WINDOW = 250
ALPHA = 1e-9
#: The features, and the rows.
CASES = [(1, 1_000_000), (3, 500_000), (10, 100_000), (30, 40_000)]
PEERS = ("polars-ds", "polars-ols")


def problem(features: int, rows: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    return X, X @ random.normal(size=features) + 1 + random.normal(size=rows)


def plug_in(name: str, X: Any, y: Any, window: int | None) -> tuple[Callable[[], Any], Any]:
    """Return the work, and how to get the last row's weights from its result."""
    import polars as pl
    import polars_ds
    import polars_ols

    names = [f"x{j}" for j in range(X.shape[1])]
    frame = pl.DataFrame(X, names).with_columns(y=y).rechunk()
    query: Any
    if name == "polars-ds":
        shared: Any = {"target": "y", "add_bias": True}
        query = (
            polars_ds.rolling_lin_reg(*names, window_size=window, **shared)
            if window
            else polars_ds.recursive_lin_reg(*names, start_with=WINDOW, **shared)
        )
        return lambda: frame.select(query), lambda result: result.item(-1, 0)["coeffs"]
    shared = {"add_intercept": True, "mode": "coefficients"}
    if window:
        rolling = polars_ols.RollingKwargs(window_size=window, min_periods=window)
        query = polars_ols.compute_rolling_least_squares(
            "y", *names, rolling_kwargs=rolling, **shared
        )
    else:
        prior = polars_ols.RLSKwargs(initial_state_covariance=1e6)
        query = polars_ols.compute_recursive_least_squares("y", *names, rls_kwargs=prior, **shared)
    return lambda: frame.select(query), lambda result: list(result.item(-1, 0).values())


def time_case(name: str, features: int, rows: int, window: int | None) -> tuple[float, float]:
    """Return the seconds a row, and the error of the last row's weights."""
    X, y = problem(features, rows)
    if name == "fitlet":
        from fitlet import OnlineRidge

        seconds, path = warm_time(lambda: OnlineRidge(ALPHA, window=window).path(X, y), BUDGET)
        weights = path.coef[-1]
    else:
        work, last_weights = plug_in(name, X, y, window)
        seconds, result = warm_time(work, BUDGET)
        weights = np.array(last_weights(result)[:features])
    held = slice(-(window or rows), None)
    exact = np.linalg.lstsq(X[held] - X[held].mean(axis=0), y[held])[0]
    return seconds / rows, float(np.abs(weights - exact).max() / np.abs(exact).max())


def compare(window: int | None) -> Iterator[Row]:
    for features, rows in CASES:
        seconds, error = isolated(time_case, "fitlet", features, rows, window)
        peers = {name: isolated(time_case, name, features, rows, window) for name in PEERS}
        times = {name: timing[0] for name, timing in peers.items()}
        # Least squares differs from the ridge by about alpha over the rows.
        agree = max(error, *(timing[1] for timing in peers.values())) < 1e-9
        yield Row(f"{rows:,} x {features}", seconds, times, agree, f"error {error:.0e}")


def run() -> bool:
    titles = {WINDOW: f"Paths, window of {WINDOW}", None: "Paths, expanding window"}
    reports = [report(title, compare(window)) for window, title in titles.items()]
    return all(reports)
