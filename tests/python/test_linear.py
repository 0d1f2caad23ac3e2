import pickle
import signal
import warnings

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, load_svmlight_file, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fitlet
from fitlet import LinearSVC, LinearSVR

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

MODELS = {
    "hinge": LinearSVC(loss="hinge"),
    "squared hinge": LinearSVC(),
    "l1": LinearSVC("l1"),
    "epsilon": LinearSVR(epsilon=0.1),
    "squared epsilon": LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive"),
    "l1 epsilon": LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive", penalty="l1"),
}
each_model = pytest.mark.parametrize("name", MODELS)


def make(name, **parameters):
    return clone(MODELS[name]).set_params(**parameters)


def problem(name, rows, features, density=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features)) * (random.random((rows, features)) < density)
    y = X @ random.normal(size=features) / np.sqrt(features * density) + random.normal(size=rows)
    return X, y if "epsilon" in name else (y > np.median(y)).astype(int)


def as_inequalities(model, X, y, weights):
    """Return A, b and c, such that the loss is the sum of c max(0, b - A w)^p."""
    X = np.c_[X, np.full(len(X), model.intercept_scaling * model.fit_intercept)]
    c = model.C * (np.ones(len(y)) if weights is None else weights)
    if "hinge" in model.loss:
        return X * (2 * y - 1)[:, None], np.ones(len(y)), c
    return np.r_[X, -X], np.r_[y, -y] - model.epsilon, np.r_[c, c]


def objective(model, X, y, weights=None):
    A, b, c = as_inequalities(model, X, y, weights)
    w = np.append(model.coef_, model.intercept_ / model.intercept_scaling)
    penalty = np.abs(w).sum() if getattr(model, "penalty", "l2") == "l1" else w @ w / 2
    return penalty + c @ np.maximum(b - A @ w, 0) ** (2 if "squared" in model.loss else 1)


def minimum(model, X, y, weights=None):
    """By SciPy's L-BFGS-B: on the dual for the L2 penalty, and on w's two signs for the L1."""
    A, b, c = as_inequalities(model, X, y, weights)
    A, b, c = A[c > 0], b[c > 0], c[c > 0]
    squared = "squared" in model.loss

    def dual(a):
        w = A.T @ a
        return w @ w / 2 - b @ a + squared * a @ (a / c) / 4, A @ w - b + squared * a / c / 2

    def split(parts):
        errors = np.maximum(b - A @ np.subtract(*np.split(parts, 2)), 0)
        gradient = -2 * A.T @ (c * errors)
        return parts.sum() + c @ errors**2, 1 + np.r_[gradient, -gradient]

    l1 = model.penalty == "l1"
    tops = np.full(2 * A.shape[1], np.inf) if l1 else np.inf * c if squared else c
    point = np.zeros(len(tops))
    # The search may stall early; a restart goes on from there.
    for _ in range(3):
        found = scipy.optimize.minimize(
            split if l1 else dual,
            point,
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(0, tops),
            options={"ftol": 1e-15, "gtol": 1e-10, "maxcor": 30},
        )
        point = found.x
    return found.fun if l1 else -found.fun


def least_on_lines(model, X, y):
    """The least objective along each feature's own axis and the fit's, in the features' units."""
    fitted = np.append(model.coef_, model.intercept_)
    moved = clone(model)

    def at(w):
        moved.coef_, moved.intercept_ = w[:-1], w[-1]
        return objective(moved, X, y)

    rows = np.c_[X, np.ones(len(X))]
    # The directions that make the features orthonormal, which undo any scale and collinearity.
    axes = np.linalg.inv(np.linalg.qr(rows, "r")).T * np.sqrt(len(X)) * max(np.std(y), 1)
    steps = [sign * 10.0**-power for sign in (1, -1) for power in (1, 2, 3)]
    return min(at(fitted + step * axis) for axis in [*axes, fitted] for step in steps)


