"""Frames, arrays and Arrow streams give the model that a file of the same values gives."""

import datetime
import itertools
import subprocess
import sys
import threading
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fitlet

pytestmark = pytest.mark.filterwarnings("error")

random = np.random.default_rng(0)
y = random.normal(size=40)
whole = [
    None if row % 9 == 4 else int(value) for row, value in enumerate(random.integers(9, size=40))
]
towns = [[None, "Oslo", "Köln", "Saint-Jean-sur-Richelieu", "?"][row % 5] for row in range(40)]
truths = [None if value is None else value > 3 for value in whole]


def ridge(**options):
    return fitlet.Tabular(fitlet.OnlineRidge(), **options)


def assert_same_model(model, expected):
    assert list(model.get_feature_names_out()) == list(expected.get_feature_names_out())
    assert_array_equal(model.estimator_.coef_, expected.estimator_.coef_)


def from_file(folder, cells, **options):
    rows = (
        f"{'' if cell is None else cell},{target}\n" for cell, target in zip(cells, y, strict=True)
    )
    (folder / "d.csv").write_text("x,y\n" + "".join(rows))
    return ridge(**options).fit(folder / "d.csv", target="y")


def decimals(kind, scale):
    values = [value and Decimal(123456789 * (value - 4)).scaleb(-scale) for value in whole]
    return pa.array(values, kind), values


INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
INTEGERS += [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
ARROW_COLUMNS = [
    *((pa.array(whole, kind), whole) for kind in (*INTEGERS, pa.float32(), pa.float64())),
    (pa.array(np.array(whole, np.float16)), whole),
    *((pa.array(towns, kind), towns) for kind in TEXTS),
    *((pa.array(towns, pa.dictionary(code, pa.string())), towns) for code in INTEGERS[::3]),
    (pa.array(towns).dictionary_encode(null_encoding="encode"), towns),
    (pa.array(["NA" if value is None else str(value) for value in whole]), whole),
    (pa.array(truths), truths),
    decimals(pa.decimal32(9, 4), 4),
    decimals(pa.decimal64(18, 3), 3),
    decimals(pa.decimal128(38, 25), 7),
    decimals(pa.decimal256(70, 45), 2),
]


@pytest.mark.parametrize(
    ("column", "cells"), ARROW_COLUMNS, ids=lambda case: str(getattr(case, "type", ""))
)
def test_each_arrow_type_is_read_as_its_text_whatever_the_chunks(tmp_path, column, cells):
    expected = from_file(tmp_path, cells)
    table = pa.table({"x": column, "y": y})
    # Slices have offsets, which do not fall on the bytes of the bits that mark gaps.
    sliced = pa.concat_tables(
        [table.slice(0, 3), table.slice(3, 0), table.slice(3, 10), table.slice(13)]
    )
    records = pa.chunked_array(
        [table.to_struct_array().chunk(0).slice(at, 5) for at in range(0, 40, 5)]
    )
    for X in (table, sliced, sliced.to_reader(), records):
        assert_same_model(ridge().fit(X, target="y"), expected)
    assert_array_equal(expected.predict(sliced), expected.predict(tmp_path / "d.csv"))


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        *((whole, dtype) for dtype in ("float32", "Int8", "UInt64", "Float64", "int64[pyarrow]")),
        (whole, pd.SparseDtype(float)),
        *((cells, object) for cells in (whole, towns, truths)),
        *((towns, dtype) for dtype in ("string[python]", "string[pyarrow]", "category")),
        (truths, "boolean"),
        ([bool(value) for value in truths], bool),
        ([value and Decimal(value) / 8 for value in whole], object),
    ],
)
def test_each_pandas_type_is_read_as_its_text(tmp_path, cells, dtype):
    frame = pd.DataFrame({"x": pd.Series(cells[::-1], dtype=dtype)})[::-1]
    assert_same_model(ridge().fit(frame, y), from_file(tmp_path, cells))


def test_every_kind_of_table_gives_one_model():
    columns = {"n": whole, "town": towns, "open": truths}
    expected = ridge().fit(columns, y)
    arrow = pa.table(columns)
    for X in (
        pd.DataFrame(columns),
        pl.DataFrame(columns),
        pl.DataFrame(columns, schema_overrides={"town": pl.Categorical}),
        arrow.to_batches()[0],
        duckdb.from_arrow(arrow),
        arrow.to_pylist(),
        {"n": pl.Series(whole), "town": pa.array(towns), "open": np.array(truths)},
        pd.DataFrame(columns).to_records(index=False),
    ):
        assert_same_model(ridge().fit(X, y), expected)
    rows = np.array(list(columns.values()), object).T
    for X in (rows, rows.tolist(), pd.DataFrame(rows)):
        assert_array_equal(ridge().fit(X, y).estimator_.coef_, expected.estimator_.coef_)
        assert_array_equal(expected.predict(X), expected.predict(columns))


def test_arrays_of_any_layout_are_read_alike():
    X = random.integers(100, size=(40, 3)).astype(float)
    expected = fitlet.OnlineRidge().fit(X, y).coef_
    unaligned = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    unaligned[:] = X
    types = (X.astype(dtype) for dtype in (">f8", np.longdouble, np.float16, np.int8, str))
    for given_rows in (np.asfortranarray(X), X[::-1].copy()[::-1], unaligned, *types):
        assert_allclose(ridge().fit(given_rows, y).estimator_.coef_, expected)
    masked = ridge().fit(np.ma.masked_greater(X, 80), y)
    assert_same_model(masked, ridge().fit(np.where(X > 80, np.nan, X), y))


