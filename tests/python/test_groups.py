"""GroupedRidge: each group is the ridge regression of its own rows."""

import copy
import pickle

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

import fitlet
import fitlet.dask
import fitlet.plot
from fitlet import GroupedRidge, OnlineRidge
from support.exact_ridge import exact_ridge

OPTIONS = [{}, {"fit_intercept": False}, {"forgetting": 0.9}, {"window": 12}]


def panel(rows=400, features=3, groups=11, seed=0):
    random = np.random.default_rng(seed)
    keys = random.integers(groups, size=rows)
    X = random.normal(size=(rows, features)) + keys[:, None]
    y = (X * random.normal(size=(groups, features))[keys]).sum(1) + random.normal(size=rows)
    return X, y, keys


@pytest.mark.parametrize("features", [3, 40])
@pytest.mark.parametrize("window", [None, 12])
def test_each_group_is_the_batch_solution_of_its_rows(features, window):
    X, y, keys = panel(features=features)
    weights = np.random.default_rng(1).uniform(0.1, 2, len(y))
    model = GroupedRidge(0.5, window=window)
    for part in np.array_split(np.arange(len(y)), [1, 2, 150, 170]):
        model.partial_fit(X[part], y[part], keys[part], weights[part])
    assert_array_equal(model.groups_, pd.unique(keys))
    predicted = model.predict(X, keys)
    for place, key in enumerate(model.groups_):
        rows = np.flatnonzero(keys == key)
        kept = rows[-(window or len(y)) :]
        batch = Ridge(0.5).fit(X[kept], y[kept], weights[kept])
        assert_allclose(model.coef_[place], batch.coef_, atol=1e-9)
        assert_allclose(model.intercept_[place], batch.intercept_, atol=1e-8)
        assert_allclose(predicted[rows], batch.predict(X[rows]), atol=1e-9)
        assert model.n_samples_seen_[place] == len(rows)


