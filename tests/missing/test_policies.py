import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import treekit

NAN = np.nan
# x cuts at 5, with known rows 2 : 3. The two missing rows are of class 0, and `twin` mimics x.
X = {"x": [1, 2, 8, 9, 10, NAN, NAN], "twin": [0, 0, 1, 1, 1, 0, 1]}
Y = [0, 0, 1, 1, 1, 0, 0]
NEW = {"x": [NAN], "twin": [NAN]}


def stump(missing, X=X, y=Y, **options):
    return treekit.Algorithm(missing=missing, splitter="binary(thresholds={'twin': [9]})", max_depth=1).fit(
        X, y, **options
    )


@pytest.mark.parametrize(
    ("missing", "children", "predicted"),
    [
        ("drop", [[2, 0], [0, 3]], 3 / 7),
        ("fractional", [[2.8, 0], [1.2, 3]], 3 / 7),
        ("majority", [[2, 0], [2, 3]], 0.6),
        ("surrogate", [[3, 0], [1, 3]], 0.75),
        ("surrogate(count=0)", [[2, 0], [2, 3]], 0.6),
        ("learned", [[4, 0], [0, 3]], 0),
        ("separate", [[2, 0], [0, 3], [2, 0]], 0),
        ("impute", [[4, 0], [0, 3]], 0),  # the mean, 6, is a value like any other, so the cut is at 7
    ],
)
def test_where_missing_rows_go(missing, children, predicted):
    model = stump(missing)
    np.testing.assert_allclose(model.tree.counts[1:], children)
    assert model.predict_proba(NEW)[0, 1] == pytest.approx(predicted)


@pytest.mark.parametrize(
    ("rule", "predicted"), [("same", 0), ("all", 7.5 / 11.5), ("heaviest", 1), ("most_rows", 0), ("stop", 7.5 / 11.5)]
)
def test_the_rule_at_prediction_varies_apart_from_training(rule, predicted):
    model = stump(f"learned(predict='{rule}')", sample_weight=[1, 1, 2.5, 2.5, 2.5, 1, 1])
    np.testing.assert_allclose(model.tree.counts[1:], [[4, 0], [0, 7.5]])
    assert model.predict_proba(NEW)[0, 1] == pytest.approx(predicted)


def test_stopping_and_sharing_differ_below_the_root():
    table, y = {"a": [0] * 6 + [1] * 6, "b": [0, 0, 0, 0, 1, 1] * 2}, [0, 0, 0, 0, 1, 1] + [2] * 6
    new = {"a": [NAN], "b": [1]}
    shared, stopped = (treekit.Algorithm(missing=f"drop(predict='{rule}')").fit(table, y) for rule in ("all", "stop"))
    assert shared.predict_proba(new)[0] == pytest.approx([0, 0.5, 0.5])
    assert stopped.predict_proba(new)[0] == pytest.approx([1 / 3, 1 / 6, 0.5])


def test_listwise_deletion_says_how_many_rows_it_left_out():
    model = stump("drop(listwise=True)")
    assert (model.rows_left_out, model.tree.weight[0], stump("drop").rows_left_out) == (2, 5, 0)
    with pytest.raises(treekit.DataError, match="leaves no row"):
        stump("drop(listwise=True)", {"x": [1, NAN], "twin": [NAN, 1]}, [0, 1])


@pytest.mark.parametrize("missing", ["learned", "separate"])
@pytest.mark.parametrize("cells", [[1, 1, None, None], ["a", "b", None, None]])
def test_being_missing_can_be_what_matters(missing, cells):
    model = treekit.Algorithm(missing=missing).fit({"x": cells}, [0, 0, 1, 1])
    assert (model.n_leaves, model.predict({"x": cells}).tolist()) == (2, [0, 0, 1, 1])


def test_learned_is_scikit_learns_rule():
    random = np.random.default_rng(0)
    table = random.normal(size=(2000, 4)).astype(np.float32)
    y = table[:, 0] + table[:, 1] * table[:, 2] + random.normal(size=2000) > 0
    table[random.random(table.shape) < 0.1 + 0.1 * y[:, None]] = NAN
    ours, theirs = (
        treekit.Algorithm(missing="learned", max_depth=4).fit(table, y),
        DecisionTreeClassifier(max_depth=4).fit(table, y),
    )
    np.testing.assert_allclose(ours.predict_proba(table), theirs.predict_proba(table))


def test_impute_takes_the_heaviest_category_and_the_mean_of_the_node_itself():
    table = {
        "group": ["a"] * 5 + ["b"] * 8,
        "x": [0, 0, 0, 4, 4] + [100] * 8,
        "c": ["u", "u", "v", "u", "u"] + ["v"] * 8,
    }
    model = treekit.Algorithm(missing="impute", splitter="multiway").fit(table, [0, 0, 3, 1, 1] + [2] * 8)
    assert model.predict({"group": ["a", None], "x": [NAN, NAN], "c": [None, None]}).tolist() == [0, 2]


def test_a_surrogate_stands_in_for_a_multiway_split():
    table = {"kind": ["a", "a", "b", "b", "c", "c", "c"], "twin": ["z", "z", "y", "y", "x", "x", "y"]}
    model = treekit.Algorithm(missing="surrogate", splitter="multiway").fit(table, [0, 0, 1, 1, 2, 2, 2])
    assert model.tree.surrogates(0) == [(treekit.Grouping(1, {0: 2, 1: 1, 2: 0}), 6 / 7)]
    assert model.predict({"kind": [None] * 4, "twin": ["z", "y", "x", None]}).tolist() == [0, 1, 2, 2]
