"""Priors and loss matrices mean the same to every pruner and limit as the class weights that they amount to."""

import numpy as np
import pytest

import treekit
from tests.tables import mixed

SIZED = [
    *({"pruner": pruner} for pruner in ("error_based", "pessimistic", "collapse", "critical_value(value=2)")),
    {"pruner": "ccp(cp=0.02)"},
    {"max_leaves": 7},
]


def skewed(seed):
    X, y, _ = mixed(seed, 300, classes=5)
    return X, (y == 3) ^ (np.random.default_rng(seed).random(300) < 0.1)


def assert_same_splits(X, y, fields, one, other):
    a, b = (treekit.Algorithm(missing="drop", min_leaf=3, **fields, **own).fit(X, y).tree for own in (one, other))
    assert a.n_children.tolist() == b.n_children.tolist()
    assert (a.label.tolist(), a.conditions.keys.tolist()) == (b.label.tolist(), b.conditions.keys.tolist())


@pytest.mark.parametrize("fields", SIZED, ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_equal_priors_are_balanced_weights(fields, seed):
    assert_same_splits(*skewed(seed), fields, {"priors": "equal"}, {"class_weight": "balanced"})


@pytest.mark.parametrize("fields", SIZED, ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_losses_of_two_classes_are_their_weights(fields, seed):
    assert_same_splits(*skewed(seed), fields, {"loss": [[0, 1], [4, 0]]}, {"class_weight": [1, 4]})


@pytest.mark.parametrize("fields", [*SIZED, {"pruner": "minimum_error"}, {"pruner": "reduced_error"}], ids=str)
@pytest.mark.parametrize("unit", [1e-4, 1, 100])
def test_the_unit_of_the_loss_does_not_matter(fields, unit):
    X, y, _ = mixed(0, 300)
    assert_same_splits(X, y, fields, {"loss": unit * (1 - np.eye(3))}, {})
