import datetime as dt
import subprocess
import sys
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from treekit.data import Categorical, Feature, conform, describe_value, encode_table, limits, summarize
from treekit.errors import DataError

nan, HOUR, DAY = np.nan, 3.6e9, 8.64e10
COLUMNS = {
    "count": [1, None, 3],
    "size": [1.5, None, 2.0],
    "tree": ["oak", None, "elm"],
    "tall": [True, None, False],
    "day": [dt.date(1970, 1, 3), None, dt.date(1969, 12, 31)],
    "seen": [dt.datetime(1970, 1, 1, 3, tzinfo=dt.timezone(dt.timedelta(hours=2))), None, None],
    "clock": [dt.time(1), None, dt.time(2)],
    "wait": [dt.timedelta(1), None, dt.timedelta(hours=2)],
    "price": [Decimal("0.5"), None, Decimal("2.5")],
}
FEATURES = (
    Feature("count"),
    Feature("size"),
    Feature("tree", ("elm", "oak")),
    Feature("tall", (False, True)),
    Feature("day", unit="date"),
    Feature("seen", unit="datetime"),
    Feature("clock", unit="time"),
    Feature("wait", unit="duration"),
    Feature("price"),
)
VALUES = [[1, 1.5, 1, 1, 2 * DAY, HOUR, HOUR, DAY, 0.5], [nan] * 9, [3, 2, 0, 0, -DAY, nan, 2 * HOUR, 2 * HOUR, 2.5]]
CONTAINERS = {
    "dict": dict,
    "records": lambda columns: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object).fillna(pd.NA),
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow arrays": lambda columns: {name: pa.array(cells) for name, cells in columns.items()},
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_table(container):
    X = CONTAINERS[container](COLUMNS)
    table = encode_table(X)
    assert table.features == FEATURES
    assert [type(category) for category in table.features[3].categories] == [bool, bool]
    assert_array_equal(table.values, VALUES)
    assert_array_equal(conform(X, FEATURES, True), VALUES)


def _arrow(ordered=False):
    return pa.DictionaryArray.from_arrays(pa.array([2, None, 0], pa.int8()), ["z", "unused", "a"], ordered=ordered)


@pytest.mark.parametrize(
    ("column", "ordered"),
    [
        (Categorical(["a", None, "z"], ["z", "unused", "a"], ordered=True), True),
        (pd.Categorical(["a", None, "z"], ["z", "unused", "a"]), False),
        (pd.Series(pd.Categorical(["a", None, "z"], ["z", "unused", "a"], ordered=True)), True),
        (pd.Series(pd.arrays.ArrowExtensionArray(_arrow())), False),
        (pl.Series(["a", None, "z"], dtype=pl.Enum(["z", "unused", "a"])), False),
        (_arrow(ordered=True), True),
        (pa.chunked_array([_arrow()[:1], _arrow()[1:]]), False),
    ],
)
def test_declared_categories_keep_their_order(column, ordered):
    table = encode_table({"x": column})
    assert table.features == (Feature("x", ("z", "unused", "a"), declared=True, ordered=ordered),)
    assert_array_equal(table.values[:, 0], [2, nan, 0])


def test_polars_categoricals_declare_nothing():
    pl.Series(["elsewhere"], dtype=pl.Categorical)
    table = encode_table(pl.DataFrame({"x": pl.Series(["b", "a"], dtype=pl.Categorical)}))
    assert table.features == (Feature("x", ("a", "b")),)


@pytest.mark.parametrize("kind", [pd.Series([], dtype="str"), pl.Series([], dtype=str), pa.array([], "string")])
def test_no_rows_can_be_conformed(kind):
    assert conform({"x": kind}, (Feature("x", ("a",)),), True).shape == (0, 1)


@pytest.mark.parametrize("order", "CF")
def test_a_float_array_is_not_copied(order):
    X = np.ones((3, 2), order=order)
    table = encode_table(X)
    assert table.values is X
    assert conform(X, table.features, table.named) is X
    assert (table.features, table.named) == ((Feature("x0"), Feature("x1")), False)
    assert encode_table(np.ones((4, 4))[::2, ::2]).values.flags.forc


