import itertools
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge, RidgeClassifier

import fitlet.dask
from fitlet import LinearSVC, LinearSVR, OnlineRidge, OnlineRidgeClassifier


def test_a_worker_killed_in_mid_run_costs_no_row(tmp_path, monkeypatch):
    X, y = load_digits(return_X_y=True)
    marker = tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id[0] == 11 and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(X, chunks=(100, 64)).map_blocks(die_once, meta=X[:0])
    questions = itertools.count()
    in_parts = fitlet._core.fit_linear_in_parts

    def losing_a_worker(ask, *arguments):
        def ask_after_a_loss(*question):
            if next(questions) == 2:
                os.kill(next(iter(Client.current().run(os.getpid).values())), signal.SIGKILL)
            return ask(*question)

        return in_parts(ask_after_a_loss, *arguments)

    monkeypatch.setattr(fitlet._core, "fit_linear_in_parts", losing_a_worker)
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(fitlet.__path__[0]))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster):
        model = fitlet.dask.fit(OnlineRidge(3.0), rows, da.from_array(y, chunks=250))
        svm = fitlet.dask.fit(LinearSVC(), da.from_array(X, chunks=450), da.from_array(y % 2))
        # Closing the cluster times out on a worker that is still starting.
        cluster.wait_for_workers(2, timeout=120)
    assert next(questions) > 3
    assert_allclose(svm.objective_, LinearSVC().fit(X, y % 2).objective_, rtol=1e-4)
    assert int(marker.read_text()) != os.getpid()
    assert model.n_samples_seen_ == len(X)
    assert_allclose(model.coef_, Ridge(3.0).fit(X, y).coef_, atol=1e-10)


def test_frames_whose_partitions_are_empty_or_hold_one_class():
    digits = load_digits(as_frame=True).frame.sort_values("target", ignore_index=True)
    frame = dd.from_pandas(digits, npartitions=25)
    frame, digits = frame[frame["target"] != 4], digits[digits["target"] != 4]
    model = fitlet.dask.fit(OnlineRidgeClassifier(), frame.drop(columns="target"), frame["target"])
    expected = RidgeClassifier().fit(digits.drop(columns="target"), digits["target"])
    assert_array_equal(model.feature_names_in_, expected.feature_names_in_)
    assert_allclose(model.coef_, expected.coef_, atol=1e-10)


@pytest.mark.parametrize("step", ["join", "index", "parquet"])
def test_rows_keep_their_targets_through_dasks_optimiser(step, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 5)), columns=["a", "chunks", "c", "d", "e"])
    table = table.assign(y=2 * table["a"] - table["chunks"], key=rng.integers(200, size=2000))
    frame = dd.from_pandas(table, npartitions=8)
    if step == "join":
        frame = frame.merge(dd.from_pandas(pd.DataFrame({"key": range(200)}), npartitions=8))
    elif step == "index":
        frame = frame.set_index("key")
    else:
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    X, y = frame[["a", "chunks", "c", "d", "e"]], frame["y"]
    assert_allclose(fitlet.dask.fit(OnlineRidge(1e-9), X, y).coef_, [2, -1, 0, 0, 0], atol=1e-9)
    if step != "parquet":
        for targets in (y, y.values):
            with pytest.raises(ValueError, match="would not match"):
                fitlet.dask.fit(OnlineRidge(), X.values, targets)


def test_what_cannot_be_merged_is_refused():
    X, y = da.ones((10, 4), chunks=2), da.ones(10, chunks=2)
    with pytest.raises(ValueError, match="forgetting"):
        fitlet.dask.fit(OnlineRidge(forgetting=0.9), X, y)
    with pytest.raises(ValueError, match="differ in their rows"):
        fitlet.dask.fit(OnlineRidge(), X, y[:9])
    with pytest.raises(ValueError, match="must be Dask"):
        fitlet.dask.fit(OnlineRidge(), X, np.ones(10))


