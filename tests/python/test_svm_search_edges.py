"""Searches whose folds, targets or labels are not the usual ones."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import KFold, LeaveOneOut

from fitlet import SVC, SVR, NuSVR, SVMSearchCV

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 3))
AMOUNTS = np.sin(X[:, 0]) + X[:, 1] + 0.3 * RANDOM.normal(size=30)
CLASSES = (AMOUNTS > 0.5).astype(int)
WEIGHTS = RANDOM.uniform(0.2, 5, 30)
GRID = {"C": [0.01, 10.0], "gamma": [0.1], "scale": "none"}


def held_out(model, y, cv, weights):
    predicted = np.empty_like(y)
    for train, test in cv.split(X):
        model.fit(X[train], y[train], None if weights is None else weights[train])
        predicted[test] = model.predict(X[test])
    return predicted


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("estimator", "y", "cv", "scoring", "measure"),
    [
        (SVR, AMOUNTS, LeaveOneOut(), None, metrics.r2_score),
        (SVR, AMOUNTS, KFold(20), None, metrics.r2_score),
        (SVC, CLASSES, LeaveOneOut(), None, metrics.accuracy_score),
        (SVC, CLASSES, LeaveOneOut(), "f1", metrics.f1_score),
        (SVC, CLASSES, LeaveOneOut(), "balanced_accuracy", metrics.balanced_accuracy_score),
        (SVC, CLASSES, LeaveOneOut(), "matthews_corrcoef", metrics.matthews_corrcoef),
    ],
)
def test_single_test_rows_are_scored_together(estimator, y, cv, scoring, measure, weights):
    search = SVMSearchCV(estimator(tol=1e-8), cv=cv, scoring=scoring, **GRID)
    search.fit(X, y, sample_weight=weights)
    predicted = held_out(estimator(C=10, gamma=0.1, tol=1e-8), y, cv, weights)
    assert search.best_params_["C"] == 10
    assert search.best_score_ == pytest.approx(
        measure(y, predicted, sample_weight=weights), abs=1e-6
    )


@pytest.mark.parametrize("scoring", ["average_precision", "roc_auc"])
def test_single_test_rows_cannot_be_ranked(scoring):
    with pytest.raises(ValueError, match="each fold's test rows are of one class"):
        SVMSearchCV(cv=LeaveOneOut(), scoring=scoring).fit(X, CLASSES)


@pytest.mark.parametrize("model", [NuSVR(C="scale"), SVR(C="scale", epsilon=0)])
def test_a_search_does_not_depend_on_the_unit_of_the_targets(model):
    unit = 1e-6
    plain, small = (SVMSearchCV(model, gamma=[0.1]).fit(X, u * AMOUNTS) for u in (1, unit))
    assert small.best_score_ == pytest.approx(plain.best_score_, abs=0.01)
    np.testing.assert_allclose(small.predict(X) / unit, plain.predict(X), atol=0.02)


@pytest.mark.parametrize("scoring", ["f1", "precision", "recall", "average_precision"])
@pytest.mark.parametrize("labels", [["no", "yes"], [0, 2], [2, 1]])
def test_score_takes_the_positive_class_of_the_search(scoring, labels):
    search = SVMSearchCV(scoring=scoring, cv=3, C=[10], gamma=[0.1])
    expected = search.fit(X, CLASSES).score(X, CLASSES)
    y = np.array(labels)[CLASSES]
    assert search.fit(X, y).score(X, y) == pytest.approx(expected)
