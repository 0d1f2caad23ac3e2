import pickle
import re
import signal

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

import fitlet
from fitlet import FixedPointSVC, sweep_word_lengths

# Error and mean iterations in floating point, then iterations at [6.18] and [6.26], from an
# independent NumPy implementation with a correctly rounded kernel.
TABLE_1 = {
    "dermatology": (0.0363, 376, 375, 376),
    "wdbc": (0.0299, 405, 405, 405),
    "tic-tac-toe": (0.0658, 2571, 2570, 2573),
}


@pytest.fixture(scope="module")
def iris():
    X, y = load_iris(return_X_y=True)
    return minmax_scale(X), np.array(["c", "a", "b"])[y]


def ten_folds(case, **options):
    results = []
    for train, test in StratifiedKFold(10).split(case.X, case.y):
        model = FixedPointSVC(case.C, case.gamma, **options).fit(case.X[train], case.y[train])
        error = 1 - model.score(case.X[test], case.y[test])
        results.append((error, model.n_iter_, model.converged_))
    return np.mean(results, axis=0)


@pytest.mark.parametrize("name", TABLE_1)
def test_table_1_is_reproduced_and_guard_bits_converge_at_20_bits(sets, name):
    expected_error, floating, at_24, at_32 = TABLE_1[name]
    for frac_bits, guard_bits, expected in [
        (None, 0, floating),
        (18, 0, at_24),
        (26, 0, at_32),
        (14, "auto", floating),
    ]:
        error, iterations, converged = ten_folds(
            sets[name], frac_bits=frac_bits, guard_bits=guard_bits
        )
        assert converged == 1
        assert iterations == pytest.approx(expected, rel=0.05)
        assert error == pytest.approx(expected_error, abs=0.005)


def test_a_stalled_run_ends_and_says_so(sets):
    case = sets["tic-tac-toe"]
    with pytest.warns(ConvergenceWarning, match="stalled"):
        model = FixedPointSVC(3, 0.5, frac_bits=14, guard_bits=0).fit(case.X, case.y)
    assert model.stalled_
    assert not model.converged_
    assert model.n_iter_ < 200_000


def test_overflow_and_the_limit_are_reported(iris):
    # A mislabelled row deep inside the other class has an F beyond 2.
    X, y = np.linspace(0, 1, 100)[:, None], (np.arange(100) >= 50) ^ (np.arange(100) == 5)
    with pytest.warns(ConvergenceWarning, match="overflowed"):
        model = FixedPointSVC(1.9, int_bits=2).fit(X, y)
    assert model.overflowed_
    assert not model.converged_
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert FixedPointSVC(max_iter=5).fit(*iris).n_iter_ == 15


@pytest.mark.parametrize("options", [{}, {"frac_bits": None}, {"input_int_bits": 2}])
def test_the_solution_is_libsvms(iris, options):
    X, y = iris
    X = X - 1.5 * ("input_int_bits" in options)
    model = FixedPointSVC(4, 2, **options).fit(X, y)
    gram = laplacian_kernel(X, gamma=2 * np.log(2))
    exact = SVC(C=4, kernel="precomputed", tol=1e-7, decision_function_shape="ovo").fit(gram, y)
    # The stopping rule leaves each F within about tol of the optimum.
    np.testing.assert_allclose(model.pair_decisions(X), exact.decision_function(gram), atol=3e-3)
    assert (model.predict(X) == exact.predict(gram)).all()
    assert (model.predict(scipy.sparse.csr_array(X)) == model.predict(X)).all()


def test_two_classes_have_scikit_learns_signs(iris):
    X, y = iris[0][50:], iris[1][50:]
    model = FixedPointSVC().fit(X, y)
    by_hand = laplacian_kernel(X, model.support_vectors_, np.log(2)) @ model.dual_coef_[0]
    np.testing.assert_allclose(model.decision_function(X), by_hand + model.intercept_, atol=1e-3)
    assert ((model.decision_function(X) > 0) == (model.predict(X) == "b")).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 31.9999999}, "[7.18] would hold it"),
        ({"C": 1e5}, "[18.14] would hold it"),
        ({"C": 1e-7}, "[6.23] would hold it"),
        ({"C": 1e30}, "no format"),
        ({"gamma": 0.3}, "nearest are 0.25 and 0.5"),
        ({"frac_bits": 27}, "frac_bits must be from 1 to 26"),
        ({"guard_bits": 9}, "guard_bits must be from 0 to 8"),
        ({"guard_bits": -1}, "negative"),
        ({"tol": 0}, "tol must be"),
    ],
)
def test_bad_options_are_refused_with_the_remedy(iris, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        FixedPointSVC(**options).fit(*iris)


def test_inputs_are_judged_after_rounding_and_clamped_only_at_prediction(iris):
    X, y = iris
    model = FixedPointSVC().fit(X * (1 + 2e-7) - 1e-7, y)
    with pytest.raises(ValueError, match=r"is 5,.*\n.*input_int_bits=4, input_frac_bits=18"):
        FixedPointSVC().fit(5 * X, y)
    FixedPointSVC(input_int_bits=4).fit(5 * X, y)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X * np.nan)
    wide = 3 * X - 1
    assert (model.decision_function(wide) == model.decision_function(wide.clip(0, 1))).all()
    assert model.count_clamped(wide) == ((wide < -1e-5) | (wide > 1 + 1e-5)).sum()


