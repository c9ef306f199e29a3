"""The trees of Weka, rpart and scikit-learn, node for node."""

import json

import attrs
import numpy as np
import pytest

from tests.reference import goldens
from treekit.selectors.c45 import C45


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-9)


def cases(wanted=lambda entry: True):
    entries = [entry for entry in goldens.INDEX if wanted(entry)]
    return pytest.mark.parametrize("entry", entries, ids=[entry["file"].removesuffix(".json") for entry in entries])


@pytest.fixture
def case(entry, datasets, request):
    if (goldens.HERE / entry["file"]).exists():
        return goldens.load(entry, datasets, goldens.HERE)
    shared = request.getfixturevalue("shared")
    return goldens.load(entry, shared / "data", shared / "reference")


def pairs(model, golden, ties=()):
    """Our nodes beside the tool's, down to the ties, each with whether it is one."""
    waiting = [(0, golden["tree"], [])]
    while waiting:
        node, expected, path = waiting.pop()
        yield node, expected, path in ties
        if path not in ties:
            children = zip(model.tree.children(node), expected.get("children", []), strict=True)
            waiting += [(child, theirs, [*path, branch]) for branch, (child, theirs) in enumerate(children)]


def assert_same_condition(model, condition, expected):
    feature = model.features[condition.feature]
    assert feature.name == expected["feature"]
    if "groups" in expected:
        assert {feature.categories[code]: to for code, to in condition.branch_of.items()} == {
            category: to for to, group in enumerate(expected["groups"]) for category in group
        }
    else:
        ops = ("<", ">=") if condition.strict else ("<=", ">")
        assert [ops[condition.branches.index(to)] for to in (0, 1)] == expected["ops"]
        assert condition.thresholds == (pytest.approx(expected["threshold"], rel=1e-14),)


def test_the_index_is_the_shared_one(shared):
    assert json.loads((shared / "reference" / "index.json").read_text()) == goldens.INDEX
    assert (len(goldens.INDEX), sum(entry["exact"] for entry in goldens.INDEX)) == (178, 171)


@cases()
def test_nodes(entry, case):
    model, ties = case.fit(), [tie["path"] for tie in entry.get("ties", [])]
    tree = model.tree
    for node, expected, tied in pairs(model, case.golden, ties):
        assert tree.weight[node] == close(expected["weight"])
        for key, ours in ("n", tree.rows), ("risk", tree.loss), ("impurity", tree.impurity), ("counts", tree.counts):
            assert key not in expected or ours[node] == close(expected[key]), key
        if model.classes is None:
            assert tree.value[node, 0] == close(expected["mean"])
        else:
            assert tree.label[node] == (
                tree.label[tree.parent[node]] if expected["label"] is None else expected["label"]
            )
        if "split" in expected and not tied:
            assert_same_condition(model, tree.condition(node), expected["split"])
            for (condition, agreement), theirs in zip(
                tree.surrogates(node), expected.get("surrogates", []), strict=True
            ):
                assert_same_condition(model, condition, theirs)
                assert agreement == close(theirs["agreement"])
    if entry["exact"]:
        assert (model.n_leaves, model.n_nodes, model.depth) == tuple(
            case.golden[k] for k in ("n_leaves", "n_nodes", "depth")
        )


@cases(lambda entry: entry["exact"])
def test_predictions(entry, case):
    model, expected = case.fit(), case.golden["predictions"]
    if model.classes is None:
        assert model.predict(case.X_test) == close(expected["value"])
        return
    answered = np.array([label is not None for label in expected["label"]])
    labels = [case.golden["classes"][label] for label in expected["label"] if label is not None]
    assert model.predict(case.X_test)[answered].tolist() == labels
    if "proba" in expected:
        probabilities, theirs = model.predict_proba(case.X_test), np.array(expected["proba"], float)
        np.testing.assert_allclose(probabilities[answered, : theirs.shape[1]], theirs[answered], rtol=1e-8, atol=1e-9)
        parents = model.tree.counts[model.tree.parent[model.apply(case.X_test)[~answered]]]
        np.testing.assert_allclose(probabilities[~answered], parents / parents.sum(axis=1, keepdims=True))


