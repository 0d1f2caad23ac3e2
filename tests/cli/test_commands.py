"""The commands' results, against scikit-learn and published figures."""

import gzip
import os
import pty
import subprocess
import time

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def save_table(path, *columns):
    np.savetxt(path, np.column_stack(columns), delimiter=",")
    return path


@pytest.mark.parametrize(("flags", "errors"), [(["--no-intercept"], 1466), ([], 1396)])
def test_ridge_on_mnist_makes_the_known_errors(cli, data_dir, flags, errors):
    train, test = (data_dir / f"mnist/{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    result = cli.json("ridge", train, "--test", test, *flags)
    assert (result["rows"], result["features"]) == (60000, 784)
    assert result["test_error"] == errors / 10000


def test_ridge_regresses_several_targets_as_scikit_learn_does(cli):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(50, 4)), random.normal(size=(50, 2))
    data = save_table(cli.folder / "data.csv", y, X)
    result = cli.json("ridge", data, "--target", "1,2", "--alpha", 3, "-o", "m", "--test", data)
    expected = Ridge(alpha=3).fit(X, y).predict(X)
    np.testing.assert_allclose(cli.numbers("predict", "m", data), expected, atol=1e-12)
    assert result["test_rmse"] == pytest.approx(np.sqrt(np.mean((expected - y) ** 2)))
    assert cli.json("score", "m", data)["test_rmse"] == result["test_rmse"]


def test_ridge_learns_several_labels_as_scikit_learn_does(cli, data_dir):
    train, test = (data_dir / f"multilabel/emotions-{part}.csv.gz" for part in ("train", "test"))
    result = cli.json("ridge", train, "--target", "73,74,75,76,77,78", "--test", test, "-o", "m")
    known, unknown = (np.loadtxt(path, delimiter=",", skiprows=1) for path in (train, test))
    expected = RidgeClassifier().fit(known[:, :72], known[:, 72:]).predict(unknown[:, :72])
    np.testing.assert_array_equal(cli.numbers("predict", "m", test), expected)
    assert result["test_error"] == pytest.approx(np.mean(expected != unknown[:, 72:]))


def test_ridge_takes_a_test_file_wider_than_the_training_file(cli, data_dir):
    train, test = data_dir / "libsvm/a1a", data_dir / "libsvm/a1a.t.gz"
    (X, y), (X_test, _) = (load_svmlight_file(path, n_features=123) for path in (train, test))
    cli.run("ridge", train, "-o", "m")
    expected = RidgeClassifier().fit(X.toarray(), y).predict(X_test)
    assert cli.lines("predict", "m", test) == [f"{label:+.0f}" for label in expected]


def test_svm_standardises_and_predicts_as_scikit_learn_does(cli, data_dir):
    data = data_dir / "uci/wdbc.data"
    table = np.loadtxt(data, delimiter=",", dtype=str)
    X, y = table[:, 2:].astype(float), table[:, 1]
    result = cli.json("svm", data, "--target", 2, "--ignore", 1, "-C", 3, "-o", "m")
    assert result["converged"]
    expected = make_pipeline(StandardScaler(), SVC(C=3)).fit(X, y).predict(X)
    assert cli.lines("predict", "m", data) == list(expected)


@pytest.mark.parametrize("learner", ["ridge", "svm"])
@pytest.mark.parametrize(
    ("name", "options", "rows", "features"),
    [
        ("dermatology", [], 366, 34),
        ("tic-tac-toe", [], 958, 27),
        ("wdbc", ["--target", 2, "--ignore", 1], 569, 30),
    ],
)
def test_uci_files_train_unedited(cli, data_dir, learner, name, options, rows, features):
    data = data_dir / f"uci/{name}.data"
    result = cli.json(learner, data, *options, "--test", data)
    assert (result["rows"], result["features"]) == (rows, features)
    assert result["test_error"] < 0.05


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", "i8", ">i4", "u2", "i1", "u1", "?"])
def test_npy_gives_the_model_of_the_same_numbers_in_csv(cli, dtype, order):
    random = np.random.default_rng(1)
    X = np.asarray(random.uniform(0, 9, size=(40, 2, 3)).astype(int) * 1.5, dtype, order)
    y = random.normal(size=40)
    np.save(cli.folder / "x.npy", X)
    np.save(cli.folder / "y.npy", y)
    zipped = cli.folder / "x.npy.gz"
    zipped.write_bytes(gzip.compress((cli.folder / "x.npy").read_bytes()))
    table = save_table(cli.folder / "data.csv", X.reshape(40, 6), y)
    cli.run("ridge", table, "-o", "from_csv")
    cli.run("ridge", "x.npy", "--labels", "y.npy", "-o", "from_npy")
    assert cli.lines("predict", "from_npy", zipped) == cli.lines("predict", "from_csv", table)


