"""The ridge classifier's class weights and probabilities."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import log_loss

import fitlet.dask
from fitlet import OnlineRidgeClassifier as Classifier
from fitlet import Tabular

WEIGHTS = {"rare": 6.0, "late": 0.5}


def three_classes(rows=300):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4))
    y = np.where(X[:, 0] + rng.normal(size=rows) > 1.5, "rare", "usual")
    y[(np.arange(rows) > rows // 2) & (X[:, 1] > 0.5)] = "late"
    return X, y


def logistic(rows, seed=0):
    """Rows, labels, and the true probability of the second class."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    truth = expit(X @ [2, -1, 0.5] - 2)
    return X, rng.random(rows) < truth, truth


def write_table(cli, X, y):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(cli.folder / "rows.csv", index=False)
    return "rows.csv"


@pytest.mark.parametrize("class_weight", [WEIGHTS, "balanced"], ids=str)
def test_class_weights_give_scikit_learns_model_in_every_front(class_weight, cli):
    X, y = three_classes()
    expected = RidgeClassifier(class_weight=class_weight).fit(X, y).decision_function(X)
    given = "balanced" if class_weight == "balanced" else "rare=6,late=0.5"
    cli.run("ridge", write_table(cli, X, y), "--class-weight", given, "-o", "model")
    loaded = fitlet.load(cli.folder / "model")
    assert loaded.class_weight == class_weight
    fitted = Classifier(class_weight=class_weight).fit(X, y)
    for model in (fitted, Tabular(fitted).fit(X, y), loaded):
        assert_allclose(model.decision_function(X), expected, atol=1e-10)

    # Later rows take the same weights.
    counts = {label: (y == label).sum() for label in set(y)}
    weights = WEIGHTS if class_weight == WEIGHTS else {k: 100 / counts[k] for k in counts}
    twice = RidgeClassifier(0.5, class_weight=weights).fit(X, y).decision_function(X)
    cli.run("ridge", "rows.csv", "--resume", "model", "-o", "model")
    for model in (
        fitted.partial_fit(X, y),
        loaded.partial_fit(X, y),
        fitlet.load(cli.folder / "model"),
    ):
        assert_allclose(model.decision_function(X), twice, atol=1e-10)


def test_class_weights_hold_for_late_classes_merges_dask_and_unlearning():
    X, y = three_classes()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    expected = RidgeClassifier(class_weight=WEIGHTS).fit(X, y, weights)
    single, first, second, unlearned, merged, spread = (
        Classifier(class_weight=WEIGHTS) for _ in range(6)
    )
    for row in zip(X, y, weights, strict=True):
        single.learn_one(*row)
    first.partial_fit(X[:100], y[:100], sample_weight=weights[:100])
    merged.merge(first).merge(second.fit(X[100:], y[100:], weights[100:]))
    unlearned.fit(X, y, weights).partial_fit(-X[-50:], y[-50:]).unlearn(-X[-50:], y[-50:])
    fitlet.dask.fit(spread, *(da.from_array(part, chunks=100) for part in (X, y, weights)))
    for model in (single, merged, unlearned, spread):
        assert_allclose(model.coef_, expected.coef_, atol=1e-10)


def test_a_table_with_class_weights_unlearns_and_merges(cli):
    X, y = three_classes()
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    for name, rows in {"all": table, "odd": table[1::2], "even": table[::2]}.items():
        rows.to_csv(cli.folder / f"{name}.csv", index=False)
        cli.run("ridge", f"{name}.csv", "--class-weight", "rare=6,late=0.5", "-o", name)
    cli.run("unlearn", "all", "odd.csv", "-o", "left")
    assert "missing" not in cli.run("merge", "odd", "even", "-o", "both").stderr
    for name, rows in {"left": slice(None, None, 2), "both": slice(None)}.items():
        expected = RidgeClassifier(class_weight=WEIGHTS).fit(X[rows], y[rows])
        # A row of gaps shows that the fills are the means of those rows.
        gaps = pd.DataFrame([X[0], X[0] * np.nan]).add_prefix("x")
        assert_allclose(
            fitlet.load(cli.folder / name).decision_function(gaps),
            expected.decision_function([X[0], X[rows].mean(axis=0)]),
            rtol=1e-9,
        )


def test_a_stream_starts_and_goes_on_with_class_weights_and_probabilities(cli):
    X, y = three_classes()
    header, *lines = (cli.folder / write_table(cli, X, y)).read_text().splitlines(keepends=True)
    options = ("stream", "live", "--class-weight", "rare=6", "--probability")
    for part in (lines[:120], lines[120:]):
        cli.run(*options, input="".join([header, *part]))
    expected = Classifier(class_weight={"rare": 6}, probability=True).partial_fit(X, y)
    assert_allclose(fitlet.load(cli.folder / "live").predict_proba(X), expected.predict_proba(X))
    rows = "".join([header, *lines])
    cli.run("stream", "plain", input=rows)
    for arguments in (
        ("live", "--class-weight", "rare=2"),
        ("plain", "--probability"),
        ("new", "--class-weight", "balanced"),
        ("new", "--class-weight", "late=2"),
        ("new", "--probability", "--target", "x0"),
    ):
        assert arguments[1] in cli.error("stream", *arguments, input=rows, code=2)


