"""`fitlet ridge --path` and time windows, against batch solves and the Python front."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import fitlet
import fitlet.plot

COEF = ["coef_size", "coef_town=a", "coef_town=b"]


def sales(rows=60):
    """One row lacks a number, one a category and one its target."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=rows, freq="12h")})
    table["size"] = random.normal(500, 100, rows)
    table["town"] = random.choice(["a", "b"], rows)
    table["target"] = table["size"] * 2 + (table.town == "b") * 30 + random.normal(size=rows)
    table.loc[10, "size"] = table.loc[20, "town"] = table.loc[30, "target"] = np.nan
    return table


def features(table):
    return np.c_[table["size"], table.town == "a", table.town == "b"]


def write(cli, name, table, **options):
    table.to_csv(cli.folder / name, index=False, **options)
    return name


def read(cli):
    return pd.read_csv(cli.folder / "path.csv")


def test_each_row_has_the_batch_solution_of_its_window(cli):
    table = sales().assign(weight=np.arange(60) % 3 + 0.5)
    data = write(cli, "sales.csv", table)
    options = ("--weight", "weight", "--time", "day", "--window", 15)
    facts = cli.json("ridge", data, *options, "--path", "path.csv", "-o", "model")
    assert (facts["rows"], facts["rows_passed_over"]) == (57, 3)
    path = read(cli)
    assert list(path) == ["row", "time", "target", "predicted", "intercept", *COEF]
    assert_array_equal(pd.to_datetime(path.time), table.day)
    assert path.row[path.predicted.isna()].tolist() == [11, 21]
    for row in range(2, 59):
        held = table[: row + 1].dropna()[-15:]
        batch = Ridge().fit(features(held), held.target, held.weight)
        assert_allclose(path.loc[row, COEF].astype(float), batch.coef_, rtol=1e-9, atol=1e-9)
        assert path.intercept[row] == pytest.approx(batch.intercept_, abs=1e-7)
        if row + 1 not in (10, 20):
            expected = features(table)[row + 1] @ batch.coef_ + batch.intercept_
            assert path.predicted[row + 1] == pytest.approx(expected)
    assert_allclose(fitlet.load(cli.folder / "model").coef_, path[COEF].iloc[-1])
    ax = fitlet.plot.path(cli.folder / "path.csv")
    assert_array_equal(ax.lines[0].get_xdata(), table.day)
    assert_allclose(ax.lines[0].get_ydata(), path.coef_size)


def test_scaled_coefficients_are_in_the_units_of_the_columns(cli):
    table = sales()
    cli.run("ridge", write(cli, "sales.csv", table), "--scale", "standard", "--path", "path.csv")
    whole = table.dropna()
    spread = features(whole).std(axis=0)
    batch = Ridge().fit(features(whole) / spread, whole.target)
    assert_allclose(read(cli)[COEF].iloc[-1], batch.coef_ / spread)
    assert read(cli).intercept.iloc[-1] == pytest.approx(batch.intercept_)


def test_a_late_category_has_its_column_from_the_first_row(cli):
    table = sales()
    table.loc[50, "town"] = "c"
    cli.run("ridge", write(cli, "all.csv", table), "--path", "path.csv")
    whole = read(cli)
    cli.run("ridge", write(cli, "old.csv", table[:25]), "--path", "path.csv", "-o", "model")
    new = write(cli, "new.csv", table[25:])
    cli.run("ridge", new, "--resume", "model", "--path", "path.csv", "-o", "later")
    assert_allclose(read(cli).iloc[:, 1:], whole.iloc[25:, 1:], atol=1e-8)

    found = fitlet.load(cli.folder / "model").path(table[25:], table.target[25:])
    assert found.feature_names == ["size", "town=a", "town=b", "town=c"]
    assert_allclose(found.coef, whole.iloc[25:, -4:], atol=1e-8)
    piped = (cli.folder / new).read_text()
    message = cli.error("ridge", "-", "--resume", "model", "--path", "path.csv", input=piped)
    assert "row 26 brings a new feature" in message
    # The model knows which rows it has learned, as after any other training.
    cli.run("unlearn", "later", write(cli, "last.csv", table[-3:]), "-o", "later")