# The checks of sample weights compare scores to 1e-9, and a smooth loss leaves them free by about
# the square root of the gap.
@pytest.mark.parametrize(
    "model", [LinearSVC(tol=1e-20), LinearSVR(tol=1e-15), LinearSVC(probability=True)], ids=repr
)
def test_passes_scikit_learns_checks(model):
    names = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    folds = dict.fromkeys(names, "the folds for probabilities fall differently on repeated rows")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(
            model, expected_failed_checks=folds if hasattr(model, "predict_proba") else {}
        )


@pytest.mark.parametrize("name", ["LinearSVC", "LinearSVR"])
def test_has_scikit_learns_parameters_and_defaults(name):
    assert (
        getattr(fitlet, name)().get_params().items()
        >= getattr(sklearn.svm, name)().get_params().items()
    )


@each_model
@pytest.mark.parametrize("seed", range(6))
def test_the_reported_gap_bounds_the_distance_to_an_independent_minimum(name, seed):
    random = np.random.default_rng(seed)
    shape = [(30, 4), (8, 120), (15, 15)][seed % 3]
    X, y = problem(name, *shape, density=random.choice([0.1, 1]), seed=seed)
    weights = random.choice([0, 0.5, 1, 3], len(y), p=[0.05, 0.3, 0.4, 0.25])
    weights[[y.argmin(), y.argmax()]] = 1
    model = make(
        name,
        C=10 ** random.uniform(-2, 1),
        fit_intercept=bool(seed % 5),
        intercept_scaling=random.choice([1, 4]),
        tol=random.choice([1e-2, 1e-6]),
    ).fit(scipy.sparse.csr_array(X) if seed % 2 else X, y, weights)
    reached = objective(model, X, y, weights)
    assert reached == pytest.approx(model.objective_[0], rel=1e-9)
    assert model.dual_gap_ <= model.tol
    # The oracle itself is good to about seven digits.
    assert -1e-6 <= 1 - minimum(model, X, y, weights) / reached <= model.dual_gap_ + 1e-6


@pytest.mark.parametrize("name", list(MODELS)[:-1])
@pytest.mark.parametrize("shape", [(6000, 6, 1), (3000, 150, 0.05), (300, 5000, 0.01)])
def test_larger_problems_reach_liblinears_minimum(name, shape):
    X, y = problem(name, *shape)
    rows = scipy.sparse.csr_array(X)
    model = make(name, C=0.3).fit(rows, y)
    theirs = getattr(sklearn.svm, type(model).__name__)()
    theirs.set_params(**{key: getattr(model, key) for key in theirs.get_params()})
    theirs.set_params(tol=1e-6, max_iter=10**6, random_state=0).fit(rows, y)
    assert objective(model, X, y) == pytest.approx(objective(theirs, X, y), rel=model.tol)


@pytest.fixture(scope="module")
def unscaled(data_dir):
    tumours, malignant = load_breast_cancer(return_X_y=True)
    houses, values = load_svmlight_file(data_dir / "libsvm/cal-housing.gz")
    X, y = problem("epsilon", 3000, 4)
    seconds = 1.7e9 + 3600 * np.arange(len(y))
    y += np.linspace(-1, 1, len(y))
    return {
        "WDBC": (tumours, malignant + 0.0),
        "cal-housing": (houses[::4].toarray(), values[::4]),
        "seconds": (np.c_[seconds, X], y),
        "nanoseconds": (np.c_[X, 1e9 * seconds], y),
        "start and end": (np.c_[seconds, X, seconds + 600 * (3 + X[:, 0] ** 2)], y),
        "seconds apart": (np.c_[seconds, X[:, 1:], seconds + np.round(10 + 3 * X[:, 0])], y),
    }


