import pickle
import signal
import warnings

import dask.array
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_svmlight_files
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import fitlet
import fitlet.dask
import fitlet.plot
from fitlet import CompactSVC, CompactSVR, Tabular


def rings(rows, seed=0, features=2):
    """Three classes by the distance from the origin in two features. Any others are noise."""
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, features))
    return X, np.digitize(np.hypot(X[:, 0], X[:, 1]), [0.5, 0.85])


def wave(rows, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, 2))
    return X, np.sin(3 * X[:, 0]) * X[:, 1]


@pytest.mark.parametrize(
    "model", [CompactSVC(probability=True), CompactSVC(max_bytes=1024), CompactSVR()], ids=repr
)
def test_passes_scikit_learns_checks(model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(model)


def test_letter_in_two_kilobytes(data_dir):
    files = [data_dir / f"libsvm/letter.scale{end}.gz" for end in ("", ".t")]
    X, y, test_X, test_y = load_svmlight_files(files)
    model = CompactSVC(max_bytes=2048).fit(X, y)
    assert model.n_bytes_ <= 2048
    assert model.score(test_X, test_y) > 0.93


@pytest.mark.parametrize("budget", [300, 1000, 4000])
def test_wide_rows_fit_any_budget(budget):
    X, y = load_digits(return_X_y=True)
    X = np.hstack([X, X[:, ::-1]])
    model = CompactSVC(max_bytes=budget).fit(X[:600], y[:600])
    assert model.n_bytes_ <= budget
    assert model.score(X[600:], y[600:]) > {300: 0.2, 1000: 0.7, 4000: 0.85}[budget]


def test_a_budget_too_small_names_the_least():
    X, y = rings(50)
    with pytest.raises(ValueError, match=r"max_bytes is 10, .* takes \d+ bytes") as error:
        CompactSVC(max_bytes=10).fit(X, y)
    least = int(str(error.value).split()[-2])
    assert CompactSVC(max_bytes=least).fit(X, y).n_bytes_ == least


@pytest.mark.parametrize("budget", [None, 512])
def test_units_origins_and_wild_cells_do_not_matter(budget):
    X, y = wave(450)
    test_X, test_y = wave(500, seed=1)
    unit, origin = np.array([1e-6, 1e4]), np.array([3.0, 1.7e9])
    X, y = X * unit + origin, y * 1e-7 + 5
    X[0, 0], X[1, 1], y[2] = 1e20, -9999, 1e12
    model = CompactSVR(max_bytes=budget).fit(X, y)
    assert model.score(test_X * unit + origin, test_y * 1e-7 + 5) > 0.98
    assert np.isfinite(model.predict([[1e99, -1e99]])).all()


def test_long_tails_that_cost_accuracy_in_integers_are_reported():
    X, y = rings(600)
    with pytest.warns(UserWarning, match="long tails of 2 features.*\n.*logarithms"):
        CompactSVC(max_bytes=256).fit(np.exp(4 * X / X.std()), y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        CompactSVC(max_bytes=256).fit(np.c_[X, np.exp(4 * X[::-1, 0] / X.std())], y)


def test_a_common_far_value_keeps_its_class_in_integers():
    random = np.random.default_rng(1)
    X = np.c_[random.normal(size=(1600, 4)), random.choice([0, 1, 2, 100], 1600)]
    y = np.where(X[:, 4] > 2, 2, X[:, 0] * X[:, 1] + 0.5 * X[:, 2] > 0)
    assert CompactSVC(max_bytes=1024).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.93


@pytest.mark.parametrize("value", [0, 1e-9, 1e6 + 0.5])
@pytest.mark.parametrize("budget", [None, 256])
def test_constant_targets_are_predicted(value, budget):
    X, _ = wave(50)
    assert_allclose(CompactSVR(max_bytes=budget).fit(X, np.full(50, value)).predict(X), value)


def test_a_balanced_rare_class_keeps_its_probability():
    X = np.random.default_rng(1).normal(size=(1600, 4))
    y = np.where(X[:, 3] > 2.3, 2, X[:, 0] * X[:, 1] + 0.5 * X[:, 2] > 0)
    model = CompactSVC(class_weight="balanced", probability=True).fit(X[:800], y[:800])
    assert model.predict_proba(X[800:])[:, 2].mean() > 0.35 * np.mean(y == 2)


def test_finds_a_fine_pattern():
    X = np.random.default_rng(0).uniform(0, 8, (8000, 2))
    y = np.floor(X).sum(axis=1) % 2
    assert CompactSVC(n_centers=100).fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > 0.9


def test_centers_are_where_their_kernels_peak():
    model = CompactSVC(n_centers=7).fit(*rings(600, features=3))
    assert model.centers_.shape == (7, 3)
    assert_allclose(np.diag(model.kernel_values(model.centers_)), 1, atol=1e-3)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_fit_repeats_for_its_seed_whatever_the_form_and_order_of_the_rows(n_jobs):
    X, y = rings(520, features=4)
    X[X < -0.6] = 0
    fit = lambda X, y, seed: (  # noqa: E731
        CompactSVC(n_centers=12, random_state=seed, n_jobs=n_jobs).fit(X, y).centers_
    )
    assert_array_equal(fit(X, y, 1), fit(scipy.sparse.csr_array(X[::-1]), y[::-1], 1))
    assert not np.array_equal(fit(X, y, 1), fit(X, y, 2))


@pytest.mark.parametrize("rows", [400, 4000])
def test_class_weights_move_the_labels_and_not_the_probabilities(rows):
    random = np.random.default_rng(0)
    y = (random.random(rows + 5000) < 0.1).astype(int)
    X = random.normal(size=(len(y), 1)) + 1.5 * y[:, None]
    truth = 1 / (1 + 9 * np.exp(1.125 - 1.5 * X[rows:, 0]))
    recalls = []
    for weights in (None, "balanced"):
        model = CompactSVC(class_weight=weights, probability=True).fit(X[:rows], y[:rows])
        loss = log_loss(y[rows:], model.predict_proba(X[rows:]))
        assert loss < log_loss(y[rows:], truth) + (0.05 if rows < 1000 else 0.01)
        recalls.append(model.predict(X[rows:])[y[rows:] == 1].mean())
    assert recalls[0] < 0.45
    assert recalls[1] > 0.6
    plain = CompactSVC(class_weight="balanced").fit(X[:rows], y[:rows])
    assert_array_equal(plain.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("side", [5, 20])
def test_repeated_rows_of_either_class_give_their_own_odds(side):
    random = np.random.default_rng(0)
    X = random.integers(side, size=(60_000, 2))
    chances = 0.5 + 0.4 * np.sin(5 * X[:, 0] / side) * np.cos(3 * X[:, 1] / side)
    model = CompactSVC(probability=True).fit(X, random.random(len(X)) < chances)
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.025


def test_adapting_is_ridge_on_the_kernel_values_in_any_pieces():
    model = CompactSVR(n_centers=10).fit(*wave(300))
    X, y = wave(200, seed=1)
    y += X[:, 0]
    H, before = model.kernel_values(X), model.predict(X)
    correction = Ridge(alpha=0.3).fit(H, y - before)
    centers = model.centers_
    model.partial_fit(X[:1], y[:1])
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[1:], y[1:])
    assert_allclose(model.predict(X), before + correction.predict(H), atol=1e-4)
    assert_array_equal(model.centers_, centers)


@pytest.mark.parametrize("budget", [None, 1024])
def test_adapting_follows_targets_that_have_all_moved(budget):
    model = CompactSVR(max_bytes=budget).fit(*wave(300))
    X, y = wave(400, seed=1)
    before = model.score(X[200:], y[200:])
    y += 50 * y.std()
    assert model.partial_fit(X[:200], y[:200]).score(X[200:], y[200:]) > before - 0.02


@pytest.mark.parametrize("place", [0, 5, 190])
def test_adapting_shrugs_off_a_wild_target_and_says_while_it_holds_rows(place):
    model = CompactSVR(n_centers=10).fit(*wave(300))
    X, y = wave(400, seed=1)
    before = model.score(X[200:], y[200:])
    y[place] = -9999
    assert model.partial_fit(X[:50], y[:50]).holds_training_rows_
    assert not model.partial_fit(X[50:200], y[50:200]).holds_training_rows_
    assert model.score(X[200:], y[200:]) > before - 0.02


@pytest.mark.parametrize("budget", [None, 1024])
def test_adapting_follows_a_drift_and_refuses_a_new_class(budget):
    model = CompactSVC(max_bytes=budget).fit(*rings(400))
    X, y = rings(1000, seed=1)
    X += 0.2
    before = model.score(X[500:], y[500:])
    scores = model.partial_fit(X[:500], y[:500]).decision_function(X)
    assert model.score(X[500:], y[500:]) > before + 0.1
    with pytest.raises(ValueError, match="the class 7"):
        model.partial_fit(X[:2], [0, 7])
    assert_array_equal(model.decision_function(X), scores)


def test_the_command_and_tabular_train_and_adapt_the_same_model(cli):
    X, y = rings(500)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "side": np.where(X[:, 0] > 0, "r", "l")})
    frame["ring"] = np.array(["inner", "middle", "outer"])[y]
    frame.loc[3, "a"] = np.nan
    frame[:300].to_csv(cli.folder / "old.csv", index=False)
    frame[300:].to_csv(cli.folder / "new.csv", index=False)
    flags = "--max-bytes", "0.5KB", "--probability", "--class-weight", "inner=2"
    facts = cli.json("svm", "old.csv", *flags, "--cv", 2, "--test", "new.csv", "-o", "m")
    assert facts["model_bytes"] <= 512
    assert max(facts["test_error"], facts["cv_error"]) < 0.2

    model = Tabular(CompactSVC(max_bytes=512, probability=True, class_weight={"inner": 2}))
    model.fit(cli.folder / "old.csv")
    assert model.estimator_.n_bytes_ == facts["model_bytes"]
    new = frame[300:].drop(columns="ring")
    assert_array_equal(fitlet.load(cli.folder / "m").predict_proba(new), model.predict_proba(new))

    assert cli.json("svm", "new.csv", "--resume", "m", "-o", "m")["adapted_rows"] == 200
    fitlet.save(model.partial_fit(cli.folder / "new.csv"), cli.folder / "python")
    assert cli.lines("predict", "m", "new.csv") == cli.lines("predict", "python", "new.csv")
    assert "--max-bytes must be" in cli.error("svm", "old.csv", "--max-bytes", "8XB", code=2)


