import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge, RidgeClassifier

import fitlet.dask
from fitlet import OnlineRidge, OnlineRidgeClassifier


def test_a_worker_killed_in_mid_run_costs_no_row(tmp_path, monkeypatch):
    X, y = load_digits(return_X_y=True)
    marker = tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id[0] == 11 and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(X, chunks=(100, 64)).map_blocks(die_once, meta=X[:0])
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(fitlet.__path__[0]))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster):
        model = fitlet.dask.fit(OnlineRidge(3.0), rows, da.from_array(y, chunks=250))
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


def test_equal_blocks_all_count_and_the_result_is_one_shard():
    X, y = da.ones((10, 4), chunks=2), da.ones(10, chunks=2)
    first, again = (fitlet.dask.fit(OnlineRidge(), X, y) for _ in range(2))
    assert first.merge(fitlet.dask.fit(OnlineRidge(), X[:4], y[:4])).n_samples_seen_ == 14
    with pytest.raises(ValueError, match="same shard"):
        first.merge(again)
