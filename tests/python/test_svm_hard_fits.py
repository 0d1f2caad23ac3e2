"""Fits that have hung or fooled other libraries."""

import signal
import time
import warnings

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse import csr_matrix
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


def violation(model, X, y):
    """LIBSVM's stopping rule at C = 1, from the fitted coefficients in long double."""
    X = X.astype(np.longdouble)
    beta = np.zeros(len(X), np.longdouble)
    beta[model.support_] = csr_matrix(model.dual_coef_).toarray()[0]
    if model.kernel == "linear":
        gradient = y - X @ (X.T @ beta)
    else:
        gradient = y - (model.gamma * X @ X.T + model.coef0) ** model.degree @ beta
    upper = np.where(y < 0, 0, 1) if isinstance(model, SVC) else 1
    lower = -1 if isinstance(model, SVR) else upper - 1
    epsilon = getattr(model, "epsilon", 0)
    rise = gradient - np.where(beta >= 0, epsilon, -epsilon)
    fall = gradient - np.where(beta > 0, epsilon, -epsilon)
    return rise[beta < upper].max() - fall[beta > lower].min()


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="the oracle needs a long double")
@pytest.mark.parametrize("estimator", [SVC, SVR, OneClassSVM])
@pytest.mark.parametrize(("kernel", "digits"), [("linear", (11, 14)), ("poly", (4, 5))])
def test_a_fit_with_a_wild_cell_that_says_converged_meets_tol(estimator, kernel, digits):
    converged = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        X = random.normal(2, 1, (60, 4))
        target = X[:, 0] - 2 + random.normal(size=60)
        y = {SVC: np.sign(target), SVR: target, OneClassSVM: np.zeros(60)}[estimator]
        X[seed, seed % 4] = 10 ** random.uniform(*digits) * random.choice([-1, 1])
        model = estimator(kernel=kernel, gamma=0.25, coef0=1, max_iter=30_000)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(csr_matrix(X) if seed % 2 else X, y)
        if model.fit_status_ == 0:
            assert violation(model, X, y) < model.tol, seed
            converged += 1
    assert converged >= 10


@pytest.mark.parametrize("seed", range(5))
def test_balanced_classes_at_a_small_c_are_still_told_apart(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(150 + seed, 4))
    y = X[:, 0] > 0.6
    model = SVC(kernel="linear", C=1e-4, class_weight="balanced").fit(X, y)
    # Every row is at its bound, so any intercept that keeps them all within the margin is optimal.
    values = X @ model.coef_[0]
    assert model.intercept_[0] == pytest.approx(-(values[y].max() + values[~y].min()) / 2, abs=1e-6)
    assert set(model.predict(X)) == {False, True}


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_one_class_says_when_the_rows_surround_the_origin(kernel):
    X = np.random.default_rng(0).normal(size=(200, 3))
    with pytest.warns(ConvergenceWarning, match="surround the origin"):
        OneClassSVM(kernel=kernel, nu=0.1).fit(X)
    for size in (1, 1e-3):
        assert OneClassSVM(kernel=kernel, nu=0.1).fit(size * (X + 5)).fit_status_ == 0


def test_weights_that_sum_to_one_are_named_as_the_cause_of_a_constant_model():
    X = np.random.default_rng(0).normal(size=(200, 3))
    with pytest.warns(UserWarning, match="row weights multiply C, and their mean is only 0.005"):
        SVR().fit(X, 3 * X[:, 0], sample_weight=np.full(200, 1 / 200))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("features", [1, 5])
def test_rare_large_targets_are_learned_if_the_features_tell_of_them(features, form):
    random = np.random.default_rng(0)
    X = random.normal(size=(800, features))
    y = np.where(X[:, 0] > 1.8, 1e4 * X[:, 0], 0) + random.random(800)
    marked = np.r_[1e20, y[1:]]
    assert SVR(C="scale", epsilon="scale").fit(form(X), marked).score(X, y) > 0.3

    slips = np.r_[1e4 * random.normal(size=24), np.sin(X[24:, 0])]
    assert SVR(C="scale", epsilon="scale").fit(form(X), slips).score(X[24:], slips[24:]) > 0.9