@pytest.fixture(scope="module")
def sorted_rows():
    """More than one part holds, sorted by class, and with three rows of a class of their own."""
    X, y = rings(270_000)
    X[:3], y[:3] = [[1.5, 1.5], [1.5, 1.6], [1.6, 1.5]], 3
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def assert_learned_all(model):
    X, y = rings(2000, seed=1)
    assert np.mean(model.predict(X) == y) > 0.96
    assert model.predict([[1.55, 1.55]]) == 3


def test_the_command_trains_on_a_sorted_file_in_parts(cli, sorted_rows):
    np.save(cli.folder / "rows.npy", np.column_stack(sorted_rows))
    flags = "--centers", 12, "--max-bytes", 512, "--class-weight", "balanced", "--target", 3
    assert cli.json("svm", "rows.npy", *flags, "-o", "m")["rows"] == 270_000
    assert_learned_all(fitlet.load(cli.folder / "m"))


def test_dask_trains_on_sorted_blocks(sorted_rows):
    X, y = (dask.array.from_array(part, chunks=50_000) for part in sorted_rows)
    assert_learned_all(fitlet.dask.fit(CompactSVC(n_centers=12, class_weight="balanced"), X, y))


def test_ctrl_c_stops_a_fit_and_leaves_the_model():
    model = CompactSVC(n_centers=3).fit(*rings(50))
    X, y = rings(5000, features=30)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.set_params(n_centers=5000).fit(X, y)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert model.centers_.shape == (3, 2)


