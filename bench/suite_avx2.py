"""The headline rows again, with every contender held to AVX2."""

import os
import subprocess
import sys

import suite_ridge_fit
import suite_ridge_row
import suite_svm
from harness import AVX2_ONLY, ROOT, report
from svm_cases import DESIGN_CASES


def headlines() -> bool:
    svms = suite_svm.Comparison(without_libsvm=("a9a", "ijcnn1", "cal-housing SVR"))
    fits = suite_ridge_fit.compare(suite_ridge_fit.fit, suite_ridge_fit.MAIN, suite_ridge_fit.PEERS)
    correct = [
        report("AVX2: one row, C++", suite_ridge_row.native_rows((8, 32, 128, 784, 2048))),
        report("AVX2: ridge fit", fits),
        report("AVX2: SVM fit", svms.rows(DESIGN_CASES, "fit")),
        report("AVX2: SVM predict", svms.rows(DESIGN_CASES, "predict")),
    ]
    return all(correct)


def run() -> bool:
    build = ["cmake", "--build", "--preset", "dev", "--target", "one_row_avx2"]
    subprocess.run(build, cwd=ROOT, check=True, stdout=sys.stderr)
    # The libraries read these as they load, so it takes a new process.
    return subprocess.run([sys.executable, __file__], env=os.environ | AVX2_ONLY).returncode == 0


if __name__ == "__main__":
    sys.exit(0 if headlines() else 1)
