"""A loaded model does in Python what it does in the command, and names count wherever given."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, GroupKFold, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import fitlet

pytestmark = pytest.mark.filterwarnings("error")

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(60, 3)), columns=list("abc"))
amounts = X @ [1, 2, 3]
Y = pd.DataFrame({"p": amounts, "q": -amounts})


def shard(seed, towns, kinds):
    random = np.random.default_rng(seed)
    size = np.where(random.random(50) < 0.2, np.nan, random.normal(10 * seed, 1, 50).round(3))
    return pd.DataFrame(
        {"size": size, "town": random.choice(towns, 50), "label": random.choice(kinds, 50)}
    )


@pytest.fixture(params=[(["m", "n"], ["a", "n", "z"]), ([0.5, 1.5, 4.25], [0.25, 7.5, 9.0])])
def shards(cli, request):
    """The second brings a category, another mean for the gaps, and classes that sort first."""
    first = shard(1, ["Oslo", "Bern"], request.param[0])
    second = shard(2, ["Oslo", "Aalen"], request.param[1])[["town", "size", "label"]]
    for name, table in (("first", first), ("second", second)):
        table.to_csv(cli.folder / f"{name}.csv", index=False)
        cli.run("ridge", f"{name}.csv", "-o", name)
    return first, second


def assert_same(model, path, rows):
    expected = fitlet.load(path)
    method = "decision_function" if hasattr(model, "classes_") else "predict"
    assert_array_equal(getattr(model, "classes_", []), getattr(expected, "classes_", []))
    assert_allclose(getattr(model, method)(rows), getattr(expected, method)(rows), atol=1e-8)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
def test_partial_fit_is_resume_and_unlearn_undoes_it(cli, shards, kind):
    first, second = shards
    rows = kind(second.drop(columns="label"))
    cli.run("ridge", "second.csv", "--resume", "first", "-o", "both")
    model = fitlet.load(cli.folder / "first").partial_fit(rows, second.label)
    assert_same(model, cli.folder / "both", pd.concat(shards))

    model.save(cli.folder / "saved")
    cli.run("unlearn", "saved", "second.csv", "-o", "undone")
    assert_same(model.unlearn(rows, second.label), cli.folder / "first", first)
    assert_same(model, cli.folder / "undone", first)
    model.save(cli.folder / "saved")
    assert b"Aalen" not in (cli.folder / "saved").read_bytes()


def test_merge_pairs_columns_and_categories_by_name(cli, shards):
    cli.run("merge", "first", "second", "-o", "both")
    model = fitlet.load(cli.folder / "first").merge(fitlet.load(cli.folder / "second"))
    assert_same(model, cli.folder / "both", pd.concat(shards))


def test_rows_one_at_a_time_bring_new_categories_too(cli, shards):
    second = shards[1].dropna()
    by_row, by_block = fitlet.load(cli.folder / "first"), fitlet.load(cli.folder / "first")
    before = copy.copy(by_row)
    predicted = by_block.prequential(second, second.label)
    with pytest.warns(UserWarning, match="Aalen"):
        assert predicted[:1].tolist() == pytest.approx(before.predict(second)[:1].tolist())
    for row in second.to_dict("records"):
        by_row.learn_one(row, row["label"])
    assert by_row.coef_.shape == by_block.coef_.shape
    assert by_row.n_samples_seen_ == before.n_samples_seen_ + len(second)


def test_a_category_that_pandas_takes_for_a_gap_is_put_back(cli):
    pain = random.choice(["None", "Mild", "Severe"], 60)
    table = pd.DataFrame({"x": X.a, "pain": pain, "y": X.a + 5 * (pain == "None")})
    table.to_csv(cli.folder / "d.csv", index=False)
    cli.run("ridge", "d.csv", "-o", "m")
    model, expected = fitlet.load(cli.folder / "m"), cli.numbers("predict", "m", "d.csv")
    assert_allclose(model.predict(table), expected)
    with pytest.warns(UserWarning, match="gaps in column 'pain' are read as .* 'None'"):
        assert_allclose(model.predict(pd.read_csv(cli.folder / "d.csv")), expected)

    # Beside the text itself, a gap is a gap.
    gap = cli.numbers("predict", "m", "-", input="x,pain\n0,None\n0,\n")
    assert_allclose(model.predict(pd.DataFrame({"x": [0, 0], "pain": ["None", None]})), gap)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("source", ["fit", "saved", "command"])
def test_target_columns_are_matched_by_name(cli, kind, source):
    model = fitlet.OnlineRidge().fit(X, kind(Y))
    expected = copy.copy(model).partial_fit(X, Y.to_numpy()).coef_
    X.join(Y).to_csv(cli.folder / "d.csv", index=False)
    if source == "saved":
        model.save(cli.folder / "m")
        X.join(Y[["q", "p"]]).to_csv(cli.folder / "swapped.csv", index=False)
        cli.run("ridge", "swapped.csv", "--resume", "m", "-o", "resumed")
        assert_allclose(fitlet.load(cli.folder / "resumed").coef_, expected)
    if source == "command":
        cli.run("ridge", "d.csv", "--target", "p,q", "-o", "m")
    model = model if source == "fit" else fitlet.load(cli.folder / "m")

    swapped = kind(Y[["q", "p"]])
    assert model.score(X, swapped) > 0.99
    model.partial_fit(X, swapped).partial_fit(X[:9], swapped[:9]).unlearn(X[:9], swapped[:9])
    model.learn_one(X.iloc[0], {"q": Y.q[0], "p": Y.p[0]}).unlearn(X[:1], Y[:1])
    assert_allclose(model.coef_, expected)
    with pytest.raises(ValueError, match=r"targets are \['p', 'r'\]"):
        model.partial_fit(X, Y.rename(columns={"q": "r"}))


def test_numbered_values_are_matched_by_their_numbers():
    by_dict = fitlet.OnlineRidge()
    for row, target in zip(X.to_numpy(), amounts, strict=True):
        by_dict.learn_one(dict(enumerate(row)), target)
    by_frame = fitlet.OnlineRidge().fit(pd.DataFrame(X.to_numpy()), amounts)
    row = {2: 1.0, 1: 0.0, 0: 0.0}
    for model in (by_dict, by_frame):
        assert model.predict_one(pd.Series(row)) == pytest.approx(by_dict.predict_one(row))
    assert by_frame.predict(pd.DataFrame([row])) == pytest.approx(by_dict.predict_one(row))


def test_frames_with_another_column_order_merge():
    model = fitlet.OnlineRidge().fit(X[:30], Y[:30])
    other = fitlet.OnlineRidge().fit(X[30:][["c", "a", "b"]], Y[30:])
    assert_allclose(model.merge(other).predict(X), fitlet.OnlineRidge().fit(X, Y).predict(X))
    with pytest.raises(ValueError, match="order of their targets"):
        model.merge(fitlet.OnlineRidge().fit(X[:9], Y[:9][["q", "p"]]))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_frame_of_one_row_is_a_row(kind):
    model = fitlet.OnlineRidge().fit(X, amounts)
    row = kind(X[:1][["c", "a", "b"]])
    assert model.predict_one(row) == pytest.approx(model.predict(X)[0])
    assert fitlet.OnlineRidge().learn_one(row, 1.0).feature_names_in_.tolist() == ["c", "a", "b"]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "estimator",
    [
        fitlet.OnlineRidge(),
        fitlet.OnlineRidgeClassifier(),
        fitlet.SVC(),
        fitlet.SVR(),
        fitlet.OneClassSVM(),
        fitlet.FixedPointSVC(),
        fitlet.ForwardSelector(),
    ],
)
def test_an_error_about_a_frame_names_the_column(estimator, kind):
    good, y = {"a": [0.1, 0.5, 0.9, 0.3], "b": [0.2, 0.4, 0.1, 0.9]}, [0, 1, 1, 0]
    fitted = clone(estimator).fit(kind(good), y)
    for bad in ([0.2, np.nan, 0.1, 0.9], list("wxyz")):
        with pytest.raises(ValueError, match="column 'b'"):
            clone(estimator).fit(kind(good | {"b": bad}), y)
        if hasattr(fitted, "predict"):
            with pytest.raises(ValueError, match="column 'b'"):
                fitted.predict(kind(good | {"b": bad}))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(RobustScaler(), StandardScaler(), fitlet.SVC()),
        make_pipeline(MinMaxScaler(), fitlet.FixedPointSVC()),
        make_pipeline(StandardScaler(), fitlet.OnlineRidgeClassifier()),
        GridSearchCV(make_pipeline(StandardScaler(), fitlet.SVC()), {"svc__C": [1, 9]}, cv=2),
        fitlet.SVMSearchCV(C=[1, 9], gamma=[0.5], cv=2),
        fitlet.SVMSearchCV(C=[1, 9], gamma=[0.5], cv=2, scale="minmax"),
    ],
)
def test_save_stores_the_scalers_with_the_estimator(cli, model):
    rows, y = X * [1, 100, 0.01] + 50, np.where(amounts > 0, "up", "down")
    fitlet.save(model.fit(rows, y), cli.folder / "m")
    loaded = fitlet.load(cli.folder / "m")
    shuffled = rows[["c", "a", "b"]]
    assert_allclose(loaded.decision_function(shuffled), model.decision_function(rows), atol=1e-5)
    assert cli.lines("predict", "m", "-", input=shuffled.to_csv()) == list(model.predict(rows))


def test_save_refuses_what_a_file_cannot_hold(tmp_path):
    for model, message in [
        (make_pipeline(PCA(), fitlet.SVR()).fit(X, amounts), "cannot save a pipeline with PCA"),
        (make_pipeline(MinMaxScaler(clip=True), fitlet.SVR()).fit(X, amounts), "clip"),
        (fitlet.SVMSearchCV(), "not fitted"),
        (TunedThresholdClassifierCV(fitlet.SVC()).fit(X, amounts > 0), "save its estimator_"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitlet.save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("y", [amounts.to_numpy(), np.where(amounts > 0, "up", "down")])
def test_plain_arrays_keep_the_fills_right_and_leave_copies_alone(cli, y):
    table = X.assign(a=X.a.where(X.index % 7 > 0), y=y)
    table[:40].to_csv(cli.folder / "first.csv", index=False)
    table[:40].merge(X.assign(y=y)[40:], "outer").to_csv(cli.folder / "all.csv", index=False)
    for name in ("first", "all"):
        cli.run("ridge", f"{name}.csv", "-o", name)
    model = fitlet.load(cli.folder / "first")
    copies = copy.copy(model), clone(model).merge(model)
    rows = X.to_numpy()
    for row in range(40, 50):
        model.learn_one(rows[row], y[row])
    model.partial_fit(rows[50:], y[50:])
    assert_same(model, cli.folder / "all", table)
    for untouched in copies:
        assert_same(untouched, cli.folder / "first", table)


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize(
    "estimator",
    [
        fitlet.OnlineRidge(),
        fitlet.OnlineRidge(fit_intercept=False),
        fitlet.OnlineRidgeClassifier(),
        fitlet.SVC(kernel="linear"),
        fitlet.SVR(kernel="linear"),
        fitlet.LinearSVC(),
        fitlet.LinearSVR(fit_intercept=False),
    ],
    ids=repr,
)
def test_the_weights_of_a_model_with_a_scaler_apply_to_the_rows_as_given(
    estimator, scale, tmp_path
):
    random = np.random.default_rng(0)
    X = random.normal([50, -3, 0], [10, 0.1, 1000], (80, 3))
    y = (X @ [0.1, 10, 0.001] + random.normal(size=80) > -25).astype(int)
    fitlet.Tabular(estimator, scale=scale).fit(X, y).save(tmp_path / "m")
    model = fitlet.load(tmp_path / "m").estimator_
    scores = getattr(model, "decision_function", model.predict)(X)
    np.testing.assert_allclose(X @ np.ravel(model.coef_) + model.intercept_, scores, atol=1e-9)
    if isinstance(model, fitlet.LinearSVC):
        with pytest.raises(AttributeError, match="scales its own input"):
            model.coef_ = np.ones((1, 3))
        np.testing.assert_allclose(model.sparsify().decision_function(X), scores)


def test_so_do_their_errors_and_draws():
    random = np.random.default_rng(0)
    X = random.normal([50, -3, 0], [10, 0.1, 1000], (80, 3))
    y = X @ [[0.1, 0], [10, 1], [0.001, 0]] + random.normal(size=(80, 2))
    # With no penalty to speak of, scaling changes nothing.
    plain = fitlet.OnlineRidge(1e-12).fit(X, y)
    scaled = fitlet.Tabular(fitlet.OnlineRidge(1e-12), scale="standard").fit(X, y).estimator_
    for name in "coef_", "intercept_", "coef_std_", "covariance_":
        np.testing.assert_allclose(getattr(scaled, name), getattr(plain, name), rtol=1e-6)
    draws = scaled.sample_coef(4000, random_state=0)
    np.testing.assert_allclose(draws.std(axis=0), plain.coef_std_, rtol=0.05)


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("svm --tune -C 7,8 --class-weight balanced", {"class_weight": "balanced"}),
        ("svm -C 50 --class-weight up=3 --tol 0.01", {"C": 50, "class_weight": {"up": 3}}),
        ("svm --nu 0.3 --max-iter 9999", {"nu": 0.3, "max_iter": 9999}),
        ("svm --outliers --nu 0.2 --ignore label", {"nu": 0.2}),
        ("svm --linear -C 0.1 --no-intercept", {"C": 0.1, "fit_intercept": False}),
        ("svm --fixed 6.18 -C 4 --class-weight balanced", {"C": 4}),
        ("svm --max-bytes 300 -C 2 --random-state 5", {"C": 2, "max_bytes": 300}),
        ("svm --target b --ignore label", {}),
        ("svm --linear --target b --ignore label", {}),
        ("ridge --alpha 30 --scale standard", {"alpha": 30}),
    ],
)
def test_a_loaded_model_and_its_clone_fit_what_the_command_did(cli, flags, parameters):
    table = (X * [1, 100, 0.01]).assign(
        a=X.a.where(X.index % 7 > 0, -999),
        kind=X.index % 3 * 10,
        label=np.where(amounts > 1, "up", "down"),
    )
    table.to_csv(cli.folder / "d.csv", index=False)
    report = cli.json(
        *flags.split(), "d.csv", "--missing", -999, "--categorical", "kind", "-o", "m"
    )
    model = fitlet.load(cli.folder / "m")
    assert parameters.items() <= model.get_params().items()
    assert report.get("C") == cli.json("info", "m").get("C") == getattr(model, "C", None)

    y = table.b if "--target" in flags else table.label
    method = "predict" if "--target" in flags else "decision_function"
    expected = getattr(model, method)(table)
    array = table[model.feature_names_in_].to_numpy()
    # The whole table has the target too, which must not become a feature.
    for again, rows in (clone(clone(model)), table), (clone(model), array), (model, table):
        assert again.fit(rows, y) is again
        assert_allclose(getattr(again, method)(rows), expected, atol=0.02 * expected.std())


def test_a_refit_that_would_learn_the_marks_as_numbers_is_refused(cli):
    X.assign(shop=X.index % 2, y=amounts).to_csv(cli.folder / "d.csv", index=False)
    cli.run("ridge", "d.csv", "--group", "shop", "--missing", -999, "-o", "m")
    with pytest.raises(ValueError, match=r"Tabular\(model, group="):
        clone(fitlet.load(cli.folder / "m")).fit(X, amounts, X.index % 2)


def test_a_search_over_a_loaded_model_scales_in_each_fold(tmp_path):
    rows, y = X * [1, 100, 0.01], amounts > 0
    pipeline = make_pipeline(StandardScaler(), fitlet.SVC())
    fitlet.save(pipeline.fit(rows, y), tmp_path / "m")
    found = GridSearchCV(fitlet.load(tmp_path / "m"), {"C": [1, 9]}).fit(rows, y)
    expected = GridSearchCV(pipeline, {"svc__C": [1, 9]}).fit(rows, y)
    assert_allclose(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    "model",
    [
        fitlet.CompactSVR(max_bytes=300),
        fitlet.CompactSVC(max_bytes=300, probability=True),
        fitlet.Tabular(fitlet.FixedPointSVC()),
    ],
    ids=repr,
)
def test_clamped_inputs_are_warned_of(model):
    y = 1 * (amounts > 0)
    model.fit(X, y).predict(X)
    for method in "predict", "decision_function", "predict_proba":
        if hasattr(model, method):
            with pytest.warns(UserWarning, match="clamped"):
                getattr(model, method)(X * 1000)
    with pytest.warns(UserWarning, match="clamped"):
        model.score(X * 1000, y)


def test_a_table_gives_standard_deviations():
    table = X.assign(shop=X.index % 2, y=amounts + X.a**2)
    plain = fitlet.Tabular(fitlet.OnlineRidge(), ignore="shop").fit(table)
    grouped = fitlet.Tabular(fitlet.GroupedRidge(), group="shop").fit(table)
    for model, expected in [
        (plain, fitlet.OnlineRidge().fit(X, table.y).predict(X, True)),
        (grouped, fitlet.GroupedRidge().fit(X, table.y, table.shop).predict(X, table.shop, True)),
    ]:
        assert_allclose(model.predict(table, return_std=True), expected)
        assert_allclose(model.predict_one(table[:1], return_std=True), np.array(expected)[:, 0])
    with pytest.raises(ValueError, match="only a ridge regression"):
        fitlet.Tabular(fitlet.SVR()).fit(table).predict(table, return_std=True)


def test_a_table_passes_groups_to_the_splitter():
    search = fitlet.SVMSearchCV(fitlet.SVR(), C=[1, 9], gamma=[0.1], cv=GroupKFold(3))
    found = fitlet.Tabular(search).fit(X, amounts, groups=X.index % 5).estimator_.scores_
    assert_allclose(found, search.fit(X, amounts, X.index % 5).scores_, atol=1e-3)
    with pytest.raises(ValueError, match="every row must have a target"):
        fitlet.Tabular(search).fit(X, amounts.where(X.index > 0), groups=X.index % 5)


def test_a_blankdoes_not_start_to_learn_without_its_marks():
    blank = clone(fitlet.Tabular(fitlet.OnlineRidge(), missing=-999).fit(X, amounts).estimator_)
    for method in "partial_fit", "prequential", "path":
        with pytest.raises(ValueError, match="only fit sets up"):
            getattr(blank, method)(X, amounts)
    with pytest.raises(ValueError, match="only fit sets up"):
        blank.learn_one(X.iloc[0], 1.0)
    assert blank.fit(X, amounts).partial_fit(X + 1, amounts).n_samples_seen_ == 2 * len(X)


def test_a_refit_takes_new_columns_and_leaves_out_what_was_left_out():
    table = X.assign(noise=X.a * X.a)
    model = fitlet.Tabular(fitlet.SVR(), ignore="noise").fit(table, amounts).estimator_
    model.fit(table.assign(new=amounts), amounts)
    expected = fitlet.Tabular(fitlet.SVR()).fit(X.assign(new=amounts), amounts)
    assert_allclose(model.support_vectors_, expected.estimator_.support_vectors_)
