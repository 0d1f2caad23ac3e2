"""Writes two real data sets as CSV files, then trains and uses both learners on them.

usage: demo.py FITLET_COMMAND FOLDER
"""

import csv
import shlex
import subprocess
import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split
from sklearn.utils import Bunch

CREDITS = """\
The data is from the UCI Machine Learning Repository (CC BY 4.0), as scikit-learn ships it:
  digits  Optical Recognition of Handwritten Digits: E. Alpaydin and C. Kaynak
  wdbc    Breast Cancer Wisconsin (Diagnostic): W. Wolberg, N. Street and O. Mangasarian
"""

STEPS = {
    "Online ridge learns handwritten digits in one pass": (
        "ridge {0}/digits-train.csv --test {0}/digits-test.csv -o {0}/digits.fitlet"
    ),
    "A kernel SVM learns the same digits": ("svm {0}/digits-train.csv --test {0}/digits-test.csv"),
    "A kernel SVM learns to tell tumours apart": (
        "svm {0}/wdbc-train.csv --test {0}/wdbc-test.csv -o {0}/wdbc.fitlet"
    ),
    "The saved ridge model reads five new digits": "predict {0}/digits.fitlet {0}/digits-new.csv",
    "The saved SVM judges five new tumours": "predict {0}/wdbc.fitlet {0}/wdbc-new.csv",
}


def write_tables(folder: Path, name: str, data: Bunch, label: str) -> None:
    """Write four fifths for training, the rest for testing, and five of those without a label."""
    header = [*(feature.replace(" ", "_") for feature in data.feature_names), label]
    rows = [
        [*(f"{value:g}" for value in features), data.target_names[target]]
        for features, target in zip(data.data, data.target, strict=True)
    ]
    train, test = train_test_split(rows, test_size=0.2, random_state=0, stratify=data.target)
    unlabelled = [row[:-1] for row in [header, *test[:5]]]
    for part, table in (
        ("train", [header, *train]),
        ("test", [header, *test]),
        ("new", unlabelled),
    ):
        with (folder / f"{name}-{part}.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)


def main(command: str, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    write_tables(folder, "digits", load_digits(), "digit")
    write_tables(folder, "wdbc", load_breast_cancer(), "diagnosis")
    (folder / "CREDITS.txt").write_text(CREDITS)
    print(f"\n{CREDITS}", end="")
    for title, step in STEPS.items():
        arguments = [word.format(folder) for word in step.split()]
        print(f"\n==> {title}\n$ fitlet {shlex.join(arguments)}", flush=True)
        subprocess.run([command, *arguments], check=True)
    print(f"\nThe files are in {folder}/ and the command is {command}.")
    print("`pip install .` puts it on your path, with the Python package.")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