def test_the_plot_has_each_models_bytes_and_error():
    X, y = rings(300)
    models = [CompactSVC(max_bytes=size).fit(X, y) for size in (400, 100)]
    points = fitlet.plot.error_by_bytes(models, X, y, Figure().subplots()).lines[0].get_xydata()
    expected = [(each.n_bytes_ / 1024, 100 - 100 * each.score(X, y)) for each in models[::-1]]
    assert_allclose(points, expected, atol=1e-9)


def test_adapting_to_more_of_the_same_rows_does_little_harm(data_dir):
    rows = np.loadtxt(data_dir / "more/power-plant.csv", delimiter=",", skiprows=1)
    X, y = rows[:, :4], rows[:, 4]
    model = CompactSVR(n_centers=64).fit(X[:2000], y[:2000])
    twins = [pickle.loads(pickle.dumps(model)) for _ in range(10)]
    scores = [
        twin.partial_fit(X[2000 + k :: 10][:30], y[2000 + k :: 10][:30]).score(X[8000:], y[8000:])
        for k, twin in enumerate(twins)
    ]
    assert np.median(scores) > model.score(X[8000:], y[8000:]) - 0.025


def test_a_classifier_that_has_adapted_to_one_row_says_that_it_holds_it():
    X, y = wave(300)
    model = CompactSVC(n_centers=10).fit(X, y > 0)
    assert not model.holds_training_rows_
    assert model.partial_fit(X[:1], y[:1] > 0).holds_training_rows_
    assert model.partial_fit(X[[0] * 5], y[[0] * 5] > 0).holds_training_rows_
    assert model.partial_fit(X[:9], y[:9] > 0, sample_weight=np.arange(9) == 0).holds_training_rows_
    assert not model.partial_fit(X, y > 0).holds_training_rows_


