"""skl2onnx converts every estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fitlet
from support.every_estimator import AMOUNTS, ESTIMATORS, TABLE, X, fitted
from support.onnx_runtime import run

# Its version 1.20 does not import beside scikit-learn 1.10, which `make test-newest` installs.
skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
tensors = skl2onnx.common.data_types


def assert_converts(model, rows, tolerance=1e-5, **options):
    """Compare the first output with predict, and the second with the host's probabilities."""
    first, *more = run(skl2onnx.to_onnx(model, rows[:1], **options), rows).values()
    if is_regressor(model):
        np.testing.assert_allclose(first, model.predict(rows)[:, None], atol=tolerance)
        return
    assert first.ravel().tolist() == model.predict(rows).tolist()
    if is_classifier(model) and hasattr(model, "predict_proba"):
        found = pd.DataFrame(more[0])[model.classes_] if isinstance(more[0], list) else more[0]
        np.testing.assert_allclose(found, model.predict_proba(rows), atol=tolerance)


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_skl2onnx_converts_a_pipeline(model):
    pipeline = fitted(make_pipeline(fitlet.ForwardSelector(3), PCA(2), model))
    assert_converts(pipeline, X + 0.01)


def test_skl2onnx_takes_float_and_its_usual_options():
    model = fitted(make_pipeline(StandardScaler(), ESTIMATORS[0]))
    assert_converts(model, X.astype(np.float32), 1e-4, options={"zipmap": False}, target_opset=15)


def test_skl2onnx_converts_tables():
    columns = make_column_transformer((OneHotEncoder(), ["city"]), (StandardScaler(), ["a", "b"]))
    table = TABLE.rename(columns={"the city": "city"}).drop(columns="shop")
    table = table.astype({"a": np.float32, "b": np.float32})
    assert_converts(fitted(make_pipeline(columns, fitlet.SVR()), table), table)
    table = table.assign(shop=TABLE["shop"])
    for model in (
        fitlet.Tabular(ESTIMATORS[0], ignore="b"),
        fitlet.Tabular(fitlet.GroupedRidge(), group="shop"),
    ):
        assert_converts(fitted(model, table), table[["shop", "b", "city", "a"]], 1e-4)


def test_skl2onnx_finds_columns_whose_names_it_has_changed():
    table = pd.DataFrame(X[:, :2], columns=["top speed", "2nd (kg)"])
    model = fitted(fitlet.Tabular(fitlet.OnlineRidge()), table)
    turned = table.iloc[:, ::-1]
    graph = skl2onnx.to_onnx(model, turned[:1])
    feeds = {each.name: turned.iloc[:, [k]] for k, each in enumerate(graph.graph.input)}
    np.testing.assert_allclose(run(graph, feeds)["variable"].ravel(), model.predict(table))


def test_skl2onnx_gives_a_grouped_model_its_rows_and_then_its_keys():
    keys = TABLE[["shop"]]
    model = fitlet.GroupedRidge().fit(X, AMOUNTS, keys["shop"])
    types = [
        ("rows", tensors.DoubleTensorType([None, 4])),
        ("keys", tensors.Int64TensorType([None, 1])),
    ]
    found = run(skl2onnx.to_onnx(model, initial_types=types), {"rows": X, "keys": keys})
    np.testing.assert_allclose(found["variable"].ravel(), model.predict(X, keys["shop"]))


@pytest.mark.filterwarnings("ignore")
def test_skl2onnx_does_not_round_a_key_to_that_of_another_group():
    model = fitlet.GroupedRidge().fit(X, AMOUNTS, TABLE["shop"])
    rows = np.column_stack([X[:3], [1, 1.5, 2]])
    found = run(skl2onnx.to_onnx(model, rows), rows)["variable"].ravel()
    np.testing.assert_allclose(found, model.predict(X[:3], rows[:, -1]))
    assert np.isnan(found[1])


def test_skl2onnx_reads_booleans_as_the_host():
    table = pd.DataFrame({"a": X[:, 0], "high": AMOUNTS > 0})
    assert_converts(fitted(fitlet.Tabular(fitlet.OnlineRidge()), table), table)


@pytest.mark.parametrize(("trained", "given"), [(["1", "2"], str), (["1.5", "north"], float)])
def test_skl2onnx_refuses_a_cast_that_would_change_values(trained, given):
    table = pd.DataFrame({"a": X[:, 0], "code": np.resize(trained, len(X))})
    model = fitted(fitlet.Tabular(fitlet.OnlineRidge(), categorical="code"), table)
    with pytest.raises(ValueError, match="the model takes 'code' as"):
        skl2onnx.to_onnx(model, table[:1].astype({"code": given}))


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(fitlet.SVC(probability=True), {"C": [1, 4]}, cv=2),
        CalibratedClassifierCV(fitlet.LinearSVC(), cv=2),
        OneVsRestClassifier(fitlet.SVC()),
        StackingClassifier([("svm", fitlet.SVC())], fitlet.OnlineRidgeClassifier(), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_skl2onnx_converts_searches_and_ensembles(model):
    import fitlet.skl2onnx  # noqa: F401

    assert_converts(fitted(model), X.astype(np.float32), 1e-4)
