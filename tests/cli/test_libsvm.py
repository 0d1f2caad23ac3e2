"""svm-train, svm-predict and svm-scale against LIBSVM's own programs and library."""

import gzip
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, make_classification

import fitlet

NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """Three classes, not in sorted order. The test file has one more feature."""
    monkeypatch.chdir(tmp_path)
    X, y = make_classification(240, 7, n_informative=4, n_classes=3, random_state=0)
    X = X.round(3) * (np.abs(X) > 0.4)
    y = np.array([7, -2, 3])[y]
    dump_svmlight_file(X[:160, :6], y[:160], "train", zero_based=False)
    dump_svmlight_file(X[160:], y[160:], "test", zero_based=False)
    dump_svmlight_file(X[:160, :6], np.where(y[:160] == y[0], -1, 1), "binary", zero_based=False)
    for name, rows in [("gram", slice(160)), ("test_gram", slice(160, None))]:
        gram = np.exp(-((X[rows, None] - X[:160]) ** 2).sum(axis=2) / 7)
        serials = np.arange(1, len(gram) + 1)
        dump_svmlight_file(np.column_stack([serials, gram]), y[rows], name, zero_based=True)


def run(line, check=True, **options):
    return subprocess.run(line.split(), capture_output=True, text=True, check=check, **options)


@pytest.fixture
def ours(cli):
    return lambda line, **options: cli.run(*line.split(), **options)


def assert_alike(text, expected, tolerance):
    """The same words, and the same numbers within the tolerance."""
    assert NUMBER.sub("#", text) == NUMBER.sub("#", expected)
    numbers = [np.array(NUMBER.findall(each), float) for each in (text, expected)]
    assert_allclose(*numbers, atol=tolerance, rtol=tolerance)


def without_iterations(text):
    return re.sub(r"(?m)^[.*]+\n|#iter = \d+", "", text)


@pytest.mark.parametrize(
    "flags",
    [f"-s {kind} -n 0.4 -c 2 -p 0.3 train" for kind in range(5)]
    + [
        "-t 0 -h 0 -m 1 binary",
        "-t 1 -d 2 -g 0.2 -r 1 train",
        "-t 3 -g 0.01 -r -0.5 train",
        "-w7 2 -w-2 0.5 train",
        "-t 4 gram",
        "-t 4 -s 3 gram",
        "-c inf -g 3 -m inf binary",
    ],
)
def test_output_models_and_predictions_are_libsvms_both_ways(ours, flags):
    said, expected = ours(f"svm-train -e 1e-7 {flags} a"), run(f"svm-train -e 1e-7 {flags} b")
    assert_alike(without_iterations(said.stdout), without_iterations(expected.stdout), 1e-4)
    assert_alike(Path("a").read_text(), Path("b").read_text(), 2e-3)
    test = "test_gram" if "gram" in flags else "test"
    for model in "ab":
        report = run(f"svm-predict {test} {model} expected").stdout
        assert ours(f"svm-predict {test} {model} found").stdout == report
        assert_allclose(np.loadtxt("found"), np.loadtxt("expected"), atol=1e-11)
        native = ours(f"predict {model} {test}").stdout
        assert_allclose(np.array(native.split(), float), np.loadtxt("expected"), atol=1e-11)


@pytest.mark.parametrize("flags", ["train", "binary", "-s 1 train", "-s 3 train", "-s 4 train"])
def test_probability_models_go_both_ways(ours, flags):
    ours(f"svm-train -b 1 {flags} a")
    run(f"svm-train -b 1 {flags} b")
    for line in ["-b 1 test a", "-b 1 test b", "test a", "-q -b 0 test b"]:
        assert ours(f"svm-predict {line} x").stdout == run(f"svm-predict {line} y").stdout
        assert_alike(Path("x").read_text(), Path("y").read_text(), 2e-6)


@pytest.mark.parametrize("flags", [f"-s {kind} train" for kind in range(5)] + ["binary"])
def test_python_opens_and_writes_libsvms_models(flags):
    run(f"svm-train {flags} model")
    run("svm-predict test model expected")
    X, _ = load_svmlight_file("test")
    model = fitlet.load("model")
    for rows in (X, X.toarray()):
        assert_allclose(model.predict(rows), np.loadtxt("expected"), atol=1e-11)
    model.save("native")
    assert_array_equal(fitlet.load("native").predict(X), model.predict(X))
    model.fit(*load_svmlight_file("train", n_features=7)).save_libsvm("written")
    run("svm-predict test written found")
    assert_allclose(model.predict(X), np.loadtxt("found"), atol=1e-11)


