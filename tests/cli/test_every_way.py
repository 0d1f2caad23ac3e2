"""Every way to a ridge model agrees with one fit, on tables with gaps, categories and weights."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import fitlet

SEEDS = range(8)
NUMBERS = ["a", "b", "c"]


class Problem:
    """Three shards that differ in their means, categories and classes, with options by the seed."""

    def __init__(self, cli, seed):
        self.cli = cli
        self.classifies, self.weighted, self.intercept = (bool(seed >> bit & 1) for bit in range(3))
        self.flags = ["--target", "y", "--task", "classify" if self.classifies else "regress"]
        self.flags += ["--weight", "w"] * self.weighted + ["--no-intercept"] * (not self.intercept)
        self.random = np.random.default_rng(seed)
        self.shards = [self.shard(number) for number in range(3)]
        self.rows = pd.concat(self.shards, ignore_index=True)

    def shard(self, number):
        random, rows = self.random, int(self.random.integers(70, 100))
        values = random.normal(3 * number, 1, (rows, 3)) * [1, 100, 0.1]
        table = pd.DataFrame(values, columns=NUMBERS).mask(random.random((rows, 3)) < [0.3, 0.2, 0])
        table.insert(1, "kind", random.choice(["red", "blue", f"only{number}", None], rows))
        if self.weighted:
            table["w"] = random.choice([0, 0.3, 1, 2.5], rows)
        table["y"] = values @ [1, 0.02, -5] + random.normal(size=rows)
        if self.classifies:
            table["y"] = np.array(["cat", "dog", f"rare{number}"])[
                np.argsort(table["y"].values) % 3
            ]
        return table

    def write(self, name, rows):
        return self.cli.write(name, rows.to_csv(index=False))

    def train(self, name, rows):
        self.cli.run("ridge", self.write(f"{name}.csv", rows), *self.flags, "-o", name)
        return self.load(name)

    def load(self, name):
        return fitlet.load(self.cli.folder / name)

    def inputs(self, rows):
        return rows[["a", "kind", "b", "c"]]

    def arguments(self, rows):
        return {"X": self.inputs(rows), "y": rows["y"], "sample_weight": rows.get("w")}

    def assert_is_model_of(self, model, rows):
        """Against scikit-learn, on columns that pandas has filled and encoded."""
        rows = rows[rows["w"] > 0] if self.weighted else rows
        weights = rows.get("w", pd.Series(1.0, rows.index))
        fills = rows[NUMBERS].mul(weights, axis=0).sum() / rows[NUMBERS].notna().T.dot(weights)
        kinds = np.array(rows["kind"].dropna().unique(), object)

        def encoded(table):
            return np.c_[table[NUMBERS].fillna(fills), table["kind"].to_numpy()[:, None] == kinds]

        classes = np.unique(rows["y"])
        y = 2.0 * (rows["y"].to_numpy()[:, None] == classes) - 1 if self.classifies else rows["y"]
        expected = Ridge(fit_intercept=self.intercept).fit(encoded(rows), y, weights)
        found = (model.decision_function if self.classifies else model.predict)(self.inputs(rows))
        # The columns' scales span three decades, and each step keeps about twelve digits.
        assert_allclose(found, expected.predict(encoded(rows)), atol=1e-8)
        assert model.coef_.shape[-1] == len(NUMBERS) + len(kinds)
        assert not self.classifies or list(model.classes_) == list(classes)


@pytest.fixture(params=SEEDS)
def problem(cli, request):
    return Problem(cli, request.param)


def test_the_commands_agree_with_one_fit_in_any_order(cli, problem):
    first, second, third = problem.shards
    problem.assert_is_model_of(problem.train("whole", problem.rows), problem.rows)
    problem.train("1", first)
    problem.train("2", second[second.columns[::-1]])
    problem.train("3", third)
    ways = {
        "merged": [["merge", "3", "2", "-o", "m"], ["merge", "m", "1", "-o", "m"]],
        "resumed": [["ridge", f"{n}.csv", "--resume", m, "-o", "m"] for n, m in ("21", "3m")],
        "mixed": [["merge", "1", "2", "-o", "m"], ["ridge", "3.csv", "--resume", "m", "-o", "m"]],
        "streamed": [["stream", "new", "--start-lines", 25, *problem.flags]],
    }
    gone = problem.random.random(len(problem.rows)) < 0.3
    gone[len(first) : len(first) + len(second)] = True
    problem.write("gone.csv", problem.rows[gone])
    for way, commands in ways.items():
        for command in commands:
            cli.run(*command, input=(cli.folder / "whole.csv").read_text())
        name = "new" if way == "streamed" else "m"
        problem.assert_is_model_of(problem.load(name), problem.rows)
        cli.run("unlearn", name, "gone.csv", "-o", name)
        problem.assert_is_model_of(problem.load(name), problem.rows[~gone])
        cli.run("stream", name, input=(cli.folder / "gone.csv").read_text())
        problem.assert_is_model_of(problem.load(name), problem.rows)


def test_python_and_the_command_take_turns_with_one_model(cli, problem):
    first, second, third = problem.shards
    model = problem.train("1", first).merge(problem.train("2", second))
    problem.assert_is_model_of(model, pd.concat([first, second]))
    model = pickle.loads(pickle.dumps(model)).partial_fit(**problem.arguments(third))
    problem.assert_is_model_of(model, problem.rows)
    model.unlearn(**problem.arguments(first)).save(cli.folder / "m")
    problem.assert_is_model_of(model, pd.concat([second, third]))
    cli.run("unlearn", "m", "2.csv", "-o", "m")
    problem.assert_is_model_of(problem.load("m"), third)
    assert b"rare1" not in (cli.folder / "m").read_bytes()


@pytest.mark.parametrize("seed", [0, 7])
def test_a_long_file_whose_top_has_other_means_is_one_fit(cli, seed):
    problem = Problem(cli, seed)
    top, rest = problem.rows.assign(a=problem.rows["a"] - 5), problem.rows
    # Long enough to be learned in blocks, on fills that are guessed from its top.
    text = (
        top.to_csv(index=False, header=False) * 1000 + rest.to_csv(index=False, header=False) * 1000
    )
    cli.run(
        "ridge", "-", *problem.flags, "--alpha", 1000, "-o", "m", input=",".join(top) + "\n" + text
    )
    problem.assert_is_model_of(problem.load("m"), pd.concat([top, rest]))


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_a_column_that_a_shard_lacks_joins_and_leaves_with_its_values(cli, seed):
    problem = Problem(cli, seed)
    without, full = problem.shards[0].assign(b=np.nan, kind=None), problem.shards[1]
    problem.train("1", without)
    problem.train("2", full)
    for command in ("merge 1 2", "merge 2 1", "ridge 2.csv --resume 1", "stream 1"):
        (cli.folder / "m").unlink(missing_ok=True)
        cli.run(*command.split(), "-o", "m", input=(cli.folder / "2.csv").read_text())
        problem.assert_is_model_of(problem.load("m"), pd.concat([without, full]))
        assert cli.json("unlearn", "m", "2.csv", "-o", "m")["features"] == 2
        assert_allclose(problem.load("m").coef_, problem.load("1").coef_, atol=1e-9)


@pytest.mark.parametrize("flags", [["--alpha", "1,1"], ["--select", 3]])
def test_a_model_that_was_chosen_by_leave_one_out_keeps_its_gaps(cli, flags):
    problem = Problem(cli, 4)
    numbers = [shard.assign(kind=None) for shard in problem.shards]
    problem.flags += flags
    problem.train("m", pd.concat(numbers))
    cli.run("unlearn", "m", problem.write("gone.csv", numbers[0]), "-o", "m")
    problem.flags = ["--target", "y"]
    problem.train("rest", pd.concat(numbers[1:]))
    assert_allclose(*(cli.numbers("predict", m, "gone.csv") for m in ("m", "rest")), atol=1e-8)


def test_a_selection_keeps_the_gaps_of_its_features(cli):
    problem = Problem(cli, 4)
    problem.train("whole", problem.rows.assign(kind=None))
    kept = cli.json("select", "whole", 2, "-o", "m")["selected"]
    cli.run("unlearn", "m", problem.write("gone.csv", problem.shards[2]), "-o", "m")
    problem.train("rest", pd.concat(problem.shards[:2])[[*kept, "y"]])
    assert_allclose(*(cli.numbers("predict", m, "gone.csv") for m in ("m", "rest")), atol=1e-8)


@pytest.mark.parametrize("seed", [0, 3, 5, 6])
def test_dask_agrees_with_the_command_on_encoded_rows(cli, seed):
    dd = pytest.importorskip("dask.dataframe")
    import fitlet.dask

    problem = Problem(cli, seed)
    rows = pd.get_dummies(problem.rows.dropna(subset=NUMBERS), columns=["kind"], dtype=float)
    expected = problem.train("m", rows)
    parts, names = dd.from_pandas(rows, npartitions=5), list(expected.feature_names_in_)
    blank = type(expected)(fit_intercept=problem.intercept)
    weights = parts["w"] if problem.weighted else None
    found = fitlet.dask.fit(blank, parts[names], parts["y"], weights)
    assert_allclose(found.coef_, expected.coef_, atol=1e-9)
