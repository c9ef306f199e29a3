"""Criteria for regression, against scikit-learn and their definitions."""

from decimal import Decimal

import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import treekit
from tests.tables import mixed


def variance(y, w):
    return np.average((y - np.average(y, weights=w)) ** 2, weights=w)


IMPURITIES = {
    "squared_error": variance,
    "sd_reduction": lambda y, w: variance(y, w) ** 0.5,
    "absolute_error": lambda y, w: min(np.average(abs(y - centre), weights=w) for centre in y),
    "poisson": lambda y, w: mean_poisson_deviance(y, np.full(len(y), np.average(y, weights=w)), sample_weight=w) / 2,
}
POWERS = {"squared_error": 2, "sd_reduction": 1, "absolute_error": 1, "poisson": 1, "pillai": 0}


def table(columns, rows):
    random = np.random.default_rng(columns)
    X = random.normal(size=(rows, 3)).astype(np.float32)
    Y = np.exp(X @ random.normal(size=(3, columns)) / 2 + random.normal(size=(rows, columns)) / 3)
    return X, Y, random.uniform(0.2, 3, rows)


@pytest.mark.parametrize("name", IMPURITIES)
@pytest.mark.parametrize("columns", [1, 3])
def test_the_score_is_the_best_decrease_on_the_known_rows(name, columns):
    X, Y, w = table(columns, 24)
    x = np.where(np.arange(24) < 4, np.nan, X[:, 0])

    def cost(rows):
        return w[rows].sum() * np.mean([IMPURITIES[name](y[rows], w[rows]) for y in Y.T])

    tree = treekit.Algorithm(criterion=name, max_depth=1).fit({"x": x}, Y, sample_weight=w).tree
    least = min(cost(x <= cut) + cost(x > cut) for cut in np.sort(x[4:])[:-1])
    assert tree.score[0] == pytest.approx((cost(~np.isnan(x)) - least) / w.sum())
    assert tree.impurity[0] == pytest.approx(cost(slice(None)) / w.sum())


@pytest.mark.parametrize("name", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("columns", [1, 3])
def test_it_grows_scikit_learns_tree(name, columns):
    X, Y, w = table(columns, 300)
    theirs = DecisionTreeRegressor(criterion=name, max_depth=4, min_samples_leaf=8, random_state=0).fit(X, Y, w)
    ours = treekit.Algorithm(criterion=name, max_depth=4, min_leaf=8).fit(X, Y, sample_weight=w)
    assert ours.n_leaves == theirs.get_n_leaves() > 8
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(np.sort(ours.tree.impurity), np.sort(theirs.tree_.impurity))


def test_pillai_is_the_trace_of_between_over_total():
    X, Y, w = table(3, 50)
    group = np.digitize(X[:, 0], [-0.5, 0.5])
    means = np.array([np.average(Y[group == own], axis=0, weights=w[group == own]) for own in range(3)])
    between, total = (np.cov(values.T, aweights=w, ddof=0) for values in (means[group], Y))
    model = treekit.Algorithm(criterion="pillai", splitter="multiway").fit(
        {"x": treekit.Categorical(group)}, Y, sample_weight=w
    )
    assert model.tree.score[0] == pytest.approx(np.trace(between @ np.linalg.inv(total)))


@pytest.mark.parametrize(
    ("name", "scale", "offset"),
    [(name, scale, 0) for name in POWERS for scale in (1e-90, 1e90)]
    + [(name, 1, 2.0**40) for name in POWERS if name != "poisson"],
)
def test_scores_follow_the_targets_units(name, scale, offset):
    X, y, w = mixed(0, 80, 0)
    y = np.round((y - y.min()) * 64) + 1
    algorithm = treekit.Algorithm(task="regression", criterion=name, missing="majority")
    plain, moved = (algorithm.fit(X, own, sample_weight=w).tree for own in (y, y * scale + offset))
    assert moved.n_children.tolist() == plain.n_children.tolist()
    np.testing.assert_allclose(moved.score / scale ** POWERS[name], plain.score, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", POWERS)
def test_a_step_of_one_on_a_billion_gives_two_exact_leaves(name):
    X, y = {"x": range(8)}, [1e9] * 4 + [1e9 + 1] * 4
    model = treekit.Algorithm(task="regression", criterion=name).fit(X, y)
    assert (model.n_leaves, model.predict(X).tolist()) == (2, y)


@pytest.mark.parametrize("rate", [1, 100, 480, 520, 10**4, 10**9, 10**14])
def test_poisson_keeps_its_digits_at_any_rate(rate):
    low, high = Decimal(rate), Decimal(rate + 1)
    mean = (low + high) / 2
    exact = float((low * (1 + (low - mean) / mean).ln() + high * (1 + (high - mean) / mean).ln()) / 2)
    tree = treekit.Algorithm(criterion="poisson").fit({"x": [0, 1]}, [float(low), float(high)]).tree
    expected = exact if rate < 10**9 else 1 / (8 * (rate + 0.5))  # the first term of the series
    assert [tree.score[0], tree.impurity[0]] == pytest.approx([expected] * 2, rel=1e-11, abs=0)


def test_poisson_leaves_no_branch_without_a_count():
    X, y = {"x": range(6)}, [0.0, 0, 0, 4, 9, 9]
    predicted = treekit.Algorithm(criterion="poisson").fit(X, y).predict(X)
    assert (
        predicted.tolist() == DecisionTreeRegressor(criterion="poisson").fit(np.c_[0:6], y).predict(np.c_[0:6]).tolist()
    )
    assert predicted.tolist() == [1, 1, 1, 1, 9, 9]


@pytest.mark.parametrize("y", [[1.0, -2.5, 3.0], [-2.5] * 3])
def test_poisson_refuses_a_negative_target(y):
    with pytest.raises(treekit.DataError, match=r"holds -2\.5, and poisson needs 0 or more"):
        treekit.Algorithm(criterion="poisson").fit({"x": [1, 2, 3]}, y)
