"""Built-ins restated a node at a time give the built-ins' trees."""

import attrs
import numpy as np
import pytest

import treekit
from tests.tables import assert_same_tree, mixed

POLICIES = ["drop", "fractional", "majority", "surrogate", "learned", "separate", "impute"]


@attrs.frozen
class Gini(treekit.NodeCriterion):
    tasks = ("classification",)

    def impurity(self, node):
        return 1 - ((node.counts / node.weight.sum()) ** 2).sum()

    def gain(self, node, branches):
        return self.impurity(node) - sum(one.weight.sum() * self.impurity(one) for one in branches) / node.weight.sum()


@attrs.frozen
class Variance(treekit.NodeCriterion):
    tasks = ("regression",)

    def impurity(self, node):
        return np.average((node.y - np.average(node.y, weights=node.weight)) ** 2, weights=node.weight)

    gain = Gini.gain


@attrs.frozen
class Binary(treekit.NodeSplitter):
    max_branches = 2

    def candidates(self, node):
        return filter(None, map(node.best_cut, range(len(node.features))))


@attrs.frozen
class Fractional(treekit.NodePolicy):
    def shares(self, node, weight):
        return weight / weight.sum()


@attrs.frozen
class Mean(treekit.NodeLeaf):
    tasks = ("regression",)

    def value(self, node):
        return np.average(node.y, axis=0, weights=node.weight)


@attrs.frozen
class CostComplexity(treekit.NodePruner):
    alpha: float = treekit.number(0.02)

    def should_prune(self, subtree):
        price = self.alpha * subtree.tree.weight[0] * (subtree.n_leaves - 1)
        return subtree.loss_as_leaf <= (subtree.loss + price) * (1 + 1e-10)


@attrs.frozen
class Impute(treekit.NodePolicy):
    def fill(self, node):
        weight = node.weight[:, None] * ~np.isnan(node.X)
        total = weight.sum(axis=0)
        mean = (np.nan_to_num(node.X) * weight).sum(axis=0) / np.where(total > 0, total, np.nan)
        return np.clip(mean, np.fmin.reduce(node.X), np.fmax.reduce(node.X))


def same(algorithm, seed=0, classes=3, numbers_only=False, **restated):
    X, y, weight = mixed(seed, classes=classes)
    if numbers_only:
        X = {one.name: X[one.name] for one in algorithm.fit(X, y).features if one.categories is None}
    built_in, plain = (one.fit(X, y, sample_weight=weight) for one in (algorithm, algorithm.replace(**restated)))
    assert built_in.n_leaves > 2
    assert_same_tree(built_in, plain, thresholds=not numbers_only)  # two ways to add up a mean round differently
    np.testing.assert_allclose(built_in.tree.conditions.keys, plain.tree.conditions.keys)


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("splitter", ["binary", "multiway"])
def test_gini(splitter, missing):
    same(treekit.Algorithm(splitter=splitter, missing=missing, max_depth=3), criterion=Gini())


def test_gini_under_priors_and_pruning_by_impurity():
    same(treekit.Algorithm(priors="equal", pruner="ccp(alpha=0.01, risk='impurity')", max_depth=4), criterion=Gini())


def test_squared_error():
    same(treekit.Algorithm(splitter="multiway", max_depth=3), classes=0, criterion=Variance())


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_per_node_criterion_orders_many_categories_by_the_target(task):
    kind = np.random.default_rng(0).integers(25, size=200)
    y = (kind * 7 % 25 < 11) * 1
    criterion = Gini() if task == "classification" else Variance()
    model = treekit.Algorithm(criterion=criterion).fit({"kind": kind}, y, categorical=["kind"])
    assert (model.n_leaves, model.predict({"kind": kind}).tolist()) == (2, y.tolist())


def test_a_per_node_criterion_refuses_a_table_that_it_could_not_finish():
    with pytest.raises(treekit.DataError, match="at most 65,536 rows"):
        treekit.Algorithm(criterion=Gini()).fit(np.zeros((70_000, 1)), np.arange(70_000) % 2)


