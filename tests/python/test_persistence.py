"""Model files, within Python and both ways between Python and the command."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import NotFittedError

import fitlet

random = np.random.default_rng(0)
X = random.normal(size=(60, 3))
amounts = X @ [1, 2, 3] + random.normal(size=60)
classes = np.digitize(amounts, [-2, 2])


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (fitlet.OnlineRidge(2.0, forgetting=0.9), amounts),
        (fitlet.OnlineRidge(window=20, random_features=8, random_state=5), amounts[:, None]),
        (fitlet.OnlineRidgeCV((0.1, 1.0)), np.c_[amounts, -amounts]),
        (fitlet.OnlineRidgeClassifier(), np.array(["é", "10", "9"])[classes]),
        (fitlet.OnlineRidgeClassifier(), amounts > 0),
        (fitlet.OnlineRidgeClassifier(), (X > 0).astype(int)),
        (fitlet.SVC(C=3, class_weight={-5: 2.0}, probability=True), classes * 5 - 5),
        (fitlet.NuSVC(nu=0.2, kernel="poly"), np.array(["a", "b", "c"], object)[classes]),
        (fitlet.SVR(epsilon=0.3, n_jobs=1), amounts),
        (fitlet.NuSVR(kernel="linear"), amounts),
        (fitlet.OneClassSVM(nu=0.1), None),
    ],
)
def test_a_loaded_estimator_is_the_saved_one(tmp_path, estimator, y):
    saved = clone(estimator).fit(X, y)
    saved.save(tmp_path / "m")
    loaded = fitlet.load(str(tmp_path / "m"))
    assert type(loaded) is type(saved)
    assert loaded.get_params() == saved.get_params()
    assert vars(loaded).keys() == vars(saved).keys()
    if hasattr(saved, "partial_fit"):
        for model in (saved, loaded):
            model.partial_fit(X[:7], y[:7])
    assert_array_equal(loaded.predict(X), saved.predict(X), strict=True)
    assert np.shape(loaded.intercept_) == np.shape(saved.intercept_)


@pytest.mark.parametrize("dtype", ["str", "category", "object"])
def test_a_long_frame_with_text_and_gaps_predicts_as_its_file_does(cli, dtype):
    random = np.random.default_rng(0)
    colours = random.choice(["red", "green", "blue", ""], 20_000)
    sizes = random.choice(["1", "2.5", "7", ""], 20_000)
    rows = "".join(f"{c},{s},{len(c) + len(s) / 3}\n" for c, s in zip(colours, sizes, strict=True))
    table = cli.write("d.csv", "colour,size,y\n" + rows)
    cli.run("ridge", table, "-o", "m")
    frame = pd.read_csv(table, dtype={"colour": dtype, "size": "Float64"})
    model = fitlet.load(cli.folder / "m")
    expected = cli.numbers("predict", "m", table)
    assert_allclose(model.predict(frame), expected)
    assert_allclose(model.predict(frame.head(50)), expected[:50])
    with pytest.raises(ValueError, match=r'X:20000: column 2 \("size"\) is "big"'):
        model.predict(frame.assign(size=[*sizes[:-1], "big"]))


def test_what_cannot_be_saved_or_loaded_is_refused(tmp_path):
    path = tmp_path / "m"
    with pytest.raises(NotFittedError):
        fitlet.SVC().save(path)
    with pytest.raises(ValueError, match="pickle"):
        fitlet.SVC(kernel=lambda a, b: a @ b.T).fit(X, classes).save(path)
    with pytest.raises(OSError, match="No such file"):
        fitlet.load(path)
    fitlet.OnlineRidge().fit(X, amounts).save(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="damaged"):
        fitlet.load(path)


@pytest.mark.parametrize("estimator", [fitlet.OnlineRidgeClassifier(), fitlet.SVC()])
def test_the_command_applies_a_model_from_python(cli, estimator):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    y = np.array(["low", "mid", "top"])[classes]
    model = clone(estimator).fit(frame, y)
    model.save(cli.folder / "m")
    frame.assign(kind=y)[["kind", "c", "a", "b"]].to_csv(cli.folder / "named.csv")
    np.savetxt(cli.folder / "plain.csv", X, delimiter=",")
    for name in ("named.csv", "plain.csv"):
        assert cli.lines("predict", "m", name) == list(model.predict(frame))
    assert cli.json("score", "m", "named.csv")["test_error"] == pytest.approx(
        1 - model.score(frame, y)
    )
    assert "no value to fill" in cli.error("predict", "m", "-", input="1,,3\n")
    assert list(fitlet.load(cli.folder / "m").feature_names_in_) == ["a", "b", "c"]


@pytest.mark.parametrize("learner", ["ridge", "svm"])
@pytest.mark.parametrize("target", ["kind", "amount"])
def test_python_applies_a_model_from_the_command(cli, learner, target):
    frame = pd.DataFrame(
        {
            "size": np.where(X[:, 1] > 1, np.nan, 100 * X[:, 0] + 500),
            "town": np.array(["Oslo", "Köln", None])[classes],
            "open": np.where(X[:, 2] > 0, "TRUE", "FALSE"),
            "zone": classes + 7,
            "kind": np.where(amounts > 0, "big", "small"),
            "amount": amounts,
        }
    )
    frame[:40].to_csv(cli.folder / "train.csv", index=False)
    text = frame[40:].replace("Oslo", "Bern").to_csv(index=False)
    other = "amount" if target == "kind" else "kind"
    cli.run(
        learner,
        "train.csv",
        "--target",
        target,
        "--ignore",
        other,
        "--categorical",
        "zone",
        "-o",
        "m",
    )
    printed = cli.lines("predict", "m", "-", input=text)

    model = pickle.loads(pickle.dumps(fitlet.load(cli.folder / "m")))
    test = pd.read_csv(io.StringIO(text), converters={"size": lambda cell: float(cell or "nan")})
    inputs = test[model.feature_names_in_]
    for rows in (
        test[test.columns[::-1]],
        test.convert_dtypes(),
        inputs.to_numpy(),
        inputs.to_numpy().tolist(),
    ):
        with pytest.warns(UserWarning, match='is "Bern", which the model does not know'):
            assert list(map(str, model.predict(rows))) == printed
    with pytest.raises(ValueError, match="expecting 4"):
        model.predict(np.zeros((2, 5)))
    with pytest.raises(ValueError, match="town"):
        model.predict(test.drop(columns="town"))

    model.save(cli.folder / "again")
    assert cli.lines("predict", "again", "-", input=text) == printed
    assert model.fit(X, classes).predict(X).shape == (60,)


def test_a_sparse_model_from_the_command_scales_rows_and_keeps_its_labels(cli, data_dir):
    data = data_dir / "libsvm/a1a"
    cli.run("svm", data, "-o", "m")
    printed = cli.lines("predict", "m", data)
    rows, _ = load_svmlight_file(data)
    model = fitlet.load(cli.folder / "m")
    for given in (rows, rows.toarray(), scipy.sparse.coo_array(rows)):
        assert_array_equal(model.predict(given), list(map(int, printed)))
    model.save(cli.folder / "m")
    assert cli.lines("predict", "m", data) == printed


@pytest.mark.filterwarnings("ignore:.*missing cells")
def test_a_model_from_the_command_goes_on_learning_in_python(cli, pets):
    cli.run("ridge", pets, "-o", "m")
    model = fitlet.load(cli.folder / "m")
    model.learn_one({"fur": "short", "weight": 0.1}, "ant").partial_fit([[9, "long"]], ["cat"])
    cli.run(
        "ridge", "-", "-o", "shard", input=pets.read_text().replace("4,short,cat", "4,short,dog")
    )
    model.merge(fitlet.load(cli.folder / "shard")).save(cli.folder / "m")

    # A lone gap keeps the mean that it was saved with.
    mean = (4 + 30 + 5 + 3 + 25) / 5
    rows = [[4, 0, 1], [30, 1, 0], [5, 1, 0], [mean, 0, 1], [3, 0, 1], [25, 0, 1]]
    labels = ["cat", "dog"] * 3 + ["dog", "dog"] + ["cat", "dog"] * 2 + ["ant", "cat"]
    expected = fitlet.OnlineRidgeClassifier().fit([*rows, *rows, [0.1, 0, 1], [9, 1, 0]], labels)
    assert_allclose(fitlet.load(cli.folder / "m").coef_, expected.coef_, atol=1e-12)
    assert cli.lines("predict", "m", "-", input="40,long\n") == [model.predict_one([40, "long"])]
    with pytest.raises(ValueError, match="categories"):
        fitlet.OnlineRidgeClassifier().fit(rows, labels[:6]).merge(model)
