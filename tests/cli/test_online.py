"""The commands for ridge models that go on learning."""

import signal
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import Ridge, RidgeCV

import fitlet
import fitlet.plot
from fitlet import ForwardSelector, OnlineRidge

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 5))
Y = X @ [0.1, 3.0, 0.0, -2.0, 0.5] + RANDOM.normal(size=300)
PIPES = {
    "stdin": subprocess.PIPE,
    "stdout": subprocess.PIPE,
    "stderr": subprocess.PIPE,
    "text": True,
}


def csv(*columns, header="a,b,c,d,e,y"):
    rows = [",".join(map(repr, row)) for row in np.column_stack(columns).tolist()]
    return "".join(f"{line}\n" for line in ([header] if header else []) + rows)


def table(cli, name, rows=slice(None)):
    return cli.write(name, csv(X[rows], Y[rows]))


def assert_predicts_as(cli, model, expected, rows=X):
    found = cli.numbers("predict", model, table(cli, "all.csv"))
    assert_allclose(found, expected.predict(rows), atol=1e-10)


def test_forgetting_resumes_to_the_batch_minimiser(cli):
    cli.run("ridge", table(cli, "1.csv", slice(120)), "--forgetting", 0.98, "-o", "m")
    cli.run("ridge", table(cli, "2.csv", slice(120, None)), "--resume", "m", "-o", "m")
    scale = np.sqrt(fitlet.load(cli.folder / "m").penalty_)
    expected = Ridge(1.0).fit(X / scale, Y, 0.98 ** np.arange(300)[::-1])
    assert_predicts_as(cli, "m", expected, X / scale)
    assert "excludes" in cli.error("ridge", "2.csv", "--resume", "m", "--alpha", 2, code=2)


def test_a_window_is_the_model_of_the_latest_rows(cli):
    cli.run("ridge", table(cli, "1.csv", slice(290)), "--window", 50, "-o", "m")
    cli.run("stream", "m", input=csv(X[290:], Y[290:]))
    assert_predicts_as(cli, "m", Ridge().fit(X[250:], Y[250:]))


def test_rows_are_weighted_in_learning_and_unlearning(cli):
    weights = np.arange(300) % 4
    for name, rows in (
        ("1.csv", slice(200)),
        ("2.csv", slice(200, 250)),
        ("3.csv", slice(250, 300)),
    ):
        cli.write(
            name, csv(X[rows, :2], weights[rows], X[rows, 2:], Y[rows], header="a,b,w,c,d,e,y")
        )
    assert cli.json("ridge", "1.csv", "--weight", "w", "-o", "m")["features"] == 5
    fitlet.load(cli.folder / "m").save(cli.folder / "m")
    cli.run("ridge", "2.csv", "--resume", "m", "-o", "m")
    cli.run("stream", "m", "--weight", "w", input=(cli.folder / "3.csv").read_text())
    assert_predicts_as(cli, "m", Ridge().fit(X, Y, weights))
    cli.run("unlearn", "m", "1.csv", "-o", "m")
    assert_predicts_as(cli, "m", Ridge().fit(X[200:], Y[200:], weights[200:]))
    assert "cannot unlearn" in cli.error("unlearn", "m", "1.csv", "-o", "m")
    assert_predicts_as(cli, "m", Ridge().fit(X[200:], Y[200:], weights[200:]))


def test_alpha_is_chosen_as_ridge_cv_chooses_it(cli):
    expected = RidgeCV([0.1, 3.0, 100.0]).fit(X, Y)
    result = cli.json("ridge", table(cli, "d.csv"), "--alpha", "0.1,3,100", "-o", "m")
    assert result["alpha"] == expected.alpha_
    assert result["loo_rmse"] == pytest.approx(np.sqrt(-expected.best_score_))
    assert_predicts_as(cli, "m", expected)
    assert cli.json("ridge", "d.csv", "--alpha", "auto")["loo_rmse"] < result["loo_rmse"] + 1e-4


@pytest.mark.parametrize("kind", ["csv", "libsvm", "npy"])
def test_a_selected_model_takes_the_same_files(cli, kind):
    data = table(cli, "d.csv") if kind == "csv" else cli.folder / f"d.{kind}"
    if kind == "libsvm":
        dump_svmlight_file(X, Y, str(data), zero_based=False)
    if kind == "npy":
        np.save(data, np.c_[X, Y])
    names = list("abcde" if kind == "csv" else "12345")
    picked = ForwardSelector(3).fit(X, Y).selected_
    expected = Ridge().fit(X[:, picked], Y).predict(X[:, picked])

    cli.run("ridge", data, "-o", "whole")
    for command in (["ridge", data, "--select", 3], ["select", "whole", 3]):
        assert cli.json(*command, "-o", "m")["selected"] == [names[j] for j in picked]
        assert_allclose(cli.numbers("predict", "m", data), expected, atol=1e-10)