@each_model
@pytest.mark.parametrize("C", [1, 1e4])
@pytest.mark.parametrize(
    "data", ["WDBC", "cal-housing", "seconds", "nanoseconds", "start and end", "seconds apart"]
)
def test_converges_on_unscaled_features(unscaled, name, C, data):
    X, y = unscaled[data]
    y = y if "epsilon" in name else (y > y.mean()).astype(int)
    model = make(name, C=C).fit(X, y)
    assert model.dual_gap_ <= 1e-4
    assert least_on_lines(model, X, y) >= objective(model, X, y) * (1 - 1e-4)


@each_model
def test_converges_on_wide_rows_with_a_timestamp(name):
    X, y = problem(name, 200, 4200, 0.005)
    X[:, 7] = 1.7e9 + 3600 * np.arange(len(y))
    model = make(name).fit(scipy.sparse.csr_array(X), y)
    # Divided by 1e8, that column is still next to free of the penalty.
    X[:, 7] /= 1e8
    assert model.objective_[0] == pytest.approx(make(name).fit(X, y).objective_[0], rel=5e-3)


@each_model
@pytest.mark.parametrize("C", [1e-6, 1])
@pytest.mark.parametrize("cell", [1e20, -1e30, 1e60])
@pytest.mark.parametrize("shape", [(40, 4), (12, 30)])
def test_a_wild_cell_leaves_the_minimum_within_the_gap(name, C, cell, shape):
    X, y = problem(name, *shape)
    others = np.arange(len(y)) != 3
    # The least weight on that cell rids its row of any loss. A labelled row is also content with
    # any larger weight of the same sign.
    free = make(name, C=C, tol=1e-9).fit(X[others], y[others])
    content = "epsilon" not in name and free.coef_[0, 2] * cell * (2 * y[3] - 1) > 0
    least = minimum(free, (X if content else np.delete(X, 2, axis=1))[others], y[others])
    X[3, 2] = cell
    model = make(name, C=C).fit(X, y)
    assert objective(model, X, y) == pytest.approx(least, rel=1e-4)


def test_a_minimum_that_float64_cannot_hold_is_not_called_converged():
    X, y = problem("epsilon", 40, 4)
    # The three weights would have to cancel to twenty digits.
    X[3, :3] = 1e20
    with pytest.warns(ConvergenceWarning, match="rounding allows no less"):
        LinearSVR().fit(X, y)


@pytest.mark.parametrize("C", [1, 1e4])
def test_wide_raw_counts_get_the_shortest_weights_through_their_targets(C):
    random = np.random.default_rng(0)
    X = np.round(random.lognormal(0, 0.5, (40, 300)) * random.lognormal(5, 2, 300))
    y = random.normal(size=40)
    best = np.linalg.lstsq(np.c_[X, np.ones(40)], y, rcond=None)[0]
    model = LinearSVR(C=C).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-8)
    assert_allclose(np.sum(model.coef_**2) + model.intercept_**2, best @ best, rtol=1e-4)


@pytest.mark.parametrize("name", ["hinge", "l1"])
def test_converges_on_text_at_a_large_c(data_dir, name):
    X, y = load_svmlight_file(data_dir / "more/reuters.gz")
    # Texts that come twice, with both labels, are what makes it hard.
    X, y = X[np.r_[:1200, :10]].toarray(), np.r_[y[:1200] > 0, y[:10] <= 0].astype(int)
    X = X[:, X.any(axis=0)]
    model = make(name, C=1e4).fit(X, y)
    easier = make(name, C=100).fit(X, y).set_params(C=1e4)
    assert objective(model, X, y) == pytest.approx(model.objective_[0], rel=1e-9)
    assert objective(model, X, y) <= objective(easier, X, y) * (1 + 1e-4)


