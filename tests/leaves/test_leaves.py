import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance

import treekit
from tests.tables import mixed, shares_at_nodes

X, Y = {"x": [0] * 4 + [1] * 6}, list("aaab" + "bbbbbc")
EACH = {"x": [0, 1]}


@pytest.mark.parametrize(
    ("leaf", "counts"),
    [
        ("frequency", [[3, 1, 0], [0, 5, 1]]),
        ("laplace", [[4, 2, 1], [1, 6, 2]]),
        ("laplace(alpha=0.5)", [[3.5, 1.5, 0.5], [0.5, 5.5, 1.5]]),
        ("m_estimate", [[3.6, 2.2, 0.2], [0.6, 6.2, 1.2]]),
        ("m_estimate(m=10)", [[6, 7, 1], [3, 11, 2]]),
        ("m_estimate(m=0)", [[3, 1, 0], [0, 5, 1]]),
    ],
)
@pytest.mark.parametrize("weight", [1, 0.1])
def test_probabilities_are_the_shares_of_these_counts(leaf, counts, weight):
    model = treekit.Algorithm(leaf=leaf).fit(X, Y, sample_weight=[weight] * 10)
    np.testing.assert_allclose(model.predict_proba(EACH), counts / np.sum(counts, axis=1, keepdims=True))


def test_smoothing_reads_weight_as_rows_if_the_limits_do():
    model = treekit.Algorithm(leaf="laplace", count="weight").fit(X, Y, sample_weight=[2] * 10)
    np.testing.assert_allclose(model.predict_proba(EACH)[0], np.array([7, 3, 1]) / 11)


def test_the_m_estimate_draws_towards_the_users_priors():
    model = treekit.Algorithm(leaf="m_estimate(m=1e12)", priors=[0.2, 0.3, 0.5]).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(EACH), [[0.2, 0.3, 0.5]] * 2)


def test_the_loss_of_classes_is_that_of_the_cheapest_label():
    assert treekit.Algorithm().fit(X, Y).tree.loss.tolist() == [4, 1, 1]
    model = treekit.Algorithm(loss=[[0, 1, 1], [1, 0, 1], [9, 9, 0]]).fit(X, Y)
    assert (model.predict(EACH).tolist(), model.tree.loss.tolist()) == (["a", "c"], [9, 1, 5])


def median(y, w):
    return np.quantile(y, 0.5, weights=w, method="inverted_cdf")


def mean(y, w):
    return np.average(y, weights=w)


@pytest.mark.parametrize(
    ("leaf", "centre", "loss"),
    [
        ("mean", mean, lambda y, value, w: w @ (y - value) ** 2),
        ("median", median, lambda y, value, w: w @ abs(y - value)),
        ("poisson", mean, lambda y, value, w: w.sum() / 2 * mean_poisson_deviance(y, 0 * y + value, sample_weight=w)),
    ],
)
def test_every_node_has_the_value_and_loss_of_its_rows(leaf, centre, loss):
    X, y, _ = mixed(0, classes=0)
    Y, weight = np.column_stack([np.exp(y), y.round() ** 2 + 0.5]), np.random.default_rng(0).uniform(0.1, 2, len(y))
    model = treekit.Algorithm(leaf=leaf, max_depth=3).fit(X, Y, sample_weight=weight)
    for node, w in enumerate(shares_at_nodes(model, X) * weight):
        values = [centre(own[w > 0], w[w > 0]) for own in Y.T]
        np.testing.assert_allclose(model.tree.value[node], values)
        assert model.tree.loss[node] == pytest.approx(
            np.mean([loss(*pair, w) for pair in zip(Y.T, values, strict=True)])
        )


@pytest.mark.parametrize("rows", [1, 2, 3, 10, 11])
def test_the_median_of_repeated_rows_is_numpys(rows):
    random, root = np.random.default_rng(rows), treekit.Algorithm(leaf="median", max_depth=0)
    for _ in range(10):
        y, repeats = random.normal(size=rows), random.integers(1, 3, rows)
        model = root.fit({"x": y}, y, sample_weight=repeats * 0.1)
        assert model.tree.value[0, 0] == pytest.approx(np.median(y.repeat(repeats)))


def test_a_heavy_row_is_the_median():
    X = {"x": [0, 1, 2, 3]}
    model = treekit.Algorithm(criterion="absolute_error", max_depth=1).fit(
        X, [0.0, 10, 4, 20], sample_weight=[1, 1, 5, 1]
    )
    assert model.predict(X).tolist() == [4, 4, 4, 20]


@pytest.mark.parametrize("criterion", ["poisson", "squared_error"])
def test_a_rate_of_zero_costs_a_held_out_count_a_finite_loss(criterion):
    model = treekit.Algorithm(criterion=criterion, leaf="poisson", pruner="ccp").fit({"x": range(20)}, [0.0] * 19 + [3])
    assert np.isfinite(model.pruning_path.error).all()
    assert model.n_leaves == 1
