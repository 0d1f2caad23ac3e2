"""OnlineRidge.path against a batch solve in 300 digits, and against learning the rows in turn."""

import pickle
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import fitlet
import fitlet.plot
from fitlet import OnlineRidge
from support.exact_ridge import exact_ridge

ROWS, WINDOW = 130, 40


def problem(rows=ROWS, features=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    return X, X @ np.arange(1.0, features + 1) + 5 + random.normal(size=rows)


def hard_problem(kind):
    X, y = problem()
    weights = np.ones(ROWS)
    match kind:
        case "spike":
            X[41, 0], y[50] = 1e8, -1e8
        case "spike that the target follows":
            X[40, 1] += 1e8
            y[40] += 2e8
        case "spike in every column":
            X[40] *= 1e8
        case "spike in the first row":
            X[0, 2] = 1e12
        case "spike of little weight":
            X[[0, 40, 41], 0], weights[[0, 40, 41]] = 1e9, [1e-18, 0, 1e-18]
        case "offset":
            X, y = X + np.array([1.7e9, -1e6, 0]), y + 1e9
        case "jump":
            X[45:, 0] += 1e7
        case "stuck":
            X[20:, 1] = 1e6 + 0.1
        case "collinear":
            X[:, :2] = np.round(X[:, :2] * 64)
            X[:, 2] = X[:, 0] + X[:, 1]
        case "nearly collinear":
            X[:, 2] = X[:, 0] + 1e-4 * X[:, 2]
        case "scales":
            X = X * [1e-6, 1, 1e6]
    return X, y, weights


HARD = ["spike", "spike that the target follows", "spike in the first row", "offset", "jump"]
HARD += [
    "spike in every column",
    "spike of little weight",
    "stuck",
    "collinear",
    "nearly collinear",
    "scales",
]


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(
    ("window", "alpha"), [(WINDOW, 1.0), (WINDOW, 1e-2), (WINDOW, 1e-9), (None, 1e-9)]
)
def test_a_path_keeps_nine_digits(kind, window, alpha):
    X, y, weights = hard_problem(kind)
    path = OnlineRidge(alpha, window=window).path(X, y, weights)
    for row in (9, 39, 40, 42, 79, 80, 82, 90, ROWS - 1):
        held = slice(max(0, row + 1 - (window or ROWS)), row + 1)
        exact = exact_ridge(X[held], y[held], alpha, sample_weight=weights[held])
        size = np.abs(exact.coef).max()
        assert np.abs(path.coef[row] - exact.coef).max() <= 1e-9 * size, row
        terms = abs(exact.intercept) + size * np.abs(X[held].mean(axis=0)).sum()
        assert abs(path.intercept[row] - exact.intercept) <= 1e-9 * terms, row


@pytest.mark.parametrize("kind", HARD)
def test_forgetting_keeps_nine_digits(kind):
    X, y, weights = hard_problem(kind)
    for rows in (45, ROWS):
        model = OnlineRidge(1e-3, forgetting=0.8)
        path = model.path(X[:rows], y[:rows], weights[:rows])
        decayed = weights[:rows] * 0.8 ** np.arange(rows)[::-1]
        exact = exact_ridge(X[:rows], y[:rows], model.penalty_, sample_weight=decayed)
        assert np.abs(path.coef[-1] - exact.coef).max() <= 1e-9 * np.abs(exact.coef).max()


def test_a_doubtful_window_goes_on_over_gaps_and_from_kept_rows():
    """Powers of the time, whose variance inflation factors are about 1e10."""
    X, y = np.linspace(1, 2, ROWS)[:, None] ** np.arange(1, 5), problem()[1]
    y[::9] = np.nan
    model = OnlineRidge(1e-12, time_window=30).partial_fit(X[:50], y[:50], times=np.arange(50))
    path = model.path(X[50:], y[50:], times=np.arange(50, ROWS))
    for row in (50, 53, 64, 100, ROWS - 2):
        held = [at for at in range(row - 29, row + 1) if at % 9]
        exact = exact_ridge(X[held], y[held], 1e-12)
        assert_allclose(path.coef[row - 50], exact.coef, rtol=1e-12)
        assert path.intercept[row - 50] == pytest.approx(exact.intercept, rel=1e-12)
        assert path.predicted[row - 49] == pytest.approx(X[row + 1] @ exact.coef + exact.intercept)


def test_predictions_lose_no_digits_to_an_offset():
    X, y = problem()
    X = np.round(X * 1024) / 1024
    for window in (None, WINDOW):
        near, far = (OnlineRidge(window=window).path(X + by, y) for by in (0, 2.0**33))
        assert_allclose(far.predicted, near.predicted, atol=1e-12)


OPTIONS = [
    {},
    {"forgetting": 0.9},
    {"window": 1},
    {"window": 3, "alpha": 1e-3},
    {"window": 20},
    {"window": 20, "fit_intercept": False},
    {"window": 20, "random_features": 5},
    {"huber": 2},
    {"window": 20, "huber": 2},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@settings(max_examples=10)
@given(st.integers(0, 2**32), st.lists(st.integers(1, 59), max_size=2, unique=True))
def test_in_any_chunks_it_is_learning_the_complete_rows_in_turn(options, seed, cuts):
    random = np.random.default_rng(seed)
    X, y = problem(60, 4, seed)
    weights = random.choice([0, 0.5, 1, 3], 60)
    X[random.random(60) < 0.1, 2] = y[random.random(60) < 0.1] = np.nan
    plain, model = OnlineRidge(**options), OnlineRidge(**options)
    for each in (plain, model):
        each.fit(*problem(7, 4))
    coef, intercept, predicted = [], [], []
    for x, target, weight in zip(X, y, weights, strict=True):
        predicted.append(np.nan if np.isnan(x).any() else plain.predict_one(x))
        if not np.isnan(x.sum() + target):
            plain.learn_one(x, target, weight)
        coef.append(plain.coef_)
        intercept.append(plain.intercept_)

    parts = [model.path(X[at], y[at], weights[at]) for at in np.split(np.arange(60), sorted(cuts))]
    for name, expected in (("coef", coef), ("intercept", intercept), ("predicted", predicted)):
        assert_allclose(
            np.concatenate([getattr(part, name) for part in parts]), expected, atol=1e-9
        )
    assert model.n_samples_seen_ == plain.n_samples_seen_
    assert_allclose(
        model.prequential(*problem(30, 4)), plain.prequential(*problem(30, 4)), atol=1e-9
    )


def test_threads_layouts_and_targets_change_nothing():
    X, y = problem(9000, 4)
    X, y[::7] = X.astype(np.float32), np.nan
    expected = OnlineRidge(window=100, n_jobs=1).path(X.astype(float), y)
    for rows in (X, np.asfortranarray(X), scipy.sparse.csr_array(X), pd.DataFrame(X)):
        found = OnlineRidge(window=100, n_jobs=2).path(rows, np.c_[y, -y])
        assert_allclose(found.coef[:, 0], expected.coef, atol=1e-12)
        assert_allclose(found.predicted[:, 1], -expected.predicted, atol=1e-12)
    assert (found.coef.shape, found.intercept.shape) == ((9000, 2, 4), (9000, 2))


@given(st.integers(0, 2**32), st.lists(st.integers(1, 89), max_size=3, unique=True))
def test_a_time_window_goes_on_from_a_pickle(seed, cuts):
    random = np.random.default_rng(seed)
    X, y = problem(90, 2, seed)
    times = random.choice([0, 1, 2, 40], 90, p=[0.3, 0.4, 0.27, 0.03]).cumsum().astype(float)
    times[random.random(90) < 0.05] = y[random.random(90) < 0.05] = np.nan
    complete = ~np.isnan(times + y)
    model = OnlineRidge(time_window=25)
    for rows in np.split(np.arange(90), sorted(cuts)):
        if random.random() < 0.3:
            model.partial_fit(X[rows], y[rows], times=times[rows])
            found = {}
        else:
            found = dict(
                zip(rows, model.path(X[rows], y[rows], times=times[rows]).coef, strict=True)
            )
        model = pickle.loads(pickle.dumps(model))
        for row, coef in [*found.items(), (rows[-1], model.coef_)]:
            before = complete & (np.arange(90) <= row)
            held = before & (times > times[before].max(initial=0) - 25)
            Z = X[held] - X[held].sum(axis=0) / max(1, held.sum())
            assert_allclose(coef, np.linalg.solve(Z.T @ Z + np.eye(2), Z.T @ y[held]), atol=1e-10)
    assert model.n_samples_seen_ == complete.sum()


TICKS = pd.date_range("2021-03-28 00:59:58.000000001", periods=ROWS, freq="100ms")
DAYS = pd.date_range("2021-03-01", periods=ROWS)
EVEN_TIMES = {
    "tenths": (1.2, np.arange(ROWS) / 10 + 1000),
    "nanoseconds": (12, 1_700_000_000_000_000_001 + np.arange(ROWS)),
    "datetime64": ("1200ms", TICKS.to_numpy()),
    "a zone whose clocks change": (
        "1.2s",
        pd.Series(TICKS, dtype="M8[ns]").dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"),
    ),
    "texts": (np.timedelta64(1200, "ms"), TICKS.astype(str).tolist()),
    "durations": (pd.Timedelta("1.2s"), TICKS - TICKS[0]),
    "periods": ("12D", DAYS.to_period()),
    "dates": (timedelta(12), list(DAYS.date)),
    "datetimes": (
        "12h",
        [datetime(1500, 1, 1, tzinfo=timezone.utc) + timedelta(hours=k) for k in range(ROWS)],
    ),
    "Polars dates": ("12d", pl.Series(list(DAYS.date))),
    "Polars times": ("12d", pl.Series(DAYS.to_numpy()).dt.replace_time_zone("Asia/Tokyo")),
}


@pytest.mark.parametrize("kind", EVEN_TIMES)
def test_a_span_of_twelve_even_steps_holds_twelve_rows(kind, tmp_path):
    span, times = EVEN_TIMES[kind]
    X, y = problem()
    OnlineRidge(time_window=span).partial_fit(X[:50], y[:50], times=times[:50]).save(tmp_path / "m")
    found = fitlet.load(tmp_path / "m").path(X[50:], y[50:], times=times[50:])
    assert_allclose(found.coef, OnlineRidge(window=12).path(X, y).coef[50:], atol=1e-12)


def test_huber_acts_in_a_time_window_as_in_one_of_rows():
    X, y = problem(200)
    y[::17] += 100
    timed = OnlineRidge(time_window=50, huber=2).path(X, y, times=np.arange(200))
    assert_allclose(
        timed.coef[130:], OnlineRidge(window=50, huber=2).path(X, y).coef[130:], atol=0.1
    )
    assert np.abs(timed.coef[60:] - [1, 2, 3]).max() < 1


def test_a_frame_gives_its_names_and_dates_to_the_plot():
    X, y = problem()
    frame = pd.DataFrame(X, DAYS, ["_a", "$b^$", "c"])
    path = OnlineRidge(time_window="2w").path(frame, y)
    assert_allclose(path.coef, OnlineRidge(window=14).path(X, y).coef, atol=1e-12)
    ax = fitlet.plot.path(path)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(frame)
    assert_array_equal(ax.lines[1].get_xdata(), DAYS)
    assert_array_equal(ax.lines[1].get_ydata(), path.coef[:, 1])


def test_a_refused_call_names_its_cause_and_changes_nothing():
    X, y = problem()
    model = OnlineRidge(time_window=30).partial_fit(X, y, times=np.arange(ROWS))
    before, later = pickle.dumps(model), np.arange(ROWS) + ROWS
    infinite, wild = X.copy(), X.copy()
    infinite[70, 1], wild[70, :2] = np.inf, 1e20
    for message, call in {
        r"X\[70, 1\] is infinity": lambda: model.path(infinite, y, times=later),
        "several wild cells": lambda: model.path(wild, y, times=later),
        r"sample_weight\[0\] is -1": lambda: model.path(X, y, -np.ones(ROWS), times=later),
        r"times\[0\] is earlier": lambda: model.path(X, y, times=later - 2),
        r"times\[1\] is earlier": lambda: model.path(X, y, times=later[::-1]),
        "times has 5": lambda: model.path(X, y, times=later[:5]),
        "give time_window a unit": lambda: model.path(X, y, times=DAYS),
        "needs the time of each row": lambda: model.learn_one(X[0], y[0]),
        "needs the time of each row, in times": lambda: model.path(X, y),
        "with a window": lambda: model.unlearn(X[-1:], y[-1:]),
        "plain numbers": lambda: OnlineRidge(time_window="1d").path(X, y, times=later),
        "only for a model with time_window": lambda: OnlineRidge(window=9).path(X, y, times=later),
        "choose one": lambda: OnlineRidge(window=9, time_window=9).path(X, y, times=later),
        "months and years": lambda: OnlineRidge(time_window="1M").path(X, y, times=DAYS),
        "day or the month": lambda: OnlineRidge(time_window="1d").path(
            X[:1], y[:1], times=["1/2/2021"]
        ),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
        assert pickle.dumps(model) == before, message


def test_a_frame_has_each_targets_columns_and_the_times_and_keys():
    rows = pd.DataFrame({"a": [0.0, 1, 2], "b": [1.0, 0, 0]}, pd.date_range("2024", periods=3))
    frame = OnlineRidge(1e-9).path(rows, np.c_[2 * rows.a + 1, 5 * rows.b]).to_frame()
    assert frame.index.equals(rows.index)
    last = frame.iloc[-1][["intercept:1", "coef_a:1", "coef_b:1", "coef_b:2"]]
    assert_allclose(last, [1, 2, 0, 5], atol=1e-6)

    frame = fitlet.GroupedRidge().path([[0], [1], [2]], [4, 7, 4], ["p", "q", "p"]).to_frame()
    assert list(frame) == ["group", "predicted", "intercept", "coef_x0"]
    assert list(frame.group) == ["p", "q", "p"]
    assert_allclose(frame.predicted, [0, 0, 4])


@pytest.mark.parametrize("as_file", [False, True])
def test_tabular_follows_a_table_with_times_keys_and_categories(as_file, tmp_path):
    random = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=80)
    table = pd.DataFrame({"day": days, "x": random.normal(size=80), "shop": ["a", "b"] * 40})
    table["sale"], table["y"] = random.choice(["no", "yes"], 80), random.normal(size=80)
    table.loc[70, "x"] = np.nan
    model = fitlet.Tabular(fitlet.GroupedRidge(time_window="20d"), group="shop", time="day")
    frames = []
    for part in table[:50], table[50:]:
        part.to_csv(tmp_path / "part.csv", index=False)
        frames.append(model.path(tmp_path / "part.csv" if as_file else part).to_frame())
    found = pd.concat(frames)
    assert pd.to_datetime(found.index).tolist() == days.tolist()
    assert found.group.tolist() == table.shop.tolist()
    features = pd.get_dummies(table[["x", "sale"]], prefix_sep="=").add_prefix("coef_")
    for row in 30, 61, 78:
        own = [at for at in range(row - 18, row + 1, 2) if at != 70]
        exact = Ridge().fit(features.loc[own], table.y[own])
        assert_allclose(found[features.columns].iloc[row], exact.coef_, atol=1e-9)

    whole = fitlet.Tabular(OnlineRidge(time_window="20d"), time="day", features="x")
    exact = Ridge().fit(table[["x"]][30:50], table.y[30:50])
    assert_allclose(whole.fit(table[:50], target="y").estimator_.coef_, exact.coef_)
    with pytest.raises(ValueError, match="name its column with time"):
        whole.set_params(time=None).fit(table, target="y")


def test_fit_starts_a_time_window_afresh():
    X, y = np.hsplit(np.random.default_rng(0).normal(size=(ROWS, 3)), [2])
    model = OnlineRidge(time_window=30).fit(X[::-1], y, times=np.arange(ROWS) + 1000)
    model.fit(X, y, times=np.arange(ROWS))
    np.testing.assert_allclose(model.coef_, OnlineRidge().fit(X[-30:], y[-30:]).coef_)
    with pytest.raises(ValueError, match="time of each row"):
        model.fit(X, y)
    assert model.n_samples_seen_ == ROWS