def test_std_and_random_features_match_python(cli):
    flags = ["--random-features", 40, "--gamma", 0.05, "--random-state", 7]
    cli.run("ridge", table(cli, "d.csv"), *flags, "-o", "m")
    model = OnlineRidge(random_features=40, gamma=0.05, random_state=7).fit(X, Y)
    found = cli.numbers("predict", "m", "d.csv", "--std")
    assert_allclose(found.T, model.predict(X, return_std=True), atol=1e-10)


def test_a_wide_sparse_file_fits_but_cannot_go_on(cli):
    cli.write("wide", "1.5 1:1 50000:2\n-0.5 7:1\n2.5 9:3 50000:1\n")
    cli.run("ridge", "wide", "-o", "m")
    dense = np.array([[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 3, 1]])
    expected = Ridge().fit(dense, [1.5, -0.5, 2.5]).predict(dense)
    assert_allclose(cli.numbers("predict", "m", "wide"), expected)
    assert "10 GB" in cli.error("stream", "m", input="")


def test_merged_shards_may_differ_in_classes_categories_and_column_order(cli):
    first = [(1.0, "red", "fig"), (2.0, "blue", "pear"), (4.0, "red", "pear"), (0.0, "blue", "fig")]
    second = [
        (7.0, "green", "apple"),
        (3.0, "red", "fig"),
        (9.0, "red", "apple"),
        (2.0, "green", "fig"),
    ]
    lines = "".join(f"{size},{colour},{fruit}\n" for size, colour, fruit in (first + second) * 2)
    cli.write("all.csv", "size,colour,fruit\n" + lines)
    cli.write("1.csv", "size,colour,fruit\n" + "".join(f"{s},{c},{f}\n" for s, c, f in first * 2))
    cli.write("2.csv", "colour,size,fruit\n" + "".join(f"{c},{s},{f}\n" for s, c, f in second * 2))
    for name in ("1", "2", "all"):
        cli.run("ridge", f"{name}.csv", "-o", name)
    assert cli.json("merge", "1", "2", "-o", "merged")["rows"] == 16
    rows = [[size, colour] for size, colour, _ in first + second]
    merged, whole = (fitlet.load(cli.folder / name) for name in ("merged", "all"))
    assert_array_equal(merged.classes_, whole.classes_)
    assert_allclose(merged.decision_function(rows), whole.decision_function(rows), atol=1e-12)


def test_merged_libsvm_shards_may_differ_in_width_and_first_index(cli):
    shards = {"1": "1.5 1:1 2:2\n0.5 2:1\n", "2": "2.5 0:1 4:3\n-1.5 1:2\n"}
    for name, text in (shards | {"all": "".join(shards.values())}).items():
        cli.run("ridge", cli.write(f"{name}.txt", text), "--task", "regress", "-o", name)
    cli.run("merge", "1", "2", "-o", "merged")
    assert_allclose(*(cli.numbers("predict", model, "all.txt") for model in ("merged", "all")))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--alpha", 2], "alpha"), (["--window", 9], "window"), (["--ignore", "c"], '"c"')],
)
def test_merge_names_the_difference(cli, flags, cause):
    cli.run("ridge", table(cli, "d.csv"), "-o", "1")
    cli.run("ridge", "d.csv", *flags, "-o", "2")
    assert cause in cli.error("merge", "1", "2", "-o", "merged")
    assert not (cli.folder / "merged").exists()


def test_stream_answers_each_row_before_the_next_arrives(cli):
    cli.run("ridge", table(cli, "d.csv", slice(100)), "-o", "m")
    expected = OnlineRidge().fit(X[:100], Y[:100])
    with cli.start("stream", "m", "--json", **PIPES) as stream:

        def ask(line):
            stream.stdin.write(line)
            stream.stdin.flush()
            return stream.stdout.readline()

        for row in range(100, 105):
            answer = ask(csv([X[row]], [Y[row]], header=""))
            assert float(answer) == pytest.approx(expected.predict_one(X[row]))
            expected.learn_one(X[row], Y[row])
        assert ask("1,2,oops,4,5,6\n") == "\n"
        assert float(ask("1,2,3,4,5,\n")) == pytest.approx(expected.predict_one([1, 2, 3, 4, 5]))
        report, messages = stream.communicate()
    assert ":6: " in messages
    assert "oops" in messages
    assert '"bad_rows":1' in report
    assert fitlet.load(cli.folder / "m").n_samples_seen_ == 105


