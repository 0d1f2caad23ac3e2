"""fitlet beside other threads and processes."""

import json
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier

import fitlet

X = np.random.default_rng(0).normal(size=(1200, 260))
y = np.digitize(X[:, 0], [-1, 0, 1])
ESTIMATORS = [fitlet.OnlineRidgeClassifier(), fitlet.SVC()]

# Each limit is tried on a new thread, which has no workers yet.
COUNT_WORKERS = """
import json, os, threading
import numpy as np, threadpoolctl, fitlet

X = np.random.default_rng(0).normal(size=(1500, 260))
counts, finish = {}, threading.Event()

def count(name, limit, done):
    limit()
    before = len(os.listdir("/proc/self/task"))
    fitlet.SVC().fit(X, X[:, 0] > 0).predict(X)
    fitlet.OnlineRidge().fit(X, X[:, 0]).learn_one(X[0], 1.0)
    counts[name] = len(os.listdir("/proc/self/task")) - before
    done.set()
    finish.wait()

for name, limit in {
    "default": lambda: None,
    "threadpoolctl": lambda: threadpoolctl.threadpool_limits(1, "openmp"),
    "affinity": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
}.items():
    done = threading.Event()
    threading.Thread(target=count, args=(name, limit, done), daemon=True).start()
    done.wait(120)
finish.set()
print(json.dumps(counts))
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")
@pytest.mark.parametrize("threads", [1, 2])
def test_limits_on_threads_are_respected(threads):
    settings = {"OMP_NUM_THREADS": str(threads), "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output(
        [sys.executable, "-c", COUNT_WORKERS], env=os.environ | settings
    )
    assert json.loads(output) == {"default": threads - 1, "threadpoolctl": 0, "affinity": 0}


def decisions(estimator):
    return clone(estimator).fit(X, y).decision_function(X)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_has():
    expected = list(map(decisions, ESTIMATORS))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map_async(decisions, ESTIMATORS).get(600), expected)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_threads_may_predict_with_one_model_at_once(estimator):
    model = clone(estimator).fit(X, y)
    blocks = np.array_split(X, 4) * 5
    with ThreadPoolExecutor(4) as pool:
        for found, block in zip(pool.map(model.decision_function, blocks), blocks, strict=True):
            assert_array_equal(found, model.decision_function(block))


def test_threads_that_add_classes_save_and_predict_at_once_lose_no_row(tmp_path):
    labels = (1199 - np.arange(1200)) // 25
    model = fitlet.OnlineRidgeClassifier()

    def learn(at):
        model.partial_fit(X[at : at + 49], labels[at : at + 49]).learn_one(
            X[at + 49], labels[at + 49]
        )
        model.save(tmp_path / "m")
        for snapshot in (model, fitlet.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
            assert set(snapshot.predict(X[:20])) <= set(labels)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(learn, range(0, 1200, 50)))
    assert_allclose(model.coef_, RidgeClassifier().fit(X, labels).coef_, atol=1e-10)
