"""Inputs that could pass for good ones: repeated, marked, backwards, or ambiguous."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import fitlet
from fitlet import GroupedRidge, OnlineRidge, OnlineRidgeClassifier, OnlineRidgeCV, Tabular


@pytest.fixture
def log():
    """Readings with a category that comes late, and gaps."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 9, (900, 2)).round(2), columns=["wind", "rain"])
    frame["sky"] = np.where(rng.random(900) < 0.5, "sun", "cloud")
    frame.loc[500::7, "sky"] = "fog"
    frame["y"] = (2 * frame.wind - frame.rain + rng.normal(size=900)).round(2)
    frame.loc[3::11, "rain"] = np.nan
    return frame


def text(frame):
    return frame.to_csv(index=False)


def rows_of(cli, model):
    return cli.json("info", model)["rows"]


REPEATED = "begins with rows that the model has already learned"


@pytest.mark.parametrize("target", ["y", "sky"])
@pytest.mark.parametrize("first_run", ["ridge - -o m", "stream m"])
@pytest.mark.parametrize("run", ["ridge - --resume m -o m", "stream m"])
def test_a_log_that_is_read_from_its_top_again_is_pointed_out(cli, log, target, first_run, run):
    said = cli.run(*first_run.split(), "--target", target, input=text(log[:300])).stderr
    said += cli.run(*run.split(), input=text(log[300:600])).stderr
    assert REPEATED not in said
    assert cli.run(*run.split(), "-q", input=text(log)).stderr.count(REPEATED) == 1
    assert rows_of(cli, "m") == 1500


@pytest.mark.parametrize("run", ["ridge - --resume m -o m", "stream m"])
def test_days_that_differ_only_in_their_date_are_all_learned(cli, log, run):
    day = log[:24].fillna(5).drop(columns="sky")
    days = [day.assign(date=f"2026-03-0{n}")[["date", *day]] for n in (7, 8, 9)]
    cli.run("ridge", "-", "-o", "m", input=text(days[0]))
    for later in days[1:]:
        cli.run(*run.split(), input=text(later))
    exact = Ridge().fit(pd.concat(days)[["wind", "rain"]], pd.concat(days).y)
    np.testing.assert_allclose(fitlet.load(cli.folder / "m").coef_, exact.coef_)


def test_a_path_points_out_a_repeated_start(cli, log):
    cli.run("ridge", cli.write("a", text(log.dropna())), "--target", "y", "-o", "m")
    assert REPEATED in cli.run("ridge", "a", "--resume", "m", "--path", "p").stderr


def test_python_points_out_a_repeated_file_but_not_another_pass_over_a_frame(cli, log):
    path = cli.write("a", text(log))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = Tabular(OnlineRidge()).fit(path, target="y").partial_fit(log)
    with pytest.warns(UserWarning, match=REPEATED):
        model.partial_fit(path)


@pytest.mark.parametrize("mark", [-999, 9999])
@pytest.mark.parametrize("column", ["wind", "y"])
def test_a_mark_is_pointed_out_wherever_it_is_read(cli, log, mark, column):
    cli.run("ridge", cli.write("a", text(log[:400])), "--target", "y", "-o", "m")
    log.loc[::20, column] = mark
    cli.write("b", text(log[400:]))
    runs = ["ridge b --target y", "ridge b --resume m", "score m b", "stream m -o out"]
    for run in runs + (["predict m b"] if column == "wind" else []):
        said = cli.run(*run.split(), "-q", input=text(log[400:])).stderr
        assert said.count(f"--missing {mark}") == 1
    assert "warning" not in cli.run("score", "m", "b", "--missing", mark).stderr
    with pytest.warns(UserWarning, match=f"has {mark}, far"):
        Tabular(OnlineRidge()).fit(log[400:], target="y")


@pytest.mark.parametrize(("wind", "warns"), [(-999, True), (9999, True), (99, False), (987, False)])
def test_a_mark_in_a_lone_row_is_pointed_out(cli, log, wind, warns):
    cli.run("ridge", cli.write("a", text(log)), "--target", "y", "-o", "m")
    assert ("--missing" in cli.run("predict", "m", "-", input=f"{wind},2,sun\n").stderr) == warns


def test_shards_with_other_marks_are_not_merged(cli, log):
    log.loc[::20, "wind"] = -999
    cli.write("a", text(log[:400]))
    cli.run("ridge", "a", "--target", "y", "--missing", -999, "-o", "ma")
    cli.run("ridge", cli.write("b", text(log[400:])), "--target", "y", "-o", "mb")
    for order in ("ma", "mb"), ("mb", "ma"):
        assert "--missing -999" in cli.error("merge", *order, "-o", "m")
    cli.run("ridge", "b", "--target", "y", "--missing", "-999.0", "-o", "mb")
    cli.run("merge", "ma", "mb", "-o", "m")


