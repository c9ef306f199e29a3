import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from treekit import Algorithm
from treekit.data import Feature, conform, encode_table
from treekit.errors import DataError

nan = np.nan
FEATURES = (Feature("size"), Feature("tree", ("oak", "elm")))


@pytest.mark.parametrize("make", [dict, pd.DataFrame])
def test_columns_are_matched_by_name_and_unseen_categories_are_missing(make):
    X = make({"extra": [[1], {}, 1j], "tree": ["elm", "fir", None], "size": [1, 2, np.inf]})
    assert_array_equal(conform(X, FEATURES, True), [[1, 1], [2, nan], [np.inf, nan]])


def test_columns_are_matched_by_position_if_either_side_has_no_names():
    assert_array_equal(conform([[1, "elm"]], FEATURES, True), [[1, 1]])
    assert_array_equal(conform({"a": [1], "b": ["elm"]}, FEATURES, False), [[1, 1]])
    assert_array_equal(conform([[1, 2.5]], (Feature("a"), Feature("b")), True), [[1, 2.5]])


def test_a_table_is_recoded():
    table = encode_table({"tree": ["elm", "oak", "ash"], "size": [1, 2, 3]})
    assert_array_equal(conform(table, FEATURES, True), [[1, 1], [2, 0], [3, nan]])
    assert conform(table, table.features, True) is table.values


@pytest.mark.parametrize(
    ("feature", "cells", "expected"),
    [
        (Feature("x", (1, 3)), np.array([3.0, nan, 2.0]), [1, nan, nan]),
        (Feature("x", (False, True)), [1, 0], [1, 0]),
        (Feature("x", ("FALSE", "TRUE")), [True, None], [1, nan]),
        (Feature("x", ("TRUE",)), [False, True], [nan, 0]),
        (Feature("x", ("007", "012")), [7, 12, 13], [0, 1, nan]),
        (Feature("x", (7, 12)), ["7"], [0]),
        (Feature("x", ("New", "WD")), ["WD ", "new"], [1, 0]),
        (Feature("x", unit="date"), ["1970-01-02", " "], [8.64e10, nan]),
        (Feature("x", ("a",)), np.array([nan]), [nan]),
        (Feature("x", ()), [1, "a"], [nan, nan]),
        (Feature("x"), [None], [nan]),
        (Feature("x"), [True, False], [1, 0]),
        (Feature("x"), ["1.5", None], [1.5, nan]),
        (Feature("x", unit="date"), [None], [nan]),
        (Feature("x", unit="date"), [dt.datetime(1970, 1, 2, 23)], [8.64e10]),
        (Feature("x", unit="datetime"), [dt.date(1970, 1, 2)], [8.64e10]),
        (Feature("x", ("2024-01-01", "2024-01-02")), pd.to_datetime(["2024-01-02"]), [1]),
        (Feature("x", ("2024-01-01", "2024-01-02")), [dt.date(2024, 1, 2)], [1]),
    ],
)
def test_a_change_of_type_that_keeps_the_meaning_is_followed(feature, cells, expected):
    assert_array_equal(conform({"x": cells}, (feature,), True)[:, 0], expected)


@pytest.mark.parametrize(
    ("feature", "cells", "message"),
    [
        (Feature("x", ("A7", "B12")), [7, 12], "got 7, but the column held text such as 'A7'"),
        (Feature("x", (7, 12)), ["seven"], "got 'seven', but the column held numbers"),
        (Feature("x", ("no", "yes")), [True], "got True, but the column held text"),
        (Feature("x", ("1 May",)), [dt.date(2024, 5, 1)], "but the column held text"),
        (Feature("x"), ["1", "oak"], "row 1: cannot read 'oak' as a number"),
        (Feature("x"), [dt.date(2024, 5, 1)], "holds dates, but held numbers"),
        (Feature("x", unit="date"), [20240501], "holds numbers, but held dates"),
        (Feature("x", unit="date"), ["soon"], "cannot read 'soon' as a date"),
    ],
)
def test_any_other_change_of_type_is_an_error(feature, cells, message):
    with pytest.raises(DataError, match=f'column "x".*{message}'):
        conform({"x": cells}, (feature,), True)


@pytest.mark.parametrize("empty", [[None, None], np.full(2, nan), np.full(2, "NaT", "M8[s]")])
@pytest.mark.parametrize("later", [["oak"], [2.5], [dt.date(2024, 5, 1)]])
def test_a_column_that_was_empty_in_training_takes_anything(empty, later):
    model = Algorithm().fit({"notes": empty, "x": [1, 2]}, ["p", "q"])
    assert model.predict({"notes": later, "x": [2]}).tolist() == ["q"]


def test_absent_columns_are_named():
    with pytest.raises(DataError, match=r"no column \"size\".*did you mean 'Size'"):
        conform({"Size": [1], "tree": ["oak"]}, FEATURES, True)
    with pytest.raises(DataError, match="X has 3 features, but the model is expecting 2"):
        conform(np.ones((1, 3)), FEATURES, True)


@pytest.mark.parametrize(("fitted", "later"), [(["TRUE", "FALSE"], [False, True]), ([True, False], ["False", "true"])])
def test_true_and_false_may_come_as_text_or_as_booleans(fitted, later):
    model = Algorithm().fit({"x": fitted}, ["yes", "no"])
    assert model.predict({"x": later}).tolist() == ["no", "yes"]
