"""Fits that have hung or fooled other libraries."""

import signal
import time
import warnings

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from fitlet import SVC, SVR, NuSVC, NuSVR, OneClassSVM

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("model", "prepare"),
    [
        (SVC(kernel="linear", C=1e6), np.asarray),
        (SVC(kernel="poly", gamma=1), np.asarray),
        (SVC(C=1e10, gamma=1e-8), scale),
    ],
)
def test_ill_conditioned_problems_are_solved(model, prepare):
    X, y = load_breast_cancer(return_X_y=True)
    assert model.fit(prepare(X), y).score(prepare(X), y) > 0.99
    assert model.n_iter_[0] < 200_000


def test_huge_polynomial_values_on_separable_classes_are_solved():
    X, y = load_iris(return_X_y=True)
    assert SVC(kernel="poly", gamma=4178, degree=7, C=0.66).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("estimator", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
@pytest.mark.parametrize("degree", [3, 6])
def test_huge_and_nearly_equal_polynomial_values_end_in_a_finite_model(estimator, degree):
    random = np.random.default_rng(0)
    X, y = random.normal(100, 1, (40, 2)), np.arange(40) % 2
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = estimator(kernel="poly", gamma=10, degree=degree).fit(X, y)
    assert np.abs(model.predict(X)).max() < 5
    assert [warning.category for warning in caught] == [ConvergenceWarning] * model.fit_status_


def test_a_c_beyond_float64_gives_a_useful_model_and_names_the_cause():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 5)) * [1, 10, 100, 1e3, 1e5]
    y = X[:, 0] + random.normal(size=500) > 0
    with pytest.warns(ConvergenceWarning, match="scale the features, or lower C"):
        model = SVC(kernel="linear", C=1e6).fit(X, y)
    assert model.fit_status_ == 1
    assert model.score(X, y) > 0.7


def test_large_gradients_with_small_differences_do_not_stall():
    random = np.random.default_rng(0)
    X = random.normal(size=(900, 600))
    X[:, ::2] = 3
    model = OneClassSVM(kernel="poly", nu=0.05).fit(X, sample_weight=random.uniform(0.1, 3, 900))
    assert model.n_iter_ < 20_000


def test_warm_start_goes_on_where_a_short_fit_stopped():
    X, y = load_breast_cancer(return_X_y=True)
    cold = SVC(C=10).fit(scale(X), y)
    with pytest.warns(ConvergenceWarning, match="max_iter=200"):
        model = SVC(C=10, max_iter=200, warm_start=True).fit(scale(X), y)
    model.set_params(max_iter=-1).fit(scale(X), y)
    assert model.n_iter_[0] < cold.n_iter_[0] - 100
    np.testing.assert_allclose(model.decision_function(X), cold.decision_function(X), atol=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_signal_ends_a_long_fit_and_leaves_it_unfitted(classes):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200_000, 20)), random.integers(classes, size=200_000)
    model = SVC(C=1000)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        signal.signal(signal.SIGALRM, before)
    # The whole fit would take an hour.
    assert time.process_time() - start < 20
    assert not hasattr(model, "classes_")
