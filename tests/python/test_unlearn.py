"""After unlearn, an estimator keeps nothing of the rows."""

import pickle

import numpy as np
from numpy.testing import assert_allclose

import fitlet
from fitlet import OnlineRidgeClassifier, OnlineRidgeCV

X = np.random.default_rng(0).normal(size=(60, 3))


def test_a_class_goes_with_its_last_row(tmp_path):
    y = np.array(["cat", "dog", "eel"] * 20, "U9")
    y[0] = "dormouse"
    model = OnlineRidgeClassifier().fit(X, y).unlearn(X[:1], y[:1])
    expected = OnlineRidgeClassifier().fit(X[1:], y[1:].tolist())
    assert (list(model.classes_), model.classes_.dtype) == (["cat", "dog", "eel"], "U3")
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-12)
    model.save(tmp_path / "m")
    assert b"dormouse" not in (tmp_path / "m").read_bytes() + pickle.dumps(model)
    model.learn_one(X[0], "eel").learn_one(X[0], "ant")
    assert_allclose(model.coef_, expected.partial_fit(X[[0, 0]], ["eel", "ant"]).coef_, atol=1e-12)


def test_the_errors_of_a_search_go(tmp_path):
    model = OnlineRidgeCV().fit(X[:, :2], X[:, 2]).unlearn(X[:1, :2], X[:1, 2])
    model.save(tmp_path / "m")
    for each in (model, fitlet.load(tmp_path / "m")):
        assert each.alpha_ == model.alpha_
        assert not hasattr(each, "loo_errors_")
        assert not hasattr(each, "best_score_")