@pytest.mark.parametrize("make", [list, np.array, lambda rows: np.array(rows, object), pd.DataFrame])
def test_rows_may_mix_numbers_and_text(make):
    table = encode_table(make([[1.5, "b", "007"], [nan, "a", "012"], [10, "b", "007"]]))
    assert table.features == (Feature("x0"), Feature("x1", ("a", "b")), Feature("x2"))
    assert not table.named
    assert_array_equal(table.values, [[1.5, 1, 7], [nan, 0, 12], [10, 1, 7]])


def test_masked_cells_are_missing():
    assert_array_equal(encode_table(np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]])).values, [[1, nan], [3, 4]])
    table = encode_table({"a": np.ma.array(["p", "q"], mask=[1, 0]), "b": [np.ma.masked, 2]})
    assert_array_equal(table.values, [[nan, nan], [0, 2]])


def test_in_memory_no_text_means_missing():
    assert encode_table({"x": ["a,b", "it's", "", "?"]}).features[0].categories == ("", "?", "a,b", "it's")


def test_columns_can_be_marked_categorical():
    X = {"a": [3.0, nan, 1.0], "b": [1, "two", 1], "c": [2**53, 2**53 + 1, None]}
    table = encode_table(X, categorical=["a", 1, -1])
    assert [feature.categories for feature in table.features] == [(1, 3), (1, "two"), (2**53, 2**53 + 1)]
    assert type(table.features[0].categories[0]) is int
    assert_array_equal(conform(X, table.features, True), [[1, 0, 0], [nan, 1, 1], [0, 0, nan]])
    declared = encode_table(encode_table({"a": X["a"]}), categorical={"a": [3, 2, 1]})
    assert declared.features == (Feature("a", (3, 2, 1), declared=True),)
    assert_array_equal(declared.values[:, 0], [0, nan, 2])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[1, 2], [3, -np.inf]]), 'column "x1", row 1: -inf is infinite'),
        ({"a": ["p", "q"], "b": [np.inf, 1]}, 'column "b", row 0: inf is infinite'),
        ({"x": [2**53, 2**53 + 1]}, 'column "x", row 1: a 64-bit float cannot tell'),
        (np.array([[2**53], [2**53 + 1]]), 'column "x0", row 1: a 64-bit float cannot tell'),
        (pl.DataFrame({"x": [None, 2**53, 2**53 + 1]}), 'column "x", row 2: a 64-bit float cannot tell'),
        ({"x": [10**400]}, 'column "x": holds a number too large'),
        ({"x": [1.5, 2, "n/k"]}, "column \"x\", row 2: 'n/k' stands among numbers"),
        ({"x": ["a", 2, "b"]}, 'column "x", row 1: 2 stands among text'),
        (pd.DataFrame({"x": ["1.5", "2.5", "n/k"]}), "column \"x\", row 2: cannot read 'n/k' as a number"),
        ({"x": ["01/02/2024", "03/04/2024"]}, "row 0: '01/02/2024' may have the day or the month first; correct it"),
        ({"x": [dt.date(2024, 1, 1), dt.date(2024, 1, 2), "soon"]}, "row 2: 'soon' stands among datetimes"),
        ({"x": [[1], [2]]}, 'column "x": a cell must be one value'),
        ({"x": 5}, 'column "x": expected a list'),
        ({"x": [1j]}, 'column "x": Complex'),
        (np.ones((2, 2), complex), 'column "x0": Complex'),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), 'several columns named "a"'),
        (pa.table([[1], [2]], names=["a", "a"]), 'several columns named "a"'),
        ({"a": [1, 2], "b": [1]}, 'column "b" has 1 rows, but column "a" has 2'),
        ([[1, 2], [3]], "row 1: has 1 cells, but row 0 has 2"),
        ([1, 2], r"reshape\(-1, 1\)"),
        ([], "no rows"),
        (np.empty((0, 2)), "no rows"),
        ({}, "no columns"),
        (np.empty((2, 0)), "no columns"),
        ("iris.csv", "treekit.read"),
        (scipy.sparse.eye(2), "sparse"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (np.broadcast_to(0.0, (10**6, 10**5)), "more than 4,000,000,000 cells"),
    ],
)
def test_bad_tables_are_named(X, message):
    with pytest.raises(DataError, match=message):
        encode_table(X)