def test_quiet_keeps_what_is_left_out(cli, log):
    named = log.assign(name=[f"n{row}x" for row in range(900)])
    done = cli.run("ridge", cli.write("a", text(named)), "--target", "y", "-o", "m", "-q")
    assert 'left out column 5 ("name")' in done.stderr
    cli.write("b", text(named[:3].assign(sky="hail")))
    for command in "predict", "score":
        assert '"hail"' in cli.run(command, "m", "b", "-q").stderr
        facts = cli.json(command, "m", "b")
        assert (facts["rows"], facts["unseen_values"]) == (3, 3)


def test_categories_that_are_rare_in_the_first_rows_are_kept(cli):
    rng = np.random.default_rng(0)
    shop, price = rng.integers(150, size=1000), rng.uniform(1, 5, 1000).round(2)
    sales = pd.DataFrame({"shop": [f"shop{k}" for k in shop], "price": price})
    sales["receipt"] = [f"r{row}x" for row in range(1000)]
    sales["y"] = (20 * rng.normal(size=150)[shop] - 3 * price).round(2)
    cli.run("ridge", cli.write("a", text(sales)), "--target", "y", "-o", "whole")
    whole = cli.numbers("predict", "whole", "a")
    cli.run("stream", "m", "--target", "y", input=text(sales))
    np.testing.assert_allclose(cli.numbers("predict", "m", "a"), whole, atol=1e-7)
    with pytest.warns(UserWarning, match="receipt"):
        model = Tabular(OnlineRidge()).partial_fit(sales[:100], target="y")
    np.testing.assert_allclose(model.partial_fit(sales[100:]).predict(sales), whole, atol=1e-7)


@pytest.fixture
def dated(log):
    return log[["wind", "y"]][:60].set_axis(pd.date_range("2024-01-01", periods=60, name="day"))


@pytest.mark.parametrize("style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y"])
@pytest.mark.parametrize("time", [[], ["--time", "day"]])
def test_a_file_with_the_newest_row_first_is_refused_where_order_matters(cli, dated, style, time):
    rising, falling = (rows.to_csv(date_format=style) for rows in (dated, dated[::-1]))
    for run in "ridge - --window 9", "ridge - --path p", "stream m --forgetting 0.9":
        assert "oldest first" in cli.error(*run.split(), *time, input=falling)
        cli.run(*run.split(), *time, input=rising)
    cli.run("ridge", "-", *time, input=falling)
    cli.run("ridge", "-", "--window", 9, "--ignore", "day", input=falling)


