"""The options of `fitlet svm`, against scikit-learn."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_diabetes
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

CANCER = load_breast_cancer(return_X_y=True)
DIABETES = load_diabetes(return_X_y=True)


@pytest.fixture(autouse=True)
def _files(tmp_path):
    np.savetxt(tmp_path / "cancer.csv", np.column_stack(CANCER), "%.17g", ",")
    np.savetxt(tmp_path / "diabetes.csv", np.column_stack(DIABETES), "%.17g", ",")


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("cancer.csv --nu 0.2", svm.NuSVC(nu=0.2)),
        ("cancer.csv --class-weight balanced -C 0.1", svm.SVC(class_weight="balanced", C=0.1)),
        ("cancer.csv --class-weight 0=9,1=0.1", svm.SVC(class_weight={0: 9, 1: 0.1})),
        ("diabetes.csv --nu 0.3 -C 50", svm.NuSVR(nu=0.3, C=50)),
        ("diabetes.csv -C 1 --epsilon 5 --gamma auto", svm.SVR(epsilon=5, gamma="auto")),
        ("cancer.csv --outliers --ignore 31 --nu 0.2 --gamma 0.001", None),
    ],
)
def test_each_formulation_predicts_as_scikit_learns(cli, flags, model):
    data = flags.split()[0]
    X, y = CANCER if data == "cancer.csv" else DIABETES
    cli.run(*f"svm {flags} --tol 1e-6 -o model".split())
    found = cli.numbers("predict", "model", data)
    reference = (model or svm.OneClassSVM(nu=0.2, gamma=0.001)).set_params(tol=1e-6)
    # A one-class model has a few rows right on its boundary.
    misses = np.abs(found - scaled(reference).fit(X, y).predict(X)) > 1e-3
    assert misses.sum() <= (0 if model else 4)


def test_unshuffled_folds_give_scikit_learns_cross_validation(cli):
    expected = 1 - cross_val_score(scaled(svm.SVC()), *CANCER, cv=10).mean()
    assert cli.json(*["svm", "cancer.csv", "--cv", "10", "--no-shuffle"])[
        "cv_error"
    ] == pytest.approx(expected)
    squared = cross_val_score(scaled(svm.SVR()), *DIABETES, scoring="neg_mean_squared_error")
    found = cli.json(
        *["svm", "diabetes.csv", "-C", "1", "--epsilon", "0.1", "--cv", "5", "--no-shuffle"]
    )["cv_rmse"]
    assert found == pytest.approx(np.sqrt(-squared.mean()), rel=1e-4)


@pytest.mark.parametrize("flags", [[], ["--tune", "-C", "1"]])
def test_sparse_and_dense_files_get_the_same_gamma(cli, flags):
    dump_svmlight_file(*CANCER, str(cli.folder / "cancer.txt"), zero_based=False)
    sparse, dense = (cli.json("svm", name, *flags) for name in ("cancer.txt", "cancer.csv"))
    assert sparse["gamma"] == pytest.approx(dense["gamma"])
    assert sparse["support_vectors"] == dense["support_vectors"]


def test_shuffled_folds_follow_the_seed(cli):
    errors = [
        cli.json(*f"svm cancer.csv --cv 7 --random-state {n}".split())["cv_error"] for n in "001"
    ]
    assert errors[0] == errors[1] != errors[2]


def test_tuning_picks_grid_searchs_setting_and_saves_its_model(cli):
    found = cli.json(
        *[
            "svm",
            "cancer.csv",
            "--tune",
            "-C",
            "1,10,100",
            "--gamma",
            "0.01,0.1",
            "--no-shuffle",
            "-o",
            "model",
        ]
    )
    grid = {"svc__C": [1, 10, 100], "svc__gamma": [0.01, 0.1]}
    expected = GridSearchCV(scaled(svm.SVC()), grid).fit(*CANCER)
    assert {"svc__C": found["C"], "svc__gamma": found["gamma"]} == expected.best_params_
    assert found["cv_error"] == pytest.approx(1 - expected.best_score_, abs=0.002)
    assert cli.json(*["info", "model"])["gamma"] == found["gamma"]


def test_predict_prints_probabilities_that_change_no_label(cli):
    cli.run(*["svm", "cancer.csv", "--probability", "-o", "model"])
    table = np.loadtxt(cli.lines(*["predict", "model", "cancer.csv", "--probability"]))
    assert table[np.arange(len(table)), 1 + CANCER[1]].mean() > 0.9
    cli.run(*["svm", "cancer.csv", "-o", "model"])
    np.testing.assert_array_equal(table[:, 0], cli.numbers("predict", "model", "cancer.csv"))
    assert "no class probabilities" in cli.error(
        *["predict", "model", "cancer.csv", "--probability"]
    )


def test_a_short_fit_is_reported_and_bad_usage_is_refused(cli):
    assert cli.json(*["svm", "cancer.csv", "--max-iter", "3"])["converged"] is False
    assert "--tune" in cli.error(*["svm", "cancer.csv", "-C", "1,2"], code=2)
    assert 'the classes are "0", "1"' in cli.error(
        *["svm", "cancer.csv", "--class-weight", "cat=2"], code=2
    )
    assert "folds" in cli.error(*["svm", "cancer.csv", "--cv", "1000"], code=1)


@pytest.mark.parametrize("flags", ["--nu 0.5", "--epsilon 0"])
def test_tuning_suits_targets_of_a_small_spread(cli, flags):
    X, y = DIABETES
    np.savetxt(cli.folder / "small.csv", np.column_stack([X, 1e-7 * y])[:150], "%.17g", ",")
    report = cli.json(
        "svm", "small.csv", "--tune", "--gamma", "0.02", "--test", "small.csv", *flags.split()
    )
    assert min(report["cv_score"], report["test_r2"]) > 0.3
