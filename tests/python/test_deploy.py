"""skops takes every estimator. docs/deploy.md has MLflow's example."""

import pickle

import numpy as np
import pytest
import skops.io
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitlet
from support.every_estimator import AMOUNTS, ESTIMATORS, TABLE, X, fitted


def through_skops(model):
    return skops.io.loads(skops.io.dumps(model), trusted=fitlet.trusted_types())


def test_every_estimator_is_tried_here():
    public = {getattr(fitlet, name) for name in fitlet.__all__}
    public = {kind for kind in public if hasattr(kind, "fit")}
    apart = {fitlet.Tabular, fitlet.GroupedRidge, fitlet.ForwardSelector}
    assert public - apart == set(map(type, ESTIMATORS))


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_skops_keeps_an_estimator(model):
    tabular = fitted(fitlet.Tabular(model), TABLE)
    pipeline = fitted(make_pipeline(fitlet.ForwardSelector(2), model))
    for each, rows in ((tabular, TABLE), (pipeline, X)):
        np.testing.assert_array_equal(through_skops(each).predict(rows), each.predict(rows))


def test_a_stored_model_goes_on_learning():
    model = fitted(fitlet.Tabular(fitlet.GroupedRidge(), group="shop"), TABLE)
    twins = [model, through_skops(model), pickle.loads(pickle.dumps(model, protocol=0))]
    first, *others = (each.partial_fit(TABLE, -AMOUNTS).predict(TABLE) for each in twins)
    np.testing.assert_allclose(others, [first, first], atol=1e-12)


def test_skops_keeps_the_classes_false_and_true():
    model = fitlet.OnlineRidgeClassifier().fit(X, AMOUNTS > 0)
    twin = through_skops(model)
    for each in (model, twin):
        each.learn_one(X[0], False).learn_one(X[1], True)
    np.testing.assert_allclose(twin.coef_, model.coef_)
    assert twin._place_of == model._place_of


def test_skops_still_asks_for_trust():
    stored = skops.io.dumps(fitted(fitlet.SVR()))
    with pytest.raises(skops.io.exceptions.UntrustedTypesFoundException):
        skops.io.loads(stored)


def test_shap_may_clear_the_names_of_a_table():
    """Its KernelExplainer does so, and then passes arrays."""
    model = fitted(fitlet.Tabular(fitlet.SVR()), TABLE)
    expected = model.predict(TABLE)
    model.feature_names_in_ = None
    np.testing.assert_array_equal(model.predict(TABLE.to_numpy()), expected)


def test_a_sampler_of_imbalanced_learn_is_left_out(tmp_path):
    class Sampler:
        fit_resample = None

    model = fitted(make_pipeline(StandardScaler(), fitlet.SVR()))
    expected = model.predict(X)
    model.steps.insert(1, ("sampler", Sampler()))
    fitlet.save(model, tmp_path / "m")
    np.testing.assert_allclose(fitlet.load(tmp_path / "m").predict(X), expected)