@pytest.mark.parametrize(
    ("categorical", "message"),
    [(["colr"], "did you mean 'colour'"), ([1], "position 1"), ([True], "not a mask"), ({"colour": [2]}, "row 0")],
)
def test_bad_marks_are_named(categorical, message):
    with pytest.raises(DataError, match=message):
        encode_table({"colour": [1]}, categorical)


def test_too_many_categories_are_refused(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "categories", 2)
    with pytest.raises(DataError, match='column "x" has more than 2 categories'):
        encode_table({"x": list("abc")})


@pytest.mark.parametrize(
    ("feature", "value", "down", "up"),
    [
        (Feature("x"), 0.002, "0.002", "0.002"),
        (Feature("x"), nan, "missing", "missing"),
        (Feature("x", ("low", "high"), ordered=True), 0.5, "low", "high"),
        (Feature("x", unit="date"), 1.5 * DAY, "1970-01-02", "1970-01-03"),
        (Feature("x", unit="datetime"), -1.5 * HOUR, "1969-12-31 22:30:00", "1969-12-31 22:30:00"),
        (Feature("x", unit="time"), HOUR + 0.5, "01:00:00", "01:00:00.000001"),
        (Feature("x", unit="duration"), -DAY - HOUR, "-1 day, 1:00:00", "-1 day, 1:00:00"),
    ],
)
def test_values_print_as_users_write_them(feature, value, down, up):
    assert (describe_value(feature, value), describe_value(feature, value, upward=True)) == (down, up)


def test_the_summary_spots_identifiers():
    scattered = np.random.default_rng(0).choice(10**6, 12, replace=False)
    X = {
        "n": range(12),
        "name": list("abcdefghijkl"),
        "user_id": scattered,
        "paid": scattered,
        "x": [None, *[2.5] * 11],
    }
    summaries = summarize(X)
    assert [summary.identifier for summary in summaries] == [True, True, True, False, False]
    assert [(s.kind, s.n_distinct, s.n_missing, s.values) for s in (*summaries[:2], summaries[4])] == [
        ("numeric", 12, 0, "0 to 11"),
        ("categorical", 12, 0, "a, b, c, d, ..."),
        ("numeric", 1, 1, "2.5"),
    ]


def test_a_small_csv_file_needs_no_heavy_library(datasets):
    code = f"""
import sys, treekit.data as data
data.encode_table(data.read({str(datasets / "labor.csv")!r}, "class")[0])
print(*sorted({{"narwhals", "pandas", "python_calamine"}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (nw.from_native(pl.DataFrame({"x": [1, None]})), [1, np.nan]),
        ({"x": nw.from_native(pd.Series([1.0, None]), series_only=True)}, [1, np.nan]),
        ({"x": pl.Series([2**100, None], dtype=pl.Int128)}, [2.0**100, np.nan]),
        ({"x": pa.array([1001, None], pa.time64("ns"))}, [1, np.nan]),
        (pd.DataFrame([[1]], columns=pd.Index([pd.NA], dtype=object)), [1]),
    ],
)
def test_rarer_frames_and_types(X, expected):
    np.testing.assert_array_equal(encode_table(X).values[:, 0], expected)


def test_long_decimal_codes_stay_apart():
    table = encode_table({"id": [Decimal(2**53), Decimal(2**53 + 1)]}, ["id"])
    assert table.features[0].categories == (2**53, 2**53 + 1)


@pytest.mark.parametrize(("n_rows", "n_columns", "things"), [(10**15, 1, "rows"), (10**9, 10**4, "cells")])
def test_a_table_past_a_limit_is_refused_before_it_is_copied(n_rows, n_columns, things):
    matrix = np.broadcast_to(np.int8(0), (n_rows, n_columns))
    features = [Feature(f"x{at}") for at in range(n_columns)]
    for X in matrix, {feature.name: matrix[:, 0] for feature in features}:
        with pytest.raises(DataError, match=f"more than .* {things}"):
            encode_table(X)
        with pytest.raises(DataError, match=f"more than .* {things}"):
            conform(X, features, named=True)
