"""Tables as spreadsheets and loggers write them, beside the model of the clean rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import fitlet
from fitlet import SVC, OnlineRidge, SVMSearchCV, Tabular

random = np.random.default_rng(0)
NUMBERS = ["price", "ads", "units"]
SALES = pd.DataFrame(
    {
        "shop": random.choice(["North", "South", "West"], 200),
        "price": random.uniform(1, 5, 200).round(2),
        "ads": random.integers(1000, 5000, 200),
    }
)
SALES["units"] = (20 - 2 * SALES.price + SALES.ads / 1000 + random.normal(0, 0.1, 200)).round(2)
X = SALES[["price", "ads"]]
EXACT = Ridge().fit(X, SALES.units)


def text(frame):
    return frame.to_csv(index=False)


@pytest.mark.parametrize(("delimiter", "mark"), [(";", "point"), ("\t", "point"), (";", "comma")])
@pytest.mark.parametrize("command", ["predict m -", "stream m"])
def test_a_model_remembers_its_thousands_separator(cli, command, delimiter, mark):
    def table(*rows):
        lines = [delimiter.join(f"{cell:,}" for cell in row) + "\n" for row in rows]
        return "".join(lines).replace(",", "." if mark == "point" else ",")

    names = f"km{delimiter}age{delimiter}y\n"
    rows = [(1500 * n, n % 7, 3000 * n + n % 7) for n in range(1, 150)]
    flags = ["--thousands", mark, "--alpha", 1e-9, "-o", "m"]
    cli.run("ridge", "-", *flags, input=names + table(*rows))
    for later in table((150_000, 5)), "km,age\n150000,5\n", "150000,5\n":
        assert cli.numbers(*command.split(), input=later) == pytest.approx(300_005)
    # A file with another delimiter comes from elsewhere.
    assert cli.numbers(*command.split(), input="1.250,5\n") == pytest.approx(7.5, abs=1e-4)
    if (delimiter, mark) == (";", "point"):
        pasted = "km\tage\n150.000\t5\n"
        assert 'input:2: a cell is "150.000", which' in cli.error(*command.split(), input=pasted)
        told = cli.numbers(*command.split(), "--thousands", "point", input=pasted)
        assert told == pytest.approx(300_005)
        assert cli.numbers(*command.split(), input="1.25\t5\n") == pytest.approx(7.5, abs=1e-4)
    cli.write("new", names + table((80_500, 2, 0)))
    assert fitlet.load(cli.folder / "m").predict(cli.folder / "new") == pytest.approx(161_002)


@pytest.mark.parametrize(("delimiter", "mark"), [("\t", "comma"), (";", "point"), (";", "space")])
def test_the_separator_lasts_through_updates_and_holds_for_one_column(cli, delimiter, mark):
    sign = {"comma": ",", "point": ".", "space": " "}[mark]
    rows = [f"{700 * n:,}{delimiter}{1400 * n:,}\n".replace(",", sign) for n in range(1, 150)]
    cli.write("marked", "".join([f"area{delimiter}y\n", *rows]))
    plain = text(pd.DataFrame({"area": range(150), "y": range(0, 300, 2)}))
    cli.run("ridge", "-", "--keep", "area", "--alpha", 1e-9, "-o", "plain", input=plain)
    cli.run("ridge", "marked", "--thousands", mark, "--alpha", 1e-9, "-o", "own")
    cli.run("ridge", "marked", "--thousands", mark, "--resume", "plain", "-o", "resumed")
    cli.run("merge", "plain", "own", "-o", "merged")
    for model in "own", "resumed", "merged":
        for later in f"area\n1{sign}500\n", f"1{sign}500\n":
            assert cli.numbers("predict", model, "-", input=later) == pytest.approx(3000)


def test_a_feed_may_start_with_round_fractions(cli):
    cli.run("ridge", "-", "-o", "m", input="a;y\n1.001;2.002\n2.501;5.002\n3.125;6.250\n")
    assert len(cli.lines("stream", "m", input="a;y\n2.500;5.000\n2.501;5.002\n")) == 2
    assert cli.numbers("predict", "m", "-", input="a;b\n2.500;1\n") == pytest.approx(5, abs=0.3)


def summary(rows, title, how="sum"):
    return pd.DataFrame([{"shop": title, **rows[NUMBERS].agg(how).round(2)}])


TOTAL = summary(SALES, "Total")
BY_SHOP = [part for shop, rows in SALES.groupby("shop") for part in (rows, summary(rows, shop))]


@pytest.mark.parametrize(
    ("parts", "line"),
    [
        ([TOTAL, SALES], 2),
        ([SALES, TOTAL, *(summary(SALES, how, how) for how in ("mean", "min", "max"))], 202),
        ([*BY_SHOP, TOTAL], 205),
        ([TOTAL, *BY_SHOP], 2),
        ([SALES[:30], summary(SALES[:30], "Mean", "mean"), summary(SALES[:30], "Total")], 33),
        ([part[["shop", "units"]] for part in (*BY_SHOP, TOTAL)], 205),
    ],
    ids=[
        "first",
        "above other figures",
        "under subtotals",
        "above subtotals",
        "under the mean",
        "of one column",
    ],
)
def test_a_total_is_found_wherever_a_sheet_puts_it(cli, parts, line):
    run = ["ridge", cli.write("a", text(pd.concat(parts))), "--target", "units"]
    assert f"a:{line}: this row holds the sums" in cli.error(*run)
    cli.run(*run, "--all-rows")


@pytest.mark.parametrize("ratio", [0.5, 2 / 3, 1.5])
def test_a_series_that_grows_or_dies_away_has_no_total(cli, ratio):
    series = ratio ** np.arange(30)
    days = pd.date_range("2026-01-01", periods=30)
    rows = text(pd.DataFrame({"day": days, "a": series, "b": 3 * series}))
    assert cli.json("ridge", "-", input=rows)["rows"] == 30


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("rows_before", [30, 150])
def test_a_stream_stops_at_its_names_in_another_order(cli, header, rows_before):
    rows = SALES[NUMBERS]
    if not header:
        cli.run("ridge", "-", "-o", "m", input=text(rows[:10]))
    before = rows[0 if header else 10 : rows_before].to_csv(index=False, header=header)
    after = text(rows[rows_before:][["ads", "price", "units"]])
    done = cli.run("stream", "m", input=before + after, code=3)
    assert f"input:{before.count(chr(10)) + 1}: this line has the columns' names" in done.stderr
    assert cli.json("info", "m")["rows"] == rows_before
    cli.run("stream", "m", input=after)
    np.testing.assert_allclose(fitlet.load(cli.folder / "m").coef_, EXACT.coef_)


@pytest.mark.parametrize("mark", ["", "# ", "\ufeff"])
@pytest.mark.parametrize("order", [[0, 2, 1, 3], [1, 0, 2, 3]])
@pytest.mark.parametrize(("run", "code", "name"), [("stream m", 3, "450"), ("ridge -", 1, "ads")])
def test_no_kind_of_second_header_is_passed_over(cli, mark, order, run, code, name):
    rows = SALES.rename(columns={"ads": name})
    log = mark + text(rows[:150]) + mark + text(rows.iloc[150:, order])
    flags = ["--target", "units", "--ignore", "shop"]
    assert "input:152: " in cli.error(*run.split(), *flags, input=log, code=code)


def test_a_second_header_may_have_another_letter_case(cli):
    after = text(SALES[["ads", "price", "units"]][30:].rename(columns=str.upper))
    cli.run("stream", "m", input=text(SALES[NUMBERS][:30]) + after, code=3)
    assert cli.json("info", "m")["rows"] == 30


def test_answers_that_are_named_like_the_questions_are_rows(cli):
    answers = pd.DataFrame(random.choice(list("ABC"), (150, 4)), columns=[*"ABC", "label"])
    assert len(cli.lines("stream", "m", "--header", input=text(answers))) == 150


def test_a_comment_that_could_be_a_row_is_pointed_out(cli):
    cli.run("ridge", "-", "-o", "m", input=text(SALES[NUMBERS]))
    rows = "note,price,ads\nok,1,2\nok,3,4\n{},5,6\nok,7,8\n"
    done = cli.run("predict", "m", "-", "-q", input=rows.format("# 4 on the list"))
    assert "input:4: this line has the cells of a row" in done.stderr
    assert len(cli.lines("predict", "m", "-", input=rows.format('"# 4 on the list"'))) == 4


def test_a_first_name_may_start_like_a_comment(cli):
    table = SALES[NUMBERS].rename(columns={"price": "# of beds"})
    path = cli.write("a", text(table))
    Tabular(OnlineRidge()).fit(table).save(cli.folder / "from_frame")
    np.testing.assert_allclose(cli.numbers("predict", "from_frame", "a"), EXACT.predict(X))
    np.testing.assert_allclose(Tabular(OnlineRidge()).fit(path).predict(table), EXACT.predict(X))


def test_a_first_name_keeps_its_mark_beside_its_twin(cli):
    table = SALES[NUMBERS].rename(columns={"price": "# rooms", "ads": "rooms"})
    cli.run("ridge", "-", "-o", "m", input=text(table[["rooms", "# rooms", "units"]]))
    found = cli.numbers("predict", "m", "-", input=text(table))
    np.testing.assert_allclose(found, EXACT.predict(X))


def test_a_name_that_comes_twice_gets_a_question(cli):
    cli.run("ridge", "-", "-o", "m", input=text(SALES[NUMBERS]))
    twice = text(SALES[["price", "price", "ads"]])
    assert 'one of column 1 ("price") and column 2' in cli.error("predict", "m", "-", input=twice)
    unused = text(SALES[["shop", "price", "ads", "shop"]])
    np.testing.assert_allclose(cli.numbers("predict", "m", "-", input=unused), EXACT.predict(X))
    copied = text(SALES[[*NUMBERS, "units"]])
    assert 'one of column 3 ("units")' in cli.error("score", "m", "-", input=copied)
    assert "--ignore 3, or keep it with --target 4" in cli.error("ridge", "-", input=copied)
    assert cli.json("ridge", "-", "--ignore", 3, input=copied)["features"] == 2
    assert cli.json("ridge", "-", "--target", 4, input=copied)["features"] == 3


@pytest.mark.parametrize("model", [OnlineRidge(), Tabular(OnlineRidge())], ids=repr)
@pytest.mark.parametrize("index", [True, False])
def test_a_named_tuple_is_read_by_its_fields(model, index):
    row = next(X[["ads", "price"]].itertuples(index=index))
    assert model.fit(X, SALES.units).predict_one(row) == pytest.approx(EXACT.predict(X)[0])


@pytest.mark.parametrize("model", [OnlineRidge(), Tabular(OnlineRidge())], ids=repr)
def test_a_named_tuple_with_a_renamed_field_must_be_in_order(model):
    rows = X.rename(columns={"ads": "paid ads"})
    model.fit(rows, SALES.units)
    assert model.predict_one(next(rows.itertuples())) == pytest.approx(EXACT.predict(X)[0])
    with pytest.raises(ValueError, match="paid ads"):
        model.predict_one(next(rows.iloc[:, ::-1].itertuples()))


@pytest.mark.parametrize("model", [OnlineRidge(), Tabular(OnlineRidge())], ids=repr)
def test_a_named_tuple_with_another_column_is_refused(model):
    with pytest.raises(ValueError, match="ads"):
        model.fit(X, SALES.units).predict_one(next(SALES[["price", "units"]].itertuples()))


def test_a_list_of_named_tuples_is_read_by_its_fields():
    rows = list(X[["ads", "price"]].itertuples())
    model = Tabular(OnlineRidge()).fit(X, SALES.units)
    np.testing.assert_allclose(model.predict(rows), EXACT.predict(X))


def test_the_label_of_a_named_tuple_is_no_feature():
    model = OnlineRidge()
    for row, units in zip(X.itertuples(), SALES.units, strict=True):
        model.learn_one(row, units)
    np.testing.assert_allclose(model.coef_, EXACT.coef_)


@pytest.mark.parametrize("truths", [["False", "True"], ["FALSE", "TRUE"]])
def test_a_files_truths_are_pandas_truths(cli, truths):
    dear = np.array(truths)[(SALES.price > 3).astype(int)]
    path = cli.write("a", text(X.assign(dear=dear)))
    cli.run("ridge", path, "-o", "m")
    model, table = fitlet.load(cli.folder / "m"), pd.read_csv(path)
    assert (model.predict(table) == table.dear).mean() == model.score(table, table.dear) > 0.9
    model.partial_fit(X, table.dear.astype(int)).learn_one(X.iloc[0], 1)
    as_numbers = Tabular(fitlet.OnlineRidgeClassifier()).fit(path)
    assert as_numbers.partial_fit(table.astype({"dear": int})).classes_.tolist() == [False, True]
    model.partial_fit(X, table.dear).save(cli.folder / "m")
    assert cli.json("info", "m")["classes"] == truths
    assert cli.json("score", "m", "a")["test_error"] < 0.1
    weighted = Tabular(fitlet.OnlineRidgeClassifier(class_weight={True: 1e6})).fit(path)
    assert weighted.predict(table).mean() > table.dear.mean()
    cheap = cli.write("cheap", text(X.assign(dear=truths[0])))
    grown = Tabular(fitlet.OnlineRidgeClassifier()).fit(cheap, target="dear").partial_fit(path)
    assert grown.classes_.tolist() == [False, True]
    grown.fit(cheap, target="dear").partial_fit(X, table.dear.astype(int))
    assert grown.classes_.dtype == bool
    np.testing.assert_array_equal(grown.classes_, [False, True])


def test_bands_of_numbers_are_categories(cli):
    bands = pd.DataFrame({"band": pd.cut(SALES.price, [0, 2, 4, 6])})
    names = Tabular(OnlineRidge()).fit(bands, SALES.units).get_feature_names_out()
    assert list(names) == ["band=(0, 2]", "band=(2, 4]", "band=(4, 6]"]
    survey = SALES[NUMBERS].assign(price=random.choice(["0", "1", "2", "3+"], 200))
    assert "--categorical 1" in cli.error("ridge", "-", input=text(survey))


@pytest.mark.parametrize(
    ("model", "holds"),
    [(Tabular(SVC()), True), (SVMSearchCV(C=[1]), True), (Tabular(fitlet.LinearSVC()), False)],
    ids=repr,
)
def test_a_wrapper_says_whether_it_holds_rows(model, holds):
    assert model.fit(X, SALES.price > 3).holds_training_rows_ is holds