@pytest.mark.parametrize("name", ["epsilon", "squared epsilon"])
@pytest.mark.parametrize(("unit", "origin"), [(1, 1e6), (1e6, 1e9), (1e-3, 0)])
def test_options_that_do_not_suit_the_targets_warn_and_scale_mends_them(name, unit, origin):
    X, y = problem(name, 300, 4)
    with pytest.warns(UserWarning, match="constant"):
        make(name).fit(X, unit * y + origin)
    scaled = make(name, C="scale", intercept_scaling="scale", epsilon=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        expected = scaled.fit(X, y).score(X, y)
        y = unit * y + origin
        assert scaled.fit(X, y).score(X, y) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("shape", [(50, 3), (5000, 3), (60, 3000, 0.02)])
def test_a_wild_target_counts_as_any_far_one(shape):
    X, y = problem("epsilon", *shape)
    y[4] = 100
    expected = LinearSVR(tol=1e-9).fit(X, y).predict(X)
    y[4] = 1e15
    assert_allclose(LinearSVR().fit(X, y).predict(X), expected, atol=0.05)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 5, 1: 0.2}])
@pytest.mark.parametrize("classes", [2, 3])
def test_classes_and_their_weights_are_scikit_learns(classes, class_weight):
    X, y = make_classification(
        150, 5, n_informative=3, n_classes=classes, weights=[0.2] * (classes - 1), random_state=0
    )
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    parameters = {"class_weight": class_weight, "tol": 1e-12, "intercept_scaling": 2.5}
    ours = LinearSVC(**parameters).fit(X, y, weights)
    # Before its version 1.7, scikit-learn balanced the classes without the rows' weights.
    theirs = sklearn.svm.LinearSVC(**parameters).fit(X.repeat(weights, 0), y.repeat(weights))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@each_model
def test_a_weight_counts_as_repeated_rows(name):
    X, y = problem(name, 60, 5)
    counts = np.arange(60) % 3
    weighted = make(name, tol=1e-13).fit(X, y, counts)
    repeated = make(name, tol=1e-13).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-5)


def test_every_layout_of_the_rows_gives_one_model():
    X, y = load_iris(return_X_y=True)
    X = (10 * X).astype(np.uint8)
    expected = LinearSVC().fit(X.astype(float), y)
    wider = np.c_[X, X].astype(np.float32)
    for rows in (X, X.astype(np.float32), np.asfortranarray(X, float), wider[:, :4], X.tolist()):
        model = LinearSVC().fit(rows, y)
        assert_array_equal(model.coef_, expected.coef_)
        assert_array_equal(model.decision_function(rows), expected.decision_function(X))


@each_model
@pytest.mark.parametrize("shape", [(500, 8), (60, 3000, 0.02)])
def test_a_warm_start_reaches_the_same_objective(name, shape):
    X, y = problem(name, *shape)
    cold = make(name, C=2).fit(X, y)
    warm = make(name, warm_start=True).fit(X, y).set_params(C=2).fit(X, y)
    assert warm.objective_ == pytest.approx(cold.objective_, rel=1e-4)
    assert warm.fit(X[:, :3], y).n_features_in_ == 3


@pytest.mark.parametrize("name", ["squared hinge", "l1"])
def test_a_warm_start_at_the_minimum_takes_no_step(name):
    X, y = problem(name, 500, 8)
    model = make(name, warm_start=True).fit(X, y)
    assert model.n_iter_ > 0
    assert model.fit(X, y).n_iter_ == 0


def test_a_fit_that_stops_short_says_how_far_it_came():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(
        ConvergenceWarning, match="after 2 iterations at a duality gap of .*max_iter"
    ):
        model = LinearSVC(max_iter=2).fit(X, y)
    assert model.n_iter_ == 2
    assert model.dual_gap_ > 1e-4


