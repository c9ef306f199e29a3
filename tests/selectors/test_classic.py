"""`best` and `c45` on tables small enough to work out by hand."""

import pytest

import treekit

Y = [0] * 8 + [1] * 8


def root(X, y=Y, **fields):
    model = treekit.Algorithm(splitter="multiway", max_depth=1, **fields).fit(X, y)
    return None if model.n_leaves == 1 else model.features[model.tree.condition(0).feature].name


def test_best_takes_the_highest_rank_and_the_first_on_a_tie():
    assert root({"half": list("aaaaaabbaabbbbbb"), "all": list("a" * 8 + "b" * 8), "again": Y}) == "all"


def test_best_splits_without_gain_and_c45_does_not():
    X = {"x": list("ab" * 8)}
    assert (root(X), root(X, selector="c45")) == ("x", None)


def test_c45_passes_over_a_high_ratio_whose_gain_is_below_average():
    # Gains of 0.311 and 0.5, and ratios of 0.384 and 0.25.
    X = {"lopsided": list("aaaabbbbbbbbbbbb"), "even": list("aaaabbccbbccdddd")}
    assert root(X, criterion="gain_ratio") == "lopsided"
    assert root(X, criterion="gain_ratio", selector="c45") == "even"
    assert root(X, criterion="gain_ratio", selector="c45(slack=0.1)") == "lopsided"


@pytest.mark.parametrize(("selector", "expected"), [("c45", "category"), ("c45(penalty=False)", "number")])
def test_c45_charges_a_number_for_its_cuts(selector, expected):
    # The number gains 1 less log2(15) / 16, which is 0.756. The category gains 1 too, and is not charged.
    X = {"number": range(16), "category": list("a" * 8 + "b" * 8)}
    assert root(X, criterion="entropy", selector=selector) == expected