@given(st.lists(st.integers(1, 40), max_size=8), st.integers(0, 2**32 - 1))
def test_the_batches_of_a_stream_make_no_difference(cuts, seed):
    order = np.random.default_rng(seed).permutation(40)
    table = pa.table({"n": whole, "town": towns}).take(order)
    ends = [0, *sorted(cuts), 40]
    batches = [part for a, b in itertools.pairwise(ends) for part in table[a:b].to_batches()]
    stream = pa.RecordBatchReader.from_batches(table.schema, batches)
    assert_same_model(ridge().fit(stream, y), ridge().fit(table, y))


def test_numbers_of_a_categorical_type_are_categories():
    zones = [10, 20, 30, 20] * 10
    for X in (
        pd.DataFrame({"zone": pd.Categorical(zones, [30, 20, 10, 99])}),
        pa.table({"zone": pa.array(zones).dictionary_encode()}),
    ):
        assert list(ridge().fit(X, y).get_feature_names_out()) == ["zone=10", "zone=20", "zone=30"]


def test_long_integers_stay_apart_as_categories_and_classes():
    ids = np.array([2**60, 2**60 + 1] * 20)
    model = fitlet.Tabular(fitlet.OnlineRidgeClassifier(), categorical="id")
    for column in (ids, ids.tolist(), pd.array(ids, "Int64")):
        X = pd.DataFrame({"id": column})
        assert_array_equal(model.fit(X, column).predict(X), ids, strict=True)


def test_dates_are_left_out_unless_they_are_called_categorical():
    days = [datetime.datetime(2024, 2, 28) + datetime.timedelta(row % 3) for row in range(40)]
    kinds = (pa.date32(), pa.date64(), pa.timestamp("ns"), pa.timestamp("s", "UTC"))
    series = pd.Series(days)
    for column in (
        *(pa.array(days).cast(kind) for kind in kinds),
        series,
        series.dt.date,
        series.dt.tz_localize("UTC"),
    ):
        X = {"n": whole, "day": column}
        with pytest.warns(UserWarning, match=r'left out column 2 \("day"\): it holds dates'):
            assert list(ridge().fit(X, y).get_feature_names_out()) == ["n"]
        names = ridge(categorical="day").fit(X, y).get_feature_names_out()
        assert list(names) == ["n", "day=2024-02-28", "day=2024-02-29", "day=2024-03-01"]


def test_an_empty_column_and_a_stored_index_are_left_out():
    frame = pd.DataFrame({"n": whole, "nothing": None}, index=random.permutation(40))
    with pytest.warns(UserWarning, match="left out column"):
        assert list(ridge().fit(pa.Table.from_pandas(frame), y).get_feature_names_out()) == ["n"]


@pytest.mark.parametrize(
    ("column", "what"),
    [
        (pa.array([[1]] * 40), "lists"),
        (pa.array([{"a": 1}] * 40), "structures"),
        (pa.array([b"a"] * 40), "binary values"),
        (pa.array([1] * 40, pa.duration("s")), "durations"),
        (np.ones(40, "m8[s]"), "durations"),
        (np.ones(40, complex), "complex numbers"),
        (pd.Series([[1]] * 40), "values of the type list"),
    ],
)
def test_a_column_of_another_type_is_refused_by_name_unless_it_is_not_needed(column, what):
    X = (pa.table if isinstance(column, pa.Array) else pd.DataFrame)({"n": whole, "odd": column})
    with pytest.raises(ValueError, match=rf'column 2 \("odd"\) holds {what}'):
        ridge().fit(X, y)
    assert ridge(ignore="odd").fit(X, y).predict(X).shape == (40,)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_an_error_names_the_row_and_the_column(kind):
    numbers = np.arange(40.0)
    X = kind({"a": numbers**2, "b": np.where(numbers == 6, np.inf, numbers % 7)})
    with pytest.raises(ValueError, match=r'X:7: column 2 \("b"\) is "inf"'):
        ridge().fit(X, y)
    with pytest.raises(ValueError, match="40 rows, but there are 39 targets"):
        ridge().fit(X, y[1:])


def test_a_stream_with_a_late_category_and_gap_gives_the_model_of_all_its_rows():
    rows = 200_000
    sizes = np.where(np.arange(rows) == rows - 70_000, np.nan, random.normal(size=rows))
    names = pa.array(["Oslo", "Bern", "Aalen"]).take([*random.integers(2, size=rows - 1), 2])
    table = pa.table({"size": sizes, "town": names, "y": random.normal(size=rows)})
    threads = set()

    def batches():
        for batch in table.to_batches(10_000):
            threads.add(threading.get_ident())
            yield batch

    model = ridge().fit(pa.RecordBatchReader.from_batches(table.schema, batches()), target="y")
    assert_same_model(model, ridge().fit(table, target="y"))
    assert threads == {threading.get_ident()}


def test_a_stream_that_fails_leaves_the_model_as_it_was():
    table = pa.table({"n": whole, "y": y})

    def batches():
        yield from table.to_batches() * 300
        raise OSError("the disk is gone")

    model = ridge().fit(table, target="y")
    for learn in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match="the disk is gone"):
            learn(pa.RecordBatchReader.from_batches(table.schema, batches()), target="y")
        assert_same_model(model, ridge().fit(table, target="y"))


def test_pandas_needs_no_pyarrow():
    code = """if True:
        import sys; sys.modules["pyarrow"] = None
        import fitlet, pandas as pd
        X = pd.DataFrame({"town": ["Oslo", "Bern", None, "Oslo"], "n": [1, 5, None, 2]})
        print(*fitlet.Tabular(fitlet.SVC()).fit(X, X.n > 1).get_feature_names_out())"""
    root = fitlet.__path__[0] + "/.."
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    assert printed == "town=Bern town=Oslo n\n"
