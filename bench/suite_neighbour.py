"""The default threading beside one thread, on a machine that has other work."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from joblib import Parallel, delayed

import fitlet
from harness import Row, isolated, report

CORES = len(os.sched_getaffinity(0))
Case = Callable[[int | None], float]
X = np.random.default_rng(0).normal(size=(4000, 784))


def one_row(features: int, n_jobs: int | None) -> float:
    model = fitlet.OnlineRidge(n_jobs=n_jobs)
    for row in X[: 400_000 // features, :features]:
        model.learn_one(row, 1.0 + row[0])
    return model.coef_[0]


def one_row_300(n_jobs: int | None) -> float:
    return one_row(300, n_jobs)


def one_row_784(n_jobs: int | None) -> float:
    return one_row(784, n_jobs)


def ridge_fit(n_jobs: int | None) -> float:
    return fitlet.OnlineRidge(n_jobs=n_jobs).fit(X, X[:, 0]).coef_[0]


def svc_fit(n_jobs: int | None) -> float:
    rows, labels = X[:, :20], X[:, 0] + X[:, 30] > 0
    return fitlet.SVC(n_jobs=n_jobs).fit(rows, labels).score(rows, labels)


def mean_times(case: Case) -> list[tuple[float, float]]:
    """Return the mean time, since the best would hide stalls, and the result: default, then one."""
    totals, results = [0.0, 0.0], [case(None), case(1)]
    for _ in range(3):
        for place, n_jobs in enumerate((None, 1)):
            start, runs = time.perf_counter(), 0
            while time.perf_counter() < start + 0.25:
                case(n_jobs)
                runs += 1
            totals[place] += (time.perf_counter() - start) / runs / 3
    return list(zip(totals, results, strict=True))


def in_joblib(case: Case) -> list[tuple[float, float]]:
    """Use the backend that, unlike the default one, does not limit its workers' threads."""
    timings = []
    with Parallel(CORES, backend="multiprocessing") as parallel:
        for n_jobs in (1, None, 1):  # The first round starts the workers.
            start = time.perf_counter()
            results = parallel(delayed(case)(n_jobs) for _ in range(20 * CORES))
            timings.append(((time.perf_counter() - start) / 20, results[0]))
    return timings[1:]


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def compare() -> Iterator[Row]:
    def row(name: str, timings: list[tuple[float, float]]) -> Row:
        (seconds, found), (alone, expected) = timings
        return Row(
            name, seconds, {"one thread": alone}, abs(found - expected) < 0.005, "same result"
        )

    for name, case in {
        "learn_one, 300 features": one_row_300,
        "learn_one, 784 features": one_row_784,
        "Ridge fit": ridge_fit,
        "SVC fit and predict": svc_fit,
    }.items():
        for count in sorted({0, 1, CORES}):
            with busy_processes(count):
                yield row(f"{name}, {count} busy", isolated(mean_times, case))
        yield row(f"{name}, in joblib workers", isolated(in_joblib, case))


def run() -> bool:
    return report("Default threading beside other work", compare())