@pytest.mark.parametrize("data", ["train", "binary"])
def test_a_loaded_classifier_has_scikit_learns_order_and_signs(data):
    run(f"svm-train -b 1 -e 1e-7 {data} model")
    run(f"svm-predict -b 1 {data} model out")
    X, y = load_svmlight_file(data)
    loaded, fitted = fitlet.load("model"), fitlet.SVC(gamma="auto", tol=1e-7).fit(X, y)
    assert_array_equal(loaded.classes_, fitted.classes_)
    assert_allclose(loaded.decision_function(X), fitted.decision_function(X), atol=1e-5)
    labels = np.array(Path("out").read_text().split("\n")[0].split()[1:], int)
    expected = np.loadtxt("out", skiprows=1)[:, 1 + labels.argsort()]
    assert_allclose(loaded.predict_proba(X), expected, atol=0.005)


def test_one_class_probabilities_are_those_of_current_libsvm(ours):
    ours("svm-train -s 2 -b 1 -e 1e-7 train a")
    y, X = svmutil.svm_read_problem("train")
    svmutil.svm_save_model("b", svmutil.svm_train(y, X, "-q -s 2 -b 1 -e 1e-7"))
    # LIBSVM counts about half of the rows on the boundary as outliers, which shifts the marks.
    marks = [re.search("prob_density_marks.*", Path(name).read_text())[0] for name in "ab"]
    assert_alike(*marks, 0.2)
    for name in "ab":
        model = svmutil.svm_load_model(name)
        labels, _, chances = svmutil.svm_predict(
            *svmutil.svm_read_problem("test"), model, "-q -b 1"
        )
        ours(f"svm-predict -b 1 test {name} out")
        assert Path("out").read_text().startswith("label normal outlier\n")
        assert_allclose(np.loadtxt("out", skiprows=1), np.column_stack([labels, chances]))


@pytest.mark.parametrize("flags", ["train", "-s 3 train", "-t 4 gram"])
def test_leave_one_out_validation_is_libsvms(ours, flags):
    line = f"svm-train -q -e 1e-6 -v 160 {flags}"
    assert_alike(ours(line).stdout, run(line).stdout, 1e-4)
    assert not list(Path().glob("*.model"))


@pytest.mark.parametrize("flags", ["", "-l 0", "-l -3 -u 0.5 -y 0 1"])
def test_scaled_rows_and_range_files_are_libsvms_byte_for_byte(ours, flags):
    said, expected = (
        ours(f"svm-scale {flags} -s a train"),
        run(f"svm-scale {flags} -s b train"),
    )
    assert (said.stdout, said.stderr) == (expected.stdout, expected.stderr)
    assert Path("a").read_text() == Path("b").read_text()
    assert ours("svm-scale -r a binary").stdout == run("svm-scale -r a binary").stdout
    wider = ours("svm-scale -r b test")
    assert "feature index 7" in wider.stderr
    assert "7:" not in wider.stdout


def test_links_pipes_gzip_and_the_default_model_name_work(ours, fitlet_command):
    for name in ["svm-train", "svm-predict", "svm-scale"]:
        Path(name).symlink_to(fitlet_command)
    Path("folder").mkdir()
    Path("folder/rows.gz").write_bytes(gzip.compress(Path("train").read_bytes()))
    assert run("./svm-train -q folder/rows.gz").stdout == ""
    rows = Path("train").read_text()
    ours("svm-train /dev/stdin piped", input=rows)
    assert Path("piped").read_text() == Path("rows.gz.model").read_text()
    assert run("./svm-scale -", input=rows).stdout == run("svm-scale train").stdout
    labels = run("./svm-predict -q - piped -", input=rows).stdout.split()
    assert (np.array(labels, float) == load_svmlight_file("train")[1]).mean() > 0.8
    usage = run("./svm-train", check=False)
    assert (usage.returncode, usage.stdout[:16]) == (1, "Usage: svm-train")


