"""Criteria for classes, against scipy, scikit-learn and their definitions, from tables of branches by classes."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import distance
from sklearn.metrics import mutual_info_score

import treekit
from tests.tables import assert_same_tree, mixed


def decrease(impurity):
    def score(table):
        after = sum(row.sum() * impurity(row / row.sum()) for row in table)
        return impurity(table.sum(axis=0) / table.sum()) - after / table.sum()

    return score


def bits(counts):
    return stats.entropy(np.ravel(counts), base=2)


def gain(table):
    return mutual_info_score(None, None, contingency=table) / np.log(2)


def statistic(kind):
    def score(table):
        present = table[:, table.any(axis=0)]
        return stats.chi2_contingency(present, correction=False, lambda_=kind).statistic / table.sum()

    return score


def twoing(table):
    merges = (np.array(first) for first in product([0, 1], repeat=table.shape[1]))
    return max(decrease(np.prod)(np.column_stack([table @ first, table @ (1 - first)])) for first in merges)


def mantaras(table):
    joint = bits(table)
    return 1 - ((joint - bits(table.sum(axis=0))) + (joint - bits(table.sum(axis=1)))) / joint


SCORES = {
    "gini": decrease(lambda p: 1 - p @ p),
    "entropy": gain,
    "gain_ratio": gain,
    "mantaras": gain,
    "normalized_gain": gain,
    "misclassification": decrease(lambda p: 1 - p.max()),
    "dkm": decrease(lambda p: np.sqrt(p * (1 - p)).sum()),
    "chi_square": statistic("pearson"),
    "pillai": statistic("pearson"),
    "g_statistic": statistic("log-likelihood"),
    "twoing": twoing,
    "orthogonality": lambda table: distance.cosine(*table),
}
RANKS = {
    "gain_ratio": lambda table: gain(table) / bits(table.sum(axis=1)),
    "mantaras": mantaras,
    "normalized_gain": lambda table: gain(table) / np.log2(len(table)),
}
TWO_WAY = {"twoing", "orthogonality"}


def judged(criterion, table, splitter="binary", missing=()):
    """The score and rank of the split that has this table, with `missing` rows of each class beside it."""
    seen = []

    class Watching(treekit.Selector):
        def select(self, proposals):
            seen.extend([proposals.score[0, 0], proposals.rank()[0, 0]])
            return np.array([-1])

    branch, label = np.indices(table.shape).reshape(2, -1)
    X = {"x": [*(f"b{one}" for one in branch), *[None] * len(missing)]}
    algorithm = treekit.Algorithm(task="classification", criterion=criterion, splitter=splitter, selector=Watching())
    algorithm.fit(X, [*label, *range(len(missing))], sample_weight=[*table.ravel(), *missing])
    return seen


@pytest.mark.parametrize(
    ("name", "branches"), [(name, count) for name in SCORES for count in (2, 5) if count == 2 or name not in TWO_WAY]
)
def test_scores_and_ranks_match_an_independent_value(name, branches):
    random = np.random.default_rng(0)
    for classes in 2, 3, 5:
        table = random.integers(1, 30, (branches, classes))
        table[0, 0] = 0
        expected = SCORES[name](table), RANKS.get(name, SCORES[name])(table)
        assert judged(name, table, "binary" if branches == 2 else "multiway") == pytest.approx(expected, abs=1e-12)


def test_the_outlook_of_play_tennis_has_its_textbook_values():
    table = np.array([[2, 3], [4, 0], [3, 2]])
    assert judged("gain_ratio", table, "multiway") == pytest.approx([0.247, 0.156], abs=5e-4)
    assert judged("misclassification", table, "multiway")[0] == pytest.approx(1 / 14)


def test_missing_rows_are_one_more_branch_in_a_rank():
    table, missing = np.array([[6, 1], [2, 7]]), [3, 1]
    score = 0.8 * gain(table)
    assert judged("gain_ratio", table, missing=missing) == pytest.approx([score, score / bits([7, 9, 4])])
    assert judged("mantaras", table, missing=missing) == pytest.approx([score, score / bits([6, 1, 2, 7, 3, 1])])
    assert judged("normalized_gain", table, missing=missing) == pytest.approx([score, score])


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("nominal", [False, True])
def test_the_search_finds_the_best_of_all_divisions(name, classes, nominal):
    random = np.random.default_rng(classes)
    x = random.integers(0, 6, 40) if nominal else np.arange(40)
    y = (x // (2 if nominal else 9) + (random.random(40) < 0.25)) % classes
    groups = [np.flatnonzero(side) for side in product([0, 1], repeat=6)][1:-1]
    sides = [np.isin(x, group) for group in groups] if nominal else [x < cut for cut in range(1, 40)]
    best = max(SCORES[name](stats.contingency.crosstab(side, y).count) for side in sides)
    model = treekit.Algorithm(criterion=name, max_depth=1).fit({"x": treekit.Categorical(x) if nominal else x}, y)
    assert model.tree.score[0] == pytest.approx(best)


@pytest.mark.parametrize("name", SCORES)
def test_the_scale_of_the_weights_does_not_matter(name):
    X, y, weight = mixed(0)
    one, other = (treekit.Algorithm(criterion=name).fit(X, y, sample_weight=weight * scale) for scale in (1, 1e-7))
    assert_same_tree(one, other, scale=1e-7)


@pytest.mark.parametrize("name", sorted(TWO_WAY))
def test_a_criterion_of_two_branches_refuses_more(name):
    with pytest.raises(treekit.ConfigError, match=f"multiway.*{name}.*at most 2 branches"):
        treekit.Algorithm(criterion=name, splitter="multiway")


def test_pillai_forbids_a_branch_below_its_share():
    table = np.array([[3, 1], [16, 20]])
    assert judged("pillai(min_share=0.09)", table)[0] > 0
    assert judged("pillai(min_share=0.11)", table)[0] == -np.inf
