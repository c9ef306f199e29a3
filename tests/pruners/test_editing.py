"""A pruner builds, grafts and refits trees through public calls."""

import numpy as np
import pytest

import treekit
from tests.tables import assert_same_tree, mixed

POLICIES = ["drop", "fractional", "majority", "surrogate", "learned", "separate"]


def edited(edit, X, y, **fields):
    class Editing(treekit.Pruner):
        def prune(self, tree, training):
            return edit(tree, training)

    return treekit.Algorithm(pruner=Editing(), **fields).fit(X, y)


@pytest.mark.parametrize("missing", POLICIES)
def test_a_tree_is_rebuilt_from_its_conditions(missing):
    def rebuild(tree, training):
        built = training.split(training.rows, None)
        for node in np.flatnonzero(~tree.is_leaf):
            built = built.graft(node, training.split(training.rows_at(built, node), tree.condition(node)))
        return built

    X, y, _ = mixed(0)
    grown = treekit.Algorithm(missing=missing, max_depth=3).fit(X, y)
    assert grown.n_leaves > 4
    assert_same_tree(grown, edited(rebuild, X, y, missing=missing, max_depth=3))


@pytest.mark.parametrize("missing", POLICIES)
def test_regrowing_a_branch_or_refitting_gives_the_same_tree(missing):
    def regrow(tree, training):
        return tree.cut(np.arange(len(tree)) == 1).graft(1, training.grow(training.rows_at(tree, 1), max_depth=3))

    X, y, _ = mixed(1)
    grown = treekit.Algorithm(missing=missing, max_depth=4).fit(X, y)
    for edit in regrow, lambda tree, training: training.refit(tree):
        assert_same_tree(grown, edited(edit, X, y, missing=missing, max_depth=4))


def test_a_raised_subtree_is_refitted_on_all_rows():
    X, y = {"x": [1, 2, 3, 4, 5, 6]}, list("aaabbc")
    model = edited(lambda tree, training: training.refit(tree.subtree(2)), X, y)
    assert model.tree.counts.tolist() == [[3, 2, 1], [3, 2, 0], [0, 0, 1]]
    assert model.predict(X).tolist() == list("aaaaac")


def test_a_node_that_no_row_reaches_predicts_as_its_parent():
    X, y = {"x": [1, 2, 3, 4, 5, 6]}, list("aaabbc")
    model = edited(lambda tree, training: training.refit(tree, training.rows.subset(np.arange(6) < 2)), X, y)
    assert (model.tree.rows.tolist(), model.predict({"x": [6, np.nan]}).tolist()) == ([2, 2, 0], ["a", "a"])


def test_a_condition_that_divides_nothing_gives_a_leaf():
    model = edited(lambda _, training: training.split(training.rows, treekit.Cut(0, 9)), {"x": [1, 2, None]}, [0, 1, 1])
    assert model.tree.counts.tolist() == [[1, 2]]
