"""The wheel, built from the sdist as `make wheel` does it, in an environment of its own."""

import os
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Prints how often each learner agrees with scikit-learn's on new rows.
LEARN = """
import fitlet, pickle
from sklearn import datasets, linear_model, svm
X, y = datasets.load_digits(return_X_y=True)
for pair in (fitlet.SVC, svm.SVC), (fitlet.OnlineRidgeClassifier, linear_model.RidgeClassifier):
    ours, theirs = (learner().fit(X[:300], y[:300]) for learner in pair)
    print(pickle.loads(pickle.dumps(ours)).score(X[300:600], theirs.predict(X[300:600])))
"""

# Prints how many threads a fit starts, and how many it starts once threadpoolctl lifts the limit.
COUNT_THREADS = """
import fitlet, numpy, os, threadpoolctl
X = numpy.random.default_rng(0).normal(size=(1000, 100))
for limit in None, 2:
    with threadpoolctl.threadpool_limits(limit, "openmp"):
        before = len(os.listdir("/proc/self/task"))
        fitlet.OnlineRidge().fit(X, X[:, 0])
        print(len(os.listdir("/proc/self/task")) - before)
"""


@pytest.fixture(scope="module")
def environment(run, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    # Unoptimised, to shorten the build. The other tests run the optimised code.
    run(ROOT / "scripts/build_wheel.sh", dist, SKBUILD_CMAKE_BUILD_TYPE="None")
    (wheel,) = dist.glob("fitlet-*manylinux*.whl")
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder, "install", "--no-compile", wheel)
    return folder


def test_the_module_learns(run, environment):
    svm, ridge = map(float, run(environment / "bin/python", "-c", LEARN).split())
    assert min(svm, ridge) > 0.99


def test_the_command_is_the_native_program(environment, check_command):
    assert (environment / "bin/fitlet").read_bytes().startswith(b"\x7fELF")
    check_command(environment / "bin/fitlet")


@pytest.mark.parametrize("pattern", ["bin/fitlet", "lib/*/site-packages/fitlet/_core.*.so"])
def test_only_the_usual_libraries_come_from_the_system(run, environment, pattern):
    (binary,) = environment.glob(pattern)
    found = re.findall(r"([^\s.]+)\S* => (\S+)", run("ldd", binary))
    outside = {name for name, path in found if not Path(path).is_relative_to(environment)}
    assert {"libc"} <= outside <= {"libc", "libm", "libgcc_s", "libstdc++"}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_openmp_settings_reach_the_bundled_runtime(run, environment):
    started = run(environment / "bin/python", "-c", COUNT_THREADS, OMP_NUM_THREADS="1")
    assert started.split() == ["0", "1"]


def test_the_wheel_has_the_licence_of_all_that_it_contains(environment, check_licences):
    (package,) = environment.glob("lib/*/site-packages/fitlet")
    libraries = [*environment.glob("lib/fitlet/*"), *package.parent.glob("fitlet.libs/*")]
    bundled = {re.match(r"lib(\w+)", library.name)[1] for library in libraries}
    assert "fmt" in bundled
    (folder,) = package.parent.glob("fitlet-*.dist-info/licenses/licenses")
    check_licences(folder, [*bundled, "nanobind", "robin_map"])


def test_the_wheel_is_typed(environment):
    (package,) = environment.glob("lib/*/site-packages/fitlet")
    assert (package / "py.typed").is_file()
    assert "def " in (package / "_core.pyi").read_text()
