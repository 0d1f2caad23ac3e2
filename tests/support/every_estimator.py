"""One of each estimator, and rows that they all can learn."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor

import fitlet

random = np.random.default_rng(1)
X = random.random((90, 4))
AMOUNTS = X[:, 0] - X[:, 1] ** 2 + 0.05 * random.normal(size=len(X))
THREE = np.array(["low", "mid", "top"])[np.digitize(AMOUNTS, [0, 0.4])]
TABLE = pd.DataFrame({"a": X[:, 0], "the city": random.choice(["Oslo", "Rome"], 90), "b": X[:, 1]})
TABLE["shop"] = np.arange(90) % 3
ESTIMATORS = [
    fitlet.SVC(probability=True, random_state=0),
    fitlet.NuSVC(nu=0.3),
    fitlet.SVR(),
    fitlet.NuSVR(),
    fitlet.OneClassSVM(),
    fitlet.LinearSVC(probability=True),
    fitlet.LinearSVR(),
    fitlet.CompactSVC(n_centers=4, random_state=0),
    fitlet.CompactSVR(max_bytes=150, random_state=0),
    fitlet.FixedPointSVC(input_int_bits=3),
    fitlet.OnlineRidge(window=40),
    fitlet.OnlineRidgeCV(),
    fitlet.OnlineRidgeClassifier(),
    fitlet.SVMSearchCV(C=[1, 4], gamma=[0.5], cv=2, scale="minmax"),
]


def fitted(model, rows=X):
    return clone(model).fit(rows, AMOUNTS if is_regressor(model) else THREE)
