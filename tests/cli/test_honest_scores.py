"""A reported score is about the class that matters, and is not flattered by the choice it made."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVR

import fitlet

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(200, 2)).round(3), columns=["a", "b"])
IS_RARE = X.a + random.normal(0, 0.5, 200) > 1.2
LEARNERS = ["ridge", "ridge --cv 3", "svm", "svm --linear", "svm --fixed 6.18", "svm --centers 4"]


def write(cli, name, y, rows=X):
    rows.assign(label=y).to_csv(cli.folder / name, index=False)
    return y


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("flags", "positive"), [([], "fault"), (["--pos-label", "ok"], "ok")])
def test_training_and_later_scores_agree_on_the_positive_class(cli, learner, flags, positive):
    write(cli, "train.csv", np.where(IS_RARE, "fault", "ok"))
    # Here the faults are the commoner class.
    y = write(cli, "test.csv", np.where(X.a > -0.5, "fault", "ok"))
    trained = cli.json(*learner.split(), "train.csv", *flags, "--test", "test.csv", "-o", "m")
    predicted = cli.lines("predict", "m", "test.csv")
    scores = fitlet.load(cli.folder / "m").decision_function(X) * (1 if positive == "ok" else -1)
    for report in trained, cli.json("score", "m", "test.csv"):
        assert report["positive_class"] == positive
        assert report["test_f1"] == pytest.approx(f1_score(y, predicted, pos_label=positive))
        expected = average_precision_score(y == positive, scores)
        assert report["test_average_precision"] == pytest.approx(expected)
    assert cli.json("score", "m", "test.csv", "--pos-label", "ok")["positive_class"] == "ok"


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [("fault", "ok", "fault"), ("snow", "ok", "snow"), (0, 1, 1), (2, 3, 2), ("No", "Yes", "Yes")],
)
def test_every_front_tunes_for_the_same_class(cli, rare, common, positive):
    y = write(cli, "d.csv", np.where(IS_RARE, rare, common))
    pipeline = make_pipeline(StandardScaler(), fitlet.SVC(gamma=0.5))
    expected = GridSearchCV(pipeline, {"svc__C": [0.1, 10]}, scoring="f1")
    expected.set_params(cv=list(StratifiedKFold(5).split(X, y))).fit(X, y == positive)

    flags = ["--tune", "-C", "0.1,10", "--gamma", 0.5, "--scoring", "f1", "--no-shuffle"]
    report = cli.json("svm", "d.csv", *flags)
    assert report["positive_class"] == str(positive)
    assert report["cv_score"] == pytest.approx(expected.best_score_)
    search = fitlet.SVMSearchCV(C=[0.1, 10], gamma=[0.5], scoring="f1")
    for fitted in fitlet.Tabular(search).fit(X, y).estimator_, search.fit(X, y):
        assert fitted.pos_label_ == positive
        assert fitted.best_score_ == pytest.approx(expected.best_score_)
        assert fitted.score(X, y) == pytest.approx(expected.score(X, y == positive))


def test_a_named_class_is_saved_with_a_search_and_must_be_one_of_two(cli):
    y = write(cli, "d.csv", np.where(IS_RARE, "fault", "ok"))
    search = fitlet.SVMSearchCV(C=[1], gamma=[0.5], scoring="recall", pos_label="ok")
    for model in fitlet.Tabular(search), search:
        fitlet.save(model.fit(X, y), cli.folder / "m")
        assert cli.json("score", "m", "d.csv", "--target", "label")["positive_class"] == "ok"
        with pytest.raises(ValueError, match="pos_label is for a target of two classes"):
            model.fit(X, np.arange(200) % 3)
    assert '"fault", "ok"' in cli.error("svm", "d.csv", "--pos-label", "bad", code=2)
    # This model does not know which class was rarer.
    fitlet.SVC().fit(X, y).save(cli.folder / "plain")
    assert cli.json("score", "plain", "d.csv", "--target", "label")["positive_class"] == "fault"


def test_selection_is_repeated_in_each_fold(cli):
    noise = pd.DataFrame(random.normal(size=(60, 100))).add_prefix("x")
    y = write(cli, "d.csv", random.normal(size=60), noise)
    report = cli.json(
        "ridge", "d.csv", "--target", "label", "--select", 8, "--cv", 4, "--no-shuffle"
    )
    pipeline = make_pipeline(fitlet.ForwardSelector(8), Ridge())
    squares = -cross_val_score(pipeline, noise, y, cv=KFold(4), scoring="neg_mean_squared_error")
    assert report["cv_rmse"] == pytest.approx(np.sqrt(squares.mean()))
    assert report["cv_rmse"] > report["baseline_rmse"]
    assert "loo_rmse" not in report


@pytest.mark.filterwarnings("ignore:Skipping features without any observed values")
@pytest.mark.parametrize(
    ("learner", "steps"),
    [
        ("ridge", [Ridge()]),
        (
            "svm -C 1 --epsilon 0.1 --gamma 0.5 --tol 1e-9",
            [StandardScaler(), SVR(gamma=0.5, tol=1e-9)],
        ),
    ],
)
def test_each_fold_fills_gaps_from_its_own_training_rows(cli, learner, steps):
    # `b` drifts, so the folds' means differ, and only the first fold's test rows have `c`.
    rows = X.assign(b=X.b + np.linspace(0, 9, 200), c=X.b[:30] + 50)
    y = rows.a + rows.b
    rows.loc[::3, "b"] = np.nan
    write(cli, "d.csv", y, rows)
    report = cli.json(*learner.split(), "d.csv", "--target", "label", "--cv", 4, "--no-shuffle")
    pipeline = make_pipeline(SimpleImputer(), *steps)
    squares = -cross_val_score(pipeline, rows, y, cv=KFold(4), scoring="neg_mean_squared_error")
    assert report["cv_rmse"] == pytest.approx(np.sqrt(squares.mean()))


def test_the_held_out_score_is_of_the_setting_that_the_other_folds_choose(cli):
    y = write(cli, "d.csv", np.where(random.random(200) < 0.5, "a", "b"))
    report = cli.json(
        "svm",
        "d.csv",
        "--tune",
        "-C",
        "1,99",
        "--gamma",
        "1,9",
        "--no-shuffle",
        "--scoring",
        "roc_auc",
    )
    results = fitlet.SVMSearchCV(C=[1, 99], gamma=[1, 9], scoring="roc_auc").fit(X, y).cv_results_
    scores = np.array([results[f"split{fold}_test_score"] for fold in range(5)])
    held_out = [scores[k, np.delete(scores, k, 0).sum(axis=0).argmax()] for k in range(5)]
    assert report["cv_held_out_score"] == pytest.approx(np.mean(held_out), abs=0.002)
    assert report["cv_held_out_score"] <= report["cv_score"]


def test_the_chosen_forgetting_comes_with_its_error(cli):
    y = write(cli, "d.csv", X.a * np.linspace(-3, 3, 200))
    report = cli.json("ridge", "d.csv", "--forgetting", "auto")
    errors = fitlet.OnlineRidge(forgetting=report["forgetting"]).prequential(X, y) - y
    assert report["prequential_rmse"] == pytest.approx(np.sqrt(np.mean(errors[1:] ** 2)))


def test_a_column_that_alpha_outweighs_is_named(cli):
    write(cli, "d.csv", X.a + X.b, X * [1, 0.001])
    assert '"b" vary so little' in cli.run("ridge", "d.csv", "-q", "-o", "m").stderr
    assert cli.json("info", "m")["held_near_0_by_alpha"] == ["b"]
    for remedy in ["--alpha", 1e-9], ["--scale", "standard"]:
        assert not cli.run("ridge", "d.csv", "-q", "-o", "m", *remedy).stderr
        assert "held_near_0_by_alpha" not in cli.json("info", "m")


@pytest.mark.parametrize(("norm", "scale"), [("l2", "none"), ("l1", "none"), ("max", "standard")])
def test_rows_of_length_one_are_text_whatever_their_width(cli, norm, scale):
    words = normalize(scipy.sparse.random(200, 50, 0.05, "csr", random_state=0), norm)
    dump_svmlight_file(words, IS_RARE, str(cli.folder / "d.txt"))
    assert cli.json("svm", "d.txt", "--linear")["scale"] == scale
    search = fitlet.SVMSearchCV(fitlet.LinearSVC(), C=[1], cv=2).fit(words, IS_RARE)
    assert ("scale" in search.best_estimator_.named_steps) == (scale != "none")
