"""What an SVM promises with its default settings, whatever the data's scale."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels

from fitlet import SVC, SVR, NuSVC, NuSVR, OneClassSVM

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).normal(size=(300, 4))
CURVE = np.sin(X[:, 0]) + X[:, 1] / 2


@pytest.mark.parametrize("unit", [1e-9, 1e-2, 1e5, 1e15])
@pytest.mark.parametrize("model", [SVR(C="scale", epsilon="scale"), NuSVR(C="scale")])
def test_scale_gives_the_model_of_the_standardised_targets(model, unit):
    numbers = type(model)().fit(X, CURVE / CURVE.std()).predict(X) * CURVE.std()
    predicted = model.fit(X, (CURVE + 50) * unit).predict(X) / unit - 50
    assert_allclose(predicted, numbers, atol=5e-3)
    assert model.score(X, (CURVE + 50) * unit) > 0.95


def test_scale_leaves_a_wild_target_out_and_rare_targets_in():
    wild = np.r_[1e20, CURVE[1:]]
    assert SVR(C="scale", epsilon="scale").fit(X, wild).score(X[1:], CURVE[1:]) > 0.95
    claims = 1e4 * (X[:, 0] > 1.8)
    model = SVR(C="scale", epsilon="scale").fit(X, claims)
    assert np.abs(model.dual_coef_).max() == pytest.approx(claims.std())


@pytest.mark.parametrize(
    ("model", "unit", "cause"),
    [(SVR(), 1e5, "C = 1 is too small"), (NuSVR(), 1e5, "C = 1"), (SVR(), 1e-2, "epsilon = 0.1")],
)
def test_defaults_that_leave_a_nearly_constant_model_warn(model, unit, cause):
    with pytest.warns(UserWarning, match=f'nearly constant.*{cause}.*"scale"'):
        model.fit(X, CURVE * unit)
    assert model.fit_status_ == 0


def test_a_constant_model_of_noise_or_of_a_constant_does_not_warn():
    noise = np.random.default_rng(1).normal(size=len(X))
    assert SVR(kernel="linear").fit(X, noise).predict(X).std() < 0.25
    assert_allclose(SVR().fit(X, np.full(len(X), 1e-3)).predict(X), 1e-3)


@pytest.mark.parametrize(
    ("kernel", "wild"), [("linear", 1e10), ("linear", 1e12), ("linear", 1e30), ("poly", 1e4)]
)
def test_one_wild_cell_does_not_loosen_tol(kernel, wild):
    rows = X + 3
    rows[0, 0] = wild
    model = OneClassSVM(kernel=kernel, gamma=0.25, nu=0.2).fit(rows)
    beta = np.zeros(len(rows))
    beta[model.support_] = model.dual_coef_[0]
    gram = pairwise_kernels(rows, metric=kernel, filter_params=True, gamma=0.25, coef0=0)
    values = gram @ beta
    assert values[beta > 0].max() - values[beta < 1].min() < 1e-3
    assert 0.18 < (model.predict(rows) < 0).mean() <= 0.2


@pytest.mark.parametrize("estimator", [NuSVC, OneClassSVM])
def test_a_tol_that_float64_cannot_reach_is_not_called_converged(estimator):
    with pytest.warns(ConvergenceWarning, match="scale the features"):
        model = estimator(kernel="linear", nu=0.3).fit((X + 1) * 1e12, X[:, 0] > 0)
    assert model.fit_status_ == 1


@pytest.mark.parametrize("estimator", [SVC, NuSVC, SVR])
@pytest.mark.parametrize("wild", [-1e12, 1e20])
def test_one_wild_cell_leaves_a_linear_model_of_the_other_rows(estimator, wild):
    y = X[:, 0] + X[:, 1] if estimator is SVR else X[:, 0] > X[:, 1]
    rows = X.copy()
    rows[0, 2] = wild
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        assert estimator(kernel="linear").fit(rows, y).score(X[1:], y[1:]) > 0.9


@pytest.mark.parametrize("seed", range(60))
def test_at_most_nu_of_the_training_rows_are_outliers(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(random.choice([0, 3]), size=(random.integers(5, 400), 3))
    if seed % 3 == 0:
        rows = rows.round()
    if seed % 4 == 0:
        rows[0, 0] = random.choice([-1, 1]) * 10.0 ** random.integers(2, 16)
    rows *= random.choice([1e-4, 1, 1, 1e4])
    weights = random.uniform(size=len(rows)) if seed % 2 else np.ones(len(rows))
    model = OneClassSVM(
        kernel=["rbf", "laplacian", "linear", "poly", "sigmoid"][seed % 5],
        nu=random.choice([0.01, 0.05, 0.2, 0.5, 0.9]),
        max_iter=random.choice([-1, -1, -1, 3]),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        labels = model.fit(rows, sample_weight=weights).predict(rows)
    assert weights[labels < 0].sum() <= model.nu * weights.sum() * (1 + 1e-12)
    assert_array_equal(labels > 0, model.decision_function(rows) > 0)


def test_probabilities_do_not_cancel_class_weights():
    rare = X[:, 0] + np.random.default_rng(1).normal(size=len(X)) > 1.9
    model = SVC(class_weight="balanced", probability=True).fit(X, rare)
    assert model.predict(X)[rare].mean() > 0.8
    assert (model.predict_proba(X)[rare, 1] > 0.5).mean() < 0.3


def test_scores_of_many_classes_take_little_more_memory_than_they_return():
    """The decision values of all 44,850 pairs would take 359 MB."""
    script = """if True:
        import resource, numpy as np, fitlet
        X = np.random.default_rng(0).normal(size=(1000, 3))
        model = fitlet.SVC(break_ties=True, n_jobs=1).fit(X[:300], np.arange(300))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert (model.decision_function(X).argmax(axis=1) == model.predict(X)).all()
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    kilobytes = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, env=environment
    )
    assert int(kilobytes.stdout) < 50_000
