"""Tabular gives the command's model, and is a scikit-learn estimator."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fitlet
from fitlet import Tabular

random = np.random.default_rng(0)
frame = pd.DataFrame(
    {
        "size": np.where(random.random(90) < 0.1, np.nan, random.normal(500, 100, 90)),
        "town": random.choice(["Oslo", "Bern", "Köln"], 90),
    }
)
amounts = frame["size"].fillna(500) / 100 + (frame.town == "Bern") + random.normal(size=90) / 3
amounts = amounts.rename("amount")
kinds = pd.Series(np.where(amounts > 5.3, "high", "low"), name="kind")

SEARCH = fitlet.SVMSearchCV(C=[1, 10], gamma=[0.01, 0.1], cv=3)
TITANIC = ("titanic.csv", "Survived")
PENGUINS = ("penguins_raw.csv", "Species")
FARES = ("titanic.csv", "Fare")


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize(
    ("data", "model", "command"),
    [
        (FARES, Tabular(fitlet.OnlineRidge(3.0)), "ridge --alpha 3"),
        (FARES, Tabular(fitlet.OnlineRidgeCV()), "ridge --alpha auto"),
        (FARES, Tabular(fitlet.OnlineRidge(forgetting=0.99)), "ridge --forgetting 0.99"),
        (PENGUINS, Tabular(fitlet.OnlineRidgeClassifier()), "ridge"),
        (
            PENGUINS,
            Tabular(fitlet.SVC(probability=True, random_state=4)),
            "svm --probability --random-state 4",
        ),
        (PENGUINS, Tabular(fitlet.FixedPointSVC()), "svm --fixed 6.18"),
        (
            TITANIC,
            Tabular(
                fitlet.SVC(class_weight={1: 2}), categorical="Pclass", ignore=[6], missing=0.42
            ),
            "svm --class-weight 1=2 --categorical Pclass --ignore 7 --missing 0.42",
        ),
        (TITANIC, Tabular(fitlet.NuSVC(), scale="minmax"), "svm --nu 0.5 --scale minmax"),
        (TITANIC, Tabular(SEARCH), "svm --tune -C 1,10 --gamma 0.01,0.1 --cv 3 --no-shuffle"),
        (TITANIC, Tabular(fitlet.OneClassSVM(nu=0.1)), "svm --outliers --nu 0.1"),
        (FARES, Tabular(fitlet.SVR(C="scale", epsilon="scale")), "svm"),
    ],
)
def test_with_equal_options_the_model_is_the_commands(cli, data_dir, data, model, command):
    path, target = data_dir / "messy" / data[0], data[1]
    learner, *options = command.split()
    cli.run(learner, path, "--target", target, *options, "-o", "m")
    expected = fitlet.load(cli.folder / "m")
    method = next(
        name for name in ("predict_proba", "decision_function", "predict") if hasattr(model, name)
    )
    for X in (path, pd.read_csv(path), pl.read_csv(path)):
        fitted = clone(model).fit(X, target=target)
        assert_array_equal(getattr(fitted, method)(X), getattr(expected, method)(path))
    fitted.save(cli.folder / "python")
    assert cli.lines("predict", "python", path) == cli.lines("predict", "m", path)


def by_scikit_learn(*steps):
    columns = make_column_transformer((SimpleImputer(), ["size"]), (OneHotEncoder(), ["town"]))
    return make_pipeline(columns, *steps)


def test_it_matches_a_column_transformer():
    for scale, steps in (("auto", []), ("standard", [StandardScaler()])):
        model = Tabular(fitlet.OnlineRidge(), scale=scale).fit(frame, amounts)
        expected = by_scikit_learn(*steps, Ridge()).fit(frame, amounts)
        units = expected[-2].scale_ if steps else 1
        assert_allclose(model.estimator_.coef_, expected[-1].coef_ / units)
        assert_allclose(model.predict(frame), expected.predict(frame))
    assert list(model.get_feature_names_out()) == ["size", "town=Bern", "town=Köln", "town=Oslo"]
    assert list(model.feature_names_in_) == ["size", "town"]
    both = frame.assign(amount=amounts)
    assert model.score(both) == pytest.approx(expected.score(frame, amounts))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        fitlet.OnlineRidge(),
        fitlet.OnlineRidgeCV(),
        fitlet.OnlineRidgeClassifier(),
        fitlet.SVC(tol=1e-9),
        fitlet.SVR(tol=1e-9),
        fitlet.OneClassSVM(),
        fitlet.SVMSearchCV(C=[1], gamma=[0.1], cv=2),
    ],
)
def test_scikit_learns_checks_pass(estimator):
    # Cross-validation leaves a weighted row out whole, but repeated rows one at a time. The check
    # also asks for more digits than the default tolerance gives.
    inexact = type(estimator).__name__ in ("OnlineRidgeCV", "SVMSearchCV", "OneClassSVM")
    excused = {"check_sample_weight_equivalence_on_dense_data": ""} if inexact else {}
    check_estimator(Tabular(estimator), expected_failed_checks=excused)


def test_it_works_in_cross_validation_and_a_grid_search(tmp_path):
    model = Tabular(fitlet.OnlineRidge())
    expected = cross_val_score(by_scikit_learn(Ridge()), frame, amounts)
    assert_allclose(cross_val_score(model, frame, amounts), expected)
    assert_allclose(cross_val_score(model, pl.from_pandas(frame), amounts.to_numpy()), expected)

    grid = {"estimator__C": [1e-3, 10], "scale": ["none", "standard"]}
    search = GridSearchCV(Tabular(fitlet.SVC(gamma=0.2)), grid, scoring="f1_macro", cv=3)
    assert search.fit(frame, kinds).best_params_ == {"estimator__C": 10, "scale": "standard"}
    fitlet.save(search, tmp_path / "m")
    assert_array_equal(fitlet.load(tmp_path / "m").predict(frame), search.predict(frame))


@pytest.mark.parametrize(
    "y",
    [
        kinds.map(" {}".format),
        kinds.astype("category"),
        kinds.to_numpy(str),
        (kinds == "high").to_numpy(),
        (kinds == "high").astype(np.uint8),
        (kinds == "high") * 2.0,
        kinds.map({"high": "10", "low": "9"}),
    ],
)
@pytest.mark.parametrize("estimator", [fitlet.OnlineRidgeClassifier(), fitlet.SVC(), SEARCH])
def test_classes_keep_their_values_through_a_pickle_and_a_file(tmp_path, estimator, y):
    model = Tabular(estimator, ignore=["note"]).fit(frame.assign(note=[[]] * 90), y)
    assert_array_equal(model.classes_, np.unique(np.asarray(y)), strict=True)
    assert model.score(frame, y) > 0.8
    model.save(tmp_path / "m")
    for copy in (fitlet.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert repr(copy) == repr(model)
        assert type(copy.estimator_) is type(estimator)
        assert_array_equal(copy.predict(frame), model.predict(frame), strict=True)


def test_a_search_takes_any_splitter_and_reports_its_grid(tmp_path):
    search = clone(SEARCH).set_params(cv=KFold(3, shuffle=True, random_state=0), scoring="roc_auc")
    model = Tabular(search).fit(frame, kinds)
    expected = clone(search).fit(by_scikit_learn().fit_transform(frame), kinds)
    assert_allclose(model.estimator_.scores_, expected.scores_, atol=0.01)
    assert model.score(frame, kinds) > 0.9
    model.save(tmp_path / "m")
    assert fitlet.load(tmp_path / "m").estimator_.best_params_ == expected.best_params_


@pytest.mark.parametrize(
    "estimator", [fitlet.OnlineRidge(), fitlet.SVR(tol=1e-8), fitlet.OneClassSVM(tol=1e-8)]
)
def test_a_weight_counts_as_that_many_rows(estimator):
    counts = random.integers(4, size=90)
    repeats = np.repeat(np.arange(90), counts)
    method = "predict" if hasattr(estimator, "score") else "decision_function"
    expected = getattr(Tabular(estimator).fit(frame.iloc[repeats], amounts[repeats]), method)(frame)
    by_array = Tabular(estimator).fit(frame, amounts, sample_weight=counts)
    by_column = Tabular(estimator).fit(frame.assign(n=counts), amounts, sample_weight="n")
    for model in (by_array, by_column):
        assert_allclose(getattr(model, method)(frame), expected, atol=1e-4)
    assert by_array.n_features_in_ == 2


def test_learning_in_parts_gives_the_model_of_one_fit():
    order = np.lexsort((kinds, frame.town))
    X, y = frame.iloc[order], kinds[order]
    model = Tabular(fitlet.OnlineRidgeClassifier())
    for start in range(0, 90, 9):
        model.partial_fit(X[start : start + 9], y[start : start + 9], sample_weight=2)
    expected = Tabular(fitlet.OnlineRidgeClassifier()).fit(X, y, sample_weight=2)
    assert_allclose(model.decision_function(frame), expected.decision_function(frame), atol=1e-9)
    assert list(model.partial_fit(X, y, classes=["aside"]).classes_) == ["aside", "high", "low"]
    assert not hasattr(Tabular(fitlet.SVC()), "partial_fit")


def test_one_row_may_be_given_in_any_form():
    model = Tabular(fitlet.SVR()).fit(frame, amounts)
    expected = model.predict(frame)[3]
    polars = pl.from_pandas(frame)[3]
    for row in (
        {"town": frame.town[3], "size": frame["size"][3], "other": []},
        frame.iloc[3],
        frame[3:4],
        polars,
        polars.row(0),
        polars.to_arrow(),
        polars.to_arrow().to_struct_array()[0],
    ):
        assert model.predict_one(row) == pytest.approx(expected)
    with pytest.warns(UserWarning, match=r'"town"\) is "Olso", which the model does not know'):
        assert model.predict_one({"size": 1, "town": "Olso"}) == model.predict_one([1, None])
    with pytest.raises(ValueError, match='needs column "size"'):
        model.predict_one({"town": "Oslo"})


def test_rows_without_a_target_are_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="left out 10 rows without a target"):
        model = Tabular(fitlet.OnlineRidge()).fit(frame, amounts.where(amounts.index < 80))
    expected = Tabular(fitlet.OnlineRidge()).fit(frame[:80], amounts[:80])
    assert_array_equal(model.predict(frame), expected.predict(frame))
    with pytest.warns(UserWarning, match="left out 10 rows without a target"):
        score = model.score(frame, amounts.where(amounts.index < 80))
    assert score == pytest.approx(r2_score(amounts[:80], model.predict(frame[:80])))


@pytest.mark.parametrize("targets", [amounts, pd.DataFrame({"p": amounts, "q": amounts**3})])
def test_the_score_is_scikit_learns(targets):
    model = Tabular(fitlet.OnlineRidge()).fit(frame, targets)
    weights = np.arange(90) % 4
    expected = r2_score(targets, model.predict(frame), sample_weight=weights)
    assert model.score(frame, targets, weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "answer", "features"),
    [
        ("a;out\n1.278;1\n950;2\n7;4\n", {"thousands": "point"}, [[1278], [950], [7]]),
        ("a;out\n1.278;1\n950;2\n7;4\n", {"decimal": "point"}, [[1.278], [950], [7]]),
        ("a,target\nM,1\nm,2\nM,4\n", {"letter_case": "keep"}, [[1, 0], [0, 1], [1, 0]]),
        ("y,a\n1,5\n2,3\n4,9\n", {"target": "number:1"}, [[5], [3], [9]]),
    ],
)
def test_the_answer_that_a_question_offers_works(tmp_path, text, answer, features):
    path = tmp_path / "data.csv"
    path.write_text(text)
    ((name, value),) = answer.items()
    with pytest.raises(ValueError, match=re.escape(f'{name}="{value}"')):
        Tabular(fitlet.OnlineRidge()).fit(path)
    to_fit, to_make = (answer, {}) if name == "target" else ({}, answer)
    Tabular(fitlet.OnlineRidge(), **to_make).fit(path, **to_fit).save(tmp_path / "model")
    model = fitlet.load(tmp_path / "model").partial_fit(path)
    expected = Ridge().fit(2 * features, 2 * [1, 2, 4])
    assert_allclose(model.predict(path), expected.predict(features))
    assert model.score(path) == pytest.approx(expected.score(features, [1, 2, 4]))


@pytest.mark.parametrize("estimator", [fitlet.OnlineRidgeClassifier(), fitlet.SVC()])
@pytest.mark.parametrize("versions", [3 * ["1.1", "1.10"], 3 * ["1.10", "1.1"]])
def test_declared_categories_and_classes_stay_apart(tmp_path, estimator, versions):
    rows = pd.DataFrame({"region": pd.Categorical(3 * ["01", "1"])})
    model = Tabular(estimator).fit(rows, versions)
    assert list(model.get_feature_names_out()) == ["region=01", "region=1"]
    assert list(model.predict(rows)) == versions
    assert model.score(rows, versions) == 1
    model.save(tmp_path / "model")
    assert list(fitlet.load(tmp_path / "model").predict(rows)) == versions


def test_words_that_are_read_as_one_get_a_warning():
    with pytest.warns(UserWarning, match='read as one .letter_case="keep"'):
        Tabular(fitlet.OnlineRidgeClassifier()).fit(frame, 30 * ["Yes", "yes", "no"])


@pytest.mark.parametrize("labels", [[950, 952], [0.5, 1.5], [("Close", "A"), ("Close", "B")]])
def test_labels_that_are_not_text_name_columns_too(labels):
    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(90, 2)), columns=pd.Index(labels))
    model = Tabular(fitlet.OnlineRidge()).fit(rows, amounts)
    expected = model.predict(rows.to_numpy())
    assert_array_equal(model.predict(rows.iloc[:, ::-1]), expected)
    assert model.predict_one(rows.iloc[0, ::-1].to_dict()) == pytest.approx(expected[0])


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Tabular(Ridge()), {"y": amounts}, "one of fitlet's"),
        (Tabular(fitlet.SVR(), scale="robust"), {"y": amounts}, "scale must be"),
        (Tabular(fitlet.SVR(), ignore="twon"), {"y": amounts}, 'ignore "twon" is no column'),
        (Tabular(fitlet.SVR()), {"y": amounts, "target": "size"}, "not both"),
        (Tabular(fitlet.SVR()), {"target": "town"}, r'"town"\) is "\w+", expected a number'),
        (Tabular(fitlet.SVC()), {"target": "size"}, "continuous"),
        (Tabular(fitlet.SVR()), {"y": amounts, "sample_weight": -1}, "expected 0 or more"),
    ],
)
def test_a_slip_is_refused(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(frame, **arguments)
    assert not hasattr(model, "estimator_")
