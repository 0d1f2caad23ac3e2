"""Keys of several parts: each combination is a group, whichever way it is given."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import fitlet
from fitlet import GroupedRidge, Tabular

RANDOM = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "item": RANDOM.choice([1, 11, 7], 300),
        "price": RANDOM.normal(size=300),
        # Joined without a mark, shop "a1" and item 1 would be shop "a" and item 11.
        "shop": RANDOM.choice(["a", "a1"], 300),
    }
)
SALES["units"] = SALES.item * SALES.shop.str.len() * SALES.price + RANDOM.normal(size=300)
X, Y, KEYS = SALES[["price"]], SALES.units, SALES[["shop", "item"]]
TUPLES = list(KEYS.itertuples(index=False, name=None))
EXPECTED = np.zeros(300)
for _, own in SALES.groupby(["shop", "item"]):
    EXPECTED[own.index] = Ridge().fit(own[["price"]], own.units).predict(own[["price"]])
FORMS = {
    "frame": KEYS,
    "polars": pl.DataFrame(KEYS.to_dict("list")),
    "tuples": TUPLES,
    "series": pd.Series(TUPLES),
    "array": KEYS.to_numpy(),
    "index": pd.MultiIndex.from_frame(KEYS),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_the_keys_gives_each_combination_its_own_fit(form, tmp_path):
    model = GroupedRidge().fit(X, Y, FORMS[form])
    model.save(tmp_path / "m")
    for each in model, fitlet.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert each.groups_.tolist() == list(dict.fromkeys(TUPLES))
        for keys in FORMS.values():
            assert_allclose(each.predict(X, keys), EXPECTED)
        assert each.predict_one({"price": X.price[5]}, TUPLES[5]) == pytest.approx(EXPECTED[5])
        assert each.model_of(TUPLES[5]).predict(X)[5] == pytest.approx(EXPECTED[5])
    path = GroupedRidge().path(X, Y, FORMS[form])
    assert path.to_frame().group.tolist() == TUPLES


def test_parts_go_by_their_names_and_none_may_be_left_out():
    model = GroupedRidge().fit(X[:100], Y[:100], KEYS[:100])
    model.partial_fit(X[100:], Y[100:], SALES[["item", "shop"]][100:])
    for keys in KEYS.shop, SALES[["shop", "item", "shop"]].to_numpy():
        with pytest.raises(ValueError, match="the others have 2"):
            model.partial_fit(X, Y, keys)
    with pytest.raises(ValueError, match="number of parts"):
        model.partial_fit(X[:2], Y[:2], [("a", 1), ("a",)])
    with pytest.raises(ValueError, match="order of their keys"):
        model.merge(GroupedRidge().fit(X, Y + 1, SALES[["item", "shop"]]))
    assert_allclose(model.predict(X, KEYS), EXPECTED)


def test_a_file_and_a_frame_agree_however_they_spell_and_order_the_parts(cli):
    cli.write("first.csv", SALES[:150].to_csv(index=False))
    later = SALES[150:].assign(item=SALES.item * 1.0)[["units", "shop", "price", "item"]]
    cli.write("later.csv", later.to_csv(index=False))
    cli.write("padded.csv", SALES.assign(item=SALES.item.map("{:03}".format)).to_csv(index=False))
    for name in "first", "later":
        cli.run("ridge", f"{name}.csv", "--group", "shop,item", "--target", "units", "-o", name)
    cli.run("merge", "first", "later", "-o", "merged")
    cli.run("ridge", "later.csv", "--resume", "first", "-o", "resumed")
    for name in "merged", "resumed":
        assert_allclose(fitlet.load(cli.folder / name).predict(SALES, KEYS), EXPECTED)
    assert "a1|7" in cli.run("info", "merged").stdout

    Tabular(GroupedRidge(), group=["shop", "item"]).fit(SALES).save(cli.folder / "frame")
    assert_allclose(cli.numbers("predict", "frame", "padded.csv"), EXPECTED)
    GroupedRidge().fit(X, Y, KEYS).save(cli.folder / "arrays")
    assert_allclose(cli.numbers("predict", "arrays", "padded.csv"), EXPECTED)

    cli.run("ridge", "later.csv", "--group", "item,shop", "--target", "units", "-o", "swapped")
    assert "order" in cli.error("merge", "first", "swapped", "-o", "wrong")


def test_onnx_takes_an_input_for_each_part():
    known = SALES[(SALES.shop != "a") | (SALES.item != 7)].assign(lot=lambda rows: rows.item % 2)
    model = Tabular(GroupedRidge(), group=["shop", "item", "lot"]).fit(known, target="units")
    session = onnxruntime.InferenceSession(fitlet.to_onnx(model).SerializeToString())
    rows = SALES.assign(lot=SALES.item % 2)
    feeds = {name: rows[[name]].to_numpy() for name in ("shop", "item", "lot")}
    found = session.run(None, feeds | {"X": X.to_numpy()})[0].ravel()
    assert_allclose(found, np.where(SALES.index.isin(known.index), EXPECTED, np.nan))


def test_one_row_finds_a_float32_key():
    rows = SALES.assign(item=(SALES.item / 10).astype(np.float32))
    model = Tabular(GroupedRidge(), group=["shop", "item"]).fit(rows)
    row = {"shop": rows.shop[0], "item": rows.item[0], "price": rows.price[0]}
    assert model.predict_one(row) == pytest.approx(EXPECTED[0])