@pytest.mark.parametrize("missing", ["fractional", "surrogate", "learned", "separate"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_binary(classes, missing):
    same(treekit.Algorithm(missing=missing, min_leaf=2, max_depth=4), classes=classes, splitter=Binary())


@pytest.mark.parametrize("seed", range(3))
def test_fractional_mean_and_ccp(seed):
    same(treekit.Algorithm(), seed, missing=Fractional())
    same(treekit.Algorithm(max_depth=5), seed, classes=0, leaf=Mean())
    for missing in "fractional", "drop":
        same(treekit.Algorithm(missing=missing, pruner="ccp(alpha=0.02)"), seed, pruner=CostComplexity())


def test_a_policy_fills_cells():
    same(treekit.Algorithm(missing="impute", max_depth=3), numbers_only=True, missing=Impute())


def test_a_policy_gives_surrogates():
    class Twin(treekit.NodePolicy):
        def surrogates(self, node, condition):
            yield treekit.Cut(1 - condition.feature, condition.thresholds)

    X = {"a": [1, 2, 3, 7, 8, 9], "b": [1, 2, 9, 7, 8, 9]}
    model = treekit.Algorithm(missing=Twin()).fit(X, list("xxxyyy"))
    assert model.tree.surrogates(0) == [(treekit.Cut(1, 5), pytest.approx(5 / 6))]
    assert model.predict({"a": [np.nan] * 2, "b": [0, 10]}).tolist() == ["x", "y"]


def test_an_offer_has_its_condition_and_partition_and_a_node_scores_it():
    seen = []

    class Looking(treekit.NodeSelector):
        def choose(self, node, offers):
            for offer in offers:
                seen.append(node.score(offer.condition) == pytest.approx(offer.score))
                np.testing.assert_allclose(np.transpose([one.counts for one in offer.branches]), offer.sums)
                np.testing.assert_array_equal(offer.partition < 0, np.isnan(node.X[:, offer.feature]))
            return max(offers, key=lambda offer: offer.score)

    treekit.Algorithm(selector=Looking(), max_depth=3).fit(*mixed(0)[:2])
    assert len(seen) > 10
    assert all(seen)


def test_a_leaf_has_a_loss_of_its_own():
    class Least(treekit.NodeLeaf):
        def value(self, node):
            return node.y.min()

        def row_loss(self, node, value):
            return node.y - value

    tree = treekit.Algorithm(leaf=Least()).fit({"x": [0, 0, 1]}, [1.5, 2.5, 9.5]).tree
    assert (tree.value.ravel().tolist(), tree.loss.tolist()) == ([1.5, 1.5, 9.5], [9, 1, 0])


def test_a_pruner_sees_training_and_held_out_rows():
    seen = {}

    class Looking(treekit.NodePruner):
        def hold_out(self, rows):
            return rows.values(0) % 2 == 1

        def should_prune(self, subtree):
            seen[subtree.depth] = subtree.node.X.ravel().tolist(), subtree.held_out.X.ravel().tolist(), subtree.n_leaves
            return subtree.depth == 1

    model = treekit.Algorithm(pruner=Looking()).fit({"x": range(8)}, list("aaaabbcc"))
    assert (model.n_leaves, seen) == (2, {1: ([4, 6], [5, 7], 2), 0: ([0, 2, 4, 6], [1, 3, 5, 7], 2)})


@pytest.mark.parametrize("strategy", [Fractional(), Mean(), CostComplexity(), Binary()], ids=str)
def test_the_checker_passes_them(strategy):
    assert "works beside" in treekit.testing.check(strategy)[-1]


@pytest.mark.parametrize(
    ("base", "method", "answer", "message"),
    [
        (treekit.NodePolicy, "fill", [0.5], "fill of 'c' must be the code of one of its categories"),
        (treekit.NodePolicy, "fill", [2], "fill of 'c' must be the code of one of its categories"),
        (treekit.NodePruner, "should_prune", None, "should_prune must return True or False"),
        (treekit.NodePruner, "should_prune", -2.0, "should_prune must return True or False"),
        (treekit.NodeCriterion, "gain", None, "gain must return numbers"),
        (treekit.NodeCriterion, "gain", [1.0, 2.0], "gain must return numbers"),
        (treekit.NodeLeaf, "value", None, "value must return numbers"),
        (treekit.NodeLeaf, "value", 1.0, "value must return numbers of the shape"),
    ],
)
def test_a_wrong_answer_names_the_method_that_gave_it(base, method, answer, message):
    strategy = type("Mine", (base,), {method: lambda *_: answer})()
    with pytest.raises(ValueError, match=message):
        treekit.Algorithm(**{base.kind: strategy}).fit({"c": ["a", "a", "b", "b", None]}, [0, 0, 1, 1, 1])
