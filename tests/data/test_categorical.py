import pickle

import numpy as np
import pytest

from treekit.data import Categorical, encode_table
from treekit.errors import DataError


def test_it_behaves_like_a_column():
    column = Categorical(["b", None, "a", np.nan], ["b", "unused", "a"])
    assert (len(column), column[0], column[1], column[-2]) == (4, "b", None, "a")
    assert list(column) == np.asarray(column).tolist() == ["b", None, "a", None]
    assert list(column[2:]) == ["a", None]
    assert list(column[[2, 0]]) == list(column[column != None])[::-1] == ["a", "b"]  # noqa: E711
    assert (column == "a").tolist() == [False, False, True, False]
    assert column[:1].categories == ("b", "unused", "a")
    assert (pickle.loads(pickle.dumps(column)) == column).all()
    assert repr(Categorical([1] * 100)) == "Categorical([1, 1, 1, 1, 1, 1, ...], categories=[1])"


def test_rows_that_were_left_out_leave_no_undeclared_category_behind():
    assert encode_table({"x": Categorical(["c", "a", "b"])[:2]}).features[0].categories == ("a", "c")


def test_an_undeclared_value_is_named():
    with pytest.raises(DataError, match=r"row 1: 'lw' is not one of the declared categories; did you mean 'low'"):
        Categorical(["high", "lw"], ["low", "high"])


@pytest.mark.parametrize("categories", [["a", "a"], ["a", None], {"a", "b"}, "ab"])
def test_categories_must_be_distinct_and_in_an_order(categories):
    with pytest.raises(DataError, match="list of distinct values"):
        Categorical(["a"], categories)