def test_weights_that_are_all_zero_are_refused_but_a_block_of_them_is_not():
    X, y, estimator = da.arange(10.0, chunks=2)[:, None], da.arange(10.0, chunks=2), OnlineRidge()
    with pytest.raises(ValueError, match="all zero"):
        fitlet.dask.fit(estimator, X, y, 0 * y)
    assert not estimator.__sklearn_is_fitted__()
    fitlet.dask.fit(estimator, X, y, 1.0 * (y > 3))
    assert_allclose(estimator.coef_, OnlineRidge().fit(X[4:].compute(), y[4:].compute()).coef_)


@pytest.mark.parametrize("kind", [OnlineRidge, OnlineRidgeClassifier])
def test_days_with_a_block_of_one_target_are_separate_shards(kind):
    days = np.random.default_rng(0).normal(size=(2, 40, 3))
    y = da.from_array(np.r_[np.arange(20) % 2, np.zeros(20, int)], 20)
    first, second = (fitlet.dask.fit(kind(), da.from_array(X, (20, 3)), y) for X in days)
    assert first.merge(second).n_samples_seen_ == 80


def test_equal_blocks_all_count_and_the_result_is_one_shard():
    X, y = da.ones((10, 4), chunks=2), da.ones(10, chunks=2)
    first, again = (fitlet.dask.fit(OnlineRidge(), X, y) for _ in range(2))
    assert first.merge(fitlet.dask.fit(OnlineRidge(), 2 * X[:4], y[:4])).n_samples_seen_ == 14
    with pytest.raises(ValueError, match="same shard"):
        first.merge(again)


@pytest.mark.parametrize(
    ("estimator", "features"),
    [
        (LinearSVC(class_weight="balanced", intercept_scaling=2), 5),
        (LinearSVC("l1"), 5),
        (LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.2), 5),
        (LinearSVR(loss="squared_epsilon_insensitive", C=0.01), 1100),
        (LinearSVC("l1", C=0.1), 1100),
    ],
    ids=repr,
)
def test_a_linear_svm_reaches_the_optimum_of_one_fit(estimator, features):
    random = np.random.default_rng(0)
    X = random.normal(size=(120, features))
    y = np.sort(random.integers(3, size=120))
    X[:, 0] += y
    if features == 5:
        X[:, 1] = 1.7e9 + 1e6 * X[:, 1]
    # Some blocks have one class, one has no rows, and one has no weight.
    weights = np.r_[np.zeros(10), random.uniform(0.5, 2, 110)]
    parts = [da.from_array(each, chunks={0: (10, 20, 0, 90)}) for each in (X, y, weights)]
    with dask.config.set(scheduler="synchronous"):
        model = fitlet.dask.fit(estimator, *parts)
    expected = clone(estimator).set_params(tol=1e-8).fit(X, y, weights)
    assert model.dual_gap_ <= 1e-4
    assert_allclose(model.objective_, expected.objective_, rtol=1e-4)
    assert model.score(X, y) == pytest.approx(expected.score(X, y), abs=0.01)


def test_a_linear_svm_needs_a_squared_loss():
    with pytest.raises(ValueError, match="needs a squared loss"):
        fitlet.dask.fit(LinearSVR(), da.ones((10, 2)), da.ones(10))


def test_a_table_model_refuses_a_lazy_frame():
    frame = pd.DataFrame({"a": [1.0, 2, 4], "y": [2.0, 4, 8]})
    for lazy in dd.from_pandas(frame, npartitions=1), pl.from_pandas(frame).lazy():
        with pytest.raises(TypeError, match="lazy frame"):
            fitlet.Tabular(fitlet.OnlineRidge()).fit(lazy, target="y")


def test_a_dask_frames_names_are_checked():
    frame = pd.DataFrame({"a": [1.0, 2, 4], "b": [5.0, 4, 8]})
    lazy, y = dd.from_pandas(frame, npartitions=1), [1.0, 2, 3]
    model = fitlet.OnlineRidge().fit(lazy, y)
    np.testing.assert_allclose(model.predict(lazy), model.predict(frame))
    for call in model.predict, lambda rows: model.partial_fit(rows, y):
        with pytest.raises(ValueError, match="same order"):
            call(lazy[["b", "a"]])
