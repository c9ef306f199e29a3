import math

import numpy as np
import pytest

import treekit

# The one cut leaves the classes (3, 1) on one side and (1, 5) on the other.
X, Y = [[0]] * 4 + [[1]] * 6, list("aaab" + "abbbbb")


def decrease(impurity):
    return impurity(0.4) - 0.4 * impurity(3 / 4) - 0.6 * impurity(1 / 6)


def shannon(p):
    return -p * math.log(p) - (1 - p) * math.log(1 - p)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("tsallis(q=3)", decrease(lambda p: (1 - p**3 - (1 - p) ** 3) / 2)),
        ("tsallis(q=1)", decrease(shannon)),
        ("renyi(q=1)", decrease(shannon)),
        ("renyi(q=2)", decrease(lambda p: -math.log(p**2 + (1 - p) ** 2))),
        ("hellinger", math.hypot((3 / 4) ** 0.5 - (1 / 6) ** 0.5, (1 / 4) ** 0.5 - (5 / 6) ** 0.5)),
    ],
)
def test_the_score_is_as_by_hand(spec, expected):
    assert treekit.Algorithm(criterion=spec).fit(X, Y).tree.score[0] == pytest.approx(expected)


def test_tsallis_is_tabulated_as_gini_is():
    mine, gini = (treekit.resolve(treekit.Criterion, spec).tables(100) for spec in ("tsallis(q=2)", "gini"))
    assert np.concatenate(mine) == pytest.approx(np.concatenate(gini))


def test_hellinger_ignores_how_rare_a_class_is():
    scores = [
        treekit.Algorithm(criterion="hellinger", class_weight=weights).fit(X, Y).tree.score[0]
        for weights in (None, {"a": 1, "b": 50})
    ]
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize(("spec", "twin"), [("tsallis(q=2)", "gini"), ("tsallis(q=1)", "entropy")])
def test_tsallis_has_the_classic_criteria_as_special_cases(spec, twin):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 3)), random.integers(3, size=200)
    assert str(treekit.Algorithm(criterion=spec).fit(X, y)) == str(treekit.Algorithm(criterion=twin).fit(X, y))


@pytest.mark.parametrize("spec", ["tsallis", "tsallis(q=0.5)", "renyi", "renyi(q=3)", "hellinger"])
def test_it_keeps_the_contract(spec):
    assert treekit.testing.check(spec)