@pytest.mark.parametrize("banner", ["Export of today", "sep=,", "logger v 2 ready\n\n# units: SI"])
def test_stream_passes_over_a_banner(cli, banner):
    cli.run("ridge", table(cli, "d.csv"), "-o", "m")
    rows = csv(X[:3, ::-1], header="e,d,c,b,a")
    done = cli.run("stream", "m", input=f"{banner}\n{rows}")
    assert_allclose(np.loadtxt(done.stdout.splitlines()), Ridge().fit(X, Y).predict(X[:3]))
    assert "skipped" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("flags", [["--forgetting", 0.9], ["--window", 30]])
def test_a_stopped_and_resumed_stream_has_the_bits_of_an_unbroken_one(cli, stop, flags):
    for name in ("broken", "unbroken"):
        cli.run("ridge", table(cli, "d.csv", slice(10)), *flags, "-o", name)
    expected = cli.lines("stream", "unbroken", input=csv(X[10:], Y[10:]))
    with cli.start("stream", "broken", **PIPES) as stream:
        stream.stdin.write(csv(X[10:111], Y[10:111]))
        stream.stdin.flush()
        answers = [stream.stdout.readline().strip() for _ in range(101)]
        stream.send_signal(stop)
        assert stream.wait() == 0
        assert "running rmse" in stream.stderr.read()
    answers += cli.lines("stream", "broken", input=csv(X[111:], Y[111:]))
    assert answers == expected
    assert (cli.folder / "broken").read_bytes() == (cli.folder / "unbroken").read_bytes()


def test_stream_checkpoints_while_it_waits_and_learns_new_classes(cli, pets):
    cli.run("ridge", pets, "-o", "m")
    with cli.start("stream", "m", "--checkpoint-seconds", 0.02, **PIPES) as stream:
        stream.stdin.write("400,short,horse\n" * 3)
        stream.stdin.flush()
        while "3 learned" not in stream.stderr.readline():
            assert stream.poll() is None
        stream.kill()
    assert cli.lines("predict", "m", "-", input="380,short\n") == ["horse"]


def coloured(rows, colours):
    lines = [f"{X[row, 0]},{colours[row]},{X[row, 1]},{Y[row]}\n" for row in rows]
    return "a,colour,b,y\n" + "".join(lines)


