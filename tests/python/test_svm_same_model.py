"""Every way to the same SVM agrees, on plain rows and on awkward ones."""

import itertools
import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.preprocessing import minmax_scale

import fitlet
from fitlet import SVC, SVR, FixedPointSVC, NuSVC, NuSVR, OneClassSVM

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 90
KINDS = ["plain", "wild cell", "repeats", "collinear", "large rare values"]
MODELS = {
    "SVC": SVC(class_weight="balanced"),
    "NuSVC": NuSVC(nu=0.3),
    "SVR": SVR(C="scale", epsilon="scale"),
    "NuSVR": NuSVR(C="scale"),
    "OneClassSVM": OneClassSVM(nu=0.2),
}
each_model = pytest.mark.parametrize("name", MODELS)
each_kind = pytest.mark.parametrize("kind", KINDS)


def problem(name, kind, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(ROWS, 4))
    if kind == "repeats":
        X = X[random.integers(30, size=ROWS)]
    signal = X[:, 0] + X[:, 1] ** 2
    y = 1e4 * signal if "SVR" in name else np.digitize(signal, np.quantile(signal, [0.25, 0.6]))
    if name == "OneClassSVM":
        # A linear kernel has nothing to learn from rows that surround the origin.
        X += 2
    if kind == "wild cell":
        X[random.integers(ROWS), 2] = random.choice([-1, 1]) * 10.0 ** random.integers(4, 21)
    if kind == "collinear":
        X[:, 2], X[:, 3] = 2 * X[:, 0], 7
    if kind == "large rare values":
        X = np.hstack([X, np.zeros((ROWS, 300))])
        X[np.arange(ROWS), 4 + np.arange(ROWS) % 30] = 1.7e9 + random.normal(size=ROWS)
    return X, y


def cases(name, kind):
    """Yield a model that is solved tightly, rows and targets."""
    ordinary = kind in ("plain", "repeats", "collinear")
    kernels = ["rbf", "laplacian"] + ["linear", "poly"] * (ordinary and name != "NuSVC")
    for seed, kernel in enumerate(kernels):
        gamma = "scale" if ordinary else 0.2
        model = clone(MODELS[name]).set_params(kernel=kernel, gamma=gamma, coef0=1, tol=1e-8)
        yield model, *problem(name, kind, seed)


def scores(model, X):
    if hasattr(model, "decision_function_shape"):
        model.set_params(decision_function_shape="ovo")
    return getattr(model, "decision_function", model.predict)(X)


def assert_same_scores(found, expected):
    # Both met tol=1e-8, and a score is off by no more than about its root.
    assert_allclose(found, expected, rtol=0, atol=1e-4 * max(1, np.abs(expected).max()))


@each_model
@each_kind
def test_dense_and_sparse_rows_give_the_same_model(name, kind):
    for model, X, y in cases(name, kind):
        sparse = scipy.sparse.csr_array(X)
        expected = scores(clone(model).fit(X, y), X)
        model.fit(sparse, y)
        assert_same_scores(scores(model, sparse), expected)
        assert_same_scores(scores(model, X), expected)


@each_model
@each_kind
def test_weights_are_copies(name, kind):
    for model, X, y in cases(name, kind):
        copies = np.random.default_rng(0).integers(4, size=ROWS)
        expected = scores(clone(model).fit(X.repeat(copies, 0), y.repeat(copies)), X)
        assert_same_scores(scores(model.fit(X, y, copies), X), expected)


@each_model
@each_kind
@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
def test_rows_of_weight_zero_change_no_bit(name, kind, container):
    X, y = problem(name, kind, 0)
    model = clone(MODELS[name]).set_params(**({"probability": True} if name == "SVC" else {}))
    places = [0, 7, 7, ROWS]
    junk = np.insert(X, places, -1e90, axis=0), np.insert(y, places, y.max() * 1000)
    weights = np.insert(np.ones(ROWS), places, 0)
    with warnings.catch_warnings():
        # A wild cell makes gamma="scale" useless, which a fit may say.
        warnings.simplefilter("ignore")
        absent = clone(model).fit(container(X), y)
        model.fit(container(junk[0]), junk[1], weights)
    assert_array_equal(model.predict(X), absent.predict(X))
    assert_array_equal(model.support_, np.flatnonzero(weights)[absent.support_])
    if name == "SVC":
        # The junk's class keeps its place, and the coupling stops at a tolerance of its own.
        assert_array_equal(model.probA_[[0, 1, 3]], absent.probA_)
        assert_allclose(model.predict_proba(X)[:, :3], absent.predict_proba(X), atol=0.01)


def test_rows_of_weight_zero_take_no_part_in_a_precomputed_kernel():
    X, y = problem("SVC", "plain", 0)
    X[0] = 1e40
    gram = X @ X.T
    model = SVC(kernel="precomputed").fit(gram, y, np.arange(ROWS) > 0)
    absent = SVC(kernel="precomputed").fit(gram[1:, 1:], y[1:])
    assert_array_equal(scores(model, gram[1:]), scores(absent, gram[1:, 1:]))


@each_model
@each_kind
def test_saving_and_pickling_change_no_bit(name, kind, tmp_path):
    for model, X, y in cases(name, kind):
        model.fit(X, y).save(tmp_path / "model")
        for copy in (fitlet.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert_array_equal(copy.predict(X), model.predict(X))
            assert_array_equal(scores(copy, X), scores(model, X))


@each_kind
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_probabilities_change_no_label(name, kind):
    for (model, X, y), break_ties in itertools.product(cases(name, kind), [False, True]):
        model.set_params(break_ties=break_ties, tol=1e-3)
        rows = np.vstack([X, (X[1:] + X[:-1]) / 2])
        expected = clone(model).fit(X, y).predict(rows)
        assert_array_equal(model.set_params(probability=True).fit(X, y).predict(rows), expected)


def test_probabilities_count_weights():
    X, y = np.random.default_rng(0).normal(size=(400, 1)), np.arange(400) % 2
    model = SVC(probability=True).fit(X, y, 1 + 3 * y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.8, abs=0.02)


@each_kind
def test_fixed_point_gives_the_same_bits_dense_sparse_and_loaded(kind, tmp_path):
    X, y = problem("SVC", kind, 0)
    X = minmax_scale(X).clip(0, 1)
    FixedPointSVC().fit(scipy.sparse.csr_array(X), y).save(tmp_path / "model")
    expected = FixedPointSVC().fit(X, y).decision_function(X)
    assert_array_equal(fitlet.load(tmp_path / "model").decision_function(X), expected)
