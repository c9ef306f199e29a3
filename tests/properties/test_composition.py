"""Every strategy composes with every other, and what should make no difference makes none."""

from itertools import product

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treekit
from tests.tables import assert_same_tree, mixed, rows_of, shares_at_nodes
from treekit.pruners.simple import ReducedError

CRITERIA = ["gini", "entropy", "gain_ratio", "squared_error"]
SPLITTERS = ["binary", "multiway"]
POLICIES = ["drop", "fractional", "surrogate"]
MORE_POLICIES = ["majority", "learned", "separate", "impute"]
PRUNERS = ["none", "ccp", "reduced_error"]

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def grid(policies=POLICIES + MORE_POLICIES, pruners=("none",)):
    fields = {"criterion": CRITERIA, "splitter": SPLITTERS, "missing": policies, "pruner": pruners, "min_leaf": [1, 3]}
    return st.builds(treekit.Algorithm, **{name: st.sampled_from(values) for name, values in fields.items()})


@attrs.frozen
class FirstGroupOut(ReducedError):
    """Keeps the hold-out fixed while rows are added or moved."""

    def hold_out(self, rows):
        return rows.problem.data.groups[rows.index] == 0


everything = grid(pruners=["none", "ccp(folds=4)", FirstGroupOut()])
seeds = st.integers(0, 10_000)


def table_for(algorithm, seed, **options):
    return mixed(seed, classes=0 if algorithm.implied_task == "regression" else 2 + seed % 2, **options)


@pytest.mark.parametrize(
    ("criterion", "splitter", "missing", "pruner"), [*product(CRITERIA, SPLITTERS, POLICIES, PRUNERS)]
)
def test_every_cell_predicts_well_on_mixed_data_with_missing_cells(criterion, splitter, missing, pruner):
    algorithm = treekit.Algorithm(criterion=criterion, splitter=splitter, missing=missing, pruner=pruner)
    X, y, _ = table_for(algorithm, 0, rows=1500, missing=0.05)
    model, test = algorithm.fit(rows_of(X, slice(700)), y[:700]), slice(700, None)
    # Well means: nearly as far from guessing as scikit-learn's tree, which has its own rule for missing cells.
    if model.classes is None:
        peer, measure, guessing = DecisionTreeRegressor(random_state=0), r2_score, 0
    else:
        peer, measure, guessing = DecisionTreeClassifier(random_state=0), accuracy_score, 0.5
    theirs = peer.fit(model.encode(X)[:700], y[:700]).score(model.encode(X)[test], y[test])
    assert measure(y[test], model.predict(rows_of(X, test))) - guessing > 0.85 * (theirs - guessing)


@seeded
@given(everything.filter(lambda algorithm: algorithm.implied_task == "classification"), seeds)
def test_probabilities_sum_to_one(algorithm, seed):
    X, y, weight = table_for(algorithm, seed)
    new = mixed(seed + 1, missing=0.5)[0]
    new["colour"][:5] = "unseen"
    probabilities = algorithm.fit(X, y, sample_weight=weight, groups=np.arange(len(y)) % 4).predict_proba(new)
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@seeded
@given(everything, seeds)
def test_a_weight_of_two_is_a_repeated_row_where_limits_count_weight(algorithm, seed):
    X, y, _ = table_for(algorithm, seed)
    algorithm, groups, times = (
        algorithm.replace(count="weight"),
        np.arange(len(y)) % 4,
        1 + (np.arange(len(y)) % 3 == 0),
    )
    rows = np.arange(len(y)).repeat(times)
    weighted, repeated = (
        algorithm.fit(X, y, sample_weight=times, groups=groups),
        algorithm.fit(rows_of(X, rows), y[rows], groups=groups[rows]),
    )
    assert_same_tree(weighted, repeated, thresholds=str(algorithm.missing) != "impute")
    assert [[agreement for _, agreement in repeated.tree.surrogates(node)] for node in range(repeated.n_nodes)] == [
        pytest.approx([agreement for _, agreement in weighted.tree.surrogates(node)])
        for node in range(weighted.n_nodes)
    ]


@seeded
@given(grid(pruners=[*PRUNERS]), seeds)
def test_a_weight_of_zero_is_a_deleted_row(algorithm, seed):
    X, y, weight = table_for(algorithm, seed)
    kept = (np.arange(len(y)) % 5 > 0) & (X["colour"] != "c")
    deleted = algorithm.fit(rows_of(X, kept), y[kept], sample_weight=weight[kept])
    assert_same_tree(algorithm.fit(X, y, sample_weight=weight * kept), deleted)


@seeded
@given(everything, seeds)
def test_the_order_of_the_rows_does_not_matter(algorithm, seed):
    X, y, weight = table_for(algorithm, seed)
    groups, rows = np.arange(len(y)) % 4, np.random.default_rng(seed).permutation(len(y))
    moved = algorithm.fit(rows_of(X, rows), y[rows], sample_weight=weight[rows], groups=groups[rows])
    assert_same_tree(
        algorithm.fit(X, y, sample_weight=weight, groups=groups), moved, thresholds=str(algorithm.missing) != "impute"
    )


@seeded
@given(grid(policies=[*POLICIES, "majority", "learned", "separate"]), seeds)
def test_an_increasing_transform_leaves_the_partition(algorithm, seed):
    X, y, weight = table_for(algorithm, seed)
    bent = X | {"smooth": np.exp(3 * X["smooth"]), "noise": X["noise"] ** 3 * 1e-12, "tied": X["tied"] + 1e12}
    one, other = (shares_at_nodes(algorithm.fit(table, y, sample_weight=weight), table) for table in (X, bent))
    np.testing.assert_allclose(one, other, atol=1e-12)