@pytest.mark.parametrize("flags", [[], ["--window", 150], ["--forgetting", 0.99]])
@pytest.mark.parametrize("command", ["stream", "resume"])
def test_categories_that_come_late_are_learned_as_if_known_from_the_start(cli, command, flags):
    names = np.array(["red", "blue", "green", "amber"])
    colours = names[[row % (2 + row // 100) for row in range(300)]]
    cli.run("ridge", "-", *flags, "-o", "m", input=coloured(range(50), colours))
    going_on = (
        ["stream", "m"] if command == "stream" else ["ridge", "-", "--resume", "m", "-o", "m"]
    )
    cli.run(*going_on, input=coloured(range(50, 300), colours))

    hot = colours[:, np.newaxis] == ["blue", "red", "amber", "green"]
    late = sorted([2, 3], key=lambda column: hot[:, column].argmax())
    rows = np.c_[X[:, 0], hot[:, [0, 1, *late]], X[:, 1]]
    rows /= np.sqrt(fitlet.load(cli.folder / "m").penalty_)
    age = np.arange(300)[::-1]
    weights = 0.99**age if "--forgetting" in flags else 1.0 * (age < (150 if flags else 300))
    found = cli.numbers("predict", "m", "-", input=coloured(range(300), colours))
    assert_allclose(found, Ridge().fit(rows, Y, weights).predict(rows), atol=1e-9)


def test_a_stream_learns_new_indices_but_not_a_wild_one(cli):
    first, rest = "1.5 1:1\n0.5 2:1\n", "2.5 1:1 5:3\n-1.5 4:2\n"
    cli.run("ridge", "-", "--task", "regress", "-o", "m", input=first)
    cli.run("ridge", cli.write("all", first + rest + "1 2:1\n"), "-o", "whole")
    assert "1 value left out" in cli.run("stream", "m", input=rest + "1 2:1 999999:1\n").stderr
    assert_allclose(*(cli.numbers("predict", model, "all") for model in ("m", "whole")))


def test_a_selected_model_does_not_take_back_a_category_that_it_dropped(cli):
    text = coloured(range(300), np.array(["red", "blue", "green"])[np.digitize(Y, [-3, 6])])
    assert "colour=" in str(
        cli.json("ridge", "-", "--select", 2, "-o", "m", input=text)["selected"]
    )
    assert '"features":2' in cli.run("stream", "m", "--json", input=text).stdout


def test_stream_starts_a_model_and_the_same_command_goes_on_with_it(cli):
    command = ["stream", "m", "--start-lines", 20, "--window", 250]
    with cli.start(*command, **PIPES) as stream:
        stream.stdin.write(csv(X[:30], Y[:30]))
        stream.stdin.flush()
        answers = [stream.stdout.readline() for _ in range(30)]
        answers += stream.communicate(csv(X[30:99], Y[30:99], header=""))[0].split()
    answers += cli.lines(*command, input=csv(X[99:], Y[99:]))
    assert_allclose(np.array(answers, float), OnlineRidge(window=250).prequential(X, Y), atol=1e-9)
    assert "--alpha is for a new model" in cli.error("stream", "m", "--alpha", 2, input="", code=2)


def test_stream_starts_a_classifier(cli, pets):
    answers = cli.lines("stream", "m", input=pets.read_text())
    assert (answers[:2], len(answers)) == (["", "cat"], 6)
    cli.run("ridge", pets, "-o", "whole")
    assert cli.lines("predict", "m", pets) == cli.lines("predict", "whole", pets)


def test_a_line_that_a_pipe_cuts_off_is_answered_but_not_learned(cli):
    cli.run("ridge", table(cli, "d.csv"), "-o", "m")
    text = "1,2,3,4,5,6\n1,2,3,4,5,12"
    done = cli.run("stream", "m", "-q", input=text)
    assert len(done.stdout.split()) == 2
    assert "not learned" in done.stderr
    assert cli.json("info", "m")["rows"] == 301
    with cli.write("typed.csv", text).open() as whole_file:
        cli.run("stream", "m", stdin=whole_file)
    assert cli.json("info", "m")["rows"] == 303


def test_no_other_command_saves_over_the_model_of_a_running_stream(cli):
    cli.run("ridge", table(cli, "d.csv"), "-o", "m")
    (cli.folder / "link").symlink_to("m")
    with cli.start("stream", "m", "--checkpoint-rows", 1, **PIPES) as stream:
        stream.stdin.write("1,2,3,4,5,6\n")
        stream.stdin.flush()
        stream.stdout.readline()
        cli.run("ridge", "d.csv", "--resume", "m", "-o", "copy")
        for rival in (
            "stream link",
            "ridge d.csv --resume m -o m",
            "ridge d.csv --curve m",
            "predict copy d.csv -o m",
            "export copy -o m",
            "svm-train - m",
            "svm-predict - copy m",
            "svm-scale -s m -",
        ):
            assert "another fitlet command is updating" in cli.error(*rival.split(), input="")
        stream.kill()
    cli.run("stream", "m", input="")


def test_the_curve_is_the_prequential_error_and_can_be_drawn(cli):
    rows, targets = np.tile(X, (9, 1)), np.tile(Y, 9)
    result = cli.json("ridge", cli.write("d.csv", csv(rows, targets)), "--curve", "curve.csv")
    squares = (OnlineRidge().prequential(rows, targets) - targets) ** 2
    counts, so_far, recent = np.loadtxt(cli.folder / "curve.csv", delimiter=",", skiprows=1).T
    assert len(counts) <= 1024
    assert_allclose(so_far, np.sqrt(squares.cumsum()[counts.astype(int) - 1] / counts))
    assert recent[-1] == pytest.approx(np.sqrt(squares[int(counts[-2]) :].mean()))
    assert result["prequential_rmse"] == so_far[-1]

    from matplotlib.figure import Figure

    axes = fitlet.plot.learning_curve(cli.folder / "curve.csv", Figure().subplots())
    assert_allclose(axes.lines[-1].get_ydata(), so_far)
    assert "would be lost" in cli.error("ridge", "d.csv", "--curve", "d.csv", code=2)
    assert "one file" in cli.error("ridge", "d.csv", "-o", "new", "--curve", "./new", code=2)
