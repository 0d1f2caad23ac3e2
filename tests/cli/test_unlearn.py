"""After `fitlet unlearn`, the model file gives nothing of the rows away."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fitlet

STORED = Path(__file__).parent.parent / "model/stored/0.1.0"
RANDOM = np.random.default_rng(0)
HEADER = "age,salary,illness,y\n"
GONE = "47,123456.78,RareDisease,secret\n"


def patients(gaps):
    rows = [
        f"{'' if gaps and n % 7 == 0 else 20 + n % 41},{RANDOM.uniform(2e4, 9e4):.2f},"
        f"{'ab'[n % 2]},{['well', 'ill'][n % 3 % 2]}\n"
        for n in range(200)
    ]
    return HEADER + "".join(rows)


@pytest.mark.parametrize("flags", [[], ["--no-intercept"]])
@pytest.mark.parametrize("gaps", [False, True])
def test_every_entry_is_that_of_a_model_that_never_had_the_row(cli, read_entries, gaps, flags):
    others = patients(gaps)
    cli.run("ridge", "-", *flags, "-o", "never", input=others)
    cli.run("ridge", "-", *flags, "-o", "m", input=others + GONE)
    fitlet.load(cli.folder / "m").save(cli.folder / "m")
    cli.run("unlearn", "m", "-", "-o", "m", input=HEADER + GONE)

    found, never = (read_entries(cli.folder / name) for name in ("m", "never"))
    for entries in (found, never):  # A mean is stored as the sum of two numbers.
        entries["ridge.means.values"] = np.reshape(entries["ridge.means.values"], (2, -1)).sum(0)
    assert found.keys() == never.keys()
    for name in found.keys() - {"metadata", "ridge.lineage", "ridge.peaks"}:
        if len(never[name]) and isinstance(never[name][0], bytes):
            assert found[name] == never[name]
        else:
            assert_allclose(found[name], never[name], rtol=1e-8, atol=1e-12, err_msg=name)
    assert all(peak == 0 or np.frexp(peak)[0] == 0.5 for peak in found["ridge.peaks"])
    assert not any(word in (cli.folder / "m").read_bytes() for word in (b"Rare", b"secret"))


def test_the_record_of_a_column_goes_with_its_last_gap(cli, read_entries):
    lone = ",123456.78,a,well\n"
    cli.run("ridge", "-", "-o", "m", input=patients(False) + lone)
    cli.run("unlearn", "m", "-", "-o", "m", input=HEADER + lone)
    assert read_entries(cli.folder / "m")["ledger.pinned"] == []
    assert "missing cells where" in cli.error("unlearn", "m", "-", "-o", "m", input=HEADER + lone)


def test_a_column_that_a_selection_left_out_loses_its_mean(cli, read_entries):
    cli.run(
        "ridge", "-", "-o", "m", input="a,b,y\n1,50,1.5\n2,70,2.5\n3,50,3.5\n4,70,4.5\n9,60,9.5\n"
    )
    assert cli.json("select", "m", 1, "-o", "m")["selected"] == ["a"]
    cli.run("unlearn", "m", "-", "-o", "m", input="9,60,9.5\n")
    assert_allclose(read_entries(cli.folder / "m")["columns.fills"], [2.5, 0, 0])


@pytest.mark.parametrize("flags", [[], ["--no-intercept"]])
def test_the_highest_index_and_a_label_of_a_libsvm_file_go(cli, flags):
    others, gone = "1,2 1:1 2:3\n1 1:2\n2 2:1 3:1\n1,2 3:2\n2 1:1\n", "1,7 1:1 9:2\n"
    cli.run("ridge", "-", *flags, "-o", "m", input=others + gone)
    cli.run("ridge", "-", *flags, "-o", "never", input=others)
    facts = cli.json("unlearn", "m", "-", "-o", "m", input=gone)
    assert (facts["features"], facts["outputs"]) == (3, 2)
    assert_allclose(*(fitlet.load(cli.folder / name).coef_ for name in ("m", "never")), atol=1e-12)


def test_random_features_take_the_other_rows_means_or_refuse(cli, read_entries):
    rows, flags = "a,c,y\n1,p,1.5\n2,q,2.5\n6,p,3.5\n7,q,4.5\n", ["--random-features", 8]
    unlearn = ["unlearn", "m", "-", "-o", "m"]
    cli.run("ridge", "-", *flags, "-o", "m", input=rows + "100,p,0.5\n")
    cli.run(*unlearn, input="100,p,0.5\n")
    assert read_entries(cli.folder / "m")["columns.fills"][0] == pytest.approx(4)
    for more, gone, cause in [
        (",p,1.5\n", "100,p,0.5\n", "cannot refill"),
        ("", "3,rare,0.5\n", "last of a category"),
        ("", "1e20,p,0.5\n", "digits"),
    ]:
        cli.run("ridge", "-", *flags, "-o", "m", input=rows + more + gone)
        assert cause in cli.error(*unlearn, input=gone)


def test_a_stored_model_without_its_gaps_sums_is_refused_but_still_learns(cli):
    for name in ("ridge_table.fitlet", "table.csv"):
        shutil.copy(STORED / name, cli.folder)
    cli.run("ridge", "table.csv", "--resume", "ridge_table.fitlet", "-o", "m")
    for model in ("ridge_table.fitlet", "m"):
        assert "no record of which cells" in cli.error("unlearn", model, "table.csv", "-o", "out")


def test_a_stored_model_unlearns_rows_without_gaps(cli):
    shutil.copy(STORED / "ridge_table.fitlet", cli.folder / "m")
    header, *lines = (STORED / "table.csv").read_text().splitlines(keepends=True)
    rows = header + "".join(
        line for line in lines[:9] if not {"", "NA", "?"} & {*line.strip().split(",")}
    )
    cli.run("ridge", "-", "--resume", "m", "-o", "more", input=rows)
    assert "no record" in cli.run("unlearn", "more", "-", "-o", "less", input=rows).stderr
    assert_allclose(*(fitlet.load(cli.folder / name).coef_ for name in ("less", "m")), atol=1e-10)


def test_weights_that_were_given_beside_the_table_can_be_named(cli):
    X, y, weights = RANDOM.normal(size=(40, 2)), RANDOM.normal(size=40), RANDOM.uniform(1, 3, 40)
    model = fitlet.Tabular(fitlet.OnlineRidge())
    model.fit({"a": X[:, 0], "b": X[:, 1], "y": y}, target="y", sample_weight=weights)
    model.save(cli.folder / "m")
    row = ",".join(map(str, [weights[0], *X[0], y[0]]))
    cli.run("unlearn", "m", "-", "--weight", "w", "-o", "m", input=f"w,a,b,y\n{row}\n")
    expected = fitlet.OnlineRidge().fit(X[1:], y[1:], weights[1:])
    assert_allclose(fitlet.load(cli.folder / "m").predict(X), expected.predict(X), atol=1e-12)


def test_the_help_says_that_rows_are_not_checked(cli):
    assert "cannot prove" in " ".join(cli.run("unlearn", "--help").stdout.split())


@pytest.mark.parametrize(
    ("command", "held"),
    [(["ridge"], False), (["ridge", "--window", 50], True), (["svm"], True)],
)
def test_saving_and_info_say_whether_the_file_holds_training_rows(cli, command, held):
    done = cli.run(*command, "-", "-o", "m", input=patients(True))
    assert ("holds training rows" in done.stderr) == held
    assert cli.json("info", "m")["holds_training_rows"] is held
    assert fitlet.load(cli.folder / "m").holds_training_rows_ is held


def test_the_command_takes_a_class_and_the_scores_out_of_what_python_saved(cli):
    X, y = RANDOM.normal(size=(40, 2)), np.array(["123456", *"12" * 19, "1"])
    row = ",".join(map(repr, X[0].tolist()))
    fitlet.OnlineRidgeClassifier().fit(X, y).save(cli.folder / "classes")
    fitlet.OnlineRidgeCV().fit(X, y.astype(float) % 7).save(cli.folder / "search")
    cli.run("unlearn", "classes", "-", "-o", "classes", input=f"{row},123456\n")
    cli.run("unlearn", "search", "-", "-o", "search", input=f"{row},{123456 % 7}\n")
    saved = (cli.folder / "classes").read_bytes() + (cli.folder / "search").read_bytes()
    assert not any(word in saved for word in (b"123456", b"U6", b"loo_errors", b"best_score"))
    assert fitlet.load(cli.folder / "classes").classes_.tolist() == ["1", "2"]
    search = fitlet.load(cli.folder / "search")
    assert isinstance(search, fitlet.OnlineRidgeCV)
    assert search.partial_fit(X[:1], [0.5]).alpha_ == cli.json("info", "search")["alpha"]