@seeded
@given(grid(policies=["drop"]), seeds)
def test_without_missing_cells_all_policies_grow_the_same_tree(algorithm, seed):
    X, y, weight = table_for(algorithm, seed, missing=0)
    first = algorithm.fit(X, y, sample_weight=weight)
    for policy in POLICIES + MORE_POLICIES:
        assert_same_tree(first, algorithm.replace(missing=policy).fit(X, y, sample_weight=weight))


@seeded
@given(grid(pruners=PRUNERS), seeds, st.sampled_from([1e-9, 1 / 60, 1e9]))
def test_the_scale_of_the_weights_does_not_matter_where_limits_count_rows(algorithm, seed, scale):
    X, y, weight = table_for(algorithm, seed)
    scaled = algorithm.fit(X, y, sample_weight=weight * scale)
    assert_same_tree(
        algorithm.fit(X, y, sample_weight=weight), scaled, scale=scale, thresholds=str(algorithm.missing) != "impute"
    )


@seeded
@given(grid(pruners=[*PRUNERS, "collapse"]), seeds, st.sampled_from([(2.0**-150, 0), (2.0**150, 0), (1, 2.0**30)]))
def test_the_scale_and_offset_of_the_target_do_not_matter(algorithm, seed, change):
    X, y, _ = mixed(seed, classes=0)
    algorithm, y = algorithm.replace(criterion="squared_error"), (y * 64).round() / 64
    one, other = algorithm.fit(X, y), algorithm.fit(X, y * change[0] + change[1])
    assert one.tree.n_children.tolist() == other.tree.n_children.tolist()
    np.testing.assert_allclose(one.predict(X), (other.predict(X) - change[1]) / change[0], atol=1e-5)


def all_subtrees(tree, as_leaf, stopped, node=0):
    """The cost and the number of leaves of every pruning of a node."""
    below = [all_subtrees(tree, as_leaf, stopped, child) for child in tree.children(node)]
    split = [(stopped[node] + sum(c for c, _ in parts), sum(n for _, n in parts)) for parts in product(*below) if parts]
    return [(as_leaf[node], 1), *split]


def costs(model, X, y, weight):
    """What these rows cost each node as a leaf and as an inner node, one row at a time."""
    tree, shares = model.tree, shares_at_nodes(model, X)
    loss = (y - tree.value) ** 2 if model.classes is None else y != model.classes[tree.label][:, None]
    stopping = shares - np.array([shares[tree.children(node)].sum(axis=0) for node in range(len(tree))])
    return (shares * loss) @ weight, (stopping * loss) @ weight


@seeded
@given(
    grid(), seeds, st.sampled_from([0, 0.004, 1 / 60, 0.03, 0.1]), st.sampled_from(["error", "impurity"]), st.booleans()
)
def test_ccp_finds_the_smallest_of_the_cheapest_subtrees(algorithm, seed, alpha, risk, weighted):
    X, y, weight = table_for(algorithm, seed)
    algorithm, weight = algorithm.replace(max_leaves=12), weight if weighted else np.ones(len(y))

    def risks(model):
        tree = model.tree
        by_impurity = tree.weight * tree.impurity, (tree.weight - tree.sum_children(tree.weight)) * tree.impurity
        return costs(model, X, y, weight) if risk == "error" else by_impurity

    grown = algorithm.fit(X, y, sample_weight=weight)
    options = [
        (cost / weight.sum() + alpha * leaves, leaves) for cost, leaves in all_subtrees(grown.tree, *risks(grown))
    ]
    least = min(options)[0]
    pruned = algorithm.replace(pruner=f"ccp(alpha={alpha}, risk='{risk}')").fit(X, y, sample_weight=weight)
    assert risks(pruned)[1].sum() / weight.sum() + alpha * pruned.n_leaves == pytest.approx(least, abs=1e-10)
    assert pruned.n_leaves == min(leaves for cost, leaves in options if cost <= least + 1e-10)


@seeded
@given(grid(), seeds)
def test_held_out_rows_never_reach_growth_and_alone_decide_the_pruning(algorithm, seed):
    X, y, weight = table_for(algorithm, seed, rows=90)
    algorithm, groups = algorithm.replace(max_leaves=12), np.arange(len(y)) % 3
    held, seen = groups == 0, []

    @attrs.frozen
    class Watching(FirstGroupOut):
        def prune(self, tree, training):
            seen.append(tree)
            return super().prune(tree, training)

    pruned = algorithm.replace(pruner=Watching()).fit(X, y, sample_weight=weight, groups=groups)
    declared = X | {"colour": treekit.Categorical(X["colour"], pruned.features[2].categories)}
    grown = algorithm.fit(rows_of(declared, ~held), y[~held], sample_weight=weight[~held])
    assert_same_tree(
        grown, attrs.evolve(grown, tree=seen[0]), scale=1 / weight.mean(), thresholds=str(algorithm.missing) != "impute"
    )
    validation = rows_of(X, held), y[held], weight[held]
    if not np.isin(shares_at_nodes(grown, validation[0]), [0, 1]).all():
        # The loss of a shared row is no sum over its leaves, so the pruner promises only that no cut does harm.
        def loss(model):
            wrong = model.predict(validation[0])
            return weight[held] @ ((wrong - y[held]) ** 2 if model.classes is None else wrong != y[held])

        root = attrs.evolve(grown, tree=grown.tree.cut(grown.tree.depth == 0))
        assert loss(pruned) <= min(loss(grown), loss(root)) + 1e-9
        return
    options = all_subtrees(grown.tree, *costs(grown, *validation))
    assert costs(pruned, *validation)[1].sum() == pytest.approx(min(options)[0], abs=1e-9)
    assert pruned.n_leaves == min(leaves for cost, leaves in options if cost <= min(options)[0] + 1e-9)
