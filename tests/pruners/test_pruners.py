import attrs
import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

import treekit
from tests.tables import assert_same_tree, mixed, rows_of, shares_at_nodes
from treekit.engine import batching
from treekit.pruners.complexity import one_level_links
from treekit.pruners.error_based import ErrorBased
from treekit.pruners.folds import folds_of, hold_out_of


def root_rows(y, groups=None, seed=0):
    seen = []

    @attrs.frozen
    class Peek(treekit.Pruner):
        def prune(self, tree, training):
            seen.append(training.rows)
            return tree

    treekit.Algorithm(pruner=Peek(), seed=seed).fit(np.zeros((len(y), 1)), y, groups=groups)
    return seen[0]


def test_folds_and_hold_outs_are_stratified_and_seeded():
    y = np.repeat([0, 1, 2], [60, 30, 10])
    fold = folds_of(root_rows(y), 5)
    assert [np.bincount(y[fold == number]).tolist() for number in range(5)] == [[12, 6, 2]] * 5
    assert np.bincount(y[hold_out_of(root_rows(y), 0.2)]).tolist() == [12, 6, 2]
    assert (fold == folds_of(root_rows(y), 5)).all()
    assert (fold != folds_of(root_rows(y, seed=1), 5)).any()


def test_groups_stay_together():
    random = np.random.default_rng(0)
    y, groups = random.integers(0, 2, 300), random.integers(0, 23, 300)
    for part in folds_of(root_rows(y, groups), 5), hold_out_of(root_rows(y, groups), 0.3):
        assert len(set(zip(groups, part, strict=True))) == 23 > len(set(part)) > 1
    with pytest.raises(treekit.DataError, match="one group"):
        treekit.preset("cart").fit({"x": [1, 2, 3]}, [0, 1, 1], groups=["a"] * 3)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("missing", ["drop", "surrogate"])
def test_cross_validated_errors_are_those_of_fitting_each_fold_alone(classes, missing):
    X, y, _ = mixed(0, rows=120, classes=classes)
    algorithm, groups = treekit.Algorithm(missing=missing, max_depth=3), np.arange(120) % 3
    path = algorithm.replace(pruner="ccp(folds=3)").fit(X, y, groups=groups).pruning_path
    losses = np.zeros((len(path.alpha), 120))
    for step, alpha in enumerate([1e9, *np.sqrt(path.alpha[:-1] * path.alpha[1:])]):
        for held in groups == np.arange(3)[:, None]:
            predicted = (
                algorithm.replace(pruner=f"ccp(alpha={alpha})")
                .fit(rows_of(X, ~held), y[~held])
                .predict(rows_of(X, held))
            )
            losses[step, held] = predicted != y[held] if classes else (predicted - y[held]) ** 2
    assert path.error == pytest.approx(losses.mean(axis=1))
    assert path.standard_error == pytest.approx(losses.std(axis=1) / np.sqrt(120))
    best = path.error.argmin()
    assert path.chosen == np.flatnonzero(path.error <= path.error[best] + path.standard_error[best])[0]


@pytest.mark.parametrize("pruner", ["ccp(alpha=0)", "collapse", "error_based"])
def test_losing_rows_is_no_reason_to_keep_a_split(pruner):
    # The split changes no prediction, but the rows that it drops are most of the errors.
    X, y = {"x": [1] * 10 + [2] * 10 + [np.nan] * 6}, [0] * 19 + [1] * 7
    assert treekit.Algorithm(missing="drop").fit(X, y).n_leaves == 2
    assert treekit.Algorithm(missing="drop", pruner=pruner).fit(X, y).n_leaves == 1
    assert treekit.Algorithm(missing="drop", pruner="ccp(alpha=0, charge_stopped=False)").fit(X, y).n_leaves == 2


@pytest.mark.parametrize(("rows", "errors"), [(6, 0), (1, 0), (16, 1), (100, 20), (1000, 3)])
def test_the_error_estimate_is_near_the_exact_binomial_limit(rows, errors):
    exact = rows * brentq(lambda rate: binom.cdf(errors, rows, rate) - 0.25, 0, 1)
    assert ErrorBased().estimate(np.array([rows * 1.0]), np.array([errors * 1.0]))[0] == pytest.approx(
        exact, rel=0.04 if errors else 1e-9
    )


@pytest.mark.parametrize("missing", ["drop", "fractional", "surrogate", "learned", "separate"])
def test_after_raising_every_node_matches_the_rows_that_now_reach_it(missing):
    raised = 0
    for seed in range(4):
        X, y, weight = mixed(seed, rows=150)
        algorithm = treekit.Algorithm(criterion="gain_ratio", missing=missing, pruner="error_based")
        model = algorithm.fit(X, y, sample_weight=weight)
        np.testing.assert_allclose(
            model.tree.counts, shares_at_nodes(model, X) * weight @ (y[:, None] == range(3)), atol=1e-9
        )
        raised += (
            model.n_nodes
            != algorithm.replace(pruner="error_based(raising=False)").fit(X, y, sample_weight=weight).n_nodes
        )
    assert raised


def test_a_later_pruners_folds_are_pruned_by_the_earlier_ones():
    sizes = []

    @attrs.frozen
    class Note(treekit.Pruner):
        def prune(self, tree, training):
            sizes.append(len(training.rows))
            return tree

    X, y, _ = mixed(0, rows=90)
    treekit.Algorithm(pruner=[Note(), "ccp(folds=3)", "reduced_error"]).fit(X, y)
    assert sizes == [60, 40, 40, 40]