def test_a_rare_class_at_the_end_of_many_rows_is_learned():
    X = np.random.default_rng(5).uniform(-1, 1, (10**6, 3))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    X[-300:, 2] += 5
    y[-300:] = 2
    model = fitlet.Tabular(CompactSVC(n_centers=16)).fit(X, y)
    assert (model.predict(X[-300:]) == 2).mean() > 0.8


@pytest.mark.parametrize("seed", [0, 3])
def test_a_heavy_rare_class_survives_the_rounding(seed):
    """Its few rows draw sharp kernels, beside the broad ones that divide the classes."""
    rng = np.random.default_rng(1)
    y, test_y = np.repeat([0, 1], [600_000, 1000]), np.repeat([0, 1], 2000)
    X, test_X = (rng.normal(size=(len(c), 4)) + np.outer(c, [2, 0, 0, 0]) for c in (y, test_y))
    estimator = CompactSVC(max_bytes=2048, class_weight="balanced", random_state=seed)
    # The classes overlap, so that no model can pass 0.84.
    assert fitlet.Tabular(estimator).fit(X, y).score(test_X, test_y) > 0.78


@pytest.mark.parametrize("seed", [0, 1])
def test_a_regression_learns_one_episode_among_many_rows(seed):
    rng = np.random.default_rng(1)
    in_episode = np.repeat([0, 1], [1_100_000, 400])
    X = rng.normal(size=(len(in_episode), 4)) + np.outer(in_episode, [0, 8, 0, 0])
    y = X[:, 0] + 20 * in_episode + rng.normal(0, 0.3, len(X))
    model = fitlet.Tabular(CompactSVR(n_centers=64, random_state=seed)).fit(X, y)
    assert np.mean(np.abs(model.predict(X[-400:]) - y[-400:])) < 3
