"""Stores a file and a pickle of each kind of model, which all later releases must open.

They go in tests/model/stored/VERSION. Run it once for a release, after `make build`:

    PYTHONPATH=python .venv/bin/python scripts/store_models.py build/dev/cli/fitlet
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import fitlet

FOLDER = Path(__file__).resolve().parent.parent / "tests/model/stored" / fitlet.__version__
METHODS = ("predict", "decision_function", "predict_proba", "transform")
#: Rows for the models of table.csv.
PETS = [[4, "short"], [None, "long"], [28, "long"]]


def run(*arguments: object) -> str:
    command = [Path(sys.argv[1]).resolve(), *map(str, arguments), "--quiet"]
    return subprocess.check_output(list(map(str, command)), cwd=FOLDER, text=True)


def record_predictions(name: str, data: str) -> None:
    (FOLDER / f"{name}.txt").write_text(f"{data}\n" + run("predict", f"{name}.fitlet", data))


def store_pickle(name: str, estimator: Any, X: Any, methods: Sequence[str] = METHODS) -> None:
    """The pickle holds the estimator, its parameters, some rows, and its answers for them."""
    stored = {"estimator": pickle.dumps(estimator), "X": X}
    stored["parameters"] = {
        key: repr(value) for key, value in estimator.get_params(deep=False).items()
    }
    stored["answers"] = {
        method: getattr(estimator, method)(X) for method in methods if hasattr(estimator, method)
    }
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(stored))


def store_from_python() -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(16, 3)).round(2)
    y = (X @ [1, 2, 3] + random.normal(size=16)).round(2)
    classes = np.array(["low", "mid", "top"])[np.digitize(y, [-2, 1])]
    np.savetxt(FOLDER / "numbers.csv", X, "%g", ",")
    estimator: Any
    for name, estimator in {
        "ridge": fitlet.OnlineRidge().fit(X, np.c_[y, -y]),
        "ridge_forgetting": fitlet.OnlineRidge(forgetting=0.9).fit(X, y),
        "ridge_window": fitlet.OnlineRidge(window=5).fit(X, y),
        "ridge_huber": fitlet.OnlineRidge(huber=2).fit(X, y),
        "ridge_probability": fitlet.OnlineRidgeClassifier(
            class_weight="balanced", probability=True
        ).fit(X, classes),
        "ridge_wide": fitlet.OnlineRidge().fit(X[:2], y[:2]),
        "ridge_random_features": fitlet.OnlineRidge(random_features=4).fit(X, y),
        "ridge_cv": fitlet.OnlineRidgeCV([0.1, 10]).fit(X, y),
        "ridge_multilabel": fitlet.OnlineRidgeClassifier().fit(X, X > 0),
        "c_svc": fitlet.SVC(probability=True).fit(X, classes),
        "nu_svc": fitlet.NuSVC(nu=0.2, kernel="poly").fit(scipy.sparse.csr_array(X), classes),
        "epsilon_svr": fitlet.SVR(kernel="laplacian").fit(X, y),
        "nu_svr": fitlet.NuSVR(kernel="linear").fit(X, y),
        "one_class": fitlet.OneClassSVM(nu=0.3).fit(X),
        "fixed_point": fitlet.FixedPointSVC().fit((X - X.min()) / np.ptp(X), classes),
        "precomputed": fitlet.SVR(kernel="precomputed").fit(X[:3] @ X[:3].T, y[:3]),
        "linear_svc": fitlet.LinearSVC(probability=True).fit(X, classes),
        "compact_svc": fitlet.CompactSVC(max_bytes=512, probability=True).fit(X, classes),
        "compact_svr": fitlet.CompactSVR(n_centers=6).fit(X, y).partial_fit(X[:9], y[:9]),
        "linear_svr": fitlet.LinearSVR().fit(X, y),
    }.items():
        estimator.save(FOLDER / f"{name}.fitlet")
        record_predictions(name, "numbers.csv")
        store_pickle(name, estimator, X)

    for name, estimator in {
        "ridge_classifier": fitlet.OnlineRidgeClassifier().fit(X, classes),
        "ridge_partial": fitlet.OnlineRidge().partial_fit(X[:9], y[:9]).partial_fit(X[9:], y[9:]),
        "selector": fitlet.ForwardSelector(2).fit(X, y),
        "search": fitlet.SVMSearchCV(C=[1, 10], gamma=[0.1, 1], cv=2).fit(X, classes),
    }.items():
        store_pickle(name, estimator, X)


def store_from_command() -> None:
    rows = ["4,short,cat", "30,long,dog", "5,long,cat", "?,short,dog", "3,short,cat", "25,,dog"]
    (FOLDER / "table.csv").write_text("\n".join(["weight,fur,animal", *rows, ""]))
    (FOLDER / "sparse.libsvm").write_text("+1 0:1 2:3\n-1 1:2\n+1 2:2\n-1 0:-1 1:1\n")
    for learner in ("ridge", "svm"):
        for data in ("table.csv", "sparse.libsvm"):
            name = f"{learner}_{Path(data).stem}"
            run(learner, data, "-o", f"{name}.fitlet")
            record_predictions(name, data)
        loaded = fitlet.load(FOLDER / f"{learner}_table.fitlet")
        store_pickle(f"{learner}_table", loaded, PETS)


def store_grouped() -> None:
    random = np.random.default_rng(0)
    X, y = random.normal(size=(16, 2)).round(2), random.normal(size=16).round(2)
    keys = np.arange(16) % 2
    np.savetxt(FOLDER / "keys.csv", np.c_[keys, X], "%g", ",")
    for name, estimator in {
        "grouped": fitlet.GroupedRidge(forgetting=0.9, adaptive_std=True),
        "grouped_window": fitlet.GroupedRidge(window=5),
    }.items():
        estimator.fit(X, y, keys).save(FOLDER / f"{name}.fitlet")
        record_predictions(name, "keys.csv")
        store_pickle(name, estimator, X, ["leverage"])


def store_tabular() -> None:
    for name, estimator in {
        "tabular_ridge": fitlet.OnlineRidgeClassifier(),
        "tabular_search": fitlet.SVMSearchCV(C=[1, 10], gamma=[1], cv=2),
    }.items():
        model = fitlet.Tabular(estimator).fit(FOLDER / "table.csv")
        model.save(FOLDER / f"{name}.fitlet")
        record_predictions(name, "table.csv")
        store_pickle(name, model, PETS)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True)  # A release's models are never written again.
    store_from_python()
    store_from_command()
    store_grouped()
    store_tabular()
