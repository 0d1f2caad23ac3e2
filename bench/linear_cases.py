"""The data sets and objectives that the linear SVMs are timed on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.datasets import load_svmlight_file, make_blobs
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

from harness import DATA
from svm_cases import mnist

#: Rows and targets.
Data = tuple[Any, Any]


def libsvm(name: str, dense: bool = False) -> Data:
    X, y = load_svmlight_file(DATA / name)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X.toarray() if dense else X, y


def standardised(name: str, regress: bool = False) -> Data:
    if ".csv" in name:
        table = pd.read_csv(DATA / name)
        X, y = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()
    else:
        X, y = libsvm(name, dense=True)
    targets = scale(y) if regress else np.unique(y, return_inverse=True)[1]
    return np.ascontiguousarray(scale(X)), targets


def gases() -> Data:
    table = pd.read_csv(DATA / "more/gas-drift-b1-6.csv.gz", header=None)
    return np.ascontiguousarray(scale(table.iloc[:, 2:])), pd.factorize(table[0])[0]


def digits(rows: int) -> Data:
    X, _, y, _ = mnist(rows, 1)
    return X, y


def dense(rows: int, features: int, regress: bool = False) -> Data:
    """Correlated Gaussian features, and a noisy linear target or its sign."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, features))
    X[:, 1:] += 0.5 * X[:, :-1]
    scores = X @ random.standard_normal(features)
    y = scores / scores.std() + 0.5 * random.standard_normal(rows)
    return X, y if regress else (y > 0).astype(int)


def blobs(rows: int, features: int, classes: int) -> Data:
    X, y = make_blobs(rows, features, centers=classes, cluster_std=10, random_state=0)
    return scale(X), y


def text(rows: int, words: int, length: int, classes: int = 2) -> Data:
    """TF-IDF rows of words drawn by Zipf's law, and the highest of some noisy linear scores."""
    random = np.random.default_rng(0)
    ranks = (3 * (words / 3 + 1) ** random.random(rows * length) - 3).astype(np.int32)
    columns = random.permutation(words).astype(np.int32)[ranks]
    starts = np.arange(rows + 1, dtype=np.int32) * length
    counts = scipy.sparse.csr_matrix((np.ones(len(columns)), columns, starts), (rows, words))
    counts.sum_duplicates()
    X = TfidfTransformer().fit_transform(counts)
    scores = scale(X @ random.standard_normal((words, classes)))
    return X, (scores + 0.3 * random.standard_normal(scores.shape)).argmax(axis=1)


SETS: dict[str, Callable[[], Data]] = {
    "a1a": partial(libsvm, "libsvm/a1a"),
    "a9a": partial(libsvm, "libsvm/a9a.gz"),
    "w8a": partial(libsvm, "libsvm/w8a.gz"),
    "ijcnn1": partial(libsvm, "libsvm/ijcnn1.gz"),
    "magic04": partial(standardised, "more/magic04.csv.gz"),
    "letter": partial(libsvm, "libsvm/letter.scale.gz", dense=True),
    "MNIST 10000": partial(digits, 10_000),
    "reuters": partial(libsvm, "more/reuters.gz"),
    "sector": partial(libsvm, "more/sector.scale.gz"),
    "text 200000 x 50000": partial(text, 200_000, 50_000, 80),
    "text 50000 x 1000000": partial(text, 50_000, 1_000_000, 200),
    "dense 1000 x 20": partial(dense, 1000, 20),
    "dense 1000000 x 50": partial(dense, 1_000_000, 50),
    "dense 2000000 x 10": partial(dense, 2_000_000, 10),
    "dense 20000 x 500": partial(dense, 20_000, 500),
    "dense 1000 x 5000": partial(dense, 1000, 5000),
    "100 classes": partial(blobs, 10_000, 32, 100),
    "cal-housing": partial(standardised, "libsvm/cal-housing.gz", regress=True),
    "targets 200000 x 50": partial(dense, 200_000, 50, regress=True),
}
#: No constant of the solvers was chosen on these.
UNTUNED: dict[str, Callable[[], Data]] = {
    "pendigits": partial(standardised, "more/pendigits.gz"),
    "satimage": partial(standardised, "libsvm/satimage.gz"),
    "wall-robot": partial(standardised, "more/wall-robot-24.csv.gz"),
    "noaa-weather": partial(standardised, "more/noaa-weather.csv.gz"),
    "gas-drift": gases,
    "text 20000 x 30000, 10 classes": partial(text, 20_000, 30_000, 120, 10),
}
REGRESSIONS = ("cal-housing", "targets 200000 x 50")
L1_SETS = ("a9a", "ijcnn1", "letter", "reuters", "text 200000 x 50000", "dense 20000 x 500")


@dataclass(frozen=True)
class Case:
    data: str
    loss: str
    penalty: str = "l2"

    @property
    def regresses(self) -> bool:
        return "epsilon" in self.loss

    def objective(self, X: Any, y: Any, coef: Any, intercept: Any) -> float:
        """Summed over the problems, at C = 1 and epsilon = 0."""
        coef = np.atleast_2d(coef)
        scores = X @ coef.T + intercept
        if self.regresses:
            errors = np.abs(y[:, None] - scores)
        else:
            signs = np.where(y[:, None] == np.unique(y)[-len(coef) :], 1, -1)
            errors = np.maximum(1 - signs * scores, 0)
        weights = np.append(coef, intercept)
        penalty = np.abs(weights).sum() if self.penalty == "l1" else weights @ weights / 2
        return float(penalty + (errors ** (2 if "squared" in self.loss else 1)).sum())


_CLASSES = [name for name in SETS if name not in REGRESSIONS]
SETS |= UNTUNED
GROUPS = {
    "squared hinge": [Case(name, "squared_hinge") for name in _CLASSES],
    "hinge": [Case(name, "hinge") for name in _CLASSES],
    "L1 penalty": [Case(name, "squared_hinge", "l1") for name in L1_SETS],
    "epsilon-insensitive": [Case(name, "epsilon_insensitive") for name in REGRESSIONS],
    "squared epsilon-insensitive": [
        Case(name, "squared_epsilon_insensitive") for name in REGRESSIONS
    ],
    "squared hinge, on sets that were not tuned to": [
        Case(name, "squared_hinge") for name in UNTUNED
    ],
    "hinge, on sets that were not tuned to": [Case(name, "hinge") for name in UNTUNED],
}