def test_npy_labels_may_be_text(cli):
    np.save(cli.folder / "x.npy", [[0.0], [1.0], [np.nan]])
    np.save(cli.folder / "y.npy", ["née", "犬", "犬"])
    cli.run("ridge", "x.npy", "--labels", "y.npy", "--alpha", 0.01, "-o", "m")
    assert cli.lines("predict", "m", "x.npy") == ["née", "犬", "犬"]


def test_files_that_scikit_learn_writes_keep_their_columns(cli):
    X = np.random.default_rng(2).normal(size=(30, 3))
    y = X @ [1, 2, 3]
    dump_svmlight_file(X, y, str(cli.folder / "train"), comment="zero-based")
    dump_svmlight_file(X * [0, 1, 1], y, str(cli.folder / "test"))
    cli.run("ridge", "train", "--alpha", 1e-9, "-o", "m")
    np.testing.assert_allclose(cli.numbers("predict", "m", "test"), X @ [0, 2, 3], atol=1e-7)


def test_a_long_gzipped_pipe_gives_the_model_of_the_file_though_a_class_comes_late(cli):
    parts = ["x,y\n" + "1,a\n2,b\n" * 50_000, "9,c\n"]
    cli.run("ridge", cli.write("data.csv", "".join(parts)), "-o", "from_file")
    members = b"".join(gzip.compress(part.encode()) for part in parts)
    cli.run("ridge", "-", "-o", "from_pipe", input=members, text=False)
    assert (cli.folder / "from_pipe").read_bytes() == (cli.folder / "from_file").read_bytes()
    assert "cut short" in str(cli.error("ridge", "-", input=members[:-3], text=False))


def test_training_says_what_it_took_the_data_to_be(cli, pets):
    said = cli.run("ridge", pets).stderr
    for part in ("comma-separated", "6 rows", "1 missing cell", "3 features", '"cat", "dog"'):
        assert part in said
    assert cli.run("ridge", pets, "--quiet").stderr == ""


def test_predict_prints_a_line_for_every_row_and_info_describes_the_model(cli, pets):
    cli.run("ridge", pets, "-o", "m")
    rows = "FUR;Weight;animal\nlong;2,5;\ncurly;40;dog\n"
    assert cli.lines("predict", "m", "-", input=rows) == ["cat", "dog"]
    assert cli.json("predict", "m", "-", input=rows)["predictions"] == ["cat", "dog"]
    info = cli.json("info", "m")
    assert (info["classes"], info["categorical"], info["rows"]) == (["cat", "dog"], ["fur"], 6)


def test_a_terminal_gets_a_progress_line(cli):
    ours, theirs = pty.openpty()
    with cli.start("ridge", "-", stdin=subprocess.PIPE, stderr=theirs, stdout=theirs) as process:
        for _ in range(2):
            process.stdin.write(b"1,0\n2,1\n" * 100_000)
            time.sleep(0.25)
    assert b" rows\r\x1b[K" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("command", ["ridge", "svm", "predict", "score", "info"])
def test_help_has_an_example(cli, command):
    assert f"  fitlet {command} " in cli.run(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "code", "part"),
    [
        ([], 2, "ridge"),
        (["train"], 2, "no command"),
        (["ridge"], 2, "DATA"),
        (["ridge", "pets.csv", "--alpha", "nan"], 2, "--alpha must be a number"),
        (["svm", "pets.csv", "--kernel", "gauss"], 2, "rbf"),
        (["ridge", "pets.csv", "--frobnicate"], 2, "--frobnicate"),
        (["ridge", "absent.csv"], 1, "absent.csv"),
        (["ridge", "."], 1, "directory"),
        (["ridge", "pets.csv", "--target", "size"], 1, '"weight", "fur", "animal"'),
        (["predict", "pets.csv", "pets.csv"], 1, "not a fitlet model"),
    ],
)
def test_refusals_have_their_exit_code_and_name_the_cause(cli, pets, arguments, code, part):
    assert part in cli.error(*arguments, code=code)
