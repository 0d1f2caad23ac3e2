"""The sums that refill missing cells tell of no single row, in a file or a pickle."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fitlet


def table(rows=120, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(5, 1, size=(rows, 4)), columns=list("abcd"))
    frame["kind"] = np.resize(["oak", "ash", "elm"], rows)
    frame["flag"] = np.arange(rows) // 4 % 2
    return frame.assign(y=frame.a - frame.d + random.normal(size=rows))


def with_gaps(frame, gaps):
    for column, rows in gaps.items():
        frame.loc[np.r_[rows], column] = np.nan
    return frame


def train(cli, frame, name, *flags):
    cli.run("ridge", "-", *flags, "-o", name, input=frame.to_csv(index=False))


FLAGGED = np.flatnonzero(table().flag)
#: The rows that lack each column, and the features whose sums may be kept.
CASES = {
    "one row": ({"a": 7, "b": slice(20, 50)}, [1]),
    "two rows": ({"a": [7, 9]}, []),
    "all rows but one": ({"a": slice(1, 120)}, []),
    "one row more than another column": ({"a": slice(30), "b": slice(31)}, [1]),
    "the same rows as another column": ({"a": slice(30), "b": slice(30)}, [0, 1]),
    "one row more than two columns": ({"a": slice(20), "b": slice(20, 45), "c": slice(46)}, [1, 2]),
    "a category but for one row": ({"a": slice(3, 120, 3)}, []),
    "an indicator but for one row": ({"a": FLAGGED[1:]}, []),
    "one row beside empty ones": (
        {"a": slice(11), "b": np.r_[:10, 40:80], "c": np.r_[:10, 70:110]},
        [1, 2],
    ),
    "columns missing in pairs": (
        {"a": np.r_[0, 10:40], "b": np.r_[0, 50:90], "c": np.r_[10:40, 50:90]},
        [1, 2],
    ),
}


@pytest.mark.parametrize("flags", [[], ["--no-intercept"]])
@pytest.mark.parametrize(("gaps", "kept"), CASES.values(), ids=CASES)
def test_only_sums_of_many_rows_are_saved(cli, read_entries, gaps, kept, flags):
    train(cli, with_gaps(table(), gaps), "m", *flags)
    assert list(read_entries(cli.folder / "m")["ledger.gaps"]) == kept


@pytest.mark.parametrize("trouble", ["alone", "copies", "heavy"])
def test_a_pickle_does_not_hold_the_row_that_lacks_a_column(trouble):
    frame = with_gaps(table(), {"a": slice(1 if trouble == "alone" else 8)})
    weights = np.ones(len(frame))
    if trouble == "copies":
        frame.iloc[:8] = frame.iloc[[0] * 8].to_numpy()
    elif trouble == "heavy":
        weights[0] = 1e6
    model = fitlet.Tabular(fitlet.OnlineRidge()).fit(frame, target="y", sample_weight=weights)
    assert b"ledger.gaps.0" not in pickle.dumps(model)
    safe = fitlet.Tabular(fitlet.OnlineRidge()).fit(with_gaps(table(), {"a": slice(8)}), target="y")
    assert b"ledger.gaps.0" in pickle.dumps(safe)


def test_a_pinned_cell_keeps_its_fill_and_all_others_take_the_new_means(cli):
    frame = with_gaps(table(240), {"a": np.r_[7, 130:150], "b": np.r_[5:25, 140:170]})
    frame.loc[120:, ["a", "b"]] += 3
    train(cli, frame[:120], "first")
    train(cli, frame[120:], "second")
    assert "keep the fill" in cli.run("merge", "first", "second", "-o", "merged").stderr
    more = frame[120:].to_csv(index=False)
    done = cli.run("ridge", "-", "--resume", "first", "-o", "resumed", input=more)
    assert "keep their earlier fill" in done.stderr

    filled = frame.fillna(frame[["a", "b"]].mean())
    filled.loc[7, "a"] = frame.a[:120].mean()
    train(cli, filled, "expected")
    expected = fitlet.load(cli.folder / "expected").predict(frame.fillna(frame[["a", "b"]].mean()))
    for name in ("merged", "resumed"):
        assert_allclose(fitlet.load(cli.folder / name).predict(frame), expected, atol=1e-10)


def test_unlearn_is_refused_until_the_pinned_rows_go_too(cli):
    frame = with_gaps(table(), {"a": [7, 9], "b": slice(5, 40)})
    train(cli, frame, "m")
    unlearn = ["unlearn", "m", "-", "-o", "m"]
    for rows in (frame[50:52], frame[:8]):
        assert 'cells of "a" cannot take' in cli.error(*unlearn, input=rows.to_csv(index=False))
    cli.run(*unlearn, input=frame[:10].to_csv(index=False))
    train(cli, frame[10:], "never")
    found, never = (fitlet.load(cli.folder / name).predict(frame) for name in ("m", "never"))
    assert_allclose(found, never, atol=1e-10)
