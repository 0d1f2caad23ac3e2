import os
import pickle
import subprocess
import sys
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from river import checks, evaluate, linear_model, metrics, preprocessing
from sklearn.linear_model import Ridge, RidgeClassifier

import fitlet
from fitlet.river import OnlineRidge, OnlineRidgeClassifier


def ragged(rows=300):
    """Dicts whose keys come, go and change their order; the same as an array; and targets."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 6)) * (rng.random((rows, 6)) < 0.7)
    X[np.arange(rows)[:, None] < [1, 1, 3, 40, 150, 290]] = 0
    keys = ["a", 7, ("c", 1), "d", None, 2.5]
    dicts = [{keys[j]: x[j] for j in rng.permutation(6) if x[j]} for x in X]
    return dicts, keys, X, X @ np.arange(6.0) + rng.normal(size=rows)


@pytest.mark.parametrize("kind", [OnlineRidge, OnlineRidgeClassifier])
def test_rivers_own_checks(kind):
    checks.check_estimator(kind())


@pytest.mark.parametrize("kind", [OnlineRidge, OnlineRidgeClassifier])
def test_a_parameter_cannot_be_changed_to_no_effect(kind):
    model = kind(alpha=2)
    with pytest.raises(AttributeError, match="alpha is fixed"):
        model.alpha = 5
    assert model.alpha == 2
    with pytest.raises(ValueError, match="parameters are fixed"):
        model.clone({"alpha": 5}, include_attributes=True)
    assert model.clone(include_attributes=True).alpha == 2
    assert model.clone({"alpha": 5}).alpha == 5


@pytest.mark.parametrize("window", [None, 100])
def test_a_new_key_is_a_new_feature_and_an_absent_one_is_zero(window):
    dicts, keys, X, y = ragged()
    model = OnlineRidge(0.5, window=window)
    for x, target in zip(dicts, y, strict=True):
        model.learn_one(x, target, 2)
        model = pickle.loads(pickle.dumps(model))
    expected = Ridge(0.25).fit(X[-(window or 0) :], y[-(window or 0) :])
    assert_allclose([model.weights[key] for key in keys], expected.coef_, rtol=1e-9)
    assert model.intercept == pytest.approx(expected.intercept_)
    unseen = MappingProxyType({"d": 2, "never": 5.0})
    assert model.predict_one(unseen) == pytest.approx(2 * expected.coef_[3] + expected.intercept_)


def test_the_classifier_takes_new_keys_and_classes_and_its_probabilities_change_no_label():
    dicts, _, X, y = ragged()
    labels = np.digitize(y, [-2, 6]).tolist()
    model = OnlineRidgeClassifier(class_weight={2: 8})
    plain = model.clone({"probability": False})
    assert (model.predict_one({}), model.predict_proba_one({})) == (None, {})
    for x, label in zip(dicts, labels, strict=True):
        assert model.predict_one(x) == plain.predict_one(x)
        model.learn_one(x, label)
        plain.learn_one(x, label)
    expected = RidgeClassifier(class_weight={2: 8}).fit(X, labels).predict(X)
    assert [model.predict_one(x) for x in dicts] == expected.tolist()
    arrays = fitlet.OnlineRidgeClassifier(class_weight={2: 8}, probability=True).partial_fit(
        X, labels
    )
    found = pd.DataFrame(map(model.predict_proba_one, dicts))[[0, 1, 2]]
    assert_allclose(found, arrays.predict_proba(X), atol=1e-9)
    assert (found.idxmax(axis=1) != expected).any()


@pytest.mark.parametrize("kind", [OnlineRidge, OnlineRidgeClassifier])
@pytest.mark.parametrize("value", [None, "3", np.nan, np.inf, 10**400, [1]])
def test_a_bad_value_is_refused_by_its_key_and_changes_nothing(kind, value):
    model = kind()
    model.learn_one({"a": 1}, 1)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"x\['b'\]"):
        model.learn_one({"new": 1.0, "b": value}, 2)
    for target in (np.nan, None):
        with pytest.raises(ValueError, match=r"^y"):
            model.learn_one({"new": 1.0}, target)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("name", ["streams/elec2.csv.gz", "more/noaa-weather.csv.gz"])
def test_the_log_loss_is_no_worse_than_that_of_rivers_logistic_regression(name, data_dir):
    table = pd.read_csv(data_dir / name, nrows=10_000)
    labels = table.iloc[:, -1] == table.iloc[0, -1]
    rows = list(zip(table.iloc[:, :-1].to_dict("records"), labels.tolist(), strict=True))
    logistic = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    ours, theirs = (
        evaluate.progressive_val_score(rows, model, metrics.LogLoss()).get()
        for model in (OnlineRidgeClassifier(), logistic)
    )
    assert ours < theirs


def test_fitlet_itself_does_not_import_river():
    code = "import sys; sys.modules['river'] = None; import fitlet"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