@pytest.mark.parametrize("pruner", ["ccp(cp=0.02)", "ccp(alpha=0.01, folds=3)", "ccp(cp=0.02, approximate=True)"])
def test_stopping_early_for_a_pruner_changes_nothing(pruner):
    X, y, _ = mixed(0, rows=300, classes=0)
    hinted, full = (treekit.Algorithm(pruner=pruners).fit(X, y) for pruners in (pruner, ["none", pruner]))
    assert_same_tree(hinted, full)
    np.testing.assert_allclose(hinted.pruning_path.alpha, full.pruning_path.alpha)


@pytest.mark.parametrize("pruner", ["ccp(cp=0.01, folds=4)", "ccp(cp=0.01, folds=4, approximate=True)"])
def test_stopping_early_in_the_folds_changes_no_error(pruner):
    X, y, _ = mixed(0, rows=300, classes=0)
    hinted, full = (treekit.Algorithm(pruner=pruners).fit(X, y) for pruners in (pruner, ["none", pruner]))
    np.testing.assert_allclose(hinted.pruning_path.error, full.pruning_path.error)


def regrown(algorithm, X, y, weight, subsets):
    trees = []

    @attrs.frozen
    class Regrow(treekit.Pruner):
        def prune(self, tree, training):
            trees.extend(training.regrow(subsets(training.rows)))
            return tree

    return algorithm.replace(pruner=[*algorithm.pruner, Regrow()]).fit(X, y, sample_weight=weight), trees


@pytest.mark.parametrize("numbers", [0, 7000, 10**6])
@pytest.mark.parametrize(
    "algorithm",
    [
        treekit.Algorithm(missing="surrogate"),
        treekit.Algorithm(missing="impute", max_features=2, splitter="binary(thresholds='random', reuse=False)"),
        treekit.Algorithm(leaf="m_estimate", max_leaves=9),
        treekit.Algorithm(splitter="binary(thresholds='quantile', points=3)"),
        treekit.preset("c45"),
        treekit.preset("rpart", min_split=5, min_leaf=2),
    ],
    ids=repr,
)
def test_trees_that_grow_together_predict_as_if_fitted_alone(algorithm, numbers, monkeypatch):
    monkeypatch.setattr(batching, "NUMBERS", numbers)
    X, y, weight = mixed(3, rows=200)
    X["complete"] = np.array(list("pqrstuvw"))[(np.nan_to_num(X["smooth"]) * 2).astype(int) % 8]
    masks = [np.arange(200) % 3 != 0, y == 1, np.arange(200) >= 50, X["noise"] > -0.3]
    model, trees = regrown(algorithm.replace(count="weight"), X, y, weight, lambda rows: map(rows.subset, masks))
    assert len(trees[1]) == 1
    for mask, tree in zip(masks[:1] + masks[2:], trees[:1] + trees[2:], strict=True):
        alone = algorithm.replace(count="weight").fit(rows_of(X, mask), y[mask], sample_weight=weight[mask])
        assert tree.n_children.tolist() == alone.tree.n_children.tolist()
        np.testing.assert_allclose(tree.predict(model.encode(X))[0], alone.predict_proba(X), atol=1e-12)


def test_regrow_refuses_a_row_given_twice():
    with pytest.raises(ValueError, match="no row twice"):
        regrown(treekit.Algorithm(), *mixed(0), lambda rows: [rows.take(np.array([0, 1, 1]), np.array([0, 3]))])


def test_a_leafs_prior_comes_from_the_rows_grown_on():
    @attrs.frozen
    class KeepBackTheLast(treekit.Pruner):
        def hold_out(self, rows):
            return rows.index >= 4

        def prune(self, tree, training):
            return tree

    algorithm = treekit.Algorithm(leaf="m_estimate(m=4)", pruner=KeepBackTheLast())
    model = algorithm.fit({"x": [0, 0, 0, 1, 1, 1, 1, 1]}, [0, 0, 0, 1, 1, 1, 1, 1])
    assert model.predict_proba({"x": [0]})[0] == pytest.approx([(3 + 3) / 7, 1 / 7])


@pytest.mark.parametrize("pruner", ["ccp", "reduced_error"])
@pytest.mark.parametrize("scale", [2.0**-320, 2.0**320])
def test_validation_holds_over_the_whole_range_of_targets(pruner, scale):
    X, y, weight = mixed(0, classes=0)
    algorithm = treekit.Algorithm(task="regression", pruner=pruner, count="weight", min_leaf=1e99)
    plain, scaled = (algorithm.fit(X, y * factor, sample_weight=weight * 1e99) for factor in (1, scale))
    assert plain.n_leaves == scaled.n_leaves > 1


@pytest.mark.parametrize(("least", "expected"), [(9, [13, 13, 13]), (10, [12, 12, -np.inf])])
def test_rparts_bound_makes_a_leaf_of_a_split_that_would_pay(least, expected):
    # The root's split saves nothing, and its children's save 24 and 15. The second child's bound is 39 / 2 - least.
    first_child, parent = np.array([1, 3, 5, 7, 7, 7, 7]), np.array([-1, 0, 0, 1, 1, 2, 2])
    risk, saving = np.array([39.0, 24, 15, 0, 0, 0, 0]), np.array([0.0, 24, 15, 0, 0, 0, 0])
    added = np.array([1, 1, 1, 0, 0, 0, 0])
    assert one_level_links(first_child, parent, risk, saving, added, float(least))[:3].tolist() == expected