def test_a_refusal_names_its_cause_and_leaves_the_model():
    X, y = problem("hinge", 30, 3)
    model = LinearSVC().fit(X, y)
    before = model.coef_.copy()
    for parameters, rows, labels, message in [
        ({"multi_class": "crammer_singer"}, X, y, "crammer_singer"),
        ({"C": 0}, X, y, "C must be above 0"),
        ({"intercept_scaling": 0}, X, y, "intercept_scaling"),
        ({"loss": "log"}, X, y, "loss must be"),
        ({"loss": "hinge", "penalty": "l1"}, X, y, "needs the squared loss"),
        ({}, np.where(X > 2, np.inf, X), y, r"X\[\d+, \d\]"),
        ({}, X, 0 * y, "one class"),
        ({}, X, y[1:], "30 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.set_params(**LinearSVC(**parameters).get_params()).fit(rows, labels)
        assert_array_equal(model.coef_, before)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_as_good_as_a_logistic_regressions(classes):
    X, y = make_classification(2000, 6, n_informative=4, n_classes=classes, random_state=0)
    model = LinearSVC(probability=True).fit(X[:1000], y[:1000])
    rival = LogisticRegression().fit(X[:1000], y[:1000])
    ours, theirs = (log_loss(y[1000:], each.predict_proba(X[1000:])) for each in (model, rival))
    assert ours < 1.05 * theirs
    assert_allclose(model.predict_proba(1e6 * X).sum(axis=1), 1)
    assert_array_equal(model.coef_, LinearSVC().fit(X[:1000], y[:1000]).coef_)


@pytest.mark.parametrize(
    "model",
    [LinearSVC(probability=True), LinearSVC("l1", fit_intercept=False), LinearSVR()],
    ids=repr,
)
def test_files_and_pickles_hold_the_whole_estimator(model, tmp_path):
    X, y = load_iris(return_X_y=True)
    model.fit(X, np.array(["a", "b", "c"])[y] if isinstance(model, LinearSVC) else y)
    model.save(tmp_path / "model")
    for copy in (fitlet.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert copy.get_params() == model.get_params()
        for name in ("coef_", "intercept_", "n_iter_", "dual_gap_", "objective_"):
            assert_array_equal(getattr(copy, name), getattr(model, name), strict=True)
        assert_array_equal(copy.predict(X), model.predict(X))
        if hasattr(model, "predict_proba"):
            assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", ["hinge", "squared hinge", "l1", "epsilon"])
def test_the_search_scores_as_a_grid_search_does(name):
    X, y = problem(name, 200, 6)
    Cs = [1, 0.01, 0.1]
    search = fitlet.SVMSearchCV(make(name, tol=1e-10), C=Cs, cv=3).fit(X, y)
    pipeline = make_pipeline(StandardScaler(), make(name, tol=1e-10))
    grid = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__C": Cs}, cv=3).fit(X, y)
    assert_allclose(
        search.cv_results_["mean_test_score"], grid.cv_results_["mean_test_score"], atol=1e-4
    )
    assert search.best_params_ == {"C": Cs[grid.best_index_]}
    assert_allclose(search.predict(X), grid.predict(X))


@pytest.mark.parametrize("name", ["hinge", "squared hinge"])
@pytest.mark.parametrize("C", [1, 1e4])
def test_wide_raw_counts_get_their_hard_margin(name, C):
    random = np.random.default_rng(0)
    X = np.round(random.lognormal(0, 0.5, (40, 300)) * random.lognormal(5, 2, 300))
    y = np.sign(random.normal(size=40))
    # The least |w| with A w >= 1, by Lawson and Hanson's least distance programming.
    A = y[:, None] * np.c_[X, np.ones(40)] / 1e3
    duals, _ = scipy.optimize.nnls(np.r_[A.T, np.ones((1, 40))], np.r_[np.zeros(301), 1])
    best = A.T @ duals / (1 - duals.sum()) / 1e3
    model = make(name, C=C).fit(X, y)
    assert (y * model.decision_function(X)).min() > 1 - 1e-5
    assert_allclose(np.sum(model.coef_**2) + model.intercept_**2, best @ best, rtol=1e-4)


@pytest.mark.parametrize("name", ["epsilon", "squared epsilon", "l1 epsilon"])
@pytest.mark.parametrize("origin", [1e4, -1e6])
def test_the_default_grid_reaches_targets_far_from_zero(name, origin):
    X = np.random.default_rng(0).normal(size=(100, 3))
    y = origin + X @ [1, -2, 0.5]
    assert fitlet.SVMSearchCV(make(name)).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("kind", ["SVC", "SVR"])
@pytest.mark.parametrize("shape", [(2000, 8), (1000, 1500, 0.01)])
def test_a_linear_kernel_starts_at_its_solution(kind, shape):
    X, y = problem("epsilon" if kind == "SVR" else "hinge", *shape)
    rows = X + 3 if len(shape) == 2 else scipy.sparse.csr_matrix(X)
    weights = 0.1 + np.arange(len(y)) % 2 / 10
    ours = getattr(fitlet, kind)(kernel="linear").fit(rows, y, weights)
    theirs = getattr(sklearn.svm, kind)(kernel="linear").fit(rows, y, weights)
    method = "predict" if kind == "SVR" else "decision_function"
    # Both stop at a violation of 1e-3.
    assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows), atol=1e-2)
    assert np.sum(ours.n_iter_) < np.sum(theirs.n_iter_) / 3


def test_a_fit_ends_although_coordinate_descent_has_set_every_row_aside():
    random = np.random.default_rng(0)
    X, y = 1e-4 * random.normal(size=(20, 100)), random.normal(size=20)
    with pytest.warns(UserWarning, match="nearly constant"):
        model = LinearSVR(epsilon=1, intercept_scaling=30).fit(X, y)
    assert objective(model, X, y) == pytest.approx(minimum(model, X, y), rel=2e-4)


@pytest.mark.parametrize("name", ["l1", "l1 epsilon"])
@pytest.mark.parametrize("seed", range(2))
def test_words_that_add_up_to_the_constant_column_take_few_steps(name, seed):
    random = np.random.default_rng(seed)
    chances = 1 / np.arange(3, 1003)
    X = random.multinomial(20, chances / chances.sum(), 600) / 5
    y = X @ random.normal(size=1000) + seed
    y = y if "epsilon" in name else (y > np.median(y)).astype(int)
    weights = 1.0 * (np.arange(len(y)) % 3)
    model = make(name).fit(scipy.sparse.csr_array(X), y, weights)
    reached = objective(model, X, y, weights)
    assert reached == pytest.approx(minimum(model, X, y, weights), rel=2e-4)
    assert model.n_iter_ <= 10


@pytest.mark.parametrize("density", [0.02, 1])
def test_the_l1_penalty_converges_with_more_unscaled_columns_than_rows(density):
    X, y = problem("l1", 100, 150, density)
    X *= 10 ** np.random.default_rng(0).uniform(-4, 6, 150)
    model = make("l1").fit(scipy.sparse.csr_array(X), y)
    # The L1 norm's derivative is a sign, so at the minimum the loss's gradient balances it.
    A, b, c = as_inequalities(model, X, y, None)
    errors = np.maximum(b - A @ np.append(model.coef_, model.intercept_), 0)
    duals = 2 * c * errors
    assert duals @ b - duals @ errors / 2 == pytest.approx(objective(model, X, y), rel=1e-2)


def test_ctrl_c_stops_a_fit_and_leaves_the_model():
    X, y = problem("hinge", 3000, 1500)
    model = LinearSVC(loss="hinge").fit(X[:50, :2], y[:50])
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, np.arange(len(X)) % 500)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert model.coef_.shape == (1, 2)


def test_scale_learns_rare_huge_targets_that_a_feature_tells_of():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.normal(size=(1000, 3)) * [1, 1e3, 1e3], rng.random(1000) < 0.03]
    claims = 10 * rows[:, 0] + rows[:, 3] * rng.normal(1e5, 1e4, size=1000)
    model = LinearSVR(C="scale", intercept_scaling="scale").fit(rows, claims)
    assert model.score(rows, claims) > 0.95
