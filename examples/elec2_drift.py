"""Forgetting and windows on a stream that drifts: will the electricity price rise or fall?

usage: elec2_drift.py elec2.csv.gz

Elec2 is the New South Wales electricity market data of M. Harries (1999).
"""

import sys

import numpy as np

from fitlet import OnlineRidgeClassifier

cells = np.loadtxt(sys.argv[1], delimiter=",", dtype=str, skiprows=1)
X, y = cells[:, :-1].astype(float), cells[:, -1]

models = {
    "remembers all": OnlineRidgeClassifier(alpha=1e-4),
    "window of 200": OnlineRidgeClassifier(alpha=1e-4, window=200),
    "forgetting 0.99": OnlineRidgeClassifier(alpha=1e-4, forgetting=0.99),
    "forgetting 0.8": OnlineRidgeClassifier(alpha=1e-4, forgetting=0.8),
}
for name, model in models.items():
    print(f"{name:18} {(model.prequential(X, y) != y).mean():.1%} wrong")
# Neighbouring labels are much alike, so this is the baseline to beat.
print(f"{'repeats last label':18} {(y[1:] != y[:-1]).mean():.1%} wrong")
