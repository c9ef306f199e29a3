import numpy as np
import pytest
from scipy import stats

import treekit
from tests.tables import assert_same_tree, mixed
from treekit.registry import registry
from treekit.selectors.independence import quadratic_statistics
from treekit.testing import check


def root(model):
    return None if model.n_leaves == 1 else model.features[model.tree.condition(0).feature].name


def stump(selector="conditional", **fields):
    return treekit.Algorithm(selector=selector, max_depth=1, **fields)


def choices_on_noise(selector, classes, nodes=1000, rows=60):
    """The feature that each of many nodes of pure noise takes, or -1. The root deals the rows out to them."""
    random, n, taken = np.random.default_rng(0), nodes * rows, []
    X = {"node": np.arange(n) // rows, "smooth": random.random(n), "flag": random.random(n) < 0.5}
    X["many"] = random.integers(0, 6, n)
    inner = treekit.Algorithm(selector=selector).selector

    class Dealing(treekit.Selector):
        def select(self, proposals):
            if proposals.search.frontier.depth == 0:
                return np.array([0])
            taken.extend(inner.select(proposals))
            return np.full(proposals.rows.n_nodes, -1)

    y = random.integers(0, classes, n) if classes else random.normal(size=n)
    treekit.Algorithm(selector=Dealing(), splitter="multiway").fit(X, y, categorical=["node", "many"])
    assert len(taken) == nodes
    return np.array(taken)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_on_noise_no_kind_of_feature_is_favoured(classes):
    smooth, flag, many = np.bincount(choices_on_noise("conditional(alpha=1)", classes))[1:]
    assert stats.binomtest(smooth, smooth + flag, alternative="greater").pvalue > 0.01
    assert stats.chisquare([smooth, flag, many]).pvalue > 0.001
    smooth, flag = np.bincount(choices_on_noise("best", classes))[1:3]
    assert smooth > 5 * flag


@pytest.mark.parametrize(("selector", "level"), [("conditional", 0.05), ("conditional(bonferroni=False)", 1 - 0.95**3)])
def test_on_noise_it_splits_at_the_rate_of_its_level(selector, level):
    taken = choices_on_noise(selector, 2)
    assert stats.binomtest((taken >= 0).sum(), len(taken), level).pvalue > 0.01


@pytest.mark.parametrize("classes", [0, 3])
def test_statistics_at_every_node_are_scipys_on_the_known_rows(classes):
    X, y, _ = mixed(0, 200, classes)
    weight, compared = np.random.default_rng(0).integers(1, 4, len(y)), []

    def expected(x, y, nominal):
        n = len(x)
        if len(set(x)) < 2 or len(set(y)) < 2:
            return None
        if nominal and classes:
            test = stats.chi2_contingency(stats.contingency.crosstab(x, y).count, correction=False)
            return test.statistic * (n - 1) / n, test.dof
        if not (nominal or classes):
            return (n - 1) * stats.pearsonr(x, y).statistic ** 2, 1
        group, number = (x, y) if nominal else (y, x)
        within = sum(number[group == own].var() * (group == own).sum() for own in set(group))
        return (n - 1) * (1 - within / (n * number.var())), len(set(group)) - 1

    class Comparing(treekit.Selector):
        def select(self, proposals):
            rows, (statistic, freedom) = proposals.rows, quadratic_statistics(proposals.search)
            for feature, node in np.ndindex(statistic.shape):
                own = np.flatnonzero((rows.node == node) & ~np.isnan(rows.values(feature)))
                own = own.repeat(weight[rows.index[own]])
                wanted = expected(rows.values(feature)[own], rows.targets[0, own], rows.problem.nominal[feature])
                compared.append(wanted)
                assert (
                    (statistic[feature, node], freedom[feature, node]) == pytest.approx(wanted, abs=1e-9)
                    if wanted
                    else freedom[feature, node] == 0
                )
            return proposals.first_best(proposals.score)

    treekit.Algorithm(selector=Comparing(), missing="majority", count="weight").fit(X, y, sample_weight=weight)
    assert sum(map(bool, compared)) > 50
    assert None in compared


def test_a_feature_without_a_legal_cut_uses_up_a_try():
    y = np.array([1] * 6 + [0] * 54)
    X = {"rare": y, "also_rare": np.r_[[1] * 5, [0] * 55], "common": np.r_[[1] * 15, [0] * 45]}
    roots = [root(stump(f"conditional(tries={tries})", min_leaf=7).fit(X, y)) for tries in (1, 2, 3, None)]
    assert roots == [None, None, "common", "common"]


@pytest.mark.parametrize("rows", [20, 4000])  # the p-values of the second underflow
def test_the_stronger_feature_wins_and_ties_go_as_asked(rows):
    y = np.arange(rows) % 2
    X = {"weaker": np.r_[1, y[1:]], "one": y, "same": 7 - 3 * y}
    assert root(stump().fit(X, y)) == "one"
    assert root(stump("conditional(tie='last')").fit(X, y)) == "same"


@pytest.mark.parametrize(("scale", "offset"), [(1e-90, 0), (1e90, 0), (1, 2.0**40)])
def test_the_units_of_the_target_do_not_matter(scale, offset):
    X, y, _ = mixed(1, 200, 0)
    y, ctree = np.round(y * 64), treekit.preset("ctree", task="regression")
    plain, moved = ctree.fit(X, y), ctree.fit(X, y * scale + offset)
    assert plain.n_leaves > 3
    np.testing.assert_allclose(moved.tree.score, plain.tree.score, rtol=1e-9)


@pytest.mark.parametrize(("low", "high"), [(2e-300, 6e-300), (1.2e308, 1.6e308), (-1e308, 1e308), (1, 1 + 2**-52)])
def test_the_units_of_a_feature_do_not_matter(low, high):
    X, y = {"x": [low] * 12 + [high] * 12}, [0] * 12 + [1] * 12
    assert treekit.preset("ctree").fit(X, y).predict(X).tolist() == y


def test_a_target_column_that_repeats_another_adds_nothing():
    X, y, _ = mixed(2, 200, 0)
    one, three = (treekit.preset("ctree").fit(X, own) for own in (y, np.column_stack([y, 3 * y + 1, 0 * y])))
    np.testing.assert_allclose(three.predict(X)[:, 0], one.predict(X))


@pytest.mark.parametrize("splitter", ["binary", "multiway(bins=3)", "binary(thresholds='random', reuse=False)"])
@pytest.mark.parametrize("missing", registry().entries["missing"])
def test_it_works_with_every_policy_at_any_scale_of_weights(splitter, missing):
    X, y, weight = mixed(3, 150)
    algorithm = treekit.Algorithm(selector="conditional", splitter=splitter, missing=missing)
    model = algorithm.fit(X, y, sample_weight=weight)
    assert model.n_leaves > 2
    assert root(model) != "noise"
    assert_same_tree(model, algorithm.fit(X, y, sample_weight=weight / 1024, threads=2), scale=1 / 1024)


def test_features_that_were_not_drawn_are_not_tested():
    X, y = np.repeat([[0] * 10, [1] * 10], 3, axis=0), [0, 0, 0, 1, 1, 1]  # p is 0.025 for each
    assert [stump(max_features=count).fit(X, y).n_leaves for count in (1, 10)] == [2, 1]


def test_a_hyperplane_is_taken_only_where_a_test_rejects():
    class Diagonal(treekit.NodeSplitter):
        def candidates(self, node):
            return [treekit.Cut(0, 0), treekit.Hyperplane((0, 1), (1, 1), (0, 0), 0)]

    X, algorithm = np.random.default_rng(0).normal(size=(200, 2)), stump(splitter=Diagonal())
    assert isinstance(algorithm.fit(X, X.sum(axis=1) > 0).tree.condition(0), treekit.Hyperplane)
    assert isinstance(algorithm.fit(X, X[:, 0] > 0).tree.condition(0), treekit.Cut)
    assert algorithm.fit(np.vstack([X, X]), [0] * 200 + [1] * 200).n_leaves == 1


def test_it_keeps_its_contract():
    check(treekit.Algorithm(selector="conditional(alpha=0.9)").selector)
    check(treekit.preset("ctree").selector)
    check(treekit.preset("ctree").criterion)