@cases(lambda entry: entry["config"] == "j48-unpruned")
def test_gains_and_ratios(entry, case):
    seen = []

    @attrs.frozen
    class Watched(C45):
        def select(self, proposals):
            chosen, rows = super().select(proposals), proposals.rows
            for node in np.flatnonzero(chosen >= 0):
                feature, weight = chosen[node], rows.node_weight[node]
                # J48 counts no cut between values within 1e-5, so its penalty is lower where there are such.
                values = np.unique(rows.values(feature)[rows.node == node])
                tried = proposals.tried[feature, node]
                for uncounted in range(1 + np.sum(values[:-1] + 1e-5 >= values[1:])):
                    gain = self.penalised(proposals) + np.log2(tried / (tried - uncounted)) / weight
                    seen.append((feature, weight, gain[feature, node], proposals.rank(gain)[feature, node], uncounted))
            return chosen

    model, differing = case.fit(selector=Watched()), 0
    for node, expected, _ in pairs(model, case.golden):
        if split := expected.get("split"):
            wanted = model.tree.condition(node).feature, expected["weight"], split["gain"], split["gain_ratio"]
            matches = [found[4] for found in seen if found[:4] == close(wanted)]
            assert matches
            differing += min(matches) > 0
    assert differing == (3 if entry["dataset"] == "wdbc" else 0)


@cases(lambda entry: entry["exact"] and entry["config"].startswith("rpart"))
def test_improvements_and_complexities(entry, case):
    model = case.fit()
    tree, path, table = model.tree, model.pruning_path, case.golden["cptable"]
    assert (path.leaves - 1).tolist() == [row["nsplit"] for row in table]
    assert path.risk / path.risk[0] == close([row["rel_error"] for row in table])
    if len(table) > 1:
        assert path.cp == close([row["cp"] for row in table])
    else:  # rpart reports the complexity of the split that it refused, and we the cp asked for
        assert table[0]["cp"] <= path.cp[0] * (1 + 1e-8) == close(case.golden["options"]["cp"] * (1 + 1e-8))
    options = case.golden["options"]
    altered = tree.weight
    if "prior" in options or "loss" in options:
        observed = tree.counts[0] / tree.weight[0]
        stake = np.array(options.get("prior", observed)) * np.sum(options.get("loss", [[1]]), axis=1)
        altered = tree.counts @ (stake / stake.sum() / observed)
    unit = np.log(2) if options.get("split") == "information" else 1
    for node, expected, _ in pairs(model, case.golden):
        if "split" in expected:
            improvement = tree.score[node] * altered[node] * unit / (tree.loss[node] if model.classes is None else 1)
            assert improvement == close(expected["split"]["improvement"])
            assert path.complexity[node] / path.risk[0] == close(expected["complexity"])


@cases(lambda entry: entry["exact"] and entry["config"] == "rpart-xval")
def test_cross_validated_errors_and_choices(entry, case):
    for rule, se in ("min", 0), ("one_se", 1):
        model = case.fit(pruner=attrs.evolve(case.algorithm.pruner[0], folds=10, se=se))
        path, table = model.pruning_path, case.golden["cptable"]
        if "xerror" in table[0]:
            assert path.error / path.risk[0] == close([row["xerror"] for row in table])
            assert path.standard_error / path.risk[0] == close([row["xstd"] for row in table])
        expected = case.golden.get("selection", {}).get(rule, {"row": 0, "n_leaves": 1})
        assert (path.chosen, model.n_leaves) == (expected["row"], expected["n_leaves"])


@cases(lambda entry: entry["config"].startswith("sklearn"))
def test_pruning_paths(entry, case):
    path, steps = case.fit(pruner="ccp(alpha=0, risk='impurity')").pruning_path, case.golden["ccp_path"]
    # scikit-learn lists an alpha once for each node that it cuts.
    last = [
        step
        for step, after in zip(steps, [*steps[1:], None], strict=True)
        if not after or after["alpha"] != close(step["alpha"])
    ]
    assert path.alpha[::-1] == close([step["alpha"] for step in last])
    assert path.risk[::-1] == close([step["impurity"] for step in last])
    assert path.leaves[::-1].tolist() == [step["n_leaves"] for step in last]
    for step in last:
        pruner = f"ccp(alpha={step['alpha'] * (1 + 1e-8)}, risk='impurity')"
        assert case.fit(pruner=pruner).n_leaves == step["n_leaves"]
