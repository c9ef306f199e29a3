import numpy as np
import pytest

import treekit
from treekit.criteria import absolute_error
from treekit.engine.medians import ascending

STARTS = np.cumsum([0, 2, 3, 4, 5, 30, 2, 61])
VALUES = {
    "smooth": lambda random, n: random.normal(size=n),
    "tied": lambda random, n: random.integers(0, 3, n).astype(float),
    "rising": lambda random, n: np.arange(n) ** 2.0,
    "offset": lambda random, n: 1e12 + random.integers(0, 9, n),
}
WEIGHTS = {
    "equal": lambda random, n: np.full(n, 0.3),
    "whole": lambda random, n: random.integers(1, 4, n).astype(float),
    "wide": lambda random, n: 10 ** random.uniform(-30, 0, n),
}


def cost(y, w):
    return (abs(y - y[:, None]) @ w).min()


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("steps", [absolute_error.STEPS, 0])
def test_every_cut_scores_as_by_trying_every_median(values, weights, steps, monkeypatch):
    monkeypatch.setattr(absolute_error, "STEPS", steps)
    random = np.random.default_rng(0)
    y, w = VALUES[values](random, STARTS[-1]), WEIGHTS[weights](random, STARTS[-1])
    scores = absolute_error.AbsoluteError().score_cuts(y[None], w, STARTS)
    for own, weight, found in zip(*(np.split(flat, STARTS[1:-1]) for flat in (y, w, scores)), strict=True):
        after = [cost(own[:cut], weight[:cut]) + cost(own[cut:], weight[cut:]) for cut in range(1, len(own))]
        np.testing.assert_allclose(found[1:], (cost(own, weight) - after) / weight.sum(), atol=1e-13 * np.ptp(own))


def test_the_list_gives_up_where_the_median_would_cross_it_at_every_row():
    n = 2000
    y, w = np.arange(n + 2.0), np.where(abs(np.arange(n + 2) - n / 2 - 0.5) < n / 4, 1e-9, 1)
    w[1] = 0.5
    outside_in = np.column_stack([np.arange(1, n // 2 + 1), np.arange(n, n // 2, -1)]).ravel().astype(np.uint32)
    room = np.empty((n + 2, 2), np.uint32), absolute_error.STEPS * n, np.empty(n)
    assert not absolute_error._costs_by_list(y, w, w[1:-1].sum(), outside_in, n, *room)


@pytest.mark.parametrize("outlier", [0, 1e30, -1e99])
def test_groups_are_sorted_even_where_an_outlier_crowds_the_rest_together(outlier):
    values = np.random.default_rng(0).normal(size=STARTS[-1]).round(1)
    values[::17] = outlier
    group = np.arange(len(STARTS) - 1).repeat(np.diff(STARTS))
    assert ascending(values, STARTS).tolist() == np.lexsort((values, group)).tolist()


def test_an_outlier_does_not_hide_the_best_division_of_categories():
    X = {"x": np.repeat(list("abcd"), 5)}
    y = np.repeat([0.0, 10, 0, 10], 5)
    y[0], y[5] = 1000, -1000  # by their means the order is b, c, d, a
    model = treekit.Algorithm(criterion="absolute_error", max_depth=1).fit(X, y)
    assert model.predict({"x": list("abcd")}).tolist() == [0, 10, 0, 10]
