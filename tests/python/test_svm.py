"""The five estimators against scikit-learn's, which wrap LIBSVM."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.svm
from dask.distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_svmlight_file, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel, pairwise_kernels
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fitlet

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def problem(name="SVC", classes=3, rows=200, seed=0):
    X, y = make_classification(
        rows, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=seed
    )
    return X, (y + X[:, 0] if "SVR" in name else y)


def both(name, **parameters):
    return getattr(fitlet, name)(**parameters), getattr(sklearn.svm, name)(**parameters)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def dense(values):
    return values.toarray() if scipy.sparse.issparse(values) else values


@pytest.mark.parametrize("name", NAMES)
def test_passes_scikit_learns_checks(name):
    # scikit-learn's own estimators fail these too.
    allowed = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    allowed += ["check_class_weight_classifiers"] if name == "NuSVC" else []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(getattr(fitlet, name)(), expected_failed_checks=dict.fromkeys(allowed, ""))


@pytest.mark.parametrize("name", NAMES)
def test_has_scikit_learns_parameters_and_defaults(name):
    ours, theirs = (model.get_params() for model in both(name))
    if "probability" in theirs:
        theirs["probability"] = False
    assert ours == theirs | {"warm_start": False, "n_jobs": None}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_matrix])
def test_attributes_signs_and_order_are_scikit_learns(name, classes, container):
    X, y = problem(name, classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    models = both(name, gamma=0.1, tol=1e-8)
    ours, theirs = (model.fit(container(X), y, weights) for model in models)
    # On sparse rows, scikit-learn 1.6 gives a regression's n_support_ times the number of features.
    counted = clone(theirs).fit(X, y, weights)
    for attribute in ["support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_"]:
        oracle = counted if attribute == "n_support_" else theirs
        mine, expected = getattr(ours, attribute), getattr(oracle, attribute)
        assert (type(mine), mine.dtype) == (type(expected), expected.dtype), attribute
        # LIBSVM keeps kernel values in float32.
        assert_allclose(dense(mine), dense(expected), atol=2e-3, err_msg=attribute)
    assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-4)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    assert (ours.shape_fit_, ours.fit_status_) == (theirs.shape_fit_, 0)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_matrix])
def test_linear_weights_pairs_and_tie_breaks_are_scikit_learns(classes, container):
    X, y = problem(classes=classes)
    y = np.array(["d", "b", "a", "c"])[y]
    options = {"kernel": "linear", "tol": 1e-8, "class_weight": "balanced"}
    ours, theirs = (model.fit(container(X), y) for model in both("SVC", **options))
    assert_allclose(dense(ours.coef_), dense(theirs.coef_), atol=1e-4)
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    for change in [{}, {"break_ties": True}]:
        assert_array_equal(*(model.set_params(**change).predict(X) for model in (ours, theirs)))
    pairs = (m.set_params(decision_function_shape="ovo") for m in (ours, theirs))
    assert_allclose(*(model.decision_function(X) for model in pairs), atol=1e-3)


def dual_objective(model, gram):
    beta = model.dual_coef_[0]
    return beta @ gram[np.ix_(model.support_, model.support_)] @ beta / 2 - np.abs(beta).sum()


@given(
    kernel=st.sampled_from(["linear", "poly", "rbf", "laplacian"]),
    C=st.sampled_from([0.01, 1, 30]),
    rows=st.integers(20, 300),
    seed=st.integers(0, 99),
)
def test_the_dual_objective_is_libsvms(kernel, C, rows, seed):
    X, y = problem(classes=2, rows=rows, seed=seed)
    gram = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.1, coef0=1, degree=3)
    ours = fitlet.SVC(kernel=kernel, C=C, gamma=0.1, coef0=1).fit(X, y)
    theirs = sklearn.svm.SVC(kernel="precomputed", C=C).fit(gram, y)
    assert dual_objective(ours, gram) == pytest.approx(dual_objective(theirs, gram), rel=1e-4)


@pytest.mark.parametrize(("name", "C", "gamma"), [("a9a", 1, 0.05), ("ijcnn1", 32, 2)])
def test_the_float64_stopping_rule_holds_on_real_data(data_dir, name, C, gamma):
    X, y = load_svmlight_file(data_dir / f"libsvm/{name}.gz")
    X, y = X[:6000].toarray(), y[:6000]
    model = fitlet.SVC(C=C, gamma=gamma).fit(X, y)
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    gram = pairwise_kernels(X, model.support_vectors_, metric="rbf", gamma=gamma)
    gradients = y - gram @ model.dual_coef_[0]
    can_rise, can_fall = beta < np.maximum(C * y, 0), beta > np.minimum(C * y, 0)
    assert gradients[can_rise].max() - gradients[can_fall].min() < 1e-3


def test_callable_precomputed_and_named_kernels_agree():
    X, y = problem()
    named = fitlet.SVC(kernel="laplacian", gamma="auto", tol=1e-8).fit(X, y)
    called = fitlet.SVC(kernel=laplacian_kernel, tol=1e-8).fit(X, y)
    given = fitlet.SVC(kernel="precomputed", tol=1e-8).fit(laplacian_kernel(X), y)
    expected = named.decision_function(X[:9] + 0.1)
    assert_allclose(called.decision_function(X[:9] + 0.1), expected, atol=1e-6)
    assert_allclose(given.decision_function(laplacian_kernel(X[:9] + 0.1, X)), expected, atol=1e-6)


def test_every_layout_and_element_type_gives_the_same_model():
    X, y = load_digits(n_class=3, return_X_y=True)
    expected = fitlet.SVC(gamma=1e-3).fit(X, y).decision_function(X)
    for rows in [
        X.astype(np.uint8),
        X.astype(np.float32),
        X.astype(int).tolist(),
        np.asfortranarray(X),
        X[::-1].copy()[::-1],
        pd.DataFrame(X),
        scipy.sparse.coo_array(X),
    ]:
        assert_array_equal(fitlet.SVC(gamma=1e-3).fit(rows, y).decision_function(rows), expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_as_good_as_libsvms_and_change_no_label(classes):
    X, y = problem(classes=classes, rows=900)
    ours, theirs = (m.fit(X[:500], y[:500]) for m in both("SVC", probability=True, random_state=0))
    chances = ours.predict_proba(X[500:])
    expected = log_loss(y[500:], theirs.predict_proba(X[500:]))
    assert log_loss(y[500:], chances) == pytest.approx(expected, abs=0.02)
    assert_array_equal(ours.predict(X[500:]), fitlet.SVC().fit(X[:500], y[:500]).predict(X[500:]))
    assert not hasattr(fitlet.SVC(), "predict_proba")


@pytest.mark.parametrize("name", NAMES)
def test_pickles_whole(name):
    X, y = problem(name)
    model = getattr(fitlet, name)().fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(scores(copy, X), scores(model, X))
    assert_array_equal(copy.n_iter_, model.n_iter_)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"C": -1}, "C must be above 0"),
        ({"C": "1"}, "C must be 'scale' or a number"),
        ({"kernel": "gauss"}, "kernel must be one of"),
        ({"gamma": "big"}, "gamma must be"),
        ({"degree": 2.5}, "degree must be a whole number"),
        ({"decision_function_shape": "ova"}, "decision_function_shape"),
        ({}, r"X\[5, 1\] is NaN"),
    ],
)
def test_a_refused_fit_changes_nothing(change, message):
    X, y = problem()
    model = fitlet.SVC().fit(X, y)
    before = model.predict(X)
    other = X[:, :3].copy()
    other[5, 1] = 0 if change else np.nan
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(other, y + 7)
    assert_array_equal(model.predict(X), before)


def test_an_unfitted_estimator_says_so():
    assert not hasattr(fitlet.SVC(), "support_")
    with pytest.raises(NotFittedError):
        fitlet.SVR().predict([[1.0]])


@pytest.mark.parametrize("name", NAMES)
def test_works_in_a_pipeline_under_grid_search(name):
    X, y = problem(name)
    searches = [
        GridSearchCV(
            make_pipeline(StandardScaler(), model),
            {f"{name.lower()}__gamma": [0.03, 0.3]},
            scoring="neg_mean_absolute_error",
            cv=3,
        ).fit(X, y)
        for model in both(name)
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches), atol=0.011)


def test_works_under_joblibs_dask_backend():
    X, y = problem()
    models = [getattr(fitlet, name)() for name in NAMES]

    def all_scores():
        scoring = "neg_mean_absolute_error"
        return [cross_val_score(model, X, y, scoring=scoring, cv=2, n_jobs=2) for model in models]

    with joblib.parallel_config(backend="sequential"):
        expected = all_scores()
    cluster = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with Client(**cluster), joblib.parallel_config(backend="dask"):
        assert_array_equal(all_scores(), expected)
