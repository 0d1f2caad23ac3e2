import numpy as np
import pytest
import scipy.sparse
import sklearn.svm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import fitlet
import fitlet.plot
from fitlet import SVMSearchCV

GRID = {"C": [10.0, 0.1, 1.0], "gamma": [0.003, 0.03]}


def digits():
    """Enough features for a fold to share its distances."""
    X, y = load_digits(n_class=4, return_X_y=True)
    return X[:400], y[:400]


def sparse_digits():
    X, y = digits()
    return scipy.sparse.csr_matrix(X), y


def cancer():
    return load_breast_cancer(return_X_y=True)


def diabetes():
    X, y = load_diabetes(return_X_y=True)
    return X, y / 50


@pytest.mark.parametrize(
    ("load", "name", "parameters", "scale", "scaler"),
    [
        (cancer, "SVC", {}, "standard", StandardScaler()),
        (cancer, "SVC", {"class_weight": {0: 3}}, "minmax", MinMaxScaler()),
        (digits, "SVC", {}, "standard", StandardScaler()),
        (digits, "SVC", {"kernel": "poly", "coef0": 1}, "minmax", MinMaxScaler()),
        (digits, "SVC", {"kernel": "linear"}, "none", "passthrough"),
        (sparse_digits, "SVC", {}, "standard", StandardScaler(with_mean=False)),
        (diabetes, "SVR", {}, "standard", StandardScaler()),
        (diabetes, "NuSVR", {}, "standard", StandardScaler()),
    ],
)
def test_scores_are_those_of_grid_search_over_a_pipeline(load, name, parameters, scale, scaler):
    X, y = load()
    ours = SVMSearchCV(getattr(fitlet, name)(**parameters), **GRID, cv=3, scale=scale).fit(X, y)
    pipeline = Pipeline([("scale", scaler), ("svm", getattr(sklearn.svm, name)(**parameters))])
    theirs = GridSearchCV(pipeline, {f"svm__{key}": GRID[key] for key in GRID}, cv=3).fit(X, y)
    expected = theirs.cv_results_["mean_test_score"]
    assert_allclose(ours.cv_results_["mean_test_score"], expected, atol=0.002)
    assert {f"svm__{key}": ours.best_params_[key] for key in GRID} == theirs.best_params_
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=0.002)


def test_takes_any_splitter_and_a_precomputed_kernel():
    X, y = digits()
    for cv, groups in [(ShuffleSplit(2, random_state=0), None), (GroupKFold(3), X[:, 20])]:
        options = {"C": [1e-5, 1], "cv": cv, "scale": "none"}
        named = SVMSearchCV(fitlet.SVC(kernel="linear"), **options).fit(X, y, groups)
        given = SVMSearchCV(fitlet.SVC(kernel="precomputed"), **options).fit(X @ X.T, y, groups)
        assert_array_equal(given.scores_, named.scores_)


def test_the_default_grid_follows_the_formulation_and_the_data():
    X, y = cancer()
    search = SVMSearchCV().fit(X, y)
    assert search.scores_.shape == (6, 6)
    assert search.gamma_[3] == pytest.approx(1 / 30)
    assert search.best_score_ > 0.97
    assert list(SVMSearchCV(fitlet.NuSVC(nu=0.1)).fit(X, y).best_params_) == ["gamma"]


def test_bad_settings_are_refused_and_short_fits_reported():
    X, y = cancer()
    for bad in [{"C": [1, -1]}, {"gamma": []}, {"scale": "z"}, {"estimator": sklearn.svm.SVC()}]:
        with pytest.raises(ValueError, match=next(iter(bad))):
            SVMSearchCV(**bad).fit(X, y)
    with pytest.warns(ConvergenceWarning) as caught:
        SVMSearchCV(fitlet.SVC(max_iter=2), **GRID).fit(X, y)
    assert "30 of 30 fits" in str(caught[0].message)


def test_the_plot_shows_each_score_and_marks_the_best():
    search = SVMSearchCV(**GRID).fit(*cancer())
    ax = fitlet.plot.svm_grid(search, Figure().subplots())
    assert_array_equal(ax.images[0].get_array(), search.scores_)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["10", "0.1", "1"]
    column, row = ax.patches[0].get_xy()[:4].mean(axis=0).astype(int)
    assert search.scores_[row, column] == np.max(search.scores_)