def test_times_need_to_rise_only_within_a_group(cli, dated):
    # Each shop has two days, and a later shop has earlier ones.
    panel = dated.iloc[np.arange(60).reshape(30, 2)[::-1].ravel()].assign(shop=np.arange(60) // 2)
    flags = ["ridge", "-", "--target", "y", "--time", "day", "--path", "p"]
    assert "oldest first" in cli.error(*flags, input=panel.to_csv())
    cli.run(*flags, "--group", "shop", input=panel.to_csv())
    assert "oldest first" in cli.error(*flags, "--group", "shop", input=panel[::-1].to_csv())
    for path in (
        lambda rows: GroupedRidge().path(rows[["wind"]], rows.y, rows.shop),
        lambda rows: Tabular(GroupedRidge(), group="shop").path(rows, target="y"),
    ):
        assert len(path(panel).coef) == 60
        with pytest.raises(ValueError, match="oldest first"):
            path(panel[::-1])


@pytest.mark.parametrize(
    "learn",
    [
        lambda X, y: OnlineRidge().path(X, y),
        lambda X, y: OnlineRidge(window=9).fit(X, y),
        lambda X, y: OnlineRidgeCV(forgettings="auto").fit(X, y),
        lambda X, y: Tabular(OnlineRidge(forgetting=0.9)).partial_fit(X, y),
    ],
)
def test_an_index_out_of_order_is_refused_where_order_matters(dated, learn):
    for rows in dated[::-1], dated.sample(frac=1, random_state=0):
        with pytest.raises(ValueError, match="oldest first"):
            learn(rows[["wind"]], rows.y)
        OnlineRidge().fit(rows[["wind"]], rows.y)
        learn(rows[["wind"]].reset_index(drop=True), rows.y)


def test_a_frame_whose_column_of_dates_falls_is_refused(dated):
    falling = dated[::-1].reset_index()
    for time in None, "day":
        with pytest.raises(ValueError, match="oldest first"):
            Tabular(OnlineRidge(), time=time).path(falling)
    assert len(Tabular(OnlineRidge(), ignore="day").path(falling).coef) == 60


@pytest.mark.parametrize(
    "index",
    [
        lambda days: days.astype(str),
        lambda days: days.strftime("%m/%d/%Y"),
        lambda days: days.strftime("%d/%m/%y"),
        lambda days: days.date,
        lambda days: pd.Index(days.date, "date32[pyarrow]"),
        lambda days: pd.MultiIndex.from_arrays([["shop"] * len(days), days]),
    ],
)
def test_every_kind_of_index_shows_its_order(dated, index):
    rows = dated.set_axis(index(dated.index))
    OnlineRidge().path(rows[["wind"]], rows.y)
    with pytest.raises(ValueError, match="oldest first"):
        OnlineRidge().path(rows[::-1][["wind"]], rows[::-1].y)


def test_an_index_of_text_with_many_rows_a_date_shows_its_order(dated):
    rows = dated.set_axis(dated.index.astype(str)).iloc[np.arange(3000) // 50]
    OnlineRidge().path(rows[["wind"]], rows.y)
    with pytest.raises(ValueError, match="oldest first"):
        OnlineRidge().path(rows[::-1][["wind"]], rows[::-1].y)


@pytest.mark.filterwarnings("ignore:left out column")
@pytest.mark.parametrize("features", [None, "wind"])
@pytest.mark.parametrize("kind", ["pandas", "polars", "file"])
def test_dates_that_are_left_out_show_their_order(cli, dated, kind, features):
    def fit(rows, **options):
        path = cli.write("a", rows.to_csv())
        table = {"pandas": rows.reset_index(), "polars": pl.read_csv(path, try_parse_dates=True)}
        model = Tabular(OnlineRidge(window=9), features=features, **options)
        return model.fit(table.get(kind, path), target="y").estimator_.coef_

    np.testing.assert_allclose(fit(dated), Ridge().fit(dated[-9:][["wind"]], dated.y[-9:]).coef_)
    with pytest.raises(ValueError, match="oldest first"):
        fit(dated[::-1])
    fit(dated[::-1], ignore="day")


@pytest.mark.filterwarnings("ignore:left out column")
def test_only_the_rows_own_time_must_rise(cli, dated):
    opened = pd.Timestamp("2020") - pd.to_timedelta(np.arange(60) // 5, "D")
    rows = dated.reset_index().assign(opened=opened)
    for table in rows, cli.write("a", text(rows)):
        for features in None, "wind":
            Tabular(OnlineRidge(window=9), features=features).fit(table, target="y")
    labelled = rows.set_index(["opened", "day"])
    assert len(OnlineRidge().path(labelled[["wind"]], labelled.y).coef) == 60


@pytest.mark.filterwarnings("ignore:left out column")
def test_dates_in_no_order_do_not_excuse_falling_ones(cli, dated):
    born = pd.Timestamp("1950") + pd.to_timedelta(np.arange(60) * 37 % 60, "D")
    rows = dated[::-1].reset_index().assign(born=born)
    clocked = rows.assign(born=[f"{n % 24}.{n:02}.00" for n in range(60)])
    for table in rows, cli.write("a", text(rows)), cli.write("b", text(clocked)):
        with pytest.raises(ValueError, match="oldest first"):
            Tabular(OnlineRidge(window=9)).fit(table, target="y")


@pytest.mark.parametrize("twins", [("250.1", "250.10"), ("007", "7")])
def test_codes_that_are_one_number_get_a_question(cli, twins):
    codes = [*twins, "401"]
    cli.write("a", "x,code\n" + "".join(f"{n % 3}.5,{codes[n % 3]}\n" for n in range(30)))
    classes = ["svm", "a", "--task", "classify"]
    category = ["ridge", "a", "--target", "x", "--task", "regress", "--categorical", "code"]
    for run in classes, category:
        assert "one value or two" in cli.error(*run)
    assert cli.json(*category, "--case", "ignore")["features"] == 2
    assert cli.json(*category, "--case", "keep")["features"] == 3
    cli.run(*classes, "--case", "keep", "-o", "m")
    assert cli.lines("predict", "m", "a")[:3] == codes
    assert len(set(fitlet.load(cli.folder / "m").classes_)) == 3


def test_a_code_that_comes_later_is_kept_apart_too(cli):
    cli.write("a", "x,code\n" + "1,250.1\n2,401.9\n" * 5)
    cli.run("ridge", "a", "--case", "keep", "-o", "m")
    cli.run("ridge", "-", "--resume", "m", "-o", "m", input="x,code\n3,250.10\n")
    assert len(fitlet.load(cli.folder / "m").classes_) == 3


@pytest.mark.parametrize("flag", ["--group", "--categorical"])
@pytest.mark.parametrize(("trained", "asked"), [("a.npy", "a.csv"), ("a.csv", "a.npy")])
def test_a_float32_matches_its_decimal(cli, flag, trained, asked):
    rows = np.array([[(n % 3 + 1) / 10, n, 10 * (n % 3) + n / 4] for n in range(30, 60)])
    np.save(cli.folder / "a.npy", rows.astype(np.float32))
    np.savetxt(cli.folder / "a.csv", rows, "%g", ",")
    cli.run("ridge", trained, flag, 1, "--alpha", 1e-9, "-o", "m")
    np.testing.assert_allclose(cli.numbers("predict", "m", asked), rows[:, 2], atol=1e-6)


@pytest.mark.parametrize("command", [["predict", "m", "-"], ["stream", "m"]])
def test_a_lone_feature_keeps_its_decimal_comma(cli, command):
    for mark, delimiter, expected in (",", ";", 3), (".", ",", 2):
        rows = "".join(f"{n}{mark}25{delimiter}{2 * n}{mark}5\n" for n in range(9))
        cli.run("ridge", "-", "--alpha", 1e-9, "-o", "m", input=rows)
        assert cli.numbers(*command, input="1,5\n") == pytest.approx(expected)


def test_labels_beside_an_array_that_could_be_two_targets_get_a_question(cli):
    np.save(cli.folder / "x.npy", np.arange(10.0, 19)[:, None])
    cli.write("y", "".join(f"{n},66\n" for n in range(9)))
    run = ["ridge", "x.npy", "--labels", "y", "--alpha", 1e-9, "-o", "m"]
    assert "--decimal point or --decimal comma" in cli.error(*run)
    for decimal, first in ("point", [0, 66]), ("comma", 0.66):
        cli.run(*run, "--decimal", decimal)
        np.testing.assert_allclose(cli.numbers("predict", "m", "x.npy")[0], first, atol=1e-6)
        assert cli.json("score", "m", "x.npy", "--labels", "y")["test_rmse"] < 1e-6


def test_a_target_that_is_a_column_of_x_is_no_feature(log):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = Tabular(OnlineRidge()).fit(log, log.y)
        classifier = Tabular(OnlineRidgeClassifier()).fit(log, log.sky)
    by_name = Tabular(OnlineRidge()).fit(log, target="y")
    np.testing.assert_array_equal(model.predict(log), by_name.predict(log))
    assert model.partial_fit(log, log.y).score(log, log.y) < 0.99
    assert list(classifier.get_feature_names_out()) == ["wind", "rain", "y"]
    # Tomorrow's value has the same name, and today's is a fair feature for it.
    ahead = Tabular(OnlineRidge()).fit(log, log.y.shift(-1).fillna(0))
    assert "y" in ahead.get_feature_names_out()


@pytest.mark.parametrize("mark", [-999.9, 1e30, 99999999])
def test_a_mark_is_known_in_float32(log, mark):
    log = log.drop(columns="sky").astype(np.float32)
    marked = log.fillna(np.float32(mark))
    model = Tabular(OnlineRidge(), missing=mark).fit(marked, target="y")
    expected = Tabular(OnlineRidge()).fit(log, target="y").predict(log)
    np.testing.assert_allclose(model.predict(marked), expected)
    at = log.isna().any(axis=1).argmax()
    frame = marked.drop(columns="y")[at : at + 1]
    row = frame.iloc[0]
    assert np.float32(mark) in row.to_numpy()
    assert model.predict_one(row.to_dict()) == pytest.approx(expected[at])
    # A model that has never seen a float32 goes by the row's type.
    model.fit(log.astype(float), target="y")
    for x in frame, pl.from_pandas(frame), row, row.to_numpy(), dict(row), list(row.to_numpy()):
        assert model.predict_one(x) == pytest.approx(expected[at])


def test_a_rounded_mark_is_a_value_in_a_column_of_another_type(log):
    rows = log.drop(columns="sky").astype(np.float32).assign(budget=5e7 * (log.index % 3))
    model = Tabular(OnlineRidge(), missing=99999999).fit(rows, target="y")
    expected = Tabular(OnlineRidge()).fit(rows, target="y").predict(rows)
    np.testing.assert_allclose(model.predict(rows), expected)


def test_a_tables_own_options_hold_in_every_call(log):
    model = Tabular(OnlineRidge(), ignore="y").fit(log, log.y)
    assert "y" not in model.get_feature_names_out()
    with pytest.raises(ValueError, match="features is empty"):
        Tabular(OnlineRidge(), features=[]).fit(log, target="y")
    log["t"] = log.index
    model = Tabular(OnlineRidge(window=20), time="t").partial_fit(log[:100], target="y")
    with pytest.raises(ValueError, match="keep falling"):
        model.partial_fit(log[:99:-1])