@pytest.mark.parametrize("frac_bits", [12, None])
def test_models_survive_pickle_clone_and_the_file(iris, frac_bits, tmp_path):
    model = FixedPointSVC(2, 0.5, frac_bits=frac_bits).fit(*iris)
    model.save(tmp_path / "m")
    copies = [
        pickle.loads(pickle.dumps(model)),
        fitlet.load(tmp_path / "m"),
        clone(model).fit(*iris),
    ]
    for copy in copies:
        assert copy.get_params() == model.get_params()
        assert (copy.pair_decisions(iris[0]) == model.pair_decisions(iris[0])).all()
        assert (copy.predict(iris[0]) == model.predict(iris[0])).all()


def test_the_command_has_the_same_bits_and_counts_what_it_clamps(cli, data_dir):
    path = data_dir / "uci/wdbc.data"
    report = cli.json(
        "svm", path, "--target", 2, "--ignore", 1, "--fixed", 6.18, "--cv", 3, "-o", "m"
    )
    cells = np.loadtxt(path, str, delimiter=",")
    raw = cells[:, 2:].astype(float)
    X = (raw - raw.min(axis=0)) / np.ptp(raw, axis=0)
    model = FixedPointSVC().fit(X, cells[:, 1])
    assert (report["iterations"], report["converged"]) == (model.n_iter_, True)
    assert 0.01 < report["cv_error"] < 0.05
    assert (
        fitlet.load(cli.folder / "m").decision_function(raw) == model.decision_function(X)
    ).all()
    cells[0, 2:5] = "1e6"
    np.savetxt(cli.folder / "far.csv", cells[:3], "%s", ",")
    assert cli.json("predict", "m", "far.csv")["clamped"] == 3
    assert cli.json("score", "m", "far.csv")["clamped"] == 3
    assert "clamped 3 values" in cli.run("predict", "m", "far.csv").stderr


def test_the_command_refuses_what_does_not_go_with_fixed(cli, pets):
    for arguments in (["--gamma", 0.3], ["--gamma", "scale"], ["--kernel", "rbf"], ["-C", 40]):
        cli.error("svm", pets, "--fixed", 6.18, *arguments, code=2)
    assert "such as 6.18" in cli.error("svm", pets, "--fixed", "24", code=2)
    assert "[0, 1]" in cli.error("svm", pets, "--fixed", 6.18, "--scale", "none")
    assert cli.json("svm", pets, "--fixed", "float", "--tune", "--cv", 2)["converged"]


def test_the_sweep_names_the_smallest_safe_format(cli, sets):
    case = sets["dermatology"]
    sweep = sweep_word_lengths(FixedPointSVC(10, 0.125), case.X, case.y, widths=[12, 20, 24], cv=3)
    assert [score.safe for score in sweep.words] == [False, True, True]
    # One-hot inputs need no fraction.
    assert (sweep.smallest["frac_bits"], sweep.smallest["input_frac_bits"]) == (14, 0)
    assert sweep.inputs[-1].memory_bits == 358 * (132 + 20 + 24 + 1)

    path = case.arguments(cli.folder)[0]
    options = ["-C", 10, "--gamma", 0.125, "--widths", "12,20,24", "--cv", 3]
    report = cli.json("sweep", path, *options)
    assert [word["iterations"] for word in report["words"]] == [s.iterations for s in sweep.words]
    assert "smallest safe: 20 bits, --fixed 6.14" in cli.lines("sweep", path, *options)[-1]


def test_a_signal_ends_a_long_fit_whichever_thread_has_the_last_pair():
    # Only the pair of classes 1 and 2 is long.
    random = np.random.default_rng(0)
    X, y = random.random((100_000, 8)), random.integers(1, 3, 100_000)
    y[0] = 0
    model = FixedPointSVC(30, 0.125)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert not hasattr(model, "classes_")


def test_class_weights_are_the_same_in_every_front(sets, cli):
    case = sets["wdbc"]
    options = case.arguments(cli.folder)
    plain = FixedPointSVC().fit(case.X, case.y)
    for given, weights in ("1=8", {1: 8}), ("balanced", "balanced"):
        model = FixedPointSVC(class_weight=weights).fit(case.X, case.y)
        assert model.predict(case.X).sum() > plain.predict(case.X).sum()
        cli.run("svm", *options, "--fixed", 6.18, "--class-weight", given, "-o", "model")
        decisions = model.pair_decisions(case.X)
        assert (fitlet.load(cli.folder / "model").pair_decisions(case.X) == decisions).all()
        floating = FixedPointSVC(frac_bits=None, class_weight=weights).fit(case.X, case.y)
        np.testing.assert_allclose(floating.pair_decisions(case.X), decisions, atol=5e-3)
    for weight, message in (40, "C times a class's weight is 40"), (0, "above 0"):
        with pytest.raises(ValueError, match=message):
            FixedPointSVC(class_weight={1: weight}).fit(case.X, case.y)
