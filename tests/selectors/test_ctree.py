"""The `ctree` preset against trees that partykit/record.R recorded."""

import json
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import treekit
from treekit.selectors.independence import quadratic_statistics

HERE = Path(__file__).parent
RECORDED = {path.stem: json.loads(path.read_text()) for path in sorted((HERE / "partykit").glob("*.json"))}


def load(recorded):
    table = pd.read_csv(HERE.parent.parent / recorded["file"], keep_default_na=False, na_values=[""])
    table = table.dropna() if recorded["tree"] else table
    if "grade" in table:
        table["grade"] = pd.Categorical(table["grade"], ordered=True)
    y = table[recorded["target"] if len(recorded["target"]) > 1 else recorded["target"][0]]
    return table[recorded["features"]], y, table["weight"] if recorded["weighted"] else None


def ctree(recorded, **changes):
    algorithm = treekit.preset("ctree", task="classification" if recorded["classes"] else "regression")
    return algorithm.replace(selector=attrs.evolve(algorithm.selector, alpha=recorded["alpha"])).replace(**changes)


def assert_grows(recorded, model):
    """Returns the weights of the nodes where the trees part, because partykit broke an exact tie another way."""
    tree, waiting, parted = model.tree, [(0, recorded["tree"])], []
    columns = [model.classes.tolist().index(name) for name in recorded["classes"]] or slice(None)
    while waiting:
        node, expected = waiting.pop()
        assert tree.weight[node] == expected["weight"]
        np.testing.assert_allclose(tree.value[node, columns], expected["value"], rtol=1e-9, atol=1e-12)
        assert tree.is_leaf[node] == ("children" not in expected)
        if tree.is_leaf[node]:
            continue
        condition, children = tree.condition(node), list(tree.children(node))
        feature = model.features[condition.feature]
        if feature.name != expected["feature"]:
            assert feature.name in expected.get("by_rounding", [])
            parted.append(expected["weight"])
            continue
        if "chi_square" in expected:
            assert tree.score[node] * tree.weight[node] == pytest.approx(expected["chi_square"], rel=1e-10)
        if feature.nominal:
            sides = [{feature.categories[c] for c, to in condition.branch_of.items() if to == side} for side in (0, 1)]
            children = children if sides[0] == set(expected["first"]) else children[::-1]
            if set(expected["first"]) not in sides:
                assert "chi_square" in expected  # and so the two divisions tie
                parted.append(expected["weight"])
                continue
        elif feature.ordered:
            assert feature.categories[int(condition.thresholds[0])] == expected["first"][-1]
        else:
            assert condition.thresholds == (expected["threshold"],)
        waiting += zip(children, expected["children"], strict=True)
    return parted


@pytest.mark.parametrize("name", [name for name, recorded in RECORDED.items() if recorded["tree"]])
def test_it_grows_partykits_tree(name):
    X, y, weight = load(RECORDED[name])
    parted = assert_grows(RECORDED[name], ctree(RECORDED[name]).fit(X, y, sample_weight=weight))
    assert not parted or name == "soybean"  # whose classes are of equal sizes, and often told apart perfectly


@pytest.mark.parametrize("name", RECORDED)
def test_the_roots_tests_are_partykits(name):
    recorded, seen = RECORDED[name], []

    class Watching(treekit.Selector):
        def select(self, proposals):
            seen.extend(own[:, 0] for own in quadratic_statistics(proposals.search))
            return np.array([-1])

    X, y, weight = load(recorded)
    ctree(recorded, selector=Watching()).fit(X, y, sample_weight=weight)
    statistic, freedom = seen
    tested = freedom > 0
    assert list(X.columns[tested]) == list(recorded["statistic"])
    np.testing.assert_allclose(statistic[tested], list(recorded["statistic"].values()), rtol=1e-7, atol=1e-12)
    adjusted = stats.binom.sf(0, tested.sum(), stats.chi2.sf(statistic[tested], freedom[tested]))  # 1 - (1 - p)^n
    np.testing.assert_allclose(adjusted, list(recorded["p"].values()), rtol=1e-6, atol=1e-300)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("spiked", {"criterion": "pillai"}),
        ("twins", {"selector": "conditional(alpha=1e-3, tries=2)"}),
        ("one-uncuttable", {"selector": "conditional(alpha=1e-6, tries=1, tie='last')"}),
        ("two-uncuttable", {"selector": "conditional(tie='last')"}),
        ("wdbc", {"splitter": "binary(lower=True, exhaustive=16)"}),
    ],
)
def test_each_setting_of_the_preset_matters_to_a_recorded_tree(name, change):
    X, y, _ = load(RECORDED[name])
    model = ctree(RECORDED[name], **change).fit(X, y)
    with pytest.raises(AssertionError):
        assert_grows(RECORDED[name], model)
