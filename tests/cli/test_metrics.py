"""The reports' measures are scikit-learn's, taken from what `predict` prints."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def write(cli, name, *columns, header):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    cli.write(name, "\n".join([header, *rows, ""]))


def write_classes(cli, labels, shares, rows=900):
    X, y = make_classification(
        rows, 4, n_informative=3, n_redundant=0, n_classes=len(labels), weights=shares,
        n_clusters_per_class=1, class_sep=0.6, random_state=1,
    )  # fmt: skip
    # Rounding repeats rows, and so ties their scores.
    X, y = X.round(), np.array(labels)[y]
    write(cli, "train.csv", *X[::2].T, y[::2], header="a,b,c,d,label")
    write(cli, "test.csv", *X[1::2].T, y[1::2], header="a,b,c,d,label")
    return y[1::2]


def printed(cli, *flags):
    cells = np.array([line.split("\t") for line in cli.lines("predict", "m", "test.csv", *flags)])
    return cells[:, 0], cells[:, 1:].astype(float)


@pytest.mark.parametrize(("labels", "positive"), [(["no", "yes"], "yes"), (["2", "1"], "1")])
@pytest.mark.parametrize("learner", ["ridge", "svm", "svm --fixed 6.18", "svm --probability"])
def test_two_classes(cli, learner, labels, positive):
    y = write_classes(cli, labels, [0.8])
    report = cli.json(*learner.split(), "train.csv", "--test", "test.csv", "-o", "m")
    predicted, scores = printed(cli, "--decision")
    assert list(predicted) == cli.lines("predict", "m", "test.csv")
    scores = scores[:, 0] * (1 if positive == max(labels) else -1)
    expected = {
        "baseline_error": np.mean(y == positive),
        "test_error": 1 - metrics.accuracy_score(y, predicted),
        "test_balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "test_f1": metrics.f1_score(y, predicted, pos_label=positive),
        "test_roc_auc": metrics.roc_auc_score(y == positive, scores),
        "test_average_precision": metrics.average_precision_score(y == positive, scores),
    }
    assert {key: report[key] for key in expected} == pytest.approx(expected, rel=1e-12)
    assert report["positive_class"] == positive
    assert report["confusion"] == metrics.confusion_matrix(y, predicted).tolist()
    assert ("test_log_loss" in report) == ("--probability" in learner)
    assert cli.json("score", "m", "test.csv")["test_roc_auc"] == report["test_roc_auc"]


def test_three_classes_with_probabilities(cli):
    y = write_classes(cli, ["a", "b", "c"], [0.6, 0.3])
    report = cli.json("svm", "train.csv", "--probability", "--test", "test.csv", "-o", "m")
    predicted, chances = printed(cli, "--probability")
    chances /= chances.sum(axis=1, keepdims=True)
    expected = {
        "test_f1": metrics.f1_score(y, predicted, average="macro"),
        "test_log_loss": metrics.log_loss(y, chances),
        "test_roc_auc": metrics.roc_auc_score(y, chances, multi_class="ovr"),
    }
    # The probabilities are printed to six digits.
    assert {key: report[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    assert report["confusion"] == metrics.confusion_matrix(y, predicted).tolist()
    assert report["confusion_classes"] == ["a", "b", "c"]
    assert "test_average_precision" not in report


def test_a_search_for_a_rare_class_finds_it(cli):
    y = write_classes(cli, ["no", "yes"], [0.96], rows=2000)
    tune = ["svm", "train.csv", "--tune", "-C", "1,100", "--gamma", "0.1,10", "--test", "test.csv"]
    plain = cli.json(*tune, "--class-weight", "balanced", "--scoring", "accuracy")
    weighted = cli.json(*tune, "--class-weight", "balanced")
    assert plain["baseline_error"] == np.mean(y == "yes")
    assert weighted["scoring"] == "class_weighted_accuracy"
    assert weighted["cv_score"] == pytest.approx(weighted["cv_balanced_accuracy"], abs=0.01)
    assert weighted["cv_balanced_accuracy"] > plain["cv_balanced_accuracy"]
    assert weighted["cv_error"] > plain["cv_error"]
    ranked = cli.json(*tune, "--scoring", "average_precision")
    assert ranked["cv_score"] == pytest.approx(ranked["cv_average_precision"])
    assert "roc_auc" in cli.error(*tune, "--scoring", "auc", code=2)


def test_regression_and_its_cross_validation(cli):
    random = np.random.default_rng(0)
    X = random.normal(size=(90, 2)) * [1, 50]
    y = X @ [2, 0.1] + random.normal(size=90)
    write(cli, "test.csv", *X.T, y, header="a,b,target")
    flags = ["--scale", "standard", "--alpha", 9, "--cv", 3, "--no-shuffle", "--test", "test.csv"]
    report = cli.json("ridge", "test.csv", *flags)
    theirs = make_pipeline(StandardScaler(), Ridge(9))
    squares = -cross_val_score(theirs, X, y, cv=KFold(3), scoring="neg_mean_squared_error")
    expected = {
        "cv_rmse": np.sqrt(squares.mean()),
        "test_mae": metrics.mean_absolute_error(y, theirs.fit(X, y).predict(X)),
        "baseline_rmse": y.std(),
    }
    assert {key: report[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("flags", [[], ["--class-weight", "balanced"], ["--task", "regress"]])
def test_an_svms_row_weights_count_as_copies(cli, flags):
    X, y = make_classification(120, 4, weights=[0.7], random_state=0)
    w = np.arange(120) % 4
    X[0] = 1e6  # Its weight is 0.
    write(cli, "test.csv", *X.T, w, y, header="a,b,c,d,w,label")
    write(cli, "copies.csv", *X.repeat(w, axis=0).T, y.repeat(w), header="a,b,c,d,label")
    answers = []
    for data in (["test.csv", "--weight", "w"], ["copies.csv"]):
        cli.run("svm", *data, *flags, "--tol", 1e-7, "-o", "m")
        labels, scores = printed(cli, *([] if "regress" in flags else ["--decision"]))
        answers.append(np.c_[labels.astype(float), scores])
    np.testing.assert_allclose(*answers, atol=1e-4)


@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_a_default_svr_follows_the_targets_unit(cli, unit):
    X = np.random.default_rng(0).normal(size=(200, 2))
    write(cli, "d.csv", *X.T, unit * (9 + X[:, 0] + np.sin(X[:, 1])), header="a,b,target")
    for flags in ([], ["--nu", 0.5], ["--tune"]):
        assert cli.json("svm", "d.csv", "--test", "d.csv", *flags)["test_r2"] > 0.95
    given = cli.json("svm", "d.csv", "-C", 2, "--epsilon", 0.5)
    assert (given["C"], given["epsilon"]) == (2, 0.5)


def test_leave_one_out_counts_errors_by_class_weight(cli):
    write_classes(cli, ["no", "yes"], [0.8], rows=80)
    flags = ["--cv", "40", "--tune", "-C", "1", "--gamma", "0.25", "--class-weight", "yes=4"]
    report = cli.json("svm", "train.csv", *flags)
    table = np.loadtxt(cli.folder / "train.csv", str, delimiter=",", skiprows=1)
    X, y = table[:, :4].astype(float), table[:, 4]
    model = make_pipeline(StandardScaler(), SVC(gamma=0.25, class_weight={"yes": 4}))
    predicted = cross_val_predict(model, X, y, cv=KFold(40))
    weights = np.where(y == "yes", 4, 1)
    assert report["cv_score"] == pytest.approx(np.average(predicted == y, weights=weights))
    assert report["cv_f1"] == pytest.approx(metrics.f1_score(y, predicted, pos_label="yes"))


@pytest.mark.parametrize(("first", "second"), [(1, -1), (-1, 1), (10, 9), (9, 10)])
def test_a_decision_value_is_positive_for_the_class_that_sorts_last(cli, first, second):
    cli.write("rows", f"{first} 1:5\n{second} 1:1\n")
    cli.run("svm-train", "-t", "0", "rows", "m")
    lines = [line.split("\t") for line in cli.lines("predict", "m", "rows", "--decision")]
    values = {int(label): float(value) for label, value in lines}
    assert values == pytest.approx({max(first, second): 1, min(first, second): -1})