@pytest.mark.parametrize("period", [[3, 1, 2], [3, 1, 1, 2], [3, 1, 2, 1], ["a", "b"]], ids=str)
def test_a_panel_that_repeats_its_keys(period):
    X, y, _ = panel(120)
    keys = np.array(period * (120 // len(period)))
    model = GroupedRidge().fit(X[:60], y[:60], keys[:60])
    for rows in np.arange(60, 120).reshape(-1, len(period)):
        model.partial_fit(X[rows], y[rows], keys[rows])
    expected = [Ridge().fit(X[keys == key], y[keys == key]).coef_ for key in model.groups_]
    assert_allclose(model.coef_, expected, atol=1e-10)


def test_long_groups_beside_short_ones():
    X, y, keys = panel(10_000)
    keys[::2] = 99
    model = GroupedRidge().fit(X, y, keys)
    expected = [Ridge().fit(X[keys == key], y[keys == key]).coef_ for key in model.groups_]
    assert_allclose(model.coef_, expected, atol=1e-10)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_spikes_offsets_and_collinear_columns_keep_their_digits(one_by_one):
    X, y, keys = panel(300, groups=6)
    X[np.flatnonzero(keys == 0)[9], 1] = 1e8
    X[np.flatnonzero(keys == 1)[0], 0] = 1e20
    X[keys == 2] += 1.7e9
    X[keys == 3] = X[keys == 3][:, [0, 0, 1]] * 1e6
    X[keys == 4, 2] = 5.0
    model = GroupedRidge(1e-3)
    if one_by_one:
        for row in zip(X, y, keys, strict=True):
            model.learn_one(*row)
    else:
        model.fit(X, y, keys)
    for key in range(6):
        exact = exact_ridge(X[keys == key], y[keys == key], 1e-3)
        assert exact.error_of(model.model_of(key)) < 1e-9, key


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_answer_is_that_of_the_groups_own_online_ridge(options):
    X, y, keys = panel()
    model = GroupedRidge(**options)
    predicted, std = model.prequential(X, y, keys, return_std=True)
    assert_allclose(GroupedRidge(**options).prequential(X, y, keys), predicted, atol=1e-10)
    path = GroupedRidge(**options).path(X, y, keys)
    assert_allclose(path.predicted, predicted, atol=1e-9)
    for place, key in enumerate(model.groups_):
        own, rows = OnlineRidge(**options), keys == key
        expected = own.prequential(X[rows], y[rows], return_std=True)
        assert_allclose((predicted[rows], std[rows]), expected, rtol=1e-7, atol=1e-9)
        assert_allclose(path.coef[rows][-1], own.coef_, atol=1e-9)
        assert_allclose(path.intercept[rows][-1], own.intercept_, atol=1e-8)
        for name in ("coef_", "noise_std_", "coef_std_", "covariance_"):
            assert_allclose(getattr(model, name)[place], getattr(own, name), 1e-8, 1e-11)
        assert_allclose(model.leverage(X[:4])[:, place], own.leverage(X[:4]))
        assert_allclose(model.leverage(X, keys)[rows], own.leverage(X[rows]))
        assert_allclose(model.predict_one(X[0], key, True), own.predict_one(X[0], True))
        bound = own.predict_one(X[0]) + 2 * np.sqrt(own.leverage(X[:1])[0])
        assert model.bounds(X[0], 2.0)[place] == pytest.approx(bound)
        assert model.bounds(list(X[0]), np.full(11, 2))[place] == pytest.approx(bound)


def test_a_time_window_is_each_groups_own():
    X, y, keys = panel()
    times = np.arange(len(y)) / 2
    model = GroupedRidge(time_window=60).fit(X[:300], y[:300], keys[:300], times=times[:300])
    model = pickle.loads(pickle.dumps(model))
    model.path(X[300:], y[300:], keys[300:], times=times[300:])
    for coef, key in zip(model.coef_, model.groups_, strict=True):
        kept = (keys == key) & (times > times[keys == key][-1] - 60)
        assert_allclose(coef, Ridge().fit(X[kept], y[kept]).coef_, atol=1e-9)
    with pytest.raises(ValueError, match="time"):
        model.partial_fit(X, y, keys)


@pytest.mark.parametrize(
    "convert",
    [np.asfortranarray, np.float32, scipy.sparse.csr_array, pd.DataFrame, lambda X: X[::-1][::-1]],
)
def test_the_layout_of_x_and_the_threads_change_no_bit(convert):
    X, y, keys = panel(20_000, groups=300)
    X = X.astype(np.float32).astype(float)
    model, plain = GroupedRidge(n_jobs=2).fit(convert(X), y, keys), GroupedRidge(n_jobs=1)
    assert_array_equal(model.coef_, plain.fit(X, y, keys).coef_)
    assert_array_equal(model.predict(convert(X), keys), plain.predict(X, keys))


@pytest.mark.parametrize(
    "distinct",
    [
        ["b", "ä", "NA"],
        ["7", "007", "8"],
        [0.5, 2.0, -1e300],
        [2**63 + 1, 2**63 + 2, 5],
        np.array([2**63 + 1, 2**63 + 2, 5], np.uint64),
        np.array(["x", "y", "z"]),
        pd.Series(["x", "y", "z"]),
        pd.Series(["x", "y", "z"], dtype="category"),
        pd.Series([4, -2, 9], dtype="Int64"),
        pl.Series(["x", "y", "z"]),
    ],
    ids=repr,
)
def test_keys_of_every_type_stay_apart(distinct, tmp_path):
    model = GroupedRidge().fit([[0.0]] * 3, [1, 2, 3], distinct)
    model.save(tmp_path / "m")
    for each in (model, fitlet.load(tmp_path / "m")):
        assert list(map(str, each.groups_)) == list(map(str, distinct))
        assert each.predict([[0.0]] * 3, distinct).tolist() == [1, 2, 3]
        assert [each.predict_one([0.0], key) for key in distinct] == [1, 2, 3]


def test_columns_that_are_labelled_by_numbers_count_by_their_labels():
    X, y, keys = panel()
    model = GroupedRidge().fit(pd.DataFrame(X), y, keys)
    assert_array_equal(model.predict(pd.DataFrame(X)[[2, 0, 1]], keys), model.predict(X, keys))


@pytest.mark.parametrize("window", [None, 400])
def test_ordinary_rows_that_show_up_wild_cells_change_no_group(window):
    X, y, keys = panel()
    model = GroupedRidge(window=window).fit(X, y, keys).learn_one([3e40, 7e40, 0], 1.0, 99)
    model = pickle.loads(before := pickle.dumps(model))
    with pytest.raises(ValueError, match=r'group "99".* wild cells'):
        model.partial_fit(X, y, np.where(keys == keys[-1], 99, keys))
    assert_array_equal(model.coef_, pickle.loads(before).coef_)


def test_an_unknown_key_gives_nan_and_a_warning():
    model = GroupedRidge().fit([[0.0], [1.0]], [1, 2], ["a", "a"])
    with pytest.warns(UserWarning, match="key of 1 of the rows, such as 'b'"):
        mean, std = model.predict([[0.5], [0.5]], ["a", "b"], return_std=True)
    assert_array_equal(mean, [1.5, np.nan])
    assert std[1] == np.inf
    assert list(model.groups_) == ["a"]


@pytest.mark.parametrize("options", [{}, {"window": 50}, {"adaptive_std": True}], ids=str)
def test_a_refused_block_changes_no_group_and_adds_none(options):
    X, y, keys = panel()
    model = GroupedRidge(**options).fit(X, y, keys)
    before, more = pickle.dumps(model), np.where(np.arange(len(y)) % 2, keys, keys + 50)

    def with_value(array, place, value):
        changed = array.astype(type(value) if value is not None else object)
        changed[place] = value
        return changed

    for arguments, message in [
        ((with_value(X, (399, 2), np.nan), y, more), r"X\[399, 2\] is NaN"),
        ((X, with_value(y, 7, np.inf), more), r"y\[7"),
        ((with_value(X, 399, 1e30), y, more), f'group "{more[399]}".* wild cells'),
        ((X, y, more[1:]), "groups has 399"),
        ((X, y, with_value(more, 5, None)), "key is None"),
        ((X, y, with_value(more, 5, np.nan)), "key is .*nan"),
        ((X, y, [*map(str, more[1:]), ""]), "key is empty"),
        ((X, y, more, with_value(y * 0, 3, -1.0)), r"sample_weight\[3\]"),
        ((X, np.c_[y, y], more), "one target"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
        assert pickle.dumps(model) == before
    for target in (None, "high", [1, 2]):
        with pytest.raises(ValueError, match=r"y is NaN|convert"):
            model.learn_one(X[0], target, "new")
    with pytest.raises(ValueError, match="wild cells"):
        model.learn_one(np.full(3, 1e30), 1.0, "new")
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("options", [*OPTIONS, {"adaptive_std": True}], ids=str)
def test_a_file_and_a_pickle_go_on_as_the_model_does(options, tmp_path):
    X, y, keys = panel()
    model = GroupedRidge(**options).add_groups([77], 3).partial_fit(X[:200], y[:200], keys[:200])
    model.save(tmp_path / "m")
    twins = [fitlet.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)), copy.copy(model)]
    expected = model.prequential(X[200:], y[200:], keys[200:], return_std=True)
    for twin in twins:
        assert twin.get_params() == model.get_params()
        found = twin.prequential(X[200:], y[200:], keys[200:], return_std=True)
        assert_allclose(found, expected, rtol=1e-9)
    assert model.holds_training_rows_ == ("window" in options)
    with pytest.raises(ValueError, match="set it back"):
        model.set_params(adaptive_std=not model.adaptive_std).learn_one(X[0], 1.0, 3)


def test_shards_merge_into_the_model_of_all_rows_but_never_twice():
    X, y, keys = panel()
    keys[300:] += 5
    first, second = (GroupedRidge().fit(X[s], y[s], keys[s]) for s in np.s_[:250, 250:])
    merged, whole = GroupedRidge().merge(first).merge(second), GroupedRidge().fit(X, y, keys)
    assert_allclose(merged.predict(X, keys, True), whole.predict(X, keys, True), rtol=1e-9)
    for doubled in (first, second, copy.copy(first).partial_fit(X[:9], y[:9], keys[:9])):
        with pytest.raises(ValueError, match="count twice"):
            merged.merge(doubled)
    assert merged.n_samples_seen_.sum() == len(y)
    # Equal rows under other keys are other rows.
    assert len(first.merge(GroupedRidge().fit(X[:250], y[:250], keys[:250] + 100)).groups_) == 22


@pytest.mark.parametrize("options", [{"forgetting": 0.9}, {"window": 9}, {"adaptive_std": True}])
def test_models_that_depend_on_order_merge_only_whole_groups(options):
    X, y, keys = panel()
    blank = GroupedRidge(**options)
    low, high = (clone(blank).fit(X[s], y[s], keys[s]) for s in (keys < 5, keys >= 5))
    expected = clone(blank).fit(X, y, keys).predict(X, keys, True)
    assert_allclose(low.merge(high).predict(X, keys, True), expected)
    with pytest.raises(ValueError, match=f'both have the group "{keys[-1]}"'):
        low.merge(clone(blank).fit(X[-1:], y[-1:], keys[-1:]))


def test_dask_fits_by_group():
    X, y, keys = panel()
    expected = GroupedRidge().fit(X, y, keys).coef_
    arrays = [dask.array.from_array(part, 90) for part in (X, y, keys)]
    model = fitlet.dask.fit(GroupedRidge(), *arrays[:2], groups=arrays[2])
    assert_allclose(model.coef_, expected, atol=1e-9)
    table = pd.DataFrame(X, columns=list("abc")).assign(y=y, shop=[f"s{key}" for key in keys])
    frame = dask.dataframe.from_pandas(table, 3)
    fitlet.dask.fit(model, frame[list("abc")], frame.y, groups=frame.shop)
    assert_allclose(model.coef_, expected, atol=1e-9)
    assert model.groups_[0] == f"s{keys[0]}"
    with pytest.raises(ValueError, match="groups"):
        fitlet.dask.fit(model, *arrays[:2])


def test_adaptive_intervals_follow_a_change_of_noise_and_outlast_a_bad_target():
    random = np.random.default_rng(0)
    X, keys = random.normal(size=(8000, 2)), np.arange(8000) % 2
    noise = np.where((np.arange(8000) >= 4000) & (keys == 1), 20.0, 1.0)
    y = 1e6 + X[:, 0] + noise * random.standard_t(3, 8000)
    y[1000] += 1e3
    mean, std = GroupedRidge(adaptive_std=True).prequential(X, y, keys, return_std=True)
    inside = (np.abs(y - mean) <= 1.96 * std).reshape(2, -1, 2).mean(axis=1)
    assert_allclose(inside, 0.95, atol=0.015)
    assert np.median(std[1200:1400:2]) < 5 < np.median(std[4101:4301:2])


def test_adaptive_intervals_hold_in_every_hour_of_bike_hour(data_dir):
    table = pd.read_csv(data_dir / "streams/bike-hour.csv.gz")
    X = table[["workingday", "weathersit", "temp", "hum", "windspeed"]]
    model = GroupedRidge(adaptive_std=True)
    mean, std = model.prequential(X, table.cnt, table.hr, return_std=True)
    inside = ((table.cnt - mean).abs() <= 1.96 * std)[np.isfinite(std)].groupby(table.hr).mean()
    assert len(inside) == 24
    assert inside.between(0.92, 0.97).all()


def test_one_row_with_an_unknown_key_warns():
    model = GroupedRidge().fit([[0.0]], [1], ["a"])
    with pytest.warns(UserWarning, match="does not know this key"):
        assert np.isnan(model.predict_one([0.0], "b"))


def test_a_date_is_one_key_whatever_its_type():
    spelled = ["2021-03-10", "2021-03-10 09:30:00", "2021-03-10 09:30:00.000000001"]
    dates = pd.Series(pd.to_datetime(spelled, format="ISO8601"))
    model = GroupedRidge().fit([[0.0]] * 3, [1, 2, 3], dates)
    assert list(model.groups_) == spelled
    zoned = dates.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")
    for keys in (dates.to_numpy(), list(dates), zoned, np.array(spelled), np.array(spelled, "S")):
        assert model.predict([[0.0]] * 3, keys).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "keys",
    [
        np.array([1, "NaT"], "m8[s]"),
        np.array([1, "NaT"], "M8[s]"),
        np.ma.array([1, 2], mask=[0, 1]),
    ],
)
def test_a_gap_is_no_key(keys):
    with pytest.raises(ValueError, match="a group's key is"):
        GroupedRidge().fit([[0.0]] * 2, [1, 2], keys)


def test_keys_past_64_bits_come_back_as_numbers():
    keys = [2**64 + 1, 2**64 + 2, 1]
    assert list(GroupedRidge().fit([[0.0]] * 3, [1, 2, 3], keys).groups_) == keys


def test_the_plot_of_a_path_joins_no_two_groups():
    X, y, keys = panel(groups=2)
    path = GroupedRidge().path(X, y, keys)
    expected = np.r_[path.coef[keys == 0, 0], np.nan, path.coef[keys == 1, 0]]
    assert_array_equal(fitlet.plot.path(path).lines[0].get_ydata(), expected)