def test_balancing_counts_row_weights():
    X, y = three_classes()
    copies = np.random.default_rng(1).integers(0, 3, len(y))
    expected = RidgeClassifier(class_weight="balanced").fit(X.repeat(copies, 0), y.repeat(copies))
    assert_allclose(Classifier(class_weight="balanced").fit(X, y, copies).coef_, expected.coef_)


@pytest.mark.parametrize("options", [{}, {"class_weight": {True: 5}}], ids=str)
@pytest.mark.parametrize("way", ["fit", "partial_fit"])
def test_probabilities_come_near_the_true_ones_and_change_no_label(way, options):
    X, y, _ = logistic(6000)
    model = getattr(Classifier(probability=True, **options), way)(X, y)
    new, _, truth = logistic(1000, seed=1)
    assert np.abs(model.predict_proba(new)[:, 1] - truth).mean() < 0.025
    assert_array_equal(model.predict(new), Classifier(**options).fit(X, y).predict(new))


def test_a_fit_on_rows_sorted_by_class_is_calibrated():
    X, y = load_iris(return_X_y=True)
    probabilities = Classifier(probability=True).fit(X, y).predict_proba(X)
    expected = CalibratedClassifierCV(RidgeClassifier(), ensemble=False).fit(X, y).predict_proba(X)
    # The two cut their folds differently.
    assert np.abs(probabilities - expected).mean() < 0.01


@pytest.mark.parametrize("options", [{}, {"forgetting": 0.98}, {"window": 60}], ids=str)
def test_probabilities_are_the_same_however_the_rows_are_cut_and_saved(options, tmp_path):
    X, y = three_classes()
    weights = np.random.default_rng(1).choice([0, 1, 3], len(y))
    whole, single, cut = (
        Classifier(probability=True, class_weight=WEIGHTS, **options) for _ in range(3)
    )
    labels = whole.prequential(X, y, weights)
    assert_array_equal(
        labels, Classifier(class_weight=WEIGHTS, **options).prequential(X, y, weights)
    )
    for row in zip(X, y, weights, strict=True):
        single.learn_one(*row)
    for rows in np.split(np.arange(len(y)), [1, 9, 140, 170]):
        cut.partial_fit(X[rows], y[rows], sample_weight=weights[rows]).save(tmp_path / "model")
        cut = pickle.loads(pickle.dumps(fitlet.load(tmp_path / "model")))
    for model in (single, cut):
        assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-8)


def test_one_class_one_row_and_a_wild_cell_leave_proper_probabilities():
    X, y, _ = logistic(500)
    assert Classifier(probability=True).fit(X[:1], ["a"]).predict_proba(X[:2]).tolist() == [
        [1],
        [1],
    ]
    X[200, 2] = 1e20
    for way in ("fit", "partial_fit"):
        probabilities = getattr(Classifier(probability=True), way)(X, y).predict_proba(X)
        assert_allclose(probabilities.sum(axis=1), 1)
        assert log_loss(y[201:], probabilities[201:]) < 0.4


def test_the_command_prints_and_scores_probabilities(cli):
    X, y = three_classes()
    data = write_table(cli, X, y)
    report = cli.json("ridge", data, "--probability", "--test", data, "-o", "model")
    expected = Classifier(probability=True).fit(X, y).predict_proba(X)
    assert report["test_log_loss"] == pytest.approx(log_loss(y, expected))
    printed = np.array(
        [line.split("\t") for line in cli.lines("predict", "model", data, "--probability")]
    )
    assert_array_equal(printed[:, 0], Classifier().fit(X, y).predict(X))
    order = np.argsort(cli.json("info", "model")["classes"])
    assert_allclose(printed[:, 1:].astype(float)[:, order], expected, rtol=1e-4)
    assert_allclose(fitlet.load(cli.folder / "model").predict_proba(X), expected, rtol=1e-6)
    assert "probability" in cli.error("export", "model", "--state", "-o", "model.h")
    assert "--huber" in cli.error("ridge", data, "--huber", 2, code=2)
    assert "--probability" in cli.error("ridge", data, "--target", "x0", "--probability", code=2)


def test_what_the_options_cannot_do_is_refused_by_name():
    X, y = three_classes()

    def fitted(rows=slice(None), **options):
        return Classifier(**options).fit(X[rows], y[rows])

    def on_dask(**options):
        return fitlet.dask.fit(Classifier(**options), da.from_array(X), da.from_array(y))

    for refused in (
        lambda: fitted(probability=True).merge(fitted(slice(9), probability=True)),
        lambda: fitted(probability=True).unlearn(X[:1], y[:1]),
        lambda: fitted().set_params(probability=True).partial_fit(X, y),
        lambda: on_dask(probability=True),
        lambda: Classifier(probability=True).fit(X, X > 0),
    ):
        with pytest.raises(ValueError, match="probability"):
            refused()
    for refused in (
        lambda: fitted(class_weight={"rear": 2}),
        lambda: fitted(class_weight={"rare": -1}),
        lambda: fitted(class_weight="even"),
        lambda: fitted(class_weight=WEIGHTS).merge(fitted(slice(9))),
        lambda: fitted(class_weight="balanced").merge(fitted(slice(99), class_weight="balanced")),
        lambda: fitted().set_params(class_weight=WEIGHTS).learn_one(X[0], y[0]),
        lambda: Classifier(class_weight="balanced").partial_fit(X, y),
        lambda: on_dask(class_weight="balanced"),
    ):
        with pytest.raises(ValueError, match="class_weight"):
            refused()
    assert not hasattr(fitted(), "predict_proba")