def test_a_time_window_goes_on_in_every_front(cli):
    table = sales().dropna().reset_index(drop=True)
    style = {"date_format": "%d/%m/%Y %H:%M"}
    old, new = (
        write(cli, "old.csv", table[:40], **style),
        write(cli, "new.csv", table[40:], **style),
    )
    start = ("ridge", old, "--time", "day", "--time-window", "1w", "-o", "model")
    assert 'old.csv:2: the time, column 1 ("day"), is "01/01/2021 00:00"' in cli.error(*start)
    cli.run(*start, "--date-order", "dmy")
    held = table[table.day > table.day.iloc[-1] - pd.Timedelta("7D")]
    expected = Ridge().fit(features(held), held.target).coef_

    cli.run("ridge", new, "--resume", "model", "--path", "path.csv")
    assert_allclose(read(cli)[COEF].iloc[-1], expected)
    cli.run("ridge", new, "--resume", "model", "-o", "resumed")
    answers = cli.numbers("stream", "model", "-o", "streamed", input=(cli.folder / new).read_text())
    assert_allclose(answers, read(cli).predicted, rtol=1e-5)
    for name in ("resumed", "streamed"):
        assert_allclose(fitlet.load(cli.folder / name).coef_, expected)
    for times in (None, table.day[40:]):
        loaded = fitlet.load(cli.folder / "model")
        assert_allclose(loaded.path(table[40:], table.target[40:], times=times).coef[-1], expected)
    assert len(cli.lines("predict", "model", "-", input="size,town\n400,a\n")) == 1

    before = (cli.folder / "path.csv").read_text()
    message = cli.error("ridge", old, "--resume", "model", "--path", "path.csv")
    assert 'the time "01/01/2021 00:00" on line 2 is earlier' in message
    assert (cli.folder / "path.csv").read_text() == before


def test_a_long_pipe_is_one_path_across_its_blocks(cli):
    X = np.random.default_rng(1).integers(1000, size=(9000, 61))
    times = 1_700_000_000_000_000_001 + np.arange(len(X))
    text = "\n".join(",".join(map(str, row)) for row in np.c_[times, X].tolist()) + "\n"
    options = ("--time", 1, "--time-window", 200, "--path", "path.csv")
    cli.run("ridge", "-", *options, input=text)
    path = read(cli)
    assert_array_equal(path.row, np.arange(len(X)) + 1)
    for end in (4300, len(X)):
        batch = Ridge().fit(X[end - 200 : end, :-1], X[end - 200 : end, -1])
        assert_allclose(path.iloc[end - 1, 5:].astype(float), batch.coef_, atol=1e-10)


def test_no_cell_is_a_formula(cli):
    cli.write("odd.csv", 'when,=1+1,"a;@b,""c""",y\n=2+2,1,2,3.5\n-5,2,1,4.5\n"x;+3",3,5,1.5\n')
    cli.run("ridge", "odd.csv", "--header", "--time", "when", "--path", "path.csv")
    with open(cli.folder / "path.csv", newline="") as file:
        header, *lines = csv.reader(file)
    assert header[-2:] == ["coef_=1+1", 'coef_a;\'@b,"c"']
    assert [line[1] for line in lines] == ["'=2+2", "-5", "x;'+3"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (("--alpha", "auto"), "--path"),
        (("--forgetting", "auto"), "--path"),
        (("--cv", 3), "--path"),
        (("--random-features", 9), "--random-features"),
        (("--task", "classify"), "--path"),
        (("--time-window", "1d"), "--time"),
        (("-o", "path.csv"), "one file"),
    ],
)
def test_what_a_path_cannot_do_is_refused_by_name(cli, options, named):
    data = write(cli, "sales.csv", sales())
    assert named in cli.error("ridge", data, "--path", "path.csv", *options, code=2)
    assert not (cli.folder / "path.csv").exists()
