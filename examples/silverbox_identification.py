"""Identifying a non-linear circuit while it runs, and finding the terms that matter.

usage: silverbox_identification.py silverbox-SNLS80mV.csv.gz

Silverbox is the benchmark of T. Wigren and J. Schoukens (2013): a damped oscillator whose spring
stiffens with the cube of its displacement.
"""

import sys

import numpy as np

from fitlet import OnlineRidge

u, y = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=(0, 1), unpack=True)

LAGS = 3
terms = {f"u[t-{k}]": u[LAGS - k : len(u) - k] for k in range(LAGS + 1)}
for k in range(1, LAGS + 1):
    for power in (1, 2, 3):
        terms[f"y[t-{k}]^{power}"] = y[LAGS - k : len(y) - k] ** power
X, target = np.column_stack(list(terms.values())), y[LAGS:]

# As is usual for this benchmark, the first 40,000 samples are the test and the rest are learned.
test, train = slice(40_000), slice(41_000, None)
model = OnlineRidge(alpha=1e-9)
for start in range(train.start, len(X), 1000):
    model.partial_fit(X[start : start + 1000], target[start : start + 1000])

for count in (4, 6, len(terms)):
    columns, small = model.select(count)
    predicted, std = small.predict(X[test][:, columns], return_std=True)
    errors = predicted - target[test]
    covered = (np.abs(errors) < 1.96 * std).mean()
    print(f"{count:2} terms: {1e3 * np.sqrt((errors**2).mean()):.3f} mV a step ahead,", end=" ")
    print(f"{covered:.0%} within the 95% interval")
print("in order of use:", ", ".join(np.array(list(terms))[columns[:6]]))