def test_one_class_only_gives_libsvms_model_and_a_warning(ours):
    Path("one").write_text("4 1:1\n4 1:2\n")
    assert "only one class" in ours("svm-train one a").stderr
    run("svm-train one b")
    assert Path("a").read_text() == Path("b").read_text()
    ours("svm-predict test b out")
    assert_array_equal(np.loadtxt("out"), 4)
    assert ours("svm-train -q -v 2 one").stdout == run("svm-train -q -v 2 one").stdout
    run("svm-train -b 1 one b")
    assert ours("svm-predict -b 1 one b out").stdout == run("svm-predict -b 1 one b theirs").stdout
    assert Path("out").read_text() == Path("theirs").read_text()


def test_whole_numbers_may_be_written_with_a_point(ours):
    expected = ours("svm-train -t 1 -d 2 -v 5 train").stdout
    assert ours("svm-train -t 1.0 -d 2.0 -v 5.0 train").stdout == expected


def test_blanks_may_follow_a_colon(ours):
    Path("spaced").write_text(Path("train").read_text().replace(":", ": "))
    ours("svm-train spaced a")
    ours("svm-train train b")
    assert Path("a").read_text() == Path("b").read_text()
    Path("a").write_text(Path("a").read_text().replace(":", ":  "))
    assert ours("svm-predict spaced a -").stdout == ours("svm-predict train b -").stdout


def test_an_infinite_rho_is_read_as_libsvm_does(ours):
    run("svm-train -s 2 -n 1 train all")
    assert "rho inf" in Path("all").read_text()
    assert ours("svm-predict test all x").stdout == run("svm-predict test all y").stdout
    assert Path("x").read_text() == Path("y").read_text()
    assert set(ours("predict all train").stdout.split()) == {"-1"}


def test_a_model_without_its_last_line_break_is_refused_with_the_remedy(ours):
    run("svm-train train model")
    Path("model").write_text(Path("model").read_text().rstrip())
    assert (
        "if the file is whole, add a line break"
        in ours("svm-predict test model out", code=1).stderr
    )


def test_scaling_index_0_warns_that_libsvm_differs(ours):
    done = ours("svm-scale -", input="1 0:1 1:2\n2 0:4 1:5\n1 1:2\n")
    assert done.stdout == "1 0:-0.5 1:-1 \n2 0:1 1:1 \n1 0:-1 1:-1 \n"
    assert "index 0" in done.stderr


@pytest.mark.parametrize(
    ("flags", "rows", "message"),
    [
        ("-t rbf", None, "-t "),
        ("-c nan", None, "-c "),
        ("-c 0", None, "C must be above 0"),
        ("-s 1 -n 0.9", "1 1:1\n1 1:2\n1 1:3\n2 1:4\n", "infeasible"),
        ("-z 1", None, "unknown option"),
        ("-wx 1", None, "must name a class"),
        ("-v 1", None, "-v "),
        ("-d 2.5", None, "whole number"),
        ("-t 4", None, "serial"),
        ("", "", "empty"),
        ("", "1 1:1\n-1 1:nan\n", "bad:2"),
        ("", "1 1:1\nnan 1:2\n", "bad:2"),
        ("", "1 1:1\n-1 2147483648:1\n", "past the limit"),
        ("", "1 1:1\n0.5 1:2\n", "for regression"),
    ],
)
def test_nonsense_is_refused_and_leaves_the_old_model(ours, flags, rows, message):
    Path("bad").write_text(Path("train").read_text() if rows is None else rows)
    Path("model").write_text("old")
    done = ours(f"svm-train {flags} bad model", code=1)
    assert Path("model").read_text() == "old"
    assert message in done.stderr


def test_a_cut_off_model_a_full_disk_and_a_clobbered_input_are_refused(ours):
    run("svm-train train model")
    Path("cut").write_text("".join(Path("model").read_text().splitlines(True)[:-1]))
    for line, message in [
        ("svm-predict test cut out", "cut off"),
        ("svm-predict -b 1 test model out", "no probability"),
        ("svm-predict test model test", "would be lost"),
        ("svm-train train train", "would be lost"),
        ("svm-train train /dev/full", "No space"),
        ("svm-predict test model /dev/full", "No space"),
        ("svm-scale -s /dev/full train", "No space"),
        ("svm-scale -r model train", "range file"),
    ]:
        assert message in ours(line, code=1).stderr
    assert not Path("out").exists()
    with open("/dev/full", "w") as full:
        assert "No space" in ours("svm-scale -s ranges train", code=1, stdout=full).stderr
    assert not Path("ranges").exists()
