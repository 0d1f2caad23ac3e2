"""Test error on MNIST by the rows learned (Figure 3)"""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fitlet import OnlineRidgeClassifier
from papers.common import MNIST, PRINTED
from reports import Report, markdown
from svm_cases import mnist

NEEDS = MNIST
SHUFFLES = 10
TABULATED = (1, 10, 100, 300, 600, 1000, 3000, 10_000, 30_000, 60_000)
STOPS = sorted({*TABULATED, 2, 5, 20, 50, 200, 400, 500, 800, 1500, 2000, 5000, 20_000})
#: Percent, by rows. The text gives only the ends of the figure.
PAPER = {1: 90, 60_000: 14.7}


def measure(folder: Path) -> Report:
    X, test_X, y, test_y = mnist(60_000, 10_000)
    curves = []
    for seed in range(SHUFFLES):
        order = np.random.default_rng(seed).permutation(len(X))
        model = OnlineRidgeClassifier(alpha=1.0, fit_intercept=False)
        errors = []
        for first, end in pairwise([0, *STOPS]):
            model.partial_fit(X[order[first:end]], y[order[first:end]])
            errors.append(100 * float(np.mean(model.predict(test_X) != test_y)))
        curves.append(errors)
    return {"rows": STOPS, "errors": curves}


def tables(found: Report) -> str:
    errors = dict(zip(found["rows"], np.transpose(found["errors"]), strict=True))
    printed = {1: f"about {PAPER[1]}", 60_000: PAPER[60_000]}
    return markdown(
        ["Rows", "Printed error, %", "Mean of the shuffles", "Lowest", "Highest"],
        [
            [f"{rows:,}", printed.get(rows, "")]
            + [f"{summary(errors[rows]):.2f}" for summary in (np.mean, np.min, np.max)]
            for rows in TABULATED
        ],
    )


def draw(found: Report, figure: Figure) -> None:
    rows, errors = found["rows"], np.array(found["errors"])
    linear, logarithmic = figure.subplots(1, 2, sharey=True)
    for ax in linear, logarithmic:
        ax.plot(rows, errors.mean(axis=0), label=f"Mean of {len(errors)} shuffles")
        ax.fill_between(
            rows, errors.min(axis=0), errors.max(axis=0), alpha=0.25, label="Their range"
        )
        ax.plot(list(PAPER), list(PAPER.values()), label="Printed", **PRINTED)
    linear.set(xlabel="rows learned", ylabel="test error (%)", ylim=(0, 100))
    logarithmic.set(xlabel="rows learned, on a logarithmic scale", xscale="log")
    linear.legend()
