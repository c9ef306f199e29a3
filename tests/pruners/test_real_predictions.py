"""Pruners score what `predict` would say, by errors or by a proper score. The oracles cut and predict, tree by tree."""

import attrs
import numpy as np
import pytest

import treekit
from treekit.pruners.folds import folds_of, hold_out_of
from treekit.pruners.shrinkage import Shrinkage
from treekit.tree import decide

CASES = [("error", 3), ("brier", 3), ("log", 2), ("error", 0)]


def table(classes, rows=150):
    random = np.random.default_rng(classes)
    X = random.normal(size=(rows, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=rows) / 2
    X[random.random(X.shape) < 0.2] = np.nan
    return X, np.digitize(y, np.linspace(-1, 1, classes + 1)[1:-1]) if classes else y, random.uniform(0.5, 2, rows)


def loss(tree, rows, risk):
    predicted = tree.predict(rows.table.values[rows.index])[0]
    if not rows.problem.n_classes:
        return rows.weight @ (predicted[:, 0] - rows.targets[0]) ** 2
    truth = np.eye(rows.problem.n_classes)[rows.label]
    each = {
        "error": decide(predicted, None) != rows.label,
        "brier": ((predicted - truth) ** 2).sum(axis=1),
        "log": -np.log(np.maximum((predicted * truth).sum(axis=1), 0.5 / len(rows.table))),
    }
    return rows.weight @ each[risk]


@pytest.mark.parametrize("strength", [0, 5])
@pytest.mark.parametrize(("risk", "classes"), CASES)
def test_cross_validated_errors_are_those_of_the_predictions(risk, classes, strength):
    X, y, weight = table(classes)
    path = treekit.Algorithm(pruner=f"ccp(folds=3, risk={risk!r}, shrinkage={strength})", max_depth=4)
    path = path.fit(X, y, sample_weight=weight).pruning_path
    expected = np.zeros(len(path.alpha))

    class Slow(treekit.Pruner):
        def prune(self, tree, training):
            rows, fold = training.rows, folds_of(training.rows, 3)
            for held, grown in enumerate(training.regrow(rows.subset(fold != held) for held in range(3))):
                own = attrs.evolve(training, rows=rows.subset(fold != held))
                for at, alpha in enumerate(np.append(1e9, np.sqrt(path.alpha[:-1] * path.alpha[1:]))):
                    cut = treekit.resolve(treekit.Pruner, f"ccp(alpha={alpha}, risk={risk!r})").prune(grown, own)
                    expected[at] += loss(Shrinkage(strength).prune(cut, own), rows.subset(fold == held), risk) / len(y)
            return tree

    treekit.Algorithm(pruner=Slow(), max_depth=4).fit(X, y, sample_weight=weight)
    assert len(expected) > 3
    np.testing.assert_allclose(path.error, expected, rtol=1e-9)


@pytest.mark.parametrize(("risk", "classes"), CASES)
def test_reduced_error_cuts_wherever_the_predictions_get_no_worse(risk, classes):
    class Slow(treekit.Pruner):
        def hold_out(self, rows):
            return hold_out_of(rows, 1 / 3)

        def prune(self, tree, training):
            cut = tree.is_leaf.copy()

            def visit(node):
                for child in reversed(tree.children(node)):
                    visit(child)
                before, cut[node] = loss(tree.cut(cut), training.held_out, risk), True
                cut[node] = loss(tree.cut(cut), training.held_out, risk) <= before * (1 + 1e-10)

            visit(0)
            return tree.cut(cut)

    X, y, weight = table(classes, 300)
    fast, slow = (
        treekit.Algorithm(pruner=pruner, max_depth=4).fit(X, y, sample_weight=weight)
        for pruner in (f"reduced_error(risk={risk!r})", Slow())
    )
    assert 1 < fast.n_leaves < 16
    assert str(fast) == str(slow)


@pytest.mark.parametrize("pruner", ["ccp(folds=5, risk={!r})", "reduced_error(risk={!r})"])
def test_a_proper_score_keeps_a_split_that_changes_no_label(pruner):
    X = {"x": np.arange(4000) % 2}
    y = np.random.default_rng(0).random(4000) < np.where(X["x"], 0.3, 0.01)
    fits = (treekit.Algorithm(pruner=pruner.format(risk)).fit(X, y) for risk in ("error", "brier", "log"))
    assert [model.n_leaves for model in fits] == [1, 2, 2]
