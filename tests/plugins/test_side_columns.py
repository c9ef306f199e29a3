"""Side columns reach the strategies with their rows, and never become features."""

import json
import subprocess
import sys

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_validate

import treekit

FAIR = """
import attrs, numpy as np, treekit

@attrs.frozen
class Fair(treekit.Criterion):
    def statistics(self, rows):
        protected = rows.extra["sex"] == "f"
        return rows.weight * np.array([np.ones(len(rows)), rows.label, protected])

    def weight(self, sums):
        return sums[0]

    def score(self, candidates):
        shift = candidates.sums[1:] / candidates.weight - candidates.known[1:, None] / candidates.known_weight
        target, sex = (shift**2 * candidates.weight).sum(axis=1) / candidates.known_weight
        return target - 2 * sex

@treekit.hookimpl
def treekit_criteria():
    return {"fair": Fair}
"""


@pytest.fixture
def fair():
    exec(FAIR, names := {"__name__": __name__})
    return names["Fair"]()


@pytest.fixture
def people():
    """Hiring follows skill a little and sex a lot, and height gives sex away."""
    random = np.random.default_rng(0)
    male, skill = random.integers(2, size=400), random.normal(size=400).round(2)
    height = (165 + 15 * male + random.normal(size=400)).round(1)
    hired = np.where(skill + 3 * male > 1.5, "yes", "no")
    return pd.DataFrame({"height": height, "skill": skill, "sex": np.where(male, "m", "f"), "hired": hired})


def test_a_fair_criterion_shuns_a_proxy_and_the_sensitive_column_is_no_surrogate(fair, people, tmp_path):
    X, y = people[["height", "skill"]], people["hired"]
    plain = treekit.Algorithm(missing="surrogate", max_depth=1)
    model = plain.replace(criterion=fair).fit(X, y, extra={"sex": people["sex"]})
    assert [one.tree.condition(0).feature for one in (plain.fit(X, y), model)] == [0, 1]
    model.save(tmp_path / "tree.json")
    assert "sex" not in (tmp_path / "tree.json").read_text()
    assert (treekit.load(tmp_path / "tree.json").predict(X) == model.predict(X)).all()


@attrs.frozen
class Aligned(treekit.NodeLeaf):
    """Fails unless the side columns are those of the node's rows."""

    def value(self, node):
        assert node.extra["copy"].tolist() == node.X[:, 0].tolist()
        assert node.extra["text"].tolist() == [f"row {number:.0f}" for number in node.X[:, 0]]
        return node.counts / node.weight.sum()


def aligned_table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.arange(60), "gappy": np.where(random.uniform(size=60) < 0.3, np.nan, np.arange(60) % 7)})
    return (
        X,
        (np.arange(60) % 7 < 3) ^ (np.arange(60) > 50),
        X[["x"]].set_axis(["copy"], axis=1).assign(text=[f"row {number}" for number in range(60)]),
    )


@pytest.mark.parametrize("missing", ["fractional", "drop(listwise=True)"])
def test_they_follow_their_rows_through_weights_folds_and_hold_outs(missing):
    X, y, extra = aligned_table()
    algorithm = treekit.Algorithm(leaf=Aligned(), missing=missing, pruner=["reduced_error", "ccp(folds=3, se=0)"])
    assert algorithm.fit(X, y, sample_weight=np.arange(60) % 5, extra=extra).n_leaves > 1


def test_they_follow_their_rows_in_scikit_learn_and_in_studies():
    X, y, extra = aligned_table()
    scores = cross_validate(treekit.TreeClassifier(leaf=Aligned()), X, y, params={"extra": extra}, error_score="raise")
    assert len(scores["test_score"]) == 5
    data = {"values": {"X": X, "y": y, "extra": extra}, "names": {"X": X.join(extra), "y": y, "extra": list(extra)}}
    study = treekit.Study(data=data, base={"leaf": Aligned()}, vary={"train_size": [1.0, 0.5]}, repeats=1)
    assert not study.run().failures
    assert len(study.sources["names"].data.table.features) == 2


def test_a_study_refits_when_a_side_column_changes(tmp_path):
    def reused(side):
        data = {"d": {"X": {"x": range(20)}, "y": [0, 1] * 10, "extra": {"side": side}}}
        return treekit.Study(data=data, folds=2, repeats=1).run(tmp_path).reused

    assert [reused(side) for side in (["a"] * 20, ["a"] * 20, ["b"] * 20)] == [0, 2, 0]


def test_the_command_takes_them_and_the_test_file_needs_none(people, tmp_path):
    (tmp_path / "fair.py").write_text(FAIR)
    people.to_csv(tmp_path / "people.csv", index=False)
    people.drop(columns="sex").to_csv(tmp_path / "new.csv", index=False)
    command = "fit people.csv --target hired --plugins fair.py --criterion fair --selector best --max-depth 1 --json"

    def run(more):
        arguments = [sys.executable, "-m", "treekit", *command.split(), *more.split()]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    found = json.loads(run("--extra sex --cv 3 --test new.csv").stdout)
    assert found["feature_importances"] == {"height": 0, "skill": 1}
    assert "needs the side column 'sex', and there is none; give it in --extra" in run("").stderr


@pytest.mark.parametrize(
    ("extra", "message"),
    [({"sex": ["f"]}, "has 1 rows, but X has 400"), (np.zeros(400), "must name"), ({"Sex": [0] * 400}, "Sex")],
)
def test_a_wrong_side_column_is_named(fair, people, extra, message):
    with pytest.raises(treekit.DataError, match=message):
        treekit.Algorithm(criterion=fair).fit(people[["skill"]], people["hired"], extra=extra)


def test_the_checker_supplies_any_side_column(fair):
    assert "works beside" in treekit.testing.check(fair)[-1]


def test_a_side_column_that_is_left_in_the_table_is_no_feature(people):
    X, y = people[["skill", "sex"]], people["hired"]
    assert 1 in treekit.Algorithm().fit(X, y).tree.tested_features
    model = treekit.Algorithm(missing="surrogate").fit(X, y, extra=X[["sex"]])
    assert (model.tree.tested_features, model.columns_left_out) == ({0}, ("sex",))
    assert (model.predict(X[["skill"]]) == model.predict(X)).all()
